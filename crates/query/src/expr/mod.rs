//! Aggregation expressions: their syntax tree, and their value for one document.

pub(crate) mod arithmetic;
mod logic;
mod operators;
mod parse;
mod scope;
mod sequence;
mod syntax;

use stipple_document::{Doc, Kind, Number, Path, Result, Value, ValueBuf, Writer};

pub use operators::Operator;
pub use scope::{Random, Scope};
pub use syntax::Prepared;
pub(crate) use syntax::{Named, OPTIONAL, Syntax, positional};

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

/// One use of an operator. Arguments are evaluated on demand, so an operator can skip some.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    operator: Operator,
    arguments: &'a [Expr],
    root: Doc<'a>,
}

impl Expr {
    pub fn evaluate<'a>(&'a self, root: Doc<'a>) -> Result<Computed<'a>> {
        Ok(match self {
            Expr::Literal(value) => Computed::Borrowed(value.as_value()),
            Expr::Root => Computed::Borrowed(root.as_value()),
            Expr::Missing | Expr::Absent | Expr::Prepared(_) => Computed::Missing,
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
            _ => {}
        }
    }

    /// Names each top-level field that it reads. False if it needs the whole document, or if `note` said false.
    pub fn note_reads<'a>(&'a self, note: &mut impl FnMut(&'a str) -> bool) -> bool {
        let mut is_narrow = true;
        self.visit(&mut |inner| match inner {
            Expr::Root => is_narrow = false,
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

    /// Nothing if the argument was not given.
    #[inline]
    fn optional(self, position: usize) -> Result<Option<Computed<'a>>> {
        match self.arguments.get(position) {
            None | Some(Expr::Absent | Expr::Prepared(_)) => Ok(None),
            Some(_) => self.argument(position).map(Some),
        }
    }

    /// What the operator prepared, if it could.
    #[inline]
    fn prepared<T: std::any::Any>(self) -> Option<&'a T> {
        if let Some(Expr::Prepared(prepared)) = self.arguments.last() { prepared.get() } else { None }
    }

    fn name(self) -> &'static str {
        self.operator.name()
    }
}
