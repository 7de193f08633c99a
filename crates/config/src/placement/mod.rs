//! Where replicas and preferred leaders belong, as a pure function of the members and of the nodes' reports.
//!
//! A plan only edits lists. Nodes make and delete replicas to match them, and each group's leader walks to its wanted
//! members, so a plan that is lost or late does no harm. Unlisting a replica is the one step that destroys anything.
//! It is taken only if the group has voted the replica out, or if the replica is faulty and has a quorum without it,
//! and in either case only once the leader has verified its own copy.

mod analysis;
mod audits;
pub mod labels;
mod leaders;
mod moves;
pub mod requests;
mod room;
mod sight;
mod survival;
#[cfg(test)]
mod tests;

use stipple_proto::{GroupMember, Members, NodeMember, ReplicaMember};
use stipple_rpc::{CONFIG_GROUP, GroupId, NodeId};

use self::labels::{Exposure, allows, fits, leader_site};
use self::sight::Led;
pub use self::sight::{Condition, Sight, id_of, voters, wanted};
pub use self::survival::survival;

/// Bounds the copies that a node takes in at once, repairs aside.
const JOINING_PER_NODE_MAX: usize = 2;

/// The members as they should be next, under the same version.
pub struct Plan<'a> {
    pub members: Members,
    /// What has changed and why, a sentence each.
    pub steps: Vec<String>,
    /// What ought to change but cannot.
    pub obstacles: Vec<String>,
    sight: &'a Sight,
}

pub fn plan<'a>(members: &Members, sight: &'a Sight) -> Plan<'a> {
    let mut plan = Plan::new(members, sight);
    (0..members.groups.len()).for_each(|at| plan.tend(at));
    (0..members.groups.len()).for_each(|at| plan.tend_non_voting(at));
    plan.forget_drained_nodes();
    // Replicas that must move go first, or they could take the places that others have just been moved to.
    if !plan.members.nodes.iter().any(|node| node.draining && plan.load(node.id).all > 0) {
        plan.relieve_cramped_nodes();
        (0..members.groups.len()).for_each(|at| plan.spread_out(at));
        while plan.even_shards() {}
        plan.even_config();
    }
    plan.place_leaders();
    plan
}

pub fn node_name(members: &Members, id: NodeId) -> String {
    members.nodes.iter().find(|node| node.id == id).map_or_else(|| format!("node {id}"), |node| node.name.clone())
}

/// Turns the members that a cluster is founded with into the catalog's first.
pub fn founding(mut members: Members) -> Members {
    members.version = 1;
    members.last_node = members.nodes.iter().map(|node| node.id).max().unwrap_or(0);
    members.last_group = members.groups.iter().map(|group| group.id).max().unwrap_or(0);
    for group in &mut members.groups {
        let founder = |node: &NodeId| ReplicaMember { node: *node, founder: true, ..ReplicaMember::default() };
        group.replicas = group.nodes.iter().map(founder).collect();
    }
    members
}

/// The wanted replicas on a node. Those of a shard that is being removed do not count as a shard's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    shards: usize,
    all: usize,
}

fn is_lasting_shard(group: &GroupMember) -> bool {
    group.id != CONFIG_GROUP && !group.draining
}

impl<'a> Plan<'a> {
    fn new(members: &Members, sight: &'a Sight) -> Self {
        Self { members: members.clone(), steps: Vec::new(), obstacles: Vec::new(), sight }
    }

    fn name(&self, node: NodeId) -> String {
        node_name(&self.members, node)
    }

    fn node(&self, id: NodeId) -> &NodeMember {
        self.members.nodes.iter().find(|node| node.id == id).expect("a node is listed for as long as its replicas are")
    }

