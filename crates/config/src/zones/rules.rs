//! Checks a zone rule against the shard key and the other rules, and works out its keys.

use bytes::Bytes;
use stipple_document::{Doc, DocBuf, KeyForm, KeyRange, Kind, Result, ShardKey, Value, Writer, bail};
use stipple_proto::zone_rule::Keys;
use stipple_proto::{ZoneAge, ZoneBounds, ZoneRule};

use super::region;
use crate::format::StoredRule;

/// These bound the log entry that holds a namespace's rules, and the work of a round.
const RULES_MAX: usize = 1024;
const RULES_BYTES_MAX: usize = 2 << 20;
/// A thousand years.
const AGE_SECONDS_MAX: u64 = 1000 * 365 * 86_400;

/// `key` is `None` while the namespace is not sharded.
pub fn resolve(mut given: ZoneRule, key: Option<&ShardKey>, namespace: &str) -> Result<StoredRule> {
    let ranges = match (&mut given.keys, key) {
        (None, _) => bail!(BadValue, "a zone rule needs bounds, a region or an age"),
        (Some(Keys::Bounds(bounds)), _) => vec![between(bounds, key)?],
        (_, None) => bail!(NamespaceNotSharded, "{namespace} must be sharded before a region or an age can apply"),
        (Some(Keys::Region(shape)), Some(key)) => match key.spatial() {
            Some(index) => region::cover(Doc::storable(shape)?, &index.grid)?,
            None => bail!(IllegalOperation, "a region needs a \"2d\" shard key, and {namespace} has {}", key.pattern()),
        },
        (Some(Keys::Age(ZoneAge { seconds, of_object_ids })), Some(key)) => {
            let first = &key.fields()[0];
            if first.form != KeyForm::Value {
                bail!(IllegalOperation, "an age needs a shard key that begins with a time, unlike {}", key.pattern());
            }
            if !(1..=AGE_SECONDS_MAX).contains(seconds) {
                bail!(BadValue, "an age lies between 1 and {AGE_SECONDS_MAX} seconds, and {seconds} does not");
            }
            of_object_ids.get_or_insert(first.path.as_str() == "_id");
            Vec::new()
        }
    };
    let stored = |range: KeyRange| stipple_proto::KeyRange {
        start: Bytes::copy_from_slice(&range.start),
        end: Bytes::copy_from_slice(&range.end),
    };
    Ok(StoredRule { given, ranges: ranges.into_iter().map(stored).collect() })
}

/// Also completes the bounds. Without a shard key, their own fields stand for it.
fn between(bounds: &mut ZoneBounds, key: Option<&ShardKey>) -> Result<KeyRange> {
    let (min, max) = (Doc::storable(&bounds.min)?, Doc::storable(&bounds.max)?);
    if min.is_empty() || max.is_empty() {
        bail!(BadValue, "a bound cannot be empty");
    }
    let key = match key {
        Some(key) => key.clone(),
        None => {
            let mut pattern = Writer::new();
            min.fields().for_each(|(name, _)| _ = pattern.put(name, 1));
            ShardKey::parse(pattern.finish().as_doc())?
        }
    };
    let (min, max) = (completed(min, &key)?, completed(max, &key)?);
    let range = KeyRange { start: key.bound(min.as_doc())?, end: key.bound(max.as_doc())? };
    if range.is_empty() {
        bail!(BadValue, "min {} must be below max {}", min.as_doc(), max.as_doc());
    }
    *bounds = ZoneBounds { min: min.into_bytes().into(), max: max.into_bytes().into() };
    Ok(range)
}

/// With `MinKey` for each field of the key that the bound leaves out.
fn completed(bound: Doc, key: &ShardKey) -> Result<DocBuf> {
    let (mut given, mut whole) = (bound.fields().peekable(), Writer::new());
    for field in key.fields() {
        let name = field.path.as_str();
        let value = match given.next_if(|(found, _)| *found == name) {
            Some((_, value)) => value,
            None if given.peek().is_some() || key.spatial().is_some() => break,
            None => Value::MIN_KEY,
        };
        if field.form == KeyForm::Hash && !matches!(value.kind, Kind::Int64 | Kind::MinKey | Kind::MaxKey) {
            bail!(InvalidOptions, "the bound of hashed field '{name}' must be a long, not {value}");
        }
        whole.put(name, value);
    }
    if given.next().is_some() {
        bail!(ShardKeyNotFound, "{bound} does not name the first fields of shard key {}", key.pattern());
    }
    Ok(whole.finish())
}

/// Before there is a shard key, the first range stands for it.
pub fn check_same_fields(rules: &[StoredRule], rule: &StoredRule) -> Result<()> {
    if let Some(first) = rules.first()
        && let (Some(Keys::Bounds(first)), Some(Keys::Bounds(given))) = (&first.given.keys, &rule.given.keys)
    {
        let (first, given) = (Doc::trusted(&first.min), Doc::trusted(&given.min));
        if !first.fields().map(|(name, _)| name).eq(given.fields().map(|(name, _)| name)) {
            bail!(ShardKeyNotFound, "{given} does not name the fields of the earlier range from {first}");
        }
    }
    Ok(())
}

pub fn has_same_keys(one: &StoredRule, other: &StoredRule) -> bool {
    match (&one.given.keys, &other.given.keys) {
        (Some(Keys::Age(one)), Some(Keys::Age(other))) => one == other,
        (Some(Keys::Bounds(_)), Some(Keys::Bounds(_))) | (Some(Keys::Region(_)), Some(Keys::Region(_))) => {
            one.ranges == other.ranges
        }
        _ => false,
    }
}

/// Bounds may not overlap other bounds. Any other rule takes the place of one for the same keys.
pub fn add(rules: &mut Vec<StoredRule>, rule: StoredRule) -> Result<()> {
    if rules.iter().any(|other| has_same_keys(other, &rule) && other.given.zone == rule.given.zone) {
        return Ok(());
    }
    for other in rules.iter() {
        if let (Some(Keys::Bounds(_)), Some(Keys::Bounds(bounds))) = (&rule.given.keys, &other.given.keys)
            && rule.ranges[0].start < other.ranges[0].end
            && other.ranges[0].start < rule.ranges[0].end
        {
            let (min, max, zone) = (Doc::trusted(&bounds.min), Doc::trusted(&bounds.max), &other.given.zone);
            bail!(
                RangeOverlapConflict,
                "the range overlaps the one from {min} to {max}, which is in the zone {zone:?}"
            );
        }
    }
    rules.retain(|other| !has_same_keys(other, &rule));
    rules.push(rule);
    if rules.len() > RULES_MAX || rules.iter().map(prost::Message::encoded_len).sum::<usize>() > RULES_BYTES_MAX {
        bail!(IllegalOperation, "a collection has at most {RULES_MAX} zone rules, of {RULES_BYTES_MAX} bytes in all");
    }
    Ok(())
}
