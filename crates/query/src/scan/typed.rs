//! Expressions compiled for one shape, where the type of every field is known.
//!
//! Integers are carried in doubles, with checks that they stay exact and keep their type. A block that fails a check,
//! like an expression that does not compile, goes to the general evaluator.

mod logic;

use stipple_document::{Kind, Result, Value, ValueBuf};
use stipple_store::{ColumnId, Encoding, Resolved, Segment, Shape};

use super::program::{Binary, Check, Function, Program, Register, Step, Unary};
use crate::Expr;
use crate::decimal::Rounding;
use crate::expr::arithmetic::EXACT_MAX;
use crate::expr::date::DateFunction;
use crate::expr::real::Real;
use crate::expr::{Operator, rounding};

#[derive(Clone, PartialEq)]
pub(super) enum Typed {
    /// The same for every row. `None` is missing.
    Fixed(Option<ValueBuf>),
    Varying(Register, Scalar),
    /// The first where the register is 1 and the second where it is 0, when no one type holds both.
    Choice(Register, Box<[Typed; 2]>),
}

impl Typed {
    /// Whether it is always missing, null or undefined.
    fn is_absent(&self) -> bool {
        let is_null = |value: &ValueBuf| value.as_value().is_nullish();
        matches!(self, Typed::Fixed(value) if value.as_ref().is_none_or(is_null))
    }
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
    #[inline]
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

