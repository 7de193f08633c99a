// A region that is drawn with the mouse counts and downloads what a search of every point finds inside it on the screen.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, download, press, screenshot, startConsole } from "./harness.js";

const { open, command } = await startConsole();
const { abs, acos, atan, cos, hypot, min, PI, sin, sinh } = Math;
const DEGREE = PI / 180;

/** Pixels are counted from the middle of the map. These views are so wide that straight edges are far from arcs. */
const EARTH = {
  at: "0_0_2",
  position: ([x, y]) => [(x * 360) / 1024, atan(sinh((-y * 2 * PI) / 1024)) / DEGREE],
  distance([x, y], [toX, toY]) {
    const [from, to] = [y * DEGREE, toY * DEGREE];
    return acos(min(1, sin(from) * sin(to) + cos(from) * cos(to) * cos((toX - x) * DEGREE)));
  },
};
const PLANE = {
  at: "651000_6862000_-1",
  position: ([x, y]) => [651000 + 2 * x, 6862000 - 2 * y],
  distance: ([x, y], [toX, toY]) => hypot(toX - x, toY - y),
};

/** How many pixels a pixel is inside a polygon. It is negative outside. */
function depthIn(corners, [x, y]) {
  let [isInside, nearest] = [false, Infinity];
  for (const [place, [fromX, fromY]] of corners.entries()) {
    const [toX, toY] = corners[(place + 1) % corners.length];
    const [wide, tall] = [toX - fromX, toY - fromY];
    if (fromY > y !== toY > y && x < fromX + (wide * (y - fromY)) / tall) isInside = !isInside;
    const share = Math.max(0, min(1, ((x - fromX) * wide + (y - fromY) * tall) / (wide ** 2 + tall ** 2)));
    nearest = min(nearest, hypot(x - fromX - share * wide, y - fromY - share * tall));
  }
  return isInside ? nearest : -nearest;
}

const pairs = (...numbers) => numbers.flatMap((number, place) => (place % 2 ? [] : [[number, numbers[place + 1]]]));
const NOTCHED = pairs(-380, -240, 150, -200, -40, -40, 200, 220, -300, 160);
const SHAPES = {
  Rectangle: {
    clicks: pairs(-400, -220, 220, 180),
    depth: (pixel) => depthIn(pairs(-400, -220, 220, -220, 220, 180, -400, 180), pixel),
  },
  Circle: {
    clicks: pairs(-60, -90, 60, -60),
    depth(pixel, { position, distance }) {
      const [centre, rim] = this.clicks.map(position);
      return 80 * (1 - distance(centre, position(pixel)) / distance(centre, rim));
    },
  },
  Polygon: { clicks: [...NOTCHED, NOTCHED[0]], depth: (pixel) => depthIn(NOTCHED, pixel) },
};

/** Scattered pixels, without those so near an outline that the rounding of a click would decide. */
function scatter(space) {
  const spread = (place, step, size) => (((place * step) % 1) - 0.5) * size;
  const pixels = Array.from({ length: 2000 }, (_, place) => [
    spread(place, 0.754878, 960),
    spread(place, 0.56984, 600),
  ]);
  return pixels.filter((pixel) => Object.values(SHAPES).every((shape) => abs(shape.depth(pixel, space)) > 2));
}

async function create(collection, index, documents) {
  await command("app", { createIndexes: collection, indexes: [{ name: "geo", ...index }] });
  await command("app", { insert: collection, documents });
}

async function click(page, pixels) {
  const { x, y, width, height } = await page.getByRole("application").boundingBox();
  for (const [right, down] of pixels) await page.mouse.click(x + width / 2 + right, y + height / 2 + down);
}

const region = (page) => page.getByRole("region", { name: "In the region" });
const total = (page) =>
  region(page)
    .getByText(/^[\d,]+ documents?$/)
    .innerText();
const point = (coordinates) => ({ type: "Point", coordinates });

for (const [name, space, index, store] of [
  ["sphere", EARTH, { key: { "place.at": "2dsphere" } }, point],
  ["degrees", EARTH, { key: { "place.at": "2d" } }, ([lng, lat]) => ({ lng, lat })],
  ["plane", PLANE, { key: { "place.at": "2d" }, min: -1e8, max: 1e8 }, (pair) => pair],
]) {
  test(`regions hold what they show: ${name}`, async () => {
    const pixels = scatter(space);
    await create(
      name,
      index,
      pixels.map((pixel, _id) => ({ _id, place: { at: store(space.position(pixel)) } })),
    );
    const page = await open(`#/map?collection=app.${name}&at=${space.at}`);
    await page.getByText(`${pixels.length.toLocaleString("en")} documents in view`).waitFor();
    let expected;
    for (const [label, shape] of Object.entries(SHAPES)) {
      expected = [...pixels.keys()].filter((place) => shape.depth(pixels[place], space) > 0);
      assert.ok(expected.length > 50 && expected.length < 1000);
      await press(page, label);
      await click(page, shape.clicks);
      assert.equal(await total(page), `${expected.length} documents`, label);
      const ids = (await download(page, "JSON lines"))
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)._id);
      assert.deepEqual(
        ids.sort((one, other) => one - other),
        expected,
        label,
      );
    }
    await screenshot(page, `map-${name}`);
    const [header, ...rows] = (await download(page, "CSV")).trim().split("\n");
    assert.equal(header, space === EARTH ? "longitude,latitude,_id,place" : "_id,place.at_0,place.at_1");
    assert.equal(rows.length, expected.length);

    await page.reload();
    assert.equal(await total(page), `${expected.length} documents`);
    await page.getByRole("link", { name: "Open as a query" }).click();
    await press(page, "Run");
    await page.getByText(`${expected.length} results in`).waitFor();
    assert.equal((await cells(page.getByRole("main"))).length, 100);
  });
}

