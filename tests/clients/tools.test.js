// MongoDB's tools carry documents, indexes and validators from MongoDB to Stipple and back, and files in and out.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { after, test } from "node:test";
import mongoose from "mongoose";
import { scratch, startMongoDB, startStipple, stopServersAfterTests, tool } from "./programs.js";
import { places } from "./town.js";

const { MongoClient, BSON, GridFSBucket } = mongoose.mongo;
const [stipple, mongodb] = await Promise.all([startStipple(), startMongoDB()]);
const [ours, theirs] = await Promise.all([stipple, mongodb].map((uri) => MongoClient.connect(uri)));
after(() => Promise.all([ours.close(), theirs.close()]));
stopServersAfterTests();

async function fill(database) {
  const validator = { $jsonSchema: { required: ["slug"], properties: { slug: { bsonType: "string" } } } };
  const collection = await database.createCollection("places", { validator, validationLevel: "moderate" });
  await database.createCollection("empty");
  await collection.createIndexes([
    { key: { location: "2dsphere", kind: 1 } },
    { key: { slug: 1 }, unique: true },
    { key: { seen: 1 }, expireAfterSeconds: 3600 },
    { key: { price: -1 }, partialFilterExpression: { kind: "bar" } },
    { key: { tags: 1 }, sparse: true },
    { key: { kind: "hashed" } },
  ]);
  const document = ({ at, price, ...rest }, number) => ({
    ...rest,
    price: BSON.Decimal128.fromString(price),
    visits: BSON.Long.fromNumber(number),
    seen: new Date(),
    // A server would fill this in, unless the tools told it not to.
    stamp: new BSON.Timestamp({ t: 0, i: 0 }),
    location: { type: "Point", coordinates: at },
  });
  await database.command({ insert: "places", documents: places.map(document), bypassEmptyTsReplacement: true });
}

/** All that a dump should carry, with every number's type. */
async function contents(database) {
  const byName = (left, right) => left.name.localeCompare(right.name);
  const describe = async ({ name, options }) => ({
    name,
    options,
    indexes: (await database.collection(name).indexes()).sort(byName),
    documents: await database.collection(name).find({}, { sort: "_id", promoteValues: false }).toArray(),
  });
  return Promise.all((await database.listCollections().toArray()).sort(byName).map(describe));
}

await fill(theirs.db("town"));
const original = await contents(theirs.db("town"));

const FORMS = [
  ["a folder", "snappy", (name) => [`--out=${name}`], (name) => [`--dir=${name}`]],
  ["a gzipped archive", "zstd", (name) => [`--archive=${name}.gz`, "--gzip"]],
];

for (const [form, compressor, written, read = written] of FORMS) {
  test(`a dump in ${form} goes to Stipple and back, over ${compressor}`, async () => {
    const compressed = `${stipple}/?compressors=${compressor}`;
    await tool("mongodump", mongodb, ...written("theirs"));
    await tool("mongorestore", compressed, "--drop", "--stopOnError", ...read("theirs"));
    assert.deepEqual(await contents(ours.db("town")), original);
    await assert.rejects(ours.db("town").collection("places").insertOne({ slug: 5 }), { code: 121 });

    await ours.db("admin").command({ shardCollection: "town.empty", key: { _id: 1 } });
    await tool("mongodump", compressed, ...written("ours"));
    await theirs.db("town").dropDatabase();
    await tool("mongorestore", mongodb, "--stopOnError", ...read("ours"));
    assert.deepEqual(await contents(theirs.db("town")), original);
  });
}

test("a dump of a time series goes back to Stipple, and to MongoDB", async () => {
  const timeseries = { timeField: "at", metaField: "probe", granularity: "minutes" };
  const series = await ours.db("slope").createCollection("readings", { timeseries });
  const reading = (_, _id) => ({ _id, at: new Date(-1e11 + _id * 1e10 + 123), probe: _id % 3, tilt: [_id, null] });
  const readings = [...Array.from({ length: 300 }, reading), { _id: 300, at: new Date(0) }];
  await series.insertMany(readings);
  await tool("mongodump", stipple, "--db=slope", "--archive=series");
  for (const [uri, client] of [
    [stipple, ours],
    [mongodb, theirs],
  ]) {
    await tool("mongorestore", uri, "--drop", "--stopOnError", "--archive=series");
    const restored = client.db("slope").collection("readings");
    assert.deepEqual(await restored.find({}, { sort: "_id" }).toArray(), readings);
    assert.equal(await restored.countDocuments({ at: { $gte: readings[100].at, $lt: readings[200].at } }), 100);
  }
});

test("an export is imported, merged, and exported unchanged", async () => {
  const where = ["--db=lines", "--collection=places"];
  const exported = async (uri, ...words) =>
    (await tool("mongoexport", uri, "--jsonFormat=canonical", "--sort={_id: 1}", ...words)).stdout;
  const lines = await exported(mongodb, "--db=town", "--collection=places");
  writeFileSync(join(scratch, "places.json"), lines);
  for (const mode of ["--drop", "--mode=upsert", "--mode=merge"]) {
    await tool("mongoimport", stipple, ...where, "--stopOnError", mode, "places.json");
    assert.equal(await exported(stipple, ...where), lines);
  }

  const table = '_id,name,zip\n1,Café,01067\n2,"Bar, The",10115\n';
  writeFileSync(join(scratch, "places.csv"), table.replace(/.*/, "_id.int32(),name.string(),zip.string()"));
  await tool(
    "mongoimport",
    stipple,
    ...where,
    "--drop",
    "--type=csv",
    "--headerline",
    "--columnsHaveTypes",
    "places.csv",
  );
  assert.equal(await exported(stipple, ...where, "--type=csv", "--fields=_id,name,zip"), table);
});

test("mongofiles and the driver share the files of a sharded bucket", async () => {
  await ours.db("admin").command({ shardCollection: "album.fs.chunks", key: { files_id: "hashed" } });
  const [bucket, photo, report] = [new GridFSBucket(ours.db("album")), randomBytes(900_000), randomBytes(600_000)];
  const files = async (...words) => (await tool("mongofiles", stipple, "--db=album", ...words)).stdout;
  writeFileSync(join(scratch, "photo"), photo);
  await files("put", "photo");
  const part = bucket.openDownloadStreamByName("photo", { start: 300_000, end: 800_000 });
  assert.ok(photo.subarray(300_000, 800_000).equals(await buffer(part)));

  await pipeline(Readable.from([report]), bucket.openUploadStream("report"));
  await files("get", "report");
  assert.ok(report.equals(readFileSync(join(scratch, "report"))));
  await files("delete", "photo");
  assert.equal(await files("list"), "report\t600000\n");
});
