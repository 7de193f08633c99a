//! A log in memory, for tests. A write takes time to sync, and is lost if its node stops meanwhile.

use std::collections::BTreeMap;
use std::future::ready;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use raft::eraftpb::Entry;
use stipple_rpc::GroupId;

use super::{Log, LogWrite, StoredLog, missing};

/// Holds only what was synced, so a restarted node can be given the same one.
pub struct MemoryLog {
    sync_time: Mutex<Duration>,
    failure: Mutex<Option<io::ErrorKind>>,
    groups: Mutex<BTreeMap<GroupId, StoredLog>>,
}

impl MemoryLog {
    pub fn new() -> Arc<Self> {
        Self::with_sync_time(Duration::from_millis(1))
    }

    pub fn with_sync_time(sync_time: Duration) -> Arc<Self> {
        Arc::new(Self { sync_time: Mutex::new(sync_time), failure: Mutex::default(), groups: Mutex::default() })
    }

    /// Applies to writes that start from now on.
    pub fn set_sync_time(&self, sync_time: Duration) {
        *self.sync_time.lock() = sync_time;
    }

    /// While this is set, every write fails with it, and keeps nothing.
    pub fn set_failure(&self, failure: Option<io::ErrorKind>) {
        *self.failure.lock() = failure;
    }
}

impl Log for MemoryLog {
    fn load(self: Arc<Self>, group: GroupId) -> BoxFuture<'static, io::Result<Option<StoredLog>>> {
        Box::pin(ready(Ok(self.groups.lock().get(&group).cloned())))
    }

    fn write(self: Arc<Self>, writes: Arc<[LogWrite]>) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let sync_time = *self.sync_time.lock();
            tokio::time::sleep(sync_time).await;
            if let Some(failure) = *self.failure.lock() {
                return Err(failure.into());
            }
            let mut groups = self.groups.lock();
            for write in writes.iter().cloned() {
                if write.forgets() {
                    groups.remove(&write.group);
                    continue;
                }
                let StoredLog { state, entries } = groups.entry(write.group).or_default();
                let replaced =
                    if write.reset { 0 } else { write.entries.first().map_or(u64::MAX, |entry| entry.index) };
                entries.truncate(entries.partition_point(|entry| entry.index < replaced));
                entries.extend(write.entries);
                if let Some(written) = write.state {
                    let base = written.base.as_ref().map_or(0, |base| base.index);
                    entries.retain(|entry| entry.index > base);
                    *state = written;
                }
            }
            Ok(())
        })
    }

    fn read(self: Arc<Self>, group: GroupId, indexes: Range<u64>) -> BoxFuture<'static, io::Result<Vec<Entry>>> {
        let groups = self.groups.lock();
        let all = groups.get(&group).into_iter().flat_map(|log| &log.entries);
        let entries: Vec<_> = all.filter(|entry| indexes.contains(&entry.index)).cloned().collect();
        let is_whole = entries.len() as u64 == indexes.end - indexes.start;
        Box::pin(ready(if is_whole { Ok(entries) } else { Err(missing(group, &indexes)) }))
    }

    fn reclaim(self: Arc<Self>, _: bool) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(ready(Ok(())))
    }
}
