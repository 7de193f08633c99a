//! BSON to JSON. A double reads back exactly, and as a double. Text that is not UTF-8 gains replacement characters.

use bson::{Bson, DateTime, Document, Utf8Lossy};
use stipple_document::{Code, Doc, Error, Kind, Number, Result, Value, Writer};
use stipple_formats::table::relaxed;

/// JavaScript would read a larger integer as a neighbour of it.
const SAFE_INTEGER_MAX: u64 = (1 << 53) - 1;
const YEAR_0_MILLISECONDS: i64 = -62_167_219_200_000;
const YEAR_10000_MILLISECONDS: i64 = 253_402_300_800_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Relaxed Extended JSON, which reads back as the same value.
    Extended,
    /// For map programs, which know nothing of that: ids and dates are strings, and longs and decimals are numbers.
    Plain,
}

impl Style {
    pub fn write(self, value: Value, out: &mut Vec<u8>) -> Result<()> {
        self.write_without(value, None, out)
    }

    /// `left_out` is a field of `value`, or of a document in it. It is known by where it lies.
    pub fn write_without(self, value: Value, left_out: Option<Value>, out: &mut Vec<u8>) -> Result<()> {
        match value.kind {
            Kind::Document => {
                out.push(b'{');
                for (name, inner) in Doc::trusted(value.bytes) {
                    if !left_out.is_some_and(|left_out| std::ptr::eq(left_out.bytes, inner.bytes)) {
                        string(name, out);
                        out.push(b':');
                        self.write_without(inner, left_out, out)?;
                        out.push(b',');
                    }
                }
                close(b'}', out);
            }
            Kind::Array => {
                out.push(b'[');
                for item in Doc::trusted(value.bytes).values() {
                    self.write(item, out)?;
                    out.push(b',');
                }
                close(b']', out);
            }
            _ if self.write_common(value, out).is_some() => {}
            _ => serde_json::to_writer(out, &relaxed(bson_of(value)?)).expect("memory takes any JSON"),
        }
        Ok(())
    }

    /// Gives `None`, and writes nothing, for a rare value.
    #[inline]
    fn write_common(self, value: Value, out: &mut Vec<u8>) -> Option<()> {
        match value.kind {
            Kind::String => string(value.as_text()?, out),
            Kind::Null => out.extend_from_slice(b"null"),
            Kind::Bool => out.extend_from_slice(if value.as_bool()? { b"true" } else { b"false" }),
            Kind::ObjectId => {
                let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
                let digits = value.as_object_id()?.map(|byte| [digit(byte >> 4), digit(byte & 15)]);
                self.tagged(b"{\"$oid\":", digits.as_flattened(), out);
            }
            Kind::Date => {
                // Extended JSON has a count of milliseconds for any date before 1970.
                let earliest = if self == Style::Plain { YEAR_0_MILLISECONDS } else { 0 };
                let date = value.as_date().filter(|date| (earliest..YEAR_10000_MILLISECONDS).contains(date))?;
                self.tagged(b"{\"$date\":", DateTime::from_millis(date).try_to_rfc3339_string().ok()?.as_bytes(), out);
            }
            _ => match value.as_number()? {
                Number::Double(number) if number.is_finite() => {
                    out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes());
                }
                Number::Int32(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
                Number::Int64(number) if number.unsigned_abs() <= SAFE_INTEGER_MAX || self == Style::Plain => {
                    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                }
                Number::Int64(number) => {
                    self.tagged(b"{\"$numberLong\":", itoa::Buffer::new().format(number).as_bytes(), out);
                }
                Number::Decimal(bytes) if self == Style::Plain && value.to_f64()?.is_finite() => {
                    out.extend_from_slice(bson::Decimal128::from_bytes(bytes).to_string().as_bytes());
                }
                Number::Double(_) | Number::Decimal(_) => return None,
            },
        }
        Some(())
    }

    /// A string that needs no escapes, inside the object that tells its type.
    fn tagged(self, opening: &[u8], text: &[u8], out: &mut Vec<u8>) {
        let (opening, closing): (&[u8], &[u8]) = if self == Style::Plain { (b"", b"\"") } else { (opening, b"\"}") };
        [opening, b"\"", text, closing].into_iter().for_each(|part| out.extend_from_slice(part));
    }
}

/// The bracket takes the place of the last comma.
#[inline]
fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

#[inline]
fn string(text: &[u8], out: &mut Vec<u8>) {
    // With no early exit, the test runs in vectors.
    if text
        .iter()
        .fold(true, |is_plain, &byte| is_plain & matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\'))
    {
        out.push(b'"');
        out.extend_from_slice(text);
        out.push(b'"');
    } else {
        serde_json::to_writer(out, &String::from_utf8_lossy(text)).expect("memory takes any JSON");
    }
}

/// Fails for the few values that can be stored but that the `bson` crate refuses.
pub fn bson_of(value: Value) -> Result<Bson> {
    let mut holder = Writer::new();
    holder.put("", value);
    let Utf8Lossy(holder) = Utf8Lossy::<Document>::try_from(holder.finish().as_doc().as_raw()).map_err(|error| {
        Error::new(Code::InvalidBSON, format!("a value of type {} has no form as text: {error}", value.kind.name()))
    })?;
    Ok(holder.into_iter().next().expect("it holds one value").1)
}
