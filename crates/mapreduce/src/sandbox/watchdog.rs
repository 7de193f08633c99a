//! The limits on a script, and the one failure that stops all the sandboxes of a job.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use stipple_document::{Code, Error, Result};
use stipple_host::Host;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub call_time_max: Duration,
    /// The interpreter polls every 10,000 jumps or calls. This ends a call when the clock is paused.
    pub call_polls_max: u32,
    pub heap_bytes_max: usize,
    /// For one document.
    pub emitted_bytes_max: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            call_time_max: Duration::from_secs(5),
            call_polls_max: 200_000,
            heap_bytes_max: 256 << 20,
            emitted_bytes_max: 100 << 20,
        }
    }
}

/// What the sandboxes of one half of a job share. Clones share it too.
#[derive(Clone)]
pub(crate) struct Supervisor {
    pub(super) host: Host,
    limits: Limits,
    failure: Arc<OnceLock<Error>>,
}

impl Supervisor {
    pub fn new(host: &Host, limits: Limits) -> Supervisor {
        Supervisor { host: host.clone(), limits, failure: Arc::default() }
    }
}

/// Watches one sandbox.
pub(crate) struct Watchdog {
    supervisor: Supervisor,
    /// Set at a call's first poll, so that short calls never read the clock.
    call_started: Cell<Duration>,
    call_polls: Cell<u32>,
}

impl Watchdog {
    pub(super) fn new(supervisor: Supervisor) -> Watchdog {
        Watchdog { supervisor, call_started: Cell::default(), call_polls: Cell::new(0) }
    }

    pub(super) fn heap_bytes_max(&self) -> usize {
        self.supervisor.limits.heap_bytes_max
    }

    /// Fails the job, and returns its first failure.
    pub fn fail(&self, error: Error) -> Error {
        self.supervisor.failure.get_or_init(|| error).clone()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.supervisor.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    #[inline]
    pub(super) fn begin_call(&self) {
        self.call_polls.set(0);
    }

    pub(super) fn must_stop(&self) -> bool {
        let Supervisor { host, limits, failure } = &self.supervisor;
        if failure.get().is_some() {
            return true;
        }
        let now = host.clock.monotonic();
        let polls = self.call_polls.replace(self.call_polls.get() + 1);
        if polls == 0 {
            self.call_started.set(now);
        }
        if polls > limits.call_polls_max || now - self.call_started.get() > limits.call_time_max {
            let message = format!("a JavaScript call ran past its time limit of {:?}", limits.call_time_max);
            self.fail(Error::new(Code::JSInterpreterFailure, message));
        } else if let Err(interrupted) = stipple_query::poll() {
            self.fail(interrupted);
        }
        // The time that other queries took during the poll is not this call's.
        self.call_started.set(self.call_started.get() + (host.clock.monotonic() - now));
        failure.get().is_some()
    }
}
