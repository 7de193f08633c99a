//! Reading a segment in a sort order through an index, until its first few matches are known.

use std::ops::Range;

use stipple_document::{Key, Result, order};
use stipple_host::Workers;
use stipple_store::{Row, Segment, Table};

use super::keys::Keys;
use super::lookup::{Lookup, bisect, gallop};
use super::mask::Mask;
use super::reached;
use super::scanner::{Effort, Scanner};
use super::ties::Ties;
use super::units::Place;
use crate::{Filter, Sort};

/// Rows that fail the filter have no key, so one in this many is checked for being past the end of the walk.
const FAILURES_PER_CHECK: usize = 16;
/// Reading and sorting this many ids together costs about as much as a step.
const IDS_PER_STEP: usize = 2;

const READ_AHEAD_MIN: usize = 32;
const READ_AHEAD_MAX: usize = 512;

/// An index whose ranges each hold their rows in the order of the first fields of a sort.
pub(super) struct Order<'a> {
    pub lookup: Lookup<'a>,
    name: &'a str,
    /// The first of the index's paths that the sort names.
    level: usize,
    /// For that path and those that follow it in both, whether the sort descends.
    descending: smallvec::SmallVec<[bool; 4]>,
    /// Whether those are the fields of the sort's key, one for one.
    is_key: bool,
    /// If only `_id` is left of the sort's key, while the index goes on with other paths, whether it descends.
    by_id: Option<bool>,
    /// Whether a walk meets rows in the whole order of the sort.
    is_whole: bool,
}

impl<'a> Order<'a> {
    /// The index that gives the most of the order, and then leaves the fewest rows.
    pub fn best(
        table: &'a Table,
        segment: &'a Segment,
        filter: &Filter,
        sort: &Sort,
        effort: &mut Effort,
    ) -> Result<Option<Order<'a>>> {
        let mut best: Option<Order> = None;
        for index in segment.indexes() {
            let first = sort.key_fields().next().expect("a key ends with `_id`").0;
            let Some(level) = index.paths().iter().position(|path| path.as_str() == first) else { continue };
            let is_tested = |path| {
                filter.conjuncts().iter().any(|conjunct| matches!(conjunct, Filter::Field(tested, _) if tested == path))
            };
            let Some(name) = table.offer_of(index).filter(|_| index.paths()[..level].iter().all(is_tested)) else {
                continue;
            };
            let lookup = Lookup::new(segment, index, filter.conjuncts(), effort)?;
            let shared =
                sort.key_fields().zip(&index.paths()[level..]).take_while(|(own, path)| own.0 == path.as_str());
            let descending: smallvec::SmallVec<_> = shared.map(|((_, descending), _)| descending).collect();
            // A sort that ends with `_id` of its own accord has nothing left to break ties with.
            let deciding =
                sort.fields.len() + usize::from(sort.fields.last().is_none_or(|last| last.path.as_str() != "_id"));
            let by_id = match sort.key_fields().nth(descending.len()) {
                Some(("_id", backwards)) if descending.len() + 1 == deciding => index.id_level().map(|_| backwards),
                _ => None,
            };
            let is_whole = descending.len() >= deciding || by_id.is_some();
            let is_key = descending.len() == sort.key_fields().count();
            let order = Order { level, is_key, by_id, is_whole, descending, lookup, name };
            let cost = |order: &Order| (!order.is_whole, order.lookup.rows(), order.by_id.is_some());
            if order.lookup.pinned_paths >= level {
                best = best.into_iter().chain([order]).min_by_key(cost);
            }
        }
        Ok(best)
    }

    /// Whether a walk reads no live row in vain.
    pub fn is_direct(&self) -> bool {
        self.is_whole && self.lookup.is_exact && self.lookup.ranges.len() <= 1
    }

    /// The start of a row's sort key, which is the value of the first field.
    pub fn first_key(&self, position: usize) -> Result<Key> {
        let mut key = Key::MIN;
        self.lookup.index.with_value(self.level, position, |value| key.push_directed(value, self.descending[0]))?;
        Ok(key)
    }

    /// The positions of some steps through a range, in the direction of the first field.
    pub fn positions_at(&self, range: &Range<usize>, steps: Range<usize>) -> Range<usize> {
        match self.descending[0] {
            true => range.end - steps.end..range.end - steps.start,
            false => range.start + steps.start..range.start + steps.end,
        }
    }

    /// Leaves out the rows whose first field comes before the one in `floor`.
    pub fn start_at(&mut self, floor: &Key) -> Result<()> {
        for range in std::mem::take(&mut self.lookup.ranges) {
            let is_below = |step| Ok(self.first_key(self.positions_at(&range, step..step + 1).start)? < *floor);
            let rest = self.positions_at(&range, bisect(0..range.len(), is_below)?..range.len());
            self.lookup.ranges.extend(Some(rest).filter(|rest| !rest.is_empty()));
        }
        Ok(())
    }
}

