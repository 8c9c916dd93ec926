// The overview's live part. Behind a proxy, each reading may come from another replica.

import { call } from "../lib/api.js";
import { drawer, html } from "../lib/dom.js";
import { NONE, count, moment, percent, plural } from "../lib/format.js";
import { loader, poll } from "../lib/tasks.js";
import { card, empty, note, table, tile } from "../parts/blocks.js";
import { lineChart } from "../parts/charts.js";

const POLL_SECONDS = 3;
const KEPT_READINGS = 100;

export function trafficSection(signal) {
  const [scope, tiles, rate, routes] = [
    html("p.note"),
    html("div.tiles"),
    html("div"),
    html("div"),
  ];
  const drawScope = drawer(scope, scopeOf);
  const drawTiles = drawer(tiles, totalTiles);
  const drawRate = drawer(rate, rateChart);
  const drawRoutes = drawer(routes, routeTable);
  const readingsByServer = new Map();
  const reload = loader(signal, async (signal) => {
    const traffic = await call("GET", "console/data/traffic", { signal });
    const server = `${traffic.host} ${traffic.started_at}`;
    const reading = { at: Date.parse(traffic.read_at), requests: traffic.total.requests };
    const readings = [...(readingsByServer.get(server) ?? []), reading].slice(-KEPT_READINGS);
    readingsByServer.set(server, readings);
    drawScope(traffic.host, traffic.started_at);
    drawTiles(traffic.total, traffic.answers);
    drawRate(readings);
    drawRoutes(traffic.routes);
  });
  poll(signal, reload, () => POLL_SECONDS);
  return html(
    "div.stack",
    html("div.section", html("h2", "This server"), scope),
    tiles,
    html("div.halves", card("Traffic", rate), card("Routes", routes)),
  );
}

const scopeOf = (host, startedAt) =>
  `All processes on ${host} since ${moment(startedAt)}; other replicas count their own. ` +
  "Health checks, /admin and the lists tried here are left out.";

function latency(route, quantile) {
  const seconds = route[quantile];
  if (!route.requests) return NONE;
  if (seconds === null) return "very long";
  return seconds < 1 ? `≤ ${1000 * seconds} ms` : `≤ ${seconds} s`;
}

function totalTiles(total, { model, popular }) {
  return [
    tile(
      "Requests",
      count(total.requests),
      `${count(total.refused)} refused, ${count(total.failed)} failed`,
    ),
    tile(
      "Personalised answers",
      percent(model, model + popular),
      `of ${plural(model + popular, "list")} served`,
    ),
    tile("Median latency", latency(total, "median_under"), "inside the server"),
    tile("99th percentile", latency(total, "p99_under"), "inside the server"),
  ];
}

function rateChart(readings) {
  if (readings.length < 2) return empty("Measuring…");
  const points = readings.slice(1).map(({ at, requests }, place) => {
    const before = readings[place];
    return [at, (1000 * (requests - before.requests)) / Math.max(at - before.at, 1)];
  });
  points.unshift([readings[0].at, points[0][1]]); // the first rate holds from the first reading on
  return lineChart("Requests a second, while this page is open", points, {
    xLabel: (at) => new Date(at).toLocaleTimeString(),
    yLabel: (rate) => count(Math.round(10 * rate) / 10),
    fromZero: true,
  });
}

function routeTable(routes) {
  if (!routes.length) {
    const api = html("a", { href: "docs", target: "_blank", rel: "noopener" }, "the API's page");
    return [empty("No request yet."), note("You can send one from ", api, ".")];
  }
  const columns = {
    Route: (route) => html("code", route.route),
    Requests: (route) => count(route.requests),
    Errors: (route) => count(route.refused + route.failed),
    Median: (route) => latency(route, "median_under"),
    "99th": (route) => latency(route, "p99_under"),
  };
  return table("Requests by route", columns, routes);
}
