// The models that passed the gate, newest first.

import { html } from "../lib/dom.js";
import { capitalised, moment } from "../lib/format.js";
import { badge, empty } from "../parts/blocks.js";
import { verdict } from "../parts/verdict.js";

export function versionList(listing, actions, opened) {
  if (!listing.models.length) {
    return empty(
      "There is no model yet, so everyone gets the popular list. Import some orders, then press Train now.",
    );
  }
  const row = (model) =>
    html(
      "li",
      { "aria-label": model.version },
      html(
        "div.row",
        html("code.version", model.version),
        model.in_service && badge("in service", "good"),
        model.in_service && listing.pinned && badge("pinned", "warning"),
        model.pruned && badge("snapshot pruned"),
        html("span.note.grow", `${recipe(model)} · ${moment(model.created_at)}`),
        buttons(model, listing, actions),
      ),
      html("p", capitalised(model.reason)),
      verdict(model.metrics, model.version, opened),
    );
  return html("ol.entries", listing.models.map(row));
}

const recipe = ({ model, settings }) =>
  [
    model,
    ...Object.entries(settings).map(([name, value]) => `${name}=${JSON.stringify(value)}`),
  ].join(" ");

function buttons(model, { pinned, rollback_to: previous }, actions) {
  const button = (label, onclick) =>
    html("button", { "data-focus": `${label} ${model.version}`, onclick }, label);
  if (!model.in_service)
    return !model.pruned && button("Promote", () => actions.promote(model.version));
  return [
    pinned && button("Lift the pin", actions.release),
    previous && button("Roll back", () => actions.rollBack(previous)),
  ];
}
