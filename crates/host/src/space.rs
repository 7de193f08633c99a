//! When a node's disk counts as full.
//!
//! Data may fill the disk down to a headroom, which is left for the log, for manifests and for the rewrites that free
//! space. Another program can take the headroom too, so a reserve file holds blocks that the node can give itself back.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::Disk;

const RESERVE_NAME: &str = "reserve";

/// Each is at most this large, and at most this share of a small disk.
const HEADROOM_BYTES_MAX: u64 = 512 << 20;
const HEADROOM_ONE_IN: u64 = 8;
const RESERVE_BYTES_MAX: u64 = 8 << 20;
const RESERVE_ONE_IN: u64 = 32;

/// The figures are those of the last `refresh`. Before the first, there is no limit.
pub struct Space {
    disk: Arc<dyn Disk>,
    total_bytes: AtomicU64,
    free_bytes: AtomicU64,
    room_bytes: AtomicU64,
    headroom_bytes: Mutex<Option<u64>>,
    holds_reserve: Mutex<bool>,
}

impl Space {
    pub(crate) fn new(disk: Arc<dyn Disk>) -> Space {
        let (free_bytes, room_bytes) = (u64::MAX.into(), u64::MAX.into());
        Space {
            disk,
            total_bytes: 0.into(),
            free_bytes,
            room_bytes,
            headroom_bytes: None.into(),
            holds_reserve: false.into(),
        }
    }

    /// Replaces the default, from the next `refresh` on.
    pub fn set_headroom_bytes(&self, bytes: u64) {
        *self.headroom_bytes.lock() = Some(bytes);
    }

    /// Whether work that adds data should be refused.
    #[inline]
    pub fn is_low(&self) -> bool {
        self.room_bytes() == 0
    }

    /// The free bytes beyond the headroom.
    #[inline]
    pub fn room_bytes(&self) -> u64 {
        self.room_bytes.load(Relaxed)
    }

    /// Zero until the disk has told.
    pub fn total_bytes(&self) -> u64 {
        self.total_bytes.load(Relaxed)
    }

    pub fn free_bytes(&self) -> u64 {
        self.free_bytes.load(Relaxed)
    }

    /// Measures the disk, and takes the reserve if there is room. To be called about once a second. It may block.
    pub fn refresh(&self) {
        let mut holds_reserve = self.holds_reserve.lock();
        if let Some(total_bytes) = self.measure().filter(|_| !*holds_reserve && !self.is_low()) {
            let bytes = RESERVE_BYTES_MAX.min(total_bytes / RESERVE_ONE_IN);
            *holds_reserve = self.disk.allocate(Path::new(RESERVE_NAME), bytes).is_ok();
            self.measure();
        }
    }

    /// For whoever meets a full disk: gives up the reserve, and says whether there was one. It may block.
    pub fn ran_out(&self) -> bool {
        let mut holds_reserve = self.holds_reserve.lock();
        *holds_reserve = false;
        // The file may stem from an earlier process. Some file systems reuse its blocks only after a sync.
        let is_freed = self.disk.remove(Path::new(RESERVE_NAME)).is_ok();
        if is_freed {
            let _ = self.disk.sync_folder(Path::new(""));
        }
        self.measure();
        self.room_bytes.store(0, Relaxed);
        is_freed
    }

    /// Gives the disk's size. One that cannot tell keeps its last figures, and its writes fail by themselves.
    fn measure(&self) -> Option<u64> {
        let usage = self.disk.usage().ok().filter(|usage| usage.total_bytes > 0)?;
        let headroom_bytes =
            self.headroom_bytes.lock().unwrap_or(HEADROOM_BYTES_MAX.min(usage.total_bytes / HEADROOM_ONE_IN));
        self.total_bytes.store(usage.total_bytes, Relaxed);
        self.free_bytes.store(usage.free_bytes, Relaxed);
        self.room_bytes.store(usage.free_bytes.saturating_sub(headroom_bytes), Relaxed);
        Some(usage.total_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MemoryDisk, is_full};

    #[test]
    fn the_reserve_makes_room_on_a_full_disk_and_is_taken_again_when_space_returns() {
        let disk = MemoryDisk::default();
        disk.set_capacity(3200);
        let space = Space::new(Arc::new(disk.clone()));
        space.refresh();
        assert_eq!((space.free_bytes(), space.room_bytes()), (3100, 2700));

        let mut other_program = disk.scratch().unwrap();
        assert!(is_full(&other_program.append(&[0; 4000]).unwrap_err()));
        assert!(space.ran_out() && space.is_low() && !space.ran_out());
        space.refresh();
        assert!(space.is_low());
        disk.write_synced(Path::new("log"), &[0; 100]).unwrap();

        drop(other_program);
        space.refresh();
        assert_eq!((space.is_low(), disk.used_bytes()), (false, 200));
    }
}
