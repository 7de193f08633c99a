//! Decimal128 arithmetic, with the digits and the trailing zeros that IEEE 754 prescribes.
//!
//! BSON stores the coefficient as a binary integer. Results that need no rounding are computed on that integer, and the
//! `dec` crate rounds the others.

mod binary;
mod functions;

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use stipple_document::{Number, ValueBuf};

const DIGITS: u32 = 34;
const COEFFICIENT_END: u128 = 10u128.pow(DIGITS);
const EXPONENT_MIN: i32 = -6176;
const EXPONENT_MAX: i32 = 6111;

/// `coefficient × 10^exponent`, if it is finite. `==` compares values, and NaN equals nothing.
#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    coefficient: u128,
    exponent: i32,
    negative: bool,
    class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    Finite,
    Infinite,
    NotANumber,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// Ties go to the even digit.
    Nearest,
    TowardZero,
    Floor,
    Ceiling,
}

/// Twelve units of three digits.
type Unpacked = dec::Decimal<12>;
type Context = dec::Context<Unpacked>;

impl Decimal {
    pub const ZERO: Decimal = Decimal::new(0, 0);
    pub const ONE: Decimal = Decimal::new(1, 0);
    pub const NAN: Decimal = Decimal { class: Class::NotANumber, ..Decimal::ZERO };
    const INFINITY: Decimal = Decimal { class: Class::Infinite, ..Decimal::ZERO };
    const LEAST_ZERO: Decimal = Decimal::new(0, EXPONENT_MIN);

    pub const fn new(coefficient: u128, exponent: i32) -> Decimal {
        Decimal { coefficient, exponent, negative: false, class: Class::Finite }
    }

    #[inline]
    pub fn from_bytes(bytes: [u8; 16]) -> Decimal {
        let bits = u128::from_le_bytes(bytes);
        let exponent = |shift: u32| (bits >> shift & 0x3fff) as i32 + EXPONENT_MIN;
        // The standard reads a coefficient of more than 34 digits as zero.
        let magnitude = match bits >> 122 & 0b11111 {
            0b11111 => Decimal::NAN,
            0b11110 => Decimal::INFINITY,
            0b11000.. => Decimal::new(0, exponent(111)),
            _ => Decimal::new(
                Some(bits & ((1 << 113) - 1)).filter(|&it| it < COEFFICIENT_END).unwrap_or(0),
                exponent(113),
            ),
        };
        magnitude.signed(bits >> 127 == 1)
    }

    #[inline]
    fn to_bytes(self) -> [u8; 16] {
        let magnitude = match self.class {
            Class::Finite => ((self.exponent - EXPONENT_MIN) as u128) << 113 | self.coefficient,
            Class::Infinite => 0b11110 << 122,
            Class::NotANumber => 0b11111 << 122,
        };
        (u128::from(self.negative) << 127 | magnitude).to_le_bytes()
    }

    /// Exact for up to 34 digits.
    pub fn from_integer(value: i128) -> Decimal {
        Decimal::new(value.unsigned_abs(), 0).signed(value < 0)
    }

    /// The double's exact value if 34 digits hold it, and otherwise its first 34 digits.
    pub fn from_all_digits(value: f64) -> Decimal {
        let exact = Some(value).filter(|value| value.is_finite()).and_then(|it| binary::Binary::from(it).exactly());
        exact.unwrap_or_else(|| Decimal::from_digits(value, DIGITS))
    }

    fn from_digits(value: f64, digits: u32) -> Decimal {
        let magnitude = match value.abs() {
            0.0 => Decimal::ZERO,
            f64::INFINITY => Decimal::INFINITY,
            magnitude if magnitude.is_nan() => Decimal::NAN,
            magnitude => {
                let places = digits as usize - 1;
                let text = format!("{magnitude:.places$e}");
                let (significand, exponent) = text.split_once('e').expect("the format has an exponent");
                let digits = significand.bytes().filter(u8::is_ascii_digit);
                let coefficient = digits.fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
                Decimal::new(coefficient, exponent.parse::<i32>().expect("the exponent is a number") - places as i32)
            }
        };
        magnitude.signed(value.is_sign_negative())
    }

