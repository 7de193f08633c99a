//! Numbers as the bits of one dimension of a record.

use std::ops::Range;

use bson::Bson;
use stipple_document::columns::Column;

use crate::las::{Dimension, Stored, narrow};

/// A value this close to a step, in steps, lies on it but for the error of floating point.
const STEP_ERROR_MAX: f64 = 1e-3;

#[derive(Clone, Copy)]
pub(super) enum Number {
    Int32(i32),
    Int64(i64),
    Double(f64),
}

/// A value is of the wrong type, or out of range.
pub(super) struct Misfit;

impl Number {
    /// `None` where the field is missing or null. A boolean is 0 or 1.
    pub fn at(column: &Column, row: usize) -> Result<Option<Self>, Misfit> {
        Ok(Some(match column {
            Column::Bool(values) => Self::Int32(values[row].into()),
            Column::Int32(values) => Self::Int32(values[row]),
            Column::Int64(values) => Self::Int64(values[row]),
            Column::Double(values) => Self::Double(values[row]),
            Column::Values(values) => match values[row] {
                None | Some(Bson::Null) => return Ok(None),
                Some(Bson::Boolean(value)) => Self::Int32(value.into()),
                Some(Bson::Int32(value)) => Self::Int32(value),
                Some(Bson::Int64(value)) => Self::Int64(value),
                Some(Bson::Double(value)) => Self::Double(value),
                Some(_) => return Err(Misfit),
            },
            _ => return Err(Misfit),
        }))
    }

    pub fn to_double(self) -> f64 {
        match self {
            Self::Int32(value) => value.into(),
            Self::Int64(value) => value as f64,
            Self::Double(value) => value,
        }
    }
}

/// Whether `value` is what the loader made of `stored`, and so has not been edited.
pub(super) fn scales_to(dimension: Dimension, stored: Number, value: f64) -> bool {
    let stored = match (dimension.stored, stored) {
        (Stored::U64, Number::Int64(bits)) => bits as u64 as f64,
        _ => stored.to_double(),
    };
    let loaded = dimension.scaling.map_or(stored, |scaling| scaling.apply(stored));
    loaded == value || loaded.is_nan() && value.is_nan()
}

/// The bits that store a number, and whether it had to be rounded.
pub(super) fn word(Dimension { stored, scaling, .. }: Dimension, number: Number) -> Result<(u64, bool), Misfit> {
    let value = number.to_double();
    let unscaled = scaling.map_or(value, |scaling| scaling.invert(value));
    let Some([min, max]) = stored.integer_range() else {
        let (word, kept) = match stored {
            Stored::F32 => (narrow(unscaled).to_bits().into(), narrow(unscaled).into()),
            _ => (unscaled.to_bits(), unscaled),
        };
        let rounded = kept != unscaled && !unscaled.is_nan();
        return if value.is_finite() && !kept.is_finite() { Err(Misfit) } else { Ok((word, rounded)) };
    };
    let (whole, rounded) = match (scaling, number) {
        (None, Number::Int32(whole)) => (whole.into(), false),
        // BSON has no unsigned type, so a long stands for its bits.
        (None, Number::Int64(bits)) if stored == Stored::U64 => ((bits as u64).into(), false),
        (None, Number::Int64(whole)) => (whole.into(), false),
        (None, Number::Double(_)) if value.fract() == 0.0 => (value as i128, false),
        (Some(scaling), _) if unscaled.is_finite() => {
            let nearest = unscaled.round();
            (nearest as i128, (unscaled - nearest).abs() > STEP_ERROR_MAX && scaling.apply(nearest) != value)
        }
        _ => return Err(Misfit),
    };
    if (min..=max).contains(&whole) { Ok((whole as u64, rounded)) } else { Err(Misfit) }
}

