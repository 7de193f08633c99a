//! Requests that list, split and move chunks by hand, set their size, and start or stop the balancer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use stipple_document::{Doc, Key, ShardKey, Value, bail};
use stipple_proto::{
    BalancerStatus, ChunkList, ChunkSelector, ChunkStart, ControlBalancer, KeyRange, ListChunks, MoveChunk,
    SetChunkSize, SplitChunk, chunk_selector, split_chunk,
};

use crate::balancer::PAGE_CHUNKS_MAX;
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::format::{Change, Migrate, Receipt, Split};
use crate::leader::{Leader, Turn};
use crate::routes::shard_key;
use crate::shards::{PATIENCE, wire_range};
use crate::{ShardId, Span};

const CHUNK_BYTES_DEFAULT: u64 = 1 << 20;
const CHUNK_BYTES_MIN: u64 = 1 << 10;
const CHUNK_BYTES_MAX: u64 = 1 << 30;
/// A failover on either side aborts a migration, and the next attempt usually succeeds.
const MOVE_ATTEMPTS: u32 = 3;
/// A chunk is cut into about this many pieces to find its middle.
const MIDDLE_PIECES: u64 = 32;
/// A list of chunks ends with the key that takes it past this.
const LISTED_KEY_BYTES_MAX: usize = 256 << 10;

impl Leader {
    pub fn list_chunks(&self, request: ListChunks) -> Result<ChunkList> {
        let catalog = self.catalog()?;
        let Some(collection) = catalog.collection(request.collection_id) else { return Ok(ChunkList::default()) };
        let (mut list, mut key_bytes) = (ChunkList { version: collection.record.version, ..Default::default() }, 0);
        for chunk in collection.chunks.chunks_from(&request.start) {
            let start = Bytes::copy_from_slice(chunk.start);
            if key_bytes > LISTED_KEY_BYTES_MAX {
                list.rest = Some(start);
                break;
            }
            key_bytes += start.len();
            list.chunks.push(ChunkStart { start, shard: chunk.shard });
        }
        Ok(list)
    }

    pub async fn sharded(&self, namespace: &str) -> Result<(Turn, Arc<Collection>, ShardKey)> {
        let (turn, found) = self.turn(namespace).await?;
        let (collection, key) = require_sharded(namespace, found)?;
        Ok((turn, collection, key))
    }

    pub async fn set_chunk_size(self, request: SetChunkSize) -> Result<()> {
        let chunk_bytes_max = chunk_bytes_max(request.chunk_bytes_max)?;
        let _turn = self.sharded(&request.namespace).await?;
        self.commit(Change::SetChunkSize(SetChunkSize { chunk_bytes_max, ..request })).await
    }

    pub async fn split_chunk(self, request: SplitChunk) -> Result<()> {
        let (_turn, collection, key) = self.sharded(&request.namespace).await?;
        if self.catalog()?.receipt(request.request_id).is_some() {
            return Ok(());
        }
        let start = match &request.at {
            Some(split_chunk::At::Middle(middle)) => {
                let middle = Doc::storable(middle)?;
                let bound = key.bound(middle)?;
                if bound == Key::MIN || bound == Key::max() {
                    bail!(BadValue, "cannot split at {middle}, which is an end of the key space");
                }
                Bytes::copy_from_slice(&bound)
            }
            Some(split_chunk::At::Chunk(chunk)) => self.middle(&collection, select(&collection, &key, chunk)?).await?,
            None => bail!(BadValue, "split needs one of middle, find and bounds"),
        };
        let split = Change::Split(Split { collection: collection.id(), starts: vec![start] });
        self.commit_once(split, Some(Receipt::of(request.request_id))).await
    }

    async fn middle(&self, collection: &Collection, chunk: Span<'_>) -> Result<Bytes> {
        let whole = self.survey(collection, &[chunk], u64::MAX, 1).await?.pieces;
        let total: u64 = whole.iter().map(|piece| piece.bson_bytes).sum();
        let pieces = self.survey(collection, &[chunk], total / MIDDLE_PIECES + 1, PAGE_CHUNKS_MAX).await?.pieces;
        let cuts = pieces.into_iter().scan(0, |below, piece| {
            let distance = (total / 2).abs_diff(*below);
            *below += piece.bson_bytes;
            Some((distance, piece.start))
        });
        match cuts.skip(1).min() {
            Some((_, start)) => Ok(start),
            None => bail!(CannotSplit, "the chunk holds fewer than two distinct keys"),
        }
    }

