//! The file `cluster.toml`: which nodes there are, where they listen and what each one may host.
//!
//! A `Topology` is always valid: every way to make one goes through [`Topology::parse`].

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use stipple_access::{Credential, Name};
use stipple_proto::{GroupMember, Members, NodeMember, ReplicaMember};
use stipple_rpc::{CONFIG_GROUP, GroupId, Network, NodeId};

pub const FILE_NAME: &str = "cluster.toml";
/// A generated cluster keeps every port within this many of its first.
pub const PORT_SPAN: u16 = 100;
pub const CACHE_MEGABYTES_DEFAULT: u32 = 1024;
pub const PEER_PORT_OFFSET: u16 = PORT_SPAN / 2;
/// The id under which the command line calls nodes. No node has it.
pub const COMMAND_LINE: NodeId = u32::MAX as NodeId;
const SHARDS_MAX: u32 = 256;
const REPLICAS_MAX: u16 = 9;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Topology {
    /// Nodes refuse calls and data folders from a cluster of another name.
    pub name: String,
    #[serde(default = "cache_megabytes_default")]
    pub cache_megabytes: u32,
    /// A node that is silent for this long has its replicas rebuilt on others.
    pub dead_node_seconds: Option<u32>,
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
    address: IpAddr,
    client_port: Option<u16>,
    peer_port: Option<u16>,
    roles: BTreeSet<Role>,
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
}

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.as_str() {
            "router" => return Ok(Role::Router),
            "shards" => return Ok(Role::Shards),
            _ => {}
        }
        let group = (0..=SHARDS_MAX).find(|group| group_name(*group) == name);
        group.map(Role::Replica).ok_or_else(|| {
            format!("unknown role \"{name}\": the roles are router, config, shards, and shard1 to shard{SHARDS_MAX}")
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
    /// Where drivers connect, if the node is a router.
    pub fn client_address(&self) -> Option<SocketAddr> {
        self.client_port.map(|port| SocketAddr::new(self.address, port))
    }

    /// Where other nodes connect, if there are any that need to.
    pub fn peer_address(&self) -> Option<SocketAddr> {
        self.peer_port.map(|port| SocketAddr::new(self.address, port))
    }

    /// The node as the catalog lists it.
    pub fn member(&self) -> NodeMember {
        let text = |address: Option<SocketAddr>| address.map(|at| at.to_string()).unwrap_or_default();
        NodeMember {
            id: self.id,
            name: self.name.clone(),
            peer_address: text(self.peer_address()),
            client_address: text(self.client_address()),
            holds_config: self.holds_config(),
            holds_shards: self.holds_shards(),
            draining: false,
        }
    }

    fn holds_config(&self) -> bool {
        self.roles.contains(&Role::Replica(CONFIG_GROUP))
    }

    fn holds_shards(&self) -> bool {
        self.roles.contains(&Role::Shards) || self.groups().any(|group| group != CONFIG_GROUP)
    }

    fn groups(&self) -> impl Iterator<Item = GroupId> + '_ {
        self.roles.iter().filter_map(|role| match role {
            Role::Router | Role::Shards => None,
            Role::Replica(group) => Some(*group),
        })
    }

    fn check(&self, alone: bool) -> Result<()> {
        check_name(&self.name)?;
        ensure!((1..COMMAND_LINE).contains(&self.id), "an id is 1 to {}", COMMAND_LINE - 1);
        ensure!(
            self.address.is_loopback(),
            "{} is not a loopback address, and Stipple has no TLS or authentication yet",
            self.address
        );
        ensure!(!self.roles.is_empty(), "it has no role");
        let is_router = self.roles.contains(&Role::Router);
        ensure!(is_router == self.client_port.is_some(), "a router needs a client_port, and no other node takes one");
        let holds_replicas = self.holds_config() || self.holds_shards();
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
            node.check(topology.nodes.len() == 1).with_context(|| format!("node \"{}\"", node.name))?;
            ensure!(ids.insert(node.id), "two nodes have the id {}", node.id);
            ensure!(names.insert(&node.name), "two nodes have the name \"{}\"", node.name);
            for address in node.client_address().into_iter().chain(node.peer_address()) {
                ensure!(addresses.insert(address), "{address} is used twice");
            }
        }
        ensure!(topology.nodes.iter().any(|node| node.client_port.is_some()), "no node has the role router");
        ensure!(topology.nodes.iter().any(Node::holds_config), "no node has the role config");
        ensure!(topology.nodes.iter().any(Node::holds_shards), "no node has a shard's role, such as shard1");
        ensure!(topology.cache_megabytes > 0, "the cache needs at least 1 megabyte");
        ensure!(topology.dead_node_seconds != Some(0), "dead_node_seconds is at least 1");
        ensure!(!topology.logins || topology.first_administrator.is_some(), "logins need a first_administrator");
        ensure!(topology.scrub_seconds != Some(0), "scrub_seconds is at least 1");
        Ok(topology)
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
        ensure!((1..=SHARDS_MAX).contains(&shards), "a cluster has 1 to {SHARDS_MAX} shards, not {shards}");
        ensure!((1..=REPLICAS_MAX).contains(&replicas), "a cluster has 1 to {REPLICAS_MAX} replicas, not {replicas}");
        let port_max = u16::MAX - (PORT_SPAN - 1);
        ensure!((1..=port_max).contains(&port), "a cluster's first port is 1 to {port_max}, not {port}");
        let roles: Vec<_> = ["router".to_owned()].into_iter().chain((0..=shards).map(group_name)).collect();
        let mut text = format!(
            "{HEADER}\n# Nodes refuse calls and data folders from a cluster of another name.\nname = {name:?}\n{OPTIONS}\n\
             # The memory that each node may use to cache stored data.\ncache_megabytes = {CACHE_MEGABYTES_DEFAULT}\n"
        );
        for at in 0..replicas {
            let (id, client_port, peer_port) = (at + 1, port + at, port + PEER_PORT_OFFSET + at);
            write!(
                text,
                "\n[[node]]\nid = {id}\nname = \"n{id}\"\naddress = \"127.0.0.1\"\nclient_port = {client_port}\n\
                 peer_port = {peer_port}\nroles = {roles:?}\n"
            )?;
        }
        Ok(text)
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

    /// The connection string that names every router.
    pub fn uri(&self) -> String {
        let routers: Vec<_> = self.nodes.iter().filter_map(Node::client_address).map(|at| at.to_string()).collect();
        format!("mongodb://{}", routers.join(","))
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
    /// leader the replica whose node leads the fewest so far.
    pub fn first_members(&self) -> Option<Members> {
        if self.nodes.iter().any(|node| node.roles.contains(&Role::Shards)) {
            return None;
        }
        let mut replicas: BTreeMap<GroupId, Vec<NodeId>> = BTreeMap::new();
        for node in &self.nodes {
            node.groups().for_each(|group| replicas.entry(group).or_default().push(node.id));
        }
        let mut led: BTreeMap<NodeId, usize> = BTreeMap::new();
        let groups = replicas.into_iter().map(|(id, mut nodes)| {
            nodes.sort_by_key(|node| (led.get(node).copied().unwrap_or(0), *node));
            // The config server's load is too light to count.
            *led.entry(nodes[0]).or_default() += usize::from(id != CONFIG_GROUP);
            let founder = |&node| ReplicaMember { node, founder: true, ..ReplicaMember::default() };
            let replicas = nodes.iter().map(founder).collect();
            GroupMember { id, name: group_name(id), nodes, replicas, ..GroupMember::default() }
        });
        Some(Members {
            nodes: self.nodes.iter().map(Node::member).collect(),
            groups: groups.collect(),
            dead_node_seconds: self.dead_node_seconds.unwrap_or_default(),
            ..Members::default()
        })
    }
}

const HEADER: &str = "\
# A Stipple cluster. `stipple cluster up DIR` runs every node, and `stipple node DIR NAME` runs one.
#
# Each [[node]] is one process, with its data in the folder NAME beside this file:
#   id, name      unique, and fixed once the node has started
#   address       a loopback address
#   client_port   where drivers connect, for a router
#   peer_port     where other nodes connect, for a node that holds a replica
#   roles         any of \"router\", \"config\", \"shard1\", \"shard2\"...
#
# Nodes that share a config or shard role are its first replicas, and the first start needs all of them.
# After that, change the cluster with `stipple cluster add-node` and its kin, which keep this file true.
";

const OPTIONS: &str = "
# A node that is silent for this long has its replicas rebuilt on others.
# dead_node_seconds = 300

# With less free disk than this, a node refuses writes that add data.
# disk_headroom_megabytes = 512
";

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: &str = include_str!("../../../cluster/three-nodes.toml");

    #[test]
    fn the_examples_parse_and_the_first_is_what_init_writes() {
        assert_eq!(DEFAULT, Topology::generate("three-nodes", 3, 3, 27017).unwrap());
        let separate = Topology::parse(include_str!("../../../cluster/one-role-per-process.toml")).unwrap();
        assert!(separate.nodes().iter().all(|node| node.roles.len() == 1));
        let spread = Topology::parse(include_str!("../../../cluster/five-nodes.toml")).unwrap();
        assert!(spread.first_members().unwrap().groups.iter().all(|group| group.nodes.len() == 3));
    }

    #[test]
    fn every_shape_keeps_its_ports_in_range_and_spreads_its_leaders() {
        for (shards, replicas) in [(1, 1), (3, 3), (5, 3), (2, 5), (SHARDS_MAX, REPLICAS_MAX)] {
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

    #[test]
    fn a_mistake_is_named_in_one_line() {
        for (right, wrong, message) in [
            ("127.0.0.1", "192.0.2.1", "node \"n1\": 192.0.2.1 is not a loopback address"),
            ("27018", "27017", "127.0.0.1:27017 is used twice"),
            ("id = 2", "id = 1", "two nodes have the id 1"),
            ("\"n1\"", "\"../n1\"", "a name has only letters"),
            ("\"config\", ", "", "no node has the role config"),
            ("\"shard3\"]", "\"shard03\"]", "unknown role \"shard03\""),
            ("peer_port = 27067\n", "", "needs a peer_port"),
            ("cache_megabytes", "cache_size", "line 23: unknown field `cache_size`"),
        ] {
            let error = format!("{:#}", Topology::parse(&DEFAULT.replace(right, wrong)).unwrap_err());
            assert!(error.contains(message) && !error.contains('\n'), "{error}");
        }
    }
}
