//! Every call into a state machine, made off the Raft loop. A failure or a panic in one stops the replica, but a full
//! disk only delays it.
//!
//! A follower lets entries gather, and applies them at low priority, unless a reader waits for them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Mutex, oneshot};
use tokio::time::sleep;

use crate::inbox::{GroupEvent, Proposer};
use crate::limits::{APPLY_BATCH_BYTES_MAX, NO_SPACE_PAUSE};
use crate::machine::lacks_space;
use crate::{Entry, Fault, Group, Position, Snapshot, StateMachine, wire};

/// A smaller batch is applied where it stands, because handing a runtime thread over would cost more.
const HEAVY_BATCH_BYTES: usize = 64 << 10;
const FOLLOWER_PAUSE: Duration = Duration::from_millis(5);
const CHECKPOINT_RETRY_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Machine {
    group: Group,
    state: Arc<dyn StateMachine>,
    /// Keeps checkpoints, snapshots and installs apart.
    exclusive: Arc<Mutex<()>>,
    /// The last entry that the state machine was given, which a checkpoint must reach.
    given_index: Arc<AtomicU64>,
    /// Whether anyone waits for the newest entries, and so for all that are queued before them.
    is_awaited: Arc<AtomicBool>,
    queue: UnboundedSender<Work>,
}

enum Work {
    Apply { entries: Vec<raft::eraftpb::Entry>, proposers: Vec<(Position, Proposer)> },
    Follow(Vec<raft::eraftpb::Entry>),
    Install { snapshot: Snapshot, done: oneshot::Sender<()> },
}

impl Machine {
    /// Starts the task that applies entries. It runs until the replica stops.
    pub fn start(group: Group, state: Arc<dyn StateMachine>) -> Self {
        let (queue, work) = unbounded_channel();
        let (exclusive, given_index, is_awaited) = Default::default();
        let machine = Self { group, state, exclusive, given_index, is_awaited, queue };
        machine.group.spawn(machine.clone().run(work));
        machine
    }

    /// Queues committed entries. Each proposer is then told the position that is paired with it.
    pub fn apply(&self, entries: Vec<raft::eraftpb::Entry>, proposers: Vec<(Position, Proposer)>) {
        self.is_awaited.store(true, Relaxed);
        let _ = self.queue.send(Work::Apply { entries, proposers });
    }

    /// Queues committed entries that nobody waits for.
    pub fn follow(&self, entries: Vec<raft::eraftpb::Entry>) {
        self.is_awaited.store(false, Relaxed);
        let _ = self.queue.send(Work::Follow(entries));
    }

    /// Like the two below, returns `None` if it was not done.
    pub async fn install(&self, snapshot: Snapshot) -> Option<()> {
        let (done, receiver) = oneshot::channel();
        self.queue.send(Work::Install { snapshot, done }).ok()?;
        receiver.await.ok()
    }

    /// Tries until all that is applied now is durable.
    pub async fn checkpoint(&self) -> Option<u64> {
        let needed = self.given_index.load(Relaxed);
        loop {
            match self.exclusively(|state| state.checkpoint()).await? {
                Ok(index) if index >= needed => return Some(index),
                Ok(_) => {}
                Err(fault) => self.outlast("a checkpoint", &fault)?,
            }
            sleep(CHECKPOINT_RETRY_PAUSE).await;
        }
    }

    pub async fn snapshot(&self) -> Option<Snapshot> {
        let result = self.exclusively(|state| state.snapshot()).await?;
        if let Some(fault) = result.as_ref().err().filter(|fault| !lacks_space(&***fault)) {
            // This may be the only copy, and most of it may still be readable.
            self.group.note_damage(format!("taking a snapshot failed: {fault}"));
        }
        result.ok()
    }

