//! The update operators, each a row of [`OPERATORS`], and what each makes of one field.

use stipple_document::{Doc, Kind, Number, Result, Value, ValueBuf, bail, order};

use super::arrays::ArrayOperator;
use super::edit::{Editor, Site};
use crate::expr::Computed;
use crate::expr::arithmetic::Operation;
use crate::field_path;

#[derive(Debug)]
pub(super) enum Operator<'a> {
    Set(Value<'a>),
    SetOnInsert(Value<'a>),
    /// How an upsert takes a value from its filter. No client can name it.
    SetIfMissing(Value<'a>),
    Unset,
    /// The half of `$rename` that is at the new path. The other is an `Unset`.
    MoveFrom(&'a str),
    Inc(Number),
    Mul(Number),
    Min(Value<'a>),
    Max(Value<'a>),
    /// A document of `and`, `or` and `xor`, each with an integer.
    Bit(Doc<'a>),
    CurrentDate,
    CurrentTimestamp,
    Array(Box<ArrayOperator<'a>>),
}

pub(super) enum Edit<'a> {
    Keep,
    Remove,
    Put(Computed<'a>),
}

/// Takes the path and the operand.
type ParseOperator = for<'a> fn(&'a str, Value<'a>) -> Result<Operator<'a>>;

pub(super) const OPERATORS: &[(&str, ParseOperator)] = &[
    ("$set", |_, operand| Ok(Operator::Set(operand))),
    ("$inc", |path, operand| number("$inc", path, operand).map(Operator::Inc)),
    ("$unset", |_, _| Ok(Operator::Unset)),
    ("$setOnInsert", |_, operand| Ok(Operator::SetOnInsert(operand))),
    ("$mul", |path, operand| number("$mul", path, operand).map(Operator::Mul)),
    ("$min", |_, operand| Ok(Operator::Min(operand))),
    ("$max", |_, operand| Ok(Operator::Max(operand))),
    ("$rename", |path, _| Ok(Operator::MoveFrom(path))),
    ("$bit", bit),
    ("$currentDate", current_date),
    ("$push", |_, operand| ArrayOperator::push(operand).map(Into::into)),
    ("$addToSet", |_, operand| ArrayOperator::add_to_set(operand).map(Into::into)),
    ("$pop", |_, operand| ArrayOperator::pop(operand).map(Into::into)),
    ("$pull", |_, operand| ArrayOperator::pull(operand).map(Into::into)),
    ("$pullAll", |_, operand| ArrayOperator::pull_all(operand).map(Into::into)),
];

impl<'a> From<ArrayOperator<'a>> for Operator<'a> {
    fn from(operator: ArrayOperator<'a>) -> Operator<'a> {
        Operator::Array(Box::new(operator))
    }
}

fn number(operator: &str, path: &str, operand: Value) -> Result<Number> {
    let Some(number) = operand.as_number() else {
        bail!(TypeMismatch, "{operator} of '{path}' needs a number, not {operand}")
    };
    Ok(number)
}

fn bit<'a>(path: &str, operand: Value<'a>) -> Result<Operator<'a>> {
    let is_step = |(name, mask): (&str, Value)| matches!(name, "and" | "or" | "xor") && is_integer(mask);
    match operand.as_doc() {
        Some(steps) if !steps.is_empty() && steps.fields().all(is_step) => Ok(Operator::Bit(steps)),
        _ => bail!(BadValue, "$bit of '{path}' needs 'and', 'or' or 'xor' with an int or a long, not {operand}"),
    }
}

fn is_integer(value: Value) -> bool {
    matches!(value.kind, Kind::Int32 | Kind::Int64)
}

fn current_date<'a>(path: &str, operand: Value) -> Result<Operator<'a>> {
    let options = operand.as_doc().filter(|options| options.fields().all(|(name, _)| name == "$type"));
    match options.and_then(|options| options.get("$type")?.as_str()) {
        Some("timestamp") => Ok(Operator::CurrentTimestamp),
        name if name == Some("date") || operand.kind == Kind::Bool => Ok(Operator::CurrentDate),
        _ => bail!(BadValue, "$currentDate of '{path}' needs a boolean or the $type date or timestamp, not {operand}"),
    }
}

impl<'a> Operator<'a> {
    /// `path` is for messages.
    #[inline]
    pub fn edit(&self, path: &str, current: Option<Value>, site: Site, editor: &Editor<'a>) -> Result<Edit<'a>> {
        let put =
            |value: Value<'a>| if current == Some(value) { Edit::Keep } else { Edit::Put(Computed::Borrowed(value)) };
        Ok(match (self, current) {
            (Operator::Unset, Some(_)) => Edit::Remove,
            (Operator::Unset, None) | (Operator::SetIfMissing(_), Some(_)) => Edit::Keep,
            (Operator::SetOnInsert(_), _) if !editor.is_inserting => Edit::Keep,
            (&Operator::Min(operand), Some(value)) if order::compare(value, operand).is_le() => Edit::Keep,
            (&Operator::Max(operand), Some(value)) if order::compare(value, operand).is_ge() => Edit::Keep,
            (Operator::Set(value) | Operator::SetOnInsert(value) | Operator::SetIfMissing(value), _) => put(*value),
            (Operator::Min(value) | Operator::Max(value), _) => put(*value),
            (Operator::MoveFrom(source), _) => moved(source, path, site, editor.original)?,
            (&Operator::Inc(operand), None) => Edit::owned(operand),
            (&Operator::Inc(operand), Some(value)) => calculate(Operation::ADD, path, value, operand)?,
            (&Operator::Mul(operand), Some(value)) => calculate(Operation::MULTIPLY, path, value, operand)?,
            (&Operator::Mul(operand), None) => {
                Edit::owned(Operation::MULTIPLY.checked(operand, Number::Int32(0)).expect("zero does not overflow"))
            }
            (Operator::Bit(steps), _) => change_bits(*steps, path, current)?,
            (Operator::CurrentDate, _) => Edit::owned(ValueBuf::date(editor.now().as_millis() as i64)),
            (Operator::CurrentTimestamp, _) => Edit::owned(super::timestamp(editor.now())),
            (Operator::Array(operator), _) => operator.edit(path, current, site)?,
        })
    }
}

impl Edit<'_> {
    pub fn owned(value: impl Into<ValueBuf>) -> Edit<'static> {
        Edit::Put(Computed::Owned(value.into()))
    }
}

fn calculate(operation: Operation, path: &str, value: Value, operand: Number) -> Result<Edit<'static>> {
    let Some(number) = value.as_number() else {
        bail!(TypeMismatch, "cannot apply $inc or $mul to '{path}', which holds {value}");
    };
    let Some(result) = operation.checked(number, operand) else {
        bail!(BadValue, "$inc or $mul overflows '{path}', which holds {value}");
    };
    let is_same = std::mem::discriminant(&result) == std::mem::discriminant(&number)
        && result.compare(number).is_eq()
        && !number.to_f64().is_nan();
    Ok(if is_same { Edit::Keep } else { Edit::owned(result) })
}

fn change_bits(steps: Doc, path: &str, current: Option<Value>) -> Result<Edit<'static>> {
    if let Some(value) = current.filter(|value| !is_integer(*value)) {
        bail!(BadValue, "$bit needs an int or a long in '{path}', which holds {value}");
    }
    let bits = steps.fields().fold(current.and_then(Value::to_i64).unwrap_or(0), |bits, (name, mask)| {
        let mask = mask.to_i64().expect("the mask is an integer");
        match name {
            "and" => bits & mask,
            "or" => bits | mask,
            _ => bits ^ mask,
        }
    });
    let is_long = steps.values().chain(current).any(|value| value.kind == Kind::Int64);
    let result = if is_long { ValueBuf::from(bits) } else { ValueBuf::from(bits as i32) };
    Ok(if current == Some(result.as_value()) { Edit::Keep } else { Edit::owned(result) })
}

/// Nothing moves into an array or out of one.
fn moved<'a>(source: &str, path: &str, site: Site, original: Doc<'a>) -> Result<Edit<'a>> {
    let (mut value, mut is_in_array) = (original.as_value(), site.is_in_array);
    for part in source.split('.') {
        is_in_array |= value.kind == Kind::Array;
        let found = match (value.as_doc(), value.as_array().zip(field_path::position(part))) {
            (Some(doc), _) => doc.get(part),
            (_, Some((array, position))) => array.values().nth(position),
            _ => bail!(PathNotViable, "cannot follow '{source}' to '{part}' through {value}"),
        };
        let Some(found) = found else { return Ok(Edit::Keep) };
        value = found;
    }
    if is_in_array {
        bail!(BadValue, "$rename of '{source}' to '{path}' cannot pass through an array");
    }
    Ok(Edit::Put(Computed::Borrowed(value)))
}
