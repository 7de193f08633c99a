//! A table of places or readings in text. It is read twice: first for each column's type, which only its last row can settle.

mod dates;
mod heading;
mod kinds;
mod readings;
mod rows;
mod spelling;
#[cfg(test)]
mod tests;

use std::path::Path;

use stipple_document::{Doc, Writer};

pub use self::dates::{DateForm, zone_named};
use self::heading::Heading;
use self::kinds::{Column, is_missing};
use self::readings::Leading;
pub use self::readings::Readings;
use self::rows::{Row, Rows};
use super::collector::Collector;
use super::coordinates::{Coordinates, coordinate};
use super::geometry::{Geometry, Position};
use super::{Options, json, plain, wkt};
use crate::Problem;
use crate::lines::quoted;
use crate::names::{POSITION, field_names, is_dimension};

/// A cloud has heights, and a cloud in degrees has nothing that a LAS file could not.
pub(super) fn is_places(path: &Path, options: &Options) -> bool {
    match Heading::find(path, options, false) {
        Ok(Some(Heading { coordinates: Coordinates::Geometry(_), .. })) => true,
        Ok(Some(Heading { names, coordinates, .. })) => {
            let fields = field_names(&names);
            let is_foreign = |(field, name): (&String, &String)| !is_dimension(field) && !name.is_empty();
            !POSITION.iter().all(|axis| fields.iter().any(|field| field == axis))
                || matches!(coordinates, Coordinates::Degrees(pair) if fields[pair[0]] == "X")
                    && fields.iter().zip(&names).any(is_foreign)
        }
        Ok(None) => false,
        Err(problem) => matches!(problem, Problem::Line { .. }),
    }
}

fn heading(path: &Path, options: &Options, is_projected: bool) -> Result<Heading, Problem> {
    Heading::find(path, options, is_projected)?.ok_or_else(|| {
        let times = options.readings.iter().flat_map(|readings| &readings.time_columns);
        let names = Vec::from_iter(times.chain(options.coordinates.iter().flatten()).cloned()).join(" and ");
        Problem::Unsupported(match &options.coordinates {
            _ if options.readings.is_some() => {
                format!("no line of it is a header with {names}; --time-field names the column of its times")
            }
            Some(_) if !names.is_empty() => format!("no line of it is a header with {names}"),
            Some(_) => "the file is empty".to_owned(),
            None => "no header names its coordinates; name them with --coordinates, or give that as none".to_owned(),
        })
    })
}

fn columns(heading: &Heading, options: &Options) -> Vec<Column> {
    let column = |(name, given)| Column::new(name, options.texts.contains(given), heading.notation, options);
    plain::field_names(&heading.names).into_iter().zip(&heading.names).map(column).collect()
}

/// Whether the header has the columns that readings need.
pub(super) fn check_header(path: &Path, options: &Options, readings: &Readings) -> Result<(), Problem> {
    let heading = heading(path, options, false)?;
    Leading::new(readings, &heading, options, &mut columns(&heading, options)).map(drop)
}

pub(super) fn read(path: &Path, options: &Options, collector: &mut Collector) -> Result<(), Problem> {
    collector.format = "CSV";
    let heading = heading(path, options, collector.converts())?;
    if let Some(title) = &heading.title {
        collector.notice(format!("{title} is taken for a title"));
    }
    if let (Coordinates::Planar([x, y]), false) = (heading.coordinates, collector.converts() || options.crs.is_some()) {
        let (x, y) = (&heading.names[x], &heading.names[y]);
        collector.notice(format!("{x} and {y} are taken for longitude and latitude; --crs names another system"));
    }
    if let Some(unknown) = options.texts.iter().find(|name| !heading.names.contains(name)) {
        return Err(Problem::Unsupported(format!("--text: it has no column {unknown:?}")));
    }
    let mut columns = columns(&heading, options);
    let leading = options.readings.as_ref().map(|readings| Leading::new(readings, &heading, options, &mut columns));
    let mut leading = leading.transpose()?;
    // The geometry holds all that these say, unless it is in another system.
    let is_repeated = !collector.converts() || matches!(heading.coordinates, Coordinates::Geometry(_));
    let is_leading = |at: usize| leading.as_ref().is_some_and(|leading| leading.takes(at));
    let is_placing = |at: usize| is_repeated && heading.coordinates.columns().contains(&at);
    let kept: Vec<usize> = (0..columns.len()).filter(|&at| !is_leading(at) && !is_placing(at)).collect();

    let mut rows = Rows::open(path, options, &heading)?;
    while let Some((line, row)) = rows.next()? {
        if let Ok(row) = row {
            leading.iter_mut().for_each(|leading| leading.allow(line, &row));
            kept.iter().for_each(|&at| columns[at].allow(line, row.cell(at)));
        }
    }
    for notices in leading.iter_mut().map(Leading::settle).chain(columns.iter_mut().map(Column::settle)) {
        notices?.into_iter().for_each(|notice| collector.notice(notice));
    }

    let (mut rows, mut buffer) = (Rows::open(path, options, &heading)?, Vec::new());
    while let Some((line, row)) = rows.next()? {
        buffer.clear();
        let mut fields = Writer::after(buffer);
        let geometry = row.and_then(|row| {
            leading.iter().try_for_each(|leading| leading.write(&row, &columns, &mut fields))?;
            kept.iter().try_for_each(|&at| columns[at].write(row.cell(at), &mut fields))?;
            geometry(&row, &heading)
        });
        buffer = fields.into_buffer();
        match geometry {
            Ok(None) if leading.is_some() => collector.keep(line, Ok(Doc::trusted(&buffer)))?,
            Ok(_) if heading.coordinates == Coordinates::Absent => {
                collector.push_unplaced(line, Doc::trusted(&buffer))?
            }
            Ok(geometry) => collector.push(line, Doc::trusted(&buffer), geometry)?,
            Err(reason) => collector.reject(line, reason),
        }
    }
    Ok(())
}

fn geometry(row: &Row, heading: &Heading) -> Result<Option<Geometry>, String> {
    let refusal = |at: usize, expected: &str| match row.cell(at) {
        [] => format!("{} is empty", heading.names[at]),
        cell => format!("{} is {}, which is not {expected}", heading.names[at], quoted(cell)),
    };
    match heading.coordinates {
        _ if heading.coordinates.columns().iter().all(|&at| is_missing(row.cell(at))) => Ok(None),
        Coordinates::Degrees(pair) | Coordinates::Planar(pair) => {
            let expected =
                if heading.notation.decimal_mark == b'.' { "a number" } else { "a number with a decimal comma" };
            let read = |axis: usize| {
                coordinate(row.cell(pair[axis]), axis, heading.notation).ok_or_else(|| refusal(pair[axis], expected))
            };
            Ok(Some(Geometry::Point(Position { x: read(0)?, y: read(1)?, z: None })))
        }
        Coordinates::Geometry(at) => {
            let text = String::from_utf8_lossy(row.cell(at)).replace("\"\"", "\"");
            let geometry = if text.starts_with('{') { json::geometry(&text) } else { wkt::parse(&text) };
            geometry.map(Some).ok_or_else(|| refusal(at, "a geometry in well-known text or GeoJSON"))
        }
        Coordinates::Absent => Ok(None),
    }
}
