//! Replicas that stop, start and are deleted while their node goes on.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bson::rawdoc;
use stipple_host::Disk;
use stipple_proto::DonateRequest;
use stipple_proto::shard_request::Kind;
use stipple_rpc::replica_id;
use tokio::time::sleep;

use super::cluster::*;
use crate::Shard;

#[tokio::test(start_paused = true)]
async fn a_busy_replica_stops_frees_everything_and_is_replaced() {
    let cluster = Cluster::start(1).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    sleep(Duration::from_secs(10)).await;
    assert_ne!(cluster.read(1, 1, &rawdoc! {}, 10).await.unwrap().cursor, 0);
    cluster.config.0.lock().stalls = true;
    cluster.call(1, Kind::Donate(DonateRequest { plan: Some(cluster.plan(&[1])) })).await.unwrap();

    let id = cluster.leader(1).await;
    let shard = cluster.nodes.lock().get_mut(&id).unwrap().shards.remove(&1).unwrap();
    let (node, machine) = (cluster.node(id), Arc::downgrade(&shard.machine));
    assert_eq!(shard.readers(), 1);
    shard.stop().await;
    drop(shard);
    sleep(Duration::from_millis(10)).await;
    assert!(machine.upgrade().is_none(), "something still holds the replica's state");

    let has_folder = || node.disk.list(Path::new("")).unwrap().contains(&"shard-1".to_owned());
    assert!(has_folder());
    node.replicas.delete(1).await.unwrap();
    Shard::delete(&node.host, 1).await.unwrap();
    assert!(!has_folder());

    cluster.config.0.lock().stalls = false;
    node.replicas.create(1, replica_id(id, 1), &[]).await.unwrap();
    let successor = cluster.open(&node, 1).await;
    cluster.nodes.lock().get_mut(&id).unwrap().shards.insert(1, successor);
    let mut wanted = vec![replica_id(id, 1)];
    wanted.extend(NODES.into_iter().filter(|&other| other != id));
    cluster.replicas(1).iter().for_each(|replica| replica.group().want(1, wanted.clone(), Vec::new()));
    sleep(Duration::from_secs(30)).await;
    assert_eq!((cluster.leader(1).await, cluster.find(rawdoc! {}).await.len()), (id, 3000));
}

#[tokio::test(start_paused = true)]
async fn a_stopped_replica_opens_again_with_all_that_it_had() {
    let cluster = Cluster::start_with(2, &[1], Default::default()).await;
    cluster.insert(&retry(0, 1), &bulky(0..3000)).await;
    let bump = increment(rawdoc! { "_id": 1 });
    let first = cluster.run(&retry(1, 1), 1, &bump).await;
    let node = cluster.node(1);
    node.shards[&1].stop().await;
    cluster.open(&node, 1).await;
    assert_eq!(cluster.run(&retry(1, 1), 1, &bump).await, first);
    assert_eq!(cluster.find(rawdoc! { "n": 0 }).await.len(), 2999);
}
