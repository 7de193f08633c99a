//! How long work learns that nobody waits for it any more.
//!
//! The interrupt belongs to the task, so it reaches every loop under a request without being passed along. A spawned
//! task starts with none.

use std::sync::Arc;

tokio::task_local! {
    static CURRENT: Interrupt;
}

/// Answers "has the caller gone, or is its time up?". Cheap to clone.
#[derive(Clone)]
pub struct Interrupt(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

impl Interrupt {
    /// Only long work calls the probe: from any thread, at times thousands of times a second. It must not block, and
    /// once it has returned true it must keep doing so.
    pub fn new(probe: impl Fn() -> bool + Send + Sync + 'static) -> Interrupt {
        Interrupt(Some(Arc::new(probe)))
    }

    /// For work that must finish whatever becomes of the request that started it.
    pub const fn never() -> Interrupt {
        Interrupt(None)
    }

    /// The interrupt of the innermost scope, if any.
    pub fn current() -> Interrupt {
        CURRENT.try_with(Interrupt::clone).unwrap_or(Interrupt::never())
    }

    pub fn is_raised(&self) -> bool {
        self.0.as_ref().is_some_and(|probe| probe())
    }

    #[inline]
    pub(crate) fn is_current_raised() -> bool {
        CURRENT.try_with(Interrupt::is_raised).unwrap_or(false)
    }

    /// Makes this the current interrupt whenever the future is polled.
    pub fn scope<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, future)
    }

    /// Makes this the current interrupt during the call.
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self, work)
    }
}
