//! A disk that is short of space stops new data and nothing else, and only for as long as it is short.

use std::time::Duration;

use bson::rawdoc;
use stipple_document::Code;
use stipple_proto::{StatementOutcome, WriteStatement};
use stipple_replica::StateMachine;
use tokio::time::sleep;

use super::cluster::*;

/// Measures every disk, as a node does, for a while.
async fn wait(cluster: &Cluster, seconds: u64) {
    for _ in 0..seconds {
        cluster.nodes.lock().values().for_each(|node| node.host.space.refresh());
        sleep(Duration::from_secs(1)).await;
    }
}

/// Leaves the node's disk a little inside its headroom.
async fn fill(cluster: &Cluster, id: u64) {
    let node = cluster.node(id);
    node.shards[&1].machine.checkpoint().unwrap();
    node.disk.set_capacity(8 << 20);
    wait(cluster, 1).await;
    let ballast_bytes = node.host.space.room_bytes() + (50 << 10);
    stipple_host::Disk::allocate(&node.disk, "ballast".as_ref(), ballast_bytes).unwrap();
    wait(cluster, 2).await;
}

#[track_caller]
fn assert_refused(outcome: &StatementOutcome, node: u64) {
    let error = outcome.error.as_ref().expect("the write was refused");
    assert_eq!(Code(error.code), Code::OutOfDiskSpace);
    assert!(error.message.contains(&format!("node {node},")), "{}", error.message);
}

#[tokio::test(start_paused = true)]
async fn a_short_leader_or_follower_stops_writes_until_deletes_free_space() {
    for short in [1, 3] {
        let cluster = Cluster::start(short).await;
        let loaded = cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
        sleep(Duration::from_secs(1)).await;
        fill(&cluster, short).await;
        assert_eq!(cluster.usage(1).await.short_nodes, [short]);

        assert_eq!(cluster.insert(&retry(0, 1), &bulky(0..3000)).await, loaded, "a retry keeps its first answer");
        let refused = cluster.insert(&retry(1, 1), &counters(3000..3500)).await;
        assert_eq!((refused.inserted, refused.outcomes.len()), (0, 500));
        assert_refused(&refused.outcomes[0], short);
        for (session, multi) in [(2, false), (3, true)] {
            let bump = WriteStatement { multi, ..increment(rawdoc! {}) };
            assert_refused(&cluster.run(&retry(session, 1), 0, &bump).await.unwrap(), short);
        }
        assert!(!cluster.migrate(&cluster.plan(&[1])).await, "the recipient is on the same disk");
        assert_eq!(cluster.find(rawdoc! { "n": 0 }).await.len(), 3000);

        assert_eq!(cluster.run_many(&retry(4, 1), &delete_many(rawdoc! { "_id": { "$lt": 1200 } })).await, 1200);
        wait(&cluster, 10).await;
        assert_eq!(cluster.usage(1).await.short_nodes, [0u64; 0]);
        assert_eq!(cluster.insert(&retry(1, 1), &counters(3000..3500)).await.inserted, 0, "a refusal is final");
        assert_eq!(cluster.insert(&retry(1, 2), &counters(3000..3500)).await.inserted, 500);
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_non_voting_replica_stops_nothing() {
    let cluster = Cluster::start(4).await;
    cluster.replicas(1).iter().for_each(|replica| replica.group().want(1, vec![1, 2], vec![3]));
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    sleep(Duration::from_secs(2)).await;
    fill(&cluster, 3).await;
    assert!(cluster.node(3).shards[&1].machine.is_short_of_space());
    assert_eq!(cluster.insert(&retry(0, 2), &bulky(3000..5000)).await.inserted, 2000);
    wait(&cluster, 5).await;
    assert_eq!(cluster.insert(&retry(0, 3), &counters([5000])).await.inserted, 1);
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_fills_without_warning_loses_nothing_and_stops_no_replica() {
    let cluster = Cluster::start_with(5, &[1], Default::default()).await;
    let node = cluster.node(1);
    // There is room beyond the headroom, but not for the next checkpoint.
    node.disk.set_capacity(node.disk.used_bytes() + (100 << 10));
    assert_eq!(cluster.insert(&retry(0, 1), &bulky(0..3000)).await.inserted, 3000);
    wait(&cluster, 10).await;
    node.host.space.refresh();
    assert_refused(&cluster.insert(&retry(1, 1), &counters([3000])).await.outcomes[0], 1);
    assert_eq!(cluster.find(rawdoc! {}).await.len(), 3000);

    node.disk.set_capacity(1 << 24);
    wait(&cluster, 10).await;
    assert_eq!(node.shards[&1].machine.store.unwritten_bytes(), 0);
    assert_eq!(cluster.insert(&retry(1, 2), &counters([3000])).await.inserted, 1);
    cluster.restart(1, Duration::ZERO).await;
    assert_eq!(cluster.find(rawdoc! {}).await.len(), 3001);
}
