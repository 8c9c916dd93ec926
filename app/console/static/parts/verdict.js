// What a training measured: the gate's figures for each contender, and the learning curves.

import { html } from "../lib/dom.js";
import { capitalised, count, figure, plural } from "../lib/format.js";
import { note, table } from "./blocks.js";
import { curveCharts } from "./curves.js";

const COUNTED = ["events", "users", "bundles", "items"];

/** `opened` holds the ids of those that are unfolded, so that a redraw leaves them so. */
export function verdict({ sessions, ...bundles }, id, opened) {
  const parts = [measures(bundles), sessions && measures(sessions, "The session model")];
  if (!parts.some(Boolean)) return null;
  const ontoggle = ({ target }) => (target.open ? opened.add(id) : opened.delete(id));
  return html(
    "details",
    { open: opened.has(id), ontoggle },
    html("summary", "Figures and curves"),
    html("div.stack.tight", parts),
  );
}

function measures({ gate = {}, curve = [], epochs, ...sizes }, title) {
  const counted = COUNTED.filter((name) => name in sizes).map(
    (name) => `${count(sizes[name])} ${name}`,
  );
  const parts = [
    gate.candidate && gateTable(gate),
    curve.length > 0 && [
      curveCharts(curve, epochs),
      note(`The dashed line marks epoch ${epochs}, which was kept.`),
    ],
    counted.length > 0 && note(`Trained on ${counted.join(", ")}.`),
  ];
  return parts.some(Boolean) && [title && html("h3", title), parts];
}

function gateTable({ users, clicks, by_bundles_in_history: byLength = {}, ...contenders }) {
  const cases = users ? plural(users, "held-out user") : plural(clicks, "held-out click");
  const columns = { [`On ${cases}`]: capitalised };
  for (const measure of Object.keys(contenders.candidate)) {
    columns[measure] = (name) => figure(contenders[name][measure]);
  }
  for (const [length, group] of Object.entries(byLength)) {
    const heading = `ndcg@20 after ${length} bundles (${plural(group.users, "user")})`;
    columns[heading] = (name) => figure(group[name]["ndcg@20"]);
  }
  return table("The gate's figures", columns, Object.keys(contenders));
}
