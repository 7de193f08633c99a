//! CSV and Parquet, whose columns are fixed at their start. They are those of the first batch, and the file is begun
//! again only if a later batch has more.

use std::fs::File;
use std::io::Seek;

use anyhow::Result;
use stipple_client::Columns;
use stipple_formats::Crs;
use stipple_formats::table::{TableSchema, TableWriter, csv_writer, parquet_writer};
use stipple_formats::write::Written;

use super::Sink;

#[derive(Clone, Copy)]
pub enum TableKind {
    Csv,
    Parquet,
}

pub struct Table {
    kind: TableKind,
    file: File,
    crs: Option<Crs>,
    schema: TableSchema,
    writer: Option<Box<dyn TableWriter>>,
    /// Whether this pass has given up writing, and only gathers the columns.
    outgrown: bool,
    rows: u64,
}

impl Table {
    pub fn new(kind: TableKind, file: File, crs: Option<Crs>) -> Self {
        Self { kind, file, crs, schema: TableSchema::default(), writer: None, outgrown: false, rows: 0 }
    }

    /// The writer of this pass, which empties the file when it starts.
    fn take_writer(&mut self) -> Result<Box<dyn TableWriter>> {
        if let Some(writer) = self.writer.take() {
            return Ok(writer);
        }
        self.file.set_len(0)?;
        self.file.rewind()?;
        let file = self.file.try_clone()?;
        Ok(match self.kind {
            TableKind::Csv => csv_writer(file, &self.schema)?,
            TableKind::Parquet => parquet_writer(file, &self.schema, self.crs.as_ref().map(Crs::wkt))?,
        })
    }
}

impl Sink for Table {
    fn write(&mut self, batch: Columns) -> Result<()> {
        if self.schema.widen(&batch) && self.writer.is_some() {
            (self.writer, self.outgrown) = (None, true);
        }
        if !self.outgrown {
            let writer = self.take_writer()?;
            self.writer.insert(writer).write(&batch)?;
            self.rows += batch.rows() as u64;
        }
        Ok(())
    }

    fn end_pass(&mut self) -> Result<Option<Written>> {
        let points = std::mem::take(&mut self.rows);
        if std::mem::take(&mut self.outgrown) {
            return Ok(None);
        }
        self.take_writer()?.finish()?;
        Ok(Some(Written { points, notes: Vec::new(), waveforms: None }))
    }
}
