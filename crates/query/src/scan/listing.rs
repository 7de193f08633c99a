//! The rows of one segment that its indexes leave for a filter.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use stipple_document::Result;
use stipple_store::{Choice, Elements, Index, Segment, Table};

use super::elements::sought;
use super::lookup::{Lookup, VALUES_PER_SEARCH, searches_max};
use super::reached;
use super::scanner::Effort;
use crate::Filter;

/// A further listing is read, to narrow the shortest, if it is at most this many times as long.
const NARROWING_ROWS_PER_LISTED_MAX: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Ordered(Index<'a>),
    Elements(Elements<'a>),
}

/// Positions in a segment's indexes whose rows include every match.
#[derive(Default)]
pub(super) struct Listing<'a> {
    positions: SmallVec<[(Source<'a>, Range<usize>); 2]>,
    /// Every match is in each of these too.
    narrowing: Vec<Listing<'a>>,
    /// How many positions there are.
    pub rows: usize,
    /// Whether every row that it gives is a match.
    pub is_exact: bool,
    /// Whether it may give fewer rows than it has positions.
    pub may_repeat: bool,
    /// Whether it stands for a test of arrays, which costs a scan more than most.
    pub has_elements: bool,
    /// The indexes that were searched, whether or not they gave rows. Only a query that is explained needs them.
    pub names: SmallVec<[&'a str; 1]>,
    /// How many of the conditions every row meets.
    decided: usize,
}

impl<'a> Listing<'a> {
    /// The shortest listing that the indexes give for conditions that must all hold, if they give any.
    pub fn best(
        table: &'a Table,
        segment: &'a Segment,
        conjuncts: &[Filter],
        effort: &mut Effort,
    ) -> Result<Option<Listing<'a>>> {
        let mut best: Option<Listing> = None;
        let cost = |listing: &Listing| (listing.rows, !listing.is_exact);
        let is_forced = matches!(table.choice(), Choice::Index(_));
        let tests = |index: &Index| {
            conjuncts.iter().any(|conjunct| matches!(conjunct, Filter::Field(path, _) if *path == index.paths()[0]))
        };
        for index in segment.indexes().filter(|index| is_forced || tests(index)) {
            let Some(name) = table.offer_of(index) else { continue };
            let listing = Listing::of(&Lookup::new(segment, index, conjuncts, effort)?, name);
            if listing.is_exact {
                return Ok(Some(listing));
            }
            best = best.into_iter().chain([listing]).min_by_key(cost);
        }
        if segment.elements().next().is_some() {
            best = Listing::with_elements(best, table, segment, conjuncts, effort)?;
        }
        for conjunct in conjuncts {
            if let Filter::Or(alternatives) = conjunct
                && let Some(mut listing) = Listing::union(table, segment, alternatives, effort)?
            {
                listing.is_exact &= conjuncts.len() == 1;
                best = best.into_iter().chain([listing]).min_by_key(cost);
            }
        }
        Ok(best)
    }

    fn of(lookup: &Lookup<'a>, name: &'a str) -> Listing<'a> {
        let (index, unsorted) = (lookup.index, lookup.index.unsorted());
        let (rows, is_exact) = (lookup.rows() + unsorted.len(), lookup.is_exact && unsorted.is_empty());
        let decided = if unsorted.is_empty() { lookup.decided } else { 0 };
        let ranges = lookup.ranges.iter().cloned().chain([unsorted]).filter(|range| !range.is_empty());
        let positions = ranges.map(|range| (Source::Ordered(index), range)).collect();
        Listing { positions, rows, is_exact, names: smallvec![name], decided, ..Listing::default() }
    }

    /// Joins what an ordered index gave with a listing for each condition on a path that has arrays. No condition
    /// counts as decided twice, since an ordered index decides none on such a path.
    fn with_elements(
        ordered: Option<Listing<'a>>,
        table: &'a Table,
        segment: &'a Segment,
        conjuncts: &[Filter],
        effort: &mut Effort,
    ) -> Result<Option<Listing<'a>>> {
        let (mut all, values_max) = (Vec::new(), searches_max(segment));
        for conjunct in conjuncts.iter().take(values_max) {
            for elements in segment.elements() {
                let Some(sought) = sought(conjunct, elements.path(), values_max) else { continue };
                let Some(name) = table.offer_of_elements(elements.path()) else { continue };
                reached("elements");
                let (decided, may_repeat) = (sought.is_exact.into(), sought.keys.len() > 1);
                let mut listing =
                    Listing { decided, may_repeat, has_elements: true, names: smallvec![name], ..Listing::default() };
                for keys in &sought.keys {
                    effort.values(VALUES_PER_SEARCH);
                    let (positions, may_repeat) = elements.positions(keys)?;
                    (listing.rows, listing.may_repeat) =
                        (listing.rows + positions.len(), listing.may_repeat || may_repeat);
                    listing.positions.push((Source::Elements(elements), positions));
                }
                all.push(listing);
            }
        }
        if all.is_empty() {
            return Ok(ordered);
        }
        all.extend(ordered.filter(|ordered| ordered.rows < segment.rows() || ordered.decided > 0));
        all.sort_by_key(|listing| listing.rows);
        let mut best = all.remove(0);
        all.retain(|other| other.decided > 0 && other.rows <= best.rows * NARROWING_ROWS_PER_LISTED_MAX);
        if !all.is_empty() {
            reached("narrowed listing");
            (best.may_repeat, best.has_elements) = (true, true);
        }
        best.decided += all.iter().map(|other| other.decided).sum::<usize>();
        (best.is_exact, best.narrowing) = (best.decided == conjuncts.len(), all);
        Ok(Some(best))
    }

    fn union(
        table: &'a Table,
        segment: &'a Segment,
        alternatives: &[Filter],
        effort: &mut Effort,
    ) -> Result<Option<Listing<'a>>> {
        if alternatives.len() > searches_max(segment) {
            return Ok(None);
        }
        let mut all = Listing { is_exact: true, may_repeat: true, ..Listing::default() };
        for alternative in alternatives {
            let listing = Listing::best(table, segment, alternative.conjuncts(), effort)?;
            let Some(listing) = listing.filter(|listing| all.rows + listing.rows < segment.rows()) else {
                return Ok(None);
            };
            all.is_exact &= listing.is_exact && listing.narrowing.is_empty();
            (all.rows, all.has_elements) = (all.rows + listing.rows, all.has_elements || listing.has_elements);
            all.positions.extend(listing.positions);
            all.names.extend(listing.names);
        }
        reached("union");
        Ok(Some(all))
    }

    /// In no order, and perhaps with repeats.
    pub fn read_rows(&self, segment: &Segment) -> Result<Vec<u32>> {
        let mut rows = Vec::with_capacity(self.rows);
        for (source, positions) in &self.positions {
            match source {
                Source::Ordered(index) => index.append_rows(positions.clone(), &mut rows)?,
                Source::Elements(elements) => elements.append_rows(positions.clone(), &mut rows)?,
            }
        }
        for other in &self.narrowing {
            let mut words = vec![0u64; segment.rows().div_ceil(64)];
            other.read_rows(segment)?.into_iter().for_each(|row| words[row as usize / 64] |= 1 << (row % 64));
            rows.retain(|&row| words[row as usize / 64] >> (row % 64) & 1 == 1);
        }
        Ok(rows)
    }

    /// Notes, for `explain`, that the listing has stood for a part.
    pub fn tally(&self, table: &Table, part: usize) {
        table.tally(|tally| {
            let keys = self.rows + self.narrowing.iter().map(|other| other.rows).sum::<usize>();
            tally.index(self.names.first().copied().unwrap_or_default()).keys += keys as u64;
            for (at, name) in self.names.iter().enumerate() {
                if !self.names[..at].contains(name) {
                    tally.index(name).covered_rows += table.parts()[part].live_rows() as u64;
                }
            }
        });
    }
}
