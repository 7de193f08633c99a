//! BSON as relaxed Extended JSON. What has no such form, as text that is not UTF-8, is a misfit and is never replaced.

use bson::{DateTime, Decimal128, Document};
use stipple_document::{Doc, Kind, Number, Value, Writer};

use crate::convert::{Misfit, exact_double, hex, significant};

const YEAR_10000_MILLISECONDS: i64 = 253_402_300_800_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    /// Equal numbers of different types give the same bytes, as they are the same key to the source.
    Key,
    /// PostgreSQL has no NUL character.
    Jsonb,
}

impl Style {
    #[inline]
    pub fn write(self, value: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
        match (value.as_number(), self) {
            (Some(number), Style::Key) => match (number.to_i64(), exact_double(number)) {
                (Some(whole), _) => integer(whole, out),
                (None, Some(number)) => double(number, out),
                (None, None) => rare_key(value, out)?,
            },
            (Some(Number::Int32(number)), _) => integer(number, out),
            (Some(Number::Int64(number)), _) => integer(number, out),
            (Some(Number::Double(number)), _) => double(number, out),
            _ => self.write_other(value, out)?,
        }
        Ok(())
    }

    fn write_other(self, value: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
        match value.kind {
            Kind::Document => {
                out.push(b'{');
                Doc::trusted(value.bytes).iter().try_for_each(|(name, inner)| self.member(name, inner, out))?;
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
            Kind::String => self.string(value.as_text().unwrap_or_default(), out)?,
            Kind::Null => out.extend_from_slice(b"null"),
            Kind::Bool => out.extend_from_slice(if value.is_truthy() { b"true" } else { b"false" }),
            Kind::ObjectId => {
                out.extend_from_slice(br#"{"$oid":""#);
                hex(value.bytes, out);
                out.extend_from_slice(br#""}"#);
            }
            Kind::Date => {
                let milliseconds = value.as_date().unwrap_or_default();
                let text = match date_text(milliseconds).filter(|_| milliseconds >= 0) {
                    Some(text) => format!(r#"{{"$date":"{text}"}}"#),
                    None => format!(r#"{{"$date":{{"$numberLong":"{milliseconds}"}}}}"#),
                };
                out.extend_from_slice(text.as_bytes());
            }
            _ => rare(value, out)?,
        }
        Ok(())
    }

    /// With a comma after it, which [`close`] takes back.
    #[inline]
    pub fn member(self, name: &[u8], value: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
        self.string(name, out)?;
        out.push(b':');
        self.write(value, out)?;
        out.push(b',');
        Ok(())
    }

    #[inline]
    pub fn string(self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Misfit> {
        if text.iter().all(|&byte| (b' '..=b'~').contains(&byte) && byte != b'"' && byte != b'\\') {
            out.push(b'"');
            out.extend_from_slice(text);
            out.push(b'"');
            return Ok(());
        }
        let text = str::from_utf8(text).map_err(|_| Misfit::new("it holds text that is not UTF-8"))?;
        if self == Style::Jsonb {
            check_no_nul(text)?;
        }
        serde_json::to_writer(out, text).map_err(Misfit::new)
    }
}

pub fn check_no_nul(text: &str) -> Result<(), Misfit> {
    if text.contains('\0') { Err(Misfit::new("PostgreSQL cannot store its NUL character")) } else { Ok(()) }
}

#[inline]
pub fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

#[inline]
pub fn integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[inline]
pub fn double(number: f64, out: &mut Vec<u8>) {
    match number {
        f64::INFINITY => out.extend_from_slice(br#"{"$numberDouble":"Infinity"}"#),
        f64::NEG_INFINITY => out.extend_from_slice(br#"{"$numberDouble":"-Infinity"}"#),
        _ if number.is_nan() => out.extend_from_slice(br#"{"$numberDouble":"NaN"}"#),
        _ => out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes()),
    }
}

/// RFC 3339, which has only the years 0 to 9999.
pub fn date_text(milliseconds: i64) -> Option<String> {
    let date = (milliseconds < YEAR_10000_MILLISECONDS).then(|| DateTime::from_millis(milliseconds))?;
    date.try_to_rfc3339_string().ok()
}

/// A decimal that is no other type's number, with no trailing zero, since `0.1` and `0.10` are one key.
fn rare_key(value: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
    let shortest = || {
        let text = Decimal128::from_bytes(value.bytes.try_into().ok()?).to_string();
        let ((digits, power), sign) = (significant(&text)?, if text.starts_with('-') { "-" } else { "" });
        format!("{sign}{digits}E{power}").parse::<Decimal128>().ok()
    };
    match shortest() {
        Some(number) => rare(Value::new(Kind::Decimal, &number.bytes()), out),
        None => rare(value, out),
    }
}

fn rare(value: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
    let mut holder = Writer::new();
    holder.put("", value);
    let parsed = Document::try_from(holder.finish().as_doc().as_raw()).ok().and_then(|mut holder| holder.remove(""));
    let parsed = parsed.ok_or_else(|| Misfit::of(value, "json"))?;
    serde_json::to_writer(out, &parsed.into_relaxed_extjson()).map_err(Misfit::new)
}

#[cfg(test)]
mod tests {
    use bson::oid::ObjectId;
    use bson::spec::BinarySubtype;
    use bson::{Binary, Bson, doc, rawdoc};
    use proptest::prelude::*;

    use super::*;

    fn text(style: Style, document: &[u8]) -> Result<String, Misfit> {
        let mut out = Vec::new();
        style.write(Doc::trusted(document).as_value(), &mut out).map(|()| String::from_utf8(out).unwrap())
    }

    fn any_value() -> impl Strategy<Value = Bson> {
        let leaf = prop_oneof![
            Just(Bson::Null),
            Just(Bson::MinKey),
            Just(Bson::Double(f64::NEG_INFINITY)),
            any::<bool>().prop_map(Bson::from),
            any::<i32>().prop_map(Bson::from),
            (1i64 << 31..).prop_map(Bson::from),
            any::<f64>().prop_map(Bson::from),
            "(?s).{0,6}".prop_map(Bson::from),
            any::<[u8; 12]>().prop_map(|bytes| ObjectId::from_bytes(bytes).into()),
            (any::<i64>(), 0..40u32).prop_map(|(bits, shift)| DateTime::from_millis(bits >> shift).into()),
            any::<[u8; 3]>().prop_map(|bytes| Binary { subtype: BinarySubtype::Generic, bytes: bytes.into() }.into()),
            "[1-9]\\.[0-9]{1,20}".prop_map(|digits| Bson::Decimal128(digits.parse().unwrap())),
        ];
        leaf.prop_recursive(3, 20, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Bson::Array),
                prop::collection::vec(("[a\"é\\\\]{0,3}", inner), 0..4).prop_map(|it| Document::from_iter(it).into()),
            ]
        })
    }

    proptest! {
        #[test]
        fn another_reader_gets_the_same_value_back(value in any_value()) {
            let document = doc! {"v": value};
            let json: serde_json::Value = serde_json::from_str(&text(Style::Plain, &document.to_vec()?).unwrap())?;
            prop_assert_eq!(Bson::try_from(json)?, Bson::Document(document));
        }
    }

    #[test]
    fn equal_numbers_are_one_key() {
        let decimal = |digits: &str| digits.parse::<bson::Decimal128>().unwrap();
        let numbers = rawdoc! {"n": [1, 1i64, 1.0, decimal("1.00"), -0.0, 1.5, decimal("1.50")]};
        assert_eq!(text(Style::Key, numbers.as_bytes()).unwrap(), r#"{"n":[1,1,1,1,0,1.5,1.5]}"#);
        let key = |digits| text(Style::Key, rawdoc! {"n": decimal(digits)}.as_bytes()).unwrap();
        assert_eq!(key("-0.100"), r#"{"n":{"$numberDecimal":"-0.1"}}"#);
        assert_eq!([key("10E+400"), key("1.0E+6144")], [key("1E+401"), key("1.000E+6144")]);
    }

    #[test]
    fn text_with_no_form_is_refused() {
        let mut document = rawdoc! {"s": "a\0"}.into_bytes();
        assert!(text(Style::Plain, &document).is_ok() && text(Style::Jsonb, &document).is_err());
        document[11] = 0xFF;
        assert!(text(Style::Plain, &document).is_err());
    }
}
