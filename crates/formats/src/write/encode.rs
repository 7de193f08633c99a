//! Columns into point records. A value is written exactly, or rounded to its field's step and counted, or refused.

use std::collections::BTreeSet;
use std::ops::Range;

use bson::Bson;
use stipple_document::columns::{Column, Columns};

use super::Error;
use super::blueprint::{Shape, Slot};
use super::census::{FIELDS_MAX, Run, parts_of};
use crate::las::{Dimension, Stored, narrow};

/// Records are filled this many at a time, so that they stay in the cache while each field is written to them.
const TILE_ROWS: usize = 512;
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

pub(super) fn integer_range(stored: Stored) -> Option<[i128; 2]> {
    let bits = 8 * stored.bytes();
    match stored {
        Stored::Bits { count, .. } => Some([0, (1 << count) - 1]),
        Stored::U8 | Stored::U16 | Stored::U32 | Stored::U64 => Some([0, (1 << bits) - 1]),
        Stored::I8 | Stored::I16 | Stored::I32 | Stored::I64 => Some([-1 << (bits - 1), (1 << (bits - 1)) - 1]),
        Stored::F32 | Stored::F64 => None,
    }
}

/// What has become of the values of one slot.
#[derive(Clone, Copy, Default)]
struct Outcomes {
    any_present: bool,
    absent: u64,
    rounded: u64,
}

pub(super) struct Encoder {
    shape: Shape,
    outcomes: Vec<Outcomes>,
    left_out: BTreeSet<String>,
}

/// A dimension, and the column of a batch that fills it.
struct Feed<'a> {
    slot: usize,
    dimension: Dimension,
    column: &'a Column,
    twin: Option<&'a Column>,
}

impl Encoder {
    pub fn new(shape: Shape) -> Self {
        Self { outcomes: vec![Outcomes::default(); shape.slots.len()], left_out: BTreeSet::new(), shape }
    }

    /// Appends a record for each of `rows`.
    pub fn encode(
        &mut self,
        batch: &Columns,
        runs: &[Run],
        rows: Range<usize>,
        records: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let feeds = self.feeds(batch, &rows, runs.iter().any(|run| !run.is_las))?;
        let (start, record_bytes) = (records.len(), self.shape.record_bytes());
        let blanks = self.shape.blank.repeat(TILE_ROWS.min(rows.len()));
        let mut words = [0; TILE_ROWS];
        for first in rows.clone().step_by(TILE_ROWS) {
            let tile_rows = first..rows.end.min(first + TILE_ROWS);
            records.extend_from_slice(&blanks[..tile_rows.len() * record_bytes]);
            let tile = &mut records[start + (first - rows.start) * record_bytes..];
            for feed in &feeds {
                let words = &mut words[..tile_rows.len()];
                if feed.twin.is_none() && exact_words(feed.dimension, feed.column, tile_rows.clone(), words) {
                    scatter(feed.dimension, words, tile, record_bytes);
                    self.outcomes[feed.slot].any_present = true;
                    continue;
                }
                for (row, record) in tile_rows.clone().zip(tile.chunks_exact_mut(record_bytes)) {
                    self.encode_value(feed, row, record).map_err(|Misfit| self.misfit(batch, feed.slot, row))?;
                }
            }
        }
        for run in runs {
            let relocation = run.origin.and_then(|origin| self.shape.relocations.get(&origin));
            let Some((relocation, offset)) = relocation.zip(self.shape.format.waveform_offset()) else { continue };
            for row in run.rows.start.max(rows.start)..run.rows.end.min(rows.end) {
                relocation.apply(&mut records[start + (row - rows.start) * record_bytes + offset..]);
            }
        }
        Ok(())
    }

    fn is_required(&self, slot: usize) -> bool {
        slot < if self.shape.flat { 2 } else { 3 }
    }

