//! A table by shard key: copying out or deleting the rows in key ranges, and estimating the size of chunks.
//!
//! Rows are rarely in key order, so ranges are found by a scan of the key's columns, and sizes from a sample.

use std::sync::Arc;

use bytes::Bytes;
use stipple_document::{Key, KeyField, KeyRange};
use xxhash_rust::xxh3::xxh3_64;

use crate::builder::SegmentBuilder;
use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::layout::Layout;
use crate::part::Part;
use crate::schema::covering_column;
use crate::segment::Segment;
use crate::table::Table;

/// An extracted segment ends with the row that takes it to either size.
const EXTRACT_BSON_BYTES_MAX: u64 = 8 << 20;
const EXTRACT_ROWS_MAX: usize = 1 << 18;
/// A sampled key stands for at most this much BSON, and a segment with enough rows gives at least this many.
const SAMPLE_BSON_BYTES: u64 = 8 << 10;
const SAMPLE_KEYS_MIN: usize = 1024;

/// The estimated size of a chunk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChunkSurvey {
    pub documents: u64,
    pub bytes: u64,
    /// For a chunk that is too big, the rising keys at which new chunks should start. A run of one key is never cut.
    pub splits: Vec<Key>,
}

/// Some of a segment's rows, in the order of their keys.
pub(crate) struct KeySample {
    fields: Vec<KeyField>,
    rows: Vec<(Key, u32)>,
}

/// A sampled key, and how much of the table it stands for.
struct Weighted<'a> {
    key: &'a Key,
    documents: f64,
    bytes: f64,
}

/// Sorted ranges, of which none overlaps another.
struct RangeSet(Vec<KeyRange>);

impl RangeSet {
    fn new(ranges: &[KeyRange]) -> RangeSet {
        let mut ranges: Vec<KeyRange> = ranges.iter().filter(|range| !range.is_empty()).cloned().collect();
        ranges.sort_by(|left, right| left.start.cmp(&right.start));
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins && next.end > kept.end {
                kept.end = next.end.clone();
            }
            joins
        });
        RangeSet(ranges)
    }

    fn contains(&self, key: &Key) -> bool {
        self.0.get(self.0.partition_point(|range| range.end <= *key)).is_some_and(|range| range.start <= *key)
    }
}

impl Segment {
    pub(crate) fn key_at(&self, row: usize, layout: &Layout) -> Result<Key> {
        let mut key = Key::MIN;
        for field in layout.key_fields() {
            self.with_value(row, &field.path, |value| field.push(value, &mut key))?;
        }
        Ok(key)
    }

    /// The keys of the selected rows of a block.
    fn keys(&self, block: usize, selection: &[u16], layout: &Layout) -> Result<Vec<Key>> {
        let mut keys = vec![Key::MIN; selection.len()];
        let shapes = self.block_shape(block).map_or(self.shapes(), |shape| &self.shapes()[shape..=shape]);
        for field in layout.key_fields() {
            let Some(column) = covering_column(shapes, &field.path).map(|column| self.column(column)) else {
                for (key, &offset) in keys.iter_mut().zip(selection) {
                    let row = block * BLOCK_ROWS + usize::from(offset);
                    self.with_value(row, &field.path, |value| field.push(value, key))?;
                }
                continue;
            };
            let mut lanes = [[0; BLOCK_ROWS]; 3];
            for (lane, words) in (column.of.first_lane..).zip(&mut lanes[..column.encoding().lanes()]) {
                self.lanes.lane(lane).gather(block, selection, words)?;
            }
            for (place, key) in keys.iter_mut().enumerate() {
                field.push(column.value_of(&[0, 1, 2].map(|lane| lanes[lane][place]), &mut [0; 12])?, key);
            }
        }
        Ok(keys)
    }

