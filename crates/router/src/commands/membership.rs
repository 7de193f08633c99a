//! Adding and removing shards and nodes. The config server decides, and does the work.

use stipple_document::{Result, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::{AddNode, AddShard, NodeMember, Removal, RemovalState, RemoveNode, RemoveShard};

use super::sites::labels;
use super::{Command, command};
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
