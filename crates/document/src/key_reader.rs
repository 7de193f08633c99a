//! Turns a [`Key`] back into values, so that chunk bounds can be shown.
//!
//! Equal values share a key, so a number comes back in the narrowest type that holds it, and a symbol as a string.

use crate::number::Digits;
use crate::order::rank;
use crate::{Key, Kind, Number, ValueBuf, Writer};

/// A type of each rank.
const KINDS: [Kind; 17] = [
    Kind::MinKey,
    Kind::Undefined,
    Kind::Null,
    Kind::Double,
    Kind::String,
    Kind::Document,
    Kind::Array,
    Kind::Binary,
    Kind::ObjectId,
    Kind::Bool,
    Kind::Date,
    Kind::Timestamp,
    Kind::Regex,
    Kind::DbPointer,
    Kind::Code,
    Kind::CodeWithScope,
    Kind::MaxKey,
];

/// The values of a key that has none in descending order.
pub struct KeyReader<'a>(pub &'a [u8]);

impl Iterator for KeyReader<'_> {
    type Item = ValueBuf;

    fn next(&mut self) -> Option<ValueBuf> {
        let [tag] = self.take()?;
        self.value(tag)
    }
}

impl<'a> KeyReader<'a> {
    fn take<const BYTES: usize>(&mut self) -> Option<[u8; BYTES]> {
        self.0.split_off(..BYTES)?.try_into().ok()
    }

    fn until_zero(&mut self) -> Option<&'a [u8]> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        Some(&self.0.split_off(..=length)?[..length])
    }

    fn value(&mut self, tag: u8) -> Option<ValueBuf> {
        let kind = KINDS.into_iter().find(|&kind| rank(kind) == tag)?;
        let bytes = match kind {
            Kind::Double => return self.number(),
            Kind::String | Kind::Code => self.text()?,
            Kind::Document | Kind::Array => self.elements(kind == Kind::Document)?,
            Kind::Binary | Kind::DbPointer => {
                let rest_bytes = (u32::from_be_bytes(self.take()?) as usize).checked_sub(4)?;
                let length = rest_bytes.checked_sub(if kind == Kind::Binary { 1 } else { 12 })? as u32;
                [&length.to_le_bytes(), self.0.split_off(..rest_bytes)?].concat()
            }
            Kind::Date => (u64::from_be_bytes(self.take()?) ^ 1 << 63).to_le_bytes().into(),
            Kind::Timestamp => u64::from_be_bytes(self.take()?).to_le_bytes().into(),
            Kind::Regex => [self.until_zero()?, &[0], self.until_zero()?, &[0]].concat(),
            Kind::CodeWithScope => {
                let parts = [self.text()?, self.elements(true)?].concat();
                [&(parts.len() as u32 + 4).to_le_bytes(), &parts[..]].concat()
            }
            _ => self.0.split_off(..kind.fixed_bytes()?)?.into(),
        };
        Some(ValueBuf::from_vec(kind, bytes))
    }

    fn number(&mut self) -> Option<ValueBuf> {
        let floor = Key::leading_double(&[&[0], &self.take::<8>()?[..]].concat());
        let number = if self.take()? == [0] {
            [Number::Int32(floor as i32), Number::Int64(floor as i64)]
                .into_iter()
                .find(|whole| whole.compare(Number::Double(floor)).is_eq())
                .unwrap_or(Number::Double(floor))
        } else {
            Digits::from_sortable(floor < 0.0, u16::from_be_bytes(self.take()?), u128::from_be_bytes(self.take()?))
        };
        Some(number.into())
    }

    /// As BSON lays out a string.
    fn text(&mut self) -> Option<Vec<u8>> {
        let mut text = self.until_zero()?.to_vec();
        while self.take()? == [1] {
            text.push(0);
            text.extend(self.until_zero()?);
        }
        Some(ValueBuf::text(&text).as_value().bytes.to_vec())
    }

    fn elements(&mut self, named: bool) -> Option<Vec<u8>> {
        let mut elements = Writer::new();
        while let [tag @ 1..=u8::MAX] = self.take()? {
            if named {
                elements.put(self.until_zero()?, self.value(tag)?);
            } else {
                elements.push(self.value(tag)?);
            }
        }
        Some(elements.into_buffer())
    }
}

#[cfg(test)]
mod tests {
    use bson::{Binary, Bson, DateTime, JavaScriptCodeWithScope, RawDocumentBuf, Regex, Timestamp, doc};

    use super::*;
    use crate::Doc;

    #[test]
    fn reads_back_every_type() {
        let decimal = |text: &str| Bson::Decimal128(text.parse().unwrap());
        let text = |text: &str| text.try_into().unwrap();
        let values = doc! {
            "ends": [Bson::MinKey, Bson::MaxKey, null, Bson::Undefined, true],
            "numbers": [0, -7, 1i64 << 40, i64::MAX, i64::MIN + 1, i64::MIN, 0.5, 1e300, f64::NEG_INFINITY],
            "decimals": [decimal("0.1"), decimal("-1E-6176"), decimal("9999999999999999999999999999999999E+6111")],
            "text": "a\0\0b",
            "nested": {"": {"id": bson::oid::ObjectId::from_bytes([7; 12])}, "empty": ""},
            "binary": Binary { subtype: bson::spec::BinarySubtype::Uuid, bytes: vec![0; 16] },
            "date": DateTime::from_millis(-5),
            "timestamp": Timestamp { time: 1, increment: 2 },
            "pattern": Regex { pattern: text("a+"), options: text("i") },
            "code": JavaScriptCodeWithScope { code: "x".into(), scope: doc! {"x": 1} },
        };
        let values = RawDocumentBuf::try_from(&values).unwrap();
        let (values, mut key) = (Doc::trusted(values.as_bytes()), Key::MIN);
        values.values().for_each(|value| key.push(value));
        assert_eq!(
            KeyReader(&key).collect::<Vec<_>>(),
            values.values().map(|value| value.to_buf()).collect::<Vec<_>>()
        );
    }
}
