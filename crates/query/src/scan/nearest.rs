//! Nearest-neighbour search: best first over the boxes of every segment, with documents built for the winners alone.
//!
//! A search finds the next so many neighbours and keeps no state but a distance, so a cursor with no limit runs ever
//! larger searches, each starting where the last one ended.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::sync::Arc;

use multiversion::multiversion;
use rstar::{ParentNode, RTreeNode, RTreeObject};
use stipple_document::{Doc, Key, Result, Value, bail, location};
use stipple_geo::{Metric, Point, Rect};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, BlockBox, Location, RUN_ROWS, Row, Table};

use super::mask::{Mask, ones};
use super::predicate::decode_run;
use super::scanner::Scanner;
use super::units::{Place, Unit, rect_of};
use crate::pace::sort_by;
use crate::{Filter, Near, Pace, long};

const FIRST_SEARCH_COUNT: usize = 128;
const SEARCH_COUNT_MAX: usize = 1 << 17;

/// How many more hits than it wants a search may hold, because they tie. The last search can drop the surplus, and does
/// so sooner. Any other must give them all, since the next starts beyond their distance.
const TIES_MAX: usize = 1 << 20;
const TIES_BEFORE_CUT_MAX: usize = 1 << 15;

/// The first runs are filtered one by one. A search that needs more has a selective filter, which is quicker to apply
/// to whole blocks.
const RUNS_FILTERED_ALONE_MAX: usize = 8;

pub struct Neighbour<'a> {
    pub distance: f64,
    /// The nearest of the document's locations.
    pub location: Point,
    pub doc: Doc<'a>,
}

pub struct Nearest {
    table: Arc<Table>,
    near: Near,
    filter: Arc<Filter>,
    /// How many more neighbours may be given out.
    left: usize,
    search_count: usize,
    found: std::vec::IntoIter<Hit>,
    /// Whether the last search found all that there is.
    exhausted: bool,
    built: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Hit {
    distance: f64,
    location: Point,
    row: Row,
}

impl Nearest {
    /// The table has a 2d index.
    pub fn new(table: Arc<Table>, near: Near, filter: Arc<Filter>, limit: Option<usize>) -> Nearest {
        let (left, search_count) = (limit.unwrap_or(usize::MAX), limit.unwrap_or(FIRST_SEARCH_COUNT));
        let (found, built) = Default::default();
        Nearest { table, near, filter, left, search_count, found, exhausted: false, built }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        size_of_val(self.found.as_slice()) + self.built.capacity()
    }

    /// The next document by distance, and then by `_id`.
    pub fn next(&mut self, workers: &Workers) -> Result<Option<Neighbour<'_>>> {
        if self.left == 0 {
            return Ok(None);
        }
        if self.found.len() == 0 && !self.exhausted {
            let count = self.search_count.min(self.left).min(SEARCH_COUNT_MAX);
            let hits = Search::new(&self.table, &self.filter, &self.near, count, count == self.left).run(workers)?;
            // A search gives all the documents at its last distance, so the next can start beyond it.
            self.near.distance_min = hits.last().map_or(f64::INFINITY, |hit| hit.distance).next_up();
            self.exhausted = hits.len() < count || hits.last().is_some_and(|hit| hit.distance == f64::INFINITY);
            (self.found, self.search_count) = (hits.into_iter(), count * 4);
        }
        let Some(Hit { distance, location, row }) = self.found.next() else { return Ok(None) };
        self.left -= 1;
        self.built.clear();
        self.table.write_document(row, &mut self.built)?;
        Ok(Some(Neighbour { distance, location, doc: Doc::trusted(&self.built) }))
    }
}

enum Node<'a> {
    Tree { part: usize, node: &'a ParentNode<BlockBox> },
    Block { part: usize, block: usize },
    Run { part: usize, block: usize, run: u8, rows: u32, filtered: bool },
}

/// Ordered by distance alone. Distances are never negative, so their bits sort as they do.
struct Queued<'a>(Reverse<u64>, Node<'a>);

