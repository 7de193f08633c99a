//! `kill -9` loses nothing that was acknowledged.

use bson::spec::BinarySubtype;
use bson::{Binary, doc};
use stipple_client::GeoNear;

use crate::harness::*;

/// Each node in turn, so the leader of every group dies at least once.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn writes_go_on_when_a_leader_is_killed() {
    let mut cluster = Cluster::start();
    let points = hashed(&cluster.client().await, "failover", &[]).await;
    let writers = Writers::start(&points).await;
    for node in NODES {
        writers.make_progress().await;
        cluster.kill(node);
        writers.make_progress().await;
        cluster.start_node(node);
    }
    writers.audit().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn everything_survives_the_death_of_every_node() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    client.stop_balancer().await.unwrap();
    let places = ranged(&client, "places", "_id", &[10_000]).await;
    places.create_2d_index("Loc", [0.0, 20_000.0]).await.unwrap();
    places.driver().insert_many((0..20_000).map(|id| doc! {"_id": id, "Loc": [id, 5]})).await.unwrap();
    places.driver().delete_many(doc! {"_id": {"$gte": 9000, "$lt": 11_000}}).await.unwrap();
    let before = find(&places, doc! {}).await;
    let writers = Writers::start(&hashed(&client, "busy", &[]).await).await;
    for _ in 0..2 {
        writers.make_progress().await;
        NODES.iter().for_each(|node| cluster.kill(node));
        NODES.iter().for_each(|node| cluster.start_node(node));
    }
    writers.make_progress().await;
    writers.audit().await;

    let client = cluster.client().await;
    let places = client.collection("places", "points");
    assert!(find(&places, doc! {}).await == before);
    let nearest = places.geo_near(&GeoNear::new([10_000.0, 5.0], 2)).await.unwrap();
    assert_eq!(ids(nearest.iter().map(|neighbour| &neighbour.document)), [11_000, 8999]);
    assert_eq!(client.balancer_status().await.unwrap().mode, "off");
}

#[tokio::test]
async fn a_replica_that_fell_behind_the_log_catches_up_by_snapshot() {
    let mut cluster = Cluster::start();
    let points = cluster.client().await.collection("lag", "points");
    points.driver().insert_one(doc! {"_id": -1}).await.unwrap();
    cluster.kill("n3");

    // Random bytes do not compress, so these outgrow the log that a leader keeps for a straggler.
    let document = |id: i32| {
        let mut bytes = vec![0; 100_000];
        fastrand::Rng::with_seed(id as u64).fill(&mut bytes);
        doc! {"_id": id, "noise": Binary { subtype: BinarySubtype::Generic, bytes }}
    };
    let points = cluster.client().await.collection("lag", "points");
    for batch in 0..30 {
        points.driver().insert_many((batch * 50..batch * 50 + 50).map(document)).await.unwrap();
    }
    // n3 stopped within the first few entries, and each batch is at least one more.
    let has_cut = |node: &str| {
        let log = cluster.log(node);
        let cuts = log.lines().filter(|line| line.contains("cut the log") && !line.contains("group=0"));
        cuts.filter_map(|line| line.rsplit_once("base=")?.1.parse().ok()).any(|base: u64| base >= 20)
    };
    eventually("the others cut their logs", async || has_cut("n1") && has_cut("n2")).await;
    cluster.start_node("n3");
    eventually("n3 installs a snapshot", async || cluster.log("n3").contains("installed a snapshot")).await;

    // This write is on n1 and n3 alone. With n1 gone only n3 can lead, so the last reads come from its copy.
    cluster.kill("n2");
    cluster.client().await.collection("lag", "points").driver().delete_one(doc! {"_id": -1}).await.unwrap();
    cluster.kill("n1");
    cluster.start_node("n2");
    let points = cluster.client().await.collection("lag", "points");
    assert!(find(&points, doc! {}).await.into_iter().eq((0..1500).map(document)));
}
