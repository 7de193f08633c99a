//! One zone, which shards join and leave and whose rule comes and goes, and labels that change under the replicas.

use bson::{RawBson, RawDocumentBuf, rawdoc};

use crate::chance::{percent, pick};
use crate::client::{PATIENCE, eventually};
use crate::data::{self, COLLECTION, Key, NAMESPACE};
use crate::plan::ShardKey;
use crate::record::{self, Checker, Event};
use crate::world::World;

const ZONE: &str = "east";

/// The command that gives the zone its keys, or with a null takes them away.
fn rule(shard_key: ShardKey, zone: RawBson) -> RawDocumentBuf {
    let (min, max) = match shard_key {
        ShardKey::Id => (rawdoc! { "_id": 20 }, rawdoc! { "_id": 60 }),
        ShardKey::HashedId => (rawdoc! { "_id": RawBson::MinKey }, rawdoc! { "_id": RawBson::MaxKey }),
        ShardKey::SiteAndId => (rawdoc! { "site": 2, "_id": 0 }, rawdoc! { "site": 5, "_id": 0 }),
        ShardKey::Site => (rawdoc! { "site": 2 }, rawdoc! { "site": 5 }),
        ShardKey::Location => {
            let region = rawdoc! { "$box": [[20, 10], [70, 40]] };
            return rawdoc! { "updateZoneRegion": NAMESPACE, "region": region, "zone": zone, "$db": "admin" };
        }
    };
    rawdoc! { "updateZoneKeyRange": NAMESPACE, "min": min, "max": max, "zone": zone, "$db": "admin" }
}

fn is_ruled(shard_key: ShardKey, key: Key) -> bool {
    let [x, y] = data::location(key);
    match shard_key {
        ShardKey::Id => (20..60).contains(&key),
        ShardKey::HashedId => true,
        ShardKey::SiteAndId | ShardKey::Site => (2..5).contains(&data::site(key)),
        ShardKey::Location => (20.0..=70.0).contains(&x) && (10.0..=40.0).contains(&y),
    }
}

/// Any of these may be refused, or have an outcome that nobody learns.
pub async fn change(world: &World) {
    let Some(status) = world.status().await else { return };
    let (shard, site) = (pick(&status.groups[1..]).name, pick(&["a", "b", "c"]));
    let is_zoned = status.groups.iter().any(|group| !group.zones.is_empty());
    let (event, command) = match fastrand::u8(..if is_zoned { 10 } else { 1 }) {
        0 | 1 => (Event::Zoned, rawdoc! { "addShardToZone": shard, "zone": ZONE, "$db": "admin" }),
        2 => (Event::Zoned, rawdoc! { "removeShardFromZone": shard, "zone": ZONE, "$db": "admin" }),
        3..7 => (Event::Zoned, rule(world.plan.shard_key, if percent(80) { ZONE.into() } else { RawBson::Null })),
        7 => (Event::Labelled, rawdoc! { "setLeaderSite": site, "$db": "admin" }),
        _ => {
            let node = format!("n{}", pick(&world.nodes()));
            (Event::Labelled, rawdoc! { "setNodeLabels": node, "labels": { "site": site }, "$db": "admin" })
        }
    };
    if world.send(pick(&world.routers()), &command, PATIENCE).await.is_some_and(|reply| reply.error().is_none()) {
        record::inject(event, "done");
    }
}

/// If the rule stands, then once the balancer is done no shard outside the zone may hold one of its documents.
pub async fn check(world: &World) {
    let tags = world.insist(rawdoc! { "count": "tags", "$db": "config" }).await;
    if tags.number("n") == 0 {
        return;
    }
    let status = eventually("the zone's data to reach its shards", async || {
        world.status().await.filter(|status| status.work.is_empty())
    });
    for shard in status.await.groups[1..].iter().filter(|shard| shard.zones.is_empty()) {
        let pipeline = rawdoc! { "$project": { "_id": 1 } };
        let read = rawdoc! { "aggregate": COLLECTION, "pipeline": [pipeline], "cursor": {}, "shard": &*shard.name };
        let held =
            eventually("a shard's documents", async || world.drain(pick(&world.routers()), &read, async || {}).await);
        let mut keys = held.await.into_iter().map(|document| document.get_i32("_id").expect("a key is an int"));
        if let Some(key) = keys.find(|key| is_ruled(world.plan.shard_key, *key)) {
            record::fail(Checker::Zone, format_args!("{} is outside the zone, and holds {key}", shard.name));
        }
        record::count(Event::ZoneChecked);
    }
}
