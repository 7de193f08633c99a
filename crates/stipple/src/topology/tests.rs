use stipple_config::labels::site_of;
use stipple_proto::NodeMember;

use super::*;

const DEFAULT: &str = include_str!("../../cluster/three-nodes.toml");

#[test]
fn the_examples_parse_and_the_first_is_what_init_writes() {
    assert_eq!(DEFAULT, Topology::generate("three-nodes", 3, 3, 27017).unwrap());
    let separate = Topology::parse(include_str!("../../cluster/one-role-per-process.toml")).unwrap();
    assert!(separate.nodes().iter().all(|node| node.roles.len() == 1));
    let spread = Topology::parse(include_str!("../../cluster/five-nodes.toml")).unwrap();
    assert!(spread.first_members().unwrap().groups.iter().all(|group| group.nodes.len() == 3));
}

#[test]
fn every_shape_keeps_its_ports_in_range_and_spreads_its_leaders() {
    for (shards, replicas) in [(1, 1), (3, 3), (5, 3), (2, 5), (SHARDS_MAX, 9)] {
        let topology = Topology::parse(&Topology::generate("a", shards, replicas, 4000).unwrap()).unwrap();
        let groups = topology.first_members().unwrap().groups;
        assert_eq!(groups.len(), shards as usize + 1);
        for (node, client_port) in topology.nodes().iter().zip(4000..) {
            assert_eq!(node.client_port, Some(client_port));
            assert!((4000..4000 + PORT_SPAN).contains(&node.peer_port.unwrap()));
            let led = groups[1..].iter().filter(|group| group.nodes[0] == node.id).count();
            assert!(led <= shards.div_ceil(replicas.into()) as usize);
        }
    }
}

fn on_hosts(hosts: &[&str], shards: u32, replicas: u16) -> Result<String> {
    let hosts = &Vec::from_iter(hosts.iter().map(|host| host.parse().unwrap()));
    let credential = stipple_access::Credential::new("a password").unwrap();
    Layout { name: "a", hosts, shards, replicas, port: 4000, administrator: Some(&credential), ..Layout::default() }
        .text()
}

#[test]
fn hosts_share_the_replicas_and_need_both_switches() {
    let text = on_hosts(&["a.test", "b.test", "192.0.2.1", "2001:db8::1", "a.test"], 5, 3).unwrap();
    let topology = Topology::parse(&text).unwrap();
    assert_eq!(topology.uri(), "mongodb://a.test:4000,b.test:4000,192.0.2.1:4000,[2001:db8::1]:4000,a.test:4001");
    let bound = topology.nodes().iter().map(|node| node.sockets()[1].unwrap().to_string());
    assert!(bound.eq(["0.0.0.0:4050", "0.0.0.0:4050", "192.0.2.1:4050", "[2001:db8::1]:4050", "0.0.0.0:4051"]));
    assert!(topology.first_members().unwrap().groups.iter().all(|group| group.nodes.len() == 3));
    assert!(topology.nodes().iter().all(|node| node.groups().filter(|group| *group != CONFIG_GROUP).count() == 3));

    let refusal = |text: Result<String>| format!("{:#}", text.and_then(|it| Topology::parse(&it)).unwrap_err());
    for switch in ["\ntls = true", "\nlogins = true"] {
        assert!(refusal(Ok(text.replace(switch, ""))).contains("needs both"));
    }
    assert!(refusal(on_hosts(&["a.test", "localhost"], 2, 2)).contains("a node on a.test cannot reach"));
    assert!(refusal(on_hosts(&["a.test"], 1, 3)).contains("3 replicas need as many hosts"));
    assert!(refusal(on_hosts(&["a.test", "b.test"], 1, 1)).contains("2 hosts need 2 shards"));
}

#[test]
fn founders_are_spread_over_the_sites_and_led_from_the_chosen_one() {
    let places = ["a/1", "a/2", "b", "b", "c", "c", "c"].map(|place| place.parse().unwrap());
    let hosts = &vec![HostName::loopback(); places.len()];
    let (places, analysis_nodes, leader_site) = (&places[..], 1, Some("b"));
    let layout = Layout {
        name: "a",
        hosts,
        places,
        analysis_nodes,
        leader_site,
        shards: 4,
        replicas: 3,
        port: 4000,
        ..Layout::default()
    };
    let members = Topology::parse(&layout.text().unwrap()).unwrap().first_members().unwrap();
    for group in &members.groups {
        let mut sites = Vec::from_iter(group.nodes.iter().map(|id| site_of(&members.nodes[*id as usize - 1].labels)));
        sites[1..].sort_unstable();
        assert_eq!(sites, ["b", "a", "c"]);
    }
    let held = |node: &NodeMember| members.groups[1..].iter().filter(|it| it.nodes.contains(&node.id)).count();
    assert_eq!(Vec::from_iter(members.nodes.iter().map(held)), [2, 2, 2, 2, 2, 2, 0]);
    assert!(members.nodes[..6].iter().all(|node| node.holds_config));
    assert!(members.nodes[6].non_voting && members.nodes[1].labels["rack"] == "2");
}

#[test]
fn a_mistake_is_named_in_one_line() {
    for (right, wrong, message) in [
        ("127.0.0.1", "192.0.2.1", "node \"n1\": 192.0.2.1 is not a loopback address"),
        ("127.0.0.1", "a.test", "a.test is not a loopback address, which needs both tls = true and logins"),
        ("id = 2", "id = 2\nlisten = '0.0.0.0'", "node \"n2\": 0.0.0.0 is not a loopback address"),
        ("127.0.0.1", "0.0.0.0", "0.0.0.0 is not the address of one host"),
        ("cache_megabytes = 1024", "client_port_key = 'a'", "go together"),
        ("27018", "27017", "127.0.0.1:27017 is used twice"),
        ("id = 2", "id = 1", "two nodes have the id 1"),
        ("\"n1\"", "\"../n1\"", "a name has only letters"),
        ("\"config\", ", "", "no node has the role config"),
        ("\"shard3\"]", "\"shard03\"]", "unknown role \"shard03\""),
        ("peer_port = 27067\n", "", "needs a peer_port"),
        ("cache_megabytes", "cache_size", "line 24: unknown field `cache_size`"),
        ("id = 2", "id = 2\nlabels = { site = 'a b' }", "node \"n2\": a label's name and value"),
        ("id = 2", "id = 2\nlabels = { tier = 'cold' }", "node \"n2\" cannot hold config"),
        ("\"router\", \"config", "\"router\", \"analysis\", \"config", "an analysis node can have no other role"),
        ("cache_megabytes = 1024", "leader_site = 'east'", "no node that could lead"),
    ] {
        let error = format!("{:#}", Topology::parse(&DEFAULT.replace(right, wrong)).unwrap_err());
        assert!(error.contains(message) && !error.contains('\n'), "{error}");
    }
}
