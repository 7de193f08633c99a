//! The policy against a plain model of nodes and Raft groups, which checks that no deletion costs a quorum.

mod sites;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::prelude::*;
use stipple_document::Code;
use stipple_proto::{AddShard, FollowerStatus, Membership, NodeReport, ReplicaStatus};
use stipple_rpc::{ReplicaId, node_of};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Health {
    Sound,
    Damaged,
    Stopped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Life {
    #[default]
    Up,
    Silent,
    Dead,
}

#[derive(Clone, Default)]
struct Machine {
    life: Life,
    folder: u64,
    is_short: bool,
    /// Its replicas have yet to finish any audit.
    is_slow: bool,
    /// How many shard replicas it has room for, if there is a limit.
    capacity: Option<u64>,
    held: BTreeMap<GroupId, (ReplicaId, Health)>,
}

struct World {
    members: Members,
    machines: BTreeMap<NodeId, Machine>,
    groups: BTreeMap<GroupId, Membership>,
    made: BTreeSet<ReplicaId>,
}

fn node(id: NodeId) -> NodeMember {
    let (name, peer_address, client_address) = (format!("n{id}"), format!("n{id}:1"), format!("n{id}:2"));
    NodeMember { id, name, peer_address, client_address, holds_config: true, holds_shards: true, ..Default::default() }
}

fn gap(counts: impl Iterator<Item = usize> + Clone) -> usize {
    counts.clone().max().unwrap() - counts.min().unwrap()
}

impl World {
    /// Every node holds every group.
    fn new(replicas: u64, shards: u32) -> Self {
        let ids: Vec<_> = (1..=replicas).collect();
        let group = |id| GroupMember { id, name: format!("shard{id}"), nodes: ids.clone(), ..Default::default() };
        let (nodes, groups) = (ids.iter().copied().map(node).collect(), (0..=shards).map(group).collect());
        let machine =
            |id| Machine { held: (0..=shards).map(|at| (at, (id, Health::Sound))).collect(), ..Machine::default() };
        let membership = Membership { voters: ids.clone(), wanted: ids.clone(), ..Default::default() };
        let mut world = Self {
            members: founding(Members { nodes, groups, ..Default::default() }),
            machines: ids.iter().map(|id| (*id, machine(*id))).collect(),
            groups: (0..=shards).map(|id| (id, membership.clone())).collect(),
            made: BTreeSet::new(),
        };
        assert_eq!(world.settle(), 0);
        world
    }

    fn machine(&mut self, node: NodeId) -> &mut Machine {
        self.machines.get_mut(&node).unwrap()
    }

    fn add_node(&mut self) {
        self.add_node_like(node(self.members.last_node + 1));
    }

    fn add_node_like(&mut self, node: NodeMember) {
        self.members = requests::add_node(&self.members, node).unwrap();
        self.machines.insert(self.members.last_node, Machine::default());
    }

    fn add_shard(&mut self) -> stipple_document::Result<()> {
        self.add_shard_like(&AddShard::default())
    }

    fn add_shard_like(&mut self, request: &AddShard) -> stipple_document::Result<()> {
        self.members = requests::add_shard(&self.members, &self.sight(), request)?;
        let group = self.members.groups.last().unwrap();
        let voters: Vec<_> = group.replicas.iter().map(id_of).collect();
        self.groups.insert(group.id, Membership { wanted: voters.clone(), voters, ..Default::default() });
        self.obey();
        Ok(())
    }

    fn drain(&mut self, node: NodeId) -> Result<(), Code> {
        self.members = requests::drain_node(&self.members, &self.sight(), node).map_err(|refusal| refusal.code)?;
        Ok(())
    }

    fn wipe(&mut self, node: NodeId) {
        *self.machine(node) = Machine { folder: self.machines[&node].folder + 1, ..Machine::default() };
    }

    fn spoil(&mut self, node: NodeId, group: GroupId, health: Health) {
        self.machine(node).held.entry(group).and_modify(|held| held.1 = health);
    }

    /// `None` unless the replica runs.
    fn health(&self, group: GroupId, replica: ReplicaId) -> Option<Health> {
        let machine = Some(&self.machines[&node_of(replica)]).filter(|machine| machine.life == Life::Up)?;
        machine.held.get(&group).filter(|(id, health)| *id == replica && *health != Health::Stopped).map(|held| held.1)
    }

    fn leader_among(&self, group: GroupId, voters: &[ReplicaId]) -> Option<ReplicaId> {
        let running: Vec<_> = voters.iter().copied().filter(|id| self.health(group, *id).is_some()).collect();
        let best = running.iter().min_by_key(|id| self.health(group, **id) != Some(Health::Sound));
        best.copied().filter(|_| running.len() > voters.len() / 2)
    }

    fn is_healthy(&self, group: GroupId) -> bool {
        let leader = self.leader_among(group, &self.groups[&group].voters);
        leader.is_some_and(|id| self.health(group, id) == Some(Health::Sound))
    }

    fn sight(&self) -> Sight {
        let status = |(&group, &(replica, health)): (&GroupId, &(ReplicaId, Health))| {
            let is_audited = health == Health::Sound && !self.machines[&node_of(replica)].is_slow;
            let membership = &self.groups[&group];
            let follower = |id: &ReplicaId| FollowerStatus {
                replica: *id,
                live: self.health(group, *id).is_some(),
                ..Default::default()
            };
            ReplicaStatus {
                group,
                replica,
                serving: self.leader_among(group, &membership.voters) == Some(replica),
                fault: (health == Health::Stopped).then(|| "a sync failed".to_owned()),
                damage: (health == Health::Damaged).then(|| "a checksum is wrong".to_owned()),
                membership: Some(membership.clone()),
                audit_passed: if is_audited { self.members.version } else { 0 },
                stored_bytes: u64::from(group != CONFIG_GROUP),
                followers: membership.voters.iter().filter(|id| **id != replica).map(follower).collect(),
                ..Default::default()
            }
        };
        let mut sight = Sight::default();
        for (&node, machine) in &self.machines {
            let shards = machine.held.keys().filter(|group| **group != CONFIG_GROUP).count() as u64;
            let room = machine.capacity.unwrap_or(u64::MAX).checked_sub(shards);
            sight.cramped.extend(room.is_none().then_some(node));
            let report = NodeReport {
                node,
                folder: machine.folder,
                members_version: self.members.version,
                replicas: machine.held.iter().map(status).collect(),
                short_of_disk: machine.is_short || room.is_none(),
                room_bytes: room.unwrap_or(0),
                ..Default::default()
            };
            match machine.life {
                Life::Up => _ = sight.reports.insert(node, Arc::new(report)),
                Life::Silent => {}
                Life::Dead => _ = sight.dead.insert(node),
            }
        }
        sight
    }

    /// Each node that is up deletes and makes replicas.
    fn obey(&mut self) {
        let healthy: Vec<_> = self.groups.keys().copied().filter(|group| self.is_healthy(*group)).collect();
        for (node, machine) in self.machines.iter_mut().filter(|(_, machine)| machine.life == Life::Up) {
            for group in &self.members.groups {
                let listed = group.replicas.iter().find(|replica| replica.node == *node);
                if machine.held.get(&group.id).map(|held| held.0) != listed.map(id_of) {
                    machine.held.remove(&group.id);
                    if let Some(new) = listed.filter(|new| new.incarnation != 0 && new.folder == machine.folder) {
                        assert!(self.made.insert(id_of(new)), "a replica is made twice");
                        machine.held.insert(group.id, (id_of(new), Health::Sound));
                    }
                }
            }
        }
        assert!(healthy.into_iter().all(|group| self.is_healthy(group)), "a deletion has cost a quorum");
    }

    /// Each healthy group takes one step towards its wanted members.
    fn walk(&mut self) {
        for group in &self.members.groups {
            if !self.is_healthy(group.id) {
                continue;
            }
            let Membership { mut voters, .. } = self.groups[&group.id].clone();
            let ids = |non_voting| wanted(group).filter(move |it| it.non_voting == non_voting).map(id_of);
            let (wanted, learners): (Vec<_>, _) = (ids(false).collect(), ids(true).collect());
            let missing: Vec<_> = wanted.iter().copied().filter(|id| !voters.contains(id)).collect();
            let without = |gone| voters.iter().copied().filter(|id| *id != gone).collect::<Vec<_>>();
            if let Some(ready) = missing.iter().find(|id| self.health(group.id, **id).is_some()) {
                voters.push(*ready);
            } else if missing.is_empty() {
                let mut fewer = voters.iter().filter(|id| !wanted.contains(id)).map(|id| without(*id));
                let leads = |id| self.health(group.id, id) == Some(Health::Sound);
                voters =
                    fewer.find(|fewer| self.leader_among(group.id, fewer).is_some_and(leads)).unwrap_or(voters.clone());
            }
            self.groups.insert(group.id, Membership { voters, wanted, learners, ..Default::default() });
        }
    }

    /// Returns whether anything changed.
    fn step(&mut self) -> bool {
        let (sight, before) = (self.sight(), self.groups.clone());
        let Plan { members, steps, .. } = plan(&self.members, &sight);
        assert_eq!(steps.is_empty(), members == self.members, "{steps:?}");
        for (old, new) in self.members.groups.iter().zip(&members.groups) {
            assert_eq!(voters(old).count(), voters(new).count());
            assert_eq!(new.nodes.iter().collect::<BTreeSet<_>>().len(), new.replicas.len());
            let kept = old.replicas.iter().all(|replica| new.replicas.iter().any(|it| id_of(it) == id_of(replica)));
            assert!(!new.replicas[0].leaving && !new.replicas[0].non_voting && (kept || self.is_healthy(old.id)));
        }
        self.members = Members { version: members.version + u64::from(!steps.is_empty()), ..members };
        self.obey();
        self.walk();
        !steps.is_empty() || before != self.groups
    }

    /// Returns the number of replicas that were made.
    fn settle(&mut self) -> u64 {
        let before = self.members.last_incarnation;
        self.obey();
        assert!((0..1000).any(|_| !self.step()), "the policy never rests");
        self.members.last_incarnation - before
    }

    fn holders(&self, group: usize) -> BTreeSet<NodeId> {
        self.members.groups[group].nodes.iter().copied().collect()
    }

    fn shard_counts(&self) -> Vec<usize> {
        let count =
            |node: &NodeMember| self.members.groups[1..].iter().filter(|it| it.nodes.contains(&node.id)).count();
        self.members.nodes.iter().map(count).collect()
    }

    fn assert_even(&self) {
        assert!(gap(self.shard_counts().into_iter()) <= 1, "{:?}", self.shard_counts());
        let (shards, nodes) = (&self.members.groups[1..], &self.members.nodes);
        let all = nodes.iter().map(|node| self.machines[&node.id].held.len());
        assert!(gap(all.clone()) <= 1, "{:?}", all.collect::<Vec<_>>());
        let led = nodes.iter().map(|node| shards.iter().filter(|group| group.nodes[0] == node.id).count());
        assert!(gap(led) <= 1, "{shards:?}");
        assert!(self.members.groups.iter().all(|group| self.sight().healthy(group).unwrap().has_arrived(group)));
    }
}

#[test]
fn a_silent_node_keeps_its_replicas_and_a_dead_one_loses_them() {
    let mut world = World::new(3, 3);
    world.machine(3).life = Life::Dead;
    assert_eq!(world.settle(), 0);
    assert_eq!(plan(&world.members, &world.sight()).obstacles.len(), 4);
    world.machine(3).life = Life::Silent;
    world.add_node();
    assert_eq!(world.settle(), 0);
    world.machine(3).life = Life::Dead;
    assert_eq!(world.settle(), 4);
    assert!((0..4).all(|group| world.holders(group) == [1, 2, 4].into()));
    world.machine(3).life = Life::Up;
    world.settle();
    world.assert_even();
}

#[test]
fn faulty_replicas_are_rebuilt_in_place() {
    let mut world = World::new(3, 3);
    world.wipe(2);
    assert_eq!(world.settle(), 4);
    world.spoil(1, 1, Health::Stopped);
    world.spoil(1, 2, Health::Damaged);
    world.spoil(3, 2, Health::Damaged);
    assert_eq!(world.settle(), 3);
    assert!(world.machines.values().flat_map(|machine| machine.held.values()).all(|held| held.1 == Health::Sound));
    world.assert_even();
}

#[test]
fn no_shard_replica_is_deleted_before_the_leader_has_verified_its_own() {
    let causes: [fn(&mut World); 5] = [
        |world| world.spoil(3, 1, Health::Damaged),
        |world| world.spoil(3, 1, Health::Stopped),
        |world| world.wipe(3),
        |world| world.machine(3).life = Life::Dead,
        |world| world.drain(3).unwrap(),
    ];
    for cause in causes {
        let mut world = World::new(3, 1);
        world.add_node();
        world.settle();
        world.machines.values_mut().for_each(|machine| machine.is_slow = true);
        let is_listed = |world: &World| world.members.groups[1].replicas.iter().any(|replica| id_of(replica) == 3);
        cause(&mut world);
        world.settle();
        assert!(is_listed(&world));
        world.machines.values_mut().for_each(|machine| machine.is_slow = false);
        world.settle();
        assert!(!is_listed(&world));
    }
}

#[test]
fn a_node_that_stays_short_of_disk_gives_up_just_enough_and_gets_nothing_back() {
    let mut world = World::new(3, 4);
    world.machine(3).capacity = Some(1);
    assert_eq!(world.settle(), 0);
    world.add_node();
    world.settle();
    assert_eq!(world.shard_counts()[2], 1);
}

#[test]
fn disks_that_were_only_unmounted_lose_nothing() {
    let mut world = World::new(3, 1);
    let before = world.machines.clone();
    [1, 2].into_iter().for_each(|node| world.wipe(node));
    assert_eq!(world.settle(), 0);
    world.machines = before;
    assert_eq!(world.settle(), 0);
    world.assert_even();
}

#[test]
fn a_move_to_a_node_that_dies_is_called_off() {
    let mut world = World::new(3, 2);
    world.add_node();
    world.members = plan(&world.members, &world.sight()).members;
    assert!(world.holders(1).contains(&4));
    world.machine(4).life = Life::Dead;
    assert_eq!(world.settle(), 0);
    assert!((0..3).all(|group| world.holders(group) == [1, 2, 3].into()));
}

#[test]
fn a_node_that_is_short_of_disk_is_given_nothing() {
    let mut world = World::new(3, 3);
    world.add_node();
    world.machine(4).is_short = true;
    assert_eq!((world.settle(), world.drain(1)), (0, Err(Code::HostUnreachable)));
    world.add_shard().unwrap();
    assert_eq!(world.shard_counts(), [4, 4, 4, 0]);
}

#[test]
fn a_removal_that_would_cost_a_copy_or_a_quorum_is_refused() {
    let mut world = World::new(3, 1);
    assert_eq!(world.drain(3), Err(Code::IllegalOperation));
    world.add_node();
    [1, 2].into_iter().for_each(|node| world.machine(node).life = Life::Silent);
    assert_eq!(world.drain(3), Err(Code::HostUnreachable));
    assert_eq!(world.add_shard().unwrap_err().code, Code::HostUnreachable);
    world.machine(1).life = Life::Up;
    assert_eq!((world.drain(2), world.drain(3)), (Ok(()), Err(Code::IllegalOperation)));
    world.settle();
    assert_eq!(world.members.nodes, [1, 3, 4].map(node));
    let refusal = requests::drain_shard(&world.members, &world.sight(), 1, false).unwrap_err();
    assert_eq!(refusal.message, "cannot remove shard1: it is the last shard");
}

#[test]
fn a_new_node_must_differ_from_the_others() {
    let members = World::new(3, 1).members;
    for (new, outcome) in [
        (node(3), Ok(3)),
        (NodeMember { id: 0, ..node(3) }, Ok(3)),
        (NodeMember { id: 0, ..node(7) }, Ok(4)),
        (NodeMember { id: 2, ..node(4) }, Err(Code::BadValue)),
        (node(1 << 32), Err(Code::BadValue)),
        (NodeMember { name: "n1".into(), ..node(4) }, Err(Code::IllegalOperation)),
        (NodeMember { name: "a b".into(), ..node(4) }, Err(Code::BadValue)),
        (NodeMember { peer_address: "n1:2".into(), ..node(4) }, Err(Code::IllegalOperation)),
        (NodeMember { peer_address: "n4".into(), ..node(4) }, Err(Code::BadValue)),
        (NodeMember { peer_address: String::new(), ..node(4) }, Err(Code::BadValue)),
    ] {
        let added = requests::add_node(&members, new.clone());
        assert_eq!(added.map(|members| members.last_node).map_err(|refusal| refusal.code), outcome, "{new:?}");
    }
}

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn new_nodes_get_their_share_in_the_fewest_moves(replicas in 1..=5u64, shards in 1..=9u32, added in 1..=4usize) {
        let mut world = World::new(replicas, shards);
        (0..added).for_each(|_| world.add_node());
        // In the nearest even placement, the old nodes keep all of the larger shares that they can.
        let (total, nodes) = (replicas * u64::from(shards), replicas + added as u64);
        let kept = total / nodes * replicas + (total % nodes).min(replicas);
        let moves = world.settle();
        let config_moves = world.holders(0).iter().filter(|node| **node > replicas).count() as u64;
        prop_assert_eq!(moves - config_moves, total - kept);
        world.assert_even();
    }

    #[test]
    fn any_history_keeps_every_quorum_and_ends_even(
        replicas in prop::sample::select(vec![1, 3, 3, 5]),
        shards in 1..=5u32,
        events in prop::collection::vec((0..10, any::<prop::sample::Index>(), 0..6u32, 0..5), 0..25),
    ) {
        let mut world = World::new(replicas, shards);
        for (event, pick, group, steps) in events {
            let (node, before) = (pick.get(&world.members.nodes).id, world.machines.clone());
            match event {
                0 => world.add_node(),
                1 => _ = world.add_shard(),
                2 => _ = world.drain(node),
                3 => world.machine(node).life = Life::Silent,
                4 => world.machine(node).life = Life::Dead,
                5 => world.wipe(node),
                6 => world.spoil(node, group, Health::Stopped),
                7 => world.spoil(node, group, Health::Damaged),
                _ => world.machine(node).life = Life::Up,
            }
            // No policy survives the loss of a majority for good.
            if (5..8).contains(&event) && !world.groups.keys().all(|group| world.is_healthy(*group)) {
                world.machines = before;
            }
            (0..steps).for_each(|_| _ = world.step());
        }
        world.machines.values_mut().for_each(|machine| machine.life = Life::Up);
        world.settle();
        world.assert_even();
        prop_assert!(world.members.nodes.iter().all(|node| !node.draining));
        prop_assert!(world.machines.values().flat_map(|machine| machine.held.values()).all(|it| it.1 == Health::Sound));
    }
}
