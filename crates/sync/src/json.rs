//! BSON as relaxed Extended JSON. What has no such form, as text that is not UTF-8, is a misfit and is never replaced.

use bson::Decimal128;
use stipple_document::{Kind, Value};
use stipple_formats::json::write_rare;
pub use stipple_formats::json::{Dialect, close, date_text, double, integer};

use crate::convert::{Misfit, exact_double, significant};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    /// Equal numbers of different types give the same bytes, as they are the same key to the source.
    Key,
    /// PostgreSQL has no NUL character.
    Jsonb,
}

impl Dialect for Style {
    type Error = Misfit;

    fn refusal(reason: String) -> Misfit {
        Misfit::new(reason)
    }

    #[inline]
    fn write_own(self, value: Value, out: &mut Vec<u8>) -> Result<bool, Misfit> {
        let (Style::Key, Some(number)) = (self, value.as_number()) else { return Ok(false) };
        match (number.to_i64(), exact_double(number)) {
            (Some(whole), _) => integer(whole, out),
            (None, Some(number)) => double(number, out),
            (None, None) => match shortest_decimal(value) {
                Some(decimal) => write_rare(self, Value::new(Kind::Decimal, &decimal.bytes()), out)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn check_text(self, text: &str) -> Result<(), Misfit> {
        match self == Style::Jsonb && text.contains('\0') {
            true => Err(Misfit::new("PostgreSQL cannot store its NUL character")),
            false => Ok(()),
        }
    }
}

/// With no trailing zero, since `0.1` and `0.10` are one key.
fn shortest_decimal(value: Value) -> Option<Decimal128> {
    let text = Decimal128::from_bytes(value.bytes.try_into().ok()?).to_string();
    let ((digits, power), sign) = (significant(&text)?, if text.starts_with('-') { "-" } else { "" });
    format!("{sign}{digits}E{power}").parse().ok()
}

#[cfg(test)]
mod tests {
    use bson::oid::ObjectId;
    use bson::spec::BinarySubtype;
    use bson::{Binary, Bson, DateTime, Document, doc, rawdoc};
    use proptest::prelude::*;
    use stipple_document::Doc;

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
        let code = doc! {"c": Bson::JavaScriptCode("a\0".into())}.to_vec().unwrap();
        assert!(text(Style::Plain, &code).is_ok() && text(Style::Jsonb, &code).is_err());
    }
}
