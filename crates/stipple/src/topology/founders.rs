//! What a topology says of a cluster that is yet to be founded: its first replicas and their leaders.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use stipple_config::labels::{TIER, site_of};
use stipple_proto::{GroupMember, Members, ReplicaMember};
use stipple_rpc::{CONFIG_GROUP, GroupId, NodeId};

use super::{Node, Role, Topology, group_name};

impl Topology {
    pub(super) fn is_founded(&self) -> bool {
        self.nodes.iter().any(|node| node.roles.contains(&Role::Shards))
    }

    /// The tier of a group's first founder.
    fn tier_of(&self, group: GroupId) -> Option<&String> {
        let founder = self.nodes.iter().find(|node| node.roles.contains(&Role::Replica(group)))?;
        founder.labels.get(TIER).filter(|_| group != CONFIG_GROUP)
    }

    pub(super) fn check_founding_labels(&self) -> Result<()> {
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
