//! Sets of keys and of statement ids, kept as the sorted bounds at which membership changes.

use stipple_document::{Key, KeyRange};

/// A set of encoded keys.
///
/// A row's identity is its shard key followed by the key of its `_id`. No shard key is a prefix of another, so a range
/// of shard keys is also the range of those rows' identities, and one set can speak of both.
#[derive(Clone, PartialEq, prost::Message)]
pub struct KeySet {
    #[prost(bytes = "vec", repeated, tag = "1")]
    bounds: Vec<Vec<u8>>,
}

impl KeySet {
    pub fn all() -> KeySet {
        KeySet::new(vec![KeyRange::all()])
    }

    /// The ranges may overlap, and come in any order.
    pub fn new(mut ranges: Vec<KeyRange>) -> KeySet {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by(|left, right| left.start.cmp(&right.start));
        let mut bounds = Vec::new();
        ranges.iter().for_each(|range| append(&mut bounds, range.start.to_vec(), range.end.to_vec()));
        KeySet { bounds }
    }

    pub fn from_wire(ranges: &[stipple_proto::KeyRange]) -> KeySet {
        KeySet::new(ranges.iter().map(range_from_wire).collect())
    }

    pub fn to_wire(&self) -> Vec<stipple_proto::KeyRange> {
        let range = |[start, end]: &[Vec<u8>; 2]| stipple_proto::KeyRange::between(start, end);
        self.bounds.as_chunks().0.iter().map(range).collect()
    }

    pub fn ranges(&self) -> Vec<KeyRange> {
        let range = |pair: &[Vec<u8>]| KeyRange { start: Key::from_bytes(&pair[0]), end: Key::from_bytes(&pair[1]) };
        self.bounds.chunks_exact(2).map(range).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.bounds_up_to(key) % 2 == 1
    }

    /// Whether it holds every key of a range that is not empty.
    pub fn covers(&self, range: &KeyRange) -> bool {
        let next = self.bounds_up_to(&range.start);
        next % 2 == 1 && *self.bounds[next] >= *range.end
    }

    /// Whether it holds some key of a range that is not empty.
    pub fn meets(&self, range: &KeyRange) -> bool {
        let next = self.bounds_up_to(&range.start);
        next % 2 == 1 || self.bounds.get(next).is_some_and(|bound| **bound < *range.end)
    }

    fn bounds_up_to(&self, key: &[u8]) -> usize {
        // An empty vector points at no memory, and `memcmp` is then very slow on some processors.
        self.bounds.partition_point(|bound| bound.is_empty() || bound.as_slice() <= key)
    }

    pub fn union(&self, other: &KeySet) -> KeySet {
        KeySet { bounds: combine(&self.bounds, &other.bounds, |left, right| left || right) }
    }

    pub fn intersection(&self, other: &KeySet) -> KeySet {
        KeySet { bounds: combine(&self.bounds, &other.bounds, |left, right| left && right) }
    }

    pub fn without(&self, other: &KeySet) -> KeySet {
        KeySet { bounds: combine(&self.bounds, &other.bounds, |left, right| left && !right) }
    }
}

pub fn range_from_wire(range: &stipple_proto::KeyRange) -> KeyRange {
    let [start, end] = range.bounds().map(Key::from_bytes);
    KeyRange { start, end }
}

/// A set of statement ids. A run of any length costs two numbers.
#[derive(Clone, PartialEq, prost::Message)]
pub struct IdSet {
    #[prost(uint64, repeated, tag = "1")]
    bounds: Vec<u64>,
}

impl IdSet {
    /// Ids must be added in rising order.
    pub fn push(&mut self, id: u32) {
        append(&mut self.bounds, id.into(), u64::from(id) + 1);
    }

    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }

    pub fn contains(&self, id: u32) -> bool {
        self.bounds.partition_point(|&bound| bound <= id.into()) % 2 == 1
    }

    pub fn union(&self, other: &IdSet) -> IdSet {
        IdSet { bounds: combine(&self.bounds, &other.bounds, |left, right| left || right) }
    }
}

/// Adds a span that starts no lower than any before it.
fn append<T: Ord>(bounds: &mut Vec<T>, start: T, end: T) {
    match bounds.last_mut() {
        Some(last) if *last >= end => {}
        Some(last) if *last >= start => *last = end,
        _ => bounds.extend([start, end]),
    }
}

fn combine<T: Ord + Clone>(left: &[T], right: &[T], keep: impl Fn(bool, bool) -> bool) -> Vec<T> {
    let (mut bounds, mut in_left, mut in_right) = (Vec::new(), 0, 0);
    while let Some(bound) = left.get(in_left).into_iter().chain(right.get(in_right)).min() {
        in_left += usize::from(left.get(in_left) == Some(bound));
        in_right += usize::from(right.get(in_right) == Some(bound));
        if keep(in_left % 2 == 1, in_right % 2 == 1) != (bounds.len() % 2 == 1) {
            bounds.push(bound.clone());
        }
    }
    bounds
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn set(spans: &[(u8, u8)]) -> KeySet {
        let range =
            |&(start, end): &(u8, u8)| KeyRange { start: Key::from_bytes(&[start]), end: Key::from_bytes(&[end]) };
        KeySet::new(spans.iter().map(range).collect())
    }

    proptest! {
        #[test]
        fn set_algebra_agrees_with_membership(
            left in prop::collection::vec((0..20u8, 0..20u8), 0..6),
            right in prop::collection::vec((0..20u8, 0..20u8), 0..6),
        ) {
            let (left_set, right_set) = (set(&left), set(&right));
            for key in 0..20 {
                let holds = |spans: &[(u8, u8)]| spans.iter().any(|&(start, end)| (start..end).contains(&key));
                prop_assert_eq!(left_set.union(&right_set).contains(&[key]), holds(&left) || holds(&right));
                prop_assert_eq!(left_set.intersection(&right_set).contains(&[key]), holds(&left) && holds(&right));
                prop_assert_eq!(left_set.without(&right_set).contains(&[key]), holds(&left) && !holds(&right));
            }
            for (start, end) in right.iter().copied().filter(|(start, end)| start < end) {
                let range = KeyRange { start: Key::from_bytes(&[start]), end: Key::from_bytes(&[end]) };
                prop_assert_eq!(left_set.covers(&range), (start..end).all(|key| left_set.contains(&[key])));
                prop_assert_eq!(left_set.meets(&range), (start..end).any(|key| left_set.contains(&[key])));
            }
        }
    }
}
