//! Filters: their syntax tree, and what it means for one document.

pub(crate) mod areas;
pub(crate) mod geo;
mod inside;
mod parse;
mod position;
pub(crate) mod ranges;

use std::cmp::Ordering;
use std::sync::Arc;

use stipple_document::{Doc, Kind, Number, Path, Result, Tails, Value, ValueBuf, location, order};
use stipple_geo::Region;

pub use inside::Inside;

use crate::{Expr, ValueSet, field_path};

/// `$ne`, `$nin`, `$nor` and `$exists: false` are parsed as `Not`, and `$all` as `And`. No `And` holds another
/// directly, and neither list has exactly one member.
#[derive(Clone, Debug)]
pub enum Filter {
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
    /// True if any value that the path reaches passes the test.
    Field(Path, Test),
    Expr(Expr),
    Inside(Arc<Inside>),
}

#[derive(Clone, Debug)]
pub enum Test {
    Compare(Comparison, ValueBuf),
    In(ValueSet),
    Exists,
    Type(Vec<Kind>),
    Size(usize),
    Mod {
        divisor: i64,
        remainder: i64,
    },
    /// `$geoWithin` or `$geoIntersects`.
    Within(Region),
    /// `$elemMatch` with operators: one element passes the filter's tests, whose paths are unused.
    AnyValue(Box<Filter>),
    /// `$elemMatch` with fields: one element is a document, or an array, that matches.
    AnyDocument(Box<Filter>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Lt,
    Lte,
    Gt,
    Gte,
}

impl Comparison {
    /// `ordering` is that of the document's value against the operand.
    #[inline]
    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Comparison::Eq => ordering.is_eq(),
            Comparison::Lt => ordering.is_lt(),
            Comparison::Lte => ordering.is_le(),
            Comparison::Gt => ordering.is_gt(),
            Comparison::Gte => ordering.is_ge(),
        }
    }

    /// Only values of the operand's rank compare, except with MinKey and MaxKey. NaN equals NaN and has no order.
    #[inline]
    fn accepts(self, value: Value, operand: Value) -> bool {
        let comparable = if order::rank(value.kind) == order::rank(operand.kind) {
            is_nan(value) == is_nan(operand)
        } else {
            matches!(operand.kind, Kind::MinKey | Kind::MaxKey)
        };
        comparable && self.holds(order::compare(value, operand))
    }

    /// Where a value lies, in the order of all values, against those that pass. The operand is not MinKey or MaxKey.
    #[inline]
    pub(crate) fn side(self, value: Value, operand: Value) -> Ordering {
        let class = |value: Value| (order::rank(value.kind), !is_nan(value));
        class(value).cmp(&class(operand)).then_with(|| match order::compare(value, operand) {
            ordering if self.holds(ordering) => Ordering::Equal,
            Ordering::Equal if self == Comparison::Gt => Ordering::Less,
            Ordering::Equal => Ordering::Greater,
            ordering => ordering,
        })
    }
}

#[inline]
fn is_nan(value: Value) -> bool {
    matches!(value.kind, Kind::Double | Kind::Decimal) && value.to_f64().is_some_and(f64::is_nan)
}

impl Filter {
    /// Matches every document.
    pub const ALL: Filter = Filter::And(Vec::new());

    /// Only `$expr` can fail.
    pub fn matches(&self, doc: Doc) -> Result<bool> {
        self.decide(&|leaf| match leaf {
            Filter::Field(path, test) => Ok(test.matches(path, doc)),
            Filter::Expr(expr) => Ok(expr.evaluate(doc)?.is_truthy()),
            Filter::Inside(inside) => Ok(inside.matches(doc)),
            _ => unreachable!("logical nodes are not leaves"),
        })
    }

    fn decide(&self, leaf: &impl Fn(&Filter) -> Result<bool>) -> Result<bool> {
        let any_is = |members: &[Filter], sought| {
            let mut outcomes = members.iter().map(|member| member.decide(leaf).map(|outcome| outcome == sought));
            outcomes.find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
        };
        match self {
            Filter::And(members) => Ok(!any_is(members, false)?),
            Filter::Or(members) => any_is(members, true),
            Filter::Not(inner) => Ok(!inner.decide(leaf)?),
            _ => leaf(self),
        }
    }

    /// Names each top-level field that it reads, as [`Expr::note_reads`] does.
    pub fn note_reads<'a>(&'a self, note: &mut impl FnMut(&'a str) -> bool) -> bool {
        match self {
            Filter::And(members) | Filter::Or(members) => members.iter().all(|member| member.note_reads(note)),
            Filter::Not(inner) => inner.note_reads(note),
            Filter::Field(path, _) => note(field_path::split(path.as_str()).0),
            Filter::Expr(expr) => expr.note_reads(note),
            Filter::Inside(inside) => inside.fields.iter().all(|path| note(field_path::split(path.as_str()).0)),
        }
    }

    pub fn is_all(&self) -> bool {
        self.conjuncts().is_empty()
    }

    /// The filters that must all hold.
    pub fn conjuncts(&self) -> &[Filter] {
        match self {
            Filter::And(members) => members,
            _ => std::slice::from_ref(self),
        }
    }

