//! Documents with a geometry as CSV, just as `stipple export` writes them. The columns are known only after the last
//! row, so the whole file is made before any of it is sent.

use std::collections::HashSet;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Read, Seek};

use stipple_document::{Code, Doc, Error, Lookup, Path, Result, bail, location};
use stipple_formats::places::write::{PlaceWriter, csv_writer};

use super::{Encoder, csv_error};
use crate::cursor::Batch;

/// As BSON. It bounds the temporary files.
const DOCUMENTS_BYTES_MAX: usize = 128 << 20;
/// Each row has a cell for every column, so the file can be far larger than its documents.
const CELLS_MAX: usize = 1 << 28;
const PIECE_BYTES: u64 = 1 << 20;

pub struct Places {
    field: Path,
    file: Option<File>,
    writer: Option<Box<dyn PlaceWriter>>,
    bytes: usize,
    rows: usize,
    /// A hash of each column's path.
    columns: HashSet<u64>,
}

impl Places {
    pub fn new(field: Path) -> Places {
        Places { field, file: None, writer: None, bytes: 0, rows: 0, columns: HashSet::new() }
    }

    fn note_columns(&mut self, document: Doc, prefix: u64) {
        for (name, value) in document {
            let path = self.columns.hasher().hash_one((prefix, name));
            match value.as_doc().filter(|inner| !inner.is_empty()) {
                Some(inner) => self.note_columns(inner, path),
                None => _ = self.columns.insert(path),
            }
        }
    }

    fn next_piece(&mut self) -> io::Result<Vec<u8>> {
        let mut piece = Vec::new();
        if let Some(file) = &mut self.file {
            if let Some(writer) = self.writer.take() {
                writer.finish()?;
                file.rewind()?;
            }
            file.take(PIECE_BYTES).read_to_end(&mut piece)?;
        }
        Ok(piece)
    }
}

/// The file heads a point `longitude` and `latitude`, so one that is plainly on a plane is refused.
pub fn check_degrees(document: Doc, field: &Path) -> Result<()> {
    let Lookup::Found(value) = field.lookup(document) else { return Ok(()) };
    match location::pair(value.as_doc().and_then(|geometry| geometry.get("coordinates")).unwrap_or(value)) {
        // Some data count longitudes from 0 to 360.
        Some(point) if point.x.abs() > 360.0 || point.y.abs() > 90.0 => bail!(
            BadValue,
            "cannot write CSV: {}, {} in '{:.100}' is no longitude and latitude; name no 'geometry', or use format=jsonl",
            point.x,
            point.y,
            field.as_str()
        ),
        _ => Ok(()),
    }
}

impl Encoder for Places {
    fn write(&mut self, batch: &Batch) -> Result<Vec<u8>> {
        self.bytes += batch.bytes();
        for document in batch.documents() {
            check_degrees(document, &self.field)?;
            self.rows += 1;
            self.note_columns(document, 0);
        }
        if self.bytes > DOCUMENTS_BYTES_MAX || self.rows * self.columns.len() > CELLS_MAX {
            bail!(
                BSONObjectTooLarge,
                "places as CSV are limited to {DOCUMENTS_BYTES_MAX} bytes of documents and {CELLS_MAX} cells; \
                 use format=geojson"
            );
        }
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let file = tempfile::tempfile().and_then(|file| self.file.insert(file).try_clone());
                let failed = |error| Error::new(Code::InternalError, format!("cannot make a temporary file: {error}"));
                self.writer.insert(csv_writer(file.map_err(failed)?, Some(self.field.as_str())))
            }
        };
        batch.documents().try_for_each(|document| writer.write(document)).map_err(csv_error)?;
        Ok(Vec::new())
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.next_piece().map_err(csv_error)
    }
}
