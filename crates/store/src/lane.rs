//! Reads lanes: sequences of 64-bit words, packed in blocks. A block decodes on its own, or with the same block of one
//! or two earlier lanes.

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use crate::block::{Block, Blocks, Model, Packed, References};
use crate::block_headers;
use crate::decode::{decode, decode_pair};
use crate::fault::Result;
use crate::format::LaneHeader;
use crate::packing::PADDING_BYTES;
use crate::pages::Pages;

/// The rows in every block of a segment but the last.
pub const BLOCK_ROWS: usize = 1024;

/// Scattered rows are read a block at a time if at least this many come together on average.
const RUN_ROWS_MIN: usize = 4;

/// Whether some rows of a block are quicker to read one by one than to decode with all those between them.
#[inline(always)]
fn is_sparse(wanted: usize, spanned: usize) -> bool {
    wanted * 24 < spanned + 96
}

/// All the lanes of a segment.
pub(crate) struct Lanes {
    pub pages: Arc<Pages>,
    /// Each with the byte at which it starts.
    lanes: Vec<(usize, Blocks)>,
}

impl Lanes {
    /// Checks the headers against the file, so that no later read can leave it. Lanes lie end to end from byte 0.
    pub fn open(pages: Arc<Pages>, headers: &[LaneHeader]) -> Result<Lanes> {
        let (mut lanes, mut start) = (Vec::<(usize, Blocks)>::new(), 0);
        for header in headers {
            let own = block_headers::read(header).ok_or_else(|| pages.damaged("a block has an unknown encoding"))?;
            for (number, block) in own.blocks.iter().enumerate() {
                let is_direct = |(_, other): &(usize, Blocks)| {
                    other.rows == own.rows && other.model(&other.blocks[number]).is_direct()
                };
                let mut references = own.model(block).plane.lanes().iter().map(|&id| lanes.get(id as usize));
                pages
                    .require(references.all(|lane| lane.is_some_and(is_direct)), "a block has the wrong references")?;
            }
            let end = start + own.bytes;
            pages.require(end + PADDING_BYTES <= pages.data_bytes(), "a block lies outside the file")?;
            lanes.push((start, own));
            start = end;
        }
        Ok(Lanes { pages, lanes })
    }

    /// The memory that the blocks' headers take.
    pub fn header_bytes(&self) -> usize {
        self.lanes.iter().map(|(_, lane)| lane.memory_bytes()).sum()
    }

    /// Whether lane `id` exists and has this many rows.
    pub fn has(&self, id: usize, rows: usize) -> bool {
        self.lanes.get(id).is_some_and(|(_, lane)| lane.rows == rows)
    }

