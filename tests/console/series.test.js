// The series page plots what the server sums up, for the sensor and the range that are chosen.

import assert from "node:assert/strict";
import { test } from "node:test";
import { press, screenshot, startConsole } from "./harness.js";

const { open, command } = await startConsole({ shards: 1 });
const [START, STEP] = [Date.UTC(2024, 0, 1), 600_000];
const SENSORS = [
  { site: "north", probe: 1 },
  { site: "<b>south</b>", probe: 2 },
];
// The first sensor has an outage and a spike, and the second starts later.
const readings = Array.from({ length: 9000 }, (_, step) => step).flatMap((step) => {
  const [time, wave] = [START + step * STEP, Math.sin(step / 23) + Math.sin(step * step) / 3];
  return [
    ...(step < 5000 || step > 5600 ? [{ time, sensor: 0, tilt: step === 3000 ? 12 : step / 1000 + wave }] : []),
    ...(step >= 8000 ? [{ time, sensor: 1, level: step }] : []),
  ];
});
const documents = readings.map(({ time, sensor, ...values }) => ({
  t: { $date: new Date(time).toISOString() },
  m: SENSORS[sensor],
  ...values,
}));
await command("slope", { create: "readings", timeseries: { timeField: "t", metaField: "m" } });
await command("slope", { insert: "readings", documents: documents.toReversed() });
await command("slope", { insert: "plain", documents: documents.slice(0, 10) });
await command("slope", { insert: "words", documents: [{ word: "none" }] });

const kept = (page) => new URLSearchParams(new URL(page.url()).hash.split("?")[1]);
const between = (sensor, from, to) => readings.filter((it) => it.sensor === sensor && from <= it.time && it.time <= to);
const says = (page, count, bins = "") =>
  page.getByText(new RegExp(`^${count.toLocaleString("en")} readings in bins of ${bins}`)).waitFor();

test("a sensor is plotted whole, and in finer bins for a range that is dragged", async () => {
  const parameters = new URLSearchParams({ collection: "slope.readings", sensor: JSON.stringify(SENSORS[0]) });
  const page = await open(`#/series?${parameters}`, { timezoneId: "Asia/Tokyo" });
  await says(page, 8399, "2 hours");
  const box = await page.locator(".u-over").boundingBox();
  const at = (share) => [box.x + box.width * share, box.y + box.height / 2];
  await page.mouse.move(...at(0.25));
  await page.locator(".u-legend .u-value").filter({ hasText: /\d/ }).nth(3).waitFor();
  const [start, ...figures] = await page.locator(".u-legend .u-value").allInnerTexts();
  const tilts = between(0, Date.parse(start), Date.parse(start) + 12 * STEP - 1).map(({ tilt }) => tilt);
  const expected = [tilts.reduce((sum, tilt) => sum + tilt) / 12, Math.min(...tilts), Math.max(...tilts)];
  assert.ok(
    expected.every((figure, place) => Math.abs(figure - figures[place]) < 1e-5),
    `${figures} ${expected}`,
  );
  await screenshot(page, "series");

  await page.mouse.down();
  await page.mouse.move(...at(0.35), { steps: 3 });
  await page.mouse.up();
  await page.waitForURL(/from=/);
  const [from, to] = ["from", "to"].map((end) => Date.parse(kept(page).get(end)));
  assert.ok(Math.abs((from - START) / STEP - 2250) < 20 && Math.abs((to - START) / STEP - 3150) < 20);
  await says(page, between(0, from, to).length, "10 minutes");
  await page.reload();
  await says(page, between(0, from, to).length, "10 minutes");
  await screenshot(page, "series-zoomed");
  await page.locator(".u-over").dblclick();
  await says(page, 8399);
});

test("each sensor has its own fields, and any range can be typed", async () => {
  const page = await open("#/series?collection=slope.readings");
  await says(page, 1000);
  assert.deepEqual(await page.getByLabel("Value").locator("option").allInnerTexts(), ["level"]);
  const names = await page.getByLabel("Sensor").locator("option").allInnerTexts();
  assert.deepEqual(names, ["site <b>south</b>, probe 2", "site north, probe 1", "All together"]);
  await page.getByLabel("Sensor").selectOption({ index: 1 });
  await says(page, 8399);
  await page.getByLabel("To", { exact: true }).fill("2024-01-02T00:00");
  await says(page, 145, "2 minutes");
  await press(page, "Earlier");
  await says(page, 73);
  await press(page, "Earlier");
  await press(page, "Earlier");
  await page.getByText("No readings in this range").waitFor();
});

test("any collection with a date and a number can be plotted", async () => {
  await says(await open("#/series?collection=slope.plain"), 10);
  await (await open("#/series?collection=slope.words")).getByText("No readings to plot").waitFor();
});
