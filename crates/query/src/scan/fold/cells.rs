//! What a fold does with a value, and its results so far for many slots.

use multiversion::multiversion;
use stipple_store::{BLOCK_ROWS, RUN_ROWS};

use super::Inputs;
use crate::scan::mask::Mask;
use crate::scan::program::{Block, Registers};

/// `Min` and `Max` give NaN if any value is NaN, and take -0 as below 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

/// A fold's result so far. A sum keeps what rounding lost, so a sum of integers is exact.
#[derive(Clone, Copy)]
pub struct Cell {
    pub value: f64,
    pub lost: f64,
}

impl Cell {
    pub fn total(self) -> f64 {
        if self.value.is_finite() && self.lost != 0.0 { self.value + self.lost } else { self.value }
    }
}

impl Fold {
    /// The value that changes no result.
    #[inline(always)]
    fn neutral(self) -> f64 {
        match self {
            Fold::Sum => -0.0,
            Fold::Min => f64::INFINITY,
            Fold::Max => f64::NEG_INFINITY,
        }
    }

    /// Branch-free, so that it vectorises.
    #[inline(always)]
    fn add(self, Cell { value: held, lost }: Cell, value: f64) -> Cell {
        let keep_if = |wins: bool, wins_tie: bool| Cell {
            value: if wins | held.is_nan() | ((value == held) & wins_tie) { held } else { value },
            lost,
        };
        match self {
            Fold::Sum => {
                let total = held + value;
                let taken = total - held;
                Cell { value: total, lost: lost + ((held - (total - taken)) + (value - taken)) }
            }
            Fold::Min => keep_if(held < value, held.is_sign_negative()),
            Fold::Max => keep_if(held > value, held.is_sign_positive()),
        }
    }

    #[inline(always)]
    fn merge(self, held: Cell, more: Cell) -> Cell {
        self.add(Cell { lost: held.lost + more.lost, ..held }, more.value)
    }
}

/// Evaluates the body with the fold as a constant, which keeps the choice out of its loops.
macro_rules! specialised {
    ($fold:ident => $body:expr) => {
        specialised!($fold => $body; Sum Min Max)
    };
    ($fold:ident => $body:expr; $($each:ident)+) => {
        match $fold {
            $(Fold::$each => {
                let $fold = Fold::$each;
                $body
            })+
        }
    };
}

/// The fold of all the masked values.
#[multiversion(targets = "simd")]
pub fn fold_rows(fold: Fold, mask: &Mask, values: &Block) -> Cell {
    specialised!(fold => fold_in_lanes(fold, mask, values))
}

#[inline(always)]
fn fold_in_lanes(fold: Fold, mask: &Mask, values: &Block) -> Cell {
    const LANES: usize = RUN_ROWS / 2;
    let (mut held, mut lost) = ([fold.neutral(); LANES], [0.0; LANES]);
    for (run, bits) in mask.runs() {
        for half in 0..2 {
            let (values, bits) = (&values.as_chunks::<LANES>().0[run * 2 + half], u64::from(bits >> (LANES * half)));
            for (lane, &value) in values.iter().enumerate() {
                let value = if bits & (1 << lane) != 0 { value } else { fold.neutral() };
                Cell { value: held[lane], lost: lost[lane] } =
                    fold.add(Cell { value: held[lane], lost: lost[lane] }, value);
            }
        }
    }
    for width in [LANES / 2, LANES / 4, LANES / 8, 1] {
        for lane in 0..width {
            let [low, high] = [lane, lane + width].map(|lane| Cell { value: held[lane], lost: lost[lane] });
            Cell { value: held[lane], lost: lost[lane] } = fold.merge(low, high);
        }
    }
    Cell { value: held[0], lost: lost[0] }
}

/// A row count and a cell of each fold, for each of many slots.
pub struct Bank {
    rows: Vec<u64>,
    folds: Vec<(Fold, Vec<Cell>)>,
}

impl Bank {
    pub fn new(folds: impl Iterator<Item = Fold>) -> Bank {
        Bank { rows: Vec::new(), folds: folds.map(|fold| (fold, Vec::new())).collect() }
    }

    pub fn slots(&self) -> usize {
        self.rows.len()
    }

    pub fn slot_bytes(&self) -> usize {
        size_of::<u64>() + self.folds.len() * size_of::<Cell>()
    }

    #[inline]
    pub fn resize(&mut self, slots: usize) {
        self.rows.resize(slots, 0);
        self.folds.iter_mut().for_each(|(fold, cells)| cells.resize(slots, Cell { value: fold.neutral(), lost: 0.0 }));
    }

    pub fn rows(&self, slot: usize) -> u64 {
        self.rows[slot]
    }

    pub fn cells(&self, slot: usize) -> impl Iterator<Item = Cell> {
        self.folds.iter().map(move |(_, cells)| cells[slot])
    }

    #[inline]
    pub fn merge(&mut self, slot: usize, rows: u64, cells: impl Iterator<Item = Cell>) {
        self.rows[slot] += rows;
        for ((fold, held), cell) in self.folds.iter_mut().zip(cells) {
            held[slot] = fold.merge(held[slot], cell);
        }
    }

    /// Adds each masked row to its slot.
    pub fn add(&mut self, mask: &Mask, slots: &[u32; BLOCK_ROWS], inputs: &Inputs, registers: &Registers) {
        let rows = &mut self.rows[..];
        mask.for_each(|offset| rows[slots[offset] as usize] += 1);
        for ((_, cells), &(fold, values)) in self.folds.iter_mut().zip(&inputs.folds) {
            let (cells, values) = (&mut cells[..], &registers[values]);
            specialised!(fold => add_to_cells(fold, mask, slots, values, cells));
        }
    }
}

#[inline(always)]
fn add_to_cells(fold: Fold, mask: &Mask, slots: &[u32; BLOCK_ROWS], values: &Block, cells: &mut [Cell]) {
    mask.for_each(
        #[inline(always)]
        |offset| {
            let cell = &mut cells[slots[offset] as usize];
            *cell = fold.add(*cell, values[offset]);
        },
    );
}
