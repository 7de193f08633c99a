//! A set of values under MongoDB's equality, so 1, 1.0 and 1L are one member. Members keep their order of arrival.

use smallvec::SmallVec;
use stipple_document::{Doc, Kind, Number, Value, key, order};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::ValueList;
use crate::warm::{BATCH_ITEMS, warm};

#[derive(Clone, Debug, Default)]
pub struct ValueSet {
    values: ValueList,
    /// The size of `values` after each member.
    ends: Vec<u32>,
    /// A power of two of them, probed in turn. A library's table would not show where to warm.
    slots: Vec<Slot>,
}

/// The hash is kept so that growing the table reads no value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    /// The same in every set.
    pub hash: u32,
    pub position: u32,
}

impl Slot {
    const VACANT: Slot = Slot { hash: 0, position: u32::MAX };

    #[inline]
    fn is_taken(&self) -> bool {
        self.position != Slot::VACANT.position
    }
}

/// The same for equal values. Unlike [`key::hash`] it is never stored, and builds no key for the common types.
#[inline]
fn hash(value: Value, seed: u64) -> u64 {
    let word = match value.as_number() {
        Some(Number::Int32(whole)) => whole.into(),
        Some(Number::Int64(whole)) => whole,
        Some(Number::Double(number)) => word_of(number),
        _ => return hash_other(value, seed),
    };
    xxh3_64_with_seed(&word.to_le_bytes(), seed)
}

/// A whole number stands for itself, as it does when it is an integer.
#[inline]
fn word_of(number: f64) -> i64 {
    match number as i64 {
        whole if whole as f64 == number || number.is_nan() => whole,
        _ => number.to_bits() as i64,
    }
}

fn hash_other(value: Value, seed: u64) -> u64 {
    let word = match (value.kind, value.as_number()) {
        (Kind::String | Kind::Symbol | Kind::ObjectId | Kind::Date | Kind::Bool | Kind::Null, _) => {
            return xxh3_64_with_seed(value.bytes, seed);
        }
        (Kind::Document, _) => {
            let field = |seed, (name, inner)| hash(inner, xxh3_64_with_seed(name, seed));
            return Doc::trusted(value.bytes).iter().fold(!seed, field);
        }
        (Kind::Array, _) => return Doc::trusted(value.bytes).values().fold(!seed, |seed, inner| hash(inner, seed)),
        (_, Some(decimal)) if let Some(whole) = decimal.to_i64() => whole,
        (_, Some(decimal)) if decimal.compare(Number::Double(decimal.to_f64())).is_eq() => word_of(decimal.to_f64()),
        _ => key::hash(value),
    };
    xxh3_64_with_seed(&word.to_le_bytes(), seed)
}

impl ValueSet {
    /// The member's position, and whether it is new. Of equal values, the first is kept.
    #[inline]
    pub fn insert(&mut self, value: Value) -> (usize, bool) {
        if self.len() * 8 >= self.slots.len() * 5 {
            self.grow();
        }
        let hash = hash(value, 0) as u32;
        let place = self.probe(hash, |position| order::equal(self.get(position), value));
        if self.slots[place].is_taken() {
            return (self.slots[place].position as usize, false);
        }
        let position = self.len();
        self.slots[place] = Slot { hash, position: position as u32 };
        self.values.push(value);
        self.ends.push(self.values.bytes().try_into().expect("every set is bounded far below 4 GiB"));
        (position, true)
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.position(value).is_some()
    }

    #[inline]
    pub fn position(&self, value: Value) -> Option<usize> {
        let is_equal = |position| order::equal(self.get(position), value);
        let slot = (!self.is_empty()).then(|| self.slots[self.probe(hash(value, 0) as u32, is_equal)])?;
        slot.is_taken().then_some(slot.position as usize)
    }

    /// The place of the member that has this hash and is wanted, or else of the vacant slot where it belongs.
    #[inline]
    fn probe(&self, hash: u32, is_wanted: impl Fn(usize) -> bool) -> usize {
        let last = self.slots.len() - 1;
        let mut place = hash as usize & last;
        while let slot @ Slot { position, .. } = self.slots[place]
            && slot.is_taken()
            && !(slot.hash == hash && is_wanted(position as usize))
        {
            place = (place + 1) & last;
        }
        place
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Slot::VACANT; (self.slots.len() * 2).max(4)];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(Slot::is_taken) {
            let place = self.probe(slot.hash, |_| false);
            self.slots[place] = slot;
        }
    }

    /// Warms the slots of a batch of values, and gives the positions of the members that have their hashes.
    pub(crate) fn warm_slots<'a>(&self, values: impl Iterator<Item = Value<'a>>) -> SmallVec<[usize; BATCH_ITEMS]> {
        let Some(last) = self.slots.len().checked_sub(1) else { return SmallVec::new() };
        let hashes: SmallVec<[u32; BATCH_ITEMS]> = values.map(|value| hash(value, 0) as u32).collect();
        warm(hashes.iter().map(|&hash| self.slots[hash as usize & last].hash as usize));
        let slots = hashes.iter().map(|&hash| self.slots[self.probe(hash, |_| true)]);
        slots.filter(Slot::is_taken).map(|slot| slot.position as usize).collect()
    }

    pub(crate) fn warm_members(&self, positions: impl Iterator<Item = usize> + Clone) {
        warm(positions.clone().map(|position| self.ends[position] as usize));
        warm(positions.map(|position| self.get(position).kind as usize));
    }

    #[inline]
    pub fn get(&self, position: usize) -> Value<'_> {
        let start = position.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        self.values.between(start as usize, self.ends[position] as usize)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
        (0..self.len()).map(|position| self.get(position))
    }

    /// In no particular order.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.slots.iter().copied().filter(Slot::is_taken)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.values.clear();
        self.ends.clear();
        self.slots.fill(Slot::VACANT);
    }

    #[inline]
    pub fn held_bytes(&self) -> usize {
        self.values.bytes() + self.len() * size_of::<(u32, Slot)>()
    }
}

#[cfg(test)]
mod tests {
    use bson::{Bson, bson, doc};

    use super::*;

    #[test]
    fn a_value_is_a_member_just_when_an_equal_one_was_inserted() {
        let decimals = ["1.00", "-0", "0.5", "0.1", "NaN", "Infinity", "9007199254740993", "9223372036854775808"];
        let doubles = [1.0, 0.0, -0.0, 0.5, 0.1, f64::NAN, -f64::NAN, f64::INFINITY, 2f64.powi(53), 2f64.powi(63)];
        let mut plain: Vec<Bson> = [0, 1, 1 << 53, (1 << 53) + 1, i64::MAX, i64::MIN].map(Bson::Int64).into();
        plain.extend(decimals.map(|text| Bson::Decimal128(text.parse().unwrap())));
        plain.extend(doubles.map(Bson::Double));
        plain.extend([bson!(0), bson!(1), bson!(i64::MIN as f64), bson!("a"), Bson::Symbol("a".into()), Bson::Null]);
        let all: Vec<Bson> = plain.iter().flat_map(|it| [it.clone(), bson!([it]), bson!({ "a": it })]).collect();
        let holder = doc! { "all": all }.to_vec().unwrap();
        let values = Doc::trusted(&holder).get("all").unwrap().as_array().unwrap();
        for member in values.values() {
            let mut set = ValueSet::default();
            assert!(!set.contains(member));
            set.insert(member);
            for value in values.values() {
                assert_eq!(set.contains(value), order::equal(member, value), "{member:?} {value:?}");
            }
        }
    }
}
