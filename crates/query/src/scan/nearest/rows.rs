//! Measures the rows that a nearest search reaches. Distance comes before the filter, which then sees few of them.

use std::collections::BTreeMap;

use stipple_document::{Path, Result, location};
use stipple_geo::{Point, Rect};
use stipple_store::{BLOCK_ROWS, Location, RUN_ROWS, Segment};

use super::hits::Hits;
use super::kernels;
use crate::scan::mask::{Mask, ones};
use crate::scan::reached;
use crate::scan::scanner::Scanner;
use crate::scan::units::{Place, is_boxed};
use crate::scan::within::{box_of_columns, decode_run};

/// A search that must filter this many rows is quicker to do it a block at a time.
const MANY_ROWS: usize = BLOCK_ROWS / 2;

/// Up to this many shapes, finding that all keep their location alike is quicker than reading the shapes of a run.
const COMPARED_SHAPES_MAX: usize = 16;

pub(super) struct Measurer<'a> {
    pub scanner: Scanner<'a>,
    pub hits: Hits<'a>,
    /// Whether the table's boxes describe the path.
    pub is_boxed: bool,
    path: &'a Path,
    /// By part and then by shape, for the segments that have not worked them out.
    locations: BTreeMap<usize, Vec<Location>>,
    tested_rows: usize,
    passed_rows: usize,
}

impl<'a> Measurer<'a> {
    pub fn new(scanner: Scanner<'a>, path: &'a Path, hits: Hits<'a>) -> Measurer<'a> {
        let (is_boxed, locations) = (is_boxed(scanner.table, path), BTreeMap::new());
        Measurer { scanner, hits, is_boxed, path, locations, tested_rows: 0, passed_rows: 0 }
    }

    fn segment(&self, part: usize) -> &'a Segment {
        self.scanner.table.parts()[part].segment()
    }

    /// Going by the share of rows that have passed the filter so far.
    #[inline]
    pub fn needs_many_rows(&self) -> bool {
        self.hits.count.saturating_mul(self.tested_rows) >= MANY_ROWS * (self.passed_rows + 1)
    }

    #[inline]
    pub fn select(&mut self, place: Place, rows: Mask) -> Result<Mask> {
        let passed = self.scanner.select(place, rows)?;
        (self.tested_rows, self.passed_rows) = (self.tested_rows + rows.count(), self.passed_rows + passed.count());
        Ok(passed)
    }

    #[inline]
    pub fn contenders(&mut self, distance: f64, place: Place, rows: Mask) -> Result<Mask> {
        self.hits.contenders(distance, place, rows, &mut self.scanner.effort)
    }

    /// The least distance to a block that has no box, if anything in it can still count.
    pub fn reach_by_columns(&mut self, part: usize, block: usize) -> Option<f64> {
        let (segment, path) = (self.segment(part), self.path);
        let locate = || segment.shapes().iter().map(|shape| segment.location_at(shape, path)).collect();
        let all = &self.locations.entry(part).or_insert_with(locate)[..];
        let rect_of = |location: &Location| match *location {
            Location::None => Rect::EMPTY,
            Location::Columns { x, y, .. } => box_of_columns(segment, block, [x, y]),
            Location::Document => Rect::EVERYWHERE,
        };
        match segment.block_shape(block).map_or(all, |shape| &all[shape..=shape]) {
            own if own.len() > COMPARED_SHAPES_MAX => Some(0.0),
            own => self.hits.reach(&own.iter().map(rect_of).fold(Rect::EMPTY, Rect::union)),
        }
    }

