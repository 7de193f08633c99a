//! `$columns` straight after a filter: batches are read from a segment's columns, and only rows that have values of
//! varying size other than strings, are in the memtable, or are too few for a batch, become documents on the way.

use std::sync::Arc;

use stipple_document::{Docs, Result};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, BatchReader, Keeps, Table};

use super::by_shape::ByShape;
use super::mask::Mask;
use super::matches::Matches;
use super::reached;
use super::scanner::{Scanner, short_then_long};
use super::units::Place;
use crate::pack::Packer;
use crate::{Batch, Filter};

/// A batch takes whole blocks until it has this many rows, whose columns still fit the processor's cache one at a time,
/// or is this large as documents.
const BATCH_ROWS: usize = 16 << 10;
const BATCH_EXPANDED_BYTES: usize = 8 << 20;
/// Each batch has a fixed cost for whoever reads it, so fewer rows of a segment are packed with those of others.
const BATCH_ROWS_MIN: usize = 32;
/// About what is made, or built as documents, before the caller gets it.
const FILLED_BYTES: usize = 512 << 10;
/// Reading more rows than this is long work.
const SHORT_ROWS_MAX: usize = 8 << 10;
/// Past this many, a shape that has been shown may be shown again.
const SHOWN_SHAPES_MAX: usize = 64;

pub struct ColumnBatches {
    table: Arc<Table>,
    filter: Arc<Filter>,
    matches: Matches,
    /// Matching rows that must be built as documents, for the packer.
    irregular: Matches,
    packer: Packer,
    /// If only shapes are wanted, those of which a row has been given.
    shown: Option<Vec<BatchReader>>,
}

impl ColumnBatches {
    /// With `shapes_only`, a row may be left out if one with the same fields and types is given.
    pub fn new(table: Arc<Table>, filter: Arc<Filter>, shapes_only: bool) -> ColumnBatches {
        let matches = Matches::new(table.clone(), filter.clone(), 0, usize::MAX);
        let irregular = Matches::given(table.clone(), filter.clone());
        ColumnBatches {
            table,
            filter,
            matches,
            irregular,
            packer: Packer::new(false),
            shown: shapes_only.then(Vec::new),
        }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.matches.held_bytes() + self.irregular.held_bytes() + self.packer.held_bytes()
    }

    /// Adds the next few batches, and says whether none is left. With `keeps`, they have only those fields.
    pub fn fill(&mut self, out: &mut Batch, keeps: Option<Keeps>, workers: &Workers) -> Result<bool> {
        let (table, filter) = (&*self.table.clone(), &*self.filter.clone());
        let mut scanner = Scanner::new(table, filter);
        let mut rows_read = 0;
        short_then_long(workers, |long| {
            while out.bytes.len() < FILLED_BYTES && !self.is_done() {
                if !long && (scanner.effort.is_long() || rows_read + self.matches.ready_rows() > SHORT_ROWS_MAX) {
                    return Ok(false);
                }
                scanner.pace()?;
                if !self.irregular.is_done() {
                    scanner.effort.documents(self.pack_irregular(out, keeps, workers)? * 8);
                } else if self.matches.ready_rows() < BATCH_ROWS
                    && self.matches.find_more(&mut scanner, long, workers)?
                {
                    continue;
                } else if self.matches.ready_rows() > 0 {
                    rows_read += self.read_ready(out, keeps.unwrap_or(&|_| true))?;
                } else if let Some(batch) = self.packer.pop()? {
                    out.push(batch.as_doc());
                }
            }
            Ok(true)
        })?;
        Ok(self.is_done())
    }

    fn is_done(&self) -> bool {
        self.matches.is_done() && self.irregular.is_done() && self.packer.is_empty()
    }

    /// Says how many documents it packed.
    fn pack_irregular(&mut self, out: &mut Batch, keeps: Option<Keeps>, workers: &Workers) -> Result<usize> {
        reached("packed documents");
        let mut documents = Batch::default();
        self.irregular.fill(&mut documents, BLOCK_ROWS, FILLED_BYTES, keeps, workers)?;
        for doc in Docs::trusted(&documents.bytes) {
            self.packer.push(doc)?.inspect(|batch| out.push(batch.as_doc()));
        }
        Ok(documents.count)
    }

    /// Takes the next rows that are ready in one segment, or in one page of the memtable, and says how many.
    fn read_ready(&mut self, out: &mut Batch, keeps: Keeps) -> Result<usize> {
        let (place, mask) = self.matches.take_ready(|_| true).expect("some rows are ready");
        let Place::Block { part, .. } = place else {
            self.irregular.add_ready(place, mask);
            return Ok(mask.count());
        };
        let segment = self.table.parts()[part].segment();
        let (mut row_bytes, mean_bytes) =
            (segment.template_bytes_max(), segment.bson_bytes() as usize / segment.rows());
        let (mut readers, mut blocks_by_reader, mut rows) = (ByShape::new(), Vec::<Vec<_>>::new(), 0);
        let mut next = Some((place, mask));
        while let Some((place @ Place::Block { block, .. }, mask)) = next {
            let mut irregular = Mask::NONE;
            let reader = |shape: &_| Ok(BatchReader::new(shape, keeps));
            readers.split(segment, block, mask, reader, |position, reader, share| {
                if let Some(reader) = reader {
                    row_bytes = if reader.has_strings() { row_bytes.max(mean_bytes) } else { row_bytes };
                    blocks_by_reader.resize_with(blocks_by_reader.len().max(position + 1), Vec::new);
                    blocks_by_reader[position].push((block, share));
                } else {
                    irregular = irregular | share;
                }
                Ok(())
            })?;
            self.irregular.add_ready(place, irregular);
            rows += mask.count();
            let rows_max = BATCH_ROWS.min(BATCH_EXPANDED_BYTES / row_bytes);
            let belongs = |place| rows < rows_max && matches!(place, Place::Block { part: own, .. } if own == part);
            next = self.matches.take_ready(belongs);
        }
        let mut offsets = [0; BLOCK_ROWS];
        for (reader, mut blocks) in readers.compiled.into_iter().zip(blocks_by_reader) {
            let Some(reader) = reader.filter(|_| !blocks.is_empty()) else { continue };
            match &self.shown {
                Some(shown) if shown.contains(&reader) => continue,
                Some(_) => {
                    let ((block, share), mut first) = (blocks[0], Mask::NONE);
                    share.iter().take(1).for_each(|offset| first.insert(offset));
                    blocks = vec![(block, first)];
                }
                None => {}
            }
            let selected = blocks.iter().map(|(block, share)| (*block, share.selection(&mut offsets).to_vec()));
            match if rows < BATCH_ROWS_MIN { None } else { reader.read(segment, &Vec::from_iter(selected))? } {
                Some(batch) => {
                    reached("read columns");
                    out.push_owned(batch);
                }
                None => blocks
                    .into_iter()
                    .for_each(|(block, share)| self.irregular.add_ready(Place::Block { part, block }, share)),
            }
            if let Some(shown) = &mut self.shown {
                shown.truncate(SHOWN_SHAPES_MAX - 1);
                shown.insert(0, reader);
            }
        }
        Ok(rows)
    }
}
