//! Two shards of three replicas on a paused runtime, with the least that a config server and a router must do.
//!
//! The one collection is sharded by a whole-number `_id`, in chunks of [`CHUNK_IDS`].

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::{Code, Doc, DocBuf, Docs, Key};
use stipple_host::{Host, MemoryDisk};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::*;
use stipple_replica::{MemoryLog, Replicas};
use stipple_rpc::{CONFIG_GROUP, Error, GroupClient, GroupId, MemoryCluster, Network, NodeId, Service};
use stipple_store::Cache;
use tokio::time::sleep;

use crate::{Limits, Shard};

pub const COLLECTION: u64 = 7;
pub const CHUNK_IDS: i64 = 1000;
pub const CHUNKS: usize = 6;
pub const NODES: [NodeId; 3] = [1, 2, 3];
pub const SHARDS: [GroupId; 2] = [1, 2];
const CONFIG_NODE: NodeId = 9;

#[derive(Clone)]
pub struct Routes {
    pub owners: [GroupId; CHUNKS],
    pub version: u64,
}

pub struct Catalog {
    pub routes: Routes,
    /// Turns every proposal into an abort, as if another had come first.
    pub vetoes: bool,
    /// Answers no proposal, as if it had no leader.
    pub stalls: bool,
    moves: Vec<(Vec<usize>, MigrationPlan)>,
    decisions: BTreeMap<u64, bool>,
}

pub struct Config(pub Mutex<Catalog>);

impl Config {
    pub fn decide(&self, migration: u64, commit: bool) -> bool {
        let catalog = &mut *self.0.lock();
        *catalog.decisions.entry(migration).or_insert_with(|| {
            let (chunks, plan) = &catalog.moves[migration as usize - 1];
            if commit && !catalog.vetoes {
                chunks.iter().for_each(|&chunk| catalog.routes.owners[chunk] = plan.recipient);
                catalog.routes.version = plan.ownership_version;
            }
            commit && !catalog.vetoes
        })
    }
}

impl Service for Config {
    type Request = ConfigRequest;

    async fn handle(self: Arc<Self>, request: ConfigRequest) -> Result<ConfigResponse, Error> {
        // A donor asks while it is frozen, so this lets writes and faults into the freeze.
        sleep(Duration::from_millis(100)).await;
        let Some(config_request::Kind::DecideMigration(DecideMigration { migration, commit })) = request.kind else {
            panic!("a shard asks only for decisions");
        };
        if self.0.lock().stalls {
            return Err(Error::NotLeader { leader: None });
        }
        let kind = config_response::Kind::Decision(MigrationDecision { committed: self.decide(migration, commit) });
        Ok(ConfigResponse { kind: Some(kind) })
    }
}

#[derive(Clone)]
pub struct Node {
    pub disk: MemoryDisk,
    pub host: Host,
    pub network: Arc<dyn Network>,
    pub replicas: Replicas,
    pub shards: BTreeMap<GroupId, Arc<Shard>>,
    pub log: Arc<MemoryLog>,
}

pub struct Cluster {
    pub network: MemoryCluster,
    /// The network of the config server and the clients.
    pub outside: Arc<dyn Network>,
    pub config: Arc<Config>,
    pub clients: Vec<GroupClient>,
    pub nodes: Mutex<BTreeMap<NodeId, Node>>,
    founders: Vec<NodeId>,
    limits: Limits,
    host: Host,
}

impl Cluster {
    pub async fn start(seed: u64) -> Arc<Cluster> {
        Cluster::start_with(seed, &NODES, Limits::default()).await
    }

    /// Shard 1 starts with every chunk.
    pub async fn start_with(seed: u64, founders: &[NodeId], limits: Limits) -> Arc<Cluster> {
        let (network, host) = (MemoryCluster::default(), Host::simulated(MemoryDisk::default(), seed));
        let outside = network.join(CONFIG_NODE, host.clone());
        let routes = Routes { owners: [1; CHUNKS], version: 1 };
        let catalog = Catalog { routes, vetoes: false, stalls: false, moves: Vec::new(), decisions: BTreeMap::new() };
        let config = Arc::new(Config(Mutex::new(catalog)));
        outside.services().register(CONFIG_GROUP, config.clone());
        let clients = SHARDS.map(|shard| GroupClient::new(outside.clone(), shard, founders.to_vec())).to_vec();
        let (nodes, founders) = (Mutex::default(), founders.to_vec());
        let cluster = Arc::new(Cluster { network, outside, config, clients, nodes, founders, limits, host });
        for &node in &cluster.founders {
            cluster.boot(node, MemoryDisk::default(), MemoryLog::new()).await;
        }
        let ownership = ShardOwnership { version: 1, ranges: vec![KeyRange::default()] };
        assert_eq!(cluster.define(1, 1, &[], Some(ownership)).await, DefineResponse::default());
        cluster
    }

