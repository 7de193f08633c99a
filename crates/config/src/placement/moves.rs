//! The moves that nothing forces: those that spread a group over more sites or racks, and those that even out nodes.
//!
//! A spreading move lowers its group's exposure, and an evening move never raises it. An evening move goes across a gap
//! of two or more, from as full a node to as empty a one as labels allow. So no move is undone, and without labels no
//! fewer would do.

use std::cmp::Reverse;

use stipple_proto::GroupMember;
use stipple_rpc::{CONFIG_GROUP, NodeId};

use super::{Condition, Plan, allows, is_lasting_shard, voters};

const EVENING: &str = "to even out the nodes";

impl Plan<'_> {
    /// Whether the group can afford a move.
    pub(super) fn is_steady(&self, group: &GroupMember) -> bool {
        self.sight.healthy(group).is_some_and(|led| led.has_arrived(group))
            && voters(group).all(|replica| self.sight.condition(group.id, replica) == Condition::Voting)
    }

    /// Makes the one move that does the group the most good, if any does.
    pub(super) fn spread_out(&mut self, at: usize) {
        let group = &self.members.groups[at];
        if group.draining || !self.is_steady(group) || self.members.nodes.iter().all(|node| node.labels.is_empty()) {
            return;
        }
        let present = self.exposure(group, None);
        if present == Default::default() {
            return;
        }
        let moves = self.open_nodes(group).into_iter().flat_map(|to| voters(group).map(move |from| (from.node, to)));
        let better = moves.filter(|&(from, to)| self.exposure(group, Some((from, to))) < present);
        let best = better.filter(|(_, to)| self.can_take(*to, group)).min_by_key(|&(from, to)| {
            let loads = (self.rank(group.id, to), Reverse(self.rank(group.id, from)));
            (self.exposure(group, Some((from, to))), loads, group.nodes[0] == from)
        });
        if let Some((from, to)) = best {
            self.shift(at, from, to, "to suit the sites and racks");
        }
    }

    /// Whether labels let the group's replica go from one node to the other.
    fn may_move(&self, group: &GroupMember, from: NodeId, to: NodeId) -> bool {
        let votes = |node| voters(group).any(|replica| replica.node == node);
        votes(from)
            && !votes(to)
            && allows(self.node(to), group)
            && self.exposure(group, Some((from, to))) <= self.exposure(group, None)
    }

    /// The fullest and the emptiest nodes between which a shard may move, if they are two or more replicas apart.
    fn extremes(&self) -> Option<(Vec<NodeId>, Vec<NodeId>)> {
        let open = self.members.nodes.iter().filter(|node| node.holds_shards && !node.non_voting && self.is_open(node));
        let mut loads: Vec<_> = open.map(|node| (self.load(node.id), node.id)).collect();
        loads.sort_unstable();
        let shards = || self.members.groups.iter().filter(|group| is_lasting_shard(group));
        let (most, least) = loads.iter().find_map(|&(least, to)| {
            let mut fuller = loads.iter().rev().take_while(|(most, _)| most.shards >= least.shards + 2);
            let (most, _) = fuller.find(|(_, from)| shards().any(|group| self.may_move(group, *from, to)))?;
            Some((most.shards, least.shards))
        })?;
        let with = |count| loads.iter().filter(|(load, _)| load.shards == count).map(|(_, id)| *id).collect();
        Some((with(most), with(least)))
    }

    /// Makes one move, if it can.
    pub(super) fn even_shards(&mut self) -> bool {
        let Some((fullest, emptiest)) = self.extremes() else { return false };
        let groups = self.members.groups.iter().enumerate();
        let movable: Vec<_> = groups.filter(|(_, group)| is_lasting_shard(group) && self.is_steady(group)).collect();
        let plan = &*self;
        let found = emptiest.into_iter().find_map(|to| {
            let moves = movable.iter().filter(|(_, group)| plan.can_take(to, group)).flat_map(|(at, group)| {
                let sources = fullest.iter().rev().filter(move |from| plan.may_move(group, **from, to));
                sources.map(move |from| (group.nodes[0] == *from, *at, *from, to))
            });
            // Moving a follower disturbs a group less than moving its leader.
            moves.min_by_key(|(leads, ..)| *leads)
        });
        found.inspect(|&(_, at, from, to)| self.shift(at, from, to, EVENING)).is_some()
    }

    /// The config server's replicas are light, so they fill the gaps that the shards' leave.
    pub(super) fn even_config(&mut self) {
        let group = &self.members.groups[0];
        if !self.is_steady(group) || self.extremes().is_some() {
            return;
        }
        let load = |node: NodeId| self.rank(CONFIG_GROUP, node).all;
        let found = self.open_nodes(group).into_iter().find_map(|to| {
            let sources = group.nodes.iter().copied().filter(|from| self.may_move(group, *from, to));
            sources.max_by_key(|from| load(*from)).filter(|from| load(*from) >= load(to) + 2).map(|from| (from, to))
        });
        if let Some((from, to)) = found.filter(|(_, to)| !self.is_busy(*to)) {
            self.shift(0, from, to, EVENING);
        }
    }

    pub(super) fn shift(&mut self, at: usize, from: NodeId, to: NodeId, purpose: &str) {
        let (name, successor) = (self.members.groups[at].name.clone(), self.new_replica(to));
        self.steps.push(format!("{name} moves from {} to {}, {purpose}", self.name(from), self.name(to)));
        self.replace(at, from, successor, false);
    }
}
