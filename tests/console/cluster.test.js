// The cluster page shows what the commands report, and follows the cluster without being reloaded.

import assert from "node:assert/strict";
import { test } from "node:test";
import { killNode } from "../clients/programs.js";
import { cells, screenshot, startConsole, until } from "./harness.js";

const { open, command } = await startConsole({ shards: 2, replicas: 3 });
const section = (page, name) => page.getByRole("region", { name });

test("a migration appears, and the chunks follow it", async () => {
  await command("admin", { balancerStop: 1 });
  await command("admin", { enableSharding: "app", primaryShard: "shard1" });
  await command("admin", { shardCollection: "app.things", key: { _id: 1 } });
  await command("app", { insert: "things", documents: Array.from({ length: 1200 }, (_, _id) => ({ _id })) });
  for (const _id of [400, 900]) await command("admin", { split: "app.things", middle: { _id } });
  const page = await open("");
  await page.getByText("No chunk has moved lately.").waitFor();

  await until("the migration is shown", async () => {
    // Each leader of the config server has its own list, so after an election the chunk goes back and moves again.
    if ((await command("admin", { clusterStatus: 1 })).migrations[0]?.to !== "shard2") {
      for (const to of ["shard1", "shard2"])
        await command("admin", { moveChunk: "app.things", find: { _id: 1000 }, to });
    }
    const newest = await section(page, "Migrations").locator("tbody tr:first-child td").allTextContents();
    return newest.slice(1, 5).join() === "app.things,shard1 → shard2,committed,1";
  });
  await until("the chunks and documents are shown", async () => {
    const [, ...shards] = await cells(section(page, "Shards"));
    return (
      shards.map(([name, , chunks, , documents]) => [name, chunks, documents]).join(" ") === "shard1,2,900 shard2,1,300"
    );
  });
  await page.getByText("Healthy").waitFor();
  // An election can come at any time, so both sides are asked until they agree.
  const isShown = ({ _id, leader }) =>
    section(page, "Shards").getByRole("row", { name: _id }).getByText(`${leader} · leader`).isVisible();
  const shown = async () => Promise.all((await command("admin", { listShards: 1 })).shards.map(isShown));
  await until("the leaders are shown", async () => !(await shown()).includes(false));
});

test("a slow query appears, and stays open while others come", async () => {
  const page = await open("#/cluster");
  await command("admin", { profile: 0, slowms: 0 });
  await command("app", { count: "things", query: { wanted: "a needle" } });
  await command("admin", { profile: 0, slowms: 60_000 });
  await section(page, "Slow queries").getByText("1 min or more").waitFor();
  const row = section(page, "Slow queries").locator("tr", { hasText: "a needle" });
  await row.locator("summary").click();
  await command("admin", { profile: 0, slowms: 0 });
  await command("app", { count: "things", query: { wanted: "another" } });
  await command("app", { count: "long", query: { wanted: "x".repeat(5000) } });
  await command("admin", { profile: 0, slowms: 60_000 });
  await section(page, "Slow queries").locator("tr", { hasText: "another" }).waitFor();
  const long = section(page, "Slow queries").locator("tr", { hasText: "app.long" });
  assert.match(await long.locator("summary").innerText(), /^\{count: "long"/);
  assert.equal(JSON.parse(await row.locator("pre").innerText()).query.wanted, "a needle");
  assert.ok(await row.locator("pre").isVisible());
  await screenshot(page, "cluster");
});

test("a dead node shows, and so does a dead router", async () => {
  const page = await open("#/cluster", { colorScheme: "dark" });
  await page.getByText("3 of 3").waitFor();
  await killNode("n3");
  await section(page, "Nodes").getByRole("row", { name: "n3" }).getByText("silent for").waitFor();
  await page.getByText("Degraded").waitFor();
  await section(page, "Shards").getByText("n3 · down").first().waitFor();
  await screenshot(page, "cluster-degraded");
  await killNode("n1");
  await page.getByRole("alert").getByText("The router does not answer.").first().waitFor();
});
