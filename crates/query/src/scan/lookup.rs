//! Searching a segment's ordered indexes for the conditions of a filter.

use std::cmp::Ordering;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use stipple_document::{Kind, Result, Value, ValueBuf, order};
use stipple_store::{Index, Segment};

use super::reached;
use super::scanner::Effort;
use crate::filter::{Comparison, Test};
use crate::{Filter, Pace, Pattern};

/// One search of an index costs about as much as scanning this many rows, which bounds the lists that are looked up.
const SCANNED_ROWS_PER_SEARCH: usize = 256;
const SEARCHES_MIN: usize = 16;
const SEARCHES_TOGETHER_MAX: usize = 128;
/// One search reads about this many values.
pub(super) const VALUES_PER_SEARCH: usize = 64;

/// What one index says about some conditions that must all hold.
pub(super) struct Lookup<'a> {
    pub index: Index<'a>,
    /// The sorted positions that the index could not rule out. They do not overlap, and none is empty.
    pub ranges: SmallVec<[Range<usize>; 1]>,
    /// How many of the index's first paths have one value throughout each range.
    pub pinned_paths: usize,
    /// How many of the conditions every row in the ranges meets, and whether that is all of them.
    pub decided: usize,
    pub is_exact: bool,
}

impl<'a> Lookup<'a> {
    pub fn new(segment: &Segment, index: Index<'a>, conjuncts: &[Filter], effort: &mut Effort) -> Result<Lookup<'a>> {
        let mut ranges: SmallVec<[Range<usize>; 1]> = smallvec![index.sorted()];
        let (mut pinned_paths, mut decided, mut pace) = (0, 0, Pace::default());
        for (level, path) in index.paths().iter().enumerate() {
            // An index may repeat a path, whose conditions must not count twice.
            let is_new = !index.paths()[..level].contains(path);
            for conjunct in conjuncts {
                let mut narrowed: SmallVec<[Range<usize>; 1]> = SmallVec::new();
                let mut decides = true;
                let pins = match conjunct {
                    Filter::Field(tested, _) if tested != path || !is_new => continue,
                    Filter::Field(_, Test::Compare(comparison, operand)) if is_ranked(operand.as_value()) => {
                        for range in &ranges {
                            pace.step(0)?;
                            effort.values(VALUES_PER_SEARCH);
                            narrowed.push(passing(index, level, range.clone(), *comparison, operand.as_value())?);
                        }
                        *comparison == Comparison::Eq
                    }
                    Filter::Field(_, Test::Regex(pattern)) if let Some((span, suffices)) = pattern.span() => {
                        for range in &ranges {
                            pace.step(0)?;
                            effort.values(VALUES_PER_SEARCH * 3);
                            narrowed.extend(matching(index, level, range.clone(), pattern, &span)?);
                        }
                        decides = suffices;
                        false
                    }
                    Filter::Field(_, Test::In(set))
                        if set.len() * ranges.len() <= searches_max(segment) && set.iter().all(is_ranked) =>
                    {
                        let operands: Vec<Value> = set.iter().collect();
                        for (range, operands) in ranges
                            .iter()
                            .flat_map(|range| operands.chunks(SEARCHES_TOGETHER_MAX).map(move |some| (range, some)))
                        {
                            (0..operands.len()).try_for_each(|_| pace.step(0))?;
                            effort.values(VALUES_PER_SEARCH / 2 * operands.len());
                            narrowed.extend(equal_to_each(index, level, range.clone(), operands)?);
                        }
                        true
                    }
                    _ => continue,
                };
                narrowed.retain(|range| range.start < range.end);
                reached(if level == 0 { "first path" } else { "later path" });
                (ranges, decided) = (narrowed, decided + usize::from(decides));
                pinned_paths = pinned_paths.max(level + usize::from(pins));
            }
            if pinned_paths == level {
                break;
            }
        }
        Ok(Lookup { index, ranges, pinned_paths, decided, is_exact: decided == conjuncts.len() })
    }

    /// How many sorted rows are left.
    pub fn rows(&self) -> usize {
        self.ranges.iter().map(Range::len).sum()
    }
}

pub(super) fn searches_max(segment: &Segment) -> usize {
    SEARCHES_MIN.max(segment.rows() / SCANNED_ROWS_PER_SEARCH)
}

/// Whether only values of the operand's own rank compare with it.
fn is_ranked(operand: Value) -> bool {
    !matches!(operand.kind, Kind::MinKey | Kind::MaxKey)
}

/// The positions whose value passes, among some that are in the order of that value.
pub(super) fn passing(
    index: Index,
    level: usize,
    positions: Range<usize>,
    comparison: Comparison,
    operand: Value,
) -> Result<Range<usize>> {
    let boundary = |positions, or_equal| index.boundary(level, positions, operand, or_equal);
    if let Some(at) = boundary(positions.clone(), matches!(comparison, Comparison::Lte | Comparison::Gt))? {
        reached("search of ordinals");
        return Ok(match comparison {
            Comparison::Lt | Comparison::Lte => positions.start..at,
            Comparison::Gt | Comparison::Gte => at..positions.end,
            Comparison::Eq => at..boundary(at..positions.end, true)?.expect("the operand has an ordinal"),
        });
    }
    let side = |position| index.with_value(level, position, |value| comparison.side(value, operand));
    let Some(last) = positions.clone().next_back() else { return Ok(positions) };
    // Most segments hold nothing of a search for rising values, such as times, and their ends say so.
    let start = match (side(positions.start)?, side(last)?) {
        (Ordering::Greater, _) | (_, Ordering::Less) => return Ok(0..0),
        (Ordering::Equal, Ordering::Equal) => return Ok(positions),
        (Ordering::Equal, _) => positions.start,
        (Ordering::Less, at_last) => match bisect(positions.start + 1..last, |position| Ok(side(position)?.is_lt()))? {
            start if at_last.is_eq() => return Ok(start..positions.end),
            start => start,
        },
    };
    Ok(start..start + gallop(last - start, |step| Ok(side(start + step)?.is_eq()))?)
}

/// The positions of the strings in a pattern's span, and those of the pattern itself, which matches too.
fn matching(
    index: Index,
    level: usize,
    positions: Range<usize>,
    pattern: &Pattern,
    [start, end]: &[ValueBuf; 2],
) -> Result<[Range<usize>; 2]> {
    let from_start = passing(index, level, positions.clone(), Comparison::Gte, start.as_value())?;
    let strings = passing(index, level, from_start, Comparison::Lt, end.as_value())?;
    Ok([strings, passing(index, level, positions, Comparison::Eq, pattern.to_value().as_value())?])
}

/// [`passing`] for equality with each operand. The searches go in step, so that their cache misses overlap.
fn equal_to_each(index: Index, level: usize, positions: Range<usize>, operands: &[Value]) -> Result<Vec<Range<usize>>> {
    let (mut starts, mut left) = (vec![positions.start as u32; operands.len()], positions.len() as u32);
    let mut probes = starts.clone();
    while left > 0 {
        let half = left / 2;
        probes.iter_mut().zip(&starts).for_each(|(probe, start)| *probe = start + half);
        index.visit_values(level, &probes, |at, value| {
            starts[at] += u32::from(order::compare(value, operands[at]).is_lt()) * (left - half);
        })?;
        left = half;
    }
    let equal = |(start, &operand): (u32, &Value)| {
        let start = start as usize;
        let is_equal = |step| Ok(index.with_value(level, start + step, |value| order::equal(value, operand))?);
        Ok(start..start + gallop(positions.end - start, is_equal)?)
    };
    starts.into_iter().zip(operands).map(equal).collect()
}

/// The first place at which `holds` is false, given that it stays false from there.
pub(super) fn bisect(
    Range { mut start, mut end }: Range<usize>,
    holds: impl Fn(usize) -> Result<bool>,
) -> Result<usize> {
    while start < end {
        let middle = start.midpoint(end);
        if holds(middle)? { start = middle + 1 } else { end = middle }
    }
    Ok(start)
}

/// [`bisect`] from zero, for an answer that is likely to be small.
pub(super) fn gallop(end: usize, holds: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let (mut known, mut probe) = (0, 0);
    while probe < end && holds(probe)? {
        (known, probe) = (probe + 1, probe * 4 + 1);
    }
    bisect(known..probe.min(end), holds)
}