    async fn boot(&self, node: NodeId, disk: MemoryDisk, log: Arc<MemoryLog>) {
        let host = Host::simulated(disk.clone(), self.host.random());
        let network: Arc<dyn Network> = self.network.join(node, host.clone());
        network.directory().set(CONFIG_GROUP, vec![CONFIG_NODE]);
        // With so short a log, a replica that was away catches up by snapshot.
        let limits =
            stipple_replica::Limits { checkpoint_bytes: 8 << 10, tail_bytes_max: 1 << 10, ..Default::default() };
        let replicas = Replicas::start_with(host.clone(), network.clone(), log.clone(), limits);
        let mut started = Node { disk, host, network, replicas, shards: BTreeMap::new(), log };
        for group in SHARDS {
            // The shards prefer different leaders.
            let mut voters = self.founders.clone();
            voters.rotate_left((group as usize - 1) % self.founders.len());
            started.replicas.create(group, node, &voters).await.unwrap();
            started.network.directory().set(group, voters);
            started.shards.insert(group, self.open(&started, group).await);
        }
        self.nodes.lock().insert(node, started);
    }

    pub async fn open(&self, node: &Node, group: GroupId) -> Arc<Shard> {
        let (host, network, cache) = (node.host.clone(), node.network.clone(), Cache::new(1 << 20));
        Shard::start(host, network, &node.replicas, &cache, group, self.limits).await.unwrap()
    }

    pub fn node(&self, node: NodeId) -> Node {
        self.nodes.lock()[&node].clone()
    }

    /// Cuts the node's power, and starts it again after a while.
    pub async fn restart(&self, node: NodeId, down: Duration) {
        self.network.crash(node);
        let Node { disk, log, .. } = self.nodes.lock().remove(&node).unwrap();
        let disk = disk.after_power_cut();
        sleep(down).await;
        self.boot(node, disk, log).await;
    }

    pub fn replicas(&self, shard: GroupId) -> Vec<Arc<Shard>> {
        self.nodes.lock().values().map(|node| node.shards[&shard].clone()).collect()
    }

    pub async fn leader(&self, shard: GroupId) -> NodeId {
        self.call(shard, Kind::Usage(UsageRequest { changed_after: Some(0), collection: None })).await.unwrap();
        self.clients[shard as usize - 1].leader()
    }

    pub async fn leading(&self, shard: GroupId) -> Arc<Shard> {
        self.node(self.leader(shard).await).shards[&shard].clone()
    }

    pub fn routes(&self) -> Routes {
        self.config.0.lock().routes.clone()
    }

    pub async fn call(&self, shard: GroupId, kind: Kind) -> Result<Answer, Error> {
        Ok(self.clients[shard as usize - 1].call(ShardRequest { kind: Some(kind) }).await?.response.kind.unwrap())
    }

    /// Asks the node itself, whether or not it leads.
    pub async fn call_node(&self, shard: GroupId, node: NodeId, kind: Kind) -> Result<Answer, Error> {
        Ok(self.clients[shard as usize - 1].call_node(node, ShardRequest { kind: Some(kind) }).await?.kind.unwrap())
    }

    /// Makes another collection, all on shard 1.
    pub async fn create(&self, id: u64, shard_key: Option<RawDocumentBuf>) {
        let shard_key = shard_key.map(bytes).unwrap_or_default();
        let definition = Some(CollectionDefinition { id, version: 1, shard_key, ..Default::default() });
        let ownership = Some(ShardOwnership { version: 1, ranges: vec![KeyRange::default()] });
        let answer = self.call(1, Kind::Define(DefineRequest { definition, ownership, watches: Vec::new() })).await;
        assert_eq!(answer, Ok(Answer::Defined(DefineResponse::default())));
    }

    pub async fn usage(&self, shard: GroupId) -> UsageResponse {
        match self.call(shard, Kind::Usage(UsageRequest { changed_after: Some(0), collection: None })).await {
            Ok(Answer::Usage(usage)) => usage,
            other => panic!("{other:?}"),
        }
    }

    pub async fn define(
        &self,
        shard: GroupId,
        version: u64,
        indexes: &[RawDocumentBuf],
        ownership: Option<ShardOwnership>,
    ) -> DefineResponse {
        let definition = CollectionDefinition {
            id: COLLECTION,
            version,
            namespace: "test.points".to_owned(),
            shard_key: bytes(rawdoc! { "_id": 1 }),
            indexes: indexes.iter().cloned().map(bytes).collect(),
            ..CollectionDefinition::default()
        };
        match self
            .call(shard, Kind::Define(DefineRequest { definition: Some(definition), ownership, watches: Vec::new() }))
            .await
        {
            Ok(Answer::Defined(response)) => response,
            other => panic!("{other:?}"),
        }
    }

