//! Expressions compiled for one shape, where the type of every field is known.
//!
//! Integers are carried in doubles, with checks that they stay exact and keep their type. A block that fails a check,
//! like an expression that does not compile, goes to the general evaluator.

use stipple_document::{Kind, Result, Value, ValueBuf};
use stipple_store::{ColumnId, Encoding, Resolved, Segment, Shape};

use super::program::{Binary, Check, Program, Register, Step, Unary};
use crate::Expr;
use crate::expr::Operator;

/// Every integer of smaller magnitude is a double, and no larger one rounds to less.
const EXACT_MAX: f64 = ((1u64 << 53) - 1) as f64;

#[derive(Clone, PartialEq)]
pub(super) enum Typed {
    /// The same for every row. `None` is missing.
    Fixed(Option<ValueBuf>),
    Varying(Register, Scalar),
}

/// What the doubles in a register stand for. They sort as the values do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Int32,
    Int64,
    Double,
    Date,
    Bool,
    /// Codes in this column's dictionary.
    Text(ColumnId),
}

impl Scalar {
    pub fn value(self, segment: &Segment, number: f64) -> Result<ValueBuf> {
        Ok(match self {
            Scalar::Int32 => (number as i32).into(),
            Scalar::Int64 => (number as i64).into(),
            Scalar::Double => number.into(),
            Scalar::Date => ValueBuf::date(number as i64),
            Scalar::Bool => (number != 0.0).into(),
            Scalar::Text(column) => segment.column(column).entry(number as i64)?.to_buf(),
        })
    }

    pub fn is_number(self) -> bool {
        matches!(self, Scalar::Int32 | Scalar::Int64 | Scalar::Double)
    }

    fn wider(self, other: Scalar) -> Scalar {
        [Scalar::Double, Scalar::Int64].into_iter().find(|&wide| self == wide || other == wide).unwrap_or(Scalar::Int32)
    }
}

pub(super) struct Compiler<'a> {
    pub segment: &'a Segment,
    pub shape: &'a Shape,
    pub program: Program,
}

type Operand = (Register, Scalar);

