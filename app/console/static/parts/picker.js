// A search box for products, which follows the ARIA combobox pattern.

import { call } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { loader } from "../lib/tasks.js";
import { badge } from "./blocks.js";
import { productName } from "./product.js";

const TYPING_MS = 150;

/** `onPick(product)` may return the text to leave in the box. */
export function productPicker(signal, label, { onPick, onEdit }) {
  let found = [];
  let active = 0;
  let typing;
  const list = html("ul.options", {
    id: "products",
    role: "listbox",
    "aria-label": "Products",
    hidden: true,
    onmousedown: (event) => event.preventDefault(), // the box keeps the focus
  });
  const input = html("input", {
    role: "combobox",
    placeholder: "Search by title or id",
    autocomplete: "off",
    maxlength: 256,
    "aria-controls": "products",
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    oninput,
    onkeydown,
    onclick: () => search(),
    onblur: close,
  });

  const search = loader(signal, async (signal) => {
    const text = input.value;
    const products = await call("GET", "console/data/products", { query: { text }, signal });
    if (document.activeElement === input && input.value === text) open(products);
  });

  function oninput() {
    close(); // or Enter would pick from the results for an earlier text
    onEdit?.();
    typing = setTimeout(search, TYPING_MS);
  }

  function onkeydown(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    else if (move && !found.length) search();
    else if (move) activate((active + move + found.length) % found.length);
    else if (event.key === "Enter" && found.length) pick(found[active]);
    else return;
    event.preventDefault();
  }

  function open(products) {
    found = products;
    const option = (product, place) =>
      html(
        "li",
        { id: `product-${place}`, role: "option", onclick: () => pick(product) },
        productName(product),
        badge(product.kind),
      );
    fill(list, found.length ? found.map(option) : html("li.empty", "No product matches."));
    list.hidden = false;
    input.ariaExpanded = "true";
    if (found.length) activate(0);
  }

  function activate(place) {
    active = place;
    for (const option of list.children) option.ariaSelected = option === list.children[place];
    input.setAttribute("aria-activedescendant", list.children[place].id);
    list.children[place].scrollIntoView({ block: "nearest" });
  }

  function pick(product) {
    close();
    input.value = onPick(product) ?? "";
  }

  function close() {
    clearTimeout(typing);
    found = [];
    list.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  }

  return html("div.picker", html("label", label, input), list);
}
