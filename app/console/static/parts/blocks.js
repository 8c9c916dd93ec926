// The pieces that every page is made of.

import { html } from "../lib/dom.js";

export const heading = (title, ...beside) => html("div.heading", html("h1", title), beside);
export const note = (...content) => html("p.note", content);
export const empty = (...content) => html("p.empty", content);
export const badge = (text, tone = "plain") => html(`span.badge.${tone}`, text);

export const card = (title, ...content) =>
  html("section.card", { "aria-label": title }, html("h2", title), content);

export const tile = (name, value, detail) =>
  html(
    "div.tile",
    { role: "group", "aria-label": name },
    html("span", name),
    html("strong", value),
    html("small", detail),
  );

/** `columns` maps each heading to a function from a row to its cell. */
export function table(name, columns, rows) {
  const headings = Object.keys(columns).map((text) => html("th", { scope: "col" }, text));
  const line = (row) =>
    html(
      "tr",
      Object.values(columns).map((cell) => html("td", cell(row))),
    );
  return html(
    "div.scroller",
    { role: "group", "aria-label": name, tabindex: 0 },
    html("table", html("thead", html("tr", headings)), html("tbody", rows.map(line))),
  );
}
