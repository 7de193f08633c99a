//! Which shard owns each key of a collection.
//!
//! A map is a persistent value: a clone is free and a change costs a logarithm, so a router can refresh a million
//! chunks while requests still use the version before.

use std::ops::Bound::{Excluded, Included, Unbounded};

use bytes::Bytes;
use imbl::OrdMap;
use stipple_document::{Key, KeyRange};

/// A shard's Raft group id.
pub type ShardId = u32;

/// The keys from `start` up to but not including `end`, and their owner. The last ends at `Key::max()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    pub start: &'a [u8],
    pub end: &'a [u8],
    pub shard: ShardId,
}

impl Span<'_> {
    pub fn range(&self) -> KeyRange {
        KeyRange { start: Key::from_bytes(self.start), end: Key::from_bytes(self.end) }
    }
}

/// The bytes of `Key::max()`.
pub(crate) const END: &[u8] = &[0xFF];

/// Chunks tile the key space from the empty key, so every key has exactly one owner.
#[derive(Clone, Debug, PartialEq)]
pub struct ChunkMap {
    chunks: OrdMap<Bytes, ShardId>,
    /// The chunks whose owner differs from the one before. Routing reads only these, so splits never slow it.
    runs: OrdMap<Bytes, ShardId>,
    chunk_counts: OrdMap<ShardId, usize>,
}

impl ChunkMap {
    /// One chunk that holds every key.
    pub fn new(shard: ShardId) -> Self {
        let chunks = OrdMap::unit(Bytes::new(), shard);
        Self { runs: chunks.clone(), chunks, chunk_counts: OrdMap::unit(shard, 1) }
    }

    pub fn owner(&self, key: &[u8]) -> ShardId {
        *floor(&self.runs, key).1
    }

    /// The shards that own a chunk, in id order, each with its number of chunks.
    pub fn shards(&self) -> impl ExactSizeIterator<Item = (ShardId, usize)> + '_ {
        self.chunk_counts.iter().map(|(shard, count)| (*shard, *count))
    }

    pub fn chunk_count_on(&self, shard: ShardId) -> usize {
        self.chunk_counts.get(&shard).copied().unwrap_or(0)
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// The chunk that holds `key`.
    pub fn chunk(&self, key: &[u8]) -> Span<'_> {
        spans_from(&self.chunks, key).next().expect("chunks tile the key space")
    }

    /// Every chunk, in key order.
    pub fn chunks(&self) -> impl Iterator<Item = Span<'_>> {
        self.chunks_from(&[])
    }

    /// The chunk that holds `key`, then all later ones.
    pub(crate) fn chunks_from(&self, key: &[u8]) -> impl Iterator<Item = Span<'_>> + use<'_> {
        spans_from(&self.chunks, key)
    }

    /// Cuts a range wherever its owner changes, in key order.
    pub fn owners<'a>(&'a self, range: &'a KeyRange) -> impl Iterator<Item = Span<'a>> {
        spans_from(&self.runs, &range.start)
            .map(|run| Span { start: run.start.max(&range.start), end: run.end.min(&range.end), shard: run.shard })
            .take_while(|span| span.start < span.end)
    }

    /// Starts a chunk at `start` if none does, and gives that chunk to `shard`.
    pub(crate) fn put(&mut self, start: Bytes, shard: ShardId) {
        *self.chunk_counts.entry(shard).or_insert(0) += 1;
        if let Some(former) = self.chunks.insert(start.clone(), shard) {
            self.chunk_counts[&former] -= 1;
            if self.chunk_counts[&former] == 0 {
                self.chunk_counts.remove(&former);
            }
        }
        let before = self.chunks.range::<_, [u8]>((Unbounded, Excluded(&start[..]))).next_back();
        let after = self.chunks.range::<_, [u8]>((Excluded(&start[..]), Unbounded)).next();
        let borders =
            [Some((&start, &shard, before.map(|(_, owner)| owner))), after.map(|(k, o)| (k, o, Some(&shard)))];
        for (key, owner, owner_before) in borders.into_iter().flatten() {
            if owner_before == Some(owner) {
                self.runs.remove(key);
            } else {
                self.runs.insert(key.clone(), *owner);
            }
        }
    }
}

fn floor<'a>(starts: &'a OrdMap<Bytes, ShardId>, key: &[u8]) -> (&'a Bytes, &'a ShardId) {
    starts.get_prev(key).expect("the first chunk starts at the empty key")
}

/// The span that holds `key`, then all later ones.
fn spans_from<'a>(starts: &'a OrdMap<Bytes, ShardId>, key: &[u8]) -> impl Iterator<Item = Span<'a>> + use<'a> {
    let first = &floor(starts, key).0[..];
    let mut rest = starts.range::<_, [u8]>((Included(first), Unbounded)).peekable();
    std::iter::from_fn(move || {
        let (start, shard) = rest.next()?;
        Some(Span { start, end: rest.peek().map_or(END, |(end, _)| &end[..]), shard: *shard })
    })
}
