// What an operator does in mongosh. It fails if an answer is wrong.

const assert = require("node:assert/strict");

assert.deepEqual([config.get("enableTelemetry"), config.get("updateURL")], [false, ""]);

const town = db.getSiblingDB("town");
sh.stopBalancer();
sh.enableSharding("town", "shard1");
sh.shardCollection("town.places", { zone: 1 });
town.places.insertMany(Array.from({ length: 300 }, (_, _id) => ({ _id, zone: _id % 30 })));
sh.splitAt("town.places", { zone: 10 });
sh.moveChunk("town.places", { zone: 10 }, "shard2");
assert.equal(sh.getBalancerState(), false);

const status = sh.status().value;
assert.deepEqual(status.shards.map((shard) => shard._id).join(), "shard1,shard2,shard3");
assert.equal(status.balancer["Currently enabled"], "no");
const { chunks } = status.databases.find(({ database }) => database._id === "town").collections["town.places"];
assert.equal(
  JSON.stringify(chunks.map((chunk) => [EJSON.serialize(chunk.min).zone, chunk["on shard"]])),
  '[[{"$minKey":1},"shard1"],[10,"shard2"]]',
);
assert.equal(status.shardedDataDistribution[0].shards.map((shard) => shard.numOwnedDocuments).join(), "100,200");

sh.addShardToZone("shard2", "east");
sh.updateZoneKeyRange("town.places", { zone: 10 }, { zone: MaxKey() }, "east");
const zoned = sh.status().value;
assert.equal(zoned.shards[1].tags.join(), "east");
const { tags } = zoned.databases.find(({ database }) => database._id === "town").collections["town.places"];
assert.equal(tags.map(({ tag, min }) => `${tag} from ${min.zone}`).join(), "east from 10");
sh.removeRangeFromZone("town.places", { zone: 10 }, { zone: MaxKey() });
sh.removeShardFromZone("shard2", "east");

const { Totals } = town.places.getShardDistribution().value;
assert.deepEqual([Totals.docs, Totals.chunks], [300, 2]);

const bytes = 300 * bsonsize(town.places.findOne());
const stats = town.places.stats();
assert.deepEqual([stats.sharded, stats.count, stats.size, stats.shards.shard2.count], [true, 300, bytes, 200]);
assert.deepEqual([Number(town.stats().objects), town.stats().dataSize, town.places.dataSize()], [300, bytes, bytes]);
assert.equal(town.places.validate({ full: true }).valid, true);

town.places.renameCollection("sites");
assert.deepEqual([town.getCollectionNames().join(), town.sites.countDocuments({ zone: 29 })], ["sites", 10]);

const own = db.currentOp({ ns: "admin.$cmd.aggregate" }).inprog;
assert.match(own[0].appName, /^mongosh/);
assert.equal(db.killOp(own[0].opid).ok, 1);
assert.equal(db.serverStatus().process, "mongos");
assert.equal(db.serverCmdLineOpts().parsed.net.bindIp, "127.0.0.1");
assert.ok(db.hostInfo().system.numCores > 0);
print("operated");
