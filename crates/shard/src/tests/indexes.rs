//! Unique and TTL indexes, through rival writes, failovers and migrations.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use fastrand::Rng;
use futures_util::future::{join, join_all, join3};
use stipple_document::Code;
use stipple_proto::{WriteRequest, WriteStatement};
use tokio::time::sleep;

use super::chaos::{disturb, pause};
use super::cluster::*;

const KEYS: i64 = 150;

fn unique() -> RawDocumentBuf {
    rawdoc! { "key": { "n": 1 }, "unique": true }
}

async fn define(cluster: &Cluster, version: u64, index: RawDocumentBuf) -> Option<Code> {
    let mut refusal = None;
    for shard in SHARDS {
        refusal = refusal.or(cluster.define(shard, version, std::slice::from_ref(&index), None).await.refusal);
    }
    refusal.map(|refusal| Code(refusal.code))
}

/// Returns the number of writes that were refused. All the ids are in the first chunk, as if it were one shard key.
async fn contend(cluster: &Cluster, writer: u8, mut random: Rng) -> usize {
    let mut refused = 0;
    for txn_number in 0..60 {
        pause(&mut random, 300).await;
        let (retry, id, n) = (retry(writer, txn_number), random.i64(0..KEYS), random.i64(0..KEYS));
        let errors: Vec<_> = if random.bool() {
            let documents = [rawdoc! { "_id": id, "n": n }, rawdoc! { "_id": random.i64(0..KEYS), "n": n }];
            cluster.insert(&retry, &documents).await.outcomes.into_iter().filter_map(|outcome| outcome.error).collect()
        } else {
            let (filter, update) = (bytes(rawdoc! { "_id": id }), bytes(rawdoc! { "$set": { "n": n } }));
            let upsert = WriteStatement { filter, update, upsert: true, ..Default::default() };
            cluster.run(&retry, id, &upsert).await.unwrap().error.into_iter().collect()
        };
        assert!(errors.iter().all(|error| Code(error.code) == Code::DuplicateKey), "{errors:?}");
        refused += errors.len();
    }
    refused
}

#[tokio::test(start_paused = true)]
async fn no_two_documents_share_a_key_under_migrations_and_faults() {
    let cluster = Cluster::start(1).await;
    assert_eq!(define(&cluster, 2, unique()).await, None);
    NODES.into_iter().for_each(|node| cluster.node(node).log.set_sync_time(Duration::from_millis(3)));
    let (mut random, writing) = (Rng::with_seed(1), Cell::new(true));
    let writers = join_all((0..4).map(|writer| contend(&cluster, writer, random.fork())));
    let writers = async {
        let refused: usize = writers.await.into_iter().sum();
        writing.set(false);
        refused
    };
    let migrations = async {
        let mut committed = 0;
        while writing.get() {
            sleep(Duration::from_millis(500)).await;
            committed += usize::from(cluster.migrate(&cluster.plan(&[0])).await);
        }
        committed
    };
    let (refused, (), committed) = join3(writers, disturb(&cluster, &writing, random.fork()), migrations).await;
    let found = cluster.find(rawdoc! {}).await;
    assert!(refused > 50 && committed > 3 && found.len() > 50, "the run did too little to show anything");
    assert_eq!(BTreeSet::from_iter(found.values().map(|doc| number(doc.as_bytes(), "n"))).len(), found.len());
}

#[tokio::test(start_paused = true)]
async fn a_build_and_a_rival_duplicate_cannot_both_succeed() {
    let mut builds = BTreeSet::new();
    for delay_millis in [0, 50] {
        let cluster = Cluster::start(2).await;
        cluster.insert(&retry(0, 1), &counters([1])).await;
        let build = async {
            sleep(Duration::from_millis(25)).await;
            define(&cluster, 2, unique()).await
        };
        let rival = async {
            sleep(Duration::from_millis(delay_millis)).await;
            cluster.insert(&retry(0, 2), &counters([2])).await.inserted
        };
        let (refusal, inserted) = join(build, rival).await;
        assert!(matches!((refusal, inserted), (None, 0) | (Some(Code::DuplicateKey), 1)));
        // A build that fails leaves no rule behind.
        assert_eq!(cluster.insert(&retry(0, 3), &counters([3])).await.inserted, inserted);
        builds.insert(refusal.is_none());
    }
    assert_eq!(builds.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_check_reserves_the_keys_that_it_lets_through() {
    let cluster = Cluster::start(3).await;
    define(&cluster, 2, unique()).await;
    let batch = inserting(COLLECTION, &retry(1, 1), &counters([1]));
    assert_eq!(cluster.send(1, WriteRequest { check_only: true, ..batch.clone() }).await.unwrap().inserted, 1);
    let write = async {
        sleep(Duration::from_millis(500)).await;
        cluster.send(1, batch).await.unwrap()
    };
    let (written, rival) = join(write, cluster.insert(&retry(2, 1), &counters([2]))).await;
    assert_eq!((written.inserted, rival.inserted), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_restore_brings_back_the_duplicates_of_an_index_that_is_only_prepared() {
    for (index, restored) in [(rawdoc! { "key": { "n": 1 }, "prepareUnique": true }, 2), (unique(), 1)] {
        let cluster = Cluster::start(5).await;
        assert_eq!(define(&cluster, 2, index).await, None);
        let batch = inserting(COLLECTION, &retry(1, 1), &counters([1, 2]));
        assert_eq!(cluster.send(1, WriteRequest { by_identity: true, ..batch }).await.unwrap().inserted, restored);
        assert_eq!(cluster.insert(&retry(1, 2), &counters([3])).await.inserted, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn documents_expire_on_time_through_a_failover_and_a_migration() {
    let cluster = Cluster::start(4).await;
    let index = rawdoc! { "key": { "seen": 1 }, "expireAfterSeconds": 100, "partialFilterExpression": { "n": 0 } };
    define(&cluster, 2, index).await;
    let now_millis = cluster.node(NODES[0]).host.clock.wall().as_millis() as i64;
    let ago = |seconds: i64| bson::DateTime::from_millis(now_millis - seconds * 1000);
    let documents = [
        rawdoc! { "_id": 0_i64, "n": 0, "seen": ago(200) },
        rawdoc! { "_id": 1_i64, "n": 0, "seen": [ago(0), ago(70)] },
        rawdoc! { "_id": 2_i64, "n": 0, "seen": ago(0) },
        rawdoc! { "_id": 3_i64, "n": 1, "seen": ago(200) },
        rawdoc! { "_id": 4_i64, "n": 0, "seen": 0 },
        rawdoc! { "_id": 5_i64, "n": 0 },
    ];
    cluster.insert(&retry(0, 1), &documents).await;
    let left_after = async |seconds| {
        sleep(Duration::from_secs(seconds)).await;
        cluster.find(rawdoc! {}).await.into_keys().collect::<Vec<_>>()
    };
    assert_eq!(left_after(2).await, [1, 2, 3, 4, 5]);
    cluster.restart(cluster.leader(1).await, Duration::from_secs(5)).await;
    // The restarted node's clock has gone back by the length of its first life.
    assert_eq!(left_after(50).await, [2, 3, 4, 5]);
    assert!(cluster.migrate(&cluster.plan(&[0])).await);
    assert_eq!(left_after(70).await, [3, 4, 5]);

    let applied = async || cluster.usage(cluster.routes().owner(0)).await.applied_index;
    let before = applied().await;
    left_after(10).await;
    assert_eq!(applied().await, before, "a round that finds nothing writes nothing");
}
