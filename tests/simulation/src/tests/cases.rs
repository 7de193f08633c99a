//! Requests that span a migration, a drop, an index build or their own time limit.

use std::sync::Arc;
use std::time::Duration;

use bson::rawdoc;
use futures_util::future::{join, join_all};
use stipple_document::Code;
use tokio::time::sleep;

use super::{MIDDLE, OTHER_ROUTER, ROUTER, calm, documents_on, leader, play, reach, split_in_two};
use crate::Event;
use crate::check::{Did, History, Saw};
use crate::client::{PATIENCE, Session, documents, eventually, number};
use crate::data::{self, COLLECTION, DATABASE, LOADED_KEYS, NAMESPACE};
use crate::network::{Call, Leg};
use crate::plan::{Plan, ShardKey};
use crate::workload::writes::{Writer, add_to_many, insert, update};
use crate::workload::{self, create_index, move_chunk, reads};
use crate::world::World;

const UPPER_KEYS: i64 = (LOADED_KEYS - MIDDLE) as i64;

#[test]
fn a_cursor_spans_migrations_in_both_directions() {
    play("cursor", calm(), async |world| {
        split_in_two(world).await;
        world.insist(move_chunk(MIDDLE, "shard2")).await;
        let mut moves = [(0, "shard2"), (MIDDLE, "shard1")].into_iter();
        let command = rawdoc! { "find": COLLECTION, "batchSize": 5 };
        let found = world.drain(ROUTER, &command, async || {
            for (key, shard) in moves.by_ref() {
                world.insist(move_chunk(key, shard)).await;
            }
            // Long enough for the donors to merge their deleted rows away.
            sleep(Duration::from_secs(6)).await;
        });
        let mut keys: Vec<_> = found.await.unwrap().iter().map(|document| number(document, "_id")).collect();
        keys.sort_unstable();
        assert_eq!(keys, (0..LOADED_KEYS.into()).collect::<Vec<_>>());
        assert_eq!(moves.len(), 0);
    });
}

/// The chunk moves between a shard that has done its part and one that has yet to hear of the write.
#[test]
fn an_update_of_many_spans_a_migration_in_either_direction() {
    for (key, to) in [(0, "shard2"), (MIDDLE, "shard1")] {
        play(to, calm(), async |world| {
            split_in_two(world).await;
            world.insist(move_chunk(MIDDLE, "shard2")).await;
            reads::count(world, ROUTER).await.unwrap();
            let done = world.fabric.holds.hold(Call::Write, Leg::Reply, Some(1));
            let unheard = world.fabric.holds.hold(Call::Write, Leg::Request, Some(2));
            let migrate = async {
                join(reach(&done), reach(&unheard)).await;
                world.ask(OTHER_ROUTER, &move_chunk(key, to)).await.unwrap();
                drop((done, unheard));
            };
            let (writer, command) = (Writer::new(world), add_to_many(rawdoc! { "v": { "$gte": 0 } }, 1));
            let write = writer.write_many(&[ROUTER], data::changing_keys().collect(), command, Did::Add(1));
            let reply = join(write, migrate).await.0.unwrap();
            assert_eq!([reply.number("n"), reply.number("nModified")], [data::changing_keys().count() as i64; 2]);
            assert_eq!(documents_on(world, to).await, i64::from(LOADED_KEYS));
        });
    }
}

#[test]
fn a_stale_router_meets_a_collection_that_was_dropped_and_made_again() {
    for writes_first in [false, true] {
        play("drop", calm(), async |world| {
            split_in_two(world).await;
            world.insist(move_chunk(MIDDLE, "shard2")).await;
            reads::count(world, ROUTER).await.unwrap();
            let other = async |command: bson::RawDocumentBuf| world.ask(OTHER_ROUTER, &command).await.unwrap();
            other(rawdoc! { "drop": COLLECTION }).await;
            other(rawdoc! { "shardCollection": NAMESPACE, "key": { "site": 1 }, "$db": "admin" }).await;
            other(insert([data::document(MIDDLE, 7, 0)].into_iter(), true)).await;

            // By its old routes, the first router would look for this key on the second shard.
            if writes_first {
                let command = update(rawdoc! { "_id": MIDDLE }, rawdoc! { "$inc": { "v": 1 } }, false);
                assert_eq!(world.ask(ROUTER, &command).await.unwrap().number("nModified"), 1);
            }
            let found = world.drain(ROUTER, &rawdoc! { "find": COLLECTION }, async || {}).await.unwrap();
            assert_eq!(found, [data::document(MIDDLE, 7 + i64::from(writes_first), 0)]);
            start_afresh(world).await;
        });
    }
}

/// Puts back the collection that the audit expects.
async fn start_afresh(world: &Arc<World>) {
    world.insist(rawdoc! { "drop": COLLECTION }).await;
    *world.history.lock() = History::default();
    workload::prepare(world).await;
}

