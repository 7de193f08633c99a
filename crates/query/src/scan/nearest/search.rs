//! One best-first search: over the parts of a table, their trees, blocks and runs, and then the memtable.
//!
//! A part costs nothing but the distance to its box until it is reached. Where a filter turns most rows away and an
//! index can list the few that are left, the listed rows take the place of the part's tree.

use std::collections::BTreeMap;

use rstar::{ParentNode, RTreeNode, RTreeObject};
use stipple_document::{Result, location};
use stipple_geo::Point;
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, BLOCK_RUNS, BlockBox, Location, RUN_ROWS, Segment, Table};

use super::hits::{Hit, Hits};
use super::kernels;
use super::queue::Queue;
use crate::Filter;
use crate::scan::lookup::Listing;
use crate::scan::mask::{Mask, ones};
use crate::scan::reached;
use crate::scan::scanner::{Scanner, short_then_long};
use crate::scan::units::{Place, Planner, Unit, rect_of};
use crate::scan::within::decode_run;

/// The first runs are filtered one by one. A search that needs more has a selective filter, which is quicker to apply
/// to whole blocks.
const RUNS_FILTERED_ALONE_MAX: usize = 8;

/// A filtered search asks the indexes of a part once it has opened this many of its blocks.
const BLOCKS_BEFORE_LISTING: usize = 4;
/// Filtering a block costs about as much as queueing this many listed rows.
const LISTED_ROWS_PER_BLOCK: usize = 16;

/// Up to this many shapes, finding that all keep their location alike is quicker than reading the shapes of a run.
const COMPARED_SHAPES_MAX: usize = 16;

#[derive(Clone, Copy)]
enum Node<'a> {
    /// The parts that lie beyond the nearest, which is this far.
    FartherParts(f64),
    Part(usize),
    Tree(u32, &'a ParentNode<BlockBox>),
    Block(u32, usize),
    /// By its place in `listed`.
    Listed(usize),
    /// What is left of a block, by its place in `opened`.
    Runs(usize),
}

struct Opened {
    part: usize,
    block: usize,
    rows: Mask,
    is_filtered: bool,
    distances: [f64; BLOCK_RUNS],
    /// A bit for each run that has rows and has not been visited.
    pending: u32,
}

/// What a filtered search has spent on one part.
#[derive(Default)]
struct Spent<'a> {
    blocks: Vec<usize>,
    listing: Option<Listing<'a>>,
}

struct Search<'a> {
    table: &'a Table,
    filter: &'a Filter,
    scanner: Scanner<'a>,
    hits: Hits<'a>,
    queue: Queue<Node<'a>>,
    opened: Vec<Opened>,
    runs_visited: usize,
    spent: BTreeMap<usize, Spent<'a>>,
    listed: Vec<Unit>,
}

