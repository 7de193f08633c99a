//! When a leader hands over, to whom, and how.
//!
//! It first stops serving, which ends its lease. It lets the entries that it has appended commit, and then orders its
//! heir to campaign. It never serves in that term again.

use std::cmp::Reverse;

use raft::INVALID_ID;
use raft::eraftpb::{Message, MessageType};
use stipple_rpc::ReplicaId;

use super::Replica;
use crate::limits::HEARTBEAT_TICKS;

/// An heir must have answered the last heartbeat.
const FRESH_TICKS: u64 = HEARTBEAT_TICKS + 1;
/// Long enough for a commit to reach a follower with one heartbeat, and for its applied index to return with the next.
const TRIAL_TICKS: u64 = 3 * HEARTBEAT_TICKS;
/// How many trials in a row the preferred leader must pass.
const TRIALS: u32 = 2;
/// How long appended entries are given to commit.
const DRAIN_TICKS: u64 = 5;
/// A handover that fails pauses writes, so another is not tried for a while: longer if it is a mere preference.
const RETRY_TICKS: u64 = 20;
const PREFERENCE_RETRY_TICKS: u64 = 100;

#[derive(Default)]
pub(super) struct Handover {
    /// The last term in which this replica began to hand over.
    pub term: u64,
    heir: ReplicaId,
    /// Until the order is given, the tick at which it will be at the latest.
    drain_end_tick: Option<u64>,
    retry_tick: u64,
    trial: Trial,
}

/// The preferred leader passes by applying `index` before `end_tick`, and still answering heartbeats then.
#[derive(Default)]
struct Trial {
    index: u64,
    end_tick: u64,
    passed: u32,
}

impl Replica {
    pub(super) fn preferred(&self) -> Option<ReplicaId> {
        self.raw.store().membership().wanted.first().copied()
    }

    pub(super) fn heir(&self) -> Option<ReplicaId> {
        (self.is_leader() && self.handover.term == self.raw.raft.term).then_some(self.handover.heir)
    }

    /// Whether the node can stop without leaving the group to wait for an election, or a proposer for its answer.
    pub fn has_retired(&self) -> bool {
        let raft = &self.raw.raft;
        let is_relieved = if self.is_leader() {
            let is_willing = |&voter: &ReplicaId| self.heard_from(voter, FRESH_TICKS).is_some_and(|it| it.is_willing);
            let has_asked = self.ticks_in_role() > FRESH_TICKS || self.is_only_voter();
            has_asked && self.heir().is_none() && !self.raw.store().membership().voters.iter().any(is_willing)
        } else {
            // The heir may need this replica's vote.
            self.handover.term == 0 || raft.term != self.handover.term + 1 || raft.leader_id != INVALID_ID
        };
        is_relieved && self.proposers.is_empty() && self.applied() >= self.promised_index
    }

    pub(super) fn consider_handover(&mut self) {
        // A voter does not campaign while it has a change of members to apply.
        if self.serving.is_none() || self.heir().is_some() || self.raw.raft.has_pending_conf() && self.stall().is_none()
        {
            return;
        }
        let must_go = !self.is_willing() || self.members.is_next_to_leave;
        let heir = if must_go {
            self.successor().filter(|_| self.ticks >= self.handover.retry_tick || self.is_retiring())
        } else {
            self.try_preferred()
        };
        if let Some(heir) = heir {
            let drain_end_tick = Some(self.ticks + DRAIN_TICKS);
            self.handover = Handover { term: self.raw.raft.term, heir, drain_end_tick, ..Handover::default() };
        }
    }

    /// The voter that could best take over now.
    pub(super) fn successor(&self) -> Option<ReplicaId> {
        let (raft, membership) = (&self.raw.raft, self.raw.store().membership());
        if self.stall().is_some() {
            // This replica cannot record a vote. Where the others cannot elect without it, it can at least serve reads.
            let has_all = |voter| raft.prs().get(voter).is_some_and(|it| it.matched == raft.raft_log.last_index());
            let able = membership.voters.iter().filter(|&&voter| self.is_healthy(voter) && has_all(voter));
            if 2 * able.count() <= membership.voters.len() {
                return None;
            }
        }
        let candidates = membership.voters.iter().filter_map(|&voter| Some((voter, self.applied_if_fit(voter)?)));
        let best = candidates.max_by_key(|&(voter, applied)| {
            let rank = membership.wanted.iter().position(|&wanted| wanted == voter);
            (rank.is_some(), applied, Reverse(rank))
        });
        best.map(|(voter, _)| voter)
    }

    /// What a follower has applied, if it would obey an order to campaign.
    fn applied_if_fit(&self, replica: ReplicaId) -> Option<u64> {
        let (applied, store) = (self.heard_from(replica, FRESH_TICKS)?.applied, self.raw.store());
        let is_voter = store.membership().voters.contains(&replica);
        (is_voter && self.is_healthy(replica) && applied >= store.membership_index).then_some(applied)
    }

    fn try_preferred(&mut self) -> Option<ReplicaId> {
        let trial = &self.handover.trial;
        let preferred = self.preferred().filter(|&it| it != self.raw.raft.id && self.ticks >= trial.end_tick)?;
        let keeps_up = self.applied_if_fit(preferred).is_some_and(|applied| applied >= trial.index);
        // A trial that ran out while this replica was not leading shows nothing.
        let passed = if keeps_up && self.ticks == trial.end_tick { trial.passed + 1 } else { 0 };
        let index = self.raw.raft.raft_log.committed;
        self.handover.trial = Trial { index, end_tick: self.ticks + TRIAL_TICKS, passed };
        (passed >= TRIALS).then_some(preferred)
    }

    pub(super) fn advance_handover(&mut self) {
        let Some(heir) = self.heir() else { return };
        match self.handover.drain_end_tick {
            Some(end) if self.proposers.is_empty() || self.stall().is_some() || self.ticks >= end => {
                self.handover.drain_end_tick = None;
                self.raw.transfer_leader(heir);
            }
            None if self.raw.raft.lead_transferee.is_none() => self.retake_leadership(),
            _ => {}
        }
    }

    /// The order to take over may yet arrive, so after a failed handover no lease in that term is safe. A new term
    /// makes the order void.
    fn retake_leadership(&mut self) {
        let (id, term) = (self.raw.raft.id, self.raw.raft.term);
        self.handover.retry_tick = self.ticks + RETRY_TICKS;
        self.handover.trial = Trial { end_tick: self.ticks + PREFERENCE_RETRY_TICKS, index: u64::MAX, passed: 0 };
        self.raw.raft.become_follower(term, INVALID_ID);
        if !self.is_retiring() && self.stall().is_none() {
            self.step(Message { msg_type: MessageType::MsgTimeoutNow, from: id, to: id, term, ..Message::default() });
        }
    }
}
