//! Nodes and shards come and go, and replicas are rebuilt, with real Raft groups and real shards.

use std::cell::Cell;
use std::time::Duration;

use bson::rawdoc;
use stipple_document::Code;
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::*;
use tokio::time::{Instant, sleep};

use super::cluster::{Cluster, POINTS, member};

async fn three_nodes() -> Cluster {
    Cluster::start(&[&[1, 2, 3], &[1, 2, 3], &[2, 3, 1], &[3, 1, 2]]).await
}

fn remove_node(name: &str, request_id: u64) -> Kind {
    Kind::RemoveNode(RemoveNode { name: name.into(), request_id })
}

fn remove_shard(name: &str, request_id: u64) -> Kind {
    Kind::RemoveShard(RemoveShard { name: name.into(), request_id })
}

/// How many groups each node holds, and how many shards it leads.
fn shares(status: &ClusterStatus) -> (Vec<usize>, Vec<usize>) {
    let share = |node: &NodeStatus| {
        let id = node.member.as_ref().unwrap().id;
        let held = status.groups.iter().filter(|group| group.replicas.iter().any(|replica| replica.node == id));
        (held.count(), status.groups[1..].iter().filter(|group| group.leader == Some(id)).count())
    };
    status.nodes.iter().map(share).unzip()
}

impl Cluster {
    async fn add_node(&self, id: u64) {
        self.ask(Kind::AddNode(AddNode { node: Some(member(id)) })).await;
        self.launch(id, None);
    }

    async fn add_shard(&self, request_id: u64) -> String {
        let added = self.ask(Kind::AddShard(AddShard { request_id, ..Default::default() })).await;
        let Some(Answer::Shard(shard)) = added else { panic!() };
        shard.name
    }

    async fn removal(&self, request: Kind) -> Removal {
        let Some(Answer::Removal(removal)) = self.ask(request).await else { panic!() };
        removal
    }

    async fn complete(&self, request: fn(&str, u64) -> Kind, name: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.removal(request(name, self.fresh_id())).await.state() != RemovalState::Completed {
            assert!(Instant::now() < deadline, "{:#?}", self.status().await.work);
            sleep(Duration::from_millis(250)).await;
        }
    }

