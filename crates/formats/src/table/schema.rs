//! The columns of a table: one for each plain value of a document, however deeply it is nested.
//!
//! `{a: {b: 1}}` has the column `a.b`, and `{a: [1, 2]}` has `a_0` and `a_1`, which are names that PDAL accepts. Two
//! fields never share a column: a name that is taken gains an underscore.

use std::collections::{HashMap, HashSet};
use std::io;

use bson::Bson;
use stipple_document::columns::{Column, Columns};

/// As many as a spreadsheet has. Documents whose field names are data would otherwise widen a table without end.
pub(crate) const COLUMNS_MAX: usize = 16_384;
/// A longer array is one column of JSON.
pub(super) const NUMBERED_ITEMS_MAX: usize = 64;
/// A double holds every integer up to this one.
const EXACT_INTEGER_MAX: u64 = 1 << f64::MANTISSA_DIGITS;

/// The narrowest type that holds all of a column's values exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Null,
    Bool,
    Int32,
    Int64 { fits_double: bool },
    Double,
    Date,
    Text,
}

impl Kind {
    pub(super) fn of(column: &Column) -> Self {
        let long = |number: &i64| Kind::Int64 { fits_double: number.unsigned_abs() <= EXACT_INTEGER_MAX };
        let of_value = |value: &Bson| match value {
            Bson::Null => Kind::Null,
            Bson::Boolean(_) => Kind::Bool,
            Bson::Int32(_) => Kind::Int32,
            Bson::Int64(number) => long(number),
            Bson::Double(_) => Kind::Double,
            Bson::DateTime(_) => Kind::Date,
            _ => Kind::Text,
        };
        match column {
            Column::Bool(_) => Kind::Bool,
            Column::Int32(_) => Kind::Int32,
            Column::Int64(numbers) => numbers.iter().map(long).fold(Kind::Null, Kind::join),
            Column::Double(_) => Kind::Double,
            Column::Date(_) => Kind::Date,
            Column::Values(values) => values.iter().flatten().map(of_value).fold(Kind::Null, Kind::join),
            Column::ObjectId(_) | Column::Text(_) | Column::Array(_) | Column::Document(_) => Kind::Text,
        }
    }

    fn join(self, other: Self) -> Self {
        use Kind::*;
        match (self, other) {
            _ if self == other => self,
            (Null, kind) | (kind, Null) => kind,
            (Int64 { .. }, Int64 { .. }) => Int64 { fits_double: false },
            (Int32, wider @ (Int64 { .. } | Double)) | (wider @ (Int64 { .. } | Double), Int32) => wider,
            (Int64 { fits_double: true }, Double) | (Double, Int64 { fits_double: true }) => Double,
            _ => Text,
        }
    }

    pub(super) fn holds(self, other: Self) -> bool {
        std::mem::discriminant(&self.join(other)) == std::mem::discriminant(&self)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Heading {
    path: Vec<String>,
    pub name: String,
    pub kind: Kind,
    /// An array or a document here is written as JSON, and not spread over columns.
    is_whole: bool,
}

/// A column of a batch that is a column of the table.
struct Leaf<'a> {
    path: Vec<String>,
    name: String,
    column: &'a Column,
}

/// The names and types of a table's columns.
#[derive(Clone, Debug, Default)]
pub struct TableSchema {
    headings: Vec<Heading>,
    positions: HashMap<Vec<String>, usize>,
    names: HashSet<String>,
}

impl TableSchema {
    /// Makes room for a batch, with new columns at the end and wider types. Returns whether a writer that was made
    /// before is now out of date.
    pub fn widen(&mut self, batch: &Columns) -> bool {
        let mut changed = false;
        for Leaf { path, name, column } in self.leaves(batch) {
            let kind = Kind::of(column);
            match self.positions.get(&path) {
                Some(&position) => {
                    let held = &mut self.headings[position].kind;
                    changed |= !held.holds(kind);
                    *held = held.join(kind);
                }
                // One column too many is enough for the schema to be refused.
                None if self.headings.len() > COLUMNS_MAX => {}
                None => {
                    self.add(Heading { path, name, kind, is_whole: false });
                    changed = true;
                }
            }
        }
        changed
    }

