//! Steps that call the general evaluator's own function for each value, and so cannot disagree with it.

use super::Bounds;
use crate::decimal::Rounding;
use crate::expr::date::DateFunction;
use crate::expr::real::Real;
use crate::expr::{Operator, rounding};

/// Where its operator would fail, a function gives no finite number.
#[derive(PartialEq)]
pub enum Function {
    Real(Operator),
    /// To so many decimal places.
    Round(i32, Rounding),
    Date(DateFunction),
}

impl Function {
    /// Only of one that never falls as its operand rises.
    pub fn bounds(&self, operand: Bounds) -> Option<Bounds> {
        let mut ends = [f64::NAN; 2];
        if matches!(self, Function::Date(function) if function.is_rising()) {
            self.apply(&[operand.min, operand.max], &mut ends);
        }
        Bounds::new(ends[0], ends[1], true)
    }

    pub fn apply(&self, operands: &[f64], out: &mut [f64]) {
        let pairs = out.iter_mut().zip(operands);
        match *self {
            Function::Real(operator) => {
                let function = Real::of(operator).expect("the operator is real").on_doubles;
                pairs.for_each(|(out, &value)| *out = function(value))
            }
            Function::Round(places, way) => pairs.for_each(|(out, &value)| *out = rounding::double(value, places, way)),
            Function::Date(ref function) => function.apply(operands, out),
        }
    }
}
