//! A cluster grows, shrinks and restarts while it serves.

use std::process::Stdio;

use bson::{Document, doc};
use stipple::topology::{PORT_SPAN, Topology};
use stipple_client::{Client, Collection, ShardKey};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

const RESIDENTS: i32 = 40_000;

/// Enough small chunks for five shards to even out.
async fn populate(client: &Client) -> (Collection, Vec<Document>) {
    let residents: Vec<_> =
        (0..RESIDENTS).map(|id| doc! {"_id": id, "height": id % 977, "note": "x".repeat(60)}).collect();
    let points = client.collection("residents", "points");
    points.shard(&ShardKey::hashed("_id")).await.unwrap();
    let small_chunks = doc! {"configureCollectionBalancing": "residents.points", "chunkSize": 0.015};
    client.driver().database("admin").run_command(small_chunks).await.unwrap();
    points.driver().insert_many(&residents).await.unwrap();
    (points, residents)
}

async fn assert_even(points: &Collection, shards: usize) {
    eventually("the shards are within 10% of even", async || {
        let held: Vec<_> = points.stats().await.unwrap().shards.values().map(|shard| shard.documents as f64).collect();
        let share = f64::from(RESIDENTS) / shards as f64;
        held.iter().filter(|held| (*held - share).abs() <= share / 10.0).count() == shards
    })
    .await;
}

/// The nodes that `cluster status` lists as a group's replicas.
pub fn holders<'a>(status: &'a str, group: &str) -> Vec<&'a str> {
    let row = status.lines().find(|line| line.starts_with(&format!("{group} "))).expect("the group is listed");
    row.rsplit("  ").next().unwrap().split(", ").collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn three_shards_grow_to_five_and_shrink_back_under_load() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    let (points, residents) = populate(&client).await;
    let writers = Writers::start(&hashed(&client, "busy", &[]).await).await;
    let first_port = cluster.topology().first_port();

    for node in ["n4", "n5"] {
        cluster.add_node(node).await;
    }
    assert!(cluster.run("add-shard", &[]).await.contains("shard4 is serving"));
    assert!(cluster.run("add-shard", &[]).await.contains("shard5 is serving"));
    assert_even(&points, 5).await;
    let status = cluster.settle().await;
    for node in cluster.topology().nodes() {
        let held = (1..=5).filter(|shard| holders(&status, &format!("shard{shard}")).contains(&&*node.name)).count();
        assert!((2..=4).contains(&held), "{status}");
        assert!((first_port..first_port + PORT_SPAN).contains(&node.peer_address().unwrap().port()));
    }
    assert!(find(&points, doc! {}).await == residents);

    // An unsharded collection has to leave its shard too.
    let primary = doc! {"enableSharding": "plain", "primaryShard": "shard5"};
    client.driver().database("admin").run_command(primary).await.unwrap();
    let plain = Writers::start(&client.collection("plain", "points")).await;
    cluster.run("remove-shard", &["shard5", "--no-wait"]).await;
    cluster.run("remove-shard", &["shard5"]).await;
    cluster.run("remove-shard", &["shard4"]).await;
    // One of the founders goes, and with it a replica of the config server and a router that is in use.
    for node in ["n5", "n1"] {
        cluster.remove_node(node).await;
        writers.make_progress().await;
    }
    assert_even(&points, 3).await;
    let status = cluster.settle().await;
    for group in ["config", "shard1", "shard2", "shard3"] {
        assert_eq!(holders(&status, group), ["n2", "n3", "n4"], "{status}");
    }
    assert_eq!(Vec::from_iter(cluster.topology().nodes().iter().map(|node| &node.name)), ["n2", "n3", "n4"]);
    assert_eq!(client.list_shards().await.unwrap().len(), 3);
    assert_eq!((writers.audit().await, plain.audit().await), (vec![], vec![]));

    // The topology and the nodes' own records are enough to start again.
    for step in [Cluster::kill, Cluster::start_node] {
        ["n2", "n3", "n4"].into_iter().for_each(|node| step(&mut cluster, node));
    }
    assert!(find(&cluster.client().await.collection("residents", "points"), doc! {}).await == residents);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_rolling_restart_fails_no_request() {
    let mut cluster = Cluster::start();
    let client = cluster.client().await;
    let writers = Writers::start(&hashed(&client, "rolling", &[]).await).await;
    let documents: Vec<_> = (0..1000).map(|id| doc! {"_id": id}).collect();
    let still = hashed(&client, "still", &documents).await;
    let is_restarting = std::cell::Cell::new(true);
    let reader = async {
        while is_restarting.get() {
            // This is more than a first batch, so every read has a cursor open for a while.
            assert!(find(&still, doc! {}).await == documents);
        }
    };
    let restarts = async {
        for node in NODES {
            writers.make_progress().await;
            cluster.terminate(node).await;
            writers.make_progress().await;
            cluster.start_node(node);
            cluster.settle().await;
        }
        is_restarting.set(false);
    };
    tokio::join!(reader, restarts);
    assert_eq!(writers.audit().await, Vec::<String>::new());
}

#[tokio::test]
async fn a_change_that_risks_data_is_refused() {
    let mut cluster = Cluster::start();
    cluster.settle().await;
    let topology = || std::fs::read_to_string(cluster.directory().join("cluster.toml")).unwrap();
    let before = topology();
    for (command, name, cause) in [
        ("remove-node", "n9", "n9"),
        ("remove-shard", "shard9", "shard9"),
        ("remove-shard", "config", "config"),
        ("remove-node", "n3", "n3"),
    ] {
        let errors = fails(cluster.command(command).arg(name));
        assert!(errors.lines().count() == 1 && errors.contains(cause), "{errors}");
    }
    assert_eq!(topology(), before);
    assert!(fails(cluster.command("add-node").arg("../n4")).contains("a name has only"));

    cluster.run("remove-shard", &["shard3"]).await;
    cluster.run("remove-shard", &["shard2"]).await;
    assert!(fails(cluster.command("remove-shard").arg("shard1")).contains("last"));

    cluster.kill("n2");
    cluster.kill("n3");
    // The config leader refuses by itself until it notices that it is alone.
    let refusal = || fails(cluster.command("remove-node").arg("n1"));
    eventually("the nodes that are down are named", async || refusal().contains("n1 is up; n2 is down; n3 is down"))
        .await;
}

#[tokio::test]
async fn cluster_up_starts_a_node_that_is_added_and_lets_go_of_one_that_is_removed() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let command = |name: &str| {
        let mut command = stipple();
        command.args(["cluster", name]).arg(directory.path());
        command
    };
    succeeds(command("init").args(["--shards", "1", "--replicas", "1", "--port", &ports.first.to_string()]));
    let mut up = tokio::process::Command::from(command("up"));
    let mut up = up.stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut events = BufReader::new(up.stderr.take().unwrap()).lines();
    let connect = async || Client::connect(&Topology::read(directory.path()).unwrap().uri()).await.unwrap();
    connect().await.collection("moved", "points").driver().insert_one(doc! {"_id": 7}).await.unwrap();

    assert!(succeeds(&mut command("add-node")).contains("n2 is serving"));
    assert_eq!(events.next_line().await.unwrap().unwrap(), "node n2 has started");
    for _ in 0..2 {
        assert!(succeeds(command("remove-node").arg("n1")).contains("Removed n1"));
    }
    assert_eq!(events.next_line().await.unwrap().unwrap(), "node n1 was stopped or removed");
    assert_eq!(ids(&find(&connect().await.collection("moved", "points"), doc! {}).await), [7]);
    assert!(fails(command("remove-node").arg("n2")).contains("n2"));
}
