//! The write-ahead log that the groups of a node share.

mod attachments;
mod engine;
mod files;
mod memory;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use raft::eraftpb::Entry;
use stipple_proto::LogState;
use stipple_rpc::GroupId;

pub use attachments::FindAttachments;
pub use engine::EngineLog;
pub use memory::MemoryLog;

/// One change to one group's log. Its parts take effect in the order of the fields.
#[derive(Clone)]
pub struct LogWrite {
    pub group: GroupId,
    /// Discards every entry, because a snapshot has replaced them. With no `state`, it forgets the whole group.
    pub reset: bool,
    /// These replace any entries at or after the first one's index.
    pub entries: Vec<Entry>,
    /// This also discards the entries up to its base.
    pub state: Option<LogState>,
}

impl LogWrite {
    pub fn forget(group: GroupId) -> Self {
        Self { group, reset: true, entries: Vec::new(), state: None }
    }

    pub fn forgets(&self) -> bool {
        self.reset && self.state.is_none()
    }
}

#[derive(Clone, Default)]
pub struct StoredLog {
    pub state: LogState,
    /// All that follow the state's base.
    pub entries: Vec<Entry>,
}

/// Only `write` may block the thread that polls it.
pub trait Log: Send + Sync + 'static {
    /// Returns `None` for a group that was never written, or is forgotten.
    fn load(self: Arc<Self>, group: GroupId) -> BoxFuture<'static, io::Result<Option<StoredLog>>>;

    /// Makes all the writes durable with one sync. A crash keeps all of them or none. Only one call runs at a time.
    /// After an error for lack of space, the same writes are given again.
    fn write(self: Arc<Self>, writes: Arc<[LogWrite]>) -> BoxFuture<'static, io::Result<()>>;

    /// Fails unless it can return the whole range.
    fn read(self: Arc<Self>, group: GroupId, indexes: Range<u64>) -> BoxFuture<'static, io::Result<Vec<Entry>>>;

    /// Gives back the space of discarded entries. When `idle`, few entries are left, and writes can wait a moment.
    fn reclaim(self: Arc<Self>, idle: bool) -> BoxFuture<'static, io::Result<()>>;
}

fn missing(group: GroupId, indexes: &Range<u64>) -> io::Error {
    io::Error::other(format!("the log of group {group} lacks entries in {indexes:?}"))
}
