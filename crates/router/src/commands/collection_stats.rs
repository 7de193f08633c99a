//! `collStats`, and the measuring that every report of sizes shares. Counts and sizes are exact, and bytes on disk are
//! those of one replica.

use std::sync::Arc;

use futures_util::future::try_join_all;
use stipple_config::View;
use stipple_document::{Doc, Result, Value, ValueBuf, Writer, bail};
use stipple_proto::{CollectionInfo, StatsRequest, StatsResponse, shard_request};

use super::{Command, command, number};
use crate::Router;
use crate::cluster::{Collection, Setback, answer_of};
use crate::fields::Fields;
use crate::namespace::Namespace;
use crate::request::Request;
use crate::routing::{Aim, Attempt};

/// How many collections are measured at once.
const MEASURES_MAX: usize = 64;
/// In the order in which shards report them.
const TIERS: [&str; 3] = ["segments", "sharedBlobs", "ownBlobs"];

/// There is nothing more for `verbose` to tell.
pub static COLLECTION_STATS: Command =
    command!("collStats", Plain, collection_stats, Collection(CollStats), ["scale", "verbose"]);

pub struct Measured {
    pub collection: Arc<Collection>,
    /// From each shard that owns a chunk, in id order.
    pub answers: Vec<StatsResponse>,
}

impl Measured {
    /// Each shard's name and answer.
    pub fn shards(&self) -> impl Iterator<Item = (&str, &StatsResponse)> {
        let names = self.collection.routes.chunks.shards().map(|(shard, _)| &*self.collection.shard(shard).name);
        names.zip(&self.answers)
    }

    pub fn total(&self) -> StatsResponse {
        let mut total = StatsResponse::default();
        for answer in &self.answers {
            total.documents += answer.documents;
            total.bson_bytes += answer.bson_bytes;
            total.stored_bytes += answer.stored_bytes;
            total.journal_rows += answer.journal_rows;
            total.journal_bytes += answer.journal_bytes;
            total.history_since_micros = total.history_since_micros.max(answer.history_since_micros);
            total.tiers.resize(TIERS.len(), Default::default());
            for (total, tier) in total.tiers.iter_mut().zip(&answer.tiers) {
                total.files += tier.files;
                total.documents += tier.documents;
                total.bson_bytes += tier.bson_bytes;
                total.stored_bytes += tier.stored_bytes;
            }
            for index in &answer.indexes {
                match total.indexes.iter_mut().find(|known| known.name == index.name) {
                    Some(known) => (known.bytes, known.keys) = (known.bytes + index.bytes, known.keys + index.keys),
                    None => total.indexes.push(index.clone()),
                }
            }
        }
        total
    }
}

pub fn index_bytes(sizes: &StatsResponse) -> u64 {
    sizes.indexes.iter().map(|index| index.bytes).sum()
}

pub async fn measure(router: &Router, namespace: &Namespace) -> Result<Option<Measured>> {
    measure_with(router, namespace, false).await
}

/// Leaves out views, and those that have been dropped meanwhile.
pub async fn measure_all(router: &Router, collections: &[CollectionInfo]) -> Result<Vec<Measured>> {
    let stored = collections.iter().filter(|collection| View::of(collection).is_none());
    let namespaces = stored.map(|collection| Namespace::parse(&collection.namespace));
    let mut all = Vec::new();
    for some in namespaces.collect::<Result<Vec<_>>>()?.chunks(MEASURES_MAX) {
        all.extend(
            try_join_all(some.iter().map(|name| measure(router, name)).collect::<Vec<_>>())
                .await?
                .into_iter()
                .flatten(),
        );
    }
    Ok(all)
}

pub async fn measure_with(router: &Router, namespace: &Namespace, verifies: bool) -> Result<Option<Measured>> {
    let attempt = |Attempt { collection, has_fresh_routes, .. }| async move {
        let mut calls = Vec::new();
        for (shard, _) in collection.routes.chunks.shards() {
            let ownership_version = collection.routes.shard_version(shard);
            let stats = StatsRequest { collection: collection.id(), ownership_version, has_fresh_routes, verifies };
            let call = collection.shard(shard).call(shard_request::Kind::Stats(stats));
            calls.push(async move { Ok::<_, Setback>(answer_of!(shard_response::Stats, call.await?)?) });
        }
        Ok(Measured { answers: try_join_all(calls).await?, collection })
    };
    Aim::new(router, namespace, false).await?.persist(attempt).await
}

