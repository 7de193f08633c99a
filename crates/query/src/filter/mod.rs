//! Filters: their syntax tree, and what it means for one document.

pub(crate) mod areas;
mod bits;
mod explain;
pub(crate) mod geo;
mod implication;
mod inside;
mod operators;
mod parse;
mod position;
pub(crate) mod ranges;
mod schema;
mod walk;

use std::cmp::Ordering;
use std::sync::Arc;

use stipple_document::{Doc, Key, KeyRange, Kind, Lookup, Number, Path, Result, Value, ValueBuf, location, order};
use stipple_geo::Region;

pub use bits::Bits;
pub use explain::explain;
pub use inside::Inside;
pub(crate) use operators::starts_with_test;
pub(crate) use parse::visit_names;
pub use schema::Schema;
use walk::Walk;

use crate::decimal::{Decimal, Rounding};
use crate::expr::Random;
use crate::{Expr, Pattern, ValueSet, field_path};

/// `$ne`, `$nin`, `$nor` and `$exists: false` are parsed as `Not`, `$all` as `And`, and an `$in` with regular
/// expressions as `Or`. No list holds one of its own kind directly, or has exactly one member.
#[derive(Clone, Debug)]
pub enum Filter {
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
    /// True if any value that the path reaches passes the test.
    Field(Path, Test),
    Expr(Expr),
    Inside(Arc<Inside>),
    Schema(Arc<Schema>),
    /// True for this fraction of documents.
    Sample(f64, Arc<Random>),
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
    Regex(Pattern),
    Bits(Bits),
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
            value.is_nan() == operand.is_nan()
        } else {
            matches!(operand.kind, Kind::MinKey | Kind::MaxKey)
        };
        comparable && self.holds(order::compare(value, operand))
    }

    /// The keys that pass, among those of the operand's `rank`. `at` is the operand's own.
    pub(crate) fn key_range(self, rank: KeyRange, at: Key) -> KeyRange {
        match self {
            Comparison::Eq => KeyRange::prefix(at),
            Comparison::Lt => KeyRange { end: at, ..rank },
            Comparison::Lte => KeyRange { end: at.after_prefix(), ..rank },
            Comparison::Gt => KeyRange { start: at.after_prefix(), ..rank },
            Comparison::Gte => KeyRange { start: at, ..rank },
        }
    }

    /// Where a value lies, in the order of all values, against those that pass. The operand is not MinKey or MaxKey.
    #[inline]
    pub(crate) fn side(self, value: Value, operand: Value) -> Ordering {
        let class = |value: Value| (order::rank(value.kind), !value.is_nan());
        class(value).cmp(&class(operand)).then_with(|| match order::compare(value, operand) {
            ordering if self.holds(ordering) => Ordering::Equal,
            Ordering::Equal if self == Comparison::Gt => Ordering::Less,
            Ordering::Equal => Ordering::Greater,
            ordering => ordering,
        })
    }
}

impl Filter {
    /// Matches every document.
    pub const ALL: Filter = Filter::And(Vec::new());

    /// Matches no document.
    pub const NONE: Filter = Filter::Or(Vec::new());

    /// Only `$expr` and a regular expression that runs away can fail.
    pub fn matches(&self, doc: Doc) -> Result<bool> {
        self.matches_checked(doc, |_| false)
    }

    /// The same for a document whose geometries a `2dsphere` index has accepted, at each path that `is_checked`.
    #[inline]
    pub(crate) fn matches_checked(&self, doc: Doc, is_checked: impl Fn(&Path) -> bool) -> Result<bool> {
        self.decide(&|leaf| match leaf {
            // In an array, a filter can reach values that the index passes over.
            Filter::Field(path, Test::Within(region))
                if is_checked(path)
                    && let Lookup::Found(value @ Value { kind: Kind::Document, .. }) = path.lookup(doc) =>
            {
                Ok(location::is_selected(value, region, true))
            }
            Filter::Field(path, test) => test.matches(path, doc),
            Filter::Expr(expr) => Ok(expr.evaluate(doc)?.is_truthy()),
            Filter::Inside(inside) => Ok(inside.matches(doc)),
            Filter::Schema(schema) => schema.accepts(doc.as_value()),
            Filter::Sample(rate, random) => Ok(random.fraction(doc.id().map_or(&[], |id| id.bytes)) < *rate),
            _ => unreachable!("logical nodes are not leaves"),
        })
    }

