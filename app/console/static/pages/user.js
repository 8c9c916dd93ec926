// A user's history beside their recommendations, and their place on the map.

import { call } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { loader } from "../lib/tasks.js";
import { badge, card, empty, heading, note } from "../parts/blocks.js";
import { choiceList } from "../parts/choices.js";
import { bundleMap } from "../parts/map.js";
import { productName } from "../parts/product.js";
import { userChooser } from "./user_chooser.js";
import { eventTools } from "./user_events.js";

const TONES = { purchase: "accent", like: "good", dislike: "bad", refund: "bad" };

export function userPage(signal, query) {
  const userId = query.get("id");
  const map = html("div");
  const drawMap = async (signal, best) => {
    const query = userId ? { user_id: userId } : {};
    fill(map, bundleMap(await call("GET", "console/data/map", { query, signal }), best));
  };
  const top = [heading("Try a user"), userChooser(signal, userId)];
  if (!userId) {
    loader(signal, drawMap)();
    return [...top, html("div.narrow", card("Map", map))];
  }

  const [history, choices] = [html("div"), html("div")];
  let shown;
  const reload = loader(signal, async (signal) => {
    const trial = await call("GET", "console/data/user", { query: { user_id: userId }, signal });
    fill(history, historyList(trial));
    fill(choices, choiceList(trial, shown, tools.buttonsFor));
    shown = trial;
    await drawMap(
      signal,
      trial.choices.map((choice) => choice.bundle.id),
    );
  });
  const tools = eventTools(signal, userId, reload);
  reload();
  return [
    ...top,
    html(
      "div.trial",
      html("div.stack", card("Add an event", tools.form), card("History", history)),
      card("Recommendations", choices),
      card("Map", map),
    ),
  ];
}

function historyList({ history, has_older_events: hasOlder }) {
  if (!history.length)
    return empty("Nothing is stored for this user. Add an event to see the list change.");
  const row = ({ product, type, at }) =>
    html(
      "li",
      html("div.grow", productName(product), html("small", `${product.kind} · ${day(at)}`)),
      badge(type, TONES[type]),
    );
  return [
    html("ol.history", { tabindex: 0, "aria-label": "Events, latest first" }, history.map(row)),
    hasOlder && note(`These are the last ${history.length} received. Older ones count too.`),
  ];
}
