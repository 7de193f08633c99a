//! One value as text. A number reads back exactly, and a value with no plain form is relaxed extended JSON.

use bson::Bson;
use stipple_document::columns::{Column, Columns};

use crate::json::{date_text, relaxed};

/// What a cell holds, for the formats that treat these differently.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Missing,
    Null,
    Number,
    Text,
}

/// Replaces `text` with the value of a column at a row. A missing or null value leaves it empty.
pub fn write_cell(column: Option<&Column>, row: usize, text: &mut String) -> Cell {
    let value = match column {
        None => None,
        Some(Column::Int32(values)) => Some(Bson::Int32(values[row])),
        Some(Column::Double(values)) => Some(Bson::Double(values[row])),
        Some(column) => column.value(row),
    };
    write_value(value, text)
}

pub(crate) fn write_value(value: Option<Bson>, text: &mut String) -> Cell {
    text.clear();
    let mut put = |cell, written: &str| {
        text.push_str(written);
        cell
    };
    match value {
        None => Cell::Missing,
        Some(Bson::Null) => Cell::Null,
        Some(Bson::Int32(number)) => put(Cell::Number, itoa::Buffer::new().format(number)),
        Some(Bson::Int64(number)) => put(Cell::Number, itoa::Buffer::new().format(number)),
        Some(Bson::Double(number)) => put(Cell::Number, zmij::Buffer::new().format(number)),
        Some(Bson::Decimal128(number)) => put(Cell::Number, &number.to_string()),
        Some(Bson::String(string)) => put(Cell::Text, &string),
        Some(Bson::ObjectId(id)) => put(Cell::Text, &id.to_hex()),
        Some(value) => match value.as_datetime().and_then(|date| date_text(date.timestamp_millis())) {
            Some(text) => put(Cell::Text, &text),
            None => put(Cell::Text, &relaxed(value).to_string()),
        },
    }
}

/// About how much memory a batch takes, so that a buffer of batches can be bounded.
pub fn held_bytes(batch: &Columns) -> usize {
    batch.iter().map(|(name, column)| name.len() + column_bytes(column)).sum::<usize>() + size_of::<Columns>()
}

fn column_bytes(column: &Column) -> usize {
    let values = match column {
        Column::Bool(values) => size_of_val(&values[..]),
        Column::Int32(values) => size_of_val(&values[..]),
        Column::Int64(values) | Column::Date(values) => size_of_val(&values[..]),
        Column::Double(values) => size_of_val(&values[..]),
        Column::ObjectId(values) => size_of_val(&values[..]),
        Column::Text(values) => size_of_val(&values[..]) + values.iter().map(String::len).sum::<usize>(),
        Column::Array(items) => items.iter().map(column_bytes).sum(),
        Column::Document(fields) => held_bytes(fields),
        Column::Values(values) => {
            let mut text = String::new();
            let written = |row| {
                write_cell(Some(column), row, &mut text);
                text.len()
            };
            size_of_val(&values[..]) + (0..values.len()).map(written).sum::<usize>()
        }
    };
    size_of::<Column>() + values
}
