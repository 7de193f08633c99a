//! Documents and arrays to and from plain JSON. A type that JSON lacks is written as a string.

use std::io::Write;

use serde_json::Value as Json;
use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Kind, Number, Result, Value, ValueBuf, Writer, bail};

use super::text::written;
use crate::decimal::Decimal;
use crate::expr::arithmetic::narrowed;

pub fn write(value: Value) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    append(value, &mut text).map(|()| text)
}

fn append(value: Value, text: &mut Vec<u8>) -> Result<()> {
    let is_plain = match value.as_number() {
        Some(Number::Double(number)) => number.is_finite(),
        Some(number) => Decimal::from(number).is_finite(),
        None => value.is_nullish() || value.kind == Kind::Bool,
    };
    match value.kind {
        Kind::Document | Kind::Array => {
            let [open, close] = if value.kind == Kind::Array { *b"[]" } else { *b"{}" };
            text.push(open);
            for (at, (name, inner)) in Doc::trusted(value.bytes).iter().enumerate() {
                text.extend((at > 0).then_some(b','));
                if value.kind == Kind::Document {
                    quote(name, text);
                    text.push(b':');
                }
                append(inner, text)?;
            }
            text.push(close);
        }
        _ if is_plain => text.extend_from_slice(&written(value)?),
        _ => quote(&written(value)?, text),
    }
    if text.len() > DOCUMENT_BYTES_MAX {
        bail!(ConversionFailure, "the JSON is longer than the limit of {DOCUMENT_BYTES_MAX} bytes");
    }
    Ok(())
}

fn quote(string: &[u8], text: &mut Vec<u8>) {
    text.push(b'"');
    for character in String::from_utf8_lossy(string).chars() {
        match "\"\\\u{8}\u{c}\n\r\t".find(character) {
            Some(at) => text.extend([b'\\', b"\"\\bfnrt"[at]]),
            None if character.is_control() => write!(text, "\\u{:04x}", u32::from(character)).expect("memory takes it"),
            None => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    text.push(b'"');
}

/// Nothing if the text is no JSON, has over 127 levels, or is more than a document can hold.
pub fn read(text: &[u8]) -> Option<ValueBuf> {
    encode(&serde_json::from_slice(text).ok()?)
}

fn encode(json: &Json) -> Option<ValueBuf> {
    let fits = |writer: &mut Writer| (writer.written_bytes() <= DOCUMENT_BYTES_MAX).then_some(());
    Some(match json {
        Json::Null => ValueBuf::NULL,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => {
            number.as_i64().map_or(Number::Double(number.as_f64()?), |it| narrowed(it, false)).into()
        }
        Json::String(string) => string.as_str().into(),
        Json::Array(elements) => {
            let mut array = Writer::new();
            elements.iter().try_for_each(|element| fits(array.push(encode(element)?)))?;
            array.finish_array()
        }
        Json::Object(fields) => {
            let mut object = Writer::new();
            for (name, inner) in fields {
                fits(object.put(Some(name).filter(|name| !name.contains('\0'))?, encode(inner)?))?;
            }
            object.finish().into()
        }
    })
}
