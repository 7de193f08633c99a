//! Who leads: when to campaign and to vote, and when a leader may serve.

use std::mem;
use std::time::Duration;

use raft::eraftpb::{Message, MessageType};
use raft::{CAMPAIGN_TRANSFER, INVALID_ID};

use super::Replica;
use crate::limits::{ELECTION_TICKS, VOTE_BAR};

const SLOWDOWN_MAX: u64 = 8;

pub(super) struct Election {
    opened_term: u64,
    /// The last term that was seen to have a leader.
    led_term: u64,
    /// Whether any leader or campaign has been seen since the start.
    begun: bool,
    /// Until then a leader may hold a lease on this replica's word.
    barred_until: Duration,
    timeout_ticks: usize,
}

impl Election {
    pub fn new(term: u64, now: Duration) -> Self {
        // A restarted replica has forgotten when it last answered a heartbeat.
        let barred_until = if term == 0 { now } else { now + VOTE_BAR };
        Self { opened_term: term, led_term: term, begun: false, barred_until, timeout_ticks: ELECTION_TICKS + 1 }
    }
}

impl Replica {
    pub(super) fn tick_election(&mut self) {
        if self.raw.raft.election_elapsed == 0 {
            self.election.timeout_ticks = self.draw_timeout();
        }
        // The crate draws its own timeout at every change of role, and not from the host's seed.
        self.raw.raft.set_randomized_election_timeout(self.election.timeout_ticks);
        // One that may not campaign still counts up to where it stops waiting for its leader, or it would never vote.
        let is_held = !self.is_leader() && !self.may_campaign() && self.raw.raft.election_elapsed >= ELECTION_TICKS;
        if self.ticks.is_multiple_of(self.slowdown()) && !is_held {
            self.raw.tick();
        }
        self.seek_first_leader();
        self.review_leadership();
    }

    fn may_campaign(&self) -> bool {
        // The only voter wins on the spot, and the crate insists that a new leader's log is synced.
        let (raft, log) = (&self.raw.raft, &self.raw.raft.raft_log);
        !self.is_retiring() && (log.persisted == log.last_index() || !raft.prs().is_singleton())
    }

    /// A vote takes two syncs, which on a struggling disk outlast the timeout. So each failed campaign stretches it.
    fn slowdown(&mut self) -> u64 {
        let raft = &self.raw.raft;
        if raft.leader_id != INVALID_ID {
            self.election.led_term = raft.term;
        }
        (raft.term - self.election.led_term).clamp(1, SLOWDOWN_MAX)
    }

    /// Voters time out in turn, so that two seldom split a vote. Even the first waits a tick longer than the others
    /// ignore campaigns for.
    fn draw_timeout(&self) -> usize {
        if !self.is_willing() {
            return 2 * ELECTION_TICKS - 1;
        }
        let wanted = &self.raw.store().membership().wanted;
        let rank = wanted.iter().position(|&replica| replica == self.raw.raft.id).unwrap_or(wanted.len());
        ELECTION_TICKS + 1 + 2 * (rank % 4) + (self.group.host().random() % 2) as usize
    }

    /// At the start the preferred leader asks on every tick, since a pre-vote disturbs nobody.
    pub(super) fn seek_first_leader(&mut self) {
        let raft = &self.raw.raft;
        self.election.begun |= raft.leader_id != INVALID_ID || raft.term != self.election.opened_term;
        if self.election.begun {
            return;
        }
        let is_turn = Some(raft.id) == self.preferred() && self.now() >= self.election.barred_until;
        if raft.promotable() && self.may_campaign() && (is_turn || raft.prs().is_singleton()) {
            self.raw.campaign().expect("a campaign is never refused");
        }
    }

    /// Keeps the promise that leases rest on. The crate's own version of it counts ticks, and lapses on a restart.
    pub(super) fn admits(&mut self, message: &Message) -> bool {
        match message.msg_type {
            MessageType::MsgHeartbeat if message.term >= self.raw.raft.term => {
                self.election.barred_until = self.now() + VOTE_BAR;
                true
            }
            // A leader that hands over has given up its lease.
            MessageType::MsgRequestVote | MessageType::MsgRequestPreVote => {
                message.context == CAMPAIGN_TRANSFER || self.now() >= self.election.barred_until
            }
            MessageType::MsgTimeoutNow => !self.is_retiring(),
            _ => true,
        }
    }

    /// Brings what the group's handle shows into line with Raft, and fails whoever can no longer be answered.
    pub(super) fn review_leadership(&mut self) {
        self.advance_handover();
        let raft = &self.raw.raft;
        let leader = self.heir().unwrap_or(raft.leader_id);
        self.group.set_hint(if leader == raft.id { INVALID_ID } else { leader });
        let leading = self.is_leader().then_some(raft.term);
        let serving = leading.filter(|&term| term != self.handover.term && raft.apply_to_current_term());

        if serving != self.serving {
            self.serving = serving;
            self.publish_status();
            self.group.set_leadership(serving);
            let error = self.group.not_leader();
            self.rounds.abandon(error);
            self.queued.drain(..).for_each(|proposed| _ = proposed.answer.send(Err(error)));
            match serving {
                Some(term) => {
                    tracing::info!(group = self.id(), term, "now leading");
                    self.start_round();
                }
                None => tracing::info!(group = self.id(), successor = error.leader, "no longer leading"),
            }
        }
        // Entries already appended can still commit during a handover, so these wait for the term itself to end.
        let leading = leading.unwrap_or(0);
        if mem::replace(&mut self.proposers_term, leading) != leading {
            let error = self.group.not_leader();
            self.proposers.drain(..).for_each(|(_, proposer)| _ = proposer.send(Err(error)));
            self.forget_followers();
            mem::take(&mut self.transfers).values().for_each(|transfer| transfer.abort());
        }
    }
}
