//! Estimates the size of chunks, and where to split them, by merging the segments' sorted samples of keys.
//!
//! Once each segment has its sample, a survey costs a search for each run of chunks and a step for each sampled key
//! in them, whatever else the table holds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use stipple_document::{Key, KeyField, KeyList, KeyRange, ShardKey};
use xxhash_rust::xxh3::xxh3_64;

use crate::fault::Result;
use crate::layout::Layout;
use crate::part::Part;
use crate::segment::Segment;
use crate::table::Table;

/// A segment with enough rows gives at least this many keys.
const SAMPLE_KEYS_MIN: usize = 1024;
/// A survey stops once its pieces' keys take this much.
const PIECE_KEYS_BYTES_MAX: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct SurveyPlan {
    /// A larger chunk is cut into pieces of about half this. A run of one key is never cut.
    pub chunk_bytes: u64,
    /// The most BSON that a sampled key stands for. Segments keep one sample, so a change has them all sampled again.
    pub grain_bytes: u64,
    /// The survey stops at this many pieces, or at one more.
    pub pieces_max: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    /// In key order. Each chunk's first piece starts where it does, and any other start is a place to split.
    pub pieces: Vec<Piece>,
    /// Where the last piece ends, if the survey stopped early. Within a chunk, it is a place to split too.
    pub rest: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub start: Key,
    pub bytes: u64,
}

/// Sorted keys, each with a number: its row in a segment, or the size of its document in a memtable.
struct Numbered {
    keys: KeyList,
    numbers: Vec<u32>,
}

pub(super) struct KeySample {
    fields: Vec<KeyField>,
    stride: usize,
    rows: Numbered,
}

impl Numbered {
    fn sorted(entries: impl Iterator<Item = Result<(Key, u32)>>) -> Result<Numbered> {
        let (mut keys, mut numbers, mut order) = (KeyList::default(), Vec::new(), Vec::new());
        for entry in entries {
            let (key, number) = entry?;
            // The first bytes settle most comparisons without a visit to the keys.
            let head = u64::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)));
            order.push((head, keys.len()));
            keys.push(&key);
            numbers.push(number);
        }
        order
            .sort_unstable_by(|left, right| left.0.cmp(&right.0).then_with(|| keys.get(left.1).cmp(keys.get(right.1))));
        Ok(Numbered {
            keys: order.iter().map(|&(_, place)| keys.get(place)).collect(),
            numbers: order.iter().map(|&(_, place)| numbers[place]).collect(),
        })
    }
}

impl Segment {
    fn key_sample(&self, layout: &Layout, grain_bytes: u64) -> Result<Arc<KeySample>> {
        let rows_by_bytes = (self.rows() as u64).saturating_mul(grain_bytes) / self.bson_bytes().max(1);
        let stride = (self.rows() / SAMPLE_KEYS_MIN).min(rows_by_bytes as usize).max(1);
        let suits = |sample: &&Arc<KeySample>| sample.fields == layout.key_fields() && sample.stride == stride;
        if let Some(sample) = self.key_cache.sample.lock().as_ref().filter(suits) {
            return Ok(sample.clone());
        }
        let is_in_key_order = layout.shard_key().and_then(ShardKey::spatial).is_some();
        let rows = Numbered::sorted((0..self.rows()).step_by(stride).map(|start| {
            // Strides through the `_id` index give a key on `_id` exact quantiles. The jitter keeps any other key
            // from falling into step with them.
            let jitter = xxh3_64(&(start as u64).to_le_bytes()) as usize % stride.min(self.rows() - start);
            let row = if is_in_key_order { start + jitter } else { self.id_index().row_at(start + jitter)? };
            Ok((self.key_at(row, layout)?, row as u32))
        }))?;
        let sample = Arc::new(KeySample { fields: layout.key_fields().to_vec(), stride, rows });
        *self.key_cache.sample.lock() = Some(sample.clone());
        Ok(sample)
    }
}

struct Source<'a> {
    entries: &'a Numbered,
    /// For a sample: its part, and the bytes that each live row of it stands for.
    sampled: Option<(&'a Part, f64)>,
}

impl Source<'_> {
    fn bytes_at(&self, place: usize) -> f64 {
        let number = self.entries.numbers[place];
        self.sampled.map_or(number.into(), |(part, bytes)| if part.is_live(number as usize) { bytes } else { 0.0 })
    }
}

