//! What a seed decides before the run begins: the cluster's shape and limits, the shard key, and which faults occur.

use std::fmt::Write;
use std::time::Duration;

use bson::{RawDocumentBuf, rawdoc};
use stipple::topology::Topology;
use stipple_replica::Limits;
use stipple_rpc::NodeId;

use crate::chance::{percent, pick};
use crate::faults::Fault;

/// The roles of each founding node.
pub type Shape = &'static [&'static str];

pub const ALONE: Shape = &["router config shard1 shard2"];
pub const TWO_SHARDS: Shape = &["router config shard1 shard2"; 3];
const THREE_SHARDS: Shape = &["router config shard1 shard2 shard3"; 3];
const FIVE_REPLICAS: Shape = &["router config shard1 shard2"; 5];
const WITH_ANALYSIS: Shape =
    &["router config shard1 shard2", "router config shard1 shard2", "router config shard1 shard2", "router analysis"];
const STAGGERED: Shape = &[
    "router config shard1 shard3",
    "router config shard1",
    "router shard1 shard2",
    "router config shard2 shard3",
    "router shard2 shard3",
];
pub const APART: Shape =
    &["router", "router", "config", "config", "config", "shard1", "shard1", "shard1", "shard2", "shard2", "shard2"];

const SPARE_ROLES: &str = "router config shards";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShardKey {
    Id,
    HashedId,
    /// Most writes name only the `_id`, and so must first find their shard.
    SiteAndId,
    /// Its chunks soon hold one key each, and cannot split.
    Site,
    /// Regions and nearest searches visit only some shards.
    Location,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub shape: Shape,
    pub shard_key: ShardKey,
    /// The collection is unsharded until some time into the run.
    pub shards_late: bool,
    /// Reads have random preferences, and those that are checked against the history are causal.
    pub reads_replicas: bool,
    /// The collection keeps history, and a change stream follows it.
    pub follows_changes: bool,
    pub chunk_bytes: u32,
    /// Of each document. Enough of it gives segments files of their own.
    pub padding_bytes: usize,
    pub limits: Limits,
    /// Larger sorts and groups spill to disk.
    pub stage_bytes_max: usize,
    pub background_time_max: Duration,
    pub dead_node_seconds: u64,
    /// Of the workload and the faults.
    pub duration: Duration,
    pub faults: Vec<Fault>,
}

impl Plan {
    /// Leaving out many kinds of fault lets each seed go deep with the rest.
    pub fn draw() -> Plan {
        let shapes = [ALONE, TWO_SHARDS, TWO_SHARDS, WITH_ANALYSIS, THREE_SHARDS, FIVE_REPLICAS, STAGGERED, APART];
        let shape = pick(&shapes);
        let share = pick(&[15, 30, 50, 100]);
        Plan {
            shape,
            shard_key: pick(&[
                ShardKey::Id,
                ShardKey::HashedId,
                ShardKey::SiteAndId,
                ShardKey::Site,
                ShardKey::Location,
            ]),
            shards_late: percent(15),
            chunk_bytes: pick(&[4 << 10, 16 << 10, 64 << 10]),
            padding_bytes: pick(&[0, 60, 600]),
            limits: Limits {
                backlog_bytes_max: pick(&[4 << 10, 1 << 20]),
                cache_bytes_max: pick(&[0, 4 << 10, 1 << 20]),
                checkpoint_bytes: pick(&[4 << 10, 16 << 10, 128 << 10]),
                tail_bytes_max: pick(&[256, 4 << 10, 256 << 10]),
                snapshot_piece_bytes_max: pick(&[4 << 10, 1 << 20]),
            },
            stage_bytes_max: pick(&[16 << 10, 1 << 20]),
            background_time_max: Duration::from_millis(pick(&[20, 500, 1500])),
            follows_changes: percent(40),
            dead_node_seconds: pick(&[4, 8]),
            duration: Duration::from_secs(fastrand::u64(12..24)),
            faults: Fault::ALL.into_iter().filter(|_| percent(share)).collect(),
            reads_replicas: percent(if shape == WITH_ANALYSIS { 70 } else { 25 }),
        }
    }

    /// The id of the node that may be added later.
    pub fn spare(&self) -> NodeId {
        self.shape.len() as NodeId + 1
    }

    pub fn is_replicated(&self) -> bool {
        self.shape != ALONE
    }

    pub fn is_router(&self, node: NodeId) -> bool {
        self.roles(node).contains("router")
    }

    fn roles(&self, node: NodeId) -> &'static str {
        self.shape.get(node as usize - 1).unwrap_or(&SPARE_ROLES)
    }

    /// What this node starts with. The founders' files never hear of the spare. No port is ever opened.
    pub fn topology(&self, own: NodeId) -> Topology {
        let mut text = format!("name = 'simulated'\ndead_node_seconds = {}\n", self.dead_node_seconds);
        for id in 1..=own.max(self.spare() - 1) {
            let roles: Vec<_> = self.roles(id).split(' ').collect();
            _ = writeln!(text, "[[node]]\nid = {id}\nname = 'n{id}'\naddress = '127.0.0.1'\nroles = {roles:?}");
            _ = writeln!(text, "peer_port = {}", peer_port(id));
            if self.is_router(id) {
                _ = writeln!(text, "client_port = {}", client_port(id));
            }
        }
        Topology::parse(&text).expect("every shape is valid")
    }
}

pub fn client_port(node: NodeId) -> u64 {
    1000 + node
}

pub fn peer_port(node: NodeId) -> u64 {
    2000 + node
}

impl ShardKey {
    pub fn pattern(self) -> RawDocumentBuf {
        match self {
            ShardKey::Id => rawdoc! { "_id": 1 },
            ShardKey::HashedId => rawdoc! { "_id": "hashed" },
            ShardKey::SiteAndId => rawdoc! { "site": 1, "_id": 1 },
            ShardKey::Site => rawdoc! { "site": 1 },
            ShardKey::Location => rawdoc! { "Loc": "2d" },
        }
    }
}
