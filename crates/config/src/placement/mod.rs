//! Where replicas and preferred leaders belong, as a pure function of the members and of the nodes' reports.
//!
//! A plan only edits lists. Nodes make and delete replicas to match them, and each group's leader walks to its wanted
//! members, so a plan that is lost or late does no harm. Unlisting a replica is the one step that destroys anything.
//! It is taken only if the group has voted the replica out, or if the replica is faulty and has a quorum without it,
//! and in either case only once the leader has verified its own copy.
//!
//! An evening move goes from a fullest node to an emptiest one, and only across a gap of two. So no fewer moves would
//! do, and none is undone.

mod audits;
mod leaders;
pub mod requests;
mod room;
mod sight;
#[cfg(test)]
mod tests;

use stipple_proto::{GroupMember, Members, NodeMember, ReplicaMember};
use stipple_rpc::{CONFIG_GROUP, GroupId, NodeId};

use self::sight::Led;
pub use self::sight::{Condition, Sight, id_of, wanted};

/// Bounds the copies that a node takes in at once, repairs aside.
const JOINING_PER_NODE_MAX: usize = 2;
const EVENING: &str = "to even out the nodes";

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
    plan.forget_drained_nodes();
    // Replicas that must move go first, or they could take the places that others have just been moved to.
    if !plan.members.nodes.iter().any(|node| node.draining && plan.load(node.id).all > 0) {
        plan.relieve_cramped_nodes();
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

fn allows(node: &NodeMember, group: GroupId) -> bool {
    !node.draining && if group == CONFIG_GROUP { node.holds_config } else { node.holds_shards }
}

impl<'a> Plan<'a> {
    fn new(members: &Members, sight: &'a Sight) -> Self {
        Self { members: members.clone(), steps: Vec::new(), obstacles: Vec::new(), sight }
    }

    fn name(&self, node: NodeId) -> String {
        node_name(&self.members, node)
    }

    fn is_draining(&self, id: NodeId) -> bool {
        self.members.nodes.iter().any(|node| node.id == id && node.draining)
    }

    fn load(&self, node: NodeId) -> Load {
        let held = || self.members.groups.iter().filter(|group| wanted(group).any(|replica| replica.node == node));
        Load { shards: held().filter(|group| is_lasting_shard(group)).count(), all: held().count() }
    }

    fn is_busy(&self, node: NodeId) -> bool {
        self.joining(node).count() >= JOINING_PER_NODE_MAX
    }

    /// The nodes that could take a replica of such a group now, the least loaded first.
    fn open_nodes(&self, group: GroupId) -> Vec<NodeId> {
        let has_room = |node: &NodeMember| self.sight.reports.get(&node.id).is_some_and(|found| !found.short_of_disk);
        let open = self.members.nodes.iter().filter(|node| allows(node, group) && has_room(node));
        let mut ids: Vec<_> = open.map(|node| node.id).collect();
        ids.sort_by_cached_key(|id| self.rank(group, *id));
        ids
    }

    fn rank(&self, group: GroupId, node: NodeId) -> Load {
        let load = self.load(node);
        if group == CONFIG_GROUP { Load { shards: 0, ..load } } else { load }
    }

    /// The best node that does not hold the group yet.
    fn vacancy(&self, group: &GroupMember) -> Option<NodeId> {
        self.open_nodes(group.id).into_iter().find(|node| !group.nodes.contains(node))
    }

    /// Makes at most one change to a group: it unlists a replica that has left, or replaces one that cannot stay.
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
        for replica in &group.replicas {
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
        let (is_draining, has_arrived) = (self.is_draining(node), led.has_arrived(&group));
        let is_voter = |other: &ReplicaMember| led.membership.voters.contains(&id_of(other));
        let may_be_sound = |other: &ReplicaMember| !self.sight.condition(group.id, other).is_faulty();
        let (reason, is_disposable) = match condition {
            _ if condition.is_faulty() && self.sight.fresh.contains(&(group.id, node)) => return false,
            Condition::Stopped(fault) => (format!("has stopped ({fault})"), true),
            // It still votes, so it waits for the change in progress, unless that would end with no sound copy.
            Condition::Damaged(_) if !has_arrived && is_voter(replica) && wanted(&group).any(may_be_sound) => {
                return false;
            }
            Condition::Damaged(damage) => {
                let is_spare = !is_voter(replica) || has_arrived && led.has_quorum(&group, Some(node));
                (format!("is damaged ({damage})"), is_spare)
            }
            Condition::Silent if self.sight.dead.contains(&node) => ("is on a dead node".to_owned(), false),
            Condition::Voting if !has_arrived => return false,
            _ if is_draining => ("is on a node that is being removed".to_owned(), false),
            _ => return false,
        };
        if is_disposable && !self.may_unlist(at, led, replica) {
            return false;
        }
        let subject = format!("the replica of {} on {} {reason}", group.name, self.name(node));
        let vacancy = self.vacancy(&group);
        // Deleting the old copy makes room for the new one, even on a node that is short of disk.
        let stays = is_disposable
            && !is_draining
            && vacancy.is_none_or(|other| {
                !self.sight.reports[&node].short_of_disk && self.rank(group.id, other).all + 1 >= self.load(node).all
            });
        // The replica that this one was to succeed still has the data. On a draining node it is the last resort.
        let is_last_resort = condition.is_faulty() && !stays && vacancy.is_none();
        let predecessor = group.replicas.iter().find(|other| {
            let is_sound = is_voter(other) && self.sight.condition(group.id, other) == Condition::Voting;
            other.leaving && is_sound && (is_last_resort || !self.is_draining(other.node))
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

    /// Whether the group can afford a move that nothing forces.
    fn is_steady(&self, group: &GroupMember) -> bool {
        self.sight.healthy(group).is_some_and(|led| led.has_arrived(group))
            && group.replicas.iter().all(|replica| self.sight.condition(group.id, replica) == Condition::Voting)
    }

    /// The fullest and the emptiest nodes, if they are two or more shard replicas apart.
    fn extremes(&self) -> Option<(Vec<NodeId>, Vec<NodeId>)> {
        let loads: Vec<_> =
            self.open_nodes(CONFIG_GROUP + 1).into_iter().map(|id| (id, self.load(id).shards)).collect();
        let (least, most) = (loads.first()?.1, loads.last()?.1);
        let with = |count| loads.iter().filter(|(_, load)| *load == count).map(|(id, _)| *id).collect();
        (most - least >= 2).then(|| (with(most), with(least)))
    }

    /// Makes one move, if it can.
    fn even_shards(&mut self) -> bool {
        let Some((fullest, emptiest)) = self.extremes() else { return false };
        let groups = self.members.groups.iter().enumerate();
        let movable: Vec<_> = groups.filter(|(_, group)| is_lasting_shard(group) && self.is_steady(group)).collect();
        let found = emptiest.into_iter().find_map(|to| {
            let moves = movable.iter().filter(|(_, group)| self.can_take(to, group)).flat_map(|(at, group)| {
                let sources = fullest.iter().rev().filter(|from| group.nodes.contains(from));
                sources.map(move |from| (group.nodes[0] == *from, *at, *from, to))
            });
            // Moving a follower disturbs a group less than moving its leader.
            moves.min_by_key(|(leads, ..)| *leads)
        });
        found.inspect(|&(_, at, from, to)| self.shift(at, from, to, EVENING)).is_some()
    }

    /// The config server's replicas are light, so they fill the gaps that the shards' leave.
    fn even_config(&mut self) {
        let group = &self.members.groups[0];
        if self.extremes().is_none()
            && self.is_steady(group)
            && let Some(to) = self.vacancy(group)
            && let Some(&from) = group.nodes.iter().max_by_key(|node| self.load(**node).all)
            && self.load(from).all >= self.load(to).all + 2
            && !self.is_busy(to)
        {
            self.shift(0, from, to, EVENING);
        }
    }

    fn shift(&mut self, at: usize, from: NodeId, to: NodeId, purpose: &str) {
        let (name, successor) = (self.members.groups[at].name.clone(), self.new_replica(to));
        self.steps.push(format!("{name} moves from {} to {}, {purpose}", self.name(from), self.name(to)));
        self.replace(at, from, successor, false);
    }
}
