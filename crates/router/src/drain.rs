//! Leaving without failing a request, for drivers that know another router.
//!
//! Drivers are first told to go, by failing their heartbeats, and are served until they have gone: some commands, such
//! as `updateMany`, are never sent again. Only then are requests refused.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use stipple_document::{Code, Error};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::Router;

/// How long to wait for cursors to finish, and then again for drivers to go.
const GRACE: Duration = Duration::from_secs(1);
/// A cursor or a router that has had no request for this long is taken to be out of use.
const QUIET: Duration = Duration::from_millis(200);
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Traffic {
    begun: AtomicU64,
    ended: AtomicU64,
    is_leaving: watch::Sender<bool>,
    is_refusing: AtomicBool,
}

/// A request, from its arrival until its reply is sent.
pub struct InFlight<'a>(&'a Traffic);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, SeqCst);
    }
}

impl Traffic {
    /// Call it before [`Traffic::is_refusing`], so that a drain waits for every request that it has not refused.
    pub fn begin(&self) -> InFlight<'_> {
        self.begun.fetch_add(1, SeqCst);
        InFlight(self)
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
    /// Stops accepting, sends drivers to other routers, and returns when no request is in flight. A long request holds
    /// it up, so the caller should set a time limit.
    pub async fn drain(&self) {
        let traffic = &self.traffic;
        // A driver sends nothing to a router that is leaving, not even a `getMore`.
        let deadline = Instant::now() + GRACE;
        while self.cursors.is_any_used_within(QUIET) && Instant::now() < deadline {
            sleep(CHECK_INTERVAL).await;
        }
        traffic.is_leaving.send_replace(true);
        let deadline = Instant::now() + GRACE;
        while self.connections.are_any_open() && Instant::now() < deadline {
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
