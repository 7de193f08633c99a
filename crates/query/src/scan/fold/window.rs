//! Slots for every key in a range of whole numbers. They are emptied into the table only when a block no longer fits.

use std::ops::Range;

use multiversion::multiversion;
use smallvec::SmallVec;
use stipple_store::{BLOCK_ROWS, ROUNDER};

use super::cells::Bank;
use super::{Inputs, Table};
use crate::scan::mask::Mask;
use crate::scan::program::{Bounds, Registers};

/// A window of this many keys costs too little to need rows that pay for it.
const SMALL_KEYS_MAX: usize = 2048;
/// A larger window would be no quicker than the table.
const BYTES_MAX: usize = 1 << 20;
/// Neighbouring rows mostly share a key. Giving each key several slots in turn lets their additions overlap.
const COPIES: usize = 4;
const MAGNITUDE_MAX: f64 = (1u64 << 50) as f64;

/// The range of each part of a key.
pub type Ranges = SmallVec<[Range<i64>; 4]>;

pub struct Window {
    ranges: Ranges,
    copies: usize,
    bank: Bank,
    /// Rows that have not yet paid for a key of a large window. It bounds the time lost on windows that serve few rows.
    credit_rows: usize,
}

impl Window {
    pub fn new(bank: Bank) -> Window {
        Window { ranges: Ranges::new(), copies: 1, bank, credit_rows: 0 }
    }

    pub fn held_bytes(&self) -> usize {
        self.bank.slots() * self.bank.slot_bytes()
    }

    /// Covers `wanted` for this many rows if it can, and what it covered before if that fits too.
    pub(super) fn fit(&mut self, wanted: &Ranges, rows: usize, table: &mut Table) -> bool {
        self.credit_rows += rows;
        let both = |(old, new): (&Range<i64>, &Range<i64>)| old.start.min(new.start)..old.end.max(new.end);
        let in_use = self.bank.slots() > 0;
        let joined: Ranges = if in_use { self.ranges.iter().zip(wanted).map(both).collect() } else { wanted.clone() };
        if in_use && joined == self.ranges {
            return true;
        }
        let keys_max = self.credit_rows.min(BYTES_MAX / self.bank.slot_bytes()).max(SMALL_KEYS_MAX);
        let candidates = [joined.iter().map(padded).collect(), joined, wanted.clone()];
        let Some(ranges) = candidates.into_iter().find(|ranges| keys_in(ranges) <= keys_max) else { return false };
        let keys = keys_in(&ranges);
        self.empty(table);
        self.credit_rows -= if keys > SMALL_KEYS_MAX { keys } else { 0 };
        (self.ranges, self.copies) = (ranges, if keys <= SMALL_KEYS_MAX / 2 { COPIES } else { 1 });
        self.bank.resize(keys * self.copies);
        true
    }

    pub(super) fn add(&mut self, mask: &Mask, inputs: &Inputs, registers: &Registers) {
        let (span, mut slots) = (mask.span(), [0; BLOCK_ROWS]);
        let mut stride = self.copies as u32;
        for (part, (&key, range)) in inputs.keys.iter().zip(&self.ranges).enumerate() {
            let copies = (part == 0).then_some(self.copies as u32);
            add_part(&registers[key][span.clone()], range, stride, copies, &mut slots[span.clone()]);
            stride *= (range.end - range.start) as u32;
        }
        self.bank.add(mask, &slots, inputs, registers);
    }

    pub(super) fn empty(&mut self, table: &mut Table) {
        for slot in (0..self.bank.slots()).filter(|&slot| self.bank.rows(slot) > 0) {
            let mut rest = (slot / self.copies) as i64;
            let part = |range: &Range<i64>| {
                let value = range.start + rest % (range.end - range.start);
                rest /= range.end - range.start;
                value as f64
            };
            let key: SmallVec<[f64; 4]> = self.ranges.iter().map(part).collect();
            table.merge(&key, self.bank.rows(slot), self.bank.cells(slot));
        }
        self.bank.resize(0);
    }
}

pub fn keys_in(ranges: &[Range<i64>]) -> usize {
    ranges.iter().fold(1, |keys, range| keys.saturating_mul((range.end - range.start) as usize))
}

/// Rounded outward by up to a quarter, so that the next block probably fits too.
fn padded(range: &Range<i64>) -> Range<i64> {
    let step = 1 << (range.end - range.start).ilog2().saturating_sub(2);
    range.start & -step..(range.end + step - 1) & -step
}

/// A range that holds the values, if all are whole numbers of moderate size. Narrow bounds save reading them.
pub fn whole_range(bounds: Option<Bounds>, values: &[f64]) -> Option<Range<i64>> {
    let is_narrow = |bounds: &Bounds| bounds.is_whole && bounds.max - bounds.min < SMALL_KEYS_MAX as f64;
    let (min, max) = bounds.filter(is_narrow).map(|bounds| (bounds.min, bounds.max)).or_else(|| measure(values))?;
    (-MAGNITUDE_MAX < min && min <= max && max < MAGNITUDE_MAX).then(|| min as i64..max as i64 + 1)
}

/// Unlike a cast, this vectorises. It is right for whole numbers of moderate size.
#[inline(always)]
fn whole(value: f64) -> i64 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64
}

/// The least and the greatest, if all are whole.
#[multiversion(targets = "simd")]
fn measure(values: &[f64]) -> Option<(f64, f64)> {
    let (mut min, mut max, mut fractions) = (i64::MAX, i64::MIN, 0u64);
    for &value in values {
        min = min.min(whole(value));
        max = max.max(whole(value));
        fractions |= u64::from(value + ROUNDER - ROUNDER != value);
    }
    (fractions == 0).then_some((min as f64, max as f64))
}

/// Moves each slot by one part of its key. The first part also deals the rows among the `copies`.
#[multiversion(targets = "simd")]
fn add_part(values: &[f64], range: &Range<i64>, stride: u32, copies: Option<u32>, slots: &mut [u32]) {
    // Stored bounds are not proof, and no slot may lie outside the window.
    let (start, last) = (range.start as u32, (range.end - range.start - 1) as u32);
    let step = |value: f64| (whole(value) as u32).wrapping_sub(start).min(last) * stride;
    let rows = slots.iter_mut().zip(values);
    match copies {
        Some(copies) => {
            rows.enumerate().for_each(|(at, (slot, &value))| *slot = step(value) + (at as u32 & (copies - 1)))
        }
        None => rows.for_each(|(slot, &value)| *slot += step(value)),
    }
}
