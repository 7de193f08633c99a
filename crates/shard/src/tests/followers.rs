//! Reads on followers: whole through migrations, as fresh as they ask for, and never from damage.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use bson::rawdoc;
use fastrand::Rng;
use futures_util::future::join3;
use stipple_document::{Code, Docs};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{CursorBatch, GetMoreRequest, ReadRequest, ReadTerms, ReplicaRole, WriteStatement};
use stipple_rpc::{Error, GroupId, NodeId};
use tokio::time::sleep;

use super::chaos::{disturb, pause, shuffle};
use super::cluster::*;

const SECOND: Duration = Duration::from_secs(1);
const FOLLOWER: ReadTerms =
    ReadTerms { role: ReplicaRole::Follower as i32, is_causal: false, staleness_max_seconds: None, wait_millis: 500 };
const CAUSAL: ReadTerms = ReadTerms { is_causal: true, ..FOLLOWER };

fn everything(version: u64, terms: ReadTerms) -> ReadRequest {
    ReadRequest { terms: Some(terms), ..reading(version, &rawdoc! {}) }
}

async fn ask(cluster: &Cluster, shard: GroupId, node: NodeId, request: Kind) -> Result<CursorBatch, Error> {
    match cluster.call_node(shard, node, request).await? {
        Answer::Batch(batch) => Ok(batch),
        other => panic!("{other:?}"),
    }
}

async fn count(cluster: &Cluster, shard: GroupId, node: NodeId, version: u64, terms: ReadTerms) -> Result<u32, Error> {
    Ok(size(&ask(cluster, shard, node, Kind::Read(everything(version, terms))).await?))
}

fn size(batch: &CursorBatch) -> u32 {
    stipple_document::Docs::trusted(&batch.documents).count() as u32
}

#[track_caller]
fn refusal(outcome: Result<u32, Error>) -> String {
    failure(outcome, Code::FailedToSatisfyReadPreference)
}

#[tokio::test(start_paused = true)]
async fn a_follower_serves_only_on_terms_that_it_meets() {
    let cluster = Cluster::start(1).await;
    cluster.insert(&retry(0, 1), &counters(0..10)).await;
    sleep(200 * SECOND).await;
    let bounded = ReadTerms { staleness_max_seconds: Some(90), ..FOLLOWER };
    assert_eq!(refusal(count(&cluster, 1, 1, 1, FOLLOWER).await), "is the primary");
    assert_eq!(count(&cluster, 1, 1, 1, ReadTerms { role: ReplicaRole::Any.into(), ..bounded }).await, Ok(10));
    assert_eq!(count(&cluster, 1, 3, 1, bounded).await, Ok(10), "an idle shard is not stale");
    assert_eq!(count(&cluster, 1, 3, 1, ReadTerms::default()).await, Err(Error::NotLeader { leader: Some(1) }));

    cluster.node(3).log.set_sync_time(1000 * SECOND);
    cluster.insert(&retry(0, 2), &counters([10])).await;
    assert_eq!(count(&cluster, 1, 2, 1, CAUSAL).await, Ok(11));
    assert_eq!(refusal(count(&cluster, 1, 3, 1, CAUSAL).await), "did not catch up within 500ms");
    sleep(87 * SECOND).await;
    assert_eq!(count(&cluster, 1, 3, 1, bounded).await, Ok(10));
    sleep(3 * SECOND).await;
    assert!(refusal(count(&cluster, 1, 3, 1, bounded).await).starts_with("may be 9"));
    assert_eq!(count(&cluster, 1, 3, 1, FOLLOWER).await, Ok(10));

    cluster.node(2).shards[&1].group().note_damage("a bad checksum");
    assert_eq!(refusal(count(&cluster, 1, 2, 1, FOLLOWER).await), "is damaged");
}

