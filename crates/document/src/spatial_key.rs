//! The keys of a spatial shard key: a location's geohash, or null for a document that has none, and then the `_id`.

use std::ops::RangeInclusive;

use stipple_geo::{Grid, Point};

use crate::{Key, KeyRange, Kind, Value};

/// A timestamp is the type whose key is one byte and then an unsigned number of 64 bits.
const GEOHASH: Kind = Kind::Timestamp;

/// Where the keys of this geohash start. An `_id` completes it.
#[inline]
pub fn start(geohash: u64) -> Key {
    Key::of(Value::new(GEOHASH, &geohash.to_le_bytes()))
}

/// [`start`] for a document at this location, or at none.
#[inline]
pub fn start_at(grid: &Grid, location: Option<Point>) -> Key {
    location.map_or_else(|| Key::of(Value::NULL), |point| start(grid.geohash(point)))
}

/// Every key of these geohashes.
#[inline]
pub fn range(geohashes: RangeInclusive<u64>) -> KeyRange {
    let (first, last) = geohashes.into_inner();
    KeyRange { start: start(first), end: last.checked_add(1).map_or_else(Key::max, start) }
}
