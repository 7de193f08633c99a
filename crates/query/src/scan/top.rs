//! The first rows in a sort order, found without building a document.
//!
//! A segment with a fitting index is walked in order. The others are scanned, the most promising blocks first, and
//! once enough rows are held the last of them rules out others a block at a time.

use stipple_document::{Code, Key, Result, bail};
use stipple_store::{Encoding, Resolved, Row, Shape, Table};

use super::keys::{Cutoff, Keys};
use super::mask::Mask;
use super::scanner::{Scanner, drive_units, short_then_long};
use super::units::{Place, Planner, Unit};
use super::walk::{Order, Walk};
use crate::pace::{long_if, sort_by};
use crate::pipeline::BRIEF_STEPS_MAX;
use crate::spill::{Budget, Claim};
use crate::{Filter, Sort};

/// Rows are gathered until there are twice as many as are wanted, or this many more.
const SURPLUS_ROWS_MIN: usize = 32;

/// So many of the most promising blocks are read first, and one more for each of the next constant's wanted rows.
const SCOUTED_BLOCKS_MIN: usize = 4;
const ROWS_PER_SCOUTED_BLOCK: usize = 64;

/// The first `count` matching rows from `floor` on, with their sort keys, in order. Nothing if the keys do not fit in
/// memory.
pub(super) fn top(
    table: &Table,
    filter: &Filter,
    sort: &Sort,
    floor: &Key,
    count: usize,
    budget: &Budget,
) -> Result<Option<Vec<(Key, Row)>>> {
    let (mut best, workers) = (Best::new(table, sort, floor, count, budget), budget.workers());
    let mut search = || {
        let mut units = best.walk_parts(filter)?;
        let scouts = take_promising(table, sort, &mut units, SCOUTED_BLOCKS_MIN + count / ROWS_PER_SCOUTED_BLOCK);
        for units in [scouts, units].iter().filter(|units| !units.is_empty()) {
            for thread in drive_units(table, filter, units, workers, || best.helper(), Best::scan)? {
                best.take(thread.held)?;
            }
        }
        Result::Ok(())
    };
    match search() {
        Err(stipple_document::Error { code: Code::QueryExceededMemoryLimitNoDiskUseAllowed, .. }) => return Ok(None),
        outcome => outcome?,
    }
    let mut held = std::mem::take(&mut best.held);
    long_if(held.len() > BRIEF_STEPS_MAX, workers, || sort_by(&mut held, &|left, right| left.0.cmp(&right.0)))?;
    Ok(Some(held))
}

struct Best<'a> {
    table: &'a Table,
    sort: &'a Sort,
    /// Rows with a lesser key are passed over. It has at most the first field.
    floor: &'a Key,
    count: usize,
    keys: Keys<'a>,
    held: Vec<(Key, Row)>,
    held_bytes: usize,
    claim: Claim,
    /// The last row that can still be among the first.
    last: Option<(Key, Cutoff<'a>)>,
}

fn entry_bytes((key, _): &(Key, Row)) -> usize {
    size_of::<(Key, Row)>() + key.len()
}

impl<'a> Best<'a> {
    fn new(table: &'a Table, sort: &'a Sort, floor: &'a Key, count: usize, budget: &Budget) -> Best<'a> {
        let (keys, claim) = (Keys::new(table, sort), budget.claim());
        Best { table, sort, floor, count, keys, held: Vec::new(), held_bytes: 0, claim, last: None }
    }

    /// Holds nothing, but knows what is too late.
    fn helper(&self) -> Best<'a> {
        let last = self.last.as_ref().map(|(key, last)| (key.clone(), Cutoff::new(self.table, self.sort, last.row())));
        Best { last, ..Best::new(self.table, self.sort, self.floor, self.count, self.claim.budget()) }
    }

    /// Walks each part for which that is quicker, and gives the units that are left to scan.
    fn walk_parts(&mut self, filter: &'a Filter) -> Result<Vec<Unit>> {
        let (table, workers) = (self.table, self.claim.budget().workers().clone());
        let (mut planner, mut scanner) = (Planner::new(table, filter), Scanner::new(table, filter));
        if planner.add_by_id()? {
            return Ok(planner.units);
        }
        let mut parts = 0..table.parts().len();
        short_then_long(&workers, |long| {
            while long || !scanner.effort.is_long() && self.count <= BRIEF_STEPS_MAX {
                let Some(part) = parts.next() else { return Ok(true) };
                self.walk_or_plan(part, filter, &mut planner, &mut scanner)?;
                scanner.effort += std::mem::take(&mut planner.effort);
            }
            Ok(false)
        })?;
        planner.add_memtable();
        Ok(planner.units)
    }

    fn walk_or_plan(
        &mut self,
        part: usize,
        filter: &Filter,
        planner: &mut Planner<'a>,
        scanner: &mut Scanner<'a>,
    ) -> Result<()> {
        let segment = self.table.parts()[part].segment();
        let mut order = Order::best(self.table, segment, filter, self.sort, &mut scanner.effort)?;
        if let Some(order) = order.as_mut().filter(|_| !self.floor.is_empty()) {
            order.start_at(self.floor)?;
        }
        let access = if order.as_ref().is_some_and(Order::is_direct) { None } else { Some(planner.access(part)?) };
        if let Some(order) = &order {
            let (ordered_rows, unsorted) = (order.lookup.rows(), order.lookup.index.unsorted());
            let steps_max = access.as_ref().map_or(usize::MAX, |access| access.cost_rows(self.count));
            let listed_rows = access.as_ref().and_then(|access| access.listing.as_ref()).map(|listing| listing.rows);
            let steps = listed_rows.map_or(0, |rows| ordered_rows.min(self.count * ordered_rows / rows.max(1)));
            let (keys, count, bound) = (&mut self.keys, self.count, self.last.as_ref().map(|(key, _)| key.clone()));
            let workers = self.claim.budget().workers();
            let walk = Walk { scanner, keys, workers, part, order, count, steps_left: steps_max, bound };
            if steps + unsorted.len() < steps_max
                && let Some(found) = walk.run()?
            {
                let mut rows = Vec::new();
                order.lookup.index.append_rows(unsorted, &mut rows)?;
                planner.add_rows(part, rows, false);
                return self.take(found);
            }
        }
        planner.add(part, access.expect("a direct walk does not run out of steps"))
    }