    fn feeds<'a>(&mut self, batch: &'a Columns, rows: &Range<usize>, is_loose: bool) -> Result<Vec<Feed<'a>>, Error> {
        let mut feeds = Vec::new();
        for (index, slot) in self.shape.slots.iter().enumerate() {
            // Two slots have the name of a displaced field: the standard one is for points of LAS files.
            let is_others =
                self.shape.displaced.contains(&slot.name) && is_loose == (index < self.shape.standard_slots);
            let is_null = |column: &&Column| rows.clone().all(|row| matches!(Number::at(column, row), Ok(None)));
            let Some(column) = batch.get(&slot.name).filter(|column| !is_others && !is_null(column)) else {
                if self.is_required(index) {
                    return Err(self.misfit(batch, index, rows.start));
                }
                self.outcomes[index].absent += rows.len() as u64;
                continue;
            };
            let parts = parts_of(column);
            if parts.len() != slot.dimensions.len() {
                return Err(self.misfit(batch, index, rows.start));
            }
            let twins = slot.twin.as_ref().and_then(|twin| batch.get(twin)).map(parts_of).unwrap_or_default();
            feeds.extend(slot.dimensions.iter().zip(parts).enumerate().map(|(position, (&dimension, column))| Feed {
                slot: index,
                dimension,
                column,
                twin: twins.get(position),
            }));
        }
        for (name, _) in batch.iter() {
            let takes = |slot: &Slot| slot.name == name || slot.twin.as_deref() == Some(name);
            if name != "_id" && self.left_out.len() < FIELDS_MAX && !self.shape.slots.iter().any(takes) {
                self.left_out.insert(name.to_owned());
            }
        }
        Ok(feeds)
    }

    fn encode_value(&mut self, feed: &Feed, row: usize, record: &mut [u8]) -> Result<(), Misfit> {
        let Some(number) = Number::at(feed.column, row)? else {
            self.outcomes[feed.slot].absent += 1;
            return if self.is_required(feed.slot) { Err(Misfit) } else { Ok(()) };
        };
        let twin = feed.twin.and_then(|twin| Number::at(twin, row).ok().flatten());
        let (word, rounded) = match twin.filter(|&twin| scales_to(feed.dimension, twin, number.to_double())) {
            Some(twin) => word(Dimension { scaling: None, ..feed.dimension }, twin)?,
            None => word(feed.dimension, number)?,
        };
        scatter(feed.dimension, &[word], record, self.shape.record_bytes());
        let outcomes = &mut self.outcomes[feed.slot];
        outcomes.any_present = true;
        outcomes.rounded += u64::from(rounded);
        Ok(())
    }

    fn misfit(&self, batch: &Columns, slot: usize, row: usize) -> Error {
        let value = |name: &str| batch.get(name).and_then(|column| column.value(row));
        let point = match value("_id") {
            Some(Bson::ObjectId(id)) => id.to_hex(),
            id => id.unwrap_or(Bson::Null).to_string(),
        };
        let Slot { name, dimensions, .. } = &self.shape.slots[slot];
        let Some(value) = value(name) else { return Error::Misfit { point, reason: format!("it has no {name}") } };
        let Dimension { stored, scaling, .. } = dimensions[0];
        let mut held = match (integer_range(stored), scaling) {
            (Some([min, max]), None) => format!("whole numbers from {min} to {max}"),
            (Some(range), Some(scaling)) => {
                let [min, max] = range.map(|end| scaling.apply(end as f64));
                format!("numbers from {min} to {max}")
            }
            (None, _) => format!("floating-point numbers of {} bits", 8 * stored.bytes()),
        };
        if dimensions.len() > 1 {
            held = format!("an array of {} {held}", dimensions.len());
        }
        let format = self.shape.format;
        let mut reason = format!("its {name} is {value}, but this file of point format {} holds {held}", format.0);
        let has_wider = ["Classification", "ReturnNumber", "NumberOfReturns", "ScanAngleRank"].contains(&name.as_str());
        if has_wider && !format.is_wide() {
            reason += "; a --point-format of 6 or more holds more";
        }
        Error::Misfit { point, reason }
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.left_out.is_empty() {
            let names = self.left_out.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
            notes.push(format!("the file has no place for these fields, which CSV and Parquet would keep: {names}"));
        }
        let slots = || self.shape.slots.iter().map(|slot| slot.name.as_str()).zip(&self.outcomes);
        let patchy = slots().filter(|(_, outcomes)| outcomes.any_present && outcomes.absent > 0);
        let patchy: Vec<&str> = patchy.map(|(name, _)| name).collect();
        if !patchy.is_empty() {
            notes.push(format!("some points lack these fields, and get a blank value: {}", patchy.join(", ")));
        }
        for (name, Outcomes { rounded, .. }) in slots().filter(|(_, outcomes)| outcomes.rounded > 0) {
            notes.push(format!(
                "{name} is rounded to the nearest value that the file can hold in {rounded} of the points"
            ));
        }
        notes
    }
}

/// Whether `value` is what the loader made of `stored`, and so has not been edited.
fn scales_to(dimension: Dimension, stored: Number, value: f64) -> bool {
    let stored = match (dimension.stored, stored) {
        (Stored::U64, Number::Int64(bits)) => bits as u64 as f64,
        _ => stored.to_double(),
    };
    let loaded = dimension.scaling.map_or(stored, |scaling| scaling.apply(stored));
    loaded == value || loaded.is_nan() && value.is_nan()
}

/// The bits that store a number, and whether it had to be rounded.
fn word(Dimension { stored, scaling, .. }: Dimension, number: Number) -> Result<(u64, bool), Misfit> {
    let value = number.to_double();
    let unscaled = scaling.map_or(value, |scaling| scaling.invert(value));
    let Some([min, max]) = integer_range(stored) else {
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
fn exact_words(dimension: Dimension, column: &Column, rows: Range<usize>, words: &mut [u64]) -> bool {
    fn fill<T: Copy>(values: &[T], words: &mut [u64], convert: impl Fn(T) -> (u64, bool)) -> bool {
        values.iter().zip(words).fold(true, |all_fit, (&value, word)| {
            let fits;
            (*word, fits) = convert(value);
            all_fit & fits
        })
    }
    let narrow_range = integer_range(dimension.stored).filter(|_| dimension.stored.bytes() <= 4);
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
fn scatter(Dimension { offset, stored, .. }: Dimension, words: &[u64], records: &mut [u8], record_bytes: usize) {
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
