//! Operators on arrays that bind no variable.

use std::cmp::Ordering;

use smallvec::SmallVec;
use stipple_document::{Doc, Kind, Result, Value, bail, order};

use super::build::{Array, check_held_bytes};
use super::call::Held;
use super::{Call, Computed, Expr, Named, OPTIONAL, Operator, Prepared, Scope, positional};
use crate::{Pace, ValueSet, field_path};

/// An array of fewer bytes is as quick to search as a set is.
const SEARCHED_BYTES_MAX: usize = 64;

pub(super) type Elements<'a> = SmallVec<[Value<'a>; 16]>;

fn element(array: Doc<'_>, index: i32) -> Option<Value<'_>> {
    match index {
        0.. => array.values().nth(index as usize),
        -1 => array.values().last(),
        _ => array.values().nth(array.values().count().checked_add_signed(index as isize)?),
    }
}

pub(super) fn element_at(call: Call<'_>) -> Result<Computed<'_>> {
    let (array, index) = (call.argument(0)?, call.argument(1)?);
    if index.present().is_none() || call.array_or_null(&array, 28689)?.is_none() {
        return Ok(Computed::NULL);
    }
    let index = call.integer("index", &index, [28690, 28691])?;
    Ok(array.part(|array| element(array, index)))
}

/// `$first` and `$last`.
pub(super) fn end(call: Call<'_>, index: i32) -> Result<Computed<'_>> {
    let array = call.argument(0)?;
    Ok(match call.array_or_null(&array, 28689)? {
        Some(_) => array.part(|array| element(array, index)),
        None => Computed::NULL,
    })
}

pub(super) fn size(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::owned(call.array(&call.argument(0)?, 17124)?.values().count() as i32))
}

pub(super) fn is_array(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::boolean(call.argument(0)?.or_null().kind == Kind::Array))
}

pub(super) fn concatenate(call: Call<'_>) -> Result<Computed<'_>> {
    let Some(arrays) = call.arrays(28664)? else { return Ok(Computed::NULL) };
    Array::of(arrays.iter().flat_map(Computed::elements))
}

pub(super) fn reverse(call: Call<'_>) -> Result<Computed<'_>> {
    let array = call.argument(0)?;
    let Some(array) = call.array_or_null(&array, 34435)? else { return Ok(Computed::NULL) };
    Array::of(Elements::from_iter(array.values()).into_iter().rev())
}

pub(super) fn prepare_in(arguments: &[Expr]) -> Result<Option<Prepared>> {
    Ok(match &arguments[1] {
        Expr::Literal(list) if let Some(list) = list.as_value().as_array() => {
            (list.as_bytes().len() > SEARCHED_BYTES_MAX).then(|| Prepared::new(super::set::of(list)))
        }
        _ => None,
    })
}

pub(super) fn contains(call: Call<'_>) -> Result<Computed<'_>> {
    let sought = call.argument(0)?;
    let sought = sought.comparable();
    Ok(Computed::boolean(match call.prepared::<ValueSet>() {
        Some(members) => members.contains(sought),
        None => call.array(&call.argument(1)?, 40081)?.values().any(|element| order::equal(element, sought)),
    }))
}

pub(super) fn prepare_index_of(arguments: &[Expr]) -> Result<Option<Prepared>> {
    match arguments[0].constant().as_ref().and_then(Computed::present) {
        Some(array) if array.kind != Kind::Array && !Expr::are_constant(arguments) => {
            bail!(50809, "$indexOfArray needs an array, not {array:?}")
        }
        _ => Ok(None),
    }
}

pub(super) fn index_of(call: Call<'_>) -> Result<Computed<'_>> {
    const CODES: [i32; 2] = [9711600, 9711601];
    let array = call.argument(0)?;
    let Some(array) = call.array_or_null(&array, 40090)? else { return Ok(Computed::NULL) };
    let (start, end) = (call.search_bound(2, CODES)?.unwrap_or(0), call.search_bound(3, CODES)?.unwrap_or(usize::MAX));
    let sought = call.argument(1)?;
    let found = array.values().take(end).skip(start).position(|element| order::equal(element, sought.comparable()));
    Ok(Computed::owned(found.map_or(-1, |offset| (start + offset) as i32)))
}

pub(super) fn slice(call: Call<'_>) -> Result<Computed<'_>> {
    let (array, second) = (call.argument(0)?, call.argument(1)?);
    if array.present().is_none() || second.present().is_none() {
        return Ok(Computed::NULL);
    }
    let (array, second) = (call.array(&array, 28724)?, call.integer("second argument", &second, [28725, 28726])?);
    let Some(given) = call.optional(2)? else { return Array::of(Window::end(second).of(array)) };
    match given.present().map(|_| call.integer("count", &given, [28727, 28728])).transpose()? {
        None => Ok(Computed::NULL),
        Some(count @ 1..) => Array::of(Window { start: second, count: count as usize }.of(array)),
        Some(_) => Err(call.refusal(28729, "a positive count", &given)),
    }
}

/// The elements that `$slice` keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Window {
    /// A negative one counts from the end.
    pub start: i32,
    pub count: usize,
}

impl Window {
    /// The first elements, or the last if `count` is negative.
    pub fn end(count: i32) -> Window {
        Window { start: count.min(0), count: count.unsigned_abs() as usize }
    }

    pub fn of(self, array: Doc<'_>) -> impl Iterator<Item = Value<'_>> {
        let from_end = |_| array.values().count().saturating_add_signed(self.start as isize);
        array.values().skip(usize::try_from(self.start).unwrap_or_else(from_end)).take(self.count)
    }
}

/// The start, the step and the number of elements.
fn range_shape(call: Call) -> Result<(i64, i64, i64)> {
    let (start, end) = (call.argument(0)?, call.argument(1)?);
    let start = i64::from(call.integer("start", &start, [34443, 34444])?);
    let end = i64::from(call.integer("end", &end, [34445, 34446])?);
    let step = call.optional(2)?.map_or(Ok(1), |step| call.integer("step", &step, [34447, 34448]))?;
    let step = match i64::from(step) {
        0 => bail!(34449, "the step of $range cannot be 0"),
        step => step,
    };
    let count = ((end - start + step - step.signum()) / step).max(0);
    // A type, a name of one digit or more, and four bytes.
    check_held_bytes(count as usize * 7)?;
    Ok((start, step, count))
}

/// A constant range is checked but not folded: a few bytes of request would become megabytes of plan.
pub(super) fn prepare_range(arguments: &[Expr]) -> Result<Option<Prepared>> {
    if Expr::are_constant(arguments) {
        range_shape(Call::of_constants(Operator::Range, arguments))?;
    }
    Ok(None)
}

pub(super) fn range(call: Call<'_>) -> Result<Computed<'_>> {
    let ((start, step, count), mut array) = (range_shape(call)?, Array::default());
    (0..count).try_for_each(|position| array.push((start + position * step) as i32))?;
    array.finish()
}

/// The inputs, and then, with `useLongestLength`, a default for each. The last argument is the number of inputs.
pub(super) fn parse_zip(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &[("inputs", OPTIONAL), ("defaults", OPTIONAL), ("useLongestLength", OPTIONAL)];
    let given = Named { not_document_code: 34460, unknown_code: 34464, parameters }.values(name, given)?;
    let mut arguments = match given[0] {
        Some(inputs) if inputs.kind != Kind::Array => bail!(34461, "'inputs' of $zip must be an array, not {inputs}"),
        inputs => inputs.map_or(Ok(Vec::new()), |inputs| positional(inputs, scope))?,
    };
    let is_longest = match given[2] {
        Some(flag) if flag.kind != Kind::Bool => bail!(34463, "'useLongestLength' must be a boolean, not {flag}"),
        flag => flag.is_some_and(Value::is_truthy),
    };
    let defaults = match given[1] {
        Some(list) if list.kind != Kind::Array => bail!(34462, "'defaults' of $zip must be an array, not {list}"),
        list => list.map_or(Ok(Vec::new()), |list| positional(list, scope))?,
    };
    let count = arguments.len();
    match defaults.len() {
        _ if count == 0 => bail!(34465, "$zip needs at least one array in 'inputs'"),
        0 => arguments.resize(if is_longest { 2 * count } else { count }, Expr::Missing),
        _ if !is_longest => bail!(34466, "'defaults' of $zip needs 'useLongestLength: true'"),
        given if given != count => bail!(34467, "$zip has {count} inputs, but {given} defaults"),
        _ => arguments.extend(defaults),
    }
    arguments.push(Expr::Prepared(Prepared::new(count)));
    Ok(arguments)
}

pub(super) fn zip(call: Call<'_>) -> Result<Computed<'_>> {
    let count: usize = *call.prepared().expect("parsing counts the inputs");
    let (inputs, defaults) = call.arguments[..call.arguments.len() - 1].split_at(count);
    let Some(inputs) = Call { arguments: inputs, ..call }.arrays(34468)? else { return Ok(Computed::NULL) };
    let lengths = inputs.iter().map(|input| input.elements().count());
    let (shortest, longest) = lengths.fold((usize::MAX, 0), |(least, most), own| (own.min(least), own.max(most)));
    let (rows, defaults) = match defaults {
        [_, ..] if shortest < longest => (longest, Call { arguments: defaults, ..call }.all(|_| Ok(true))?),
        _ => (shortest, None),
    };
    let defaults: Held = defaults.unwrap_or_default();
    let (mut inputs, mut zipped) = (Vec::from_iter(inputs.iter().map(Computed::elements)), Array::default());
    for number in 0..rows {
        zipped.0.open_array(itoa::Buffer::new().format(number));
        for (at, input) in inputs.iter_mut().enumerate() {
            zipped.push(input.next().unwrap_or_else(|| defaults[at].or_null()))?;
        }
        zipped.0.close();
    }
    zipped.finish()
}

/// The input, and `sortBy` as it was written.
pub(super) fn parse_sort(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &[("input", 2942502), ("sortBy", 2942503)];
    let given = Named { not_document_code: 2942500, unknown_code: 2942501, parameters }.values(name, given)?;
    let [input, pattern] = [0, 1].map(|at| given[at].expect("both are required"));
    check_sort(name, pattern)?;
    Ok(vec![Expr::parse(input, scope)?, Expr::Literal(pattern.to_buf())])
}

pub(super) fn check_sort(name: &str, pattern: Value) -> Result<()> {
    let is_direction = |value: Value| matches!(value.to_i64(), Some(1 | -1));
    let is_field = |(path, direction): (&str, Value)| is_direction(direction) && !path.split('.').any(str::is_empty);
    match pattern.as_doc() {
        Some(fields) if fields.is_empty() || !fields.fields().all(is_field) => {
            bail!(2942505, "'sortBy' of {name} must give 1 or -1 for one or more paths, not {pattern}")
        }
        None if !pattern.kind.is_number() => {
            bail!(2942507, "'sortBy' of {name} must be a number or a document, not {pattern}")
        }
        None if !is_direction(pattern) => bail!(2942506, "'sortBy' of {name} must be 1 or -1, not {pattern}"),
        _ => Ok(()),
    }
}

pub(super) fn sort(call: Call<'_>) -> Result<Computed<'_>> {
    let (input, pattern) = (call.argument(0)?, call.argument(1)?);
    call.array_or_null(&input, 2942504)?.map_or(Ok(Computed::NULL), |input| sorted(input, pattern.or_null()))
}

/// Unlike a sort of documents, it compares an array as a whole. Equal elements keep their order.
pub(super) fn sorted(input: Doc, pattern: Value) -> Result<Computed<'static>> {
    let directed = |ordering: Ordering, direction: Value| match direction.to_i64() {
        Some(-1) => ordering.reverse(),
        _ => ordering,
    };
    let mut elements = Elements::from_iter(input.values());
    let mut pace = Pace::default();
    let Some(fields) = pattern.as_doc() else {
        elements.sort_by(|left, right| directed(order::compare(*left, *right), pattern));
        return Array::of(elements);
    };
    // Sorting by each field in turn, the last first, needs only one key for each element.
    let mut keyed: SmallVec<[(Value, Value); 16]> = elements.into_iter().map(|it| (Value::NULL, it)).collect();
    for (path, direction) in SmallVec::<[_; 4]>::from_iter(fields.fields()).into_iter().rev() {
        for (key, element) in &mut keyed {
            *key = element.as_doc().and_then(|element| sort_key(element, path)).unwrap_or(Value::NULL);
        }
        keyed.sort_by(|(left, _), (right, _)| directed(order::compare(*left, *right), direction));
        pace.step(input.as_bytes().len())?;
    }
    Array::of(keyed.into_iter().map(|(_, element)| element))
}

fn sort_key<'a>(mut container: Doc<'a>, mut path: &str) -> Option<Value<'a>> {
    loop {
        match field_path::split(path) {
            (name, Some(rest)) => (container, path) = (container.get(name)?.as_container()?, rest),
            (name, None) => return container.get(name),
        }
    }
}
