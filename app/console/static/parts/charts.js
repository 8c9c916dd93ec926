// Small charts. They stretch to any width, so their labels are HTML and not part of the drawing.

import { html, svg } from "../lib/dom.js";
import { count, sum } from "../lib/format.js";

const SIZE = 100;

export const swatch = (hue, name) => html("span.key", html("i", { "--hue": hue }), name);

/** `points` are [x, y] pairs in rising x. `mark` is an x to draw a line at. */
export function lineChart(name, points, { xLabel, yLabel, fromZero = false, mark }) {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const [left, right] = [xs[0], xs.at(-1)];
  const low = fromZero ? 0 : Math.min(...ys);
  const high = Math.max(...ys, fromZero ? 1 : -Infinity);
  const across = (x) => (SIZE * (x - left)) / (right - left || 1);
  const down = (y) => (high > low ? (SIZE * (high - y)) / (high - low) : SIZE / 2);
  const line = points.map(([x, y]) => `${across(x)},${down(y)}`);
  return frame(
    name,
    [yLabel(high), yLabel(low)],
    [xLabel(left), xLabel(right)],
    fromZero && svg("polygon.area", { points: `0,${SIZE} ${line.join(" ")} ${SIZE},${SIZE}` }),
    svg("polyline.line", { points: [line[0], ...line].join(" ") }),
    mark >= left && mark <= right && svg("path.mark", { d: `M${across(mark)},0V${SIZE}` }),
  );
}

/** Each bar is `{label, values}`, with a value for each name in `hues`. */
export function barChart(name, bars, hues) {
  const high = Math.max(1, ...bars.map((bar) => sum(Object.values(bar.values))));
  const width = SIZE / bars.length;
  const stack = ({ label, values }, place) => {
    let y = SIZE;
    return Object.entries(hues).map(([kind, hue]) => {
      const height = (SIZE * (values[kind] ?? 0)) / high;
      y -= height;
      const box = { x: (place + 0.1) * width, y, width: 0.8 * width, height, "--hue": hue };
      return (
        height > 0 &&
        svg("rect.bar", box, svg("title", `${label}, ${kind}: ${count(values[kind])}`))
      );
    });
  };
  const used = Object.entries(hues).filter(([kind]) => bars.some((bar) => bar.values[kind]));
  return [
    frame(name, [count(high), "0"], [bars[0].label, bars.at(-1).label], bars.map(stack)),
    html(
      "div.legend",
      used.map(([kind, hue]) => swatch(hue, kind)),
    ),
  ];
}

function frame(name, yLabels, xLabels, ...shapes) {
  const axis = (kind, labels) =>
    html(
      `div.${kind}`,
      labels.map((label) => html("span", label)),
    );
  const canvas = {
    viewBox: `0 0 ${SIZE} ${SIZE}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": name,
  };
  return html(
    "figure.chart",
    html("figcaption", name),
    axis("y-axis", yLabels),
    svg("svg", canvas, shapes),
    axis("x-axis", xLabels),
  );
}
