//! Documents as the rows of one table, whose columns are known only after the last. The rows are set aside until then.

use std::collections::HashMap;
use std::io;

use stipple_document::{Doc, Kind, Value, Writer};

use crate::json::{Dialect, Relaxed, date_text};
use crate::places::spool::{Replay, Spool};
use crate::table::{COLUMNS_MAX, Cell, disarm, too_many_columns, write_value};

const DAY_MILLISECONDS: i64 = 86_400_000;

/// The narrowest kind of column that holds some values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Nothing,
    Booleans,
    Integers,
    Numbers,
    /// Dates at midnight in UTC.
    Days,
    Text,
}

pub(super) struct Heading {
    /// A dotted path.
    pub name: String,
    pub holds: Holds,
    /// Of the longest cell.
    pub bytes: usize,
}

pub(super) struct Flat {
    headings: Vec<Heading>,
    positions: HashMap<String, usize>,
    spool: Spool,
    pub rows: u64,
}

pub(super) struct Cells {
    replay: Replay,
    row: Vec<String>,
}

impl Flat {
    pub fn new() -> Self {
        Flat { headings: Vec::new(), positions: HashMap::new(), spool: Spool::new(), rows: 0 }
    }

    /// A document inside it is spread over columns, and an array is one cell of JSON.
    pub fn push(&mut self, document: Doc) -> io::Result<()> {
        let mut cells = Writer::new();
        self.spread("", document, &mut Vec::new(), &mut cells)?;
        self.rows += 1;
        self.spool.push(self.rows, cells.finish().as_doc())
    }

    fn spread(&mut self, prefix: &str, document: Doc, filled: &mut Vec<bool>, cells: &mut Writer) -> io::Result<()> {
        for (name, value) in document.fields() {
            let mut path = format!("{prefix}{name}");
            if let Some(inner) = value.as_doc().filter(|inner| !inner.is_empty()) {
                self.spread(&format!("{path}."), inner, filled, cells)?;
                continue;
            }
            // A name may itself hold a dot, or come twice.
            while self.positions.get(&path).is_some_and(|&position| filled.get(position) == Some(&true)) {
                path.push('_');
            }
            let position = self.position(path)?;
            filled.resize(self.headings.len(), false);
            filled[position] = true;
            let (mut text, given) = (String::new(), Relaxed.bson_of(value)?);
            let holds = holds(value);
            if write_value(Some(given), &mut text) == Cell::Text {
                disarm(&mut text);
            }
            let heading = &mut self.headings[position];
            heading.bytes = heading.bytes.max(text.len());
            heading.holds = match (heading.holds, holds) {
                (known, Holds::Nothing) | (Holds::Nothing, known) => known,
                (known, found) if known == found => known,
                (Holds::Integers | Holds::Numbers, Holds::Integers | Holds::Numbers) => Holds::Numbers,
                _ => Holds::Text,
            };
            cells.push(position as i32).push(text);
        }
        Ok(())
    }

    fn position(&mut self, name: String) -> io::Result<usize> {
        let position = *self.positions.entry(name.clone()).or_insert(self.headings.len());
        if position == COLUMNS_MAX {
            return Err(too_many_columns());
        } else if position == self.headings.len() {
            self.headings.push(Heading { name, holds: Holds::Nothing, bytes: 0 });
        }
        Ok(position)
    }

    pub fn finish(self) -> io::Result<(Vec<Heading>, Cells)> {
        let row = vec![String::new(); self.headings.len()];
        Ok((self.headings, Cells { replay: self.spool.replay()?, row }))
    }
}

fn holds(value: Value) -> Holds {
    let is_day = |date: i64| date % DAY_MILLISECONDS == 0 && date_text(date).is_some();
    match value.kind {
        Kind::Null => Holds::Nothing,
        Kind::Bool => Holds::Booleans,
        Kind::Int32 | Kind::Int64 => Holds::Integers,
        Kind::Double if value.to_f64().is_some_and(f64::is_finite) => Holds::Numbers,
        Kind::Date if value.as_date().is_some_and(is_day) => Holds::Days,
        _ => Holds::Text,
    }
}

impl Cells {
    /// A cell for each column, safe to show in a spreadsheet.
    pub fn next(&mut self) -> io::Result<Option<&[String]>> {
        let Some((_, cells)) = self.replay.next()? else { return Ok(None) };
        self.row.iter_mut().for_each(String::clear);
        let mut values = cells.values();
        while let Some((position, text)) =
            values.next().and_then(Value::to_i64).zip(values.next().and_then(Value::as_str))
        {
            self.row[position as usize].push_str(text);
        }
        Ok(Some(&self.row))
    }
}
