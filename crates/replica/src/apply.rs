//! Every call into a state machine, made off the Raft loop. A failure or a panic in one stops the replica.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Mutex, oneshot};
use tokio::task::AbortHandle;

use crate::inbox::{Answer, GroupEvent};
use crate::{Entry, Fault, Group, Snapshot, StateMachine, wire};

/// A smaller batch is applied where it stands, because handing a runtime thread over would cost more.
const HEAVY_BATCH_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Machine {
    group: Group,
    state: Arc<dyn StateMachine>,
    /// Keeps checkpoints, snapshots and installs apart.
    exclusive: Arc<Mutex<()>>,
    queue: UnboundedSender<Work>,
}

enum Work {
    Apply { entries: Vec<raft::eraftpb::Entry>, proposers: Vec<(u64, Answer)> },
    Install { snapshot: Snapshot, done: oneshot::Sender<()> },
}

impl Machine {
    /// Starts the task that applies entries. It runs until a fault, or until it is aborted.
    pub fn start(group: Group, state: Arc<dyn StateMachine>) -> (Self, AbortHandle) {
        let (queue, work) = unbounded_channel();
        let machine = Self { group, state, exclusive: Arc::default(), queue };
        let task = machine.group.host().spawn(machine.clone().run(work));
        (machine, task.abort_handle())
    }

    /// Queues committed entries. Each proposer is then told the index that is paired with it.
    pub fn apply(&self, entries: Vec<raft::eraftpb::Entry>, proposers: Vec<(u64, Answer)>) {
        let _ = self.queue.send(Work::Apply { entries, proposers });
    }

    /// Like the two below, returns `None` if the replica has stopped.
    pub async fn install(&self, snapshot: Snapshot) -> Option<()> {
        let (done, receiver) = oneshot::channel();
        self.queue.send(Work::Install { snapshot, done }).ok()?;
        receiver.await.ok()
    }

    pub async fn checkpoint(&self) -> Option<u64> {
        self.exclusively("a checkpoint", |state| state.checkpoint()).await
    }

    pub async fn snapshot(&self) -> Option<Snapshot> {
        self.exclusively("taking a snapshot", |state| state.snapshot()).await
    }

    async fn run(self, mut work: UnboundedReceiver<Work>) -> Option<()> {
        // After an install, the state is ahead of the log until Raft has heard of it.
        let mut held = self.group.applied();
        loop {
            match work.recv().await? {
                Work::Apply { entries, proposers } => {
                    held = held.max(self.apply_after(held, entries)?);
                    proposers.into_iter().for_each(|(index, proposer)| _ = proposer.send(Ok(index)));
                }
                Work::Install { snapshot, done } => {
                    if snapshot.index > held {
                        held = snapshot.index;
                        self.exclusively("installing a snapshot", |state| state.install(snapshot)).await?;
                    }
                    let _ = done.send(());
                }
            }
        }
    }

    /// Returns the index of the last entry.
    fn apply_after(&self, held: u64, committed: Vec<raft::eraftpb::Entry>) -> Option<u64> {
        let last_index = committed.last().expect("a batch has entries").index;
        let starts_term = committed.iter().any(|entry| entry.data.is_empty());
        let is_heavy = committed.iter().map(|entry| entry.data.len()).sum::<usize>() >= HEAVY_BATCH_BYTES;
        let entries: Vec<_> = (committed.into_iter().filter(|entry| entry.index > held))
            .filter_map(|entry| {
                Some(Entry { index: entry.index, time_micros: wire::time_micros(&entry)?, data: entry.data })
            })
            .collect();
        if !entries.is_empty() {
            let apply = || guarded(&self.group, "applying an entry", || self.state.apply(&entries));
            if is_heavy { self.group.host().workers.heavy(apply) } else { apply() }?;
        }
        self.group.set_applied(last_index);
        if starts_term || is_heavy {
            self.group.report(GroupEvent::Applied);
        }
        Some(last_index)
    }

    async fn exclusively<T: Send + 'static>(
        &self,
        action: &'static str,
        work: impl FnOnce(&dyn StateMachine) -> Result<T, Fault> + Send + 'static,
    ) -> Option<T> {
        // The guard goes with the work, which runs to its end even if this future is dropped.
        let guard = self.exclusive.clone().lock_owned().await;
        let (group, state) = (self.group.clone(), self.state.clone());
        let work = move || {
            let _guard = guard;
            guarded(&group, action, || work(&*state))
        };
        self.group.host().workers.blocking(work).await
    }
}

fn guarded<T>(group: &Group, action: &str, work: impl FnOnce() -> Result<T, Fault>) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("it panicked".into()));
    result.inspect_err(|fault| group.stop(format!("{action} failed: {fault}"))).ok()
}
