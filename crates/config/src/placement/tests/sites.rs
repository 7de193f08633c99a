//! Placement by labels, against a search of every set of nodes.

use super::*;
use crate::labels::Labels;

fn labels(text: &str) -> Labels {
    let pairs = text.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

impl World {
    /// The first nodes hold everything, as they would in a cluster that is labelled after the fact.
    fn labelled(replicas: u64, shards: u32, nodes: &[impl AsRef<str>]) -> Self {
        let mut world = Self::new(replicas, shards);
        (replicas as usize..nodes.len()).for_each(|_| world.add_node());
        (1..).zip(nodes).for_each(|(id, text)| world.label(id, text.as_ref()).unwrap());
        world
    }

    fn label(&mut self, node: NodeId, text: &str) -> Result<(), Code> {
        self.members = requests::label_node(&self.members, &format!("n{node}"), labels(text)).map_err(|it| it.code)?;
        Ok(())
    }

    fn add_analysis_node(&mut self, text: &str) {
        let new = node(self.members.last_node + 1);
        self.add_node_like(NodeMember { non_voting: true, holds_config: false, labels: labels(text), ..new });
    }

    fn place(&self, id: NodeId, names: &[&str]) -> Vec<&str> {
        let node = self.members.nodes.iter().find(|node| node.id == id).unwrap();
        names.iter().map(|name| node.labels[*name].as_str()).collect()
    }

    /// Whether a majority of these nodes is left, whichever set of nodes that agree in the labels is lost.
    fn survives(&self, nodes: &[NodeId], names: &[&str]) -> bool {
        let left =
            |lost: &NodeId| nodes.iter().filter(|it| self.place(**it, names) != self.place(*lost, names)).count();
        nodes.iter().all(|lost| left(lost) > nodes.len() / 2)
    }

    /// Every group survives each kind of loss that any set of nodes would, and the status says so.
    fn assert_best(&self) {
        let ids: Vec<_> = self.members.nodes.iter().filter(|node| !node.non_voting).map(|node| node.id).collect();
        let subset = |bits: u32| Vec::from_iter((0..ids.len()).filter(|at| bits >> at & 1 == 1).map(|at| ids[at]));
        let told = survival(&self.members, &self.sight());
        for group in &self.members.groups {
            let own: Vec<_> = voters(group).map(|replica| replica.node).collect();
            let sets = || (0..1u32 << ids.len()).filter(|bits| bits.count_ones() as usize == own.len()).map(subset);
            for (kind, names) in [("site", &["site"][..]), ("rack", &["site", "rack"])] {
                let survives = self.survives(&own, names);
                assert_eq!(survives, sets().any(|set| self.survives(&set, names)), "{kind} in {:#?}", self.members);
                let fatal = &told.iter().find(|told| told.kind == kind).unwrap().fatal;
                assert_eq!(survives, fatal.iter().all(|loss| !loss.groups.contains(&group.name)));
            }
            let sites = |set: &[NodeId]| BTreeSet::from_iter(set.iter().map(|id| self.place(*id, &["site"]))).len();
            assert!(own.len() == 1 || sites(&own) >= sites(&ids).min(2), "no copy would outlive the site");
        }
    }
}

fn places(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec("site=[abcd] rack=[12]", count)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::tests::seeded() })]

    #[test]
    fn groups_survive_whatever_some_set_of_nodes_would(
        replicas in 1..=5u64,
        shards in 1..=4u32,
        nodes in places(5..9),
        leading in any::<prop::sample::Index>(),
    ) {
        let mut world = World::labelled(replicas, shards, &nodes);
        let site = leading.get(&world.members.nodes).labels["site"].clone();
        world.members = requests::set_leader_site(&world.members, &site, "").unwrap();
        world.settle();
        world.assert_best();
        // A new shard needs no move to be as well off.
        world.add_shard().unwrap();
        world.assert_best();
        for group in &world.members.groups {
            prop_assert_eq!(world.place(group.nodes[0], &["site"]), [&site]);
        }
        world.settle();
        let counts = world.shard_counts();
        for (one, other) in (0..nodes.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
            prop_assert!(nodes[one] != nodes[other] || counts[one].abs_diff(counts[other]) <= 1, "{counts:?}");
        }
    }

    #[test]
    fn any_history_ends_in_a_best_layout(
        nodes in places(3..6),
        events in prop::collection::vec((0..9, any::<prop::sample::Index>(), "site=[abc] rack=[12]", 0..5), 0..16),
    ) {
        let mut world = World::labelled(3, 3, &nodes);
        for (event, pick, place, steps) in events {
            let (id, before) = (pick.get(&world.members.nodes).id, world.machines.clone());
            match event {
                0 => world.add_node_like(NodeMember { labels: labels(&place), ..node(world.members.last_node + 1) }),
                1 => world.add_analysis_node(&place),
                2 => _ = world.drain(id),
                3 | 4 => world.label(id, &place).unwrap(),
                5 => world.machine(id).life = Life::Dead,
                6 => world.wipe(id),
                _ => world.machine(id).life = Life::Up,
            }
            if event == 6 && !world.groups.keys().all(|group| world.is_healthy(*group)) {
                world.machines = before;
            }
            (0..steps).for_each(|_| _ = world.step());
        }
        world.machines.values_mut().for_each(|machine| machine.life = Life::Up);
        world.settle();
        world.assert_best();
        for node in &world.members.nodes {
            let held = &world.machines[&node.id].held;
            prop_assert!(!node.draining && (!node.non_voting || held.keys().eq(&[1, 2, 3])));
        }
    }
}

