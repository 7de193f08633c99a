//! Places as CSV: a point is a longitude and a latitude, and any other geometry is well-known text.

use std::fs::File;
use std::io;

use stipple_document::{Doc, Writer};

use super::flat::Flat;
use super::{PlaceWriter, Splitter};
use crate::places::geometry::{Geometry, Position};
use crate::places::spool::Spool;
use crate::places::wkt;
use crate::table::disarm;

pub fn csv_writer(file: File, geometry_field: Option<&str>) -> Box<dyn PlaceWriter> {
    let splitter = Splitter::new(geometry_field);
    Box::new(CsvWriter { file, splitter, fields: Flat::new(), geometries: Spool::new(), has_shapes: false })
}

struct CsvWriter {
    file: File,
    splitter: Splitter,
    fields: Flat,
    /// Each as well-known text.
    geometries: Spool,
    /// Whether any is more than a point on the ground.
    has_shapes: bool,
}

impl PlaceWriter for CsvWriter {
    fn write(&mut self, document: Doc) -> io::Result<()> {
        let (mut geometry, fields) = self.splitter.split(document);
        self.has_shapes |= !matches!(geometry, None | Some(Geometry::Point(Position { z: None, .. })));
        let mut holder = Writer::new();
        holder.push(geometry.as_mut().map(wkt::text).unwrap_or_default());
        self.geometries.push(0, holder.finish().as_doc())?;
        self.fields.push(Doc::trusted(&fields))
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<String>> {
        let CsvWriter { file, splitter, fields, geometries, has_shapes } = *self;
        let ((headings, mut rows), mut geometries) = (fields.finish()?, geometries.replay()?);
        let own: &[&str] = if has_shapes { &["WKT"] } else { &["longitude", "latitude"] };
        let mut out = csv::WriterBuilder::new().buffer_capacity(256 << 10).from_writer(file);
        // A reader takes the first columns of these names for the position, so fields of the same names come later.
        own.iter().try_for_each(|name| out.write_field(name))?;
        for mut name in headings.into_iter().map(|heading| heading.name) {
            name += if own.iter().any(|own| own.eq_ignore_ascii_case(&name)) { "_2" } else { "" };
            disarm(&mut name);
            out.write_field(name)?;
        }
        out.write_record(None::<&str>)?;
        while let Some((cells, (_, holder))) = rows.next()?.zip(geometries.next()?) {
            let text = holder.values().next().and_then(|text| text.as_str()).unwrap_or_default();
            let (x, y) = text.trim_start_matches("POINT (").trim_end_matches(')').split_once(' ').unwrap_or_default();
            let own: &[&str] = if has_shapes { &[text] } else { &[x, y] };
            out.write_record(own.iter().copied().chain(cells.iter().map(String::as_str)))?;
        }
        out.flush()?;
        Ok(splitter.notes.into_iter().collect())
    }
}
