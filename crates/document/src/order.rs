//! MongoDB's total order of values, with no collation. Numbers of different types can be equal.

use std::cmp::Ordering;

use crate::{Doc, Kind, Value};

/// Where a type stands among the others. Types of one rank compare by value.
#[inline]
pub fn rank(kind: Kind) -> u8 {
    match kind {
        Kind::MinKey => 1,
        Kind::Undefined => 2,
        Kind::Null => 3,
        Kind::Double | Kind::Int32 | Kind::Int64 | Kind::Decimal => 4,
        Kind::String | Kind::Symbol => 5,
        Kind::Document => 6,
        Kind::Array => 7,
        Kind::Binary => 8,
        Kind::ObjectId => 9,
        Kind::Bool => 10,
        Kind::Date => 11,
        Kind::Timestamp => 12,
        Kind::Regex => 13,
        Kind::DbPointer => 14,
        Kind::Code => 15,
        Kind::CodeWithScope => 16,
        Kind::MaxKey => 17,
    }
}

#[inline]
pub fn equal(left: Value, right: Value) -> bool {
    left == right || compare(left, right).is_eq()
}

#[inline]
pub fn compare(left: Value, right: Value) -> Ordering {
    match (left.as_number(), right.as_number()) {
        (Some(left), Some(right)) => left.compare(right),
        _ => rank(left.kind).cmp(&rank(right.kind)).then_with(|| compare_within_rank(left, right)),
    }
}

fn compare_within_rank(left: Value, right: Value) -> Ordering {
    match left.kind {
        Kind::String | Kind::Symbol | Kind::Code => left.as_text().cmp(&right.as_text()),
        Kind::Document => compare_docs(Doc::trusted(left.bytes), Doc::trusted(right.bytes)),
        Kind::Array => compare_elements(Doc::trusted(left.bytes), Doc::trusted(right.bytes), false),
        Kind::Binary | Kind::DbPointer => (left.bytes.len(), left.bytes).cmp(&(right.bytes.len(), right.bytes)),
        Kind::Date => left.as_date().cmp(&right.as_date()),
        Kind::Timestamp => u64::from_le_bytes(left.fixed()).cmp(&u64::from_le_bytes(right.fixed())),
        Kind::CodeWithScope => {
            let [left, right] = [left, right].map(|value| value.as_code_with_scope().expect("the ranks are equal"));
            left.0.cmp(right.0).then_with(|| compare_docs(left.1, right.1))
        }
        _ => left.bytes.cmp(right.bytes),
    }
}

/// Element by element: the type's rank, then the name, then the value.
pub fn compare_docs(left: Doc, right: Doc) -> Ordering {
    compare_elements(left, right, true)
}

fn compare_elements(left: Doc, right: Doc, named: bool) -> Ordering {
    let (mut left, mut right) = (left.iter(), right.iter());
    loop {
        let ((left_name, left_value), (right_name, right_value)) = match (left.next(), right.next()) {
            (Some(left), Some(right)) => (left, right),
            (left, right) => return left.is_some().cmp(&right.is_some()),
        };
        let ordering = rank(left_value.kind)
            .cmp(&rank(right_value.kind))
            .then_with(|| if named { left_name.cmp(right_name) } else { Ordering::Equal })
            .then_with(|| compare(left_value, right_value));
        if ordering.is_ne() {
            return ordering;
        }
    }
}
