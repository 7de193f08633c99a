//! The text of a new cluster's `cluster.toml`.

use std::fmt::Write;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use stipple_access::Credential;
use stipple_config::labels::{Labels, RACK, SITE, check_labels, spread};
use stipple_rpc::{CONFIG_GROUP, GroupId};

use super::{CACHE_MEGABYTES_DEFAULT, HostName, PEER_PORT_OFFSET, PORT_SPAN, SHARDS_MAX, group_name};

pub const ADMINISTRATOR: &str = "admin";
const REPLICAS_MAX: u16 = 9;
/// Even on one host, their ports stay within the cluster's range.
const NODES_MAX: usize = PEER_PORT_OFFSET as usize;

/// The labels that `SITE` or `SITE/RACK` stands for.
#[derive(Clone, Debug)]
pub struct Place(Labels);

impl FromStr for Place {
    type Err = stipple_document::Error;

    fn from_str(text: &str) -> stipple_document::Result<Self> {
        let labels = [SITE, RACK].map(str::to_owned).into_iter().zip(text.splitn(2, '/').map(str::to_owned)).collect();
        check_labels(&labels).map(|()| Self(labels))
    }
}

#[derive(Default)]
pub struct Layout<'a> {
    pub name: &'a str,
    /// Each gets a node with a router.
    pub hosts: &'a [HostName],
    /// One for each host, or none.
    pub places: &'a [Place],
    pub leader_site: Option<&'a str>,
    /// So many of the last nodes do not vote.
    pub analysis_nodes: usize,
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
        let places = self.places.len();
        ensure!([0, nodes].contains(&places), "{nodes} hosts need a site each, and there are {places}");
        let voters = nodes.saturating_sub(self.analysis_nodes);
        ensure!(copies <= voters, "{replicas} replicas need as many hosts that vote, not {voters}");
        let shards_min = voters - copies + 1;
        ensure!(
            places > 0 || shards as usize >= shards_min,
            "{voters} hosts need {shards_min} shards, or one would hold nothing"
        );
        let held = self.founders(voters);
        if let Some(idle) = held.iter().position(|groups| groups.iter().all(|group| *group == CONFIG_GROUP)) {
            bail!("n{} would hold no shard; ask for more shards than {shards}", idle + 1);
        }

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
        if let Some(site) = self.leader_site {
            write!(
                text,
                "\n# Change it with `stipple cluster lead-from`.\nleader_site = {}\n",
                toml_edit::value(site)
            )?;
        }
        for (at, host) in hosts.iter().enumerate() {
            let groups = held.get(at).map_or_else(
                || vec!["analysis".to_owned()],
                |groups| {
                    // The config server must be able to move within a site.
                    let spare = (places > 0 && !groups.contains(&CONFIG_GROUP)).then(|| "spare-config".to_owned());
                    spare.into_iter().chain(groups.iter().copied().map(group_name)).collect()
                },
            );
            let roles: Vec<_> = ["router".to_owned()].into_iter().chain(groups).collect();
            let client_port = port + hosts[..at].iter().filter(|earlier| *earlier == host).count() as u16;
            let (id, peer_port) = (at + 1, client_port + PEER_PORT_OFFSET);
            write!(
                text,
                "\n[[node]]\nid = {id}\nname = \"n{id}\"\naddress = \"{host}\"\nclient_port = {client_port}\n\
                 peer_port = {peer_port}\nroles = {roles:?}\n"
            )?;
            if let Some(Place(labels)) = self.places.get(at) {
                writeln!(text, "labels = {}", toml_edit::InlineTable::from_iter(labels))?;
            }
        }
        Ok(text)
    }

    /// The groups of each node that votes. The config server lies where the first shard does.
    fn founders(&self, nodes: usize) -> Vec<Vec<GroupId>> {
        let (mut held, no_labels) = (vec![Vec::new(); nodes], Labels::new());
        for group in CONFIG_GROUP..=self.shards {
            // Each shard starts one node further on.
            let mut order: Vec<_> = (0..nodes).map(|at| (at + group.saturating_sub(1) as usize) % nodes).collect();
            if !self.places.is_empty() {
                order.sort_by_key(|at| held[*at].iter().filter(|other| **other != CONFIG_GROUP).count());
            }
            let labels: Vec<_> = order.iter().map(|at| self.places.get(*at).map_or(&no_labels, |it| &it.0)).collect();
            let chosen = spread(&labels, self.replicas.into(), self.leader_site.unwrap_or_default());
            chosen.into_iter().for_each(|at| held[order[at]].push(group));
        }
        held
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
#   roles         any of \"router\", \"config\", \"shard1\", \"shard2\"..., or \"analysis\" for copies that never vote
#   labels        such as { site = \"east\", rack = \"r1\" }, by which replicas are kept apart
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
