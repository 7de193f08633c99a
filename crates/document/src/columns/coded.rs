//! One column of strings in a batch, read where it lies: some strings, and for each row the number of one of them.

use std::ops::Range;

use crate::{Kind, Value};

/// A column in which every row has the template's string has just that string, and codes of no width.
#[derive(Clone, Copy)]
pub struct Coded<'a> {
    pub(super) batch: &'a [u8],
    /// Where each string lies in the batch.
    pub(super) places: &'a [Range<usize>],
    pub(super) codes: &'a [u8],
    /// The bytes of each code.
    pub(super) width: usize,
}

impl<'a> Coded<'a> {
    /// In the order of their codes. A string may come twice, or belong to no row.
    pub fn strings(self) -> impl Iterator<Item = Value<'a>> {
        (0..self.places.len()).map(move |code| self.string(code))
    }

    #[inline]
    pub fn code(self, row: usize) -> usize {
        self.codes[row * self.width..][..self.width].iter().rev().fold(0, |code, &byte| code << 8 | usize::from(byte))
    }

    #[inline]
    pub(super) fn string(self, code: usize) -> Value<'a> {
        Value::new(Kind::String, &self.batch[self.places[code].clone()])
    }

    #[inline]
    pub(super) fn value(self, row: usize) -> Value<'a> {
        self.string(self.code(row))
    }

    /// The size of all the rows' values. None if a code has no string.
    pub(super) fn expanded_bytes(self, rows: usize) -> Option<usize> {
        match self.width {
            0 => Some(rows * self.places[0].len()),
            _ => (0..rows).map(|row| Some(self.places.get(self.code(row))?.len())).sum(),
        }
    }
}

/// Numbers the codes that occur from zero, and gives the old code of each new one.
pub fn compact_codes(codes: &mut [i64]) -> Vec<i64> {
    let mut used = codes.to_vec();
    used.dedup();
    used.sort_unstable();
    used.dedup();
    for run in codes.chunk_by_mut(|left, right| left == right) {
        run.fill(used.partition_point(|&code| code < run[0]) as i64);
    }
    used
}
