//! Values as formats without BSON's types hold them, and the way back.

use bson::oid::ObjectId;
use jiff::Timestamp;
use stipple_document::{Kind, Value, ValueBuf};

/// A moment with its offset from UTC, as RFC 3339 writes it. Any other date is left as text, since its zone or the order
/// of its parts would be a guess.
pub(super) fn moment(text: &[u8]) -> Option<ValueBuf> {
    let is_shaped = (20..=35).contains(&text.len()) && text[4] == b'-' && text[7] == b'-' && text[13] == b':';
    let text = str::from_utf8(text).ok().filter(|_| is_shaped)?;
    let Ok(moment) = text.parse::<Timestamp>() else {
        // A `Timestamp` ends a day before 9999-12-31, which tables use for "never".
        return bson::DateTime::parse_rfc3339_str(text).ok().map(|date| ValueBuf::date(date.timestamp_millis()));
    };
    (moment.subsec_nanosecond() % 1_000_000 == 0).then(|| ValueBuf::date(moment.as_millisecond()))
}

/// What an `_id` that is written as 24 hexadecimal digits stands for.
pub(super) fn object_id(text: &[u8]) -> Option<ValueBuf> {
    let id = ObjectId::parse_str(str::from_utf8(text).ok()?).ok()?;
    Some(Value::new(Kind::ObjectId, &id.bytes()).to_buf())
}

/// The narrowest integer.
pub(super) fn integer(number: i64) -> ValueBuf {
    i32::try_from(number).map_or_else(|_| number.into(), ValueBuf::from)
}

/// A distinct name for each column, which a query can spell.
pub(super) fn field_names(given: &[String]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (column, name) in given.iter().enumerate() {
        let name = crate::table::rearmed(name).replace(['.', '\0'], "_");
        let stem = match name.strip_prefix('$') {
            _ if name.is_empty() => format!("Column{}", column + 1),
            Some(rest) => format!("_{rest}"),
            None => name,
        };
        let mut choices = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        names.push(choices.find(|choice| !names.contains(choice)).expect("the numbers do not end"));
    }
    names
}
