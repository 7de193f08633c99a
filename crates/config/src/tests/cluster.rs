//! Nodes with real replicas and shards, which do no more than the contract of `NodeReport` asks, and a client.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use parking_lot::Mutex;
use stipple_document::Code;
use stipple_host::{Host, MemoryDisk};
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::*;
use stipple_replica::{MemoryLog, Replicas};
use stipple_rpc::{CONFIG_GROUP, Error, GroupClient, GroupId, MemoryCluster, Network, NodeId, ReplicaId};
use stipple_shard::Shard;
use stipple_store::Cache;
use tokio::time::sleep;

use crate::placement::{founding, id_of, wanted};
use crate::{ConfigServer, Routes};

pub const POINTS: &str = "db.points";
pub const CHUNK_BYTES: u64 = 16 << 10;
const CLIENT_NODE: NodeId = 99;

/// A node keeps nothing across a crash, so to start it again is to wipe it.
struct Node {
    host: Host,
    network: Arc<dyn Network>,
    replicas: Replicas,
    folder: u64,
    held: BTreeMap<GroupId, ReplicaId>,
    shards: BTreeMap<GroupId, Arc<Shard>>,
    /// Stands in for the gossip by which real nodes follow a config server that has moved.
    newest: Arc<Mutex<Members>>,
    tally: Arc<Mutex<Tally>>,
}

/// What the shards have told the config server.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub surveyed_pieces: usize,
    pub largest_survey: usize,
    pub usages: usize,
}

struct TalliedShard(Arc<Shard>, Arc<Mutex<Tally>>);

impl stipple_rpc::Service for TalliedShard {
    type Request = ShardRequest;

    async fn handle(self: Arc<Self>, request: ShardRequest) -> Result<ShardResponse, stipple_rpc::Error> {
        let response = self.0.clone().handle(request).await?;
        let mut tally = self.1.lock();
        match &response.kind {
            Some(shard_response::Kind::Survey(survey)) => {
                tally.surveyed_pieces += survey.pieces.len();
                tally.largest_survey = tally.largest_survey.max(survey.pieces.len());
            }
            Some(shard_response::Kind::Usage(usage)) => tally.usages += usage.collections.len(),
            _ => {}
        }
        Ok(response)
    }
}

fn learn(network: &dyn Network, members: &Members) {
    members.groups.iter().for_each(|group| network.directory().set(group.id, group.nodes.clone()));
}

impl Node {
    async fn obey(&mut self, members: &Members, founds: bool) {
        let node = self.network.node();
        learn(&*self.network, members);
        for (id, replica) in self.held.clone() {
            if !members
                .groups
                .iter()
                .any(|group| group.id == id && group.replicas.iter().any(|it| id_of(it) == replica))
            {
                if let Some(shard) = self.shards.remove(&id) {
                    shard.stop().await;
                }
                self.replicas.delete(id).await.unwrap();
                let deleted = if id == CONFIG_GROUP {
                    ConfigServer::delete(&self.host).await
                } else {
                    Shard::delete(&self.host, id).await
                };
                deleted.unwrap();
                self.held.remove(&id);
            }
        }
        for group in &members.groups {
            let Some(own) = group.replicas.iter().find(|replica| replica.node == node) else { continue };
            if !self.held.contains_key(&group.id) && (founds || own.incarnation != 0 && own.folder == self.folder) {
                let founders: Vec<_> =
                    group.replicas.iter().filter(|it| it.founder && own.founder).map(id_of).collect();
                self.replicas.create(group.id, id_of(own), &founders).await.unwrap();
                let (host, network) = (self.host.clone(), self.network.clone());
                if group.id == CONFIG_GROUP {
                    ConfigServer::start(host, network, &self.replicas, members.clone()).await.unwrap();
                } else {
                    let (cache, limits) = (Cache::new(1 << 24), Default::default());
                    let shard = Shard::start(host, network, &self.replicas, &cache, group.id, limits).await;
                    let tallied = TalliedShard(shard.unwrap(), self.tally.clone());
                    self.shards.insert(group.id, tallied.0.clone());
                    self.network.services().register(group.id, Arc::new(tallied));
                }
                self.held.insert(group.id, id_of(own));
            }
            if let Some(running) = self.replicas.group(group.id) {
                running.want(members.version, wanted(group).map(id_of).collect(), Vec::new());
                group.replicas.iter().for_each(|replica| running.want_audit(replica.audit));
            }
        }
    }

