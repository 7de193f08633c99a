//! What a group replicates.

use std::sync::Arc;

use bytes::Bytes;
use stipple_host::Mapped;

/// A local failure, such as a disk error. It stops the replica, and never becomes a result.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// The disk is full, which is no fault: the work is tried again later.
#[derive(Debug, thiserror::Error)]
#[error("the disk is full")]
pub struct NoSpace;

/// Whether [`NoSpace`], or the system's error for it, is among the causes.
pub(crate) fn lacks_space(fault: &(dyn std::error::Error + 'static)) -> bool {
    std::iter::successors(Some(fault), |cause| cause.source())
        .any(|cause| cause.is::<NoSpace>() || cause.downcast_ref().is_some_and(stipple_host::is_full))
}

/// A committed proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Indexes rise, but skip the entries that Raft writes for itself.
    pub index: u64,
    /// A hybrid-clock time since the Unix epoch: close to the leader's clock, and above that of every earlier entry.
    pub time_micros: u64,
    pub data: Bytes,
}

/// The whole state after one entry.
pub struct Snapshot {
    pub index: u64,
    pub files: Vec<SnapshotFile>,
}

pub struct SnapshotFile {
    /// Unique within the snapshot.
    pub name: String,
    /// Whoever reads it releases it afterwards, so that a snapshot need not fit in memory.
    pub contents: Arc<dyn Mapped>,
}

/// State that changes only by applying entries in order. An error or a panic stops the replica, with two exceptions:
/// - After [`NoSpace`] the state must be sound, and the call is made again. `apply` then gets the same entries.
/// - A failure of `snapshot` only marks the replica as damaged.
///
/// `checkpoint`, `snapshot` and `install` run where they may block, and never two at once. `apply` goes on during
/// the first two, but never during `install`.
pub trait StateMachine: Send + Sync + 'static {
    /// The index stored with the data that was opened, or 0. Asked once, at the start.
    fn applied_index(&self) -> u64;

    /// A batch of few bytes is applied on a runtime thread, so slow work for a small entry (building an index, say)
    /// belongs in `Workers::heavy`.
    fn apply(&self, entries: &[Entry]) -> Result<(), Fault>;

    /// Makes everything applied so far durable, and returns the index that a restart would now open with. If that
    /// falls short, it is asked again later.
    fn checkpoint(&self) -> Result<u64, Fault>;

    /// Captures the state, at an index no lower than the last checkpoint's.
    fn snapshot(&self) -> Result<Snapshot, Fault>;

    /// Replaces the state, atomically and durably. The files' contents are staged copies, to be written elsewhere.
    fn install(&self, snapshot: Snapshot) -> Result<(), Fault>;
}
