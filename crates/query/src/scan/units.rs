//! Choosing the rows that a filter has to look at: by `_id`, by an index, by the 2d boxes, or all of them.

use std::ops::Bound;

use rstar::{AABB, ParentNode, RTreeNode, RTreeObject};
use stipple_document::{Kind, Path, Result, Value};
use stipple_geo::{Overlap, Point, Rect, Region};
use stipple_store::{BLOCK_ROWS, BlockBox, Candidates, Row, Segment, Table};

use super::mask::Mask;
use crate::Filter;
use crate::filter::{Comparison, Test};

/// An index is used when it leaves less than one row in this many, since its rows are scattered.
const INDEX_SELECTIVITY_MIN: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Block {
        part: usize,
        block: usize,
    },
    /// A page of the memtable.
    Page(usize),
}

/// The smallest piece of work: some or all of the rows of one place.
#[derive(Clone)]
pub(super) struct Unit {
    pub place: Place,
    pub only: Option<Box<Mask>>,
}

impl Unit {
    pub fn whole(place: Place) -> Unit {
        Unit { place, only: None }
    }

    pub fn some(place: Place, rows: Mask) -> Unit {
        Unit { place, only: Some(Box::new(rows)) }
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
    let mut units = Vec::new();
    if let Some(id) = filter.equality("_id") {
        table.rows_with_id(id, |row| {
            match row {
                Row::Segment { part, row } => add_row(&mut units, Place::Block { part, block: row / BLOCK_ROWS }, row),
                Row::Memtable { page, slot } => add_row(&mut units, Place::Page(page), slot),
            }
            Ok(true)
        })?;
        return Ok(units);
    }
    for (part, segment) in table.parts().iter().map(|part| part.segment()).enumerate() {
        let place = |block| Place::Block { part, block };
        if let Some(rows) = indexed_rows(segment, filter)? {
            rows.into_iter().for_each(|row| add_row(&mut units, place(row as usize / BLOCK_ROWS), row as usize));
        } else if let Some((region, spatial)) = indexed_region(table, filter).zip(segment.spatial(table.layout())) {
            let mut blocks = Vec::new();
            blocks_meeting(region, spatial.tree().root(), &mut blocks);
            blocks.sort_unstable();
            units.extend(blocks.into_iter().map(place).map(Unit::whole));
        } else {
            units.extend((0..segment.blocks()).map(place).map(Unit::whole));
        }
    }
    units.extend((0..table.memtable().pages().len()).map(Place::Page).map(Unit::whole));
    Ok(units)
}

fn add_row(units: &mut Vec<Unit>, place: Place, row: usize) {
    if units.last().is_none_or(|last| last.place != place) {
        units.push(Unit::some(place, Mask::NONE));
    }
    let rows = units.last_mut().and_then(|unit| unit.only.as_mut()).expect("the unit lists its rows");
    rows.insert(row % BLOCK_ROWS);
}

/// Whether the table's boxes describe this path.
pub(super) fn is_boxed(table: &Table, path: &Path) -> bool {
    table.layout().geo().is_some_and(|geo| geo.path == *path)
}

/// A region that every match has a location in, at the path of the 2d index.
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

fn blocks_meeting(region: &Region, node: &ParentNode<BlockBox>, blocks: &mut Vec<usize>) {
    for child in node.children().iter().filter(|child| region.overlap(&rect_of(child.envelope())) != Overlap::Outside) {
        match child {
            RTreeNode::Leaf(leaf) => blocks.push(leaf.data),
            RTreeNode::Parent(inner) => blocks_meeting(region, inner, blocks),
        }
    }
}

/// The rising rows of the most selective index, if any is selective enough.
fn indexed_rows(segment: &Segment, filter: &Filter) -> Result<Option<Vec<u32>>> {
    let mut best: Option<Vec<Candidates>> = None;
    let mut rows_max = segment.rows() / INDEX_SELECTIVITY_MIN;
    let mut tried: Vec<&Path> = Vec::new();
    for conjunct in filter.conjuncts() {
        let Filter::Field(path, test) = conjunct else { continue };
        let Some(index) = segment.index(path) else { continue };
        let ranges = match test {
            Test::In(set) if set.len() <= rows_max => set.iter().map(|value| [Bound::Included(value); 2]).collect(),
            Test::Compare(..) if !tried.contains(&path) => {
                tried.push(path);
                vec![bounds(filter, path)]
            }
            _ => continue,
        };
        let found: Vec<Candidates> =
            ranges.into_iter().map(|[lower, upper]| index.rows(lower, upper)).collect::<Result<_, _>>()?;
        let rows = found.iter().map(Candidates::len).sum();
        if rows <= rows_max {
            (best, rows_max) = (Some(found), rows);
        }
    }
    let Some(best) = best else { return Ok(None) };
    let mut rows = Vec::with_capacity(rows_max);
    best.iter().try_for_each(|candidates| candidates.append_to(&mut rows))?;
    rows.sort_unstable();
    Ok(Some(rows))
}

/// Bounds on the path's value. They may be joined because an index always offers the rows that hold an array.
fn bounds<'a>(filter: &'a Filter, path: &Path) -> [Bound<Value<'a>>; 2] {
    let [mut lower, mut upper] = [Bound::Unbounded; 2];
    for conjunct in filter.conjuncts() {
        match conjunct {
            Filter::Field(tested, Test::Compare(comparison, operand)) if tested == path => {
                let operand = operand.as_value();
                match comparison {
                    _ if operand.kind == Kind::Undefined => {}
                    Comparison::Eq => return [Bound::Included(operand); 2],
                    Comparison::Lt => upper = Bound::Excluded(operand),
                    Comparison::Lte => upper = Bound::Included(operand),
                    Comparison::Gt => lower = Bound::Excluded(operand),
                    Comparison::Gte => lower = Bound::Included(operand),
                }
            }
            _ => {}
        }
    }
    [lower, upper]
}