test("lines and polygons are drawn, clicked and counted where they reach into a region", async () => {
  const square = (x, y, side) => pairs(x, y, x + side, y, x + side, y + side, x, y + side, x, y);
  const documents = [
    { _id: "pond", shape: { type: "Polygon", coordinates: [square(-20, -20, 40), square(-10, -10, 20)] } },
    { _id: "road", shape: { type: "LineString", coordinates: pairs(-80, 0, -15, 0) } },
    { _id: "islands", shape: { type: "MultiPolygon", coordinates: [[square(60, 10, 8)], [square(-70, 30, 8)]] } },
    { _id: "well", shape: point([15, 0]) },
    { _id: "nowhere" },
  ];
  await create("shapes", { key: { shape: "2dsphere" } }, documents);
  const page = await open(`#/map?collection=app.shapes&at=${EARTH.at}`, { colorScheme: "dark" });
  await page.getByText("4 documents in view").waitFor();
  for (const [pixel, id] of [
    [[0, -44], "pond"],
    [[43, 0], "well"],
    [[182, -40], "islands"],
  ]) {
    await click(page, [pixel]);
    await page.getByRole("region", { name: "Document" }).getByText(id, { exact: true }).waitFor();
  }
  await page.getByText("MultiPolygon of 10 positions").waitFor();
  await press(page, "Rectangle");
  await click(page, pairs(-120, -30, -50, 30));
  assert.equal(await total(page), "2 documents");
  const { features } = JSON.parse(await download(page, "GeoJSON"));
  assert.deepEqual(
    new Set(features.map(({ geometry }) => geometry)),
    new Set([documents[0].shape, documents[1].shape]),
  );
  await screenshot(page, "map-shapes");
  await page.keyboard.press("Escape");
  await region(page).waitFor({ state: "detached" });
});

test("a large collection is sampled until the view is small, and counted whole", async () => {
  const grid = Array.from({ length: 110 * 110 }, (_, _id) => ({
    _id,
    at: [(_id % 110) / 1e4, Math.floor(_id / 110) / 1e4],
  }));
  await create("large", { key: { at: "2d" } }, grid);
  const page = await open("#/map?collection=app.large");
  await page.getByText("An even sample of 10,000 is in view").waitFor();
  await press(page, "Whole view");
  assert.equal(await total(page), "12,100 documents");
  await page.getByRole("button", { name: "Zoom in" }).click();
  const inView = await page.getByText("documents in view").innerText();
  await press(page, "Whole view");
  assert.equal(`${await total(page)} in view`, inView);
});

test("the first view leaves out a stray, and Show all takes it in", async () => {
  const town = Array.from({ length: 400 }, (_, place) => ({ at: [(place % 20) / 100, Math.floor(place / 20) / 100] }));
  await create("stray", { key: { at: "2d" } }, [...town, { at: [100, 40] }]);
  const page = await open("#/map?collection=app.stray");
  await page.getByText("400 documents in view").waitFor();
  await press(page, "Show all");
  await page.getByText("401 documents in view").waitFor();
});

test("leaving the map while it moves follows the link, and throws nothing", async () => {
  await create("left", { key: { at: "2dsphere" } }, [{ at: point([2, 48]) }]);
  const page = await open("#/map?collection=app.left&at=2_48_9");
  await page.getByText("1 document in view").waitFor();
  // Zooming out brings the land back. All of this happens before the next frame, as it can on a busy machine.
  await page.evaluate(() => {
    location.hash = "#/cluster";
    document.querySelector(".leaflet-control-zoom-out").click();
    dispatchEvent(new HashChangeEvent("hashchange"));
    return new Promise(requestAnimationFrame);
  });
  assert.equal(new URL(page.url()).hash, "#/cluster");
  await page.getByText("Nodes up").waitFor();
});

test("a crossed polygon, a view off the map and a collection without an index are explained", async () => {
  await create("one", { key: { at: "2dsphere" } }, [{ at: point([2, 48]) }]);
  await command("app", { insert: "plain", documents: [{}] });
  await command("app", { create: "view", viewOn: "one", pipeline: [] });
  const page = await open("#/map?collection=app.one&region=polygon_0_0_9_8_9_1_0_7");
  await page.getByText("1 document in view").waitFor();
  assert.match(await region(page).getByRole("alert").innerText(), /cross/i);
  await page.evaluate(() => location.assign("#/map?collection=app.one&at=200_0_9"));
  await page.getByText("0 documents in view").waitFor();
  for (const name of ["app.plain", "app.view"]) {
    await page.getByLabel("Collection").selectOption(name);
    await page.getByText("This collection has no geo index").waitFor();
    await page.getByLabel("Collection").selectOption("app.one");
    await page.getByText("1 document in view").waitFor();
  }
});
