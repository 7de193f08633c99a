//! Binary floating point with 128 bits of mantissa, and its elementary functions. Each is right to a few of those bits,
//! which leaves about a dozen to spare over a decimal's 34 digits.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{COEFFICIENT_END, DIGITS, Decimal};

/// `mantissa × 2^exponent`. The mantissa's top bit is set unless it is zero.
#[derive(Clone, Copy)]
pub(super) struct Binary {
    mantissa: u128,
    exponent: i32,
    negative: bool,
}

/// The bits that the mantissa has beyond those of IEEE 754's quadruple precision.
const SPARE_BITS: u32 = 15;
const SPARE_MASK: u128 = (1 << SPARE_BITS) - 1;

impl Binary {
    pub const ONE: Binary = Binary::new(1, 0);
    pub const PI: Binary = Binary::new(0xc90f_daa2_2168_c234_c4c6_628b_80dc_1cd1, -126);
    pub const LN_2: Binary = Binary::new(0xb172_17f7_d1cf_79ab_c9e3_b398_03f2_f6af, -128);
    pub const LN_10: Binary = Binary::new(0x935d_8ddd_aaa8_ac16_ea56_d62b_82d3_0a29, -126);

    pub const fn new(integer: u128, exponent: i32) -> Binary {
        match integer.leading_zeros() {
            128 => Binary { mantissa: 0, exponent: i32::MIN / 4, negative: false },
            zeros => Binary { mantissa: integer << zeros, exponent: exponent - zeros as i32, negative: false },
        }
    }

    pub fn signed(self, negative: bool) -> Binary {
        Binary { negative, ..self }
    }

    /// Multiplied by a power of two.
    pub fn shifted(self, bits: i32) -> Binary {
        Binary { exponent: self.exponent + bits, ..self }
    }

    /// Multiplied by a power of ten.
    pub fn scaled(self, digits: i32) -> Binary {
        let (mut power, mut square, mut rest) = (Binary::ONE, Binary::new(10, 0), digits.unsigned_abs());
        while rest > 0 {
            (power, square, rest) = (if rest % 2 == 1 { power * square } else { power }, square * square, rest / 2);
        }
        if digits < 0 { self / power } else { self * power }
    }

    /// Rounded to quadruple precision.
    pub fn quad(self) -> Binary {
        let (kept, rest, half) = (self.mantissa >> SPARE_BITS, self.mantissa & SPARE_MASK, 1 << (SPARE_BITS - 1));
        let is_raised = rest > half || rest == half && kept % 2 == 1;
        Binary::new(kept + u128::from(is_raised), self.exponent + SPARE_BITS as i32).signed(self.negative)
    }

    /// Cut to quadruple precision. A value that falls short of the next one only by its own error counts as that one.
    pub fn quad_toward_zero(self) -> Binary {
        const ERROR_MAX: u128 = 4;
        let kept = (self.mantissa >> SPARE_BITS) + u128::from(self.mantissa & SPARE_MASK > SPARE_MASK - ERROR_MAX);
        Binary::new(kept, self.exponent + SPARE_BITS as i32).signed(self.negative)
    }

    pub fn to_f64(self) -> f64 {
        let magnitude = (self.mantissa >> 64) as u64 as f64 * 2f64.powi(self.exponent + 64);
        if self.negative { -magnitude } else { magnitude }
    }

    /// The decimal of the same value, if that is an integer or a fraction of at most 34 digits.
    pub fn exactly(self) -> Option<Decimal> {
        let zeros = self.mantissa.trailing_zeros();
        let Some(odd) = self.mantissa.checked_shr(zeros) else { return Some(Decimal::ZERO.signed(self.negative)) };
        let exponent = self.exponent + zeros as i32;
        let factor = if exponent < 0 { 5u128 } else { 2 }.checked_pow(exponent.unsigned_abs())?;
        let coefficient = odd.checked_mul(factor).filter(|&it| it < COEFFICIENT_END)?;
        Some(Decimal::new(coefficient, exponent.min(0)).signed(self.negative))
    }

    pub fn to_decimal(self) -> Decimal {
        self.exactly().unwrap_or_else(|| {
            let coefficient = |exponent: i32| {
                let scaled = self.scaled(-exponent);
                (scaled.mantissa >> (-scaled.exponent - 1)).div_ceil(2)
            };
            // The estimate is right or one too low.
            let leading = (f64::from(self.exponent + 127) * std::f64::consts::LOG10_2).floor() as i32;
            let exponent = leading + 1 - DIGITS as i32;
            let magnitude = match coefficient(exponent) {
                fitting @ ..COEFFICIENT_END => Decimal::new(fitting, exponent),
                _ => Decimal::new(coefficient(exponent + 1), exponent + 1),
            };
            // The product brings the exponent into range.
            magnitude.signed(self.negative) * Decimal::ONE
        })
    }

    fn over(self, divisor: u32) -> Binary {
        let (quotient, rest) = (self.mantissa / u128::from(divisor), self.mantissa % u128::from(divisor));
        let mut result = Binary::new(quotient, self.exponent).signed(self.negative);
        result.mantissa |= u128::from(((rest as u64) << (quotient.leading_zeros() % 128)) / u64::from(divisor));
        result
    }

    pub fn sqrt(self) -> Binary {
        if self.mantissa == 0 {
            return self;
        }
        let half = (self.exponent + 128) / 2;
        let near_one = self.shifted(-2 * half);
        let refine = |root: Binary| (root + near_one / root).shifted(-1);
        refine(refine(near_one.to_f64().sqrt().into())).shifted(half)
    }

