//! Columns into point records. A value is written exactly, or rounded to its field's step and counted, or refused.

use std::collections::BTreeSet;
use std::ops::Range;

use bson::Bson;
use stipple_document::columns::{Column, Columns};

use super::Error;
use super::census::Run;
use super::profile::{FIELDS_MAX, parts_of};
use super::shape::{Shape, Slot};
use super::words::{Misfit, Number, exact_words, scales_to, scatter, word};
use crate::las::Dimension;

/// Records are filled this many at a time, so that they stay in the cache while each field is written to them.
const TILE_ROWS: usize = 512;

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
        let mut held = match (stored.integer_range(), scaling) {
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
