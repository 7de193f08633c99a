// The login form. The accounts are the database's own.

import { logIn } from "./api.js";
import { field, fill, h, notice } from "./dom.js";

/**
 * Fills the element with the form, and waits until a login succeeds.
 * @param {HTMLElement} element
 * @param {string} [reason] Why the user is asked again.
 * @returns {Promise<void>}
 */
export function askForLogin(element, reason) {
  const user = h("input", { required: true, autocomplete: "username", autocapitalize: "none", spellcheck: false });
  const password = h("input", { required: true, type: "password", autocomplete: "current-password" });
  const database = h("input", { required: true, value: "admin", autocapitalize: "none", spellcheck: false });
  const submit = h("button", { className: "primary" }, "Log in");
  const outcome = h("div", {}, reason && notice(reason));
  const form = h(
    "form",
    { className: "login card", method: "post" },
    h("h1", { className: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Stipple"),
    field("User", user),
    field("Password", password),
    field("Database of the account", database),
    outcome,
    submit,
  );
  fill(element, form);
  user.focus();
  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      submit.disabled = true;
      try {
        await logIn({ user: user.value, password: password.value, database: database.value });
        resolve();
      } catch (error) {
        fill(outcome, notice(error));
        submit.disabled = false;
        password.select();
      }
    };
  });
}
