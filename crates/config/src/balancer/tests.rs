//! The rounds against real shards, on a paused clock. Each group has one replica, on the node after its own id.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use stipple_host::{Host, MemoryDisk};
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::*;
use stipple_replica::{MemoryLog, Replicas};
use stipple_rpc::{GroupClient, MemoryCluster};
use stipple_shard::Shard;
use stipple_store::Cache;
use tokio::time::sleep;

use crate::{ConfigServer, Routes};

const CHUNK_BYTES: u64 = 16 << 10;

struct Cluster {
    network: MemoryCluster,
    groups: Vec<GroupClient>,
}

impl Cluster {
    async fn start(key: RawDocumentBuf) -> Self {
        let groups = (0..4).map(|id| GroupMember { id, name: format!("shard{id}"), nodes: vec![u64::from(id) + 1] });
        let members = Members { nodes: Vec::new(), groups: groups.collect() };
        let mut cluster = Self { network: MemoryCluster::default(), groups: Vec::new() };
        let client = cluster.network.join(9, Host::simulated(MemoryDisk::default(), 9));
        for GroupMember { id, nodes, .. } in members.groups.clone() {
            let host = Host::simulated(MemoryDisk::default(), nodes[0]);
            let own = cluster.network.join(nodes[0], host.clone());
            let replicas = Replicas::start(host.clone(), own.clone(), MemoryLog::new());
            if id == 0 {
                ConfigServer::start(host, own, &replicas, members.clone()).await.unwrap();
            } else {
                Shard::start(host, own, &replicas, &Cache::new(1 << 24), id, nodes.clone(), vec![1]).await.unwrap();
            }
            cluster.groups.push(GroupClient::new(client.clone(), id, nodes));
        }
        let (namespace, shard_key) = ("db.c".into(), key.into_bytes().into());
        cluster
            .ask(Kind::ShardCollection(ShardCollection { namespace, shard_key, chunk_bytes_max: CHUNK_BYTES }))
            .await;
        cluster
    }

    async fn ask(&self, kind: Kind) -> Option<Answer> {
        self.groups[0].call(ConfigRequest { kind: Some(kind) }).await.unwrap().response.kind
    }

    async fn ask_shard(&self, shard: u32, kind: shard_request::Kind) -> shard_response::Kind {
        self.groups[shard as usize].call(ShardRequest { kind: Some(kind) }).await.unwrap().response.kind.unwrap()
    }

    async fn routes(&self) -> Routes {
        let Some(Answer::Routes(update)) = self.ask(Kind::GetRoutes(Routes::request("db.c", None))).await else {
            panic!()
        };
        Routes::updated(None, update).unwrap().unwrap()
    }

    async fn is_compliant(&self, enabled: Option<bool>) -> bool {
        let answer = self.ask(Kind::ControlBalancer(ControlBalancer { enabled, namespace: "db.c".into() })).await;
        matches!(answer, Some(Answer::Balancer(status)) if status.compliant)
    }

    /// Inserts documents of 100 bytes.
    async fn insert(&self, ids: Range<i32>) {
        let routes = self.routes().await;
        let retry = Some(RetryId { session: vec![1; 16].into(), txn_number: ids.end.into() });
        let mut batches: BTreeMap<u32, Vec<u8>> = BTreeMap::new();
        for id in ids {
            let document = rawdoc! { "_id": id, "pad": "x".repeat(76) };
            let key = routes.shard_key.as_ref().unwrap().key((&document).into()).unwrap();
            batches.entry(routes.chunks.owner(&key)).or_default().extend(document.as_bytes());
        }
        for (shard, documents) in batches {
            let (ownership_version, documents, retry) = (routes.shard_version(shard), documents.into(), retry.clone());
            let write = WriteRequest { collection: 1, ownership_version, retry, documents, ..Default::default() };
            self.ask_shard(shard, shard_request::Kind::Write(write)).await;
        }
    }

    async fn assert_even(&self, shards: Range<u32>, total: u64) {
        let mut counts = Vec::new();
        for shard in shards {
            let answer = self.ask_shard(shard, shard_request::Kind::Usage(UsageRequest {})).await;
            let shard_response::Kind::Usage(usage) = answer else { panic!() };
            counts.push(usage.collections.iter().map(|usage| usage.documents).sum::<u64>());
        }
        let mean = total / counts.len() as u64;
        assert_eq!(counts.iter().sum::<u64>(), total);
        assert!(counts.iter().all(|count| count.abs_diff(mean) < mean / 25), "{counts:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn rising_ids_split_even_out_and_then_rest() {
    let cluster = Cluster::start(rawdoc! { "_id": 1 }).await;
    cluster.is_compliant(Some(false)).await;
    cluster.insert(0..20_000).await;
    sleep(Duration::from_secs(1)).await;
    let routes = cluster.routes().await;
    assert_eq!(routes.chunks.shards().len(), 1);
    assert!(routes.chunks.chunk_count() as u64 >= 2_000_000 / CHUNK_BYTES);
    assert!(!cluster.is_compliant(Some(true)).await);
    sleep(Duration::from_secs(3)).await;
    cluster.assert_even(1..4, 20_000).await;
    assert!(cluster.is_compliant(None).await);
    let version = cluster.routes().await.version;
    sleep(Duration::from_secs(60)).await;
    assert_eq!(cluster.routes().await.version, version);
}

#[tokio::test(start_paused = true)]
async fn a_hashed_collection_splits_but_never_moves() {
    let cluster = Cluster::start(rawdoc! { "_id": "hashed" }).await;
    let before = cluster.routes().await;
    cluster.insert(0..60_000).await;
    sleep(Duration::from_secs(10)).await;
    let after = cluster.routes().await;
    assert!(after.chunks.chunk_count() as u64 >= 6_000_000 / CHUNK_BYTES);
    assert!((1..4).all(|shard| after.shard_version(shard) == before.shard_version(shard)));
    cluster.assert_even(1..4, 60_000).await;
}

#[tokio::test(start_paused = true)]
async fn a_shard_that_is_down_holds_up_no_other() {
    let cluster = Cluster::start(rawdoc! { "_id": 1 }).await;
    cluster.network.crash(4);
    cluster.insert(0..20_000).await;
    sleep(Duration::from_secs(10)).await;
    cluster.assert_even(1..3, 20_000).await;
}