    /// Drops digits past the 34th. Nothing if the text is no number, or one too large or too small.
    pub fn parse(text: &str) -> Option<Decimal> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        // The library also reads signalling NaNs, and NaNs with digits.
        if unsigned.starts_with(['s', 'S', 'n', 'N']) && !unsigned.eq_ignore_ascii_case("nan") {
            return None;
        }
        let mut context = context();
        context.set_rounding(dec::Rounding::Down);
        let parsed = context.parse(text).ok()?;
        (!context.status().overflow() && !context.status().underflow()).then(|| Decimal::pack(parsed))
    }

    pub fn is_nan(self) -> bool {
        self.class == Class::NotANumber
    }

    pub fn is_finite(self) -> bool {
        self.class == Class::Finite
    }

    pub fn is_zero(self) -> bool {
        self.is_finite() && self.coefficient == 0
    }

    /// Also true of -0.
    pub fn is_negative(self) -> bool {
        self.negative
    }

    #[inline]
    const fn signed(self, negative: bool) -> Decimal {
        Decimal { negative, ..self }
    }

    pub fn abs(self) -> Decimal {
        self.signed(false)
    }

    pub fn to_f64(self) -> f64 {
        Number::from(self).to_f64()
    }

    /// Nothing if it does not fit.
    pub fn to_i64(self, rounding: Rounding) -> Option<i64> {
        let whole = self.rescaled(0, rounding)?;
        i64::try_from(whole.signed_coefficient()).ok()
    }

    #[inline]
    fn signed_coefficient(self) -> i128 {
        if self.negative { -(self.coefficient as i128) } else { self.coefficient as i128 }
    }

    /// The number with this exponent. Nothing if it is not finite, or would need more than 34 digits.
    #[inline]
    pub fn rescaled(self, exponent: i32, rounding: Rounding) -> Option<Decimal> {
        let unit = 10u128.checked_pow(self.exponent.abs_diff(exponent)).unwrap_or(u128::MAX);
        let coefficient = match self.exponent.cmp(&exponent) {
            Ordering::Equal => self.coefficient,
            Ordering::Greater => self.coefficient.checked_mul(unit).filter(|&it| it < COEFFICIENT_END)?,
            Ordering::Less => {
                let (kept, rest) = (self.coefficient / unit, self.coefficient % unit);
                let is_raised = match rounding {
                    Rounding::Nearest => rest * 2 > unit || rest * 2 == unit && kept % 2 == 1,
                    Rounding::TowardZero => false,
                    Rounding::Floor => rest > 0 && self.negative,
                    Rounding::Ceiling => rest > 0 && !self.negative,
                };
                kept + u128::from(is_raised)
            }
        };
        self.is_finite().then_some(Decimal { coefficient, exponent, ..self })
    }

    /// The same value, with as many trailing zeros as fit.
    pub fn padded(self) -> Decimal {
        self + Decimal::LEAST_ZERO
    }

    pub fn sqrt(self) -> Decimal {
        self.rounding(self, |context, value, _| context.sqrt(value))
    }

    /// `self × factor + addend`, rounded once.
    fn mul_add(self, factor: Decimal, addend: Decimal) -> Decimal {
        self.rounding(factor, |context, value, factor| context.fma(value, factor, &addend.unpack()))
    }

    fn rounding(self, other: Decimal, apply: impl Fn(&mut Context, &mut Unpacked, &Unpacked)) -> Decimal {
        let mut result = self.unpack();
        apply(&mut context(), &mut result, &other.unpack());
        Decimal::pack(result)
    }

    fn unpack(self) -> Unpacked {
        let halves = [self.coefficient % HALF_END, self.coefficient / HALF_END].map(|half| half as u64);
        let units = std::array::from_fn(|at| (halves[at / 6] / 1000u64.pow(at as u32 % 6) % 1000) as u16);
        let class = match self.class {
            Class::Finite => 0,
            Class::Infinite => 0x40,
            Class::NotANumber => 0x20,
        };
        let digits = self.coefficient.checked_ilog10().unwrap_or(0) + 1;
        Unpacked::from_raw_parts(digits, self.exponent, u8::from(self.negative) << 7 | class, units)
    }

    fn pack(value: Unpacked) -> Decimal {
        let magnitude = match value {
            _ if value.is_nan() => Decimal::NAN,
            _ if value.is_infinite() => Decimal::INFINITY,
            _ => {
                let units = value.coefficient_units().iter().rev();
                Decimal::new(units.fold(0, |sum, &unit| sum * 1000 + u128::from(unit)), value.exponent())
            }
        };
        magnitude.signed(value.is_negative())
    }
}

/// Six of the library's units.
const HALF_END: u128 = 10u128.pow(18);

fn context() -> Context {
    let mut context = Context::default();
    context.set_precision(DIGITS as usize).expect("the units hold the digits");
    context.set_max_exponent((EXPONENT_MAX + DIGITS as i32 - 1) as isize).expect("the exponent is in range");
    context.set_min_exponent((EXPONENT_MIN + DIGITS as i32 - 1) as isize).expect("the exponent is in range");
    context.set_clamp(true);
    context.set_rounding(dec::Rounding::HalfEven);
    context
}

