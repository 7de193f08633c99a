//! What a condition asks of the index keys at a path that has arrays.
//!
//! Different elements may meet two conditions on one path, so each is searched for by itself. Only `$elemMatch` lets
//! bounds be joined.

use smallvec::{SmallVec, smallvec};
use stipple_document::{Key, KeyRange, Kind, Path, Value};

use crate::Filter;
use crate::filter::{Comparison, Test};

const UNDEFINED: Value = Value { kind: Kind::Undefined, bytes: &[] };

/// Ranges of keys, of which every match has one.
pub(super) struct Sought {
    pub keys: SmallVec<[KeyRange; 1]>,
    /// Whether every row that has one is a match.
    pub is_exact: bool,
}

/// Nothing if the condition says too little about that path, or lists more than `values_max` values.
pub(super) fn sought(condition: &Filter, indexed: &Path, values_max: usize) -> Option<Sought> {
    // A filter reads a number in a path in more ways than an index does.
    let is_plain = || !indexed.parts().any(|part| part.starts_with(|first: char| first.is_ascii_digit()));
    at_path(condition, indexed.as_str(), values_max).filter(|_| is_plain())
}

fn at_path(condition: &Filter, indexed: &str, values_max: usize) -> Option<Sought> {
    let Filter::Field(path, test) = condition else { return None };
    match (indexed.strip_prefix(path.as_str())?, test) {
        ("", _) => passing(test, values_max),
        (rest, Test::AnyDocument(inner)) => {
            let rest = rest.strip_prefix('.')?;
            let mut all = inner.conjuncts().iter().filter_map(|condition| at_path(condition, rest, values_max));
            all.next().map(|first| Sought { is_exact: false, ..first })
        }
        _ => None,
    }
}

fn passing(test: &Test, values_max: usize) -> Option<Sought> {
    match test {
        Test::Compare(Comparison::Eq, operand) => Some(equal_to_any([operand.as_value()].into_iter())),
        Test::Compare(comparison, operand) => {
            Some(Sought { keys: smallvec![compared(*comparison, operand.as_value())?], is_exact: true })
        }
        Test::In(set) if set.len() <= values_max => Some(equal_to_any(set.iter())),
        Test::Regex(pattern) => {
            let ([start, end], is_exact) = pattern.span()?;
            let strings = KeyRange { start: Key::of(start.as_value()), end: Key::of(end.as_value()) };
            Some(Sought {
                keys: smallvec![strings, KeyRange::prefix(Key::of(pattern.to_value().as_value()))],
                is_exact,
            })
        }
        Test::AnyValue(inner) => {
            let each = inner.conjuncts().iter().filter_map(|condition| match condition {
                Filter::Field(_, test @ (Test::Compare(..) | Test::In(_))) => passing(test, values_max),
                _ => None,
            });
            let keys = each.map(|sought| sought.keys).reduce(|all, more| match &more[..] {
                [only] => all.iter().filter_map(|keys| keys.intersection(only)).collect(),
                _ => all,
            })?;
            Some(Sought { keys, is_exact: false })
        }
        _ => None,
    }
}

fn equal_to_any<'a>(operands: impl Iterator<Item = Value<'a>>) -> Sought {
    let mut sought = Sought { keys: SmallVec::new(), is_exact: true };
    for operand in operands {
        // An array that equals the operand is listed under its elements. Null also stands for what is missing.
        let other = match operand.as_array() {
            Some(elements) => Some(elements.values().next().unwrap_or(UNDEFINED)),
            None => operand.is_nullish().then_some(UNDEFINED),
        };
        sought.keys.extend([operand].into_iter().chain(other).map(|value| KeyRange::prefix(Key::of(value))));
        sought.is_exact &= other.is_none();
    }
    sought
}

/// The values of the operand's rank that pass. NaN has no order among them.
fn compared(comparison: Comparison, operand: Value) -> Option<KeyRange> {
    let is_special = matches!(operand.kind, Kind::MinKey | Kind::MaxKey | Kind::Array);
    if is_special || operand.is_nullish() || operand.is_nan() {
        return None;
    }
    let (mut rank, at) = (Key::MIN.rank_range(operand.kind), Key::of(operand));
    if operand.kind.is_number() {
        rank.start = Key::of(Value::new(Kind::Double, &f64::NEG_INFINITY.to_le_bytes()));
    }
    Some(comparison.key_range(rank, at))
}
