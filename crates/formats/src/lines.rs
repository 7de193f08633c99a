//! Numbered lines of bounded length.

use std::io::{BufRead, Read};

use crate::Problem;

const LINE_BYTES_MAX: u64 = 1 << 20;

pub(crate) struct Lines<R> {
    pub input: R,
    ending: u8,
    line_bytes_max: u64,
    line: Vec<u8>,
    pub number: u64,
    /// The length of the lines so far.
    pub bytes: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R, ending: u8) -> Self {
        Self { input, ending, line_bytes_max: LINE_BYTES_MAX, line: Vec::new(), number: 0, bytes: 0 }
    }

    pub fn with_line_bytes_max(self, line_bytes_max: u64) -> Self {
        Self { line_bytes_max, ..self }
    }

    /// Moves to the next line that is not blank, if there is one.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        loop {
            self.line.clear();
            let length = self.input.by_ref().take(self.line_bytes_max).read_until(self.ending, &mut self.line)?;
            if length == 0 {
                return Ok(false);
            }
            self.number += 1;
            self.bytes += length as u64;
            if length as u64 == self.line_bytes_max {
                return Err(self.problem(format!("it is over {length} bytes long")));
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }

    /// The line without its ending. Tabs at either end may part empty cells, so they stay.
    pub fn text(&self) -> &[u8] {
        let text = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        text.strip_suffix(b"\r").unwrap_or(text)
    }

    /// Only the last line of a file can lack its ending.
    pub fn has_ending(&self) -> bool {
        self.line.last() == Some(&self.ending)
    }

    pub fn problem(&self, reason: String) -> Problem {
        Problem::Line { line: self.number, reason }
    }
}

/// The start of a value from a file, for a message.
pub(crate) fn quoted(text: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(text).chars().take(60).collect::<String>())
}
