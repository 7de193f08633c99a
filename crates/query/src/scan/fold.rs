//! Counts, sums, minima, maxima and lists by numeric key. Each block goes the quickest of four ways.
//!
//! | The block's keys | Way |
//! | --- | --- |
//! | a few whole numbers | The rows of each key are folded with vector instructions. |
//! | whole numbers in a moderate range | Each row goes into a window that is indexed by the key itself. |
//! | any that repeat from row to row, as bins of time do | Each stretch is looked up once, and folded in vectors if it is long. |
//! | any others | Each row is looked up in a hash table, where the other ways also end. |

mod cells;
mod window;

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};
use multiversion::multiversion;
use smallvec::SmallVec;
use stipple_store::BLOCK_ROWS;

use cells::Bank;
pub use cells::{Cell, Fold};
use window::{Ranges, Window};

use super::mask::Mask;
use super::program::{Block, Register, Registers};
use super::reached;
use crate::warm::BATCH_ITEMS;

/// Up to this many keys, a pass over the block for each beats one scalar pass.
const FEW_KEYS_MAX: usize = 8;

/// Stretches of equal keys are worth finding from this mean length, and worth a vector pass each from the next.
const STRETCH_ROWS_MIN: usize = 3;
const LONG_STRETCH_ROWS_MIN: usize = 32;

/// The registers that a folder reads.
#[derive(Default, PartialEq)]
pub(super) struct Inputs {
    pub keys: Vec<Register>,
    pub folds: Vec<(Fold, Register)>,
    /// Every value of these is kept, in order of arrival.
    pub lists: Vec<Register>,
}

/// A group, or part of one.
#[derive(Clone, Copy)]
pub(super) struct Folded<'a> {
    pub key: &'a [f64],
    pub rows: u64,
    pub cells: &'a [Cell],
    pub lists: &'a [&'a [f64]],
}

pub(super) struct Folder {
    window: Window,
    table: Table,
    /// The values of each list, and the position in the table that each of their rows has.
    lists: Vec<Vec<f64>>,
    listed_positions: Vec<u32>,
}

struct Table {
    key_width: usize,
    positions: HashTable<u32>,
    hasher: DefaultHashBuilder,
    keys: Vec<f64>,
    bank: Bank,
}

impl Folder {
    pub fn new(key_width: usize, folds: impl Iterator<Item = Fold> + Clone, lists: usize) -> Folder {
        let (positions, hasher, keys) = Default::default();
        let table = Table { key_width, positions, hasher, keys, bank: Bank::new(folds.clone()) };
        Folder {
            window: Window::new(Bank::new(folds)),
            table,
            lists: vec![Vec::new(); lists],
            listed_positions: Vec::new(),
        }
    }

    /// Adds the masked rows, and says whether that took work for each of them.
    pub fn add(&mut self, mask: &Mask, inputs: &Inputs, registers: &Registers) -> bool {
        let (span, rows) = (mask.span(), mask.count());
        let range = |&key: &Register| window::whole_range(registers.bounds(key), &registers[key][span.clone()]);
        let ranges: Option<Ranges> = inputs.keys.iter().map(range).collect();
        // The passes skip little, so they pay only if a good share of the rows is wanted.
        let keys_max = (2 * FEW_KEYS_MAX * rows / span.len()).clamp(1, FEW_KEYS_MAX);
        match ranges {
            Some(ranges) if window::keys_in(&ranges) <= keys_max => {
                self.add_by_key(*mask, &ranges, &mut SmallVec::new(), inputs, registers)
            }
            Some(ranges) if self.lists.is_empty() && self.window.fit(&ranges, rows, &mut self.table) => {
                self.window.add(mask, inputs, registers)
            }
            _ => match stretch_starts(span, &inputs.keys, registers, rows / STRETCH_ROWS_MIN) {
                Some(starts) if starts.count() * LONG_STRETCH_ROWS_MIN <= rows => {
                    self.add_by_stretch(mask, &starts, inputs, registers)
                }
                starts => {
                    self.add_by_row(mask, starts, inputs, registers);
                    return true;
                }
            },
        }
        !self.lists.is_empty()
    }

