//! BSON as relaxed Extended JSON, straight from its bytes. A double reads back exactly, and as a double. Only the rarer
//! types take the way through the `bson` crate's values.

use std::io;
use std::ops::Range;

use bson::{Bson, DateTime, Document, Utf8Lossy};
use serde_json::Value as Json;
use stipple_document::{Doc, Kind, Number, Value, Writer};

/// How one kind of reader wants its JSON. The items before `write` say how that differs from [`Relaxed`].
pub trait Dialect: Copy {
    type Error;

    /// Whether text that is not UTF-8 gains replacement characters. Otherwise it is refused.
    const IS_LOSSY: bool = false;

    fn refusal(reason: String) -> Self::Error;

    /// Writes a value that the dialect spells in its own way, or writes nothing and returns false.
    #[inline]
    fn write_own(self, _value: Value, _out: &mut Vec<u8>) -> Result<bool, Self::Error> {
        Ok(false)
    }

    /// Is shown all text that is more than printable ASCII.
    fn check_text(self, _text: &str) -> Result<(), Self::Error> {
        Ok(())
    }

    #[inline]
    fn write(self, value: Value, out: &mut Vec<u8>) -> Result<(), Self::Error> {
        self.write_without(value, None, out)
    }

    /// `left_out` is a field of `value`, or of a document in it. It is known by where it lies.
    #[inline]
    fn write_without(self, value: Value, left_out: Option<Value>, out: &mut Vec<u8>) -> Result<(), Self::Error> {
        match value.as_number() {
            _ if self.write_own(value, out)? => {}
            Some(Number::Int32(number)) => integer(number, out),
            Some(Number::Int64(number)) => integer(number, out),
            Some(Number::Double(number)) => double(number, out),
            _ => write_other(self, value, left_out, out)?,
        }
        Ok(())
    }

    /// With a comma after it, which [`close`] takes back.
    #[inline]
    fn member(self, name: &[u8], value: Value, out: &mut Vec<u8>) -> Result<(), Self::Error> {
        member_without(self, name, value, None, out)
    }

    #[inline]
    fn string(self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Self::Error> {
        // With no early exit, the test runs in vectors.
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        if text.iter().fold(true, |are_plain, &byte| are_plain & is_plain(byte)) {
            quoted(text, out);
            return Ok(());
        }
        let text = match str::from_utf8(text) {
            Ok(text) => text,
            Err(_) if Self::IS_LOSSY => &String::from_utf8_lossy(text),
            Err(_) => return Err(Self::refusal("it holds text that is not UTF-8".to_owned())),
        };
        self.check_text(text).map(|()| serde_json::to_writer(out, text).expect("memory takes any JSON"))
    }

    /// Fails for the few values that can be stored but that the `bson` crate refuses.
    fn bson_of(self, value: Value) -> Result<Bson, Self::Error> {
        let mut holder = Writer::new();
        holder.put("", value);
        let holder = holder.finish();
        let parsed = match holder.as_doc().as_raw() {
            raw if Self::IS_LOSSY => Utf8Lossy::<Document>::try_from(raw).map(|lossy| lossy.0),
            raw => Document::try_from(raw),
        };
        let refusal =
            |error| Self::refusal(format!("a value of type {} has no form as text: {error}", value.kind.name()));
        Ok(parsed.map_err(refusal)?.into_iter().next().expect("it holds one value").1)
    }
}

/// As `mongoexport` writes it.
#[derive(Clone, Copy)]
pub struct Relaxed;

impl Dialect for Relaxed {
    type Error = io::Error;

