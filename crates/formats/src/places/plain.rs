//! Values as formats without BSON's types hold them, and the way back.

use bson::oid::ObjectId;
use stipple_document::{Kind, Value, ValueBuf};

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
