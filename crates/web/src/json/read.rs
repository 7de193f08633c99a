//! JSON to BSON. A whole number becomes the narrowest integer that holds it, and any other number a double.

use std::fmt;

use bson::{Bson, RawDocumentBuf};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use stipple_document::{Code, DOCUMENT_BYTES_MAX, Doc, Error, Kind, Put, Result, Value, ValueBuf};

use super::{Dialect, Style};

/// An object with one of these names is a value of another type.
#[rustfmt::skip]
const TYPE_NAMES: [&[u8]; 16] = [
    b"$oid", b"$date", b"$numberLong", b"$numberInt", b"$numberDouble", b"$numberDecimal", b"$binary", b"$uuid",
    b"$regularExpression", b"$timestamp", b"$minKey", b"$maxKey", b"$code", b"$symbol", b"$dbPointer", b"$undefined",
];
/// Of the parts of such a value, which is read as a tree of many times their size.
const TYPED_PARTS_MAX: usize = 1000;

/// `what` names the text in an error.
pub fn read(what: &str, text: &[u8]) -> Result<ValueBuf> {
    let (mut out, mut parser) = (Vec::with_capacity(text.len() + 16), serde_json::Deserializer::from_slice(text));
    let outcome = Append(&mut out).deserialize(&mut parser).and_then(|kind| parser.end().map(|()| kind));
    if out.len() > DOCUMENT_BYTES_MAX {
        let message = format!("{what} is larger than the limit of {DOCUMENT_BYTES_MAX} bytes as BSON");
        return Err(Error::new(Code::BSONObjectTooLarge, message));
    }
    let invalid = |error: serde_json::Error| {
        Error::new(Code::FailedToParse, format!("{what} is not valid Extended JSON: {:.300}", error.to_string()))
    };
    Ok(ValueBuf::from_vec(outcome.map_err(invalid)?, out))
}

/// For a part of an address, where a string needs quotes only if it could be taken for JSON.
pub fn read_loosely(what: &str, text: &str) -> Result<ValueBuf> {
    read(what, text.as_bytes())
        .or_else(|error| if text.starts_with(['{', '[', '"']) { Err(error) } else { Ok(text.into()) })
}

/// Appends a value's bytes, and gives its type.
struct Append<'a>(&'a mut Vec<u8>);

/// Appends a field's name, and the zero after it.
struct AppendName<'a>(&'a mut Vec<u8>);

impl Append<'_> {
    fn open(&mut self) -> usize {
        self.0.extend_from_slice(&[0; 4]);
        self.0.len() - 4
    }

    /// Leaves room for an element's type, which is known only after its value.
    fn begin_element<E: de::Error>(&mut self) -> Result<usize, E> {
        if self.0.len() > DOCUMENT_BYTES_MAX {
            return Err(E::custom("too large"));
        }
        self.0.push(0);
        Ok(self.0.len() - 1)
    }

    /// The room that was left for an element at `end` becomes the closing zero.
    fn close(&mut self, start: usize, end: usize) {
        self.0.truncate(end + 1);
        self.0[start..start + 4].copy_from_slice(&((end + 1 - start) as u32).to_le_bytes());
    }

    /// Replaces the object at `start` with the value that it spells.
    fn retype(&mut self, start: usize) -> Result<Kind, Box<dyn std::error::Error>> {
        let spelt = tree(Doc::trusted(&self.0[start..]).as_value(), &mut { TYPED_PARTS_MAX })?;
        let holder = RawDocumentBuf::try_from(&bson::doc! {"": Bson::try_from(spelt)?})?;
        self.0.truncate(start);
        Ok(Doc::from(&holder).values().next().expect("it holds one value").put(self.0))
    }
}

/// The JSON that a value was read from.
fn tree(value: Value, parts_left: &mut usize) -> Result<serde_json::Value> {
    let too_long = || Error::new(Code::FailedToParse, format!("a typed value has over {TYPED_PARTS_MAX} parts"));
    *parts_left = parts_left.checked_sub(1).ok_or_else(too_long)?;
    let fields = value.as_container().unwrap_or(Doc::EMPTY).fields();
    match value.kind {
        Kind::Document => fields.map(|(name, inner)| Ok((name, tree(inner, parts_left)?))).collect(),
        Kind::Array => fields.map(|(_, inner)| tree(inner, parts_left)).collect(),
        _ => Ok(Style::Extended.bson_of(value)?.into_relaxed_extjson()),
    }
}

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = Kind;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Kind, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Append<'_> {
    type Value = Kind;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Kind, E> {
        Ok(Kind::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Kind, E> {
        Ok(value.put(self.0))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Kind, E> {
        Ok(match i32::try_from(number) {
            Ok(narrow) => narrow.put(self.0),
            Err(_) => number.put(self.0),
        })
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Kind, E> {
        match i64::try_from(number) {
            Ok(signed) => self.visit_i64(signed),
            Err(_) => self.visit_f64(number as f64),
        }
    }

    fn visit_f64<E>(self, number: f64) -> Result<Kind, E> {
        Ok(number.put(self.0))
    }

    fn visit_str<E>(self, text: &str) -> Result<Kind, E> {
        Ok(text.put(self.0))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Kind, A::Error> {
        let (start, mut position) = (self.open(), 0u32);
        loop {
            let element = self.begin_element()?;
            self.0.extend_from_slice(itoa::Buffer::new().format(position).as_bytes());
            self.0.push(0);
            let Some(kind) = items.next_element_seed(Append(self.0))? else {
                self.close(start, element);
                return Ok(Kind::Array);
            };
            self.0[element] = kind as u8;
            position += 1;
        }
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Kind, A::Error> {
        let (start, mut is_typed) = (self.open(), false);
        loop {
            let element = self.begin_element()?;
            if fields.next_key_seed(AppendName(self.0))?.is_none() {
                self.close(start, element);
                return if is_typed { self.retype(start).map_err(de::Error::custom) } else { Ok(Kind::Document) };
            }
            let name = &self.0[element + 1..self.0.len() - 1];
            is_typed |= name.starts_with(b"$") && TYPE_NAMES.contains(&name);
            self.0[element] = fields.next_value_seed(Append(self.0))? as u8;
        }
    }
}

impl<'de> DeserializeSeed<'de> for AppendName<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for AppendName<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a field's name")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<(), E> {
        if name.contains('\0') {
            return Err(E::custom("a field's name cannot hold a zero character"));
        }
        self.0.extend_from_slice(name.as_bytes());
        self.0.push(0);
        Ok(())
    }
}