    /// Whether a document that has matched once still does. What chance decided is not decided again.
    pub fn still_matches(&self, doc: Doc) -> Result<bool> {
        all(self.conjuncts(), |conjunct| Ok(conjunct.is_random() || conjunct.matches(doc)?))
    }

    /// As if the value were the field that the first part of every path names.
    pub(crate) fn matches_value(&self, value: Value) -> Result<bool> {
        self.decide(&|leaf| match leaf {
            Filter::Field(path, test) => test.matches_from(Some(value), field_path::split(path.as_str()).1),
            _ => Ok(false),
        })
    }

    fn any_leaf<'a>(&'a self, holds: &mut impl FnMut(&'a Filter) -> bool) -> bool {
        match self {
            Filter::And(members) | Filter::Or(members) => members.iter().any(|member| member.any_leaf(holds)),
            Filter::Not(inner) => inner.any_leaf(holds),
            _ => holds(self),
        }
    }

    fn is_random(&self) -> bool {
        self.any_leaf(&mut |leaf| {
            let mut is_random = matches!(leaf, Filter::Sample(..));
            if let Filter::Expr(expr) = leaf {
                expr.visit(&mut |inner| is_random |= matches!(inner, Expr::Call(it, _) if it.name() == "$rand"));
            }
            is_random
        })
    }

    /// Shows `note` the top-level fields that the filter reads. False if it needs the whole document, or `note` says so.
    pub(crate) fn note_reads<'a>(&'a self, note: &mut impl FnMut(&'a str) -> bool) -> bool {
        !self.any_leaf(&mut |leaf| !match leaf {
            Filter::Field(path, _) => note(field_path::split(path.as_str()).0),
            Filter::Expr(expr) => expr.note_reads(note),
            Filter::Inside(inside) => inside.fields.iter().all(|path| note(field_path::split(path.as_str()).0)),
            Filter::Schema(schema) => schema.note_reads(note),
            Filter::Sample(..) => note("_id"),
            _ => unreachable!("logical nodes are not leaves"),
        })
    }

    fn decide(&self, leaf: &impl Fn(&Filter) -> Result<bool>) -> Result<bool> {
        match self {
            Filter::And(members) => all(members, |member| member.decide(leaf)),
            Filter::Or(members) => any(members, |member| member.decide(leaf)),
            Filter::Not(inner) => Ok(!inner.decide(leaf)?),
            _ => leaf(self),
        }
    }

    pub(crate) fn is_all(&self) -> bool {
        self.conjuncts().is_empty()
    }

