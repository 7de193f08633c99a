//! The two kinds of time: one to measure with, and one to show.

use std::time::{Duration, Instant, SystemTime};

pub trait Clock: Send + Sync {
    /// Time since some moment before the node started. It never steps back, and runs on while the process is frozen.
    fn monotonic(&self) -> Duration;

    /// Time since 1970, which may step either way.
    fn wall(&self) -> Duration;
}

pub struct SystemClock {
    started: Instant,
}

impl SystemClock {
    pub(crate) fn new() -> SystemClock {
        SystemClock { started: Instant::now() }
    }
}

impl Clock for SystemClock {
    fn monotonic(&self) -> Duration {
        self.started.elapsed()
    }

    fn wall(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }
}

/// Tokio's clock, with a fixed date for its start.
pub struct TokioClock {
    started: tokio::time::Instant,
}

impl TokioClock {
    pub(crate) fn new() -> TokioClock {
        TokioClock { started: tokio::time::Instant::now() }
    }
}

impl Clock for TokioClock {
    fn monotonic(&self) -> Duration {
        self.started.elapsed()
    }

    fn wall(&self) -> Duration {
        Duration::from_secs(1_800_000_000) + self.monotonic()
    }
}
