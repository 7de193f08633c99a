//! The file `cluster.toml`: which nodes there are, where they listen and what each one may host.
//!
//! A `Topology` is always valid: every way to make one goes through [`Topology::parse`].

mod address;
mod layout;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use stipple_access::{Credential, Name};
use stipple_config::labels::{Labels, TIER, check_labels, site_of};
use stipple_proto::{GroupMember, Members, NodeMember, ReplicaMember};
use stipple_rpc::{CONFIG_GROUP, GroupId, Network, NodeId};

pub use self::address::{Address, HostName};
pub use self::layout::{ADMINISTRATOR, Layout, Place};
use crate::certificates::AUTHORITY;

pub const FILE_NAME: &str = "cluster.toml";
/// A generated cluster keeps every port within this many of its first.
pub const PORT_SPAN: u16 = 100;
pub const CACHE_MEGABYTES_DEFAULT: u32 = 1024;
pub const PEER_PORT_OFFSET: u16 = PORT_SPAN / 2;
/// The id under which the command line calls nodes. No node has it.
pub const COMMAND_LINE: NodeId = u32::MAX as NodeId;
const SHARDS_MAX: u32 = 256;
/// By these a node is reached on its own host, and through a tunnel or a published port.
const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Topology {
    /// Nodes refuse calls and data folders from a cluster of another name.
    pub name: String,
    #[serde(default = "cache_megabytes_default")]
    pub cache_megabytes: u32,
    /// A node that is silent for this long has its replicas rebuilt on others.
    pub dead_node_seconds: Option<u32>,
    /// The site that the cluster is founded to be led from.
    #[serde(default)]
    leader_site: String,
    /// With less free disk than this, a node refuses writes that add data.
    pub disk_headroom_megabytes: Option<u32>,
    /// The pause between two readings of all stored data, which look for damage.
    pub scrub_seconds: Option<u32>,
    /// A command that takes this long is logged.
    pub slow_query_milliseconds: Option<u32>,
    /// Clients must log in, and may do only what their roles allow.
    #[serde(default)]
    pub logins: bool,
    pub first_administrator: Option<FirstAdministrator>,
    /// Both ports of every node use TLS, with the certificates beside this file.
    #[serde(default)]
    pub tls: bool,
    /// Other names by which clients reach the nodes.
    #[serde(default)]
    aliases: Vec<HostName>,
    /// What the client port shows in place of the node's own certificate.
    client_port_certificate: Option<PathBuf>,
    client_port_key: Option<PathBuf>,
    /// Where the cluster's range of ports starts, if not at the lowest in use.
    first_port: Option<u16>,
    #[serde(rename = "node")]
    nodes: Vec<Node>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub id: u64,
    pub name: String,
    address: HostName,
    listen: Option<IpAddr>,
    client_port: Option<u16>,
    peer_port: Option<u16>,
    roles: BTreeSet<Role>,
    #[serde(default)]
    labels: Labels,
}

/// A user of the database `admin` with the role `root`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenAdministrator")]
pub struct FirstAdministrator {
    pub name: Name,
    pub credential: Credential,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAdministrator {
    name: String,
    credential: String,
}

impl TryFrom<WrittenAdministrator> for FirstAdministrator {
    type Error = stipple_document::Error;

    fn try_from(written: WrittenAdministrator) -> stipple_document::Result<Self> {
        Ok(Self { name: Name::new("admin", &written.name)?, credential: written.credential.parse()? })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
enum Role {
    Router,
    /// A founding replica of the Raft group with this id: 0 for the config server, N for `shardN`.
    Replica(GroupId),
    /// Whichever shard replicas the config server places here. It marks a cluster that has been founded.
    Shards,
    /// A replica of the config server, should that come to be placed here.
    SpareConfig,
    /// A replica of every shard that never votes.
    Analysis,
}

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.as_str() {
            "router" => return Ok(Role::Router),
            "shards" => return Ok(Role::Shards),
            "spare-config" => return Ok(Role::SpareConfig),
            "analysis" => return Ok(Role::Analysis),
            _ => {}
        }
        let group = (0..=SHARDS_MAX).find(|group| group_name(*group) == name);
        group.map(Role::Replica).ok_or_else(|| {
            format!("unknown role \"{name}\": the roles are router, config, spare-config, analysis, shards, and shard1 to shard{SHARDS_MAX}")
        })
    }
}

pub fn group_name(group: GroupId) -> String {
    if group == CONFIG_GROUP { "config".to_owned() } else { format!("shard{group}") }
}

pub fn check_name(name: &str) -> Result<()> {
    let plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '-' || letter == '_';
    ensure!(!name.is_empty() && name.chars().all(plain), "a name has only letters, digits, - and _");
    Ok(())
}

fn cache_megabytes_default() -> u32 {
    CACHE_MEGABYTES_DEFAULT
}

impl Node {
    pub fn host(&self) -> &HostName {
        &self.address
    }

