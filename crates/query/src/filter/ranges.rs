//! Targeting: the shard keys that a filter's matches can have. The answer may be too wide, but never too narrow.
//!
//! It leans on the rule that each field of a shard key has exactly one value: no array, but for a location's pair.

use stipple_document::{Key, KeyField, KeyForm, KeyRange, Kind, ShardKey, Value, location};

use super::{Comparison, Filter, Test};

/// Lists on several fields multiply. Past this many combinations, the later fields are left open.
const COMBINATIONS_MAX: usize = 4096;

/// Whether a range of keys is all on one shard, so that nothing is gained by narrowing it.
pub type IsUndivided<'a> = &'a dyn Fn(&KeyRange) -> bool;

impl Filter {
    /// Sorted, disjoint ranges that hold the key of every matching document. None at all means that nothing matches.
    pub fn key_ranges(&self, shard_key: &ShardKey) -> Vec<KeyRange> {
        self.key_ranges_among(shard_key, &|_| false)
    }

    /// [`Filter::key_ranges`], which follows the edge of a region only where that can rule out a shard.
    pub fn key_ranges_among(&self, shard_key: &ShardKey, is_undivided: IsUndivided) -> Vec<KeyRange> {
        let mut ranges = match (self.pinned_key(shard_key), shard_key.spatial()) {
            (Some(key), _) => vec![KeyRange::prefix(key)],
            (None, Some(index)) => self.ranges_by_area(shard_key, index, is_undivided),
            (None, None) => self.ranges_by_field(shard_key),
        };
        for conjunct in self.conjuncts() {
            if let Filter::Or(members) = conjunct {
                let alternatives = members.iter().flat_map(|it| it.key_ranges_among(shard_key, is_undivided)).collect();
                ranges = intersection(&ranges, &union(alternatives));
            }
        }
        ranges
    }

    /// The one key of every matching document, if the filter gives a value for each field.
    pub fn pinned_key(&self, shard_key: &ShardKey) -> Option<Key> {
        let mut key = Key::MIN;
        for field in shard_key.fields() {
            let is_single = |value: &Value| match field.form {
                // Anything but a pair could match one member of a location.
                KeyForm::Geohash(_) => location::pair(*value).is_some(),
                KeyForm::Value | KeyForm::Hash => value.kind != Kind::Array,
            };
            field.push(self.equality(field.path.as_str()).filter(is_single)?, &mut key);
        }
        Some(key)
    }

    /// Extends prefixes for as long as each field is held to listed values. The next field's bounds end the ranges.
    fn ranges_by_field(&self, shard_key: &ShardKey) -> Vec<KeyRange> {
        let mut prefixes = vec![Key::MIN];
        for field in shard_key.fields() {
            let tests = || {
                self.conjuncts().iter().filter_map(|conjunct| match conjunct {
                    Filter::Field(path, test) if *path == field.path => Some(test),
                    _ => None,
                })
            };
            let listed = tests().filter_map(Test::listed).min_by_key(Vec::len);
            match listed.filter(|values| prefixes.len() == 1 || prefixes.len() * values.len() <= COMBINATIONS_MAX) {
                Some(values) => {
                    prefixes = prefixes
                        .iter()
                        .flat_map(|prefix| values.iter().map(|&value| extended(prefix, field, value)))
                        .collect();
                }
                None => {
                    let bounded = |prefix: &Key| {
                        let mut bounds = tests().filter_map(|test| test.bounds(prefix, field));
                        bounds.try_fold(KeyRange::prefix(prefix.clone()), |range, bounds| range.intersection(&bounds))
                    };
                    return union(prefixes.iter().filter_map(bounded).collect());
                }
            }
        }
        union(prefixes.into_iter().map(KeyRange::prefix).collect())
    }
}

impl Test {
    pub(super) fn listed(&self) -> Option<Vec<Value<'_>>> {
        match self {
            Test::Compare(Comparison::Eq, operand) => Some(vec![operand.as_value()]),
            Test::In(set) => Some(set.iter().collect()),
            _ => None,
        }
    }

    fn bounds(&self, prefix: &Key, field: &KeyField) -> Option<KeyRange> {
        let Test::Compare(comparison, operand) = self else { return None };
        let operand = operand.as_value();
        if field.form != KeyForm::Value || matches!(operand.kind, Kind::MinKey | Kind::MaxKey) {
            return None;
        }
        let (rank, at) = (prefix.rank_range(operand.kind), extended(prefix, field, operand));
        Some(comparison.key_range(rank, at))
    }
}

fn extended(prefix: &Key, field: &KeyField, value: Value) -> Key {
    let mut key = prefix.clone();
    field.push(value, &mut key);
    key
}

pub(crate) fn union(mut ranges: Vec<KeyRange>) -> Vec<KeyRange> {
    ranges.sort_unstable_by(|left, right| left.start.cmp(&right.start));
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches && next.end > kept.end {
            std::mem::swap(&mut kept.end, &mut next.end);
        }
        touches
    });
    ranges
}

pub(crate) fn intersection(mut left: &[KeyRange], mut right: &[KeyRange]) -> Vec<KeyRange> {
    let mut common = Vec::new();
    while let (Some(first), Some(second)) = (left.first(), right.first()) {
        common.extend(first.intersection(second));
        if first.end < second.end {
            left = &left[1..];
        } else {
            right = &right[1..];
        }
    }
    common
}
