// What the console tells people: news, trouble, and questions before a change.

import { html } from "./dom.js";
import { capitalised } from "./format.js";

const NEWS_MS = 8000;
const news = document.querySelector("#news");
const trouble = document.querySelector("#trouble");
let fading;

export function announce(text, { failed = false } = {}) {
  news.textContent = text;
  news.classList.toggle("failed", failed);
  clearTimeout(fading);
  fading = setTimeout(() => news.replaceChildren(), NEWS_MS);
}

export function showTrouble(error) {
  const text = `${capitalised(error.message)}. What you see may be out of date.`;
  if (trouble.textContent !== text) trouble.textContent = text;
}

export const clearTrouble = () => trouble.replaceChildren();

/** Resolves to true if the answer is `verb`. */
export function confirmed(question, consequence, verb) {
  const answer = (value) => () => dialog.close(value);
  const dialog = html(
    "dialog",
    { "aria-label": question },
    html("h2", question),
    html("p", consequence),
    html(
      "div.row.end",
      html("button", { autofocus: true, onclick: answer("no") }, "Go back"),
      html("button.primary", { onclick: answer("yes") }, verb),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
