//! The matching documents of a table, a batch at a time. A segment is not planned until it is reached.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;
use stipple_document::{Docs, Result};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, Keeps, Narrowed, Table, write_kept};

use super::mask::Mask;
use super::reached;
use super::scanner::{Scanner, drive, short_then_long};
use super::units::{Place, Planner, Unit};
use crate::{Batch, Filter};

/// Once a search is long, this many units at a time are filtered on all cores.
const UNITS_PER_WAVE: usize = 1024;

/// Scattered rows are quicker to build together, so up to this many are found first.
const ROWS_TOGETHER: usize = 256;
/// Long work builds up to this many at a time on all cores, in shares of the second size.
const ROWS_IN_PARALLEL: usize = 16 << 10;
const ROWS_PER_SHARE: usize = 512;

/// A batch that is sure to reach this size is long work from its start.
const SHORT_BYTES_MAX: usize = 512 << 10;

pub struct Matches {
    table: Arc<Table>,
    filter: Arc<Filter>,
    /// How many more matches are passed over.
    skipped: usize,
    sought: usize,
    /// The parts that have been planned. The memtable counts as one more.
    parts_planned: usize,
    units: VecDeque<Unit>,
    /// Rows that are known to match, and have not been given out.
    ready: VecDeque<(Place, Mask)>,
    ready_rows: usize,
}

impl Matches {
    /// The caller takes nothing beyond the first `sought` matches, of which the first `skipped` are passed over.
    pub fn new(table: Arc<Table>, filter: Arc<Filter>, skipped: usize, sought: usize) -> Matches {
        let (units, ready) = Default::default();
        Matches { table, filter, skipped, sought, parts_planned: 0, units, ready, ready_rows: 0 }
    }

    /// It searches for nothing, and builds the rows that [`Matches::add_ready`] gives it.
    pub(super) fn given(table: Arc<Table>, filter: Arc<Filter>) -> Matches {
        Matches { parts_planned: usize::MAX, ..Matches::new(table, filter, 0, usize::MAX) }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        (self.units.capacity() + self.ready.capacity()) * size_of::<(Unit, Mask)>()
    }

    fn is_planned(&self) -> bool {
        self.parts_planned > self.table.parts().len()
    }

    /// Adds documents until the batch has reached either maximum, and says whether none is left. With `keeps`,
    /// they have only those fields.
    pub fn fill(
        &mut self,
        batch: &mut Batch,
        documents_max: usize,
        bytes_max: usize,
        keeps: Option<Keeps>,
        workers: &Workers,
    ) -> Result<bool> {
        let (table, filter) = (&*self.table.clone(), &*self.filter.clone());
        let (mut scanner, mut builder) = (Scanner::new(table, filter), Builder { table, keeps, narrowed: None });
        let mean_bytes = (table.bson_bytes() / table.documents().max(1)) as usize;
        let bytes = (documents_max.min(table.documents() as usize) * mean_bytes).min(bytes_max);
        let is_large = filter.is_all() && bytes > SHORT_BYTES_MAX;
        if is_large {
            batch.bytes.reserve(bytes + bytes / 16);
        }
        short_then_long(workers, |long| {
            // Dropping fields leaves little to share.
            let sharers = Some(workers).filter(|_| long && keeps.is_none());
            while batch.count < documents_max && batch.bytes.len() < bytes_max {
                if !long && (is_large || scanner.effort.is_long()) {
                    return Ok(false);
                }
                scanner.pace()?;
                let together = if sharers.is_some() { ROWS_IN_PARALLEL } else { ROWS_TOGETHER };
                let together = together.min(((bytes_max - batch.bytes.len()) / mean_bytes.max(1)).saturating_add(1));
                let has_enough = self.ready_rows >= together.min(documents_max - batch.count);
                if self.ready_rows > 0 && self.skipped > 0 {
                    self.skipped -= self.remove_ready(self.skipped);
                } else if self.ready_rows > 0 && (has_enough || self.units.is_empty()) {
                    let (start, room) = (batch.bytes.len(), documents_max - batch.count);
                    let written = builder.write(&self.ready, together, room, bytes_max, sharers, &mut batch.bytes)?;
                    scanner.effort.documents((batch.bytes.len() - start) / 256 + self.ready.len().min(written) * 3);
                    batch.count += self.remove_ready(written);
                } else if !self.find_more(&mut scanner, long, workers)? {
                    break;
                }
            }
            Ok(true)
        })?;
        Ok(self.is_done())
    }

    /// Takes a step towards more rows that are ready, or says that there is none to take.
    #[inline]
    pub(super) fn find_more(&mut self, scanner: &mut Scanner, long: bool, workers: &Workers) -> Result<bool> {
        if !self.is_planned() && self.units.len() < if long { UNITS_PER_WAVE } else { 1 } {
            self.plan_more(scanner)?;
        } else if self.units.is_empty() {
            return Ok(false);
        } else if long && !self.filter.is_all() && !self.units[0].is_exact && !self.table.parts().is_empty() {
            let wave: Vec<Unit> = self.units.drain(..self.units.len().min(UNITS_PER_WAVE)).collect();
            let mut found = drive(&self.table, &self.filter, &wave, workers, Vec::new, |found, _, place, mask| {
                found.push((place, mask));
                Ok(())
            })?
            .concat();
            found.sort_unstable_by_key(|(place, _)| *place);
            found.into_iter().for_each(|(place, mask)| self.add_ready(place, mask));
        } else if let Some(unit) = self.units.pop_front() {
            self.add_ready(unit.place, scanner.matching(&unit)?);
        }
        Ok(true)
    }

