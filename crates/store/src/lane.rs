//! Reads lanes: sequences of 64-bit words, packed in blocks that each decode on their own.
//!
//! A block stores integers as `base + divisor * packed + prediction`, in wrapping arithmetic, so any
//! parameters give back exactly what was encoded. Its form then turns each integer into a word.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use crate::decode::{Packed, decode};
use crate::fault::Result;
use crate::format::{BlockHeader, LaneHeader};
use crate::packing::{self, PADDING_BYTES};
use crate::pages::Pages;

/// The rows in every block of a segment but the last.
pub const BLOCK_ROWS: usize = 1024;

/// Scattered rows are read a block at a time if at least this many come together on average.
const RUN_ROWS_MIN: usize = 4;

/// Slopes and weights are fixed-point numbers with this many bits after the point.
pub(crate) const FRACTION_BITS: u32 = 24;

/// The integers are the words.
pub(crate) const FORM_INTEGER: u32 = 0;
/// The integers are doubles' bits, arranged to sort as the doubles do.
pub(crate) const FORM_ORDERED_BITS: u32 = 1;
/// With this form plus `n`, a double is its integer divided by `POWERS_OF_TEN[n]`.
pub(crate) const FORM_DECIMAL: u32 = 2;

pub(crate) const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// Adding this leaves an integer below 2^51 in a double's low bits, which converts in either direction with
/// vector instructions that every processor has.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// Maps a double's bits to an integer of the same order, and back.
#[inline(always)]
pub(crate) fn flip_order(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

#[inline(always)]
pub(crate) fn decimal_bits(integer: i64, power: f64) -> i64 {
    let whole = f64::from_bits(ROUNDER.to_bits().wrapping_add(integer as u64)) - ROUNDER;
    (whole / power).to_bits() as i64
}

#[inline(always)]
pub(crate) fn trend(slope: i64, offset: usize) -> i64 {
    slope.wrapping_mul(offset as i64) >> FRACTION_BITS
}

#[inline(always)]
pub(crate) fn plane([across, up, bias]: [i64; 3], x: i64, y: i64) -> i64 {
    across.wrapping_mul(x).wrapping_add(up.wrapping_mul(y)).wrapping_add(bias) >> FRACTION_BITS
}

/// A block's header in the form that reads fastest.
#[derive(Clone, Copy)]
struct Block {
    base: i64,
    /// The divisor, the slope, or the place of the weights in `Lanes::planes`.
    parameter: i64,
    min: i64,
    max: i64,
    start: u32,
    width: u8,
    form: u8,
    model: Model,
    has_nan: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Model {
    Plain,
    Divided,
    Trend,
    Plane,
}

impl Block {
    #[inline(always)]
    fn byte_of(&self, row: usize) -> usize {
        self.start as usize + row % BLOCK_ROWS * usize::from(self.width) / 8
    }

    /// The integer at `row`, less any prediction from other lanes, from the bytes at [`Block::byte_of`].
    #[inline(always)]
    fn integer(&self, loaded: i64, row: usize) -> i64 {
        let offset = packing::extract(loaded as u64, self.width.into(), row % BLOCK_ROWS);
        // The blocks of one lane differ in their models, so a branch would often be mispredicted.
        let divisor = select_unpredictable(self.model == Model::Divided, self.parameter, 1);
        let slope = select_unpredictable(self.model == Model::Trend, self.parameter, 0);
        self.base.wrapping_add(offset.wrapping_mul(divisor)).wrapping_add(trend(slope, row % BLOCK_ROWS))
    }

    #[inline(always)]
    fn word(&self, integer: i64) -> i64 {
        match u32::from(self.form) {
            FORM_INTEGER => integer,
            FORM_ORDERED_BITS => flip_order(integer),
            form => decimal_bits(integer, POWERS_OF_TEN[(form - FORM_DECIMAL) as usize]),
        }
    }
}

struct Blocks {
    rows: usize,
    bytes: usize,
    blocks: Box<[Block]>,
}

/// All the lanes of a segment.
pub(crate) struct Lanes {
    pub pages: Arc<Pages>,
    lanes: Vec<Blocks>,
    planes: Vec<[i64; 3]>,
    /// The two lanes from which blocks of other lanes may be predicted.
    basis: [usize; 2],
}

impl Lanes {
    /// Checks the headers against the file, so that no later read can leave it. Lanes lie end to end from byte 0.
    pub fn open(pages: Arc<Pages>, headers: &[LaneHeader], basis: [usize; 2]) -> Result<Lanes> {
        let (mut lanes, mut planes, mut end) = (Vec::new(), Vec::new(), 0);
        for (number, header) in headers.iter().enumerate() {
            let (rows, start) = (header.rows as usize, end);
            pages.require(header.blocks.len() == rows.div_ceil(BLOCK_ROWS), "a lane has the wrong block count")?;
            let has_basis =
                basis.iter().all(|&id| id != number && headers.get(id).is_some_and(|l| l.rows == header.rows));
            let mut blocks = Vec::with_capacity(header.blocks.len());
            for (block, header) in header.blocks.iter().enumerate() {
                let known = (header.width <= 57 || header.width == 64)
                    && header.form < FORM_DECIMAL + POWERS_OF_TEN.len() as u32
                    && (header.weights.is_empty() || header.weights.len() == 3 && has_basis);
                pages.require(known, "a block has an unknown encoding")?;
                blocks.push(Self::block(header, end as u32, &mut planes));
                end += packing::packed_bytes((rows - block * BLOCK_ROWS).min(BLOCK_ROWS), header.width);
                pages.require(end + PADDING_BYTES <= pages.data_bytes(), "a block lies outside the file")?;
            }
            lanes.push(Blocks { rows, bytes: end - start, blocks: blocks.into() });
        }
        Ok(Lanes { pages, lanes, planes, basis })
    }

    fn block(header: &BlockHeader, start: u32, planes: &mut Vec<[i64; 3]>) -> Block {
        let (model, parameter) = if let Ok(weights) = header.weights[..].try_into() {
            planes.push(weights);
            (Model::Plane, planes.len() as i64 - 1)
        } else if header.slope != 0 {
            (Model::Trend, header.slope)
        } else if header.divisor != 0 {
            (Model::Divided, header.divisor as i64)
        } else {
            (Model::Plain, 0)
        };
        let min = header.base.wrapping_add(header.min_above_base);
        let (width, form, has_nan) = (header.width as u8, header.form as u8, header.has_nan);
        let max = min.wrapping_add(header.span as i64);
        Block { base: header.base, parameter, min, max, start, width, form, model, has_nan }
    }

    /// The memory that the blocks' headers take.
    pub fn header_bytes(&self) -> usize {
        self.lanes.iter().map(|lane| size_of_val(&*lane.blocks)).sum::<usize>() + size_of_val(&self.planes[..])
    }

    /// Whether lane `id` exists and has this many rows.
    pub fn has(&self, id: usize, rows: usize) -> bool {
        self.lanes.get(id).is_some_and(|lane| lane.rows == rows)
    }

    #[inline]
    pub fn lane(&self, id: usize) -> Lane<'_> {
        Lane { all: self, own: &self.lanes[id] }
    }

    /// Writes one row's word in each of some lanes. All are loaded before any is decoded, so the cache misses overlap.
    #[inline]
    pub fn get_row(&self, ids: &[usize], row: usize, out: &mut [i64]) -> Result<()> {
        for (word, lane) in out.iter_mut().zip(ids.iter().map(|&id| self.lane(id))) {
            *word = lane.load(&lane.own.blocks[row / BLOCK_ROWS], row)?;
        }
        for (word, lane) in out.iter_mut().zip(ids.iter().map(|&id| self.lane(id))) {
            *word = lane.word(&lane.own.blocks[row / BLOCK_ROWS], *word, row)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Lane<'a> {
    all: &'a Lanes,
    own: &'a Blocks,
}

impl<'a> Lane<'a> {
    pub fn stored_bytes(self) -> usize {
        self.own.bytes
    }

    /// The least and the greatest word of a block. Those of doubles leave NaN out, unless there is nothing else.
    #[inline]
    pub fn bounds(self, block: usize) -> (i64, i64) {
        let block = &self.own.blocks[block];
        (block.word(block.min), block.word(block.max))
    }

    pub fn has_nan(self, block: usize) -> bool {
        self.own.blocks[block].has_nan
    }

    /// The packed bytes of the block that holds `rows`, checked as far as those rows reach.
    #[inline(always)]
    fn packed(self, block: &Block, rows: &Range<usize>) -> Result<&'a [u8]> {
        assert!(rows.end <= self.own.rows && rows.start % BLOCK_ROWS + rows.len() <= BLOCK_ROWS);
        let start = block.start as usize;
        let bytes = packing::packed_bytes(rows.start % BLOCK_ROWS + rows.len(), block.width.into());
        self.all.pages.get(start..start + bytes + PADDING_BYTES)
    }

    /// The eight bytes from the one in which a row's bits start.
    #[inline(always)]
    fn load(self, block: &Block, row: usize) -> Result<i64> {
        assert!(row < self.own.rows);
        if block.width == 0 {
            return Ok(0);
        }
        let start = block.byte_of(row);
        Ok(i64::from_le_bytes(self.all.pages.get(start..start + PADDING_BYTES)?.try_into().expect("eight bytes")))
    }

    /// The integer at `row`, less any prediction from other lanes.
    #[inline(always)]
    fn get_own(self, row: usize) -> Result<i64> {
        let block = &self.own.blocks[row / BLOCK_ROWS];
        Ok(block.integer(self.load(block, row)?, row))
    }

    #[inline]
    pub fn get(self, row: usize) -> Result<i64> {
        let block = &self.own.blocks[row / BLOCK_ROWS];
        self.word(block, self.load(block, row)?, row)
    }

    /// A row's word, from what [`Lane::load`] gave.
    #[inline(always)]
    fn word(self, block: &Block, loaded: i64, row: usize) -> Result<i64> {
        let mut integer = block.integer(loaded, row);
        if block.model == Model::Plane {
            let (x, y) =
                (self.all.lane(self.all.basis[0]).get_own(row)?, self.all.lane(self.all.basis[1]).get_own(row)?);
            integer = integer.wrapping_add(plane(self.all.planes[block.parameter as usize], x, y));
        }
        Ok(block.word(integer))
    }

    /// Writes the words of any rows to the front of `out`. It is quickest when those of one block come together.
    pub fn get_each(self, rows: &[u32], out: &mut [i64]) -> Result<()> {
        let mut out = &mut out[..rows.len()];
        let changes = rows.windows(2).filter(|pair| (pair[0] ^ pair[1]) as usize >= BLOCK_ROWS).count();
        if changes * RUN_ROWS_MIN >= rows.len() {
            return self.get_scattered(rows, out);
        }
        // With no branch to mispredict, this loop has many cache misses in flight.
        self.with_blocks(rows).for_each(|(block, row)| self.all.pages.prefetch(block.byte_of(row)));
        for run in rows.chunk_by(|&left, &right| left as usize / BLOCK_ROWS == right as usize / BLOCK_ROWS) {
            let start = run[0] as usize / BLOCK_ROWS * BLOCK_ROWS;
            let (block, whole) = (&self.own.blocks[start / BLOCK_ROWS], start..self.own.rows.min(start + BLOCK_ROWS));
            let words = out.split_off_mut(..run.len()).expect("there is a word for each row");
            let integer = |packed: &Packed, row: u32| {
                let offset = row as usize % BLOCK_ROWS;
                let scaled = packing::get(packed.bytes, packed.width, offset).wrapping_mul(packed.divisor);
                packed.base.wrapping_add(scaled).wrapping_add(trend(packed.slope, offset))
            };
            let own = self.own_block(&whole)?;
            if block.model == Model::Plane {
                let [x, y] = self.all.basis.map(|id| self.all.lane(id));
                let (weights, x, y) =
                    (self.all.planes[block.parameter as usize], x.own_block(&whole)?, y.own_block(&whole)?);
                for (word, &row) in words.iter_mut().zip(run) {
                    *word =
                        block.word(integer(&own, row).wrapping_add(plane(weights, integer(&x, row), integer(&y, row))));
                }
            } else {
                words.iter_mut().zip(run).for_each(|(word, &row)| *word = block.word(integer(&own, row)));
            }
        }
        Ok(())
    }

    fn get_scattered(self, rows: &[u32], out: &mut [i64]) -> Result<()> {
        self.get_each_own(rows, out)?;
        if self.with_blocks(rows).any(|(block, _)| block.model == Model::Plane) {
            let mut basis = vec![0; 2 * rows.len()];
            let (xs, ys) = basis.split_at_mut(rows.len());
            self.all.lane(self.all.basis[0]).get_each_own(rows, xs)?;
            self.all.lane(self.all.basis[1]).get_each_own(rows, ys)?;
            for (place, (block, _)) in
                self.with_blocks(rows).enumerate().filter(|(_, (block, _))| block.model == Model::Plane)
            {
                out[place] =
                    out[place].wrapping_add(plane(self.all.planes[block.parameter as usize], xs[place], ys[place]));
            }
        }
        out.iter_mut().zip(self.with_blocks(rows)).for_each(|(word, (block, _))| *word = block.word(*word));
        Ok(())
    }

    /// The loop that waits for memory is kept short, so that the processor sees many of its loads at once.
    fn get_each_own(self, rows: &[u32], out: &mut [i64]) -> Result<()> {
        for (word, (block, row)) in out.iter_mut().zip(self.with_blocks(rows)) {
            *word = self.load(block, row)?;
        }
        out.iter_mut().zip(self.with_blocks(rows)).for_each(|(word, (block, row))| *word = block.integer(*word, row));
        Ok(())
    }

    #[inline(always)]
    fn with_blocks(self, rows: &[u32]) -> impl Iterator<Item = (&'a Block, usize)> {
        rows.iter().map(move |&row| (&self.own.blocks[row as usize / BLOCK_ROWS], row as usize))
    }

    /// The block that holds `rows`, less any prediction from other lanes.
    #[inline(always)]
    fn own_block(self, rows: &Range<usize>) -> Result<Packed<'a>> {
        let block = &self.own.blocks[rows.start / BLOCK_ROWS];
        Ok(Packed {
            bytes: self.packed(block, rows)?,
            width: block.width.into(),
            base: block.base,
            divisor: if block.model == Model::Divided { block.parameter } else { 1 },
            slope: if block.model == Model::Trend { block.parameter } else { 0 },
        })
    }

    /// Writes the words of `rows`, which lie in one block, to the front of `out`.
    pub fn decode(self, rows: Range<usize>, out: &mut [i64]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (block, mut prediction) = (&self.own.blocks[rows.start / BLOCK_ROWS], None);
        if block.model == Model::Plane {
            let [x, y] = self.all.basis.map(|id| self.all.lane(id));
            prediction = Some((self.all.planes[block.parameter as usize], [x.own_block(&rows)?, y.own_block(&rows)?]));
        }
        let (own, out) = (self.own_block(&rows)?, &mut out[..rows.len()]);
        decode(&own, prediction.as_ref(), block.form.into(), rows.start % BLOCK_ROWS, out);
        Ok(())
    }

    /// Writes the words at the rising offsets `selection` of a block to the front of `out`.
    pub fn gather(self, block: usize, selection: &[u16], out: &mut [i64; BLOCK_ROWS]) -> Result<()> {
        let (Some(&first), Some(&last)) = (selection.first(), selection.last()) else { return Ok(()) };
        let start = block * BLOCK_ROWS;
        let rows = start + usize::from(first)..start + usize::from(last) + 1;
        if selection.len() * 24 < rows.len() + 72 {
            for (word, &offset) in out.iter_mut().zip(selection) {
                *word = self.get(start + usize::from(offset))?;
            }
            return Ok(());
        }
        self.decode(rows.clone(), out)?;
        if selection.len() < rows.len() {
            for (place, &offset) in selection.iter().enumerate() {
                out[place] = out[usize::from(offset - first)];
            }
        }
        Ok(())
    }
}
