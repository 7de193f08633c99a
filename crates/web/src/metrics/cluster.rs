//! The metrics of the whole cluster, as the config server's leader sees it. They cover nodes that have no router too.

use std::fmt;

use serde::Deserialize;

use super::Page;

const REPLICA_STATES: [&str; 6] = ["voting", "nonVoting", "joining", "leaving", "down", "faulted"];

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    nodes: Vec<Node>,
    /// The config server first, then the shards.
    groups: Vec<Group>,
    work: Vec<String>,
    migrations: Vec<Migration>,
    migrations_committed: f64,
    migrations_aborted: f64,
    balancer_enabled: bool,
    survival: Vec<Survival>,
}

#[derive(Debug, Deserialize)]
struct Survival {
    kind: String,
    survives: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    name: String,
    alive: bool,
    free_bytes: f64,
    short_of_disk: bool,
}

#[derive(Debug, Deserialize)]
struct Group {
    name: String,
    leader: Option<String>,
    term: f64,
    chunks: f64,
    documents: f64,
    size: f64,
    replicas: Vec<Replica>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Replica {
    node: String,
    state: String,
    lag_entries: f64,
    stored_bytes: f64,
}

#[derive(Debug, Deserialize)]
struct Migration {
    phase: String,
}

impl ClusterStatus {
    /// What is unknown, such as the free disk of a node that is down, has no sample, where a zero would mislead.
    pub(super) fn write(&self, page: &mut Page) -> fmt::Result {
        self.write_nodes(page)?;
        self.write_groups(page)?;
        self.write_replicas(page)?;
        let running = self.migrations.iter().filter(|it| matches!(it.phase.as_str(), "moving" | "finishing"));
        page.gauge("stipple_migrations_running", "Migrations under way.", running.count() as f64)?;
        let ended = [("committed", self.migrations_committed), ("aborted", self.migrations_aborted)];
        let ended = ended.map(|(outcome, count)| ([("outcome", outcome)], count));
        page.counters("stipple_migrations", "Migrations since the cluster was founded.", ended)?;
        page.gauge("stipple_balancer_enabled", "Whether the balancer may move chunks.", self.balancer_enabled)?;
        let survived = self.survival.iter().map(|loss| ([("kind", &loss.kind)], loss.survives));
        page.gauges("stipple_survives_loss", "Whether every group would outlive any one such loss.", survived)?;
        page.gauge("stipple_pending_work", "Things that are in progress or held up.", self.work.len() as f64)
    }

    fn write_nodes(&self, page: &mut Page) -> fmt::Result {
        let all = self.nodes.iter().map(|node| ([("node", &node.name)], node));
        let alive = all.clone().filter(|(_, node)| node.alive);
        page.gauges("stipple_node_up", "Whether the node answers.", all.map(|(labels, node)| (labels, node.alive)))?;
        let free = alive.clone().map(|(labels, node)| (labels, node.free_bytes));
        page.gauges("stipple_node_free_bytes", "Free space on the node's disk.", free)?;
        let short = alive.map(|(labels, node)| (labels, node.short_of_disk));
        page.gauges("stipple_node_short_of_disk", "Whether its shards refuse writes that add data.", short)
    }

    fn write_groups(&self, page: &mut Page) -> fmt::Result {
        let all = self.groups.iter().map(|group| ([("group", &group.name)], group));
        let is_led = |(_, group): &(_, &Group)| group.leader.is_some();
        let led = all.clone().map(|labelled| (labelled.0, is_led(&labelled)));
        page.gauges("stipple_group_has_leader", "Whether the group has a leader.", led)?;
        let terms = all.clone().filter(is_led).map(|(labels, group)| (labels, group.term));
        page.gauges("stipple_group_term", "The Raft term, which rises with each election.", terms)?;
        let shards = all.skip(1);
        let chunks = shards.clone().map(|(labels, shard)| (labels, shard.chunks));
        page.gauges("stipple_shard_chunks", "Chunks of sharded collections.", chunks)?;
        let documents = shards.clone().filter(is_led).map(|(labels, shard)| (labels, shard.documents));
        page.gauges("stipple_shard_documents", "Documents that the shard owns.", documents)?;
        let sizes = shards.filter(is_led).map(|(labels, shard)| (labels, shard.size));
        page.gauges("stipple_shard_document_bytes", "Their size as BSON.", sizes)
    }

    fn write_replicas(&self, page: &mut Page) -> fmt::Result {
        let all = self.groups.iter().flat_map(|group| {
            group.replicas.iter().map(move |it| ([("group", &*group.name), ("node", &*it.node)], group, it))
        });
        let leads = all.clone().map(|(labels, group, replica)| (labels, group.leader.as_ref() == Some(&replica.node)));
        page.gauges("stipple_replica_leader", "Whether the replica leads its group.", leads)?;
        let states = all.clone().flat_map(|([group, node], _, replica)| {
            REPLICA_STATES.map(|state| ([group, node, ("state", state)], replica.state == state))
        });
        page.gauges("stipple_replica_state", "One for the state that the replica is in.", states)?;
        let led = all.clone().filter(|(_, group, _)| group.leader.is_some());
        let lags = led.map(|(labels, _, replica)| (labels, replica.lag_entries));
        page.gauges("stipple_replica_lag_entries", "Committed log entries that the replica lacks.", lags)?;
        let stored = all.filter(|(_, group, replica)| group.name != self.groups[0].name && replica.state != "down");
        let stored = stored.map(|(labels, _, replica)| (labels, replica.stored_bytes));
        page.gauges("stipple_replica_stored_bytes", "The size of the replica's segments.", stored)
    }
}