/// What sizes are to be divided by.
pub fn scale(fields: &Fields) -> Result<u64> {
    match fields.typed("scale", "a number", Value::to_f64)?.map_or(1, |scale| scale as u64) {
        0 => bail!(BadValue, "'scale' must be at least 1"),
        scale => Ok(scale),
    }
}

/// Files are written once and never reused, so none has free space. A migration leaves no orphans.
pub fn write_sizes(sizes: &StatsResponse, scale: u64, reply: &mut Writer) {
    let scale = scale.min(i32::MAX as u64);
    let scaled = |bytes: u64| number(bytes / scale);
    reply.put("size", scaled(sizes.bson_bytes)).put("count", number(sizes.documents));
    if let Some(mean) = sizes.bson_bytes.checked_div(sizes.documents) {
        reply.put("avgObjSize", number(mean));
    }
    reply.put("numOrphanDocs", 0).put("storageSize", scaled(sizes.stored_bytes));
    // Only a collection that does not exist has no index.
    if !sizes.indexes.is_empty() {
        reply.put("freeStorageSize", 0).put("capped", false).open_array("indexBuilds").close();
    }
    reply.put("nindexes", sizes.indexes.len() as i32).put("totalIndexSize", scaled(index_bytes(sizes)));
    sizes
        .indexes
        .iter()
        .fold(reply.open_doc("indexSizes"), |all, index| all.put(&index.name, scaled(index.bytes)))
        .close();
    reply.put("totalSize", scaled(sizes.stored_bytes + index_bytes(sizes))).put("scaleFactor", number(scale));
    if sizes.tiers.iter().skip(1).any(|blobs| blobs.files > 0) {
        reply.open_doc("tiers");
        for (name, tier) in TIERS.into_iter().zip(&sizes.tiers) {
            reply.open_doc(name).put("files", number(tier.files)).put("count", number(tier.documents));
            reply.put("size", scaled(tier.bson_bytes)).put("storageSize", scaled(tier.stored_bytes)).close();
        }
        reply.close();
    }
}

/// For a collection that keeps history, or has changes kept for a stream.
fn write_history(measured: &Measured, scale: u64, reply: &mut Writer) {
    let (total, options) = (measured.total(), &measured.collection.routes.collection.options);
    let seconds = Doc::or_empty(options).get("historySeconds");
    if seconds.is_none() && total.journal_rows == 0 {
        return;
    }
    reply.open_doc("history");
    if let Some(seconds) = seconds {
        reply.put("seconds", seconds).put("since", ValueBuf::date((total.history_since_micros / 1000) as i64));
    }
    reply.put("changes", number(total.journal_rows)).put("storageSize", number(total.journal_bytes / scale)).close();
}

async fn collection_stats(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (namespace, scale) = (request.namespace()?, scale(&request.fields)?);
    request.bare_flag("verbose")?;
    // Splits leave cached routes valid, but they change the counts of chunks.
    request.router.cluster.fresh(&namespace).await?;
    let measured = measure(request.router, &namespace).await?;
    write_sizes(
        &measured.as_ref().map(Measured::total).unwrap_or_default(),
        scale,
        reply.put("ns", namespace.as_str()),
    );
    let routes = measured.as_ref().map(|measured| &measured.collection.routes);
    let shard_key = routes.and_then(|routes| routes.shard_key.as_ref());
    measured.iter().for_each(|measured| write_history(measured, scale, reply));
    reply.put("sharded", shard_key.is_some());
    if let Some(key) = shard_key {
        reply.put("shardKey", key.pattern());
    }
    reply.put("nchunks", number(routes.map_or(0, |routes| routes.chunks.chunk_count()) as u64)).open_doc("shards");
    if let Some(measured) = &measured {
        let chunks = &measured.collection.routes.chunks;
        for ((name, sizes), (shard, chunk_count)) in measured.shards().zip(chunks.shards()) {
            write_sizes(sizes, scale, reply.open_doc(name));
            reply
                .put("nchunks", number(chunk_count as u64))
                .put("nruns", number(chunks.run_count_on(shard) as u64))
                .close();
        }
    }
    reply.close();
    Ok(())
}
