//! What a node takes from the machine under it: time, randomness, files and threads.
//!
//! Server code reaches these only through a [`Host`], so that a test can put its own in their place and replay a run
//! from a seed.

mod clock;
mod disk;
mod interrupt;
mod memory_disk;
mod space;
mod system_disk;
mod workers;

use std::future::poll_fn;
use std::path::Path;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinHandle};

pub use clock::{Clock, SystemClock, TokioClock};
pub use disk::{Disk, FileWriter, Mapped, Scratch, Usage, is_full};
pub use interrupt::Interrupt;
pub use memory_disk::MemoryDisk;
pub use space::Space;
pub use system_disk::SystemDisk;
pub use workers::*;

/// Lets a test freeze a node.
pub trait Gate: Send + Sync {
    /// Asked before each poll of each task. While it is pending, the task stands still.
    fn poll_open(&self, context: &mut Context<'_>) -> Poll<()>;
}

/// Cheap to clone; clones share everything.
#[derive(Clone)]
pub struct Host {
    pub clock: Arc<dyn Clock>,
    /// The node's data folder.
    pub disk: Arc<dyn Disk>,
    pub space: Arc<Space>,
    pub workers: Workers,
    /// Held for a step of a scrub and the rest after it, so that all the node's replicas share one rate.
    pub scrub_turn: Arc<tokio::sync::Mutex<()>>,
    gate: Option<Arc<dyn Gate>>,
    random: Arc<Mutex<fastrand::Rng>>,
    /// `None` once the host has stopped.
    tasks: Arc<Mutex<Option<Vec<AbortHandle>>>>,
}

impl Host {
    pub fn new(clock: Arc<dyn Clock>, disk: Arc<dyn Disk>, workers: Workers, seed: u64) -> Host {
        let random = Arc::new(Mutex::new(fastrand::Rng::with_seed(seed)));
        let space = Arc::new(Space::new(disk.clone()));
        let tasks = Arc::new(Mutex::new(Some(Vec::new())));
        Host { clock, disk, space, workers, scrub_turn: Arc::default(), gate: None, random, tasks }
    }

    pub fn with_gate(self, gate: Arc<dyn Gate>) -> Host {
        Host { gate: Some(gate), ..self }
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
        let handle = match self.gate.clone() {
            None => self.workers.spawn(task),
            Some(gate) => {
                let mut task = Box::pin(task);
                self.workers.spawn(poll_fn(move |context| {
                    ready!(gate.poll_open(context));
                    task.as_mut().poll(context)
                }))
            }
        };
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