    pub(super) fn is_done(&self) -> bool {
        self.ready.is_empty() && self.units.is_empty() && self.is_planned()
    }

    pub(super) fn ready_rows(&self) -> usize {
        self.ready_rows
    }

    /// Removes the first rows that are ready, if they are wanted where they are.
    pub(super) fn take_ready(&mut self, is_wanted: impl Fn(Place) -> bool) -> Option<(Place, Mask)> {
        self.ready.front().filter(|(place, _)| is_wanted(*place))?;
        self.ready.pop_front().inspect(|(_, mask)| self.ready_rows -= mask.count())
    }

    pub(super) fn add_ready(&mut self, place: Place, mask: Mask) {
        if !mask.is_empty() {
            self.ready_rows += mask.count();
            self.ready.push_back((place, mask));
        }
    }

    /// Removes the first `count` ready rows, or all if there are fewer, and says how many.
    fn remove_ready(&mut self, count: usize) -> usize {
        let mut removed = 0;
        while let Some((_, mask)) = self.ready.front_mut().filter(|_| removed < count) {
            removed += mask.remove_first(count - removed);
            if mask.is_empty() {
                self.ready.pop_front();
            }
        }
        self.ready_rows -= removed;
        removed
    }

    /// Plans up to the next part that has something to look at.
    fn plan_more(&mut self, scanner: &mut Scanner) -> Result<()> {
        let (mut planner, parts) = (Planner::new(&self.table, &self.filter), self.table.parts().len());
        if self.parts_planned == 0 && planner.add_by_id()? {
            self.parts_planned = parts + 1;
        }
        while self.parts_planned < parts && planner.units.is_empty() && !planner.effort.is_long() {
            let access = planner.access(self.parts_planned)?;
            planner.add_first(self.parts_planned, access, self.sought)?;
            self.parts_planned += 1;
        }
        if self.parts_planned == parts {
            // People read a small collection by eye, and expect an update to leave a document in its place.
            match (parts == 0).then(|| self.table.memtable().rows_by_arrival()).flatten() {
                Some(rows) => {
                    let alone = |(page, slot)| Unit::some(Place::Page(page), Mask::only(slot));
                    planner.units.extend(rows.into_iter().map(alone));
                }
                None => planner.add_memtable(),
            }
            self.parts_planned += 1;
        }
        scanner.effort += planner.effort;
        if self.units.is_empty() {
            self.units = planner.units.into();
        } else {
            self.units.extend(planner.units);
        }
        Ok(())
    }
}

struct Builder<'a> {
    table: &'a Table,
    keeps: Option<Keeps<'a>>,
    /// With the number of its part.
    narrowed: Option<(usize, Narrowed<'a>)>,
}

impl Builder<'_> {
    /// Writes the documents of the first rows that are ready, and says how many: whole blocks until there are
    /// `together`, but within both maximums.
    fn write(
        &mut self,
        ready: &VecDeque<(Place, Mask)>,
        together: usize,
        documents_max: usize,
        bytes_max: usize,
        sharers: Option<&Workers>,
        out: &mut Vec<u8>,
    ) -> Result<usize> {
        let Builder { table, keeps, .. } = *self;
        let part = match ready[0] {
            (Place::Block { part, .. }, _) => part,
            (Place::Page(page), slots) => {
                let doc = table.memtable().pages()[page].document(slots.first().expect("ready rows are not empty"));
                match keeps {
                    Some(keeps) => write_kept(doc, keeps, out),
                    None => out.extend_from_slice(doc.as_bytes()),
                }
                return Ok(1);
            }
        };
        let (segment, start) = (table.parts()[part].segment(), out.len());
        let mean_bytes = (segment.bson_bytes() as usize / segment.rows()).max(1);
        let wanted = documents_max.min(((bytes_max - start) / mean_bytes).saturating_add(1));
        let mut rows = SmallVec::<[u32; 16]>::new();
        for (place, mask) in ready {
            match *place {
                Place::Block { part: own, block } if own == part && rows.len() < wanted.min(together) => {
                    rows.reserve(mask.count());
                    mask.for_each(|offset| rows.push((block * BLOCK_ROWS + offset) as u32));
                }
                _ => break,
            }
        }
        rows.truncate(wanted);
        if self.narrowed.as_ref().is_none_or(|(known, _)| *known != part) {
            self.narrowed = keeps.map(|keeps| (part, Narrowed::new(segment, keeps)));
        }
        match (&self.narrowed, sharers) {
            (Some((_, narrowed)), _) => narrowed.write_rows(&rows, out)?,
            (None, Some(workers)) if rows.len() > ROWS_PER_SHARE * 2 => {
                reached("built in shares");
                let build = |share: &&[u32]| {
                    let mut built = Vec::with_capacity(share.len() * mean_bytes);
                    segment.write_rows(share, &mut built).map(|()| built)
                };
                for built in workers.map(&rows.chunks(ROWS_PER_SHARE).collect::<Vec<_>>(), build) {
                    out.extend_from_slice(&built?);
                }
            }
            (None, _) => segment.write_rows(&rows, out)?,
        }
        if out.len() <= bytes_max {
            return Ok(rows.len());
        }
        // These documents may be larger than the mean. Those that start past the maximum wait for the next batch.
        let mut built = Docs::trusted(&out[start..]);
        let end = |built: &Docs| out.len() - built.rest().len();
        let written = std::iter::from_fn(|| (end(&built) < bytes_max).then(|| built.next())).count();
        let end = end(&built);
        out.truncate(end);
        Ok(written)
    }
}
