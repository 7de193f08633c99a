//! An ordered index of one segment: its rows, permuted into the BSON order of the values at its paths, and then of `_id`.
//!
//! A missing value sorts as null. Rows with an array on the first path follow the sorted ones, and are candidates for
//! every search. An index knows nothing of deletions.

use std::cmp::Ordering;
use std::ops::{Bound, Range};
use std::sync::OnceLock;

use stipple_document::{Kind, Path, Value, order};

use crate::column::Column;
use crate::encoding::ordinal_of;
use crate::fault::Result;
use crate::format::IndexHeader;
use crate::lane::Lanes;
use crate::schema::{Schema, covering_column};
use crate::segment::Segment;
use crate::shape::ColumnId;

/// One ordinal in this many is kept in memory.
const FENCE_ROWS: usize = 128;
/// A search between two fences interpolates this often, and then bisects.
const INTERPOLATIONS_MAX: usize = 4;
/// The fields of an index after its first, and `_id`.
const LATER_PATHS_MAX: usize = 32;

pub(crate) struct Permutation {
    pub paths: Vec<Path>,
    lane: Option<usize>,
    sorted_rows: usize,
    /// For each path that orders the rows, and by shape, the column that holds the value, if one does.
    columns: Vec<Vec<Option<ColumnId>>>,
    /// The type among whose ordinals every value stands, if there is one. Searches then compare integers.
    ordinal_kind: Option<Kind>,
    /// The first and last ordinal. They turn most searches away before any fences are built.
    ends: OnceLock<[u128; 2]>,
    fences: OnceLock<Vec<u128>>,
}

impl Permutation {
    pub fn open(header: IndexHeader, schema: &Schema, lanes: &Lanes, rows: usize) -> Result<Permutation> {
        let (lane, sorted_rows) = (header.lane.map(|lane| lane as usize), header.sorted_rows as usize);
        let is_whole = sorted_rows <= rows && lane.is_none_or(|lane| lanes.has(lane, rows));
        lanes.pages.require(is_whole, "an index does not match its rows")?;
        let later_paths = header.ordering_paths as usize..=LATER_PATHS_MAX;
        lanes.pages.require(later_paths.contains(&header.later_paths.len()), "an index has the wrong paths")?;
        let paths: Vec<Path> = [header.path].into_iter().chain(header.later_paths).map(Path::new).collect();
        let by_shape = |path| schema.shapes.iter().map(|shape| covering_column([shape], path)).collect();
        let columns = paths[..=header.ordering_paths as usize].iter().map(by_shape).collect();
        let ordinal_kind = Kind::from_byte(header.ordinal_type as u8).filter(|_| sorted_rows > 0);
        let (ends, fences) = (OnceLock::new(), OnceLock::new());
        Ok(Permutation { paths, lane, sorted_rows, columns, ordinal_kind, ends, fences })
    }
}

#[derive(Clone, Copy)]
pub struct Index<'a> {
    pub(crate) segment: &'a Segment,
    pub(crate) permutation: &'a Permutation,
}

/// The rows that an index could not rule out.
pub struct Candidates<'a> {
    index: Index<'a>,
    sorted: Range<usize>,
}

