//! Where long work runs, so that it never holds up heartbeats or short requests.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::oneshot;

/// Enough for recursion over the deepest document, and for the JavaScript interpreter's own limit.
pub const THREAD_STACK_BYTES: usize = 8 << 20;

/// Cheap to clone. A panic in any work given here resumes in the caller.
#[derive(Clone)]
pub struct Workers(Option<Arc<Pools>>);

struct Pools {
    queries: ThreadPool,
    background: ThreadPool,
}

impl Workers {
    /// A thread for each core, and some more of low priority.
    pub fn pool() -> Workers {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pools = Pools { queries: pool("query", cores, 0), background: pool("background", cores.div_ceil(2), 5) };
        Workers(Some(Arc::new(pools)))
    }

    /// Does everything on the calling thread, in order.
    pub fn inline() -> Workers {
        Workers(None)
    }

    /// How many calls [`Workers::each`] makes at most.
    pub fn threads(&self) -> usize {
        self.0.as_ref().map_or(1, |pools| pools.queries.current_num_threads())
    }

    /// Runs long work on this thread, after handing the thread's other async tasks to another.
    pub fn heavy<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.0.is_some() { tokio::task::block_in_place(work) } else { work() }
    }

    /// Shares `0..count` among up to [`Workers::threads`] calls of `work`, each of which takes numbers until none is
    /// left. The calling thread is one of them, so the work advances even while other queries fill the pool.
    pub fn each<T: Send>(&self, count: usize, work: impl Fn(&mut dyn Iterator<Item = usize>) -> T + Sync) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&number| number < count);
        let results = Mutex::new(Vec::new());
        let run = || {
            let mut numbers = std::iter::from_fn(take).peekable();
            if numbers.peek().is_some() {
                let result = work(&mut numbers);
                results.lock().push(result);
            }
        };
        self.heavy(|| match &self.0 {
            Some(pools) if count > 1 => pools.queries.in_place_scope(|scope| {
                (1..self.threads().min(count)).for_each(|_| scope.spawn(|_| run()));
                run();
            }),
            _ => run(),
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
        if self.0.is_none() {
            return work();
        }
        match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
            Ok(result) => result,
            Err(Ok(panic)) => resume_unwind(panic),
            // The runtime is shutting down, and is about to drop the caller too.
            Err(Err(_)) => std::future::pending().await,
        }
    }

    /// Runs work that no request waits for, such as a merge, at low priority.
    pub async fn background<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let Some(pools) = &self.0 else { return work() };
        let (sender, receiver) = oneshot::channel();
        pools.background.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
        receiver.await.expect("the pool runs all its work").unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn pool(name: &'static str, threads: usize, niceness: i32) -> ThreadPool {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(THREAD_STACK_BYTES)
        .thread_name(move |number| format!("{name}-{number}"))
        .start_handler(move |_| {
            // Only Linux gives each thread a priority of its own. A refusal leaves the thread at the usual one.
            if cfg!(target_os = "linux") {
                let _ = rustix::process::nice(niceness);
            }
        })
        .build()
        .expect("the system can start threads")
}
