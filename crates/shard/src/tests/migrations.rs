//! Migrations that are aborted, left in doubt or repeated, and cursors that outlive them.

use std::time::Duration;

use bson::rawdoc;
use futures_util::future::join;
use stipple_document::Docs;
use stipple_host::{Host, MemoryDisk};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::*;
use stipple_replica::StateMachine;
use stipple_rpc::{CONFIG_GROUP, Error};
use tokio::time::sleep;

use super::cluster::*;

/// Checks what every replica of each shard stores, staged rows included.
async fn assert_stored(cluster: &Cluster, expected: [u64; 2]) {
    sleep(Duration::from_secs(15)).await;
    for (shard, expected) in SHARDS.into_iter().zip(expected) {
        for replica in cluster.replicas(shard) {
            assert_eq!(
                replica.machine.store.tables().iter().map(|(_, table)| table.documents()).sum::<u64>(),
                expected
            );
            assert_eq!(replica.machine.standing(COLLECTION).unwrap().migration, None);
        }
    }
}

/// Runs a migration of chunk 1 up to the donor's proposal, which the config server does not answer.
async fn stall(cluster: &Cluster) -> MigrationPlan {
    cluster.insert(&retry(0, 1), &counters(0..3000)).await;
    cluster.config.0.lock().stalls = true;
    let plan = cluster.plan(&[1]);
    cluster.call(1, Kind::Donate(DonateRequest { plan: Some(plan.clone()) })).await.unwrap();
    plan
}

#[tokio::test(start_paused = true)]
async fn an_abort_leaves_nothing_behind_and_old_messages_do_no_harm() {
    let cluster = Cluster::start(1).await;
    cluster.insert(&retry(0, 1), &counters(0..3000)).await;
    cluster.config.0.lock().vetoes = true;
    let aborted = cluster.plan(&[1]);
    assert!(!cluster.migrate(&aborted).await);
    assert_stored(&cluster, [3000, 0]).await;

    cluster.config.0.lock().vetoes = false;
    let (there, back) = (cluster.plan(&[1, 2]), async || cluster.migrate(&cluster.plan(&[1])).await);
    assert!(cluster.migrate(&there).await && back().await);
    for (plan, committed) in [(aborted, false), (there, true)] {
        assert_eq!(cluster.migrate(&plan).await, committed);
        for shard in SHARDS {
            let settle = SettleRequest { collection: COLLECTION, migration: plan.id, committed };
            cluster.call(shard, Kind::Settle(settle)).await.unwrap();
        }
    }
    assert_stored(&cluster, [2000, 1000]).await;
}

#[tokio::test(start_paused = true)]
async fn writes_during_the_copy_reach_the_recipient_with_their_records() {
    let cluster = Cluster::start(5).await;
    cluster.insert(&retry(0, 1), &counters((0..6000).step_by(2))).await;
    let (plan, bump) = (cluster.plan(&[1, 4]), increment(rawdoc! { "_id": 1000 }));
    // The copy cannot end until this hold on the recipient lapses.
    cluster.call(2, Kind::BackupHold(BackupHoldRequest { backup: 1 })).await.unwrap();
    let writes = async {
        sleep(Duration::from_millis(10)).await;
        cluster.insert(&retry(1, 1), &counters((5..6000).step_by(2))).await;
        cluster.insert(&retry(2, 1), &counters([1, 3])).await;
        let delete = WriteStatement { filter: bytes(rawdoc! { "_id": 4001 }), ..Default::default() };
        cluster.run(&retry(3, 1), 4001, &delete).await.unwrap();
        let outcome = cluster.run(&retry(4, 1), 1000, &bump).await.unwrap();
        assert_eq!(cluster.routes().version, 1, "the writes went to the donor");
        outcome
    };
    let (committed, outcome) = join(cluster.migrate(&plan), writes).await;
    assert!(committed);
    assert_stored(&cluster, [4000, 1999]).await;
    assert_eq!(cluster.run(&retry(4, 1), 1000, &bump).await.unwrap(), outcome);
    assert_eq!(cluster.find(rawdoc! { "n": { "$ne": 0 } }).await[&1000].as_bytes(), outcome.document);
}

#[tokio::test(start_paused = true)]
async fn reads_go_on_while_the_last_changes_are_sent() {
    let cluster = Cluster::start(8).await;
    cluster.insert(&retry(0, 1), &counters(0..3000)).await;
    cluster.call(2, Kind::BackupHold(BackupHoldRequest { backup: 1 })).await.unwrap();
    let read = async {
        sleep(Duration::from_millis(10)).await;
        cluster.run(&retry(1, 1), 1000, &increment(rawdoc! { "_id": 1000 })).await.unwrap();
        let donor = cluster.replicas(1).into_iter().find(|replica| replica.group.leadership().is_ok()).unwrap();
        donor.await_standing(COLLECTION, |standing| !standing.frozen.is_empty()).await;
        assert!(donor.view(COLLECTION, 1, false, &stipple_query::Filter::ALL).await.is_ok());
    };
    assert!(join(cluster.migrate(&cluster.plan(&[1])), read).await.0);
}

#[tokio::test(start_paused = true)]
async fn a_freeze_stops_only_the_moving_keys() {
    let cluster = Cluster::start(2).await;
    stall(&cluster).await;
    for (id, frozen) in [(999, false), (1000, true), (1999, true), (2000, false)] {
        let read = cluster.read(1, 1, &rawdoc! { "_id": id }, 0).await;
        let write =
            cluster.write(1, &cluster.routes(), request(&retry(1, id), &increment(rawdoc! { "_id": id }))).await;
        assert_eq!((read.err(), write.err()), (frozen.then_some(Error::Stale), frozen.then_some(Error::Stale)));
    }
    assert_eq!(cluster.read(1, 1, &rawdoc! {}, 0).await, Err(Error::Stale));
}

