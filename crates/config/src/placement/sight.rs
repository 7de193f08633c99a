//! What the config leader knows of the nodes at one moment, and what that says of each group and replica.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use stipple_proto::{GroupMember, Membership, NodeReport, ReplicaMember, ReplicaStatus};
use stipple_rpc::{GroupId, NodeId, ReplicaId, replica_id};

#[derive(Clone, Debug, Default)]
pub struct Sight {
    /// The last report of each node that is alive.
    pub reports: BTreeMap<NodeId, Arc<NodeReport>>,
    /// The nodes that have been silent past the set time.
    pub dead: BTreeSet<NodeId>,
    /// The nodes that have been short of disk for long enough to give up replicas.
    pub cramped: BTreeSet<NodeId>,
    /// Where a replica was made a moment ago. If it has failed already, it is not rebuilt just yet.
    pub fresh: BTreeSet<(GroupId, NodeId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition<'a> {
    Voting,
    /// It follows the log, and is not meant to vote.
    NonVoting,
    Joining,
    /// Its node is not alive.
    Silent,
    /// It runs and votes, but some of its data is bad.
    Damaged(&'a str),
    /// It has stopped on a fault, or is gone.
    Stopped(&'a str),
}

impl Condition<'_> {
    pub fn is_faulty(self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Stopped(_))
    }
}

pub fn id_of(replica: &ReplicaMember) -> ReplicaId {
    replica_id(replica.node, replica.incarnation as u32)
}

pub fn wanted(group: &GroupMember) -> impl Iterator<Item = &ReplicaMember> {
    group.replicas.iter().filter(|replica| !replica.leaving)
}

/// The wanted replicas that vote.
pub fn voters(group: &GroupMember) -> impl Iterator<Item = &ReplicaMember> {
    wanted(group).filter(|replica| !replica.non_voting)
}

impl Sight {
    pub fn is_alive(&self, node: NodeId) -> bool {
        self.reports.contains_key(&node)
    }

    pub fn status(&self, group: GroupId, replica: &ReplicaMember) -> Option<&ReplicaStatus> {
        let held = &self.reports.get(&replica.node)?.replicas;
        held.iter().find(|status| status.group == group && status.replica == id_of(replica))
    }

    /// The listed replica that serves in the highest term.
    pub fn leader(&self, group: &GroupMember) -> Option<Led<'_>> {
        let serving = group.replicas.iter().filter_map(|replica| {
            let status = self.status(group.id, replica).filter(|status| status.serving && status.fault.is_none())?;
            Some(Led { sight: self, node: replica.node, status, membership: status.membership.as_ref()? })
        });
        serving.max_by_key(|led| led.status.term)
    }

    pub fn condition(&self, group: GroupId, replica: &ReplicaMember) -> Condition<'_> {
        let Some(report) = self.reports.get(&replica.node) else { return Condition::Silent };
        match self.status(group, replica) {
            None if replica.incarnation != 0 && replica.folder == report.folder => Condition::Joining,
            None => Condition::Stopped("the node's data folder does not hold it"),
            Some(ReplicaStatus { fault: Some(fault), .. }) => Condition::Stopped(fault),
            Some(ReplicaStatus { damage: Some(damage), .. }) => Condition::Damaged(damage),
            Some(ReplicaStatus { membership: Some(known), .. }) if known.voters.contains(&id_of(replica)) => {
                Condition::Voting
            }
            Some(ReplicaStatus { membership: Some(known), .. })
                if replica.non_voting && known.learners.contains(&id_of(replica)) =>
            {
                Condition::NonVoting
            }
            Some(_) => Condition::Joining,
        }
    }

    /// The group's leader, if its members can change: it has a quorum, and a sound copy to make others from.
    pub fn healthy(&self, group: &GroupMember) -> Option<Led<'_>> {
        self.leader(group).filter(|led| led.status.damage.is_none() && led.has_quorum(group, None))
    }
}

/// A group as its leader last reported it.
#[derive(Clone, Copy)]
pub struct Led<'a> {
    sight: &'a Sight,
    pub node: NodeId,
    pub status: &'a ReplicaStatus,
    pub membership: &'a Membership,
}

impl Led<'_> {
    /// Whether the replica is the leader, or answers it.
    pub fn reaches(&self, replica: &ReplicaMember) -> bool {
        replica.node == self.node || self.status.followers.iter().any(|it| it.replica == id_of(replica) && it.live)
    }

    /// Whether a majority of the voters run, by their own word and by the leader's, not counting the one on `without`.
    pub fn has_quorum(&self, group: &GroupMember, without: Option<NodeId>) -> bool {
        let runs = |replica: &&ReplicaMember| {
            Some(replica.node) != without
                && self.membership.voters.contains(&id_of(replica))
                && self.reaches(replica)
                && matches!(self.sight.condition(group.id, replica), Condition::Voting | Condition::Damaged(_))
        };
        group.replicas.iter().filter(runs).count() > self.membership.voters.len() / 2
    }

    /// Whether the voters are the listed voting replicas, and none of those is to leave.
    pub fn has_arrived(&self, group: &GroupMember) -> bool {
        let Membership { voters, learners, .. } = self.membership;
        let listed = |non_voting| group.replicas.iter().filter(move |replica| replica.non_voting == non_voting);
        learners.iter().all(|id| listed(true).any(|replica| id_of(replica) == *id))
            && voters.len() == listed(false).count()
            && listed(false).all(|replica| !replica.leaving && voters.contains(&id_of(replica)))
    }

    /// Whether the group has voted the replica out, and knows of nothing that would bring it back.
    pub fn has_let_go(&self, replica: &ReplicaMember, members_version: u64) -> bool {
        let Membership { voters, learners, wanted, .. } = self.membership;
        self.sight.reports[&self.node].members_version >= members_version
            && [voters, learners, wanted].iter().all(|ids| !ids.contains(&id_of(replica)))
    }
}
