//! A machine's storage, which outlives its processes: the files, the Raft log, and what is wrong with them just now.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stipple_replica::MemoryLog;
use stipple_rpc::GroupId;

use super::files::Files;
use super::{Crash, Life};
use crate::record::{self, Event};

pub const CAPACITY_BYTES: u64 = 16 << 20;
pub const IO_ERROR: &str = "a simulated I/O error";

pub struct Device {
    pub files: Mutex<Files>,
    pub log: Arc<MemoryLog>,
    /// For each group, the highest that the log has ever held.
    pub synced: Mutex<BTreeMap<GroupId, Synced>>,
    pub condition: Mutex<Condition>,
}

#[derive(Clone, Copy, Default)]
pub struct Synced {
    pub index: u64,
    pub term: u64,
}

#[derive(Default)]
pub struct Condition {
    /// Added to the longest that a sync or a piece of blocking work takes.
    pub slowness: Duration,
    pub error_percent: u8,
    /// What another program has taken.
    pub foreign_bytes: u64,
    pub fuse: Option<Fuse>,
}

/// Crashes the process just before a later operation.
pub struct Fuse {
    /// The count starts at the last of these, once they have come in this order.
    pub lit_by: &'static [Step],
    pub steps: u32,
    pub crash: Crash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Read,
    Create,
    CreateSegment,
    Append,
    Sync,
    Rename,
    Remove,
    SyncFolder,
    WriteLog,
}

impl Device {
    pub fn new(files: Files) -> Arc<Device> {
        let (log, synced, condition) = (MemoryLog::with_sync_time(Duration::ZERO), Mutex::default(), Mutex::default());
        Arc::new(Device { files: files.into(), log, synced, condition })
    }

    pub fn free_bytes(&self) -> u64 {
        CAPACITY_BYTES.saturating_sub(self.files.lock().used_bytes() + self.condition.lock().foreign_bytes)
    }

    pub fn leave_free(&self, bytes: u64) {
        self.condition.lock().foreign_bytes = CAPACITY_BYTES.saturating_sub(self.files.lock().used_bytes() + bytes);
    }

    pub fn claim(&self, bytes: u64) -> io::Result<()> {
        if self.condition.lock().foreign_bytes == 0 || bytes <= self.free_bytes() {
            return Ok(());
        }
        record::count(Event::NoSpace);
        Err(io::ErrorKind::StorageFull.into())
    }

    pub fn crash(&self, life: &Life, crash: Crash) {
        life.end();
        self.condition.lock().fuse = None;
        if crash == Crash::PowerCut {
            self.files.lock().lose_power();
        }
    }

    /// Comes before every operation. A process that has crashed may finish its poll, but changes nothing more.
    pub fn begin(&self, life: &Life, step: Step) -> io::Result<()> {
        if life.is_alive()
            && let Some(crash) = self.burn_fuse(step)
        {
            record::inject(Event::CrashBetweenDiskSteps, (life.node, crash, step));
            self.crash(life, crash);
        }
        if !life.is_alive() {
            return Err(io::Error::other("the process has ended"));
        }
        record::trace((life.node, step));
        let error_percent = self.condition.lock().error_percent;
        if error_percent > 0 && fastrand::u8(..100) < error_percent {
            record::inject(Event::IoError, (life.node, step));
            return Err(io::Error::other(IO_ERROR));
        }
        Ok(())
    }

    fn burn_fuse(&self, step: Step) -> Option<Crash> {
        let mut condition = self.condition.lock();
        let fuse = condition.fuse.as_mut()?;
        fuse.lit_by = fuse.lit_by.strip_prefix(&[step]).unwrap_or(fuse.lit_by);
        fuse.lit_by.is_empty().then_some(())?;
        let Some(steps) = fuse.steps.checked_sub(1) else { return Some(fuse.crash) };
        fuse.steps = steps;
        None
    }
}
