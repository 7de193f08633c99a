//! A line as cells, and a cell as a number.

use std::ops::Range;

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

/// How a file writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Notation {
    pub decimal_mark: u8,
    /// Whether thousands may be set apart, by the other mark, a space or an apostrophe.
    pub grouped: bool,
}

/// Up to this many digits make a whole number that a double holds exactly.
pub(super) const EXACT_DIGITS_MAX: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS_MAX + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

impl Notation {
    pub const POINT: Notation = Notation { decimal_mark: b'.', grouped: false };
    /// From the plainest to the least plain.
    pub(super) const ALL: [Notation; 4] = [
        Notation::POINT,
        Notation { decimal_mark: b',', grouped: false },
        Notation { decimal_mark: b'.', grouped: true },
        Notation { decimal_mark: b',', grouped: true },
    ];

    /// The double nearest to the cell's number.
    #[inline]
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        self.short_decimal(cell).or_else(|| self.plain(cell)?.parse().ok())
    }

    /// The digits and the power of ten are both exact, so their quotient is rounded correctly.
    #[inline]
    fn short_decimal(self, cell: &[u8]) -> Option<f64> {
        let (sign, digits) = cell.strip_prefix(b"-").map_or((1.0, cell), |digits| (-1.0, digits));
        if digits.len() > EXACT_DIGITS_MAX || !digits.last()?.is_ascii_digit() {
            return None;
        }
        let (mut whole, mut decimals) = (0i64, 0);
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => whole = whole * 10 + i64::from(byte - b'0'),
                _ if byte == self.decimal_mark && decimals == 0 => decimals = digits.len() - at - 1,
                _ => return None,
            }
        }
        Some(sign * whole as f64 / POWERS_OF_TEN[decimals])
    }

    /// The cell as Rust spells a number.
    pub(super) fn plain(self, cell: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
        let text = str::from_utf8(cell).ok()?;
        if self == Notation::POINT && text.is_ascii() {
            return Some(text.into());
        }
        let text = text.replace('\u{2212}', "-");
        let (mark, other) = if self.decimal_mark == b'.' { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = text.split_once(mark).map_or((&text[..], None), |(whole, rest)| (whole, Some(rest)));
        let gap = [' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'].into_iter().find(|&gap| whole.contains(gap));
        let groups: Vec<&str> = whole.split(gap.unwrap_or(other)).collect();
        let first = groups[0].trim_start_matches(['-', '+']);
        let in_threes = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        // A comma at the end parts two cells.
        if (groups.len() > 1 && !(self.grouped && in_threes)) || text.ends_with(',') {
            return None;
        }
        Some(fraction.map_or(groups.concat(), |fraction| format!("{}.{fraction}", groups.concat())).into())
    }
}

/// Whether the cell is a number in any notation.
pub(super) fn is_number(cell: &[u8]) -> bool {
    Notation::ALL.iter().any(|notation| notation.number(cell).is_some())
}

/// Whether the cell says that a number is not known.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    ["", "-", "na", "n/a", "#n/a", "null", "none"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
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
