//! Many documents as columns: [`Columns`] for a program to work on, and [`ColumnBatch`] as they travel.
//!
//! A batch is what `insertColumns` takes and `$columns` gives. `docs/clients.md` describes its form.

mod batch;
mod codec;
mod coded;
mod keys;
mod packed;
#[cfg(test)]
mod tests;
mod writer;

use std::borrow::Cow;

use bson::oid::ObjectId;
use bson::{Bson, DateTime, Document};

pub use self::batch::{BATCH_BYTES_MAX, BATCH_ROWS_MAX, ColumnBatch};
pub use self::coded::{Coded, compact_codes};
pub use self::keys::BatchKeys;
pub use self::packed::Packed;
pub use self::writer::BatchWriter;
use crate::{Code, Error};

/// The values of one field, a value per row.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Booleans.
    Bool(Vec<bool>),
    /// BSON's `int`.
    Int32(Vec<i32>),
    /// BSON's `long`.
    Int64(Vec<i64>),
    /// Doubles, which keep every bit.
    Double(Vec<f64>),
    /// Milliseconds since 1970.
    Date(Vec<i64>),
    /// The bytes of ObjectIds.
    ObjectId(Vec<[u8; 12]>),
    /// Strings.
    Text(Vec<String>),
    /// An array of the same length in every row, with a column per position.
    Array(Vec<Column>),
    /// A document with the same fields in every row.
    Document(Columns),
    /// Values of any type. A row with `None` lacks the field, or has null at that position of an array.
    Values(Vec<Option<Bson>>),
}

impl Column {
    /// The value of one row, or `None` if the row lacks the field. Panics if there is no such row.
    pub fn value(&self, row: usize) -> Option<Bson> {
        Some(match self {
            Column::Bool(values) => values[row].into(),
            Column::Int32(values) => values[row].into(),
            Column::Int64(values) => values[row].into(),
            Column::Double(values) => values[row].into(),
            Column::Date(values) => DateTime::from_millis(values[row]).into(),
            Column::ObjectId(values) => ObjectId::from_bytes(values[row]).into(),
            Column::Text(values) => values[row].as_str().into(),
            Column::Array(items) => items.iter().map(|item| item.value(row).unwrap_or(Bson::Null)).collect(),
            Column::Document(fields) => fields.document(row).into(),
            Column::Values(values) => return values[row].clone(),
        })
    }

    /// A column of doubles or integers, as the nearest doubles.
    pub fn to_doubles(&self) -> Option<Cow<'_, [f64]>> {
        match self {
            Column::Double(values) => Some(Cow::Borrowed(values)),
            Column::Int32(values) => Some(values.iter().map(|&value| f64::from(value)).collect()),
            Column::Int64(values) => Some(values.iter().map(|&value| value as f64).collect()),
            _ => None,
        }
    }

    /// An array or a document with nothing in it suits any number of rows.
    fn rows(&self) -> Option<usize> {
        match self {
            Column::Bool(values) => Some(values.len()),
            Column::Int32(values) => Some(values.len()),
            Column::Int64(values) | Column::Date(values) => Some(values.len()),
            Column::Double(values) => Some(values.len()),
            Column::ObjectId(values) => Some(values.len()),
            Column::Text(values) => Some(values.len()),
            Column::Values(values) => Some(values.len()),
            Column::Array(items) => items.iter().find_map(Column::rows),
            Column::Document(fields) => fields.stated_rows(),
        }
    }
}

/// Named columns in field order. Row `n` of them all is one document.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    fields: Vec<(String, Column)>,
    /// The number of rows that were read, if they hold no value to count them by.
    valueless_rows: usize,
}

impl Columns {
    /// [`Columns::insert`], for chaining.
    pub fn with(mut self, name: &str, column: Column) -> Self {
        self.insert(name, column);
        self
    }

    /// Puts a column in place of the one of this name, or else last.
    pub fn insert(&mut self, name: &str, column: Column) {
        match self.get_mut(name) {
            Some(known) => *known = column,
            None => self.fields.push((name.to_owned(), column)),
        }
    }

    /// Takes out the column of this name.
    pub fn remove(&mut self, name: &str) -> Option<Column> {
        let position = self.fields.iter().position(|(field, _)| field == name)?;
        Some(self.fields.remove(position).1)
    }

    /// The column of this name.
    pub fn get(&self, name: &str) -> Option<&Column> {
        self.iter().find(|(field, _)| *field == name).map(|(_, column)| column)
    }

    /// The column of this name, to change in place.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Column> {
        self.fields.iter_mut().find(|(field, _)| field == name).map(|(_, column)| column)
    }

    /// The names and columns, in field order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Column)> + Clone {
        self.fields.iter().map(|(name, column)| (name.as_str(), column))
    }

    /// The length of the first column. Encoding checks that the others agree.
    pub fn rows(&self) -> usize {
        self.stated_rows().unwrap_or(self.valueless_rows)
    }

    /// One row. Panics if there is no such row.
    pub fn document(&self, row: usize) -> Document {
        self.iter().filter_map(|(name, column)| Some((name.to_owned(), column.value(row)?))).collect()
    }

    fn stated_rows(&self) -> Option<usize> {
        self.iter().find_map(|(_, column)| column.rows())
    }
}

impl IntoIterator for Columns {
    type Item = (String, Column);
    type IntoIter = std::vec::IntoIter<(String, Column)>;

    fn into_iter(self) -> Self::IntoIter {
        self.fields.into_iter()
    }
}

impl FromIterator<(String, Column)> for Columns {
    fn from_iter<I: IntoIterator<Item = (String, Column)>>(fields: I) -> Columns {
        Columns { fields: fields.into_iter().collect(), valueless_rows: 0 }
    }
}

fn bad(reason: impl std::fmt::Display) -> Error {
    Error::new(Code::BadValue, format!("bad column batch: {reason}"))
}
