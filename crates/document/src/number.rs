//! BSON's four number types on one exact number line, with NaN below everything.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int32(i32),
    Int64(i64),
    Double(f64),
    Decimal([u8; 16]),
}

/// A number's place on the line: the greatest double that is not above it, and its digits if it is not that double.
pub(crate) struct Place {
    pub floor: f64,
    pub inexact: Option<Digits>,
}

/// A nonzero number as `0.coefficient × 10^exponent`, the coefficient having exactly 34 digits.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    negative: bool,
    exponent: i32,
    coefficient: u128,
}

const EXPONENT_BIAS: i32 = 6176;
const DECIMAL_DIGITS: u32 = 34;
const EXACT_INTEGER_MAX: u64 = 1 << 53;

impl Number {
    /// The nearest double.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Int32(value) => f64::from(value),
            Number::Int64(value) => value as f64,
            Number::Double(value) => value,
            Number::Decimal(bytes) => match short_decimal(bytes) {
                Some((coefficient, scale)) => coefficient / scale,
                None => Digits::of_decimal(bytes).map_or_else(|special| special, Digits::to_f64),
            },
        }
    }

    /// The number, if it is exactly a 64-bit integer.
    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        let candidate = match self {
            Number::Int32(value) => return Some(i64::from(value)),
            Number::Int64(value) => return Some(value),
            Number::Double(value) => value as i64,
            Number::Decimal(bytes) => Digits::of_decimal(bytes).map_or(0, Digits::truncate),
        };
        self.compare(Number::Int64(candidate)).is_eq().then_some(candidate)
    }

    #[inline]
    pub fn compare(self, other: Number) -> Ordering {
        match (self, other) {
            (Number::Int32(left), Number::Int32(right)) => left.cmp(&right),
            (Number::Int64(left), Number::Int64(right)) => left.cmp(&right),
            (Number::Decimal(_), _) | (_, Number::Decimal(_)) if let Some(ordering) = self.compare_roughly(other) => {
                ordering
            }
            _ => {
                let (left, right) = (self.place(), other.place());
                let floors = left.floor.partial_cmp(&right.floor);
                floors
                    .unwrap_or_else(|| right.floor.is_nan().cmp(&left.floor.is_nan()))
                    .then_with(|| left.inexact.map(Digits::sortable).cmp(&right.inexact.map(Digits::sortable)))
            }
        }
    }

    /// Settles most comparisons with a decimal, whose exact place can take long to find.
    fn compare_roughly(self, other: Number) -> Option<Ordering> {
        if let (Number::Decimal(left), Number::Decimal(right)) = (self, other)
            && let (Ok(left), Ok(right)) = (Digits::of_decimal(left), Digits::of_decimal(right))
        {
            return Some((right.negative, left.sortable()).cmp(&(left.negative, right.sortable())));
        }
        self.to_f64().partial_cmp(&other.to_f64()).filter(|ordering| ordering.is_ne())
    }

    #[inline]
    pub(crate) fn place(self) -> Place {
        let floor = match self {
            Number::Int32(value) => f64::from(value),
            Number::Double(value) => value,
            Number::Int64(value) if value.unsigned_abs() <= EXACT_INTEGER_MAX => value as f64,
            Number::Int64(value) => {
                let nearest = value as f64;
                let digits = Digits::new(value < 0, u128::from(value.unsigned_abs()), 0);
                return digits.place(nearest, i128::from(value).cmp(&(nearest as i128)));
            }
            Number::Decimal(bytes) => match Digits::of_decimal(bytes) {
                Ok(digits) if let Some((coefficient, scale)) = short_decimal(bytes) => {
                    let nearest = coefficient / scale;
                    let shortfall = (-nearest).mul_add(scale, coefficient);
                    return digits.place(nearest, shortfall.partial_cmp(&0.0).expect("it is finite"));
                }
                Ok(digits) => {
                    let nearest = digits.to_f64();
                    return digits.place(nearest, digits.compare_nearest(nearest));
                }
                Err(special) => special,
            },
        };
        Place { floor, inexact: None }
    }
}

/// A decimal as the quotient of two doubles that are both exact, so that dividing them rounds just once.
#[inline]
fn short_decimal(bytes: [u8; 16]) -> Option<(f64, f64)> {
    const SCALES: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
        1e20, 1e21, 1e22,
    ];
    let bits = u128::from_le_bytes(bytes);
    let scale = SCALES.get(usize::try_from(EXPONENT_BIAS - ((bits >> 113) & 0x3fff) as i32).ok()?)?;
    let coefficient = u64::try_from(bits & ((1 << 113) - 1)).ok().filter(|&it| it <= EXACT_INTEGER_MAX)? as f64;
    Some((if bits >> 127 == 1 { -coefficient } else { coefficient }, *scale))
}