pub(super) struct Walk<'a, 'b> {
    pub scanner: &'b mut Scanner<'a>,
    pub keys: &'b mut Keys<'a>,
    pub workers: &'b Workers,
    pub part: usize,
    pub order: &'b Order<'a>,
    pub count: usize,
    /// How many more rows may be read before another way would have been quicker.
    pub steps_left: usize,
    /// Enough rows are known to have no greater key.
    pub bound: Option<Key>,
}

#[derive(Default)]
struct Found {
    rows: Vec<(Key, Row)>,
    /// Where those of the latest range begin.
    start: usize,
    /// The keys of some consecutive positions, each until it is used.
    keys: Vec<Key>,
    first_keyed: usize,
}

impl Walk<'_, '_> {
    /// Sorted rows that include the first `count` matches below the bound. Nothing if the steps ran out.
    pub fn run(mut self) -> Result<Option<Vec<(Key, Row)>>> {
        let Order { lookup, level, .. } = self.order;
        let steps_max = self.steps_left;
        let mut found = Found { rows: Vec::with_capacity(self.count.min(lookup.rows())), ..Found::default() };
        for range in &lookup.ranges {
            found.start = found.rows.len();
            self.read_ahead(range, &mut found)?;
            self.in_order(*level, range.clone(), &mut found)?;
            if self.steps_left == 0 {
                reached("walk given up");
                return Ok(None);
            }
        }
        let table = self.scanner.table;
        table.tally(|tally| {
            let used = tally.index(self.order.name);
            used.covered_rows += table.parts()[self.part].live_rows() as u64;
            (used.keys, used.is_walked) = (used.keys + (steps_max - self.steps_left) as u64, true);
        });
        reached(match self.order {
            Order { level: 1.., .. } => "walk under a prefix",
            Order { is_whole: false, .. } => "walk in part order",
            order if order.is_direct() => "direct walk",
            _ => "filtered walk",
        });
        Ok(Some(found.rows))
    }

    /// Reads the values of the first keys all at once, so that their cache misses overlap.
    fn read_ahead(&self, range: &Range<usize>, found: &mut Found) -> Result<()> {
        let Order { lookup, level, descending, is_key, .. } = self.order;
        let count = self.count.min(range.len()).min(READ_AHEAD_MAX);
        found.keys.clear();
        if count < READ_AHEAD_MIN || self.bound.is_some() || !lookup.is_exact || !is_key {
            return Ok(());
        }
        reached("keys read ahead");
        found.first_keyed = if descending[0] { range.end - count } else { range.start };
        found.keys.resize_with(count, Key::default);
        let positions: Vec<u32> = (found.first_keyed as u32..).take(count).collect();
        for (level, &descending) in (*level..).zip(descending) {
            lookup
                .index
                .visit_values(level, &positions, |at, value| found.keys[at].push_directed(value, descending))?;
        }
        Ok(())
    }

