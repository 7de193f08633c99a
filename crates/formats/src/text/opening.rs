//! Where the points of a text cloud start, what parts their cells, and which line names the columns.

use crate::Problem;
use crate::cells::{COLUMNS_MAX, Separator, count, is_comment, is_empty_row, is_units};
use crate::lines::quoted;
use crate::names::field_names;
use crate::notation::is_number;

/// How many lines of titles and comments may stand above the points.
const OPENING_LINES_MAX: usize = 1000;

/// A line that is not blank.
pub(super) struct Line {
    pub number: u64,
    pub text: Vec<u8>,
    pub has_ending: bool,
}

impl Line {
    pub fn problem(&self, reason: String) -> Problem {
        Problem::Line { line: self.number, reason }
    }

    /// Whether it is a comment, or a spreadsheet's empty row.
    pub fn is_idle(&self) -> bool {
        is_comment(&self.text) || is_empty_row(&self.text)
    }
}

pub(super) struct Opening<'a> {
    pub header: Option<(&'a Line, Vec<String>)>,
    pub separator: Separator,
    /// The sample from the first point on, or from the count before it.
    pub body: &'a [Line],
    /// Whether a count stands before the points of each scan.
    pub counted: bool,
    /// The lines above that are left out, other than comments.
    pub titles: Vec<&'a Line>,
}

impl<'a> Opening<'a> {
    /// `named` says that the user has named the columns, so the header need not.
    pub fn find(sample: &'a [Line], named: bool) -> Result<Self, Problem> {
        let top = &sample[..sample.len().min(OPENING_LINES_MAX)];
        let is_all_numbers = |line: &Line| {
            let mut ways = Separator::ALL.iter().map(|separator| separator.cells(&line.text));
            ways.any(|cells| cells.len() >= 3 && cells.iter().all(|cell| is_number(cell)))
        };
        let above_numbers = top.iter().take_while(|line| !is_all_numbers(line));
        // A title can mention X and Y too, so the last such line is the header.
        let mut headers = above_numbers.enumerate().filter_map(|(at, line)| Some((at, header_names(line)?))).peekable();
        let mut found = headers.next();
        while let Some(later) =
            headers.next_if(|(later, _)| !top[..*later].iter().any(|line| separator_of(line, 3).is_some()))
        {
            found = Some(later);
        }
        let (header_at, first, separator, names) = match found {
            Some((at, (separator, names))) => {
                let is_point = |line: &Line| {
                    !line.is_idle() && count(&line.text).is_none() && !is_units(&separator.cells(&line.text))
                };
                let first = (at + 1..sample.len()).find(|&at| is_point(&sample[at])).unwrap_or(sample.len());
                // A header in a comment need not be parted as the points are.
                let fits = sample.get(first).is_none_or(|line| separator.cells(&line.text).len() > 1);
                let separator = if fits { separator } else { separator_of(&sample[first], 2).unwrap_or(separator) };
                (Some(at), first, separator, names)
            }
            None => {
                let (first, separator) = first_point(top, named)?;
                (None, first, separator, Vec::new())
            }
        };
        let is_count = |at: &usize| count(&sample[*at].text).is_some();
        let above = (0..first).rev().filter(|&at| !sample[at].is_idle());
        let count_at = above.take_while(|&at| Some(at) > header_at).take_while(is_count).last();
        let start = count_at.unwrap_or(first);
        let titles = (0..start).filter(|&at| Some(at) != header_at && !sample[at].is_idle());
        Ok(Self {
            header: header_at.map(|at| (&sample[at], names)),
            separator,
            body: &sample[start..],
            counted: count_at.is_some(),
            titles: titles.map(|at| &sample[at]).collect(),
        })
    }
}

/// The cells of a line that names X and Y. Where several separators find them, the one that also finds Z wins.
fn header_names(line: &Line) -> Option<(Separator, Vec<String>)> {
    let text = String::from_utf8_lossy(&line.text);
    let text = text.trim_start_matches([' ', '#', '/', '%']);
    let ways = Separator::ALL.into_iter().filter_map(|separator| {
        let cells = separator
            .cells(text.as_bytes())
            .into_iter()
            .map(|cell| String::from_utf8_lossy(cell).replace("\"\"", "\""));
        // Between blanks, the unit in `X (m)` is a cell of its own.
        let names: Vec<String> =
            cells.filter(|cell| separator != Separator::Blanks || !cell.starts_with(['(', '['])).collect();
        let parted_otherwise = separator == Separator::Blanks && names.iter().any(|name| name.ends_with(','));
        if names.len() > COLUMNS_MAX
            || parted_otherwise
            || names.iter().filter(|name| is_number(name.as_bytes())).count() >= 3
        {
            return None;
        }
        let fields = field_names(&names);
        let has = |name: &str| fields.iter().any(|field| field == name);
        (has("X") && has("Y")).then(|| (!has("Z"), separator, names))
    });
    ways.min_by_key(|way| way.0).map(|(_, separator, names)| (separator, names))
}

/// The separator that finds the most numbers in a line, if it finds `numbers_min`.
fn separator_of(line: &Line, numbers_min: usize) -> Option<Separator> {
    let numbers = |separator: Separator| separator.cells(&line.text).into_iter().filter(|cell| is_number(cell)).count();
    // Decimal commas would make more numbers still, so the comma is tried only when the others fail.
    let (&comma, others) = Separator::ALL.split_last()?;
    let best = others.iter().copied().rev().max_by_key(|&separator| numbers(separator))?;
    [best, comma].into_iter().find(|&separator| !line.is_idle() && numbers(separator) >= numbers_min)
}

/// The first line of a file with no known header that looks like a point.
fn first_point(top: &[Line], named: bool) -> Result<(usize, Separator), Problem> {
    let with_numbers = |least| top.iter().enumerate().find_map(|(at, line)| Some((at, separator_of(line, least)?)));
    let found = with_numbers(3).or_else(|| with_numbers(2).filter(|_| named));
    let (first, separator) = found.ok_or_else(|| {
        let reason = "it is not a LAS, LAZ or PLY file, nor text with coordinates in its header or three numbers on a line; for places, see --coordinates, and for readings --time-field";
        Problem::Unsupported(if top.is_empty() { "the file is empty" } else { reason }.to_owned())
    })?;
    let Some(above) = top[..first].iter().rfind(|line| !line.is_idle()) else { return Ok((first, separator)) };
    let (cells, text) = (separator.cells(&above.text), quoted(&above.text));
    let numbers = cells.iter().filter(|cell| is_number(cell)).count();
    if numbers >= 2 {
        return Err(above.problem(format!("{text} is neither a title nor a whole point")));
    }
    if !named && numbers == 0 && cells.len() == separator.cells(&top[first].text).len() {
        return Err(above.problem(format!(
            "the header {text} names no X and Y; name the columns with --columns, for places --coordinates, or for readings --time-field"
        )));
    }
    Ok((first, separator))
}
