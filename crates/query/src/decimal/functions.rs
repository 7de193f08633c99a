//! Powers, logarithms and trigonometry of decimals.
//!
//! MongoDB computes these in binary quadruple precision, so its last digit is often not the nearest one. To give the
//! same digit, each function here rounds to that precision at the same steps. Arguments are in their function's domain,
//! and only `pow` and `atan2` take NaN.

use super::binary::Binary;
use super::{DIGITS, Decimal, Rounding};

const PI: Decimal = Decimal::new(3_141_592_653_589_793_238_462_643_383_279_503, -33);
const HALF_PI: Decimal = Decimal::new(1_570_796_326_794_896_619_231_321_691_639_751, -33);
const QUARTER_PI: Decimal = Decimal::new(785_398_163_397_448_309_615_660_845_819_876, -33);
const HALF: Decimal = Decimal::new(5, -1);
/// Below this, a function is its series' first term.
const TINY: Decimal = Decimal::new(1, -40);
/// Past this, `exp` overflows or underflows.
const EXP_ARGUMENT_MAX: Decimal = Decimal::new(15_000, 0);

/// The digits after the point, enough for the largest decimal.
const TWO_OVER_PI: &[u8] = include_bytes!("two_over_pi.txt");

impl Decimal {
    pub const RADIANS_IN_DEGREE: Decimal = Decimal::new(1_745_329_251_994_329_576_923_690_768_488_613, -35);
    pub const DEGREES_IN_RADIAN: Decimal = Decimal::new(5_729_577_951_308_232_087_679_815_481_410_517, -32);

    fn quad(self) -> Binary {
        Binary::from(self).quad()
    }

    fn through_quad(self, function: impl Fn(Binary) -> Binary) -> Decimal {
        function(self.quad()).quad().to_decimal()
    }

    /// The value of a function that is `x` near zero, with the digits of an inexact result.
    fn nudged(self) -> Decimal {
        self.mul_add(TINY, self)
    }

    pub fn exp(self) -> Decimal {
        if self.is_finite() || !self.negative { self.exponential(Binary::ONE) } else { Decimal::ZERO }
    }

    /// A power of the base that has this logarithm. What rounding takes from the exponent corrects the result.
    fn exponential(self, logarithm: Binary) -> Decimal {
        if self.abs().to_f64() * logarithm.to_f64() > EXP_ARGUMENT_MAX.to_f64() {
            return if self.negative { Decimal::LEAST_ZERO } else { Decimal::INFINITY };
        }
        let exact = Binary::from(self);
        let head = exact.quad_toward_zero();
        // Part of a power past the range of a quadruple is applied as a decimal.
        let far = Some(11_000f64.copysign(head.to_f64())).filter(|far| head.to_f64() / far > 1.0).map(Binary::from);
        let power = (far.map_or(head, |far| head - far) * logarithm).exp().quad();
        let near = (power + power * logarithm * (exact - head)).quad().to_decimal();
        far.map_or(near, |far| near * (far * logarithm).exp().to_decimal())
    }

    pub fn ln(self) -> Decimal {
        self.logarithm(Binary::ONE, Binary::LN_10)
    }

    pub fn log10(self) -> Decimal {
        self.logarithm((Binary::ONE / Binary::LN_10).quad(), Binary::ONE)
    }

    /// The logarithm in the base in which `e` and ten have the given ones.
    fn logarithm(self, of_e: Binary, of_ten: Binary) -> Decimal {
        // A quadruple has a narrower range than a decimal.
        const FAR_DIGITS: i32 = 4464;
        let tens = match self {
            _ if !self.is_finite() => return self,
            _ if self > Decimal::new(1, FAR_DIGITS) => FAR_DIGITS,
            _ if self < Decimal::new(1, -FAR_DIGITS) => -FAR_DIGITS,
            _ => 0,
        };
        let argument = Decimal { exponent: self.exponent - tens, ..self }.quad();
        let mut natural = argument.ln().quad();
        if tens == 0 && (argument - Binary::ONE).to_f64().abs() < 0.5 {
            natural = (natural - (argument - Binary::ONE - (self - Decimal::ONE).quad()) / argument).quad();
        }
        ((natural * of_e).quad() + (of_ten * f64::from(tens).into()).quad()).quad().to_decimal()
    }

    /// The special cases are those of C's `pow`. Every result has all 34 digits.
    pub fn pow(self, exponent: Decimal) -> Decimal {
        let (magnitude, two) = (self.abs(), Decimal::new(2, 0));
        let parity = (exponent % two).abs();
        let power = match () {
            _ if exponent.is_zero() || self == Decimal::ONE => Decimal::ONE,
            _ if self.is_nan() || exponent.is_nan() => return Decimal::NAN,
            _ if !exponent.is_finite() && magnitude == Decimal::ONE => Decimal::ONE,
            _ if !exponent.is_finite() || !self.is_finite() || self.is_zero() => {
                if (magnitude > Decimal::ONE) != exponent.negative { Decimal::INFINITY } else { Decimal::ZERO }
            }
            _ if self.negative && !parity.is_zero() && parity != Decimal::ONE => return Decimal::NAN,
            _ if self == two => exponent.exponential(Binary::LN_2),
            _ if self == Decimal::new(10, 0)
                && let Some(tens @ -7000..=7000) = exponent.to_i64(Rounding::Nearest) =>
            {
                let fraction = exponent - Decimal::from_integer(tens.into());
                fraction.through_quad(|it| (it * Binary::LN_10).exp()) * Decimal::new(1, tens as i32)
            }
            _ => match magnitude.positive_power(exponent) {
                // As in MongoDB, an overflow has no sign.
                power if !power.is_finite() => return power,
                power => power,
            },
        };
        power.signed(self.negative && parity == Decimal::ONE).padded()
    }

