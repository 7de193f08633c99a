//! One collection in the catalog: its record, its chunks, and enough history to refresh a router cheaply.

use std::collections::BTreeSet;

use bytes::Bytes;
use imbl::Vector;
use stipple_proto::{ChunkStart, RoutesUpdate};

use crate::chunk_map::END;
use crate::format::{Migrate, Record, StoredCollection, Work};
use crate::{ChunkMap, ShardId, Span};

/// A router that is further behind than this many chunk changes gets the whole map.
pub const HISTORY_CHUNKS_MAX: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct Collection {
    pub record: Record,
    pub chunks: ChunkMap,
    /// The start of each chunk that changed after `history_version`, with the version of the change. It is not stored.
    history: Vector<(u64, Bytes)>,
    history_version: u64,
}

impl Collection {
    pub fn restore(stored: StoredCollection) -> Self {
        let mut chunks = ChunkMap::new(0);
        stored.chunks.into_iter().for_each(|chunk| chunks.put(chunk.start, chunk.shard));
        Self { history_version: stored.record.version, record: stored.record, chunks, history: Vector::new() }
    }

    pub fn stored(&self) -> StoredCollection {
        StoredCollection { record: self.record.clone(), chunks: self.chunks.chunks().map(chunk_start).collect() }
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

    /// Whether routes would mislead until the pending work is finished.
    pub fn is_in_flux(&self) -> bool {
        match &self.record.work {
            Some(Work::Define(define)) => !define.chunks.is_empty(),
            Some(Work::Drop(()) | Work::Retire(_)) => true,
            Some(Work::Migrate(_)) | None => false,
        }
    }

    /// What a router needs if it has version `known` of this collection, or nothing of it.
    pub fn routes(&self, known: Option<u64>) -> RoutesUpdate {
        let chunks = match known.filter(|known| *known >= self.history_version) {
            Some(known) => {
                let changed = self.history.iter().rev().take_while(|(version, _)| *version > known);
                changed.map(|(_, start)| ChunkStart { start: start.clone(), shard: self.chunks.owner(start) }).collect()
            }
            None => self.chunks.chunks().map(chunk_start).collect(),
        };
        RoutesUpdate {
            collection: Some(self.record.info.clone()),
            version: self.record.version,
            chunks,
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
                for chunk in define.chunks {
                    self.record.shard_versions.insert(chunk.shard, version);
                    self.put(chunk.start, chunk.shard);
                }
            }
            Some(Work::Migrate(migration)) => {
                // The chunks are found now, because they may have split since the migration began.
                let before = self.chunks.clone();
                for range in &migration.ranges {
                    let end = if range.end.is_empty() { END } else { &range.end };
                    for chunk in before.chunks_from(&range.start).take_while(|chunk| chunk.start < end) {
                        assert_eq!(chunk.shard, migration.donor, "only this migration changes ownership");
                        self.put(Bytes::copy_from_slice(chunk.start), migration.recipient);
                    }
                }
                self.record.shard_versions.extend([migration.donor, migration.recipient].map(|side| (side, version)));
            }
            Some(Work::Drop(()) | Work::Retire(_)) | None => {}
        }
    }

    /// A split changes no ownership, so it is safe at any moment, however old the survey behind it.
    pub(super) fn split(&mut self, start: &[u8]) {
        let chunk = self.chunks.chunk(start);
        if self.is_sharded() && chunk.start != start && start < END {
            self.put(Bytes::copy_from_slice(start), chunk.shard);
        }
    }

    fn put(&mut self, start: Bytes, shard: ShardId) {
        self.chunks.put(start.clone(), shard);
        self.history.push_back((self.record.version, start));
        if self.history.len() > HISTORY_CHUNKS_MAX {
            self.history_version = self.history.pop_front().expect("the history is full").0;
        }
    }
}

fn chunk_start(chunk: Span) -> ChunkStart {
    ChunkStart { start: Bytes::copy_from_slice(chunk.start), shard: chunk.shard }
}
