//! The dBASE table of a shapefile, whose names and cells are short.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::flat::{Flat, Heading, Holds};
use super::refusal;
use super::shapes::{FILE_BYTES_MAX, too_large};
use crate::table::disarm;

const FIELDS_MAX: usize = 255;
const NAME_BYTES_MAX: usize = 10;
const CELL_BYTES_MAX: usize = 254;
/// Readers take a field with decimals for a double, whatever its cells show.
const DECIMALS: u8 = 15;
const NUMBER_BYTES_MIN: usize = 24;

pub(super) fn write(fields: Flat, mut out: impl Write, notes: &mut BTreeSet<String>) -> io::Result<()> {
    let records = fields.rows;
    let (mut headings, mut rows) = fields.finish()?;
    if headings.len() > FIELDS_MAX {
        return Err(refusal(format!(
            "a shapefile has at most {FIELDS_MAX} fields, and the documents need {}",
            headings.len()
        )));
    } else if headings.is_empty() {
        headings.push(Heading { name: "_id".to_owned(), holds: Holds::Nothing, bytes: 0 });
    }
    let forms: Vec<(u8, usize, u8)> = headings.iter().map(form).collect();
    let (header_bytes, record_bytes) = (32 * forms.len() + 33, 1 + forms.iter().map(|form| form.1).sum::<usize>());
    if header_bytes as u64 + records * record_bytes as u64 > FILE_BYTES_MAX {
        return Err(too_large());
    }
    // Version III, last changed on a fixed day so that equal exports are equal files.
    out.write_all(&[3, 100, 1, 1])?;
    out.write_all(&(records as u32).to_le_bytes())?;
    out.write_all([header_bytes, record_bytes].map(|bytes| (bytes as u16).to_le_bytes()).as_flattened())?;
    out.write_all(&[0; 20])?;
    for ((heading, name), &(kind, bytes, decimals)) in headings.iter().zip(short_names(&headings)).zip(&forms) {
        if name != heading.name {
            notes.insert(format!("the field {} is written as {name}", heading.name));
        }
        if heading.bytes > CELL_BYTES_MAX {
            notes
                .insert(format!("the field {} is cut at {CELL_BYTES_MAX} bytes; GeoJSON keeps it whole", heading.name));
        }
        let mut entry = [0; 32];
        entry[..name.len()].copy_from_slice(name.as_bytes());
        (entry[11], entry[16], entry[17]) = (kind, bytes as u8, decimals);
        out.write_all(&entry)?;
    }
    out.write_all(b"\r")?;
    while let Some(cells) = rows.next()? {
        out.write_all(b" ")?;
        for (cell, &(kind, bytes, _)) in cells.iter().zip(&forms) {
            match kind {
                b'N' => write!(out, "{cell:>bytes$}")?,
                b'L' => out.write_all(&[cell.bytes().next().map_or(b'?', |first| first.to_ascii_uppercase())])?,
                b'D' => write!(out, "{:8.8}", cell.replace('-', ""))?,
                _ => {
                    let cell = &cell[..cell.floor_char_boundary(bytes)];
                    write!(out, "{cell}{:1$}", "", bytes - cell.len())?;
                }
            }
        }
    }
    out.write_all(b"\x1a")?;
    out.flush()
}

/// A field's type, length and decimals.
fn form(heading: &Heading) -> (u8, usize, u8) {
    match heading.holds {
        Holds::Booleans => (b'L', 1, 0),
        Holds::Days => (b'D', 8, 0),
        Holds::Integers => (b'N', heading.bytes, 0),
        Holds::Numbers => (b'N', heading.bytes.max(NUMBER_BYTES_MIN), DECIMALS),
        Holds::Nothing | Holds::Text => (b'C', heading.bytes.clamp(1, CELL_BYTES_MAX), 0),
    }
}

/// Names differ in more than their case.
fn short_names(headings: &[Heading]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for Heading { name, .. } in headings {
        let mut stem = name.replace('.', "_");
        disarm(&mut stem);
        let suffixes =
            (1..).map(|number| if number == 1 && !stem.is_empty() { String::new() } else { format!("_{number}") });
        let mut choices =
            suffixes.map(|suffix| stem[..stem.floor_char_boundary(NAME_BYTES_MAX - suffix.len())].to_owned() + &suffix);
        let is_free = |choice: &String| !names.iter().any(|taken| taken.eq_ignore_ascii_case(choice));
        names.push(choices.find(is_free).expect("the numbers do not end"));
    }
    names
}
