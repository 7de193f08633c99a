// mongosh and MongoDB's tools, with logins on.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scratch, shell, startStipple, stopServersAfterTests, tool } from "./programs.js";

// The first administrator is borrowed from another cluster, as when a password is lost.
const spare = join(scratch, "spare");
execFileSync(process.env.STIPPLE_BIN, ["cluster", "init", spare, "--hosts", "localhost"]);
const [administrator] = readFileSync(join(spare, "hosts/localhost/cluster.toml"), "utf8").match(
  /^first_administrator.*/m,
);
const stipple = await startStipple({ shards: 2, replicas: 1, settings: ["logins = true", administrator] });
stopServersAfterTests();

const as = (user, password, path = "") => `${stipple.replace("//", `//${user}:${password}@`)}/${path}`;
const root = as("admin", encodeURIComponent(readFileSync(join(spare, "admin.password"), "utf8").trim()));
const run = (uri, script) => shell(uri, ["--quiet", "--eval", script]);

test("the shell's helpers manage accounts, and log in and out", async () => {
  assert.match(await shell(root, ["--quiet", "--file", "scripts/accounts.js"]), /^managed$/m);
});

test("the prompt shows a user just what its role reaches", async () => {
  await run(
    root,
    `for (const name of ["shown", "hidden"]) db.getSiblingDB("notes")[name].insertOne({});
     db.getSiblingDB("hidden").memos.insertOne({});
     const privileges = [{ resource: { db: "notes", collection: "shown" }, actions: ["find"] }];
     db.getSiblingDB("notes").createRole({ role: "narrow", privileges, roles: [] });
     db.getSiblingDB("notes").createUser({ user: "kiosk", pwd: "kiosk", roles: ["narrow"] });`,
  );
  const typed = "show dbs\ndb.getCollectionInfos({}, { nameOnly: true, authorizedCollections: true })\n";
  const shown = await shell(as("kiosk", "kiosk", "notes"), ["--no-quiet"], typed);
  assert.match(shown, /notes +[\d.]+ \w*B.*name: 'shown'/s);
  assert.doesNotMatch(shown, /hidden|Error|Warning:/);
  await assert.rejects(run(as("kiosk", "wrong", "notes"), "1"), /Authentication failed/);
});

test("a dump and a restore need just their roles", async () => {
  await run(
    root,
    `const shop = db.getSiblingDB("shop");
     shop.createCollection("wares", { validator: { price: { $gt: 0 } } });
     shop.wares.insertOne({ price: 1 });
     shop.wares.createIndex({ price: 1 });
     shop.createView("cheap", "wares", [{ $match: { price: 1 } }]);
     for (const role of ["read", "readWrite"]) shop.createUser({ user: role, pwd: role, roles: [role] });
     for (const role of ["backup", "restore"]) db.getSiblingDB("admin").createUser({ user: role, pwd: role, roles: [role] });`,
  );
  for (const [reader, writer, path] of [
    ["backup", "restore", ""],
    ["read", "readWrite", "shop"],
  ]) {
    const archive = `--archive=${reader}.archive`;
    await tool("mongodump", as(reader, reader, path), archive);
    await run(root, `db.getSiblingDB("shop").wares.insertOne({ price: 1 })`);
    await tool("mongorestore", as(writer, writer, path), archive, "--drop", "--stopOnError");
    const state = await run(
      as("read", "read", "shop"),
      "[db.cheap.countDocuments(), db.wares.getIndexes().length].join()",
    );
    assert.equal(state, "1,2\n");
  }
  await assert.rejects(tool("mongorestore", as("read", "read", "shop"), "--archive=read.archive", "--drop"), /lacks/);
});