pub(super) fn run<'a>(table: &'a Table, filter: &'a Filter, hits: Hits<'a>, workers: &Workers) -> Result<Vec<Hit>> {
    let (scanner, queue, opened) = (Scanner::new(table, filter), Queue::new(), Vec::with_capacity(4));
    let (runs_visited, spent, listed) = Default::default();
    let mut search = Search { table, filter, scanner, hits, queue, opened, runs_visited, spent, listed };
    let mut found = Vec::new();
    search.offer_nearest_parts();
    short_then_long(workers, |long| {
        while long || !search.scanner.effort.is_long() {
            search.scanner.pace()?;
            match search.queue.pop().filter(|&(distance, _)| distance <= search.hits.bound) {
                Some((distance, node)) => search.visit(distance, node)?,
                None => {
                    // The memtable comes last, so that the bound rules out most of it.
                    search.visit_memtable()?;
                    found = search.hits.finish()?;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    })?;
    Ok(found)
}

impl<'a> Search<'a> {
    fn segment(&self, part: usize) -> &'a Segment {
        self.table.parts()[part].segment()
    }

    /// By the time that the others' turn comes, the bound usually rules them out.
    fn offer_nearest_parts(&mut self) {
        let (mut least, mut next, mut nearest) = (f64::INFINITY, None::<f64>, smallvec::SmallVec::<[_; 16]>::new());
        for (part, rect) in self.table.part_boxes().iter().enumerate() {
            if next.is_some_and(|next| self.hits.origin.nearest_roughly(rect) >= next) {
                continue;
            }
            let Some(distance) = self.hits.reach(rect) else { continue };
            if distance > least {
                next = Some(next.map_or(distance, |next| next.min(distance)));
                continue;
            }
            if distance < least && !nearest.is_empty() {
                next = Some(least);
                nearest.clear();
            }
            least = distance;
            nearest.push(part);
        }
        nearest.into_iter().for_each(|part| self.queue.push(least, Node::Part(part)));
        next.inspect(|&next| self.queue.push(next, Node::FartherParts(least)));
    }

    #[inline]
    fn visit(&mut self, distance: f64, node: Node<'a>) -> Result<()> {
        match node {
            Node::FartherParts(nearest) => {
                reached("farther parts");
                for (part, rect) in self.table.part_boxes().iter().enumerate() {
                    if self.hits.origin.nearest_roughly(rect) <= self.hits.bound
                        && let Some(distance) = self.hits.reach(rect).filter(|&distance| distance > nearest)
                    {
                        self.queue.push(distance, Node::Part(part));
                    }
                }
            }
            Node::Part(part) => match self.segment(part).spatial(self.table.layout()) {
                Some(spatial) => self.open_tree(part as u32, spatial.tree().root()),
                // The segment is older than the index, and is waiting to be rebuilt.
                None => (0..self.segment(part).blocks())
                    .for_each(|block| self.queue.push(0.0, Node::Block(part as u32, block))),
            },
            Node::Tree(part, node) => self.open_tree(part, node),
            Node::Block(part, block) => {
                let part = part as usize;
                self.open_block(distance, &Unit::whole(Place::Block { part, block }))?;
                if !self.filter.is_all() {
                    self.consider_listing(part, block)?;
                }
            }
            Node::Listed(number) => self.open_block(distance, &self.listed[number].clone())?,
            Node::Runs(number) => self.visit_runs(number)?,
        }
        Ok(())
    }

    #[inline]
    fn open_tree(&mut self, part: u32, node: &'a ParentNode<BlockBox>) {
        self.scanner.effort.values(node.children().len());
        for child in node.children() {
            if let Some(distance) = self.hits.reach(&rect_of(child.envelope())) {
                match child {
                    RTreeNode::Leaf(leaf) => self.queue.push(distance, Node::Block(part, leaf.data)),
                    RTreeNode::Parent(inner) => self.queue.push(distance, Node::Tree(part, inner)),
                }
            }
        }
    }

    /// Notes that a block was opened, and turns to the part's indexes once they promise less work than its tree.
    fn consider_listing(&mut self, part: usize, block: usize) -> Result<()> {
        let segment = self.segment(part);
        let Some(spatial) = segment.spatial(self.table.layout()).filter(|_| segment.blocks() > BLOCKS_BEFORE_LISTING)
        else {
            return Ok(());
        };
        let Spent { blocks, listing } = self.spent.entry(part).or_default();
        blocks.push(block);
        if blocks.len() == BLOCKS_BEFORE_LISTING {
            *listing = Listing::best(segment, self.filter.conjuncts(), &mut self.scanner.effort)?;
        }
        // The tree would take so many blocks if the matches were evenly spread. They are not if it has taken more.
        let tree_blocks =
            |listing: &Listing| blocks.len().max(self.hits.count * segment.blocks() / listing.rows.max(1));
        let is_quicker = |listing: &mut Listing| listing.rows <= tree_blocks(listing) * LISTED_ROWS_PER_BLOCK;
        let Some(listing) = listing.take_if(is_quicker) else { return Ok(()) };
        reached("nearest by listing");
        self.queue.retain(|node| !matches!(*node, Node::Tree(own, _) | Node::Block(own, _) if own as usize == part));
        let mut planner = Planner::new(self.table, self.filter);
        planner.add_listed(part, &listing)?;
        self.scanner.effort += planner.effort;
        blocks.sort_unstable();
        for unit in planner.units {
            if let Place::Block { block, .. } = unit.place
                && blocks.binary_search(&block).is_err()
                && let Some(distance) = spatial.block_box(block).and_then(|rect| self.hits.reach(&rect))
            {
                self.queue.push(distance, Node::Listed(self.listed.len()));
                self.listed.push(unit);
            }
        }
        Ok(())
    }

    fn open_block(&mut self, distance: f64, unit: &Unit) -> Result<()> {
        let Place::Block { part, block } = unit.place else { unreachable!("pages are not queued") };
        let segment = self.segment(part);
        self.scanner.effort.values(4);
        let rows = self.hits.contenders(distance, unit.place, unit.live(self.table), &mut self.scanner.effort)?;
        let Some(rect) = segment.spatial(self.table.layout()).and_then(|spatial| spatial.block_box(block)) else {
            let rows = self.scanner.select(unit.place, rows)?;
            return self.visit_documents(unit.place, rows);
        };
        let is_known = unit.is_exact || self.filter.is_all();
        let is_filtered = is_known || self.runs_visited >= RUNS_FILTERED_ALONE_MAX;
        let rows = if is_filtered && !is_known { self.scanner.select(unit.place, rows)? } else { rows };
        if rows.is_empty() {
            return Ok(());
        }
        let boxes = segment.run_boxes(block)?;
        let distances = kernels::to_runs(&self.hits.origin, &rect, &boxes, distance);
        let mut pending = rows.occupied_runs();
        if distance < self.hits.distance_min {
            let is_passed =
                |&run: &usize| boxes.get(run).is_none_or(|rect| self.hits.is_too_near(distances[run], &rect));
            pending = ones(pending.into()).filter(is_passed).fold(pending, |left, run| left & !(1 << run));
        }
        self.opened.push(Opened { part, block, rows, is_filtered, distances, pending });
        self.visit_runs(self.opened.len() - 1)
    }

    /// Visits a block's runs for as long as nothing else is nearer.
    fn visit_runs(&mut self, number: usize) -> Result<()> {
        while self.opened[number].pending != 0 {
            let opened = &mut self.opened[number];
            let (run, least) = kernels::nearest_run(&opened.distances, opened.pending);
            if least > self.hits.bound {
                break;
            } else if !self.queue.is_after(least) {
                self.queue.push(least, Node::Runs(number));
                return Ok(());
            }
            opened.pending &= !(1 << run);
            let Opened { part, block, is_filtered, .. } = *opened;
            let (place, mut rows) = (Place::Block { part, block }, Mask::of_run(run, opened.rows.run(run)));
            rows = self.hits.contenders(opened.distances[run], place, rows, &mut self.scanner.effort)?;
            if !is_filtered {
                rows = self.scanner.select(place, rows)?;
            }
            self.visit_run(part, block, run, rows.run(run))?;
        }
        if number + 1 == self.opened.len() {
            self.opened.pop();
        }
        Ok(())
    }

    /// Measures the rows of a run that have a bit in `left`, which match the filter.
    fn visit_run(&mut self, part: usize, block: usize, run: usize, mut left: u32) -> Result<()> {
        self.runs_visited += 1;
        self.scanner.effort.values(RUN_ROWS / 2);
        let (segment, place) = (self.segment(part), Place::Block { part, block });
        let start = block * BLOCK_ROWS + run * RUN_ROWS;
        let mut shapes = [0; RUN_ROWS];
        let all = segment.shapes();
        let has_one_source =
            || all.len() <= COMPARED_SHAPES_MAX && all.iter().all(|own| own.location() == all[0].location());
        let uniform = segment.block_shape(block).or_else(|| has_one_source().then_some(0));
        if uniform.is_none() && left != 0 {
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
                Location::Document => self.visit_documents(place, Mask::of_run(run, share))?,
                Location::Columns { x, y } => {
                    let mut points = decode_run(segment, block, run, [x, y])?;
                    // A short run's padding would send the whole run the long way round the sphere.
                    let rows = RUN_ROWS.min(segment.rows() - start);
                    points.iter_mut().for_each(|axis| (rows..RUN_ROWS).for_each(|at| axis[at] = axis[0]));
                    let (_, near) =
                        kernels::to_points(&self.hits.origin, &points, self.hits.bound + self.hits.origin.slack());
                    for at in ones((share & near).into()) {
                        let location = Point { x: points[0][at], y: points[1][at] };
                        self.hits.add(self.hits.origin.distance(location), place.row(run * RUN_ROWS + at));
                    }
                }
            }
        }
        self.hits.settle(&mut self.scanner.effort)
    }

    /// The general way: measures each location of documents that match the filter.
    fn visit_documents(&mut self, place: Place, rows: Mask) -> Result<()> {
        let path = &self.table.layout().geo().expect("the table has a 2d index").path;
        self.scanner.visit_documents(place, &rows, |offset, doc| {
            if let Some((distance, _)) = location::nearest(doc, path, &self.hits.origin) {
                self.hits.add(distance, place.row(offset));
            }
            Ok(())
        })?;
        self.hits.settle(&mut self.scanner.effort)
    }

    fn visit_memtable(&mut self) -> Result<()> {
        for (number, page) in self.table.memtable().pages().iter().enumerate() {
            let (place, origin, bound) = (Place::Page(number), &self.hits.origin, self.hits.bound);
            if origin.nearest_roughly(&page.bounds()) > bound {
                continue;
            }
            let in_reach = page.live() & kernels::in_reach(origin, page.boxes(), bound);
            if in_reach == 0 {
                continue;
            }
            let mut rows = self.scanner.select(place, Mask::of_slots(in_reach))?;
            for slot in ones(in_reach) {
                // A box that is one point is the document's only location.
                let rect = page.boxes()[slot];
                if rect.min == rect.max && rows.contains(slot) {
                    self.hits.add(self.hits.origin.distance(rect.min), place.row(slot));
                    rows.remove(slot);
                }
            }
            self.visit_documents(place, rows)?;
        }
        Ok(())
    }
}
