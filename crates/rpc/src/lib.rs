//! Calls between Stipple nodes.
//!
//! A replica registers a [`Service`] under its group, and a [`GroupClient`] reaches whichever replica leads. Every
//! request must be idempotent, because it is sent again whenever its outcome is unknown. Both stand on a [`Network`]:
//! [`GrpcNetwork`] between processes, or [`MemoryCluster`] in tests.

mod client;
mod directory;
mod error;
mod grpc;
mod memory;
mod message;
mod service;
#[cfg(test)]
mod tests;
pub mod tls;

use futures_util::future::BoxFuture;
use stipple_proto::{RaftMessage, Request, response};

pub use client::{GroupClient, Reply};
pub use directory::Directory;
pub use error::Error;
pub use grpc::GrpcNetwork;
pub use memory::MemoryCluster;
pub use message::Message;
pub use service::{Service, Services};

/// Names a node. It is never 0, and fits in 32 bits.
pub type NodeId = u64;

/// Names one copy of a group's data for ever. A replica that is rebuilt, even on the same node, gets another.
pub type ReplicaId = u64;

/// With incarnation 0, which a cluster's founders have, this is the node's own id.
pub fn replica_id(node: NodeId, incarnation: u32) -> ReplicaId {
    assert_eq!(node_of(node), node, "a node's id fits in 32 bits");
    u64::from(incarnation) << 32 | node
}

pub fn node_of(replica: ReplicaId) -> NodeId {
    replica & u64::from(u32::MAX)
}

pub fn incarnation_of(replica: ReplicaId) -> u32 {
    (replica >> 32) as u32
}

/// Names a Raft group: the config server or a shard.
pub type GroupId = u32;

pub const CONFIG_GROUP: GroupId = 0;

/// A call in flight. Dropping it cancels the handler.
pub type Call = BoxFuture<'static, Result<response::Body, Error>>;

/// The queue that a Raft message travels in. Order is kept within a lane, and one lane never waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Heartbeats, votes and acknowledgements.
    Control,
    /// Log entries, which can be large.
    Entries,
}

/// One node's way to reach the others, and itself.
pub trait Network: Send + Sync + 'static {
    fn node(&self) -> NodeId;

    /// What answers the calls that arrive at this node.
    fn services(&self) -> &Services;

    /// Where this node believes each group's replicas to be.
    fn directory(&self) -> &Directory {
        &self.services().directory
    }

    /// Reaches `node` at `host:port` from now on. A network without addresses has nothing to do.
    fn set_peer(&self, _node: NodeId, _address: &str) {}

    /// Stops reaching `node`, and fails the calls that wait for it.
    fn remove_peer(&self, _node: NodeId) {}

    /// Makes one attempt. A call to another node is sent at once, and a call to this node runs when it is polled.
    /// It waits as long as the node shows signs of life, and fails with [`Error::Unreachable`] otherwise.
    fn call(&self, to: NodeId, request: Request) -> Call;

    /// Sends a message, which may be lost, to the node of the replica that it names.
    /// Returns false if it is known to be.
    fn send(&self, lane: Lane, message: RaftMessage) -> bool;
}
