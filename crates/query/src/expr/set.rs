//! Arrays as sets. MongoDB leaves the order of a result open; here it is the order that MongoDB happens to give.

use stipple_document::{Doc, Kind, Result, Value, bail, order};

use super::array::Elements;
use super::build::Array;
use super::{Call, Computed, Expr, Prepared, Scope, positional};
use crate::ValueSet;

pub(super) fn of(array: Doc) -> ValueSet {
    let mut set = ValueSet::default();
    array.values().for_each(|element| _ = set.insert(element));
    set
}

/// Each value once, in ascending order. Of equal values the first is kept.
fn sorted<'a>(values: impl Iterator<Item = Value<'a>>) -> Elements<'a> {
    let mut sorted = Elements::from_iter(values);
    sorted.sort_by(|left, right| order::compare(*left, *right));
    sorted.dedup_by(|left, right| order::equal(*left, *right));
    sorted
}

fn position(sorted: &[Value], sought: Value) -> Option<usize> {
    sorted.binary_search_by(|member| order::compare(*member, sought)).ok()
}

pub(super) fn union(call: Call<'_>) -> Result<Computed<'_>> {
    let Some(arrays) = call.arrays(17043)? else { return Ok(Computed::NULL) };
    Array::of(sorted(arrays.iter().flat_map(Computed::elements)))
}

pub(super) fn intersection(call: Call<'_>) -> Result<Computed<'_>> {
    let Some(arrays) = call.arrays(17047)? else { return Ok(Computed::NULL) };
    let common = arrays.iter().map(|array| sorted(array.elements())).reduce(|common, next| {
        let (mut smaller, larger) = if next.len() < common.len() { (next, common) } else { (common, next) };
        smaller.retain(|member| position(&larger, *member).is_some());
        smaller
    });
    Array::of(common.unwrap_or_default())
}

pub(super) fn difference(call: Call<'_>) -> Result<Computed<'_>> {
    let (left, right) = (call.argument(0)?, call.argument(1)?);
    if left.present().is_none() || right.present().is_none() {
        return Ok(Computed::NULL);
    }
    let (left, mut seen) = (call.array(&left, 17048)?, of(call.array(&right, 17049)?));
    Array::of(left.values().filter(|element| seen.insert(*element).1))
}

pub(super) fn parse_equals(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    match positional(given, scope)? {
        arguments if arguments.len() < 2 => bail!(17045, "{name} takes at least 2 arguments, not {}", arguments.len()),
        arguments => Ok(arguments),
    }
}

pub(super) fn prepare_equals(arguments: &[Expr]) -> Result<Option<Prepared>> {
    match arguments.iter().filter_map(Expr::constant).find(|constant| constant.or_null().kind != Kind::Array) {
        Some(other) => bail!(5887502, "$setEquals needs an array, not {:?}", other.or_null()),
        None => Ok(None),
    }
}

pub(super) fn equals(call: Call<'_>) -> Result<Computed<'_>> {
    // MongoDB compares the others with a constant if there is one, which shows in when it stops.
    let pivot = call.arguments.iter().position(|argument| argument.constant().is_some()).unwrap_or(0);
    let first = call.argument(pivot)?;
    let first = sorted(call.array(&first, 17044)?.values());
    for position in (0..call.arguments.len()).filter(|&position| position != pivot) {
        let next = call.argument(position)?;
        let next = sorted(call.array(&next, 17044)?.values());
        if next.len() != first.len() || !next.iter().zip(&first).all(|(left, right)| order::equal(*left, *right)) {
            return Ok(Computed::boolean(false));
        }
    }
    Ok(Computed::boolean(true))
}

pub(super) fn prepare_subset(arguments: &[Expr]) -> Result<Option<Prepared>> {
    let Some(whole) = arguments[1].constant().filter(|_| !Expr::are_constant(arguments)) else { return Ok(None) };
    match whole.or_null().as_array() {
        Some(whole) => Ok(Some(Prepared::new(of(whole)))),
        None => bail!(17311, "$setIsSubset needs an array, not {:?}", whole.or_null()),
    }
}

pub(super) fn is_subset(call: Call<'_>) -> Result<Computed<'_>> {
    let (part, whole) = (call.argument(0)?, call.argument(1)?);
    if let Some(whole) = call.prepared::<ValueSet>() {
        return Ok(Computed::boolean(call.array(&part, 17046)?.values().all(|element| whole.contains(element))));
    }
    let (part, whole) = (call.array(&part, 17046)?, sorted(call.array(&whole, 17042)?.values()));
    Ok(Computed::boolean(part.values().all(|element| position(&whole, element).is_some())))
}

pub(super) fn all_true(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::boolean(call.array(&call.argument(0)?, 17040)?.values().all(Value::is_truthy)))
}

pub(super) fn any_true(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::boolean(call.array(&call.argument(0)?, 17041)?.values().any(Value::is_truthy)))
}
