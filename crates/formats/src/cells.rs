//! A line of a table as cells, and the cells and lines that hold no data.

use std::ops::Range;

use crate::notation::is_number;

pub(super) const COLUMNS_MAX: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Separator {
    /// In the order of trial. The comma is last because it may be a decimal mark.
    pub const ALL: [Separator; 5] =
        [Self::Byte(b'\t'), Self::Byte(b';'), Self::Byte(b'|'), Self::Blanks, Self::Byte(b',')];

    /// Finds each cell, without the blanks and quotes around it. Fails if a quote is not closed where its cell ends.
    pub fn split(self, line: &[u8], cells: &mut Vec<Range<usize>>) -> Option<()> {
        let is_blank = |byte: u8| byte == b' ' || byte == b'\t';
        match self {
            Separator::Byte(mark) => split(line, cells, |byte| byte == mark, |byte| is_blank(byte) && byte != mark),
            Separator::Blanks => split(line.trim_ascii_end(), cells, is_blank, is_blank),
        }
    }

    pub fn cells(self, line: &[u8]) -> Vec<&[u8]> {
        let mut cells = Vec::new();
        self.split(line, &mut cells).map_or(Vec::new(), |()| cells.into_iter().map(|cell| &line[cell]).collect())
    }
}

#[inline]
fn split(
    line: &[u8],
    cells: &mut Vec<Range<usize>>,
    is_separator: impl Fn(u8) -> bool,
    is_padding: impl Fn(u8) -> bool,
) -> Option<()> {
    let seek =
        |from: usize, test: &dyn Fn(u8) -> bool| from + line[from..].iter().take_while(|&&byte| test(byte)).count();
    cells.clear();
    let mut at = 0;
    while at <= line.len() {
        while at < line.len() && is_padding(line[at]) {
            at += 1;
        }
        let start = at;
        if line.get(start) == Some(&b'"') {
            // A doubled quote closes the text and opens it again.
            while line.get(at) == Some(&b'"') {
                at = seek(at + 1, &|byte| byte != b'"') + 1;
            }
            let inside = line.get(start + 1..at)?.len() - 1;
            let blanks = inside - line[start + 1..at - 1].trim_ascii_start().len();
            cells.push(start + 1 + blanks..start + 1 + blanks + line[start + 1..at - 1].trim_ascii().len());
            at = seek(at, &|byte| is_padding(byte) && !is_separator(byte));
            line.get(at).is_none_or(|&byte| is_separator(byte)).then_some(())?;
        } else {
            while at < line.len() && !is_separator(line[at]) {
                at += 1;
            }
            cells.push(start..start + line[start..at].trim_ascii_end().len());
        }
        at += 1;
    }
    Some(())
}

/// Whether the cell says that a number is not known.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    ["", "-", "na", "n/a", "#n/a", "null", "none"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether it is a spreadsheet's empty row, under any separator.
pub(super) fn is_empty_row(line: &[u8]) -> bool {
    line.iter().all(|byte| b" \t,;|\"".contains(byte))
}

/// A spreadsheet's error, such as `#REF!`, or a point's name, such as `#12`, does not start one.
pub(super) fn is_comment(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    let Some(rest) = line.strip_prefix(b"#") else { return line.starts_with(b"//") };
    let is_error = ["DIV/0!", "N/A", "NAME?", "NULL!", "NUM!", "REF!", "VALUE!"]
        .iter()
        .any(|error| rest.starts_with(error.as_bytes()));
    !is_error && !rest.first().is_some_and(u8::is_ascii_digit)
}

/// The number on a line that holds one whole number and nothing else.
pub(super) fn count(line: &[u8]) -> Option<u64> {
    str::from_utf8(line).ok()?.trim_matches([' ', '\t', ',', ';']).parse().ok()
}

/// Whether a row under a header gives the columns' units.
pub(super) fn is_units(cells: &[&[u8]]) -> bool {
    const UNITS: [&str; 9] = ["m", "mm", "ft", "usft", "feet", "metres", "meters", "deg", "degrees"];
    let is_unit =
        |cell: &&[u8]| UNITS.contains(&String::from_utf8_lossy(cell).to_lowercase().trim_matches(['(', ')', '[', ']']));
    cells.iter().any(|cell| is_unit(cell) || *cell == b"-") && !cells.iter().any(|cell| is_number(cell))
}
