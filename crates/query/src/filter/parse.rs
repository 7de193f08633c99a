//! From a query document to a [`Filter`]: its conditions, and the operators that name no field.

use std::sync::Arc;

use stipple_document::{Code, DOCUMENT_DEPTH_MAX, Doc, Error, Kind, Result, Value, bail};

use super::geo;
use super::operators::{as_operators, compare, implicit, operators};
use super::{Comparison, Filter, Inside, Schema};
use crate::expr::Operator;
use crate::{Expr, Near, Scope, ValueSet};

type ParsePathless = fn(&str, Value, &mut Place, &Scope) -> Result<Filter>;

const PATHLESS: &[(&str, ParsePathless)] = &[
    ("$and", |name, given, place, scope| {
        Ok(clauses(name, given, place, scope)?.into_iter().fold(Filter::ALL, Filter::and))
    }),
    ("$or", alternatives),
    ("$nor", |name, given, place, scope| alternatives(name, given, place, scope).map(Filter::negated)),
    ("$expr", |name, given, place, scope| place.on_document(name).and_then(|()| expression(given, scope))),
    ("$sampleRate", |name, given, place, scope| place.on_document(name).and_then(|()| sample(given, scope))),
    ("$jsonSchema", |_, given, _, _| Ok(Filter::Schema(Schema::parse(given)?.into()))),
    ("$inside", |_, given, _, _| Ok(Filter::Inside(Inside::parse(given)?.into()))),
    ("$alwaysTrue", |name, given, _, _| constant(name, given, Filter::ALL)),
    ("$alwaysFalse", |name, given, _, _| constant(name, given, Filter::NONE)),
    ("$comment", |_, _, _, _| Ok(Filter::ALL)),
    ("$text", unsupported),
    ("$where", unsupported),
];

const NEAR_NOT_ALLOWED: Code = Code(5626500);

/// Where a list of conditions stands, which decides what it may hold.
enum Place<'a> {
    /// Every result must satisfy it, so it can ask for a nearest search.
    Required(&'a mut Option<Near>),
    /// Under `$or` or `$nor`, in a command that could search for the nearest.
    Alternative,
    Plain,
    Element,
}

impl Place<'_> {
    fn on_document(&self, operator: &str) -> Result<()> {
        match self {
            Place::Element => bail!(BadValue, "{operator} applies to whole documents, and cannot be in $elemMatch"),
            _ => Ok(()),
        }
    }
}

impl Filter {
    /// Refuses `$near` and `$nearSphere`, which order documents as well as select them.
    pub fn parse(query: Doc, scope: &Scope) -> Result<Filter> {
        conditions(query, &mut Place::Plain, scope)
    }

    /// The nearest search that the query asks for, if any, and the rest of its conditions.
    pub(crate) fn parse_with_near(query: Doc, scope: &Scope) -> Result<(Filter, Option<Near>)> {
        let mut near = None;
        match conditions(query, &mut Place::Required(&mut near), scope) {
            Err(error) if error.code == NEAR_NOT_ALLOWED => {
                bail!(BadValue, "$near and $nearSphere cannot be used under $not or $elemMatch")
            }
            filter => Ok((filter?, near)),
        }
    }

    /// The same for a write, whose filter also selects what the search would find.
    pub fn parse_for_write(query: Doc, scope: &Scope) -> Result<(Filter, Option<Near>)> {
        let (filter, near) = Filter::parse_with_near(query, scope)?;
        Ok((filter.and(near.as_ref().map_or(Filter::ALL, Near::selection)), near))
    }

    /// Operators or a regular expression that test a value itself, for [`Filter::matches_value`].
    pub(crate) fn parse_tests(given: Value) -> Result<Filter> {
        condition("", given, &mut Place::Plain, &Scope::EMPTY)
    }
}

/// Visits the paths and pathless operators of a query, and of the clauses of its logical operators.
pub(crate) fn visit_names<'a>(query: Doc<'a>, visit: &mut impl FnMut(&'a str) -> Result<()>) -> Result<()> {
    query.fields().try_for_each(|(name, value)| match value.as_array() {
        Some(list) if matches!(name, "$and" | "$or" | "$nor") => {
            list.values().filter_map(Value::as_doc).try_for_each(|clause| visit_names(clause, visit))
        }
        _ => visit(name),
    })
}

pub(super) fn is_pathless(name: &str) -> bool {
    PATHLESS.iter().any(|(known, _)| *known == name)
}

pub(super) fn element_conditions(query: Doc) -> Result<Filter> {
    conditions(query, &mut Place::Element, &Scope::EMPTY)
}

