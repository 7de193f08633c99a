//! Strips: up to a block of unsigned numbers, packed so that any one can be read alone.
//!
//! A flat strip has one width. Otherwise each run of 32 numbers has its own base and width, which suits values that
//! drift or seldom change. The runs' bases come first, and then their offsets from those.

use std::hint::select_unpredictable;

use multiversion::multiversion;

use crate::lane::BLOCK_ROWS;
use crate::packing::{self, WIDTH_MAX, packed_bytes, width_of};
use crate::spatial::{BLOCK_RUNS, RUN_ROWS};

/// The runs whose steps fill a word.
const HALF_RUNS: usize = BLOCK_RUNS / 2;
/// The most steps by which a run can be wider than the narrowest.
const STEPS_MAX: u32 = 15;
/// Runs slow reading a little, so they must save a bit for this many numbers.
const ROWS_PER_SAVED_BIT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Strip {
    /// That of the narrowest run.
    pub width: u8,
    /// The bits in a step of width. It is zero in a flat strip.
    pub step: u8,
    pub base_width: u8,
    /// Four bits for each run: how many steps wider it is.
    pub steps: [u8; BLOCK_RUNS / 2],
    /// Where the first run of each half of the block starts. [`Strip::lay_out`] sets them.
    pub runs_start: u8,
    pub middle: u16,
}

impl Strip {
    pub const EMPTY: Strip =
        Strip { width: 0, step: 0, base_width: 0, steps: [0; BLOCK_RUNS / 2], runs_start: 0, middle: 0 };

    /// Whether every width can be read.
    pub fn is_valid(&self) -> bool {
        match self.step {
            0 => packing::is_width(self.width.into()) && self.base_width == 0,
            _ => {
                (0..BLOCK_RUNS).map(|run| self.run_width(run)).chain([self.base_width.into()]).max() <= Some(WIDTH_MAX)
            }
        }
    }

    /// Readies a valid strip of at least one number for reading, and gives its size in bytes.
    pub fn lay_out(&mut self, rows: usize) -> usize {
        let last = (rows - 1) / RUN_ROWS;
        self.runs_start = packed_bytes(last + 1, self.base_width.into()) as u8;
        let middle = self.run_start(HALF_RUNS - 1) + packed_bytes(RUN_ROWS, self.run_width(HALF_RUNS - 1));
        self.middle = middle as u16;
        self.run_start(last) + packed_bytes(rows - last * RUN_ROWS, self.run_width(last))
    }

    #[inline(always)]
    pub fn run_width(&self, run: usize) -> u32 {
        let steps = self.steps[run / 2 % self.steps.len()] >> (run % 2 * 4) & 15;
        u32::from(self.width) + u32::from(self.step) * u32::from(steps)
    }

    #[inline(always)]
    pub fn run_base(&self, bytes: &[u8], run: usize) -> i64 {
        packing::get(bytes, self.base_width.into(), run)
    }

    #[inline(always)]
    pub fn run_start(&self, run: usize) -> usize {
        const LOW_HALVES: u64 = 0x0F0F_0F0F_0F0F_0F0F;
        let (half, before) = (run / HALF_RUNS % 2, run % HALF_RUNS);
        let word = u64::from_le_bytes(self.steps.as_chunks().0[half]) & ((1 << (before * 4)) - 1);
        // Sixteen halves of bytes sum to less than 256, so one multiplication gathers them in the top byte.
        let steps = (((word & LOW_HALVES) + (word >> 4 & LOW_HALVES)).wrapping_mul(u64::MAX / 255) >> 56) as usize;
        let bits = usize::from(self.width) * before + usize::from(self.step) * steps;
        usize::from(select_unpredictable(half == 0, self.runs_start.into(), self.middle)) + bits * (RUN_ROWS / 8)
    }

    /// The byte in which a number starts.
    #[inline(always)]
    pub fn byte_of(&self, offset: usize) -> usize {
        if self.step == 0 {
            return offset * usize::from(self.width) / 8;
        }
        self.run_start(offset / RUN_ROWS) + offset % RUN_ROWS * self.run_width(offset / RUN_ROWS) as usize / 8
    }

    #[inline(always)]
    pub fn get(&self, bytes: &[u8], offset: usize) -> i64 {
        if self.step == 0 {
            return packing::get(bytes, self.width.into(), offset);
        }
        let run = offset / RUN_ROWS;
        self.run_base(bytes, run) + packing::get(&bytes[self.run_start(run)..], self.run_width(run), offset % RUN_ROWS)
    }

