// The console uses the database's accounts, and shows each user only what that user may see.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMINISTRATOR, cells, press, screenshot, startConsole } from "./harness.js";

const { origin, open, command } = await startConsole({ logins: true });
const READER = { user: "reader", password: "only for reading" };
await command("app", { insert: "shops", documents: [{ _id: "bakery" }] });
await command("secret", { insert: "plans", documents: [{ _id: "hidden" }] });
await command("app", { createUser: READER.user, pwd: READER.password, roles: ["read"] });

async function logIn(page, { user, password }, database = "admin") {
  await page.getByLabel("User").fill(user);
  await page.getByLabel("Password").fill(password);
  await page.getByLabel("Database").fill(database);
  await page.keyboard.press("Enter");
}

test("a login leads to the page that was asked for, outlasts a reload, and ends on logging out", async () => {
  const page = await open("#/query?collection=secret.plans");
  await logIn(page, { ...ADMINISTRATOR, password: "wrong" });
  await page.getByRole("alert").waitFor();
  await screenshot(page, "login");
  await logIn(page, ADMINISTRATOR);
  assert.deepEqual(await cells(page.getByRole("main")), [["hidden"]]);

  const [request] = await Promise.all([page.waitForRequest(/\/find$/), page.reload()]);
  assert.deepEqual(await cells(page.getByRole("main")), [["hidden"]]);
  assert.deepEqual(await page.context().cookies(), []);
  const headers = { Authorization: request.headers().authorization };
  const status = async () => (await fetch(`${origin}/api/v1/databases`, { headers })).status;
  assert.equal(await status(), 200);
  await press(page, "Log out");
  await page.getByLabel("Password").waitFor();
  assert.equal(await status(), 401);
});

test("an account that may see the cluster starts there", async () => {
  const monitor = { user: "monitor", password: "only for watching" };
  await command("admin", { createUser: monitor.user, pwd: monitor.password, roles: ["clusterMonitor"] });
  for (const account of [ADMINISTRATOR, monitor]) {
    const page = await open("");
    await logIn(page, account);
    await page.getByText("Nodes up").waitFor();
  }
});

test("a reader starts at the viewer, sees one database, is refused the rest, and is sent out when the account goes", async () => {
  const page = await open("");
  await logIn(page, READER, "app");
  await page.getByText("No points to show").waitFor();
  await page.getByRole("link", { name: "Cluster" }).click();
  await page.getByRole("region", { name: "Cluster" }).getByText("The role clusterMonitor").waitFor();
  await screenshot(page, "reader");
  await page.getByRole("link", { name: "Query" }).click();
  assert.deepEqual(await cells(page.getByRole("main")), [["bakery"]]);
  assert.deepEqual(await page.getByLabel("Collection").getByRole("option").allTextContents(), ["app.shops"]);

  await page.goto(`${origin}/#/query?collection=secret.plans`);
  assert.match(await page.getByRole("alert").innerText(), /not authorized/i);

  await command("app", { dropUser: READER.user });
  await press(page, "Run");
  await page.getByText("Your login has ended.").waitFor();
});
