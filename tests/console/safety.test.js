// Stored text stays text, and no other site can use the console. Logins are off, so only those guards stand in the way.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { cells, press, startConsole } from "./harness.js";

const REBOUND = "rebound.test";
const { origin, browser, open, command } = await startConsole({
  flags: [`--host-resolver-rules=MAP ${REBOUND} 127.0.0.1`],
});
const other = createServer((_, response) => response.setHeader("Content-Type", "text/html").end("<p>Another site"));
await once(other.listen(0, "127.0.0.1"), "listening");
after(() => other.close());

const COMMAND = "/api/v1/databases/app/command";
const INSERT = JSON.stringify({ insert: "forged", documents: [{}] });
const forgeries = async () => (await command("app", { count: "forged" })).n;

/** Runs in a page. */
function post([url, body, options]) {
  const request = { method: "POST", body, headers: { "Content-Type": "application/json" }, ...options };
  return fetch(url, request).then(
    (response) => response.status,
    () => "blocked",
  );
}

test("markup in names and values is shown as text on every page", async () => {
  const markup = "<i id=planted>x</i>";
  await command("app", { createIndexes: markup, indexes: [{ key: { at: "2dsphere" }, name: "at" }] });
  await command("admin", { profile: 0, slowms: 0 });
  await command("app", { insert: markup, documents: [{ _id: markup, [markup]: 1, at: [10, 20] }] });
  await command("admin", { profile: 0, slowms: 60_000 });
  const page = await open(`#/query?${new URLSearchParams({ collection: `app.${markup}` })}`);
  const shows = async (locator) => {
    await locator.getByText(markup).first().waitFor();
    assert.equal(await page.locator("#planted").count(), 0);
  };

  assert.deepEqual(await cells(page.getByRole("main")), [[markup, "1", "[10,20]"]]);
  assert.ok((await page.getByLabel("Collection").innerText()).includes(markup));
  await shows(page.locator("thead"));
  await press(page, "JSON");
  await shows(page.locator("pre"));
  await press(page, "Chart");
  await shows(page.locator(".u-legend"));
  await page.getByRole("textbox", { name: "Filter" }).fill(JSON.stringify({ [`$${markup}`]: 1 }));
  await press(page, "Run");
  await shows(page.getByRole("alert"));
  await page.getByRole("link", { name: "Map" }).click();
  await page.getByText("1 document in view").waitFor();
  await page.getByRole("application").click();
  await shows(page.getByRole("region", { name: "Document" }));
  await page.getByRole("link", { name: "Cluster" }).click();
  await shows(page.getByRole("region", { name: "Slow queries" }));
});

test("a page of another origin can neither write, read nor frame the console", async () => {
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${other.address().port}`);
  const url = origin + COMMAND;
  assert.equal(await page.evaluate(post, [url, INSERT]), "blocked");
  await page.evaluate(post, [url, INSERT, { mode: "no-cors" }]);
  assert.equal(
    await page.evaluate(post, [`${origin}/api/v1/databases`, null, { method: "GET", headers: {} }]),
    "blocked",
  );

  const refused = page.waitForEvent("requestfailed", (request) => request.url() === `${origin}/`);
  await page.setContent(`<iframe src="${origin}/"></iframe>`);
  assert.match((await refused).failure().errorText, /BLOCKED_BY_RESPONSE/);

  // As plain text, a form's field is `name=value`, which this makes a JSON body.
  const name = `${INSERT.slice(0, -1)},"comment":"`;
  await page.setContent(
    `<form method=post enctype=text/plain action=${url}><input name='${name}' value='"}'><button>Go`,
  );
  const [answer] = await Promise.all([page.waitForResponse(url), press(page, "Go")]);
  assert.equal(answer.status(), 403);
  assert.equal(await forgeries(), 0);
});

test("a name that was pointed at the router gets nothing, and its own name gets through", async () => {
  const page = await browser.newPage();
  const rebound = origin.replace("127.0.0.1", REBOUND);
  const answer = await page.goto(rebound);
  assert.equal(answer.status(), 403);
  assert.match(await answer.text(), /not a name of this node/);
  // To the browser this request stays within one origin, as that of a page from before the change would.
  assert.equal(await page.evaluate(post, [COMMAND, INSERT]), 403);
  assert.equal(await forgeries(), 0);

  assert.equal(await (await open("")).evaluate(post, [COMMAND, INSERT]), 200);
  assert.equal(await forgeries(), 1);
});
