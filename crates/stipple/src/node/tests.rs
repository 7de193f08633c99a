//! Founding and rejoining, on simulated machines.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use stipple_access::{Credential, Name};
use stipple_document::{Code, Value};
use stipple_host::{Disk, Host, MemoryDisk};
use stipple_proto::NodeRecord;
use stipple_replica::{Fault, MemoryLog};
use stipple_rpc::{MemoryCluster, NodeId};
use tokio::time::sleep;

use super::Node;
use crate::topology::{FirstAdministrator, Topology};

const A_WHILE: Duration = Duration::from_secs(30);

struct Fixture {
    topology: Topology,
    network: MemoryCluster,
    folders: BTreeMap<NodeId, (MemoryDisk, Arc<MemoryLog>)>,
    nodes: BTreeMap<NodeId, Arc<Node>>,
    starts: u64,
}

impl Fixture {
    async fn with(nodes: &[NodeId]) -> Self {
        let topology = Topology::parse(&Topology::generate("a", 1, 3, 4000).unwrap()).unwrap();
        let (network, folders, running) = Default::default();
        let mut fixture = Self { topology, network, folders, nodes: running, starts: 0 };
        fixture.start(nodes).await.unwrap();
        fixture
    }

    async fn start(&mut self, nodes: &[NodeId]) -> Result<(), Fault> {
        self.launch(nodes).await?;
        sleep(A_WHILE).await;
        Ok(())
    }

    async fn launch(&mut self, nodes: &[NodeId]) -> Result<(), Fault> {
        for &id in nodes {
            let (disk, log) =
                self.folders.entry(id).or_insert_with(|| (MemoryDisk::default(), MemoryLog::new())).clone();
            self.starts += 1;
            let host = Host::simulated(disk, self.starts);
            self.nodes.insert(id, Node::start(host.clone(), self.network.join(id, host), log, &self.topology).await?);
        }
        Ok(())
    }

    fn crash(&mut self, id: NodeId) {
        self.network.crash(id);
        self.nodes.remove(&id);
    }

    fn wipe(&mut self, id: NodeId) {
        self.crash(id);
        self.folders.remove(&id);
    }

    fn record(&self, id: NodeId) -> Arc<NodeRecord> {
        self.nodes[&id].record.get()
    }

    /// For each replica that the node holds, whether it is one that the cluster was founded with.
    fn founded(&self, id: NodeId) -> Vec<bool> {
        self.record(id).replicas.values().map(|held| held.incarnation == 0).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn founding_waits_for_every_founder() {
    let mut fixture = Fixture::with(&[1, 2]).await;
    assert_eq!((&fixture.record(1).charter, &fixture.record(2).charter), (&None, &None));
    fixture.start(&[3]).await.unwrap();
    assert!((1..=3).all(|id| fixture.founded(id) == [true, true]));
}

#[tokio::test(start_paused = true)]
async fn a_founder_that_hears_of_the_cluster_late_is_not_taken_for_wiped() {
    let mut fixture = Fixture::with(&[1, 2]).await;
    sleep(Duration::from_millis(20)).await;
    fixture.launch(&[3]).await.unwrap();
    fixture.nodes[&1].record.wait_until(|record| record.charter.is_some()).await;
    fixture.crash(3);
    sleep(A_WHILE).await;
    fixture.launch(&[3]).await.unwrap();
    assert_eq!(fixture.record(3).charter, None);
    fixture.nodes[&3].record.wait_until(|record| record.charter.is_some()).await;
    let unmade = NodeRecord { replicas: Default::default(), ..NodeRecord::clone(&fixture.record(3)) };
    assert_eq!(fixture.nodes[&3].incarnations(&unmade), [(0, 0), (1, 0)].into());
    sleep(A_WHILE).await;
    assert_eq!(fixture.founded(3), [true, true]);
}

#[tokio::test(start_paused = true)]
async fn a_wiped_node_gets_new_replicas() {
    let mut fixture = Fixture::with(&[1, 2, 3]).await;
    for id in 1..=3 {
        fixture.wipe(id);
        fixture.start(&[id]).await.unwrap();
        assert_eq!(fixture.founded(id), [false, false]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wiped_majority_neither_founds_a_second_cluster_nor_outvotes_the_last_copy() {
    let mut fixture = Fixture::with(&[1, 2, 3]).await;
    let charter = fixture.record(3).charter.clone();
    fixture.wipe(1);
    fixture.wipe(2);
    fixture.crash(3);
    fixture.start(&[1, 2]).await.unwrap();
    assert_eq!(fixture.record(1).charter, None);
    fixture.start(&[3]).await.unwrap();
    assert_eq!(fixture.record(1).charter, charter);
    assert_eq!([1, 2, 3].map(|id| fixture.founded(id)), [vec![], vec![], vec![true, true]]);
}

#[tokio::test(start_paused = true)]
async fn either_copy_of_the_record_is_enough_and_mends_the_other() {
    let mut fixture = Fixture::with(&[1, 2, 3]).await;
    let disk = fixture.folders[&2].0.clone();
    let damage = |name| disk.overwrite(Path::new(name), |bytes| bytes[20] ^= 1);
    for name in ["node", "node.copy"] {
        fixture.crash(2);
        damage(name);
        fixture.start(&[2]).await.unwrap();
        assert_eq!(fixture.founded(2), [true, true]);
    }
    fixture.crash(2);
    damage("node");
    disk.remove(Path::new("node.copy")).unwrap();
    assert!(fixture.start(&[2]).await.unwrap_err().to_string().contains("neither node nor node.copy"));
}

#[tokio::test(start_paused = true)]
async fn a_router_is_ready_from_the_founding_until_it_begins_to_stop() {
    let mut fixture = Fixture::with(&[1, 2]).await;
    let node = fixture.nodes[&1].clone();
    let router = node.router().unwrap();
    assert!(!router.is_ready().await);
    fixture.start(&[3]).await.unwrap();
    assert!(router.is_ready().await);
    assert!(!tokio::join!(biased; node.stop_gracefully(), router.is_ready()).1);
}

#[tokio::test(start_paused = true)]
async fn a_router_that_cannot_confirm_the_accounts_stops_trusting_them() {
    let mut fixture = Fixture::with(&[]).await;
    let (name, credential) = (Name::new("admin", "ada").unwrap(), Credential::new("secret").unwrap());
    fixture.topology.logins = true;
    fixture.topology.first_administrator = Some(FirstAdministrator { name, credential });
    fixture.start(&[1, 2, 3]).await.unwrap();
    let (router, peer) = (fixture.nodes[&1].router().unwrap().clone(), ([127, 0, 0, 1], 1).into());
    let mut caller = router.caller(peer, Some(router.log_in(peer, "admin", "ada", "secret").await.unwrap()));
    let mut error = async || {
        let reply = caller.run(bson::rawdoc! {"startSession": 1, "$db": "admin"}.into_bytes().into()).await;
        reply.as_doc().get("code").and_then(Value::to_i64)
    };
    [2, 3].into_iter().for_each(|id| fixture.crash(id));
    sleep(Duration::from_secs(25)).await;
    assert_eq!(error().await, None);
    sleep(Duration::from_secs(7)).await;
    assert_eq!(error().await, Some(Code::HostUnreachable.0.into()));
    assert_eq!(router.log_in(peer, "admin", "ada", "secret").await.unwrap_err().code, Code::HostUnreachable);
    fixture.start(&[2]).await.unwrap();
    assert_eq!(error().await, None);
}
