//! Everything that can be asked of, or reported to, a node's Raft loop.

use std::io;

use bytes::Bytes;
use raft::GetEntriesContext;
use raft::eraftpb::Entry;
use stipple_proto::{LogBase, RaftMessage, SnapshotEnd};
use stipple_rpc::{GroupId, ReplicaId};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::replica::{Replica, Wish};
use crate::{Group, LogWrite, NotLeader, Position};

/// Takes an index or a term. Dropping it means that the replica has stopped.
pub(crate) type Answer = oneshot::Sender<Result<u64, NotLeader>>;

/// Waits for an entry to be applied.
pub(crate) type Proposer = oneshot::Sender<Result<Position, NotLeader>>;

pub(crate) type Inbox = UnboundedSender<Event>;

pub(crate) struct Proposed {
    pub group: GroupId,
    pub term: u64,
    pub data: Bytes,
    pub answer: Proposer,
}

pub(crate) enum Event {
    Open(Box<Replica>, oneshot::Sender<()>),
    Proposed(Proposed),
    Messages(Vec<RaftMessage>),
    /// The handle tells a replica from an earlier one of the same group, whose work may still be reporting.
    Group(Group, GroupEvent),
    /// Stops a replica, on a fault if one is given.
    Stop(Group, Option<String>),
    /// Writes for a group that is not running. The answer also means that all earlier writes have ended.
    Write(Option<LogWrite>, oneshot::Sender<Result<(), String>>),
    Retire(oneshot::Sender<()>),
    /// The number of the last submission to the log that is now durable, or why no more will be.
    Synced(Result<u64, String>),
    LogFull(String),
    Reclaimed(bool),
}

pub(crate) enum GroupEvent {
    /// Asks for leadership to be confirmed by a majority.
    Read(Answer),
    /// Asks for the leader's commit index.
    Inquire(Answer),
    /// The applied index has moved in a way that should not wait for the next tick.
    Applied,
    /// Says why entries cannot be applied for now, or that they can again.
    ApplyStalled(Option<String>),
    Damaged,
    Want(Wish),
    Checkpointed(u64),
    Fetched {
        first_index: u64,
        entries: io::Result<Vec<Entry>>,
        context: GetEntriesContext,
    },
    /// Asks where in the log a snapshot at this index stands.
    Locate(u64, oneshot::Sender<Option<LogBase>>),
    SnapshotSent {
        to: ReplicaId,
        delivered: bool,
    },
    /// Asks whether to install a snapshot. A yes comes once the log has a durable note of it.
    SnapshotStaged(LogBase, oneshot::Sender<bool>),
    /// The state machine holds at least this snapshot, or the log does.
    SnapshotReceived(SnapshotEnd),
}
