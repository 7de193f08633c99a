//! What a step can give in a block, worked out from the block's header. Rounding never reverses the order of two
//! results, so the arithmetic that applies to the values also applies to their bounds.

use stipple_store::{Encoding, Segment};

use super::{Binary, Check, Register, Step, Unary};

/// Both ends are finite, and no value is NaN. They do not tell the two zeros apart.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: f64,
    pub max: f64,
    pub is_whole: bool,
}

impl Bounds {
    const TRUTH: Bounds = Bounds { min: 0.0, max: 1.0, is_whole: true };

    pub(super) fn new(min: f64, max: f64, is_whole: bool) -> Option<Bounds> {
        (min.is_finite() && max.is_finite() && min <= max).then_some(Bounds { min, max, is_whole })
    }

    /// Nothing if they cannot be told without reading the rows.
    pub fn of(step: Step, segment: &Segment, block: usize, earlier: &[Option<Bounds>]) -> Option<Bounds> {
        let of = |register: Register| earlier[register.0];
        match step {
            Step::Load(column) => {
                let column = Some(segment.column(column)).filter(|column| !column.has_nan(block))?;
                let (min, max) = column.bounds_f64(block);
                Bounds::new(min, max, column.encoding() != Encoding::Double)
            }
            Step::Constant(bits) => {
                let value = f64::from_bits(bits);
                Bounds::new(value, value, value as i64 as f64 == value)
            }
            Step::Piece(..) | Step::Row | Step::Apply(..) => None,
            Step::Unary(Unary::Not, _) => Some(Bounds::TRUTH),
            Step::Unary(operator, operand) => of(operand)?.unary(operator),
            Step::Binary(operator, left, right) => Bounds::binary(operator, of(left), of(right)),
            Step::Select(_, chosen, otherwise) => {
                let (chosen, otherwise) = (of(chosen)?, of(otherwise)?);
                let is_whole = chosen.is_whole && otherwise.is_whole;
                Bounds::new(chosen.min.min(otherwise.min), chosen.max.max(otherwise.max), is_whole)
            }
        }
    }

    pub fn magnitude(self) -> f64 {
        self.max.max(-self.min)
    }

    pub fn proves(self, check: Check) -> bool {
        match check {
            Check::NonZero => self.min > 0.0 || self.max < 0.0,
            Check::Within(min, max) => min <= self.min && self.max <= max,
        }
    }

    fn unary(self, operator: Unary) -> Option<Bounds> {
        let Bounds { min, max, is_whole } = self;
        let rising = |function: fn(f64) -> f64, is_whole| Bounds::new(function(min), function(max), is_whole);
        match operator {
            Unary::Negate => Bounds::new(-max, -min, is_whole),
            Unary::Floor => rising(f64::floor, true),
            Unary::Ceil => rising(f64::ceil, true),
            Unary::Trunc => rising(f64::trunc, true),
            Unary::Round => rising(f64::round_ties_even, true),
            Unary::Sqrt => rising(f64::sqrt, false),
            Unary::Abs => Bounds::new(min.max(-max).max(0.0), self.magnitude(), is_whole),
            Unary::Not => Some(Bounds::TRUTH),
        }
    }

    fn binary(operator: Binary, left: Option<Bounds>, right: Option<Bounds>) -> Option<Bounds> {
        let is_whole = left.zip(right).is_some_and(|(left, right)| left.is_whole && right.is_whole);
        let divisor = right.filter(|right| right.proves(Check::NonZero));
        let corners = |left: Bounds, right: Bounds, function: fn(f64, f64) -> f64, is_whole| {
            let [a, b] = [left.min, left.max].map(|left| function(left, right.min));
            let [c, d] = [left.min, left.max].map(|left| function(left, right.max));
            Bounds::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d), is_whole)
        };
        match operator {
            Binary::Add => corners(left?, right?, |a, b| a + b, is_whole),
            Binary::Subtract => corners(left?, right?, |a, b| a - b, is_whole),
            Binary::Multiply => corners(left?, right?, |a, b| a * b, is_whole),
            Binary::Divide => corners(left?, divisor?, |a, b| a / b, false),
            Binary::Remainder => {
                let (left, most) = (left?, divisor?.magnitude() - f64::from(is_whole));
                Bounds::new(left.min.clamp(-most, 0.0), left.max.clamp(0.0, most), is_whole)
            }
            Binary::Power | Binary::Angle => None,
            Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::And | Binary::Or => Some(Bounds::TRUTH),
        }
    }
}