    /// Splits rows that share the start of a key by each value of its next part.
    fn add_by_key(
        &mut self,
        mut mask: Mask,
        ranges: &[Range<i64>],
        key: &mut SmallVec<[f64; 4]>,
        inputs: &Inputs,
        registers: &Registers,
    ) {
        let Some(range) = ranges.get(key.len()) else {
            return self.add_to_key(&mask, key, inputs, registers);
        };
        let part = &registers[inputs.keys[key.len()]];
        for number in range.clone() {
            let is_rest = number + 1 == range.end || mask.is_empty();
            let share = if is_rest { mask } else { mask & equal(part, mask.span(), number as f64) };
            if !share.is_empty() {
                mask = mask - share;
                key.push(number as f64);
                self.add_by_key(share, ranges, key, inputs, registers);
                key.pop();
            }
        }
    }

    fn add_to_key(&mut self, mask: &Mask, key: &[f64], inputs: &Inputs, registers: &Registers) {
        let cells = inputs.folds.iter().map(|&(fold, values)| cells::fold_rows(fold, mask, &registers[values]));
        let position = self.table.merge(key, mask.count() as u64, cells);
        self.add_to_lists(mask, |_| position as u32, inputs, registers);
    }

    fn add_by_stretch(&mut self, mask: &Mask, starts: &Mask, inputs: &Inputs, registers: &Registers) {
        reached("long stretches");
        for (start, end) in starts.iter().zip(starts.iter().skip(1).chain([BLOCK_ROWS])) {
            let share = *mask & Mask::of_range(start..end);
            if !share.is_empty() {
                let key = inputs.keys.iter().map(|&part| canonical(registers[part][start]));
                self.add_to_key(&share, &SmallVec::<[f64; 4]>::from_iter(key), inputs, registers);
            }
        }
    }

    /// A row that is not among the `starts` has the key of the one before it.
    fn add_by_row(&mut self, mask: &Mask, starts: Option<Mask>, inputs: &Inputs, registers: &Registers) {
        let mut positions = [0; BLOCK_ROWS];
        let parts: SmallVec<[&Block; 4]> = inputs.keys.iter().map(|&part| &registers[part]).collect();
        let key = &mut SmallVec::<[f64; 4]>::from_elem(0.0, parts.len())[..];
        if let Some(starts) = starts {
            reached("short stretches");
            mask.for_each(|offset| {
                positions[offset] = if starts.contains(offset) || !mask.contains(offset - 1) {
                    key.iter_mut().zip(&parts).for_each(|(part, values)| *part = canonical(values[offset]));
                    self.table.position(key)
                } else {
                    positions[offset - 1]
                };
            });
        } else if let [only] = parts[..] {
            mask.for_each(|offset| positions[offset] = self.table.position(&[canonical(only[offset])]));
        } else {
            mask.for_each(|offset| {
                key.iter_mut().zip(&parts).for_each(|(part, values)| *part = canonical(values[offset]));
                positions[offset] = self.table.position(key);
            });
        }
        self.table.bank.resize(self.table.positions.len());
        self.table.bank.add(mask, &positions, inputs, registers);
        self.add_to_lists(mask, |offset| positions[offset], inputs, registers);
    }

    fn add_to_lists(&mut self, mask: &Mask, position: impl Fn(usize) -> u32, inputs: &Inputs, registers: &Registers) {
        if !self.lists.is_empty() {
            mask.for_each(|offset| self.listed_positions.push(position(offset)));
        }
        for (list, &values) in self.lists.iter_mut().zip(&inputs.lists) {
            let values = &registers[values];
            mask.for_each(|offset| list.push(values[offset]));
        }
    }

    pub fn key_width(&self) -> usize {
        self.table.key_width
    }

    /// Whether its lists should be handed on, while they are in the cache and enough rows share each group's cost.
    pub fn has_long_lists(&self) -> bool {
        self.listed_positions.len() >= (1 << 15).max(32 * self.table.positions.len())
    }

    #[inline]
    pub fn held_bytes(&self) -> usize {
        let key_bytes = self.table.key_width * size_of::<f64>() + size_of::<u32>() + self.table.bank.slot_bytes();
        let row_bytes = self.lists.len() * size_of::<f64>() + size_of::<u32>();
        self.table.positions.len() * key_bytes + self.listed_positions.len() * row_bytes + self.window.held_bytes()
    }

    /// Adds one group that another folder of the same folds, and no lists, has finished.
    pub fn merge(&mut self, group: Folded) {
        self.table.merge(group.key, group.rows, group.cells.iter().copied());
    }

