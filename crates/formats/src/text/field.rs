//! The values of one column of a text cloud, gathered for a window.

use std::mem::take;

use bson::Bson;
use stipple_document::columns::Column;

use crate::cells::is_missing;
use crate::lines::quoted;
use crate::notation::{EXACT_DIGITS_MAX, Notation};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A double that every point has.
    Coordinate,
    Double,
    Int32,
    Int64,
    Text,
    /// Left out at the user's wish.
    Skipped,
    /// Has neither a name nor values, as a spreadsheet's margin.
    Empty,
}

pub(super) struct Field {
    pub name: String,
    pub kind: Kind,
    doubles: Vec<f64>,
    integers: Vec<i64>,
    texts: Vec<String>,
    /// The rows that have no value, and so nothing in the vectors above.
    gaps: Vec<usize>,
}

impl Field {
    pub fn new(name: String, kind: Kind) -> Self {
        Self { name, kind, doubles: Vec::new(), integers: Vec::new(), texts: Vec::new(), gaps: Vec::new() }
    }

    /// Adds the next row's cell. Fails if it is not of the column's type.
    #[inline]
    pub fn push(&mut self, cell: &[u8], notation: Notation) -> Option<()> {
        let pushed = match self.kind {
            Kind::Coordinate => {
                return notation.number(cell).filter(|value| value.is_finite()).map(|value| self.doubles.push(value));
            }
            Kind::Skipped => return Some(()),
            Kind::Empty => return cell.is_empty().then_some(()),
            Kind::Double => notation.number(cell).map(|value| self.doubles.push(value)),
            Kind::Int32 => whole(cell, notation)
                .filter(|&value| i32::try_from(value).is_ok())
                .map(|value| self.integers.push(value)),
            Kind::Int64 => whole(cell, notation).map(|value| self.integers.push(value)),
            Kind::Text if cell.is_empty() => None,
            Kind::Text => str::from_utf8(cell).ok().map(|text| self.texts.push(text.replace("\"\"", "\""))),
        };
        pushed.or_else(|| is_missing(cell).then(|| self.gaps.push(self.rows())))
    }

    /// Why [`Self::push`] failed.
    pub fn refusal(&self, cell: &[u8], notation: Notation) -> String {
        let (name, value) = (&self.name, quoted(cell));
        let number = if notation.decimal_mark == b'.' { "a number" } else { "a number with a decimal comma" };
        let (expected, wider) = match self.kind {
            Kind::Coordinate if cell.is_empty() => return format!("{name} is empty"),
            Kind::Coordinate => return format!("{name} is {value}, which is not {number}"),
            Kind::Text => return format!("{name} is {value}, which is not UTF-8; save the file as UTF-8"),
            Kind::Skipped | Kind::Empty => return format!("{value} is in a column that has no name"),
            Kind::Int32 | Kind::Int64 if notation.number(cell).is_some() => ("an integer", "double"),
            _ => (number, "text"),
        };
        format!(
            "{name} is {value}, which is not {expected}; to keep it, give the column as {name}:{wider} in --columns"
        )
    }

    /// About what a row will take in memory, apart from its text.
    pub fn row_bytes(&self) -> usize {
        match self.kind {
            _ if !self.gaps.is_empty() => size_of::<Option<Bson>>() + size_of::<String>(),
            Kind::Text => 2 * size_of::<String>(),
            _ => size_of::<f64>(),
        }
    }

    fn rows(&self) -> usize {
        self.doubles.len() + self.integers.len() + self.texts.len() + self.gaps.len()
    }

    /// The values since the last call, unless the column is left out.
    pub fn take(&mut self) -> Option<(String, Column)> {
        let rows = self.rows();
        let mut column = match self.kind {
            Kind::Coordinate | Kind::Double => Column::Double(take(&mut self.doubles)),
            Kind::Int32 => Column::Int32(self.integers.drain(..).map(|value| value as i32).collect()),
            Kind::Int64 => Column::Int64(take(&mut self.integers)),
            Kind::Text => Column::Text(take(&mut self.texts)),
            Kind::Skipped | Kind::Empty => return None,
        };
        if !self.gaps.is_empty() {
            let (mut gaps, mut present) = (self.gaps.drain(..).peekable(), 0..);
            let value = |row| if gaps.next_if_eq(&row).is_some() { None } else { column.value(present.next()?) };
            column = Column::Values((0..rows).map(value).collect());
        }
        Some((self.name.clone(), column))
    }
}

/// The cell's number if it is whole, which some writers spell `12.000000`.
#[inline]
pub(super) fn whole(cell: &[u8], notation: Notation) -> Option<i64> {
    const EXACT_MAX: f64 = 10u64.pow(EXACT_DIGITS_MAX as u32) as f64;
    match notation.number(cell)? {
        value if value.abs() < EXACT_MAX => Some(value as i64).filter(|&whole| whole as f64 == value),
        _ => notation.plain(cell)?.parse().ok(),
    }
}
