//! `fsync`. An acknowledged write is already safe in the log, so this only brings the data files up to date.

use futures_util::future::try_join_all;
use stipple_document::{Result, Writer};
use stipple_proto::{FlushRequest, shard_request};

use super::{Command, command};
use crate::cluster::Setback;
use crate::request::Request;

pub static FSYNC: Command = command!("fsync", Admin, fsync, Cluster(Fsync), ["async"], lacks "lock");

async fn fsync(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let cluster = &request.router.cluster;
    let members = cluster.members().await?;
    let shards: Vec<_> = members.groups.iter().filter_map(|group| cluster.known_shard(group.id)).collect();
    let flushes = shards.iter().map(|shard| shard.call(shard_request::Kind::Flush(FlushRequest {})));
    try_join_all(flushes).await.map(drop).map_err(Setback::into_error)
}
