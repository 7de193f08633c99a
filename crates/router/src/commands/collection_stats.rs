//! `collStats`, and the form that it shares with `$collStats`.

use stipple_document::{Doc, Result, Value, ValueBuf, Writer, bail};
use stipple_proto::StatsResponse;

use super::{Command, command, number};
use crate::fields::Fields;
use crate::measure::{Measured, TIERS, index_bytes, measure};
use crate::request::Request;

/// There is nothing more for `verbose` to tell.
pub static COLLECTION_STATS: Command =
    command!("collStats", Plain, collection_stats, Collection(CollStats), ["scale", "verbose"]);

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
