//! A segment as one version of a table sees it: with the rows that have been deleted since it was added.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::deletions::{BlockBits, Deletions};
use crate::fault::Result;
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

    /// Deletes live rows of one block.
    pub(crate) fn delete(&mut self, block: usize, selection: &[u16]) -> Result<()> {
        let (mut bits, mut bytes) = (BlockBits::default(), 0);
        for offset in selection.iter().copied().map(usize::from) {
            bits[offset / 64] |= 1 << (offset % 64);
            bytes += self.segment.document_bytes(block * BLOCK_ROWS + offset)? as u64;
        }
        if !selection.is_empty() {
            self.deletions.insert_block(block, &bits);
            self.deleted_bson_bytes += bytes;
        }
        Ok(())
    }

    pub(crate) fn delete_row(&mut self, row: usize) -> Result<()> {
        self.delete(row / BLOCK_ROWS, &[(row % BLOCK_ROWS) as u16])
    }
}
