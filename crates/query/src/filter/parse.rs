//! From a query document to a [`Filter`]. Each operator on a field is one row of [`OPERATORS`].

use stipple_document::{Code, Doc, Error, Kind, Path, Result, Value, bail};

use super::{Comparison, Filter, Inside, Test, geo, truncated};
use crate::{Expr, Near, Scope, ValueSet};

type ParseOperator = fn(&str, Value) -> Result<Filter>;

const OPERATORS: &[(&str, ParseOperator)] = &[
    ("$eq", |path, operand| compare(path, Comparison::Eq, operand)),
    ("$gt", |path, operand| compare(path, Comparison::Gt, operand)),
    ("$gte", |path, operand| compare(path, Comparison::Gte, operand)),
    ("$lt", |path, operand| compare(path, Comparison::Lt, operand)),
    ("$lte", |path, operand| compare(path, Comparison::Lte, operand)),
    ("$in", one_of),
    ("$nin", |path, operand| one_of(path, operand).map(negate)),
    ("$ne", not_equal),
    ("$not", not),
    ("$exists", exists),
    ("$type", of_type),
    ("$size", size),
    ("$all", all),
    ("$elemMatch", element_match),
    ("$mod", modulo),
];

/// MongoDB has these, so they are refused as unsupported instead of unknown.
const UNSUPPORTED: &[&str] = &[
    "$regex",
    "$options",
    "$bitsAllClear",
    "$bitsAllSet",
    "$bitsAnyClear",
    "$bitsAnySet",
    "$jsonSchema",
    "$sampleRate",
    "$text",
    "$where",
];

/// Where a list of conditions stands, which decides what it may hold.
enum Place<'a> {
    /// Every result must satisfy it, so it can ask for a nearest search.
    Required(&'a mut Option<Near>),
    /// Under `$or` or `$nor`, in a command that could search for the nearest.
    Alternative,
    Plain,
    Element,
}

impl Filter {
    /// Refuses `$near` and `$nearSphere`, which order documents as well as select them.
    pub fn parse(query: Doc, scope: &Scope) -> Result<Filter> {
        conditions(query, &mut Place::Plain, scope)
    }

    /// The nearest search that the query asks for, if any, and the rest of its conditions.
    pub(crate) fn parse_with_near(query: Doc, scope: &Scope) -> Result<(Filter, Option<Near>)> {
        let mut near = None;
        Ok((conditions(query, &mut Place::Required(&mut near), scope)?, near))
    }
}

fn conditions(query: Doc, place: &mut Place, scope: &Scope) -> Result<Filter> {
    query.fields().try_fold(Filter::ALL, |filter, (name, value)| Ok(filter.and(condition(name, value, place, scope)?)))
}

fn condition(name: &str, value: Value, place: &mut Place, scope: &Scope) -> Result<Filter> {
    if name.starts_with('$') && !is_reference_field(name.as_bytes()) {
        return logical(name, value, place, scope);
    }
    let Some(given) = as_operators(value) else { return implicit_equality(name, value) };
    if !given.iter().next().is_some_and(|(operator, _)| Near::is_operator(operator)) {
        return operators(name, given);
    }
    match place {
        Place::Required(Some(_)) => bail!(BadValue, "a query can hold only one $near or $nearSphere"),
        Place::Required(near) => **near = Some(Near::parse_operator(name, given)?),
        Place::Alternative => bail!(BadValue, "$near and $nearSphere cannot be used under $or or $nor"),
        Place::Plain | Place::Element => return Err(misplaced_near()),
    }
    Ok(Filter::ALL)
}

fn misplaced_near() -> Error {
    let message = "$near and $nearSphere sort documents and are not allowed here; $geoWithin selects by distance";
    Error::new(Code(5626500), message)
}

