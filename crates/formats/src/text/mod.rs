//! Text clouds (XYZ, CSV, PTS and the like): a point on each line.
//!
//! The first lines settle how the file is written, and every later line must keep to that or is named in an error.
//! A quoted cell cannot span lines.

mod dialect;
mod field;
mod opening;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::ops::Range;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use stipple_document::columns::{Column, Columns};

use crate::cells::{count, is_comment};
use dialect::{Dialect, decimals};
use field::{Field, Kind};
use opening::Line;

use crate::Problem;
use crate::lines::{Lines, quoted};
use crate::names::{POSITION, position_first};
use crate::reader::Reader;

const SAMPLE_BYTES: usize = 1 << 20;
pub(crate) const WINDOW_BYTES_MAX: usize = 64 << 20;
/// How often a window's size is looked at.
const STRIDE_ROWS: usize = 32;

/// `columns` names the columns in order, in place of any header.
pub(crate) fn open(path: &Path, columns: Option<&[String]>) -> Result<impl Reader + use<>, Problem> {
    let file = File::open(path)?;
    let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file.try_clone()?);
    let mut start = Vec::new();
    input.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut start)?;
    if start[..start.len().min(256)].contains(&0) {
        return Err(Problem::Unsupported("it is not a LAS, LAZ, PLY or text file, nor a .shp or a .zip".to_owned()));
    }
    let bytes_per_byte = if (&file).stream_position()? > start.len() as u64 * 3 / 2 { 2 } else { 1 };
    let ending = if start.contains(&b'\n') { b'\n' } else { b'\r' };
    let (mut lines, mut sample) = (Lines::new(&start[..], ending), Vec::new());
    while lines.advance()? && (lines.has_ending() || start.len() < SAMPLE_BYTES) {
        sample.push(Line { number: lines.number, text: lines.text().to_vec(), has_ending: lines.has_ending() });
    }
    let is_pts = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pts"));
    let dialect = Dialect::of(&sample, is_pts, columns)?;
    let lines = Lines::new(BufReader::with_capacity(1 << 16, Cursor::new(start).chain(input)), ending);
    Ok(TextReader { bytes_per_byte, lines, dialect, cells: Vec::new(), points: 0, scan: None })
}

struct TextReader<R> {
    /// Bytes of the file for each byte of its text, which is two for UTF-16.
    bytes_per_byte: u64,
    lines: Lines<R>,
    dialect: Dialect,
    cells: Vec<Range<usize>>,
    points: u64,
    scan: Option<Scan>,
}

/// The points that follow one count.
struct Scan {
    line: u64,
    declared: u64,
    points_before: u64,
}

impl<R: BufRead> TextReader<R> {
    /// Adds the current line's point to the fields, if it holds one.
    fn take_line(&mut self) -> Result<bool, Problem> {
        let Dialect { separator, notation, ref mut fields, ref header, .. } = self.dialect;
        let text = self.lines.text();
        if self.lines.number < self.dialect.first_line || is_comment(text) || header.as_deref() == Some(text) {
            return Ok(false);
        }
        let problem = |reason: String| self.lines.problem(reason);
        separator
            .split(text, &mut self.cells)
            .ok_or_else(|| problem("a quote is not closed at the end of its cell".to_owned()))?;
        let used = self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if used == 0 {
            return Ok(false);
        }
        if used == 1
            && self.dialect.counted
            && self.lines.has_ending()
            && let Some(declared) = count(text)
        {
            self.end_scan()?;
            self.scan = Some(Scan { line: self.lines.number, declared, points_before: self.points });
            return Ok(false);
        }
        let cell = |column: usize| self.cells.get(column).map_or(&[][..], |cell| &text[cell.clone()]);
        let is_short = fields.iter().skip(self.cells.len()).any(|field| field.kind != Kind::Text);
        let is_cut = !self.lines.has_ending()
            && (is_short
                || self.dialect.last_decimals.is_some_and(|usual| decimals(cell(used - 1), notation) < Some(usual)));
        if is_cut {
            self.end_scan()?;
            return Err(self.lines.problem("the file is cut short in the middle of this line".to_owned()));
        }
        if is_short || used > fields.len() {
            let found = if is_short { self.cells.len() } else { used };
            let text = quoted(text);
            return Err(problem(format!("{text} has {found} cells, but there are {} columns", fields.len())));
        }
        for (column, field) in fields.iter_mut().enumerate() {
            field.push(cell(column), notation).ok_or_else(|| problem(field.refusal(cell(column), notation)))?;
        }
        self.points += 1;
        Ok(true)
    }

    fn end_scan(&self) -> Result<(), Problem> {
        let Some(Scan { line, declared, points_before }) = self.scan else { return Ok(()) };
        let present = self.points - points_before;
        match present == declared {
            true => Ok(()),
            false => Err(Problem::Line { line, reason: format!("it counts {declared} points, but {present} follow") }),
        }
    }
}

impl<R: BufRead + Send> Reader for TextReader<R> {
    fn read(&mut self, rows_max: usize) -> Result<Option<Columns>, Problem> {
        let (mut rows, mut text_bytes) = (0, 0);
        let has_text = self.dialect.fields.iter().any(|field| field.kind == Kind::Text);
        while rows < rows_max {
            if !self.lines.advance()? {
                self.end_scan()?;
                break;
            }
            if self.take_line()? {
                rows += 1;
                text_bytes += if has_text { self.lines.text().len() } else { 0 };
                let row_bytes = || self.dialect.fields.iter().map(Field::row_bytes).sum::<usize>();
                if rows % STRIDE_ROWS == 0 && rows * row_bytes() + text_bytes > WINDOW_BYTES_MAX {
                    break;
                }
            }
        }
        let mut fields: Vec<_> = self.dialect.fields.iter_mut().filter_map(Field::take).collect();
        if !fields.iter().any(|(name, _)| name == POSITION[2]) {
            fields.push((POSITION[2].to_owned(), Column::Double(vec![0.0; rows])));
        }
        Ok((rows > 0).then(|| position_first(fields)))
    }

    /// A count covers one scan, and more may follow.
    fn point_count(&self) -> Option<u64> {
        None
    }

    fn bytes_read(&self) -> u64 {
        self.lines.bytes * self.bytes_per_byte
    }

    fn notices(&self) -> Vec<String> {
        self.dialect.notices.clone()
    }
}