    /// Why the group's voter cannot stay on the node, if it cannot.
    fn eviction(&self, group: &GroupMember, node: NodeId) -> Option<&'static str> {
        match self.node(node) {
            node if node.draining => Some("is on a node that is being removed"),
            node if !fits(node, group) => Some("is on a node with the wrong labels"),
            _ => None,
        }
    }

    fn load(&self, node: NodeId) -> Load {
        let held = || self.members.groups.iter().filter(|group| wanted(group).any(|replica| replica.node == node));
        Load { shards: held().filter(|group| is_lasting_shard(group)).count(), all: held().count() }
    }

    fn is_busy(&self, node: NodeId) -> bool {
        self.joining(node).count() >= JOINING_PER_NODE_MAX
    }

    /// Whether the node could take a replica now.
    fn is_open(&self, node: &NodeMember) -> bool {
        !node.draining && self.sight.reports.get(&node.id).is_some_and(|report| !report.short_of_disk)
    }

    /// The nodes that could take a voting replica of the group now, the least loaded first.
    fn open_nodes(&self, group: &GroupMember) -> Vec<NodeId> {
        let open = self.members.nodes.iter().filter(|node| allows(node, group) && self.is_open(node));
        let mut ids: Vec<_> = open.map(|node| node.id).filter(|id| !group.nodes.contains(id)).collect();
        ids.sort_by_cached_key(|id| self.rank(group.id, *id));
        ids
    }

    /// Of the group's wanted voters, as they are or after a move from one node to another.
    fn exposure(&self, group: &GroupMember, moved: Option<(NodeId, NodeId)>) -> Exposure {
        let place = |node| moved.filter(|(from, _)| *from == node).map_or(node, |(_, to)| to);
        let nodes: Vec<_> = voters(group).map(|replica| &self.node(place(replica.node)).labels).collect();
        Exposure::of(&nodes, nodes.len(), leader_site(&self.members, group))
    }

    fn rank(&self, group: GroupId, node: NodeId) -> Load {
        let load = self.load(node);
        if group == CONFIG_GROUP { Load { shards: 0, ..load } } else { load }
    }

    /// The best node to take the place of the group's voter on `from`.
    fn vacancy(&self, group: &GroupMember, from: NodeId) -> Option<NodeId> {
        self.open_nodes(group).into_iter().min_by_key(|to| self.exposure(group, Some((from, *to))))
    }

    /// Makes at most one change to a group: it unlists a voter that has left, or replaces one that cannot stay.
    fn tend(&mut self, at: usize) {
        let (group, sight) = (self.members.groups[at].clone(), self.sight);
        let Some(led) = sight.healthy(&group) else {
            let is_faulty = |replica| sight.condition(group.id, replica).is_faulty();
            let lack = match sight.leader(&group) {
                _ if group.replicas.iter().all(is_faulty) => "no undamaged replica to rebuild from",
                Some(led) if led.status.damage.is_some() => "no undamaged replica to lead it",
                _ => "no leader with a quorum",
            };
            return self.obstacles.push(format!("{} has {lack}, so its replicas stay as they are", group.name));
        };
        for replica in group.replicas.iter().filter(|replica| !replica.non_voting) {
            let condition = sight.condition(group.id, replica);
            let changed = if replica.leaving {
                let is_out =
                    matches!(condition, Condition::Stopped(_)) || led.has_let_go(replica, self.members.version);
                let is_gone = is_out && self.may_unlist(at, led, replica);
                if is_gone {
                    self.edit(at, |replicas| replicas.retain(|other| other != replica));
                    self.steps.push(format!("{} has left {}", group.name, self.name(replica.node)));
                }
                is_gone
            } else {
                if condition == Condition::Voting {
                    self.close_audit(at, led, replica);
                }
                self.replace_if_unfit(at, led, replica, condition)
            };
            if changed {
                return;
            }
        }
    }

    fn replace_if_unfit(&mut self, at: usize, led: Led, replica: &ReplicaMember, condition: Condition) -> bool {
        let (group, node) = (self.members.groups[at].clone(), replica.node);
        let (eviction, has_arrived) = (self.eviction(&group, node), led.has_arrived(&group));
        let is_voter = |other: &ReplicaMember| led.membership.voters.contains(&id_of(other));
        let may_be_sound = |other: &ReplicaMember| !self.sight.condition(group.id, other).is_faulty();
        let (reason, is_disposable) = match condition {
            _ if condition.is_faulty() && self.sight.fresh.contains(&(group.id, node)) => return false,
            Condition::Stopped(fault) => (format!("has stopped ({fault})"), true),
            // It still votes, so it waits for the change in progress, unless that would end with no sound copy.
            Condition::Damaged(_) if !has_arrived && is_voter(replica) && voters(&group).any(may_be_sound) => {
                return false;
            }
            Condition::Damaged(damage) => {
                let is_spare = !is_voter(replica) || has_arrived && led.has_quorum(&group, Some(node));
                (format!("is damaged ({damage})"), is_spare)
            }
            Condition::Silent if self.sight.dead.contains(&node) => ("is on a dead node".to_owned(), false),
            Condition::Voting if !has_arrived => return false,
            _ if let Some(reason) = eviction => (reason.to_owned(), false),
            _ => return false,
        };
        if is_disposable && !self.may_unlist(at, led, replica) {
            return false;
        }
        let subject = format!("the replica of {} on {} {reason}", group.name, self.name(node));
        let vacancy = self.vacancy(&group, node);
        // Deleting the old copy makes room for the new one, even on a node that is short of disk.
        let stays = is_disposable
            && eviction.is_none()
            && vacancy.is_none_or(|other| {
                let there = (self.exposure(&group, Some((node, other))), self.rank(group.id, other).all + 1);
                !self.sight.reports[&node].short_of_disk && there >= (self.exposure(&group, None), self.load(node).all)
            });
        // The replica that this one was to succeed still has the data. On a node that it must leave, it is the last resort.
        let is_last_resort = condition.is_faulty() && !stays && vacancy.is_none();
        let predecessor = group.replicas.iter().find(|other| {
            let is_sound = is_voter(other) && self.sight.condition(group.id, other) == Condition::Voting;
            other.leaving && is_sound && (is_last_resort || self.eviction(&group, other.node).is_none())
        });
        let successor = match (predecessor, if stays { Some(node) } else { vacancy }) {
            (Some(predecessor), _) => ReplicaMember { leaving: false, audit: 0, ..*predecessor },
            (None, Some(to)) if condition == Condition::Voting && self.is_busy(to) => return false,
            (None, Some(to)) => self.new_replica(to),
            (None, None) => {
                self.obstacles.push(format!("{subject}, and no other node can take it"));
                return false;
            }
        };
        self.steps.push(format!("{subject}, so one on {} takes its place", self.name(successor.node)));
        self.replace(at, node, successor, is_disposable);
        true
    }

    /// The node must be alive.
    fn new_replica(&mut self, node: NodeId) -> ReplicaMember {
        self.members.last_incarnation += 1;
        let (incarnation, folder) = (self.members.last_incarnation, self.sight.reports[&node].folder);
        ReplicaMember { node, incarnation, folder, ..ReplicaMember::default() }
    }

    /// The successor inherits the place in the list, and so the preference as leader.
    fn replace(&mut self, at: usize, node: NodeId, successor: ReplicaMember, unlist: bool) {
        self.edit(at, |replicas| {
            replicas.retain(|other| other.node == node || other.node != successor.node);
            let place = replicas.iter_mut().find(|other| other.node == node).expect("the caller found it there");
            let old = std::mem::replace(place, successor);
            replicas.extend((!unlist).then_some(ReplicaMember { leaving: true, audit: 0, ..old }));
        });
    }

    fn edit(&mut self, at: usize, change: impl FnOnce(&mut Vec<ReplicaMember>)) {
        let group = &mut self.members.groups[at];
        let before: Vec<_> = group.replicas.iter().map(id_of).collect();
        change(&mut group.replicas);
        if !before.iter().all(|id| group.replicas.iter().any(|replica| id_of(replica) == *id)) {
            // A founder that is made late must not take a part of the founders for all of them, so it joins instead.
            group.replicas.iter_mut().for_each(|replica| replica.founder &= replica.incarnation == 0);
        }
        group.nodes = group.replicas.iter().map(|replica| replica.node).collect();
    }

    fn forget_drained_nodes(&mut self) {
        let Self { members: Members { nodes, groups, .. }, steps, sight, .. } = self;
        nodes.retain(|node| {
            let is_empty = sight.reports.get(&node.id).is_none_or(|report| report.replicas.is_empty());
            let goes = node.draining && is_empty && !groups.iter().any(|group| group.nodes.contains(&node.id));
            steps.extend(goes.then(|| format!("{} holds nothing more, and is removed", node.name)));
            !goes
        });
    }
}
