//! How a replica is doing, what a leader knows of its followers, and the status that tells both.

use std::collections::BTreeMap;
use std::fmt;

use raft::eraftpb::Message;
use raft::{INVALID_ID, ProgressState};
use stipple_proto::{FollowerStatus, ReplicaStatus};
use stipple_rpc::{ReplicaId, node_of};

use super::Replica;
use crate::limits::{ELECTION_TICKS, HUNG_TICKS, TICK};

const LIVE_TICKS: u64 = ELECTION_TICKS as u64;

/// Why a replica makes no progress for now.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Stall {
    Full(String),
    Hung,
}

impl fmt::Display for Stall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(reason) => formatter.write_str(reason),
            Self::Hung => write!(formatter, "a sync of the log has taken over {:?}", TICK * HUNG_TICKS as u32),
        }
    }
}

#[derive(Default)]
pub(super) struct Health {
    is_damaged: bool,
    is_retiring: bool,
    log_stall: Option<Stall>,
    apply_stall: Option<Stall>,
    followers: BTreeMap<ReplicaId, Follower>,
    /// When this replica last began or ceased to lead.
    role_tick: u64,
    /// The commit index as it was one to two seconds ago, and up to one second ago.
    past_commits: [u64; 2],
}

/// What a follower's last answer to a heartbeat showed.
pub(super) struct Follower {
    heard_tick: u64,
    pub applied: u64,
    pub is_willing: bool,
}

impl Replica {
    pub fn retire(&mut self) {
        self.health.is_retiring = true;
        self.consider_handover();
    }

    pub fn set_log_stall(&mut self, stall: Option<Stall>) {
        self.health.log_stall = stall;
        self.publish_status();
    }

    pub(super) fn set_apply_stall(&mut self, stall: Option<Stall>) {
        self.health.apply_stall = stall;
        self.publish_status();
    }

    pub(super) fn note_damage(&mut self) {
        self.health.is_damaged = true;
        self.consider_handover();
    }

    pub(super) fn is_retiring(&self) -> bool {
        self.health.is_retiring
    }

    pub(super) fn stall(&self) -> Option<&Stall> {
        self.health.apply_stall.as_ref().or(self.health.log_stall.as_ref())
    }

    /// Whether this replica is fit to lead.
    pub(super) fn is_willing(&self) -> bool {
        !self.health.is_damaged && !self.health.is_retiring && self.stall().is_none()
    }

    pub(super) fn tick_health(&mut self) {
        if self.ticks.is_multiple_of(LIVE_TICKS) {
            self.health.past_commits = [self.health.past_commits[1], self.raw.raft.raft_log.committed];
        }
    }

    /// Raft leaves these two fields of an answer to a heartbeat unused.
    pub(super) fn describe_self(&self, answer: &mut Message) {
        (answer.index, answer.reject) = (self.applied(), !self.is_willing());
    }

    pub(super) fn note_answer(&mut self, answer: &Message) {
        if answer.term == self.raw.raft.term && self.raw.raft.prs().get(answer.from).is_some() {
            let follower = Follower { heard_tick: self.ticks, applied: answer.index, is_willing: !answer.reject };
            self.health.followers.insert(answer.from, follower);
        }
    }

    pub(super) fn forget_followers(&mut self) {
        self.health.followers.clear();
        self.health.role_tick = self.ticks;
    }

    pub(super) fn ticks_in_role(&self) -> u64 {
        self.ticks - self.health.role_tick
    }

    /// The follower's last answer to a heartbeat, if it came within so many ticks.
    pub(super) fn heard_from(&self, replica: ReplicaId, ticks: u64) -> Option<&Follower> {
        self.health.followers.get(&replica).filter(|follower| self.ticks - follower.heard_tick <= ticks)
    }

    pub(super) fn is_live(&self, replica: ReplicaId) -> bool {
        self.heard_from(replica, LIVE_TICKS).is_some()
    }

    /// Whether a member can be counted on to acknowledge entries promptly.
    pub(super) fn is_in_step(&self, replica: ReplicaId) -> bool {
        let keeps_up = self.raw.raft.prs().get(replica).is_some_and(|progress| {
            // After a snapshot, Raft counts a follower as replicating only from the next entry, which may never come.
            let has_all = progress.matched == self.raw.raft.raft_log.last_index();
            has_all || progress.state == ProgressState::Replicate && progress.matched >= self.health.past_commits[0]
        });
        replica == self.raw.raft.id || keeps_up && self.is_live(replica)
    }

    pub(super) fn is_healthy(&self, replica: ReplicaId) -> bool {
        if replica == self.raw.raft.id {
            return self.is_willing();
        }
        self.is_in_step(replica) && self.health.followers[&replica].is_willing
    }

    pub(super) fn publish_status(&self) {
        let (raft, store) = (&self.raw.raft, self.raw.store());
        let membership = store.membership();
        let others = membership.voters.iter().chain(&membership.learners).filter(|&&replica| replica != raft.id);
        let followers = others.filter(|_| self.is_leader()).filter_map(|&replica| self.follower_status(replica));
        let status = ReplicaStatus {
            group: self.id(),
            replica: raft.id,
            leader: (raft.leader_id != INVALID_ID).then(|| node_of(raft.leader_id)),
            serving: self.serving.is_some(),
            term: raft.term,
            first_index: store.base() + 1,
            last_index: store.last(),
            committed_index: raft.raft_log.committed,
            membership: Some(self.members.synced.clone()),
            stall: self.stall().map(Stall::to_string),
            followers: followers.collect(),
            blocked: self.members.blocked.clone(),
            ..ReplicaStatus::default()
        };
        let has_substitute = if self.serving.is_some() { self.successor().is_some() } else { !self.is_only_voter() };
        self.group.set_status(status, matches!(self.stall(), Some(Stall::Full(_))), has_substitute);
    }

    fn follower_status(&self, replica: ReplicaId) -> Option<FollowerStatus> {
        let (progress, answer) = (self.raw.raft.prs().get(replica)?, self.health.followers.get(&replica));
        let silent_ticks = answer.map_or(self.ticks_in_role(), |answer| self.ticks - answer.heard_tick);
        Some(FollowerStatus {
            replica,
            live: self.is_live(replica),
            silent_millis: silent_ticks * TICK.as_millis() as u64,
            matched_index: progress.matched,
            applied_index: answer.map_or(0, |answer| answer.applied),
            receiving_snapshot: progress.state == ProgressState::Snapshot,
            healthy: self.is_healthy(replica),
        })
    }
}
