//! The update operators that add elements to an array, or take them out.

use std::cmp::Ordering;

use stipple_document::{Doc, Kind, Result, Value, Writer, bail, order};

use super::changes::element_filter;
use super::edit::Site;
use super::operators::Edit;
use crate::{Filter, Pace, ValueSet, check_built_bytes, filter};

#[derive(Debug)]
pub(super) enum ArrayOperator<'a> {
    Push(Push<'a>),
    AddToSet(ValueSet),
    Pop {
        is_first: bool,
    },
    PullValues(ValueSet),
    /// Operators that test each element as if it were a field.
    PullPassing(Filter),
    /// Conditions on the fields of each element that is a document.
    PullMatching(Filter),
}

#[derive(Debug, Default)]
pub(super) struct Push<'a> {
    values: Vec<Value<'a>>,
    /// This and `slice` count from the end when they are negative.
    position: Option<i64>,
    /// 1 or -1, or a document of paths with those.
    sort: Option<Value<'a>>,
    slice: Option<i64>,
}

impl<'a> ArrayOperator<'a> {
    pub fn push(operand: Value<'a>) -> Result<ArrayOperator<'a>> {
        let Some(modifiers) = operand.as_doc().filter(|modifiers| modifiers.get("$each").is_some()) else {
            return Ok(ArrayOperator::Push(Push { values: vec![operand], ..Push::default() }));
        };
        let (mut push, mut each) = (Push::default(), None);
        for (name, value) in modifiers.fields() {
            let is_repeated = match (name, value.to_i64()) {
                ("$each", _) if value.kind == Kind::Array => each.replace(Doc::trusted(value.bytes)).is_some(),
                ("$position", Some(position)) => push.position.replace(position).is_some(),
                ("$slice", Some(slice)) => push.slice.replace(slice).is_some(),
                ("$sort", _) if is_sort(value) => push.sort.replace(value).is_some(),
                ("$each", _) => bail!(BadValue, "$each needs an array, not {value}"),
                ("$position" | "$slice", _) => bail!(BadValue, "{name} needs a whole number, not {value}"),
                ("$sort", _) => bail!(BadValue, "$sort needs 1 or -1, or paths with those, not {value}"),
                _ => bail!(BadValue, "$push has no modifier '{name}'"),
            };
            if is_repeated {
                bail!(BadValue, "$push has {name} twice");
            }
        }
        push.values.extend(each.into_iter().flat_map(Doc::values));
        Ok(ArrayOperator::Push(push))
    }

    pub fn add_to_set(operand: Value) -> Result<ArrayOperator<'a>> {
        let mut modifiers = operand.as_doc().unwrap_or(Doc::EMPTY).fields();
        let Some(("$each", each)) = modifiers.next() else { return Ok(ArrayOperator::AddToSet(set_of([operand]))) };
        match (each.as_array(), modifiers.next()) {
            (None, _) => bail!(TypeMismatch, "$each needs an array, not {each}"),
            (_, Some((name, _))) => bail!(BadValue, "$addToSet has no modifier '{name}'"),
            (Some(each), None) => Ok(ArrayOperator::AddToSet(set_of(each.values()))),
        }
    }

