//! One `[[node]]` table: where a process listens, and what it may host.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use stipple_config::labels::{Labels, check_labels};
use stipple_proto::NodeMember;
use stipple_rpc::{CONFIG_GROUP, GroupId};

use super::{Address, COMMAND_LINE, HostName, SHARDS_MAX, Topology, check_name, group_name};
use crate::certificates::AUTHORITY;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub id: u64,
    pub name: String,
    address: HostName,
    pub(super) listen: Option<IpAddr>,
    pub(super) client_port: Option<u16>,
    pub(super) peer_port: Option<u16>,
    pub(super) roles: BTreeSet<Role>,
    #[serde(default)]
    pub(super) labels: Labels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Role {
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

    pub(super) fn holds_config(&self) -> bool {
        self.roles.contains(&Role::Replica(CONFIG_GROUP)) || self.roles.contains(&Role::SpareConfig)
    }

    pub(super) fn holds_shards(&self) -> bool {
        self.roles.contains(&Role::Shards) || self.groups().any(|group| group != CONFIG_GROUP)
    }

    fn is_for_analysis(&self) -> bool {
        self.roles.contains(&Role::Analysis)
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = GroupId> + '_ {
        self.roles.iter().filter_map(|role| match role {
            Role::Router | Role::Shards | Role::SpareConfig | Role::Analysis => None,
            Role::Replica(group) => Some(*group),
        })
    }

    pub(super) fn check(&self, topology: &Topology) -> Result<()> {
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
