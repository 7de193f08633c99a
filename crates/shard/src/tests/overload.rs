//! Work stops when its caller has gone, and memory stays within its bounds.

use bson::rawdoc;
use futures_util::future::{join, join_all};
use stipple_document::Code;
use stipple_host::Interrupt;
use stipple_proto::shard_request::Kind;
use stipple_proto::*;
use stipple_rpc::{Error, Service};

use super::cluster::*;
use crate::Limits;
use crate::lane::WRITERS_MAX;

/// Runs a request on the leader, for a caller that goes away once so many more entries have been applied.
async fn interrupted(cluster: &Cluster, entries: u64, kind: Kind) -> Result<ShardResponse, Error> {
    let leader = cluster.leading(1).await;
    let group = leader.group().clone();
    let last_index = group.status().applied_index + entries;
    let interrupt = Interrupt::new(move || group.status().applied_index >= last_index);
    interrupt.scope(leader.handle(ShardRequest { kind: Some(kind) })).await
}

/// Leaves a sort so little memory that it spills.
fn cramp(cluster: &Cluster) {
    cluster.nodes.lock().values().for_each(|node| node.host.workers.memory().set_stage_bytes_max(64 << 10));
}

#[tokio::test(start_paused = true)]
async fn long_work_stops_and_is_not_remembered_as_a_failure() {
    let cluster = Cluster::start(1).await;
    let documents: Vec<_> = (0..6000_i64).map(|id| rawdoc! { "_id": id, "at": [1, 2], "n": -id }).collect();
    cluster.insert(&retry(0, 1), &documents).await;
    let (collection, ownership_version) = (COLLECTION, 1);
    let spec = bytes(rawdoc! { "find": "points", "sort": { "n": 1 } });
    let command = bytes(rawdoc! {
        "mapReduce": "points",
        "map": "function () { while (true) {} }",
        "reduce": "function (key, values) { return 1; }",
        "out": { "inline": 1 },
    });
    let index = rawdoc! { "key": { "at": "2d" }, "name": "at_2d" };
    let (shard_key, indexes) = (bytes(rawdoc! { "_id": 1 }), vec![bytes(index.clone())]);
    let definition =
        Some(CollectionDefinition { id: collection, version: 2, shard_key, indexes, ..Default::default() });
    for kind in [
        Kind::Read(ReadRequest { collection, ownership_version, spec, ..Default::default() }),
        Kind::MapReduce(MapReduceRequest { collection, ownership_version, command, ..Default::default() }),
        Kind::Define(DefineRequest { definition, ..DefineRequest::default() }),
    ] {
        failure(interrupted(&cluster, 0, kind).await, Code::Interrupted);
    }
    assert_eq!(cluster.usage(1).await.readers, 0);
    assert_eq!(cluster.define(1, 2, &[index], None).await, DefineResponse::default());
}

#[tokio::test(start_paused = true)]
async fn an_update_of_many_resumes_exactly_wherever_it_is_interrupted() {
    let cluster = Cluster::start(2).await;
    cramp(&cluster);
    cluster.insert(&retry(0, 1), &counters((0..3000).rev())).await;
    let bump = WriteStatement { multi: true, ..increment(rawdoc! {}) };
    let write = WriteRequest { collection: COLLECTION, ownership_version: 1, ..request(&retry(1, 1), &bump) };
    for (entries, changed) in [(0, 0), (1, 1024), (1, 2048)] {
        failure(interrupted(&cluster, entries, Kind::Write(write.clone())).await, Code::Interrupted);
        assert_eq!(cluster.find(rawdoc! { "n": 1 }).await.len(), changed);
    }
    assert_eq!(cluster.run_many(&retry(1, 1), &bump).await, 3000);
    assert_eq!(cluster.find(rawdoc! { "n": 1 }).await.len(), 3000);
}

#[tokio::test(start_paused = true)]
async fn writes_to_more_documents_than_fit_in_memory_touch_each_once_even_with_no_room_to_spill() {
    let cluster = Cluster::start(3).await;
    cramp(&cluster);
    cluster.insert(&retry(0, 1), &counters((0..3000).map(|id| id * 7 % 3000))).await;
    let bump = WriteStatement { multi: true, upsert: true, ..increment(rawdoc! { "_id": { "$gte": 100 } }) };
    let retries = [1, 2, 3].map(|session| retry(session, 1));
    assert_eq!(join_all(retries.iter().map(|retry| cluster.run_many(retry, &bump))).await, [2900; 3]);

    cluster.leading(1).await.host.space.ran_out();
    assert_eq!(cluster.run_many(&retry(4, 1), &delete_many(rawdoc! { "n": 3 })).await, 2900);
    assert_eq!(cluster.find(rawdoc! {}).await.into_keys().collect::<Vec<_>>(), Vec::from_iter(0..100));
}

#[tokio::test(start_paused = true)]
async fn writers_past_the_bound_are_refused_and_the_rest_go_through() {
    let cluster = Cluster::start_with(4, &[1], Limits::default()).await;
    let leader = cluster.leading(1).await;
    let write = |id: i64| {
        let retry = RetryId { session: id.to_be_bytes().to_vec().into(), txn_number: 1 };
        leader.clone().handle(ShardRequest { kind: Some(Kind::Write(inserting(COLLECTION, &retry, &counters([id])))) })
    };
    leader.hold_for_backup(1).await.unwrap();
    let results = join_all((0..WRITERS_MAX as i64 + 10).map(write)).await;
    let refused = results.into_iter().filter(Result::is_err).map(|result| failure(result, Code::ExceededMemoryLimit));
    assert_eq!((refused.count(), cluster.find(rawdoc! {}).await.len()), (10, WRITERS_MAX));
}

#[tokio::test(start_paused = true)]
async fn cursors_that_hold_too_much_make_way_only_when_closed() {
    let cluster = Cluster::start_with(5, &[1], Limits { cursors_bytes_max: 100 << 10, ..Limits::default() }).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    let sorted = |documents_max| {
        // A sort that comes first would hold only the keys of its next few rows.
        let pipeline = rawdoc! { "aggregate": "points", "pipeline": [{ "$skip": 1 }, { "$sort": { "text": 1 } }] };
        let spec = bytes(pipeline);
        let read =
            ReadRequest { collection: COLLECTION, ownership_version: 1, spec, documents_max, ..Default::default() };
        cluster.call(1, Kind::Read(read))
    };
    let Ok(shard_response::Kind::Batch(open)) = sorted(1).await else { panic!() };
    let (kept, single) = join(sorted(1), sorted(0)).await;
    failure(kept, Code::ExceededMemoryLimit);
    single.unwrap();
    cluster.call(1, Kind::KillCursor(KillCursorRequest { cursor: open.cursor })).await.unwrap();
    sorted(1).await.unwrap();
}
