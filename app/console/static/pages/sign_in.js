// Asks for the admin key.

import { signIn } from "../lib/api.js";
import { html } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { note } from "../parts/blocks.js";

const REFUSALS = {
  401: "The service does not know this key",
  403: "This is a client key, and the console needs the admin key",
};

export function signInPage() {
  const problem = html("p.problem", { role: "alert" });
  const key = html("input", {
    type: "password",
    autocomplete: "current-password",
    pattern: "[ -~]+", // what a header can carry
    title: "Letters, digits and punctuation, in ASCII",
    required: true,
    autofocus: true,
  });

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn(key.value.trim());
    } catch (error) {
      problem.textContent = `${REFUSALS[error.status] ?? capitalised(error.message)}.`;
    }
  }

  return [
    html(
      "form.card.sign-in",
      { onsubmit },
      html("h1", "Sign in"),
      html("label", "Admin key", key),
      problem,
      html("button.primary", "Open the console"),
      note(
        ["It is the value of ", html("code", "HYPERBUNDLE_ADMIN_KEY"), ", or else in the file "],
        [html("code", "admin.key"), " in the service's home, ", html("code", "~/.hyperbundle")],
        " by default. This tab keeps it until you close it.",
      ),
    ),
  ];
}
