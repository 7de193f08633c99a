//! The series of preferred numbers to which `$bucketAuto` rounds its boundaries.

use stipple_document::{Doc, Kind, Number, Result, Value, ValueBuf, bail, order};

use crate::Expr;
use crate::expr::Operator;

#[derive(Clone, Copy, Debug)]
pub(super) enum Granularity {
    PowersOfTwo,
    /// One decade's members. The others are these times the powers of ten.
    Listed(&'static [u16]),
    /// So many geometric steps to a decade, at three digits.
    Geometric(u16),
}

use Granularity::{Geometric, Listed, PowersOfTwo};

/// As in MongoDB, R40 lacks 335, and R80 has only the members that R40 does not.
#[rustfmt::skip]
const SERIES: &[(&str, Granularity)] = &[
    ("POWERSOF2", PowersOfTwo),
    ("1-2-5", Listed(&[10, 20, 50])),
    ("R5", Listed(&[10, 16, 25, 40, 63])),
    ("R10", Listed(&[100, 125, 160, 200, 250, 315, 400, 500, 630, 800])),
    ("R20", Listed(&[100, 112, 125, 140, 160, 180, 200, 224, 250, 280, 315, 355, 400, 450, 500, 560, 630, 710, 800, 900])),
    ("R40", Listed(&[
        100, 106, 112, 118, 125, 132, 140, 150, 160, 170, 180, 190, 200, 212, 224, 236, 250, 265, 280, 300,
        315, 355, 375, 400, 425, 450, 475, 500, 530, 560, 600, 630, 670, 710, 750, 800, 850, 900, 950,
    ])),
    ("R80", Listed(&[
        103, 109, 115, 122, 128, 136, 145, 155, 165, 175, 185, 195, 206, 218, 230, 243, 258, 272, 290, 307,
        325, 345, 365, 387, 412, 437, 462, 487, 515, 545, 575, 615, 650, 690, 730, 775, 825, 875, 925, 975,
    ])),
    ("E6", Listed(&[10, 15, 22, 33, 47, 68])),
    ("E12", Listed(&[10, 12, 15, 18, 22, 27, 33, 39, 47, 56, 68, 82])),
    ("E24", Listed(&[10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30, 33, 36, 39, 43, 47, 51, 56, 62, 68, 75, 82, 91])),
    ("E48", Geometric(48)),
    ("E96", Geometric(96)),
    ("E192", Geometric(192)),
];

impl Granularity {
    pub fn named(name: &str) -> Result<Granularity> {
        let Some((_, series)) = SERIES.iter().find(|(known, _)| *known == name) else {
            bail!(40257, "$bucketAuto has no granularity '{name:.100}'");
        };
        Ok(*series)
    }

    /// Refuses a key that cannot be rounded.
    pub fn check(key: Value) -> Result<()> {
        match key.to_f64() {
            None => bail!(40258, "$bucketAuto with a granularity groups only numbers, not {key}"),
            Some(number) if number.is_nan() => bail!(40259, "$bucketAuto with a granularity cannot group NaN"),
            Some(..0.0) => bail!(40260, "$bucketAuto with a granularity cannot group a negative number, as {key} is"),
            Some(_) => Ok(()),
        }
    }

    /// The least member above the number. Zero stays as it is.
    pub fn above(self, number: Value) -> Result<ValueBuf> {
        self.round(number, true)
    }

    /// The greatest member below the number. Zero stays as it is.
    pub fn below(self, number: Value) -> Result<ValueBuf> {
        self.round(number, false)
    }

    fn round(self, number: Value, is_up: bool) -> Result<ValueBuf> {
        let decade: Vec<f64> = match (self, number.to_f64()) {
            (_, Some(0.0)) => return Ok(number.to_buf()),
            (_, Some(f64::INFINITY)) => bail!(11785400, "$bucketAuto cannot round {number} to a granularity"),
            (PowersOfTwo, _) => return power_of_two(number, is_up),
            (Listed(members), _) => members.iter().copied().map(f64::from).collect(),
            (Geometric(steps), _) => {
                let members = (0..steps).map(|step| (100.0 * 10f64.powf(f64::from(step) / f64::from(steps))).round());
                // The standard departs from its formula in this one place.
                members.map(|member| if member == 919.0 { 920.0 } else { member }).collect()
            }
        };
        member_past(decade, number, is_up)
    }
}

/// The scale moves a step of ten at a time, which decides the last digits of the result as MongoDB has them.
fn member_past(mut decade: Vec<f64>, number: Value, is_up: bool) -> Result<ValueBuf> {
    let is_decimal = number.kind == Kind::Decimal;
    let number = if is_decimal { number.to_buf() } else { number.to_f64().expect("the key was checked").into() };
    let mut scale = if is_decimal { decimal(1, 0) } else { 1.0.into() };
    let (mut outward, mut inward) = (Operator::Multiply, Operator::Divide);
    if !is_up {
        decade.reverse();
        (outward, inward) = (inward, outward);
    }
    let member_if_past = |member: f64, scale: &ValueBuf| {
        let member = calculate(Operator::Multiply, member.into(), scale.clone())?;
        let ordering = order::compare(member.as_value(), number.as_value());
        Result::<_>::Ok((if is_up { ordering.is_gt() } else { ordering.is_lt() }).then_some(member))
    };
    let farthest = decade[decade.len() - 1];
    while member_if_past(farthest, &scale)?.is_none() {
        scale = calculate(outward, scale, 10.into())?;
    }
    while let nearer = calculate(inward, scale.clone(), 10.into())?
        && nearer != scale
        && member_if_past(decade[0], &scale)?.is_some()
        && member_if_past(farthest, &nearer)?.is_some()
    {
        scale = nearer;
    }
    let mut past = decade.iter().filter_map(|&member| member_if_past(member, &scale).transpose());
    past.next().expect("the farthest member is past the number")
}

fn power_of_two(number: Value, is_up: bool) -> Result<ValueBuf> {
    let exponent = match (number.kind, number.to_i64(), number.to_f64().map_or(0.0, f64::log2)) {
        (Kind::Int32 | Kind::Int64, Some(whole), _) if is_up => whole.ilog2() as i32 + 1,
        (Kind::Int32 | Kind::Int64, Some(whole), _) => (whole - 1).checked_ilog2().map_or(-1, |power| power as i32),
        (_, _, logarithm) if is_up => logarithm.floor() as i32 + 1,
        (_, _, logarithm) => logarithm.ceil() as i32 - 1,
    };
    if number.kind != Kind::Decimal {
        return calculate(Operator::Pow, 2.into(), exponent.into());
    }
    // MongoDB gives these with all 34 digits.
    let power = calculate(Operator::Pow, decimal(2, 0), exponent.into())?;
    calculate(Operator::Multiply, power, decimal(10u128.pow(33), -33))
}

fn decimal(coefficient: u128, exponent: i32) -> ValueBuf {
    const EXPONENT_BIAS: i32 = 6176;
    Number::Decimal((((exponent + EXPONENT_BIAS) as u128) << 113 | coefficient).to_le_bytes()).into()
}

fn calculate(operator: Operator, left: ValueBuf, right: ValueBuf) -> Result<ValueBuf> {
    let call = Expr::Call(operator, vec![Expr::Literal(left), Expr::Literal(right)]);
    Ok(call.evaluate(Doc::EMPTY)?.or_null().to_buf())
}