    async fn run(mut self, seed: Option<Members>) {
        if let Some(seed) = seed {
            self.obey(&Members { version: 0, ..seed }, true).await;
        }
        let (node, mut members_version) = (self.network.node(), 0);
        let last_report = Arc::new(LastReport::default());
        self.network.services().register(CONFIG_GROUP, last_report.clone());
        loop {
            learn(&*self.network, &self.newest.lock());
            let (folder, replicas, short_of_disk) = (self.folder, self.replicas.statuses(), self.host.space.is_low());
            let report = NodeReport {
                node,
                folder,
                members_version,
                replicas,
                short_of_disk,
                room_bytes: u64::MAX,
                ..Default::default()
            };
            *last_report.0.lock() = report.clone();
            let request = ConfigRequest { kind: Some(Kind::Report(report)) };
            let config = GroupClient::of(self.network.clone(), CONFIG_GROUP);
            match config.call_within(request, Duration::from_secs(1)).await.map(|reply| reply.response.kind) {
                Ok(Some(Answer::Members(members))) => {
                    members_version = members.version;
                    if self.newest.lock().version < members.version {
                        *self.newest.lock() = members.clone();
                    }
                    self.obey(&members, false).await;
                }
                Ok(_) => {}
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

#[derive(Default)]
struct LastReport(Mutex<NodeReport>);

impl stipple_rpc::Service for LastReport {
    type Request = MembershipRequest;

    async fn handle(self: Arc<Self>, _: MembershipRequest) -> Result<MembershipResponse, stipple_rpc::Error> {
        Ok(MembershipResponse { report: Some(self.0.lock().clone()), ..Default::default() })
    }
}

pub struct Cluster {
    pub network: MemoryCluster,
    client: Arc<dyn Network>,
    newest: Arc<Mutex<Members>>,
    nodes: Mutex<BTreeMap<NodeId, (Host, Replicas)>>,
    last_id: AtomicU64,
    tally: Arc<Mutex<Tally>>,
}

/// Rows of a hundred points, from south to north.
pub fn location(id: i32) -> [f64; 2] {
    [f64::from(id % 100) / 1000.0 + 9.03, f64::from(id / 100) / 1000.0 + 47.01]
}

pub fn member(id: NodeId) -> NodeMember {
    let (name, peer_address) = (format!("n{id}"), format!("n{id}:1"));
    NodeMember { id, name, peer_address, holds_config: true, holds_shards: true, ..Default::default() }
}

impl Cluster {
    /// Takes the nodes of each group, the config server first.
    pub async fn start(groups: &[&[NodeId]]) -> Self {
        let ids = 1..=groups.concat().into_iter().max().unwrap();
        let group = |(id, nodes): (u32, &&[NodeId])| GroupMember {
            id,
            name: if id == CONFIG_GROUP { "config".to_owned() } else { format!("shard{id}") },
            nodes: nodes.to_vec(),
            ..Default::default()
        };
        let holds_shards = |id| groups[1..].iter().any(|nodes| nodes.contains(&id));
        let nodes = ids.clone().map(|id| NodeMember { holds_shards: holds_shards(id), ..member(id) }).collect();
        let seed = founding(Members { nodes, groups: (0..).zip(groups).map(group).collect(), ..Default::default() });
        let network = MemoryCluster::default();
        let client = network.join(CLIENT_NODE, Host::simulated(MemoryDisk::default(), CLIENT_NODE));
        let (nodes, last_id, tally) = Default::default();
        let cluster = Self { network, client, newest: Arc::new(Mutex::new(seed.clone())), nodes, last_id, tally };
        ids.for_each(|id| cluster.launch(id, Some(seed.clone())));
        cluster.settle().await;
        cluster
    }

    pub fn fresh_id(&self) -> u64 {
        self.last_id.fetch_add(1, Relaxed) + 1000
    }

    /// Starts a node with an empty folder.
    pub fn launch(&self, id: NodeId, seed: Option<Members>) {
        let folder = self.fresh_id();
        let host = Host::simulated(MemoryDisk::default(), folder);
        let network = self.network.join(id, host.clone());
        let replicas = Replicas::start(host.clone(), network.clone(), MemoryLog::new());
        self.nodes.lock().insert(id, (host.clone(), replicas.clone()));
        let (held, shards, newest) = (BTreeMap::new(), BTreeMap::new(), self.newest.clone());
        let tally = self.tally.clone();
        host.spawn(Node { host: host.clone(), network, replicas, folder, held, shards, newest, tally }.run(seed));
    }

    /// The tally since it was last taken, once this many more seconds have passed.
    pub async fn tally_after(&self, seconds: u64) -> Tally {
        sleep(Duration::from_secs(seconds)).await;
        std::mem::take(&mut self.tally.lock())
    }

    pub fn wall_seconds(&self) -> u64 {
        self.nodes.lock()[&1].0.clock.wall().as_secs()
    }

    pub fn crash(&self, id: NodeId) {
        self.network.crash(id);
    }

    pub fn replicas(&self, id: NodeId) -> Replicas {
        self.nodes.lock()[&id].1.clone()
    }

    pub async fn set_short(&self, id: NodeId, is_short: bool) {
        let space = self.nodes.lock()[&id].0.space.clone();
        space.set_headroom_bytes(if is_short { u64::MAX } else { 0 });
        space.refresh();
        sleep(Duration::from_secs(2)).await;
    }

    fn group(&self, id: GroupId) -> GroupClient {
        learn(&*self.client, &self.newest.lock());
        GroupClient::of(self.client.clone(), id)
    }

    /// A refusal is returned as its code.
    pub async fn try_ask(&self, kind: Kind) -> Result<Option<Answer>, Code> {
        match self.group(CONFIG_GROUP).call(ConfigRequest { kind: Some(kind) }).await {
            Ok(reply) => Ok(reply.response.kind),
            Err(Error::Failure { code, .. }) => Err(Code(code)),
            Err(error) => panic!("{error}"),
        }
    }

    pub async fn ask(&self, kind: Kind) -> Option<Answer> {
        self.try_ask(kind.clone()).await.unwrap_or_else(|code| panic!("{kind:?} is refused with {code:?}"))
    }

    pub async fn status(&self) -> ClusterStatus {
        let Some(Answer::Status(status)) = self.ask(Kind::GetStatus(GetStatus {})).await else { panic!() };
        status
    }

    /// Waits until nothing is in progress.
    pub async fn settle(&self) -> ClusterStatus {
        for _ in 0..120 {
            sleep(Duration::from_millis(500)).await;
            let status = self.status().await;
            if status.work.is_empty() {
                return status;
            }
        }
        panic!("{:#?}", self.status().await.work)
    }

    pub async fn shard(&self, namespace: &str, key: RawDocumentBuf) {
        let (namespace, shard_key) = (namespace.into(), key.into_bytes().into());
        self.ask(Kind::ShardCollection(ShardCollection {
            namespace,
            shard_key,
            chunk_bytes_max: CHUNK_BYTES,
            unique: false,
        }))
        .await;
    }

    pub async fn routes(&self, namespace: &str) -> Routes {
        let Some(Answer::Routes(update)) = self.ask(Kind::GetRoutes(Routes::request(namespace, None))).await else {
            panic!()
        };
        Routes::updated(None, update).unwrap().unwrap()
    }

    pub async fn is_compliant(&self, enabled: Option<bool>) -> bool {
        let answer = self.ask(Kind::ControlBalancer(ControlBalancer { enabled, namespace: POINTS.into() })).await;
        matches!(answer, Some(Answer::Balancer(status)) if status.compliant)
    }

    /// Inserts documents of 100 bytes, as a router would. The same ids again are a retry of the same write.
    pub async fn insert(&self, namespace: &str, ids: Range<i32>) {
        let retry = Some(RetryId { session: ids.start.to_le_bytes().repeat(4).into(), txn_number: 1 });
        let mut left: Vec<_> = ids.collect();
        while !left.is_empty() {
            let routes = self.routes(namespace).await;
            let mut batches: BTreeMap<GroupId, (Vec<u32>, Vec<u8>)> = BTreeMap::new();
            for id in std::mem::take(&mut left) {
                let [x, y] = location(id);
                let document = rawdoc! { "_id": id, "same": 1, "at": [x, y], "pad": "x".repeat(35) };
                let key = routes.shard_key.as_ref().map(|key| key.key((&document).into()).unwrap());
                let batch = batches.entry(routes.chunks.owner(key.as_deref().unwrap_or_default())).or_default();
                batch.0.push(id as u32);
                batch.1.extend(document.as_bytes());
            }
            for (shard, (ids, documents)) in batches {
                let write = WriteRequest {
                    collection: routes.collection.id,
                    ownership_version: routes.shard_version(shard),
                    retry: retry.clone(),
                    documents: documents.into(),
                    document_ids: ids.clone(),
                    ..Default::default()
                };
                let request = ShardRequest { kind: Some(shard_request::Kind::Write(write)) };
                match self.group(shard).call(request).await.map(|reply| reply.response.kind) {
                    Ok(Some(shard_response::Kind::Written(written))) => {
                        assert_eq!((written.inserted as usize, written.outcomes), (ids.len(), Vec::new()));
                    }
                    Err(Error::Stale) => left.extend(ids.into_iter().map(|id| id as i32)),
                    other => panic!("{other:?}"),
                }
            }
            left.sort_unstable();
        }
    }

    /// These shards hold all of the documents, and within 4% of the same number each.
    pub async fn assert_even(&self, shards: &[GroupId], total: u64) {
        let groups = self.status().await.groups;
        let counts: Vec<_> = groups.iter().filter(|it| shards.contains(&it.id)).map(|it| it.documents).collect();
        let mean = total / shards.len() as u64;
        assert_eq!(counts.iter().sum::<u64>(), total);
        assert!(counts.iter().all(|count| count.abs_diff(mean) < mean / 25), "{counts:?}");
    }
}
