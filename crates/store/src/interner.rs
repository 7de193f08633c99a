//! The distinct values of a column, numbered as they first come.

use std::cell::OnceCell;

use hashbrown::HashTable;
use stipple_document::{Kind, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::ids::prefix;

#[derive(Default)]
pub(crate) struct Interner {
    bytes: Vec<u8>,
    ends: Vec<u32>,
    codes: HashTable<(u64, u32)>,
    string_order: OnceCell<Vec<u32>>,
}

impl Interner {
    fn entry<'a>(bytes: &'a [u8], ends: &[u32], code: usize) -> &'a [u8] {
        &bytes[code.checked_sub(1).map_or(0, |previous| ends[previous] as usize)..ends[code] as usize]
    }

    pub fn get(&self, code: usize) -> &[u8] {
        Self::entry(&self.bytes, &self.ends, code)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn intern(&mut self, value: &[u8]) -> u32 {
        let Interner { bytes, ends, codes, .. } = self;
        let hash = xxh3_64(value);
        let is_same = |&(other, code): &(u64, u32)| other == hash && Self::entry(bytes, ends, code as usize) == value;
        let entry = codes.entry(hash, is_same, |&(hash, _)| hash);
        entry.or_insert_with(|| (hash, Self::append(bytes, ends, value))).get().1
    }

    /// Gives a value a new code without looking for it. The caller must never use two codes for one value.
    pub fn append_new(&mut self, value: &[u8]) -> u32 {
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
