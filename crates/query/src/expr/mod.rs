//! Aggregation expressions: their syntax tree, and their value for one document.

pub(crate) mod arithmetic;
mod array;
mod build;
mod call;
pub(crate) mod convert;
pub(crate) mod date;
mod fold;
mod logic;
pub(crate) mod meta;
mod object;
mod operators;
mod parse;
pub(crate) mod real;
pub(crate) mod rounding;
mod scope;
mod search;
mod set;
mod string;
mod summary;
mod syntax;
mod variable;
mod vector;

use stipple_document::{Doc, Kind, Number, Path, Result, Value, ValueBuf, Writer};

pub(crate) use array::Window;
pub(crate) use build::check_depth;
pub(crate) use call::Call;
pub(crate) use date::calendar::DAY_MS;
pub use operators::Operator;
pub use scope::{Random, Scope};
pub use string::nearest_long;
pub use syntax::Prepared;
pub(crate) use syntax::{Named, OPTIONAL, Syntax, positional};

use crate::{Sort, field_path};
use call::Context;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(ValueBuf),
    /// `$$ROOT` and `$$CURRENT`.
    Root,
    /// `$$REMOVE`.
    Missing,
    Field(Path),
    Local(Local),
    /// A missing value leaves its field out.
    Object(Vec<(Box<str>, Expr)>),
    /// A missing value becomes null.
    Array(Vec<Expr>),
    /// The number of arguments has been checked. Named arguments are in their positional order.
    Call(Operator, Vec<Expr>),
    /// A named argument that was not given. It evaluates as missing.
    Absent,
    /// The last argument of a call whose operator prepared something.
    Prepared(Prepared),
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

/// A variable that an operator around it binds, or a path inside one.
#[derive(Clone, Debug, PartialEq)]
pub struct Local {
    /// How many frames lie before its own.
    frames: usize,
    slot: usize,
    path: Option<Path>,
}

impl Expr {
    #[inline]
    pub fn evaluate<'a>(&'a self, root: Doc<'a>) -> Result<Computed<'a>> {
        self.evaluate_in(Context { root, frame: None })
    }

    #[inline]
    fn evaluate_in<'a>(&'a self, context: Context<'a>) -> Result<Computed<'a>> {
        match self {
            Expr::Literal(value) => Ok(Computed::Borrowed(value.as_value())),
            Expr::Field(path) => Ok(follow(context.root, path.as_str())),
            Expr::Call(operator, arguments) => operator.evaluator()(Call { operator: *operator, arguments, context }),
            _ => self.evaluate_other(context),
        }
    }

    fn evaluate_other<'a>(&'a self, context: Context<'a>) -> Result<Computed<'a>> {
        Ok(match self {
            Expr::Root => Computed::Borrowed(context.root.as_value()),
            Expr::Local(local) => local.value(context),
            Expr::Object(fields) => {
                let mut object = Writer::new();
                for (name, expr) in fields {
                    if let Some(value) = expr.evaluate_in(context)?.value() {
                        build::check_held_bytes(object.put(&**name, value).written_bytes())?;
                    }
                }
                Computed::owned(object.finish())
            }
            Expr::Array(elements) => {
                let mut array = build::Array::default();
                elements.iter().try_for_each(|expr| array.push(expr.evaluate_in(context)?.or_null()))?;
                array.finish()?
            }
            Expr::Ranked(sort, expr) => {
                let mut pair = Writer::new();
                pair.push(ValueBuf::text(&sort.key(context.root)?)).push(expr.evaluate_in(context)?.or_null());
                Computed::Owned(pair.finish_array())
            }
            _ => Computed::Missing,
        })
    }

