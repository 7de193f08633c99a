//! One collection in the catalog: its record and its chunks.

use std::collections::BTreeSet;

use bytes::Bytes;
use stipple_document::{Doc, ShardKey};
use stipple_proto::RoutesUpdate;

use crate::chunk_map::ChunkMap;
use crate::format::{Migrate, Record, StoredCollection, Work};
use crate::shards::span_of;
use crate::{ShardId, Span};

#[derive(Clone, Debug)]
pub struct Collection {
    pub record: Record,
    pub chunks: ChunkMap,
}

impl Collection {
    pub fn restore(stored: StoredCollection) -> Self {
        Self { record: stored.record, chunks: ChunkMap::restore(stored.chunks) }
    }

    pub fn stored(&self) -> StoredCollection {
        StoredCollection { record: self.record.clone(), chunks: self.chunks.stored() }
    }

    pub fn id(&self) -> u64 {
        self.record.info.id
    }

    pub fn namespace(&self) -> &str {
        &self.record.info.namespace
    }

    pub fn is_sharded(&self) -> bool {
        !self.record.info.shard_key.is_empty()
    }

    pub fn has_spatial_key(&self) -> bool {
        let pattern = Some(&self.record.info.shard_key).filter(|pattern| !pattern.is_empty());
        pattern.is_some_and(|pattern| ShardKey::parse(Doc::trusted(pattern)).is_ok_and(|key| key.spatial().is_some()))
    }

    pub fn shard_version(&self, shard: ShardId) -> u64 {
        self.record.shard_versions.get(&shard).copied().unwrap_or(0)
    }

    /// Every shard that may have heard of the collection, even through a migration that was aborted.
    pub fn holders(&self) -> Vec<ShardId> {
        let shards = self.record.shard_versions.keys().chain(self.record.migrations.keys());
        shards.copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The undecided migration, if there is one.
    pub fn migration(&self) -> Option<&Migrate> {
        match &self.record.work {
            Some(Work::Migrate(migration)) => Some(migration),
            _ => None,
        }
    }

    /// The name that shards may still serve it under.
    pub fn former_namespace(&self) -> Option<&str> {
        match &self.record.work {
            Some(Work::Rename(rename)) => Some(&rename.from),
            _ => None,
        }
    }

    /// Whether it is temporary or in the trash, and so in no list of collections.
    pub fn is_hidden(&self) -> bool {
        self.record.temporary.is_some() || self.record.trashed.is_some()
    }

    /// A drop cannot be called off, so clients are to see nothing of such a collection.
    pub fn is_dropping(&self) -> bool {
        self.record.work == Some(Work::Drop(()))
    }

    /// Whether routes would mislead until the pending work is finished.
    pub fn is_in_flux(&self) -> bool {
        match &self.record.work {
            Some(Work::Define(define)) => !define.chunks.is_empty(),
            Some(Work::Drop(()) | Work::Rename(_)) => true,
            Some(Work::Migrate(_)) | None => false,
        }
    }

    /// What a router needs if it has version `known` of this collection, or nothing of it.
    pub fn routes(&self, known: Option<u64>) -> RoutesUpdate {
        let has_owners = known.is_some_and(|known| known >= self.record.owners_version);
        RoutesUpdate {
            collection: Some(self.record.info.clone()),
            version: self.record.version,
            runs: if has_owners { Vec::new() } else { Vec::clone(&self.chunks.runs) },
            chunk_counts: self.chunks.chunk_counts.clone().into_iter().collect(),
            shard_versions: self.record.shard_versions.clone().into_iter().collect(),
            created: false,
        }
    }

    pub(super) fn begin(&mut self, work: Work) {
        if let Work::Migrate(migration) = &work {
            self.record.migrations.extend([migration.donor, migration.recipient].map(|side| (side, migration.id)));
        }
        self.record.work = Some(work);
        self.record.work_version = self.record.version;
    }

    /// Makes the pending work take effect.
    pub(super) fn complete(&mut self) {
        let version = self.record.work_version;
        match self.record.work.take() {
            Some(Work::Define(define)) => {
                self.record.info.shard_key = define.shard_key;
                self.record.info.indexes = define.indexes;
                self.record.info.options = define.options;
                for chunk in define.chunks {
                    self.record.shard_versions.insert(chunk.shard, version);
                    self.chunks.split(std::slice::from_ref(&chunk.start));
                    let end = self.chunks.chunk(&chunk.start).end.to_vec();
                    self.assign(Span { start: &chunk.start, end: &end, shard: chunk.shard });
                }
            }
            Some(Work::Migrate(migration)) => {
                for span in migration.ranges.iter().map(|range| span_of(range, migration.recipient)) {
                    let is_donors = self.chunks.between(span.start, span.end).all(|run| run.shard == migration.donor);
                    assert!(is_donors, "only this migration changes ownership");
                    self.assign(span);
                }
                self.record.shard_versions.extend([migration.donor, migration.recipient].map(|side| (side, version)));
            }
            Some(Work::Rename(_)) => {
                self.record.shard_versions.extend(self.chunks.shards().map(|(shard, _)| (shard, version)));
            }
            Some(Work::Drop(())) | None => {}
        }
    }

    /// A split changes no ownership, so it is safe at any moment, however old the survey behind it.
    pub(super) fn split(&mut self, starts: &[Bytes]) {
        if self.is_sharded() {
            self.chunks.split(starts);
        }
    }

    fn assign(&mut self, span: Span) {
        self.chunks.assign(span);
        self.record.owners_version = self.record.version;
    }
}
