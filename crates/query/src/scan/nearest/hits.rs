//! The nearest rows that a search has met so far, and the bound that they put on the rest.

use stipple_document::{Result, bail};
use stipple_geo::{Origin, Point, Rect};
use stipple_store::{BLOCK_ROWS, RUN_ROWS, Row, Table};

use super::SEARCH_COUNT_MAX;
use crate::pace::sort_by;
use crate::scan::keys::{BY_ID, Cutoff, Keys};
use crate::scan::mask::Mask;
use crate::scan::reached;
use crate::scan::scanner::Effort;
use crate::scan::units::Place;
use crate::{Near, Pace};

/// How many more hits than it wants a search may hold, because they tie. The last search can drop the surplus, and does
/// so once it has twice what it wants and this many more. Any other must give them all, since the next starts beyond
/// their distance.
const TIES_MAX: usize = 1 << 20;
const TIES_BEFORE_CUT: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub distance: f64,
    pub row: Row,
    /// The row's point, while its distance is only an estimate. Few hits last long enough to be measured exactly.
    estimated: Option<Point>,
}

pub(super) struct Hits<'a> {
    table: &'a Table,
    pub origin: Origin,
    pub distance_min: f64,
    distance_max: f64,
    /// Nothing farther than this can be among the first `count`.
    pub bound: f64,
    pub count: usize,
    /// Whether no search follows this one.
    is_last: bool,
    held: Vec<Hit>,
    /// The bound is tightened when this many hits are held.
    tighten_at: usize,
    /// A distance at which only rows that come before this one can count.
    last_tie: Option<(f64, Box<Cutoff<'a>>)>,
}

impl<'a> Hits<'a> {
    pub fn new(table: &'a Table, near: &Near, count: usize, is_last: bool) -> Hits<'a> {
        Hits {
            table,
            origin: Origin::new(near.center, near.metric),
            distance_min: near.distance_min,
            distance_max: near.distance_max,
            bound: near.distance_max,
            count,
            is_last,
            held: Vec::with_capacity(count.min(BLOCK_ROWS) * 5 / 4 + RUN_ROWS),
            tighten_at: count,
            last_tie: None,
        }
    }

    /// The least distance to the box, if anything in it can still count.
    #[inline]
    pub fn reach(&self, rect: &Rect) -> Option<f64> {
        let distance = if rect.contains(self.origin.point()) { 0.0 } else { self.origin.nearest(rect) };
        (distance <= self.bound && !rect.is_empty() && !self.is_too_near(distance, rect)).then_some(distance)
    }

    /// Whether all of a box, whose least distance is given, lies within the least that is wanted.
    #[inline]
    pub fn is_too_near(&self, distance: f64, rect: &Rect) -> bool {
        distance < self.distance_min && self.origin.farthest(rect) < self.distance_min
    }

    /// The masked rows, none nearer than `distance`, less those that could at best lose a tie.
    #[inline]
    pub fn contenders(&mut self, distance: f64, place: Place, rows: Mask, effort: &mut Effort) -> Result<Mask> {
        match &mut self.last_tie {
            Some((tied, last)) if distance >= *tied => last.contenders(place, rows, effort),
            _ => Ok(rows),
        }
    }

    #[inline]
    pub fn add(&mut self, distance: f64, row: Row) {
        if distance <= self.bound && distance >= self.distance_min {
            self.held.push(Hit { distance, row, estimated: None });
        }
    }

    /// [`Hits::add`] for a distance that may be off by the origin's slack.
    #[inline]
    pub fn add_estimate(&mut self, estimate: f64, point: Point, row: Row) {
        let slack = self.origin.slack();
        if (self.distance_min + slack..=(self.bound + slack).min(self.distance_max - slack)).contains(&estimate) {
            self.held.push(Hit { distance: estimate, row, estimated: (slack > 0.0).then_some(point) });
        } else if (self.distance_min - slack..=self.bound + slack).contains(&estimate) {
            self.add(self.origin.distance(point), row);
        }
    }

    /// Follows each group of additions.
    #[inline]
    pub fn settle(&mut self, effort: &mut Effort) -> Result<()> {
        if self.held.len() >= self.tighten_at {
            self.tighten(self.origin.slack());
        }
        if self.held.len() > self.count * 2 + TIES_BEFORE_CUT { self.bound_ties(effort) } else { Ok(()) }
    }

    /// Keeps the nearest `count` hits and their ties, given that each distance may be off by `slack`.
    fn tighten(&mut self, slack: f64) {
        if self.held.len() >= self.count {
            let last = self.held.select_nth_unstable_by_key(self.count - 1, |hit| hit.distance.to_bits()).1.distance;
            self.bound = self.bound.min(last + slack);
            self.held.retain(|hit| hit.distance <= self.bound + slack);
            self.tighten_at = self.held.len() + self.held.len() / 4 + 1;
        }
    }

    #[cold]
    fn bound_ties(&mut self, effort: &mut Effort) -> Result<()> {
        if self.is_last {
            reached("ties cut");
            effort.documents(self.held.len());
            self.order()?;
            self.held.truncate(self.count);
            let last = self.held[self.count - 1];
            self.last_tie = Some((last.distance, Box::new(Cutoff::new(self.table, &BY_ID, last.row))));
            self.tighten(0.0);
        } else if self.held.len() > self.count + TIES_MAX {
            bail!(
                ExceededMemoryLimit,
                "more than {TIES_MAX} documents lie at one distance; give the search a limit of at most {SEARCH_COUNT_MAX}"
            );
        }
        Ok(())
    }

    /// The hits that count, in order of distance and then of `_id`.
    pub fn finish(&mut self) -> Result<Vec<Hit>> {
        self.order().map(|()| std::mem::take(&mut self.held))
    }

    fn order(&mut self) -> Result<()> {
        self.tighten(self.origin.slack());
        for hit in &mut self.held {
            hit.distance = hit.estimated.take().map_or(hit.distance, |point| self.origin.distance(point));
        }
        self.tighten(0.0);
        sort_by(&mut self.held, &|left, right| left.distance.to_bits().cmp(&right.distance.to_bits()))?;
        let (mut ids, mut pace) = (Keys::new(self.table, &BY_ID), Pace::default());
        for tied in self.held.chunk_by_mut(|left, right| left.distance == right.distance).filter(|tied| tied.len() > 1)
        {
            let mut with_id = |hit: &Hit| {
                let id = ids.of(hit.row)?;
                pace.step(id.len()).map(|()| (id, *hit))
            };
            let mut by_id = tied.iter().map(&mut with_id).collect::<Result<Vec<_>>>()?;
            sort_by(&mut by_id, &|left, right| left.0.cmp(&right.0))?;
            tied.iter_mut().zip(by_id).for_each(|(place, (_, hit))| *place = hit);
        }
        Ok(())
    }
}
