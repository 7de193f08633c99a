//! What clients and an administrator do while the faults go on.

pub mod reads;
pub mod writes;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bson::{RawArrayBuf, RawDocumentBuf, rawdoc};
use futures_util::future::{join_all, join3};
use tokio::time::{Instant, sleep, sleep_until};

use self::writes::Writer;
use crate::chance::{pause, percent, pick, up_to};
use crate::changes::Follower;
use crate::client::{self, documents};
use crate::data::{self, COLLECTION, DATABASE, Key, LOADED_KEYS, NAMESPACE};
use crate::plan::ShardKey;
use crate::world::World;

const WRITERS: usize = 4;
const MEGABYTE: f64 = (1 << 20) as f64;

/// Makes the collection, and loads its first documents.
pub async fn prepare(world: &Arc<World>) -> Follower {
    world.insist(rawdoc! { "enableSharding": DATABASE, "primaryShard": "shard1", "$db": "admin" }).await;
    world
        .insist(rawdoc! { "createIndexes": COLLECTION, "indexes": [{ "key": { "Loc": "2d" }, "name": "place" }] })
        .await;
    if !world.plan.shards_late {
        world.insist(shard_collection(world)).await;
    }
    let follower = Follower::start(world).await;
    Writer::new(world).load().await;
    if world.plan.reads_replicas {
        // Even a stale replica must then have every untouched document.
        sleep(Duration::from_secs(3)).await;
    }
    follower
}

pub fn shard_collection(world: &World) -> RawDocumentBuf {
    let (key, chunk_size) = (world.plan.shard_key.pattern(), f64::from(world.plan.chunk_bytes) / MEGABYTE);
    rawdoc! { "shardCollection": NAMESPACE, "key": key, "chunkSize": chunk_size, "$db": "admin" }
}

pub fn move_chunk(key: Key, shard: &str) -> RawDocumentBuf {
    rawdoc! { "moveChunk": NAMESPACE, "find": data::identity(key), "to": shard, "$db": "admin" }
}

/// Announces a load that never comes.
fn presplit() -> RawDocumentBuf {
    let sample = (0..8).map(|_| RawArrayBuf::from_iter(data::location(fastrand::i32(..0))));
    rawdoc! { "presplit": NAMESPACE, "sample": RawArrayBuf::from_iter(sample), "documents": 60, "$db": "admin" }
}

pub fn create_index() -> RawDocumentBuf {
    rawdoc! { "createIndexes": COLLECTION, "indexes": [{ "key": { "v": 1 }, "name": "value" }], "$db": DATABASE }
}

pub fn some_key(world: &World) -> Key {
    if percent(65) { pick(&world.hot_keys) } else { 2 * fastrand::i32(0..LOADED_KEYS / 2) }
}

/// When clients act. In the lull tables go quiet and are merged, and the writes after it meet those merges.
struct Schedule {
    lull: Range<Instant>,
    end: Instant,
}

impl Schedule {
    /// Returns false once it is time to stop.
    async fn next(&self, millis: Range<u64>) -> bool {
        pause(millis).await;
        if self.lull.contains(&Instant::now()) {
            sleep_until(self.lull.end).await;
        }
        Instant::now() < self.end
    }
}

pub async fn run(world: &Arc<World>, end: Instant) {
    let lull_start = Instant::now() + up_to(world.plan.duration / 2);
    let lull_time = Duration::from_millis(if percent(70) { fastrand::u64(3200..5000) } else { 0 });
    let schedule = &Schedule { lull: lull_start..lull_start + lull_time, end };
    let write = async |_| {
        let mut writer = Writer::new(world);
        while schedule.next(0..160).await {
            match fastrand::u16(..1000) {
                0..5 => writer.insert_batch().await,
                5..10 => writer.delete_batch().await,
                10..50 => writer.update_many(&world.routers()).await,
                50..700 => writer.write(some_key(world), &world.routers()).await,
                _ => _ = reads::read(world, pick(&world.routers()), some_key(world)).await,
            }
        }
    };
    let query = async {
        while schedule.next(0..700).await {
            reads::query(world, pick(&world.routers())).await;
        }
    };
    join3(join_all((0..WRITERS).map(write)), query, administer(world, schedule)).await;
}

async fn administer(world: &World, schedule: &Schedule) {
    if world.plan.shards_late {
        sleep(up_to(world.plan.duration / 2)).await;
        world.insist(shard_collection(world)).await;
    }
    let pause_max = pick(&[600, 2000, 6000]);
    while schedule.next(0..pause_max).await {
        let router = pick(&world.routers());
        let command = match fastrand::u8(..20) {
            0 => create_index(),
            1 => rawdoc! { "dropIndexes": COLLECTION, "index": "value", "$db": DATABASE },
            2 | 3 => rawdoc! { "split": NAMESPACE, "find": data::identity(some_key(world)), "$db": "admin" },
            4 if world.plan.shard_key == ShardKey::Location => presplit(),
            _ => {
                let Some(list) = world.ask(router, &rawdoc! { "listShards": 1, "$db": "admin" }).await else {
                    continue;
                };
                let shards: Vec<_> = documents(&list.0, "shards").flat_map(|shard| shard.get_str("_id")).collect();
                move_chunk(some_key(world), pick(&shards))
            }
        };
        world.send(router, &command, client::PATIENCE).await;
    }
}
