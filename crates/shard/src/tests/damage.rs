//! Damage is found, reported and kept out of answers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bson::rawdoc;
use stipple_document::Code;
use stipple_host::Disk;
use stipple_proto::shard_request::Kind;
use stipple_proto::{DropRequest, WriteStatement};
use stipple_replica::StateMachine;
use stipple_rpc::NodeId;
use tokio::time::sleep;

use super::cluster::*;
use crate::Limits;

/// Writes shard 1's segment to its file, spoils a share of that from its start, and returns the file's name.
fn spoil(cluster: &Cluster, node: NodeId, percents: std::ops::Range<usize>) -> String {
    let node = cluster.node(node);
    node.shards[&1].machine.checkpoint().unwrap();
    let names = node.disk.list(Path::new("shard-1")).unwrap();
    let path = PathBuf::from("shard-1").join(names.iter().find(|name| name.ends_with(".segment")).unwrap());
    node.disk.overwrite(&path, |bytes| {
        let percent = bytes.len() / 100;
        bytes[percents.start * percent..percents.end * percent].iter_mut().for_each(|byte| *byte ^= 1);
    });
    path.display().to_string()
}

fn reported(cluster: &Cluster) -> Vec<String> {
    cluster.replicas(1).iter().map(|replica| replica.group().status().damage.unwrap_or_default()).collect()
}

#[tokio::test(start_paused = true)]
async fn the_scrub_finds_damage_that_no_request_meets() {
    let limits = Limits { scrub_pause: Duration::from_secs(5), ..Limits::default() };
    let cluster = Cluster::start_with(1, &NODES, limits).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    sleep(Duration::from_secs(20)).await;
    assert_eq!(reported(&cluster), ["", "", ""]);
    let file = spoil(&cluster, 3, 50..51);
    sleep(Duration::from_secs(10)).await;
    assert_eq!(reported(&cluster).iter().map(|text| text.contains(&file)).collect::<Vec<_>>(), [false, false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_scrub_waits_for_its_turn_on_the_node() {
    let limits = Limits { scrub_pause: Duration::from_secs(1), ..Limits::default() };
    let cluster = Cluster::start_with(1, &[1], limits).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    sleep(Duration::from_secs(20)).await;
    let turn = cluster.node(1).host.scrub_turn.lock_owned().await;
    let file = spoil(&cluster, 1, 50..51);
    sleep(Duration::from_secs(20)).await;
    assert_eq!(reported(&cluster), [""]);
    drop(turn);
    sleep(Duration::from_secs(5)).await;
    assert!(reported(&cluster)[0].contains(&file));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_meets_damage_goes_on_to_a_healthy_replica() {
    let cluster = Cluster::start(2).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    sleep(Duration::from_secs(1)).await;
    let file = spoil(&cluster, 1, 50..51);
    cluster.restart(1, Duration::ZERO).await;
    sleep(Duration::from_secs(20)).await;
    assert_eq!(cluster.leader(1).await, 1);

    assert_eq!(cluster.run_many(&retry(1, 1), &WriteStatement { multi: true, ..increment(rawdoc! {}) }).await, 3000);
    assert_eq!(cluster.find(rawdoc! { "n": 1 }).await.len(), 3000);
    assert_ne!(cluster.leader(1).await, 1);
    assert!(reported(&cluster)[0].contains(&file));
}

#[tokio::test(start_paused = true)]
async fn a_follower_that_cannot_apply_to_a_table_still_votes() {
    let cluster = Cluster::start(3).await;
    cluster.create(8, None).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    sleep(Duration::from_secs(1)).await;
    for node in [2, 3] {
        spoil(&cluster, node, 0..100);
        cluster.restart(node, Duration::ZERO).await;
    }
    assert_eq!(cluster.run(&retry(1, 1), 5, &increment(rawdoc! { "_id": 5 })).await.unwrap().modified, 1);
    assert_eq!(cluster.send(1, inserting(8, &retry(2, 1), &counters([1]))).await.unwrap().inserted, 1);
    sleep(Duration::from_secs(2)).await;
    for replica in &cluster.replicas(1)[1..] {
        assert!(replica.pin(COLLECTION, 1).is_err());
        assert_eq!(replica.pin(8, 1).unwrap().1.documents(), 1);
    }
    assert_eq!(cluster.find(rawdoc! { "n": 1 }).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_only_replica_fails_just_what_touches_the_damage() {
    let cluster = Cluster::start_with(4, &[1], Limits::default()).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    let file = spoil(&cluster, 1, 50..51);
    cluster.restart(1, Duration::ZERO).await;

    let bump_all = request(&retry(1, 1), &WriteStatement { multi: true, ..increment(rawdoc! {}) });
    for _ in 0..2 {
        assert!(failure(cluster.read(1, 1, &rawdoc! {}, 0).await, Code::ChecksumMismatch).contains(&file));
        let written = cluster.write(1, &cluster.routes(), bump_all.clone()).await;
        assert!(failure(written, Code::ChecksumMismatch).contains(&file));
        // Merges and the scrub come upon it too.
        sleep(Duration::from_secs(120)).await;
    }
    assert_eq!(cluster.run(&retry(2, 1), 5, &increment(rawdoc! { "_id": 5 })).await.unwrap().modified, 1);
    assert_eq!(cluster.insert(&retry(3, 1), &bulky(3000..6000)).await.inserted, 3000);
    sleep(Duration::from_secs(20)).await;
    assert_eq!(cluster.find(rawdoc! { "_id": { "$gte": 3000 } }).await.len(), 3000);

    cluster.call(1, Kind::Drop(DropRequest { collection: COLLECTION })).await.unwrap();
    sleep(Duration::from_secs(2)).await;
    assert_eq!(cluster.node(1).disk.list(Path::new("shard-1")).unwrap(), ["manifest"]);
}
