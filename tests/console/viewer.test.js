// The 3D viewer, on a lattice whose every point is known. Its west half is a red roof, and its east half blue ground.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { screenshot, startConsole } from "./harness.js";

const { origin, open, command, run, scratch } = await startConsole();
const [SIDE, WEST, SOUTH] = [400, 651_000, 6_862_000];
const MARKUP = "<img src=x onerror=alert(1)>";

const lines = ["X,Y,Z,Red,Green,Blue,Intensity,Classification"];
for (let x = 0; x < SIDE; x++) {
  for (let y = 0; y < SIDE; y++) {
    const [z, red, blue, code] = x < SIDE / 2 ? [40, 65535, 0, 6] : [10, 0, 32896, 2];
    lines.push([WEST + x, SOUTH + y, z, red, 0, blue, y < SIDE / 2 ? 100 : 900, code].join());
  }
}
await writeFile(join(scratch, "lattice.xyz"), lines.join("\n"));
await run("load", "lattice.xyz", "--into", "survey.lattice");
// Two tests ask which shard owns a point.
await command("admin", { balancerStop: 1 });

/** The address's `view` for a camera that looks straight down on a point, with north up. */
function above(x, y, z, distance) {
  return [WEST + x, SOUTH + y - distance / 1000, z + distance, WEST + x, SOUTH + y, z].join("_");
}

const WHOLE = above(200, 200, 10, 700);

function openViewer(parameters) {
  const query = new URLSearchParams({ collection: "survey.lattice", ...parameters });
  return open(`#/viewer?${query}`, { viewport: { width: 900, height: 640 } });
}

/** How many points are drawn once no more are awaited. */
async function settled(page) {
  const status = await page.locator('.progress[aria-busy="false"]').textContent();
  return Number(status.replace(/\D/g, ""));
}

/** The colours on the screen at offsets in pixels from the middle of the canvas. */
async function colours(page, ...offsets) {
  await settled(page);
  const picture = await page.screenshot({ clip: await page.locator("canvas").boundingBox() });
  const read = async ([base64, offsets]) => {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const image = await createImageBitmap(new Blob([bytes]));
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    const at = ([x, y]) => context.getImageData(image.width / 2 + x, image.height / 2 + y, 1, 1).data.slice(0, 3);
    return offsets.map((offset) => `#${[...at(offset)].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`);
  };
  return page.evaluate(read, [picture.toString("base64"), offsets]);
}

/** What the inspector shows, once that is a point with this `X`. */
async function inspected(page, x) {
  const panel = page.getByRole("complementary", { name: "Point" });
  await panel.locator(`dt:text-is("X") + dd:text-is("${x}")`).waitFor();
  const [names, values] = await Promise.all(["dt", "dd"].map((tag) => panel.locator(tag).allTextContents()));
  const distances = await panel.locator("td.number").allTextContents();
  return { ...Object.fromEntries(names.map((name, place) => [name, values[place]])), distances };
}

test("tiles cover every point once, within the budget, and only where the camera looks", async () => {
  const page = await openViewer({ view: WHOLE });
  assert.equal(await settled(page), SIDE * SIDE);
  await page.getByLabel("Most points").selectOption("100000");
  const limited = await settled(page);
  assert.ok(limited > 20_000 && limited <= 100_000, `${limited} points`);

  const near = await openViewer({ view: above(50, 50, 40, 20) });
  const few = await settled(near);
  assert.ok(few > 0 && few < (SIDE * SIDE) / 4, `${few} points`);
  await near.getByRole("button", { name: "Show all" }).click();
  assert.equal(await settled(near), SIDE * SIDE);
});

