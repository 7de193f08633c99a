//! A second runtime, of low priority, for requests and upkeep that move much data.

use std::sync::OnceLock;

use tokio::runtime::{Builder, Handle, Runtime};

use super::priority::Lowering;
use super::turns::Finally;
use super::{THREAD_STACK_BYTES, joined};
use crate::Interrupt;

pub(super) struct Bulk {
    /// Absent only while it is dropped.
    runtime: Option<Runtime>,
    /// The runtime that the work comes from.
    origin: OnceLock<Handle>,
}

impl Bulk {
    pub fn new(cores: usize) -> Bulk {
        let lowering = Lowering::new();
        let runtime = Builder::new_multi_thread()
            .worker_threads(cores)
            .thread_name("bulk")
            .thread_stack_size(THREAD_STACK_BYTES)
            .on_thread_start(move || lowering.apply())
            .enable_time()
            .build();
        Bulk { runtime: Some(runtime.expect("the system can start threads")), origin: OnceLock::new() }
    }

    pub fn origin(&self) -> Option<&Handle> {
        self.origin.get()
    }

    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        self.origin.get_or_init(Handle::current);
        let runtime = self.runtime.as_ref().expect("the runtime lives as long as its owner");
        let task = runtime.spawn(Interrupt::current().scope(work));
        let abort = task.abort_handle();
        let _abandon = Finally(move || abort.abort());
        joined(task).await
    }
}

impl Drop for Bulk {
    /// A plain drop would wait for the threads, which a task may not do.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
