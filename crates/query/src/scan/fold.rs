//! Counts, sums, minima and maxima by numeric key.
//!
//! Most blocks have keys that are whole numbers in a small range. Those rows go into a window that is indexed by the
//! key itself, and the window is emptied into a hash table only when a block no longer fits it.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};
use multiversion::multiversion;
use smallvec::SmallVec;
use stipple_store::BLOCK_ROWS;

use super::mask::Mask;

/// `Min` and `Max` give NaN if any value is NaN, and take -0 as below 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

/// A fold's result so far. A sum keeps what rounding lost, so a sum of integers is exact.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub value: f64,
    pub lost: f64,
}

impl Cell {
    pub fn total(self) -> f64 {
        if self.value.is_finite() && self.lost != 0.0 { self.value + self.lost } else { self.value }
    }
}

impl Fold {
    fn empty(self) -> Cell {
        let value = match self {
            Fold::Sum => -0.0,
            Fold::Min => f64::INFINITY,
            Fold::Max => f64::NEG_INFINITY,
        };
        Cell { value, lost: 0.0 }
    }

    #[inline(always)]
    fn add(self, cell: &mut Cell, value: f64) {
        let held = cell.value;
        match self {
            Fold::Sum => {
                cell.value = held + value;
                let taken = cell.value - held;
                cell.lost += (held - (cell.value - taken)) + (value - taken);
            }
            Fold::Min if value > held || held.is_nan() || (value == held && held.is_sign_negative()) => {}
            Fold::Max if value < held || held.is_nan() || (value == held && held.is_sign_positive()) => {}
            Fold::Min | Fold::Max => cell.value = value,
        }
    }
}

/// Neighbouring rows mostly share a key. Giving each key several slots in turn lets their additions overlap.
const SLOTS_PER_KEY: usize = 4;
const WINDOW_KEYS_MAX: i64 = 2048;

type Block = [f64; BLOCK_ROWS];
type Ranges = SmallVec<[Range<i64>; 4]>;

pub(super) struct Folder {
    key_width: usize,
    /// The range of each part of the key that `window` covers.
    ranges: Ranges,
    window: Bank,
    /// Positions in `table`, found by their keys.
    positions: HashTable<u32>,
    hasher: DefaultHashBuilder,
    keys: Vec<f64>,
    table: Bank,
}

/// A row count and a cell of each fold, for each of many slots.
struct Bank {
    rows: Vec<u64>,
    folds: Vec<(Fold, Vec<Cell>)>,
}

impl Folder {
    pub fn new(key_width: usize, folds: impl Iterator<Item = Fold> + Clone) -> Folder {
        let bank = || Bank { rows: Vec::new(), folds: folds.clone().map(|fold| (fold, Vec::new())).collect() };
        let (positions, hasher) = Default::default();
        Folder { key_width, ranges: Ranges::new(), window: bank(), positions, hasher, keys: Vec::new(), table: bank() }
    }

    /// Adds the masked rows. `keys` and `values` are filled over the mask's span, with an entry of `values` per fold.
    pub fn add(&mut self, mask: &Mask, keys: &[&Block], values: &[&Block]) {
        let span = mask.span();
        let mut slots = [0; BLOCK_ROWS];
        let ranges: Option<Ranges> = keys.iter().map(|key| whole_range(&key[span.clone()])).collect();
        if ranges.is_some_and(|ranges| self.fit_window(ranges)) {
            window_slots(keys, &self.ranges, span, &mut slots);
            return self.window.add(mask, &slots, values);
        }
        let mut key = SmallVec::<[f64; 4]>::new();
        mask.for_each(|offset| {
            key.clear();
            key.extend(keys.iter().map(|part| part[offset]));
            slots[offset] = self.position(&mut key) as u32;
        });
        self.table.add(mask, &slots, values);
    }

    /// The window is left out, since its size is fixed.
    #[inline]
    pub fn held_bytes(&self) -> usize {
        let key_bytes = self.key_width * size_of::<f64>() + size_of::<(u32, u64)>();
        self.table.rows.len() * (key_bytes + self.table.folds.len() * size_of::<Cell>())
    }

    /// Adds one group that another folder of the same folds has finished.
    pub fn merge(&mut self, key: &[f64], rows: u64, cells: &[Cell]) {
        let position = self.position(&mut SmallVec::<[f64; 4]>::from_slice(key));
        self.table.rows[position] += rows;
        for ((fold, held), cell) in self.table.folds.iter_mut().zip(cells) {
            fold.add(&mut held[position], cell.value);
            held[position].lost += cell.lost;
        }
    }

    /// Visits each group's key, row count and cells.
    pub fn finish<E>(mut self, mut visit: impl FnMut(&[f64], u64, &[Cell]) -> Result<(), E>) -> Result<(), E> {
        self.empty_window();
        (0..self.table.rows.len()).try_for_each(|position| {
            let key = &self.keys[position * self.key_width..][..self.key_width];
            visit(key, self.table.rows[position], &self.table.cells(position))
        })
    }

