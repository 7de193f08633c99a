//! When to ask for a checkpoint, and how much of the log to keep below it.

use raft::ProgressState;

use super::Replica;
use crate::inbox::GroupEvent;

/// A group is quiet once its log has not grown for this long.
const QUIET_TICKS: u64 = 20;
/// Bounds what a restart must replay under a trickle of writes.
const CHECKPOINT_TICKS_MAX: u64 = 600;
/// The tail that a quiet group keeps when no follower is known to need more.
const QUIET_TAIL_BYTES: u64 = 64 << 10;
/// A follower that is catching up gets a longer tail, or writes during one snapshot could force the next.
const LIVE_TAIL_FACTOR: u64 = 8;

pub(super) struct Compaction {
    checkpointing: bool,
    /// The applied index and the tick at which a checkpoint was last asked for.
    asked_index: u64,
    asked_tick: u64,
    /// What the state machine would hold after a restart.
    durable_index: u64,
    last_index: u64,
    grown_tick: u64,
}

impl Compaction {
    pub fn new(applied: u64) -> Self {
        Self {
            checkpointing: false,
            asked_index: applied,
            asked_tick: 0,
            durable_index: applied,
            last_index: 0,
            grown_tick: 0,
        }
    }
}

impl Replica {
    pub(super) fn tick_compaction(&mut self) {
        let (store, applied) = (self.raw.store(), self.applied());
        if store.last() != self.compaction.last_index {
            (self.compaction.last_index, self.compaction.grown_tick) = (store.last(), self.ticks);
        }
        let Compaction { checkpointing, asked_index, asked_tick, .. } = self.compaction;
        let is_due = self.is_quiet()
            || self.is_cramped() && self.ticks - asked_tick >= QUIET_TICKS
            || self.ticks - asked_tick >= CHECKPOINT_TICKS_MAX
            || store.bytes_after(asked_index) >= store.bytes_after(applied) + self.node.limits.checkpoint_bytes;
        if applied == asked_index {
            self.compaction.asked_tick = self.ticks;
        } else if is_due && !checkpointing {
            self.start_checkpoint();
        }
        if self.is_quiet() {
            self.raw.mut_store().evict(applied, 0);
            self.cut();
        }
    }

    pub(super) fn checkpointed(&mut self, index: u64) {
        (self.compaction.checkpointing, self.compaction.durable_index) = (false, index);
        self.cut();
    }

    /// Whether the log is small enough to copy in a moment, and either quiet and cut, or too cramped to wait for that.
    pub fn is_settled(&self) -> bool {
        let is_checkpointed = !self.compaction.checkpointing && self.compaction.asked_index == self.applied();
        let is_synced = self.writes.is_empty() && self.syncing.is_empty();
        let is_small = self.raw.store().bytes_after(0) <= 16 * QUIET_TAIL_BYTES;
        is_small && (self.is_cramped() || self.is_quiet() && is_checkpointed && is_synced)
    }

    /// On a nearly full disk the log must shrink even under writes, since deletes and refusals are entries too.
    fn is_cramped(&self) -> bool {
        self.group.host().space.is_low()
    }

    fn is_quiet(&self) -> bool {
        self.ticks - self.compaction.grown_tick >= QUIET_TICKS
    }

    fn start_checkpoint(&mut self) {
        self.compaction =
            Compaction { checkpointing: true, asked_index: self.applied(), asked_tick: self.ticks, ..self.compaction };
        let (group, machine) = (self.group.clone(), self.machine.clone());
        self.group.spawn(async move {
            if let Some(index) = group.host().workers.bulk(async move { machine.checkpoint().await }).await {
                group.report(GroupEvent::Checkpointed(index));
            }
        });
    }

    fn cut(&mut self) {
        let (raft, store) = (&self.raw.raft, self.raw.store());
        let tail_bytes =
            self.node.limits.tail_bytes_max.min(if self.is_cramped() { QUIET_TAIL_BYTES } else { u64::MAX });
        let durable = self.compaction.durable_index.min(self.applied());
        // Any replica may be the next leader, so followers keep a tail too.
        let own_bytes = match (raft.prs().is_singleton(), self.is_quiet()) {
            (true, _) => 0,
            (_, true) => tail_bytes.min(QUIET_TAIL_BYTES),
            (_, false) => tail_bytes,
        };
        let followers = raft.prs().iter().filter(|&(&node, _)| self.is_leader() && node != raft.id);
        let needs = followers.map(|(&node, progress)| {
            let bound = store.base_within(tail_bytes * if self.is_live(node) { LIVE_TAIL_FACTOR } else { 1 }, durable);
            match progress.state {
                // The group can do without it, so however slow its snapshot is, the log stays bounded.
                ProgressState::Snapshot if store.membership().non_voting.contains(&node) => {
                    progress.pending_snapshot.max(bound)
                }
                ProgressState::Snapshot => progress.pending_snapshot,
                _ => progress.matched.max(bound),
            }
        });
        let base = needs.fold(store.base_within(own_bytes, durable), u64::min);
        if base > store.base() {
            tracing::debug!(group = self.id(), base, "cut the log");
            self.raw.mut_store().cut(base);
            self.stage_state();
        }
    }
}
