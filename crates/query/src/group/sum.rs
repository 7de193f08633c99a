//! A running total that is exact for integers and compensated for doubles, so it hardly depends on how it was split.

use stipple_document::{Number, ValueBuf};

use crate::decimal::Decimal;
use crate::expr::arithmetic::narrowed;

#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    integers: i128,
    doubles: f64,
    /// What rounding has dropped from `doubles`.
    correction: f64,
    count: u64,
    has_long: bool,
    has_double: bool,
}

/// A sum that has had decimals. `others` counts them too.
#[derive(Clone, Debug)]
pub struct DecimalSum {
    pub(super) decimals: Decimal,
    pub(super) others: Sum,
    pub(super) is_mean: bool,
}

impl DecimalSum {
    pub(super) fn finish(&self) -> Decimal {
        let Sum { integers, doubles, correction, count, .. } = self.others;
        let of_doubles = Decimal::from_all_digits(doubles) + Decimal::from_all_digits(correction);
        let total = self.decimals + (of_doubles + Decimal::from_integer(integers));
        if self.is_mean { total / Decimal::from_integer(count.into()) } else { total }
    }
}

impl Sum {
    /// Adds the total of `count` integers. `long` says whether any of them was a long.
    #[inline]
    pub fn add_integers(&mut self, total: i128, count: u64, long: bool) {
        self.integers += total;
        self.count += count;
        self.has_long |= long && count > 0;
    }

    /// Adds the total of `count` doubles.
    #[inline]
    pub fn add_doubles(&mut self, total: f64, count: u64) {
        let sum = self.doubles + total;
        if sum.is_finite() {
            let added = sum - self.doubles;
            self.correction += (self.doubles - (sum - added)) + (total - added);
        }
        self.doubles = sum;
        self.count += count;
        self.has_double |= count > 0;
    }

    /// A decimal is only counted.
    #[inline]
    pub(super) fn add(&mut self, number: Number) {
        match number {
            Number::Int32(value) => self.add_integers(value.into(), 1, false),
            Number::Int64(value) => self.add_integers(value.into(), 1, true),
            Number::Double(value) => self.add_doubles(value, 1),
            Number::Decimal(_) => self.count += 1,
        }
    }

    pub(super) fn merge(&mut self, other: Sum) {
        self.add_integers(other.integers, other.count, other.has_long);
        self.add_doubles(other.doubles, 0);
        self.correction += other.correction;
        self.has_double |= other.has_double;
    }

    pub(super) fn total(self) -> Number {
        match i64::try_from(self.integers) {
            Ok(total) if !self.has_double => narrowed(total, self.has_long),
            _ => Number::Double(self.to_f64()),
        }
    }

    /// A number that adds just what this sum does, if there is one. `counts` says whether the count matters too.
    #[inline]
    pub(super) fn as_number(self, counts: bool) -> Option<Number> {
        match self {
            _ if counts && self.count != 1 => None,
            Sum { has_double: true, integers: 0, correction: 0.0, .. } => Some(Number::Double(self.doubles)),
            Sum { has_double: true, .. } => None,
            Sum { has_long: true, .. } => self.integers.try_into().ok().map(Number::Int64),
            _ => self.integers.try_into().ok().map(Number::Int32),
        }
    }

    pub(super) fn mean(self) -> ValueBuf {
        if self.count == 0 { ValueBuf::NULL } else { (self.to_f64() / self.count as f64).into() }
    }

    fn to_f64(mut self) -> f64 {
        // Converting to and from 128 bits takes calls.
        if self.integers == 0 {
            return self.doubles + self.correction;
        }
        let nearest = self.integers as f64;
        self.add_doubles(nearest, 0);
        self.doubles + (self.correction + (self.integers - nearest as i128) as f64)
    }

    pub(super) fn to_words(self) -> [u64; 6] {
        let flags = u64::from(self.has_long) | u64::from(self.has_double) << 1;
        let (low, high) = (self.integers as u64, (self.integers >> 64) as u64);
        [low, high, self.doubles.to_bits(), self.correction.to_bits(), self.count, flags]
    }

    pub(super) fn from_words([low, high, doubles, correction, count, flags]: [u64; 6]) -> Sum {
        Sum {
            integers: i128::from(high as i64) << 64 | i128::from(low),
            doubles: f64::from_bits(doubles),
            correction: f64::from_bits(correction),
            count,
            has_long: flags & 1 != 0,
            has_double: flags & 2 != 0,
        }
    }
}
