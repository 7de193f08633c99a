//! The commands that say where replicas and leaders belong. The config server checks them, and moves what must move.

use stipple_config::labels::Labels;
use stipple_document::{Kind as Type, Result, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::{ConfineShard, SetLeaderSite, SetNodeLabels};

use super::{Command, command};
use crate::fields::Fields;
use crate::request::Request;

pub static SET_NODE_LABELS: Command = command!("setNodeLabels", Admin, set_node_labels, Cluster(AddNode), ["labels"]);
pub static CONFINE_SHARD: Command = command!("confineShard", Admin, confine_shard, Cluster(AddShard), ["nodeLabels"]);
pub static SET_LEADER_SITE: Command = command!("setLeaderSite", Admin, set_leader_site, Cluster(AddShard), ["shard"]);

async fn set_node_labels(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, labels) = (request.subject_name()?.to_owned(), request.fields.required("labels", labels)?);
    request.router.cluster.config(Kind::SetNodeLabels(SetNodeLabels { name, labels })).await.map(drop)
}

async fn confine_shard(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, node_labels) = (request.subject_name()?.to_owned(), request.fields.required("nodeLabels", labels)?);
    request.router.cluster.config(Kind::ConfineShard(ConfineShard { name, node_labels })).await.map(drop)
}

async fn set_leader_site(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let site = if request.subject.kind == Type::Null { "" } else { request.subject_name()? }.to_owned();
    let shard = request.fields.text("shard")?.unwrap_or_default().to_owned();
    request.router.cluster.config(Kind::SetLeaderSite(SetLeaderSite { site, shard })).await.map(drop)
}

pub fn labels(fields: &Fields, name: &str) -> Result<Option<Labels>> {
    let Some(given) = fields.doc(name)? else { return Ok(None) };
    let mut labels = Labels::new();
    for (label, value) in given.fields() {
        let Some(value) = value.as_str() else {
            bail!(TypeMismatch, "a label in '{name}' must be a string, not {value}")
        };
        if labels.insert(label.to_owned(), value.to_owned()).is_some() {
            bail!(BadValue, "'{name}' gives the label '{label:.100}' twice");
        }
    }
    Ok(Some(labels))
}

pub fn write_labels(name: &str, labels: &Labels, reply: &mut Writer) {
    labels.iter().fold(reply.open_doc(name), |reply, (label, value)| reply.put(label.as_str(), value)).close();
}
