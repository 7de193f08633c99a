//! What a node takes from the machine under it: time, randomness, files and threads.
//!
//! Server code reaches these only through a [`Host`], so that a test can put its own in their place and replay a run
//! from a seed.

mod clock;
mod disk;
mod memory_disk;
mod workers;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinHandle};

pub use clock::{Clock, SystemClock, TokioClock};
pub use disk::{Disk, FileWriter, Mapped, SystemDisk};
pub use memory_disk::MemoryDisk;
pub use workers::{THREAD_STACK_BYTES, Workers};

/// Cheap to clone; clones share everything.
#[derive(Clone)]
pub struct Host {
    pub clock: Arc<dyn Clock>,
    /// The node's data folder.
    pub disk: Arc<dyn Disk>,
    pub workers: Workers,
    random: Arc<Mutex<fastrand::Rng>>,
    /// `None` once the host has stopped.
    tasks: Arc<Mutex<Option<Vec<AbortHandle>>>>,
}

impl Host {
    pub fn new(clock: Arc<dyn Clock>, disk: Arc<dyn Disk>, workers: Workers, seed: u64) -> Host {
        let random = Arc::new(Mutex::new(fastrand::Rng::with_seed(seed)));
        Host { clock, disk, workers, random, tasks: Arc::new(Mutex::new(Some(Vec::new()))) }
    }

    /// The real machine, with its data in `folder`. It needs a multi-threaded tokio runtime.
    pub fn system(folder: &Path) -> Host {
        let seed = getrandom::u64().expect("the system has a source of randomness");
        Host::new(Arc::new(SystemClock::new()), Arc::new(SystemDisk::new(folder)), Workers::pool(), seed)
    }

    /// A machine that follows tokio's clock, which a test can pause, and does all work on the calling thread.
    pub fn simulated(disk: MemoryDisk, seed: u64) -> Host {
        Host::new(Arc::new(TokioClock::new()), Arc::new(disk), Workers::inline(), seed)
    }

    /// Not for secrets.
    pub fn random(&self) -> u64 {
        self.random.lock().u64(..)
    }

    /// Starts a task that ends, at the latest, when the host stops.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        let handle = tokio::spawn(task);
        match &mut *self.tasks.lock() {
            Some(tasks) => {
                if tasks.len() == tasks.capacity() {
                    tasks.retain(|task| !task.is_finished());
                    tasks.reserve(tasks.len());
                }
                tasks.push(handle.abort_handle());
            }
            None => handle.abort(),
        }
        handle
    }

    /// Ends every task at its next await, as a crash would.
    pub fn stop(&self) {
        let tasks = self.tasks.lock().take();
        tasks.iter().flatten().for_each(AbortHandle::abort);
    }
}