    /// The filters that must all hold.
    pub(crate) fn conjuncts(&self) -> &[Filter] {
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
            (Filter::Or(none), _) | (_, Filter::Or(none)) if none.is_empty() => Filter::NONE,
            (first, second) => {
                let mut members = first.into_conjuncts();
                members.append(&mut second.into_conjuncts());
                Filter::And(members)
            }
        }
    }

    /// The filter that holds when any of these does. Equalities on one path become a list.
    fn any(alternatives: Vec<Filter>) -> Filter {
        let mut members = Vec::with_capacity(alternatives.len());
        for alternative in alternatives {
            match alternative {
                Filter::Or(inner) => members.extend(inner),
                all if all.is_all() => return all,
                other => members.push(other),
            }
        }
        if members.len() == 1 {
            return members.remove(0);
        }
        let Some(Filter::Field(first, _)) = members.first() else { return Filter::Or(members) };
        let lists = members.iter().map(|member| match member {
            Filter::Field(path, test) if path == first => test.listed(),
            _ => None,
        });
        let Some(lists) = lists.collect::<Option<Vec<_>>>() else { return Filter::Or(members) };
        let mut set = ValueSet::default();
        lists.into_iter().flatten().for_each(|value| _ = set.insert(value));
        Filter::among(first.clone(), set)
    }

    fn among(path: Path, set: ValueSet) -> Filter {
        match set.len() {
            0 => Filter::NONE,
            1 => Filter::Field(path, Test::Compare(Comparison::Eq, set.get(0).to_buf())),
            _ => Filter::Field(path, Test::In(set)),
        }
    }

    fn negated(self) -> Filter {
        match self {
            Filter::And(none) if none.is_empty() => Filter::NONE,
            Filter::Or(none) if none.is_empty() => Filter::ALL,
            inner => Filter::Not(Box::new(inner)),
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
    pub fn accepts(&self, found: Option<Value>) -> Result<bool> {
        let value = found.unwrap_or(Value::NULL);
        Ok(match self {
            Test::Compare(comparison, operand) => comparison.accepts(value, operand.as_value()),
            Test::In(set) => set.contains(value),
            Test::Exists => found.is_some(),
            Test::Type(kinds) => found.is_some() && kinds.contains(&value.kind),
            Test::Size(size) => value.as_array().is_some_and(|all| all.values().take(size + 1).count() == *size),
            Test::Mod { divisor, remainder } => {
                truncated(value).is_some_and(|whole| whole.wrapping_rem(*divisor) == *remainder)
            }
            Test::Regex(pattern) => match value.as_text() {
                Some(text) => value.kind != Kind::Code && pattern.is_match(text)?,
                None => Pattern::parts(value) == Some((pattern.source(), pattern.options())),
            },
            Test::Bits(bits) => bits.accepts(value),
            Test::Within(region) => location::is_selected(value, region, false),
            Test::AnyValue(_) | Test::AnyDocument(_) => {
                any(value.as_array().unwrap_or(Doc::EMPTY).values(), |element| self.accepts_element(element))?
            }
        })
    }

    /// Whether one element is what an `$elemMatch` looks for.
    fn accepts_element(&self, element: Value) -> Result<bool> {
        match (self, element.as_container()) {
            (Test::AnyValue(filter), _) => filter.decide(&|leaf| match leaf {
                Filter::Field(_, test) => test.accepts(Some(element)),
                _ => unreachable!("operators on a value give only tests"),
            }),
            (Test::AnyDocument(filter), Some(doc)) => filter.matches(doc),
            _ => Ok(false),
        }
    }

    /// Whether any value that the path reaches passes.
    pub fn matches(&self, path: &Path, doc: Doc) -> Result<bool> {
        self.matches_from(Some(doc.as_value()), Some(path.as_str()))
    }

    /// The same for what is left of a path, from the value that its first part found.
    fn matches_from(&self, found: Option<Value>, rest: Option<&str>) -> Result<bool> {
        let mut failure = None;
        let accepts = |value| self.accepts(value).unwrap_or_else(|error| failure.replace(error).is_none());
        let passed = Walk { accepts, opens_arrays: self.opens_arrays() }.any(found, rest);
        failure.map_or(Ok(passed), Err)
    }

    fn opens_arrays(&self) -> bool {
        !matches!(self, Test::Size(_) | Test::AnyValue(_) | Test::AnyDocument(_))
    }
}

/// [`Iterator::any`] for a test that can fail.
#[inline]
fn any<T>(items: impl IntoIterator<Item = T>, mut holds: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    for item in items {
        if holds(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline]
fn all<T>(items: impl IntoIterator<Item = T>, mut holds: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    Ok(!any(items, |item| Ok(!holds(item)?))?)
}

/// A number without its fraction, if that fits in 64 bits.
fn truncated(value: Value) -> Option<i64> {
    match value.as_number()? {
        Number::Double(number) => Number::Double(number.trunc()).to_i64(),
        Number::Decimal(bytes) => Decimal::from_bytes(bytes).to_i64(Rounding::TowardZero),
        whole => whole.to_i64(),
    }
}