/// The keys of all sources, in order.
struct Walk<'a> {
    sources: Vec<Source<'a>>,
    /// Each source's next key, the source, and the key's place in it.
    next: BinaryHeap<Reverse<(&'a [u8], usize, usize)>>,
}

impl<'a> Walk<'a> {
    fn seek(&mut self, key: &[u8]) {
        self.next.clear();
        self.next.extend(self.sources.iter().enumerate().filter_map(|(number, source)| {
            let keys = &source.entries.keys;
            let place = keys.count_below(key);
            (place < keys.len()).then(|| Reverse((keys.get(place), number, place)))
        }));
    }

    /// The next distinct key below `end` that has a live row, and the bytes that it stands for.
    fn next_below(&mut self, end: &[u8]) -> Option<(&'a [u8], f64)> {
        let mut run: Option<(&[u8], f64)> = None;
        while let Some(mut least) = self.next.peek_mut() {
            let Reverse((key, number, place)) = *least;
            if run.map_or(key >= end, |(own, _)| own != key) {
                break;
            }
            let source = &self.sources[number];
            let (keys, bytes) = (&source.entries.keys, source.bytes_at(place));
            if bytes > 0.0 {
                run.get_or_insert((key, 0.0)).1 += bytes;
            }
            if place + 1 < keys.len() {
                *least = Reverse((keys.get(place + 1), number, place + 1));
            } else {
                PeekMut::pop(least);
            }
        }
        run
    }

    fn survey(mut self, chunks: &[KeyRange], plan: SurveyPlan) -> Survey {
        let (mut pieces, mut key_bytes, limit) = (Vec::<Piece>::new(), 0, plan.chunk_bytes as f64);
        let is_full = |pieces: &[Piece], key_bytes| pieces.len() >= plan.pieces_max || key_bytes > PIECE_KEYS_BYTES_MAX;
        let piece = |start: &[u8], bytes: f64| Piece { start: Key::from_bytes(start), bytes: bytes.round() as u64 };
        for (number, chunk) in chunks.iter().enumerate() {
            if number > 0 && is_full(&pieces, key_bytes) {
                return Survey { pieces, rest: Some(chunk.start.clone()) };
            }
            if number == 0 || chunks[number - 1].end != chunk.start {
                self.seek(&chunk.start);
            }
            let (first, mut start, mut bytes) = (pieces.len(), &chunk.start[..], 0.0);
            while let Some((key, run_bytes)) = self.next_below(&chunk.end) {
                if bytes > 0.0 && (bytes >= limit / 2.0 || bytes + run_bytes > limit) {
                    pieces.push(piece(start, bytes));
                    (key_bytes, start, bytes) = (key_bytes + start.len(), key, 0.0);
                    // Only a second cut shows that the chunk is too large.
                    if pieces.len() > first + 1 && is_full(&pieces, key_bytes) {
                        return Survey { pieces, rest: Some(Key::from_bytes(key)) };
                    }
                }
                bytes += run_bytes;
            }
            let last = piece(start, bytes);
            key_bytes += start.len();
            match pieces[first..].last_mut() {
                Some(before) if before.bytes + last.bytes <= plan.chunk_bytes => before.bytes += last.bytes,
                _ => pieces.push(last),
            }
        }
        Survey { pieces, rest: None }
    }
}

impl Table {
    /// The chunks ascend, and none overlaps another.
    pub fn survey(&self, chunks: &[KeyRange], plan: SurveyPlan) -> Result<Survey> {
        let layout = self.layout();
        let samples = self.parts().iter().map(|part| part.segment.key_sample(layout, plan.grain_bytes));
        let samples = samples.collect::<Result<Vec<_>>>()?;
        let newest = self.memtable.documents().map(|doc| Ok((layout.key_of(doc), doc.as_bytes().len() as u32)));
        let newest = Numbered::sorted(newest)?;
        let sampled = self.parts().iter().zip(&samples).map(|(part, sample)| {
            let row_bytes = part.live_bson_bytes() as f64 / part.live_rows().max(1) as f64;
            let rows_each = part.segment.rows() as f64 / sample.rows.keys.len().max(1) as f64;
            Source { entries: &sample.rows, sampled: Some((part, row_bytes * rows_each)) }
        });
        let sources = sampled.chain([Source { entries: &newest, sampled: None }]).collect();
        Ok(Walk { sources, next: BinaryHeap::new() }.survey(chunks, plan))
    }
}
