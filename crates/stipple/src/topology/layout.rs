//! The text of a new cluster's `cluster.toml`.

use std::fmt::Write;

use anyhow::{Result, ensure};
use stipple_access::Credential;

use super::{CACHE_MEGABYTES_DEFAULT, HostName, PEER_PORT_OFFSET, PORT_SPAN, SHARDS_MAX, group_name};

pub const ADMINISTRATOR: &str = "admin";
const REPLICAS_MAX: u16 = 9;
/// Even on one host, their ports stay within the cluster's range.
const NODES_MAX: usize = PEER_PORT_OFFSET as usize;

pub struct Layout<'a> {
    pub name: &'a str,
    /// Each gets a node with a router.
    pub hosts: &'a [HostName],
    pub aliases: &'a [HostName],
    pub shards: u32,
    pub replicas: u16,
    pub port: u16,
    /// With one, the cluster has TLS and logins.
    pub administrator: Option<&'a Credential>,
}

impl Layout<'_> {
    pub fn text(&self) -> Result<String> {
        let &Self { name, hosts, shards, replicas, port, .. } = self;
        ensure!((1..=SHARDS_MAX).contains(&shards), "a cluster has 1 to {SHARDS_MAX} shards, not {shards}");
        ensure!((1..=REPLICAS_MAX).contains(&replicas), "a cluster has 1 to {REPLICAS_MAX} replicas, not {replicas}");
        let port_max = u16::MAX - (PORT_SPAN - 1);
        ensure!((1..=port_max).contains(&port), "a cluster's first port is 1 to {port_max}, not {port}");
        let (nodes, copies) = (hosts.len(), usize::from(replicas));
        ensure!(nodes <= NODES_MAX, "a new cluster has at most {NODES_MAX} nodes, not {nodes}");
        ensure!(copies <= nodes, "{replicas} replicas need as many hosts, not {nodes}");
        let shards_min = nodes - copies + 1;
        ensure!(shards as usize >= shards_min, "{nodes} hosts need {shards_min} shards, or one would hold nothing");

        let mut text = format!(
            "{HEADER}\n# Nodes refuse calls and data folders from a cluster of another name.\nname = {name:?}\n{OPTIONS}\n\
             # The memory that each node may use to cache stored data.\ncache_megabytes = {CACHE_MEGABYTES_DEFAULT}\n"
        );
        if let Some(credential) = self.administrator {
            let aliases = Vec::from_iter(self.aliases.iter().map(HostName::as_str));
            write!(
                text,
                "\n# A node that can be reached from another machine needs both.\ntls = true\nlogins = true\n\n\
                 # Other names by which clients reach the nodes. After a change, run `stipple cluster renew`.\n\
                 aliases = {aliases:?}\n\n\
                 # The account that the cluster is founded with. Its first password is in admin.password.\n\
                 first_administrator = {{ name = \"{ADMINISTRATOR}\", credential = \"{credential}\" }}\n"
            )?;
        }
        for (at, host) in hosts.iter().enumerate() {
            // Each shard starts one node further on, and the config server lies where the first does.
            let holds = |group: &u32| (at + nodes - group.saturating_sub(1) as usize % nodes) % nodes < copies;
            let groups = (0..=shards).filter(holds).map(group_name);
            let roles: Vec<_> = ["router".to_owned()].into_iter().chain(groups).collect();
            let client_port = port + hosts[..at].iter().filter(|earlier| *earlier == host).count() as u16;
            let (id, peer_port) = (at + 1, client_port + PEER_PORT_OFFSET);
            write!(
                text,
                "\n[[node]]\nid = {id}\nname = \"n{id}\"\naddress = \"{host}\"\nclient_port = {client_port}\n\
                 peer_port = {peer_port}\nroles = {roles:?}\n"
            )?;
        }
        Ok(text)
    }
}

const HEADER: &str = "\
# A Stipple cluster. `stipple cluster up DIR` runs every node, and `stipple node DIR NAME` runs one.
#
# Each [[node]] is one process, with its data in the folder NAME beside this file:
#   id, name      unique, and fixed once the node has started
#   address       an IP address or a DNS name; only loopback without tls and logins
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
