//! The points of a file of any format, in the file's order and in pieces of bounded size.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use stipple_document::columns::Columns;

use crate::las::{LasFile, Layout};
use crate::names::POSITION;
use crate::reader::Reader;
use crate::{Problem, order, ply, rows, text};

/// The size of a window fixes the order of the points, and so is part of what their ids are made from.
pub(crate) const WINDOW_RECORD_BYTES_MAX: usize = 40 << 20;
pub(crate) const WINDOW_ROWS_MAX: usize = order::ROWS_MAX;

pub(crate) enum Input {
    Las(Box<LasFile>),
    Table { format: &'static str, reader: Box<dyn Reader> },
}

/// At least one point.
pub(crate) enum Points {
    Records(Arc<Layout>, Vec<u8>),
    Table(Columns),
}

impl Input {
    /// The first bytes tell the format, and a file with no signature is text.
    pub fn open(path: &Path, columns: Option<&[String]>, notices: &mut Vec<String>) -> Result<Self, Problem> {
        if !path.metadata()?.is_file() {
            return Err(Problem::Unsupported("it is not a regular file, and a load must read it twice".to_owned()));
        }
        let mut start = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut start)?;
        let is_named = |name: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name));
        Ok(match start.as_slice() {
            b"ply\n" | b"ply\r" => Input::Table { format: "PLY", reader: Box::new(ply::open(path)?) },
            start if start == b"LASF" || is_named("las") || is_named("laz") => {
                Input::Las(Box::new(LasFile::open(path, notices)?))
            }
            _ if is_named("ply") => return Err(Problem::Unsupported("not a PLY file".to_owned())),
            _ => Input::Table { format: "text", reader: Box::new(text::open(path, columns)?) },
        })
    }

    pub fn next_window(&mut self) -> Result<Option<Points>, Problem> {
        match self {
            Input::Las(file) => {
                let rows_max = WINDOW_ROWS_MAX.min(WINDOW_RECORD_BYTES_MAX / file.header.record_bytes);
                Ok(file.records.read(rows_max)?.map(|records| Points::Records(file.layout.clone(), records)))
            }
            Input::Table { reader, .. } => Ok(reader.read(WINDOW_ROWS_MAX)?.map(Points::Table)),
        }
    }
}

impl Points {
    pub fn positions(&self) -> [Vec<f64>; 3] {
        match self {
            Points::Records(layout, records) => layout.positions(records),
            Points::Table(table) => POSITION.map(|name| {
                table.get(name).and_then(|column| column.to_doubles()).expect("a point has a position").into_owned()
            }),
        }
    }

    pub fn into_columns(self) -> Columns {
        match self {
            Points::Records(layout, records) => layout.decode(&records, Columns::default()),
            Points::Table(table) => table,
        }
    }

    /// Appends a column per field to `columns`, with these rows in this order.
    pub fn take(&self, order: &[u32], columns: Columns) -> Columns {
        match self {
            Points::Records(layout, records) => layout.decode_rows(records, order, columns),
            Points::Table(table) => {
                table.iter().fold(columns, |columns, (name, column)| columns.with(name, rows::take(column, order)))
            }
        }
    }
}
