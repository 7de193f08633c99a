//! The memory that the sorts and groups of a node hold between them. They count it themselves, and spill when told to.

use std::sync::atomic::{AtomicUsize, Ordering};

const STAGE_BYTES_MAX: usize = 100 << 20;
const NODE_BYTES_MAX: usize = 1 << 30;

pub struct Memory {
    stage_bytes_max: AtomicUsize,
    held_bytes: AtomicUsize,
}

impl Memory {
    pub(super) fn new() -> Memory {
        Memory { stage_bytes_max: AtomicUsize::new(STAGE_BYTES_MAX), held_bytes: AtomicUsize::new(0) }
    }

    /// The most that one sort or group may hold now. It is much less while the node's total is past its bound.
    pub fn stage_bytes_max(&self) -> usize {
        let usual = self.stage_bytes_max.load(Ordering::Relaxed);
        if self.held_bytes() > NODE_BYTES_MAX { usual / 25 } else { usual }
    }

    pub fn set_stage_bytes_max(&self, bytes: usize) {
        self.stage_bytes_max.store(bytes, Ordering::Relaxed);
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes.load(Ordering::Relaxed)
    }

    /// Records that one holder has gone from one size to another.
    pub fn resize(&self, old_bytes: usize, new_bytes: usize) {
        self.held_bytes.fetch_add(new_bytes.wrapping_sub(old_bytes), Ordering::Relaxed);
    }
}
