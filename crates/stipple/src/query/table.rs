//! Aligned columns for a terminal, printed a page at a time.
//!
//! Nothing is cut short, and no stored character reaches the terminal as a control. The heading is printed again when a
//! later page needs more columns or wider ones.

use std::io::{self, Write};

use stipple_client::{Column, Columns};
use stipple_formats::table::{Cell, TableSchema, write_cell};
use unicode_width::UnicodeWidthStr;

use crate::output::{is_unprintable, printable};

/// A wider cell pushes the rest of its own line aside, so that one long text does not pad every line.
const PADDED_WIDTH_MAX: usize = 40;
const GAP: &str = "  ";

pub struct Table<W> {
    out: W,
    /// As they were last printed.
    headings: Vec<Heading>,
}

#[derive(Clone, PartialEq)]
struct Heading {
    name: String,
    width: usize,
    /// Such a column is aligned on the left.
    has_text: bool,
}

impl<W: Write> Table<W> {
    pub fn new(out: W) -> Self {
        Self { out, headings: Vec::new() }
    }

    /// `schema` has room for the page.
    pub fn print(&mut self, schema: &TableSchema, page: &[Columns]) -> io::Result<()> {
        let headings = self.measure(schema, page)?;
        if headings != self.headings {
            if !self.headings.is_empty() {
                writeln!(self.out)?;
            }
            self.headings = headings.clone();
            self.print_line(|position, text| text.clone_from(&headings[position].name))?;
            self.print_line(|position, text| *text = "-".repeat(headings[position].width))?;
        }
        for batch in page {
            let columns = schema.align(batch)?;
            for row in 0..batch.rows() {
                self.print_line(|position, text| _ = show(columns[position], row, text))?;
            }
        }
        self.out.flush()
    }

    fn measure(&self, schema: &TableSchema, page: &[Columns]) -> io::Result<Vec<Heading>> {
        let heading = |(position, name): (usize, &str)| {
            let name = printable(name);
            let printed = self.headings.get(position).filter(|heading| heading.name == name).cloned();
            printed.unwrap_or(Heading { width: name.width().min(PADDED_WIDTH_MAX), name, has_text: false })
        };
        let mut headings: Vec<_> = schema.names()?.into_iter().enumerate().map(heading).collect();
        let mut text = String::new();
        for batch in page {
            for (heading, column) in headings.iter_mut().zip(schema.align(batch)?).filter(|pair| pair.1.is_some()) {
                for row in 0..batch.rows() {
                    heading.has_text |= show(column, row, &mut text) == Cell::Text;
                    heading.width = heading.width.max(text.width().min(PADDED_WIDTH_MAX));
                }
            }
        }
        Ok(headings)
    }

    fn print_line(&mut self, mut cell: impl FnMut(usize, &mut String)) -> io::Result<()> {
        let (mut line, mut text) = (String::new(), String::new());
        let mut end = 0;
        for (position, heading) in self.headings.iter().enumerate() {
            cell(position, &mut text);
            let padding = heading.width.saturating_sub(text.width());
            let (before, after) = if heading.has_text { (0, padding) } else { (padding, 0) };
            line.extend(std::iter::repeat_n(' ', before));
            line.push_str(&text);
            if !text.is_empty() {
                end = line.len();
            }
            line.extend(std::iter::repeat_n(' ', after));
            line.push_str(GAP);
        }
        writeln!(self.out, "{}", &line[..end])
    }
}

fn show(column: Option<&Column>, row: usize, text: &mut String) -> Cell {
    let cell = write_cell(column, row, text);
    match cell {
        Cell::Null => text.push_str("null"),
        Cell::Text if text.contains(is_unprintable) => *text = printable(text),
        _ => {}
    }
    cell
}
