//! Where long work runs, so that it never holds up heartbeats or short requests.

mod bulk;
mod gate;
mod memory;
mod priority;
#[cfg(test)]
mod tests;
mod turns;
mod vigil;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub use memory::Memory;
pub use turns::{QUERIES_WAITING_MAX, Refusal};
pub use vigil::Wait;

use crate::Interrupt;
use bulk::Bulk;
use priority::Lowering;
use turns::{Finally, Turns};
use vigil::Vigil;

/// Enough for recursion over the deepest document, and for the JavaScript interpreter's own limit.
pub const THREAD_STACK_BYTES: usize = 8 << 20;

/// Cheap to clone. A panic in any work given here resumes in the caller.
#[derive(Clone)]
pub struct Workers(Arc<Shared>);

struct Shared {
    pools: Option<Pools>,
    memory: Memory,
    pause: Option<Arc<dyn Fn(Priority) -> Duration + Send + Sync>>,
}

/// Which of the two kinds of awaited work is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Blocking,
    Background,
}

struct Pools {
    turns: Turns,
    helpers: ThreadPool,
    idle_helpers: AtomicUsize,
    background: ThreadPool,
    bulk: Bulk,
    /// How much bulk and background work is running or waiting.
    lowered: AtomicUsize,
    vigil: OnceLock<Arc<Vigil>>,
}

impl Pools {
    /// The work counts until the result is dropped.
    fn count_lowered(&self) -> impl Drop {
        self.lowered.fetch_add(1, Ordering::Relaxed);
        Finally(|| _ = self.lowered.fetch_sub(1, Ordering::Relaxed))
    }
}

impl Workers {
    /// A thread for each core, and some more of low priority.
    pub fn pool() -> Workers {
        Workers::with_cores(cores())
    }

    fn with_cores(cores: usize) -> Workers {
        let pools = Pools {
            turns: Turns::new(cores),
            helpers: pool("query", cores, None),
            idle_helpers: AtomicUsize::new(cores),
            background: pool("background", cores.div_ceil(2), Some(Lowering::new())),
            bulk: Bulk::new(cores),
            lowered: AtomicUsize::new(0),
            vigil: OnceLock::new(),
        };
        Workers(Arc::new(Shared { pools: Some(pools), memory: Memory::new(), pause: None }))
    }

    /// Does everything on the calling thread, in order.
    pub fn inline() -> Workers {
        Workers(Arc::new(Shared { pools: None, memory: Memory::new(), pause: None }))
    }

    /// Like [`Workers::inline`], but awaited work sleeps on tokio's clock before and after, so other tasks overlap it.
    pub fn paced(pause: Arc<dyn Fn(Priority) -> Duration + Send + Sync>) -> Workers {
        Workers(Arc::new(Shared { pools: None, memory: Memory::new(), pause: Some(pause) }))
    }

    async fn run_paced<T>(&self, priority: Priority, work: impl FnOnce() -> T) -> T {
        let pause = || async {
            if let Some(time) = self.0.pause.as_ref().map(|pause| pause(priority)).filter(|time| !time.is_zero()) {
                tokio::time::sleep(time).await;
            }
        };
        pause().await;
        // On a thread of its own, the work would not see the caller's interrupt either.
        let result = Interrupt::never().during(work);
        pause().await;
        result
    }

    /// How many calls [`Workers::each`] makes at most.
    pub fn threads(&self) -> usize {
        self.0.pools.as_ref().map_or(1, |pools| pools.helpers.current_num_threads())
    }

    pub fn memory(&self) -> &Memory {
        &self.0.memory
    }

