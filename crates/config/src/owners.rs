//! Which shard owns each key of a collection. It holds only the keys at which the owner changes, so no number of
//! splits makes it larger or slower.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use stipple_document::{Key, KeyRange};
use stipple_proto::ChunkStart;

/// A shard's Raft group id.
pub type ShardId = u32;

pub(crate) const END: &[u8] = stipple_proto::KeyRange::END;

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

/// A clone is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Owners {
    /// They tile the key space from the empty key, so every key has exactly one owner. Neighbours differ in theirs.
    pub(crate) runs: Arc<Vec<ChunkStart>>,
    /// Only the shards that have some.
    pub(crate) chunk_counts: BTreeMap<ShardId, u64>,
}

impl Owners {
    #[inline]
    pub fn owner(&self, key: &[u8]) -> ShardId {
        self.runs[self.run_of(key)].shard
    }

    /// The shards that own a chunk, in id order, each with its number of chunks.
    pub fn shards(&self) -> impl ExactSizeIterator<Item = (ShardId, usize)> + '_ {
        self.chunk_counts.iter().map(|(shard, count)| (*shard, *count as usize))
    }

    pub(crate) fn chunk_count_on(&self, shard: ShardId) -> usize {
        self.chunk_counts.get(&shard).map_or(0, |count| *count as usize)
    }

    /// How many separate stretches of keys the shard owns.
    pub fn run_count_on(&self, shard: ShardId) -> usize {
        self.runs.iter().filter(|run| run.shard == shard).count()
    }

    pub fn chunk_count(&self) -> usize {
        self.shards().map(|(_, count)| count).sum()
    }

    /// Cuts a range wherever its owner changes, in key order.
    pub fn owners<'a>(&'a self, range: &'a KeyRange) -> impl Iterator<Item = Span<'a>> {
        self.between(&range.start, &range.end)
    }

    pub(crate) fn between<'a>(&'a self, start: &'a [u8], end: &'a [u8]) -> impl Iterator<Item = Span<'a>> {
        let spans = (self.run_of(start)..self.runs.len()).map(move |number| {
            let (run, run_end) = (&self.runs[number], self.runs.get(number + 1).map_or(END, |next| &next.start));
            Span { start: start.max(&run.start), end: end.min(run_end), shard: run.shard }
        });
        spans.take_while(|span| span.start < span.end)
    }

    /// Changes the runs alone. The caller keeps the counts.
    pub(crate) fn assign(&mut self, span: Span) {
        let run = |start, shard| ChunkStart { start: Bytes::copy_from_slice(start), shard };
        let after = (span.end < END).then(|| run(span.end, self.owner(span.end)));
        let replaced = self.runs.partition_point(|run| run.start < span.start)..self.run_of(span.end) + 1;
        let runs = Arc::make_mut(&mut self.runs);
        runs.splice(replaced, [run(span.start, span.shard)].into_iter().chain(after));
        runs.dedup_by_key(|run| run.shard);
    }

    #[inline]
    fn run_of(&self, key: &[u8]) -> usize {
        self.runs[1..].partition_point(|run| *run.start <= *key)
    }
}
