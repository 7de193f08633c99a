//! The balancer's switch, and a collection's chunk size.

use stipple_document::{Result, Value, Writer, bail};
use stipple_proto::config_request::Kind;
use stipple_proto::{BalancerStatus, ControlBalancer, SetChunkSize};

use super::{Command, command};
use crate::cluster::answer_of;
use crate::fields::Fields;
use crate::request::Request;

const MEGABYTE: f64 = (1 << 20) as f64;
const CHUNK_MEGABYTES_MAX: f64 = 1024.0;

pub static START: Command = command!("balancerStart", Admin, start, Cluster(ControlBalancer), []);
pub static STOP: Command = command!("balancerStop", Admin, stop, Cluster(ControlBalancer), []);
pub static STATUS: Command = command!("balancerStatus", Admin, status, Cluster(ListShards), []);
pub static COLLECTION_STATUS: Command =
    command!("balancerCollectionStatus", Admin, collection_status, Whole(CollStats), []);
pub static CONFIGURE: Command = command!(
    "configureCollectionBalancing", Admin, configure, Whole(SplitChunk), ["chunkSize"],
    lacks "defragmentCollection", "enableAutoMerger",
);

async fn start(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    control(request, Some(true), String::new()).await.map(drop)
}

async fn stop(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    control(request, Some(false), String::new()).await.map(drop)
}

async fn status(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let status = control(request, None, String::new()).await?;
    reply.put("mode", if status.enabled { "full" } else { "off" }).put("inBalancerRound", status.migrating);
    reply.put("numBalancerRounds", status.rounds as i64);
    Ok(())
}

async fn collection_status(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.put("balancerCompliant", control(request, None, request.whole_namespace()?.to_string()).await?.compliant);
    Ok(())
}

async fn control(request: &Request<'_>, enabled: Option<bool>, namespace: String) -> Result<BalancerStatus> {
    let answer = request.router.cluster.config(Kind::ControlBalancer(ControlBalancer { enabled, namespace })).await?;
    answer_of!(config_response::Balancer, answer)
}

async fn configure(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let chunk_bytes_max = request.fields.required("chunkSize", chunk_bytes)?;
    let namespace = request.whole_namespace()?.to_string();
    request.router.cluster.config(Kind::SetChunkSize(SetChunkSize { namespace, chunk_bytes_max })).await?;
    Ok(())
}

/// Reads a size in megabytes, which may be a fraction. Zero stands for the default.
pub fn chunk_bytes(fields: &Fields, name: &str) -> Result<Option<u64>> {
    let Some(megabytes) = fields.typed(name, "a number", Value::to_f64)? else { return Ok(None) };
    if !(0.0..=CHUNK_MEGABYTES_MAX).contains(&megabytes) {
        bail!(InvalidOptions, "'{name}' must be from 0 to {CHUNK_MEGABYTES_MAX} megabytes, not {megabytes}");
    }
    Ok(Some((megabytes * MEGABYTE).ceil() as u64))
}