    /// Every path that the filter requires to equal one value, with that value.
    pub fn equalities(&self) -> impl Iterator<Item = (&Path, Value<'_>)> {
        self.conjuncts().iter().filter_map(|conjunct| match conjunct {
            Filter::Field(path, Test::Compare(Comparison::Eq, operand)) => Some((path, operand.as_value())),
            _ => None,
        })
    }

    /// The one value that the filter requires at this path, if there is one.
    pub fn equality(&self, dotted: &str) -> Option<Value<'_>> {
        self.equalities().find(|(path, _)| path.as_str() == dotted).map(|(_, value)| value)
    }

    /// The filter that holds when both do.
    pub fn and(self, other: Filter) -> Filter {
        match (self, other) {
            (Filter::And(none), only) | (only, Filter::And(none)) if none.is_empty() => only,
            (first, second) => {
                let mut members = first.into_conjuncts();
                members.append(&mut second.into_conjuncts());
                Filter::And(members)
            }
        }
    }

    fn into_conjuncts(self) -> Vec<Filter> {
        match self {
            Filter::And(members) => members,
            only => vec![only],
        }
    }
}

impl Test {
    /// Whether one value passes, or a missing one. An array is taken whole, not element by element.
    #[inline]
    pub fn accepts(&self, found: Option<Value>) -> bool {
        let value = found.unwrap_or(Value::NULL);
        let any_element = |passes: &dyn Fn(Value) -> bool| value.as_array().is_some_and(|all| all.values().any(passes));
        match self {
            Test::Compare(comparison, operand) => comparison.accepts(value, operand.as_value()),
            Test::In(set) => set.contains(value),
            Test::Exists => found.is_some(),
            Test::Type(kinds) => found.is_some() && kinds.contains(&value.kind),
            Test::Size(size) => value.as_array().is_some_and(|all| all.values().count() == *size),
            Test::Mod { divisor, remainder } => {
                truncated(value).is_some_and(|whole| whole.wrapping_rem(*divisor) == *remainder)
            }
            Test::Within(region) => location::is_selected(value, region),
            // The parser keeps `$expr` out of `$elemMatch`, so neither form can fail.
            Test::AnyValue(filter) => any_element(&|element| {
                filter.decide(&|leaf| Ok(matches!(leaf, Filter::Field(_, test) if test.accepts(Some(element)))))
                    == Ok(true)
            }),
            Test::AnyDocument(filter) => {
                any_element(&|element| element.as_container().is_some_and(|doc| filter.matches(doc) == Ok(true)))
            }
        }
    }

    /// Whether any value that the path reaches passes.
    pub fn matches(&self, path: &Path, doc: Doc) -> bool {
        self.matches_in(doc, path.as_str())
    }

    fn matches_in(&self, doc: Doc, dotted: &str) -> bool {
        let (name, rest) = field_path::split(dotted);
        match (doc.get(name), rest) {
            (found, None) => self.accepts_field(found),
            (Some(value), Some(rest)) if value.kind == Kind::Document => {
                self.matches_in(Doc::trusted(value.bytes), rest)
            }
            (Some(value), Some(rest)) if value.kind == Kind::Array => self.matches_through(value, rest),
            _ => self.accepts(None),
        }
    }

    /// Tests the field at the end of a path: an array whole, and then element by element.
    #[inline]
    fn accepts_field(&self, found: Option<Value>) -> bool {
        let elementwise = !matches!(self, Test::Size(_) | Test::AnyValue(_) | Test::AnyDocument(_));
        let any_element = |array: Doc| elementwise && array.values().any(|element| self.accepts(Some(element)));
        self.accepts(found) || found.and_then(Value::as_array).is_some_and(any_element)
    }

    /// In an array, the next part names a field of each document, and also a position if it is a number.
    fn matches_through(&self, array: Value, dotted: &str) -> bool {
        if dotted.starts_with(|first: char| first.is_ascii_digit()) {
            return self.matches_any(array, &Tails::of(dotted));
        }
        Doc::trusted(array.bytes).values().filter_map(Value::as_doc).any(|doc| self.matches_in(doc, dotted))
    }

    /// A path that leads nowhere in a document finds a missing value, and in an array finds nothing.
    fn matches_any(&self, container: Value, tails: &Tails) -> bool {
        let (in_array, mut unmet) = (container.kind == Kind::Array, tails.clone());
        let found = Doc::trusted(container.bytes).iter().any(|(name, value)| {
            let (ends, mut inner) = unmet.take(name);
            if in_array && value.kind == Kind::Document {
                inner.join(tails);
            }
            ends && if in_array { self.accepts(Some(value)) } else { self.accepts_field(Some(value)) }
                || !inner.is_empty()
                    && match value.as_container() {
                        Some(_) => self.matches_any(value, &inner),
                        None => !in_array && self.accepts(None),
                    }
        });
        found || !in_array && !unmet.is_empty() && self.accepts(None)
    }
}

/// A number without its fraction, if that fits in 64 bits.
fn truncated(value: Value) -> Option<i64> {
    value.to_i64().or_else(|| Number::Double(value.to_f64()?.trunc()).to_i64())
}
