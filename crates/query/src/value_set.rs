//! A set of values under MongoDB's equality, so 1, 1.0 and 1L are one member. Members keep their order of arrival.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use stipple_document::{Value, ValueBuf, key, order};

#[derive(Clone, Debug, Default)]
pub struct ValueSet {
    values: Vec<ValueBuf>,
    slots: HashTable<Slot>,
    held_bytes: usize,
}

/// The hash is kept so that growing the table reads no value.
#[derive(Clone, Copy, Debug)]
struct Slot {
    hash: u32,
    position: u32,
}

/// The table takes its buckets from the low bits of a hash and its tags from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl ValueSet {
    /// The member's position, and whether it is new. Of equal values, the first is kept.
    #[inline]
    pub fn insert(&mut self, value: Value) -> (usize, bool) {
        let hash = key::hash(value) as u32;
        let same =
            |slot: &Slot| slot.hash == hash && order::equal(self.values[slot.position as usize].as_value(), value);
        match self.slots.entry(widen(hash), same, |slot| widen(slot.hash)) {
            Entry::Occupied(entry) => (entry.get().position as usize, false),
            Entry::Vacant(entry) => {
                let position = self.values.len();
                entry.insert(Slot { hash, position: position as u32 });
                self.values.push(value.to_buf());
                self.held_bytes += size_of::<(ValueBuf, Slot)>() + value.bytes.len();
                (position, true)
            }
        }
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        let hash = key::hash(value) as u32;
        let same = |slot: &Slot| slot.hash == hash && order::equal(self.get(slot.position as usize), value);
        self.slots.find(widen(hash), same).is_some()
    }

    #[inline]
    pub fn get(&self, position: usize) -> Value<'_> {
        self.values[position].as_value()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
        self.values.iter().map(ValueBuf::as_value)
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.values.clear();
        self.slots.clear();
        self.held_bytes = 0;
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.held_bytes
    }
}
