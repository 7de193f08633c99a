//! `collStats`: exact counts and sizes, in all and for each shard. Bytes on disk are those of one replica.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use stipple_document::{Result, Writer, bail};
use stipple_proto::{StatsRequest, StatsResponse, shard_request};

use super::{Command, command, number};
use crate::Router;
use crate::cluster::{Collection, Setback, answer_of};
use crate::namespace::Namespace;
use crate::request::Request;
use crate::routing::Aim;

pub static COLLECTION_STATS: Command = command!("collStats", Plain, collection_stats, ["scale"], lacks "verbose");

#[derive(Default)]
pub struct Sizes {
    pub documents: u64,
    bson_bytes: u64,
    stored_bytes: u64,
    index_bytes: BTreeMap<String, u64>,
}

impl Sizes {
    pub fn add(&mut self, shard: &StatsResponse) {
        self.documents += shard.documents;
        self.bson_bytes += shard.bson_bytes;
        self.stored_bytes += shard.stored_bytes;
        for index in &shard.indexes {
            *self.index_bytes.entry(index.name.clone()).or_default() += index.bytes;
        }
    }

    pub fn disk_bytes(&self) -> u64 {
        self.stored_bytes + self.index_bytes.values().sum::<u64>()
    }

    fn write(&self, chunks: usize, scale: u64, reply: &mut Writer) {
        let scaled = |bytes: u64| number(bytes / scale);
        reply.put("count", number(self.documents)).put("size", scaled(self.bson_bytes));
        reply.put("avgObjSize", number(self.bson_bytes.checked_div(self.documents).unwrap_or(0)));
        reply.put("storageSize", scaled(self.stored_bytes)).put("totalSize", scaled(self.disk_bytes()));
        reply.put("totalIndexSize", scaled(self.index_bytes.values().sum())).open_doc("indexSizes");
        for (name, &bytes) in &self.index_bytes {
            reply.put(name, scaled(bytes));
        }
        reply.close().put("nindexes", self.index_bytes.len() as i32).put("nchunks", number(chunks as u64));
    }
}

/// The answer of each shard that owns a chunk, in id order.
pub async fn measure(router: &Router, namespace: &Namespace) -> Result<Option<(Arc<Collection>, Vec<StatsResponse>)>> {
    Aim::new(router, namespace, false).await?.persist(measure_once).await
}

async fn measure_once(
    collection: Arc<Collection>,
    has_fresh_routes: bool,
) -> Result<(Arc<Collection>, Vec<StatsResponse>), Setback> {
    let mut calls = Vec::new();
    for (shard, _) in collection.routes.chunks.shards() {
        let stats = StatsRequest {
            collection: collection.id(),
            ownership_version: collection.routes.shard_version(shard),
            has_fresh_routes,
        };
        let call = collection.shard(shard).call(shard_request::Kind::Stats(stats));
        calls.push(async move { Ok::<_, Setback>(answer_of!(shard_response::Stats, call.await?)?) });
    }
    Ok((collection, try_join_all(calls).await?))
}

async fn collection_stats(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let namespace = request.namespace()?;
    let scale @ 1.. = request.fields.count("scale")?.unwrap_or(1) else {
        bail!(BadValue, "'scale' must be at least 1")
    };
    // Splits leave cached routes valid, but they change the counts of chunks.
    request.router.cluster.fresh(&namespace).await?;
    let measured = measure(request.router, &namespace).await?;
    let (mut total, mut chunks_total, mut shard_key) = (Sizes::default(), 0, None);
    reply.put("ns", namespace.as_str()).open_doc("shards");
    if let Some((collection, answers)) = &measured {
        shard_key = collection.routes.shard_key.as_ref();
        for ((shard, chunks), answer) in collection.routes.chunks.shards().zip(answers) {
            let mut sizes = Sizes::default();
            sizes.add(answer);
            sizes.write(chunks, scale, reply.open_doc(&*collection.shard(shard).name));
            reply.put("nruns", number(collection.routes.chunks.run_count_on(shard) as u64)).close();
            total.add(answer);
            chunks_total += chunks;
        }
    }
    total.write(chunks_total, scale, reply.close().put("sharded", shard_key.is_some()));
    if let Some(key) = shard_key {
        reply.put("shardKey", key.pattern());
    }
    reply.put("scaleFactor", number(scale));
    Ok(())
}
