//! What a request to add or remove a node or a shard does to the members, or why it is refused. It does no I/O.
//!
//! A refusal with the code `HostUnreachable` rests on who is alive, so it may pass. Any other is final.

use stipple_document::{Result, bail};
use stipple_proto::{GroupMember, Members, NodeMember, ReplicaMember};
use stipple_rpc::{CONFIG_GROUP, GroupId, NodeId};

use super::{Plan, Sight, allows, is_lasting_shard, wanted};

/// Every node is sent all of the members with each change.
const NODES_MAX: usize = 256;
const SHARDS_MAX: usize = 256;
const NAME_BYTES_MAX: usize = 64;
const ADDRESS_BYTES_MAX: usize = 260;

pub fn add_node(members: &Members, node: NodeMember) -> Result<Members> {
    let mut node = NodeMember { draining: false, ..node };
    let (name, mut members) = (node.name.clone(), members.clone());
    check_name(&name)?;
    if let Some(found) = members.nodes.iter().find(|found| found.name == name) {
        if found.draining {
            bail!(ConflictingOperationInProgress, "node {name} is being removed; add it again once that has completed");
        }
        if *found != (NodeMember { id: if node.id == 0 { found.id } else { node.id }, ..node }) {
            bail!(IllegalOperation, "the cluster has a node named {name} already, with another id, address or role");
        }
        return Ok(members);
    }
    if let Some(alone) = members.nodes.iter().find(|found| found.peer_address.is_empty() && holds_replicas(found)) {
        bail!(IllegalOperation, "node {} has no peer address, so no other node can join it", alone.name);
    }
    if holds_replicas(&node) && node.peer_address.is_empty() {
        bail!(BadValue, "node {name} needs a peer address to hold replicas");
    }
    if !holds_replicas(&node) && node.client_address.is_empty() {
        bail!(BadValue, "node {name} has no role");
    }
    if node.peer_address == node.client_address {
        bail!(BadValue, "node {name} cannot use {} for both peers and clients", node.peer_address);
    }
    for address in [&node.peer_address, &node.client_address].into_iter().filter(|address| !address.is_empty()) {
        let port = address.rsplit_once(':').filter(|(host, _)| !host.is_empty()).map(|(_, port)| port.parse::<u16>());
        if !matches!(port, Some(Ok(1..))) || address.len() > ADDRESS_BYTES_MAX {
            bail!(BadValue, "an address is written host:port, and {address:?} is not");
        }
        let uses = |found: &&NodeMember| found.peer_address == *address || found.client_address == *address;
        if let Some(user) = members.nodes.iter().find(uses) {
            bail!(IllegalOperation, "node {} uses {address} already", user.name);
        }
    }
    if node.id == 0 {
        node.id = members.last_node + 1;
    }
    if node.id <= members.last_node || node.id > u32::MAX.into() {
        let (least, most) = (members.last_node + 1, u32::MAX);
        bail!(BadValue, "node ids are never reused: a new one lies between {least} and {most}, unlike {}", node.id);
    }
    if members.nodes.len() >= NODES_MAX {
        bail!(IllegalOperation, "a cluster has at most {NODES_MAX} nodes");
    }
    members.last_node = node.id;
    members.nodes.push(node);
    Ok(members)
}