    fn key_sample(&self, layout: &Layout) -> Result<Arc<KeySample>> {
        if let Some(sample) = self.key_sample.lock().as_ref().filter(|sample| sample.fields == layout.key_fields()) {
            return Ok(sample.clone());
        }
        let rows_by_bytes = self.rows() as u64 * SAMPLE_BSON_BYTES / self.bson_bytes().max(1);
        let stride = (self.rows() / SAMPLE_KEYS_MIN).min(rows_by_bytes as usize).max(1);
        let mut rows = Vec::with_capacity(self.rows().div_ceil(stride));
        for start in (0..self.rows()).step_by(stride) {
            // Strides through the `_id` index give a key on `_id` exact quantiles. The jitter keeps any other key
            // from falling into step with them.
            let jitter = xxh3_64(&(start as u64).to_le_bytes()) as usize % stride.min(self.rows() - start);
            let row = self.id_index().row_at(start + jitter)?;
            rows.push((self.key_at(row, layout)?, row as u32));
        }
        rows.sort();
        let sample = Arc::new(KeySample { fields: layout.key_fields().to_vec(), rows });
        *self.key_sample.lock() = Some(sample.clone());
        Ok(sample)
    }
}

impl Part {
    /// The live rows of a block whose keys are in `ranges`.
    fn select(&self, block: usize, ranges: &RangeSet, layout: &Layout) -> Result<Vec<u16>> {
        let mut selection = Vec::new();
        self.live_selection(block, &mut selection);
        let keys = self.segment.keys(block, &selection, layout)?;
        let mut inside = keys.iter().map(|key| ranges.contains(key));
        selection.retain(|_| inside.next() == Some(true));
        Ok(selection)
    }
}

/// How far a copy of some ranges has come.
struct Extraction {
    table: Table,
    ranges: RangeSet,
    /// The parts and their blocks that are still to be read, from last to first.
    blocks: Vec<(usize, usize)>,
    /// The rows of the last of `blocks` that are still to be copied, once it has been read.
    selection: Option<Vec<u16>>,
    memtable_rows_passed: usize,
}

impl Extraction {
    fn next_segment(&mut self) -> Result<Option<Bytes>> {
        self.table.usable()?;
        let (mut builder, layout) = (SegmentBuilder::new(), self.table.layout());
        let has_room = |builder: &SegmentBuilder| {
            builder.bson_bytes() < EXTRACT_BSON_BYTES_MAX && builder.rows() < EXTRACT_ROWS_MAX
        };
        while let Some(&(part, block)) = self.blocks.last().filter(|_| has_room(&builder)) {
            let part = &self.table.parts()[part];
            let selection = self.selection.take().map_or_else(|| part.select(block, &self.ranges, layout), Ok)?;
            // Rows of no fixed size may be huge, so the size is checked after each.
            let is_fixed = part.segment.shapes().iter().all(|shape| shape.is_fixed);
            let mut pieces = selection.chunks(if is_fixed { BLOCK_ROWS } else { 1 });
            while has_room(&builder)
                && let Some(piece) = pieces.next()
            {
                builder.push_rows(&part.segment, block, piece)?;
            }
            match pieces.len() {
                0 => drop(self.blocks.pop()),
                _ => self.selection = Some(pieces.flatten().copied().collect()),
            }
        }
        let mut documents = self.table.memtable.documents().skip(self.memtable_rows_passed);
        while has_room(&builder)
            && let Some(doc) = documents.next()
        {
            self.memtable_rows_passed += 1;
            if self.ranges.contains(&layout.key_of(doc)) {
                builder.push(doc);
            }
        }
        Ok((builder.rows() > 0).then(|| builder.finish(layout)))
    }
}

