// The app gives the same answers on Stipple as on MongoDB, with only its connection string changed.

import assert from "node:assert/strict";
import { test } from "node:test";
import mongoose from "mongoose";
import { open } from "./app.js";
import { startMongoDB, startStipple, stopServersAfterTests } from "./programs.js";
import { CENTRE, places, spot, square } from "./town.js";

const [stipple, mongodb] = await Promise.all([startStipple(), startMongoDB()]);
stopServersAfterTests();

async function day(uri) {
  const app = await open(uri);
  try {
    const { Place } = app.models;
    const added = await app.addPlaces(places);
    await app.addDistrict("ring", [square(0.015), square(0.004)]);
    await app.review("cafe-0", "a0", 5);
    const couriers = (shift) =>
      added.slice(0, 50).map((place, at) => ({ name: `c${at}`, at: spot(at + shift), heading: place._id }));
    const refusal = (error) => [error.code, error.keyValue];
    return {
      nearby: await app.nearby(spot(77), "cafe", 800),
      best: await app.bestNearby(spot(5)),
      districts: [await app.districtAt(spot(100)), await app.districtAt(CENTRE)],
      hidden: (await app.hideReviewsBy("a1")).modifiedCount,
      found: await app.search("^BAR-.5$"),
      arrived: (await app.reportPositions(couriers(0))).upsertedCount,
      moved: (await app.reportPositions(couriers(200))).modifiedCount,
      courier: await app.nearestCourier(spot(333)),
      duplicate: await Place.create({ slug: "bar-2" }).catch(refusal),
      swapped: await Place.create({ slug: "x", location: { type: "Point", coordinates: [40, 120] } }).catch(refusal),
      tags: (await Place.distinct("tags", { kind: "cafe" })).sort(),
      count: await Place.estimatedDocumentCount(),
      indexChanges: await Promise.all(Object.values(app.models).map((model) => model.diffIndexes())),
    };
  } finally {
    await app.connection.close();
  }
}

test("a day of the app goes as it does on MongoDB", async () => {
  const expected = await day(`${mongodb}/town`);
  assert.deepEqual([expected.nearby.length, expected.found.length, expected.districts[0].name], [10, 1, "ring"]);
  assert.deepEqual(await day(`${stipple}/town`), expected);

  const admin = await mongoose.createConnection(`${stipple}/admin`).asPromise();
  await admin.db.command({ shardCollection: "sharded.places", key: { slug: "hashed" } });
  await admin.db.command({ shardCollection: "sharded.couriers", key: { _id: "hashed" } });
  await admin.close();
  assert.deepEqual(await day(`${stipple}/sharded?compressors=zlib`), expected);
});

test("the driver's own bulk write reports as on MongoDB", async () => {
  const write = async (uri) => {
    const client = await mongoose.mongo.MongoClient.connect(uri);
    const models = [
      { namespace: "one.c", name: "insertOne", document: { _id: 1 } },
      { namespace: "one.c", name: "insertOne", document: { _id: 1 } },
      { namespace: "two.c", name: "updateOne", filter: { _id: 2 }, update: { $set: { a: 1 } }, upsert: true },
      { namespace: "two.c", name: "replaceOne", filter: {}, replacement: { b: 1 } },
      { namespace: "one.c", name: "deleteMany", filter: {} },
    ];
    const error = await client.bulkWrite(models, { ordered: false, verboseResults: true }).catch((error) => error);
    await client.close();
    return [error.partialResult, [...error.writeErrors].map(([place, { code }]) => [place, code])];
  };
  assert.deepEqual(await write(stipple), await write(mongodb));
});