    async fn run(self, mut work: UnboundedReceiver<Work>) -> Option<()> {
        // After an install, the state is ahead of the log until Raft has heard of it.
        let mut held = self.group.applied();
        let mut taken = None;
        loop {
            let next = match taken.take() {
                Some(next) => next,
                None => work.recv().await?,
            };
            match next {
                Work::Follow(mut entries) => {
                    let mut bytes = data_bytes(&entries);
                    if work.is_empty() && bytes < HEAVY_BATCH_BYTES {
                        sleep(FOLLOWER_PAUSE).await;
                    }
                    while taken.is_none() && bytes < APPLY_BATCH_BYTES_MAX as usize {
                        match work.try_recv() {
                            Ok(Work::Follow(more)) => {
                                bytes += data_bytes(&more);
                                entries.extend(more);
                            }
                            Ok(other) => taken = Some(other),
                            Err(_) => break,
                        }
                    }
                    held = held.max(self.apply_after(held, entries).await?);
                }
                Work::Apply { entries, proposers } => {
                    held = held.max(self.apply_after(held, entries).await?);
                    proposers.into_iter().for_each(|(position, proposer)| _ = proposer.send(Ok(position)));
                }
                Work::Install { snapshot, done } => {
                    let index = snapshot.index;
                    if index > held
                        && let Err(fault) = self.exclusively(|state| state.install(snapshot)).await?
                    {
                        self.outlast("installing a snapshot", &fault)?;
                        continue;
                    }
                    held = held.max(index);
                    let _ = done.send(());
                }
            }
        }
    }

    /// Returns the index of the last entry.
    async fn apply_after(&self, held: u64, committed: Vec<raft::eraftpb::Entry>) -> Option<u64> {
        let last_index = committed.last().expect("a batch has entries").index;
        let concerns_raft = committed.iter().any(|entry| wire::time_micros(entry).is_none());
        let is_heavy = data_bytes(&committed) >= HEAVY_BATCH_BYTES;
        let entries: Arc<[_]> = (committed.into_iter().filter(|entry| entry.index > held))
            .filter_map(|entry| {
                Some(Entry { index: entry.index, time_micros: wire::time_micros(&entry)?, data: entry.data })
            })
            .collect();
        if let Some(last) = entries.last() {
            let mut has_stalled = false;
            while let Err(fault) = self.attempt(&entries, is_heavy).await? {
                self.outlast("applying an entry", &fault)?;
                self.group.report(GroupEvent::ApplyStalled(Some(format!("an entry cannot be applied: {fault}"))));
                has_stalled = true;
                sleep(NO_SPACE_PAUSE).await;
            }
            if has_stalled {
                self.group.report(GroupEvent::ApplyStalled(None));
            }
            self.given_index.store(last.index, Relaxed);
        }
        self.group.set_applied(last_index);
        if concerns_raft || is_heavy {
            self.group.report(GroupEvent::Applied);
        }
        Some(last_index)
    }

    async fn attempt(&self, entries: &Arc<[Entry]>, is_heavy: bool) -> Option<Result<(), Fault>> {
        let (state, entries) = (self.state.clone(), entries.clone());
        let apply = move || guarded(|| state.apply(&entries));
        if !self.is_awaited.load(Relaxed) {
            return self.group.bulk(apply).await;
        }
        Some(if is_heavy { self.group.host().workers.heavy(apply) } else { apply() })
    }

    /// Stops the replica and returns `None`, unless the disk is merely full.
    fn outlast(&self, action: &str, fault: &Fault) -> Option<()> {
        if lacks_space(&**fault) {
            return Some(());
        }
        self.group.stop(format!("{action} failed: {fault}"));
        None
    }

    async fn exclusively<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn StateMachine) -> Result<T, Fault> + Send + 'static,
    ) -> Option<Result<T, Fault>> {
        // The guard goes with the work, which runs to its end even if this future is dropped.
        let guard = self.exclusive.clone().lock_owned().await;
        let state = self.state.clone();
        let work = move || {
            let _guard = guard;
            guarded(|| work(&*state))
        };
        self.group.blocking(work).await
    }
}

fn data_bytes(entries: &[raft::eraftpb::Entry]) -> usize {
    entries.iter().map(|entry| entry.data.len()).sum()
}

fn guarded<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("it panicked".into()))
}
