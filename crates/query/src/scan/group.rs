//! `$group` on the group kernel.

use stipple_document::{Kind, Result, Value, ValueBuf, Writer};
use stipple_store::{Segment, Shape, Table};

use super::fold::{Cell, Fold};
use super::mask::Mask;
use super::program::{Check, Program, Register};
use super::reduce::{Folded, Recipe, Reducer, reduce};
use super::scanner::Scanner;
use super::typed::{Compiler, Scalar, Typed};
use super::units::Place;
use crate::group::{Accumulator, GroupField, State};
use crate::pace::long_if;
use crate::spill::{Budget, Grouper};
use crate::{Expr, Filter, GroupSpec};

/// The groups of the matching documents, taken in no particular order.
pub fn group(table: &Table, filter: &Filter, spec: &GroupSpec, budget: &Budget) -> Result<Grouper> {
    let threads = reduce(table, filter, spec, budget)?;
    long_if(threads.len() > 1, budget.workers(), || {
        let mut all = Grouper::new(spec, budget);
        threads.into_iter().try_for_each(|groups| all.merge(groups)).map(|()| all)
    })
}

/// How a group's key is built from the kernel's.
#[derive(PartialEq)]
pub(super) enum KeyPart {
    Fixed(Option<ValueBuf>),
    /// The number at this position in the kernel's key.
    Varying(usize, Scalar),
    Object(Vec<(Box<str>, KeyPart)>),
}

/// How an accumulator is fed from the kernel's results.
#[derive(PartialEq)]
pub(super) enum Feed {
    Nothing,
    /// Adds this integer for each row.
    Count {
        each: i64,
        long: bool,
    },
    /// Offers this value to `$min` or `$max`.
    Fixed(ValueBuf),
    /// Takes the next cell.
    Cell(Scalar),
}

impl Reducer for GroupSpec {
    type Meaning = (KeyPart, Vec<Feed>);
    type Output = Grouper;

    fn start(&self, budget: &Budget) -> Grouper {
        Grouper::new(self, budget)
    }

    fn compile(&self, segment: &Segment, shape: &Shape) -> Option<Recipe<Self::Meaning>> {
        let mut compiler = Compiler { segment, shape, program: Program::default() };
        let (mut keys, mut folds) = (Vec::new(), Vec::new());
        let key = KeyPart::compile(&self.key, &mut compiler, &mut keys)?;
        let feeds =
            self.fields.iter().map(|field| Feed::compile(field, &mut compiler, &mut folds)).collect::<Option<_>>()?;
        Some(Recipe { program: compiler.program, condition: None, keys, folds, meaning: (key, feeds) })
    }

    fn group(
        &self,
        groups: &mut Grouper,
        segment: &Segment,
        (key, feeds): &Self::Meaning,
        group: Folded,
    ) -> Result<()> {
        let key = key.build(segment, group.key)?.unwrap_or(ValueBuf::NULL);
        let mut cells = group.cells.iter().copied();
        let apply = |state: &mut State, feed: &Feed| feed.apply(state, segment, group.rows, &mut cells);
        groups.update(|groups| groups.update(key.as_value(), feeds, apply))
    }

    fn leftover(&self, groups: &mut Grouper, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        scanner.visit_documents(place, &mask, |_, doc| groups.update(|groups| groups.add(self, doc)))
    }
}

impl KeyPart {
    fn compile(expr: &Expr, compiler: &mut Compiler, keys: &mut Vec<Register>) -> Option<KeyPart> {
        if let Expr::Object(fields) = expr {
            let parts = fields.iter().map(|(name, expr)| Some((name.clone(), KeyPart::compile(expr, compiler, keys)?)));
            return parts.collect::<Option<_>>().map(KeyPart::Object);
        }
        Some(match compiler.compile(expr)? {
            Typed::Fixed(value) => KeyPart::Fixed(value),
            Typed::Varying(register, scalar) => {
                keys.push(register);
                KeyPart::Varying(keys.len() - 1, scalar)
            }
        })
    }

    fn build(&self, segment: &Segment, key: &[f64]) -> Result<Option<ValueBuf>> {
        Ok(match self {
            KeyPart::Fixed(value) => value.clone(),
            KeyPart::Varying(position, scalar) => Some(scalar.value(segment, key[*position])?),
            KeyPart::Object(parts) => {
                let mut object = Writer::new();
                for (name, part) in parts {
                    if let Some(value) = part.build(segment, key)? {
                        crate::check_built_bytes(object.put(&**name, value).written_bytes())?;
                    }
                }
                Some(object.finish().into())
            }
        })
    }
}

impl Feed {
    fn compile(field: &GroupField, compiler: &mut Compiler, folds: &mut Vec<(Fold, Register)>) -> Option<Feed> {
        let fold = match field.accumulator {
            Accumulator::Sum | Accumulator::Avg => Fold::Sum,
            Accumulator::Min => Fold::Min,
            Accumulator::Max => Fold::Max,
            _ => return None,
        };
        let (register, scalar) = match (fold, compiler.compile(&field.argument)?) {
            (_, Typed::Fixed(None)) => return Some(Feed::Nothing),
            (Fold::Sum, Typed::Fixed(Some(value))) => match value.as_value() {
                whole @ Value { kind: kind @ (Kind::Int32 | Kind::Int64), .. } => {
                    return Some(Feed::Count { each: whole.to_i64()?, long: kind == Kind::Int64 });
                }
                other if other.kind.is_number() => compiler.number(&field.argument)?,
                _ => return Some(Feed::Nothing),
            },
            (_, Typed::Fixed(Some(value))) => return Some(Feed::Fixed(value)),
            (Fold::Sum, Typed::Varying(_, scalar)) if !scalar.is_number() => return Some(Feed::Nothing),
            (_, Typed::Varying(register, scalar)) => (register, scalar),
        };
        if fold == Fold::Max && scalar == Scalar::Double {
            // To `$max` NaN is the least number, and the kernel would let it win.
            compiler.program.check(register, Check::Within(f64::NEG_INFINITY, f64::INFINITY));
        }
        folds.push((fold, register));
        Some(Feed::Cell(scalar))
    }

    fn apply(
        &self,
        state: &mut State,
        segment: &Segment,
        rows: u64,
        cells: &mut impl Iterator<Item = Cell>,
    ) -> Result<()> {
        let mut cell = || cells.next().expect("each feed that takes a cell has one");
        match (self, state.sum_mut()) {
            (Feed::Nothing, _) => {}
            (Feed::Count { each, long }, sum) => {
                sum.expect("only sums count").add_integers(i128::from(*each) * i128::from(rows), rows, *long);
            }
            (Feed::Fixed(value), _) => state.add(Some(value.as_value()))?,
            (Feed::Cell(Scalar::Double), Some(sum)) => {
                let Cell { value, lost } = cell();
                sum.add_doubles(value, rows);
                sum.add_doubles(if value.is_finite() { lost } else { 0.0 }, 0);
            }
            (Feed::Cell(scalar), Some(sum)) => {
                let Cell { value, lost } = cell();
                sum.add_integers(value as i128 + lost as i128, rows, *scalar == Scalar::Int64);
            }
            (Feed::Cell(scalar), None) => state.add(Some(scalar.value(segment, cell().value)?.as_value()))?,
        }
        Ok(())
    }
}
