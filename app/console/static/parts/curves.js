// Learning curves: one chart for each figure that training reports.

import { html } from "../lib/dom.js";
import { lineChart } from "./charts.js";

/** `curve` has the figures of each epoch. `chosen` is the epoch whose weights were kept. */
export function curveCharts(curve, chosen) {
  const names = Object.keys(curve[0] ?? {}).filter((name) => name !== "epoch");
  const axes = {
    xLabel: (epoch) => `epoch ${epoch}`,
    yLabel: (y) => y.toPrecision(3),
    mark: chosen,
  };
  const points = (name) => curve.map((point, place) => [point.epoch ?? place + 1, point[name]]);
  return html(
    "div.curves",
    names.map((name) => lineChart(name, points(name), axes)),
  );
}
