// Bundles for a guest's cart. Nothing is stored.

import { call } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { loader } from "../lib/tasks.js";
import { badge, card, empty, heading, note } from "../parts/blocks.js";
import { choiceList } from "../parts/choices.js";
import { productPicker } from "../parts/picker.js";
import { productName, titleOf } from "../parts/product.js";

const SHOWN_BUNDLES = 10;

export function cartPage(signal) {
  const [contents, choices, request] = [html("div"), html("div"), html("pre")];
  let cart = [];
  let shown;

  const reload = loader(signal, async (signal) => {
    const ids = (kind) =>
      cart.filter((product) => product.kind === kind).map((product) => product.id);
    const body = { items: ids("item"), bundles: ids("bundle"), k: SHOWN_BUNDLES };
    fill(contents, cart.length ? html("ul.history", cart.map(row)) : empty("The cart is empty."));
    fill(request, `POST /sessions/bundles\n${JSON.stringify(body, null, 2)}`);
    const trial = await call("POST", "console/data/cart", { body, signal });
    fill(choices, choiceList(trial, shown));
    shown = trial;
  });

  const without = ({ kind, id }) => cart.filter((other) => other.kind !== kind || other.id !== id);

  function update(products) {
    cart = products;
    reload();
  }

  const row = (product) =>
    html(
      "li",
      html("span.grow", productName(product)),
      badge(product.kind),
      html(
        "button.small",
        { "aria-label": `Remove ${titleOf(product)}`, onclick: () => update(without(product)) },
        "Remove",
      ),
    );

  const picker = productPicker(signal, "Add a product", {
    onPick: (product) => update([...without(product), product]),
  });
  reload();
  return [
    heading("Try a cart"),
    html(
      "div.cart",
      html(
        "div.stack",
        card(
          "Cart",
          picker,
          contents,
          note("Bundles that hold more of the cart come first. Nothing here is stored."),
        ),
        card("The same from your shop", request),
      ),
      card("Recommendations", choices),
    ),
  ];
}
