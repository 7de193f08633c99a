//! A filter compiled for one shape of one segment, and how it selects the rows of a block.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use stipple_document::{Doc, Docs, Result};
use stipple_geo::{Region, Zone};
use stipple_store::{BLOCK_ROWS, ColumnId, Segment};

use super::boxes::Axes;
use super::by_shape::Same;
use super::mask::Mask;
use super::scanner::Effort;
use super::within::{meeting, within};
use crate::Filter;
use crate::filter::Test;

/// Reading one row of a column costs about as much as decoding this many together.
const DECODED_ROWS_PER_READ: usize = 24;

#[derive(Clone, PartialEq)]
pub(super) enum Predicate<'a> {
    Always(bool),
    And(Vec<Predicate<'a>>),
    Or(Vec<Predicate<'a>>),
    Not(Box<Predicate<'a>>),
    Integers(Word, RangeInclusive<i64>),
    Among(Word, Arc<IntegerSet>),
    Doubles(ColumnId, RangeInclusive<f64>),
    /// `boxed` says that the segment's boxes describe these two columns.
    Within {
        x: ColumnId,
        y: ColumnId,
        region: &'a Region,
        boxed: bool,
    },
    /// The rows that the segment's boxes cannot rule out of a region.
    Meeting(&'a Region),
    Inside(Axes, Same<'a, Zone>),
    Values(ColumnId, Same<'a, Test>),
    Documents(Same<'a, Filter>),
}

/// Integers, booleans, dates, dictionary codes, or one of the three parts of ObjectIds.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Word {
    pub column: ColumnId,
    pub part: usize,
}

#[derive(PartialEq, Eq)]
pub(super) struct IntegerSet {
    sorted: Vec<i64>,
    /// Says by the hash of an integer whether it may be a member, which spares most others the search.
    sieve: Vec<bool>,
}

impl IntegerSet {
    const SIEVE_BYTES_MAX: usize = 1 << 20;

    pub fn new(mut members: Vec<i64>) -> IntegerSet {
        members.sort_unstable();
        let mut sieve = vec![false; (members.len() * 64).next_power_of_two().min(IntegerSet::SIEVE_BYTES_MAX)];
        for &member in &members {
            let place = IntegerSet::place(&sieve, member);
            sieve[place] = true;
        }
        IntegerSet { sorted: members, sieve }
    }

    #[inline]
    fn place(sieve: &[bool], integer: i64) -> usize {
        ((integer as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize & (sieve.len() - 1)
    }

    #[inline]
    fn contains(&self, integer: i64) -> bool {
        self.sieve[IntegerSet::place(&self.sieve, integer)] && self.sorted.binary_search(&integer).is_ok()
    }

    fn meets(&self, (min, max): (i64, i64)) -> bool {
        self.sorted.get(self.sorted.partition_point(|&member| member < min)).is_some_and(|&member| member <= max)
    }
}

impl<'a> Predicate<'a> {
    /// `And` if `all`, else `Or`.
    pub fn join(members: impl IntoIterator<Item = Result<Predicate<'a>>>, all: bool) -> Result<Predicate<'a>> {
        let mut kept = Vec::new();
        for member in members {
            match (member?, kept.last_mut()) {
                (Predicate::Always(outcome), _) if outcome == all => {}
                (decided @ Predicate::Always(_), _) => return Ok(decided),
                (Predicate::Integers(word, more), Some(Predicate::Integers(same, wanted))) if all && word == *same => {
                    *wanted = *wanted.start().max(more.start())..=*wanted.end().min(more.end());
                }
                (Predicate::Doubles(id, more), Some(Predicate::Doubles(same, wanted))) if all && id == *same => {
                    *wanted = wanted.start().max(*more.start())..=wanted.end().min(*more.end());
                }
                (member, _) => kept.push(member),
            }
        }
        // Each member sees only the rows that those before it left undecided.
        kept.sort_by_key(|member| matches!(member, Predicate::Values(..) | Predicate::Documents(_)) && all);
        Ok(match kept.len() {
            0 => Predicate::Always(all),
            1 => kept.remove(0),
            _ if all => Predicate::And(kept),
            _ => Predicate::Or(kept),
        })
    }

    pub fn negated(self) -> Predicate<'a> {
        match self {
            Predicate::Always(outcome) => Predicate::Always(!outcome),
            inner => Predicate::Not(Box::new(inner)),
        }
    }

    /// The candidates that pass.
    pub fn select(&self, segment: &Segment, block: usize, candidates: Mask, effort: &mut Effort) -> Result<Mask> {
        if candidates.is_empty() {
            return Ok(candidates);
        }
        let rows = Rows { start: block * BLOCK_ROWS, candidates };
        Ok(match self {
            Predicate::Always(true) => candidates,
            Predicate::Always(false) => Mask::NONE,
            Predicate::And(members) => {
                members.iter().try_fold(candidates, |left, member| member.select(segment, block, left, effort))?
            }
            Predicate::Or(members) => members.iter().try_fold(Mask::NONE, |passed, member| {
                member.select(segment, block, candidates - passed, effort).map(|more| passed | more)
            })?,
            Predicate::Not(inner) => candidates - inner.select(segment, block, candidates, effort)?,
            &Predicate::Integers(Word { column, part }, ref wanted) => {
                match (segment.column(column), segment.column(column).word_bounds(part, block)) {
                    (_, (min, max)) if max < *wanted.start() || *wanted.end() < min => Mask::NONE,
                    (_, (min, max)) if wanted.contains(&min) && wanted.contains(&max) => candidates,
                    (column, _) => rows.passing(
                        effort,
                        |row| Ok(wanted.contains(&column.get_word(part, row)?)),
                        |rows, out| Ok(column.decode_word(part, rows, out)?),
                        |start, values| Mask::between(start, values, *wanted.start(), *wanted.end()),
                    )?,
                }
            }
            &Predicate::Among(Word { column, part }, ref set) => match segment.column(column) {
                column if !set.meets(column.word_bounds(part, block)) => Mask::NONE,
                column => {
                    effort.values(candidates.count() / 16);
                    rows.passing(
                        effort,
                        |row| Ok(set.contains(column.get_word(part, row)?)),
                        |rows, out| Ok(column.decode_word(part, rows, out)?),
                        |start, values| Mask::test(start, values, |value| set.contains(value)),
                    )?
                }
            },
            Predicate::Doubles(column, wanted) => {
                match (segment.column(*column), segment.column(*column).bounds_f64(block)) {
                    (_, (min, max)) if max < *wanted.start() || *wanted.end() < min => Mask::NONE,
                    (column, (min, max))
                        if wanted.contains(&min) && wanted.contains(&max) && !column.has_nan(block) =>
                    {
                        candidates
                    }
                    (column, _) => rows.passing(
                        effort,
                        |row| Ok(wanted.contains(&column.get_f64(row)?)),
                        |rows, out| Ok(column.decode_f64(rows, out)?),
                        |start, values| Mask::between(start, values, *wanted.start(), *wanted.end()),
                    )?,
                }
            }
            &Predicate::Within { x, y, region, boxed } => {
                within(segment, block, [x, y], region, boxed, candidates, effort)?
            }
            Predicate::Meeting(region) => meeting(segment, block, region, candidates, effort)?,
            Predicate::Inside(axes, Same(zone)) => axes.inside(zone, segment, block, candidates, effort)?,
            Predicate::Values(column, Same(test)) => {
                let column = segment.column(*column);
                rows.each_passing(effort, |row| Ok(test.accepts(Some(column.value(row, &mut [0; 12])?))))?
            }
            Predicate::Documents(Same(filter)) => {
                effort.documents(candidates.count());
                let mut passed = Mask::NONE;
                visit_documents(segment, block, &candidates, |offset, doc| {
                    if filter.matches(doc)? {
                        passed.insert(offset);
                    }
                    Ok(())
                })?;
                passed
            }
        })
    }
}

/// Whether the rows are quicker to read one by one than by decoding their span.
#[inline]
pub(super) fn is_sparse(rows: &Mask) -> bool {
    rows.count() * DECODED_ROWS_PER_READ < rows.span().len() + 64
}

/// Some rows of the block that begins at `start`.
struct Rows {
    start: usize,
    candidates: Mask,
}

impl Rows {
    /// Tests the rows one by one if they are few, and otherwise decodes their span and tests all of it.
    #[inline(always)]
    fn passing<T: Copy + Default>(
        &self,
        effort: &mut Effort,
        passes: impl Fn(usize) -> Result<bool>,
        decode: impl Fn(Range<usize>, &mut [T]) -> Result<()>,
        test: impl Fn(usize, &[T]) -> Mask,
    ) -> Result<Mask> {
        if is_sparse(&self.candidates) {
            return self.each_passing(effort, passes);
        }
        let span = effort.columns(self.candidates.span());
        let (mut short, mut whole);
        let values = if span.len() <= 64 {
            short = [T::default(); 64];
            &mut short[..span.len()]
        } else {
            whole = [T::default(); BLOCK_ROWS];
            &mut whole[..span.len()]
        };
        decode(self.start + span.start..self.start + span.end, values)?;
        Ok(self.candidates & test(span.start, values))
    }

    #[inline(always)]
    fn each_passing(&self, effort: &mut Effort, passes: impl Fn(usize) -> Result<bool>) -> Result<Mask> {
        effort.values(self.candidates.count());
        let mut passed = Mask::NONE;
        for offset in self.candidates.iter() {
            if passes(self.start + offset)? {
                passed.insert(offset);
            }
        }
        Ok(passed)
    }
}

/// Builds the masked documents, and visits each with its offset in the block.
pub(super) fn visit_documents(
    segment: &Segment,
    block: usize,
    mask: &Mask,
    visit: impl FnMut(usize, Doc) -> Result<()>,
) -> Result<()> {
    visit_written(mask, |selection, out| segment.write_selection(block, selection, out), visit)
}

/// The same, for any way of building them.
pub(super) fn visit_written(
    mask: &Mask,
    write: impl FnOnce(&[u16], &mut Vec<u8>) -> stipple_store::Result<()>,
    mut visit: impl FnMut(usize, Doc) -> Result<()>,
) -> Result<()> {
    let (mut offsets, mut built) = ([0; BLOCK_ROWS], Vec::new());
    let selection = mask.selection(&mut offsets);
    write(selection, &mut built)?;
    let mut pace = crate::Pace::default();
    selection.iter().zip(Docs::trusted(&built)).try_for_each(|(&offset, doc)| {
        pace.step(doc.as_bytes().len())?;
        visit(offset.into(), doc)
    })
}