impl Compiler<'_> {
    pub fn compile(&mut self, expr: &Expr) -> Option<Typed> {
        match expr {
            Expr::Literal(value) => Some(Typed::Fixed(Some(value.clone()))),
            Expr::Field(path) => match self.shape.resolve(path.as_str()) {
                Resolved::Missing => Some(Typed::Fixed(None)),
                Resolved::Column(column) => self.load(column),
                _ => None,
            },
            Expr::Call(Operator::ArrayElemAt, arguments) => {
                let [Expr::Field(path), Expr::Literal(position)] = &arguments[..] else { return None };
                let Resolved::Array(members) = self.shape.resolve(path.as_str()) else { return None };
                self.load(*members.get(usize::try_from(position.as_value().to_i64()?).ok()?)?)
            }
            Expr::Call(Operator::IfNull, arguments) => {
                let (last, earlier) = arguments.split_last()?;
                for argument in earlier {
                    match self.compile(argument)? {
                        Typed::Fixed(None) => {}
                        Typed::Fixed(Some(value)) if matches!(value.as_value().kind, Kind::Null | Kind::Undefined) => {}
                        present => return Some(present),
                    }
                }
                self.compile(last)
            }
            Expr::Call(operator, arguments) => {
                let operands: Vec<Operand> =
                    arguments.iter().map(|argument| self.number(argument)).collect::<Option<_>>()?;
                let (register, scalar) = self.arithmetic(*operator, &operands)?;
                Some(Typed::Varying(register, scalar))
            }
            _ => None,
        }
    }

    fn load(&mut self, id: ColumnId) -> Option<Typed> {
        let column = self.segment.column(id);
        let scalar = match (column.kind(), column.encoding()) {
            (kind, Encoding::Constant) => return Some(Typed::Fixed(Some(Value::new(kind, &[]).to_buf()))),
            (Kind::Int32, _) => Scalar::Int32,
            (Kind::Int64, _) => Scalar::Int64,
            (Kind::Double, _) => Scalar::Double,
            (Kind::Date, _) => Scalar::Date,
            (Kind::Bool, _) => Scalar::Bool,
            (_, Encoding::Text) => Scalar::Text(id),
            _ => return None,
        };
        let register = self.program.step(Step::Load(id));
        if matches!(scalar, Scalar::Int64 | Scalar::Date) {
            self.program.check(register, Check::Within(-EXACT_MAX, EXACT_MAX));
        }
        Some(Typed::Varying(register, scalar))
    }

    pub fn number(&mut self, expr: &Expr) -> Option<Operand> {
        match self.compile(expr)? {
            Typed::Varying(register, scalar) => scalar.is_number().then_some((register, scalar)),
            Typed::Fixed(value) => {
                let value = value?;
                let number = value.as_value().to_f64()?;
                let scalar = match value.as_value().kind {
                    Kind::Int32 => Scalar::Int32,
                    Kind::Int64 if number.abs() <= EXACT_MAX => Scalar::Int64,
                    Kind::Double => Scalar::Double,
                    _ => return None,
                };
                Some((self.program.constant(number), scalar))
            }
        }
    }

    fn arithmetic(&mut self, operator: Operator, operands: &[Operand]) -> Option<Operand> {
        Some(match (operator, operands) {
            (Operator::Add, _) => {
                let zero = (self.program.constant(0.0), Scalar::Int32);
                operands.iter().fold(zero, |total, &operand| self.widening(Binary::Add, total, operand))
            }
            (Operator::Multiply, &[first, ref rest @ ..]) => {
                rest.iter().fold(first, |product, &operand| self.widening(Binary::Multiply, product, operand))
            }
            (Operator::Subtract, &[left, right]) => self.widening(Binary::Subtract, left, right),
            (Operator::Mod, &[left, right]) => {
                self.program.check(right.0, Check::NonZero);
                self.widening(Binary::Remainder, left, right)
            }
            (Operator::Divide, &[(left, _), (right, _)]) => {
                self.program.check(right, Check::NonZero);
                (self.program.step(Step::Binary(Binary::Divide, left, right)), Scalar::Double)
            }
            (Operator::Floor, &[operand]) => self.unary(Unary::Floor, operand),
            (Operator::Ceil, &[operand]) => self.unary(Unary::Ceil, operand),
            (Operator::Trunc, &[operand]) => self.unary(Unary::Trunc, operand),
            (Operator::Abs, &[operand]) => self.unary(Unary::Abs, operand),
            (Operator::Sqrt, &[(operand, _)]) => {
                self.program.check(operand, Check::Within(0.0, f64::INFINITY));
                self.unary(Unary::Sqrt, (operand, Scalar::Double))
            }
            _ => return None,
        })
    }

    fn unary(&mut self, operator: Unary, (operand, scalar): Operand) -> Operand {
        let result = self.program.step(Step::Unary(operator, operand));
        self.keep_type(result, scalar)
    }

    fn widening(&mut self, operator: Binary, left: Operand, right: Operand) -> Operand {
        let (mut result, scalar) = (self.program.step(Step::Binary(operator, left.0, right.0)), left.1.wider(right.1));
        if scalar != Scalar::Double && matches!(operator, Binary::Multiply | Binary::Remainder) {
            // Integers have no -0.
            let zero = self.program.constant(0.0);
            result = self.program.step(Step::Binary(Binary::Add, result, zero));
        }
        self.keep_type(result, scalar)
    }

    fn keep_type(&mut self, result: Register, scalar: Scalar) -> Operand {
        match scalar {
            Scalar::Int32 => self.program.check(result, Check::Within(i32::MIN.into(), i32::MAX.into())),
            Scalar::Int64 => self.program.check(result, Check::Within(-EXACT_MAX, EXACT_MAX)),
            _ => {}
        }
        (result, scalar)
    }
}
