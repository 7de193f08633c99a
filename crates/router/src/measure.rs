//! Asks a collection's shards for its sizes. Counts and sizes are exact, and bytes on disk are those of one replica.

use std::sync::Arc;

use futures_util::future::try_join_all;
use stipple_config::View;
use stipple_document::Result;
use stipple_proto::{CollectionInfo, StatsRequest, StatsResponse, shard_request};

use crate::Router;
use crate::cluster::{Collection, Setback, answer_of};
use crate::namespace::Namespace;
use crate::routing::{Aim, Attempt};

/// How many collections are measured at once.
const MEASURES_MAX: usize = 64;
/// In the order in which shards report them.
pub const TIERS: [&str; 3] = ["segments", "sharedBlobs", "ownBlobs"];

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