    /// Fills `out` with the numbers from offset `first` on.
    pub fn unpack(&self, bytes: &[u8], mut first: usize, mut out: &mut [i64]) {
        if self.step == 0 {
            return packing::unpack(bytes, self.width.into(), first, 0, out);
        }
        while !out.is_empty() {
            let (run, skipped) = (first / RUN_ROWS, first % RUN_ROWS);
            let numbers = out.split_off_mut(..out.len().min(RUN_ROWS - skipped)).expect("it is no longer than all");
            let (packed, base) = (&bytes[self.run_start(run)..], self.run_base(bytes, run));
            packing::unpack(packed, self.run_width(run), skipped, base, numbers);
            first += numbers.len();
        }
    }
}

/// Integers, and the smallest strip that holds their distances from the least.
pub(crate) struct Measured {
    integers: Vec<i64>,
    run_mins: [i64; BLOCK_RUNS],
    pub least: i64,
    pub strip: Strip,
    /// What it takes in the data and the header.
    pub bits: usize,
}

impl Measured {
    /// `leniency` divides what runs must save.
    pub fn new(integers: Vec<i64>, leniency: usize) -> Measured {
        let (rows, runs) = (integers.len(), integers.len().div_ceil(RUN_ROWS));
        let [run_mins, run_maxes] = run_bounds(&integers);
        let (least, highest_base) = bounds(&run_mins[..runs]);
        let flat_width = width_of(bounds(&run_maxes[..runs]).1.abs_diff(least));
        let flat = Strip { width: flat_width as u8, ..Strip::EMPTY };

        let widths: [u32; BLOCK_RUNS] = std::array::from_fn(|run| width_of(run_maxes[run].abs_diff(run_mins[run])));
        let range = |(low, high): (u32, u32), &width: &u32| (low.min(width), high.max(width));
        let (narrowest, widest) = widths[..runs].iter().fold((u32::MAX, 0), range);
        let step = (widest - narrowest).div_ceil(STEPS_MAX).max(1);
        let base_width = width_of(highest_base.abs_diff(least)) as u8;
        let mut in_runs = Strip { width: narrowest as u8, step: step as u8, base_width, ..Strip::EMPTY };
        for (run, width) in widths[..runs].iter().enumerate() {
            in_runs.steps[run / 2] |= ((width - narrowest).div_ceil(step) as u8) << (run % 2 * 4);
        }

        let flat_bits = rows * flat_width as usize;
        let (strip, bits) = (flat_width + step <= WIDTH_MAX)
            .then(|| 8 * (in_runs.lay_out(rows) + in_runs.steps.len()))
            .filter(|bits| bits + rows / ROWS_PER_SAVED_BIT / leniency < flat_bits)
            .map_or((flat, flat_bits), |bits| (in_runs, bits));
        Measured { integers, run_mins, least, strip, bits }
    }

    pub fn write(mut self, out: &mut Vec<u8>) {
        if self.strip.step == 0 {
            self.run_mins.fill(self.least);
        }
        subtract_by_run(&mut self.integers, &self.run_mins);
        if self.strip.step == 0 {
            return packing::pack(&self.integers, self.strip.width.into(), out);
        }
        let bases = self.run_mins.map(|min| min.wrapping_sub(self.least));
        packing::pack(&bases[..self.integers.len().div_ceil(RUN_ROWS)], self.strip.base_width.into(), out);
        for (run, offsets) in self.integers.chunks(RUN_ROWS).enumerate() {
            packing::pack(offsets, self.strip.run_width(run), out);
        }
    }
}

#[inline(always)]
fn bounds_inline(integers: &[i64]) -> (i64, i64) {
    integers.iter().fold((i64::MAX, i64::MIN), |(min, max), &integer| (min.min(integer), max.max(integer)))
}

#[multiversion(targets = "simd")]
pub(crate) fn bounds(integers: &[i64]) -> (i64, i64) {
    bounds_inline(integers)
}

#[multiversion(targets = "simd")]
fn run_bounds(integers: &[i64]) -> [[i64; BLOCK_RUNS]; 2] {
    assert!(integers.len() <= BLOCK_ROWS);
    let ((runs, tail), mut mins, mut maxes) = (integers.as_chunks::<RUN_ROWS>(), [0; BLOCK_RUNS], [0; BLOCK_RUNS]);
    for (number, run) in runs.iter().enumerate() {
        // Seeing through this, the compiler would vectorise across the runs, with a gather for every load.
        (mins[number], maxes[number]) = bounds_inline(std::hint::black_box(run));
    }
    if !tail.is_empty() {
        (mins[runs.len()], maxes[runs.len()]) = bounds_inline(tail);
    }
    [mins, maxes]
}

#[multiversion(targets = "simd")]
fn subtract_by_run(integers: &mut [i64], bases: &[i64; BLOCK_RUNS]) {
    for (run, base) in integers.chunks_mut(RUN_ROWS).zip(bases) {
        for integer in run {
            *integer = integer.wrapping_sub(*base);
        }
    }
}
