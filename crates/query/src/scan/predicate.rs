//! A filter compiled for one shape of one segment, and how it selects the rows of a block.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use stipple_document::{Doc, Docs, Kind, Result, Value};
use stipple_geo::{Region, Zone};
use stipple_store::{BLOCK_ROWS, Column, ColumnId, Narrowed, Segment};

use super::boxes::Axes;
use super::by_shape::Same;
use super::mask::Mask;
use super::scanner::Effort;
use super::within::{meeting, within};
use crate::Filter;
use crate::filter::Test;

/// Reading one row of a column costs about as much as decoding this many together.
const DECODED_ROWS_PER_READ: usize = 24;
const NARROWED_FIELDS_MAX: usize = 16;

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
    /// A test that means the same for integers of either type.
    Words(ColumnId, Same<'a, Test>),
    /// A costly test of a dictionary's entries.
    Entries(ColumnId, Same<'a, Test>, Verdicts),
    Values(ColumnId, Same<'a, Test>),
    Documents(Same<'a, Filter>),
    /// Like `Documents`, for a test of geometries that an index has checked.
    Checked(Same<'a, Filter>),
}

/// Integers, booleans, dates, dictionary codes, or one of the three parts of ObjectIds.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Word {
    pub column: ColumnId,
    pub part: usize,
}

/// For each entry of a dictionary: zero until it is tested, and then one more than whether it passed.
#[derive(Clone, Default)]
pub(super) struct Verdicts(Arc<OnceLock<Box<[AtomicU8]>>>);

/// They follow from the column and the test.
impl PartialEq for Verdicts {
    fn eq(&self, _: &Verdicts) -> bool {
        true
    }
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
        kept.sort_by_key(|member| all && member.is_costly());
        Ok(match kept.len() {
            0 => Predicate::Always(all),
            1 => kept.remove(0),
            _ if all => Predicate::And(kept),
            _ => Predicate::Or(kept),
        })
    }

    fn is_costly(&self) -> bool {
        match self {
            Predicate::And(members) | Predicate::Or(members) => members.iter().any(Predicate::is_costly),
            Predicate::Not(inner) => inner.is_costly(),
            Predicate::Entries(..) | Predicate::Values(..) | Predicate::Documents(_) | Predicate::Checked(_) => true,
            _ => false,
        }
    }

    pub fn negated(self) -> Predicate<'a> {
        match self {
            Predicate::Always(outcome) => Predicate::Always(!outcome),
            inner => Predicate::Not(Box::new(inner)),
        }
    }

    #[inline]
    fn misses(&self, segment: &Segment, block: usize) -> bool {
        let Predicate::Integers(Word { column, part }, wanted) = self else { return false };
        let (min, max) = segment.column(*column).word_bounds(*part, block);
        max < *wanted.start() || *wanted.end() < min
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
            // Bounds that rule the block out, as a range of time often does, spare the earlier members their work.
            Predicate::And(members) if members.iter().skip(1).any(|member| member.misses(segment, block)) => Mask::NONE,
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
            Predicate::Words(column, Same(test)) => rows.each_word(segment.column(*column), effort, |word| {
                test.accepts(Some(Value::new(Kind::Int64, &word.to_le_bytes())))
            })?,
            Predicate::Entries(column, Same(test), Verdicts(verdicts))
                if verdicts.get().is_some() || !is_sparse(&candidates) =>
            {
                super::reached("verdicts on a dictionary");
                let column = segment.column(*column);
                let verdicts = verdicts.get_or_init(|| (0..column.dictionary_len()).map(|_| 0.into()).collect());
                rows.each_word(column, effort, |code| match verdicts.get(code as usize).map(|it| it.load(Relaxed)) {
                    Some(known @ 1..) => Ok(known == 2),
                    _ => {
                        let passes = test_entry(column, code, test)?;
                        verdicts[code as usize].store(1 + u8::from(passes), Relaxed);
                        Ok(passes)
                    }
                })?
            }
            Predicate::Values(column, Same(test)) | Predicate::Entries(column, Same(test), _) => {
                match segment.column(*column) {
                    column if column.encoding().has_dictionary() => {
                        rows.each_word(column, effort, |code| test_entry(column, code, test))?
                    }
                    column => rows.each_passing(effort, |row| test.accepts(Some(column.value(row, &mut [0; 12])?)))?,
                }
            }
            Predicate::Documents(Same(filter)) | Predicate::Checked(Same(filter)) => {
                effort.documents(candidates.count());
                let mut names = SmallVec::<[&str; 4]>::new();
                // Narrowing the shapes pays only over many rows.
                let is_narrow = !is_sparse(&candidates)
                    && filter.note_reads(&mut |name| {
                        names.extend(Some(name).filter(|name| !names.contains(name)));
                        names.len() <= NARROWED_FIELDS_MAX
                    });
                let keeps = |name: &[u8]| names.iter().any(|kept| kept.as_bytes() == name);
                let write = |selection: &[u16], out: &mut Vec<u8>| match is_narrow {
                    true => Narrowed::new(segment, &keeps).write_selection(block, selection, out),
                    false => segment.write_selection(block, selection, out),
                };
                let mut passed = Mask::NONE;
                visit_written(&candidates, write, |offset, doc| {
                    if filter.matches_checked(doc, |_| matches!(self, Predicate::Checked(_)))? {
                        passed.insert(offset);
                    }
                    Ok(())
                })?;
                passed
            }
        })
    }
}

#[inline]
fn test_entry(column: Column, code: i64, test: &Test) -> Result<bool> {
    test.accepts(Some(column.entry(code)?))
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

    /// Tests the integer or the dictionary code of each row, and of no other, since the test may fail.
    #[inline(always)]
    fn each_word(&self, column: Column, effort: &mut Effort, passes: impl Fn(i64) -> Result<bool>) -> Result<Mask> {
        if is_sparse(&self.candidates) {
            return self.each_passing(effort, |row| passes(column.get_i64(row)?));
        }
        let (span, mut words) = (effort.columns(self.candidates.span()), [0; BLOCK_ROWS]);
        column.decode_i64(self.start + span.start..self.start + span.end, &mut words[span.clone()])?;
        self.each_passing(effort, |row| passes(words[row - self.start]))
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
