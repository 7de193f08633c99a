//! CSV in UTF-8 with a header line, quoted as RFC 4180 has it.
//!
//! Stored text never becomes a formula: where a spreadsheet would run it, it gains an apostrophe in front.

use std::io::{self, Write};

use csv::ByteRecord;
use stipple_document::columns::Columns;

use super::{Cell, TableSchema, TableWriter, write_cell};

const BUFFER_BYTES: usize = 256 << 10;

/// Writes the header. A schema with no columns gives an empty file.
pub fn csv_writer<W: Write + Send + 'static>(out: W, schema: &TableSchema) -> io::Result<Box<dyn TableWriter>> {
    let mut out = csv::WriterBuilder::new().buffer_capacity(BUFFER_BYTES).from_writer(out);
    let mut header = ByteRecord::new();
    for name in schema.names()? {
        let mut name = name.to_owned();
        disarm(&mut name);
        header.push_field(name.as_bytes());
    }
    write_line(&mut out, &header)?;
    Ok(Box::new(CsvWriter { out, schema: schema.clone() }))
}

struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    schema: TableSchema,
}

impl<W: Write + Send> TableWriter for CsvWriter<W> {
    fn write(&mut self, batch: &Columns) -> io::Result<()> {
        let columns = self.schema.align(batch)?;
        let (mut line, mut text) = (ByteRecord::new(), String::new());
        for row in 0..batch.rows() {
            line.clear();
            for &column in &columns {
                if write_cell(column, row, &mut text) == Cell::Text {
                    disarm(&mut text);
                }
                line.push_field(text.as_bytes());
            }
            write_line(&mut self.out, &line)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.out.flush()
    }
}

fn write_line(out: &mut csv::Writer<impl Write>, line: &ByteRecord) -> io::Result<()> {
    if line.is_empty() {
        return Ok(());
    }
    // The library's own conversion hides the kind, by which a caller knows a closed pipe.
    out.write_byte_record(line).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => unreachable!("lines of one length can always be written: {other:?}"),
    })
}

/// Text that already has apostrophes before a formula gains one too, so that a reader can take it off again.
pub(crate) fn disarm(text: &mut String) {
    if is_formula(text) {
        text.insert(0, '\'');
    }
}

/// The text as it was before [`disarm`].
pub(crate) fn rearmed(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

fn is_formula(text: &str) -> bool {
    let rest = text.trim_start_matches('\'');
    rest.starts_with(['\t', '\r', '\n']) || rest.trim_start().starts_with(['=', '+', '-', '@'])
}