fn conditions(query: Doc, place: &mut Place, scope: &Scope) -> Result<Filter> {
    query.fields().try_fold(Filter::ALL, |filter, (name, value)| Ok(filter.and(condition(name, value, place, scope)?)))
}

fn condition(name: &str, value: Value, place: &mut Place, scope: &Scope) -> Result<Filter> {
    if name.starts_with('$') {
        return match PATHLESS.iter().find(|(known, _)| *known == name) {
            Some((_, parse)) => parse(name, value, place, scope),
            // The fields of a DBRef are data, although they start with `$`.
            None if matches!(name, "$ref" | "$id" | "$db") => compare(name, Comparison::Eq, value),
            None => Err(unknown(name)),
        };
    }
    if name.len() >= DOCUMENT_DEPTH_MAX - 1 && name.split('.').count() >= DOCUMENT_DEPTH_MAX {
        bail!(5729100, "a path in a filter must have fewer than {DOCUMENT_DEPTH_MAX} parts");
    }
    let Some(given) = as_operators(value) else { return implicit(name, value) };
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

pub(super) fn misplaced_near() -> Error {
    let message = "$near and $nearSphere sort documents and are not allowed here; $geoWithin selects by distance";
    Error::new(NEAR_NOT_ALLOWED, message)
}

fn alternatives(name: &str, given: Value, place: &mut Place, scope: &Scope) -> Result<Filter> {
    match place {
        Place::Required(_) if name == "$nor" || given.as_array().is_some_and(|list| list.values().nth(1).is_some()) => {
            clauses(name, given, &mut Place::Alternative, scope)
        }
        _ => clauses(name, given, place, scope),
    }
    .map(Filter::any)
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

pub(super) fn unknown(name: &str) -> Error {
    if Near::is_operator(name.as_bytes()) || geo::is_operator(name.as_bytes()) {
        Error::new(Code::BadValue, format!("{name} must be the first operator on a field"))
    } else if is_pathless(name) {
        Error::new(Code::BadValue, format!("{name} is not an operator on one field: put it at the top of the filter"))
    } else {
        Error::new(Code::BadValue, format!("unknown operator: {name}"))
    }
}

fn unsupported(name: &str, _: Value, place: &mut Place, _: &Scope) -> Result<Filter> {
    place.on_document(name)?;
    Err(Error::unsupported(format_args!("query operator {name}")))
}

fn constant(name: &str, given: Value, filter: Filter) -> Result<Filter> {
    if given.to_i64() != Some(1) {
        bail!(FailedToParse, "{name} takes the number 1, not {given}");
    }
    Ok(filter)
}

fn sample(given: Value, scope: &Scope) -> Result<Filter> {
    match given.to_f64() {
        Some(0.0) => Ok(Filter::NONE),
        Some(1.0) => Ok(Filter::ALL),
        Some(rate @ 0.0..1.0) => Ok(Filter::Sample(rate, Arc::new(scope.random()?))),
        _ => bail!(BadValue, "$sampleRate needs a number from 0 to 1, not {given}"),
    }
}

fn expression(given: Value, scope: &Scope) -> Result<Filter> {
    let expr = Expr::parse(given, scope)?;
    Ok(match expr.constant().map(|value| value.is_truthy()) {
        Some(true) => Filter::ALL,
        Some(false) => Filter::NONE,
        None => implied(&expr).and(Filter::Expr(expr)),
    })
}

/// Ordinary conditions that hold wherever the expression is true, which indexes and targeting can use.
fn implied(expr: &Expr) -> Filter {
    let (path, values) = match expr {
        Expr::Call(Operator::And, members) => return members.iter().map(implied).fold(Filter::ALL, Filter::and),
        Expr::Call(operator, arguments) => match (operator.name(), &arguments[..]) {
            ("$eq", [Expr::Field(path), Expr::Literal(value)] | [Expr::Literal(value), Expr::Field(path)]) => {
                (path, vec![value.as_value()])
            }
            ("$in", [Expr::Field(path), Expr::Literal(list), ..]) if let Some(list) = list.as_value().as_array() => {
                (path, list.values().collect())
            }
            _ => return Filter::ALL,
        },
        _ => return Filter::ALL,
    };
    // In an expression, a path through an array gives an array of what it finds, and a missing value is undefined.
    if values.iter().any(|value| matches!(value.kind, Kind::Array | Kind::Undefined)) {
        return Filter::ALL;
    }
    let mut set = ValueSet::default();
    values.into_iter().for_each(|value| _ = set.insert(value));
    Filter::among(path.clone(), set)
}