/// [`word`] for many rows, in loops that vectorise. Returns false unless every value is of the type that the loader
/// gives it and fits exactly.
pub(super) fn exact_words(dimension: Dimension, column: &Column, rows: Range<usize>, words: &mut [u64]) -> bool {
    fn fill<T: Copy>(values: &[T], words: &mut [u64], convert: impl Fn(T) -> (u64, bool)) -> bool {
        values.iter().zip(words).fold(true, |all_fit, (&value, word)| {
            let fits;
            (*word, fits) = convert(value);
            all_fit & fits
        })
    }
    let narrow_range = dimension.stored.integer_range().filter(|_| dimension.stored.bytes() <= 4);
    match (column, narrow_range, dimension.scaling) {
        (Column::Int32(values), Some([min, max]), None) => {
            let (min, max) = (min as i32, max.min(i32::MAX.into()) as i32);
            fill(&values[rows], words, |value| (value as u64, (min <= value) & (value <= max)))
        }
        (Column::Double(values), Some([min, max]), Some(scaling)) => {
            // Adding this rounds a small number to a whole one, which is then the low bits of the sum.
            const SHIFTER: f64 = (3u64 << 51) as f64;
            let (min, max) = (min as f64, max as f64);
            fill(&values[rows], words, |value| {
                let steps = scaling.invert(value);
                let nearest = (steps + SHIFTER) - SHIFTER;
                let fits = ((steps - nearest).abs() <= STEP_ERROR_MAX) & (min <= nearest) & (nearest <= max);
                ((steps + SHIFTER).to_bits(), fits)
            })
        }
        (Column::Double(values), None, None) if dimension.stored == Stored::F64 => {
            fill(&values[rows], words, |value| (value.to_bits(), true))
        }
        _ => false,
    }
}

/// Writes the low bits of each word to its record.
pub(super) fn scatter(
    Dimension { offset, stored, .. }: Dimension,
    words: &[u64],
    records: &mut [u8],
    record_bytes: usize,
) {
    fn bytes<const WIDTH: usize>(words: &[u64], records: &mut [u8], record_bytes: usize, offset: usize) {
        for (record, word) in records.chunks_exact_mut(record_bytes).zip(words) {
            record[offset..offset + WIDTH].copy_from_slice(&word.to_le_bytes()[..WIDTH]);
        }
    }
    match (stored, stored.bytes()) {
        (Stored::Bits { shift, count }, _) => {
            let others = !(((1u8 << count) - 1) << shift);
            for (record, &word) in records.chunks_exact_mut(record_bytes).zip(words) {
                record[offset] = record[offset] & others | (word as u8) << shift;
            }
        }
        (_, 1) => bytes::<1>(words, records, record_bytes, offset),
        (_, 2) => bytes::<2>(words, records, record_bytes, offset),
        (_, 4) => bytes::<4>(words, records, record_bytes, offset),
        _ => bytes::<8>(words, records, record_bytes, offset),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::las::Scaling;

    #[test]
    fn the_vector_loops_take_only_what_the_general_rule_writes_exactly() {
        use Stored::*;
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = 0;
        for _ in 0..20_000 {
            let types = [Bits { shift: 0, count: 5 }, U8, I8, U16, I16, U32, I32, U64, I64, F32, F64];
            let stored = random.choice(types).unwrap();
            let scaling = random.choice([None, Some(Scaling::new(0.01, -70.0)), Some(Scaling::new(1.0 / 3.0, 0.1))]);
            let dimension = Dimension { offset: 0, stored, scaling: scaling.unwrap() };
            let near_an_end = random.choice([-1, 1]).unwrap() * (1i64 << random.u32(0..34)) + random.i64(-2..=2);
            let steps = near_an_end as f64 + random.choice([0.0, 0.0, 0.0, 0.3, f64::NAN, f64::INFINITY]).unwrap();
            let value = dimension.scaling.map_or(steps, |scaling| scaling.apply(steps));
            let column =
                if random.bool() { Column::Int32(vec![near_an_end as i32]) } else { Column::Double(vec![value]) };
            let mut fast = [0];
            if exact_words(dimension, &column, 0..1, &mut fast) {
                let (general, rounded) = word(dimension, Number::at(&column, 0).ok().unwrap().unwrap()).ok().unwrap();
                let width = stored.bytes();
                assert!(!rounded && general.to_le_bytes()[..width] == fast[0].to_le_bytes()[..width], "{column:?}");
                taken += 1;
            }
        }
        assert!(taken > 1000);
    }
}
