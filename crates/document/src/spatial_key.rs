//! The keys of a spatial shard key: a location's geohash, or null for a document that has none, and then the `_id`.

use std::ops::RangeInclusive;

use stipple_geo::{Grid, Point};

use crate::order::rank;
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

/// The geohashes that have all their keys from `start` up to `end`.
pub fn geohashes_within(start: &[u8], end: &[u8]) -> Option<RangeInclusive<u64>> {
    let ((below_start, cuts_start), (below_end, _)) = (place(start), place(end));
    let first = below_start + u128::from(cuts_start);
    (first < below_end).then(|| first as u64..=(below_end - 1) as u64)
}

/// How many geohashes have all their keys below the bound, and whether the next may have some.
fn place(bound: &[u8]) -> (u128, bool) {
    match bound.split_first_chunk::<9>() {
        Some(([tag, geohash @ ..], rest)) if *tag == rank(GEOHASH) => match u128::from(u64::from_be_bytes(*geohash)) {
            geohash if rest == [0xFF] => (geohash + 1, false),
            geohash => (geohash, !rest.is_empty()),
        },
        _ if bound <= &[rank(GEOHASH)][..] => (0, false),
        _ => (1 << u64::BITS, false),
    }
}
