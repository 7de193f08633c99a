//! What a router caches about one collection, and how it refreshes it.

use std::collections::BTreeMap;

use stipple_document::{Doc, IndexSpec, Result, ShardKey, bail};
use stipple_proto::{CollectionInfo, GetRoutes, RoutesUpdate};

use crate::{Owners, ShardId};

/// One version of a collection's place in the cluster. It may be out of date, and a shard says so when it matters.
#[derive(Clone, Debug)]
pub struct Routes {
    /// Shards' refusals keep only the id, the shard key and the owners fresh: refresh before reading the rest.
    pub collection: CollectionInfo,
    /// `None` for an unsharded collection, which is one chunk on its database's primary shard.
    pub shard_key: Option<ShardKey>,
    pub chunks: Owners,
    /// Of two `Routes` for one collection id, the one with the higher version is the newer.
    pub version: u64,
    shard_versions: BTreeMap<ShardId, u64>,
}

impl Routes {
    /// The request for what changed since `known`.
    pub fn request(namespace: &str, known: Option<&Routes>) -> GetRoutes {
        let (collection_id, version) = known.map_or((0, 0), |known| (known.collection.id, known.version));
        GetRoutes { namespace: namespace.to_owned(), collection_id, version }
    }

    /// Applies an answer to the `known` that its request was made from; pass `None` with the answer to any other
    /// request. Returns `None` if the namespace has no collection.
    pub fn updated(known: Option<&Routes>, update: RoutesUpdate) -> Result<Option<Routes>> {
        let Some(collection) = update.collection else { return Ok(None) };
        let runs = match known.filter(|known| known.collection.id == collection.id) {
            _ if !update.runs.is_empty() => update.runs.into(),
            Some(known) => known.chunks.runs.clone(),
            None => bail!(InternalError, "the routes of {} name no owner", collection.namespace),
        };
        let chunks = Owners { runs, chunk_counts: update.chunk_counts.into_iter().collect() };
        let shard_key = shard_key(&collection)?;
        let shard_versions = update.shard_versions.into_iter().collect();
        Ok(Some(Routes { collection, shard_key, chunks, version: update.version, shard_versions }))
    }

    pub fn indexes(&self) -> Result<Vec<IndexSpec>> {
        indexes(&self.collection)
    }

    /// The ownership version to send with a request to `shard`.
    pub fn shard_version(&self, shard: ShardId) -> u64 {
        self.shard_versions.get(&shard).copied().unwrap_or(0)
    }
}

pub(crate) fn shard_key(collection: &CollectionInfo) -> Result<Option<ShardKey>> {
    let Some(pattern) = Doc::optional(&collection.shard_key) else { return Ok(None) };
    Ok(Some(ShardKey::parse(pattern)?.under(&indexes(collection)?)))
}

pub(crate) fn indexes(collection: &CollectionInfo) -> Result<Vec<IndexSpec>> {
    collection.indexes.iter().map(|index| IndexSpec::parse(Doc::trusted(index))).collect()
}