    /// Measures the rows of a run that have a bit in `left`.
    pub fn visit_run(&mut self, [part, block, run]: [usize; 3], mut left: u32, is_filtered: bool) -> Result<()> {
        let (segment, place) = (self.segment(part), Place::Block { part, block });
        let (start, mut shapes) = (block * BLOCK_ROWS + run * RUN_ROWS, [0; RUN_ROWS]);
        while left != 0 {
            let worked_out = self.locations.get(&part);
            let source = |shape: usize| worked_out.map_or_else(|| segment.shapes()[shape].location(), |all| all[shape]);
            let (count, has_boxes) = (segment.shapes().len(), worked_out.is_none());
            let has_one_source = || count <= COMPARED_SHAPES_MAX && (1..count).all(|shape| source(shape) == source(0));
            let (first, share) = match segment.block_shape(block).or_else(|| has_one_source().then_some(0)) {
                Some(shape) => (source(shape), left),
                None => {
                    segment.shape_ids(start..segment.rows().min(start + RUN_ROWS), &mut shapes)?;
                    let first = source(shapes[left.trailing_zeros() as usize] as usize);
                    let alike = ones(left.into()).filter(|&at| source(shapes[at] as usize) == first);
                    (first, alike.fold(0, |bits, at| bits | 1 << at))
                }
            };
            left &= !share;
            match first {
                Location::None => {}
                Location::Columns { x, y, .. } => {
                    let mut points = decode_run(segment, block, run, [x, y])?;
                    let (estimates, near) = kernels::to_points(&self.hits.origin, &mut points, share, self.hits.bound);
                    for at in ones(self.passing(place, run, near, is_filtered)?.into()) {
                        let point = Point { x: points[0][at], y: points[1][at] };
                        self.hits.add_estimate(estimates[at], point, place.row(run * RUN_ROWS + at));
                    }
                }
                Location::Document => self.visit_shapes([part, block, run], share, has_boxes, is_filtered)?,
            }
        }
        self.hits.settle(&mut self.scanner.effort)
    }

    #[inline]
    fn passing(&mut self, place: Place, run: usize, rows: u32, is_filtered: bool) -> Result<u32> {
        Ok(if is_filtered || rows == 0 { rows } else { self.select(place, Mask::of_run(run, rows))?.run(run) })
    }

    /// Takes rows whose documents must be read, the nearest first if they have boxes.
    fn visit_shapes(
        &mut self,
        [part, block, run]: [usize; 3],
        rows: u32,
        has_boxes: bool,
        is_filtered: bool,
    ) -> Result<()> {
        let place = Place::Block { part, block };
        let Some(boxes) = has_boxes.then(|| self.segment(part).row_boxes(block, run)).transpose()?.flatten() else {
            let rows = self.passing(place, run, rows, is_filtered)?;
            return self.visit_documents(place, Mask::of_run(run, rows));
        };
        reached("nearest by row boxes");
        let outer = (&Rect::EVERYWHERE, 0.0);
        let (distances, near) = kernels::to_fine_boxes(&self.hits.origin, outer, &boxes, rows, self.hits.bound);
        let mut pending = self.passing(place, run, near, is_filtered)?;
        while let Some((at, _)) =
            (pending != 0).then(|| kernels::nearest_run(&distances, pending)).filter(|next| next.1 <= self.hits.bound)
        {
            pending &= !(1 << at);
            self.visit_documents(place, Mask::only(run * RUN_ROWS + at))?;
        }
        Ok(())
    }

    /// The general way, for rows that match the filter.
    fn visit_documents(&mut self, place: Place, rows: Mask) -> Result<()> {
        self.scanner.effort.documents(rows.count() * 8);
        self.scanner.visit_documents(place, &rows, |offset, doc| {
            let nearest = location::nearest(doc, self.path, &self.hits.origin);
            nearest.into_iter().for_each(|(distance, _)| self.hits.add(distance, place.row(offset)));
            Ok(())
        })?;
        self.hits.settle(&mut self.scanner.effort)
    }

    pub fn visit_memtable(&mut self) -> Result<()> {
        for (number, page) in self.scanner.table.memtable().pages().iter().enumerate() {
            let (place, origin, bound) = (Place::Page(number), &self.hits.origin, self.hits.bound);
            let slots = match self.is_boxed {
                true if origin.nearest_roughly(&page.bounds()) > bound => 0,
                true => page.live() & kernels::in_reach(origin, page.boxes(), bound),
                false => page.live(),
            };
            if slots == 0 {
                continue;
            }
            let mut rows = self.scanner.select(place, Mask::of_slots(slots))?;
            for slot in ones(slots).filter(|_| self.is_boxed) {
                // A box that is one point is the document's only location.
                let Rect { min, max } = page.boxes()[slot];
                if min == max && rows.contains(slot) {
                    self.hits.add_estimate(self.hits.origin.estimate(min), min, place.row(slot));
                    rows.remove(slot);
                }
            }
            self.visit_documents(place, rows)?;
        }
        Ok(())
    }
}
