//! `enableSharding`, `shardCollection`, `presplit`, `split`, `moveChunk` and `listShards`. The config server checks
//! keys and bounds, and does the work.

use std::time::Duration;

use futures_util::future::join_all;
use stipple_access::{Action, Target};
use stipple_document::namespace::check_database;
use stipple_document::{Doc, Result, Series, ShardKey, Writer, bail, location};
use stipple_proto::config_request::Kind;
use stipple_proto::{
    ChunkSelector, CreateCollection, EnableSharding, GroupMember, Members, MoveChunk, Presplit, ShardCollection,
    ShardRequest, SplitChunk, UsageRequest, chunk_selector, shard_request, split_chunk,
};

use super::create::series;
use super::{Command, command};
use crate::access::Topic;
use crate::fields::Fields;
use crate::namespace::Namespace;
use crate::request::Request;

/// A shard with no leader is listed without one, rather than holding up the list.
const LEADER_PATIENCE: Duration = Duration::from_millis(200);

pub static ENABLE: Command = command!("enableSharding", Admin, enable, Contents, ["primaryShard"]);
pub static SHARD_COLLECTION: Command = command!(
    "shardCollection", Admin, shard_collection, Whole(EnableSharding), ["key", "chunkSize", "unique", "timeseries"],
    lacks "numInitialChunks", "presplitHashedZones", "collation",
);
pub static PRESPLIT: Command = command!("presplit", Admin, presplit, Whole(EnableSharding), ["sample", "documents"]);
pub static SPLIT: Command = command!("split", Admin, split, Whole(SplitChunk), ["middle", "find", "bounds"]);
/// Every move waits for a majority and ends with the donor's rows deleted, whatever the two `_` options say.
pub static MOVE_CHUNK: Command = command!(
    "moveChunk",
    Admin,
    move_chunk,
    Whole(MoveChunk),
    ["find", "bounds", "to", "_waitForDelete", "_secondaryThrottle", "forceJumbo"]
);
pub static LIST_SHARDS: Command = command!("listShards", Admin, list_shards, Cluster(ListShards), [], lacks "filter");

async fn enable(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let database = request.subject_name()?;
    check_database(database)?;
    request.authority.demand(Target::Database(database), Action::EnableSharding)?;
    request.announce(Topic::Commands).await;
    let primary_shard = request.fields.text("primaryShard")?.unwrap_or_default().to_owned();
    request
        .router
        .cluster
        .config(Kind::EnableSharding(EnableSharding { database: database.into(), primary_shard }))
        .await?;
    Ok(())
}

async fn shard_collection(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let namespace = request.whole_namespace()?;
    namespace.check_creatable()?;
    let shard_key = request.copy(request.fields.required("key", Fields::doc)?);
    let chunk_bytes_max = super::balancer::chunk_bytes(&request.fields, "chunkSize")?.unwrap_or(0);
    let shard = ShardCollection {
        namespace: namespace.to_string(),
        shard_key,
        chunk_bytes_max,
        unique: request.fields.flag("unique")?,
    };
    if let Some(given) = request.fields.doc(Series::OPTION)? {
        create_series(request, &namespace, given, &shard).await?;
    }
    request.router.cluster.config(Kind::ShardCollection(shard)).await?;
    request.router.cluster.forget(&namespace);
    reply.put("collectionsharded", namespace.as_str());
    Ok(())
}

/// Unless it exists. A bad key must not leave a new, empty collection behind.
async fn create_series(request: &Request<'_>, name: &Namespace, given: Doc<'_>, shard: &ShardCollection) -> Result<()> {
    let (wanted, mut options) = (series::definition(given)?, Writer::new());
    options.put(Series::OPTION, wanted.as_doc());
    let (options, request_id) = (options.into_buffer(), request.router.host.random());
    let key = ShardKey::parse(Doc::trusted(&shard.shard_key))?;
    stipple_config::series::check_key(&Series::of(&options).expect("it has a time field"), &key, shard.unique)?;
    let create = CreateCollection { request_id, options: options.into(), ..CreateCollection::default() };
    let (collection, _) = request.router.cluster.create_with(name, create).await?;
    if Series::option_in(&collection.routes.collection.options).map(Doc::as_bytes) != Some(wanted.as_bytes()) {
        bail!(InvalidOptions, "'timeseries' must match the options of {name}, which exists");
    }
    Ok(())
}