    /// Runs long work on this thread, after handing the thread's other async tasks to another. Neither it nor anything
    /// that it calls waits for queries, so the caller must bound how much of it runs at once.
    pub fn heavy<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.0.pools.is_some() && turns::is_idle() {
            tokio::task::block_in_place(|| turns::exempt(work))
        } else {
            work()
        }
    }

    /// Like [`Workers::heavy`], but takes turns with other queries, one for each core. The work must call
    /// [`Workers::should_stop`] often. Inside other long work, it is only a call.
    pub fn query<T>(&self, work: impl FnOnce() -> T) -> Result<T, Refusal> {
        match &self.0.pools {
            Some(pools) if turns::is_idle() => pools.turns.query(work),
            _ => Ok(work()),
        }
    }

    /// Runs the part of a query that holds an interpreter, of which there are two for each core and one for each
    /// helper. Calls must not nest.
    pub fn script<T>(&self, work: impl FnOnce() -> T) -> Result<T, Refusal> {
        match &self.0.pools {
            Some(pools) => pools.turns.script(work),
            None => Ok(work()),
        }
    }

    /// Whether the current [`Interrupt`] is raised. A query may first wait here while others have their turn.
    #[inline]
    pub fn should_stop() -> bool {
        turns::give_way();
        Interrupt::is_current_raised()
    }

    /// Shares `0..count` among up to [`Workers::threads`] calls of `work`, each of which takes numbers until none is
    /// left. The calling thread is one of them, and calls on helpers only as they fall idle, so it never waits for
    /// anyone else's work.
    pub fn each<T: Send>(&self, count: usize, work: impl Fn(&mut dyn Iterator<Item = usize>) -> T + Sync) -> Vec<T> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let run = |recruit: &mut dyn FnMut(usize)| {
            let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&number| number < count);
            let mut numbers = std::iter::from_fn(take).inspect(|number| recruit(count - number - 1)).peekable();
            if numbers.peek().is_some() {
                let result = work(&mut numbers);
                results.lock().push(result);
            }
        };
        self.heavy(|| match &self.0.pools {
            Some(Pools { helpers, idle_helpers, .. }) if count > 1 => {
                let (interrupt, mut recruited) = (Interrupt::current(), 0);
                let help = || {
                    let _idle = Finally(|| _ = idle_helpers.fetch_add(1, Ordering::Relaxed));
                    interrupt.clone().during(|| turns::exempt(|| run(&mut |_| {})));
                };
                let take_one = |idle: usize| idle.checked_sub(1);
                helpers.in_place_scope(|scope| {
                    run(&mut |numbers_left| {
                        while recruited < numbers_left.min(self.threads() - 1)
                            && idle_helpers.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_one).is_ok()
                        {
                            recruited += 1;
                            scope.spawn(|_| help());
                        }
                    });
                    // A helper's last number may take long, and this thread only waits meanwhile.
                    if recruited > 0 {
                        turns::leave_turn();
                    }
                });
                turns::retake_turn();
            }
            _ => run(&mut |_| {}),
        });
        results.into_inner()
    }

    /// Applies `work` to every item in parallel, and keeps their order.
    pub fn map<I: Sync, T: Send>(&self, items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
        let shares = self.each(items.len(), |numbers| numbers.map(|at| (at, work(&items[at]))).collect::<Vec<_>>());
        let mut results: Vec<_> = shares.into_iter().flatten().collect();
        results.sort_by_key(|(at, _)| *at);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs work that waits for the disk, or that a request waits for, on a thread of its own.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        if self.0.pools.is_none() {
            return self.run_paced(Priority::Blocking, work).await;
        }
        joined(tokio::task::spawn_blocking(|| turns::exempt(work))).await
    }

    /// Runs a task that may block, on a thread that it keeps. Dropping the result ends it at its next await.
    pub async fn on_own_thread(&self, task: impl Future<Output = ()> + Send + 'static) {
        if self.0.pools.is_none() {
            return task.await;
        }
        let (_wanted, unwanted) = oneshot::channel::<()>();
        let task = async {
            tokio::select! {
                biased;
                _ = unwanted => {}
                () = task => {}
            }
        };
        self.blocking(|| Handle::current().block_on(task)).await;
    }

    /// Runs a task that moves much data on threads of low priority, one for each core, under the caller's interrupt.
    /// What it gives to [`Workers::heavy`] or [`Workers::blocking`] has low priority too. Dropping the result ends it
    /// at its next await.
    pub async fn bulk<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> T {
        let Some(pools) = &self.0.pools else { return task.await };
        let _counted = pools.count_lowered();
        pools.bulk.run(task).await
    }

    /// [`Workers::blocking`] at the priority of bulk work. Unlike [`Workers::background`], it waits in no queue.
    pub async fn bulk_blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let workers = self.clone();
        self.bulk(async move { workers.blocking(work).await }).await
    }

    /// The task that polls through short [`Wait`]s, which are those made after this call. It ends at once unless the
    /// machine has a core to spare for each of the `nodes` that share it.
    pub fn keep_vigil(&self, nodes: usize) -> impl Future<Output = ()> + use<> {
        let pools = self.0.pools.as_ref().filter(|_| self.threads() >= 2 * nodes);
        let (vigil, shared) =
            (pools.map(|pools| pools.vigil.get_or_init(|| Vigil::new().into()).clone()), self.0.clone());
        async move {
            if let Some((vigil, pools)) = vigil.zip(shared.pools.as_ref()) {
                vigil.keep(|| pools.lowered.load(Ordering::Relaxed) + pools.turns.admitted() == 0).await;
            }
        }
    }

    /// One that takes longer than `short_max` is slept through the next time.
    pub fn wait(&self, short_max: Duration) -> Wait {
        Wait::new(self.0.pools.as_ref().and_then(|pools| pools.vigil.get().cloned()), short_max)
    }

    /// A task that bulk work starts belongs with the others, where there are sockets and no long waits.
    pub(crate) fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        match self.0.pools.as_ref().and_then(|pools| pools.bulk.origin()) {
            Some(origin) => origin.spawn(task),
            None => tokio::spawn(task),
        }
    }

    /// Runs work that no request waits for, such as a merge, at low priority.
    pub async fn background<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let Some(pools) = &self.0.pools else { return self.run_paced(Priority::Background, work).await };
        let _counted = pools.count_lowered();
        let (sender, receiver) = oneshot::channel();
        pools.background.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| turns::exempt(work))))));
        receiver.await.expect("the pool runs all its work").unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// How many threads a node's runtime should have. Long work and the log have their own, and with no core left for them
/// the runtime's threads would spend more on waking each other than they gain.
pub fn serving_threads() -> usize {
    (cores() - 1).max(1)
}

async fn joined<T>(task: JoinHandle<T>) -> T {
    match task.await.map_err(|error| error.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

fn pool(name: &'static str, threads: usize, lowering: Option<Lowering>) -> ThreadPool {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(THREAD_STACK_BYTES)
        .thread_name(move |number| format!("{name}-{number}"))
        .start_handler(move |_| lowering.into_iter().for_each(Lowering::apply))
        .build()
        .expect("the system can start threads")
}
