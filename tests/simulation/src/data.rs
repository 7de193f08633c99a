//! The documents of the simulated collection. All but the field `v` follows from the `_id`.
//!
//! Of the first keys, the odd ones are loaded and never touched again, and the even ones change. Large inserts take
//! keys from further up.

use bson::spec::BinarySubtype;
use bson::{Binary, RawDocumentBuf, rawdoc};

pub type Key = i32;

pub const DATABASE: &str = "survey";
pub const COLLECTION: &str = "points";
pub const NAMESPACE: &str = "survey.points";
pub const LOADED_KEYS: Key = 100;
pub const FIRST_BATCH_KEY: Key = 1000;
pub const SITES: i32 = 7;
/// The `v` of an untouched document. No other is ever negative.
pub const UNTOUCHED: i64 = -1;
const BATCH_PADDING_BYTES: usize = 1500;

pub fn is_untouched(key: Key) -> bool {
    key < LOADED_KEYS && key % 2 == 1
}

pub fn untouched_keys() -> impl Iterator<Item = Key> {
    (0..LOADED_KEYS).filter(|&key| is_untouched(key))
}

pub fn changing_keys() -> impl Iterator<Item = Key> {
    (0..LOADED_KEYS).filter(|&key| !is_untouched(key))
}

pub fn site(key: Key) -> i32 {
    key % SITES
}

pub fn location(key: Key) -> [f64; 2] {
    let mut random = fastrand::Rng::with_seed(key as u64);
    [random.f64() * 100.0, random.f64() * 50.0]
}

/// A filter for a circle somewhere, and whether it holds a key.
pub fn some_region() -> (RawDocumentBuf, impl Fn(Key) -> bool) {
    let ([x, y], radius) = (location(fastrand::i32(..0)), fastrand::f64() * 25.0);
    let holds = move |key| (location(key)[0] - x).hypot(location(key)[1] - y) <= radius;
    (rawdoc! { "Loc": { "$geoWithin": { "$center": [[x, y], radius] } } }, holds)
}

/// Names the key and its shard, whatever the shard key.
pub fn identity(key: Key) -> RawDocumentBuf {
    let [x, y] = location(key);
    rawdoc! { "_id": key, "site": site(key), "Loc": [x, y] }
}

pub fn document(key: Key, value: i64, padding_bytes: usize) -> RawDocumentBuf {
    let mut bytes = vec![0; if key < FIRST_BATCH_KEY { padding_bytes } else { BATCH_PADDING_BYTES }];
    fastrand::Rng::with_seed(key as u64).fill(&mut bytes);
    let ([x, y], padding) = (location(key), Binary { subtype: BinarySubtype::Generic, bytes });
    rawdoc! { "_id": key, "site": site(key), "Loc": [x, y], "v": value, "padding": padding }
}
