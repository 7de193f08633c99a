//! Who leads: when to campaign and to vote, when a leader may serve, and when it hands over to the preferred one.

use std::mem;
use std::time::Duration;

use raft::eraftpb::{Message, MessageType};
use raft::{CAMPAIGN_TRANSFER, INVALID_ID, ProgressState};
use stipple_rpc::NodeId;

use super::Replica;
use crate::limits::{ELECTION_TICKS, HEARTBEAT_TICKS, VOTE_BAR};

/// Long enough for a commit to reach a follower with one heartbeat, and for its applied index to return with the next.
const TRIAL_TICKS: u64 = 3 * HEARTBEAT_TICKS;
/// How many trials in a row the preferred leader must pass.
const TRIALS: u32 = 2;
/// A handover that fails pauses writes, so another is not tried for a while.
const HANDOVER_RETRY_TICKS: u64 = 100;
const SLOWDOWN_MAX: u64 = 8;

pub(super) struct Election {
    preferred: NodeId,
    opened_term: u64,
    /// The last term that was seen to have a leader.
    led_term: u64,
    /// Whether any leader or campaign has been seen since the start.
    begun: bool,
    /// Until then a leader may hold a lease on this replica's word.
    barred_until: Duration,
    timeout_ticks: usize,
    /// The last term in which this replica began to hand over.
    handover_term: u64,
    trial: Trial,
}

/// The preferred leader passes by applying `index` before `end_tick`, and still answering heartbeats then.
#[derive(Default)]
struct Trial {
    index: u64,
    end_tick: u64,
    passed: u32,
}

impl Election {
    pub fn new(preferred: NodeId, term: u64, now: Duration) -> Self {
        // A restarted replica has forgotten when it last answered a heartbeat.
        let barred_until = if term == 0 { now } else { now + VOTE_BAR };
        let (timeout_ticks, trial) = (ELECTION_TICKS, Trial::default());
        Self {
            preferred,
            opened_term: term,
            led_term: term,
            begun: false,
            barred_until,
            timeout_ticks,
            handover_term: 0,
            trial,
        }
    }
}

impl Replica {
    pub(super) fn tick_election(&mut self) {
        if self.raw.raft.election_elapsed == 0 {
            self.election.timeout_ticks = self.draw_timeout();
        }
        // The crate draws its own timeout at every change of role, and not from the host's seed.
        self.raw.raft.set_randomized_election_timeout(self.election.timeout_ticks);
        if self.ticks.is_multiple_of(self.slowdown()) {
            self.raw.tick();
        }
        self.seek_first_leader();
        self.review_leadership();
        self.consider_handover();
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
        let voters = self.raw.store().membership().map_or(&[][..], |membership| &membership.voters);
        let rank = voters.iter().position(|&voter| voter == self.raw.raft.id).unwrap_or(0);
        ELECTION_TICKS + 1 + 2 * (rank % 4) + (self.group.host().random() % 2) as usize
    }

    /// At the start the preferred leader asks on every tick, since a pre-vote disturbs nobody.
    pub(super) fn seek_first_leader(&mut self) {
        let raft = &self.raw.raft;
        self.election.begun |= raft.leader_id != INVALID_ID || raft.term != self.election.opened_term;
        let is_turn = raft.id == self.election.preferred && self.now() >= self.election.barred_until;
        if !self.election.begun && raft.promotable() && (is_turn || raft.prs().is_singleton()) {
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
            _ => true,
        }
    }

    /// Brings what the group's handle shows into line with Raft, and fails whoever can no longer be answered.
    pub(super) fn review_leadership(&mut self) {
        if self.is_leader()
            && self.election.handover_term == self.raw.raft.term
            && self.raw.raft.lead_transferee.is_none()
        {
            self.retake_leadership();
        }
        let raft = &self.raw.raft;
        let leader = raft.lead_transferee.unwrap_or(raft.leader_id);
        self.group.set_hint(if leader == raft.id { INVALID_ID } else { leader });
        let leading = self.is_leader().then_some(raft.term);
        let serving = leading.filter(|&term| term != self.election.handover_term && raft.apply_to_current_term());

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
            mem::take(&mut self.transfers).values().for_each(|transfer| transfer.abort());
        }
    }

    fn consider_handover(&mut self) {
        let (raft, preferred) = (&self.raw.raft, self.election.preferred);
        if self.serving.is_none() || preferred == raft.id || self.ticks < self.election.trial.end_tick {
            return;
        }
        let keeps_up = raft.prs().get(preferred).is_some_and(|progress| progress.state == ProgressState::Replicate)
            && raft.prs().conf().voters().contains(preferred)
            && (self.heard_from(preferred, HEARTBEAT_TICKS + 1))
                .is_some_and(|it| it.applied >= self.election.trial.index);
        // A trial that ran out while this replica was not leading shows nothing.
        let passed =
            if keeps_up && self.ticks == self.election.trial.end_tick { self.election.trial.passed + 1 } else { 0 };
        self.election.trial = Trial { index: raft.raft_log.committed, end_tick: self.ticks + TRIAL_TICKS, passed };
        if passed >= TRIALS {
            self.election.handover_term = raft.term;
            self.raw.transfer_leader(preferred);
        }
    }

    /// The order to take over may yet arrive, so after a failed handover no lease in that term is safe. A new term
    /// makes the order void.
    fn retake_leadership(&mut self) {
        let (id, term) = (self.raw.raft.id, self.raw.raft.term);
        self.election.trial = Trial { end_tick: self.ticks + HANDOVER_RETRY_TICKS, index: u64::MAX, passed: 0 };
        self.raw.raft.become_follower(term, INVALID_ID);
        self.step(Message { msg_type: MessageType::MsgTimeoutNow, from: id, to: id, term, ..Message::default() });
    }
}
