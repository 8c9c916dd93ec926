// Adding events. They go to POST /interactions like any others, so they are stored for good.

import { ApiError, call } from "../lib/api.js";
import { html } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { announce, confirmed } from "../lib/notices.js";
import { change } from "../lib/tasks.js";
import { productPicker } from "../parts/picker.js";
import { titleOf } from "../parts/product.js";
import { isTestUser } from "./user_chooser.js";

const TYPES = ["purchase", "like", "cart", "view", "dislike", "refund"];
const REAL =
  "Events added here are really stored, like any others: they change this user's answers, and training learns from them.";

export function eventTools(signal, userId, reload) {
  let isAllowed = isTestUser(userId);
  let picked = null;

  const store = (product, type) =>
    change(async () => {
      const warning = `${REAL} One event cannot be removed later. To experiment, use a test user.`;
      isAllowed ||= await confirmed(`Add to the history of ${userId}?`, warning, "Store it");
      if (!isAllowed) return null;
      const body = {
        user_id: userId,
        [`${product.kind}_id`]: product.id,
        type,
        timestamp: Date.now(),
      };
      const receipt = await call("POST", "interactions", { body });
      if (receipt.erased)
        throw new ApiError(409, "this user was erased, so their events are dropped");
      reload();
      return `Stored: ${type} of ${titleOf(product)}.`;
    });

  const erase = () =>
    change(async () => {
      const { erased } = await call("DELETE", `users/${userId}`);
      location.hash = "#/user";
      return `Erased the test user and ${plural(erased, "event")}.`;
    });

  function onsubmit(event) {
    event.preventDefault();
    if (picked) store(picked, type.value);
    else announce("Choose a product from the list first.", { failed: true });
  }

  const type = html(
    "select",
    { "aria-label": "Type" },
    TYPES.map((name) => html("option", name)),
  );
  const form = html(
    "form.stack.tight",
    { onsubmit },
    productPicker(signal, "Product", {
      onPick: (product) => titleOf((picked = product)),
      onEdit: () => (picked = null),
    }),
    html("div.row", type, html("button.primary", "Store event")),
    html("p.caution", REAL),
    isTestUser(userId) &&
      html("button", { type: "button", onclick: erase }, "Erase this test user"),
  );

  const button = (bundle, label, type) =>
    html(
      "button.small",
      { "aria-label": `${label} ${titleOf(bundle)}`, onclick: () => store(bundle, type) },
      label,
    );
  const buttonsFor = (bundle) =>
    html("span.actions", button(bundle, "Buy", "purchase"), button(bundle, "Dislike", "dislike"));
  return { form, buttonsFor };
}
