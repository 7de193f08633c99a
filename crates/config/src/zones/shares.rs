//! Which shards may hold each key of a collection, as a pure function of the catalog and the time.
//!
//! Where rules overlap, bounds and regions hold over ages, the later of those over the earlier, and a greater age over a
//! lesser one.

use std::collections::BTreeMap;

use stipple_document::{Key, KeyRange, ValueBuf};
use stipple_proto::ZoneAge;
use stipple_proto::zone_rule::Keys;

use crate::catalog::Catalog;
use crate::format::StoredRule;
use crate::{Owners, ShardId};

/// An age's bound moves in steps of this share of it, since each step adds a chunk and a migration.
const AGE_STEPS: u64 = 16;
const AGE_STEP_SECONDS_MAX: u64 = 86_400;
/// The start of the year 1. It becomes a chunk's bound, and some drivers cannot read an earlier date.
const DATE_MILLIS_MIN: i64 = -62_135_596_800_000;

/// The keys of one zone, or those of none. A collection's shares tile its keys.
#[derive(Clone, Debug)]
pub struct Share {
    pub zone: Option<String>,
    /// Ascending.
    pub ranges: Vec<KeyRange>,
    /// The open shards that may hold it.
    pub homes: Vec<ShardId>,
}

impl Share {
    /// The keys that lie on other shards than they should, by shard.
    pub fn strays(&self, owners: &Owners) -> BTreeMap<ShardId, Vec<KeyRange>> {
        let mut strays: BTreeMap<ShardId, Vec<KeyRange>> = BTreeMap::new();
        for run in self.ranges.iter().flat_map(|range| owners.owners(range)) {
            if !self.homes.contains(&run.shard) {
                strays.entry(run.shard).or_default().push(run.range());
            }
        }
        strays
    }

    pub fn meets(&self, keys: &KeyRange) -> bool {
        let next = self.ranges.partition_point(|range| range.end <= keys.start);
        self.ranges.get(next).is_some_and(|range| range.start < keys.end)
    }

    /// Whether some of these keys are the share's, and the shard may not hold them.
    pub fn forbids(&self, keys: &KeyRange, shard: ShardId) -> bool {
        !self.homes.contains(&shard) && self.meets(keys)
    }

    /// For a message.
    pub fn describe(&self) -> String {
        self.zone.as_ref().map_or_else(|| "in no zone".to_owned(), |zone| format!("in the zone {zone:?}"))
    }
}

fn age_of(rule: &StoredRule) -> Option<ZoneAge> {
    if let Some(Keys::Age(age)) = rule.given.keys { Some(age) } else { None }
}

/// Whether time alone can change the shares.
pub fn has_moving_bounds(rules: &[StoredRule]) -> bool {
    rules.iter().any(|rule| age_of(rule).is_some())
}

pub fn of(catalog: &Catalog, namespace: &str, now_seconds: u64) -> Vec<Share> {
    let share = |(zone, ranges): (Option<&str>, _)| {
        let homes = zone.map_or_else(|| catalog.common_shards(), |zone| catalog.shards_in(zone));
        Share { zone: zone.map(str::to_owned), ranges, homes }
    };
    tiling(catalog.zone_rules(namespace), now_seconds).into_iter().map(share).collect()
}

fn tiling(rules: &[StoredRule], now_seconds: u64) -> BTreeMap<Option<&str>, Vec<KeyRange>> {
    // Each zone runs from its key to the next.
    let mut starts: BTreeMap<Key, Option<&str>> = [(Key::MIN, None), (Key::max(), None)].into();
    let mut ordered: Vec<_> = rules.iter().collect();
    ordered.sort_by_key(|rule| age_of(rule).map_or(u64::MAX, |age| age.seconds));
    for rule in ordered {
        let fixed = rule.ranges.iter().map(|it| (Key::from_bytes(&it.start), Key::from_bytes(&it.end)));
        for (start, end) in
            fixed.chain(age_of(rule).map(|age| aged(age, now_seconds))).filter(|(start, end)| start < end)
        {
            let after = starts.range::<Key, _>(..=&end).next_back().and_then(|(_, zone)| *zone);
            starts.extract_if(&start..&end, |_, _| true).for_each(drop);
            starts.extend([(start, Some(rule.given.zone.as_str())), (end, after)]);
        }
    }
    let mut tiles: BTreeMap<_, Vec<KeyRange>> = BTreeMap::new();
    for ((start, zone), end) in starts.iter().zip(starts.keys().skip(1)) {
        let ranges = tiles.entry(*zone).or_default();
        match ranges.last_mut() {
            Some(last) if last.end == *start => last.end = end.clone(),
            _ => ranges.push(KeyRange { start: start.clone(), end: end.clone() }),
        }
    }
    tiles
}

/// From the earliest time to the last step that is at least so old.
fn aged(age: ZoneAge, now_seconds: u64) -> (Key, Key) {
    let step = (age.seconds / AGE_STEPS).clamp(1, AGE_STEP_SECONDS_MAX) as i64;
    let seconds = (now_seconds as i64 - age.seconds as i64).div_euclid(step) * step;
    if age.of_object_ids() {
        let first_id =
            |seconds: i64| Key::of(ValueBuf::object_id(seconds.clamp(0, u32::MAX.into()) as u32, 0).as_value());
        (first_id(0), first_id(seconds))
    } else {
        let date = |milliseconds| Key::of(ValueBuf::date(milliseconds).as_value());
        (date(DATE_MILLIS_MIN), date(seconds * 1000))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use stipple_proto::ZoneRule;

    use super::*;

    const NOW: u64 = 40;

    fn key(seconds: u64) -> Key {
        Key::of(ValueBuf::date(seconds as i64 * 1000).as_value())
    }

    #[test]
    fn an_age_begins_at_a_date_that_drivers_can_read() {
        let first = bson::DateTime::parse_rfc3339_str("0001-01-01T00:00:00Z").unwrap().timestamp_millis();
        let (start, _) = aged(ZoneAge { seconds: 1, of_object_ids: None }, NOW);
        assert_eq!(start, Key::of(ValueBuf::date(first).as_value()));
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        /// A rule without a length is an age.
        #[test]
        fn every_key_is_in_the_zone_of_the_rule_that_holds(
            given in prop::collection::vec(("[abc]", 1..30u64, prop::option::of(1..20u64)), 0..8),
        ) {
            let rules = Vec::from_iter(given.iter().map(|(zone, at, length)| {
                let age = length.is_none().then_some(Keys::Age(ZoneAge { seconds: *at, of_object_ids: None }));
                let bytes = |seconds| key(seconds).to_vec().into();
                let range = length.map(|length| stipple_proto::KeyRange { start: bytes(*at), end: bytes(at + length) });
                StoredRule { given: ZoneRule { zone: zone.clone(), keys: age }, ranges: Vec::from_iter(range) }
            }));
            let tiles = tiling(&rules, NOW);
            for time in 0..55 {
                let fixed = given.iter().rfind(|(_, at, length)| length.is_some_and(|it| (*at..at + it).contains(&time)));
                let aged = given.iter().filter(|(_, age, length)| length.is_none() && time + age < NOW);
                let wanted = fixed.or(aged.max_by_key(|(_, age, _)| age)).map(|(zone, ..)| zone.as_str());
                let found = tiles.iter().filter(|(_, ranges)| ranges.iter().any(|range| range.contains(&key(time))));
                prop_assert_eq!(Vec::from_iter(found.map(|(zone, _)| *zone)), [wanted]);
            }
        }
    }
}
