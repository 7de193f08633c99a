//! Choosing the rows that a filter has to look at: by `_id`, by an index, by boxes, or all of them.

use std::ops::Range;

use rstar::{AABB, ParentNode, RTreeNode, RTreeObject};
use stipple_document::{Path, Result, Value};
use stipple_geo::{Overlap, Point, Rect, Region, Zone};
use stipple_store::{BLOCK_ROWS, BlockBox, Choice, Row, Table};

use super::boxes::Boxes;
use super::listing::Listing;
use super::mask::Mask;
use super::reached;
use super::scanner::Effort;
use crate::filter::Test;
use crate::{Filter, Pace};

/// An index is used when it leaves less than one in this many of the rows that would be scanned, since its rows are
/// scattered. Those of an exact listing need no test, so it may be longer.
const SCANNED_ROWS_PER_LISTED: usize = 48;
const SCANNED_ROWS_PER_MATCH: usize = 16;
/// A scan is slow to test arrays.
const SCANNED_ROWS_PER_ELEMENT: usize = 2;
/// So few are quick to take from a listing, however small their segment is.
const FEW_LISTED_ROWS: usize = 64;

const LISTED_ROWS_PER_WANTED_MAX: usize = 256;

/// A region that meets no more blocks than this is not worth a search of the indexes.
const FEW_BLOCKS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Block {
        part: usize,
        block: usize,
    },
    /// A page of the memtable.
    Page(usize),
}

impl Place {
    /// The place of a row, and its offset there.
    #[inline]
    pub fn of(row: Row) -> (Place, usize) {
        match row {
            Row::Segment { part, row } => (Place::Block { part, block: row / BLOCK_ROWS }, row % BLOCK_ROWS),
            Row::Memtable { page, slot } => (Place::Page(page), slot),
        }
    }

    #[inline]
    pub fn row(self, offset: usize) -> Row {
        match self {
            Place::Block { part, block } => Row::Segment { part, row: block * BLOCK_ROWS + offset },
            Place::Page(page) => Row::Memtable { page, slot: offset },
        }
    }
}

/// The smallest piece of work: some or all of the rows of one place.
#[derive(Clone)]
pub(super) struct Unit {
    pub place: Place,
    pub only: Option<Box<Mask>>,
    /// Whether its rows are known to match the filter that it was planned for.
    pub is_exact: bool,
}

impl Unit {
    pub fn whole(place: Place) -> Unit {
        Unit { place, only: None, is_exact: false }
    }

    pub fn some(place: Place, rows: Mask) -> Unit {
        Unit { place, only: Some(Box::new(rows)), is_exact: false }
    }

    /// The unit's rows that are not deleted.
    #[inline]
    pub fn live(&self, table: &Table) -> Mask {
        let live = match self.place {
            Place::Block { part, block } => Mask::live(&table.parts()[part], block),
            Place::Page(page) => Mask::of_slots(table.memtable().pages()[page].live()),
        };
        self.only.as_ref().map_or(live, |only| live & **only)
    }
}

/// Units that hold every matching row once.
pub(super) fn plan(table: &Table, filter: &Filter) -> Result<Vec<Unit>> {
    let mut planner = Planner::new(table, filter);
    if !planner.add_by_id()? {
        for part in 0..table.parts().len() {
            let access = planner.access(part)?;
            planner.add(part, access)?;
        }
        planner.add_memtable();
    }
    Ok(planner.units)
}

/// The ways to reach the matches in one segment.
#[derive(Default)]
pub(super) struct Access<'a> {
    /// The rising blocks that meet the filter's region, if it has one.
    blocks: Option<Vec<Range<usize>>>,
    scanned_rows: usize,
    pub listing: Option<Listing<'a>>,
    /// Whether a hint asks for the listing.
    is_forced: bool,
}

impl Access<'_> {
    /// Whether the listing is quicker than a scan.
    fn is_listed(&self) -> bool {
        self.listing.as_ref().is_some_and(|listing| {
            let weight = match listing {
                Listing { has_elements: true, .. } => SCANNED_ROWS_PER_ELEMENT,
                Listing { is_exact: true, .. } => SCANNED_ROWS_PER_MATCH,
                _ => SCANNED_ROWS_PER_LISTED,
            };
            self.is_forced || listing.rows <= FEW_LISTED_ROWS || listing.rows * weight <= self.scanned_rows
        })
    }

    /// About how many scattered rows could be read in the time that the quicker way takes to give `count` matches.
    pub fn cost_rows(&self, count: usize) -> usize {
        let scanned = self.scanned_rows / SCANNED_ROWS_PER_LISTED + self.scanned_rows.min(count.saturating_mul(2));
        self.listing.as_ref().filter(|_| self.is_listed()).map_or(scanned, |listing| listing.rows)
    }
}

