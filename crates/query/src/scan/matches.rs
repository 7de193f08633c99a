//! The matching documents of a table, a batch at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use stipple_document::{Docs, Result};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, Table};

use super::mask::Mask;
use super::scanner::{Scanner, drive};
use super::units::{Place, Unit, plan};
use crate::{Batch, Filter};

/// Once a search is long, this many units at a time are filtered on all cores.
const UNITS_PER_WAVE: usize = 256;

pub struct Matches {
    table: Arc<Table>,
    filter: Arc<Filter>,
    /// Planned by the first call to `fill`.
    units: Option<Vec<Unit>>,
    units_done: usize,
    /// Rows that are known to match, and have not been given out.
    ready: VecDeque<(Place, Mask)>,
}

impl Matches {
    pub fn new(table: Arc<Table>, filter: Arc<Filter>) -> Matches {
        Matches { table, filter, units: None, units_done: 0, ready: VecDeque::new() }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.units.as_deref().map_or(0, size_of_val) + self.ready.capacity() * size_of::<(Place, Mask)>()
    }

    /// Adds documents until the batch has reached either maximum, and says whether none is left.
    pub fn fill(
        &mut self,
        batch: &mut Batch,
        documents_max: usize,
        bytes_max: usize,
        workers: &Workers,
    ) -> Result<bool> {
        let Matches { table, filter, units, units_done, ready } = self;
        let units: &[Unit] = match units {
            Some(units) => units,
            None => units.insert(plan(table, filter)?),
        };
        let mut scanner = Scanner::new(table, filter);
        // Returns whether it finished, which it always does once it is allowed to be long.
        let mut advance = |long: bool| -> Result<bool> {
            while batch.count < documents_max && batch.bytes.len() < bytes_max {
                if !long && scanner.effort.is_long() {
                    return Ok(false);
                }
                scanner.pace()?;
                let rest = &units[*units_done..];
                if let Some((place, mask)) = ready.front_mut() {
                    scanner.effort.documents(write(table, *place, mask, batch, documents_max, bytes_max)? / 2);
                    if mask.is_empty() {
                        ready.pop_front();
                    }
                } else if rest.is_empty() {
                    break;
                } else if long {
                    let wave = &rest[..rest.len().min(UNITS_PER_WAVE)];
                    let mut found = drive(table, filter, wave, workers, Vec::new, |found, _, place, mask| {
                        found.push((place, mask));
                        Ok(())
                    })?
                    .concat();
                    found.sort_unstable_by_key(|(place, _)| *place);
                    ready.extend(found);
                    *units_done += wave.len();
                } else {
                    let mask = scanner.select(rest[0].place, rest[0].live(table))?;
                    ready.extend((!mask.is_empty()).then_some((rest[0].place, mask)));
                    *units_done += 1;
                }
            }
            Ok(true)
        };
        if !advance(false)? {
            crate::long(workers, || advance(true))?;
        }
        Ok(ready.is_empty() && *units_done == units.len())
    }
}

/// Moves the first rows of the mask into the batch, and says how many.
fn write(
    table: &Table,
    place: Place,
    mask: &mut Mask,
    batch: &mut Batch,
    documents_max: usize,
    bytes_max: usize,
) -> Result<usize> {
    let first = mask.first().expect("ready rows are not empty");
    let (part, block) = match place {
        Place::Block { part, block } => (part, block),
        Place::Page(page) => {
            batch.push(table.memtable().pages()[page].document(first));
            mask.remove(first);
            return Ok(1);
        }
    };
    let segment = table.parts()[part].segment();
    let mean_bytes = (table.bson_bytes() / table.documents()) as usize;
    let wanted = (documents_max - batch.count).min((bytes_max - batch.bytes.len()) / mean_bytes + 1);
    if wanted == 1 || mask.count() == 1 {
        segment.write_document(block * BLOCK_ROWS + first, &mut batch.bytes)?;
        batch.count += 1;
        mask.remove(first);
        return Ok(1);
    }
    let (mut offsets, start) = ([0; BLOCK_ROWS], batch.bytes.len());
    let selection = mask.selection(&mut offsets);
    let mut selection = &selection[..selection.len().min(wanted)];
    segment.write_selection(block, selection, &mut batch.bytes)?;
    // These documents may be larger than the mean. Those that start past the maximum wait for the next batch.
    if batch.bytes.len() > bytes_max {
        let mut built = Docs::trusted(&batch.bytes[start..]);
        let end = |built: &Docs| batch.bytes.len() - built.rest().len();
        let kept = std::iter::from_fn(|| (end(&built) < bytes_max).then(|| built.next())).count();
        let end = end(&built);
        selection = &selection[..kept];
        batch.bytes.truncate(end);
    }
    selection.iter().for_each(|&offset| mask.remove(offset.into()));
    batch.count += selection.len();
    Ok(selection.len())
}
