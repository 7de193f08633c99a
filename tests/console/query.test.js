// The query page sends what was typed, and shows what came back.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, download, press, screenshot, startConsole, until } from "./harness.js";

const { open, command } = await startConsole();
const KINDS = ["bakery", "bar", "café", "library"];
const shops = Array.from({ length: 250 }, (_, _id) => ({
  _id,
  kind: KINDS[Math.floor(Math.sqrt(_id)) % 4],
  address: { floor: _id % 7 },
  opened: { $date: new Date(Date.UTC(2020, 0, 1 + _id)).toISOString() },
}));
await command("app", { insert: "shops", documents: shops });

const results = (page) => page.getByRole("region", { name: "Results" });

async function run(page, typed) {
  for (const [label, text] of Object.entries(typed)) await page.getByRole("textbox", { name: label }).fill(text);
  await page.keyboard.press("Control+Enter");
}

test("a filter, a projection and a sort give a table", async () => {
  const page = await open("#/query?collection=app.shops");
  await page.getByText("250 results in").waitFor();
  await press(page, "Next");
  await press(page, "Next");
  assert.equal((await cells(results(page))).length, 50);

  await run(page, { Filter: '{kind: "café", address.floor: {$gte: 5}}', Projection: "{kind: 0}", Sort: "{_id: -1}" });
  const expected = shops.filter(({ kind, address }) => kind === "café" && address.floor >= 5).reverse();
  await page.getByText(`${expected.length} results in`).waitFor();
  assert.deepEqual(await results(page).getByRole("columnheader").allInnerTexts(), ["_id", "address.floor", "opened"]);
  const rows = expected.map(({ _id, address, opened }) => [`${_id}`, `${address.floor}`, opened.$date]);
  assert.deepEqual(await cells(results(page)), rows);
  assert.equal((await download(page, "CSV")).trim().split("\n").length, expected.length + 1);
  await screenshot(page, "query-table");

  await page.getByLabel("At most").selectOption("100");
  await run(page, { Filter: "" });
  await page.getByText("The first 100 results in").waitFor();
});

test("a long integer keeps its digits both ways, and text that looks like a field is left alone", async () => {
  const documents = ["9007199254740992", "9007199254740993"].map((id) => ({
    _id: { $numberLong: id },
    note: 'a: "b": c',
  }));
  await command("app", { insert: "longs", documents });
  const page = await open("#/query?collection=app.longs");
  await page.getByText("2 results in").waitFor();
  await run(page, { Filter: String.raw`{_id: 9007199254740993, note: "a: \"b\": c"}` });
  await page.getByText("1 result in").waitFor();
  assert.deepEqual(await cells(results(page)), [["9007199254740993", 'a: "b": c']]);
});

test("a pipeline gives a chart whose bars read as the groups do", async () => {
  const page = await open("#/query?collection=app.shops&view=chart");
  await page.getByText("250 results in").waitFor();
  await press(page, "Pipeline");
  const group = '{$group: {_id: "$kind", shops: {$sum: 1}, floor: {$max: "$address.floor"}}}';
  await run(page, { Pipeline: `[${group}, {$sort: {_id: 1}}]` });
  await page.getByText("4 results in").waitFor();
  // The first drawing comes with the next frame, and would replace one made before it.
  const plot = page.locator(".u-over");
  await plot.waitFor();
  await page.getByLabel("Up", { exact: true }).selectOption("Every number");
  const { width, height } = await plot.boundingBox();
  for (const [place, kind] of KINDS.entries()) {
    await plot.hover({ position: { x: (width * (place + 0.5)) / 4, y: height / 2 } });
    await page.locator(".u-value").getByText(kind, { exact: true }).waitFor();
    const count = shops.filter((shop) => shop.kind === kind).length;
    assert.deepEqual(await page.locator(".u-value").allInnerTexts(), [kind, `${count}`, "6"]);
  }
  await screenshot(page, "query-chart");
});

test("mistakes are named", async () => {
  const page = await open("#/query?collection=app.shops");
  await page.getByText("250 results in").waitFor();
  for (const [filter, cause] of [
    ["{kind: ", "The filter is not JSON"],
    ["[]", "The filter must be a document."],
    ["{kind: {$nonsense: 1}}", "$nonsense"],
  ]) {
    await run(page, { Filter: filter });
    await page.getByRole("alert").getByText(cause).waitFor();
  }
});

test("a read that fails after its answer has begun shows no results", async () => {
  const page = await open("#/query?collection=app.shops&mode=pipeline&limit=10000");
  await page.getByText("250 results in").waitFor();
  // The rows before the one that divides by zero fill several batches.
  const rows = '{$set: {copy: {$range: [0, 40]}}}, {$unwind: "$copy"}, {$set: {filler: {$range: [0, 600]}}}';
  await run(page, { Pipeline: `[${rows}, {$set: {share: {$divide: [1, {$subtract: ["$_id", 249]}]}}}]` });
  await page.getByRole("alert").getByText("The answer broke off").waitFor();
});

test("a pipeline in the address writes only when the user runs it", async () => {
  const parameters = new URLSearchParams({ collection: "app.shops", mode: "pipeline", pipeline: '[{$out: "copy"}]' });
  const page = await open(`#/query?${parameters}`);
  await page.getByText("Ready to run").waitFor();
  assert.equal((await command("app", { count: "copy" })).n, 0);
  await press(page, "Run");
  await page.getByText("The pipeline has written its results.").waitFor();
  assert.equal((await command("app", { count: "copy" })).n, 250);
});

test("stopping a query, or leaving its page, ends it on the server", async () => {
  const square = [{ $lookup: { from: "shops", pipeline: [], as: "other" } }, { $unwind: "$other" }];
  const endless = JSON.stringify([...square, ...square, ...square, ...square, { $count: "all" }]);
  const isRunning = async () => (await command("admin", { currentOp: 1, ns: "app.shops" })).inprog.length > 0;
  const page = await open("#/query?collection=app.shops&mode=pipeline");
  await page.getByText("250 results in").waitFor();
  for (const end of [() => press(page, "Stop"), () => page.getByRole("link", { name: "Cluster" }).click()]) {
    await run(page, { Pipeline: endless });
    await until("the query runs", isRunning);
    await end();
    await until("the query has ended", async () => !(await isRunning()));
  }
});
