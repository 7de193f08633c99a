//! Parquet with a flat schema of optional columns, compressed with Snappy. A missing field is a null.
//!
//! A row group is written a column at a time, so its batches are held until it is full.

use std::io::{self, Write};
use std::sync::Arc;

use bson::Bson;
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::DataType;
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, Type};
use stipple_document::columns::{Column, Columns};

use super::schema::{Heading, Kind, refusal};
use super::{Cell, TableSchema, TableWriter, held_bytes, write_cell};

/// A row group ends with the batch that takes it to either bound.
pub(super) const GROUP_ROWS_MAX: usize = 1 << 20;
const GROUP_BYTES_MAX: usize = 64 << 20;
/// The key, in the file's metadata, of the coordinate system as WKT.
const SYSTEM_KEY: &str = "crs";

/// `wkt` is the coordinate system of the columns `X`, `Y` and `Z`.
pub fn parquet_writer<W: Write + Send + 'static>(
    out: W,
    schema: &TableSchema,
    wkt: Option<&str>,
) -> io::Result<Box<dyn TableWriter>> {
    let headings = schema.headings()?;
    // An index of pages would stay in memory until the file's end.
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(wkt.map(|wkt| vec![KeyValue::new(SYSTEM_KEY.to_owned(), wkt.to_owned())]));
    let fields = headings.iter().map(|heading| field(heading).map(Arc::new)).collect::<Result<_>>()?;
    // Measurements seldom repeat often enough to pay for a dictionary.
    for heading in headings.iter().filter(|heading| heading.kind == Kind::Double) {
        properties = properties.set_column_dictionary_enabled(ColumnPath::new(vec![heading.name.clone()]), false);
    }
    let root = Type::group_type_builder("schema").with_fields(fields).build()?;
    let file = SerializedFileWriter::new(out, Arc::new(root), Arc::new(properties.build()))?;
    Ok(Box::new(ParquetWriter { file, schema: schema.clone(), group: Group::new(headings.len()) }))
}

fn field(heading: &Heading) -> Result<Type> {
    let (physical, logical) = match heading.kind {
        Kind::Null => (Physical::INT32, Some(LogicalType::Unknown)),
        Kind::Bool => (Physical::BOOLEAN, None),
        Kind::Int32 => (Physical::INT32, None),
        Kind::Int64 { .. } => (Physical::INT64, None),
        Kind::Double => (Physical::DOUBLE, None),
        Kind::Date => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MILLIS))),
        Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let builder = Type::primitive_type_builder(&heading.name, physical);
    builder.with_repetition(Repetition::OPTIONAL).with_logical_type(logical).build()
}

struct ParquetWriter<W: Write> {
    file: SerializedFileWriter<W>,
    schema: TableSchema,
    group: Group,
}

/// The rows that are not written yet.
struct Group {
    /// For each of the table's columns. The rows between its pieces are null.
    pieces: Vec<Vec<Piece>>,
    rows: usize,
    bytes: usize,
}

struct Piece {
    first_row: usize,
    rows: usize,
    column: Column,
}

impl Group {
    fn new(columns: usize) -> Self {
        Self { pieces: (0..columns).map(|_| Vec::new()).collect(), rows: 0, bytes: 0 }
    }
}

impl<W: Write + Send> TableWriter for ParquetWriter<W> {
    fn write(&mut self, batch: &Columns) -> io::Result<()> {
        let (group, rows) = (&mut self.group, batch.rows());
        for ((column, heading), pieces) in
            self.schema.align(batch)?.into_iter().zip(self.schema.headings()?).zip(&mut group.pieces)
        {
            let Some(column) = column else { continue };
            if !heading.kind.holds(Kind::of(column)) {
                return Err(refusal(format!("the column {:?} is of too narrow a type", heading.name)));
            }
            pieces.push(Piece { first_row: group.rows, rows, column: column.clone() });
        }
        group.rows += rows;
        group.bytes += held_bytes(batch);
        if group.rows >= GROUP_ROWS_MAX || group.bytes >= GROUP_BYTES_MAX {
            self.write_group()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.write_group()?;
        self.file.into_inner()?.flush()
    }
}

impl<W: Write + Send> ParquetWriter<W> {
    fn write_group(&mut self) -> Result<()> {
        let columns = self.group.pieces.len();
        let group = std::mem::replace(&mut self.group, Group::new(columns));
        if group.rows == 0 || columns == 0 {
            return Ok(());
        }
        let mut writer = self.file.next_row_group()?;
        for pieces in group.pieces {
            let mut column = writer.next_column()?.expect("the file has the schema's columns");
            let mut written = 0;
            for piece in pieces {
                write_rows(column.untyped(), None, piece.first_row - written)?;
                write_rows(column.untyped(), Some(&piece.column), piece.rows)?;
                written = piece.first_row + piece.rows;
            }
            write_rows(column.untyped(), None, group.rows - written)?;
            column.close()?;
        }
        writer.close().map(drop)
    }
}

/// The writer's type is known to hold every value of the column.
fn write_rows(writer: &mut ColumnWriter, column: Option<&Column>, rows: usize) -> Result<()> {
    let values = (0..rows).map(|row| column?.value(row));
    let integer = |value: Option<Bson>| match value? {
        Bson::Int32(number) => Some(number.into()),
        Bson::Int64(number) => Some(number),
        Bson::DateTime(date) => Some(date.timestamp_millis()),
        _ => None,
    };
    match (writer, column) {
        (ColumnWriter::Int32ColumnWriter(writer), Some(Column::Int32(values))) => write_all(writer, values),
        (ColumnWriter::Int64ColumnWriter(writer), Some(Column::Int64(values))) => write_all(writer, values),
        (ColumnWriter::DoubleColumnWriter(writer), Some(Column::Double(values))) => write_all(writer, values),
        (ColumnWriter::BoolColumnWriter(writer), _) => write_some(writer, values.map(|value| value?.as_bool())),
        (ColumnWriter::Int32ColumnWriter(writer), _) => write_some(writer, values.map(|value| value?.as_i32())),
        (ColumnWriter::Int64ColumnWriter(writer), _) => write_some(writer, values.map(integer)),
        (ColumnWriter::DoubleColumnWriter(writer), _) => {
            let double = |value| match value {
                Some(Bson::Double(number)) => Some(number),
                other => integer(other).map(|number| number as f64),
            };
            write_some(writer, values.map(double))
        }
        (ColumnWriter::ByteArrayColumnWriter(writer), _) => {
            let mut text = String::new();
            let written = |row| match write_cell(column, row, &mut text) {
                Cell::Missing | Cell::Null => None,
                Cell::Number | Cell::Text => Some(text.as_str().into()),
            };
            write_some(writer, (0..rows).map(written))
        }
        _ => unreachable!("no column has another physical type"),
    }
}

fn write_all<T: DataType>(writer: &mut ColumnWriterImpl<T>, values: &[T::T]) -> Result<()> {
    writer.write_batch(values, Some(&vec![1; values.len()]), None).map(drop)
}

fn write_some<T: DataType>(writer: &mut ColumnWriterImpl<T>, values: impl Iterator<Item = Option<T::T>>) -> Result<()> {
    let mut levels = Vec::new();
    let present: Vec<_> = values.inspect(|value| levels.push(i16::from(value.is_some()))).flatten().collect();
    writer.write_batch(&present, Some(&levels), None).map(drop)
}
