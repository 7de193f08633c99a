//! Gives each analysis node a non-voting replica of every shard, but for those that are confined to other nodes.
//!
//! No quorum rests on such a replica, so it is listed and unlisted in one step, and no other change waits for it.

use stipple_proto::{GroupMember, NodeMember, ReplicaMember};

use super::labels::TIER;
use super::{Condition, Plan, is_lasting_shard};

/// Any label may stand for a border that the data must not cross. A tier does not, so a node without one follows all.
fn follows(node: &NodeMember, shard: &GroupMember) -> bool {
    let is_within = shard.node_labels.iter().all(|(name, value)| name == TIER || node.labels.get(name) == Some(value));
    let suits_tier = node.labels.get(TIER).is_none_or(|tier| shard.node_labels.get(TIER) == Some(tier));
    node.non_voting && !node.draining && is_within && suits_tier
}

impl Plan<'_> {
    pub(super) fn tend_non_voting(&mut self, at: usize) {
        let (group, sight) = (self.members.groups[at].clone(), self.sight);
        let Some(led) = sight.healthy(&group) else { return };
        for replica in group.replicas.iter().filter(|replica| replica.non_voting) {
            let condition = sight.condition(group.id, replica);
            let reason = match condition {
                _ if !follows(self.node(replica.node), &group) => "is no longer wanted".to_owned(),
                _ if condition.is_faulty() && sight.fresh.contains(&(group.id, replica.node)) => continue,
                Condition::Stopped(fault) => format!("has stopped ({fault})"),
                Condition::Damaged(damage) => format!("is damaged ({damage})"),
                Condition::Silent if sight.dead.contains(&replica.node) => "is on a dead node".to_owned(),
                Condition::NonVoting => {
                    self.close_audit(at, led, replica);
                    continue;
                }
                _ => continue,
            };
            if self.may_unlist(at, led, replica) {
                self.edit(at, |replicas| replicas.retain(|other| other.node != replica.node));
                let (name, node) = (&group.name, self.name(replica.node));
                self.steps.push(format!("the non-voting replica of {name} on {node} {reason}, and is given up"));
            }
        }
        let lacking = self.members.nodes.iter().filter(|node| {
            is_lasting_shard(&group) && follows(node, &group) && !self.members.groups[at].nodes.contains(&node.id)
        });
        for node in Vec::from_iter(lacking.map(|node| node.id).filter(|node| sight.is_alive(*node))) {
            let (name, holder) = (&group.name, self.name(node));
            if !sight.reports[&node].short_of_disk && self.can_take(node, &self.members.groups[at]) {
                let replica = ReplicaMember { non_voting: true, ..self.new_replica(node) };
                self.edit(at, |replicas| replicas.push(replica));
                self.steps.push(format!("{name} gets a non-voting replica on {holder}"));
            } else if !self.is_busy(node) {
                self.obstacles.push(format!("{holder} has no room for a non-voting replica of {name}"));
            }
        }
    }
}
