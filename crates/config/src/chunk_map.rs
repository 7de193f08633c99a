//! A collection's chunks: where each starts, and who owns it. Only the config server holds one.
//!
//! A map is a persistent value. The starts lie packed in pages that clones share, so a chunk costs four bytes more than
//! its key, a split rewrites one page, and a migration rewrites none.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use bytes::Bytes;
use imbl::OrdMap;
use stipple_document::{KeyList, KeyRange};
use stipple_proto::ChunkStart;

use crate::format::StoredChunks;
use crate::owners::{END, Owners, ShardId, Span};

const PAGE_KEYS_MAX: usize = 256;
/// A page ends with the key that takes it past this.
const PAGE_BYTES_MAX: usize = 16 << 10;

#[derive(Clone, Debug)]
pub struct ChunkMap {
    owners: Owners,
    /// Every chunk's start, which includes every run's. Each page is filed under its first key.
    pages: OrdMap<Bytes, Arc<KeyList>>,
}

impl std::ops::Deref for ChunkMap {
    type Target = Owners;

    fn deref(&self) -> &Owners {
        &self.owners
    }
}

impl ChunkMap {
    /// One chunk that holds every key.
    pub fn new(shard: ShardId) -> Self {
        let runs = vec![ChunkStart { start: Bytes::new(), shard }];
        Self::restore(StoredChunks { runs, starts: Vec::new(), start_bytes: vec![0] })
    }

    pub fn restore(stored: StoredChunks) -> Self {
        let owners = Owners { runs: stored.runs.into(), chunk_counts: Default::default() };
        let (mut map, mut rest) = (Self { owners: owners.clone(), pages: OrdMap::new() }, &stored.starts[..]);
        let starts = stored.start_bytes.iter().map(|&bytes| rest.split_off(..bytes as usize).expect("sizes match"));
        map.file(starts, PAGE_KEYS_MAX);
        for run in owners.between(&[], END) {
            *map.owners.chunk_counts.entry(run.shard).or_default() += map.count_in(run);
        }
        map
    }

    pub fn stored(&self) -> StoredChunks {
        let mut stored = StoredChunks { runs: Vec::clone(&self.runs), ..StoredChunks::default() };
        stored.starts.reserve_exact(self.pages.values().map(|page| page.bytes()).sum());
        for start in self.starts_from(&[]) {
            stored.starts.extend_from_slice(start);
            stored.start_bytes.push(start.len() as u32);
        }
        stored
    }

    /// The chunk that holds `key`.
    pub fn chunk(&self, key: &[u8]) -> Span<'_> {
        self.chunks_from(key).next().expect("chunks tile the key space")
    }

    /// The shard's chunks that hold some key of the range, in key order. Other shards' chunks cost nothing.
    pub fn chunks_on<'a>(&'a self, shard: ShardId, range: &'a KeyRange) -> impl Iterator<Item = Span<'a>> {
        let runs = self.owners(range).filter(move |run| run.shard == shard);
        runs.flat_map(|run| self.chunks_from(run.start).take_while(move |chunk| chunk.start < run.end))
    }

    /// Starts a chunk at each of these keys at which none does.
    pub fn split(&mut self, starts: &[Bytes]) {
        let mut starts: Vec<&[u8]> = starts.iter().map(|start| &start[..]).filter(|start| *start < END).collect();
        starts.sort_unstable();
        starts.dedup();
        let mut rest = &starts[..];
        while let Some(&first) = rest.first() {
            let page = self.page_of(first).1.clone();
            let next = self.pages.range::<_, [u8]>((Excluded(first), Unbounded)).next().map_or(END, |(key, _)| key);
            let own = rest.split_off(..rest.partition_point(|start| *start < next)).expect("it is within the rest");
            let mut keys: Vec<&[u8]> = page.iter().collect();
            for &start in own {
                if keys[..page.len()].binary_search(&start).is_err() {
                    *self.owners.chunk_counts.entry(self.owners.owner(start)).or_default() += 1;
                    keys.push(start);
                }
            }
            keys.sort();
            // Even pages, so that single splits do not leave a trail of tiny ones.
            let page_keys = keys.len().div_ceil(keys.len().div_ceil(PAGE_KEYS_MAX));
            self.file(keys.into_iter(), page_keys);
        }
    }

    /// Gives whole chunks to `span.shard`.
    pub fn assign(&mut self, span: Span) {
        let counts: Vec<_> = self.between(span.start, span.end).map(|run| (run.shard, self.count_in(run))).collect();
        for (former, count) in counts {
            *self.owners.chunk_counts.entry(former).or_default() -= count;
            *self.owners.chunk_counts.entry(span.shard).or_default() += count;
        }
        self.owners.chunk_counts.retain(|_, count| *count > 0);
        self.owners.assign(span);
    }

    /// Files rising keys as pages, each in place of any page with the same first key.
    fn file<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>, page_keys: usize) {
        let mut keys = keys.peekable();
        while let Some(&first) = keys.peek() {
            let mut bytes = 0;
            let next = || keys.next_if(|_| bytes <= PAGE_BYTES_MAX).inspect(|key| bytes += key.len());
            let page = std::iter::from_fn(next).take(page_keys).collect();
            self.pages.insert(Bytes::copy_from_slice(first), Arc::new(page));
        }
    }

    fn page_of(&self, key: &[u8]) -> (&Bytes, &Arc<KeyList>) {
        self.pages.get_prev(key).expect("the first chunk starts at the empty key")
    }

    /// The page that holds the start of the chunk of `key`, then all later ones.
    fn pages_from(&self, key: &[u8]) -> impl Iterator<Item = &KeyList> + use<'_> {
        self.pages.range::<_, [u8]>((Included(&self.page_of(key).0[..]), Unbounded)).map(|(_, page)| &**page)
    }

    /// The start of the chunk that holds `key`, then all later ones.
    fn starts_from(&self, key: &[u8]) -> impl Iterator<Item = &[u8]> + use<'_> {
        let page = self.page_of(key).1;
        let below = page.count_below(key);
        let first = if below < page.len() && page.get(below) == key { below } else { below - 1 };
        (first..page.len()).map(|place| page.get(place)).chain(self.pages_from(key).skip(1).flat_map(KeyList::iter))
    }

    /// The chunk that holds `key`, then all later ones.
    pub fn chunks_from(&self, key: &[u8]) -> impl Iterator<Item = Span<'_>> + use<'_> {
        let mut starts = self.starts_from(key).peekable();
        std::iter::from_fn(move || {
            let start = starts.next()?;
            Some(Span { start, end: starts.peek().copied().unwrap_or(END), shard: self.owner(start) })
        })
    }

    /// How many chunks start within the span.
    pub fn count_in(&self, span: Span) -> u64 {
        let pages = self.pages_from(span.start).take_while(|page| page.get(0) < span.end);
        pages.map(|page| (page.count_below(span.end) - page.count_below(span.start)) as u64).sum()
    }
}