#[test]
fn a_dead_site_is_done_without_and_then_taken_back() {
    let mut world = World::labelled(3, 4, &["a", "a", "b", "b", "c", "c"].map(|site| format!("site={site} rack=1")));
    world.settle();
    assert_eq!(world.shard_counts(), [2; 6]);
    let fatal = |world: &World| {
        let sites = survival(&world.members, &world.sight()).pop().unwrap().fatal;
        Vec::from_iter(sites.into_iter().map(|loss| loss.name))
    };
    [5, 6].into_iter().for_each(|node| world.machine(node).life = Life::Silent);
    assert_eq!((world.settle(), fatal(&world)), (0, vec!["a".to_owned(), "b".to_owned()]));
    [5, 6].into_iter().for_each(|node| world.machine(node).life = Life::Dead);
    world.settle();
    assert_eq!(world.shard_counts(), [3, 3, 3, 3, 0, 0]);
    [5, 6].into_iter().for_each(|node| world.machine(node).life = Life::Up);
    world.settle();
    assert_eq!((world.shard_counts(), fatal(&world)), (vec![2; 6], vec![]));
}

#[test]
fn the_config_server_reaches_a_site_once_a_node_there_has_the_role() {
    let mut world = World::labelled(3, 1, &["site=a", "site=a", "site=b"]);
    let third = NodeMember { labels: labels("site=c"), ..node(4) };
    world.add_node_like(NodeMember { holds_config: false, ..third.clone() });
    world.settle();
    assert!(!world.holders(0).contains(&4) && world.holders(1).contains(&4));
    world.members = requests::add_node(&world.members, third).unwrap();
    assert_eq!((world.settle(), world.holders(0).contains(&4)), (1, true));
}

