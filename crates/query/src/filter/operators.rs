//! The operators on one field. Each is a row of [`OPERATORS`].

use stipple_document::{Doc, Kind, Path, Result, Value, bail};

use super::parse::{element_conditions, is_pathless, misplaced_near, unknown};
use super::{Bits, Comparison, Filter, Test, geo, truncated};
use crate::{Near, Pattern, ValueSet};

/// One operator on a field.
struct Use<'a> {
    path: &'a str,
    operand: Value<'a>,
    /// All the operators on the field.
    siblings: Doc<'a>,
}

type ParseOperator = fn(Use) -> Result<Filter>;

const OPERATORS: &[(&str, ParseOperator)] = &[
    ("$eq", |it| compare(it.path, Comparison::Eq, it.operand)),
    ("$gt", |it| compare(it.path, Comparison::Gt, it.operand)),
    ("$gte", |it| compare(it.path, Comparison::Gte, it.operand)),
    ("$lt", |it| compare(it.path, Comparison::Lt, it.operand)),
    ("$lte", |it| compare(it.path, Comparison::Lte, it.operand)),
    ("$in", one_of),
    ("$nin", |it| one_of(it).map(Filter::negated)),
    ("$ne", not_equal),
    ("$not", not),
    ("$exists", exists),
    ("$type", of_type),
    ("$size", size),
    ("$all", all),
    ("$elemMatch", |it| element_match(it.path, it.operand)),
    ("$mod", modulo),
    ("$regex", regex),
    ("$options", options),
    ("$bitsAllSet", |it| field(it.path, Test::Bits(Bits::parse(it.operand, true, true)?))),
    ("$bitsAllClear", |it| field(it.path, Test::Bits(Bits::parse(it.operand, true, false)?))),
    ("$bitsAnySet", |it| field(it.path, Test::Bits(Bits::parse(it.operand, false, true)?))),
    ("$bitsAnyClear", |it| field(it.path, Test::Bits(Bits::parse(it.operand, false, false)?))),
];

pub(super) fn operators(path: &str, given: Doc) -> Result<Filter> {
    match given.iter().next() {
        Some((name, _)) if geo::is_operator(name) => return field(path, Test::Within(geo::parse(given)?)),
        Some((name, _)) if Near::is_operator(name) => return Err(misplaced_near()),
        _ => {}
    }
    given.fields().try_fold(Filter::ALL, |filter, (name, operand)| {
        let (_, parse) = OPERATORS.iter().find(|(known, _)| *known == name).ok_or_else(|| unknown(name))?;
        Ok(filter.and(parse(Use { path, operand, siblings: given })?))
    })
}

fn first_name(value: Value<'_>) -> Option<&str> {
    value.as_doc()?.fields().next().map(|(name, _)| name)
}

