//! Arithmetic. A result has the widest type of its operands, and widens further when it would overflow: int to long,
//! then long to double. Null or a missing operand gives null. Decimal128 is refused.

use stipple_document::{Code, Error, Kind, Number, Result, Value, ValueBuf, bail};

use super::{Call, Computed, Operator};

/// An operation that stays in integers while its operands are integers.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    on_integers: fn(i64, i64) -> Option<i64>,
    on_doubles: fn(f64, f64) -> f64,
}

impl Operation {
    pub const ADD: Operation = Operation { on_integers: i64::checked_add, on_doubles: |left, right| left + right };
    pub const MULTIPLY: Operation = Operation { on_integers: i64::checked_mul, on_doubles: |left, right| left * right };
    const SUBTRACT: Operation = Operation { on_integers: i64::checked_sub, on_doubles: |left, right| left - right };
    const REMAINDER: Operation =
        Operation { on_integers: |left, right| Some(left.wrapping_rem(right)), on_doubles: |left, right| left % right };
    const POWER: Operation = Operation { on_integers: integer_power, on_doubles: f64::powf };

    /// Nothing if two integers overflow a long.
    #[inline]
    pub fn checked(self, left: Number, right: Number) -> Option<Number> {
        match (integer(left), integer(right)) {
            (Some(first), Some(second)) => {
                Some(narrowed((self.on_integers)(first, second)?, is_long(left) || is_long(right)))
            }
            _ => Some(Number::Double((self.on_doubles)(left.to_f64(), right.to_f64()))),
        }
    }

    #[inline]
    fn widening(self, left: Number, right: Number) -> Number {
        self.checked(left, right).unwrap_or_else(|| Number::Double((self.on_doubles)(left.to_f64(), right.to_f64())))
    }
}

#[inline]
fn integer(number: Number) -> Option<i64> {
    match number {
        Number::Int32(value) => Some(value.into()),
        Number::Int64(value) => Some(value),
        _ => None,
    }
}

fn is_long(number: Number) -> bool {
    matches!(number, Number::Int64(_))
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

/// The value as a number that arithmetic can take, or nothing if it is no number.
#[inline]
pub(crate) fn operand(value: Value) -> Result<Option<Number>> {
    match value.kind {
        Kind::Decimal => Err(Error::unsupported("arithmetic on Decimal128")),
        _ => Ok(value.as_number()),
    }
}

/// Each operator has its own `code` for an operand that is no number.
#[inline]
fn number(call: Call, value: Value, code: i32) -> Result<Number> {
    let refusal = || Error::new(Code(code), format!("{} takes only numbers, not {}", call.name(), value.kind.name()));
    operand(value)?.ok_or_else(refusal)
}

#[inline]
fn binary<'a, T: Into<ValueBuf>>(call: Call<'a>, apply: impl Fn(Value, Value) -> Result<T>) -> Result<Computed<'a>> {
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

