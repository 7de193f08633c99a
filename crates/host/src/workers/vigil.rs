//! Keeps the runtime polling through a wait that is likely to be short. Putting a core to sleep and waking it again
//! takes longer than a short request does.
//!
//! A wait is polled through only if the last of its kind was short, and only while no long work wants the core. So a
//! slow client or an idle node costs nothing.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

/// If another program keeps the core for longer than this, nobody watches the sockets meanwhile, so sleeping is quicker.
const ABSENCE_MAX: Duration = Duration::from_millis(1);
const CROWDED_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Vigil {
    started: Instant,
    /// When to stop polling, counted from `started`.
    end_nanos: AtomicU64,
    roused: Notify,
}

/// A wait that recurs, such as that for one client's next request. It does nothing on a node that keeps no vigil.
pub struct Wait {
    vigil: Option<Arc<Vigil>>,
    short_nanos_max: u64,
    /// When the wait under way ceases to be short.
    end_nanos: Option<u64>,
    was_short: bool,
}

impl Vigil {
    pub fn new() -> Vigil {
        Vigil { started: Instant::now(), end_nanos: AtomicU64::new(0), roused: Notify::new() }
    }

    pub async fn keep(&self, is_core_spare: impl Fn() -> bool) {
        loop {
            self.roused.notified().await;
            while self.now_nanos() < self.end_nanos.load(Relaxed) && is_core_spare() {
                // The client may be waiting for this very core.
                let left = Instant::now();
                std::thread::yield_now();
                if left.elapsed() > ABSENCE_MAX {
                    tokio::time::sleep(CROWDED_PAUSE).await;
                }
                // The runtime looks at its sockets before it comes back here.
                tokio::task::yield_now().await;
            }
        }
    }

    fn now_nanos(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }
}

impl Wait {
    pub(super) fn new(vigil: Option<Arc<Vigil>>, short_max: Duration) -> Wait {
        Wait { vigil, short_nanos_max: short_max.as_nanos() as u64, end_nanos: None, was_short: false }
    }

    pub fn begin(&mut self) {
        let Some(vigil) = &self.vigil else { return };
        let end_nanos = *self.end_nanos.insert(vigil.now_nanos() + self.short_nanos_max);
        if self.was_short {
            vigil.end_nanos.fetch_max(end_nanos, Relaxed);
            vigil.roused.notify_one();
        }
    }

    pub fn end(&mut self) {
        let Some((vigil, end_nanos)) = self.vigil.as_ref().zip(self.end_nanos.take()) else { return };
        self.was_short = vigil.now_nanos() < end_nanos;
        _ = vigil.end_nanos.compare_exchange(end_nanos, 0, Relaxed, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_polled_through_only_after_a_short_one() {
        for (short_max, is_short) in [(Duration::from_secs(3600), true), (Duration::ZERO, false)] {
            let vigil = Arc::new(Vigil::new());
            let mut wait = Wait::new(Some(vigil.clone()), short_max);
            for is_polled in [false, is_short, is_short] {
                wait.begin();
                assert_eq!(vigil.end_nanos.load(Relaxed) > 0, is_polled);
                wait.end();
                assert_eq!(vigil.end_nanos.load(Relaxed), 0);
            }
        }
    }
}
