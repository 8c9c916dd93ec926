// What a training measured: the gate's figures for each contender, and the learning curves.

import { html } from "../lib/dom.js";
import { capitalised, count, figure, plural } from "../lib/format.js";
import { note, table } from "./blocks.js";
import { curveCharts } from "./curves.js";

const COUNTED = ["events", "users", "bundles", "items"];

/** `opened` holds the ids of those that are unfolded, so that a redraw leaves them so. */
export function verdict({ gate = {}, curve = [], epochs, index, ...sizes }, id, opened) {
  const counted = COUNTED.filter((name) => name in sizes).map(
    (name) => `${count(sizes[name])} ${name}`,
  );
  const ontoggle = ({ target }) => (target.open ? opened.add(id) : opened.delete(id));
  return html(
    "details",
    { open: opened.has(id), ontoggle },
    html("summary", "Figures and curves"),
    html(
      "div.stack.tight",
      gate.candidate && gateTable(gate),
      curve.length > 0 && [
        curveCharts(curve, epochs),
        note(`The dashed line marks epoch ${epochs}, which was kept.`),
      ],
      counted.length > 0 &&
        note(`Trained on ${counted.join(", ")}.`, index && ` Search: ${index.kind}.`),
    ),
  );
}

function gateTable(gate) {
  const contenders = Object.entries(gate).filter(([, figures]) => figures["ndcg@20"] !== undefined);
  const byLength = Object.entries(gate.by_bundles_in_history ?? {}).map(([length, group]) => [
    `NDCG with ${length} bundles in the history (${plural(group.users, "user")})`,
    ([name]) => figure(group[name]["ndcg@20"]),
  ]);
  const columns = {
    [`On ${plural(gate.users, "held-out user")}`]: ([name]) => capitalised(name),
    "Recall@20": ([, figures]) => figure(figures["recall@20"]),
    "NDCG@20": ([, figures]) => figure(figures["ndcg@20"]),
    ...Object.fromEntries(byLength),
  };
  return table("The gate's figures", columns, contenders);
}
