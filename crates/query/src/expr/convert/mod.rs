//! A value's type, and conversions between types.

mod binary;
mod json;
mod text;

use stipple_document::{Code, Error, Kind, Number, Result, Value, ValueBuf, bail};

use binary::Format;
pub(crate) use text::{coerce_text, to_text};

use super::{Call, Computed, Expr, OPTIONAL, Scope, Syntax, date, positional};
use crate::decimal::{Decimal, Rounding};

const FAILED_TO_PARSE: i32 = Code::FailedToParse.0;

pub(super) const CONVERT: Syntax = Syntax::named(
    FAILED_TO_PARSE,
    FAILED_TO_PARSE,
    &[
        ("input", FAILED_TO_PARSE),
        ("to", FAILED_TO_PARSE),
        ("base", OPTIONAL),
        ("format", OPTIONAL),
        ("byteOrder", OPTIONAL),
        ("onNull", OPTIONAL),
        ("onError", OPTIONAL),
    ],
);

/// Of `$toInt` and the like.
pub(super) const SHORTHAND: Syntax = Syntax::custom(parse_shorthand);

fn parse_shorthand(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    match positional(given, scope)? {
        arguments if arguments.len() == 1 => Ok(arguments),
        arguments => bail!(50723, "{name} takes exactly one argument, not {}", arguments.len()),
    }
}

/// How numbers and binary data are written and read.
#[derive(Clone, Copy, Default)]
struct Options<'a> {
    base: Option<u32>,
    format: Option<Format>,
    is_big_endian: bool,
    /// It is checked only where it is used.
    subtype: Option<Value<'a>>,
}

pub(super) fn type_name(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::owned(call.argument(0)?.value().map_or("missing", |value| value.kind.name())))
}

pub(super) fn is_number(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::owned(call.argument(0)?.or_null().kind.is_number()))
}