    /// The logarithm's first 28 places give a power, and its others a correction.
    fn positive_power(self, exponent: Decimal) -> Decimal {
        let excess = self - Decimal::ONE;
        let logarithm = if excess.abs() < HALF { Binary::from(excess).ln_1p() } else { Binary::from(self).ln() };
        let head = logarithm.to_decimal();
        let cut = head.rescaled(-28, Rounding::TowardZero).filter(|cut| cut.coefficient >> 64 > 1);
        let product = cut.unwrap_or(head) * exponent;
        match product.exp() {
            power if power.is_zero() || !power.is_finite() => power,
            power => power.mul_add((logarithm * exponent.into() - product.into()).to_decimal(), power),
        }
    }

    /// The nearest number of quarter turns, modulo four, and the angle that they leave of the magnitude.
    fn reduced(self) -> (u32, Binary) {
        const LIMBS: i32 = 28;
        const LIMB_END: u128 = 10_000;
        if self.exponent < -35 {
            return (0, self.abs().quad());
        }
        // Earlier digits of 2/π give whole turns, and later ones too little to count.
        let digit = |at: i32| usize::try_from(self.exponent + at).map_or(0, |at| u128::from(TWO_OVER_PI[at] - b'0'));
        let (mut fraction, mut carry) = ([0; LIMBS as usize], 0);
        for limb in (0..LIMBS).rev() {
            let product = self.coefficient * (4 * limb..4 * limb + 4).fold(0, |sum, at| sum * 10 + digit(at)) + carry;
            (fraction[limb as usize], carry) = (product % LIMB_END, product / LIMB_END);
        }
        let is_past_half = fraction[0] >= LIMB_END / 2;
        let quarters = (self.coefficient * (digit(-2) * 10 + digit(-1)) + carry + u128::from(is_past_half)) % 4;
        let limbs = fraction.map(|limb| Binary::new(if is_past_half { LIMB_END - 1 - limb } else { limb }, 0));
        let rest = limbs.into_iter().fold(Binary::new(0, 0), |sum, limb| sum * Binary::new(LIMB_END, 0) + limb);
        let angle = rest.scaled(-4 * LIMBS).quad_toward_zero() * Binary::PI.quad().shifted(-1);
        (quarters as u32, angle.quad().signed(is_past_half))
    }

    /// Whether its square is too small to show in any digit of a sine or a cosine.
    fn is_slight(self) -> bool {
        self.is_zero() || self.exponent < -52
    }

    fn sine_after(self, quarter_turns: u32) -> Decimal {
        let (quarters, angle) = self.reduced();
        let quarters = (quarters + quarter_turns) % 4;
        let value = if quarters.is_multiple_of(2) { angle.sin() } else { angle.cos() };
        if quarters < 2 { value } else { -value }.quad().to_decimal()
    }

    /// Makes an odd function of its values for positive numbers.
    fn odd(self, of_magnitude: Decimal) -> Decimal {
        if self.negative { -of_magnitude } else { of_magnitude }
    }

    pub fn sin(self) -> Decimal {
        match self {
            _ if self.is_zero() => self,
            _ if self.is_slight() => self.nudged(),
            _ => self.odd(self.sine_after(0)),
        }
    }

    pub fn cos(self) -> Decimal {
        if self.is_slight() { Decimal::ONE.padded() } else { self.sine_after(1) }
    }

    pub fn tan(self) -> Decimal {
        if self.is_slight() {
            return self.nudged();
        }
        let (quarters, angle) = self.reduced();
        let tangent = (angle.sin() / angle.cos()).quad();
        self.odd(if quarters % 2 == 0 { tangent } else { -Binary::ONE / tangent }.quad().to_decimal())
    }

    /// `sqrt(1 - x²)`, if that gives the angle more precisely than `x` does.
    fn steep_complement(self) -> Option<Binary> {
        (self.abs() > Decimal::new(7, -1)).then(|| self.mul_add(-self, Decimal::ONE).quad().sqrt().quad())
    }

    pub fn asin(self) -> Decimal {
        match self.steep_complement() {
            _ if self.abs() < TINY => self.nudged(),
            Some(cosine) => self.odd(complement(cosine).atan2(cosine).quad().to_decimal()),
            None => self.through_quad(|sine| sine.atan2(complement(sine))),
        }
    }

