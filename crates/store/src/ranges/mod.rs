//! A table by shard key: copying out or deleting the rows in key ranges, and estimating the size of chunks.
//!
//! Only a spatial key has the rows in key order. So each segment remembers which of its rows lie in the last ranges
//! that were asked for, and a sorted sample of its keys.

mod selection;
mod spatial;
mod survey;

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::{Key, KeyRange, ShardKey};

use self::selection::{Ranges, Selection};
use self::survey::KeySample;
pub use self::survey::{Piece, Survey, SurveyPlan};
use crate::deletions::offsets;
use crate::extents::ByField;
use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::layout::Layout;
use crate::segment::Segment;
use crate::sieve::Sieve;
use crate::table::Table;
use crate::tiers::{BLOB_FILE_BYTES, TieredBuilder};

/// A step of an extraction ends with the row that takes it to either size. Its blob files need no packing after that.
const EXTRACT_BSON_BYTES_MAX: u64 = BLOB_FILE_BYTES;
const EXTRACT_ROWS_MAX: usize = 1 << 18;

/// What a segment remembers about its keys.
#[derive(Default)]
pub(crate) struct KeyCache {
    sample: Mutex<Option<Arc<KeySample>>>,
    selection: Mutex<Option<Arc<Selection>>>,
    pub sieves: ByField<Sieve>,
}

impl Segment {
    /// A row's shard key.
    pub fn key_at(&self, row: usize, layout: &Layout) -> Result<Key> {
        if let Some(index) = layout.shard_key().and_then(ShardKey::spatial) {
            return self.spatial_key_at(row, index, layout);
        }
        let mut key = Key::MIN;
        for field in layout.key_fields() {
            self.with_value(row, &field.path, |value| field.push(value, &mut key))?;
        }
        Ok(key)
    }
}

/// How far a copy of some ranges has come.
struct Extraction {
    table: Table,
    ranges: Arc<Ranges>,
    parts_passed: usize,
    /// Of the selected blocks of the next part.
    blocks_passed: usize,
    /// Of the live selected rows of the next block.
    rows_passed: usize,
    memtable_rows_passed: usize,
    /// What is left of the last step.
    built: std::vec::IntoIter<Bytes>,
}

fn has_room(builder: &TieredBuilder) -> bool {
    builder.bson_bytes() < EXTRACT_BSON_BYTES_MAX && builder.rows() < EXTRACT_ROWS_MAX
}

impl Extraction {
    fn next_segment(&mut self) -> Result<Option<Bytes>> {
        if let Some(segment) = self.built.next() {
            return Ok(Some(segment));
        }
        self.table.usable()?;
        let layout = self.table.layout().clone();
        let mut builder = TieredBuilder::new(&layout, None);
        self.copy_parts(&mut builder)?;
        let mut documents = self.table.memtable.documents().skip(self.memtable_rows_passed);
        while has_room(&builder)
            && let Some(doc) = documents.next()
        {
            self.memtable_rows_passed += 1;
            if self.ranges.contains(&layout.key_of(doc)) {
                builder.push(doc);
            }
        }
        self.built = builder.finish().into_iter();
        Ok(self.built.next())
    }

    /// Goes on until the builder is full or no part is left.
    fn copy_parts(&mut self, builder: &mut TieredBuilder) -> Result<()> {
        for part in &self.table.parts()[self.parts_passed..] {
            let selection = part.segment.selection(&self.ranges, self.table.layout())?;
            // Rows of no fixed size may be huge, so the size is checked after each.
            let is_fixed = part.segment.shapes().iter().all(|shape| shape.is_fixed);
            for selected in &selection.blocks[self.blocks_passed..] {
                let rows: Vec<u16> = offsets(&selected.live_in(part)).map(|offset| offset as u16).collect();
                for piece in rows[self.rows_passed..].chunks(if is_fixed { BLOCK_ROWS } else { 1 }) {
                    if !has_room(builder) {
                        return Ok(());
                    }
                    builder.push_rows(&part.segment, selected.block, piece)?;
                    self.rows_passed += piece.len();
                }
                (self.blocks_passed, self.rows_passed) = (self.blocks_passed + 1, 0);
            }
            (self.parts_passed, self.blocks_passed) = (self.parts_passed + 1, 0);
        }
        Ok(())
    }
}

impl Table {
    /// The live rows in `ranges`, as encoded segments of up to about 8 MiB of BSON. They are built as they are asked for,
    /// from the table as it is now. A failure is the last item.
    pub fn extraction(&self, ranges: &[KeyRange]) -> impl Iterator<Item = Result<Bytes>> + Send + use<> {
        let mut rest = Some(Extraction {
            table: self.clone(),
            ranges: Ranges::new(ranges, self.layout()),
            parts_passed: 0,
            blocks_passed: 0,
            rows_passed: 0,
            memtable_rows_passed: 0,
            built: Default::default(),
        });
        std::iter::from_fn(move || {
            let segment = rest.as_mut()?.next_segment().transpose();
            rest.take_if(|_| !matches!(segment, Some(Ok(_))));
            segment
        })
    }

    /// Finds the rows in `ranges` ahead of [`Table::delete_ranges`], which then reads none of these segments' keys.
    pub fn locate_ranges(&self, ranges: &[KeyRange]) -> Result<()> {
        let ranges = Ranges::new(ranges, self.layout());
        self.parts().iter().try_for_each(|part| part.segment.selection(&ranges, self.layout()).map(drop))
    }

    /// Deletes the rows in `ranges`, and says how many there were.
    pub fn delete_ranges(&mut self, ranges: &[KeyRange]) -> Result<u64> {
        let (layout, before) = (self.layout().clone(), self.documents());
        let ranges = Ranges::new(ranges, &layout);
        for number in 0..self.parts().len() {
            let selection = self.parts()[number].segment.selection(&ranges, &layout)?;
            if !selection.blocks.is_empty() {
                self.parts.delete_in(number, |part| selection.blocks.iter().try_for_each(|it| it.delete_from(part)))?;
            }
        }
        for (number, page) in self.memtable.clone().pages().iter().enumerate() {
            for slot in page.slots().filter(|&slot| ranges.contains(&layout.key_of(page.document(slot)))) {
                self.memtable.delete(number, slot);
            }
        }
        Ok(before - self.documents())
    }
}
