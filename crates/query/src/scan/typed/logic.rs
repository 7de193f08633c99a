//! Comparisons, logic and choices, compiled for one shape.

use std::cmp::Ordering;

use stipple_document::{Kind, Value, ValueBuf, order};

use super::{Compiler, Operand, Scalar, Typed};
use crate::Expr;
use crate::expr::Operator;
use crate::scan::compile::equal_codes;
use crate::scan::program::{Binary, Register, Step, Unary};

/// Whether an ordering satisfies a comparison.
type Test = fn(Ordering) -> bool;

pub fn test_of(operator: Operator) -> Option<Test> {
    Some(match operator {
        Operator::Eq => Ordering::is_eq,
        Operator::Ne => Ordering::is_ne,
        Operator::Lt => Ordering::is_lt,
        Operator::Lte => Ordering::is_le,
        Operator::Gt => Ordering::is_gt,
        Operator::Gte => Ordering::is_ge,
        _ => return None,
    })
}

#[derive(Clone, Copy)]
enum Truth {
    Always(bool),
    /// It holds 0 or 1.
    In(Register),
}

impl From<Truth> for Typed {
    fn from(truth: Truth) -> Typed {
        match truth {
            Truth::Always(outcome) => Typed::Fixed(Some(outcome.into())),
            Truth::In(register) => Typed::Varying(register, Scalar::Bool),
        }
    }
}

/// A missing value ranks with undefined.
fn ranked(value: &Option<ValueBuf>) -> Value<'_> {
    value.as_ref().map_or(Value::new(Kind::Undefined, &[]), ValueBuf::as_value)
}

fn rank(typed: &Typed) -> Option<u8> {
    Some(order::rank(match typed {
        Typed::Fixed(value) => ranked(value).kind,
        Typed::Varying(_, Scalar::Int32 | Scalar::Int64 | Scalar::Double) => Kind::Double,
        Typed::Varying(_, Scalar::Date) => Kind::Date,
        Typed::Varying(_, Scalar::Bool) => Kind::Bool,
        Typed::Varying(_, Scalar::Text(_)) => Kind::String,
        Typed::Choice(..) => return None,
    }))
}

impl Compiler<'_> {
    pub(super) fn compare(&mut self, test: Test, left: &Typed, right: &Typed) -> Option<Typed> {
        let settled = match (left, right) {
            (Typed::Fixed(left), Typed::Fixed(right)) => Some(order::compare(ranked(left), ranked(right))),
            _ => Some(rank(left)?.cmp(&rank(right)?)).filter(|ranks| ranks.is_ne()),
        };
        if let Some(ordering) = settled {
            return Some(Truth::Always(test(ordering)).into());
        }
        let (left, right) = (self.comparable(left, right)?, self.comparable(right, left)?);
        let operator = if test(Ordering::Equal) { Binary::LessOrEqual } else { Binary::Less };
        let mut step = |operator, left, right| self.program.step(Step::Binary(operator, left, right));
        let outcome = match [Ordering::Less, Ordering::Greater].map(test) {
            [true, false] => step(operator, left, right),
            [false, true] => step(operator, right, left),
            [false, false] => step(Binary::Equal, left, right),
            [true, true] => {
                let equal = step(Binary::Equal, left, right);
                self.not(equal)
            }
        };
        Some(Truth::In(outcome).into())
    }

    /// Doubles that compare with those of `other`, which is of the same rank, as the values do.
    fn comparable(&mut self, typed: &Typed, other: &Typed) -> Option<Register> {
        match (typed, other) {
            (Typed::Fixed(Some(text)), &Typed::Varying(_, Scalar::Text(column))) => {
                // The general evaluator reports a dictionary that cannot be read.
                let codes = equal_codes(self.segment.column(column), text.as_value()).ok()?;
                // A string that is not in the dictionary lies between two codes.
                Some(self.program.constant((codes.start + codes.end - 1) as f64 / 2.0))
            }
            (Typed::Varying(_, Scalar::Text(own)), Typed::Varying(_, Scalar::Text(column))) if own != column => None,
            _ => self.operand(typed).inspect(|&operand| self.refuse_nan(operand)).map(|(register, _)| register),
        }
    }

    fn not(&mut self, truth: Register) -> Register {
        self.program.step(Step::Unary(Unary::Not, truth))
    }

    fn truth(&mut self, expr: &Expr) -> Option<Truth> {
        Some(match self.compile(expr)? {
            Typed::Fixed(value) => Truth::Always(ranked(&value).is_truthy()),
            Typed::Varying(register, Scalar::Bool) => Truth::In(register),
            Typed::Varying(_, Scalar::Date | Scalar::Text(_)) => Truth::Always(true),
            Typed::Varying(register, _) => {
                // Unlike JavaScript, MongoDB takes NaN as true.
                let zero = self.program.constant(0.0);
                let is_zero = self.program.step(Step::Binary(Binary::Equal, register, zero));
                Truth::In(self.not(is_zero))
            }
            Typed::Choice(..) => return None,
        })
    }

    pub(super) fn negate(&mut self, expr: &Expr) -> Option<Typed> {
        Some(Typed::from(match self.truth(expr)? {
            Truth::Always(outcome) => Truth::Always(!outcome),
            Truth::In(register) => Truth::In(self.not(register)),
        }))
    }

    /// `$and` or `$or`.
    pub(super) fn connect(&mut self, arguments: &[Expr], operator: Binary) -> Option<Typed> {
        let decisive = operator == Binary::Or;
        let mut all = Truth::Always(!decisive);
        for argument in arguments {
            all = match (all, self.truth(argument)?) {
                (_, Truth::Always(outcome)) if outcome == decisive => return Some(Truth::Always(decisive).into()),
                (only, Truth::Always(_)) | (Truth::Always(_), only) => only,
                (Truth::In(left), Truth::In(right)) => {
                    Truth::In(self.program.step(Step::Binary(operator, left, right)))
                }
            };
        }
        Some(all.into())
    }

    pub(super) fn choose(&mut self, condition: &Expr, chosen: &Expr, otherwise: &Expr) -> Option<Typed> {
        let condition = match self.truth(condition)? {
            Truth::Always(outcome) => return self.compile(if outcome { chosen } else { otherwise }),
            Truth::In(register) => register,
        };
        let opposite = self.not(condition);
        let branches = [self.branch(condition, chosen)?, self.branch(opposite, otherwise)?];
        let operands: [Option<Operand>; 2] = [0, 1].map(|branch| self.operand(&branches[branch]));
        Some(match operands {
            [Some((chosen, scalar)), Some((otherwise, same))] if scalar == same => {
                Typed::Varying(self.program.step(Step::Select(condition, chosen, otherwise)), scalar)
            }
            _ => Typed::Choice(condition, Box::new(branches)),
        })
    }

    fn branch(&mut self, taken: Register, expr: &Expr) -> Option<Typed> {
        let outer = self.guard;
        self.guard = Some(outer.map_or(taken, |outer| self.program.step(Step::Binary(Binary::And, outer, taken))));
        let typed = self.compile(expr);
        self.guard = outer;
        typed
    }
}