    fn scan(&mut self, scanner: &mut Scanner, unit: &Unit) -> Result<()> {
        scanner.effort.values(2);
        scanner.pace()?;
        let mut rows = self.contenders(scanner, unit.place, unit.live(self.table))?;
        if !unit.is_exact {
            rows = scanner.select(unit.place, rows)?;
        } else {
            scanner.tally(unit.place, &rows, true);
        }
        // Values often rise with the order of rows, so the end is where a descending sort finds its first.
        let descending = self.sort.fields.first().is_some_and(|field| field.descending);
        while let Some(offset) = if descending { rows.last() } else { rows.first() } {
            rows.remove(offset);
            scanner.effort.values(3);
            let key = self.keys.of(unit.place.row(offset))?;
            if self.last.as_ref().is_none_or(|(last, _)| key < *last) && key >= *self.floor {
                let entry = (key, unit.place.row(offset));
                self.claim_more(entry_bytes(&entry))?;
                self.held.push(entry);
            }
            if self.held.len() >= self.count + self.count.max(SURPLUS_ROWS_MIN) {
                self.trim();
                if rows.count() > SURPLUS_ROWS_MIN {
                    rows = self.contenders(scanner, unit.place, rows)?;
                }
            }
        }
        Ok(())
    }

    fn contenders(&mut self, scanner: &mut Scanner, place: Place, rows: Mask) -> Result<Mask> {
        self.last.as_mut().map_or(Ok(rows), |(_, last)| last.contenders(place, rows, &mut scanner.effort))
    }

    #[inline]
    fn claim_more(&mut self, bytes: usize) -> Result<()> {
        self.held_bytes += bytes;
        if !self.claim.fits(self.held_bytes) {
            bail!(QueryExceededMemoryLimitNoDiskUseAllowed, "the first rows do not fit in memory");
        }
        Ok(())
    }

    /// Leaves at most `count` rows held.
    fn take(&mut self, entries: Vec<(Key, Row)>) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.claim_more(entries.iter().map(entry_bytes).sum())?;
        if self.held.is_empty() {
            self.held = entries
        } else {
            self.held.extend(entries)
        }
        self.trim();
        Ok(())
    }

    fn trim(&mut self) {
        if self.held.len() >= self.count {
            // What a walk has found is in order already, and cheaper to keep so.
            if !self.held.is_sorted_by(|left, right| left.0 <= right.0) {
                self.held.select_nth_unstable_by(self.count - 1, |left, right| left.0.cmp(&right.0));
            }
            self.held_bytes -= self.held.drain(self.count..).map(|entry| entry_bytes(&entry)).sum::<usize>();
            self.last = self.held.last().map(|(key, row)| (key.clone(), Cutoff::new(self.table, self.sort, *row)));
        }
    }
}

/// Takes out the units whose bounds come earliest in the order. It is a guess, on which no answer depends.
fn take_promising(table: &Table, sort: &Sort, units: &mut [Unit], count: usize) -> Vec<Unit> {
    let Some(field) = sort.fields.first().filter(|_| units.len() > count) else { return Vec::new() };
    let mut promises = Vec::with_capacity(units.len());
    let part_of = |unit: &Unit| if let Place::Block { part, .. } = unit.place { Some(part) } else { None };
    for alike in units.chunk_by(|left, right| part_of(left) == part_of(right)) {
        let column = part_of(&alike[0]).and_then(|part| {
            let segment = table.parts()[part].segment();
            segment.shapes().iter().find_map(|shape: &Shape| match shape.resolve(field.path.as_str()) {
                Resolved::Column(id) => Some(segment.column(id)).filter(|own| own.encoding() != Encoding::Constant),
                _ => None,
            })
        });
        for unit in alike {
            let (min, max) = match (column, unit.place) {
                (Some(column), Place::Block { block, .. }) if column.encoding() == Encoding::Double => {
                    column.bounds_f64(block)
                }
                (Some(column), Place::Block { block, .. }) => {
                    let (min, max) = column.word_bounds(0, block);
                    (min as f64, max as f64)
                }
                _ => (f64::INFINITY, f64::NEG_INFINITY),
            };
            promises.push((if field.descending { -max } else { min }, promises.len()));
        }
    }
    let by_promise = |left: &(f64, usize), right: &(f64, usize)| left.0.total_cmp(&right.0).then(left.1.cmp(&right.1));
    let first = promises.select_nth_unstable_by(count, by_promise).0;
    first.sort_unstable_by(by_promise);
    let scouts: Vec<Unit> = first.iter().map(|&(_, number)| units[number].clone()).collect();
    first.iter().for_each(|&(_, number)| units[number].only = Some(Box::new(Mask::NONE)));
    scouts
}
