//! The distinct values of a column, numbered as they first come.

use std::cell::OnceCell;

use bytes::Bytes;
use hashbrown::HashTable;
use stipple_document::{Kind, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::ids::prefix;

/// Copying and hashing a value of this size costs more than keeping it apart.
pub(crate) const LARGE_VALUE_BYTES_MIN: usize = 32 << 10;
/// This much of each end of a large value tells it from most others.
const END_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Interner {
    bytes: Vec<u8>,
    ends: Vec<u32>,
    /// With their rising codes. They take no room in `bytes`.
    large: Vec<(u32, Bytes)>,
    codes: HashTable<(u64, u32)>,
    string_order: OnceCell<Vec<u32>>,
}

impl Interner {
    fn entry<'a>(bytes: &'a [u8], ends: &[u32], code: usize) -> &'a [u8] {
        &bytes[code.checked_sub(1).map_or(0, |previous| ends[previous] as usize)..ends[code] as usize]
    }

    pub fn get(&self, code: usize) -> &[u8] {
        let small = Self::entry(&self.bytes, &self.ends, code);
        if !small.is_empty() {
            return small;
        }
        self.large.binary_search_by_key(&(code as u32), |(own, _)| *own).map_or(small, |at| &self.large[at].1[..])
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn intern(&mut self, value: &[u8]) -> u32 {
        self.intern_from(value, None)
    }

    /// A large value that lies within `owner` is not copied.
    pub fn intern_from(&mut self, value: &[u8], owner: Option<&Bytes>) -> u32 {
        if value.len() >= LARGE_VALUE_BYTES_MIN {
            return self.intern_large(value, owner);
        }
        let Interner { bytes, ends, codes, .. } = self;
        let hash = xxh3_64(value);
        let is_same = |&(other, code): &(u64, u32)| other == hash && Self::entry(bytes, ends, code as usize) == value;
        let entry = codes.entry(hash, is_same, |&(hash, _)| hash);
        entry.or_insert_with(|| (hash, Self::append(bytes, ends, value))).get().1
    }

    /// The first value with some ends is listed under their hash, and any other under that of all its bytes.
    fn intern_large(&mut self, value: &[u8], owner: Option<&Bytes>) -> u32 {
        let mut hash = xxh3_64_with_seed(&value[..END_BYTES], xxh3_64(&value[value.len() - END_BYTES..]));
        let equal = |hash: u64| {
            let is_same = |&(other, code): &(u64, u32)| other == hash && self.get(code as usize) == value;
            self.codes.find(hash, is_same).map(|&(_, code)| code)
        };
        if self.codes.find(hash, |&(other, _)| other == hash).is_some() {
            let whole = xxh3_64(value);
            if let Some(code) = equal(hash).or_else(|| equal(whole)) {
                return code;
            }
            hash = whole;
        }
        let owner = owner.filter(|owner| owner.as_ptr_range().contains(&value.as_ptr()));
        let code = self.append_large(owner.map_or_else(|| Bytes::copy_from_slice(value), |it| it.slice_ref(value)));
        self.codes.insert_unique(hash, (hash, code), |&(hash, _)| hash);
        code
    }

    fn append_large(&mut self, value: Bytes) -> u32 {
        let code = Self::append(&mut self.bytes, &mut self.ends, &[]);
        self.large.push((code, value));
        code
    }

    /// Gives a value a new code without looking for it. The caller must never use two codes for one value.
    pub fn append_new(&mut self, value: &[u8]) -> u32 {
        if value.len() >= LARGE_VALUE_BYTES_MIN {
            return self.append_large(Bytes::copy_from_slice(value));
        }
        Self::append(&mut self.bytes, &mut self.ends, value)
    }

    fn append(bytes: &mut Vec<u8>, ends: &mut Vec<u32>, value: &[u8]) -> u32 {
        bytes.extend_from_slice(value);
        ends.push(bytes.len() as u32);
        ends.len() as u32 - 1
    }

    /// For each code, the one that stands for all those of an equal string.
    pub fn first_equal_strings(&self) -> Vec<u32> {
        let mut firsts = vec![0; self.len()];
        for equal in self.string_order().chunk_by(|&left, &right| self.get(left as usize) == self.get(right as usize)) {
            equal.iter().for_each(|&code| firsts[code as usize] = equal[0]);
        }
        firsts
    }

    /// The codes in the order of their values, which are strings and have all come.
    pub fn string_order(&self) -> &[u32] {
        self.string_order.get_or_init(|| {
            let text = |code: u32| Value::new(Kind::String, self.get(code as usize)).as_text().unwrap_or_default();
            // The starts settle most comparisons without a visit to the strings.
            let mut started: Vec<(u128, u32)> = (0..self.len() as u32).map(|code| (prefix(text(code)), code)).collect();
            started.sort_by(|left, right| left.0.cmp(&right.0).then_with(|| text(left.1).cmp(text(right.1))));
            started.iter().map(|&(_, code)| code).collect()
        })
    }
}
