//! Aggregation expressions: their syntax tree, the table of operators, and their value for one document.

pub(crate) mod arithmetic;
mod logic;
mod parse;
mod sequence;

use std::ops::RangeInclusive;

use stipple_document::{Doc, Kind, Number, Path, Result, Value, ValueBuf, Writer};

use crate::{Sort, check_built_bytes, field_path};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(ValueBuf),
    /// `$$ROOT` and `$$CURRENT`.
    Root,
    /// `$$REMOVE`.
    Missing,
    Field(Path),
    /// A missing value leaves its field out.
    Object(Vec<(Box<str>, Expr)>),
    /// A missing value becomes null.
    Array(Vec<Expr>),
    /// The number of arguments has been checked. Named arguments are in their positional order.
    Call(Operator, Vec<Expr>),
    /// An array of the document's sort key, as a string, and a value. It has no syntax.
    Ranked(Sort, Box<Expr>),
}

/// An expression's value, borrowed from the document or the expression where it can be.
#[derive(Clone, Debug)]
pub enum Computed<'a> {
    Missing,
    Borrowed(Value<'a>),
    Owned(ValueBuf),
}

/// One use of an operator. Arguments are evaluated on demand, so an operator can skip some.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    operator: Operator,
    arguments: &'a [Expr],
    root: Doc<'a>,
}

const MANY: usize = usize::MAX;

macro_rules! operators {
    ($($variant:ident $name:literal $arity:expr => $evaluate:expr,)+) => {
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

            /// The operator, and how many arguments it takes.
            fn named(name: &str) -> Option<(Operator, RangeInclusive<usize>)> {
                match name {
                    $($name => Some((Operator::$variant, $arity)),)+
                    _ => None,
                }
            }

            fn evaluator(self) -> for<'a> fn(Call<'a>) -> Result<Computed<'a>> {
                match self {
                    $(Operator::$variant => $evaluate,)+
                }
            }
        }
    };
}

operators! {
    Add "$add" 0..=MANY => arithmetic::add,
    Subtract "$subtract" 2..=2 => arithmetic::subtract,
    Multiply "$multiply" 0..=MANY => arithmetic::multiply,
    Divide "$divide" 2..=2 => arithmetic::divide,
    Mod "$mod" 2..=2 => arithmetic::remainder,
    Pow "$pow" 2..=2 => arithmetic::power,
    Abs "$abs" 1..=1 => |call| arithmetic::unary(call, arithmetic::absolute),
    Floor "$floor" 1..=1 => |call| arithmetic::whole(call, f64::floor),
    Ceil "$ceil" 1..=1 => |call| arithmetic::whole(call, f64::ceil),
    Round "$round" 1..=2 => arithmetic::round,
    Trunc "$trunc" 1..=2 => arithmetic::round,
    Sqrt "$sqrt" 1..=1 => |call| arithmetic::real(call, f64::sqrt, |x| (x < 0.0).then_some(28714)),
    Exp "$exp" 1..=1 => |call| arithmetic::real(call, f64::exp, |_| None),
    Ln "$ln" 1..=1 => |call| arithmetic::real(call, f64::ln, |x| (x <= 0.0).then_some(28766)),
    Log10 "$log10" 1..=1 => |call| arithmetic::real(call, f64::log10, |x| (x <= 0.0).then_some(28761)),
    Eq "$eq" 2..=2 => |call| logic::compare(call, |ordering| ordering.is_eq()),
    Ne "$ne" 2..=2 => |call| logic::compare(call, |ordering| ordering.is_ne()),
    Lt "$lt" 2..=2 => |call| logic::compare(call, |ordering| ordering.is_lt()),
    Lte "$lte" 2..=2 => |call| logic::compare(call, |ordering| ordering.is_le()),
    Gt "$gt" 2..=2 => |call| logic::compare(call, |ordering| ordering.is_gt()),
    Gte "$gte" 2..=2 => |call| logic::compare(call, |ordering| ordering.is_ge()),
    Cmp "$cmp" 2..=2 => |call| logic::compare(call, |ordering| ordering as i32),
    And "$and" 0..=MANY => |call| logic::short_circuit(call, false),
    Or "$or" 0..=MANY => |call| logic::short_circuit(call, true),
    Not "$not" 1..=1 => logic::not,
    Cond "$cond" 3..=3 => logic::choose,
    IfNull "$ifNull" 2..=MANY => logic::first_not_null,
    ArrayElemAt "$arrayElemAt" 2..=2 => sequence::element_at,
    Size "$size" 1..=1 => sequence::size,
    Concat "$concat" 0..=MANY => sequence::concatenate,
    // With no `$` in their names, these have no syntax. The survey stages are made of them.
    Finite "finite" 1..=1 => arithmetic::finite,
    CellNumber "cellNumber" 1..=1 => |call| arithmetic::unary(call, arithmetic::cell_number),
}