fn logical(name: &str, value: Value, place: &mut Place, scope: &Scope) -> Result<Filter> {
    match (name, place) {
        ("$and", place) => Ok(clauses(name, value, place, scope)?.into_iter().fold(Filter::ALL, Filter::and)),
        ("$or" | "$nor", Place::Required(_)) => logical(name, value, &mut Place::Alternative, scope),
        ("$or" | "$nor", place) => {
            let mut members = clauses(name, value, place, scope)?;
            let any = if members.len() == 1 { members.remove(0) } else { Filter::Or(members) };
            Ok(if name == "$or" { any } else { negate(any) })
        }
        ("$expr", Place::Element) => bail!(BadValue, "$expr cannot be used inside $elemMatch"),
        ("$expr", _) => Ok(Filter::Expr(Expr::parse(value, scope)?)),
        ("$inside", _) => Ok(Filter::Inside(Inside::parse(value)?.into())),
        ("$comment", _) => Ok(Filter::ALL),
        _ => Err(unknown(name)),
    }
}

fn clauses(name: &str, value: Value, place: &mut Place, scope: &Scope) -> Result<Vec<Filter>> {
    let Some(list) = value.as_array().filter(|list| !list.is_empty()) else {
        bail!(BadValue, "{name} needs an array that is not empty");
    };
    let clause = |clause: Value| match clause.as_doc() {
        Some(query) => conditions(query, place, scope),
        None => bail!(BadValue, "each clause of {name} must be a document, not {clause}"),
    };
    list.values().map(clause).collect()
}

fn unknown(name: &str) -> Error {
    if UNSUPPORTED.contains(&name) {
        Error::unsupported(format_args!("query operator {name}"))
    } else if Near::is_operator(name.as_bytes()) {
        misplaced_near()
    } else if name == "$inside" {
        Error::new(Code::BadValue, "$inside is not an operator on one field: put it at the top of the filter")
    } else {
        Error::new(Code::BadValue, format!("unknown operator: {name}"))
    }
}

/// The fields of a DBRef are data, although they start with `$`.
fn is_reference_field(name: &[u8]) -> bool {
    matches!(name, b"$ref" | b"$id" | b"$db")
}

