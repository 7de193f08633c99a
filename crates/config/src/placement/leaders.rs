//! Spreads the shards' preferred leaders as evenly as their replicas and their leaders' site allow.
//!
//! A node that leads two more than another may share no group with it. Leadership is then passed along a chain of
//! groups, the shortest there is. When no such chain is left, no other choice of leaders is more even.

use std::collections::{BTreeMap, VecDeque};

use stipple_proto::GroupMember;
use stipple_rpc::NodeId;

use super::labels::{leader_site, site_of};
use super::{Condition, Plan, is_lasting_shard, voters};

impl Plan<'_> {
    pub(super) fn place_leaders(&mut self) {
        for at in 0..self.members.groups.len() {
            let group = &self.members.groups[at];
            let first = group.nodes[0];
            let is_astray = !self.is_in_leader_site(group, first)
                && self.candidates(group).any(|node| self.is_in_leader_site(group, node));
            if (is_astray || self.eviction(group, first).is_some() || self.sight.dead.contains(&first))
                && let Some(node) = self.candidates(group).min_by_key(|node| self.led_by(*node))
            {
                self.prefer(at, node);
            }
        }
        // While replicas move, what is even now will soon not be.
        if self.members.groups.iter().all(|group| group.replicas.iter().all(|replica| !replica.leaving)) {
            while let Some(chain) = self.members.nodes.iter().find_map(|node| self.chain_from(node.id)) {
                chain.into_iter().for_each(|(at, node)| self.prefer(at, node));
            }
        }
    }

    /// The config server's load is too light to count.
    pub(super) fn led_by(&self, node: NodeId) -> usize {
        self.members.groups.iter().filter(|group| is_lasting_shard(group) && group.nodes[0] == node).count()
    }

    pub(super) fn is_in_leader_site(&self, group: &GroupMember, node: NodeId) -> bool {
        let site = leader_site(&self.members, group);
        site.is_empty() || site == site_of(&self.node(node).labels)
    }

    /// Only those in the leader's site, if there are any.
    fn candidates(&self, group: &GroupMember) -> impl Iterator<Item = NodeId> + use<> {
        let voting = voters(group).filter(|replica| self.sight.condition(group.id, replica) == Condition::Voting);
        let staying = voting.map(|replica| replica.node).filter(|node| self.eviction(group, *node).is_none());
        let (within, beyond): (Vec<_>, Vec<_>) = staying.partition(|node| self.is_in_leader_site(group, *node));
        if within.is_empty() { beyond } else { within }.into_iter()
    }

    /// Groups with their new leaders, such that `start` leads one fewer and a node with two fewer leads one more.
    fn chain_from(&self, start: NodeId) -> Option<Vec<(usize, NodeId)>> {
        let enough = self.led_by(start).checked_sub(2)?;
        let mut chains = BTreeMap::from([(start, Vec::new())]);
        let mut queue = VecDeque::from([start]);
        while let Some(from) = queue.pop_front() {
            let groups = self.members.groups.iter().enumerate();
            for (at, group) in groups.filter(|(_, group)| is_lasting_shard(group) && group.nodes[0] == from) {
                for to in self.candidates(group) {
                    if chains.contains_key(&to) {
                        continue;
                    }
                    let chain = [&chains[&from][..], &[(at, to)]].concat();
                    if self.led_by(to) <= enough {
                        return Some(chain);
                    }
                    chains.insert(to, chain);
                    queue.push_back(to);
                }
            }
        }
        None
    }

    fn prefer(&mut self, at: usize, node: NodeId) {
        self.edit(at, |replicas| replicas.sort_by_key(|replica| replica.node != node));
        self.steps.push(format!("{} is to be led from {}", self.members.groups[at].name, self.name(node)));
    }
}