impl Add for Decimal {
    type Output = Decimal;

    #[inline]
    fn add(self, other: Decimal) -> Decimal {
        let exponent = self.exponent.min(other.exponent);
        let aligned = |it: Decimal| it.rescaled(exponent, Rounding::Nearest).map(Decimal::signed_coefficient);
        match aligned(self).zip(aligned(other)).map(|(left, right)| left + right) {
            Some(0) => Decimal::new(0, exponent).signed(self.negative && other.negative),
            Some(sum) if sum.unsigned_abs() < COEFFICIENT_END => Decimal { exponent, ..Decimal::from_integer(sum) },
            _ => self.rounding(other, Context::add),
        }
    }
}

impl Neg for Decimal {
    type Output = Decimal;

    fn neg(self) -> Decimal {
        self.signed(!self.negative)
    }
}

impl Sub for Decimal {
    type Output = Decimal;

    fn sub(self, other: Decimal) -> Decimal {
        self + -other
    }
}

impl Mul for Decimal {
    type Output = Decimal;

    fn mul(self, other: Decimal) -> Decimal {
        match (self.coefficient.checked_mul(other.coefficient), self.exponent + other.exponent) {
            (Some(product @ ..COEFFICIENT_END), exponent @ EXPONENT_MIN..=EXPONENT_MAX)
                if self.is_finite() && other.is_finite() =>
            {
                Decimal::new(product, exponent).signed(self.negative != other.negative)
            }
            _ => self.rounding(other, Context::mul),
        }
    }
}

impl Div for Decimal {
    type Output = Decimal;

    fn div(self, other: Decimal) -> Decimal {
        self.rounding(other, Context::div)
    }
}

/// Always exact. The library gives up where the quotient has more than 34 digits.
impl Rem for Decimal {
    type Output = Decimal;

    fn rem(self, divisor: Decimal) -> Decimal {
        if !self.is_finite() || divisor.is_nan() || divisor.is_zero() {
            return Decimal::NAN;
        }
        let exponent = self.exponent.min(divisor.exponent);
        let Some(Decimal { coefficient: modulus, .. }) = divisor.rescaled(exponent, Rounding::Nearest) else {
            return self;
        };
        let (mut rest, mut zeros) = (self.coefficient % modulus, self.exponent.abs_diff(exponent));
        while zeros > 0 {
            // 128 bits hold four more digits.
            let step = zeros.min(4);
            (rest, zeros) = (rest * 10u128.pow(step) % modulus, zeros - step);
        }
        Decimal::new(rest, exponent).signed(self.negative)
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Decimal) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        (!self.is_nan() && !other.is_nan()).then(|| Number::from(*self).compare((*other).into()))
    }
}

/// A double gives exactly 15 digits, which is all that it is sure to hold.
impl From<Number> for Decimal {
    #[inline]
    fn from(number: Number) -> Decimal {
        match number {
            Number::Int32(value) => Decimal::from_integer(value.into()),
            Number::Int64(value) => Decimal::from_integer(value.into()),
            Number::Double(value) => Decimal::from_digits(value, 15),
            Number::Decimal(bytes) => Decimal::from_bytes(bytes),
        }
    }
}

impl From<Decimal> for Number {
    #[inline]
    fn from(decimal: Decimal) -> Number {
        Number::Decimal(decimal.to_bytes())
    }
}

impl From<Decimal> for ValueBuf {
    fn from(decimal: Decimal) -> ValueBuf {
        Number::from(decimal).into()
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_nan() { f.write_str("NaN") } else { self.unpack().fmt(f) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any(random: &mut fastrand::Rng) -> Decimal {
        let exponent = [random.i32(-3..3), random.i32(-40..40), EXPONENT_MIN, EXPONENT_MAX][random.usize(..4)];
        let end = 10u128.pow(random.u32(..=DIGITS));
        Decimal::new([random.u128(..end), end - 1][random.usize(..2)], exponent).signed(random.bool())
    }

    #[test]
    fn integer_arithmetic_agrees_with_the_library() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (left, right) = (any(random), any(random));
            let same =
                |found: Decimal, expected: Decimal| assert_eq!(found.to_bytes(), expected.to_bytes(), "{left} {right}");
            same(left + right, left.rounding(right, Context::add));
            same(left * right, left.rounding(right, Context::mul));
            same(Decimal::parse(&left.to_string()).unwrap(), Decimal::from_bytes(left.to_bytes()));
            let rest = left.rounding(right, Context::rem);
            if !rest.is_nan() {
                same(left % right, rest);
            }
            assert_eq!(left.partial_cmp(&right), left.unpack().partial_cmp(&right.unpack()), "{left} {right}");
        }
    }
}
