//! Raft groups over any state machine.
//!
//! A node's [`Replicas`] share one [`Log`] and one loop, so writes to different groups share syncs. The loop never
//! blocks: the log is written beside it, and each group applies entries in a task of its own. A proposal succeeds
//! once a majority has synced it and the leader has applied it.
//!
//! A member of a group is a replica, not a node. A group walks towards the members that [`Group::want`] names, one
//! safe step at a time. A local fault stops one replica, and a full disk only holds it up.

mod apply;
mod driver;
mod group;
mod inbox;
mod lease;
mod limits;
mod log;
mod machine;
mod replica;
mod replicas;
mod snapshot;
mod storage;
#[cfg(test)]
mod tests;
mod wire;
mod writer;

pub use group::{Group, NotLeader, Position, Proposal};
pub use limits::{INQUIRY_PERIOD, Limits};
pub use log::{EngineLog, FindAttachments, Log, LogWrite, MemoryLog, StoredLog};
pub use machine::{Entry, Fault, NoSpace, Snapshot, SnapshotFile, StateMachine};
pub use replicas::Replicas;
