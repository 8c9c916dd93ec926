// A product's name. Its text and its address come from the catalogue, and are not trusted.

import { html } from "../lib/dom.js";

export const titleOf = (product) => product.title || product.id;

/** `bdi` keeps right-to-left text from reordering its surroundings. */
export const productName = (product) => html("bdi", { title: product.id }, titleOf(product));

export function productLink(product) {
  const url = URL.canParse(product.url) ? new URL(product.url) : null;
  if (!["http:", "https:"].includes(url?.protocol)) return productName(product);
  const link = { href: url.href, target: "_blank", rel: "noopener noreferrer" };
  return html("a", link, productName(product));
}

export const productNames = (products) =>
  products.map((product, place) => [place > 0 && ", ", productName(product)]);
