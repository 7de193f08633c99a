//! What a request to add, label or remove a node or a shard does to the members, or why it is refused. It does no I/O.
//!
//! A refusal with the code `HostUnreachable` rests on who is alive, so it may pass. Any other is final.

use stipple_document::{Result, bail};
use stipple_proto::{AddShard, GroupMember, Members, NodeMember, ReplicaMember};
use stipple_rpc::{CONFIG_GROUP, GroupId, NodeId};

use super::labels::{Labels, TIER, check_labels, leader_site, site_of, spread};
use super::{Plan, Sight, allows, is_lasting_shard, voters};

/// Every node is sent all of the members with each change.
const NODES_MAX: usize = 256;
const SHARDS_MAX: usize = 256;
const SHARD_ZONES_MAX: usize = 64;
const NAME_BYTES_MAX: usize = 64;
const ADDRESS_BYTES_MAX: usize = 260;

/// Asking again for a node that is listed succeeds, and may give it the config server's role.
pub fn add_node(members: &Members, node: NodeMember) -> Result<Members> {
    let mut node = NodeMember { draining: false, ..node };
    let (name, mut members) = (node.name.clone(), members.clone());
    check_name(&name)?;
    check_labels(&node.labels)?;
    if node.non_voting && (node.holds_config || !node.holds_shards) {
        bail!(BadValue, "node {name} does not vote, so it holds shards and not the config server");
    }
    if let Some(found) = members.nodes.iter_mut().find(|found| found.name == name) {
        if found.draining {
            bail!(ConflictingOperationInProgress, "node {name} is being removed; add it again once that has completed");
        }
        found.holds_config |= node.holds_config && found.holds_shards;
        if *found != (NodeMember { id: if node.id == 0 { found.id } else { node.id }, ..node }) {
            bail!(
                IllegalOperation,
                "the cluster has a node named {name} already, with another id, address, role or label"
            );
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
        let (left, needed) = (staying().filter(|node| allows(node, group)).count(), voters(group).count());
        if left < needed && members.nodes.iter().any(|node| node.id == id && allows(node, group)) {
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
        if !has_leaver && !plan.node(id).non_voting && plan.vacancy(group, id).is_none() {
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
pub fn add_shard(members: &Members, sight: &Sight, request: &AddShard) -> Result<Members> {
    let AddShard { name, replicas, node_labels, zones, best_compression, .. } = request.clone();
    let mut plan = Plan::new(members, sight);
    let id = members.last_group + 1;
    let name = if name.is_empty() { format!("shard{id}") } else { name };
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
    let mut shard = GroupMember { id, name, ..GroupMember::default() };
    confine(&mut shard, node_labels)?;
    zones.iter().try_for_each(|zone| join_zone(&mut shard, zone))?;
    // The shards of its own tier set the example, if there are any.
    let kinds = shards().map(|it| (it.node_labels.get(TIER) == shard.node_labels.get(TIER), voters(it).count()));
    let needed = if replicas == 0 { kinds.max().map_or(1, |(_, usual)| usual) } else { replicas as usize };
    let tier = shard.node_labels.get(TIER);
    let is_usual = shards().any(|it| it.best_compression && tier.is_some() && it.node_labels.get(TIER) == tier);
    shard.best_compression = best_compression.unwrap_or(is_usual);
    let allowed = members.nodes.iter().filter(|node| allows(node, &shard)).count();
    if allowed < needed {
        bail!(
            IllegalOperation,
            "cannot add a shard: fewer nodes ({allowed}) may hold it than it has replicas ({needed})"
        );
    }
    let open = plan.open_nodes(&shard);
    if open.len() < needed {
        let open = open.len();
        bail!(
            HostUnreachable,
            "cannot add a shard: it needs {needed} nodes that are up and have disk space, not {open}"
        );
    }
    let labels: Vec<_> = open.iter().map(|node| &plan.node(*node).labels).collect();
    shard.nodes = spread(&labels, needed, leader_site(members, &shard)).into_iter().map(|at| open[at]).collect();
    let first = shard.nodes.iter().min_by_key(|node| (!plan.is_in_leader_site(&shard, **node), plan.led_by(**node)));
    let first = first.copied();
    shard.nodes.sort_by_key(|node| Some(*node) != first);
    shard.replicas =
        shard.nodes.iter().map(|node| ReplicaMember { founder: true, ..plan.new_replica(*node) }).collect();
    plan.members.last_group = id;
    plan.members.groups.push(shard);
    Ok(plan.members)
}

pub fn label_node(members: &Members, name: &str, labels: Labels) -> Result<Members> {
    check_labels(&labels)?;
    let mut next = members.clone();
    match next.nodes.iter_mut().find(|node| node.name == name) {
        Some(node) => node.labels = labels,
        None => bail!(NodeNotFound, "there is no node named {name:?}"),
    }
    check_room(members, next)
}

pub fn confine_shard(members: &Members, name: &str, node_labels: Labels) -> Result<Members> {
    let mut next = members.clone();
    confine(shard_named(&mut next, name)?, node_labels)?;
    check_room(members, next)
}

/// A tier is also the zone of the same name.
fn confine(shard: &mut GroupMember, node_labels: Labels) -> Result<()> {
    check_labels(&node_labels)?;
    node_labels.get(TIER).map_or(Ok(()), |tier| join_zone(shard, tier))?;
    shard.node_labels = node_labels;
    Ok(())
}

/// Refuses a change of labels that leaves a group too few nodes.
fn check_room(before: &Members, after: Members) -> Result<Members> {
    let allowed = |members: &Members, group| members.nodes.iter().filter(|node| allows(node, group)).count();
    for (old, new) in before.groups.iter().zip(&after.groups) {
        let (left, needed, name) = (allowed(&after, new), voters(new).count(), &new.name);
        if left < needed.min(allowed(before, old)) {
            bail!(
                IllegalOperation,
                "those labels would leave fewer nodes ({left}) than {name} has replicas ({needed})"
            );
        }
    }
    Ok(after)
}

/// An empty `shard` stands for the whole cluster, and an empty `site` for any.
pub fn set_leader_site(members: &Members, site: &str, shard: &str) -> Result<Members> {
    let mut next = members.clone();
    let is_there = |node: &NodeMember| site.is_empty() || site_of(&node.labels) == site;
    let (setting, is_possible) = if shard.is_empty() {
        (&mut next.leader_site, members.nodes.iter().any(|node| is_there(node) && !node.non_voting))
    } else {
        let shard = shard_named(&mut next, shard)?;
        let is_possible = members.nodes.iter().any(|node| is_there(node) && allows(node, shard));
        (&mut shard.leader_site, is_possible)
    };
    if !is_possible {
        bail!(BadValue, "no node that could lead has the label site={site:.80}");
    }
    site.clone_into(setting);
    Ok(next)
}

pub fn set_shard_zone(members: &Members, shard: &str, zone: &str, is_in: bool) -> Result<Members> {
    let mut next = members.clone();
    let shard = shard_named(&mut next, shard)?;
    if is_in {
        join_zone(shard, zone)?;
    } else {
        shard.zones.retain(|other| other != zone);
    }
    Ok(next)
}

fn join_zone(shard: &mut GroupMember, zone: &str) -> Result<()> {
    if !(1..=NAME_BYTES_MAX).contains(&zone.len()) || zone.contains(char::is_control) {
        bail!(BadValue, "a zone's name has 1 to {NAME_BYTES_MAX} bytes, and no control character");
    }
    if !shard.zones.iter().any(|other| other == zone) {
        shard.zones.push(zone.to_owned());
    }
    if shard.zones.len() > SHARD_ZONES_MAX {
        bail!(IllegalOperation, "a shard is in at most {SHARD_ZONES_MAX} zones");
    }
    Ok(())
}

fn shard_named<'a>(members: &'a mut Members, name: &str) -> Result<&'a mut GroupMember> {
    match members.groups.iter_mut().find(|group| group.id != CONFIG_GROUP && group.name == name) {
        Some(shard) => Ok(shard),
        None => bail!(ShardNotFound, "there is no shard named {name:?}"),
    }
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
