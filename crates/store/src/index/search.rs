//! Finds values in an index. Where they have ordinals, a search interpolates, and so reads only a few rows.

use std::cmp::Ordering;
use std::ops::{Bound, Range};
use std::sync::OnceLock;

use stipple_document::{Value, order};

use super::Index;
use crate::encoding::ordinal_of;
use crate::fault::Result;

/// One ordinal of the first path in this many is kept in memory.
const FENCE_ROWS: usize = 128;
/// A search interpolates at most this often, and then bisects.
const INTERPOLATIONS_MAX: usize = 5;

/// A position, and the ordinal there.
type Probe = (usize, u128);

/// The rows that an index could not rule out.
pub struct Candidates<'a> {
    index: Index<'a>,
    sorted: Range<usize>,
}

impl<'a> Index<'a> {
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

    /// Where the values at one path stop being below `value`, or at most `value` if `or_equal`, among positions that
    /// are in the order of that path. Nothing unless it and they all have ordinals, and so are of one rank.
    #[inline]
    pub fn boundary(
        self,
        level: usize,
        positions: Range<usize>,
        value: Value,
        or_equal: bool,
    ) -> Result<Option<usize>> {
        let Some(ordinal) = self.ordinal_of(level, value) else { return Ok(None) };
        let (target, Range { start, end }) = (ordinal + u128::from(or_equal), positions);
        if start >= end {
            return Ok(Some(end));
        }
        if level == 0 {
            return Ok(Some(self.count_ordinals_below(target)?.clamp(start, end)));
        }
        Ok(Some(match (self.ordinal_at(level, start)?, self.ordinal_at(level, end - 1)?) {
            (least, _) if target <= least => start,
            (_, greatest) if greatest < target => end,
            (least, greatest) => self.close_in(level, (start, least), (end - 1, greatest), target)?,
        }))
    }

    /// Visits the sorted rows that equal `value` until `visit` says false, and says whether it never did.
    #[inline]
    pub(crate) fn each_equal(self, value: Value, mut visit: impl FnMut(usize) -> Result<bool>) -> Result<bool> {
        let ordinal = self.ordinal_of(0, value);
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
                Some(target) => self.ordinal_in(0, row)? == target,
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

    fn compare(self, position: usize, value: Value) -> Result<Ordering> {
        self.with_value(0, position, |own| order::compare(own, value))
    }

    #[inline]
    fn ordinal_of(self, level: usize, value: Value) -> Option<u128> {
        ordinal_of(value, self.permutation.levels[level].ordinal_kind?)
    }

    /// Only for a path that has ordinals, and has given one.
    #[inline]
    pub(super) fn ordinal_in(self, level: usize, row: usize) -> Result<u128> {
        match self.column_of(level, row)? {
            Some(column) if Some(column.kind()) == self.permutation.levels[level].ordinal_kind => column.ordinal(row),
            _ => {
                let path = &self.permutation.paths[level];
                let ordinal = self.segment.with_value(row, path, |value| self.ordinal_of(level, value))?;
                ordinal.ok_or_else(|| self.segment.lanes.pages.damaged("an index does not match its values"))
            }
        }
    }

    /// How many sorted rows are below `value`, or at most `value` if `or_equal`.
    fn count_below(self, value: Value, or_equal: bool) -> Result<usize> {
        if let Some(count) = self.boundary(0, self.sorted(), value, or_equal)? {
            return Ok(count);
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
    fn ordinal_at(self, level: usize, position: usize) -> Result<u128> {
        self.ordinal_in(level, self.row_at(position)?)
    }

    #[inline]
    fn ends(self) -> Result<[u128; 2]> {
        let read = || Ok([self.ordinal_at(0, 0)?, self.ordinal_at(0, self.permutation.sorted_rows - 1)?]);
        cached(&self.permutation.ends, read).copied()
    }

    fn count_ordinals_below(self, target: u128) -> Result<usize> {
        let rows = self.permutation.sorted_rows;
        let [least, greatest] = self.ends()?;
        if target <= least || target > greatest {
            return Ok(if target <= least { 0 } else { rows });
        }
        let read = || (0..rows).step_by(FENCE_ROWS).map(|position| self.ordinal_at(0, position)).collect();
        let fences: &Vec<u128> = cached(&self.permutation.fences, read)?;
        let next = fences.partition_point(|&fence| fence < target).max(1);
        let high = fences.get(next).map_or((rows - 1, greatest), |&fence| (next * FENCE_ROWS, fence));
        self.close_in(0, ((next - 1) * FENCE_ROWS, fences[next - 1]), high, target)
    }

    /// The first position that is not below the target, given that `low` is and `high` is not.
    fn close_in(self, level: usize, mut low: Probe, mut high: Probe, target: u128) -> Result<usize> {
        let distance = |from: u128, to: u128| u64::try_from(to.abs_diff(from)).unwrap_or(u64::MAX) as f64;
        let mut interpolations_left = INTERPOLATIONS_MAX;
        while high.0 - low.0 > 1 {
            // The boundary lies between the target and the ordinal before it, which matters where values repeat.
            let share = match interpolations_left {
                0 => 0.5,
                _ => (distance(low.1, target) - 0.5) / distance(low.1, high.1),
            };
            let position = (low.0 + (share.min(1.0) * (high.0 - low.0) as f64) as usize).clamp(low.0 + 1, high.0 - 1);
            let probe = (position, self.ordinal_at(level, position)?);
            *if probe.1 < target { &mut low } else { &mut high } = probe;
            interpolations_left = interpolations_left.saturating_sub(1);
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
