//! Roots, logarithms and trigonometry. A decimal gives a decimal, and any other number a double.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use stipple_document::{Code, Error, Number, Result, Value, bail};

use super::arithmetic::{binary, is_decimal, number, unary};
use super::{Call, Computed, Expr, Operator, Scope};
use crate::decimal::Decimal;

// The standard library has formulas of its own for these, which differ from C's in the last digits.
unsafe extern "C" {
    safe fn asinh(value: f64) -> f64;
    safe fn acosh(value: f64) -> f64;
    safe fn atanh(value: f64) -> f64;
}

/// The numbers that a function takes besides NaN, and the error code for others.
type Domain = (Bound<f64>, Bound<f64>, i32);

const ALL: Domain = (Unbounded, Unbounded, 0);
const FINITE: Domain = (Excluded(f64::NEG_INFINITY), Excluded(f64::INFINITY), 50989);
const UNIT: Domain = (Included(-1.0), Included(1.0), 50989);

pub(crate) struct Real {
    /// Outside the domain, this gives no finite number.
    pub on_doubles: fn(f64) -> f64,
    on_decimals: fn(Decimal) -> Decimal,
    domain: Domain,
}

impl Real {
    #[inline]
    pub fn of(operator: Operator) -> Option<Real> {
        let real = |on_doubles, on_decimals, domain| Some(Real { on_doubles, on_decimals, domain });
        match operator {
            Operator::Sqrt => real(f64::sqrt, Decimal::sqrt, (Included(0.0), Unbounded, 28714)),
            Operator::Exp => real(f64::exp, Decimal::exp, ALL),
            Operator::Ln => real(f64::ln, Decimal::ln, (Excluded(0.0), Unbounded, 28766)),
            Operator::Log10 => real(f64::log10, Decimal::log10, (Excluded(0.0), Unbounded, 28761)),
            Operator::Sin => real(f64::sin, Decimal::sin, FINITE),
            Operator::Cos => real(f64::cos, Decimal::cos, FINITE),
            Operator::Tan => real(f64::tan, Decimal::tan, FINITE),
            Operator::Asin => real(f64::asin, Decimal::asin, UNIT),
            Operator::Acos => real(f64::acos, Decimal::acos, UNIT),
            Operator::Atan => real(f64::atan, Decimal::atan, ALL),
            Operator::Sinh => real(f64::sinh, Decimal::sinh, ALL),
            Operator::Cosh => real(f64::cosh, Decimal::cosh, ALL),
            Operator::Tanh => real(f64::tanh, Decimal::tanh, ALL),
            Operator::Asinh => real(|x| asinh(x), Decimal::asinh, ALL),
            Operator::Acosh => real(|x| acosh(x), Decimal::acosh, (Included(1.0), Unbounded, 50989)),
            Operator::Atanh => real(|x| atanh(x), Decimal::atanh, UNIT),
            Operator::DegreesToRadians => real(f64::to_radians, |x| x * Decimal::RADIANS_IN_DEGREE, ALL),
            Operator::RadiansToDegrees => real(f64::to_degrees, |x| x * Decimal::DEGREES_IN_RADIAN, ALL),
            _ => None,
        }
    }
}

pub(super) fn apply(call: Call<'_>) -> Result<Computed<'_>> {
    let Real { on_doubles, on_decimals, domain: (low, high, code) } = Real::of(call.operator).expect("it is real");
    unary(call, |number| {
        if is_decimal(number) {
            match Decimal::from(number) {
                // MongoDB's logarithms give a double for this one decimal.
                nan if nan.is_nan() && low == Excluded(0.0) => return Ok(Number::Double(f64::NAN)),
                nan if nan.is_nan() => return Ok(number),
                value if (low.map(Decimal::from_all_digits), high.map(Decimal::from_all_digits)).contains(&value) => {
                    return Ok(on_decimals(value).into());
                }
                _ => {}
            }
        } else if (low, high).contains(&number.to_f64()) || number.to_f64().is_nan() {
            return Ok(Number::Double(on_doubles(number.to_f64())));
        }
        Err(Error::new(Code(code), format!("{} is not defined for {}", call.name(), number.to_f64())))
    })
}

pub(super) fn logarithm(call: Call<'_>) -> Result<Computed<'_>> {
    binary(call, |value, base| {
        let (value, base) = (number(call, value, 28756)?, number(call, base, 28757)?);
        if is_decimal(value) || is_decimal(base) {
            let (value, base) = (Decimal::from(value), Decimal::from(base));
            if value > Decimal::ZERO && base > Decimal::ZERO && base != Decimal::ONE {
                return Ok((value.ln() / base.ln()).into());
            }
        }
        match (value.to_f64(), base.to_f64()) {
            (value @ ..=0.0, _) => bail!(28758, "$log is not defined for {value}"),
            (_, base @ (..=0.0 | 1.0)) => bail!(28759, "the base of $log must be positive and not 1, but is {base}"),
            (value, base) => Ok(Number::Double(value.ln() / base.ln())),
        }
    })
}

/// Its one argument is never in an array.
pub(super) fn parse_sigmoid(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    if given.as_array().is_some() {
        bail!(TypeMismatch, "{name} takes a number, not an array");
    }
    Ok(vec![Expr::parse(given, scope)?])
}

pub(super) fn sigmoid(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(match call.argument(0)?.present().map(|value| number(call, value, Code::TypeMismatch.0)).transpose()? {
        Some(value) if is_decimal(value) => Computed::owned(match Decimal::from(value) {
            nan if nan.is_nan() => nan,
            value => Decimal::ONE / (Decimal::ONE + (-value).exp()),
        }),
        Some(value) => Computed::owned(1.0 / (1.0 + (-value.to_f64()).exp())),
        None => Computed::NULL,
    })
}
