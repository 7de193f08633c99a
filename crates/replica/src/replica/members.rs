//! Walks a group towards its wanted members.
//!
//! Each step is a log entry that changes at most one voter, and takes effect once it is known to be committed. A
//! leader takes a step only after it has applied an entry of its own term and every earlier step. So the majorities
//! that replicas count on, for commits, votes and leases alike, always overlap. The steps come in this order:
//!
//! 1. The wish is recorded, and each wanted replica that has no vote becomes a learner.
//! 2. A learner that is wanted as a voter gets a vote once it is in step and healthy. A voter that it replaces on its own
//!    node is removed first.
//! 3. Once all the wanted voters vote, the others are removed: those out of step first, and the leader by its heir. One
//!    that is wanted as non-voting stays as a learner.
//!
//! No step waits for a non-voting replica.

use std::time::Duration;

use raft::INVALID_ID;
use raft::eraftpb::{ConfChange, ConfChangeType};
use stipple_proto::Membership;
use stipple_rpc::{ReplicaId, node_of};

use super::Replica;
use crate::wire;

#[derive(Default)]
pub(crate) struct Wish {
    pub version: u64,
    pub voters: Vec<ReplicaId>,
    pub non_voting: Vec<ReplicaId>,
}

#[derive(Default)]
pub(super) struct Members {
    /// The newest wish that this replica was told, which the log may not have yet.
    wish: Wish,
    /// What the status shows. A removed replica is deleted on its word, so a restart must not need that replica again.
    pub synced: Membership,
    /// Why this leader cannot take the next step.
    pub blocked: Option<String>,
    /// Whether the next step is to remove this leader.
    pub is_next_to_leave: bool,
}

impl Members {
    pub fn new(synced: Membership) -> Self {
        Self { synced, ..Self::default() }
    }
}

enum Step {
    Arrived,
    Change(Membership),
    HandOver,
    Blocked(String),
}

impl Replica {
    pub(super) fn want(&mut self, wish: Wish) {
        if wish.version > self.members.wish.version {
            self.members.wish = wish;
        }
    }

    pub(super) fn is_only_voter(&self) -> bool {
        self.raw.store().membership().voters == [self.raw.raft.id]
    }

    pub(super) fn tick_members(&mut self) {
        (self.members.blocked, self.members.is_next_to_leave) = (None, false);
        if self.serving.is_none() || self.raw.raft.has_pending_conf() {
            return;
        }
        match self.next_step() {
            Step::Arrived => {}
            Step::Blocked(reason) => self.members.blocked = Some(reason),
            Step::HandOver => self.members.is_next_to_leave = true,
            // An entry that this leader cannot write would only keep it from stepping aside.
            Step::Change(_) if self.stall().is_some() => self.members.blocked = self.stall().map(ToString::to_string),
            Step::Change(next) => {
                let change = wire::to_change(&next);
                self.raw.propose_conf_change(Vec::new(), change).expect("a serving leader takes proposals");
            }
        }
    }

