//! From [`Columns`] to batches, and back.

use std::collections::HashMap;
use std::ops::Range;

use bson::raw::RawArrayBuf;
use bson::{Bson, RawBson};

use super::batch::Values;
use super::{BATCH_BYTES_MAX, BATCH_ROWS_MAX, BatchWriter, Column, ColumnBatch, Columns, Packed, bad};
use crate::{DOCUMENT_DEPTH_MAX, Doc, Kind, Result, Value, Writer};

impl Columns {
    /// All the rows as one batch. Fails if the columns differ in length, or pass the limits of a batch.
    pub fn encode(&self) -> Result<ColumnBatch> {
        match <[ColumnBatch; 1]>::try_from(self.batches()?) {
            Ok([only]) => Ok(only),
            Err(several) => Err(bad(format_args!("the rows pass the limits of one batch, and need {}", several.len()))),
        }
    }

    /// The rows in order, as one batch or as several of like size. Fails if the columns differ in length.
    pub fn batches(&self) -> Result<Vec<ColumnBatch>> {
        let mut outline = Outline { rows: self.rows(), template: Writer::new(), leaves: Vec::new() };
        self.iter().try_for_each(|(name, column)| outline.add(name, column, 1))?;
        let Outline { rows, template, leaves } = outline;
        let (template, guess) = (template.finish(), self.batch_rows_max());
        let (mut batches, mut start, mut rows_max) = (Vec::new(), 0, guess);
        while start < rows || batches.is_empty() {
            let count = (rows - start).div_ceil((rows - start).div_ceil(rows_max).max(1));
            let mut writer = BatchWriter::new(template.as_doc(), count);
            leaves.iter().try_for_each(|leaf| write(leaf, start..start + count, &mut writer))?;
            // A batch's size is known only once it is written, so one that proves too large is written again.
            let bytes = writer.finish().into_bytes();
            let mut fullness = bytes.len() as f64 / BATCH_BYTES_MAX as f64;
            if fullness <= 1.0 {
                let batch = ColumnBatch::parse_any_size(bytes)?;
                fullness = fullness.max(batch.expanded_bytes() as f64 / batch.expanded_bytes_max() as f64);
                if fullness <= 1.0 {
                    batches.push(batch);
                    // A few large rows must not make every later batch small.
                    (start, rows_max) =
                        (start + count, rows_max.max((count as f64 / fullness / 2.0) as usize).min(guess));
                    continue;
                }
            }
            if count <= 1 {
                return Err(bad(format_args!("row {start} passes the limit of {BATCH_BYTES_MAX} bytes")));
            }
            rows_max = ((count as f64 / fullness * 0.95) as usize).max(1);
        }
        Ok(batches)
    }

    /// About how many rows like these one batch carries. It takes integers to be small.
    pub fn batch_rows_max(&self) -> usize {
        fn row_bytes(column: &Column) -> usize {
            match column {
                Column::Bool(_) | Column::Int32(_) => 1,
                Column::Int64(_) | Column::Date(_) | Column::ObjectId(_) => 4,
                Column::Double(_) | Column::Text(_) | Column::Values(_) => 8,
                Column::Array(items) => items.iter().map(row_bytes).sum(),
                Column::Document(fields) => fields.iter().map(|(_, field)| row_bytes(field)).sum(),
            }
        }
        let row_bytes: usize = self.iter().map(|(_, column)| row_bytes(column)).sum();
        (BATCH_BYTES_MAX / (row_bytes + row_bytes / 16 + 1)).clamp(1, BATCH_ROWS_MAX)
    }
}

/// A template, and the column of each of its values.
struct Outline<'a> {
    rows: usize,
    template: Writer,
    leaves: Vec<&'a Column>,
}

impl<'a> Outline<'a> {
    fn add(&mut self, name: &str, column: &'a Column, depth: usize) -> Result<()> {
        if name.contains('\0') {
            return Err(bad(format_args!("the name {name:?} holds a NUL")));
        } else if depth > DOCUMENT_DEPTH_MAX {
            return Err(bad(format_args!("it is nested more than {DOCUMENT_DEPTH_MAX} levels deep")));
        } else if let Some(rows) = column.rows().filter(|&rows| rows != self.rows) {
            return Err(bad(format_args!("the column {name:?} has {rows} rows, but the first has {}", self.rows)));
        }
        let kind = match column {
            Column::Array(items) => {
                self.template.open_array(name);
                for (position, item) in items.iter().enumerate() {
                    self.add(itoa::Buffer::new().format(position), item, depth + 1)?;
                }
                self.template.close();
                return Ok(());
            }
            Column::Document(fields) => {
                self.template.open_doc(name);
                fields.iter().try_for_each(|(name, field)| self.add(name, field, depth + 1))?;
                self.template.close();
                return Ok(());
            }
            Column::Text(_) => {
                self.template.put(name, "");
                self.leaves.push(column);
                return Ok(());
            }
            Column::Bool(_) => Kind::Bool,
            Column::Int32(_) => Kind::Int32,
            Column::Int64(_) => Kind::Int64,
            Column::Double(_) => Kind::Double,
            Column::Date(_) => Kind::Date,
            Column::ObjectId(_) => Kind::ObjectId,
            Column::Values(_) => Kind::Null,
        };
        self.template.put(name, Value::new(kind, &[0; 12][..kind.fixed_bytes().expect("these have one size")]));
        self.leaves.push(column);
        Ok(())
    }
}