    /// Makes the window cover `wanted` if it can, and what it covered before if that fits too.
    fn fit_window(&mut self, wanted: Ranges) -> bool {
        let keys = |ranges: &Ranges| {
            let product = ranges.iter().try_fold(1i64, |keys, range| keys.checked_mul(range.end - range.start));
            product.filter(|&keys| keys <= WINDOW_KEYS_MAX)
        };
        let both = |(old, new): (&Range<i64>, &Range<i64>)| old.start.min(new.start)..old.end.max(new.end);
        let in_use = !self.window.rows.is_empty();
        let joined = if in_use { self.ranges.iter().zip(&wanted).map(both).collect() } else { wanted.clone() };
        if in_use && joined == self.ranges {
            return true;
        }
        let Some((keys, ranges)) = [joined, wanted].into_iter().find_map(|ranges| Some((keys(&ranges)?, ranges)))
        else {
            return false;
        };
        self.empty_window();
        self.ranges = ranges;
        self.window.resize(keys as usize * SLOTS_PER_KEY);
        true
    }

    fn empty_window(&mut self) {
        for slot in 0..self.window.rows.len() {
            if self.window.rows[slot] > 0 {
                let mut rest = (slot / SLOTS_PER_KEY) as i64;
                let part = |range: &Range<i64>| {
                    let value = range.start + rest % (range.end - range.start);
                    rest /= range.end - range.start;
                    value as f64
                };
                let key: SmallVec<[f64; 4]> = self.ranges.iter().map(part).collect();
                self.merge(&key, self.window.rows[slot], &self.window.cells(slot));
            }
        }
        self.window.resize(0);
    }

    /// Finds or adds the key, with both zeros as one key and all NaNs as another.
    fn position(&mut self, key: &mut [f64]) -> usize {
        key.iter_mut().for_each(|part| *part = if part.is_nan() { f64::NAN } else { *part + 0.0 });
        let hash = |key: &[f64]| key.iter().fold(0u64, |hash, part| self.hasher.hash_one(hash ^ part.to_bits()));
        let held = |position: &u32| &self.keys[*position as usize * self.key_width..][..self.key_width];
        let same = |position: &u32| held(position).iter().zip(&*key).all(|(a, b)| a.to_bits() == b.to_bits());
        let next = self.table.rows.len();
        let entry = self.positions.entry(hash(key), same, |position| hash(held(position)));
        let position = *entry.or_insert(next as u32).get() as usize;
        if position == next {
            self.keys.extend_from_slice(key);
            self.table.resize(next + 1);
        }
        position
    }
}

impl Bank {
    fn resize(&mut self, slots: usize) {
        self.rows.resize(slots, 0);
        self.folds.iter_mut().for_each(|(fold, cells)| cells.resize(slots, fold.empty()));
    }

    fn cells(&self, slot: usize) -> SmallVec<[Cell; 4]> {
        self.folds.iter().map(|(_, cells)| cells[slot]).collect()
    }

    fn add(&mut self, mask: &Mask, slots: &[u32; BLOCK_ROWS], values: &[&Block]) {
        let rows = &mut self.rows[..];
        mask.for_each(|offset| rows[slots[offset] as usize] += 1);
        for ((fold, cells), values) in self.folds.iter_mut().zip(values) {
            let cells = &mut cells[..];
            // A loop for each fold keeps the choice out of the loop.
            match fold {
                Fold::Sum => mask.for_each(|at| Fold::Sum.add(&mut cells[slots[at] as usize], values[at])),
                Fold::Min => mask.for_each(|at| Fold::Min.add(&mut cells[slots[at] as usize], values[at])),
                Fold::Max => mask.for_each(|at| Fold::Max.add(&mut cells[slots[at] as usize], values[at])),
            }
        }
    }
}

/// Adding this leaves a small whole number in a double's low bits, which vectorises where a cast does not.
const SHIFT: f64 = (3u64 << 51) as f64;

#[inline(always)]
fn whole(value: f64) -> i64 {
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i64
}

/// The range of the values, if all are whole numbers of moderate size.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn whole_range(values: &[f64]) -> Option<Range<i64>> {
    const MAGNITUDE_MAX: i64 = 1 << 50;
    let (mut min, mut max, mut fractions) = (i64::MAX, i64::MIN, 0u64);
    for &value in values {
        min = min.min(whole(value));
        max = max.max(whole(value));
        fractions |= u64::from(value + SHIFT - SHIFT != value);
    }
    (fractions == 0 && -MAGNITUDE_MAX < min && max < MAGNITUDE_MAX).then(|| min..max + 1)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn window_slots(keys: &[&Block], ranges: &[Range<i64>], span: Range<usize>, slots: &mut [u32; BLOCK_ROWS]) {
    let slots = &mut slots[span.clone()];
    for (at, slot) in slots.iter_mut().enumerate() {
        *slot = at as u32 % SLOTS_PER_KEY as u32;
    }
    let mut stride = SLOTS_PER_KEY as u32;
    for (key, range) in keys.iter().zip(ranges) {
        for (slot, &value) in slots.iter_mut().zip(&key[span.clone()]) {
            *slot += (whole(value) - range.start) as u32 * stride;
        }
        stride *= (range.end - range.start) as u32;
    }
}
