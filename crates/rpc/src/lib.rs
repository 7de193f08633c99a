//! Calls between Stipple nodes.
//!
//! A replica registers a [`Service`] under its group, and a [`GroupClient`] reaches whichever replica leads. Every
//! request must be idempotent, because it is sent again whenever its outcome is unknown. Both stand on a [`Network`]:
//! [`GrpcNetwork`] between processes, or [`MemoryCluster`] in tests.

mod client;
mod error;
mod grpc;
mod memory;
mod message;
mod service;
#[cfg(test)]
mod tests;

use futures_util::future::BoxFuture;
use stipple_proto::{RaftMessage, Request, response};

pub use client::{GroupClient, Reply};
pub use error::Error;
pub use grpc::GrpcNetwork;
pub use memory::MemoryCluster;
pub use message::Message;
pub use service::{Service, Services};

/// Names a node, and its replicas in their Raft groups. It is never 0.
pub type NodeId = u64;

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

    /// Makes one attempt. A call to another node is sent at once, and a call to this node runs when it is polled.
    /// It waits as long as the node shows signs of life, and fails with [`Error::Unreachable`] otherwise.
    fn call(&self, to: NodeId, request: Request) -> Call;

    /// Sends a message that may be lost. Returns false if it is known to be.
    fn send(&self, lane: Lane, message: RaftMessage) -> bool;
}