/// A document that starts with `$` holds operators, unless it is a DBRef.
#[inline]
pub(super) fn as_operators(value: Value<'_>) -> Option<Doc<'_>> {
    let is_reference = |doc: &Doc| doc.get("$ref").is_some() && doc.get("$id").is_some();
    value.as_doc().filter(|doc| doc.body().get(1) == Some(&b'$') && !is_reference(doc))
}

/// Whether the value is a document that starts with an operator that tests a value itself, which `$not` does not.
pub(crate) fn starts_with_test(value: Value) -> bool {
    first_name(value).is_some_and(|name| {
        name != "$not" && OPERATORS.iter().any(|(known, _)| *known == name)
            || Near::is_operator(name.as_bytes())
            || geo::is_operator(name.as_bytes())
    })
}

fn field(path: &str, test: Test) -> Result<Filter> {
    Ok(Filter::Field(Path::new(path), test))
}

/// A value stands for itself, and a regular expression for the texts that it matches.
pub(super) fn implicit(path: &str, value: Value) -> Result<Filter> {
    match Pattern::parts(value) {
        Some((source, options)) => field(path, Test::Regex(Pattern::new(source, options)?)),
        None => compare(path, Comparison::Eq, value),
    }
}

pub(super) fn compare(path: &str, comparison: Comparison, operand: Value) -> Result<Filter> {
    match operand.kind {
        Kind::Undefined => bail!(BadValue, "cannot compare to undefined"),
        Kind::Regex if comparison != Comparison::Eq => bail!(BadValue, "'{path}' cannot be ordered against a regex"),
        _ => field(path, Test::Compare(comparison, operand.to_buf())),
    }
}

fn not_equal(Use { path, operand, .. }: Use) -> Result<Filter> {
    if operand.kind == Kind::Regex {
        bail!(BadValue, "$ne cannot take a regular expression");
    }
    compare(path, Comparison::Eq, operand).map(Filter::negated)
}

fn one_of(Use { path, operand, .. }: Use) -> Result<Filter> {
    let Some(list) = operand.as_array() else { bail!(BadValue, "$in and $nin need an array, not {operand}") };
    let (mut set, mut alternatives) = (ValueSet::default(), Vec::new());
    for value in list.values() {
        match value.kind {
            Kind::Regex | Kind::Undefined => alternatives.push(implicit(path, value)?),
            _ if as_operators(value).is_some() => bail!(BadValue, "$in and $nin cannot hold an operator: {value}"),
            _ => _ = set.insert(value),
        }
    }
    alternatives.insert(0, Filter::among(Path::new(path), set));
    Ok(Filter::any(alternatives))
}

fn not(Use { path, operand, .. }: Use) -> Result<Filter> {
    match operand.as_doc() {
        Some(given) if !given.is_empty() => operators(path, given).map(Filter::negated),
        _ if operand.kind == Kind::Regex => implicit(path, operand).map(Filter::negated),
        _ => bail!(BadValue, "$not needs a document of operators or a regular expression, not {operand}"),
    }
}

fn exists(Use { path, operand, .. }: Use) -> Result<Filter> {
    field(path, Test::Exists).map(|present| if operand.is_truthy() { present } else { present.negated() })
}

/// The types that go by this name or number.
pub(super) fn kinds_named(name: Value) -> Result<Vec<Kind>> {
    if name.kind != Kind::String && !name.kind.is_number() {
        bail!(TypeMismatch, "a type is given by its name or number, not as {name}");
    }
    let (alias, number) = (name.as_str(), name.to_i64());
    let is_named = |&kind: &Kind| match alias {
        Some("number") => kind.is_number(),
        Some(alias) => alias == kind.name(),
        None => number == Some(if kind == Kind::MinKey { -1 } else { kind as i64 }),
    };
    match Vec::from_iter((0..=u8::MAX).filter_map(Kind::from_byte).filter(is_named)) {
        kinds if kinds.is_empty() => bail!(BadValue, "there is no type {name}"),
        kinds => Ok(kinds),
    }
}

fn of_type(Use { path, operand, .. }: Use) -> Result<Filter> {
    let mut kinds = Vec::new();
    for name in operand.as_array().map_or_else(|| vec![operand], |list| list.values().collect()) {
        kinds.extend(kinds_named(name)?);
        kinds.sort_unstable();
        kinds.dedup();
    }
    if kinds.is_empty() {
        bail!(FailedToParse, "$type on '{path}' needs at least one type");
    }
    field(path, Test::Type(kinds))
}

fn size(Use { path, operand, .. }: Use) -> Result<Filter> {
    match operand.to_i64() {
        Some(size @ 0..=0x7FFF_FFFF) => field(path, Test::Size(size as usize)),
        _ => bail!(BadValue, "$size needs a 32-bit whole number that is not negative, not {operand}"),
    }
}

fn all(Use { path, operand, .. }: Use) -> Result<Filter> {
    let Some(list) = operand.as_array() else { bail!(BadValue, "$all needs an array, not {operand}") };
    let Some(first) = list.values().next() else { return Ok(Filter::NONE) };
    let is_element_match = |value| first_name(value) == Some("$elemMatch");
    list.values().try_fold(Filter::ALL, |filter, value| {
        Ok(filter.and(match (is_element_match(first), value.as_doc().and_then(|doc| doc.values().next())) {
            (true, Some(conditions)) if is_element_match(value) => element_match(path, conditions)?,
            (false, _) if !starts_with_test(value) => implicit(path, value)?,
            _ => bail!(BadValue, "$all takes either values alone or $elemMatch documents alone"),
        }))
    })
}

fn element_match(path: &str, operand: Value) -> Result<Filter> {
    let Some(given) = operand.as_doc() else { bail!(BadValue, "$elemMatch needs a document, not {operand}") };
    let is_about_fields = |(name, _): (&str, Value)| matches!(name, "$ref" | "$id" | "$db");
    let on_values = first_name(operand).is_some_and(|name| name.starts_with('$') && !is_pathless(name))
        && !given.fields().any(is_about_fields);
    let test = if on_values {
        Test::AnyValue(Box::new(operators("", given)?))
    } else {
        Test::AnyDocument(Box::new(element_conditions(given)?))
    };
    field(path, test)
}

fn modulo(Use { path, operand, .. }: Use) -> Result<Filter> {
    let numbers: Vec<_> = operand.as_array().into_iter().flat_map(Doc::values).take(3).map(truncated).collect();
    match numbers[..] {
        [Some(0), _] => bail!(BadValue, "the divisor of $mod cannot be 0"),
        [Some(divisor), Some(remainder)] => field(path, Test::Mod { divisor, remainder }),
        _ => bail!(BadValue, "$mod needs an array of a divisor and a remainder, not {operand}"),
    }
}

fn regex(Use { path, siblings, .. }: Use) -> Result<Filter> {
    let (mut source, mut options): (&[u8], &[u8]) = (&[], &[]);
    for (name, value) in siblings.fields() {
        match (name, Pattern::parts(value), value.as_text().filter(|_| value.kind == Kind::String)) {
            ("$regex", Some((given, [])), _) | ("$regex", _, Some(given)) => source = given,
            ("$regex", Some(parts), _) if options.is_empty() => (source, options) = parts,
            ("$regex", Some(_), _) => bail!(51074, "'{path}' has options in both $options and $regex"),
            ("$options", _, Some(given)) if options.is_empty() => options = given,
            ("$options", _, Some(_)) => bail!(51075, "'{path}' has options in both $regex and $options"),
            ("$regex" | "$options", ..) => bail!(BadValue, "{name} needs a string, not {value}"),
            _ => {}
        }
    }
    field(path, Test::Regex(Pattern::new(source, options)?))
}

/// `$regex` reads them.
fn options(Use { siblings, .. }: Use) -> Result<Filter> {
    if siblings.get("$regex").is_none() {
        bail!(BadValue, "$options needs a $regex");
    }
    Ok(Filter::ALL)
}
