// Whom to try: any id, a suggested one, or a new test user.

import { call } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { loader } from "../lib/tasks.js";

const TEST_USER = /^console-test-[0-9a-f]{8}$/;

export const isTestUser = (id) => TEST_USER.test(id);

const addressOf = (id) => `#/user?${new URLSearchParams({ id })}`;

export function userChooser(signal, current) {
  const suggestions = html("div.row.suggestions");
  const id = html("input", {
    value: current,
    required: true,
    autocomplete: "off",
    autofocus: !current,
  });

  function onsubmit(event) {
    event.preventDefault();
    if (id.value === current)
      dispatchEvent(new Event("hashchange")); // loads it afresh
    else location.hash = addressOf(id.value);
  }

  function startTestUser() {
    const [number] = crypto.getRandomValues(new Uint32Array(1));
    location.hash = addressOf(`console-test-${number.toString(16).padStart(8, "0")}`);
  }

  const link = (id) =>
    html(
      "a.chip",
      { href: addressOf(id), "aria-current": id === current && "true" },
      html("bdi", id),
    );
  const group = (name, ids) => ids.length > 0 && [html("span.note", name), ids.map(link)];
  loader(signal, async (signal) => {
    const users = await call("GET", "console/data/users", { signal });
    fill(
      suggestions,
      group("Most active lately", users.most_active),
      group("Latest", users.latest),
    );
  })();

  return html(
    "form.chooser",
    { onsubmit },
    html(
      "div.row",
      html("label.inline", "User id", id),
      html("button.primary", "Show"),
      html("button", { type: "button", onclick: startTestUser }, "New test user"),
    ),
    suggestions,
  );
}