    #[inline]
    pub fn lane(&self, id: usize) -> Lane<'_> {
        Lane { all: self, own: &self.lanes[id] }
    }

    /// Writes one row's word in each of some lanes. All are fetched before any is decoded, so the cache misses overlap.
    #[inline]
    pub fn get_row(&self, ids: &[usize], row: usize, out: &mut [i64]) -> Result<()> {
        ids.iter().for_each(|&id| self.lane(id).prefetch(row));
        for (word, &id) in out.iter_mut().zip(ids) {
            *word = self.lane(id).get(row)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Lane<'a> {
    all: &'a Lanes,
    own: &'a (usize, Blocks),
}

impl<'a> Lane<'a> {
    #[inline(always)]
    fn headers(self) -> &'a Blocks {
        &self.own.1
    }

    #[inline(always)]
    fn start_of(self, block: &Block) -> usize {
        self.own.0 + block.start as usize
    }

    pub fn stored_bytes(self) -> usize {
        self.headers().bytes
    }

    /// Its blocks, as they are packed.
    pub fn bytes(self) -> Result<&'a [u8]> {
        self.all.pages.get(self.own.0..self.own.0 + self.stored_bytes())
    }

    /// The least and the greatest word of a block. Those of doubles leave NaN out, unless there is nothing else.
    #[inline]
    pub fn bounds(self, block: usize) -> (i64, i64) {
        let block = &self.headers().blocks[block];
        (block.word(block.min), block.word(block.max))
    }

    pub fn has_nan(self, block: usize) -> bool {
        self.headers().blocks[block].has_nan
    }

    #[inline(always)]
    fn packed(self, block: usize) -> Result<Packed<'a>> {
        let block = &self.headers().blocks[block];
        let start = self.start_of(block);
        let bytes = match usize::from(block.bytes) {
            0 => &[0; PADDING_BYTES],
            count => self.all.pages.get(start..start + count + PADDING_BYTES)?,
        };
        Ok(Packed { block, model: self.headers().model(block), bytes })
    }

    #[inline(always)]
    fn references(self, own: &Packed, block: usize) -> Result<References<'a>> {
        let packed = |id: u32| self.all.lane(id as usize).packed(block);
        Ok(match *own.model.plane.lanes() {
            [] => [None, None],
            [x] => [Some(packed(x)?), None],
            [x, y, ..] => [Some(packed(x)?), Some(packed(y)?)],
        })
    }

    #[inline(always)]
    pub fn prefetch(self, row: usize) {
        let block = &self.headers().blocks[row / BLOCK_ROWS];
        if block.bytes != 0 {
            self.all.pages.prefetch(self.start_of(block) + block.offsets.byte_of(row % BLOCK_ROWS));
        }
        if block.offsets.base_width != 0 {
            self.all.pages.prefetch(self.start_of(block));
        }
        if let Model { table, .. } = self.headers().model(block)
            && table.entries > 0
        {
            let codes_start = self.start_of(block) + usize::from(table.codes_start);
            self.all.pages.prefetch(codes_start + table.codes.byte_of(row % BLOCK_ROWS));
            self.all.pages.prefetch(self.start_of(block) + usize::from(table.entries_start));
        }
    }

    #[inline(always)]
    pub fn get(self, row: usize) -> Result<i64> {
        assert!(row < self.headers().rows);
        let own = self.packed(row / BLOCK_ROWS)?;
        if own.block.has_model() && !own.model.is_direct() {
            return self.get_indirect(row);
        }
        Ok(own.block.word(own.block.integer(own.direct(row % BLOCK_ROWS))))
    }

    #[inline(never)]
    fn get_indirect(self, row: usize) -> Result<i64> {
        let own = self.packed(row / BLOCK_ROWS)?;
        Ok(own.word(&self.references(&own, row / BLOCK_ROWS)?, row % BLOCK_ROWS))
    }

    /// Writes the words of any rows to the front of `out`. It is quickest when those of one block come together.
    pub fn get_each(self, rows: &[u32], out: &mut [i64]) -> Result<()> {
        let (mut out, mut decoded) = (&mut out[..rows.len()], Vec::new());
        let changes = rows.windows(2).filter(|pair| (pair[0] ^ pair[1]) as usize >= BLOCK_ROWS).count();
        if changes * RUN_ROWS_MIN >= rows.len() {
            // This loop waits for none of its cache misses, so many are in flight.
            rows.iter().for_each(|&row| self.prefetch(row as usize));
            return out.iter_mut().zip(rows).try_for_each(|(word, &row)| self.get(row as usize).map(|got| *word = got));
        }
        for run in rows.chunk_by(|&left, &right| left as usize / BLOCK_ROWS == right as usize / BLOCK_ROWS) {
            let (first, last) = run.iter().fold((u32::MAX, 0), |(min, max), &row| (min.min(row), max.max(row)));
            let (block, span) = (first as usize / BLOCK_ROWS, first as usize..last as usize + 1);
            assert!(span.end <= self.headers().rows);
            let words = out.split_off_mut(..run.len()).expect("there is a word for each row").iter_mut().zip(run);
            let own = self.packed(block)?;
            if own.block.bytes == 0 && !own.block.has_model() {
                words.for_each(|(word, _)| *word = own.block.word(own.block.base));
            } else if is_sparse(run.len(), span.len()) {
                let references = self.references(&own, block)?;
                words.for_each(|(word, &row)| *word = own.word(&references, row as usize % BLOCK_ROWS));
            } else {
                decoded.resize(decoded.len().max(span.len()), 0);
                self.decode(span, &mut decoded)?;
                words.for_each(|(word, &row)| *word = decoded[(row - first) as usize]);
            }
        }
        Ok(())
    }

    /// Writes the words of `rows`, which lie in one block, to the front of `out`.
    pub fn decode(self, rows: Range<usize>, out: &mut [i64]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (block, first) = (rows.start / BLOCK_ROWS, rows.start % BLOCK_ROWS);
        assert!(rows.end <= self.headers().rows && first + rows.len() <= BLOCK_ROWS);
        let own = self.packed(block)?;
        decode(&own, &self.references(&own, block)?, first, &mut out[..rows.len()]);
        Ok(())
    }

    /// [`Lane::decode`] of this lane and another. It is quicker where both are predicted from the same lanes.
    #[inline]
    pub fn decode_pair(self, other: Lane, rows: Range<usize>, [out, other_out]: [&mut [i64]; 2]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (block, first, count) = (rows.start / BLOCK_ROWS, rows.start % BLOCK_ROWS, rows.len());
        assert!(rows.end <= self.headers().rows.min(other.headers().rows) && first + count <= BLOCK_ROWS);
        let own = [&self.packed(block)?, &other.packed(block)?];
        let [(left_count, left), (right_count, right)] = own.map(|own| (own.model.plane.count, own.model.plane.lanes));
        if (left_count, left) != (right_count, right) {
            return self.decode(rows.clone(), out).and_then(|()| other.decode(rows, other_out));
        }
        decode_pair(own, &self.references(own[0], block)?, first, [&mut out[..count], &mut other_out[..count]]);
        Ok(())
    }

    /// Writes the words at the rising offsets `selection` of a block to the front of `out`.
    pub fn gather(self, block: usize, selection: &[u16], out: &mut [i64; BLOCK_ROWS]) -> Result<()> {
        let (Some(&first), Some(&last)) = (selection.first(), selection.last()) else { return Ok(()) };
        let start = block * BLOCK_ROWS;
        let rows = start + usize::from(first)..start + usize::from(last) + 1;
        assert!(rows.end <= self.headers().rows);
        let own = self.packed(block)?;
        if own.block.bytes == 0 && !own.block.has_model() {
            out[..selection.len()].fill(own.block.word(own.block.base));
            return Ok(());
        }
        let references = self.references(&own, block)?;
        if is_sparse(selection.len(), rows.len()) {
            out.iter_mut().zip(selection).for_each(|(word, &offset)| *word = own.word(&references, offset.into()));
            return Ok(());
        }
        decode(&own, &references, first.into(), &mut out[..rows.len()]);
        if selection.len() < rows.len() {
            for (place, &offset) in selection.iter().enumerate() {
                out[place] = out[usize::from(offset - first)];
            }
        }
        Ok(())
    }
}
