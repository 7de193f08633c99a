//! One best-first search by plain numeric fields: over the boxes of parts, groups and blocks, and then the memtable.
//!
//! No index is needed. A block that is reached is decoded whole, and its runs are taken nearest first, so that few rows
//! pass the bound. A filter that leaves many blocks barren is applied to the whole table once, for all later searches.

use std::collections::BTreeMap;

use stipple_document::{Path, Result};
use stipple_geo::{Metric, Point, Position, distance};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, BLOCK_RUNS, GROUP_BLOCKS, RUN_ROWS, Row, SEGMENT_ROWS_MAX};

use super::hits::{Hit, Hits};
use super::kernels;
use super::queue::Queue;
use crate::coordinates::position_of;
use crate::scan::boxes::{Axes, Boxes, Coordinates, Stored, zeros};
use crate::scan::by_shape::ByShape;
use crate::scan::mask::{Mask, ones};
use crate::scan::reached;
use crate::scan::scanner::{Scanner, drive, short_then_long};
use crate::scan::units::{Place, Unit, plan};
use crate::{Filter, Near};

/// The whole table is filtered once barren blocks have had as many rows as one in this many of its documents.
const BARREN_ONE_IN: u64 = 8;

/// What one search leaves for the next, on the same table with the same filter and fields.
#[derive(Default)]
pub(super) struct Learnt {
    /// The matches in the memtable.
    loose: Option<Vec<(Position, Row)>>,
    barren_rows: u64,
    matched: Option<BTreeMap<Place, Mask>>,
}

impl Learnt {
    pub fn held_bytes(&self) -> usize {
        let matched = self.matched.as_ref().map_or(0, BTreeMap::len);
        self.loose.as_deref().map_or(0, size_of_val) + matched * size_of::<(Place, Mask)>()
    }
}

pub(super) struct Request {
    pub center: Position,
    /// The least and the greatest that count, both finite.
    pub distances: [f64; 2],
    pub count: usize,
    /// Whether no search goes on from where this one ends.
    pub is_last: bool,
}

/// Boxes that are measured together, and then taken like the runs of a block.
#[derive(Clone, Copy)]
enum Siblings {
    Parts { first: usize },
    Groups { part: usize },
    Blocks { part: usize, group: usize },
}

const SIBLINGS_MAX: usize = BLOCK_RUNS;
const _: () = assert!(GROUP_BLOCKS <= SIBLINGS_MAX && SEGMENT_ROWS_MAX / BLOCK_ROWS <= GROUP_BLOCKS * SIBLINGS_MAX);

struct Opened {
    siblings: Siblings,
    distances: [f64; SIBLINGS_MAX],
    /// A bit for each box that has not been visited.
    pending: u32,
}

pub(super) struct Searcher<'a> {
    pub scanner: Scanner<'a>,
    filter: &'a Filter,
    fields: &'a [Path],
    learnt: &'a mut Learnt,
    boxes: Boxes,
    coordinates: Coordinates,
}

struct Search<'a> {
    center: Position,
    hits: Hits<'a>,
    opened: Vec<Opened>,
    /// Places in `opened`, each by its nearest pending box.
    queue: Queue<usize>,
}

