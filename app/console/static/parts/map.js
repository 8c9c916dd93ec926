// The Poincaré disk: bundles by their first tag, a user, and the user's best bundles.

import { html, svg } from "../lib/dom.js";
import { count, percent, sum } from "../lib/format.js";
import { empty, note } from "./blocks.js";

const RADIUS = 200;
const RINGS = [1, 2, 3]; // hyperbolic distances from the centre
const NAMED_TAGS = 12;
const HUE_STEP = 150; // twelve hues, and neighbours far apart
const LABEL_LETTERS = 12;
const LETTER_RADIANS = 0.034;
const NOT_HYPERBOLIC = "This model is not hyperbolic, so the disk is only a canvas. ";

const at = ({ x, y }) => `translate(${RADIUS * x} ${RADIUS * y})`;

/** `best` are the ids of the recommended bundles, best first. */
export function bundleMap(map, best = []) {
  if (!map.geometry)
    return empty("A map needs a model that places bundles in a space, and none is in service.");
  const tags = commonTags(map.bundles);
  const hues = new Map(tags.map(({ tag }, place) => [tag, 20 + HUE_STEP * place]));
  const byId = new Map(map.bundles.map((bundle) => [bundle.bundle_id, bundle]));
  const ranked = best.map((id, place) => byId.has(id) && rankMark(byId.get(id), place + 1));
  const edge = RADIUS + 22;
  const canvas = {
    viewBox: `${-edge} ${-edge} ${2 * edge} ${2 * edge}`,
    role: "img",
    "aria-label": `${map.bundles.length} bundles${map.user ? " and the user" : ""} in a Poincaré disk`,
  };
  return html(
    "figure.map",
    svg(
      "svg",
      canvas,
      svg("circle.disk", { r: RADIUS }),
      RINGS.map((distance) => svg("circle.ring", { r: RADIUS * Math.tanh(distance / 2) })),
      rimLabels(tags, hues),
      map.bundles.map((bundle) => dot(bundle, hues.get(bundle.tag))),
      ranked.reverse(),
      map.user &&
        svg(
          "path.user",
          { transform: at(map.user), d: "M0-9 9 0 0 9-9 0Z" },
          svg("title", "The user"),
        ),
    ),
    best.length > 0 && legend(map),
    html("figcaption", caption(map)),
  );
}

/** Each with the direction in which its bundles lie, in order round the disk. */
function commonTags(bundles) {
  const tagged = bundles.filter((bundle) => bundle.tag);
  const direction = (members) =>
    Math.atan2(sum(members.map(({ y }) => y)), sum(members.map(({ x }) => x)));
  return [...Map.groupBy(tagged, (bundle) => bundle.tag)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, NAMED_TAGS)
    .map(([tag, members]) => ({ tag, angle: direction(members) }))
    .sort((a, b) => a.angle - b.angle);
}

const tooltip = (bundle) => svg("title", bundle.title || bundle.bundle_id);

function dot(bundle, hue) {
  const name = `circle.dot${hue ? ".tagged" : ""}${bundle.in_history ? ".own" : ""}`;
  const r = bundle.in_history ? 5.5 : 3.5;
  return svg(name, { transform: at(bundle), r, "--hue": hue ?? 0 }, tooltip(bundle));
}

const rankMark = (bundle, rank) =>
  svg(
    "g.ranked",
    { transform: at(bundle) },
    tooltip(bundle),
    svg("circle", { r: 6.5 }),
    svg("text", rank),
  );

/** A name moves along the rim to clear the one before, and is left out if the rim is full. */
function rimLabels(tags, hues) {
  let [first, free] = [null, -Infinity];
  return tags.map(({ tag, angle: wanted }) => {
    const letters = [...tag].slice(0, LABEL_LETTERS);
    const half = (LETTER_RADIANS * (letters.length + 1)) / 2;
    const angle = Math.max(wanted, free + half);
    first ??= angle - half;
    free = angle + half;
    if (free > first + 2 * Math.PI) return null;
    const spot = { x: 1.06 * Math.cos(angle), y: 1.06 * Math.sin(angle) };
    const turn = (angle * 180) / Math.PI + (spot.y > 0 ? -90 : 90);
    const style = { transform: `${at(spot)} rotate(${turn})`, "--hue": hues.get(tag) };
    return svg("text.tag", style, letters.join(""));
  });
}

function legend(map) {
  const key = (kind, name) => html("span.key", html(`i.${kind}`), name);
  return html(
    "div.legend",
    map.user && key("user", "the user"),
    key("own", "in their history"),
    key("ranked", "recommended"),
  );
}

const caption = (map) =>
  note(
    map.geometry !== "hyperbolic" && NOT_HYPERBOLIC,
    `A projection to two dimensions of ${count(map.bundles.length)} bundles `,
    `(${count(map.bundles_on_offer)} are on offer). It keeps ${percent(map.neighbours_kept, 1)} `,
    `of each one's ${map.neighbours} nearest neighbours; its distances are not the model's.`,
    map.user && " The user is drawn among the bundles nearest to them.",
  );
