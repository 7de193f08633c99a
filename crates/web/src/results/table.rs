//! Any documents as CSV, just as `stipple query` prints them. The first page of results settles the columns, and a
//! field that comes only later is an error.

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use stipple_document::columns::{Column, Columns};
use stipple_document::{Doc, Kind, Result, Value, bail};
use stipple_formats::{TableSchema, TableWriter, csv_writer};

use super::{Encoder, csv_error};
use crate::cursor::Batch;
use crate::json::{Dialect, Style};

/// As BSON.
const PAGE_BYTES: usize = 2 << 20;
/// Of one document. No table has more columns.
const FIELDS_MAX: usize = 16_384;
/// Of the text of a page or a batch. Each row has a cell for every column, so it can be far larger than its documents.
const PIECE_BYTES_MAX: usize = 64 << 20;

#[derive(Default)]
pub struct Table {
    schema: TableSchema,
    page: Vec<Columns>,
    page_bytes: usize,
    writer: Option<Box<dyn TableWriter>>,
    written: Written,
    is_finished: bool,
}

/// What the writer has put out and nobody has taken yet.
#[derive(Clone, Default)]
struct Written(Arc<Mutex<Vec<u8>>>);

impl Write for Written {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut held = self.0.lock();
        if held.len() > PIECE_BYTES_MAX {
            return Err(io::Error::other(format!("one batch takes over {PIECE_BYTES_MAX} bytes; use format=jsonl")));
        }
        held.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Table {
    fn write_page(&mut self, is_last: bool) -> io::Result<Vec<u8>> {
        let mut writer = match self.writer.take() {
            Some(writer) => writer,
            None => {
                self.page.iter().for_each(|rows| _ = self.schema.widen(rows));
                csv_writer(self.written.clone(), &self.schema)?
            }
        };
        self.page.drain(..).try_for_each(|rows| writer.write(&rows))?;
        match is_last {
            true => writer.finish()?,
            false => self.writer = Some(writer),
        }
        Ok(std::mem::take(&mut *self.written.0.lock()))
    }
}

impl Encoder for Table {
    fn write(&mut self, batch: &Batch) -> Result<Vec<u8>> {
        let documents: Vec<Value> = batch.documents().map(Doc::as_value).collect();
        for alike in documents.chunk_by(|one, other| are_alike(*one, *other)) {
            self.page.push(fields_of(alike)?);
        }
        self.page_bytes += batch.bytes();
        if self.page_bytes < PAGE_BYTES { Ok(Vec::new()) } else { self.write_page(false).map_err(csv_error) }
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        let was_finished = std::mem::replace(&mut self.is_finished, true);
        if was_finished { Ok(Vec::new()) } else { self.write_page(true).map_err(csv_error) }
    }
}

/// Whether the same names lead to their plain values.
fn are_alike(one: Value, other: Value) -> bool {
    match (one.as_container(), other.as_container()) {
        (Some(fields), Some(others)) if one.kind == other.kind => {
            let mut others = others.iter();
            let matches = |(name, value)| others.next().is_some_and(|next| next.0 == name && are_alike(value, next.1));
            fields.iter().all(matches) && others.next().is_none()
        }
        (fields, others) => fields.is_none() && others.is_none(),
    }
}

/// The columns inside documents, or arrays, that are alike.
fn parts_of<'a>(alike: &[Value<'a>]) -> Result<Vec<(&'a str, Column)>> {
    let mut rows: Vec<_> = alike.iter().map(|row| Doc::trusted(row.bytes).values()).collect();
    let next_column = |(name, _)| {
        let values: Vec<Value> = rows.iter_mut().filter_map(Iterator::next).collect();
        Ok((name, column_of(&values)?))
    };
    Doc::trusted(alike[0].bytes).fields().map(next_column).collect()
}

fn fields_of(alike: &[Value]) -> Result<Columns> {
    if Doc::trusted(alike[0].bytes).iter().nth(FIELDS_MAX).is_some() {
        bail!(BadValue, "cannot write CSV: a document has more than the {FIELDS_MAX} columns that a table can have");
    }
    Ok(parts_of(alike)?.into_iter().fold(Columns::default(), |all, (name, column)| all.with(name, column)))
}

fn column_of(alike: &[Value]) -> Result<Column> {
    let are_all = |kind| alike.iter().all(|value| value.kind == kind);
    let has_parts = alike[0].as_container().is_some_and(|inner| !inner.is_empty());
    Ok(match alike[0].kind {
        Kind::Document if has_parts => Column::Document(fields_of(alike)?),
        Kind::Array if has_parts => Column::Array(parts_of(alike)?.into_iter().map(|(_, column)| column).collect()),
        _ if are_all(Kind::Double) => Column::Double(alike.iter().filter_map(|value| value.to_f64()).collect()),
        _ if are_all(Kind::Int32) || are_all(Kind::Int64) => {
            Column::Int64(alike.iter().filter_map(|value| value.to_i64()).collect())
        }
        _ => {
            Column::Values(alike.iter().map(|value| Style::Extended.bson_of(*value).map(Some)).collect::<Result<_>>()?)
        }
    })
}
