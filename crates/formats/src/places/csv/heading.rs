//! What the first lines of a table say: which is its header, what parts its cells, and how it writes numbers.

use std::io::Read;
use std::path::Path;

use super::rows::has_odd_quotes;
use crate::Problem;
use crate::cells::{COLUMNS_MAX, Separator, is_empty_row, is_units};
use crate::lines::{Lines, quoted};
use crate::names::position_of;
use crate::notation::{Notation, is_number};
use crate::places::coordinates::{Coordinates, coordinate};
use crate::places::{Options, text_of};

const SAMPLE_BYTES: u64 = 1 << 20;
/// How far down the header may stand, and how many rows show the notation.
const SAMPLE_LINES_MAX: usize = 200;
/// The comma is last because it may be a decimal mark.
const SEPARATORS: [Separator; 4] =
    [Separator::Byte(b'\t'), Separator::Byte(b';'), Separator::Byte(b'|'), Separator::Byte(b',')];

pub(super) struct Heading {
    pub names: Vec<String>,
    pub coordinates: Coordinates,
    pub separator: Separator,
    pub notation: Notation,
    pub ending: u8,
    /// The number of the header's last line and its text, or 0 and nothing.
    pub line: u64,
    pub text: Vec<u8>,
    /// The first line above it that is not empty.
    pub title: Option<String>,
}

impl Heading {
    /// `None` if no line names the coordinates, or for readings their time.
    pub fn find(path: &Path, options: &Options, is_projected: bool) -> Result<Option<Heading>, Problem> {
        let mut start = Vec::new();
        text_of(path, options)?.take(SAMPLE_BYTES).read_to_end(&mut start)?;
        let ending = if start.contains(&b'\n') { b'\n' } else { b'\r' };
        let (mut lines, mut sample) =
            (Lines::new(&start[..], ending).with_line_bytes_max(SAMPLE_BYTES + 1), Vec::new());
        while sample.len() < SAMPLE_LINES_MAX && lines.advance()? {
            sample.push((lines.number, lines.text().to_vec()));
        }
        let mut sample = joined(&sample);
        sample.retain(|(_, text)| !is_empty_row(text));
        let mut best: Option<(usize, Heading)> = None;
        for (at, (line, text)) in sample.iter().enumerate() {
            for separator in SEPARATORS {
                let Some(names) = names_in(text, separator, options) else { continue };
                let mut times = options.readings.iter().flat_map(|readings| &readings.time_columns);
                if !times.all(|time| position_of(&names, time).is_some()) {
                    continue;
                }
                let coordinates = match &options.coordinates {
                    Some(given) => Coordinates::named(&names, given),
                    None => Coordinates::find(&names, is_projected)
                        .map_err(|reason| Problem::Line { line: *line, reason })?,
                };
                let coordinates = match coordinates {
                    _ if options.readings.is_none() || options.coordinates.is_some() => coordinates,
                    // Among readings, X and Y are as likely to be displacements.
                    Some(Coordinates::Planar(_)) if !is_projected => Some(Coordinates::Absent),
                    found => found.or(Some(Coordinates::Absent)),
                };
                let Some(coordinates) = coordinates else { continue };
                let is_header = options.columns.is_none();
                let below = sample[at + usize::from(is_header)..].iter().map(|(_, text)| separator.cells(text));
                let rows: Vec<_> = below.filter(|cells| cells.len() >= names.len()).collect();
                // pandas and R leave the first column, of the rows' labels, without a name.
                let filled = 1 + names.iter().skip(1).filter(|name| !name.is_empty()).count();
                let fitting =
                    rows.iter().filter(|cells| cells[names.len()..].iter().all(|cell| cell.is_empty())).count();
                // A title can mention coordinates too, but it has fewer cells than the rows below it.
                let fit = filled * (fitting + 1);
                if best.as_ref().is_none_or(|(best, _)| fit > *best) {
                    let notation = notation(&rows, coordinates, separator);
                    let title = sample[..at].first().map(|(line, text)| format!("line {line}, {},", quoted(text)));
                    let units = sample.get(at + 1).filter(|(_, text)| is_units_row(&separator.cells(text)));
                    let last = units.map_or(*line, |(line, _)| *line);
                    let (line, text) = if is_header { (last, text.clone()) } else { (0, Vec::new()) };
                    best = Some((fit, Heading { names, coordinates, separator, notation, ending, line, text, title }));
                }
            }
            let is_row =
                SEPARATORS.iter().any(|way| way.cells(text).into_iter().filter(|cell| is_number(cell)).count() > 1);
            if best.is_some() && is_row || options.columns.is_some() {
                break;
            }
        }
        match best {
            Some((_, heading)) if str::from_utf8(&heading.text).is_err() => {
                let reason = "the header is not UTF-8; name the file's encoding, as in --encoding 1252".to_owned();
                Err(Problem::Line { line: heading.line, reason })
            }
            best => Ok(best.map(|(_, heading)| heading)),
        }
    }
}

/// Makes one of the lines that a quoted cell spans, with the number of the last.
fn joined(mut lines: &[(u64, Vec<u8>)]) -> Vec<(u64, Vec<u8>)> {
    let mut rows = Vec::new();
    while let [(_, first), later @ ..] = lines {
        let is_open = has_odd_quotes(first) && SEPARATORS.iter().any(|way| way.cells(first).is_empty());
        let end = is_open.then(|| later.iter().position(|(_, text)| has_odd_quotes(text))).flatten();
        let row;
        (row, lines) = lines.split_at(end.map_or(1, |end| end + 2));
        rows.push((row[row.len() - 1].0, Vec::from_iter(row.iter().map(|(_, text)| &text[..])).join(&b' ')));
    }
    rows
}

/// A row of a place that has a dash for its position also has a name, which is longer than a unit.
fn is_units_row(cells: &[&[u8]]) -> bool {
    is_units(cells) && cells.iter().all(|cell| cell.len() < 2 || cell.starts_with(b"[") || is_units(&[cell]))
}

fn names_in(line: &[u8], separator: Separator, options: &Options) -> Option<Vec<String>> {
    if options.columns.is_some() {
        return options.columns.clone();
    }
    let mut cells = separator.cells(line.strip_prefix(b"#").filter(|rest| !rest.starts_with(b",")).unwrap_or(line));
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    let names = cells.iter().map(|cell| String::from_utf8_lossy(cell).replace("\"\"", "\""));
    (1..=COLUMNS_MAX).contains(&cells.len()).then(|| names.collect())
}

/// The plainest that reads the most coordinates. The other cells decide where those leave it open.
fn notation(rows: &[Vec<&[u8]>], coordinates: Coordinates, separator: Separator) -> Notation {
    let pair = if let [_, _] = coordinates.columns() { coordinates.columns() } else { &[] };
    let read = |notation: &Notation| {
        let cells = rows.iter().flat_map(|cells| pair.iter().enumerate().map(|(axis, &at)| (axis, cells[at])));
        let coordinates = cells.filter(|&(axis, cell)| coordinate(cell, axis, *notation).is_some()).count();
        let is_possible = notation.decimal_mark == b'.' || separator != Separator::Byte(b',');
        let others =
            rows.iter().flatten().filter(|cell| is_possible && !notation.grouped && notation.number(cell).is_some());
        (coordinates, others.count())
    };
    Notation::ALL.into_iter().rev().max_by_key(read).unwrap_or(Notation::POINT)
}