async fn presplit(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let mut sample = Vec::new();
    for given in request.fields.required("sample", Fields::array)?.values() {
        match location::pair(given) {
            Some(point) if point.x.is_finite() && point.y.is_finite() => sample.extend([point.x, point.y]),
            _ => bail!(BadValue, "a location in 'sample' must be a pair of finite numbers, not {given}"),
        }
    }
    let (namespace, documents) = (request.whole_namespace()?, request.fields.required("documents", Fields::count)?);
    let request_id = request.router.host.random();
    let presplit = Presplit { namespace: namespace.to_string(), request_id, sample, documents };
    request.router.cluster.config(Kind::Presplit(presplit)).await?;
    // A shard would send the first batch back, but only after it had been cut up and sent.
    request.router.cluster.forget(&namespace);
    Ok(())
}

async fn split(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let at = match (request.fields.doc("middle")?, chunk(request)?) {
        (Some(middle), None) => split_chunk::At::Middle(request.copy(middle)),
        (None, Some(chunk)) => split_chunk::At::Chunk(chunk),
        _ => bail!(InvalidOptions, "split needs exactly one of 'middle', 'find' and 'bounds'"),
    };
    let namespace = request.whole_namespace()?.to_string();
    let split = SplitChunk { namespace, request_id: request.router.host.random(), at: Some(at) };
    request.router.cluster.config(Kind::SplitChunk(split)).await?;
    Ok(())
}

async fn move_chunk(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let chunk @ Some(_) = chunk(request)? else { bail!(InvalidOptions, "moveChunk needs 'find' or 'bounds'") };
    let to = request.fields.required("to", Fields::text)?.to_owned();
    let namespace = request.whole_namespace()?.to_string();
    let clock = &request.router.host.clock;
    let begun = clock.monotonic();
    request.router.cluster.config(Kind::MoveChunk(MoveChunk { namespace, chunk, to })).await?;
    reply.put("millis", super::number((clock.monotonic() - begun).as_millis() as u64));
    Ok(())
}

fn chunk(request: &Request) -> Result<Option<ChunkSelector>> {
    let kind = match (request.fields.doc("find")?, request.fields.array("bounds")?) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => bail!(InvalidOptions, "'find' and 'bounds' cannot be given together"),
        (Some(find), None) => chunk_selector::Kind::Find(request.copy(find)),
        (None, Some(bounds)) => {
            let bounds: Vec<_> = bounds.values().take(3).map(|bound| bound.as_doc()).collect();
            let [Some(min), Some(max)] = bounds[..] else {
                bail!(BadValue, "'bounds' must be an array of two objects")
            };
            let mut selector = Writer::new();
            selector.put("min", min).put("max", max);
            chunk_selector::Kind::Bounds(selector.into_buffer().into())
        }
    };
    Ok(Some(ChunkSelector { kind: Some(kind) }))
}

async fn list_shards(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let cluster = &request.router.cluster;
    let mut members = cluster.members().await?;
    let mut probes = Vec::new();
    members.groups.retain(|group| {
        let Some(shard) = cluster.known_shard(group.id) else { return false };
        let probe = ShardRequest { kind: Some(shard_request::Kind::Usage(UsageRequest::default())) };
        probes.push(shard.client.call_within(probe, LEADER_PATIENCE));
        true
    });
    let node = |id: u64| members.nodes.iter().find(|node| node.id == id);
    reply.open_array("shards");
    for (group, probe) in members.groups.iter().zip(join_all(probes).await) {
        describe_shard(&members, group, reply.push_doc());
        if let Some(leader) = probe.ok().and_then(|probe| node(probe.node)) {
            reply.put("leader", &leader.name);
        }
        reply.close();
    }
    reply.close();
    Ok(())
}

/// The fields that `listShards` and `config.shards` share.
pub fn describe_shard(members: &Members, shard: &GroupMember, entry: &mut Writer) {
    let nodes = shard.nodes.iter().filter_map(|&id| members.nodes.iter().find(|node| node.id == id));
    let hosts: Vec<&str> = nodes
        .map(|node| if node.peer_address.is_empty() { &*node.client_address } else { &*node.peer_address })
        .collect();
    entry.put("_id", &shard.name).put("host", format!("{}/{}", shard.name, hosts.join(","))).put("state", 1);
    if shard.draining {
        entry.put("draining", true);
    }
    if !shard.zones.is_empty() {
        shard.zones.iter().fold(entry.open_array("tags"), Writer::push).close();
    }
}
