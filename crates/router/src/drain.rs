//! Leaving without failing a request, for drivers that know another router.
//!
//! A cursor cannot move, so cursors are first hurried to their ends. Drivers are then told to go, by failing their
//! heartbeats, and are served until they have gone: some commands, such as `updateMany`, are never sent again. Only then
//! are requests refused.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use stipple_document::{Code, Error};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::Router;

const CURSOR_WAIT_MAX: Duration = Duration::from_secs(2);
/// A cursor that has had no request for this long is not waited for.
const CURSOR_QUIET: Duration = Duration::from_secs(1);
const DRIVER_WAIT_MAX: Duration = Duration::from_secs(1);
/// Drivers are taken to have gone when no request has come for this long.
const QUIET: Duration = Duration::from_millis(200);
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Traffic {
    begun: AtomicU64,
    ended: AtomicU64,
    is_hurrying: AtomicBool,
    is_leaving: watch::Sender<bool>,
    is_refusing: AtomicBool,
}

/// A request, from its arrival until its reply is sent.
pub struct InFlight<'a> {
    traffic: &'a Traffic,
    /// Names it for `killOp`.
    pub id: i32,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.traffic.ended.fetch_add(1, SeqCst);
    }
}

impl Traffic {
    /// Call it before [`Traffic::is_refusing`], so that a drain waits for every request that it has not refused.
    pub fn begin(&self) -> InFlight<'_> {
        InFlight { traffic: self, id: (self.begun.fetch_add(1, SeqCst) % i32::MAX as u64) as i32 + 1 }
    }

    /// The most documents in a batch. A router that is about to leave sends all that fit, so that cursors end.
    pub fn batch_documents_max(&self, wanted: usize) -> usize {
        if self.is_hurrying.load(SeqCst) { usize::MAX } else { wanted }
    }

    /// True from the first step of a drain.
    pub fn is_draining(&self) -> bool {
        self.is_hurrying.load(SeqCst)
    }

    pub fn is_leaving(&self) -> bool {
        *self.is_leaving.borrow()
    }

    pub async fn until_leaving(&self) {
        _ = self.is_leaving.subscribe().wait_for(|is_leaving| *is_leaving).await;
    }

    pub fn is_refusing(&self) -> bool {
        self.is_refusing.load(SeqCst)
    }

    fn is_idle(&self) -> bool {
        self.ended.load(SeqCst) == self.begun.load(SeqCst)
    }
}

pub fn shutting_down() -> Error {
    Error::new(Code::ShutdownInProgress, "this router is shutting down; use another")
}

impl Router {
    /// Returns once a drain has begun to send clients away.
    pub async fn until_leaving(&self) {
        self.traffic.until_leaving().await;
    }

    /// Stops accepting, sends drivers to other routers, and returns when no request is in flight. A long request holds
    /// it up, so the caller should set a time limit.
    pub async fn drain(&self) {
        let traffic = &self.traffic;
        // A driver sends nothing to a router that is leaving, not even a `getMore`.
        traffic.is_hurrying.store(true, SeqCst);
        let deadline = Instant::now() + CURSOR_WAIT_MAX;
        if self.clients.are_any_open() {
            // A first batch that is being filled has yet to leave its cursor in the table.
            sleep(QUIET).await;
        }
        while self.cursors.is_any_used_within(CURSOR_QUIET) && Instant::now() < deadline {
            sleep(CHECK_INTERVAL).await;
        }
        traffic.is_leaving.send_replace(true);
        let deadline = Instant::now() + DRIVER_WAIT_MAX;
        while self.clients.are_any_open() && Instant::now() < deadline {
            let begun = traffic.begun.load(SeqCst);
            sleep(QUIET).await;
            if traffic.begun.load(SeqCst) == begun {
                break;
            }
        }
        traffic.is_refusing.store(true, SeqCst);
        while !traffic.is_idle() {
            sleep(CHECK_INTERVAL).await;
        }
    }
}