    pub async fn move_chunk(self, request: MoveChunk) -> Result<()> {
        let (_turn, collection, key) = self.sharded(&request.namespace).await?;
        let recipient = shard_named(&*self.catalog()?, &request.to)?;
        let chunk = select(&collection, &key, &request.chunk.unwrap_or_default())?;
        if chunk.shard == recipient {
            return Ok(());
        }
        open_shard_named(&*self.catalog()?, &request.to)?;
        let shares = self.shares(&*self.catalog()?, &collection);
        if let Some(share) = shares.iter().find(|it| it.forbids(&chunk.range(), recipient)) {
            bail!(IllegalOperation, "the chunk is {}, so {} cannot hold it", share.describe(), request.to);
        }
        if self.usage(recipient, PATIENCE).await.is_some_and(|usage| !usage.short_nodes.is_empty()) {
            bail!(OutOfDiskSpace, "{} is short of disk, so it takes no chunk; free some space there first", request.to);
        }
        self.insist_on_move(collection.id(), chunk.shard, recipient, vec![wire_range(chunk)]).await
    }

    /// Migrates whole chunks of the donor's for a request that holds the collection's turn.
    pub async fn insist_on_move(
        &self,
        id: u64,
        donor: ShardId,
        recipient: ShardId,
        ranges: Vec<KeyRange>,
    ) -> Result<()> {
        let migration = Migrate { donor, recipient, ranges, ..Migrate::default() };
        for _ in 0..MOVE_ATTEMPTS {
            if self.migrate(&*self.collection(id)?, migration.clone()).await? {
                return Ok(());
            }
        }
        bail!(OperationFailed, "the migration was aborted {MOVE_ATTEMPTS} times; see the log")
    }

    pub async fn control_balancer(self, request: ControlBalancer) -> Result<BalancerStatus> {
        let is_balancing = |found: &&Arc<Collection>| found.migration().is_some_and(|migration| migration.balancing);
        if let Some(enabled) = request.enabled {
            self.commit(Change::EnableBalancer(enabled)).await?;
        }
        if request.enabled == Some(false) {
            // After that entry the balancer begins no migration, so these are the last.
            let ids: Vec<_> = self.catalog()?.migrating().filter(is_balancing).map(|found| found.id()).collect();
            for id in ids {
                self.turn_of(id).await?;
            }
        }
        let compliant = match request.namespace.as_str() {
            "" => false,
            name => self.is_settled(&require_sharded(name, self.catalog()?.undropped(name).cloned())?.0).await?,
        };
        let catalog = self.catalog()?;
        let rounds = self.server.rounds.load(Relaxed);
        let migrating = catalog.migrating().any(|found| is_balancing(&found));
        Ok(BalancerStatus { enabled: !catalog.balancer_stopped, migrating, rounds, compliant })
    }
}

fn require_sharded(namespace: &str, found: Option<Arc<Collection>>) -> Result<(Arc<Collection>, ShardKey)> {
    let Some(collection) = found else { bail!(NamespaceNotFound, "collection {namespace} does not exist") };
    match shard_key(&collection.record.info)? {
        Some(key) => Ok((collection, key)),
        None => bail!(NamespaceNotSharded, "collection {namespace} is not sharded"),
    }
}

/// Zero stands for the default.
pub fn chunk_bytes_max(given: u64) -> Result<u64> {
    match given {
        0 => Ok(CHUNK_BYTES_DEFAULT),
        CHUNK_BYTES_MIN..=CHUNK_BYTES_MAX => Ok(given),
        _ => bail!(InvalidOptions, "a chunk size lies between 1 KB and 1 GB, and {given} bytes does not"),
    }
}

pub fn shard_named(catalog: &Catalog, name: &str) -> Result<ShardId> {
    match catalog.shards().find(|shard| shard.name == name) {
        Some(shard) => Ok(shard.id),
        None => bail!(ShardNotFound, "there is no shard named {name:?}"),
    }
}

/// For a shard that is to be given data.
pub fn open_shard_named(catalog: &Catalog, name: &str) -> Result<ShardId> {
    let shard = shard_named(catalog, name)?;
    if catalog.is_closed(shard) {
        bail!(IllegalOperation, "{name} is being removed, so it takes no more data");
    }
    Ok(shard)
}

fn select<'a>(collection: &'a Collection, key: &ShardKey, selector: &ChunkSelector) -> Result<Span<'a>> {
    match &selector.kind {
        Some(chunk_selector::Kind::Find(find)) => Ok(collection.chunks.chunk(&key.found(Doc::storable(find)?)?)),
        Some(chunk_selector::Kind::Bounds(bounds)) => {
            let bounds = Doc::storable(bounds)?;
            let [Some(min), Some(max)] = ["min", "max"].map(|name| bounds.get(name).and_then(Value::as_doc)) else {
                bail!(BadValue, "bounds must be two documents");
            };
            let (start, end) = (key.bound(min)?, key.bound(max)?);
            let chunk = collection.chunks.chunk(&start);
            if chunk.start != &*start || chunk.end != &*end {
                bail!(BadValue, "no chunk of {} runs from {min} to {max}", collection.namespace());
            }
            Ok(chunk)
        }
        None => bail!(BadValue, "a chunk is named by find or by bounds"),
    }
}
