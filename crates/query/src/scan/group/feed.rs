//! How an accumulator is fed from the kernel's results.

use hashbrown::HashSet;
use stipple_document::{Kind, Path, Result, ValueBuf};
use stipple_store::{ColumnId, Encoding};

use super::key::{ID_PIECES, KeyPart};
use super::position_in;
use crate::group::{Accumulator, GroupField, State};
use crate::scan::fold::{Cell, Fold, Folded, Inputs};
use crate::scan::program::{Register, Step};
use crate::scan::reduce::Rows;
use crate::scan::typed::{Compiler, Scalar, Typed};
use crate::sort::SortField;
use crate::{Expr, Pace, Sort};

/// Each `usize` is a position among the group's cells, its lists or the parts of its key.
#[derive(Clone, PartialEq)]
pub enum Feed {
    Nothing,
    /// Adds this integer for each row.
    Count {
        each: i64,
        long: bool,
    },
    /// Offers this value, which may be missing, once for all the rows.
    Fixed(Option<ValueBuf>),
    Cell(usize, Scalar),
    /// Offers the values in a list.
    Values(usize, Scalar),
    /// Offers a column's values at the rows in a list.
    Stored(usize, ColumnId),
    /// Evaluates the argument for the documents at the rows in a list.
    Documents(usize),
    /// The same, for only those rows whose rank, which is in the other list, is among the least or the greatest.
    Extremes {
        /// The sort fields before the rank. Rows share a list only if they agree on these.
        settled: Vec<KeyPart>,
        rows: usize,
        ranks: usize,
        /// Ranks of different types do not compare as their doubles do, so they must not share a list.
        rank_type: Option<Scalar>,
        greatest: bool,
    },
    /// The kernel's key has one more part, which says which branch a group's rows took.
    Choice(usize, Box<[Feed; 2]>),
}

impl Feed {
    pub fn compile(field: &GroupField, compiler: &mut Compiler, inputs: &mut Inputs) -> Option<Feed> {
        let GroupField { accumulator, argument, .. } = field;
        let mut rows = |compiler: &mut Compiler| {
            compiler.is_local = true;
            position_in(&mut inputs.lists, compiler.program.step(Step::Row))
        };
        if let Expr::Ranked(sort, inner) = argument {
            let (rows, settled) = (rows(compiler), settled_fields(sort, compiler, inputs));
            let (path, descending) = sort.key_fields().nth(settled.len())?;
            let (rank, rank_type) = rank_of(path, compiler).filter(|_| only_copies(inner))?;
            let greatest = descending != accumulator.keeps_last_ranks();
            return Some(Feed::Extremes {
                settled,
                rows,
                ranks: position_in(&mut inputs.lists, rank),
                rank_type,
                greatest,
            });
        }
        if let Some(column) = compiler.wide_column(argument) {
            return Some(Feed::Stored(rows(compiler), column));
        }
        match compiler.compile(argument) {
            Some(typed) => Feed::of(accumulator, typed, compiler, inputs),
            None if matches!(accumulator, Accumulator::First | Accumulator::Last) && only_copies(argument) => {
                Some(Feed::Documents(rows(compiler)))
            }
            None => None,
        }
    }

    fn of(accumulator: &Accumulator, typed: Typed, compiler: &mut Compiler, inputs: &mut Inputs) -> Option<Feed> {
        use Accumulator::*;
        let is_number = match &typed {
            Typed::Fixed(value) => value.as_ref().is_some_and(|value| value.as_value().kind.is_number()),
            Typed::Varying(_, scalar) => scalar.is_number(),
            Typed::Choice(condition, branches) => {
                let [chosen, otherwise] = branches.clone().map(|typed| Feed::of(accumulator, typed, compiler, inputs));
                return Some(Feed::Choice(position_in(&mut inputs.keys, *condition), Box::new([chosen?, otherwise?])));
            }
        };
        let fold = match (accumulator, &typed) {
            (ConcatArrays | SetUnion | MergeObjects, _) => return None,
            (Sum | Avg | StdDevPop | StdDevSamp | Quantiles(_), _) if !is_number => return Some(Feed::Nothing),
            (Push, Typed::Fixed(None)) => return Some(Feed::Nothing),
            (Min | Max | First | Last | AddToSet, Typed::Fixed(value)) => return Some(Feed::Fixed(value.clone())),
            (Sum | Avg, Typed::Fixed(Some(value)))
                if let kind @ (Kind::Int32 | Kind::Int64) = value.as_value().kind =>
            {
                return Some(Feed::Count { each: value.as_value().to_i64()?, long: kind == Kind::Int64 });
            }
            (Sum | Avg, _) => Some(Fold::Sum),
            (Min, _) => Some(Fold::Min),
            (Max, _) => Some(Fold::Max),
            (First | Last | Push | AddToSet | StdDevPop | StdDevSamp | Select(_) | Quantiles(_), _) => None,
            (Earliest | Latest, _) => unreachable!("a ranked argument has no type"),
        };
        let operand @ (register, scalar) = compiler.operand(&typed)?;
        if fold == Some(Fold::Max) {
            compiler.refuse_nan(operand);
        }
        Some(match fold {
            Some(fold) => Feed::Cell(position_in(&mut inputs.folds, (fold, register)), scalar),
            None => Feed::Values(position_in(&mut inputs.lists, register), scalar),
        })
    }

