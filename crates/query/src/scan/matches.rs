//! The matching documents of a table, a batch at a time. A segment is not planned until it is reached.

use std::collections::VecDeque;
use std::sync::Arc;

use stipple_document::{Docs, Result};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, Keeps, Narrowed, Table, write_kept};

use super::mask::Mask;
use super::scanner::{Scanner, drive, short_then_long};
use super::units::{Place, Planner, Unit};
use crate::{Batch, Filter};

/// Once a search is long, this many units at a time are filtered on all cores.
const UNITS_PER_WAVE: usize = 1024;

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
}

impl Matches {
    /// The caller takes nothing beyond the first `sought` matches, of which the first `skipped` are passed over.
    pub fn new(table: Arc<Table>, filter: Arc<Filter>, skipped: usize, sought: usize) -> Matches {
        Matches { table, filter, skipped, sought, parts_planned: 0, units: VecDeque::new(), ready: VecDeque::new() }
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
        short_then_long(workers, |long| {
            while batch.count < documents_max && batch.bytes.len() < bytes_max {
                if !long && scanner.effort.is_long() {
                    return Ok(false);
                }
                scanner.pace()?;
                if let Some((place, mask)) = self.ready.front_mut() {
                    if self.skipped > 0 {
                        self.skipped -= mask.remove_first(self.skipped);
                    } else {
                        let written = builder.write(*place, mask, batch, documents_max, bytes_max)?;
                        scanner.effort.documents(2 + written / 2);
                    }
                    if mask.is_empty() {
                        self.ready.pop_front();
                    }
                } else if !self.is_planned() && self.units.len() < if long { UNITS_PER_WAVE } else { 1 } {
                    self.plan_more(&mut scanner)?;
                } else if self.units.is_empty() {
                    break;
                } else if long && !filter.is_all() && !self.units[0].is_exact {
                    let wave: Vec<Unit> = self.units.drain(..self.units.len().min(UNITS_PER_WAVE)).collect();
                    let mut found = drive(table, filter, &wave, workers, Vec::new, |found, _, place, mask| {
                        found.push((place, mask));
                        Ok(())
                    })?
                    .concat();
                    found.sort_unstable_by_key(|(place, _)| *place);
                    self.ready.extend(found);
                } else if let Some(unit) = self.units.pop_front() {
                    let mask = scanner.matching(&unit)?;
                    self.ready.extend((!mask.is_empty()).then_some((unit.place, mask)));
                }
            }
            Ok(true)
        })?;
        Ok(self.ready.is_empty() && self.units.is_empty() && self.is_planned())
    }

    /// Plans up to the next part that has something to look at.
    fn plan_more(&mut self, scanner: &mut Scanner) -> Result<()> {
        let (mut planner, parts) = (Planner::new(&self.table, &self.filter), self.table.parts().len());
        if self.parts_planned == 0 && planner.add_by_id()? {
            self.parts_planned = parts + 1;
        }
        while self.parts_planned < parts && planner.units.is_empty() && !planner.effort.is_long() {
            let access = planner.access(self.parts_planned)?;
            planner.add_some(self.parts_planned, access, self.sought)?;
            self.parts_planned += 1;
        }
        if self.parts_planned == parts {
            planner.add_memtable();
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
    /// Moves the first rows of the mask into the batch, and says how many.
    fn write(
        &mut self,
        place: Place,
        mask: &mut Mask,
        batch: &mut Batch,
        documents_max: usize,
        bytes_max: usize,
    ) -> Result<usize> {
        let Builder { table, keeps, .. } = *self;
        let (first, start) = (mask.first().expect("ready rows are not empty"), batch.bytes.len());
        let (part, block) = match place {
            Place::Block { part, block } => (part, block),
            Place::Page(page) => {
                let doc = table.memtable().pages()[page].document(first);
                match keeps {
                    Some(keeps) => write_kept(doc, keeps, &mut batch.bytes),
                    None => batch.bytes.extend_from_slice(doc.as_bytes()),
                }
                batch.count += mask.remove_first(1);
                return Ok(1);
            }
        };
        let segment = table.parts()[part].segment();
        if self.narrowed.as_ref().is_none_or(|(known, _)| *known != part) {
            self.narrowed = keeps.map(|keeps| (part, Narrowed::new(segment, keeps)));
        }
        let write_selection = |selection: &[u16], out: &mut Vec<u8>| match &self.narrowed {
            Some((_, narrowed)) => narrowed.write_selection(block, selection, out),
            None => segment.write_selection(block, selection, out),
        };
        if documents_max - batch.count == 1 || mask.count() == 1 {
            write_selection(&[first as u16], &mut batch.bytes)?;
            batch.count += 1;
            mask.remove(first);
            return Ok(1);
        }
        let mean_bytes = segment.bson_bytes() as usize / segment.rows();
        let wanted = (documents_max - batch.count).min((bytes_max - start) / mean_bytes.max(1) + 1);
        let mut offsets = [0; BLOCK_ROWS];
        let selection = mask.selection(&mut offsets);
        let mut written = selection.len().min(wanted);
        write_selection(&selection[..written], &mut batch.bytes)?;
        // These documents may be larger than the mean. Those that start past the maximum wait for the next batch.
        if batch.bytes.len() > bytes_max {
            let mut built = Docs::trusted(&batch.bytes[start..]);
            let end = |built: &Docs| batch.bytes.len() - built.rest().len();
            written = std::iter::from_fn(|| (end(&built) < bytes_max).then(|| built.next())).count();
            let end = end(&built);
            batch.bytes.truncate(end);
        }
        batch.count += mask.remove_first(written);
        Ok(written)
    }
}
