//! The check at the door. It keeps its own stack, so no nesting can overflow the thread's.

use smallvec::SmallVec;

use crate::doc::split_element;
use crate::{Code, Doc, Error, Kind, Result, Value, bail};

pub(crate) fn document(bytes: &[u8], depth_max: usize) -> Result<()> {
    let mut outer: SmallVec<[&[u8]; 8]> = SmallVec::new();
    let mut elements = body(bytes)?;
    loop {
        let Some((&tag, rest)) = elements.split_first() else {
            match outer.pop() {
                Some(rest) => elements = rest,
                None => return Ok(()),
            }
            continue;
        };
        let (name, value, rest) = split_element(tag, rest).ok_or_else(|| match Kind::from_byte(tag) {
            Some(_) => invalid("an element runs past the end of its document"),
            None => invalid(&format!("unknown type {tag}")),
        })?;
        if !name.is_ascii() && str::from_utf8(name).is_err() {
            return Err(invalid("a field name is not UTF-8"));
        }
        elements = rest;
        let inner = match value.kind {
            Kind::Document | Kind::Array => value.bytes,
            Kind::CodeWithScope => after_string(value.bytes.get(4..).unwrap_or_default())?,
            Kind::String | Kind::Code | Kind::Symbol | Kind::DbPointer => {
                after_string(value.bytes)?;
                continue;
            }
            Kind::Bool if value.bytes[0] > 1 => return Err(invalid("a boolean is neither 0 nor 1")),
            _ => continue,
        };
        outer.push(elements);
        if outer.len() >= depth_max {
            bail!(Overflow, "document is nested more than {depth_max} levels deep");
        }
        elements = body(inner)?;
    }
}

/// Whether a document can be stored under this `_id`.
#[inline]
pub fn check_id(id: Value) -> Result<()> {
    match id.kind {
        Kind::Array | Kind::Regex | Kind::Undefined => {
            bail!(InvalidIdField, "_id cannot be of type {}", id.kind.name())
        }
        Kind::Document => check_id_names(id),
        _ => Ok(()),
    }
}

fn check_id_names(value: Value) -> Result<()> {
    let Some(inner) = value.as_container() else { return Ok(()) };
    if let Some(name) = stray_dollar_name(inner) {
        bail!(DollarPrefixedFieldName, "_id cannot hold the field '{}', which starts with '$'", name.escape_ascii());
    }
    inner.values().try_for_each(check_id_names)
}

/// The first name that starts with `$` and is not part of a DBRef: the string `$ref`, `$id`, and perhaps the string `$db`.
pub fn stray_dollar_name(doc: Doc<'_>) -> Option<&[u8]> {
    let mut fields = doc.iter().peekable();
    loop {
        let (name, value) = fields.find(|(name, _)| name.starts_with(b"$"))?;
        if name != b"$ref" || value.kind != Kind::String || fields.next().is_none_or(|(next, _)| next != b"$id") {
            return Some(name);
        }
        fields.next_if(|(next, value)| *next == b"$db" && value.kind == Kind::String);
    }
}

fn body(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.split_first_chunk() {
        Some((stated, [body @ .., 0])) if u32::from_le_bytes(*stated) as usize == bytes.len() => Ok(body),
        _ => Err(invalid("a document's length does not match its bytes")),
    }
}

fn after_string(bytes: &[u8]) -> Result<&[u8]> {
    match Kind::String.value_bytes(bytes).and_then(|size| bytes.split_at_checked(size)) {
        Some(([_, _, _, _, .., 0], rest)) => Ok(rest),
        _ => Err(invalid("a string is not terminated")),
    }
}

#[cold]
fn invalid(cause: &str) -> Error {
    Error::new(Code::InvalidBSON, format!("invalid BSON: {cause}"))
}