    pub fn acos(self) -> Decimal {
        let Some(sine) = self.steep_complement() else { return self.through_quad(|it| complement(it).atan2(it)) };
        let angle = sine.atan2(complement(sine)).quad();
        match self.negative {
            true => (Binary::PI.quad() - angle).quad().to_decimal(),
            false if self == Decimal::ONE => Decimal::LEAST_ZERO,
            false => angle.to_decimal(),
        }
    }

    pub fn atan(self) -> Decimal {
        match self {
            _ if self.is_zero() => self,
            _ if !self.is_finite() => self.odd(HALF_PI),
            _ => self.through_quad(|it| it.atan2(Binary::ONE)),
        }
    }

    pub fn atan2(self, x: Decimal) -> Decimal {
        let slope = (self / x).abs();
        let acute = match () {
            _ if self.is_nan() || x.is_nan() => return Decimal::NAN,
            _ if !self.is_finite() && !x.is_finite() => QUARTER_PI,
            _ if self.is_zero() || !x.is_finite() => Decimal::LEAST_ZERO,
            _ if slope > Decimal::new(1, 36) => return self.odd(HALF_PI),
            _ if slope < Decimal::new(1, -36) => slope,
            _ => slope.atan(),
        };
        self.odd(if x.negative { PI - acute } else { acute })
    }

    /// `(e^|x| + sign × e^-|x|) / 2`, for magnitudes over one.
    fn half_exponentials(self, sign: Decimal) -> Decimal {
        let magnitude = self.abs();
        if magnitude <= Decimal::new(64, 0) {
            let power = magnitude.exp();
            return power.mul_add(HALF, Decimal::ONE / power * HALF * sign);
        }
        let whole = magnitude.rescaled(0, Rounding::Nearest).filter(|_| magnitude < EXP_ARGUMENT_MAX);
        let Some(whole) = whole else { return Decimal::INFINITY };
        let [first, second] = [whole, magnitude - whole].map(|part| part.quad().exp().quad());
        (first * second).quad().shifted(-1).to_decimal()
    }

    pub fn sinh(self) -> Decimal {
        match self.abs() {
            magnitude if magnitude <= TINY => self.nudged(),
            magnitude if magnitude <= Decimal::ONE => self.through_quad(Binary::sinh),
            _ => self.odd(self.half_exponentials(-Decimal::ONE)),
        }
    }

    pub fn cosh(self) -> Decimal {
        match self.abs() {
            magnitude if magnitude <= TINY => Decimal::ONE.padded(),
            magnitude if magnitude <= Decimal::ONE => self.through_quad(Binary::cosh),
            _ => self.half_exponentials(Decimal::ONE),
        }
    }

    pub fn tanh(self) -> Decimal {
        match self.abs() {
            _ if self.is_zero() => self,
            magnitude if magnitude <= Decimal::ONE => self.through_quad(|it| it.sinh() / it.cosh()),
            magnitude if magnitude > Decimal::new(64, 0) => self.odd(Decimal::ONE),
            _ => self.through_quad(|it| {
                let power = it.shifted(1).exp();
                (power - Binary::ONE) / (power + Binary::ONE)
            }),
        }
    }

    /// `ln(2|x|)`, which both inverse functions are for a large exponent.
    fn far_inverse(self) -> Option<Decimal> {
        (self.exponent > DIGITS as i32).then(|| {
            let of_digits = Binary::new(self.coefficient, 1).quad().ln().quad();
            (of_digits + (Binary::LN_10.quad() * f64::from(self.exponent).into()).quad()).quad().to_decimal()
        })
    }

    pub fn asinh(self) -> Decimal {
        let near = |x: Binary| (x + x * x / (Binary::ONE + (Binary::ONE + x * x).sqrt())).ln_1p();
        match self {
            _ if !self.is_finite() => self,
            _ if self.is_zero() => self.odd(Decimal::LEAST_ZERO),
            // No quadruple is this small.
            _ if self.abs() < Decimal::new(3, -4966) => self.odd(Decimal::ZERO),
            _ => self.odd(self.far_inverse().unwrap_or_else(|| self.abs().through_quad(near))),
        }
    }

    pub fn acosh(self) -> Decimal {
        match self {
            _ if !self.is_finite() => self,
            _ if self == Decimal::ONE => Decimal::ZERO,
            _ if self < Decimal::new(103_125, -5) => self.mul_add(self, -Decimal::ONE).sqrt().asinh(),
            _ => self.far_inverse().unwrap_or_else(|| self.through_quad(|x| (x + (x * x - Binary::ONE).sqrt()).ln())),
        }
    }

    pub fn atanh(self) -> Decimal {
        match self.abs() / (Decimal::ONE - self.abs()) {
            _ if self.is_zero() => self.odd(Decimal::LEAST_ZERO),
            _ if self.exponent < -50 => self,
            ratio if !ratio.is_finite() => self.odd(ratio),
            ratio => self.odd((ratio + ratio).through_quad(|it| it.ln_1p().shifted(-1))),
        }
    }
}

fn complement(value: Binary) -> Binary {
    (Binary::ONE - value * value).sqrt()
}
