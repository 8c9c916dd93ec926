// A ranked list of bundles, with the reasons for each and how far it has just moved.

import { html } from "../lib/dom.js";
import { badge, empty, note } from "./blocks.js";
import { productLink, productNames } from "./product.js";

const SHOWN_REASONS = 3;

/** `before` is the list that was shown last, if any. `actions(bundle)` gives a row's buttons. */
export function choiceList(trial, before, actions = () => null) {
  if (!trial.choices.length) {
    return empty("There is no bundle to offer: none is on sale, or all are ruled out.");
  }
  const earlier = before?.choices.map((choice) => choice.bundle.id);
  const row = ({ bundle, reasons, adds, more_adds: more }, place) =>
    html(
      "li",
      html("span.rank", place + 1),
      html(
        "div.grow",
        html("span.name", productLink(bundle)),
        earlier && movement(earlier.indexOf(bundle.id), place),
        reasons.length > 0 &&
          html("small", "Because of ", productNames(reasons.slice(0, SHOWN_REASONS))),
        adds.length > 0 &&
          html("small", "Adds ", productNames(adds), more > 0 && ` and ${more} more`),
      ),
      bundle.price !== null && html("span.price", {}, `Price ${bundle.price.toFixed(2)}`),
      actions(bundle),
    );
  return [source(trial), html("ol.choices", trial.choices.map(row))];
}

function movement(from, to) {
  if (from === -1) return badge("new", "accent");
  if (from === to) return null;
  return from > to ? badge(`up ${from - to}`, "good") : badge(`down ${to - from}`);
}

function source({ source, model_version: version }) {
  if (source === "model")
    return note(badge("personalised", "good"), " by model ", html("code", version));
  const why = version ? "the model has nothing to go on here" : "no model is in service";
  return note(badge("popular", "warning"), ` since ${why}`);
}