    fn incarnations(&self, node: u64) -> Vec<u32> {
        self.replicas(node).statuses().iter().map(|status| stipple_rpc::incarnation_of(status.replica)).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_under_load_grows_evens_out_and_shrinks_back() {
    let cluster = three_nodes().await;
    cluster.shard(POINTS, rawdoc! { "_id": "hashed" }).await;
    cluster.insert(POINTS, 0..20_000).await;
    let (total, is_done) = (Cell::new(20_000), Cell::new(false));
    let load = async {
        while !is_done.get() {
            cluster.insert(POINTS, total.get()..total.get() + 10).await;
            total.set(total.get() + 10);
            sleep(Duration::from_millis(100)).await;
        }
    };
    let operate = async {
        for id in [4, 5] {
            cluster.add_node(id).await;
            assert_eq!(cluster.add_shard(id).await, format!("shard{id}"));
        }
        let status = cluster.settle().await;
        let (held, led) = shares(&status);
        assert!(held.iter().all(|count| (3..=4).contains(count)) && led == [1; 5], "{held:?} {led:?}");
        let counts: Vec<_> = status.groups[1..].iter().map(|shard| shard.documents).collect();
        assert!(counts.iter().max().unwrap() * 10 < counts.iter().min().unwrap() * 11, "{counts:?}");
        // The founders go, so the config server moves too.
        futures_util::future::join_all(["shard1", "shard4"].map(|name| cluster.complete(remove_shard, name))).await;
        futures_util::future::join_all(["n1", "n2"].map(|name| cluster.complete(remove_node, name))).await;
        is_done.set(true);
    };
    tokio::join!(load, operate);
    assert!(cluster.replicas(1).statuses().is_empty() && cluster.replicas(2).statuses().is_empty());
    [1, 2].into_iter().for_each(|node| cluster.crash(node));
    sleep(Duration::from_secs(5)).await;
    assert_eq!(shares(&cluster.settle().await), (vec![4; 3], vec![1; 3]));
    cluster.assert_even(&[2, 3, 5], total.get() as u64).await;
}

#[tokio::test(start_paused = true)]
async fn a_removed_shard_hands_on_everything_while_the_balancer_is_stopped() {
    let cluster = Cluster::start(&[&[1, 2, 3], &[4], &[5]]).await;
    cluster.shard(POINTS, rawdoc! { "_id": 1 }).await;
    cluster.is_compliant(Some(false)).await;
    cluster.shard("db.jumbo", rawdoc! { "same": 1 }).await;
    cluster.shard("db.empty", rawdoc! { "_id": "hashed" }).await;
    cluster.ask(Kind::CreateCollection(CreateCollection { namespace: "db.plain".into(), ..Default::default() })).await;
    let filled = [POINTS, "db.jumbo", "db.plain"];
    for namespace in filled {
        cluster.insert(namespace, 0..2000).await;
    }
    sleep(Duration::from_secs(1)).await;
    let chunks = cluster.routes(POINTS).await.chunks.chunk_count() as u64 + 2;
    let started = Removal { chunks, collections: 1, databases: vec!["db".into()], ..Default::default() };
    assert_eq!(cluster.removal(remove_shard("shard1", 1)).await, started);
    assert_eq!(cluster.removal(remove_shard("shard1", 1)).await.state(), RemovalState::Started);
    assert_eq!(cluster.removal(remove_shard("shard1", 2)).await.state(), RemovalState::Ongoing);
    assert_eq!(cluster.try_ask(remove_shard("shard2", 3)).await, Err(Code::IllegalOperation));
    assert_eq!(cluster.try_ask(remove_shard("config", 3)).await, Err(Code::ShardNotFound));
    cluster.crash(1);
    cluster.complete(remove_shard, "shard1").await;
    for namespace in filled {
        // A retry finds its record, where a new write would find duplicates.
        cluster.insert(namespace, 0..2000).await;
    }
    cluster.assert_even(&[2], 6000).await;
    let databases = vec![DatabaseInfo { name: "db".into(), primary_shard: 2 }];
    let listed = cluster.ask(Kind::ListDatabases(ListDatabases {})).await;
    assert_eq!(listed, Some(Answer::Databases(DatabaseList { databases })));
    cluster.ask(Kind::DropCollection(DropCollection { collection_id: 1 })).await;
    assert_eq!([cluster.add_shard(7).await, cluster.add_shard(7).await], ["shard3"; 2]);
}

#[tokio::test(start_paused = true)]
async fn the_trash_gives_way_only_to_a_lasting_shortage_of_disk() {
    let cluster = three_nodes().await;
    cluster.shard(POINTS, rawdoc! { "_id": "hashed" }).await;
    cluster.ask(Kind::DropCollection(DropCollection { collection_id: 1 })).await;
    for (seconds, kept) in [(5, 1), (25, 0)] {
        cluster.set_short(2, true).await;
        sleep(Duration::from_secs(seconds)).await;
        cluster.set_short(2, false).await;
        sleep(Duration::from_secs(5)).await;
        let Some(Answer::Trash(trash)) = cluster.ask(Kind::ListTrash(ListTrash {})).await else { panic!() };
        assert_eq!(trash.collections.len(), kept);
    }
}

#[tokio::test(start_paused = true)]
async fn wiped_stopped_and_damaged_replicas_are_rebuilt_at_once() {
    let cluster = three_nodes().await;
    cluster.shard(POINTS, rawdoc! { "_id": "hashed" }).await;
    cluster.insert(POINTS, 0..9000).await;
    cluster.launch(1, None);
    cluster.settle().await;
    cluster.replicas(2).group(0).unwrap().stop("a sync failed");
    [2, 3].into_iter().for_each(|node| _ = cluster.replicas(node).group(2).unwrap().note_damage("a bad checksum"));
    sleep(Duration::from_secs(2)).await;
    assert_eq!(shares(&cluster.settle().await), (vec![4; 3], vec![1; 3]));
    let rebuilt = |node| cluster.incarnations(node).into_iter().map(|number| number > 0).collect::<Vec<_>>();
    assert_eq!([1, 2, 3].map(rebuilt), [[true; 4], [true, false, true, false], [false, false, true, false]]);
    cluster.crash(3);
    sleep(Duration::from_secs(5)).await;
    cluster.assert_even(&[1, 2, 3], 9000).await;
}

#[tokio::test(start_paused = true)]
async fn a_dead_node_is_replaced_after_the_set_time_and_tidied_when_it_returns() {
    let cluster = three_nodes().await;
    cluster.ask(Kind::SetDeadNodeTime(SetDeadNodeTime { seconds: 20 })).await;
    assert_eq!(cluster.try_ask(remove_node("n3", 1)).await, Err(Code::IllegalOperation));
    assert_eq!(cluster.try_ask(remove_node("n9", 1)).await, Err(Code::NodeNotFound));
    cluster.network.isolate(3);
    sleep(Duration::from_secs(5)).await;
    cluster.add_node(4).await;
    sleep(Duration::from_secs(10)).await;
    let status = cluster.status().await;
    assert_eq!((shares(&status).0, status.nodes[2].alive), (vec![4, 4, 4, 0], false));
    assert_eq!(status.groups[1].replicas[2].state(), ReplicaState::Down);
    assert_eq!(shares(&cluster.settle().await), (vec![4, 4, 0, 4], vec![1, 1, 0, 1]));
    cluster.network.heal();
    sleep(Duration::from_secs(5)).await;
    assert_eq!(shares(&cluster.settle().await).0, [3; 4]);
    assert!(!cluster.incarnations(3).contains(&0));
}