impl Digits {
    fn new(negative: bool, coefficient: u128, exponent: i32) -> Digits {
        let length = coefficient.ilog10() + 1;
        Digits {
            negative,
            exponent: exponent + length as i32,
            coefficient: coefficient * 10u128.pow(DECIMAL_DIGITS - length),
        }
    }

    /// Reads IEEE 754's binary decimal128. Zero, the infinities and NaN come back as doubles.
    fn of_decimal(bytes: [u8; 16]) -> Result<Digits, f64> {
        let bits = u128::from_le_bytes(bytes);
        let negative = bits >> 127 == 1;
        let coefficient = bits & ((1 << 113) - 1);
        let special = match (bits >> 122) & 0b11111 {
            0b11111 => f64::NAN,
            0b11110 => f64::INFINITY,
            // The standard reads a coefficient of more than 34 digits as zero.
            0b11000.. => 0.0,
            _ if coefficient == 0 || coefficient >= 10u128.pow(DECIMAL_DIGITS) => 0.0,
            _ => return Ok(Digits::new(negative, coefficient, ((bits >> 113) & 0x3fff) as i32 - EXPONENT_BIAS)),
        };
        Err(if negative { -special } else { special })
    }

    fn to_f64(self) -> f64 {
        let sign = if self.negative { "-" } else { "" };
        format!("{sign}0.{}e{}", self.coefficient, self.exponent).parse().expect("the text is a number")
    }

    /// The integer part, or zero if that does not fit.
    fn truncate(self) -> i64 {
        if !(1..=19).contains(&self.exponent) {
            return 0;
        }
        let magnitude = (self.coefficient / 10u128.pow(DECIMAL_DIGITS - self.exponent as u32)) as i128;
        i64::try_from(if self.negative { -magnitude } else { magnitude }).unwrap_or(0)
    }

    /// Compares with the nearest double through that double's whole decimal expansion, at most 767 digits.
    fn compare_nearest(self, nearest: f64) -> Ordering {
        let magnitudes = if nearest == 0.0 {
            Ordering::Greater
        } else if nearest.is_infinite() {
            Ordering::Less
        } else {
            let text = format!("{:.767e}", nearest.abs());
            let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
            let exponent = exponent.parse::<i32>().expect("the exponent is a number") + 1;
            let (own, other) = (self.coefficient.to_string(), digits.replace('.', ""));
            (self.exponent, own.trim_end_matches('0')).cmp(&(exponent, other.trim_end_matches('0')))
        };
        if self.negative { magnitudes.reverse() } else { magnitudes }
    }

    fn place(self, nearest: f64, against_nearest: Ordering) -> Place {
        match against_nearest {
            Ordering::Equal => Place { floor: nearest, inexact: None },
            Ordering::Greater => Place { floor: nearest, inexact: Some(self) },
            Ordering::Less => Place { floor: nearest.next_down(), inexact: Some(self) },
        }
    }

    /// The number that [`Digits::sortable`] was given, as a long if it is one.
    pub(crate) fn from_sortable(negative: bool, exponent: u16, coefficient: u128) -> Number {
        let (exponent, mut coefficient) = if negative { (!exponent, !coefficient) } else { (exponent, coefficient) };
        let mut exponent = i32::from(exponent) - 0x8000;
        let whole = Digits { negative, exponent, coefficient }.truncate();
        exponent -= DECIMAL_DIGITS as i32;
        while coefficient > 0 && coefficient % 10 == 0 && exponent < 0 {
            (coefficient, exponent) = (coefficient / 10, exponent + 1);
        }
        if whole != 0 && exponent == 0 {
            return Number::Int64(whole);
        }
        let biased = (exponent + EXPONENT_BIAS) as u128;
        Number::Decimal((u128::from(negative) << 127 | biased << 113 | coefficient).to_le_bytes())
    }

    /// Integers that sort as numbers of one sign do. Numbers with the same floor have the same sign.
    pub(crate) fn sortable(self) -> (u16, u128) {
        let exponent = (self.exponent + 0x8000) as u16;
        if self.negative { (!exponent, !self.coefficient) } else { (exponent, self.coefficient) }
    }
}