    /// Where drivers connect, if the node is a router.
    pub fn client_address(&self) -> Option<Address> {
        self.client_port.map(|port| self.address.at(port))
    }

    /// Where other nodes connect, if there are any that need to.
    pub fn peer_address(&self) -> Option<Address> {
        self.peer_port.map(|port| self.address.at(port))
    }

    /// What it binds for clients, and for peers.
    pub fn sockets(&self) -> [Option<SocketAddr>; 2] {
        [self.client_port, self.peer_port].map(|port| Some(SocketAddr::new(self.listen_ip(), port?)))
    }

    /// A name is not looked up, because many hosts take their own for a loopback address.
    fn listen_ip(&self) -> IpAddr {
        let by_name = if self.address.is_loopback() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        self.listen.or(self.address.ip()).unwrap_or(by_name.into())
    }

    /// The node as the catalog lists it.
    pub fn member(&self) -> NodeMember {
        let text = |address: Option<Address>| address.map(|at| at.to_string()).unwrap_or_default();
        NodeMember {
            id: self.id,
            name: self.name.clone(),
            peer_address: text(self.peer_address()),
            client_address: text(self.client_address()),
            holds_config: self.holds_config(),
            holds_shards: self.holds_shards() || self.is_for_analysis(),
            draining: false,
            labels: self.labels.clone(),
            non_voting: self.is_for_analysis(),
        }
    }

    fn holds_config(&self) -> bool {
        self.roles.contains(&Role::Replica(CONFIG_GROUP)) || self.roles.contains(&Role::SpareConfig)
    }

    fn holds_shards(&self) -> bool {
        self.roles.contains(&Role::Shards) || self.groups().any(|group| group != CONFIG_GROUP)
    }

    fn is_for_analysis(&self) -> bool {
        self.roles.contains(&Role::Analysis)
    }

    fn groups(&self) -> impl Iterator<Item = GroupId> + '_ {
        self.roles.iter().filter_map(|role| match role {
            Role::Router | Role::Shards | Role::SpareConfig | Role::Analysis => None,
            Role::Replica(group) => Some(*group),
        })
    }

    fn check(&self, topology: &Topology) -> Result<()> {
        let alone = topology.nodes.len() == 1;
        check_name(&self.name)?;
        ensure!(!topology.tls || self.name != AUTHORITY, "that name is taken by the authority's files");
        ensure!((1..COMMAND_LINE).contains(&self.id), "an id is 1 to {}", COMMAND_LINE - 1);
        let exposed = if self.address.is_loopback() { self.listen_ip().to_string() } else { self.address.to_string() };
        ensure!(
            (topology.tls && topology.logins) || (self.address.is_loopback() && self.listen_ip().is_loopback()),
            "{exposed} is not a loopback address, which needs both tls = true and logins = true \
             (`stipple cluster init --hosts` sets them up)"
        );
        if self.address.is_loopback()
            && self.peer_port.is_some()
            && let Some(remote) = topology.nodes.iter().find(|other| !other.address.is_loopback())
        {
            bail!("{} is a loopback address, which a node on {} cannot reach", self.address, remote.address);
        }
        ensure!(!self.roles.is_empty(), "it has no role");
        let is_router = self.roles.contains(&Role::Router);
        ensure!(is_router == self.client_port.is_some(), "a router needs a client_port, and no other node takes one");
        let votes = self.holds_config() || self.holds_shards();
        ensure!(!votes || !self.is_for_analysis(), "an analysis node can have no other role but router");
        check_labels(&self.labels)?;
        let holds_replicas = votes || self.is_for_analysis();
        ensure!(alone || !holds_replicas || self.peer_port.is_some(), "a replica needs a peer_port");
        ensure!(self.client_port != Some(0) && self.peer_port != Some(0), "port 0 is not a fixed port");
        Ok(())
    }
}

