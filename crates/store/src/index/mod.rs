//! An ordered index of one segment: its rows, permuted into the BSON order of the values at its paths, and then of `_id`.
//!
//! A missing value sorts as null. Rows with an array on the first path follow the sorted ones, and [`Elements`] finds them
//! by their keys. An index knows nothing of deletions.

mod build;
mod derived;
mod elements;
mod search;
mod ties;

use std::ops::Range;
use std::sync::OnceLock;

use stipple_document::{IndexSpec, Kind, Path, Value};

pub(crate) use build::Indexer;
pub(crate) use elements::ElementList;
pub use elements::Elements;
pub use search::Candidates;

use crate::column::Column;
use crate::fault::Result;
use crate::format::IndexHeader;
use crate::ids::{IdFilter, KeyProbe};
use crate::lane::Lanes;
use crate::schema::{Schema, covering_column};
use crate::segment::Segment;
use crate::shape::ColumnId;

/// The fields of an index after its first, and `_id`.
const LATER_PATHS_MAX: usize = 32;

pub(crate) struct Permutation {
    pub paths: Vec<Path>,
    lane: Option<usize>,
    /// In place of a lane.
    derived: Option<derived::Derived>,
    sorted_rows: usize,
    /// For each path that orders the rows.
    levels: Vec<Level>,
    /// The first and last ordinal of the first path. They turn most searches away before any fences are built.
    ends: OnceLock<[u128; 2]>,
    fences: OnceLock<Vec<u128>>,
    leaders: ties::Leaders,
    /// Of the keys of a unique index.
    filter: Option<IdFilter>,
}

/// Where the values of one path are.
struct Level {
    /// By shape, the column that holds the value, if one does.
    columns: Vec<Option<ColumnId>>,
    /// The column that holds it in every shape, which spares reading a row's shape.
    covering: Option<ColumnId>,
    /// The type among whose ordinals every value stands, if there is one. Searches then compare integers.
    ordinal_kind: Option<Kind>,
}

impl Level {
    fn new(schema: &Schema, path: &Path) -> Level {
        let columns = schema.shapes.iter().map(|shape| covering_column([shape], path)).collect();
        let covering = covering_column(&schema.shapes, path);
        let has_ordinals = |kind: &Kind| matches!(kind, Kind::Int32 | Kind::Int64 | Kind::Date | Kind::ObjectId);
        Level { columns, covering, ordinal_kind: covering.map(|id| schema.columns[id].kind).filter(has_ordinals) }
    }
}

impl Permutation {
    pub fn open(header: IndexHeader, schema: &Schema, lanes: &Lanes, rows: usize) -> Result<Permutation> {
        let (lane, sorted_rows) = (header.lane.map(|lane| lane as usize), header.sorted_rows as usize);
        let is_whole = sorted_rows <= rows && lane.is_none_or(|lane| lanes.has(lane, rows));
        lanes.pages.require(is_whole, "an index does not match its rows")?;
        let later_paths = header.ordering_paths as usize..=LATER_PATHS_MAX;
        lanes.pages.require(later_paths.contains(&header.later_paths.len()), "an index has the wrong paths")?;
        let paths: Vec<Path> = [header.path].into_iter().chain(header.later_paths).map(Path::new).collect();
        let ordering = &paths[..=header.ordering_paths as usize];
        let mut levels: Vec<Level> = ordering.iter().map(|path| Level::new(schema, path)).collect();
        // The writer has seen every value of the first path, so it knows of ordinals across columns too.
        levels[0].ordinal_kind = Kind::from_byte(header.ordinal_type as u8).filter(|_| sorted_rows > 0);
        let (ends, fences, leaders) = Default::default();
        let filter = IdFilter::open(header.filter_start, header.filter_bytes);
        let can_derive = paths.len() == 1 && sorted_rows == rows && levels[0].ordinal_kind.is_some();
        lanes.pages.require(can_derive || !header.is_derived, "an index cannot be derived")?;
        let derived = header.is_derived.then(Default::default);
        Ok(Permutation { paths, lane, derived, sorted_rows, levels, ends, fences, leaders, filter })
    }

    /// Whether it is derived, and needed too often for that.
    pub fn is_worth_storing(&self) -> bool {
        self.derived.as_ref().is_some_and(derived::Derived::is_worth_storing)
    }
}

#[derive(Clone, Copy)]
pub struct Index<'a> {
    pub(crate) segment: &'a Segment,
    pub(crate) permutation: &'a Permutation,
}