pub(super) fn subtype(call: Call<'_>) -> Result<Computed<'_>> {
    match call.argument(0)?.present().map(|value| (value.kind, value.as_binary())) {
        Some((_, Some((subtype, _)))) => Ok(Computed::owned(i32::from(subtype))),
        Some((kind, None)) => bail!(10389300, "$subtype needs binary data, not {}", kind.name()),
        None => Ok(Computed::NULL),
    }
}

#[inline]
pub(super) fn to(call: Call<'_>, target: Kind) -> Result<Computed<'_>> {
    let options = match target {
        Kind::Binary => {
            Options { format: Some(Format::Uuid), subtype: Some(binary::UUID_SUBTYPE), ..Options::default() }
        }
        _ => Options { format: Some(Format::Auto), ..Options::default() },
    };
    call.argument(0)?
        .present()
        .map_or(Ok(Computed::NULL), |input| converted(input, target, options).map(Computed::Owned))
}

pub(super) fn convert(call: Call<'_>) -> Result<Computed<'_>> {
    let (to, input) = (call.argument(1)?, call.argument(0)?);
    let [base, format, byte_order] = [call.argument(2)?, call.argument(3)?, call.argument(4)?];
    let (target, subtype) = match to.or_null().as_doc() {
        Some(both) => (Some(target(both.get("type").unwrap_or(Value::NULL))?), both.get("subtype")),
        None => (to.present().map(target).transpose()?, None),
    };
    let Some(input) = input.present() else { return Ok(call.optional(5)?.unwrap_or(Computed::NULL)) };
    let Some(target) = target else { return Ok(Computed::NULL) };
    let options = Options {
        base: base.present().map(parse_base).transpose()?,
        format: format.present().map(Format::parse).transpose()?,
        is_big_endian: byte_order.present().map_or(Ok(false), is_big_endian)?,
        subtype,
    };
    or_on_error(converted(input, target, options), call, 6)
}

/// Only a value that cannot be converted gives way to the argument `onError`. Bad options do not.
pub(super) fn or_on_error(outcome: Result<ValueBuf>, call: Call<'_>, position: usize) -> Result<Computed<'_>> {
    match outcome {
        Err(error) if error.code == Code::ConversionFailure => call.optional(position)?.ok_or(error),
        outcome => outcome.map(Computed::Owned),
    }
}

/// "missing" and 0 are taken for null, since nothing converts to either.
fn target(given: Value) -> Result<Kind> {
    let mut kinds = (1..=19).chain([127, 255]).filter_map(Kind::from_byte);
    match (given.as_str(), given.to_i64()) {
        (Some("missing"), _) | (_, Some(0)) => Ok(Kind::Null),
        (Some(name), _) if let Some(kind) = kinds.find(|kind| kind.name() == name) => Ok(kind),
        (Some(_), _) => bail!(BadValue, "{given} is not the name of a type"),
        (_, Some(number @ -1..=127)) if let Some(kind) = Kind::from_byte(number as u8) => Ok(kind),
        _ => bail!(FailedToParse, "'to' of $convert must be the name or the number of a type, not {given}"),
    }
}

fn parse_base(given: Value) -> Result<u32> {
    match given.to_i64().map(i32::try_from) {
        Some(Ok(base @ (2 | 8 | 10 | 16))) => Ok(base as u32),
        Some(Ok(base)) => bail!(3501301, "'base' of $convert must be 2, 8, 10 or 16, not {base}"),
        _ => bail!(3501300, "'base' of $convert must be an int, not {given}"),
    }
}

fn is_big_endian(given: Value) -> Result<bool> {
    match given.as_str() {
        Some(order @ ("big" | "little")) => Ok(order == "big"),
        Some(_) => bail!(9130002, "'byteOrder' of $convert must be \"big\" or \"little\", not {given}"),
        None => bail!(9130001, "'byteOrder' of $convert must be a string, not {}", given.kind.name()),
    }
}

fn converted(input: Value, target: Kind, options: Options) -> Result<ValueBuf> {
    use Kind::{Array, Binary, Bool, Date, Document, Double, Int32, Int64, ObjectId, String, Timestamp};
    let text = input.as_text().unwrap_or_default();
    let outcome = match (input.kind, target) {
        (_, Bool) => Some(input.is_truthy().into()),
        (Binary, _) => binary::read(input, target, options)?,
        (_, Binary) => binary::write(input, options)?,
        (source, _) if source == target && is_target(target) => Some(input.to_buf()),
        (source, String)
            if source.is_number()
                && let Some(base) = options.base =>
        {
            text::in_base(input, base)
        }
        (_, String) => Some(to_text(input)?),
        (String, Date) => Some(ValueBuf::date(date::from_text(text)?)),
        (String, ObjectId) => {
            binary::from_hex(text).filter(|id| id.len() == 12).map(|id| ValueBuf::from_vec(ObjectId, id))
        }
        (String, Array | Document) => json::read(text).filter(|value| value.as_value().kind == target),
        (String, _) => text::read_number(text, target, options.base),
        (ObjectId | Timestamp, Date) => date::instant(input).map(ValueBuf::date),
        (Int64 | Double | Kind::Decimal, Date) => input.as_number().and_then(truncated).map(ValueBuf::date),
        (Date, Int32) => None,
        (Date, _) => input.as_date().and_then(|date| cast(Number::Int64(date), target)),
        (Bool, _) => cast(Number::Int32(input.is_truthy().into()), target),
        _ => input.as_number().and_then(|number| cast(number, target)),
    };
    let cause = || format!("cannot convert the {} {input} to {}", input.kind.name(), target.name());
    outcome.ok_or_else(|| Error::new(Code::ConversionFailure, cause()))
}

fn is_target(kind: Kind) -> bool {
    kind.is_number() || matches!(kind, Kind::String | Kind::Date | Kind::ObjectId)
}

fn truncated(number: Number) -> Option<i64> {
    match number {
        Number::Double(value) => Number::Double(value.trunc()).to_i64(),
        Number::Decimal(_) => Decimal::from(number).to_i64(Rounding::TowardZero),
        _ => number.to_i64(),
    }
}

/// Nothing if the target is no type of number, or cannot hold this one.
fn cast(number: Number, target: Kind) -> Option<ValueBuf> {
    Some(match (number, target) {
        (Number::Double(value), Kind::Int32) if !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&value) => {
            return None;
        }
        (_, Kind::Int32) => i32::try_from(truncated(number)?).ok()?.into(),
        (_, Kind::Int64) => truncated(number)?.into(),
        (Number::Decimal(_), Kind::Double) => {
            let (decimal, double) = (Decimal::from(number), number.to_f64());
            Some(double).filter(|_| double.is_normal() || decimal.is_zero() || !decimal.is_finite())?.into()
        }
        (_, Kind::Double) => number.to_f64().into(),
        (_, Kind::Decimal) => Decimal::from(number).into(),
        _ => return None,
    })
}