    /// Opens a migration of those of the chunks that have the same owner as the first.
    pub fn plan(&self, chunks: &[usize]) -> MigrationPlan {
        let catalog = &mut *self.config.0.lock();
        let donor = catalog.routes.owners[chunks[0]];
        let chunks: Vec<usize> =
            chunks.iter().copied().filter(|&chunk| catalog.routes.owners[chunk] == donor).collect();
        let bound = |chunk: usize| {
            let id = rawdoc! { "_id": chunk as i64 * CHUNK_IDS };
            Bytes::copy_from_slice(&Key::of(Doc::from(&id).id().unwrap()))
        };
        let ranges = chunks.iter().map(|&chunk| KeyRange { start: bound(chunk), end: bound(chunk + 1) }).collect();
        let id = catalog.moves.len() as u64 + 1;
        let plan = MigrationPlan {
            id,
            collection: COLLECTION,
            donor,
            recipient: 3 - donor,
            ranges,
            ownership_version: id + 1,
        };
        catalog.moves.push((chunks, plan.clone()));
        plan
    }

    /// Returns whether it committed. Neither side is told: they must find out by themselves.
    pub async fn migrate(&self, plan: &MigrationPlan) -> bool {
        let donate = || self.call(plan.donor, Kind::Donate(DonateRequest { plan: Some(plan.clone()) }));
        while let Ok(Answer::Donated(DonateResponse { finished: false })) = donate().await {}
        self.config.decide(plan.id, false)
    }

    /// Runs an attempt with fresh routes until it is not stale.
    pub async fn routed<T, F: Future<Output = Result<T, Error>>>(
        &self,
        attempt: impl Fn(Routes) -> F,
    ) -> Result<T, Error> {
        for _ in 0..1000 {
            match attempt(self.routes()).await {
                Err(Error::Stale) => sleep(Duration::from_millis(50)).await,
                result => return result,
            }
        }
        panic!("a request stayed stale");
    }

    pub async fn write(&self, shard: GroupId, routes: &Routes, request: WriteRequest) -> Result<WriteResponse, Error> {
        let request = WriteRequest { collection: COLLECTION, ownership_version: routes.version, ..request };
        self.send(shard, request).await
    }

    pub async fn send(&self, shard: GroupId, request: WriteRequest) -> Result<WriteResponse, Error> {
        match self.call(shard, Kind::Write(request)).await? {
            // A retry's answer is the same but for its time.
            Answer::Written(response) => Ok(WriteResponse { time_micros: 0, ..response }),
            other => panic!("{other:?}"),
        }
    }

    /// An unordered insert. Returns how many were inserted, and the outcomes of the rest.
    pub async fn insert(&self, retry: &RetryId, documents: &[RawDocumentBuf]) -> WriteResponse {
        let attempt = async |routes: Routes| {
            let mut total = WriteResponse::default();
            for shard in routes.shards() {
                let mut request = WriteRequest { retry: Some(retry.clone()), ..Default::default() };
                let mut joined = Vec::new();
                for (id, document) in (0..).zip(documents) {
                    if routes.owner(document.get_i64("_id").unwrap()) == shard {
                        request.document_ids.push(id);
                        joined.extend_from_slice(document.as_bytes());
                    }
                }
                let response = self.write(shard, &routes, WriteRequest { documents: joined.into(), ..request }).await?;
                total.inserted += response.inserted;
                total.outcomes.extend(response.outcomes);
            }
            Ok(total)
        };
        self.routed(attempt).await.unwrap()
    }

    /// Runs a statement on the owner of this `_id`.
    pub async fn run(&self, retry: &RetryId, id: i64, statement: &WriteStatement) -> Result<StatementOutcome, Error> {
        let attempt = async |routes: Routes| self.write(routes.owner(id), &routes, request(retry, statement)).await;
        Ok(self.routed(attempt).await?.outcomes.remove(0))
    }

    /// Runs a statement on every shard, and returns how many documents matched.
    pub async fn run_many(&self, retry: &RetryId, statement: &WriteStatement) -> u64 {
        let attempt = async |routes: Routes| {
            let mut matched = BTreeMap::new();
            for shard in routes.shards() {
                let outcome = self.write(shard, &routes, request(retry, statement)).await?.outcomes.remove(0);
                assert_eq!(outcome.error, None);
                for tally in outcome.tallies {
                    let known = matched.entry(tally.shard).or_insert(0);
                    *known = tally.matched.max(*known);
                }
            }
            Ok(matched.values().sum())
        };
        self.routed(attempt).await.unwrap()
    }