    fn of(kind: Kind) -> Option<Scalar> {
        Some(match kind {
            Kind::Int32 => Scalar::Int32,
            Kind::Int64 => Scalar::Int64,
            Kind::Double => Scalar::Double,
            Kind::Date => Scalar::Date,
            Kind::Bool => Scalar::Bool,
            _ => return None,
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
    /// Whether the results use the segment's dictionaries or row numbers.
    pub is_local: bool,
    /// Inside a branch, the rows that take it.
    guard: Option<Register>,
}

type Operand = (Register, Scalar);

impl<'a> Compiler<'a> {
    pub fn new(segment: &'a Segment, shape: &'a Shape) -> Compiler<'a> {
        Compiler { segment, shape, program: Program::default(), is_local: false, guard: None }
    }

    pub fn compile(&mut self, expr: &Expr) -> Option<Typed> {
        match expr {
            Expr::Literal(value) => Some(Typed::Fixed(Some(value.clone()))),
            Expr::Missing => Some(Typed::Fixed(None)),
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
                        absent if absent.is_absent() => {}
                        Typed::Choice(..) => return None,
                        present => return Some(present),
                    }
                }
                self.compile(last)
            }
            Expr::Call(Operator::Finite, arguments) => match self.compile(&arguments[0])? {
                number @ Typed::Varying(register, scalar) if scalar.is_number() => {
                    if scalar == Scalar::Double {
                        self.check(register, Check::Within(f64::MIN, f64::MAX));
                    }
                    Some(number)
                }
                other => (other.is_absent() || matches!(other, Typed::Varying(..))).then_some(Typed::Fixed(None)),
            },
            Expr::Call(Operator::Cond, arguments) => self.choose(&arguments[0], &arguments[1], &arguments[2]),
            Expr::Call(Operator::And, arguments) => self.connect(arguments, Binary::And),
            Expr::Call(Operator::Or, arguments) => self.connect(arguments, Binary::Or),
            Expr::Call(Operator::Not, arguments) => self.negate(&arguments[0]),
            Expr::Call(operator, arguments)
                if let Some((function, kind, date)) = DateFunction::of(*operator, arguments) =>
            {
                self.of_date(function, kind, date)
            }
            Expr::Call(operator @ (Operator::Round | Operator::Trunc), arguments)
                if let [number, Expr::Literal(places)] = &arguments[..] =>
            {
                self.rounded_to_places(*operator, number, places.as_value())
            }
            Expr::Call(operator, arguments) => {
                let arguments: Vec<Typed> = arguments.iter().map(|it| self.compile(it)).collect::<Option<_>>()?;
                match logic::test_of(*operator) {
                    Some(test) => self.compare(test, &arguments[0], &arguments[1]),
                    None => self.calculate(*operator, &arguments),
                }
            }
            _ => None,
        }
    }

    /// The column that the expression merely names, if doubles cannot carry its values.
    pub fn wide_column(&self, expr: &Expr) -> Option<ColumnId> {
        let id = match expr {
            Expr::Field(path) if let Resolved::Column(id) = self.shape.resolve(path.as_str()) => id,
            Expr::Call(Operator::IfNull, arguments) => return self.wide_column(&arguments[0]),
            _ => return None,
        };
        let column = self.segment.column(id);
        let is_large = |(min, max): (f64, f64)| min < -EXACT_MAX || EXACT_MAX < max;
        let is_wide = match (column.kind(), column.encoding()) {
            (Kind::Timestamp, _) | (_, Encoding::ObjectId | Encoding::Opaque) => true,
            (_, Encoding::Int64) => (0..self.segment.blocks()).any(|block| is_large(column.bounds_f64(block))),
            _ => false,
        };
        is_wide.then_some(id)
    }

    fn load(&mut self, id: ColumnId) -> Option<Typed> {
        let column = self.segment.column(id);
        let scalar = match column.encoding() {
            Encoding::Constant => return Some(Typed::Fixed(Some(Value::new(column.kind(), &[]).to_buf()))),
            Encoding::Text => Scalar::Text(id),
            _ => Scalar::of(column.kind())?,
        };
        self.is_local |= matches!(scalar, Scalar::Text(_));
        let register = self.program.step(Step::Load(id));
        if matches!(scalar, Scalar::Int64 | Scalar::Date) {
            self.keep_type(register, scalar);
        }
        Some(Typed::Varying(register, scalar))
    }

    /// The value in a register, if it has one type that a double can carry.
    pub fn operand(&mut self, typed: &Typed) -> Option<Operand> {
        match typed {
            &Typed::Varying(register, scalar) => Some((register, scalar)),
            Typed::Fixed(Some(value)) => {
                let (value, scalar) = (value.as_value(), Scalar::of(value.as_value().kind)?);
                let number = value.as_date().map(|date| date as f64).or(value.as_bool().map(f64::from));
                let number = number.or(value.to_f64())?;
                (scalar == Scalar::Double || number.abs() <= EXACT_MAX).then(|| (self.program.constant(number), scalar))
            }
            _ => None,
        }
    }

    /// Rows that do not reach this part of the expression pass.
    fn check(&mut self, mut register: Register, check: Check) {
        if let Some(guard) = self.guard {
            let harmless = self.program.constant(1.0);
            register = self.program.step(Step::Select(guard, register, harmless));
        }
        self.program.check(register, check);
    }

    /// For where NaN would have to count as the least number.
    pub fn refuse_nan(&mut self, (register, scalar): Operand) {
        if scalar == Scalar::Double {
            self.check(register, Check::Within(f64::NEG_INFINITY, f64::INFINITY));
        }
    }

    /// A function of a date, which gives a value of this type.
    pub fn of_date(&mut self, function: DateFunction, kind: Kind, date: &Expr) -> Option<Typed> {
        match self.compile(date)? {
            Typed::Varying(dates, Scalar::Date) => {
                let result = self.program.apply(Function::Date(function), dates);
                let (register, scalar) = self.keep_type(result, Scalar::of(kind)?);
                Some(Typed::Varying(register, scalar))
            }
            other => other.is_absent().then_some(Typed::Fixed(Some(ValueBuf::NULL))),
        }
    }

    fn rounded_to_places(&mut self, operator: Operator, number: &Expr, places: Value) -> Option<Typed> {
        let places = rounding::places(operator.name(), places).ok()?;
        let way = if operator == Operator::Round { Rounding::Nearest } else { Rounding::TowardZero };
        match self.compile(number)? {
            Typed::Varying(doubles, Scalar::Double) => {
                Some(Typed::Varying(self.program.apply(Function::Round(places, way), doubles), Scalar::Double))
            }
            whole @ Typed::Varying(_, Scalar::Int32 | Scalar::Int64) if places >= 0 => Some(whole),
            other => other.is_absent().then_some(Typed::Fixed(Some(ValueBuf::NULL))),
        }
    }

    fn calculate(&mut self, operator: Operator, arguments: &[Typed]) -> Option<Typed> {
        use Operator::{Abs, Add, Ceil, CellNumber, Divide, Floor, Mod, Multiply, Round, Subtract, Trunc};
        let present = arguments.iter().filter(|argument| !argument.is_absent());
        let operands: Vec<Operand> = present.map(|argument| self.operand(argument)).collect::<Option<_>>()?;
        let are_numbers = operands.iter().all(|(_, scalar)| scalar.is_number());
        let (register, scalar) = match (operator, &operands[..]) {
            _ if operands.len() < arguments.len() => {
                let keeps_null = matches!(
                    operator,
                    Abs | Add | Ceil | CellNumber | Divide | Floor | Mod | Multiply | Round | Subtract | Trunc
                );
                let is_null = are_numbers && (keeps_null || Real::of(operator).is_some());
                return is_null.then_some(Typed::Fixed(Some(ValueBuf::NULL)));
            }
            (Operator::ToLong, &[(date, Scalar::Date)]) => (date, Scalar::Int64),
            (Subtract, &[(date, Scalar::Date), (less, kind @ (Scalar::Date | Scalar::Int32 | Scalar::Int64))]) => {
                let result = self.program.step(Step::Binary(Binary::Subtract, date, less));
                self.keep_type(result, if kind == Scalar::Date { Scalar::Int64 } else { Scalar::Date })
            }
            _ if are_numbers => self.arithmetic(operator, &operands)?,
            _ => return None,
        };
        Some(Typed::Varying(register, scalar))
    }

    fn arithmetic(&mut self, operator: Operator, operands: &[Operand]) -> Option<Operand> {
        Some(match (operator, operands) {
            (Operator::Add, _) => {
                let zero = (self.program.constant(0.0), Scalar::Int32);
                operands.iter().fold(zero, |total, &operand| self.widening(Binary::Add, total, operand))
            }
            (Operator::Multiply, &[first, ref rest @ ..]) => {
                let product =
                    rest.iter().fold(first, |product, &factor| self.widening(Binary::Multiply, product, factor));
                self.unsigned_zero(product)
            }
            (Operator::Subtract, &[left, right]) => self.widening(Binary::Subtract, left, right),
            (Operator::Mod, &[left, right]) => {
                self.check(right.0, Check::NonZero);
                let rest = self.widening(Binary::Remainder, left, right);
                self.unsigned_zero(rest)
            }
            (Operator::Divide, &[(left, _), (right, _)]) => {
                self.check(right, Check::NonZero);
                (self.program.step(Step::Binary(Binary::Divide, left, right)), Scalar::Double)
            }
            (Operator::Floor, &[operand]) => self.unary(Unary::Floor, operand),
            (Operator::CellNumber, &[(operand, _)]) => self.unary(Unary::Floor, (operand, Scalar::Int64)),
            (Operator::Ceil, &[operand]) => self.unary(Unary::Ceil, operand),
            (Operator::Trunc, &[operand]) => self.unary(Unary::Trunc, operand),
            (Operator::Round, &[operand]) => self.unary(Unary::Round, operand),
            (Operator::Abs, &[operand]) => self.unary(Unary::Abs, operand),
            (Operator::Sqrt, &[(operand, _)]) => {
                self.check(operand, Check::Within(0.0, f64::INFINITY));
                self.unary(Unary::Sqrt, (operand, Scalar::Double))
            }
            (Operator::Pow, &[(base, left), (exponent, right)]) if left.wider(right) == Scalar::Double => {
                let power = self.program.step(Step::Binary(Binary::Power, base, exponent));
                self.finite(power)
            }
            (Operator::Atan2, &[(y, _), (x, _)]) => {
                (self.program.step(Step::Binary(Binary::Angle, y, x)), Scalar::Double)
            }
            (Operator::ToDouble, &[(operand, _)]) => (operand, Scalar::Double),
            (Operator::ToInt | Operator::ToLong, &[(operand, _)]) => {
                // The range is checked before the fraction is cut.
                let scalar = if operator == Operator::ToInt { Scalar::Int32 } else { Scalar::Int64 };
                self.keep_type(operand, scalar);
                let whole = self.unary(Unary::Trunc, (operand, scalar));
                self.unsigned_zero(whole)
            }
            (_, &[(operand, _)]) if Real::of(operator).is_some() => {
                let result = self.program.apply(Function::Real(operator), operand);
                self.finite(result)
            }
            _ => return None,
        })
    }

    fn unary(&mut self, operator: Unary, (operand, scalar): Operand) -> Operand {
        let result = self.program.step(Step::Unary(operator, operand));
        self.keep_type(result, scalar)
    }

    fn widening(&mut self, operator: Binary, left: Operand, right: Operand) -> Operand {
        let result = self.program.step(Step::Binary(operator, left.0, right.0));
        self.keep_type(result, left.1.wider(right.1))
    }

    /// Integers have no -0.
    fn unsigned_zero(&mut self, (register, scalar): Operand) -> Operand {
        if scalar == Scalar::Double {
            return (register, scalar);
        }
        let zero = self.program.constant(0.0);
        (self.program.step(Step::Binary(Binary::Add, register, zero)), scalar)
    }

    /// For a result that is infinite or NaN where its operator might fail.
    fn finite(&mut self, result: Register) -> Operand {
        self.check(result, Check::Within(f64::MIN, f64::MAX));
        (result, Scalar::Double)
    }

    fn keep_type(&mut self, result: Register, scalar: Scalar) -> Operand {
        match scalar {
            Scalar::Int32 => self.check(result, Check::Within(i32::MIN.into(), i32::MAX.into())),
            Scalar::Int64 | Scalar::Date => self.check(result, Check::Within(-EXACT_MAX, EXACT_MAX)),
            _ => {}
        }
        (result, scalar)
    }
}
