//! Moves shard replicas off a node that stays short of disk, since it blocks their shards' inserts.
//!
//! A move that nothing forces needs room for twice the replica. A node that was short has less room than the replicas
//! that it gave up, so evening never hands them straight back.

use stipple_proto::GroupMember;
use stipple_rpc::NodeId;

use super::{Condition, Plan, is_lasting_shard, voters, wanted};

impl Plan<'_> {
    /// Takes one replica at a time from each node, the largest first, since that one may be enough. A move that leaves
    /// its group more exposed is the last resort.
    pub(super) fn relieve_cramped_nodes(&mut self) {
        for &from in &self.sight.cramped {
            let groups = &self.members.groups;
            // Only once the last one is deleted does the node's report tell whether that was enough.
            if self.sight.reports.get(&from).is_none_or(|report| report.replicas.len() > self.load(from).all) {
                continue;
            }
            let held = groups.iter().enumerate().filter(|(_, group)| voters(group).any(|it| it.node == from));
            let movable = held.filter(|(_, group)| is_lasting_shard(group) && self.is_steady(group));
            let moves = movable.filter_map(|(at, group)| {
                let roomy = self.open_nodes(group).into_iter().filter(|to| self.can_take(*to, group));
                let (exposure, to) =
                    roomy.map(|to| (self.exposure(group, Some((from, to))), to)).min_by_key(|it| it.0)?;
                Some((exposure <= self.exposure(group, None), self.stored_bytes(group), at, to))
            });
            if let Some((.., at, to)) = moves.max() {
                self.shift(at, from, to, "to free disk space");
            }
        }
    }

    /// Whether a node that is alive can afford a replica of the group now, beside those that are on their way to it.
    pub(super) fn can_take(&self, node: NodeId, group: &GroupMember) -> bool {
        let coming = self.joining(node).chain([group]).map(|group| self.stored_bytes(group));
        !group.nodes.contains(&node)
            && !self.is_busy(node)
            && coming.sum::<u64>() <= self.sight.reports[&node].room_bytes / 2
    }

    /// The groups whose replicas on the node are still being filled.
    pub(super) fn joining(&self, node: NodeId) -> impl Iterator<Item = &GroupMember> {
        self.members.groups.iter().filter(move |group| {
            wanted(group)
                .any(|replica| replica.node == node && self.sight.condition(group.id, replica) == Condition::Joining)
        })
    }

    fn stored_bytes(&self, group: &GroupMember) -> u64 {
        let statuses = group.replicas.iter().filter_map(|replica| self.sight.status(group.id, replica));
        statuses.map(|status| status.stored_bytes).max().unwrap_or(0)
    }
}
