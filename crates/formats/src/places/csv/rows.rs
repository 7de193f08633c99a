//! The rows under a header, each with the number of its first line. A quoted cell may span lines.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::Path;

use super::Heading;
use crate::Problem;
use crate::lines::{Lines, quoted};
use crate::places::{Options, ROW_BYTES_MAX, text_of};

pub(super) struct Rows<'a> {
    heading: &'a Heading,
    lines: Lines<BufReader<Box<dyn Read>>>,
    text: Vec<u8>,
    cells: Vec<Range<usize>>,
}

/// It has a cell for each column.
pub(super) struct Row<'a> {
    text: &'a [u8],
    cells: &'a [Range<usize>],
}

/// The number of a row's first line, and the row or what is wrong with it.
type Numbered<'a> = (u64, Result<Row<'a>, String>);

impl Row<'_> {
    pub fn cell(&self, column: usize) -> &[u8] {
        &self.text[self.cells[column].clone()]
    }
}

impl<'a> Rows<'a> {
    pub fn open(path: &Path, options: &Options, heading: &'a Heading) -> Result<Self, Problem> {
        let input = BufReader::with_capacity(1 << 16, Box::new(text_of(path, options)?) as Box<dyn Read>);
        let lines = Lines::new(input, heading.ending).with_line_bytes_max(ROW_BYTES_MAX);
        Ok(Rows { heading, lines, text: Vec::new(), cells: Vec::new() })
    }

    /// The next row that is not empty.
    pub fn next(&mut self) -> Result<Option<Numbered<'_>>, Problem> {
        let Heading { separator, ref names, .. } = *self.heading;
        while self.lines.advance()? {
            let line = self.lines.number;
            if line <= self.heading.line || self.lines.text() == self.heading.text {
                continue;
            }
            self.text.clear();
            self.text.extend_from_slice(self.lines.text());
            if separator.split(&self.text, &mut self.cells).is_none() {
                self.close_quote()?;
                if separator.split(&self.text, &mut self.cells).is_none() {
                    let reason = "a quote is not closed at the end of its cell".to_owned();
                    // Where the rows after it begin is unknown, so they cannot be loaded without it.
                    return if self.lines.number > line {
                        Err(Problem::Line { line, reason })
                    } else {
                        Ok(Some((line, Err(reason))))
                    };
                }
            }
            let used = self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if used == 0 || self.cells.len() < names.len() && self.text.starts_with(b"# ") {
                continue;
            }
            if self.cells.len() < names.len() || used > names.len() {
                let (found, text) = (if used > names.len() { used } else { self.cells.len() }, quoted(&self.text));
                return Ok(Some((
                    line,
                    Err(format!("{text} has {found} cells, but there are {} columns", names.len())),
                )));
            }
            return Ok(Some((line, Ok(Row { text: &self.text, cells: &self.cells }))));
        }
        Ok(None)
    }

    /// Adds lines for as long as a quoted cell is open.
    fn close_quote(&mut self) -> Result<(), Problem> {
        let (mut is_open, mut last) = (has_odd_quotes(&self.text), self.lines.number);
        while is_open && (self.text.len() as u64) < ROW_BYTES_MAX && self.lines.advance()? {
            self.text.extend((last..self.lines.number).map(|_| b'\n'));
            self.text.extend_from_slice(self.lines.text());
            (is_open, last) = (is_open != has_odd_quotes(self.lines.text()), self.lines.number);
        }
        Ok(())
    }
}

pub(super) fn has_odd_quotes(text: &[u8]) -> bool {
    text.iter().filter(|&&byte| byte == b'"').count() % 2 == 1
}
