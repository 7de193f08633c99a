//! The cluster's nodes and shards: their state, and adding and removing them.

use std::collections::BTreeMap;

use bson::{Document, doc};
use serde::Deserialize;

use crate::{Client, Result};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    pub nodes: Vec<NodeStatus>,
    /// The config server first, then the shards.
    pub groups: Vec<GroupStatus>,
    /// What is in progress or is held up. Empty when every replica and leader is where it should be.
    pub work: Vec<String>,
    pub balancer_enabled: bool,
    /// A node that is silent for this long has its replicas rebuilt on others.
    pub dead_node_seconds: u64,
    /// For nodes, and for racks and for sites if any node has that label.
    pub survival: Vec<Survival>,
}

/// What the loss of any one node, rack or site would do now.
#[derive(Clone, Debug, Deserialize)]
pub struct Survival {
    /// `node`, `rack` or `site`.
    pub kind: String,
    /// Empty if every group would keep a majority, whichever one is lost.
    pub fatal: Vec<FatalLoss>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct FatalLoss {
    pub name: String,
    /// Those that would have no majority.
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub name: String,
    /// Where other nodes reach it, as `host:port`.
    pub peer_address: String,
    /// Where drivers reach it. Empty for a node without a router.
    pub client_address: String,
    /// Whether it may be given a replica of the config server.
    pub holds_config: bool,
    pub holds_shards: bool,
    /// `site`, `rack` and `tier` decide which replicas it holds.
    pub labels: BTreeMap<String, String>,
    /// An analysis node, whose replicas never vote or lead.
    pub non_voting: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    pub id: u64,
    #[serde(flatten)]
    pub node: Node,
    pub draining: bool,
    pub alive: bool,
    pub silent_millis: u64,
    pub free_bytes: u64,
    pub short_of_disk: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct GroupStatus {
    pub name: String,
    pub draining: bool,
    /// The name of the node that leads.
    pub leader: Option<String>,
    /// Rises with every election.
    pub term: u64,
    pub replicas: Vec<ReplicaStatus>,
    pub zones: Vec<String>,
    pub chunks: u64,
    pub documents: u64,
    /// The size of the documents as BSON.
    #[serde(rename = "size")]
    pub document_bytes: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaStatus {
    pub node: String,
    pub state: ReplicaState,
    pub lag_entries: u64,
    pub fault: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ReplicaState {
    Voting,
    NonVoting,
    Joining,
    Leaving,
    Down,
    Faulted,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Removal {
    pub state: RemovalState,
    #[serde(default)]
    pub remaining: Remaining,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RemovalState {
    Started,
    Ongoing,
    Completed,
}

/// What a shard or a node still holds.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Remaining {
    pub chunks: u64,
    #[serde(rename = "collectionsToMove")]
    pub unsharded_collections: u64,
    #[serde(rename = "dbs")]
    pub databases: u64,
    pub replicas: u64,
}

impl Client {
    pub async fn cluster_status(&self) -> Result<ClusterStatus> {
        self.ask_admin(doc! {"clusterStatus": 1}).await
    }

    /// Returns the id that the node must run under.
    pub async fn add_node(&self, node: &Node) -> Result<u64> {
        #[derive(Deserialize)]
        struct Reply {
            id: u64,
        }
        let command = doc! {
            "addNode": &node.name,
            "peerAddress": &node.peer_address,
            "clientAddress": &node.client_address,
            "holdsConfig": node.holds_config,
            "holdsShards": node.holds_shards,
            "labels": Document::from_iter(node.labels.iter().map(|(name, value)| (name.clone(), value.into()))),
            "nonVoting": node.non_voting,
        };
        Ok(self.ask_admin::<Reply>(command).await?.id)
    }

    /// Starts to move the node's replicas to others. Ask again until the removal is completed.
    pub async fn remove_node(&self, name: &str) -> Result<Removal> {
        self.ask_admin(doc! {"removeNode": name}).await
    }

    /// Makes an empty shard, and returns its name. By default the server names it, and gives it as many replicas as
    /// the others have.
    pub async fn add_shard(&self, name: Option<&str>, replicas: Option<u32>) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            shard_added: String,
        }
        // Without a name a repeat would add another shard, so this is sent once.
        let command = doc! {"addShard": 1, "name": name, "replicas": replicas.map(i64::from)};
        Ok(self.ask::<Reply>("admin", command).await?.shard_added)
    }

    /// Starts to move the shard's data to others. Ask again until the removal is completed.
    pub async fn remove_shard(&self, name: &str) -> Result<Removal> {
        self.ask_admin(doc! {"removeShard": name}).await
    }
}