#[test]
fn a_confined_shard_and_a_tier_keep_to_their_nodes() {
    let nodes = ["site=a", "site=b", "site=c", "site=a", "site=a", "site=b tier=cold", "site=c tier=cold"];
    let mut world = World::labelled(3, 3, &nodes);
    let cold = AddShard { node_labels: labels("tier=cold"), ..AddShard::default() };
    assert_eq!(world.add_shard_like(&cold).unwrap_err().code, Code::IllegalOperation);
    world.add_shard_like(&AddShard { replicas: 1, best_compression: Some(true), ..cold.clone() }).unwrap();
    world.add_shard_like(&cold).unwrap();
    assert!(world.members.groups.iter().all(|group| group.best_compression == (group.id > 3)));
    let confined = |world: &World, text| requests::confine_shard(&world.members, "shard1", labels(text));
    assert_eq!(confined(&world, "site=b").unwrap_err().code, Code::IllegalOperation);
    world.members = confined(&world, "site=a").unwrap();
    world.add_analysis_node("site=b");
    world.settle();
    assert_eq!([1, 4, 5].map(|group| world.holders(group)), [[1, 4, 5].into(), [6, 8].into(), [7, 8].into()]);
    assert_eq!(
        (&world.shard_counts()[5..], &world.members.groups[4].zones[..]),
        (&[1, 1, 4][..], &["cold".to_owned()][..])
    );
    assert_eq!((world.label(4, "site=b"), world.drain(4)), (Err(Code::IllegalOperation), Err(Code::IllegalOperation)));
    assert_eq!(world.label(4, "site="), Err(Code::BadValue));
    assert!(requests::set_leader_site(&world.members, "b", "shard1").is_err());
}

#[test]
fn an_analysis_node_holds_up_nothing_and_never_stands_in() {
    let mut world = World::new(3, 2);
    world.add_analysis_node("");
    assert_eq!(world.settle(), 2);
    assert_eq!(world.drain(3), Err(Code::IllegalOperation));
    world.spoil(4, 1, Health::Damaged);
    assert_eq!(world.settle(), 1);
    world.machine(4).life = Life::Silent;
    world.add_node();
    world.drain(3).unwrap();
    world.settle();
    assert_eq!(world.holders(1), [1, 2, 4, 5].into());
    world.machine(4).life = Life::Dead;
    world.settle();
    assert_eq!(world.holders(1), [1, 2, 5].into());
}

#[test]
fn an_analysis_node_takes_no_shard_across_a_label() {
    let mut world = World::labelled(1, 2, &["country=de", "country=fr", "tier=cold"]);
    world.members = requests::confine_shard(&world.members, "shard1", labels("country=de")).unwrap();
    world.add_shard_like(&AddShard { node_labels: labels("tier=cold"), ..AddShard::default() }).unwrap();
    ["country=de", "country=fr", "tier=cold"].into_iter().for_each(|text| world.add_analysis_node(text));
    world.settle();
    let held = |node| Vec::from_iter(world.machines[&node].held.keys().copied());
    assert_eq!([4, 5, 6].map(held), [vec![1, 2, 3], vec![2, 3], vec![3]]);
}

#[test]
fn the_status_counts_a_lone_node_as_a_rack_and_only_replicas_that_can_write() {
    let mut world = World::labelled(3, 1, &["site=a rack=1", "site=b", "site=c"]);
    world.settle();
    let fatal = |world: &World, sight: Sight| {
        let racks = survival(&world.members, &sight).remove(1).fatal;
        Vec::from_iter(racks.into_iter().map(|loss| loss.name)).join(" ")
    };
    let edited = |edit: fn(&mut ReplicaStatus)| {
        let mut sight = world.sight();
        sight.reports.values_mut().flat_map(|report| &mut Arc::make_mut(report).replicas).for_each(edit);
        fatal(&world, sight)
    };
    assert_eq!(edited(|_| {}), "");
    assert_eq!(edited(|it| it.stall = (node_of(it.replica) == 3).then(|| "no space".into())), "a/1 b/(n2)");
    assert_eq!(edited(|it| it.followers.retain(|other| node_of(other.replica) != 3)), "a/1 b/(n2)");
    assert_eq!(edited(|it| it.damage = (node_of(it.replica) != 1).then(|| "a bad checksum".into())), "a/1");
    world.machine(1).life = Life::Silent;
    assert_eq!(fatal(&world, world.sight()), "b/(n2) c/(n3)");
}