/// Gathers units, a part of the table at a time.
pub(super) struct Planner<'a> {
    table: &'a Table,
    filter: &'a Filter,
    region: Option<&'a Region>,
    /// A zone that holds every match, with the boxes of its fields.
    zone: Option<(&'a Zone, Boxes)>,
    pub units: Vec<Unit>,
    pub effort: Effort,
    pace: Pace,
}

impl<'a> Planner<'a> {
    pub fn new(table: &'a Table, filter: &'a Filter) -> Planner<'a> {
        let (region, (units, effort, pace)) = (indexed_region(table, filter), Default::default());
        let zone = filter.inside().map(|inside| (&inside.zone, Boxes::new(table, &inside.fields)));
        Planner { table, filter, region, zone, units, effort, pace }
    }

    /// Plans the whole table if the filter names the `_id`s that it wants, and says whether it did.
    pub fn add_by_id(&mut self) -> Result<bool> {
        let Planner { table, filter, .. } = *self;
        let is_exact = filter.conjuncts().len() == 1;
        let listed = || {
            filter.conjuncts().iter().find_map(|conjunct| match conjunct {
                Filter::Field(path, Test::In(ids)) if path.as_str() == "_id" => Some(ids),
                _ => None,
            })
        };
        let mut rows = smallvec::SmallVec::<[Row; 2]>::new();
        let mut find = |id: Value| -> Result<()> {
            self.pace.step(0)?;
            let keep = |row| {
                rows.push(row);
                Ok(true)
            };
            Ok(table.rows_with_id(id, keep)?)
        };
        if !table.offers_ids() {
            return Ok(false);
        } else if let Some(id) = filter.equality("_id") {
            find(id)?;
        } else if let Some(ids) =
            listed().filter(|ids| (ids.len() * SCANNED_ROWS_PER_LISTED) as u64 <= table.documents())
        {
            reached("listed ids");
            ids.iter().try_for_each(find)?;
        } else {
            return Ok(false);
        }
        table.tally(|tally| {
            let used = tally.index(table.offered_ids_name());
            (used.keys, used.covered_rows) = (used.keys + rows.len() as u64, table.documents());
        });
        rows.sort_unstable();
        rows.into_iter().for_each(|row| self.add_row(row, is_exact));
        Ok(true)
    }

    /// The rising ranges of a part's blocks that meet the filter's region, if it has one that boxes can judge.
    #[inline]
    pub fn blocks(&mut self, part: usize) -> Option<Vec<Range<usize>>> {
        let segment = || self.table.parts()[part].segment();
        if self.region.is_some_and(|region| region.overlap(&self.table.part_boxes()[part]) == Overlap::Outside) {
            return Some(Vec::new());
        } else if let Some((zone, boxes)) = &self.zone {
            return Some(boxes.meeting(zone, part, segment(), &mut self.effort));
        }
        let mut blocks = Vec::new();
        blocks_meeting(self.region?, segment().spatial(self.table.layout())?.tree().root(), &mut blocks);
        blocks.sort_unstable_by_key(|blocks| blocks.start);
        Some(blocks)
    }

    pub fn access(&mut self, part: usize) -> Result<Access<'a>> {
        let blocks = self.blocks(part);
        let count = blocks.as_ref().map(|ranges| ranges.iter().map(Range::len).sum::<usize>());
        if count == Some(0) {
            return Ok(Access { blocks, ..Access::default() });
        }
        self.pace.step(0)?;
        let segment = self.table.parts()[part].segment();
        let scanned_rows = count.map_or(segment.rows(), |count| count * BLOCK_ROWS);
        let is_forced = matches!(self.table.choice(), Choice::Index(_));
        let listing = match count {
            Some(..=FEW_BLOCKS) if !is_forced => None,
            _ => Listing::best(self.table, segment, self.filter.conjuncts(), &mut self.effort)?,
        };
        Ok(Access { blocks, scanned_rows, listing, is_forced })
    }

    /// Adds every match in a part, by the quicker way.
    pub fn add(&mut self, part: usize, access: Access) -> Result<()> {
        if let Some(listing) = access.listing.as_ref().filter(|_| access.is_listed()) {
            return self.add_listed(part, listing);
        }
        match access.blocks {
            Some(blocks) => self.add_blocks(part, blocks.into_iter().flatten()),
            None => self.add_whole(part),
        }
        Ok(())
    }

    pub fn add_whole(&mut self, part: usize) {
        let whole = &self.table.parts()[part];
        self.table.tally(|tally| tally.scanned_rows += whole.live_rows() as u64);
        self.add_blocks(part, 0..whole.segment().blocks());
    }

    fn add_blocks(&mut self, part: usize, blocks: impl Iterator<Item = usize>) {
        self.units.extend(blocks.map(|block| Unit::whole(Place::Block { part, block })));
    }

    /// Like [`Planner::add`], for a reader that stops after `count` matches. Either way gives rows in their order, so
    /// pages of one filter never overlap.
    pub fn add_first(&mut self, part: usize, mut access: Access, count: usize) -> Result<()> {
        // A scan is likely to have enough long before so long a listing could be made.
        let is_long = |listing: &mut Listing| listing.rows / LISTED_ROWS_PER_WANTED_MAX > count.max(8);
        if !access.is_forced && access.listing.take_if(is_long).is_some() {
            reached("scan for the first");
        }
        self.add(part, access)
    }

    pub fn add_listed(&mut self, part: usize, listing: &Listing) -> Result<()> {
        reached(if listing.is_exact { "exact listing" } else { "inexact listing" });
        listing.tally(self.table, part);
        self.add_rows(part, listing.read_rows(self.table.parts()[part].segment())?, listing.is_exact);
        Ok(())
    }

    /// Adds rows of a part that has no units yet, given in any order.
    pub fn add_rows(&mut self, part: usize, mut rows: Vec<u32>, is_exact: bool) {
        let blocks = self.table.parts()[part].segment().blocks();
        self.effort.values(rows.len().min(blocks * 2) + rows.len() / 8);
        if rows.len() <= blocks {
            rows.sort_unstable();
            return rows.into_iter().for_each(|row| self.add_row(Row::Segment { part, row: row as usize }, is_exact));
        }
        let mut masks: Vec<Option<Box<Mask>>> = vec![None; blocks];
        for row in rows.into_iter().map(|row| row as usize) {
            masks[row / BLOCK_ROWS].get_or_insert_with(|| Box::new(Mask::NONE)).insert(row % BLOCK_ROWS);
        }
        let masks = masks.into_iter().enumerate().filter(|(_, only)| only.is_some());
        self.units.extend(masks.map(|(block, only)| Unit { place: Place::Block { part, block }, only, is_exact }));
    }

    /// The rows of one place must come together.
    fn add_row(&mut self, row: Row, is_exact: bool) {
        let (place, offset) = Place::of(row);
        match self.units.last_mut() {
            Some(Unit { place: last, only: Some(rows), .. }) if *last == place => rows.insert(offset),
            _ => self.units.push(Unit { is_exact, ..Unit::some(place, Mask::only(offset)) }),
        }
    }

    pub fn add_memtable(&mut self) {
        for (number, page) in self.table.memtable().pages().iter().enumerate() {
            if self.region.is_none_or(|region| region.overlap(&page.bounds()) != Overlap::Outside) {
                self.units.push(Unit::whole(Place::Page(number)));
            }
        }
    }
}

/// Whether the table's boxes describe this path.
pub(super) fn is_boxed(table: &Table, path: &Path) -> bool {
    table.layout().geo().is_some_and(|geo| geo.path == *path)
}

/// A region that every match has a location in, at the path of the geo index.
pub(super) fn indexed_region<'a>(table: &Table, filter: &'a Filter) -> Option<&'a Region> {
    filter.conjuncts().iter().find_map(|conjunct| match conjunct {
        Filter::Field(path, Test::Within(region)) if is_boxed(table, path) => Some(region),
        _ => None,
    })
}

pub(super) fn rect_of(envelope: AABB<[f64; 2]>) -> Rect {
    let [min, max] = [envelope.lower(), envelope.upper()].map(|[x, y]| Point { x, y });
    Rect { min, max }
}

fn blocks_meeting(region: &Region, node: &ParentNode<BlockBox>, blocks: &mut Vec<Range<usize>>) {
    for child in node.children().iter().filter(|child| region.overlap(&rect_of(child.envelope())) != Overlap::Outside) {
        match child {
            RTreeNode::Leaf(leaf) => blocks.push(leaf.data..leaf.data + 1),
            RTreeNode::Parent(inner) => blocks_meeting(region, inner, blocks),
        }
    }
}