    pub fn apply(&self, field: &GroupField, state: &mut State, stored: &mut Rows, group: &Folded) -> Result<()> {
        let (rows, segment) = (group.rows, stored.segment);
        let offered = |list: usize| match (&field.accumulator, group.lists[list]) {
            (Accumulator::First, all) => &all[..1],
            (Accumulator::Last, all) => &all[all.len() - 1..],
            (_, all) => all,
        };
        let offer =
            |state: &mut State, scalar: Scalar, number| state.add(Some(scalar.value(segment, number)?.as_value()));
        let mut evaluate =
            |state: &mut State, row: f64| state.add(field.argument.evaluate(stored.document(row as u32)?)?.value());
        match (self, state.sum_mut()) {
            (Feed::Nothing, _) => {}
            (Feed::Count { each, long }, sum) => {
                sum.expect("only sums count").add_integers(i128::from(*each) * i128::from(rows), rows, *long);
            }
            (Feed::Fixed(value), _) => state.add(value.as_ref().map(ValueBuf::as_value))?,
            (&Feed::Cell(cell, Scalar::Double), Some(sum)) => {
                let Cell { value, lost } = group.cells[cell];
                sum.add_doubles(value, rows);
                sum.add_doubles(if value.is_finite() { lost } else { 0.0 }, 0);
            }
            (&Feed::Cell(cell, scalar), Some(sum)) => {
                let Cell { value, lost } = group.cells[cell];
                sum.add_integers(value as i128 + lost as i128, rows, scalar == Scalar::Int64);
            }
            (&Feed::Cell(cell, scalar), None) => offer(state, scalar, group.cells[cell].value)?,
            (&Feed::Values(list, scalar), _) => match (state, offered(list)) {
                (State::Deviation { moments, .. }, numbers) => moments.add_all(numbers),
                (State::Quantiles(digest), numbers) => numbers.iter().for_each(|&number| digest.add(number, 1.0)),
                (state @ State::Set { .. }, numbers) if numbers.len() > SIFTED_VALUES_MIN => {
                    let mut seen = HashSet::new();
                    let mut new = numbers.iter().filter(|number| seen.insert(number.to_bits()));
                    new.try_for_each(|&number| offer(state, scalar, number))?
                }
                (state, numbers) => numbers.iter().try_for_each(|&number| offer(state, scalar, number))?,
            },
            (&Feed::Stored(list, column), _) => {
                let column = segment.column(column);
                for &row in offered(list) {
                    state.add(Some(column.value(row as usize, &mut [0; 12])?))?;
                }
            }
            (&Feed::Documents(list), _) => evaluate(state, offered(list)[0])?,
            (&Feed::Extremes { rows, ranks, greatest, .. }, _) => {
                let (rows, ranks, mut pace) = (group.lists[rows], group.lists[ranks], Pace::default());
                let directed = |rank: f64| if greatest { -rank } else { rank };
                let worst_kept = match &*state {
                    State::Selected(selected) if selected.limit() > 1 => {
                        let mut all: Vec<f64> = ranks.iter().copied().map(directed).collect();
                        *all.select_nth_unstable_by(selected.limit().min(ranks.len()) - 1, f64::total_cmp).1
                    }
                    _ => ranks.iter().copied().map(directed).fold(f64::INFINITY, f64::min),
                };
                for (&row, _) in rows.iter().zip(ranks).filter(|(_, rank)| directed(**rank) <= worst_kept) {
                    pace.step(0)?;
                    evaluate(state, row)?;
                }
            }
            (Feed::Choice(part, branches), _) => {
                branches[usize::from(group.key[*part] == 0.0)].apply(field, state, stored, group)?
            }
        }
        Ok(())
    }
}

/// The first fields of a sort, for as long as the kernel's key decides them. A sort before a group often starts with
/// the group's own key, by which all its rows tie.
fn settled_fields(sort: &Sort, compiler: &mut Compiler, inputs: &mut Inputs) -> Vec<KeyPart> {
    let key_width = inputs.keys.len();
    let settle = |field: &SortField| {
        KeyPart::compile(&Expr::Field(field.path.clone()), compiler, inputs).filter(|_| inputs.keys.len() == key_width)
    };
    let settled = sort.fields.iter().map_while(settle).collect();
    inputs.keys.truncate(key_width);
    settled
}

/// Numbers that never fall as the field rises, and their type. An ObjectId gives its second, and no type.
fn rank_of(path: &str, compiler: &mut Compiler) -> Option<(Register, Option<Scalar>)> {
    let field = Expr::Field(Path::new(path));
    let holds_ids = |column: &ColumnId| compiler.segment.column(*column).encoding() == Encoding::ObjectId;
    if let Some(column) = compiler.wide_column(&field).filter(holds_ids) {
        return Some((compiler.program.step(Step::Piece(column, ID_PIECES[0])), None));
    }
    let typed = compiler.compile(&field)?;
    let rank @ (register, scalar) = compiler.operand(&typed)?;
    compiler.refuse_nan(rank);
    Some((register, Some(scalar)))
}

/// Past this many, repeats are dropped while they are still doubles.
const SIFTED_VALUES_MIN: usize = 16;

/// Such an expression is refused for no type of value, so it need not be evaluated where its value is not kept.
pub fn only_copies(expr: &Expr) -> bool {
    let mut calls = 0;
    expr.visit(&mut |inner| calls += usize::from(matches!(inner, Expr::Call(..))));
    calls == 0
}