impl<'a> Index<'a> {
    /// The paths that order the sorted rows. They stop short of a later path at which some row has an array.
    #[inline]
    pub fn paths(self) -> &'a [Path] {
        &self.permutation.paths[..self.permutation.levels.len()]
    }

    /// Whether this is what the segment keeps for that index.
    #[inline]
    pub fn serves(self, spec: &IndexSpec) -> bool {
        let (_id, own) = self.permutation.paths.split_last().expect("an index has a path");
        spec.orders_values()
            && own.iter().eq(spec.fields.iter().map(|it| &it.path).take_while(|it| it.as_str() != "_id"))
    }

    #[inline]
    pub fn is_of_ids(self) -> bool {
        self.permutation.paths.len() == 1
    }

    /// False only if no row has this key, which has a value for each path but `_id`.
    #[inline]
    pub fn may_hold(self, key: KeyProbe) -> Result<bool> {
        self.permutation.filter.as_ref().map_or(Ok(true), |filter| filter.may_hold(self.segment, key.0))
    }

    /// The positions of the rows that are in order.
    #[inline]
    pub fn sorted(self) -> Range<usize> {
        0..self.permutation.sorted_rows
    }

    /// The positions of the rows with an array on the first path.
    #[inline]
    pub fn unsorted(self) -> Range<usize> {
        self.permutation.sorted_rows..self.segment.rows()
    }

    /// Shows `visit` the value at one of [`Index::paths`] in the row at a sorted position.
    #[inline]
    pub fn with_value<T>(self, level: usize, position: usize, visit: impl FnOnce(Value) -> T) -> Result<T> {
        let row = self.row_at(position)?;
        match self.column_of(level, row)? {
            Some(column) => column.value(row, &mut [0; 12]).map(visit),
            None => self.segment.with_value(row, &self.permutation.paths[level], visit),
        }
    }

    /// [`Index::with_value`] for many positions, each with its place among them. Their cache misses overlap.
    pub fn visit_values(self, level: usize, positions: &[u32], mut visit: impl FnMut(usize, Value)) -> Result<()> {
        let mut rows = positions.to_vec();
        if let Some(lane) = self.permutation.lane {
            let mut words = vec![0; positions.len()];
            self.segment.lanes.lane(lane).get_each(positions, &mut words)?;
            for (row, word) in rows.iter_mut().zip(words) {
                *row = checked_row(self.segment, word)? as u32;
            }
        } else if let Some(derived) = &self.permutation.derived {
            let all = derived.rows(self)?;
            rows.iter_mut().for_each(|row| *row = all[*row as usize]);
        }
        let Level { columns, covering, .. } = &self.permutation.levels[level];
        let usual = columns.iter().copied().flatten().next();
        // The rows that have their value elsewhere are visited at once.
        let mut places: Vec<usize> = (0..rows.len()).collect();
        if covering.is_none() {
            places.clear();
            for place in 0..rows.len() {
                if usual.is_some() && columns[self.segment.shape_of(rows[place] as usize)?] == usual {
                    rows[places.len()] = rows[place];
                    places.push(place);
                } else {
                    self.with_value(level, positions[place] as usize, |value| visit(place, value))?;
                }
            }
        }
        let Some(usual) = usual else { return Ok(()) };
        self.segment.column(usual).visit_values(&rows[..places.len()], |at, value| visit(places[at], value))
    }

    /// Appends the rows at these positions.
    pub fn append_rows(self, positions: Range<usize>, rows: &mut Vec<u32>) -> Result<()> {
        let Some(lane) = self.permutation.lane else {
            match self.permutation.derived.as_ref().filter(|_| !positions.is_empty()) {
                Some(derived) => rows.extend(&derived.rows(self)?[positions]),
                None => rows.extend(positions.map(|row| row as u32)),
            }
            return Ok(());
        };
        append_rows(self.segment, lane, positions, rows)
    }

    pub(crate) fn stored_bytes(self) -> usize {
        let elements = self.segment.elements().filter(|elements| self.permutation.paths.contains(elements.path()));
        self.permutation.lane.map_or(0, |lane| self.segment.lanes.lane(lane).stored_bytes())
            + self.permutation.filter.as_ref().map_or(0, IdFilter::stored_bytes)
            + elements.map(Elements::stored_bytes).sum::<usize>()
    }

    #[inline]
    pub fn row_at(self, position: usize) -> Result<usize> {
        let Some(lane) = self.permutation.lane else {
            return self.permutation.derived.as_ref().map_or(Ok(position), |it| Ok(it.rows(self)?[position] as usize));
        };
        checked_row(self.segment, self.segment.lanes.lane(lane).get(position)?)
    }

    #[inline]
    fn column_of(self, level: usize, row: usize) -> Result<Option<Column<'a>>> {
        let Level { columns, covering, .. } = &self.permutation.levels[level];
        let column = if covering.is_some() { *covering } else { columns[self.segment.shape_of(row)?] };
        Ok(column.map(|column| self.segment.column(column)))
    }
}

/// Appends the rows that a lane has at these positions.
fn append_rows(segment: &Segment, lane: usize, mut positions: Range<usize>, rows: &mut Vec<u32>) -> Result<()> {
    let mut decoded = [0; 64];
    while !positions.is_empty() {
        let end = positions.end.min((positions.start + 1).next_multiple_of(decoded.len()));
        segment.lanes.lane(lane).decode(positions.start..end, &mut decoded)?;
        for &row in &decoded[..end - positions.start] {
            rows.push(checked_row(segment, row)? as u32);
        }
        positions.start = end;
    }
    Ok(())
}

#[inline]
fn checked_row(segment: &Segment, row: i64) -> Result<usize> {
    segment.lanes.pages.require((row as usize) < segment.rows(), "an index names no row")?;
    Ok(row as usize)
}