pub(super) fn add(call: Call<'_>) -> Result<Computed<'_>> {
    let (mut total, mut date, mut long) = (Number::Int32(0), None, false);
    for argument in call.each() {
        let argument = argument?;
        let Some(value) = argument.present() else { return Ok(Computed::NULL) };
        match value.as_date() {
            Some(_) if date.is_some() => bail!(16612, "$add can take only one date"),
            Some(milliseconds) => date = Some(milliseconds),
            None => total = Operation::ADD.widening(total, number(call, value, TYPE_MISMATCH)?),
        }
        long |= value.kind == Kind::Int64;
    }
    match date {
        Some(milliseconds) => shifted(milliseconds, Operation::ADD, total).map(Computed::Owned),
        None => Ok(integer(total).map_or(total, |total| narrowed(total, long)).into()),
    }
}

fn shifted(date: i64, operation: Operation, by: Number) -> Result<ValueBuf> {
    let milliseconds = integer(by).or_else(|| Number::Double(by.to_f64().round()).to_i64());
    match milliseconds.and_then(|milliseconds| (operation.on_integers)(date, milliseconds)) {
        Some(date) => Ok(ValueBuf::date(date)),
        None => bail!(Overflow, "the date overflows"),
    }
}

pub(super) fn subtract(call: Call<'_>) -> Result<Computed<'_>> {
    let number = |value: Value| number(call, value, TYPE_MISMATCH);
    binary(call, |left, right| match (left.as_date(), right.as_date()) {
        (Some(later), Some(earlier)) => Ok(later.wrapping_sub(earlier).into()),
        (Some(date), None) => shifted(date, Operation::SUBTRACT, number(right)?),
        (None, _) => Ok(Operation::SUBTRACT.widening(number(left)?, number(right)?).into()),
    })
}

pub(super) fn multiply(call: Call<'_>) -> Result<Computed<'_>> {
    let (mut product, mut long) = (Number::Int32(1), false);
    for argument in call.each() {
        let argument = argument?;
        let Some(value) = argument.present() else { return Ok(Computed::NULL) };
        product = Operation::MULTIPLY.widening(product, number(call, value, TYPE_MISMATCH)?);
        long |= value.kind == Kind::Int64;
    }
    Ok(integer(product).map_or(product, |product| narrowed(product, long)).into())
}

pub(super) fn divide(call: Call<'_>) -> Result<Computed<'_>> {
    binary(call, |left, right| {
        match (number(call, left, TYPE_MISMATCH)?.to_f64(), number(call, right, TYPE_MISMATCH)?.to_f64()) {
            (_, 0.0) => bail!(BadValue, "cannot $divide by zero"),
            (dividend, divisor) => Ok(dividend / divisor),
        }
    })
}

pub(super) fn remainder(call: Call<'_>) -> Result<Computed<'_>> {
    binary(call, |left, right| match (number(call, left, 16611)?, number(call, right, 16611)?) {
        (_, divisor) if divisor.to_f64() == 0.0 => bail!(16610, "cannot $mod by zero"),
        (dividend, divisor) => Ok(Operation::REMAINDER.widening(dividend, divisor)),
    })
}

pub(super) fn power(call: Call<'_>) -> Result<Computed<'_>> {
    binary(call, |left, right| match (number(call, left, 28762)?, number(call, right, 28763)?) {
        (base, exponent) if base.to_f64() == 0.0 && exponent.to_f64() < 0.0 => {
            bail!(28764, "$pow cannot raise 0 to a negative exponent")
        }
        (base, exponent) => Ok(Operation::POWER.widening(base, exponent)),
    })
}

pub(super) fn absolute(number: Number) -> Result<Number> {
    match integer(number).map(i64::checked_abs) {
        Some(Some(magnitude)) => Ok(narrowed(magnitude, is_long(number))),
        Some(None) => bail!(28680, "$abs of the least long does not fit in a long"),
        None => Ok(Number::Double(number.to_f64().abs())),
    }
}

/// `$floor` and `$ceil`, which keep their operand's type.
pub(super) fn whole(call: Call<'_>, function: fn(f64) -> f64) -> Result<Computed<'_>> {
    unary(call, |number| Ok(if let Number::Double(value) = number { Number::Double(function(value)) } else { number }))
}

/// A function of doubles. `refusal` gives the error code for an operand outside its domain.
pub(super) fn real(call: Call<'_>, function: fn(f64) -> f64, refusal: fn(f64) -> Option<i32>) -> Result<Computed<'_>> {
    unary(call, |number| match (number.to_f64(), refusal(number.to_f64())) {
        (value, None) => Ok(Number::Double(function(value))),
        (value, Some(code)) => Err(Error::new(Code(code), format!("{} is not defined for {value}", call.name()))),
    })
}

/// `$round`, whose ties go to the even digit, and `$trunc`.
pub(super) fn round(call: Call<'_>) -> Result<Computed<'_>> {
    let (name, nearest) = (call.name(), call.operator == Operator::Round);
    let Some(value) = call.argument(0)?.present().map(|value| number(call, value, 51081)).transpose()? else {
        return Ok(Computed::NULL);
    };
    let places = if call.arguments.len() == 1 { Computed::owned(0) } else { call.argument(1)? };
    let Some(places) = places.present() else { return Ok(Computed::NULL) };
    let places = match places.to_i64() {
        Some(places @ -20..=100) => places as i32,
        Some(_) => bail!(51083, "the precision of {name} must be from -20 to 100, not {places}"),
        None if places.kind.is_number() => bail!(51082, "the precision of {name} must be whole, not {places}"),
        None => bail!(16004, "the precision of {name} must be a number, not {}", places.kind.name()),
    };
    let Some(whole) = integer(value) else { return Ok(Computed::owned(round_double(value.to_f64(), places, nearest))) };
    let dropped = places.min(0).unsigned_abs();
    match i64::try_from(drop_digits(whole.into(), dropped, nearest) * 10i128.pow(dropped)) {
        Ok(rounded) => Ok(narrowed(rounded, is_long(value)).into()),
        Err(_) => bail!(51080, "{name} of {whole} does not fit in a long"),
    }
}

fn drop_digits(value: i128, digits: u32, nearest: bool) -> i128 {
    let Some(unit) = 10i128.checked_pow(digits) else { return 0 };
    let (kept, twice_rest) = (value / unit, (value % unit).abs() * 2);
    let away = nearest && (twice_rest > unit || twice_rest == unit && kept % 2 != 0);
    kept + if away { value.signum() } else { 0 }
}

/// Works on the double's first 34 decimal digits, as MongoDB does. Scaling it in binary would move it across ties.
fn round_double(value: f64, places: i32, nearest: bool) -> f64 {
    if places == 0 || !value.is_finite() {
        return if nearest { value.round_ties_even() } else { value.trunc() };
    }
    let text = format!("{:.33e}", value.abs());
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    let digits: i128 = digits.replace('.', "").parse().expect("34 digits fit");
    let decimals = 33 - exponent.parse::<i32>().expect("the exponent is a number");
    let Ok(dropped) = u32::try_from(decimals - places) else { return value };
    let rounded = format!("{}e{}", drop_digits(digits, dropped, nearest), -places);
    rounded.parse::<f64>().expect("the text is a number").copysign(value)
}