fn as_operators(value: Value<'_>) -> Option<Doc<'_>> {
    value
        .as_doc()
        .filter(|doc| doc.iter().next().is_some_and(|(name, _)| name.starts_with(b"$") && !is_reference_field(name)))
}

fn operators(path: &str, given: Doc) -> Result<Filter> {
    if given.iter().next().is_some_and(|(name, _)| geo::is_operator(name)) {
        return field(path, Test::Within(geo::parse(given)?));
    }
    given.fields().try_fold(Filter::ALL, |filter, (name, operand)| {
        let (_, parse) = OPERATORS.iter().find(|(known, _)| *known == name).ok_or_else(|| unknown(name))?;
        Ok(filter.and(parse(path, operand)?))
    })
}

fn field(path: &str, test: Test) -> Result<Filter> {
    Ok(Filter::Field(Path::new(path), test))
}

fn negate(filter: Filter) -> Filter {
    Filter::Not(Box::new(filter))
}

/// Checks a value that stands for itself, where a regular expression would stand for a pattern.
fn literal(value: Value<'_>) -> Result<Value<'_>> {
    match value.kind {
        Kind::Regex => Err(Error::unsupported("matching by regular expression ($regex)")),
        Kind::Undefined => bail!(BadValue, "cannot compare to undefined"),
        _ => Ok(value),
    }
}

fn implicit_equality(path: &str, value: Value) -> Result<Filter> {
    compare(path, Comparison::Eq, literal(value)?)
}

fn compare(path: &str, comparison: Comparison, operand: Value) -> Result<Filter> {
    match operand.kind {
        Kind::Undefined => bail!(BadValue, "cannot compare to undefined"),
        Kind::Regex if comparison != Comparison::Eq => bail!(BadValue, "'{path}' cannot be ordered against a regex"),
        _ => field(path, Test::Compare(comparison, operand.to_buf())),
    }
}

fn not_equal(path: &str, operand: Value) -> Result<Filter> {
    if operand.kind == Kind::Regex {
        bail!(BadValue, "$ne cannot take a regular expression");
    }
    compare(path, Comparison::Eq, operand).map(negate)
}

fn one_of(path: &str, operand: Value) -> Result<Filter> {
    let Some(list) = operand.as_array() else { bail!(BadValue, "$in and $nin need an array, not {operand}") };
    let mut set = ValueSet::default();
    for value in list.values() {
        if as_operators(value).is_some() {
            bail!(BadValue, "$in and $nin cannot hold an operator: {value}");
        }
        set.insert(literal(value)?);
    }
    if set.len() == 1 { compare(path, Comparison::Eq, set.get(0)) } else { field(path, Test::In(set)) }
}

fn not(path: &str, operand: Value) -> Result<Filter> {
    match literal(operand)?.as_doc() {
        Some(given) if !given.is_empty() => operators(path, given).map(negate),
        _ => bail!(BadValue, "$not needs a document of operators, not {operand}"),
    }
}

fn exists(path: &str, operand: Value) -> Result<Filter> {
    field(path, Test::Exists).map(|present| if operand.is_truthy() { present } else { negate(present) })
}

fn of_type(path: &str, operand: Value) -> Result<Filter> {
    let names = operand.as_array().map_or_else(|| vec![operand], |list| list.values().collect());
    let mut kinds = Vec::new();
    for name in names {
        let number = |kind| if kind == Kind::MinKey { -1 } else { kind as i64 };
        let named = |kind: &Kind| match name.as_str() {
            Some("number") => kind.is_number(),
            Some(alias) => alias == kind.name(),
            None => name.to_i64() == Some(number(*kind)),
        };
        if name.kind != Kind::String && !name.kind.is_number() {
            bail!(TypeMismatch, "$type takes a type's name or number, not {name}");
        }
        let before = kinds.len();
        kinds.extend((0..=u8::MAX).filter_map(Kind::from_byte).filter(named));
        if kinds.len() == before {
            bail!(BadValue, "$type does not know the type {name}");
        }
        kinds.sort_unstable();
        kinds.dedup();
    }
    if kinds.is_empty() {
        bail!(FailedToParse, "$type on '{path}' needs at least one type");
    }
    field(path, Test::Type(kinds))
}

fn size(path: &str, operand: Value) -> Result<Filter> {
    match operand.to_i64() {
        Some(size @ 0..=0x7FFF_FFFF) => field(path, Test::Size(size as usize)),
        _ => bail!(BadValue, "$size needs a 32-bit whole number that is not negative, not {operand}"),
    }
}

fn all(path: &str, operand: Value) -> Result<Filter> {
    let Some(list) = operand.as_array() else { bail!(BadValue, "$all needs an array, not {operand}") };
    let Some(first) = list.values().next() else { return Ok(Filter::Or(Vec::new())) };
    list.values().try_fold(Filter::ALL, |filter, value| {
        let element = as_operators(value).map(|given| given.get("$elemMatch"));
        Ok(filter.and(match (as_operators(first), element) {
            (None, None) => implicit_equality(path, value)?,
            (Some(_), Some(Some(conditions))) => element_match(path, conditions)?,
            _ => bail!(BadValue, "$all takes either values alone or $elemMatch documents alone"),
        }))
    })
}

fn element_match(path: &str, operand: Value) -> Result<Filter> {
    let Some(given) = operand.as_doc() else { bail!(BadValue, "$elemMatch needs a document, not {operand}") };
    let on_values = given.fields().next().is_some_and(|(name, _)| {
        geo::is_operator(name.as_bytes()) || OPERATORS.iter().any(|(known, _)| *known == name)
    });
    let test = if on_values {
        Test::AnyValue(Box::new(operators("", given)?))
    } else {
        Test::AnyDocument(Box::new(conditions(given, &mut Place::Element, &Scope::EMPTY)?))
    };
    field(path, test)
}

fn modulo(path: &str, operand: Value) -> Result<Filter> {
    let numbers: Vec<_> = operand.as_array().into_iter().flat_map(Doc::values).take(3).map(truncated).collect();
    match numbers[..] {
        [Some(0), _] => bail!(BadValue, "the divisor of $mod cannot be 0"),
        [Some(divisor), Some(remainder)] => field(path, Test::Mod { divisor, remainder }),
        _ => bail!(BadValue, "$mod needs an array of a divisor and a remainder, not {operand}"),
    }
}
