//! Reading a segment in a sort order through an index, until its first few matches are known.

use std::ops::Range;

use stipple_document::{Key, Result};
use stipple_store::{Index, Row, Segment};

use super::keys::Keys;
use super::lookup::{Lookup, gallop};
use super::mask::Mask;
use super::reached;
use super::scanner::{Effort, Scanner};
use super::units::Place;
use crate::{Filter, Sort};

/// Rows that fail the filter have no key, so one in this many is checked for being past the end of the walk.
const FAILURES_PER_CHECK: usize = 16;

const FETCHED_AHEAD_MIN: usize = 32;
const FETCHED_AHEAD_MAX: usize = 512;

/// An index whose ranges each hold their rows in the order of the first fields of a sort.
pub(super) struct Order<'a> {
    pub lookup: Lookup<'a>,
    /// The first of the index's paths that the sort names.
    level: usize,
    /// For that path and those that follow it in both, whether the sort descends.
    descending: smallvec::SmallVec<[bool; 4]>,
    /// Whether those are all the fields of the sort's key.
    is_whole: bool,
}

impl<'a> Order<'a> {
    /// The index that gives the most of the order, and then leaves the fewest rows.
    pub fn best(segment: &'a Segment, filter: &Filter, sort: &Sort, effort: &mut Effort) -> Result<Option<Order<'a>>> {
        let mut best: Option<Order> = None;
        for index in segment.indexes() {
            let first = sort.key_fields().next().expect("a key ends with `_id`").0;
            let Some(level) = index.paths().iter().position(|path| path.as_str() == first) else { continue };
            let is_tested = |path| {
                filter.conjuncts().iter().any(|conjunct| matches!(conjunct, Filter::Field(tested, _) if tested == path))
            };
            if !index.paths()[..level].iter().all(is_tested) {
                continue;
            }
            let lookup = Lookup::new(segment, index, filter.conjuncts(), effort)?;
            let shared =
                sort.key_fields().zip(&index.paths()[level..]).take_while(|(own, path)| own.0 == path.as_str());
            let descending: smallvec::SmallVec<_> = shared.map(|((_, descending), _)| descending).collect();
            // A sort that ends with `_id` of its own accord has nothing left to break ties with.
            let deciding =
                sort.fields.len() + usize::from(sort.fields.last().is_none_or(|last| last.path.as_str() != "_id"));
            let order = Order { level, is_whole: descending.len() >= deciding, descending, lookup };
            let cost = |order: &Order| (!order.is_whole, order.lookup.rows());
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
}

pub(super) struct Walk<'a, 'b> {
    pub scanner: &'b mut Scanner<'a>,
    pub keys: &'b mut Keys<'a>,
    pub part: usize,
    pub order: &'b Order<'a>,
    pub count: usize,
    /// How many more rows may be read before another way would have been quicker.
    pub steps_left: usize,
    /// Enough rows are known to have no greater key.
    pub bound: Option<Key>,
}

impl Walk<'_, '_> {
    /// Sorted rows that include the first `count` matches below the bound. Nothing if the steps ran out.
    pub fn run(mut self) -> Result<Option<Vec<(Key, Row)>>> {
        let Order { lookup, level, descending, .. } = self.order;
        let mut found = Vec::with_capacity(self.count.min(lookup.rows()));
        for range in &lookup.ranges {
            let start = found.len();
            self.fetch_ahead(range)?;
            let mut step = |position| self.step(position, &mut found, start);
            visit_in_order(lookup.index, *level, descending, range.clone(), &mut step)?;
            if self.steps_left == 0 {
                reached("walk given up");
                return Ok(None);
            }
        }
        reached(match self.order {
            Order { level: 1.., .. } => "walk under a prefix",
            Order { is_whole: false, .. } => "walk in part order",
            order if order.is_direct() => "direct walk",
            _ => "filtered walk",
        });
        Ok(Some(found))
    }

    /// Reads the values that the first keys need all at once, so that their cache misses overlap.
    fn fetch_ahead(&self, range: &Range<usize>) -> Result<()> {
        let Order { lookup, level, descending, .. } = self.order;
        let count = self.count.min(range.len()).min(FETCHED_AHEAD_MAX);
        if count < FETCHED_AHEAD_MIN || self.bound.is_some() || !lookup.is_exact {
            return Ok(());
        }
        let start = if descending[0] { range.end - count } else { range.start };
        let positions: Vec<u32> = (start as u32..).take(count).collect();
        let mut levels = *level..level + descending.len();
        Ok(levels.try_for_each(|level| lookup.index.visit_values(level, &positions, |_, _| {}))?)
    }

    /// Says whether to go on with the range, whose finds begin at `start`.
    #[inline]
    fn step(&mut self, position: usize, found: &mut Vec<(Key, Row)>, start: usize) -> Result<bool> {
        let Order { lookup, is_whole, .. } = self.order;
        self.steps_left -= 1;
        self.scanner.effort.documents(1);
        self.scanner.pace()?;
        let stored_row = lookup.index.row_at(position)?;
        let row = Row::Segment { part: self.part, row: stored_row };
        let (place, offset) = Place::of(row);
        let is_match = self.scanner.table.parts()[self.part].is_live(stored_row)
            && (lookup.is_exact || !self.scanner.select(place, Mask::only(offset))?.is_empty());
        if is_match {
            let key = self.keys.of(row)?;
            if self.bound.as_ref().is_none_or(|bound| key < *bound) {
                found.push((key, row));
                if found.len() - start == self.count {
                    let unordered = if *is_whole { found.len() - 1 } else { start };
                    self.bound = found[unordered..].iter().map(|(key, _)| key).max().cloned();
                    return Ok(!is_whole && self.steps_left > 0);
                }
                return Ok(self.steps_left > 0);
            }
        }
        let is_checked = is_match || self.steps_left.is_multiple_of(FAILURES_PER_CHECK);
        Ok(self.steps_left > 0 && !(is_checked && self.is_past_bound(position)?))
    }

    /// Whether the fields that the index orders put this row, and so all that follow it, after the bound.
    fn is_past_bound(&self, position: usize) -> Result<bool> {
        let (Order { lookup, level, descending, .. }, Some(bound)) = (self.order, &self.bound) else {
            return Ok(false);
        };
        let mut prefix = Key::MIN;
        for (level, &descending) in (*level..).zip(descending) {
            lookup.index.with_value(level, position, |value| match descending {
                true => prefix.push_descending(value),
                false => prefix.push(value),
            })?;
        }
        Ok(prefix > *bound)
    }
}

/// Visits positions in the order of the paths from `level` on, each in its own direction, until `visit` says false.
/// Says whether it never did.
fn visit_in_order(
    index: Index,
    level: usize,
    descending: &[bool],
    mut positions: Range<usize>,
    visit: &mut impl FnMut(usize) -> Result<bool>,
) -> Result<bool> {
    while let Some(&backwards) = descending.first().filter(|_| !positions.is_empty()) {
        let Range { start, end } = positions;
        let at = |step: usize| if backwards { end - 1 - step } else { start + step };
        // Only paths that run in different directions need their ties told apart.
        if positions.len() == 1 || descending.iter().all(|&later| later == backwards) {
            for step in 0..positions.len() {
                if !visit(at(step))? {
                    return Ok(false);
                }
            }
            break;
        }
        let first = index.with_value(level, at(0), |value| value.to_buf())?;
        let is_tied = |step| {
            Ok(index
                .with_value(level, at(step + 1), |value| stipple_document::order::equal(value, first.as_value()))?)
        };
        let tied = 1 + gallop(positions.len() - 1, is_tied)?;
        let ties;
        (ties, positions) =
            if backwards { (end - tied..end, start..end - tied) } else { (start..start + tied, start + tied..end) };
        if !visit_in_order(index, level + 1, &descending[1..], ties, visit)? {
            return Ok(false);
        }
    }
    Ok(true)
}
