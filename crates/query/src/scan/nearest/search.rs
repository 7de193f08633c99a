//! One best-first search: over the parts of a table, their trees, blocks and runs, and then the memtable.
//!
//! The likeliest part has a head start, so that its bound rules out nearly all of the others, which under constant
//! updates cover the same ground. Where a filter turns most rows away and an index can list the few that are left, the
//! listed rows take the place of a part's tree.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rstar::{ParentNode, RTreeNode, RTreeObject};
use stipple_document::{Path, Result};
use stipple_geo::Metric;
use stipple_host::Workers;
use stipple_store::{BLOCK_RUNS, BlockBox, RUN_ROWS, Segment, SpatialIndex, Table};

use super::hits::{Hit, Hits};
use super::kernels;
use super::queue::Queue;
use super::rows::Measurer;
use crate::Filter;
use crate::scan::listing::Listing;
use crate::scan::mask::{Mask, ones};
use crate::scan::reached;
use crate::scan::scanner::{Scanner, short_then_long};
use crate::scan::units::{Place, Planner, Unit, rect_of};

/// The head start ends after this many blocks and runs, and one more for each few neighbours that are wanted.
const HEAD_START_STEPS: usize = 32;
const NEIGHBOURS_PER_STEP: usize = 4;

/// A filtered search asks the indexes of a part once it has opened this many of its blocks.
const BLOCKS_BEFORE_LISTING: usize = 4;
/// Filtering a block costs about as much as queueing this many listed rows.
const LISTED_ROWS_PER_BLOCK: usize = 16;

#[derive(Clone, Copy)]
enum Node<'a> {
    Part(usize),
    /// A member of a part's tree that has been measured only roughly, since arcs are costly and most are never reached.
    Rough(u32, &'a RTreeNode<BlockBox>),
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
    blocks: smallvec::SmallVec<[usize; BLOCKS_BEFORE_LISTING]>,
    listing: Option<Listing<'a>>,
}

struct Search<'a> {
    table: &'a Table,
    filter: &'a Filter,
    measurer: Measurer<'a>,
    queue: Queue<Node<'a>>,
    /// The part that is searched alone, for as long as it is.
    lead: Option<usize>,
    steps: usize,
    opened: Vec<Opened>,
    spent: BTreeMap<usize, Spent<'a>>,
    listed: Vec<Unit>,
}