test("each colouring shows on the screen", async () => {
  const page = await openViewer({ view: WHOLE });
  const corners = [
    [-100, -100],
    [100, 100],
  ];
  const by = async (colour) => {
    await page.getByLabel("Colour").selectOption(colour);
    return colours(page, ...corners);
  };
  const step = Array.from({ length: 9 }, (_, place) => [place - 4, 50]);
  const lit = await colours(page, ...step);
  await page.getByLabel("Lighting").uncheck();
  assert.deepEqual(new Set(await colours(page, ...step)), new Set(["#ff0000", "#000080"]));
  assert.ok(
    lit.some((colour) => /^#0000[0-5]/.test(colour)),
    `the ground under the roof's edge is not shaded: ${lit}`,
  );
  assert.deepEqual(await by("height"), ["#ee6352", "#2f4b9e"]);
  assert.deepEqual(await by("intensity"), ["#ffffff", "#23272e"]);
  assert.deepEqual(await by("class"), ["#ea7458", "#c9ab80"]);
  await screenshot(page, "viewer");
  await page.getByLabel("Building").uncheck();
  const [hidden, kept] = await colours(page, ...corners);
  assert.ok(hidden < "#40" && kept === "#c9ab80", `${hidden} and ${kept}`);
});

test("points take the colour of the shard that owns them", async () => {
  const documents = Array.from({ length: 900 }, (_, n) => ({
    X: WEST + (n % 30),
    Y: SOUTH + Math.floor(n / 30),
    Z: 0,
  }));
  await command("admin", { shardCollection: "survey.halves", key: { X: 1 } });
  await command("admin", { split: "survey.halves", middle: { X: WEST + 10 } });
  await command("admin", { moveChunk: "survey.halves", find: { X: WEST }, to: "shard3" });
  await command("admin", { moveChunk: "survey.halves", find: { X: WEST + 10 }, to: "shard1" });
  await command("survey", { insert: "halves", documents });
  const page = await openViewer({ collection: "survey.halves", view: above(9.5, 15, 0, 150) });
  await page.getByLabel("Lighting").uncheck();
  await page.getByLabel("Colour").selectOption("shard");
  await page.getByText("shard3").waitFor();
  assert.deepEqual(await page.locator(".legend p").allTextContents(), ["shard1600", "shard3300"]);
  assert.deepEqual(await colours(page, [20, 0], [-20, 0]), ["#14a394", "#f0973a"]);
});

test("a click shows the point's document as text, and its neighbours", async () => {
  const updates = [{ q: { X: WEST + 300, Y: SOUTH + 123 }, u: { $set: { note: MARKUP } } }];
  await command("survey", { update: "lattice", updates });
  const page = await openViewer({ view: above(300, 123, 10, 15) });
  await settled(page);
  await page.locator("canvas").click();
  const { Y, note, distances } = await inspected(page, WEST + 300);
  assert.deepEqual([Y, note], [String(SOUTH + 123), MARKUP]);
  assert.deepEqual(distances, [...Array(4).fill("1.00"), ...Array(4).fill("1.41")]);

  await page.locator(".inspector td button").last().click();
  await page.getByText(MARKUP).waitFor({ state: "detached" });
  await page.locator("canvas").press("Enter");
  await page.getByText(MARKUP).waitFor();
  await page.keyboard.press("Escape");
  assert.ok(await page.locator(".inspector").isHidden());
});

test("a tile that fails is asked for again, and one that is no longer wanted is cancelled", async () => {
  const page = await openViewer({ view: above(50, 50, 40, 20) });
  await settled(page);
  const refuse = (route) => route.fulfill({ status: 503, json: { error: { message: "No leader just now." } } });
  await page.route("**/points", refuse);
  await page.getByRole("button", { name: "Show all" }).click();
  await page.getByText("No leader just now.").waitFor();

  // From now on, requests get no answer.
  await new Promise((asked) => page.route("**/points", asked));
  const cancelled = page.waitForEvent("requestfailed");
  await page.locator("canvas").evaluate((canvas) => {
    for (let press = 0; press < 15; press++) canvas.dispatchEvent(new KeyboardEvent("keydown", { key: "-" }));
  });
  assert.match((await cancelled).failure().errorText, /ABORTED/);
  assert.equal(await settled(page), 20_000);
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("8-bit colours, one point, degrees, and no points at all", async () => {
  await command("survey", { insert: "one", documents: [{ X: 5, Y: 6, Z: 7, Red: 10, Green: 200, Blue: 30 }] });
  const one = await openViewer({ collection: "survey.one" });
  await one.getByLabel("Lighting").uncheck();
  assert.deepEqual(await colours(one, [0, 0]), ["#0ac81e"]);

  await writeFile(join(scratch, "degrees.xyz"), "10 60 5\n10.001 60 5\n10 60.001 5\n");
  await run("load", "degrees.xyz", "--crs", "EPSG:4326", "--into", "survey.degrees");
  const degrees = await openViewer({ collection: "survey.degrees", view: "10_59.999_100_10_60_5" });
  await settled(degrees);
  await degrees.locator("canvas").click();
  assert.deepEqual((await inspected(degrees, 10)).distances, ["55.6", "111"]);

  await command("survey", { insert: "words", documents: [{ X: "east", Y: 1, Z: 2 }] });
  await (await openViewer({ collection: "survey.words" })).getByText("No points to show").waitFor();
});

test("the route shares its budget among shards by their matches, and refuses bad options", async () => {
  const post = (body) => {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    return fetch(`${origin}/api/v1/databases/survey/collections/lattice/points`, request);
  };
  const response = await post({ budget: 101, byShard: true, filter: { Y: { $lt: SOUTH + 300 } } });
  const bytes = Buffer.from(await response.arrayBuffer());
  const start = 4 + bytes.readUInt32LE(0);
  const header = JSON.parse(bytes.subarray(4, start));
  assert.deepEqual([header.count, header.complete, bytes.length], [101, false, start + 23 * 101]);
  let point = 0;
  for (const { name, matches, count } of header.shards) {
    assert.ok(Math.abs(count - (101 * matches) / (SIDE * 300)) < 1, `${count} of ${matches}`);
    const at = (axis) => header.origin[axis] + bytes.readFloatLE(start + 12 * point + 4 * axis);
    const positions = [];
    for (; positions.length < count; point++) positions.push({ X: at(0), Y: at(1), Z: at(2) });
    const pipeline = [{ $match: { $or: [{ X: null }, ...positions] } }, { $count: "n" }];
    const { cursor } = await command("survey", { aggregate: "lattice", pipeline, cursor: {}, shard: name });
    assert.equal(cursor.firstBatch[0]?.n ?? 0, count);
  }
  assert.equal(point, 101);

  const refused = [{}, { budget: 0 }, { budget: -1 }, { budget: 2 ** 18 + 1 }, { budget: 1.5 }];
  for (const body of [...refused, { budget: 1, filter: [] }, { budget: 1, byShard: 1 }]) {
    const answer = await post(body);
    assert.equal(answer.status, 400);
    assert.match((await answer.json()).error.message, new RegExp(Object.keys(body).at(-1) ?? "budget"));
  }
});

test("the viewer opens at a cloud, though another collection comes first", async () => {
  await command("a", { insert: "notes", documents: [{}] });
  await writeFile(join(scratch, "row.xyz"), lines.slice(0, SIDE).join("\n"));
  await run("load", "row.xyz", "--into", "b.row");
  const page = await open("#/viewer");
  assert.equal(await page.locator("#collection").inputValue(), "b.row");
});
