//! Makes a thread give way to those that serve short requests, without letting them starve it.
//!
//! Only Linux gives each thread a priority of its own. Elsewhere, or if it refuses, the thread keeps the usual one.

use rustix::process::{getpriority_process, setpriority_process};

/// Against one busy thread of the usual priority, this leaves a tenth of a core.
const NICENESS_STEP: i32 = 10;

/// Holds the niceness to set. A thread inherits that of the one that starts it, so steps would add up.
#[derive(Clone, Copy)]
pub(super) struct Lowering(i32);

impl Lowering {
    /// To a step below the calling thread.
    pub fn new() -> Lowering {
        Lowering(getpriority_process(None).unwrap_or(0) + NICENESS_STEP)
    }

    pub fn apply(self) {
        if cfg!(target_os = "linux") {
            _ = setpriority_process(None, self.0);
        }
    }
}
