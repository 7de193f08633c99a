//! The columns of a table of readings that become a time series' time and meta fields.

use std::borrow::Cow;

use stipple_document::{ValueBuf, Writer};

use super::dates::Dates;
use super::heading::Heading;
use super::kinds::Column;
use super::rows::Row;
use crate::Problem;
use crate::lines::quoted;
use crate::names::position_of;
use crate::notation::Notation;
use crate::places::Options;

#[derive(Clone, Debug, Default)]
pub struct Readings {
    pub time_field: String,
    /// One, or that of the date and that of the time of day.
    pub time_columns: Vec<String>,
    pub meta_field: Option<String>,
    /// One is the meta field's value, and several are its fields. With none, it is the column of its own name, or those
    /// named like `meta.site`.
    pub meta_columns: Vec<String>,
}

pub(super) struct Leading<'a> {
    readings: &'a Readings,
    times: Vec<usize>,
    metas: Vec<usize>,
    is_nested: bool,
    dates: Dates,
    notation: Notation,
}

impl<'a> Leading<'a> {
    /// Gives the meta columns the names that they have in a document.
    pub fn new(
        readings: &'a Readings,
        heading: &Heading,
        options: &Options,
        columns: &mut [Column],
    ) -> Result<Leading<'a>, Problem> {
        let find = |given: &[String]| {
            let missing = |name| Problem::Unsupported(format!("it has no column {name:?}"));
            let each = given.iter().map(|name| position_of(&heading.names, name).ok_or_else(|| missing(name)));
            each.collect::<Result<Vec<usize>, Problem>>()
        };
        let (times, mut metas) = (find(&readings.time_columns)?, find(&readings.meta_columns)?);
        let mut is_nested = metas.len() > 1;
        if let Some(field) = &readings.meta_field {
            let prefix = format!("{field}.");
            if metas.is_empty() {
                metas.extend((0..columns.len()).filter(|&at| heading.names[at].starts_with(&prefix)));
                metas.iter().for_each(|&at| columns[at].name = heading.names[at][prefix.len()..].replace('.', "_"));
                is_nested = !metas.is_empty();
            }
            if !is_nested {
                let remedy = "--meta-field names the columns that tell its series apart";
                let missing = || Problem::Unsupported(format!("it has no column {field:?}; {remedy}"));
                let only = metas.pop().or_else(|| position_of(&heading.names, field)).ok_or_else(missing)?;
                (metas, columns[only].name) = (vec![only], field.clone());
            }
        }
        let dates = Dates::new(options.dates, options.zone.clone());
        let leading = Leading { readings, times, metas, is_nested, dates, notation: heading.notation };
        let is_taken = |name: &String| *name == readings.time_field || readings.meta_field.as_ref() == Some(name);
        match (0..columns.len()).find(|&at| !leading.takes(at) && is_taken(&columns[at].name)) {
            Some(at) => {
                let name = &heading.names[at];
                Err(Problem::Unsupported(format!("its column {name:?} has the name of the time or the meta field")))
            }
            None => Ok(leading),
        }
    }

    pub fn takes(&self, column: usize) -> bool {
        self.times.contains(&column) || self.metas.contains(&column)
    }

    fn time_cell<'r>(&self, row: &'r Row) -> Cow<'r, [u8]> {
        match self.times[..] {
            [date, time] => [row.cell(date), b" ", row.cell(time)].concat().into(),
            _ => row.cell(self.times[0]).into(),
        }
    }

    pub fn allow(&mut self, line: u64, row: &Row) {
        self.dates.allow_time(line, &self.time_cell(row), self.notation);
    }

    pub fn settle(&mut self) -> Result<Vec<String>, Problem> {
        self.dates.settle(&self.readings.time_columns.join(" and "))
    }

    pub fn write(&self, row: &Row, columns: &[Column], out: &mut Writer) -> Result<(), String> {
        let (cell, Readings { time_field, time_columns, meta_field, .. }) = (self.time_cell(row), self.readings);
        let refusal = |reason| format!("{} is {}, which {reason}", time_columns.join(" and "), quoted(&cell));
        out.put(time_field, ValueBuf::date(self.dates.time(&cell, self.notation).map_err(refusal)?));
        let nest = meta_field.as_ref().filter(|_| self.is_nested);
        nest.inspect(|field| _ = out.open_doc(field));
        let outcome = self.metas.iter().try_for_each(|&at| columns[at].write_alone(row.cell(at), out));
        nest.inspect(|_| _ = out.close());
        outcome
    }
}