    fn refusal(reason: String) -> io::Error {
        io::Error::other(reason)
    }
}

#[inline]
fn member_without<D: Dialect>(
    dialect: D,
    name: &[u8],
    value: Value,
    left_out: Option<Value>,
    out: &mut Vec<u8>,
) -> Result<(), D::Error> {
    dialect.string(name, out)?;
    out.push(b':');
    dialect.write_without(value, left_out, out).map(|()| out.push(b','))
}

fn write_other<D: Dialect>(
    dialect: D,
    value: Value,
    left_out: Option<Value>,
    out: &mut Vec<u8>,
) -> Result<(), D::Error> {
    match value.kind {
        Kind::Document => {
            out.push(b'{');
            for (name, inner) in Doc::trusted(value.bytes) {
                if !left_out.is_some_and(|left_out| std::ptr::eq(left_out.bytes, inner.bytes)) {
                    member_without(dialect, name, inner, left_out, out)?;
                }
            }
            close(b'}', out);
        }
        Kind::Array => {
            out.push(b'[');
            for item in Doc::trusted(value.bytes).values() {
                dialect.write(item, out)?;
                out.push(b',');
            }
            close(b']', out);
        }
        Kind::String => dialect.string(value.as_text().unwrap_or_default(), out)?,
        Kind::Null => out.extend_from_slice(b"null"),
        Kind::Bool => out.extend_from_slice(if value.is_truthy() { b"true" } else { b"false" }),
        Kind::ObjectId => {
            out.extend_from_slice(br#"{"$oid":"#);
            write_as_string(value, out);
            out.push(b'}');
        }
        Kind::Date => {
            out.extend_from_slice(br#"{"$date":"#);
            // Extended JSON has a count of milliseconds for any date before 1970.
            let milliseconds = value.as_date().unwrap_or_default();
            if milliseconds < 0 || !write_as_string(value, out) {
                tagged_long(milliseconds, out);
            }
            out.push(b'}');
        }
        _ => return write_rare(dialect, value, out),
    }
    Ok(())
}

/// Any value, by way of the `bson` crate.
pub fn write_rare<D: Dialect>(dialect: D, value: Value, out: &mut Vec<u8>) -> Result<(), D::Error> {
    fn check<D: Dialect>(dialect: D, json: &Json) -> Result<(), D::Error> {
        match json {
            Json::String(text) => dialect.check_text(text),
            Json::Array(items) => items.iter().try_for_each(|item| check(dialect, item)),
            Json::Object(members) => members.values().try_for_each(|member| check(dialect, member)),
            _ => Ok(()),
        }
    }
    let json = relaxed(dialect.bson_of(value)?);
    check(dialect, &json).map(|()| serde_json::to_writer(out, &json).expect("memory takes any JSON"))
}

/// Map programs know nothing of Extended JSON, and take ids and dates as strings. For any other value, this writes
/// nothing and returns false.
#[inline]
pub fn write_as_string(value: Value, out: &mut Vec<u8>) -> bool {
    match value.as_object_id() {
        Some(id) => quoted(id.map(hex_digits).as_flattened(), out),
        None => match value.as_date().and_then(date_text) {
            Some(text) => quoted(text.as_bytes(), out),
            None => return false,
        },
    }
    true
}

#[inline]
pub fn hex_digits(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|nibble| b"0123456789abcdef"[usize::from(nibble)])
}

#[inline]
fn quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(text);
    out.push(b'"');
}

/// The bracket takes the place of the last comma.
#[inline]
pub fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

#[inline]
pub fn integer(number: impl Into<i64>, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number.into()).as_bytes());
}

pub fn tagged_long(number: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(br#"{"$numberLong":""#);
    integer(number, out);
    out.extend_from_slice(br#""}"#);
}

#[inline]
pub fn double(number: f64, out: &mut Vec<u8>) {
    match number {
        _ if number.is_finite() => out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes()),
        f64::INFINITY => out.extend_from_slice(br#"{"$numberDouble":"Infinity"}"#),
        f64::NEG_INFINITY => out.extend_from_slice(br#"{"$numberDouble":"-Infinity"}"#),
        _ => out.extend_from_slice(br#"{"$numberDouble":"NaN"}"#),
    }
}

/// As RFC 3339 writes it, which has four digits for the year.
pub fn date_text(milliseconds: i64) -> Option<String> {
    const YEARS_0_TO_9999_MILLISECONDS: Range<i64> = -62_167_219_200_000..253_402_300_800_000;
    let date = YEARS_0_TO_9999_MILLISECONDS.contains(&milliseconds).then(|| DateTime::from_millis(milliseconds))?;
    date.try_to_rfc3339_string().ok()
}

/// For a value that is a tree already. The `bson` crate would write every date after 9999 as the last moment of that
/// year.
pub fn relaxed(value: Bson) -> Json {
    match value {
        Bson::Array(items) => items.into_iter().map(relaxed).collect(),
        Bson::Document(fields) => fields.into_iter().map(|(name, value)| (name, relaxed(value))).collect(),
        Bson::DateTime(date) if date_text(date.timestamp_millis()).is_none() => value.into_canonical_extjson(),
        other => other.into_relaxed_extjson(),
    }
}

/// What stands before, between and after values that each have a line of their own.
pub struct List {
    punctuation: [&'static str; 3],
    is_empty: bool,
}

impl List {
    pub const LINES: List = List::new(["", "\n", "\n"]);
    pub const FEATURES: List = List::new(["{\"type\":\"FeatureCollection\",\"features\":[\n", ",\n", "\n]}\n"]);

    pub const fn new(punctuation: [&'static str; 3]) -> List {
        List { punctuation, is_empty: true }
    }

    pub fn begin_item(&mut self, out: &mut Vec<u8>) {
        let [before, between, _] = self.punctuation;
        out.extend_from_slice(if std::mem::take(&mut self.is_empty) { before } else { between }.as_bytes());
    }

    pub fn end(&self) -> Vec<u8> {
        let [before, _, after] = self.punctuation;
        if self.is_empty { [before.trim_end(), after.trim_start()].concat().into() } else { after.into() }
    }
}
