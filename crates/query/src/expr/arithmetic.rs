//! Arithmetic. A result has the widest type of its operands, in the order int, long, double, decimal. It widens further
//! when it would overflow: int to long, then long to double. Null or a missing operand gives null.

use stipple_document::{Code, Error, Kind, Number, Result, Value, ValueBuf, bail};

use super::{Call, Computed};
use crate::decimal::{Decimal, Rounding};

/// An operation that stays in integers while its operands are integers.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    on_integers: fn(i64, i64) -> Option<i64>,
    on_doubles: fn(f64, f64) -> f64,
    on_decimals: fn(Decimal, Decimal) -> Decimal,
}

impl Operation {
    pub const ADD: Operation =
        Operation { on_integers: i64::checked_add, on_doubles: |a, b| a + b, on_decimals: |a, b| a + b };
    pub const MULTIPLY: Operation =
        Operation { on_integers: i64::checked_mul, on_doubles: |a, b| a * b, on_decimals: |a, b| a * b };
    pub const SUBTRACT: Operation =
        Operation { on_integers: i64::checked_sub, on_doubles: |a, b| a - b, on_decimals: |a, b| a - b };
    pub const DIVIDE: Operation =
        Operation { on_integers: |_, _| None, on_doubles: |a, b| a / b, on_decimals: |a, b| a / b };
    const REMAINDER: Operation =
        Operation { on_integers: |a, b| Some(a.wrapping_rem(b)), on_doubles: |a, b| a % b, on_decimals: |a, b| a % b };
    const POWER: Operation = Operation { on_integers: integer_power, on_doubles: f64::powf, on_decimals: Decimal::pow };
    const ANGLE: Operation =
        Operation { on_integers: |_, _| None, on_doubles: f64::atan2, on_decimals: Decimal::atan2 };

    /// Nothing if two integers overflow a long.
    #[inline]
    pub fn checked(self, left: Number, right: Number) -> Option<Number> {
        Some(match (integer(left), integer(right)) {
            (Some(first), Some(second)) => {
                narrowed((self.on_integers)(first, second)?, is_long(left) || is_long(right))
            }
            _ if is_decimal(left) || is_decimal(right) => (self.on_decimals)(left.into(), right.into()).into(),
            _ => Number::Double((self.on_doubles)(left.to_f64(), right.to_f64())),
        })
    }

    #[inline]
    pub fn widening(self, left: Number, right: Number) -> Number {
        self.checked(left, right).unwrap_or_else(|| Number::Double((self.on_doubles)(left.to_f64(), right.to_f64())))
    }
}

#[inline]
pub(super) fn integer(number: Number) -> Option<i64> {
    match number {
        Number::Int32(value) => Some(value.into()),
        Number::Int64(value) => Some(value),
        _ => None,
    }
}

pub(super) fn is_long(number: Number) -> bool {
    matches!(number, Number::Int64(_))
}

pub(super) fn is_decimal(number: Number) -> bool {
    matches!(number, Number::Decimal(_))
}

#[inline]
fn is_zero(number: Number) -> bool {
    if is_decimal(number) { Decimal::from(number).is_zero() } else { number.to_f64() == 0.0 }
}

/// An int if it fits in one and no operand was a long.
pub(crate) fn narrowed(value: i64, long: bool) -> Number {
    i32::try_from(value).ok().filter(|_| !long).map_or(Number::Int64(value), Number::Int32)
}

fn integer_power(base: i64, exponent: i64) -> Option<i64> {
    match base {
        1 | -1 => Some(if exponent % 2 == 0 { 1 } else { base }),
        0 => Some(i64::from(exponent == 0)),
        _ => base.checked_pow(u32::try_from(exponent).ok()?),
    }
}

/// Each operator has its own `code` for an operand that is no number.
#[inline]
pub(super) fn number(call: Call, value: Value, code: i32) -> Result<Number> {
    let refusal = || Error::new(Code(code), format!("{} takes only numbers, not {}", call.name(), value.kind.name()));
    value.as_number().ok_or_else(refusal)
}

