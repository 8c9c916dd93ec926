// Shows the page that the address names, or asks for the key.

import { forgetKey, hasKey, onKeyChange } from "./lib/api.js";
import { clearTrouble } from "./lib/notices.js";
import { installThemeButton } from "./lib/theme.js";
import { cartPage } from "./pages/cart.js";
import { modelsPage } from "./pages/models.js";
import { overviewPage } from "./pages/overview.js";
import { signInPage } from "./pages/sign_in.js";
import { userPage } from "./pages/user.js";

const PAGES = new Map([
  ["#/overview", overviewPage],
  ["#/user", userPage],
  ["#/cart", cartPage],
  ["#/models", modelsPage],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const signOut = document.querySelector("#sign-out");
let visit = new AbortController();

function show() {
  visit.abort(); // ends the last page's requests and polling
  visit = new AbortController();
  clearTrouble();
  const [name, query] = location.hash.split("?");
  const current = PAGES.has(name) ? name : "#/overview";
  for (const link of nav.children) link.ariaCurrent = link.hash === current ? "page" : null;
  nav.hidden = signOut.hidden = !hasKey();
  const page = hasKey() ? PAGES.get(current) : signInPage;
  main.replaceChildren(...page(visit.signal, new URLSearchParams(query)));
  document.title = `${main.querySelector("h1").textContent} · hyperbundle`;
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

installThemeButton(document.querySelector("#theme"));
signOut.addEventListener("click", forgetKey);
addEventListener("hashchange", show);
onKeyChange(show);
show();