impl Table {
    /// The live rows in `ranges`, as encoded segments of about 8 MiB of BSON each. Each is built when it is asked for,
    /// from the table as it is now. A failure is the last item.
    pub fn extraction(&self, ranges: &[KeyRange]) -> impl Iterator<Item = Result<Bytes>> + Send + use<> {
        let parts = self.parts().iter().enumerate();
        let blocks = parts.flat_map(|(number, part)| (0..part.segment.blocks()).map(move |block| (number, block)));
        let (table, ranges, blocks) = (self.clone(), RangeSet::new(ranges), blocks.rev().collect());
        let mut rest = Some(Extraction { table, ranges, blocks, selection: None, memtable_rows_passed: 0 });
        std::iter::from_fn(move || {
            let segment = rest.as_mut()?.next_segment().transpose();
            rest.take_if(|_| !matches!(segment, Some(Ok(_))));
            segment
        })
    }

    /// Deletes the rows in `ranges`, and says how many there were.
    pub fn delete_ranges(&mut self, ranges: &[KeyRange]) -> Result<u64> {
        let (ranges, layout, before) = (RangeSet::new(ranges), self.layout().clone(), self.documents());
        for part in self.parts_mut() {
            for block in 0..part.segment.blocks() {
                part.delete(block, &part.select(block, &ranges, &layout)?)?;
            }
        }
        for (number, page) in self.memtable.clone().pages().iter().enumerate() {
            for slot in page.slots().filter(|&slot| ranges.contains(&layout.key_of(page.document(slot)))) {
                self.memtable.delete(number, slot);
            }
        }
        Ok(before - self.documents())
    }

    /// Estimates the chunks that begin at the rising keys `starts`. Each reaches to the next, and the first also
    /// takes any rows below it. Those over `chunk_bytes` are split into even pieces of about half that.
    pub fn survey(&self, starts: &[Key], chunk_bytes: u64) -> Result<Vec<ChunkSurvey>> {
        let layout = self.layout();
        let samples = self.parts().iter().map(|part| part.segment.key_sample(layout)).collect::<Result<Vec<_>>>()?;
        let newest: Vec<_> = self.memtable.documents().map(|doc| (layout.key_of(doc), doc.as_bytes().len())).collect();
        let mut all: Vec<_> =
            newest.iter().map(|(key, bytes)| Weighted { key, documents: 1.0, bytes: *bytes as f64 }).collect();
        for (part, sample) in self.parts().iter().zip(&samples) {
            let live = sample.rows.iter().filter(|(_, row)| part.is_live(*row as usize));
            let count = live.clone().count() as f64;
            let (documents, bytes) = (part.live_rows() as f64 / count, part.live_bson_bytes() as f64 / count);
            all.extend(live.map(|(key, _)| Weighted { key, documents, bytes }));
        }
        all.sort_by_key(|weighted| weighted.key);

        let mut rest = &all[..];
        let surveys = (1..=starts.len()).map(|next| {
            let count = starts.get(next).map_or(rest.len(), |end| rest.partition_point(|weighted| weighted.key < end));
            survey_chunk(rest.split_off(..count).expect("the count is within the rest"), chunk_bytes)
        });
        Ok(surveys.collect())
    }
}

fn survey_chunk(sample: &[Weighted], chunk_bytes: u64) -> ChunkSurvey {
    let bytes: f64 = sample.iter().map(|weighted| weighted.bytes).sum();
    let documents: f64 = sample.iter().map(|weighted| weighted.documents).sum();
    let mut splits = Vec::new();
    if bytes > chunk_bytes as f64 {
        let piece_bytes = bytes / (2.0 * bytes / chunk_bytes.max(1) as f64).floor();
        let (mut passed, mut cut) = (0.0, piece_bytes);
        for run in sample.chunk_by(|left, right| left.key == right.key) {
            let run_bytes: f64 = run.iter().map(|weighted| weighted.bytes).sum();
            let middle = passed + run_bytes / 2.0;
            if middle > cut && passed > 0.0 {
                splits.push(run[0].key.clone());
                cut = ((passed / piece_bytes).round() + 1.0) * piece_bytes;
            }
            passed += run_bytes;
        }
    }
    ChunkSurvey { documents: documents.round() as u64, bytes: bytes.round() as u64, splits }
}
