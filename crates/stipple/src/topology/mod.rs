//! The file `cluster.toml`: which nodes there are, where they listen and what each one may host.
//!
//! A `Topology` is always valid: every way to make one goes through [`Topology::parse`].

mod address;
mod founders;
mod layout;
mod node;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use stipple_access::{Credential, Name};
use stipple_rpc::{CONFIG_GROUP, GroupId, Network, NodeId};

pub use self::address::{Address, HostName};
pub use self::layout::{ADMINISTRATOR, Layout, Place};
pub use self::node::Node;
use self::node::Role;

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
        let names = self.aliases.iter().chain([node.host()]).map(HostName::as_str).chain(LOOPBACK_NAMES);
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
}
