//! The table of expression operators: for each its name, how its arguments are written, and what evaluates it.

use stipple_document::Result;

use super::*;

macro_rules! operators {
    ($($variant:ident $name:literal $syntax:expr => $evaluate:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operator {
            $($variant,)+
        }

        impl Operator {
            pub fn name(self) -> &'static str {
                match self {
                    $(Operator::$variant => $name,)+
                }
            }

            pub(super) fn named(name: &str) -> Option<Operator> {
                match name {
                    $($name => Some(Operator::$variant),)+
                    _ => None,
                }
            }

            pub(super) fn syntax(self) -> Syntax {
                match self {
                    $(Operator::$variant => const { $syntax },)+
                }
            }

            #[inline]
            pub(super) fn evaluator(self) -> for<'a> fn(Call<'a>) -> Result<Computed<'a>> {
                match self {
                    $(Operator::$variant => $evaluate,)+
                }
            }
        }
    };
}

operators! {
    // Comparisons and choices.
    Eq "$eq" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_eq()),
    Ne "$ne" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_ne()),
    Lt "$lt" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_lt()),
    Lte "$lte" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_le()),
    Gt "$gt" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_gt()),
    Gte "$gte" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_ge()),
    Cmp "$cmp" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering as i32),
    And "$and" Syntax::ANY => |call| logic::short_circuit(call, false),
    Or "$or" Syntax::ANY => |call| logic::short_circuit(call, true),
    Not "$not" Syntax::exactly(1) => logic::not,
    Cond "$cond" Syntax::custom(logic::parse_cond) => logic::choose,
    IfNull "$ifNull" Syntax::custom(logic::parse_if_null) => logic::first_not_null,
    ArrayElemAt "$arrayElemAt" Syntax::exactly(2) => sequence::element_at,
    Size "$size" Syntax::exactly(1) => sequence::size,
    Concat "$concat" Syntax::ANY => sequence::concatenate,

    // Arithmetic.
    Add "$add" Syntax::ANY => arithmetic::add,
    Subtract "$subtract" Syntax::exactly(2) => arithmetic::subtract,
    Multiply "$multiply" Syntax::ANY => arithmetic::multiply,
    Divide "$divide" Syntax::exactly(2) => arithmetic::divide,
    Mod "$mod" Syntax::exactly(2) => arithmetic::remainder,
    Pow "$pow" Syntax::exactly(2) => arithmetic::power,
    Abs "$abs" Syntax::exactly(1) => |call| arithmetic::unary(call, arithmetic::absolute),
    Floor "$floor" Syntax::exactly(1) => |call| arithmetic::whole(call, f64::floor),
    Ceil "$ceil" Syntax::exactly(1) => |call| arithmetic::whole(call, f64::ceil),
    Round "$round" Syntax::between(1, 2) => arithmetic::round,
    Trunc "$trunc" Syntax::between(1, 2) => arithmetic::round,
    Sqrt "$sqrt" Syntax::exactly(1) => |call| arithmetic::real(call, f64::sqrt, |x| (x < 0.0).then_some(28714)),
    Exp "$exp" Syntax::exactly(1) => |call| arithmetic::real(call, f64::exp, |_| None),
    Ln "$ln" Syntax::exactly(1) => |call| arithmetic::real(call, f64::ln, |x| (x <= 0.0).then_some(28766)),
    Log10 "$log10" Syntax::exactly(1) => |call| arithmetic::real(call, f64::log10, |x| (x <= 0.0).then_some(28761)),
    // With no `$` in their names, these have no syntax. The survey stages are made of them.
    Finite "finite" Syntax::exactly(1) => arithmetic::finite,
    CellNumber "cellNumber" Syntax::exactly(1) => |call| arithmetic::unary(call, arithmetic::cell_number),
}