#[inline]
pub(super) fn binary<'a, T: Into<ValueBuf>>(
    call: Call<'a>,
    apply: impl Fn(Value, Value) -> Result<T>,
) -> Result<Computed<'a>> {
    match (call.argument(0)?.present(), call.argument(1)?.present()) {
        (Some(left), Some(right)) => apply(left, right).map(Computed::owned),
        _ => Ok(Computed::NULL),
    }
}

#[inline]
pub(super) fn unary<'a>(call: Call<'a>, apply: impl Fn(Number) -> Result<Number>) -> Result<Computed<'a>> {
    match call.argument(0)?.present() {
        Some(value) => apply(number(call, value, 28765)?).map(Computed::from),
        None => Ok(Computed::NULL),
    }
}

/// Every integer of smaller magnitude is a double, and no larger one rounds to less.
pub(crate) const EXACT_MAX: f64 = ((1u64 << 53) - 1) as f64;

/// Missing unless it is a finite number. A decimal becomes a double.
pub(super) fn finite(call: Call<'_>) -> Result<Computed<'_>> {
    let argument = call.argument(0)?;
    Ok(match argument.or_null().to_f64().filter(|number| number.is_finite()) {
        Some(number) if argument.or_null().kind == Kind::Decimal => Computed::owned(number),
        Some(_) => argument,
        None => Computed::Missing,
    })
}

/// Rounds down to a long.
pub(super) fn cell_number(cells: Number) -> Result<Number> {
    match cells.to_f64().floor() {
        whole if whole.abs() <= EXACT_MAX => Ok(Number::Int64(whole as i64)),
        whole => bail!(Overflow, "'cell' of $grid is too small: a point lies {whole:e} cells from the origin"),
    }
}

const TYPE_MISMATCH: i32 = Code::TypeMismatch.0;

/// Once there is a date, each further number is rounded and added to it.
pub(super) fn add(call: Call<'_>) -> Result<Computed<'_>> {
    let (mut total, mut date, mut long) = (Number::Int32(0), None, false);
    for argument in call.each() {
        let argument = argument?;
        let Some(value) = argument.present() else { return Ok(Computed::NULL) };
        match (date, value.as_date()) {
            (Some(_), Some(_)) => bail!(16612, "$add can take only one date"),
            (None, Some(given)) => date = Some(shifted(given, Operation::ADD, total)?),
            (Some(held), None) => date = Some(shifted(held, Operation::ADD, number(call, value, TYPE_MISMATCH)?)?),
            (None, None) => total = Operation::ADD.widening(total, number(call, value, TYPE_MISMATCH)?),
        }
        long |= value.kind == Kind::Int64;
    }
    Ok(match date {
        Some(milliseconds) => Computed::Owned(ValueBuf::date(milliseconds)),
        None => integer(total).map_or(total, |total| narrowed(total, long)).into(),
    })
}

fn shifted(date: i64, operation: Operation, by: Number) -> Result<i64> {
    let milliseconds = match by {
        Number::Double(value) => Number::Double(value.round()).to_i64(),
        Number::Decimal(_) => Decimal::from(by).to_i64(Rounding::Nearest),
        _ => integer(by),
    };
    match milliseconds.and_then(|milliseconds| (operation.on_integers)(date, milliseconds)) {
        Some(date) => Ok(date),
        None => bail!(Overflow, "the date overflows"),
    }
}

pub(super) fn subtract(call: Call<'_>) -> Result<Computed<'_>> {
    let number = |value: Value| number(call, value, TYPE_MISMATCH);
    binary(call, |left, right| match (left.as_date(), right.as_date()) {
        (Some(later), Some(earlier)) => Ok(later.wrapping_sub(earlier).into()),
        (Some(date), None) => shifted(date, Operation::SUBTRACT, number(right)?).map(ValueBuf::date),
        (None, _) => Ok(Operation::SUBTRACT.widening(number(left)?, number(right)?).into()),
    })
}

/// A product that is a double was computed in doubles from the start.
pub(super) fn multiply(call: Call<'_>) -> Result<Computed<'_>> {
    let (mut product, mut in_doubles, mut long) = (Number::Int32(1), 1.0, false);
    for argument in call.each() {
        let argument = argument?;
        let Some(value) = argument.present() else { return Ok(Computed::NULL) };
        let factor = number(call, value, TYPE_MISMATCH)?;
        product = Operation::MULTIPLY.widening(product, factor);
        in_doubles *= if is_decimal(product) { 1.0 } else { factor.to_f64() };
        if let Number::Double(double) = &mut product {
            *double = in_doubles;
        }
        long |= value.kind == Kind::Int64;
    }
    Ok(integer(product).map_or(product, |product| narrowed(product, long)).into())
}

const DIVIDED_BY_ZERO: &str = "cannot $divide by zero";

pub(super) fn divide(call: Call<'_>) -> Result<Computed<'_>> {
    binary(call, |left, right| match (number(call, left, TYPE_MISMATCH)?, number(call, right, TYPE_MISMATCH)?) {
        (_, divisor) if is_zero(divisor) => bail!(BadValue, "{DIVIDED_BY_ZERO}"),
        (dividend, divisor) => Ok(Operation::DIVIDE.widening(dividend, divisor)),
    })
}

pub(super) fn remainder(call: Call<'_>) -> Result<Computed<'_>> {
    binary(call, |left, right| match (number(call, left, 16611)?, number(call, right, 16611)?) {
        (dividend, divisor) if !is_zero(divisor) => Ok(Operation::REMAINDER.widening(dividend, divisor)),
        (dividend, divisor) if is_decimal(dividend) || is_decimal(divisor) => bail!(5733415, "cannot $mod by zero"),
        _ => bail!(16610, "cannot $mod by zero"),
    })
}

/// In a `$group`, MongoDB has other codes for a divisor of zero.
#[cold]
pub(crate) fn in_group(mut error: Error) -> Error {
    match error.code {
        Code::BadValue if error.message == DIVIDED_BY_ZERO => error.code = Code(4848401),
        Code(16610 | 5733415) => error.code = Code(4848403),
        _ => {}
    }
    error
}

pub(super) fn power(call: Call<'_>) -> Result<Computed<'_>> {
    binary(call, |left, right| {
        let (base, exponent) = (number(call, left, 28762)?, number(call, right, 28763)?);
        let is_negative = || match is_decimal(base) || is_decimal(exponent) {
            true => Decimal::from(exponent).is_negative(),
            false => exponent.to_f64() < 0.0,
        };
        if is_zero(base) && is_negative() {
            bail!(28764, "$pow cannot raise 0 to a negative exponent");
        }
        Ok(Operation::POWER.widening(base, exponent))
    })
}

pub(super) fn angle(call: Call<'_>) -> Result<Computed<'_>> {
    let operand = |position, code| call.argument(position)?.present().map(|it| number(call, it, code)).transpose();
    let Some(y) = operand(0, 51044)? else { return Ok(Computed::NULL) };
    Ok(operand(1, 51045)?.map_or(Computed::NULL, |x| Operation::ANGLE.widening(y, x).into()))
}

pub(super) fn absolute(number: Number) -> Result<Number> {
    match integer(number).map(i64::checked_abs) {
        Some(Some(magnitude)) => Ok(narrowed(magnitude, is_long(number))),
        Some(None) => bail!(28680, "$abs of the least long does not fit in a long"),
        None if is_decimal(number) => Ok(Decimal::from(number).abs().into()),
        None => Ok(Number::Double(number.to_f64().abs())),
    }
}

fn bits(call: Call, operand: Option<Number>) -> Result<i64> {
    match operand.and_then(integer) {
        Some(bits) => Ok(bits),
        None => bail!(TypeMismatch, "{} takes only ints and longs", call.name()),
    }
}

pub(super) fn bitwise(call: Call<'_>, mut result: i64, combine: fn(i64, i64) -> i64) -> Result<Computed<'_>> {
    let mut long = false;
    for argument in call.each() {
        let argument = argument?;
        let Some(value) = argument.present() else { return Ok(Computed::NULL) };
        result = combine(result, bits(call, value.as_number())?);
        long |= value.kind == Kind::Int64;
    }
    Ok(narrowed(result, long).into())
}

pub(super) fn complement(call: Call<'_>) -> Result<Computed<'_>> {
    unary(call, |number| Ok(narrowed(!bits(call, Some(number))?, is_long(number))))
}