#[test]
fn a_chunk_of_one_repeated_key_cannot_split_but_still_serves_and_moves() {
    play("one key", Plan { shard_key: ShardKey::Site, chunk_bytes: 2 << 10, ..calm() }, async |world| {
        let chunks = async || world.insist(rawdoc! { "collStats": COLLECTION }).await.number("nchunks");
        eventually("a chunk for each site", async || (chunks().await == i64::from(data::SITES)).then_some(())).await;
        let split = rawdoc! { "split": NAMESPACE, "find": { "site": 3 }, "$db": "admin" };
        assert_eq!(world.send(ROUTER, &split, PATIENCE).await.unwrap().error(), Some(Code::CannotSplit));

        world.insist(move_chunk(3, "shard2")).await;
        let expected = (0..LOADED_KEYS).filter(|&key| data::site(key) == 3).count();
        assert!(expected * world.plan.padding_bytes > 4 * world.plan.chunk_bytes as usize);
        assert_eq!(documents_on(world, "shard2").await, expected as i64);

        world.insist(rawdoc! { "balancerStart": 1, "$db": "admin" }).await;
        Writer::new(world).insert_batch().await;
        eventually("the balancer to rest", async || {
            let status = world.insist(rawdoc! { "balancerCollectionStatus": NAMESPACE, "$db": "admin" }).await;
            status.0.get_bool("balancerCompliant").unwrap().then_some(())
        })
        .await;
        assert_eq!(chunks().await, i64::from(data::SITES));
    });
}

#[test]
fn an_index_is_built_under_writes() {
    let outcome = play("index", calm(), async |world| {
        split_in_two(world).await;
        world.insist(move_chunk(MIDDLE, "shard2")).await;
        // The tables go quiet and are sealed, and slow disks then draw out the rewriting of their segments.
        sleep(Duration::from_secs(5)).await;
        for shard in [1, 2] {
            world.machine(leader(world, shard).await).device().condition.lock().slowness = Duration::from_millis(100);
        }
        let unheard = world.fabric.holds.hold(Call::Define, Leg::Request, Some(2));
        let write = async |times| {
            let writer = async |_| {
                let mut writer = Writer::new(world);
                for _ in 0..times {
                    writer.write(workload::some_key(world), &world.routers()).await;
                }
            };
            join_all((0..8).map(writer)).await;
        };
        let steer = async {
            reach(&unheard).await;
            write(2).await;
            drop(unheard);
            write(10).await;
        };
        join(world.insist(create_index()), steer).await;

        let indexes = world.insist(rawdoc! { "listIndexes": COLLECTION }).await;
        let indexes = indexes.0.get_document("cursor").unwrap();
        assert!(documents(indexes, "firstBatch").any(|index| index.get_str("name").unwrap() == "value"));
        let find = async |filter| {
            let command = rawdoc! { "find": COLLECTION, "filter": filter, "sort": { "_id": 1 } };
            world.drain(ROUTER, &command, async || {}).await.unwrap()
        };
        let all = find(rawdoc! {}).await;
        let values: std::collections::BTreeSet<_> = all.iter().map(|document| number(document, "v")).collect();
        assert!(values.len() > 10);
        for value in values {
            let expected: Vec<_> = all.iter().filter(|document| number(document, "v") == value).cloned().collect();
            assert_eq!(find(rawdoc! { "v": value }).await, expected);
        }
    });
    assert!(outcome.counts[&Event::Merge] >= 2);
}

/// The leader has the entry in its log, and cannot reach its followers until the client has given up.
#[test]
fn a_write_times_out_and_then_commits_and_its_retry_changes_nothing() {
    play("timeout", calm(), async |world| {
        split_in_two(world).await;
        let leader = leader(world, 1).await;
        let followers = || (6..=8).filter(|&node| node != leader);
        let value = async || {
            let found =
                world.drain(ROUTER, &rawdoc! { "find": COLLECTION, "filter": { "_id": MIDDLE } }, async || {}).await;
            number(&found.unwrap()[0], "v")
        };
        assert_eq!(value().await, 0);
        let command = Session::new().stamp(update(rawdoc! { "_id": MIDDLE }, rawdoc! { "$inc": { "v": 1 } }, false));
        let mut hurried = command.clone();
        hurried.append(bson::cstr!("maxTimeMS"), 200);
        hurried.append(bson::cstr!("$db"), DATABASE);

        let invoked = world.history.lock().now();
        followers().for_each(|follower| world.fabric.change(leader, follower, |link| link.cuts += 1));
        let reply = world.send(ROUTER, &hurried, PATIENCE).await.unwrap();
        assert_eq!(reply.error(), Some(Code::MaxTimeMSExpired));
        assert!(reply.0.get_array("errorLabels").is_ok());
        assert_eq!(value().await, 0);
        followers().for_each(|follower| world.fabric.change(leader, follower, |link| link.cuts -= 1));
        eventually("the write to commit", async || (value().await == 1).then_some(())).await;

        world.insist(move_chunk(MIDDLE, "shard2")).await;
        assert_eq!(documents_on(world, "shard2").await, UPPER_KEYS);
        assert_eq!(world.ask(OTHER_ROUTER, &command).await.unwrap().number("nModified"), 1);
        world.history.lock().add(MIDDLE, invoked, Saw::Something, Did::Add(1));
    });
}
