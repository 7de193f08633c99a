//! One best-first search by plain numeric fields: over the boxes of parts, groups and blocks, and then the memtable.
//!
//! No index is needed. A block that is reached is decoded whole, and its runs are taken nearest first, so that few rows
//! pass the bound. A filter that leaves many blocks barren is applied to the whole table once, for all later searches.

use std::collections::BTreeMap;
use std::ops::Range;

use stipple_document::{Path, Result};
use stipple_geo::{Cuboid, Metric, Point, Position, distance};
use stipple_host::Workers;
use stipple_store::{GROUP_BLOCKS, RUN_ROWS, Row};

use super::hits::{Hit, Hits};
use super::kernels;
use super::queue::Queue;
use crate::coordinates::position_of;
use crate::scan::boxes::{Axes, Boxes, Coordinates, Stored, ZEROS, blocks_of};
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

#[derive(Clone, Copy)]
enum Node {
    Part(usize),
    Group(u32, usize),
    Block(u32, usize),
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
    queue: Queue<Node>,
}

impl<'a> Searcher<'a> {
    pub fn new(scanner: Scanner<'a>, filter: &'a Filter, fields: &'a [Path], learnt: &'a mut Learnt) -> Searcher<'a> {
        Searcher { boxes: Boxes::new(scanner.table, fields), scanner, filter, fields, learnt, coordinates: ZEROS }
    }

    /// At least `count` hits, if there are so many, in order of distance and then of `_id`.
    pub fn run(&mut self, request: Request, workers: &Workers) -> Result<Vec<Hit>> {
        let Request { center, distances: [distance_min, distance_max], count, is_last } = request;
        let near = Near { path: None, center: flat(center), metric: Metric::Flat, distance_min, distance_max };
        let table = self.scanner.table;
        let mut search = Search { center, hits: Hits::new(table, &near, count, is_last), queue: Queue::new() };
        self.scanner.effort.values(16 + table.parts().len());
        (0..table.parts().len()).for_each(|part| search.offer(self.boxes.part(part), Node::Part(part)));
        let mut found = Vec::new();
        short_then_long(workers, |long| {
            while long || !self.scanner.effort.is_long() {
                self.scanner.pace()?;
                match search.queue.pop().filter(|&(distance, _)| distance <= search.hits.bound) {
                    Some((distance, node)) => self.visit(&mut search, distance, node, workers)?,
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

    fn visit(&mut self, search: &mut Search, distance: f64, node: Node, workers: &Workers) -> Result<()> {
        let parts = self.scanner.table.parts();
        self.scanner.effort.values(GROUP_BLOCKS / 2);
        match node {
            Node::Part(part) => {
                let segment = parts[part].segment();
                let groups = 0..segment.blocks().div_ceil(GROUP_BLOCKS);
                for group in groups.filter(|&group| self.may_match(part, blocks_of(group, segment))) {
                    search.offer(self.boxes.group(part, group), Node::Group(part as u32, group));
                }
            }
            Node::Group(number, group) => {
                let part = number as usize;
                for block in
                    blocks_of(group, parts[part].segment()).filter(|&block| self.may_match(part, block..block + 1))
                {
                    search.offer(self.boxes.block(part, block), Node::Block(number, block));
                }
            }
            Node::Block(part, block) => self.visit_block(search, distance, part as usize, block, workers)?,
        }
        Ok(())
    }

    fn may_match(&self, part: usize, blocks: Range<usize>) -> bool {
        let places = Place::Block { part, block: blocks.start }..Place::Block { part, block: blocks.end };
        self.learnt.matched.as_ref().is_none_or(|matched| matched.range(places).next().is_some())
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
    fn offer(&mut self, cuboid: Cuboid, node: Node) {
        let Hits { bound, distance_min, .. } = self.hits;
        let least = cuboid.nearest(self.center);
        // An empty box is infinitely far.
        if least <= bound && (least >= distance_min || cuboid.farthest(self.center) >= distance_min) {
            self.queue.push(least, node);
        }
    }

    /// A position that is not finite is beyond every bound.
    #[inline]
    fn add(&mut self, position: Position, row: Row) {
        self.hits.add(distance(self.center, position), flat(position), row);
    }
}

fn flat([x, y, _]: Position) -> Point {
    Point { x, y }
}