#[tokio::test(start_paused = true)]
async fn fresh_routes_read_every_row_once_before_either_side_has_settled() {
    let cluster = Cluster::start(9).await;
    let plan = stall(&cluster).await;
    let count = async |filter| cluster.find_once(cluster.routes(), &filter).await.map(|found| found.len());
    assert_eq!(count(rawdoc! {}).await, Ok(3000));

    let old_routes = cluster.routes();
    cluster.config.decide(plan.id, true);
    assert_eq!(count(rawdoc! {}).await, Ok(3000));
    assert_eq!(
        Docs::trusted(&cluster.read(2, plan.ownership_version, &rawdoc! {}, 0).await.unwrap().documents).count(),
        1000
    );
    // A key that stays can still be written, and the next read must see that.
    cluster.write(1, &old_routes, request(&retry(1, 1), &increment(rawdoc! { "_id": 5 }))).await.unwrap();
    assert_eq!(count(rawdoc! { "n": 1 }).await, Ok(1));

    for node in NODES {
        cluster.node(node).shards.values().for_each(|shard| _ = shard.machine.checkpoint().unwrap());
        cluster.restart(node, Duration::ZERO).await;
    }
    assert_eq!(count(rawdoc! {}).await, Ok(3000));
    for shard in SHARDS {
        assert!(cluster.leading(shard).await.machine.standing(COLLECTION).unwrap().takes_part_in(plan.id));
    }
}

#[tokio::test(start_paused = true)]
async fn sides_that_crash_while_frozen_find_out_the_decision() {
    for (committed, stored) in [(true, [2000, 1000]), (false, [3000, 0])] {
        let cluster = Cluster::start(3).await;
        let plan = stall(&cluster).await;
        for node in NODES {
            cluster.restart(node, Duration::ZERO).await;
        }
        if committed {
            // The donor's proposal arrived after all.
            cluster.config.decide(plan.id, true);
        }
        cluster.config.0.lock().stalls = false;
        assert_stored(&cluster, stored).await;
        assert_eq!(cluster.find(rawdoc! {}).await.len(), 3000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cursor_keeps_its_view_and_repeats_a_lost_batch() {
    let cluster = Cluster::start(4).await;
    cluster.insert(&retry(0, 1), &counters(0..3000)).await;
    let mut batch = cluster.read(1, 1, &rawdoc! {}, 700).await.unwrap();
    assert!(cluster.migrate(&cluster.plan(&[0, 2])).await);
    let mut ids = Vec::new();
    for sequence in 1.. {
        ids.extend(Docs::trusted(&batch.documents).map(|document| number(document.as_bytes(), "_id")));
        if batch.cursor == 0 {
            break;
        }
        let request = GetMoreRequest { cursor: batch.cursor, sequence, bytes_max: 16 << 10, features: None };
        let ask =
            || cluster.clients[0].call_node(batch.node, ShardRequest { kind: Some(Kind::GetMore(request.clone())) });
        let (lost, repeated) = (ask().await.unwrap(), ask().await.unwrap());
        assert_eq!(lost, repeated);
        let Some(Answer::Batch(next)) = repeated.kind else { panic!() };
        batch = next;
    }
    ids.sort();
    assert_eq!(ids, (0..3000).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn an_unsharded_collection_moves_whole_with_its_records() {
    const UNSHARDED: u64 = 8;
    let cluster = Cluster::start(6).await;
    cluster.create(UNSHARDED, None).await;
    let load = inserting(UNSHARDED, &retry(1, 1), &counters(0..3000));
    let miss = request(&retry(2, 1), &increment(rawdoc! { "_id": 5000 }));
    let miss = WriteRequest { collection: UNSHARDED, ownership_version: 1, ..miss };
    let late = inserting(UNSHARDED, &retry(3, 1), &counters([5000]));
    let mut answers = Vec::new();
    for write in [&load, &miss, &late] {
        answers.push(cluster.send(1, write.clone()).await);
    }

    let plan = MigrationPlan { collection: UNSHARDED, ranges: vec![KeyRange::default()], ..cluster.plan(&[0]) };
    assert!(cluster.migrate(&plan).await);
    for (write, answer) in [load, miss, late].into_iter().zip(answers) {
        assert_eq!(cluster.send(1, write.clone()).await, Err(Error::Stale));
        assert_eq!(cluster.send(2, WriteRequest { ownership_version: plan.ownership_version, ..write }).await, answer);
    }
    for (shard, documents) in [(1, 0), (2, 3001)] {
        assert_eq!(cluster.usage(shard).await.collections.last().unwrap().documents, documents);
    }
}

#[tokio::test(start_paused = true)]
async fn a_donor_follows_the_config_server_to_another_node() {
    let cluster = Cluster::start(7).await;
    let successor = cluster.network.join(8, Host::simulated(MemoryDisk::default(), 0));
    successor.services().register(CONFIG_GROUP, cluster.config.clone());
    cluster.outside.services().clear();
    for node in NODES {
        cluster.node(node).network.directory().set(CONFIG_GROUP, vec![8]);
    }
    assert!(cluster.migrate(&cluster.plan(&[1])).await, "keys move even if they have no rows");
    assert_stored(&cluster, [0, 0]).await;
}
