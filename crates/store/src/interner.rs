//! The distinct values of a column, numbered as they first come.

use std::cell::OnceCell;

use bytes::Bytes;
use hashbrown::HashTable;
use stipple_document::{Kind, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::ids::prefix;

/// This much of each end of a large value tells it from most others.
const END_BYTES: usize = 256;
/// Copying and hashing a value of this size costs more than keeping it apart.
const LARGE_VALUE_BYTES_MIN: usize = 2 * END_BYTES;

#[derive(Default)]
pub(crate) struct Interner {
    values: List,
    codes: HashTable<(u64, u32)>,
    string_order: OnceCell<Vec<u32>>,
}

#[derive(Default)]
struct List {
    /// By code, a value's size and its place: in `large` if it is large, and otherwise in `small`.
    spans: Vec<(u32, u32)>,
    small: Vec<u8>,
    large: Vec<Bytes>,
}

impl List {
    #[inline]
    fn get(&self, code: usize) -> &[u8] {
        let (bytes, place) = (self.spans[code].0 as usize, self.spans[code].1 as usize);
        if bytes < LARGE_VALUE_BYTES_MIN { &self.small[place..place + bytes] } else { &self.large[place] }
    }

    fn push(&mut self, value: &[u8], owner: Option<&Bytes>) -> u32 {
        if value.len() < LARGE_VALUE_BYTES_MIN {
            self.spans.push((value.len() as u32, self.small.len() as u32));
            self.small.extend_from_slice(value);
        } else {
            self.spans.push((value.len() as u32, self.large.len() as u32));
            let owner = owner.filter(|owner| owner.as_ptr_range().contains(&value.as_ptr()));
            self.large.push(owner.map_or_else(|| Bytes::copy_from_slice(value), |owner| owner.slice_ref(value)));
        }
        self.spans.len() as u32 - 1
    }
}

impl Interner {
    #[inline]
    pub fn get(&self, code: usize) -> &[u8] {
        self.values.get(code)
    }

    pub fn len(&self) -> usize {
        self.values.spans.len()
    }

    #[inline]
    pub fn intern(&mut self, value: &[u8]) -> u32 {
        self.intern_from(value, None)
    }

    /// A large value that lies within `owner` is not copied.
    pub fn intern_from(&mut self, value: &[u8], owner: Option<&Bytes>) -> u32 {
        let hash = if value.len() < LARGE_VALUE_BYTES_MIN { xxh3_64(value) } else { self.hash_of_large(value) };
        let Interner { values, codes, .. } = self;
        let is_same = |&(other, code): &(u64, u32)| other == hash && values.get(code as usize) == value;
        let entry = codes.entry(hash, is_same, |&(hash, _)| hash);
        entry.or_insert_with(|| (hash, values.push(value, owner))).get().1
    }

    /// The first value with some ends is listed under their hash, and any other under that of all its bytes.
    fn hash_of_large(&self, value: &[u8]) -> u64 {
        let of_ends = xxh3_64_with_seed(&value[..END_BYTES], xxh3_64(&value[value.len() - END_BYTES..]));
        match self.codes.find(of_ends, |&(other, _)| other == of_ends) {
            Some(&(_, first)) if self.get(first as usize) != value => xxh3_64(value),
            _ => of_ends,
        }
    }

    /// Gives a value a new code without looking for it. The caller must never use two codes for one value.
    pub fn append_new(&mut self, value: &[u8], owner: Option<&Bytes>) -> u32 {
        self.values.push(value, owner)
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