    pub fn pop(operand: Value) -> Result<ArrayOperator<'a>> {
        match operand.to_i64() {
            Some(end @ (1 | -1)) => Ok(ArrayOperator::Pop { is_first: end < 0 }),
            _ => bail!(FailedToParse, "$pop needs 1 or -1, not {operand}"),
        }
    }

    pub fn pull(operand: Value) -> Result<ArrayOperator<'a>> {
        if operand.kind == Kind::Regex || filter::starts_with_test(operand) {
            return Filter::parse_tests(operand).map(ArrayOperator::PullPassing);
        }
        match operand.as_doc() {
            Some(query) => element_filter(query).map(ArrayOperator::PullMatching),
            None => Ok(ArrayOperator::PullValues(set_of([operand]))),
        }
    }

    pub fn pull_all(operand: Value) -> Result<ArrayOperator<'a>> {
        let Some(values) = operand.as_array() else { bail!(BadValue, "$pullAll needs an array, not {operand}") };
        Ok(ArrayOperator::PullValues(set_of(values.values())))
    }

    pub fn edit(&self, path: &str, current: Option<Value>, site: Site) -> Result<Edit<'static>> {
        let array = match (current, self) {
            (Some(Value { kind: Kind::Array, bytes }), _) => Doc::trusted(bytes),
            (Some(value), ArrayOperator::Pop { .. }) => bail!(TypeMismatch, "'{path}' holds {value}, not an array"),
            (Some(value), _) => bail!(BadValue, "'{path}' holds {value}, not an array"),
            (None, ArrayOperator::Push(_) | ArrayOperator::AddToSet(_)) => Doc::EMPTY,
            (None, _) if site.is_blocked => return Err(super::edit::not_viable(path)),
            (None, _) => return Ok(Edit::Keep),
        };
        let mut elements = Vec::from_iter(array.values());
        let count = elements.len();
        let mut is_modified = current.is_none();
        match self {
            ArrayOperator::Push(push) => is_modified |= push.apply(&mut elements)?,
            ArrayOperator::AddToSet(set) => {
                let present = set_of(array.values().filter(|&element| set.contains(element)));
                elements.extend(set.iter().filter(|&value| !present.contains(value)));
            }
            ArrayOperator::Pop { is_first: true } => _ = elements.drain(..count.min(1)),
            ArrayOperator::Pop { is_first: false } => _ = elements.pop(),
            ArrayOperator::PullValues(set) => elements.retain(|&element| !set.contains(element)),
            ArrayOperator::PullPassing(filter) => elements = without(array, |element| filter.matches_value(element))?,
            ArrayOperator::PullMatching(filter) => {
                elements = without(array, |element| element.as_doc().map_or(Ok(false), |doc| filter.matches(doc)))?;
            }
        }
        if !is_modified && elements.len() == count {
            return Ok(Edit::Keep);
        }
        let mut out = Writer::after(Vec::with_capacity(array.as_bytes().len() + 64));
        elements.into_iter().try_for_each(|element| check_built_bytes(out.push(element).written_bytes()))?;
        Ok(Edit::owned(out.finish_array()))
    }
}

impl<'a> Push<'a> {
    /// Says whether that counts as a change, even if the length stays.
    fn apply(&self, elements: &mut Vec<Value<'a>>) -> Result<bool> {
        let clamped = |count: i64, length: usize| length.min(count.unsigned_abs() as usize);
        let length = elements.len();
        let at =
            self.position.map_or(length, |at| if at < 0 { length - clamped(at, length) } else { clamped(at, length) });
        elements.splice(at..at, self.values.iter().copied());
        if let Some(sort) = self.sort {
            sort_elements(elements, sort)?;
        }
        match self.slice {
            Some(kept @ 0..) => elements.truncate(kept as usize),
            Some(kept) => _ = elements.drain(..elements.len() - clamped(kept, elements.len())),
            None => {}
        }
        Ok(!self.values.is_empty() || self.sort.is_some() && length > 0)
    }
}

fn is_sort(given: Value) -> bool {
    let is_direction = |value: Value| matches!(value.to_i64(), Some(1 | -1));
    let is_key = |(path, value): (&str, Value)| is_direction(value) && !path.split('.').any(str::is_empty);
    given.as_doc().map_or(is_direction(given), |keys| !keys.is_empty() && keys.fields().all(is_key))
}

/// A path finds one value, which is null if it is missing. An array there counts whole.
fn sort_elements(elements: &mut [Value], sort: Value) -> Result<()> {
    let directed = |ordering: Ordering, direction: Value| match direction.to_i64() {
        Some(1) => ordering,
        _ => ordering.reverse(),
    };
    let Some(keys) = sort.as_doc() else {
        elements.sort_by(|&left, &right| directed(order::compare(left, right), sort));
        return Ok(());
    };
    // The sort is stable, so sorting by each key from the last gives the order of all.
    let mut pace = Pace::default();
    for (path, direction) in Vec::from_iter(keys.fields()).into_iter().rev() {
        pace.step(size_of_val(elements))?;
        let keyed = elements.iter().map(|&element| {
            let start = Some(element).filter(|element| element.kind == Kind::Document);
            let key = path.split('.').fold(start, |found, part| found?.as_container()?.get(part));
            (key.unwrap_or(Value::NULL), element)
        });
        let mut keyed = Vec::from_iter(keyed);
        keyed.sort_by(|left, right| directed(order::compare(left.0, right.0), direction));
        elements.iter_mut().zip(keyed).for_each(|(slot, (_, element))| *slot = element);
    }
    Ok(())
}

fn set_of<'a>(values: impl IntoIterator<Item = Value<'a>>) -> ValueSet {
    let mut set = ValueSet::default();
    values.into_iter().for_each(|value| _ = set.insert(value));
    set
}

fn without(array: Doc<'_>, is_pulled: impl Fn(Value) -> Result<bool>) -> Result<Vec<Value<'_>>> {
    let (mut kept, mut pace) = (Vec::new(), Pace::default());
    for element in array.values() {
        pace.step(element.bytes.len())?;
        kept.extend((!is_pulled(element)?).then_some(element));
    }
    Ok(kept)
}
