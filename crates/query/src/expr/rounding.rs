//! Rounding to whole numbers and to decimal places. A result keeps its operand's type.

use stipple_document::{Number, Result, Value, bail};

use super::arithmetic::{integer, is_long, narrowed, number, unary};
use super::{Call, Computed};
use crate::decimal::{Decimal, Rounding};

fn whole_double(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::TowardZero => value.trunc(),
        Rounding::Floor => value.floor(),
        Rounding::Ceiling => value.ceil(),
    }
}

/// `$floor` and `$ceil`. As in MongoDB, a decimal that 34 digits cannot write out gives NaN.
pub(super) fn whole(call: Call<'_>, rounding: Rounding) -> Result<Computed<'_>> {
    unary(call, |number| {
        Ok(match number {
            Number::Double(value) => Number::Double(whole_double(value, rounding)),
            Number::Decimal(_) => Decimal::from(number).rescaled(0, rounding).unwrap_or(Decimal::NAN).into(),
            _ => number,
        })
    })
}

/// `$round` and `$trunc`.
pub(super) fn to_places(call: Call<'_>, rounding: Rounding) -> Result<Computed<'_>> {
    let Some(value) = call.argument(0)?.present().map(|value| number(call, value, 51081)).transpose()? else {
        return Ok(Computed::NULL);
    };
    let places = match call.optional(1)?.as_ref().map(Computed::present) {
        Some(Some(given)) => places(call.name(), given)?,
        Some(None) => return Ok(Computed::NULL),
        None => 0,
    };
    Ok(match (value, integer(value)) {
        (Number::Double(value), _) => Computed::owned(double(value, places, rounding)),
        (_, None) => Computed::owned(decimal(value.into(), places, rounding)),
        (_, Some(_)) if places >= 0 => value.into(),
        (_, Some(whole)) => match decimal(value.into(), places, rounding).to_i64(rounding) {
            Some(rounded) => narrowed(rounded, is_long(value)).into(),
            None => bail!(51080, "{} of {whole} does not fit in a long", call.name()),
        },
    })
}

pub(crate) fn places(name: &str, given: Value) -> Result<i32> {
    check_fits_long(given)?;
    match given.to_i64().map(i32::try_from) {
        Some(Ok(places @ -20..=100)) => Ok(places),
        Some(Ok(_)) => bail!(51083, "the precision of {name} must be from -20 to 100, not {given}"),
        _ if given.kind.is_number() => bail!(51082, "the precision of {name} must be a whole int, not {given}"),
        _ => bail!(16004, "the precision of {name} must be a number, not {}", given.kind.name()),
    }
}

/// MongoDB has one code for a double that stands for a count and that no long comes near.
pub(crate) fn check_fits_long(given: Value) -> Result<()> {
    match given.as_number() {
        Some(Number::Double(value)) if !(i64::MIN as f64..i64::MAX as f64).contains(&value) => {
            bail!(31109, "{given} is out of the range of a long")
        }
        _ => Ok(()),
    }
}

fn decimal(value: Decimal, places: i32, rounding: Rounding) -> Decimal {
    value.rescaled(-places, rounding).unwrap_or_else(|| value.padded())
}

/// Rounds the double's decimal digits, as MongoDB does. Scaling it in binary is the same unless that lands on an edge.
#[inline]
pub(crate) fn double(value: f64, places: i32, rounding: Rounding) -> f64 {
    if places == 0 || !value.is_finite() {
        return whole_double(value, rounding);
    }
    if let 1..=18 = places {
        let scale = 10u64.pow(places as u32) as f64;
        let scaled = value * scale;
        if scaled.abs() < (1u64 << 51) as f64 {
            let edge = if rounding == Rounding::Nearest { 0.5 } else { 0.0 };
            let lost = if scaled.fract().abs() == edge { value.mul_add(scale, -scaled) } else { 0.0 };
            let step = if lost == 0.0 { 0.0 } else { 0.25f64.copysign(lost) };
            return (whole_double(scaled + step, rounding) / scale).copysign(value);
        }
    }
    decimal(Decimal::from_all_digits(value), places, rounding).to_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_in_binary_agrees_with_rounding_the_digits() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let digits = random.i64(..) >> random.u32(8..62);
            let (value, places) = (digits as f64 / 10f64.powi(random.i32(0..8)), random.i32(1..8));
            for rounding in [Rounding::Nearest, Rounding::TowardZero] {
                let expected = decimal(Decimal::from_all_digits(value), places, rounding).to_f64();
                assert_eq!(double(value, places, rounding).to_bits(), expected.to_bits(), "{value} {places}");
            }
        }
    }
}
