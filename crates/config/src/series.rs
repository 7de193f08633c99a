//! The indexes and shard keys that a time series may have, which are those that MongoDB allows.

use bytes::Bytes;
use stipple_document::{Doc, IndexSpec, KeyForm, Result, Series, ShardKey, Value, bail};
use stipple_proto::CollectionInfo;

/// The definitions that clients see. As in MongoDB, a time series shows no index on `_id`.
pub fn listed_indexes(collection: &CollectionInfo) -> &[Bytes] {
    &collection.indexes[usize::from(Series::option_in(&collection.options).is_some())..]
}

pub(crate) fn check_index(series: &Series, index: &IndexSpec) -> Result<()> {
    if index.refuses_duplicates {
        bail!(InvalidOptions, "unique indexes are not supported on time-series collections");
    }
    let is_of_some_series = index.fields[0].path == series.time
        && index.partial_filter().is_some_and(|filter| !filter.is_empty() && tests_only_meta(series, filter));
    if index.expiry_seconds.is_some() && !is_of_some_series {
        bail!(
            InvalidOptions,
            "a TTL index of a time series must be on its timeField, with a partialFilterExpression on its metaField; \
             the collection's own 'expireAfterSeconds' expires every series"
        );
    }
    Ok(())
}

fn tests_only_meta(series: &Series, filter: Doc) -> bool {
    filter.fields().all(|(name, value)| match (name, value.as_array()) {
        ("$and" | "$or", Some(members)) => {
            members.values().filter_map(Value::as_doc).all(|member| tests_only_meta(series, member))
        }
        _ => series.is_meta(name),
    })
}

pub fn check_key(series: &Series, key: &ShardKey, is_unique: bool) -> Result<()> {
    let (time, pattern) = (series.time.as_str(), key.pattern());
    if !pattern.fields().all(|(name, _)| name == time || series.is_meta(name)) {
        bail!(5914001, "only the time field or the meta field can be part of a shard key, unlike in {pattern}");
    } else if key.fields().iter().any(|field| field.path == series.time && field.form != KeyForm::Value) {
        bail!(880031, "the time field '{time}' must be ascending in a shard key, unlike in {pattern}");
    } else if key.fields().iter().rev().skip(1).any(|field| field.path == series.time) {
        bail!(5914000, "the time field '{time}' can be only at the end of the shard key, unlike in {pattern}");
    } else if is_unique {
        bail!(InvalidOptions, "the shard key of a time series cannot be unique");
    }
    Ok(())
}