    /// Puts the columns of these dotted paths first, in this order. A path with none yet gets one that takes any value.
    pub fn arrange(&mut self, fields: &[String]) {
        let paths: Vec<Vec<String>> = fields.iter().map(|field| field.split('.').map(Into::into).collect()).collect();
        for (field, path) in fields.iter().zip(&paths) {
            if !self.headings.iter().any(|heading| heading.path.starts_with(path)) {
                self.add(Heading { path: path.clone(), name: field.clone(), kind: Kind::Text, is_whole: true });
            }
        }
        let rank = |heading: &Heading| paths.iter().position(|path| heading.path.starts_with(path));
        self.headings.sort_by_cached_key(|heading| rank(heading).unwrap_or(paths.len()));
        self.positions = self.headings.iter().map(|heading| heading.path.clone()).zip(0..).collect();
    }

    /// Fails if there are too many.
    pub fn names(&self) -> io::Result<Vec<&str>> {
        Ok(self.headings()?.iter().map(|heading| heading.name.as_str()).collect())
    }

    /// The batch's column, if it has one, for each of the table's. Fails with `NotFound` if the table lacks one.
    pub fn align<'a>(&self, batch: &'a Columns) -> io::Result<Vec<Option<&'a Column>>> {
        let mut aligned = vec![None; self.headings()?.len()];
        for Leaf { path, column, .. } in self.leaves(batch) {
            let unknown =
                || io::Error::new(io::ErrorKind::NotFound, format!("the field {:?} has no column", path.join(".")));
            if aligned[*self.positions.get(&path).ok_or_else(unknown)?].replace(column).is_some() {
                return Err(refusal(format!("a document has the field {:?} twice", path.join("."))));
            }
        }
        Ok(aligned)
    }

    pub(super) fn headings(&self) -> io::Result<&[Heading]> {
        if self.headings.len() > COLUMNS_MAX {
            return Err(too_many_columns());
        }
        Ok(&self.headings)
    }

    fn add(&mut self, mut heading: Heading) {
        while !self.names.insert(heading.name.clone()) {
            heading.name.push('_');
        }
        self.positions.insert(heading.path.clone(), self.headings.len());
        self.headings.push(heading);
    }

    fn leaves<'a>(&self, batch: &'a Columns) -> Vec<Leaf<'a>> {
        let mut leaves = Vec::new();
        for (name, column) in batch.iter() {
            self.spread(Leaf { path: vec![name.to_owned()], name: name.to_owned(), column }, &mut leaves);
        }
        leaves
    }

    fn spread<'a>(&self, field: Leaf<'a>, leaves: &mut Vec<Leaf<'a>>) {
        let is_whole = self.positions.get(&field.path).is_some_and(|&position| self.headings[position].is_whole);
        let (separator, parts): (_, Vec<_>) = match field.column {
            Column::Array(items) if items.len() <= NUMBERED_ITEMS_MAX => {
                ('_', (0..).map(|position: usize| position.to_string()).zip(items).collect())
            }
            Column::Document(fields) => ('.', fields.iter().map(|(name, column)| (name.to_owned(), column)).collect()),
            _ => return leaves.push(field),
        };
        if is_whole || parts.is_empty() {
            return leaves.push(field);
        }
        for (step, column) in parts {
            let name = format!("{}{separator}{step}", field.name);
            self.spread(Leaf { path: [&field.path[..], &[step]].concat(), name, column }, leaves);
        }
    }
}

pub(crate) fn too_many_columns() -> io::Error {
    refusal(format!("the documents need more than the {COLUMNS_MAX} columns that a table can have"))
}

pub(crate) fn refusal(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}
