//! Values as bytes that sort as [`crate::order`] does. Equal values, such as 1 and 1.0, give the same bytes.
//!
//! No encoded value is a prefix of another, and none starts with 0x00 or 0xFF, so values can be joined into compound
//! keys, and inverting a value's bytes reverses its order. Chunk bounds and hashes are stored: this is a stored format.

use std::borrow::Borrow;
use std::ops::Deref;

use smallvec::SmallVec;

use crate::order::rank;
use crate::{Doc, Kind, Value};

/// Enough for any number, and so for a hashed shard key.
const INLINE_BYTES: usize = 32;

/// Encoded values, one after another. Numbers and ids need no allocation.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(SmallVec<[u8; INLINE_BYTES]>);

impl Key {
    /// Below the key of every value.
    pub const MIN: Key = Key(SmallVec::new_const());

    /// Above the key of every value.
    pub fn max() -> Key {
        Key::from_bytes(&[0xFF])
    }

    #[inline]
    pub fn of(value: Value) -> Key {
        let mut key = Key::MIN;
        key.push(value);
        key
    }

    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Key {
        Key(SmallVec::from_slice(bytes))
    }

    /// The double with which the bytes of a key start.
    pub fn leading_double(bytes: &[u8]) -> f64 {
        let sortable = u64::from_be_bytes(*bytes[1..].first_chunk().expect("the key starts with a number"));
        f64::from_bits(if sortable >> 63 == 1 { sortable ^ 1 << 63 } else { !sortable })
    }

    /// Just above this key and every key that continues it with more values.
    pub fn after_prefix(&self) -> Key {
        let mut key = self.clone();
        key.0.push(0xFF);
        key
    }

    /// The bounds of all keys that continue this one with a value of the type's rank.
    pub fn rank_range(&self, kind: Kind) -> KeyRange {
        let [start, end] = [rank(kind), rank(kind) + 1].map(|tag| {
            let mut key = self.clone();
            key.0.push(tag);
            key
        });
        KeyRange { start, end }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        match encode_short(value) {
            Some((bytes, length)) if self.0.is_empty() && !self.0.spilled() => {
                self.0 = SmallVec::from_buf_and_len(bytes, length);
            }
            Some((bytes, length)) => self.0.extend_from_slice(&bytes[..length]),
            None => {
                self.0.push(rank(value.kind));
                self.push_other(value);
            }
        }
    }

    /// Appends a value so that greater values sort first.
    pub fn push_descending(&mut self, value: Value) {
        let start = self.0.len();
        self.push(value);
        self.0[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }

    #[inline]
    pub fn push_directed(&mut self, value: Value, descending: bool) {
        if descending { self.push_descending(value) } else { self.push(value) }
    }

    fn push_other(&mut self, value: Value) {
        match value.kind {
            Kind::String | Kind::Symbol | Kind::Code => self.push_text(value.as_text().expect("the value is text")),
            Kind::Document | Kind::Array => self.push_elements(Doc::trusted(value.bytes), value.kind == Kind::Document),
            Kind::Binary | Kind::DbPointer => {
                self.0.extend_from_slice(&(value.bytes.len() as u32).to_be_bytes());
                self.0.extend_from_slice(&value.bytes[4..]);
            }
            Kind::Date => self.0.extend_from_slice(&(u64::from_le_bytes(value.fixed()) ^ 1 << 63).to_be_bytes()),
            Kind::Timestamp => self.0.extend_from_slice(&u64::from_le_bytes(value.fixed()).to_be_bytes()),
            Kind::CodeWithScope => {
                let (source, scope) = value.as_code_with_scope().expect("the value is code with a scope");
                self.push_text(source);
                self.push_elements(scope, true);
            }
            _ => self.0.extend_from_slice(value.bytes),
        }
    }

    fn push_text(&mut self, text: &[u8]) {
        for (at, piece) in text.split(|&byte| byte == 0).enumerate() {
            if at > 0 {
                self.0.extend_from_slice(&[0, 1]);
            }
            self.0.extend_from_slice(piece);
        }
        self.0.extend_from_slice(&[0, 0]);
    }

    fn push_elements(&mut self, doc: Doc, named: bool) {
        for (name, value) in doc {
            self.0.push(rank(value.kind));
            if named {
                self.0.extend_from_slice(name);
                self.0.push(0);
            }
            match encode_short(value) {
                Some((bytes, length)) => self.0.extend_from_slice(&bytes[1..length]),
                None => self.push_other(value),
            }
        }
        self.0.push(0);
    }
}

/// The key of a number or an id, and its length. Fixed places make this much quicker than appending the pieces.
#[inline]
fn encode_short(value: Value) -> Option<([u8; INLINE_BYTES], usize)> {
    let mut bytes = [0; INLINE_BYTES];
    if value.kind == Kind::ObjectId {
        bytes[0] = rank(Kind::ObjectId);
        bytes[1..13].copy_from_slice(&value.fixed::<12>());
        return Some((bytes, 13));
    }
    let place = value.as_number()?.place();
    // Adding zero turns -0.0 into 0.0.
    let bits = (place.floor + 0.0).to_bits();
    let sortable = match (place.floor.is_nan(), bits >> 63) {
        (true, _) => 0,
        (_, 0) => bits | 1 << 63,
        _ => !bits,
    };
    bytes[0] = rank(Kind::Double);
    bytes[1..9].copy_from_slice(&sortable.to_be_bytes());
    let Some(digits) = place.inexact else { return Some((bytes, 10)) };
    let (exponent, coefficient) = digits.sortable();
    bytes[9] = 1;
    bytes[10..12].copy_from_slice(&exponent.to_be_bytes());
    bytes[12..28].copy_from_slice(&coefficient.to_be_bytes());
    Some((bytes, 28))
}

impl Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Key {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl std::hash::Hash for Key {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl std::fmt::Debug for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Key({:02x?})", &**self)
    }
}

/// The same for equal values, on every machine and in every release.
#[inline]
pub fn hash(value: Value) -> i64 {
    xxhash_rust::xxh3::xxh3_64(&Key::of(value)) as i64
}

/// The keys from `start` up to, but not including, `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyRange {
    pub start: Key,
    pub end: Key,
}

impl KeyRange {
    pub fn all() -> KeyRange {
        KeyRange { start: Key::MIN, end: Key::max() }
    }

    /// This key, and every key that continues it with more values.
    pub fn prefix(start: Key) -> KeyRange {
        KeyRange { end: start.after_prefix(), start }
    }

    #[inline]
    pub fn contains(&self, key: &[u8]) -> bool {
        *self.start <= *key && *key < *self.end
    }

    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    pub fn intersection(&self, other: &KeyRange) -> Option<KeyRange> {
        let (start, end) = (Ord::max(&self.start, &other.start), Ord::min(&self.end, &other.end));
        (start < end).then(|| KeyRange { start: start.clone(), end: end.clone() })
    }
}