    /// Visits the expression and all those inside it.
    pub(crate) fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match self {
            Expr::Object(fields) => fields.iter().for_each(|(_, inner)| inner.visit(visit)),
            Expr::Array(all) | Expr::Call(_, all) => all.iter().for_each(|inner| inner.visit(visit)),
            Expr::Ranked(_, inner) => inner.visit(visit),
            _ => {}
        }
    }

    /// Names each top-level field that it reads. False if it needs the whole document, or if `note` said false.
    pub(crate) fn note_reads<'a>(&'a self, note: &mut impl FnMut(&'a str) -> bool) -> bool {
        let mut is_narrow = true;
        self.visit(&mut |inner| match inner {
            Expr::Root => is_narrow = false,
            Expr::Call(Operator::Rand, _) => is_narrow &= note("_id"),
            Expr::Field(path) => is_narrow &= note(field_path::split(path.as_str()).0),
            Expr::Ranked(sort, _) => {
                sort.key_fields().for_each(|(path, _)| is_narrow &= note(field_path::split(path).0))
            }
            _ => {}
        });
        is_narrow
    }

    /// The value, if it is known at parse time. An argument that was not given counts as missing.
    pub fn constant(&self) -> Option<Computed<'_>> {
        match self {
            Expr::Literal(value) => Some(Computed::Borrowed(value.as_value())),
            Expr::Missing | Expr::Absent | Expr::Prepared(_) => Some(Computed::Missing),
            _ => None,
        }
    }

    pub(crate) fn are_constant(all: &[Expr]) -> bool {
        all.iter().all(|expr| expr.constant().is_some())
    }

    /// Whether the test holds for the expression or any inside it.
    pub(crate) fn contains(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.visit(&mut |inner| found |= test(inner));
        found
    }
}

/// The characters of a string, and of no other type.
#[inline]
fn text_of(value: Value<'_>) -> Option<&[u8]> {
    value.as_text().filter(|_| value.kind == Kind::String)
}

#[inline]
fn follow<'a>(doc: Doc<'a>, dotted: &str) -> Computed<'a> {
    match field_path::split(dotted) {
        (name, None) => doc.get(name).map_or(Computed::Missing, Computed::Borrowed),
        (name, Some(rest)) => doc.get(name).map_or(Computed::Missing, |value| follow_within(value, rest)),
    }
}

#[inline]
fn follow_value<'a>(value: Value<'a>, path: Option<&Path>) -> Computed<'a> {
    path.map_or(Computed::Borrowed(value), |path| follow_within(value, path.as_str()))
}

/// A path through an array gives an array: the value in each of its documents that has one. Digits name no position.
fn follow_within<'a>(value: Value<'a>, dotted: &str) -> Computed<'a> {
    let Some(elements) = value.as_array() else {
        return value.as_doc().map_or(Computed::Missing, |doc| follow(doc, dotted));
    };
    let mut array = Writer::new();
    for inner in elements.values().filter_map(Value::as_doc) {
        follow(inner, dotted).value().map(|value| array.push(value));
    }
    Computed::Owned(array.finish_array())
}

impl<'a> Computed<'a> {
    const NULL: Computed<'static> = Computed::Borrowed(Value::NULL);

    #[inline]
    fn owned(value: impl Into<ValueBuf>) -> Computed<'static> {
        Computed::Owned(value.into())
    }

    #[inline]
    fn boolean(holds: bool) -> Computed<'static> {
        Computed::Borrowed(Value { kind: Kind::Bool, bytes: if holds { &[1] } else { &[0] } })
    }

    #[inline]
    fn text(text: &[u8]) -> Computed<'static> {
        Computed::Owned(ValueBuf::text(text))
    }

    #[inline]
    fn into_owned(self) -> Computed<'static> {
        match self {
            Computed::Missing => Computed::Missing,
            Computed::Borrowed(value) => Computed::owned(value),
            Computed::Owned(value) => Computed::Owned(value),
        }
    }

    fn into_expr(self) -> Expr {
        if let Computed::Owned(value) = self.into_owned() { Expr::Literal(value) } else { Expr::Missing }
    }

    /// A value inside this document or array, which is copied only if the whole is owned.
    #[inline]
    fn part(&self, pick: impl FnOnce(Doc<'_>) -> Option<Value<'_>>) -> Computed<'a> {
        match *self {
            Computed::Borrowed(whole) => whole.as_container().and_then(pick).map(Computed::Borrowed),
            _ => self.or_null().as_container().and_then(pick).map(Computed::owned),
        }
        .unwrap_or(Computed::Missing)
    }

    /// None unless it is an array.
    #[inline]
    fn elements(&self) -> impl Iterator<Item = Value<'_>> {
        self.or_null().as_array().unwrap_or(Doc::EMPTY).values()
    }

    /// A missing value ranks with undefined, just below null.
    #[inline]
    fn comparable(&self) -> Value<'_> {
        self.value().unwrap_or(Value { kind: Kind::Undefined, bytes: &[] })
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
        self.value().filter(|value| !value.is_nullish())
    }
}

impl From<Number> for Computed<'_> {
    fn from(number: Number) -> Self {
        Computed::owned(number)
    }
}