#[tokio::test(start_paused = true)]
async fn a_follower_that_missed_the_end_of_a_migration_serves_only_the_ownership_before_it() {
    let cluster = Cluster::start(2).await;
    cluster.insert(&retry(0, 1), &counters([0, 1, 1000])).await;
    sleep(3 * SECOND).await;
    let plan = cluster.plan(&[1]);
    let hang = async {
        // It has then applied the migration's beginning, and neither its rows nor its freeze.
        let has_begun = || cluster.node(3).shards[&1].machine.standing(COLLECTION).unwrap().migration.is_some();
        cluster.node(2).log.set_sync_time(SECOND / 2);
        while !has_begun() {
            sleep(SECOND / 1000).await;
        }
        cluster.node(3).log.set_sync_time(1000 * SECOND);
    };
    assert!(tokio::join!(cluster.migrate(&plan), hang).0);
    assert!(cluster.node(3).shards[&1].machine.standing(COLLECTION).unwrap().frozen.is_empty());
    for (shard, follower, rows) in [(1, 2, 2), (2, 1, 1)] {
        refusal(count(&cluster, shard, 3, 2, FOLLOWER).await);
        assert_eq!(count(&cluster, shard, follower, 2, ReadTerms { wait_millis: 5000, ..FOLLOWER }).await, Ok(rows));
    }
    assert_eq!(count(&cluster, 1, 3, 1, FOLLOWER).await, Ok(3));
    sleep(3 * SECOND).await;
    assert_eq!(count(&cluster, 1, 2, 1, FOLLOWER).await, Err(Error::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_follower_keeps_its_cursor_and_tells_the_time_of_its_view() {
    let cluster = Cluster::start(3).await;
    sleep(3 * SECOND).await;
    let asked = cluster.node(1).host.clock.wall();
    let write = Kind::Write(inserting(COLLECTION, &retry(0, 1), &counters(0..10)));
    let Ok(Answer::Written(written)) = cluster.call(1, write).await else { panic!("the write failed") };
    let first =
        ask(&cluster, 1, 3, Kind::Read(ReadRequest { documents_max: 4, ..everything(1, CAUSAL) })).await.unwrap();
    assert_eq!((first.node, size(&first), first.time_micros), (3, 4, written.time_micros));
    assert!((asked..cluster.node(1).host.clock.wall()).contains(&Duration::from_micros(written.time_micros)));
    assert!(cluster.migrate(&cluster.plan(&[0])).await);
    let more = Kind::GetMore(GetMoreRequest { cursor: first.cursor, sequence: 1, ..Default::default() });
    assert_eq!(size(&ask(&cluster, 1, 3, more).await.unwrap()), 6);
}

/// The counter of every document, from any replicas that will serve. Routes are refreshed only when found stale.
async fn scan(cluster: &Cluster, routes: &mut Routes, terms: ReadTerms, random: &mut Rng) -> BTreeMap<i64, i64> {
    let mut has_fresh_routes = false;
    'attempt: loop {
        let mut found = BTreeMap::new();
        for shard in routes.clone().shards() {
            let request = ReadRequest { has_fresh_routes, ..everything(routes.version, terms) };
            match ask(cluster, shard, random.choice(NODES).unwrap(), Kind::Read(request)).await {
                Ok(batch) => {
                    for document in Docs::trusted(&batch.documents).map(|document| document.as_bytes()) {
                        assert_eq!(found.insert(number(document, "_id"), number(document, "n")), None);
                    }
                    continue;
                }
                Err(Error::Stale) => (*routes, has_fresh_routes) = (cluster.routes(), true),
                Err(_) => {}
            }
            sleep(SECOND / 100).await;
            continue 'attempt;
        }
        return found;
    }
}

async fn run(seed: u64) {
    let cluster = Cluster::start(seed).await;
    let (mut random, is_running) = (Rng::with_seed(seed), Cell::new(true));
    let ids: Vec<i64> = (0..CHUNK_IDS * CHUNKS as i64).step_by(250).collect();
    cluster.insert(&retry(0, 1), &counters(ids.clone())).await;
    sleep(3 * SECOND).await;
    NODES.into_iter().for_each(|node| cluster.node(node).log.set_sync_time(Duration::from_millis(random.u64(1..30))));
    let (faults, moves) =
        (disturb(&cluster, &is_running, random.fork()), shuffle(&cluster, &is_running, random.fork()));
    let session = async {
        let (mut routes, any) = (cluster.routes(), ReadTerms { role: ReplicaRole::Any.into(), ..FOLLOWER });
        for round in 1..=150 {
            pause(&mut random, 200).await;
            cluster.run_many(&retry(1, round), &WriteStatement { multi: true, ..increment(rawdoc! {}) }).await;
            let terms = ReadTerms { is_causal: random.bool(), ..any };
            let found = scan(&cluster, &mut routes, terms, &mut random).await;
            assert!(found.keys().eq(&ids), "{found:?}");
            assert!(found.values().all(|&n| n == round || n < round && !terms.is_causal), "{round}: {found:?}");
        }
        is_running.set(false);
    };
    assert!(join3(session, faults, moves).await.2 >= 10, "the run did too little to show anything");
}

/// `STIPPLE_SEEDS=n` runs more of them.
#[test]
fn any_replicas_give_whole_and_causal_answers_under_migrations_and_faults() {
    for seed in 0..std::env::var("STIPPLE_SEEDS").map_or(3, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(run(seed));
    }
}