impl Topology {
    pub fn parse(text: &str) -> Result<Self> {
        let topology: Self = toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|b| *b == b'\n').count());
            anyhow!("line {}: {}", line + 1, error.message().trim().replace('\n', "; "))
        })?;
        check_name(&topology.name).context("the cluster's name")?;
        let (mut ids, mut names, mut addresses) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for node in &topology.nodes {
            node.check(&topology).with_context(|| format!("node \"{}\"", node.name))?;
            ensure!(ids.insert(node.id), "two nodes have the id {}", node.id);
            ensure!(names.insert(&node.name), "two nodes have the name \"{}\"", node.name);
            for address in node.client_address().into_iter().chain(node.peer_address()) {
                ensure!(addresses.insert(address.clone()), "{address} is used twice");
            }
        }
        ensure!(topology.nodes.iter().any(|node| node.client_port.is_some()), "no node has the role router");
        let has_config = |node: &Node| node.roles.contains(&Role::Replica(CONFIG_GROUP));
        ensure!(topology.nodes.iter().any(has_config), "no node has the role config");
        ensure!(topology.nodes.iter().any(Node::holds_shards), "no node has a shard's role, such as shard1");
        ensure!(topology.cache_megabytes > 0, "the cache needs at least 1 megabyte");
        ensure!(topology.dead_node_seconds != Some(0), "dead_node_seconds is at least 1");
        ensure!(!topology.logins || topology.first_administrator.is_some(), "logins need a first_administrator");
        ensure!(topology.scrub_seconds != Some(0), "scrub_seconds is at least 1");
        let has_own_certificate = topology.client_port_certificate.is_some();
        ensure!(
            has_own_certificate == topology.client_port_key.is_some(),
            "client_port_certificate and client_port_key go together"
        );
        ensure!(topology.tls || !has_own_certificate, "client_port_certificate needs tls = true");
        if !topology.is_founded() {
            topology.check_founding_labels()?;
        }
        Ok(topology)
    }

    fn is_founded(&self) -> bool {
        self.nodes.iter().any(|node| node.roles.contains(&Role::Shards))
    }

    /// The tier of a group's first founder.
    fn tier_of(&self, group: GroupId) -> Option<&String> {
        let founder = self.nodes.iter().find(|node| node.roles.contains(&Role::Replica(group)))?;
        founder.labels.get(TIER).filter(|_| group != CONFIG_GROUP)
    }

    fn check_founding_labels(&self) -> Result<()> {
        for (node, group) in self.nodes.iter().flat_map(|node| node.groups().map(move |group| (node, group))) {
            ensure!(
                node.labels.get(TIER) == self.tier_of(group),
                "node \"{}\" cannot hold {}: a shard's nodes are all of one tier or of none, and the config server's of none",
                node.name,
                group_name(group)
            );
        }
        let site = &self.leader_site;
        let leads = |node: &Node| site_of(&node.labels) == site && node.groups().next().is_some();
        ensure!(site.is_empty() || self.nodes.iter().any(leads), "no node that could lead is in the site {site:?}");
        Ok(())
    }

    /// Reads the topology of the cluster in `directory`.
    pub fn read(directory: &Path) -> Result<Self> {
        let path = directory.join(FILE_NAME);
        if !path.exists() {
            bail!("{} is not a cluster: it has no {FILE_NAME} (`stipple cluster init` makes one)", directory.display());
        }
        let parsed = std::fs::read_to_string(&path).map_err(Into::into).and_then(|text| Self::parse(&text));
        parsed.with_context(|| path.display().to_string())
    }

    /// One node with every role and no peers.
    pub fn single(port: u16, cache_megabytes: u32) -> Result<Self> {
        Self::parse(&format!(
            "name = 'single'\ncache_megabytes = {cache_megabytes}\n[[node]]\nid = 1\nname = 'single'\naddress = '127.0.0.1'\n\
             client_port = {port}\nroles = ['router', 'config', 'shard1']"
        ))
    }

    /// The text of a cluster of `replicas` nodes, each with a router and a replica of every group.
    pub fn generate(name: &str, shards: u32, replicas: u16, port: u16) -> Result<String> {
        let hosts = &vec![HostName::loopback(); replicas.into()];
        Layout { name, hosts, shards, replicas, port, ..Layout::default() }.text()
    }

    /// Has the node `name` bind `ip`, under the same rules as `listen` in the file.
    pub fn listening_on(mut self, name: &str, ip: IpAddr) -> Result<Self> {
        self.nodes.iter_mut().filter(|node| node.name == name).for_each(|node| node.listen = Some(ip));
        self.node(name)?.check(&self)?;
        Ok(self)
    }

    /// Each once, in the order of the nodes.
    pub fn hosts(&self) -> Vec<&HostName> {
        let mut seen = BTreeSet::new();
        self.nodes.iter().map(Node::host).filter(|host| seen.insert(*host)).collect()
    }

    /// Every name by which a client may reach the node: what its certificate states, and what HTTP accepts.
    pub fn names_of(&self, node: &Node) -> Vec<String> {
        let names = self.aliases.iter().chain([&node.address]).map(HostName::as_str).chain(LOOPBACK_NAMES);
        BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect()
    }

    /// The certificate and the key, from the cluster's folder.
    pub fn client_port_files(&self) -> Option<(&Path, &Path)> {
        self.client_port_certificate.as_deref().zip(self.client_port_key.as_deref())
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn node(&self, name: &str) -> Result<&Node> {
        self.nodes.iter().find(|node| node.name == name).ok_or_else(|| {
            let names: Vec<_> = self.nodes.iter().map(|node| node.name.as_str()).collect();
            anyhow!("the cluster has no node \"{name}\", only {}", names.join(", "))
        })
    }

    /// The connection string that names every router, with no options.
    pub fn uri(&self) -> String {
        let routers: Vec<_> = self.nodes.iter().filter_map(Node::client_address).map(|at| at.to_string()).collect();
        format!("mongodb://{}", routers.join(","))
    }

    /// As it is shown to a user, who adds a login and the authority if the cluster needs them.
    pub fn uri_with_options(&self) -> String {
        self.uri() + self.uri_options()
    }

    pub fn uri_options(&self) -> &'static str {
        if self.tls { "/?tls=true" } else { "" }
    }

    /// Where a browser finds the console of a node, if that is a router.
    pub fn console_url(&self, node: &Node) -> Option<String> {
        node.client_address().map(|address| format!("{}://{address}/", if self.tls { "https" } else { "http" }))
    }

    pub fn first_console_url(&self) -> String {
        self.nodes.iter().find_map(|node| self.console_url(node)).expect("a cluster has a router")
    }

    /// The lowest port that the cluster may use.
    pub fn first_port(&self) -> u16 {
        let ports = self.nodes.iter().flat_map(|node| [node.client_port, node.peer_port]).flatten();
        self.first_port.or(ports.min()).expect("a cluster has a router")
    }

    /// The nodes on which the config server may be.
    pub fn config_nodes(&self) -> Vec<NodeId> {
        self.nodes.iter().filter(|node| node.holds_config()).map(|node| node.id).collect()
    }

    /// Tells a network where the nodes are, and where to look for the config server.
    pub fn introduce(&self, network: &dyn Network) {
        for node in &self.nodes {
            if let Some(address) = node.peer_address() {
                network.set_peer(node.id, &address.to_string());
            }
        }
        network.directory().set(CONFIG_GROUP, self.config_nodes());
    }

    /// The members to found the cluster with, or `None` if the topology says that it exists. Each group prefers as its
    /// leader the replica, in the leaders' site if it can, whose node leads the fewest so far.
    pub fn first_members(&self) -> Option<Members> {
        if self.is_founded() {
            return None;
        }
        let mut replicas: BTreeMap<GroupId, Vec<NodeId>> = BTreeMap::new();
        for node in &self.nodes {
            node.groups().for_each(|group| replicas.entry(group).or_default().push(node.id));
        }
        let mut led: BTreeMap<NodeId, usize> = BTreeMap::new();
        let may_lead = |node: &Node| self.leader_site.is_empty() || site_of(&node.labels) == self.leader_site;
        let groups = replicas.into_iter().map(|(id, mut nodes)| {
            nodes.sort_by_key(|node| {
                (
                    !self.nodes.iter().any(|it| it.id == *node && may_lead(it)),
                    led.get(node).copied().unwrap_or(0),
                    *node,
                )
            });
            // The config server's load is too light to count.
            *led.entry(nodes[0]).or_default() += usize::from(id != CONFIG_GROUP);
            let founder = |&node| ReplicaMember { node, founder: true, ..ReplicaMember::default() };
            let replicas = nodes.iter().map(founder).collect();
            let zones = Vec::from_iter(self.tier_of(id).cloned());
            let node_labels = zones.iter().map(|tier| (TIER.to_owned(), tier.clone())).collect();
            GroupMember { id, name: group_name(id), nodes, replicas, node_labels, zones, ..GroupMember::default() }
        });
        Some(Members {
            nodes: self.nodes.iter().map(Node::member).collect(),
            groups: groups.collect(),
            dead_node_seconds: self.dead_node_seconds.unwrap_or_default(),
            leader_site: self.leader_site.clone(),
            ..Members::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: &str = include_str!("../cluster/three-nodes.toml");

    #[test]
    fn the_examples_parse_and_the_first_is_what_init_writes() {
        assert_eq!(DEFAULT, Topology::generate("three-nodes", 3, 3, 27017).unwrap());
        let separate = Topology::parse(include_str!("../cluster/one-role-per-process.toml")).unwrap();
        assert!(separate.nodes().iter().all(|node| node.roles.len() == 1));
        let spread = Topology::parse(include_str!("../cluster/five-nodes.toml")).unwrap();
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
            let mut sites =
                Vec::from_iter(group.nodes.iter().map(|id| site_of(&members.nodes[*id as usize - 1].labels)));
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
}