impl<'a> Searcher<'a> {
    pub fn new(scanner: Scanner<'a>, filter: &'a Filter, fields: &'a [Path], learnt: &'a mut Learnt) -> Searcher<'a> {
        Searcher { boxes: Boxes::new(scanner.table, fields), scanner, filter, fields, learnt, coordinates: zeros() }
    }

    /// At least `count` hits, if there are so many, in order of distance and then of `_id`.
    pub fn run(&mut self, request: Request, workers: &Workers) -> Result<Vec<Hit>> {
        let Request { center, distances: [distance_min, distance_max], count, is_last } = request;
        let near = Near {
            path: None,
            center: flat(center),
            metric: Metric::Flat,
            is_in_metres: false,
            distance_min,
            distance_max,
        };
        let table = self.scanner.table;
        let (hits, opened) = (Hits::new(table, &near, count, is_last), Vec::with_capacity(8));
        let mut search = Search { center, hits, opened, queue: Queue::new() };
        self.scanner.effort.values(16);
        (0..table.parts().len())
            .step_by(SIBLINGS_MAX)
            .for_each(|first| self.open(&mut search, Siblings::Parts { first }));
        let mut found = Vec::new();
        short_then_long(workers, |long| {
            while long || !self.scanner.effort.is_long() {
                self.scanner.pace()?;
                match search.queue.pop_within(search.hits.bound) {
                    Some((_, number)) => self.visit(&mut search, number, workers)?,
                    None => {
                        self.visit_memtable(&mut search)?;
                        found = search.hits.finish()?;
                        self.scanner.effort.values(found.len());
                        return Ok(true);
                    }
                }
            }
            Ok(false)
        })?;
        Ok(found)
    }

    fn open(&mut self, search: &mut Search, siblings: Siblings) {
        self.scanner.effort.values(8);
        let parts = self.scanner.table.parts().len();
        // The boxes, the part and block at which the first starts, and how many of each lie between two starts.
        let (boxes, start, step) = match siblings {
            Siblings::Parts { first } => (self.boxes.parts(first..parts.min(first + SIBLINGS_MAX)), (first, 0), (1, 0)),
            Siblings::Groups { part } => (self.boxes.groups(part), (part, 0), (0, GROUP_BLOCKS)),
            Siblings::Blocks { part, group } => (self.boxes.blocks(part, group), (part, group * GROUP_BLOCKS), (0, 1)),
        };
        let mut pending = !u32::MAX.unbounded_shl(boxes.count() as u32);
        let mut keep = |is_kept: &dyn Fn(usize) -> bool| {
            ones(pending.into()).filter(|&at| !is_kept(at)).for_each(|at| pending &= !(1 << at));
        };
        if search.hits.distance_min > 0.0 {
            keep(&|at| boxes.get(at).farthest(search.center) >= search.hits.distance_min);
        }
        if let Some(matched) = &self.learnt.matched {
            let place = |at: usize| Place::Block { part: start.0 + at * step.0, block: start.1 + at * step.1 };
            keep(&|at| matched.range(place(at)..place(at + 1)).next().is_some());
        }
        search.opened.push(Opened { siblings, distances: kernels::to_boxes(search.center, boxes), pending });
        search.queue_rest(search.opened.len() - 1);
    }

    /// Visits the nearest pending box of some siblings.
    fn visit(&mut self, search: &mut Search, number: usize, workers: &Workers) -> Result<()> {
        let Opened { siblings, distances, pending } = &mut search.opened[number];
        let (at, _) = kernels::nearest_run(distances, *pending);
        *pending &= !(1 << at);
        let least = distances[at];
        match *siblings {
            Siblings::Parts { first } => self.open(search, Siblings::Groups { part: first + at }),
            Siblings::Groups { part } => self.open(search, Siblings::Blocks { part, group: at }),
            Siblings::Blocks { part, group } => {
                self.visit_block(search, least, part, group * GROUP_BLOCKS + at, workers)?
            }
        }
        search.queue_rest(number);
        Ok(())
    }

    fn matching(&mut self, place: Place, workers: &Workers) -> Result<Mask> {
        let (table, filter) = (self.scanner.table, self.filter);
        if let Some(matched) = &self.learnt.matched {
            return Ok(matched.get(&place).copied().unwrap_or(Mask::NONE));
        }
        let live = Unit::whole(place).live(table);
        let rows = self.scanner.select(place, live)?;
        if rows.is_empty() && !live.is_empty() {
            self.learnt.barren_rows += live.count() as u64;
            if self.learnt.barren_rows * BARREN_ONE_IN >= table.documents() {
                reached("nearest among all matches");
                let shares =
                    drive(table, filter, &plan(table, filter)?, workers, Vec::new, |found, _, place, mask| {
                        found.push((place, mask));
                        Ok(())
                    })?;
                self.learnt.matched = Some(shares.into_iter().flatten().collect());
            }
        }
        Ok(rows)
    }

    fn visit_block(
        &mut self,
        search: &mut Search,
        least: f64,
        part: usize,
        block: usize,
        workers: &Workers,
    ) -> Result<()> {
        let (place, segment, fields) =
            (Place::Block { part, block }, self.scanner.table.parts()[part].segment(), self.fields);
        let rows = self.matching(place, workers)?;
        let rows = search.hits.contenders(least, place, rows, &mut self.scanner.effort)?;
        if rows.is_empty() {
            return Ok(());
        }
        let compile = |shape: &_| Ok(Stored::of(segment, shape, fields));
        ByShape::new().split(segment, block, rows, compile, |_, stored, share| match *stored {
            Stored::Nowhere => Ok(()),
            Stored::Columns(axes) => self.visit_columns(search, axes, part, block, share),
            Stored::Documents => {
                self.scanner.visit_documents(place, &share, |offset, doc| {
                    position_of(doc, fields).into_iter().for_each(|position| search.add(position, place.row(offset)));
                    Ok(())
                })?;
                search.hits.settle(&mut self.scanner.effort)
            }
        })
    }

    fn visit_columns(&mut self, search: &mut Search, axes: Axes, part: usize, block: usize, rows: Mask) -> Result<()> {
        reached("block measured");
        let Searcher { scanner: Scanner { table, effort, .. }, coordinates, .. } = self;
        let runs = axes.decode(table.parts()[part].segment(), block, &rows, coordinates, effort)?;
        effort.values(runs.len());
        let (distances, mut pending) = (kernels::to_positions(search.center, coordinates, &rows), rows.occupied_runs());
        while pending != 0 {
            let (run, least) = kernels::nearest_run(&distances, pending);
            if least > search.hits.bound {
                break;
            }
            pending &= !(1 << run);
            effort.values(RUN_ROWS / 4);
            for at in ones(rows.run(run).into()) {
                let row = Place::Block { part, block }.row(run * RUN_ROWS + at);
                search.add(coordinates.each_ref().map(|axis| axis[run][at]), row);
            }
            search.hits.settle(effort)?;
        }
        Ok(())
    }

    fn visit_memtable(&mut self, search: &mut Search) -> Result<()> {
        if self.learnt.loose.is_none() {
            let (table, mut loose) = (self.scanner.table, Vec::new());
            for place in (0..table.memtable().pages().len()).map(Place::Page) {
                let rows = self.scanner.matching(&Unit::whole(place))?;
                self.scanner.visit_documents(place, &rows, |slot, doc| {
                    loose.extend(position_of(doc, self.fields).map(|position| (position, place.row(slot))));
                    Ok(())
                })?;
            }
            self.learnt.loose = Some(loose);
        }
        for run in self.learnt.loose.iter().flat_map(|loose| loose.chunks(RUN_ROWS)) {
            self.scanner.effort.values(4);
            run.iter().for_each(|&(position, row)| search.add(position, row));
            search.hits.settle(&mut self.scanner.effort)?;
        }
        Ok(())
    }
}

impl Search<'_> {
    #[inline]
    fn queue_rest(&mut self, number: usize) {
        let Opened { distances, pending, .. } = &self.opened[number];
        if *pending != 0 {
            self.queue.push(kernels::nearest_run(distances, *pending).1, number);
        }
    }

    /// A position that is not finite is beyond every bound.
    #[inline]
    fn add(&mut self, position: Position, row: Row) {
        self.hits.add(distance(self.center, position), row);
    }
}

fn flat([x, y, _]: Position) -> Point {
    Point { x, y }
}