fn write(leaf: &Column, rows: Range<usize>, writer: &mut BatchWriter) -> Result<()> {
    match leaf {
        Column::Bool(values) => writer.words(&values[rows]),
        Column::Int32(values) => writer.words(&values[rows]),
        Column::Int64(values) | Column::Date(values) => writer.words(&values[rows]),
        Column::Double(values) => writer.doubles(&values[rows]),
        Column::ObjectId(ids) => writer.object_ids(&ids[rows]),
        Column::Text(texts) => {
            let (mut known, mut strings, mut codes) = (HashMap::new(), Vec::new(), Vec::with_capacity(rows.len()));
            for text in &texts[rows] {
                codes.push(*known.entry(text).or_insert_with(|| {
                    strings.push(text);
                    strings.len() as i64 - 1
                }));
            }
            writer.strings(&codes, strings.into_iter());
        }
        Column::Values(values) => {
            let raw = |value: &Option<Bson>| RawBson::try_from(value.clone().unwrap_or(Bson::Undefined)).map_err(bad);
            let list: RawArrayBuf = values[rows].iter().map(raw).collect::<Result<_>>()?;
            writer.list(Doc::trusted(list.as_bytes()));
        }
        Column::Array(_) | Column::Document(_) => unreachable!("only their members are leaves"),
    }
    Ok(())
}

impl<B: AsRef<[u8]>> ColumnBatch<B> {
    /// The rows as columns. Fails for a string that is not UTF-8.
    pub fn decode(&self) -> Result<Columns> {
        let mut columns = self.decode_fields(self.template(), &mut 0)?;
        if columns.stated_rows().is_none() {
            columns.valueless_rows = self.rows();
        }
        Ok(columns)
    }

    /// `position` is that of the next column.
    fn decode_fields(&self, container: Doc, position: &mut usize) -> Result<Columns> {
        let mut decode = |value: Value| match value.as_container() {
            Some(fields) if value.kind == Kind::Document => self.decode_fields(fields, position).map(Column::Document),
            Some(items) => {
                Ok(Column::Array(self.decode_fields(items, position)?.into_iter().map(|(_, item)| item).collect()))
            }
            None => match self.values(std::mem::replace(position, *position + 1)) {
                Values::Packed(column) => decode_packed(column),
                Values::Coded(column) => decode_values((0..self.rows()).map(|row| column.value(row)), |_| true),
                Values::List(list) => decode_values(list.values(), |value| value.kind != Kind::Undefined),
            },
        };
        container.fields().map(|(name, value)| Ok((name.to_owned(), decode(value)?))).collect()
    }
}

fn decode_packed(column: Packed) -> Result<Column> {
    Ok(match column.kind() {
        Kind::Bool => Column::Bool(column.map(|word| word != 0)),
        Kind::Int32 => Column::Int32(column.map(|word| word as i32)),
        Kind::Int64 => Column::Int64(column.map(|word| word)),
        Kind::Date => Column::Date(column.map(|word| word)),
        Kind::Double => Column::Double(column.map(|bits| f64::from_bits(bits as u64))),
        Kind::ObjectId => Column::ObjectId(column.to_bytes().as_chunks().0.to_vec()),
        _ if column.width == 0 => decode_values(std::iter::repeat_n(column.base, column.rows), |_| true)?,
        kind => decode_values(column.data.chunks(column.width).map(|bytes| Value::new(kind, bytes)), |_| true)?,
    })
}

fn decode_values<'a>(
    values: impl Iterator<Item = Value<'a>> + Clone,
    is_present: fn(&Value) -> bool,
) -> Result<Column> {
    let to_bson = |value: Value| {
        let mut holder = Writer::new();
        holder.put("", value);
        let mut holder = bson::Document::try_from(holder.finish().as_doc().as_raw()).map_err(bad)?;
        Ok(holder.remove("").expect("the value was put there"))
    };
    match values.clone().map(|value| value.as_str().map(str::to_owned)).collect() {
        Some(texts) => Ok(Column::Text(texts)),
        None => {
            let values = values.map(|value| Some(value).filter(is_present).map(to_bson).transpose());
            values.collect::<Result<_>>().map(Column::Values)
        }
    }
}