pub(super) fn run<'a>(
    table: &'a Table,
    path: &'a Path,
    filter: &'a Filter,
    hits: Hits<'a>,
    workers: &Workers,
) -> Result<Vec<Hit>> {
    let lead_steps_max = HEAD_START_STEPS + hits.count / NEIGHBOURS_PER_STEP;
    let (measurer, queue) = (Measurer::new(Scanner::new(table, filter), path, hits), Queue::new());
    let (opened, (lead, steps, spent, listed)) = (Vec::with_capacity(4), Default::default());
    let (mut search, mut found) =
        (Search { table, filter, measurer, queue, lead, steps, opened, spent, listed }, Vec::new());
    search.offer_lead();
    short_then_long(workers, |long| {
        while long || !search.measurer.scanner.effort.is_long() {
            search.measurer.scanner.pace()?;
            if search.steps > lead_steps_max {
                search.offer_others();
            }
            match search.queue.pop_within(search.measurer.hits.bound) {
                Some((distance, node)) => search.visit(distance, node)?,
                None if search.lead.is_some() => search.offer_others(),
                None => {
                    // The memtable comes last, so that the bound rules out most of it.
                    search.measurer.visit_memtable()?;
                    found = search.measurer.hits.finish()?;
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

    /// None for a segment that is older than the index, and for an index other than the one that orders the rows.
    fn spatial(&self, part: usize) -> Option<&'a SpatialIndex> {
        self.segment(part).spatial(self.table.layout()).filter(|_| self.measurer.is_boxed)
    }

    /// The largest of the parts that seem nearest.
    fn offer_lead(&mut self) {
        let (origin, mut least) = (&self.measurer.hits.origin, (f64::INFINITY, Reverse(0)));
        for (part, rect) in self.table.part_boxes().iter().enumerate() {
            let distance = origin.nearest_roughly(rect).max(0.0);
            if self.lead.is_none() || distance <= least.0 {
                let own = (distance, Reverse(self.table.parts()[part].live_rows()));
                if self.lead.is_none() || own < least {
                    (self.lead, least) = (Some(part), own);
                }
            }
        }
        self.lead.into_iter().for_each(|lead| self.offer(lead));
    }

    fn offer_others(&mut self) {
        if let Some(lead) = self.lead.take() {
            (0..self.table.parts().len()).filter(|&part| part != lead).for_each(|part| self.offer(part));
        }
    }

    #[inline]
    fn offer(&mut self, part: usize) {
        let (hits, rect) = (&self.measurer.hits, &self.table.part_boxes()[part]);
        let distance = if self.measurer.is_boxed { hits.origin.nearest_roughly(rect).max(0.0) } else { 0.0 };
        if distance <= hits.bound {
            self.queue.push(distance, Node::Part(part));
        }
    }

    #[inline]
    fn visit(&mut self, distance: f64, node: Node<'a>) -> Result<()> {
        match node {
            Node::Part(part) => match self.spatial(part) {
                Some(spatial) => self.open_tree(part as u32, spatial.tree().root()),
                None => {
                    reached("nearest without boxes");
                    self.measurer.scanner.effort.values(self.segment(part).blocks());
                    for block in 0..self.segment(part).blocks() {
                        if let Some(distance) = self.measurer.reach_by_columns(part, block) {
                            self.queue.push(distance, Node::Block(part as u32, block));
                        }
                    }
                }
            },
            Node::Rough(part, member) => self.offer_member(part, member),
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
        self.measurer.scanner.effort.values(node.children().len());
        for member in node.children() {
            let (Hits { origin, bound, .. }, rect) = (&self.measurer.hits, rect_of(member.envelope()));
            match (origin.metric() == Metric::Spherical).then(|| origin.nearest_arc_roughly(&rect)) {
                Some(roughly) if roughly > *bound => {}
                Some(roughly) if roughly > 0.0 => self.queue.push(roughly, Node::Rough(part, member)),
                _ => self.offer_member(part, member),
            }
        }
    }

    #[inline]
    fn offer_member(&mut self, part: u32, member: &'a RTreeNode<BlockBox>) {
        if let Some(distance) = self.measurer.hits.reach(&rect_of(member.envelope())) {
            match member {
                RTreeNode::Leaf(leaf) => self.queue.push(distance, Node::Block(part, leaf.data)),
                RTreeNode::Parent(inner) => self.queue.push(distance, Node::Tree(part, inner)),
            }
        }
    }

    /// Notes that a block was opened, and turns to the part's indexes once they promise less work than its tree.
    fn consider_listing(&mut self, part: usize, block: usize) -> Result<()> {
        let segment = self.segment(part);
        let Some(spatial) = self.spatial(part).filter(|_| segment.blocks() > BLOCKS_BEFORE_LISTING) else {
            return Ok(());
        };
        let Measurer { scanner: Scanner { effort, .. }, hits, .. } = &mut self.measurer;
        let Spent { blocks, listing } = self.spent.entry(part).or_default();
        blocks.push(block);
        if blocks.len() == BLOCKS_BEFORE_LISTING {
            *listing = Listing::best(self.table, segment, self.filter.conjuncts(), effort)?;
        }
        // The tree would take so many blocks if the matches were evenly spread. They are not if it has taken more.
        let tree_blocks = |listing: &Listing| blocks.len().max(hits.count * segment.blocks() / listing.rows.max(1));
        let is_quicker = |listing: &mut Listing| listing.rows <= tree_blocks(listing) * LISTED_ROWS_PER_BLOCK;
        let Some(listing) = listing.take_if(is_quicker) else { return Ok(()) };
        reached("nearest by listing");
        self.queue.retain(|node| {
            !matches!(*node, Node::Rough(own, _) | Node::Tree(own, _) | Node::Block(own, _) if own as usize == part)
        });
        let mut planner = Planner::new(self.table, self.filter);
        planner.add_listed(part, &listing)?;
        *effort += planner.effort;
        blocks.sort_unstable();
        for unit in planner.units {
            if let Place::Block { block, .. } = unit.place
                && blocks.binary_search(&block).is_err()
                && let Some(distance) = spatial.block_box(block).and_then(|rect| hits.reach(&rect))
            {
                self.queue.push(distance, Node::Listed(self.listed.len()));
                self.listed.push(unit);
            }
        }
        Ok(())
    }

    fn open_block(&mut self, distance: f64, unit: &Unit) -> Result<()> {
        let Place::Block { part, block } = unit.place else { unreachable!("pages are not queued") };
        let (segment, rect) = (self.segment(part), self.spatial(part).and_then(|spatial| spatial.block_box(block)));
        let measurer = &mut self.measurer;
        self.steps += 1;
        measurer.scanner.effort.values(4);
        let mut rows = measurer.contenders(distance, unit.place, unit.live(self.table))?;
        let mut is_filtered = unit.is_exact || self.filter.is_all();
        if !is_filtered && measurer.needs_many_rows() {
            (rows, is_filtered) = (measurer.select(unit.place, rows)?, true);
        }
        let (mut distances, mut pending, hits) = ([distance; BLOCK_RUNS], rows.occupied_runs(), &measurer.hits);
        if let Some(rect) = rect.filter(|_| pending != 0) {
            let boxes = segment.run_boxes(block)?;
            (distances, pending) = kernels::to_fine_boxes(&hits.origin, (&rect, distance), &boxes, pending, hits.bound);
            if distance < hits.distance_min {
                let is_passed =
                    |&run: &usize| boxes.get(run).is_none_or(|rect| hits.is_too_near(distances[run], &rect));
                pending = ones(pending.into()).filter(is_passed).fold(pending, |left, run| left & !(1 << run));
            }
        }
        self.opened.push(Opened { part, block, rows, is_filtered, distances, pending });
        self.visit_runs(self.opened.len() - 1)
    }

    /// Visits a block's runs for as long as nothing else is nearer.
    fn visit_runs(&mut self, number: usize) -> Result<()> {
        let (opened, measurer) = (&mut self.opened[number], &mut self.measurer);
        let place = Place::Block { part: opened.part, block: opened.block };
        while opened.pending != 0 {
            let (run, least) = kernels::nearest_run(&opened.distances, opened.pending);
            if least > measurer.hits.bound {
                break;
            } else if !self.queue.is_after(least) {
                self.queue.push(least, Node::Runs(number));
                return Ok(());
            } else if !opened.is_filtered && measurer.needs_many_rows() {
                (opened.rows, opened.is_filtered) = (measurer.select(place, opened.rows)?, true);
                opened.pending &= opened.rows.occupied_runs();
                continue;
            }
            opened.pending &= !(1 << run);
            self.steps += 1;
            measurer.scanner.effort.values(RUN_ROWS / 2);
            let rows = measurer.contenders(opened.distances[run], place, Mask::of_run(run, opened.rows.run(run)))?;
            measurer.scanner.tally(place, &rows, !opened.is_filtered || self.filter.is_all());
            measurer.visit_run([opened.part, opened.block, run], rows.run(run), opened.is_filtered)?;
        }
        if number + 1 == self.opened.len() {
            self.opened.pop();
        }
        Ok(())
    }
}
