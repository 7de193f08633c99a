//! Adding and removing shards and nodes, and `clusterStatus`. The config server decides, and does the work.

use stipple_document::{Result, ValueBuf, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::{
    AddNode, AddShard, GetStatus, GroupStatus, MigrationPhase, MigrationStatus, NodeMember, NodeStatus, Removal,
    RemovalState, RemoveNode, RemoveShard, ReplicaState, Survival,
};

use super::sites::{labels, write_labels};
use super::{Command, command, number};
use crate::cluster::answer_of;
use crate::fields::Fields;
use crate::request::Request;

pub static ADD_SHARD: Command = command!("addShard", Admin, add_shard, Cluster(AddShard), ["name", "replicas", "nodeLabels", "zones", "compression"], lacks "maxSize");
pub static REMOVE_SHARD: Command = command!("removeShard", Admin, remove_shard, Cluster(RemoveShard), []);
pub static ADD_NODE: Command = command!(
    "addNode",
    Admin,
    add_node,
    Cluster(AddNode),
    ["peerAddress", "clientAddress", "holdsConfig", "holdsShards", "labels", "nonVoting"]
);
pub static REMOVE_NODE: Command = command!("removeNode", Admin, remove_node, Cluster(RemoveNode), []);
pub static STATUS: Command = command!("clusterStatus", Admin, status, Cluster(ListShards), []);

async fn add_shard(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let subject = request.subject.as_str();
    if subject.is_some_and(|subject| subject.contains([':', '/', ','])) {
        bail!(BadValue, "addShard takes a name or 1, not hosts: the shard is made on nodes that addNode has added");
    }
    let name = request.fields.text("name")?.or(subject).unwrap_or_default().to_owned();
    let replicas = request.fields.small_count("replicas")?.unwrap_or(0);
    let node_labels = labels(&request.fields, "nodeLabels")?.unwrap_or_default();
    let zones = request.fields.typed("zones", "an array of strings", |given| {
        given.as_array()?.values().map(|zone| zone.as_str().map(str::to_owned)).collect()
    });
    let (zones, request_id) = (zones?.unwrap_or_default(), request.router.host.random());
    let best_compression = match request.fields.text("compression")? {
        None => None,
        Some(name @ ("fast" | "best")) => Some(name == "best"),
        Some(name) => bail!(BadValue, "compression must be \"fast\" or \"best\", not {name:?}"),
    };
    let add = AddShard { name, request_id, replicas, node_labels, zones, best_compression };
    let shard = answer_of!(config_response::Shard, request.router.cluster.config(Kind::AddShard(add)).await?)?;
    reply.put("shardAdded", shard.name);
    Ok(())
}

async fn remove_shard(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let name = request.subject_name()?;
    let remove = RemoveShard { name: name.to_owned(), request_id: request.router.host.random() };
    let removal = remove_step(request, Kind::RemoveShard(remove), reply).await?;
    reply.put("shard", name);
    if removal.state() != RemovalState::Completed {
        reply.open_doc("remaining").put("chunks", removal.chunks as i64).put("dbs", removal.databases.len() as i64);
        // Databases move by themselves, so the operator has none to move.
        reply.put("collectionsToMove", removal.collections as i64).close().open_array("dbsToMove").close();
    }
    Ok(())
}

async fn add_node(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (name, fields) = (request.subject_name()?, &request.fields);
    let non_voting = fields.flag("nonVoting")?;
    let node = NodeMember {
        name: name.to_owned(),
        peer_address: fields.required("peerAddress", Fields::text)?.to_owned(),
        client_address: fields.text("clientAddress")?.unwrap_or_default().to_owned(),
        holds_config: fields.boolean("holdsConfig")?.unwrap_or(!non_voting),
        holds_shards: fields.boolean("holdsShards")?.unwrap_or(true),
        labels: labels(fields, "labels")?.unwrap_or_default(),
        non_voting,
        ..NodeMember::default()
    };
    let answer = request.router.cluster.config(Kind::AddNode(AddNode { node: Some(node) })).await?;
    let members = answer_of!(config_response::Members, answer)?;
    let Some(node) = members.nodes.iter().find(|node| node.name == name) else {
        bail!(ConflictingOperationInProgress, "node {name} was removed as soon as it was added")
    };
    reply.put("nodeAdded", name).put("id", node.id as i64);
    Ok(())
}

async fn remove_node(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let name = request.subject_name()?;
    let remove = RemoveNode { name: name.to_owned(), request_id: request.router.host.random() };
    let removal = remove_step(request, Kind::RemoveNode(remove), reply).await?;
    reply.put("node", name);
    if removal.state() != RemovalState::Completed {
        reply.open_doc("remaining").put("replicas", i64::from(removal.replicas)).close();
    }
    Ok(())
}

async fn remove_step(request: &Request<'_>, kind: Kind, reply: &mut Writer) -> Result<Removal> {
    let removal = answer_of!(config_response::Removal, request.router.cluster.config(kind).await?)?;
    let (state, message) = match removal.state() {
        RemovalState::Started => ("started", "draining has started"),
        RemovalState::Ongoing => ("ongoing", "draining goes on"),
        RemovalState::Completed => ("completed", "the removal is complete"),
    };
    reply.put("msg", message).put("state", state);
    Ok(removal)
}

async fn status(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let answer = request.router.cluster.config(Kind::GetStatus(GetStatus {})).await?;
    let status = answer_of!(config_response::Status, answer)?;
    let members: Vec<_> = status.nodes.iter().filter_map(|node| node.member.as_ref()).collect();
    let name =
        |id: u64| members.iter().find(|node| node.id == id).map_or_else(|| id.to_string(), |node| node.name.clone());
    reply.open_array("nodes");
    status.nodes.iter().for_each(|node| write_node(node, reply));
    reply.close().open_array("groups");
    status.groups.iter().for_each(|group| write_group(group, name, reply));
    status.work.iter().fold(reply.close().open_array("work"), Writer::push).close();
    reply.open_array("migrations");
    status.migrations.iter().for_each(|migration| write_migration(migration, reply));
    reply.close().put("migrationsCommitted", number(status.migrations_committed));
    reply.put("migrationsAborted", number(status.migrations_aborted));
    reply.put("balancerEnabled", status.balancer_enabled);
    reply.put("deadNodeSeconds", number(status.dead_node_seconds.into()));
    if !status.leader_site.is_empty() {
        reply.put("leaderSite", &status.leader_site);
    }
    reply.open_array("survival");
    status.survival.iter().for_each(|survival| write_survival(survival, reply));
    reply.close();
    Ok(())
}

fn write_survival(survival: &Survival, reply: &mut Writer) {
    reply.push_doc().put("kind", &survival.kind).put("survives", survival.fatal.is_empty()).open_array("fatal");
    for loss in &survival.fatal {
        loss.groups
            .iter()
            .fold(reply.push_doc().put("name", &loss.name).open_array("groups"), Writer::push)
            .close()
            .close();
    }
    reply.close().close();
}

fn write_node(node: &NodeStatus, reply: &mut Writer) {
    let Some(member) = &node.member else { return };
    reply.push_doc().put("name", &member.name).put("id", member.id as i64);
    reply.put("peerAddress", &member.peer_address).put("clientAddress", &member.client_address);
    reply.put("holdsConfig", member.holds_config).put("holdsShards", member.holds_shards);
    write_labels("labels", &member.labels, reply.put("nonVoting", member.non_voting));
    reply.put("draining", member.draining).put("alive", node.alive).put("silentMillis", number(node.silent_millis));
    reply.put("freeBytes", number(node.free_bytes)).put("shortOfDisk", node.short_of_disk).close();
}

fn write_group(group: &GroupStatus, name: impl Fn(u64) -> String, reply: &mut Writer) {
    reply.push_doc().put("name", &group.name).put("draining", group.draining);
    if let Some(leader) = group.leader {
        reply.put("leader", name(leader));
    }
    if !group.leader_site.is_empty() {
        reply.put("leaderSite", &group.leader_site);
    }
    write_labels("nodeLabels", &group.node_labels, reply);
    group.zones.iter().fold(reply.open_array("zones"), Writer::push).close();
    reply.put("compression", if group.best_compression { "best" } else { "fast" });
    reply.put("term", number(group.term)).put("chunks", number(group.chunks));
    reply.put("documents", number(group.documents)).put("size", number(group.bson_bytes)).open_array("replicas");
    for replica in &group.replicas {
        let state = match replica.state() {
            ReplicaState::Voting => "voting",
            ReplicaState::NonVoting => "nonVoting",
            ReplicaState::Joining => "joining",
            ReplicaState::Leaving => "leaving",
            ReplicaState::Down => "down",
            ReplicaState::Faulted => "faulted",
        };
        reply.push_doc().put("node", name(replica.node)).put("state", state);
        reply.put("lagEntries", number(replica.lag_entries)).put("storedBytes", number(replica.stored_bytes));
        if let Some(fault) = &replica.fault {
            reply.put("fault", fault);
        }
        reply.close();
    }
    reply.close().close();
}

fn write_migration(migration: &MigrationStatus, reply: &mut Writer) {
    let phase = match migration.phase() {
        MigrationPhase::Moving => "moving",
        MigrationPhase::Finishing => "finishing",
        MigrationPhase::Committed => "committed",
        MigrationPhase::Aborted => "aborted",
    };
    reply.push_doc().put("id", number(migration.id)).put("namespace", &migration.namespace);
    reply.put("from", &migration.donor).put("to", &migration.recipient).put("chunks", number(migration.chunks));
    reply.put("phase", phase).put("started", ValueBuf::date(migration.started_millis as i64));
    reply.put("milliseconds", number(migration.elapsed_millis)).close();
}