    /// Visits each group once. `prepare` first sees the keys of each batch of them, end to end.
    pub fn finish<E>(
        mut self,
        prepare: impl Fn(&[f64]),
        mut visit: impl FnMut(Folded) -> Result<(), E>,
    ) -> Result<(), E> {
        self.window.empty(&mut self.table);
        self.sort_lists();
        let (Table { key_width, positions, keys, bank, .. }, mut start) = (self.table, 0);
        let (mut cells, mut lists) = (Vec::new(), Vec::new());
        (0..positions.len()).try_for_each(|position| {
            let (rest, rows) = (&keys[position * key_width..], bank.rows(position));
            if position % BATCH_ITEMS == 0 {
                prepare(&rest[..rest.len().min(BATCH_ITEMS * key_width)]);
            }
            cells.clear();
            cells.extend(bank.cells(position));
            lists.clear();
            lists.extend(self.lists.iter().map(|list| &list[start..][..rows as usize]));
            start += rows as usize;
            visit(Folded { key: &rest[..key_width], rows, cells: &cells, lists: &lists })
        })
    }

    /// Puts the values of each group together, in order of position and then of arrival.
    fn sort_lists(&mut self) {
        let Table { positions, bank, .. } = &self.table;
        for list in &mut self.lists {
            let start = |end: &mut u32, position| Some(std::mem::replace(end, *end + bank.rows(position) as u32));
            let mut places: Vec<u32> = (0..positions.len()).scan(0, start).collect();
            let mut sorted = vec![0.0; list.len()];
            for (&value, &position) in list.iter().zip(&self.listed_positions) {
                sorted[places[position as usize] as usize] = value;
                places[position as usize] += 1;
            }
            *list = sorted;
        }
    }
}

impl Table {
    /// Finds or adds a key of [`canonical`] parts. The caller makes room for it in the bank.
    #[inline(always)]
    fn position(&mut self, key: &[f64]) -> u32 {
        let hash = |key: &[f64]| key.iter().fold(0u64, |hash, part| self.hasher.hash_one(hash ^ part.to_bits()));
        let held = |position: &u32| &self.keys[*position as usize * key.len()..][..key.len()];
        let same = |position: &u32| held(position).iter().zip(key).all(|(a, b)| a.to_bits() == b.to_bits());
        if let Some(&position) = self.positions.find(hash(key), same) {
            return position;
        }
        let position = self.positions.len() as u32;
        self.positions.insert_unique(hash(key), position, |position| hash(held(position)));
        self.keys.extend_from_slice(key);
        position
    }

    /// Gives the key's position.
    fn merge(&mut self, key: &[f64], rows: u64, cells: impl Iterator<Item = Cell>) -> usize {
        let position = self.position(key) as usize;
        self.bank.resize(self.positions.len());
        self.bank.merge(position, rows, cells);
        position
    }
}

/// Both zeros are one key, and all NaNs are another.
#[inline(always)]
fn canonical(part: f64) -> f64 {
    if part.is_nan() { f64::NAN } else { part + 0.0 }
}

/// The first row of the span and those whose key differs from the one before, unless there are over `count_max`.
fn stretch_starts(span: Range<usize>, keys: &[Register], registers: &Registers, count_max: usize) -> Option<Mask> {
    // The first rows turn most keys away that come in no order.
    let sample = span.start..span.end.min(span.start + 64);
    let starts = |span: &Range<usize>| {
        keys.iter().fold(Mask::only(span.start), |starts, &key| starts | changes(&registers[key], span.clone()))
    };
    (starts(&sample).count() * 2 <= sample.len()).then(|| starts(&span)).filter(|starts| starts.count() <= count_max)
}

#[multiversion(targets = "simd")]
fn changes(values: &Block, span: Range<usize>) -> Mask {
    let mut differs = [false; BLOCK_ROWS];
    let pairs = values[span.clone()].iter().zip(&values[span.start + 1..span.end]);
    differs[span.start + 1..].iter_mut().zip(pairs).for_each(|(differs, (before, own))| *differs = before != own);
    Mask::test(span.start, &differs[span.start..span.end.next_multiple_of(64)], |differs| differs)
}

#[multiversion(targets = "simd")]
fn equal(values: &Block, span: Range<usize>, wanted: f64) -> Mask {
    Mask::test(span.start, &values[span.start..span.end.next_multiple_of(64)], |value| value == wanted)
}