impl<'a> Index<'a> {
    /// The paths that order the sorted rows. They stop short of a later path at which some row has an array.
    #[inline]
    pub fn paths(self) -> &'a [Path] {
        &self.permutation.paths[..self.permutation.columns.len()]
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
                *row = self.checked_row(word)? as u32;
            }
        }
        let columns = &self.permutation.columns[level];
        let usual = columns.iter().copied().flatten().next();
        // The rows that have their value elsewhere are visited at once.
        let mut places: Vec<usize> = (0..rows.len()).collect();
        if columns.iter().any(|&column| column.is_none() || column != usual) {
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
    pub fn append_rows(self, mut positions: Range<usize>, rows: &mut Vec<u32>) -> Result<()> {
        let Some(lane) = self.permutation.lane else {
            rows.extend(positions.map(|row| row as u32));
            return Ok(());
        };
        let mut decoded = [0; 64];
        while !positions.is_empty() {
            let end = positions.end.min((positions.start + 1).next_multiple_of(decoded.len()));
            self.segment.lanes.lane(lane).decode(positions.start..end, &mut decoded)?;
            for &row in &decoded[..end - positions.start] {
                rows.push(self.checked_row(row)? as u32);
            }
            positions.start = end;
        }
        Ok(())
    }

    /// The rows whose value lies between the bounds, and those with an array on the path.
    pub fn rows(self, lower: Bound<Value>, upper: Bound<Value>) -> Result<Candidates<'a>> {
        let start = match lower {
            Bound::Unbounded => 0,
            Bound::Included(value) => self.count_below(value, false)?,
            Bound::Excluded(value) => self.count_below(value, true)?,
        };
        let end = match upper {
            Bound::Unbounded => self.permutation.sorted_rows,
            Bound::Included(value) => self.count_below(value, true)?,
            Bound::Excluded(value) => self.count_below(value, false)?,
        };
        Ok(Candidates { index: self, sorted: start..end.max(start) })
    }

    pub(crate) fn stored_bytes(self) -> usize {
        self.permutation.lane.map_or(0, |lane| self.segment.lanes.lane(lane).stored_bytes())
    }

    /// Visits the sorted rows that equal `value` until `visit` says false, and says whether it never did.
    #[inline]
    pub(crate) fn each_equal(self, value: Value, mut visit: impl FnMut(usize) -> Result<bool>) -> Result<bool> {
        let ordinal = self.ordinal_of(value);
        let first = match ordinal {
            Some(target) => {
                let [least, greatest] = self.ends()?;
                if target < least || target > greatest {
                    return Ok(true);
                }
                self.count_ordinals_below(target)?
            }
            None => self.count_below(value, false)?,
        };
        for position in first..self.permutation.sorted_rows {
            let row = self.row_at(position)?;
            let is_equal = match ordinal {
                Some(target) => self.ordinal_in(row)? == target,
                None => self.compare(position, value)?.is_eq(),
            };
            if !is_equal {
                break;
            }
            if !visit(row)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    pub fn row_at(self, position: usize) -> Result<usize> {
        let Some(lane) = self.permutation.lane else { return Ok(position) };
        self.checked_row(self.segment.lanes.lane(lane).get(position)?)
    }

    #[inline]
    fn checked_row(self, row: i64) -> Result<usize> {
        self.segment.lanes.pages.require((row as usize) < self.segment.rows(), "an index names no row")?;
        Ok(row as usize)
    }

    #[inline]
    fn column_of(self, level: usize, row: usize) -> Result<Option<Column<'a>>> {
        Ok(self.permutation.columns[level][self.segment.shape_of(row)?].map(|column| self.segment.column(column)))
    }

    fn compare(self, position: usize, value: Value) -> Result<Ordering> {
        self.with_value(0, position, |own| order::compare(own, value))
    }

    #[inline]
    fn ordinal_of(self, value: Value) -> Option<u128> {
        ordinal_of(value, self.permutation.ordinal_kind?)
    }

    /// Only for an index that has ordinals, and has given one.
    #[inline]
    fn ordinal_in(self, row: usize) -> Result<u128> {
        match self.column_of(0, row)? {
            Some(column) if Some(column.kind()) == self.permutation.ordinal_kind => column.ordinal(row),
            _ => {
                let path = &self.permutation.paths[0];
                let ordinal = self.segment.with_value(row, path, |value| self.ordinal_of(value))?;
                ordinal.ok_or_else(|| self.segment.lanes.pages.damaged("an index does not match its values"))
            }
        }
    }

    /// How many sorted rows are below `value`, or at most `value` if `or_equal`.
    fn count_below(self, value: Value, or_equal: bool) -> Result<usize> {
        if let Some(target) = self.ordinal_of(value) {
            return self.count_ordinals_below(target + u128::from(or_equal));
        }
        let is_below = |position| {
            let ordering = self.compare(position, value)?;
            Ok(ordering.is_lt() || or_equal && ordering.is_eq())
        };
        let (mut low, mut high) = (0, self.permutation.sorted_rows);
        if high == 0 || is_below(high - 1)? {
            return Ok(high);
        }
        while low < high {
            let middle = low.midpoint(high);
            if is_below(middle)? { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }

    #[inline]
    fn ordinal_at(self, position: usize) -> Result<u128> {
        self.ordinal_in(self.row_at(position)?)
    }

    #[inline]
    fn ends(self) -> Result<[u128; 2]> {
        let read = || Ok([self.ordinal_at(0)?, self.ordinal_at(self.permutation.sorted_rows - 1)?]);
        cached(&self.permutation.ends, read).copied()
    }

    fn count_ordinals_below(self, target: u128) -> Result<usize> {
        let rows = self.permutation.sorted_rows;
        let [least, greatest] = self.ends()?;
        if target <= least || target > greatest {
            return Ok(if target <= least { 0 } else { rows });
        }
        let read = || (0..rows).step_by(FENCE_ROWS).map(|position| self.ordinal_at(position)).collect();
        let fences: &Vec<u128> = cached(&self.permutation.fences, read)?;
        let next = fences.partition_point(|&fence| fence < target).max(1);
        // Each end is a position and its ordinal. The low one is below the target, and the high one is not.
        let mut low = ((next - 1) * FENCE_ROWS, fences[next - 1]);
        let mut high = fences.get(next).map_or((rows - 1, greatest), |&fence| (next * FENCE_ROWS, fence));
        let distance = |from: u128, to: u128| u64::try_from(to.abs_diff(from)).unwrap_or(u64::MAX) as f64;
        let mut probes = 0;
        while high.0 - low.0 > 1 {
            let share =
                if probes < INTERPOLATIONS_MAX { distance(low.1, target) / distance(low.1, high.1) } else { 0.5 };
            let position = (low.0 + (share.min(1.0) * (high.0 - low.0) as f64) as usize).clamp(low.0 + 1, high.0 - 1);
            let probe = (position, self.ordinal_at(position)?);
            if probe.1 < target {
                low = probe
            } else {
                high = probe
            }
            probes += 1;
        }
        Ok(high.0)
    }
}

#[inline]
fn cached<T>(cell: &OnceLock<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => read().map(|value| cell.get_or_init(|| value)),
    }
}

impl Candidates<'_> {
    pub fn len(&self) -> usize {
        self.sorted.len() + self.index.unsorted().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Appends the rows in the order of their values, and then those with arrays.
    pub fn append_to(&self, rows: &mut Vec<u32>) -> Result<()> {
        self.index.append_rows(self.sorted.clone(), rows)?;
        self.index.append_rows(self.index.unsorted(), rows)
    }
}