    /// `1 + x/d(1) × (1 + x/d(2) × ...)`
    fn series(self, terms: u32, divisor: impl Fn(u32) -> u32) -> Binary {
        (1..=terms).rev().fold(Binary::ONE, |rest, term| Binary::ONE + (rest * self).over(divisor(term)))
    }

    /// For magnitudes below 22,000.
    pub fn exp(self) -> Binary {
        // The first part of ln 2 is short enough for its multiples to be exact.
        const PARTS: [Binary; 2] = [Binary::LN_2.leading_bits(), Binary::new(0xf6af_40f3_4326_7298_b62d_8a0d, -208)];
        let twos = (self.to_f64() * std::f64::consts::LOG2_E).round();
        let rest = PARTS.iter().fold(self, |rest, &part| rest - part * twos.into());
        rest.series(26, |term| term).shifted(twos as i32)
    }

    const fn leading_bits(self) -> Binary {
        Binary { mantissa: self.mantissa & !0xffff, ..self }
    }

    pub fn ln(self) -> Binary {
        let twos = self.exponent + 128 - i32::from(self.mantissa < 0xb5 << 120);
        Binary::LN_2 * f64::from(twos).into() + (self.shifted(-twos) - Binary::ONE).ln_1p()
    }

    /// `ln(1 + x)`
    pub fn ln_1p(self) -> Binary {
        if !(-0.3..0.42).contains(&self.to_f64()) {
            return (self + Binary::ONE).ln();
        }
        let ratio = self / (self + Binary::new(2, 0));
        let square = ratio * ratio;
        let sum = (0..26).rev().fold(Binary::new(0, 0), |rest, term| Binary::ONE.over(2 * term + 1) + rest * square);
        (ratio * sum).shifted(1)
    }

    /// For magnitudes up to 2.5, as are the next three.
    pub fn sin(self) -> Binary {
        self * (-self * self).series(21, |term| 2 * term * (2 * term + 1))
    }

    pub fn cos(self) -> Binary {
        (-self * self).series(21, |term| 2 * term * (2 * term - 1))
    }

    pub fn sinh(self) -> Binary {
        self * (self * self).series(21, |term| 2 * term * (2 * term + 1))
    }

    pub fn cosh(self) -> Binary {
        (self * self).series(21, |term| 2 * term * (2 * term - 1))
    }

    /// The angle of a point: that in doubles, and the tangent of what it leaves.
    pub fn atan2(self, x: Binary) -> Binary {
        let larger = self.exponent.max(x.exponent);
        let estimate = Binary::from(self.shifted(-larger).to_f64().atan2(x.shifted(-larger).to_f64()));
        let (sin, cos) = (estimate.sin(), estimate.cos());
        estimate + (self * cos - x * sin) / (x * cos + self * sin)
    }
}

/// Takes a finite double.
impl From<f64> for Binary {
    fn from(value: f64) -> Binary {
        let (biased, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
        let integer = fraction | u64::from(biased > 0) << 52;
        Binary::new(integer.into(), biased.max(1) - 1075).signed(value.is_sign_negative())
    }
}

/// Takes a finite decimal.
impl From<Decimal> for Binary {
    fn from(value: Decimal) -> Binary {
        Binary::new(value.coefficient, 0).scaled(value.exponent).signed(value.negative)
    }
}

impl Neg for Binary {
    type Output = Binary;

    fn neg(self) -> Binary {
        self.signed(!self.negative)
    }
}

impl Add for Binary {
    type Output = Binary;

    fn add(self, other: Binary) -> Binary {
        let size = |it: Binary| (it.mantissa != 0, it.exponent, it.mantissa);
        let (large, small) = if size(self) >= size(other) { (self, other) } else { (other, self) };
        let aligned = small.mantissa.checked_shr(large.exponent.abs_diff(small.exponent)).unwrap_or(0);
        let magnitude = match large.mantissa.overflowing_add(aligned) {
            _ if large.negative != small.negative => Binary::new(large.mantissa - aligned, large.exponent),
            (sum, false) => Binary::new(sum, large.exponent),
            (sum, true) => Binary::new(sum >> 1 | 1 << 127, large.exponent + 1),
        };
        magnitude.signed(large.negative && magnitude.mantissa != 0)
    }
}

impl Sub for Binary {
    type Output = Binary;

    fn sub(self, other: Binary) -> Binary {
        self + -other
    }
}

impl Mul for Binary {
    type Output = Binary;

    fn mul(self, other: Binary) -> Binary {
        let (low, high) = self.mantissa.carrying_mul(other.mantissa, 0);
        let mut product = Binary::new(high, self.exponent + other.exponent + 128);
        if high.leading_zeros() == 1 {
            product.mantissa |= low >> 127;
        }
        product.signed(self.negative != other.negative)
    }
}

/// Each round takes a double's worth of the quotient from what is left.
impl Div for Binary {
    type Output = Binary;

    fn div(self, divisor: Binary) -> Binary {
        let reciprocal = Binary::from(1.0 / (divisor.mantissa >> 64) as u64 as f64);
        let reciprocal = reciprocal.shifted(-divisor.exponent - 64).signed(divisor.negative);
        (0..2).fold(self * reciprocal, |quotient, _| quotient + (self - quotient * divisor) * reciprocal)
    }
}
