//! A segment as one version of a table sees it: with the rows that have been deleted since it was added.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::deletions::{BlockBits, Deletions, offsets};
use crate::fault::{Fault, Result};
use crate::format::DeletionRecord;
use crate::lane::BLOCK_ROWS;
use crate::segment::Segment;

#[derive(Clone)]
pub struct Part {
    pub(crate) segment: Arc<Segment>,
    pub(crate) deletions: Deletions,
    pub(crate) deleted_bson_bytes: u64,
    /// The number of the segment's file, or zero. All versions of the part share it, so it is also their identity,
    /// which outlives the segment's move from memory to that file.
    pub(crate) file: Arc<AtomicU64>,
}

impl Part {
    pub(crate) fn new(segment: Arc<Segment>) -> Part {
        Part { segment, deletions: Deletions::default(), deleted_bson_bytes: 0, file: Arc::default() }
    }

    /// Marks the rows that the file called `name` records as deleted, in a part that has none yet.
    pub(crate) fn with_deletions(mut self, name: &str, record: &DeletionRecord) -> Result<Part> {
        let (bitmaps, rest) = record.words.as_chunks();
        let bitmaps_fit = record.blocks.iter().zip(bitmaps).all(|(&block, bits)| {
            offsets(bits).last().is_some_and(|last| last < self.segment.block_rows(block as usize).len())
        });
        let is_whole = rest.is_empty()
            && bitmaps.len() == record.blocks.len()
            && record.blocks.is_sorted_by(|left, right| left < right)
            && record.bson_bytes <= self.segment.bson_bytes();
        if !(is_whole && bitmaps_fit) {
            return Err(Fault::damaged(name, "a bitmap does not fit its segment"));
        }
        record.blocks.iter().zip(bitmaps).for_each(|(&block, bits)| self.deletions.insert_block(block as usize, bits));
        self.deleted_bson_bytes = record.bson_bytes;
        Ok(self)
    }

    pub(crate) fn deletion_record(&self) -> DeletionRecord {
        DeletionRecord {
            bson_bytes: self.deleted_bson_bytes,
            blocks: self.deletions.blocks().map(|(block, _)| block as u32).collect(),
            words: self.deletions.blocks().flat_map(|(_, bits)| *bits).collect(),
        }
    }

    pub(crate) fn is_version_of(&self, other: &Part) -> bool {
        Arc::ptr_eq(&self.file, &other.file)
    }

    #[inline]
    pub fn segment(&self) -> &Arc<Segment> {
        &self.segment
    }

    /// A block's deleted rows, if it has any.
    #[inline]
    pub fn deleted(&self, block: usize) -> Option<&BlockBits> {
        self.deletions.block(block)
    }

    #[inline]
    pub fn is_live(&self, row: usize) -> bool {
        !self.deletions.contains(row)
    }

    #[inline]
    pub fn live_rows(&self) -> usize {
        self.segment.rows() - self.deletions.count()
    }

    #[inline]
    pub fn live_rows_in(&self, block: usize) -> usize {
        self.segment.block_rows(block).len() - self.deletions.count_in(block)
    }

    pub fn live_bson_bytes(&self) -> u64 {
        self.segment.bson_bytes().saturating_sub(self.deleted_bson_bytes)
    }

    /// Replaces the contents of `selection` with the offsets of a block's live rows.
    pub fn live_selection(&self, block: usize, selection: &mut Vec<u16>) {
        selection.clear();
        selection.extend(0..self.segment.block_rows(block).len() as u16);
        if let Some(bits) = self.deleted(block) {
            selection.retain(|&offset| bits[usize::from(offset / 64)] >> (offset % 64) & 1 == 0);
        }
    }

    /// Appends the documents of a block's live rows, end to end.
    pub fn write_live(&self, block: usize, out: &mut Vec<u8>) -> Result<()> {
        let mut selection = Vec::new();
        self.live_selection(block, &mut selection);
        self.segment.write_selection(block, &selection, out)
    }

    /// Deletes live rows of one block.
    pub(crate) fn delete(&mut self, block: usize, selection: &[u16]) -> Result<()> {
        let (mut bits, bytes) = (BlockBits::default(), self.segment.selection_bytes(block, selection)?);
        selection.iter().for_each(|&offset| bits[usize::from(offset / 64)] |= 1 << (offset % 64));
        if !selection.is_empty() {
            self.deletions.insert_block(block, &bits);
            self.deleted_bson_bytes += bytes;
        }
        Ok(())
    }

    /// Deletes all the live rows of a block, whose documents have this size.
    pub(crate) fn delete_block(&mut self, block: usize, bson_bytes: u64) {
        let (rows, deleted) = (self.segment.block_rows(block).len(), self.deleted(block).copied().unwrap_or_default());
        let all = |word: usize| !u64::MAX.unbounded_shl(rows.saturating_sub(word * 64) as u32);
        self.deletions.insert_block(block, &std::array::from_fn(|word| all(word) & !deleted[word]));
        self.deleted_bson_bytes += bson_bytes;
    }

    pub(crate) fn delete_row(&mut self, row: usize) -> Result<()> {
        self.delete(row / BLOCK_ROWS, &[(row % BLOCK_ROWS) as u16])
    }
}