impl Ord for Queued<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Queued<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Queued<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Queued<'_> {}

struct Search<'a> {
    scanner: Scanner<'a>,
    queue: BinaryHeap<Queued<'a>>,
    runs_visited: usize,
    /// Whether no search follows this one.
    is_last: bool,
    best: Best<'a>,
}

/// The nearest hits so far.
struct Best<'a> {
    near: &'a Near,
    count: usize,
    hits: Vec<Hit>,
    /// Nothing farther than this can be among the first `count`.
    bound: f64,
    /// The bound is tightened when this many hits are held.
    tighten_at: usize,
}

impl<'a> Search<'a> {
    fn new(table: &'a Table, filter: &'a Filter, near: &'a Near, count: usize, is_last: bool) -> Search<'a> {
        let hits = Vec::with_capacity(count.min(BLOCK_ROWS) + RUN_ROWS);
        let best = Best { near, count, hits, bound: near.distance_max, tighten_at: count };
        Search {
            scanner: Scanner::new(table, filter),
            queue: BinaryHeap::with_capacity(128),
            runs_visited: 0,
            is_last,
            best,
        }
    }

    fn run(mut self, workers: &Workers) -> Result<Vec<Hit>> {
        let table = self.scanner.table;
        for (part, segment) in table.parts().iter().map(|part| part.segment()).enumerate() {
            match segment.spatial(table.layout()) {
                Some(spatial) => self.offer(&spatial.bounds(), Node::Tree { part, node: spatial.tree().root() }),
                // The segment is older than the index, and is waiting to be rebuilt.
                None => self
                    .queue
                    .extend((0..segment.blocks()).map(|block| Queued(Reverse(0), Node::Block { part, block }))),
            }
        }
        if self.advance(false)? {
            return self.finish();
        }
        long(workers, || self.advance(true).and_then(|_| self.finish()))
    }

    /// Returns whether the segments are done, which they always are once the work is allowed to be long.
    fn advance(&mut self, long: bool) -> Result<bool> {
        while long || !self.scanner.effort.is_long() {
            self.scanner.pace()?;
            if long && self.best.hits.len() > self.best.count + TIES_BEFORE_CUT_MAX {
                self.bound_ties()?;
            }
            match self.queue.pop().filter(|Queued(distance, _)| f64::from_bits(distance.0) <= self.best.bound) {
                None => return Ok(true),
                Some(Queued(_, Node::Tree { part, node })) => {
                    for child in node.children() {
                        let inner = match child {
                            RTreeNode::Leaf(leaf) => Node::Block { part, block: leaf.data },
                            RTreeNode::Parent(node) => Node::Tree { part, node },
                        };
                        self.offer(&rect_of(child.envelope()), inner);
                    }
                }
                Some(Queued(_, Node::Block { part, block })) => self.open_block(part, block)?,
                Some(Queued(_, Node::Run { part, block, run, rows, filtered })) => {
                    self.visit_run(part, block, run.into(), rows, filtered)?;
                }
            }
        }
        Ok(false)
    }

    #[inline]
    fn offer(&mut self, rect: &Rect, node: Node<'a>) {
        if let Some(distance) = self.best.reach(rect) {
            self.queue.push(Queued(Reverse(distance.to_bits()), node));
        }
    }

    fn open_block(&mut self, part: usize, block: usize) -> Result<()> {
        let (table, place) = (self.scanner.table, Place::Block { part, block });
        let segment = table.parts()[part].segment();
        let live = Unit::whole(place).live(table);
        if segment.spatial(table.layout()).is_none() {
            return self.visit_documents(place, live);
        }
        let filtered = self.runs_visited >= RUNS_FILTERED_ALONE_MAX;
        let mask = if filtered { self.scanner.select(place, live)? } else { live };
        let boxes = segment.run_boxes(block)?;
        for (run, rows) in mask.runs() {
            if let Some(rect) = boxes.get(run) {
                self.offer(&rect, Node::Run { part, block, run: run as u8, rows, filtered });
            }
        }
        Ok(())
    }

    fn visit_run(&mut self, part: usize, block: usize, run: usize, rows: u32, filtered: bool) -> Result<()> {
        self.runs_visited += 1;
        self.scanner.effort.values(RUN_ROWS / 2);
        let (segment, place) = (self.scanner.table.parts()[part].segment(), Place::Block { part, block });
        let start = block * BLOCK_ROWS + run * RUN_ROWS;
        let as_mask = |rows| {
            let mut mask = Mask::NONE;
            mask.insert_run(run, rows);
            mask
        };
        let mut left = if filtered { rows } else { self.scanner.select(place, as_mask(rows))?.run(run) };
        let mut shapes = [0; RUN_ROWS];
        let uniform = segment.block_shape(block);
        if uniform.is_none() {
            let rows = start..segment.rows().min(start + RUN_ROWS);
            segment.shape_ids(rows.clone(), &mut shapes[..rows.len()])?;
        }
        let source = |at: usize| segment.shapes()[uniform.unwrap_or(shapes[at] as usize)].location();
        while left != 0 {
            let first = source(left.trailing_zeros() as usize);
            let alike = |at: &usize| source(*at) == first;
            let share = if uniform.is_some() {
                left
            } else {
                ones(left.into()).filter(alike).fold(0, |bits, at| bits | 1 << at)
            };
            left &= !share;
            match first {
                Location::None => {}
                Location::Document => self.visit_documents(place, as_mask(share))?,
                Location::Columns { x, y } => {
                    let [xs, ys] = decode_run(segment, block, run, [x, y])?;
                    let distances = distances(self.best.near, &xs, &ys);
                    for at in ones(share.into()) {
                        self.best.add(
                            distances[at],
                            Point { x: xs[at], y: ys[at] },
                            Row::Segment { part, row: start + at },
                        );
                    }
                }
            }
        }
        self.best.tighten_if_due();
        Ok(())
    }

    /// The general way: filters the documents, and measures each of their locations.
    fn visit_documents(&mut self, place: Place, candidates: Mask) -> Result<()> {
        let path = &self.scanner.table.layout().geo().expect("the table has a 2d index").path;
        let mask = self.scanner.select(place, candidates)?;
        self.scanner.visit_documents(place, &mask, |offset, doc| {
            let mut nearest: Option<(f64, Point)> = None;
            // The index has accepted the document, so every location is well formed.
            let _ = location::visit(doc, path, &mut |point, _| {
                let distance = distance(self.best.near, point);
                if !distance.is_nan() && nearest.is_none_or(|(least, _)| distance < least) {
                    nearest = Some((distance, point));
                }
            });
            let row = match place {
                Place::Block { part, block } => Row::Segment { part, row: block * BLOCK_ROWS + offset },
                Place::Page(page) => Row::Memtable { page, slot: offset },
            };
            nearest.into_iter().for_each(|(distance, point)| self.best.add(distance, point, row));
            Ok(())
        })?;
        self.best.tighten_if_due();
        Ok(())
    }

    /// Adds the memtable, last so that the bound rules out most of it, and puts the hits in order.
    fn finish(&mut self) -> Result<Vec<Hit>> {
        let table = self.scanner.table;
        for (number, page) in table.memtable().pages().iter().enumerate() {
            let in_reach = page.live() & slots_in_reach(page.boxes(), self.best.near, self.best.bound);
            if in_reach != 0 {
                self.visit_documents(Place::Page(number), Mask::of_slots(in_reach))?;
            }
        }
        self.order()?;
        Ok(std::mem::take(&mut self.best.hits))
    }

    fn bound_ties(&mut self) -> Result<()> {
        if self.is_last {
            self.order()?;
            self.best.hits.truncate(self.best.count);
            self.best.tighten();
        } else if self.best.hits.len() > self.best.count + TIES_MAX {
            bail!(
                ExceededMemoryLimit,
                "more than {TIES_MAX} documents lie at one distance; give the search a limit of at most {SEARCH_COUNT_MAX}"
            );
        }
        Ok(())
    }

    /// Puts the hits that count in order of distance, and then of `_id`.
    fn order(&mut self) -> Result<()> {
        self.best.tighten();
        let (table, hits) = (self.scanner.table, &mut self.best.hits);
        sort_by(hits, &|left, right| left.distance.to_bits().cmp(&right.distance.to_bits()))?;
        let (mut built, mut pace) = (Vec::new(), Pace::default());
        for tied in hits.chunk_by_mut(|left, right| left.distance == right.distance).filter(|tied| tied.len() > 1) {
            let mut with_id = |hit: &Hit| {
                built.clear();
                table.write_document(hit.row, &mut built)?;
                pace.step(built.len())?;
                Ok((Key::of(Doc::trusted(&built).id().unwrap_or(Value::NULL)), *hit))
            };
            let mut by_id = tied.iter().map(&mut with_id).collect::<Result<Vec<_>>>()?;
            sort_by(&mut by_id, &|left, right| left.0.cmp(&right.0))?;
            tied.iter_mut().zip(by_id).for_each(|(place, (_, hit))| *place = hit);
        }
        Ok(())
    }
}

impl Best<'_> {
    /// The least distance to the box, if anything in it can still count.
    #[inline]
    fn reach(&self, rect: &Rect) -> Option<f64> {
        let Near { center, metric, distance_min, .. } = *self.near;
        let distance = metric.nearest(center, rect);
        let too_near = distance < distance_min && metric.farthest(center, rect) < distance_min;
        (distance <= self.bound && !too_near && !rect.is_empty()).then_some(distance)
    }