    fn next_step(&self) -> Step {
        let mut next = self.raw.store().membership().clone();
        let Wish { version, voters, non_voting } = &self.members.wish;
        if *version > next.version {
            if voters.is_empty() && !non_voting.is_empty() {
                return Step::Blocked("no wanted replica may vote, so none could lead".to_owned());
            } else if voters.is_empty() {
                return Step::Blocked("no replica is wanted, which would lose the last copy".to_owned());
            }
            (next.version, next.wanted, next.non_voting) = (*version, voters.clone(), non_voting.clone());
            next.learners =
                voters.iter().chain(non_voting).copied().filter(|replica| !next.voters.contains(replica)).collect();
            return Step::Change(next);
        }
        if let Some(&waited_for) = next.learners.iter().find(|learner| next.wanted.contains(learner)) {
            let is_ready = |learner: &ReplicaId| next.wanted.contains(learner) && self.is_healthy(*learner);
            let Some(at) = next.learners.iter().position(is_ready) else {
                let state = if self.is_live(waited_for) { "is not ready to vote" } else { "does not answer" };
                return Step::Blocked(format!("the new replica on node {} {state}", node_of(waited_for)));
            };
            // If both had votes, one more failure of that node could cost the group its majority for good.
            if let Some(former) = next.voters.iter().position(|&voter| node_of(voter) == node_of(next.learners[at])) {
                let mut without = next.clone();
                let leaver = without.voters.remove(former);
                if self.refusal(&without, "removing", leaver).is_none() {
                    return Step::Change(without);
                }
            }
            let promoted = next.learners.remove(at);
            next.voters.push(promoted);
            return self.refusal(&next, "adding", promoted).unwrap_or(Step::Change(next));
        }
        let own = self.raw.raft.id;
        let unwanted = next.voters.iter().copied().filter(|voter| !next.wanted.contains(voter));
        let Some(leaver) = unwanted.min_by_key(|&voter| (voter == own, self.is_in_step(voter))) else {
            return Step::Arrived;
        };
        next.voters.retain(|&voter| voter != leaver);
        next.learners.extend(next.non_voting.contains(&leaver).then_some(leaver));
        self.refusal(&next, "removing", leaver).unwrap_or(if leaver == own {
            Step::HandOver
        } else {
            Step::Change(next)
        })
    }

    fn refusal(&self, next: &Membership, action: &str, replica: ReplicaId) -> Option<Step> {
        let in_step = next.voters.iter().filter(|&&voter| self.is_in_step(voter)).count();
        let lack = if 2 * in_step <= next.voters.len() {
            "live majority"
        } else if !next.voters.iter().any(|&voter| self.is_healthy(voter)) {
            "healthy copy"
        } else {
            return None;
        };
        Some(Step::Blocked(format!("{action} the replica on node {} would leave no {lack}", node_of(replica))))
    }

    /// Puts the newest committed membership in force. The storage must hold all that Raft has appended.
    pub(super) fn adopt_membership(&mut self) {
        let store = self.raw.store();
        let (index, next) = store.membership_at(self.raw.raft.raft_log.committed);
        if *index <= store.membership_index {
            return;
        }
        let (index, next) = (*index, next.clone());
        if self.is_leader() && !next.voters.contains(&self.raw.raft.id) {
            // It was elected with its own removal in its log. The others should learn that this has committed.
            self.raw.ping();
            self.raw.raft.become_follower(self.raw.raft.term, INVALID_ID);
        }
        let former = self.raw.raft.prs().conf().to_conf_state();
        let promoted = next.voters.iter().filter(|replica| !former.voters.contains(replica));
        let enrolled = next.learners.iter().filter(|replica| !former.learners.contains(replica));
        let is_gone = |replica: &&ReplicaId| !next.voters.contains(replica) && !next.learners.contains(replica);
        let removed = former.voters.iter().chain(&former.learners).filter(is_gone);
        let changes = (promoted.map(|replica| (ConfChangeType::AddNode, replica)))
            .chain(enrolled.map(|replica| (ConfChangeType::AddLearnerNode, replica)))
            .chain(removed.map(|replica| (ConfChangeType::RemoveNode, replica)));
        for (change_type, &node_id) in changes {
            let change = ConfChange { change_type, node_id, ..ConfChange::default() };
            self.raw.apply_conf_change(&change).expect("each change is of one member, and leaves a voter");
            // Raft waits for the outcome of a snapshot to a member that only gains or loses its vote.
            if change_type == ConfChangeType::RemoveNode
                && let Some(transfer) = self.transfers.remove(&node_id)
            {
                transfer.abort();
            }
        }
        self.raw.mut_store().membership_index = index;
        self.stage_state();
        let keeps_voters = next.voters.len() == former.voters.len();
        if self.serving.is_some() && self.is_leader() && !keeps_voters {
            let nodes: Vec<_> = next.voters.iter().copied().map(node_of).collect();
            tracing::info!(group = self.id(), ?nodes, "the voters have changed");
            // The lease rests on a majority of the former voters, and the only voter's has no end.
            self.group.set_lease_end(Duration::ZERO);
            self.start_round();
        }
    }
}
