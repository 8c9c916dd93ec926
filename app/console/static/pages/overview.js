// What is stored, how the model in service is doing, and this server's traffic.

import { call } from "../lib/api.js";
import { drawer, html } from "../lib/dom.js";
import { NONE, count, percent, plural, span } from "../lib/format.js";
import { loader, poll } from "../lib/tasks.js";
import { badge, card, empty, heading, note, table, tile } from "../parts/blocks.js";
import { barChart } from "../parts/charts.js";
import { trafficSection } from "./overview_traffic.js";

const POLL_SECONDS = 30; // counting a long log is not free
const EVENT_HUES = { purchase: 275, like: 150, cart: 220, view: 80, dislike: 25, refund: 340 };

export function overviewPage(signal) {
  const stored = html("div.stack");
  const draw = drawer(stored, storedSection);
  const reload = loader(signal, async (signal) => {
    const paths = ["console/data/stored", "admin/models"];
    draw(...(await Promise.all(paths.map((path) => call("GET", path, { signal })))));
  });
  poll(signal, reload, () => POLL_SECONDS);
  return [heading("Overview"), stored, trafficSection(signal)];
}

function storedSection(stored, listing) {
  const age = stored.model_age_seconds;
  return [
    age === null && firstSteps(stored),
    html(
      "div.section",
      html("h2", "The shop"),
      note("From the database, so the same on every replica."),
    ),
    html(
      "div.tiles",
      tile("Events", count(stored.events), "in the log"),
      tile("Bundles", count(stored.bundles), `and ${plural(stored.items, "item")}`),
      tile("Model's age", age === null ? NONE : span(age), listing.model_version ?? "no model yet"),
      tile("Events since training", count(stored.untrained_events), "answers follow them already"),
    ),
    html(
      "div.halves",
      card("Events by day", eventsByDay(stored)),
      card("Conversion by model", conversion(listing)),
    ),
  ];
}

function firstSteps({ bundles, events }) {
  const step = (isDone, ...content) => html("li", content, isDone && badge("done", "good"));
  const code = (text) => html("code", text);
  return card(
    "Getting started",
    html(
      "ol.steps",
      step(bundles > 0, "Load your bundles: ", code("hyperbundle import bundles.csv")),
      step(
        events > 0,
        "Load your orders: ",
        code("hyperbundle import orders.csv"),
        ", or send them to ",
        code("POST /interactions"),
      ),
      step(
        false,
        html("a", { href: "#/models" }, "Train the first model"),
        ". Until then, everyone gets the popular list.",
      ),
    ),
    note("To look around a generated shop first, run ", code("hyperbundle demo --port 8001"), "."),
  );
}

function eventsByDay({ days, days_cover: cover }) {
  if (days.every((day) => !Object.keys(day.events).length)) {
    return empty(`No event happened in the last ${days.length} days.`);
  }
  const bars = days.map((day) => ({ label: day.date, values: day.events }));
  return [
    barChart(`The last ${days.length} days, in UTC`, bars, EVENT_HUES),
    cover && note(`This covers only the last ${count(cover)} events received.`),
  ];
}

function conversion({ models, popular_online: popular }) {
  const rows = [
    ...models.filter((model) => model.in_service || Object.keys(model.online).length),
    { online: popular },
  ];
  const counted = (type) => (row) => count(row.online[type] ?? 0);
  const columns = {
    "Answered by": (row) =>
      row.version
        ? [html("code", row.version), row.in_service && badge("in service", "good")]
        : "The popular list",
    Views: counted("view"),
    Carts: counted("cart"),
    Purchases: counted("purchase"),
    "Per view": (row) => percent(row.online.purchase ?? 0, row.online.view),
  };
  return [
    table("Conversion by model", columns, rows),
    note(
      [
        "Only events that carry an answer's ",
        html("code", "request_id"),
        " count, and the rate needs views. ",
      ],
      "Models serve at different times, so this is no A/B test.",
    ),
  ];
}