/// Marks a listed node as draining, if all that it holds has somewhere to go.
pub fn drain_node(members: &Members, sight: &Sight, id: NodeId) -> Result<Members> {
    let mut plan = Plan::new(members, sight);
    let name = plan.name(id);
    plan.members.nodes.iter_mut().filter(|node| node.id == id).for_each(|node| node.draining = true);
    let staying = || plan.members.nodes.iter().filter(|node| !node.draining);
    let is_router = |node: &NodeMember| !node.client_address.is_empty();
    if members.nodes.iter().any(|node| node.id == id && is_router(node)) && !staying().any(is_router) {
        bail!(IllegalOperation, "cannot remove node {name}: it is the last router; add another first");
    }
    for group in &members.groups {
        let (left, needed) = (staying().filter(|node| allows(node, group.id)).count(), wanted(group).count());
        if left < needed && members.nodes.iter().any(|node| node.id == id && allows(node, group.id)) {
            let group = &group.name;
            bail!(
                IllegalOperation,
                "cannot remove node {name}: that would leave fewer nodes ({left}) than {group} has replicas ({needed}); \
                 add a node first"
            );
        }
    }
    for group in members.groups.iter().filter(|group| group.nodes.contains(&id)) {
        if sight.healthy(group).is_none() {
            bail!(
                HostUnreachable,
                "cannot remove node {name}: {} has no healthy quorum, so this node may hold its last copy; bring its \
                 other nodes back first",
                group.name
            );
        }
        let has_leaver = group.replicas.iter().any(|replica| replica.leaving);
        if !has_leaver && plan.vacancy(group).is_none() {
            bail!(
                HostUnreachable,
                "cannot remove node {name}: every node that could take its replica of {} is down or short of disk",
                group.name
            );
        }
    }
    Ok(plan.members)
}

/// The new shard is the last of the groups. An empty `name` and zero `replicas` stand for the defaults.
pub fn add_shard(members: &Members, sight: &Sight, name: &str, replicas: u32) -> Result<Members> {
    let mut plan = Plan::new(members, sight);
    let id = members.last_group + 1;
    let name = if name.is_empty() { format!("shard{id}") } else { name.to_owned() };
    check_name(&name)?;
    // Or a later shard's default name could be taken.
    if name.strip_prefix("shard").and_then(|number| number.parse::<GroupId>().ok()).is_some_and(|number| number > id) {
        bail!(BadValue, "the name {name} is kept for a later shard; the next one is shard{id}");
    }
    if members.groups.iter().any(|group| group.name == name) {
        bail!(IllegalOperation, "the name {name} is taken");
    }
    let shards = || members.groups.iter().filter(|group| group.id != CONFIG_GROUP);
    if shards().count() >= SHARDS_MAX {
        bail!(IllegalOperation, "a cluster has at most {SHARDS_MAX} shards");
    }
    let usual = shards().map(|group| wanted(group).count()).max().unwrap_or(1);
    let needed = if replicas == 0 { usual } else { replicas as usize };
    let allowed = members.nodes.iter().filter(|node| allows(node, id)).count();
    if allowed < needed {
        bail!(
            IllegalOperation,
            "cannot add a shard: fewer nodes ({allowed}) may hold it than it has replicas ({needed})"
        );
    }
    let mut nodes = plan.open_nodes(id);
    if nodes.len() < needed {
        let open = nodes.len();
        bail!(
            HostUnreachable,
            "cannot add a shard: it needs {needed} nodes that are up and have disk space, not {open}"
        );
    }
    nodes.truncate(needed);
    nodes.sort_by_key(|node| plan.led_by(*node));
    let replicas = nodes.iter().map(|node| ReplicaMember { founder: true, ..plan.new_replica(*node) }).collect();
    plan.members.last_group = id;
    plan.members.groups.push(GroupMember { id, name, nodes, replicas, draining: false });
    Ok(plan.members)
}

/// Marks a listed shard as draining, if what it holds can be read and has somewhere to go.
pub fn drain_shard(members: &Members, sight: &Sight, id: GroupId, holds_data: bool) -> Result<Members> {
    let mut members = members.clone();
    let group = members.groups.iter_mut().find(|group| group.id == id).expect("the caller found it");
    group.draining = true;
    let (name, is_led) = (group.name.clone(), sight.leader(group).is_some());
    if !members.groups.iter().any(is_lasting_shard) {
        bail!(IllegalOperation, "cannot remove {name}: it is the last shard");
    }
    if holds_data && !is_led {
        bail!(HostUnreachable, "cannot remove {name}: it has no leader, and holds the only copy of its data");
    }
    Ok(members)
}

fn holds_replicas(node: &NodeMember) -> bool {
    node.holds_config || node.holds_shards
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'-' || letter == b'_');
    if !is_plain || !(1..=NAME_BYTES_MAX).contains(&name.len()) {
        bail!(BadValue, "a name has 1 to {NAME_BYTES_MAX} letters, digits, - and _");
    }
    Ok(())
}