impl Expr {
    pub fn evaluate<'a>(&'a self, root: Doc<'a>) -> Result<Computed<'a>> {
        Ok(match self {
            Expr::Literal(value) => Computed::Borrowed(value.as_value()),
            Expr::Root => Computed::Borrowed(root.as_value()),
            Expr::Missing => Computed::Missing,
            Expr::Field(path) => follow(root, path.as_str()),
            Expr::Object(fields) => {
                let mut object = Writer::new();
                for (name, expr) in fields {
                    if let Some(value) = expr.evaluate(root)?.value() {
                        check_built_bytes(object.put(&**name, value).written_bytes())?;
                    }
                }
                Computed::owned(object.finish())
            }
            Expr::Array(elements) => {
                let mut array = Writer::new();
                for expr in elements {
                    check_built_bytes(array.push(expr.evaluate(root)?.or_null()).written_bytes())?;
                }
                Computed::Owned(array.finish_array())
            }
            Expr::Call(operator, arguments) => operator.evaluator()(Call { operator: *operator, arguments, root })?,
            Expr::Ranked(sort, expr) => {
                let mut pair = Writer::new();
                pair.push(ValueBuf::text(&sort.key(root)?)).push(expr.evaluate(root)?.or_null());
                Computed::Owned(pair.finish_array())
            }
        })
    }

    /// Visits the expression and all those inside it.
    pub(crate) fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match self {
            Expr::Object(fields) => fields.iter().for_each(|(_, inner)| inner.visit(visit)),
            Expr::Array(all) | Expr::Call(_, all) => all.iter().for_each(|inner| inner.visit(visit)),
            Expr::Ranked(_, inner) => inner.visit(visit),
            Expr::Literal(_) | Expr::Root | Expr::Missing | Expr::Field(_) => {}
        }
    }
}

/// A path through an array gives an array: the value in each of its documents that has one. Digits name no position.
fn follow<'a>(doc: Doc<'a>, dotted: &str) -> Computed<'a> {
    let (name, rest) = field_path::split(dotted);
    match (doc.get(name), rest) {
        (Some(value), None) => Computed::Borrowed(value),
        (Some(value), Some(rest)) if value.kind == Kind::Document => follow(Doc::trusted(value.bytes), rest),
        (Some(value), Some(rest)) if value.kind == Kind::Array => {
            let mut array = Writer::new();
            for inner in Doc::trusted(value.bytes).values().filter_map(Value::as_doc) {
                if let Some(value) = follow(inner, rest).value() {
                    array.push(value);
                }
            }
            Computed::Owned(array.finish_array())
        }
        _ => Computed::Missing,
    }
}

impl Computed<'_> {
    const NULL: Computed<'static> = Computed::Borrowed(Value::NULL);

    #[inline]
    fn owned(value: impl Into<ValueBuf>) -> Computed<'static> {
        Computed::Owned(value.into())
    }

    #[inline]
    pub fn value(&self) -> Option<Value<'_>> {
        match self {
            Computed::Missing => None,
            Computed::Borrowed(value) => Some(*value),
            Computed::Owned(value) => Some(value.as_value()),
        }
    }

    #[inline]
    pub fn or_null(&self) -> Value<'_> {
        self.value().unwrap_or(Value::NULL)
    }

    pub fn is_truthy(&self) -> bool {
        self.or_null().is_truthy()
    }

    /// The value, unless it is missing, null or undefined.
    #[inline]
    fn present(&self) -> Option<Value<'_>> {
        self.value().filter(|value| !matches!(value.kind, Kind::Null | Kind::Undefined))
    }
}

impl From<Number> for Computed<'_> {
    fn from(number: Number) -> Self {
        Computed::owned(number)
    }
}

impl<'a> Call<'a> {
    #[inline]
    fn argument(self, position: usize) -> Result<Computed<'a>> {
        self.arguments[position].evaluate(self.root)
    }

    #[inline]
    fn each(self) -> impl Iterator<Item = Result<Computed<'a>>> {
        self.arguments.iter().map(move |argument| argument.evaluate(self.root))
    }

    fn name(self) -> &'static str {
        self.operator.name()
    }
}
