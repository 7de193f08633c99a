//! Counting the memory of one stage, which several threads and tables may hold between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use stipple_document::{Result, bail};
use stipple_host::{Host, Workers};

/// A claim grows in steps of at most this size, so that it seldom touches the shared counts.
const STEP_BYTES_MAX: usize = 64 << 10;

/// Clones are the same budget.
#[derive(Clone)]
pub struct Budget(Arc<Shared>);

struct Shared {
    host: Host,
    stage: &'static str,
    allows_disk: bool,
    held_bytes: AtomicUsize,
}

/// One holder's part of a budget, given back when dropped.
pub struct Claim {
    budget: Budget,
    bytes: usize,
}

impl Budget {
    /// `stage` names the work in errors.
    pub fn new(host: &Host, stage: &'static str, allows_disk: bool) -> Budget {
        Budget(Arc::new(Shared { host: host.clone(), stage, allows_disk, held_bytes: AtomicUsize::new(0) }))
    }

    pub fn claim(&self) -> Claim {
        Claim { budget: self.clone(), bytes: 0 }
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.0.host.workers
    }

    pub(super) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(super) fn allows_disk(&self) -> bool {
        self.0.allows_disk
    }

    /// Called before each write to disk.
    pub(super) fn check_disk(&self) -> Result<()> {
        let (stage, bytes_max) = (self.0.stage, self.workers().memory().stage_bytes_max());
        if !self.0.allows_disk {
            bail!(
                QueryExceededMemoryLimitNoDiskUseAllowed,
                "{stage} needs more than {bytes_max} bytes of memory, and allowDiskUse is false"
            );
        } else if self.0.host.space.is_low() {
            bail!(OutOfDiskSpace, "{stage} needs more than {bytes_max} bytes of memory, and the disk is nearly full");
        }
        Ok(())
    }
}

impl Claim {
    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Whether the holder may keep this much. If not, it must let go of what it holds and call [`Claim::release`].
    #[inline]
    pub fn fits(&mut self, bytes: usize) -> bool {
        bytes <= self.bytes || self.grow(bytes)
    }

    fn grow(&mut self, bytes: usize) -> bool {
        let workers = self.budget.workers();
        let bytes_max = workers.memory().stage_bytes_max();
        let others_bytes = self.budget.0.held_bytes.load(Ordering::Relaxed) - self.bytes;
        // A small holder is spared, or it would spill over and over for the sake of a large one that has gone quiet.
        let fits = others_bytes + bytes <= bytes_max || bytes <= bytes_max / 4 / workers.threads();
        if fits {
            self.resize(bytes + STEP_BYTES_MAX.min(bytes_max / 64));
        }
        fits
    }

    pub fn release(&mut self) {
        self.resize(0);
    }

    fn resize(&mut self, bytes: usize) {
        let old_bytes = std::mem::replace(&mut self.bytes, bytes);
        self.budget.0.held_bytes.fetch_add(bytes.wrapping_sub(old_bytes), Ordering::Relaxed);
        self.budget.workers().memory().resize(old_bytes, bytes);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.release();
    }
}
