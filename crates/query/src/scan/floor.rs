//! Passing over the rows that a sort skips by counting them in the indexes, so that few of them are read.
//!
//! Only the first field of the sort counts. Skipped rows that tie there with the first wanted one are left to the search.

use std::ops::Range;

use stipple_document::{Key, Result};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, Part, Table};

use super::lookup::{bisect, gallop};
use super::reached;
use super::scanner::Effort;
use super::walk::Order;
use crate::pace::long_if;
use crate::{Filter, Pace, Sort};

/// Fewer skipped rows than this, in all or for each range of an index, are as quick to read.
const SKIPPED_ROWS_MIN: usize = 128;
const SKIPPED_ROWS_PER_RANGE_MIN: usize = 24;
/// A skip of more rows than this is long work.
const SHORT_ROWS_MAX: usize = 8192;
/// Deleted rows have positions too. Each further search makes up for those that the one before it passed.
const SEARCHES_MAX: usize = 3;

/// A place in a sort order.
#[derive(Default)]
pub(super) struct Floor {
    /// The start of a sort key: a value of the first field, or nothing.
    pub key: Key,
    /// How many matches have a lesser key.
    pub rows: usize,
}

/// A range of an index, read in the direction of the sort. All its live rows match.
struct Strand<'a> {
    part: &'a Part,
    order: &'a Order<'a>,
    positions: Range<usize>,
    /// How many of its positions are below the floor.
    passed: usize,
}

impl Floor {
    /// A place with at most `skipped` matches before it. It is the very start unless indexes decide the filter.
    pub fn find(table: &Table, filter: &Filter, sort: &Sort, skipped: usize, workers: &Workers) -> Result<Floor> {
        let ranges_max = skipped / SKIPPED_ROWS_PER_RANGE_MIN;
        if skipped < SKIPPED_ROWS_MIN || !(1..=ranges_max).contains(&table.parts().len()) {
            return Ok(Floor::default());
        }
        long_if(skipped > SHORT_ROWS_MAX, workers, || {
            let (mut orders, mut pace) = (Vec::new(), Pace::default());
            for part in table.parts() {
                pace.step(0)?;
                match Order::best(table, part.segment(), filter, sort, &mut Effort::default())? {
                    Some(order) if order.lookup.is_exact && order.lookup.index.unsorted().is_empty() => {
                        orders.push(order)
                    }
                    _ => return Ok(Floor::default()),
                }
            }
            let mut strands = Vec::new();
            for (part, order) in table.parts().iter().zip(&orders) {
                let ranges = order.lookup.ranges.iter().cloned();
                strands.extend(ranges.map(|positions| Strand { part, order, positions, passed: 0 }));
            }
            if strands.len() > ranges_max {
                return Ok(Floor::default());
            }
            let mut unsealed = Vec::new();
            for doc in table.memtable().documents() {
                pace.step(0)?;
                if filter.matches(doc)? {
                    unsealed.push(sort.key(doc)?);
                }
            }
            Floor::among(&mut strands, &unsealed, skipped)
        })
    }

    fn among(strands: &mut [Strand], unsealed: &[Key], skipped: usize) -> Result<Floor> {
        let (mut floor, mut deleted) = (Floor::default(), 0);
        for _ in 0..SEARCHES_MAX {
            let Some((key, counts)) = highest(strands, unsealed, skipped.saturating_add(deleted))? else { break };
            let deleted_before = deleted;
            for (strand, &count) in strands.iter_mut().zip(&counts) {
                deleted += strand.pass(count)?;
            }
            floor = Floor { rows: total(&counts, unsealed, &key) - deleted, key };
            reached(if deleted == 0 { "floor" } else { "floor past deleted rows" });
            if deleted - deleted_before < SKIPPED_ROWS_MIN {
                break;
            }
        }
        Ok(floor)
    }
}

/// The latest value in the strands that has at most `count_max` positions and unsealed rows before it, and how many
/// positions that is in each strand.
fn highest(strands: &[Strand], unsealed: &[Key], count_max: usize) -> Result<Option<(Key, Vec<usize>)>> {
    // The steps whose values are still in question. One more than the maximum is enough to turn a value down.
    let open = |strand: &Strand| 0..strand.positions.len().min(count_max.saturating_add(1));
    let (mut windows, mut best, mut pace) = (Vec::from_iter(strands.iter().map(open)), None, Pace::default());
    while let Some(pivot) = median(strands, &windows)? {
        let mut counts = Vec::with_capacity(strands.len());
        for (strand, window) in strands.iter().zip(&windows) {
            pace.step(0)?;
            counts.push(bisect(window.clone(), |step| Ok(strand.key(step)? < pivot))?);
        }
        if total(&counts, unsealed, &pivot) > count_max {
            windows.iter_mut().zip(counts).for_each(|(window, count)| window.end = count);
            continue;
        }
        for ((strand, window), &count) in strands.iter().zip(&mut windows).zip(&counts) {
            window.start = count + gallop(window.end - count, |step| Ok(strand.key(count + step)? == pivot))?;
        }
        best = Some((pivot, counts));
    }
    Ok(best)
}

fn total(counts: &[usize], unsealed: &[Key], pivot: &Key) -> usize {
    counts.iter().sum::<usize>() + unsealed.iter().filter(|key| *key < pivot).count()
}

/// The median of the windows' middles, weighted by their lengths. Either verdict on it settles a quarter of the steps.
fn median(strands: &[Strand], windows: &[Range<usize>]) -> Result<Option<Key>> {
    let mut middles = Vec::new();
    for (strand, window) in strands.iter().zip(windows).filter(|(_, window)| !window.is_empty()) {
        middles.push((strand.key(window.start.midpoint(window.end))?, window.len()));
    }
    middles.sort_unstable();
    let (all, mut so_far) = (windows.iter().map(Range::len).sum::<usize>(), 0);
    Ok(middles.into_iter().find_map(|(key, length)| {
        so_far += length;
        (so_far * 2 >= all).then_some(key)
    }))
}

impl Strand<'_> {
    fn key(&self, step: usize) -> Result<Key> {
        self.order.first_key(self.order.positions_at(&self.positions, step..step + 1).start)
    }

    /// Goes on to this step, and says how many deleted rows that passes.
    fn pass(&mut self, end: usize) -> Result<usize> {
        let steps = std::mem::replace(&mut self.passed, end)..end;
        if self.part.live_rows() == self.part.segment().rows() {
            return Ok(0);
        }
        let positions = self.order.positions_at(&self.positions, steps);
        let (mut rows, mut deleted, mut pace) = (Vec::new(), 0, Pace::default());
        for start in positions.clone().step_by(BLOCK_ROWS) {
            rows.clear();
            self.order.lookup.index.append_rows(start..positions.end.min(start + BLOCK_ROWS), &mut rows)?;
            pace.step(size_of_val(&rows[..]))?;
            deleted += rows.iter().filter(|&&row| !self.part.is_live(row as usize)).count();
        }
        Ok(deleted)
    }
}