    /// Steps through positions in the order of the paths from `level` on, each in its own direction. Like the next two,
    /// it says whether to go on with the range.
    fn in_order(&mut self, level: usize, mut positions: Range<usize>, found: &mut Found) -> Result<bool> {
        let Order { lookup: Lookup { index, .. }, by_id, .. } = *self.order;
        let descending = &self.order.descending[level - self.order.level..];
        let Some(&backwards) = descending.first() else { return self.in_order_of_id(positions, found) };
        while !positions.is_empty() {
            let Range { start, end } = positions;
            let at = |step: usize| if backwards { end - 1 - step } else { start + step };
            // Ties need telling apart only if what orders them does not run the same way in the index.
            if positions.len() == 1 || by_id.is_none() && descending.iter().all(|&later| later == backwards) {
                for step in 0..positions.len() {
                    if !self.step(at(step), found)? {
                        return Ok(false);
                    }
                }
                break;
            }
            let first = index.with_value(level, at(0), |value| value.to_buf())?;
            let is_tied =
                |step| Ok(index.with_value(level, at(step + 1), |value| order::equal(value, first.as_value()))?);
            // Ties that the index breaks by further paths are often many, and then a search is quicker than a gallop.
            let is_searched = by_id.is_some() && is_tied(0)?;
            let boundary = is_searched.then(|| index.boundary(level, start..end, first.as_value(), !backwards));
            let tied = match boundary.transpose()?.flatten() {
                Some(boundary) => if backwards { end - boundary } else { boundary - start }.max(1),
                None => 1 + gallop(positions.len() - 1, is_tied)?,
            };
            let ties;
            (ties, positions) =
                if backwards { (end - tied..end, start..end - tied) } else { (start..start + tied, start + tied..end) };
            if !self.in_order(level + 1, ties, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn in_order_of_id(&mut self, positions: Range<usize>, found: &mut Found) -> Result<bool> {
        if positions.len() == 1 {
            return self.step(positions.start, found);
        }
        if self.is_past_bound(positions.start, None)? {
            return Ok(false);
        }
        let descending = self.order.by_id.expect("only ties that go by `_id` outlast the paths");
        let mut ties = Ties::new(self.order.lookup.index, positions, descending, self.workers)?;
        while let Some(position) = ties.next()? {
            let ids_read = std::mem::take(&mut ties.ids_read);
            self.scanner.effort.values(ids_read * 2);
            self.steps_left = self.steps_left.saturating_sub(ids_read / IDS_PER_STEP);
            if self.steps_left == 0 || !self.step(position, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    fn step(&mut self, position: usize, Found { rows: found, start, keys, first_keyed }: &mut Found) -> Result<bool> {
        let Order { lookup, is_whole, by_id, .. } = self.order;
        self.steps_left -= 1;
        self.scanner.effort.documents(1);
        self.scanner.pace()?;
        let stored_row = lookup.index.row_at(position)?;
        let row = Row::Segment { part: self.part, row: stored_row };
        let (place, offset) = Place::of(row);
        let is_match = self.scanner.table.parts()[self.part].is_live(stored_row)
            && (lookup.is_exact || !self.scanner.select(place, Mask::only(offset))?.is_empty());
        if is_match {
            if lookup.is_exact {
                self.scanner.tally(place, &Mask::only(offset), true);
            }
            let key = match keys.get_mut(position.wrapping_sub(*first_keyed)) {
                Some(known) => std::mem::take(known),
                None => self.keys.of(row)?,
            };
            if self.bound.as_ref().is_none_or(|bound| key < *bound) {
                found.push((key, row));
                if found.len() - *start == self.count {
                    let unordered = if *is_whole { found.len() - 1 } else { *start };
                    self.bound = found[unordered..].iter().map(|(key, _)| key).max().cloned();
                    return Ok(!is_whole && self.steps_left > 0);
                }
                return Ok(self.steps_left > 0);
            }
        }
        let is_checked = is_match || self.steps_left.is_multiple_of(FAILURES_PER_CHECK);
        Ok(self.steps_left > 0 && !(is_checked && self.is_past_bound(position, *by_id)?))
    }

    /// Whether the fields that the index orders put this row, and so all that follow it, after the bound. `by_id` says
    /// that its ties are being walked in that direction of `_id`.
    fn is_past_bound(&self, position: usize, by_id: Option<bool>) -> Result<bool> {
        let (Order { lookup, level, descending, .. }, Some(bound)) = (self.order, &self.bound) else {
            return Ok(false);
        };
        let mut prefix = Key::MIN;
        for (level, descending) in (*level..).zip(descending.iter().copied()).chain(lookup.index.id_level().zip(by_id))
        {
            lookup.index.with_value(level, position, |value| prefix.push_directed(value, descending))?;
        }
        Ok(prefix > *bound)
    }
}
