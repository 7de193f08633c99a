//! Keeps `cluster.toml` in step with the catalog, and leaves its comments and settings as they are.

use std::fs;
use std::net::TcpListener;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use stipple_proto::{Members, NodeMember};
use toml_edit::{Array, DocumentMut, InlineTable, Table, value};

use super::hosts::{self, Issue};
use crate::certificates::Authority;
use crate::folder;
use crate::node::has_removed;
use crate::topology::{Address, FILE_NAME, HostName, PEER_PORT_OFFSET, PORT_SPAN, Topology};

/// Adds the nodes that the file lacks, drops those that were removed, and copies labels. Members that are out of date
/// do no harm. In the administrator's folder, the hosts' folders follow.
pub fn update(directory: &Path, members: &Members) -> Result<()> {
    let path = directory.join(FILE_NAME);
    let rewrite = || -> Result<()> {
        let _lock = folder::lock(directory)?;
        let before = fs::read_to_string(&path)?;
        let after = updated(&before, members)?;
        if after != before {
            folder::write_privately(&path, &after)?;
        }
        Authority::read(directory)?.map_or(Ok(()), |authority| hosts::write(directory, &authority, Issue::Missing))
    };
    rewrite().with_context(|| format!("cannot update {}", path.display()))
}

/// Fails if the file could not list the node.
pub fn check_addition(directory: &Path, members: &Members, node: &NodeMember) -> Result<()> {
    let mut members = members.clone();
    members.nodes.push(node.clone());
    updated(&fs::read_to_string(directory.join(FILE_NAME))?, &members).map(drop)
}

fn updated(text: &str, members: &Members) -> Result<String> {
    let topology = Topology::parse(text)?;
    let mut document: DocumentMut = text.parse()?;
    // The node that has the lowest port may be removed, and the range must not move with it.
    document.entry("first_port").or_insert(value(i64::from(topology.first_port())));
    if members.leader_site.is_empty() {
        document.remove("leader_site");
    } else {
        document["leader_site"] = value(&members.leader_site);
    }
    let tables = document["node"].as_array_of_tables_mut().context("the nodes are not [[node]] tables")?;
    for (table, node) in tables.iter_mut().zip(topology.nodes()) {
        // Replicas move, so only the catalog can say which shards a node holds.
        table["roles"] = value(roles(&node.member()));
        members.nodes.iter().filter(|member| member.id == node.id).for_each(|member| write_labels(table, member));
    }
    tables.retain(|table| table["id"].as_integer().is_none_or(|id| !has_removed(members, id as u64)));
    for node in members.nodes.iter().filter(|node| topology.nodes().iter().all(|listed| listed.id != node.id)) {
        tables.push(table(node)?);
    }
    let text = document.to_string();
    Topology::parse(&text)?;
    Ok(text)
}

fn roles(node: &NodeMember) -> Array {
    let shards = if node.non_voting { "analysis" } else { "shards" };
    let roles =
        [("router", !node.client_address.is_empty()), ("config", node.holds_config), (shards, node.holds_shards)];
    roles.into_iter().filter_map(|(name, has_role)| has_role.then_some(name)).collect()
}

fn write_labels(table: &mut Table, node: &NodeMember) {
    if node.labels.is_empty() {
        table.remove("labels");
    } else {
        table["labels"] = value(InlineTable::from_iter(&node.labels));
    }
}

fn table(node: &NodeMember) -> Result<Table> {
    let mut table = Table::new();
    table["id"] = value(i64::try_from(node.id)?);
    table["name"] = value(&node.name);
    for (key, address) in [("client_port", &node.client_address), ("peer_port", &node.peer_address)] {
        if !address.is_empty() {
            let address: Address = address.parse().with_context(|| format!("node {} at {address}", node.name))?;
            table["address"] = value(address.host().as_str());
            table[key] = value(i64::from(address.port()));
        }
    }
    table["roles"] = value(roles(node));
    write_labels(&mut table, node);
    Ok(table)
}

/// A node with every role, the next id, and the lowest ports of the cluster's range that nothing on its host uses.
pub fn next_node(
    topology: &Topology,
    members: &Members,
    name: Option<String>,
    host: Option<HostName>,
) -> Result<NodeMember> {
    let id = topology.nodes().iter().map(|node| node.id).fold(members.last_node, u64::max) + 1;
    let taken = topology.nodes().iter().flat_map(|node| [node.client_address(), node.peer_address()]).flatten();
    let taken: Vec<Address> = taken.collect();
    let host = match (host, &topology.hosts()[..]) {
        (Some(host), _) => host,
        (None, &[only]) if only.is_loopback() => only.clone(),
        (None, _) => bail!("say where the new node runs, with --host"),
    };
    // Only this machine's ports can be tried.
    let is_free = |address: &Address| !host.is_loopback() || TcpListener::bind(address).is_ok();
    let first = topology.first_port();
    let free = |offsets: Range<u16>| {
        let ports = offsets.filter_map(|offset| first.checked_add(offset));
        let mut addresses = ports.map(|port| host.at(port));
        let found = addresses.find(|address| !taken.contains(address) && is_free(address));
        found
            .map(|at| at.to_string())
            .with_context(|| format!("too few of the {PORT_SPAN} ports from {first} are free"))
    };
    Ok(NodeMember {
        id,
        name: name.unwrap_or_else(|| format!("n{id}")),
        client_address: free(0..PEER_PORT_OFFSET)?,
        peer_address: free(PEER_PORT_OFFSET..PORT_SPAN)?,
        holds_config: true,
        holds_shards: true,
        ..NodeMember::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_follows_the_members_and_keeps_its_comments_and_its_range() {
        let text = Topology::generate("a", 3, 3, 31_900).unwrap();
        let topology = Topology::parse(&text).unwrap();
        let mut members = Members { last_node: 3, ..topology.first_members().unwrap() };
        members.nodes.push(next_node(&topology, &members, None, None).unwrap());
        members.nodes.remove(0);
        members.last_node = 4;
        members.nodes[0].labels.insert("site".into(), "east".into());
        (members.nodes[2].non_voting, members.nodes[2].holds_config) = (true, false);
        members.nodes[2].labels.insert("a.b".into(), "c".into());

        let text = updated(&text, &members).unwrap();
        assert_eq!(updated(&text, &members).unwrap(), text);
        assert!(text.starts_with("# A Stipple cluster.") && text.contains("# dead_node_seconds"), "{text}");
        let topology = Topology::parse(&text).unwrap();
        assert_eq!(Vec::from_iter(topology.nodes().iter().map(|node| node.member())), members.nodes);
        assert_eq!((topology.first_port(), topology.first_members()), (31_900, None));
        assert_eq!(next_node(&topology, &members, None, None).unwrap().name, "n5");

        let spread = Topology::parse(&text.replacen("127.0.0.1", "127.0.0.2", 1)).unwrap();
        assert!(next_node(&spread, &members, None, None).unwrap_err().to_string().contains("--host"));
    }
}
