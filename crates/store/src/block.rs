//! What the header of a block says, and how one integer is read from the block.
//!
//! An integer is `base + divisor * quotient`. The quotient is the sum of a packed offset and of whichever the block
//! has of a trend, a table entry and a plane. All arithmetic wraps, so any parameters give back exactly what was
//! encoded. The block's form then turns each integer into a word.

use crate::packing::{self, packed_bytes};
use crate::strip::Strip;

/// Slopes and weights are fixed-point numbers with this many bits after the point.
pub(crate) const FRACTION_BITS: u32 = 24;

/// More than any lane has, and few enough to number its models in 16 bits.
pub(crate) const LANE_ROWS_MAX: u32 = 1 << 25;
pub(crate) const TABLE_ENTRIES_MAX: usize = 256;

/// The integers are the words.
pub(crate) const FORM_INTEGER: u8 = 0;
/// The integers are doubles' bits, arranged to sort as the doubles do.
pub(crate) const FORM_ORDERED_BITS: u8 = 1;
/// With this form plus `n`, a double is its integer divided by `POWERS_OF_TEN[n]`.
pub(crate) const FORM_DECIMAL: u8 = 2;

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

/// What every block has. It fills one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Block {
    pub base: i64,
    pub divisor: i64,
    pub min: i64,
    pub max: i64,
    pub offsets: Strip,
    pub form: u8,
    pub has_nan: bool,
    /// Where its bytes lie in the lane's, and where its model is. [`Blocks::push`] sets these.
    pub start: u32,
    pub bytes: u16,
    pub model: u16,
}

impl Block {
    pub const ZEROS: Block = Block {
        base: 0,
        divisor: 1,
        min: 0,
        max: 0,
        offsets: Strip::EMPTY,
        form: FORM_INTEGER,
        has_nan: false,
        start: 0,
        bytes: 0,
        model: u16::MAX,
    };

    #[inline(always)]
    pub fn has_model(&self) -> bool {
        self.model != Block::ZEROS.model
    }

    #[inline(always)]
    pub fn integer(&self, quotient: i64) -> i64 {
        self.base.wrapping_add(quotient.wrapping_mul(self.divisor))
    }

    #[inline(always)]
    pub fn word(&self, integer: i64) -> i64 {
        match self.form {
            FORM_INTEGER => integer,
            FORM_ORDERED_BITS => flip_order(integer),
            form => decimal_bits(integer, POWERS_OF_TEN[usize::from(form - FORM_DECIMAL)]),
        }
    }
}

/// What a block adds to its offsets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Model {
    pub slope: i64,
    pub table: Table,
    pub plane: Plane,
}

impl Model {
    pub const NONE: Model = Model {
        slope: 0,
        table: Table { entries: 0, width: 0, codes: Strip::EMPTY, codes_start: 0, entries_start: 0 },
        plane: Plane { count: 0, lanes: [0; 2], weights: [0; 2], bias: 0 },
    };

    /// Whether other blocks may be predicted from this one. So no read goes more than one lane deep.
    pub fn is_direct(&self) -> bool {
        self.table.entries == 0 && self.plane.count == 0
    }
}

/// Each row has the code of an entry: one of a few distinct values, or the start of a cluster of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Table {
    pub entries: u16,
    pub width: u8,
    pub codes: Strip,
    /// These count from the start of the block. [`Blocks::push`] sets them.
    pub codes_start: u16,
    pub entries_start: u16,
}

/// A weighted sum of the same row's quotients in up to two earlier lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plane {
    pub count: u8,
    pub lanes: [u32; 2],
    pub weights: [i64; 2],
    /// In 256ths.
    pub bias: u8,
}

impl Plane {
    #[inline(always)]
    pub fn lanes(&self) -> &[u32] {
        &self.lanes[..self.count.into()]
    }

    #[inline(always)]
    pub fn fixed_bias(&self) -> i64 {
        i64::from(self.bias) << (FRACTION_BITS - u8::BITS)
    }

    /// The sum, before the bias and rounding.
    #[inline(always)]
    pub fn weigh(&self, x: i64, y: i64) -> i64 {
        self.weights[0].wrapping_mul(x).wrapping_add(self.weights[1].wrapping_mul(y))
    }

    #[inline(always)]
    pub fn at(&self, x: i64, y: i64) -> i64 {
        self.weigh(x, y).wrapping_add(self.fixed_bias()) >> FRACTION_BITS
    }
}

/// The headers of one lane.
#[derive(Default)]
pub(crate) struct Blocks {
    pub rows: usize,
    pub bytes: usize,
    pub blocks: Vec<Block>,
    models: Vec<Model>,
}

impl Blocks {
    /// Adds a valid block, whose bytes are its offsets, its codes and its entries in turn.
    pub fn push(&mut self, mut block: Block, mut model: Model, rows: usize) {
        let (table, mut bytes) = (&mut model.table, block.offsets.lay_out(rows));
        if table.entries > 0 {
            table.codes_start = bytes as u16;
            bytes += table.codes.lay_out(rows);
            table.entries_start = bytes as u16;
            bytes += packed_bytes(table.entries.into(), table.width.into());
        }
        if model != Model::NONE {
            if self.models.last() != Some(&model) {
                self.models.push(model);
            }
            block.model = self.models.len() as u16 - 1;
        }
        self.blocks.push(Block { start: self.bytes as u32, bytes: bytes as u16, ..block });
        (self.rows, self.bytes) = (self.rows + rows, self.bytes + bytes);
    }

    #[inline(always)]
    pub fn model(&self, block: &Block) -> &Model {
        self.models.get(block.model as usize).unwrap_or(&Model::NONE)
    }

    pub fn shrink_to_fit(&mut self) {
        self.blocks.shrink_to_fit();
        self.models.shrink_to_fit();
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.blocks[..]) + size_of_val(&self.models[..])
    }
}

/// A block with its bytes, which are followed by padding.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    pub block: &'a Block,
    pub model: &'a Model,
    pub bytes: &'a [u8],
}

impl Packed<'_> {
    /// A quotient, less any table entry and plane.
    #[inline(always)]
    pub fn direct(&self, offset: usize) -> i64 {
        self.block.offsets.get(self.bytes, offset).wrapping_add(trend(self.model.slope, offset))
    }

    /// `references` are the same block in the lanes of the plane.
    #[inline(always)]
    pub fn word(&self, references: &References, offset: usize) -> i64 {
        let (Model { table, plane, .. }, mut quotient) = (self.model, self.direct(offset));
        if table.entries > 0 {
            let code = table.codes.get(&self.bytes[table.codes_start.into()..], offset);
            quotient = quotient.wrapping_add(self.entry(code));
        }
        if let [Some(xs), ys] = references {
            let y = if let Some(ys) = ys { ys.direct(offset) } else { 0 };
            quotient = quotient.wrapping_add(plane.at(xs.direct(offset), y));
        }
        self.block.word(self.block.integer(quotient))
    }

    /// A code past the table, which only a forged file has, stands for the last entry.
    #[inline(always)]
    pub fn entry(&self, code: i64) -> i64 {
        let table = &self.model.table;
        let code = (code as usize).min(usize::from(table.entries) - 1);
        packing::get(&self.bytes[table.entries_start.into()..], table.width.into(), code)
    }
}

const _: () = assert!(size_of::<Block>() == 64);

pub(crate) type References<'a> = [Option<Packed<'a>>; 2];