    pub async fn read(
        &self,
        shard: GroupId,
        version: u64,
        filter: &RawDocumentBuf,
        documents_max: u32,
    ) -> Result<CursorBatch, Error> {
        self.send_read(shard, ReadRequest { documents_max, ..reading(version, filter) }).await
    }

    async fn send_read(&self, shard: GroupId, request: ReadRequest) -> Result<CursorBatch, Error> {
        match self.call(shard, Kind::Read(request)).await? {
            Answer::Batch(batch) => Ok(batch),
            other => panic!("{other:?}"),
        }
    }

    /// The matching documents of all shards, by `_id`. None may come twice.
    pub async fn find(&self, filter: RawDocumentBuf) -> BTreeMap<i64, DocBuf> {
        self.routed(|routes| self.find_once(routes, &filter)).await.unwrap()
    }

    /// One attempt, which vouches that the routes are fresh.
    pub async fn find_once(&self, routes: Routes, filter: &RawDocumentBuf) -> Result<BTreeMap<i64, DocBuf>, Error> {
        let mut found = BTreeMap::new();
        for shard in routes.shards() {
            let request = ReadRequest { has_fresh_routes: true, ..reading(routes.version, filter) };
            let batch = self.send_read(shard, request).await?;
            assert_eq!(batch.cursor, 0);
            for document in Docs::trusted(&batch.documents) {
                assert_eq!(found.insert(number(document.as_bytes(), "_id"), document.to_buf()), None);
            }
        }
        Ok(found)
    }
}

pub fn reading(ownership_version: u64, filter: &RawDocumentBuf) -> ReadRequest {
    let spec = bytes(rawdoc! { "find": "points", "filter": filter.clone() });
    ReadRequest { collection: COLLECTION, ownership_version, spec, ..Default::default() }
}

impl Routes {
    pub fn owner(&self, id: i64) -> GroupId {
        self.owners[(id / CHUNK_IDS) as usize]
    }

    pub fn shards(&self) -> impl Iterator<Item = GroupId> {
        SHARDS.into_iter().filter(|shard| self.owners.contains(shard))
    }
}

pub fn bytes(document: RawDocumentBuf) -> Bytes {
    document.into_bytes().into()
}

pub fn number(document: &[u8], name: &str) -> i64 {
    Doc::trusted(document).get(name).and_then(|value| value.to_i64()).unwrap()
}

pub fn retry(session: u8, txn_number: i64) -> RetryId {
    RetryId { session: vec![session].into(), txn_number }
}

pub fn request(retry: &RetryId, statement: &WriteStatement) -> WriteRequest {
    WriteRequest { retry: Some(retry.clone()), statements: vec![statement.clone()], ..Default::default() }
}

/// An ordered insert, under the first ownership.
pub fn inserting(collection: u64, retry: &RetryId, documents: &[RawDocumentBuf]) -> WriteRequest {
    let documents = documents.iter().flat_map(|document| document.as_bytes()).copied().collect();
    let retry = Some(retry.clone());
    WriteRequest { collection, ownership_version: 1, retry, ordered: true, documents, ..Default::default() }
}

/// The message of a whole request's failure, which must have this code.
#[track_caller]
pub fn failure<T: std::fmt::Debug>(result: Result<T, Error>, expected: Code) -> String {
    match result {
        Err(Error::Failure { code, message }) if code == expected.0 => message,
        other => panic!("{other:?}"),
    }
}

pub fn delete_many(filter: RawDocumentBuf) -> WriteStatement {
    WriteStatement { filter: bytes(filter), multi: true, ..Default::default() }
}

/// Documents of about 200 bytes that do not compress, so that a few hundred need a file of their own.
pub fn bulky(ids: impl IntoIterator<Item = i64>) -> Vec<RawDocumentBuf> {
    let document = |id: i64| {
        let mut random = fastrand::Rng::with_seed(id as u64);
        rawdoc! { "_id": id, "n": 0_i64, "text": (0..160).map(|_| random.alphanumeric()).collect::<String>() }
    };
    ids.into_iter().map(document).collect()
}

/// Adds one to `n`, and returns the new document.
pub fn increment(filter: RawDocumentBuf) -> WriteStatement {
    let (filter, update) = (bytes(filter), bytes(rawdoc! { "$inc": { "n": 1_i64 } }));
    WriteStatement { filter, update, returns: ReturnedImage::After.into(), ..Default::default() }
}

pub fn counters(ids: impl IntoIterator<Item = i64>) -> Vec<RawDocumentBuf> {
    ids.into_iter().map(|id| rawdoc! { "_id": id, "n": 0_i64 }).collect()
}
