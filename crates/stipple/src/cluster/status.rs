//! The command `cluster status`: a table of nodes, a table of groups, the losses that they survive, and what
//! is wrong or in progress.

use std::fmt::Write as _;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use stipple_proto::{ClusterStatus, GroupStatus, NodeStatus, ReplicaStanding, ReplicaState, Survival};
use stipple_rpc::{CONFIG_GROUP, NodeId};

use super::console::Console;
use super::sites::show_labels;
use crate::output::{heading, print, table};

pub async fn run(console: &Console) -> Result<()> {
    let status = console.status().await?;
    let nodes = status.nodes.iter().map(|node| node_row(&status, node));
    let mut text = section(["NODE", "STATE", "ROUTER", "REPLICAS", "LEADS", "FREE DISK", "LABELS"], nodes);
    let groups = status.groups.iter().map(|group| group_row(&status, group));
    text += &section(["GROUP", "LEADER", "CHUNKS", "DOCUMENTS", "BSON", "REPLICAS", "ZONES", "PLACEMENT"], groups);
    for group in &status.groups {
        for replica in &group.replicas {
            if let Some(fault) = &replica.fault {
                writeln!(text, "Fault in {} on {}: {fault}", group.name, name(&status, replica.node))?;
            }
        }
    }
    let balancer = if status.balancer_enabled { "on" } else { "off" };
    writeln!(text, "The balancer is {balancer}. A node counts as dead after {} s.", status.dead_node_seconds)?;
    if !status.leader_site.is_empty() {
        writeln!(text, "Leaders prefer the site {}.", status.leader_site)?;
    }
    status.survival.iter().try_for_each(|survival| write_survival(&mut text, survival))?;
    if status.work.is_empty() {
        writeln!(text, "Every replica and leader is in place.")?;
    }
    status.work.iter().try_for_each(|work| writeln!(text, "Pending: {work}"))?;
    print(&text)
}

fn write_survival(text: &mut String, Survival { kind, fatal }: &Survival) -> std::fmt::Result {
    if fatal.is_empty() {
        writeln!(text, "Survives the loss of any one {kind}.")?;
    }
    fatal.iter().try_for_each(|loss| {
        let lost =
            if loss.name.is_empty() { format!("the nodes without a {kind}") } else { format!("{kind} {}", loss.name) };
        writeln!(text, "Does not survive the loss of {lost}: no majority in {}.", loss.groups.join(", "))
    })
}

fn name(status: &ClusterStatus, node: NodeId) -> String {
    let mut members = status.nodes.iter().filter_map(|node| node.member.as_ref());
    members.find(|member| member.id == node).map_or_else(|| format!("node {node}"), |member| member.name.clone())
}

fn node_row(status: &ClusterStatus, node: &NodeStatus) -> [String; 7] {
    let member = node.member.clone().unwrap_or_default();
    let mut state = if node.alive { "up".to_owned() } else { format!("down for {} s", node.silent_millis / 1000) };
    for (applies, note) in
        [(member.non_voting, ", analysis"), (member.draining, ", leaving"), (node.short_of_disk, ", short of disk")]
    {
        state += if applies { note } else { "" };
    }
    let held = status.groups.iter().filter(|group| group.replicas.iter().any(|replica| replica.node == member.id));
    let led = status.groups.iter().filter(|group| group.leader == Some(member.id));
    let free = if node.alive { HumanBytes(node.free_bytes).to_string() } else { String::new() };
    [
        member.name,
        state,
        member.client_address,
        held.count().to_string(),
        led.count().to_string(),
        free,
        show_labels(&member.labels),
    ]
}

fn group_row(status: &ClusterStatus, group: &GroupStatus) -> [String; 8] {
    let title = if group.draining { format!("{} (draining)", group.name) } else { group.name.clone() };
    let leader = group.leader.map_or_else(|| "none".to_owned(), |node| name(status, node));
    let mut replicas: Vec<_> = group.replicas.iter().collect();
    replicas.sort_by_key(|replica| replica.node);
    let replicas: Vec<_> = replicas.into_iter().map(|it| name(status, it.node) + standing(it)).collect();
    let sizes = [
        HumanCount(group.chunks).to_string(),
        HumanCount(group.documents).to_string(),
        HumanBytes(group.bson_bytes).to_string(),
    ];
    let [chunks, documents, bytes] = if group.id == CONFIG_GROUP { Default::default() } else { sizes };
    let placement = [("on", show_labels(&group.node_labels)), ("led from", group.leader_site.clone())];
    let placement = placement.iter().filter(|(_, wish)| !wish.is_empty()).map(|(word, wish)| format!("{word} {wish}"));
    let compression = group.best_compression.then(|| "best compression".to_owned());
    let placement = Vec::from_iter(placement.chain(compression)).join(", ");
    [title, leader, chunks, documents, bytes, replicas.join(", "), group.zones.join(", "), placement]
}

fn standing(replica: &ReplicaStanding) -> &'static str {
    match replica.state() {
        ReplicaState::Voting => "",
        ReplicaState::NonVoting => " (non-voting)",
        ReplicaState::Joining => " (joining)",
        ReplicaState::Leaving => " (leaving)",
        ReplicaState::Down => " (down)",
        ReplicaState::Faulted => " (faulted)",
    }
}

fn section<const N: usize>(names: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = Vec::from_iter(rows);
    // The last columns are for features that many clusters do not use.
    let used = (0..N).rfind(|column| rows.iter().any(|row| !row[*column].is_empty())).map_or(N, |last| last + 1);
    let filled = |cell: String| if cell.is_empty() { "-".to_owned() } else { cell };
    let rows = rows.into_iter().map(|row| row.into_iter().take(used).map(filled).collect());
    table(&Vec::from_iter([heading(&names[..used])].into_iter().chain(rows)), &[]) + "\n"
}
