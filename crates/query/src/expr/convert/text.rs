//! Values as text, and numbers from text.

use std::borrow::Cow;

use stipple_document::{Kind, Number, Result, Value, ValueBuf, bail};

use super::{binary, cast, json};
use crate::decimal::Decimal;
use crate::expr::date;

/// What `$toString` gives.
pub fn to_text(value: Value) -> Result<ValueBuf> {
    Ok(ValueBuf::text(&written(value)?))
}

pub(super) fn written(value: Value<'_>) -> Result<Cow<'_, [u8]>> {
    let text = match (value.kind, value.as_number()) {
        (_, Some(Number::Int32(number))) => number.to_string(),
        (_, Some(Number::Int64(number))) => number.to_string(),
        (_, Some(Number::Double(number))) if number.is_finite() => laid_out(number, &format!("{number:e}"), 16),
        (_, Some(number)) => Decimal::from(number).to_string(),
        _ if let Some(text) = value.as_text() => return Ok(text.into()),
        _ if let Some(date) = value.as_date() => return date::to_text(date).map(Cow::Owned),
        _ if let Some(flag) = value.as_bool() => flag.to_string(),
        _ if let Some([seconds, increment]) = date::timestamp_parts(value) => {
            format!("Timestamp({seconds}, {increment})")
        }
        _ if let Some((subtype, data)) = value.as_binary() => binary::in_usual_format(subtype, data),
        _ if let Some((source, scope)) = value.as_code_with_scope() => {
            format!("CodeWScope(\"{}\", {scope})", String::from_utf8_lossy(source))
        }
        (Kind::Document | Kind::Array, _) => return json::write(value).map(Cow::Owned),
        (Kind::ObjectId, _) => binary::to_hex(value.bytes),
        (Kind::Regex, _) => {
            let parts = value.bytes[..value.bytes.len() - 1].iter().map(|&byte| if byte == 0 { b'/' } else { byte });
            return Ok([b'/'].into_iter().chain(parts).collect());
        }
        (Kind::DbPointer, _) => {
            let (name, id) = value.bytes[4..].split_at(value.bytes.len() - 16);
            format!("DBRef(\"{}\", {})", String::from_utf8_lossy(&name[..name.len() - 1]), binary::to_hex(id))
        }
        (Kind::MinKey, _) => "MinKey".into(),
        (Kind::MaxKey, _) => "MaxKey".into(),
        _ => "null".into(),
    };
    Ok(text.into_bytes().into())
}

/// The text that string operators such as `$toUpper` see in a value. A double has six digits, and null has no text.
pub fn coerce_text(value: Value<'_>) -> Result<Cow<'_, [u8]>> {
    let text = match (value.kind, value.as_number()) {
        (_, Some(Number::Double(number))) if number.is_finite() => laid_out(number, &format!("{number:.5e}"), 6),
        (_, Some(Number::Double(number))) => number.to_string().to_lowercase(),
        (_, Some(_)) | (Kind::String | Kind::Symbol | Kind::Code | Kind::Date, _) => return written(value),
        (Kind::Null | Kind::Undefined, _) => String::new(),
        _ if let Some(parts) = date::timestamp_parts(value) => date::timestamp_text(parts),
        (kind, _) => bail!(16007, "a value of type {} cannot stand for a string", kind.name()),
    };
    Ok(text.into_bytes().into())
}

/// Rewrites scientific notation as C's `%g` would, which keeps it only for numbers that are small or long.
fn laid_out(number: f64, scientific: &str, digits_max: i32) -> String {
    let (significand, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("the exponent is a number");
    let significand = if significand.contains('.') { significand.trim_end_matches('0') } else { significand };
    if (-4..digits_max).contains(&exponent) {
        // Unlike the shortest form, this gives a tie to the even digit.
        let places = (significand.bytes().filter(u8::is_ascii_digit).count() as i32 - 1 - exponent).max(0) as usize;
        return format!("{number:.places$}");
    }
    format!("{}e{exponent:+03}", significand.trim_end_matches('.'))
}

/// Nothing unless the number is a long, or a whole one that fits in an int.
pub(super) fn in_base(number: Value, base: u32) -> Option<ValueBuf> {
    let whole = number.to_i64().filter(|&whole| number.kind == Kind::Int64 || i32::try_from(whole).is_ok())?;
    let (sign, magnitude) = (if whole < 0 { "-" } else { "" }, whole.unsigned_abs());
    let text = match base {
        2 => format!("{sign}{magnitude:b}"),
        8 => format!("{sign}{magnitude:o}"),
        16 => format!("{sign}{magnitude:X}"),
        _ => whole.to_string(),
    };
    Some(text.as_str().into())
}

/// Nothing if the target is no type of number, or the text is none of that type.
pub(super) fn read_number(text: &[u8], target: Kind, base: Option<u32>) -> Option<ValueBuf> {
    let text = str::from_utf8(text).ok()?;
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign = &text[..text.len() - unsigned.len()];
    // MongoDB refuses the prefix only where it comes first.
    let hexadecimal = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")).filter(|_| !sign.is_empty());
    let whole = match (target, base, hexadecimal) {
        (Kind::Decimal, None, _) => return Decimal::parse(text).map(ValueBuf::from),
        (Kind::Double, None, None) => return read_double(text, unsigned).map(ValueBuf::from),
        (Kind::Double, None, Some(digits)) | (_, Some(16), Some(digits)) => {
            i64::from_str_radix(&format!("{sign}{digits}"), 16)
        }
        _ => i64::from_str_radix(text, base.unwrap_or(10)),
    };
    cast(Number::Int64(whole.ok()?), target)
}

/// Digits that round to zero or to infinity are refused.
fn read_double(text: &str, unsigned: &str) -> Option<f64> {
    let number: f64 = text.parse().ok()?;
    let mut significand = unsigned.bytes().take_while(|byte| !byte.is_ascii_alphabetic());
    let is_lost = (number == 0.0 || number.is_infinite()) && significand.any(|byte| matches!(byte, b'1'..=b'9'));
    (!is_lost).then_some(number)
}
