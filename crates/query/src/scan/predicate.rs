//! A filter compiled for one shape of one segment.

use std::ops::{Range, RangeInclusive};

use multiversion::multiversion;
use stipple_document::{Doc, Docs, Kind, Number, Result, Value, order};
use stipple_geo::{Overlap, Point, Rect, Region};
use stipple_store::{BLOCK_ROWS, Column, ColumnId, Encoding, RUN_ROWS, Resolved, Segment, Shape, Table};

use super::by_shape::Same;
use super::mask::Mask;
use super::scanner::Effort;
use super::units::is_boxed;
use crate::Filter;
use crate::filter::{Comparison, Test};

/// Up to this many values, `$in` is quicker as a comparison for each than as a lookup for each row.
const SHORT_LIST_MAX: usize = 16;

#[derive(PartialEq)]
pub(super) enum Predicate<'a> {
    Always(bool),
    And(Vec<Predicate<'a>>),
    Or(Vec<Predicate<'a>>),
    Not(Box<Predicate<'a>>),
    /// Integers, booleans, dates or dictionary codes.
    Integers(ColumnId, RangeInclusive<i64>),
    Doubles(ColumnId, RangeInclusive<f64>),
    /// `boxed` says that the segment's boxes describe these two columns.
    Within {
        x: ColumnId,
        y: ColumnId,
        region: &'a Region,
        boxed: bool,
    },
    Values(ColumnId, Same<'a, Test>),
    Documents(Same<'a, Filter>),
}

impl<'a> Predicate<'a> {
    pub fn compile(filter: &'a Filter, table: &Table, segment: &Segment, shape: &Shape) -> Result<Predicate<'a>> {
        let compile = |filter| Predicate::compile(filter, table, segment, shape);
        let (path, test) = match filter {
            Filter::And(members) => return Predicate::join(members.iter().map(compile), true),
            Filter::Or(members) => return Predicate::join(members.iter().map(compile), false),
            Filter::Not(inner) => return Ok(compile(inner)?.negated()),
            Filter::Expr(_) => return Ok(Predicate::Documents(Same(filter))),
            Filter::Field(path, test) => (path, test),
        };
        let is_numeric =
            |column: ColumnId| matches!(segment.column(column).kind(), Kind::Double | Kind::Int32 | Kind::Int64);
        Ok(match (shape.resolve(path.as_str()), test) {
            (Resolved::Missing, _) => Predicate::Always(test.accepts(None)),
            (Resolved::Column(column), _) => Predicate::on_column(segment, column, test)?,
            (Resolved::Array(members) | Resolved::Document(members), Test::Within(region)) => match *members {
                [x, y, ..] if is_numeric(x) && is_numeric(y) => {
                    let boxed = is_boxed(table, path) && segment.spatial(table.layout()).is_some();
                    Predicate::Within { x, y, region, boxed }
                }
                _ => Predicate::Documents(Same(filter)),
            },
            (Resolved::Array(_) | Resolved::Document(_), Test::Exists) => Predicate::Always(true),
            _ => Predicate::Documents(Same(filter)),
        })
    }

    /// `And` if `all`, else `Or`.
    fn join(members: impl Iterator<Item = Result<Predicate<'a>>>, all: bool) -> Result<Predicate<'a>> {
        let mut kept = Vec::new();
        for member in members {
            match member? {
                Predicate::Always(outcome) if outcome == all => {}
                decided @ Predicate::Always(_) => return Ok(decided),
                member => kept.push(member),
            }
        }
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

    pub fn on_column(segment: &Segment, id: ColumnId, test: &'a Test) -> Result<Predicate<'a>> {
        let column = segment.column(id);
        let fast = match test {
            _ if column.encoding() == Encoding::Constant => {
                Some(Predicate::Always(test.accepts(Some(Value::new(column.kind(), &[])))))
            }
            Test::Exists => Some(Predicate::Always(true)),
            Test::Type(kinds) => Some(Predicate::Always(kinds.contains(&column.kind()))),
            Test::Compare(comparison, operand) => compare(id, column, *comparison, operand.as_value())?,
            Test::In(set) if set.len() <= SHORT_LIST_MAX => {
                let each = set.iter().map(|operand| compare(id, column, Comparison::Eq, operand));
                let members: Option<Vec<_>> = each.collect::<Result<_>>()?;
                members.map(|members| Predicate::join(members.into_iter().map(Ok), false)).transpose()?
            }
            _ => None,
        };
        Ok(fast.unwrap_or(Predicate::Values(id, Same(test))))
    }

    /// The candidates that pass.
    pub fn select(&self, segment: &Segment, block: usize, candidates: Mask, effort: &mut Effort) -> Result<Mask> {
        if candidates.is_empty() {
            return Ok(candidates);
        }
        let start = block * BLOCK_ROWS;
        let rows = |span: &Range<usize>| start + span.start..start + span.end;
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
            Predicate::Integers(column, wanted) => match segment.column(*column).bounds_i64(block) {
                (min, max) if max < *wanted.start() || *wanted.end() < min => Mask::NONE,
                (min, max) if wanted.contains(&min) && wanted.contains(&max) => candidates,
                _ => {
                    let span = effort.columns(candidates.span());
                    let values = &mut [0; BLOCK_ROWS][..span.len()];
                    segment.column(*column).decode_i64(rows(&span), values)?;
                    candidates & between(span.start, values, *wanted.start(), *wanted.end())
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
                    (column, _) => {
                        let span = effort.columns(candidates.span());
                        let values = &mut [0.0; BLOCK_ROWS][..span.len()];
                        column.decode_f64(rows(&span), values)?;
                        candidates & between(span.start, values, *wanted.start(), *wanted.end())
                    }
                }
            }
            &Predicate::Within { x, y, region, boxed } => {
                within(segment, block, [x, y], region, boxed, candidates, effort)?
            }
            Predicate::Values(column, Same(test)) => {
                effort.values(candidates.count());
                let (column, mut passed) = (segment.column(*column), Mask::NONE);
                for offset in candidates.iter() {
                    if test.accepts(Some(column.value(start + offset, &mut [0; 12])?)) {
                        passed.insert(offset);
                    }
                }
                passed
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

/// Builds the masked documents, and visits each with its offset in the block.
pub(super) fn visit_documents(
    segment: &Segment,
    block: usize,
    mask: &Mask,
    mut visit: impl FnMut(usize, Doc) -> Result<()>,
) -> Result<()> {
    let (mut offsets, mut built) = ([0; BLOCK_ROWS], Vec::new());
    let selection = mask.selection(&mut offsets);
    segment.write_selection(block, selection, &mut built)?;
    let mut pace = crate::Pace::default();
    selection.iter().zip(Docs::trusted(&built)).try_for_each(|(&offset, doc)| {
        pace.step(doc.as_bytes().len())?;
        visit(offset.into(), doc)
    })
}

/// A comparison as a range of the column's own values, if the operand can be placed among them exactly.
fn compare(id: ColumnId, column: Column, comparison: Comparison, operand: Value) -> Result<Option<Predicate<'static>>> {
    if order::rank(column.kind()) != order::rank(operand.kind) {
        return Ok((!matches!(operand.kind, Kind::MinKey | Kind::MaxKey)).then_some(Predicate::Always(false)));
    }
    let at = |value: i64| i128::from(value)..i128::from(value) + 1;
    // The integers that equal the operand: none, for one that falls between two.
    let equal = match (column.kind(), operand.as_number()) {
        (Kind::Double, Some(number)) => return Ok(compare_doubles(id, comparison, number)),
        (Kind::Int32 | Kind::Int64, Some(number)) => match (number.to_i64(), number) {
            (Some(whole), _) => at(whole),
            (None, Number::Double(value)) if !value.is_nan() => {
                let above = value.ceil().clamp(-1e20, 1e20) as i128;
                above..above
            }
            _ => return Ok(None),
        },
        (Kind::Date, _) => at(operand.as_date().expect("the ranks are equal")),
        (Kind::Bool, _) => at(operand.is_truthy().into()),
        _ if column.encoding() == Encoding::Text => equal_codes(column, operand)?,
        _ => return Ok(None),
    };
    let (min, max) = match comparison {
        Comparison::Eq => (equal.start, equal.end - 1),
        Comparison::Lt => (i128::MIN, equal.start - 1),
        Comparison::Lte => (i128::MIN, equal.end - 1),
        Comparison::Gt => (equal.end, i128::MAX),
        Comparison::Gte => (equal.start, i128::MAX),
    };
    let (min, max) = (min.max(i64::MIN.into()), max.min(i64::MAX.into()));
    Ok(Some(if min > max { Predicate::Always(false) } else { Predicate::Integers(id, min as i64..=max as i64) }))
}

fn compare_doubles(id: ColumnId, comparison: Comparison, operand: Number) -> Option<Predicate<'static>> {
    let value = operand.to_f64();
    (value.is_finite() && operand.compare(Number::Double(value)).is_eq()).then(|| {
        let wanted = match comparison {
            Comparison::Eq => value..=value,
            Comparison::Lt => f64::NEG_INFINITY..=value.next_down(),
            Comparison::Lte => f64::NEG_INFINITY..=value,
            Comparison::Gt => value.next_up()..=f64::INFINITY,
            Comparison::Gte => value..=f64::INFINITY,
        };
        Predicate::Doubles(id, wanted)
    })
}

fn equal_codes(column: Column, operand: Value) -> Result<Range<i128>> {
    let (mut low, mut high) = (0, column.dictionary_len());
    while low < high {
        let middle = low + (high - low) / 2;
        match order::compare(column.entry(middle as i64)?, operand) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Greater => high = middle,
            std::cmp::Ordering::Equal => return Ok(middle as i128..middle as i128 + 1),
        }
    }
    Ok(low as i128..low as i128)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn between<T: PartialOrd + Copy>(start: usize, values: &[T], min: T, max: T) -> Mask {
    Mask::test(start, values, |value| (min <= value) & (value <= max))
}

fn within(
    segment: &Segment,
    block: usize,
    columns: [ColumnId; 2],
    region: &Region,
    boxed: bool,
    candidates: Mask,
    effort: &mut Effort,
) -> Result<Mask> {
    let [x, y] = columns.map(|column| segment.column(column));
    let [(x_min, x_max), (y_min, y_max)] = [x, y].map(|column| column.bounds_f64(block));
    match region.overlap(&Rect { min: Point { x: x_min, y: y_min }, max: Point { x: x_max, y: y_max } }) {
        Overlap::Outside => return Ok(Mask::NONE),
        Overlap::Inside if !x.has_nan(block) && !y.has_nan(block) => return Ok(candidates),
        _ => {}
    }
    let boxes = boxed.then(|| segment.run_boxes(block)).transpose()?;
    let mut passed = Mask::NONE;
    for (run, bits) in candidates.runs() {
        let overlap = boxes.as_ref().and_then(|boxes| boxes.get(run)).map(|rect| region.overlap(&rect));
        let inside = match overlap.unwrap_or(Overlap::Partial) {
            Overlap::Outside => 0,
            Overlap::Inside => bits,
            Overlap::Partial => {
                effort.values(RUN_ROWS / 8);
                let [xs, ys] = decode_run(segment, block, run, columns)?;
                contained(region, &xs, &ys)
            }
        };
        passed.insert_run(run, bits & inside);
    }
    Ok(passed)
}

/// The coordinates of one run. A short last run is padded with zeros.
#[inline]
pub(super) fn decode_run(
    segment: &Segment,
    block: usize,
    run: usize,
    columns: [ColumnId; 2],
) -> Result<[[f64; RUN_ROWS]; 2]> {
    let start = block * BLOCK_ROWS + run * RUN_ROWS;
    let rows = start..segment.rows().min(start + RUN_ROWS);
    let mut coordinates = [[0.0; RUN_ROWS]; 2];
    for (column, out) in columns.into_iter().zip(&mut coordinates) {
        segment.column(column).decode_f64(rows.clone(), &mut out[..rows.len()])?;
    }
    Ok(coordinates)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn contained(region: &Region, xs: &[f64; RUN_ROWS], ys: &[f64; RUN_ROWS]) -> u32 {
    let point = |at: usize| Point { x: xs[at], y: ys[at] };
    match region {
        Region::Box(rect) => (0..RUN_ROWS).fold(0, |bits, at| bits | u32::from(rect.contains(point(at))) << at),
        _ => (0..RUN_ROWS).fold(0, |bits, at| bits | u32::from(region.contains(point(at))) << at),
    }
}