    #[inline]
    fn add(&mut self, distance: f64, location: Point, row: Row) {
        if distance <= self.bound && distance >= self.near.distance_min {
            self.hits.push(Hit { distance, location, row });
        }
    }

    #[inline]
    fn tighten_if_due(&mut self) {
        if self.hits.len() >= self.tighten_at {
            self.tighten();
        }
    }

    /// Keeps the nearest `count` hits and their ties.
    fn tighten(&mut self) {
        if self.hits.len() >= self.count {
            let bound = self.hits.select_nth_unstable_by_key(self.count - 1, |hit| hit.distance.to_bits()).1.distance;
            self.hits.retain(|hit| hit.distance <= bound);
            (self.bound, self.tighten_at) = (bound, self.hits.len() + self.hits.len() / 4 + 1);
        }
    }
}

/// NaN, which is within no bounds, for a point that is no place on the sphere.
#[inline(always)]
fn distance(near: &Near, point: Point) -> f64 {
    if near.metric == Metric::Flat || point.is_on_globe() { near.metric.distance(near.center, point) } else { f64::NAN }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn distances(near: &Near, xs: &[f64; RUN_ROWS], ys: &[f64; RUN_ROWS]) -> [f64; RUN_ROWS] {
    let mut distances = [0.0; RUN_ROWS];
    let points = distances.iter_mut().zip(xs.iter().zip(ys).map(|(&x, &y)| Point { x, y }));
    match near.metric {
        Metric::Flat => points.for_each(|(out, point)| *out = Metric::Flat.distance(near.center, point)),
        Metric::Spherical => points.for_each(|(out, point)| *out = distance(near, point)),
    }
    distances
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn slots_in_reach(boxes: &[Rect], near: &Near, bound: f64) -> u64 {
    let mut slots = 0;
    match near.metric {
        Metric::Flat => {
            for (slot, rect) in boxes.iter().enumerate() {
                slots |= u64::from(Metric::Flat.nearest(near.center, rect) <= bound) << slot;
            }
        }
        Metric::Spherical => {
            for (slot, rect) in boxes.iter().enumerate() {
                slots |= u64::from(Metric::Spherical.nearest(near.center, rect) <= bound) << slot;
            }
        }
    }
    slots
}
