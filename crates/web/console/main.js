// Starts the console: asks for a login if the cluster wants one, and again whenever that login ends.

import { json, logins, logOut } from "./api.js";
import { button, fill, h, notice } from "./dom.js";
import { askForLogin } from "./login.js";
import { showShell } from "./shell.js";

/**
 * Shows the pages until the login ends, and says why it did unless the user asked for that.
 * @param {import("./api.js").Document} session
 * @returns {Promise<string | undefined>}
 */
async function work(session) {
  const ended = new AbortController();
  const reason = await new Promise((resolve) => {
    const expire = () => resolve("Your login has ended. Log in again to go on.");
    logins.addEventListener("expired", expire, { signal: ended.signal });
    showShell(document.body, session, () => logOut().then(resolve), ended.signal);
  });
  ended.abort();
  return reason;
}

async function run() {
  let reason;
  for (;;) {
    const session = await json("/session");
    if (session.needsLogin && !session.user) await askForLogin(document.body, reason);
    else reason = await work(session);
  }
}

run().catch((error) => {
  const retry = button("Try again", () => location.reload());
  fill(document.body, h("div", { className: "login card" }, notice(error), retry));
});
