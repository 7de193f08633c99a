//! What it takes to hold the values of the fields that no LAS header describes.

use std::ops::Range;

use stipple_document::columns::{Column, Columns};

use super::grid::DECIMALS_MAX;
use super::words::Number;

/// A record can describe fewer fields than this, so documents with ever new names cost no more memory.
pub(super) const FIELDS_MAX: usize = 1024;
/// A longer array is not a point's attribute.
const ARRAY_LENGTH_MAX: usize = 64;

/// A field that no LAS header describes.
pub(super) struct LooseField {
    pub name: String,
    /// One for a number, and one for each position of an array. Absent if it ever held anything else.
    pub spreads: Option<Vec<Spread>>,
}

/// What it takes to hold some numbers.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    /// Of those that are finite.
    pub range: [f64; 2],
    /// Whether all have an integer type.
    pub integers: bool,
    /// Whether single precision holds all.
    pub singles: bool,
    /// How many decimals hold all. Absent if it takes more than [`DECIMALS_MAX`].
    pub decimals: Option<i32>,
}

impl Spread {
    pub const EMPTY: Self =
        Self { range: [f64::INFINITY, f64::NEG_INFINITY], integers: true, singles: true, decimals: Some(0) };

    fn add(&mut self, number: Number) {
        let value = number.to_double();
        if value.is_finite() {
            self.range = [self.range[0].min(value), self.range[1].max(value)];
        }
        self.singles &= f64::from(value as f32) == value;
        if let Number::Double(value) = number {
            self.integers = false;
            let holds = |&decimals: &i32| {
                let power = 10f64.powi(decimals);
                value.is_finite() && (value * power).round() / power == value
            };
            self.decimals = self.decimals.and_then(|least| (least..=DECIMALS_MAX).find(holds));
        }
    }
}

#[derive(Default)]
pub(super) struct Profile(pub Vec<LooseField>);

impl Profile {
    pub fn add(&mut self, batch: &Columns, rows: &Range<usize>) {
        for (name, column) in batch.iter().filter(|&(name, _)| name != "_id") {
            let parts = parts_of(column);
            let known = self.0.iter().position(|field| field.name == name);
            let is_null = || rows.clone().all(|row| matches!(Number::at(column, row), Ok(None)));
            if known.is_none() && self.0.len() == FIELDS_MAX || is_null() {
                continue;
            }
            let index = known.unwrap_or_else(|| {
                let spreads = (1..=ARRAY_LENGTH_MAX).contains(&parts.len()).then(|| vec![Spread::EMPTY; parts.len()]);
                self.0.push(LooseField { name: name.to_owned(), spreads });
                self.0.len() - 1
            });
            let field = &mut self.0[index];
            field.spreads =
                field.spreads.take().filter(|spreads| spreads.len() == parts.len()).and_then(|mut spreads| {
                    for (spread, part) in spreads.iter_mut().zip(parts) {
                        for row in rows.clone() {
                            Number::at(part, row).ok()?.into_iter().for_each(|number| spread.add(number));
                        }
                    }
                    Some(spreads)
                });
        }
    }
}

/// The positions of an array, or else the column itself.
pub(super) fn parts_of(column: &Column) -> &[Column] {
    match column {
        Column::Array(parts) => parts,
        single => std::slice::from_ref(single),
    }
}
