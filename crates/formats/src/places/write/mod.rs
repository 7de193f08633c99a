//! Documents as files of places. What a format cannot hold is named in a note, and never left out silently.

mod csv;
mod flat;
mod json;
mod shapes;
mod table;

use std::collections::BTreeSet;
use std::fs::File;
use std::io;

use stipple_document::{Doc, Lookup, Path, Value, location};

pub use self::csv::csv_writer;
pub use self::json::{JsonForm, json_writer};
pub use self::shapes::{SHAPEFILE_ENDINGS, shapefile_writer, zip_writer};
use super::geometry::{Geometry, Nested, Position};
use crate::table::refusal;

/// Writes documents in memory that does not grow with their number.
pub trait PlaceWriter: Send {
    fn write(&mut self, document: Doc) -> io::Result<()>;

    /// Completes the file, and gives the notes.
    fn finish(self: Box<Self>) -> io::Result<Vec<String>>;
}

/// Takes each document's geometry out of it.
struct Splitter {
    /// Settled by the first document that holds GeoJSON, unless it was given.
    field: Option<Path>,
    notes: BTreeSet<String>,
}

impl Splitter {
    fn new(field: Option<&str>) -> Self {
        Splitter { field: field.map(Path::new), notes: BTreeSet::new() }
    }

    /// The geometry, and the other fields. Whatever else is in the geometry's place stays among those.
    fn split(&mut self, document: Doc) -> (Option<Geometry>, Vec<u8>) {
        if self.field.is_none() {
            self.field = Geometry::find_in(document).map(Path::new);
        }
        let found = self.field.as_ref().and_then(|field| match field.lookup(document) {
            Lookup::Found(value) => Some((field.as_str(), geometry_of(value)?)),
            _ => None,
        });
        match found {
            Some((path, geometry)) => (Some(geometry), without(document, path)),
            None => {
                self.notes.insert("some documents have no single geometry, and are written without one".to_owned());
                (None, document.as_bytes().to_vec())
            }
        }
    }
}

fn geometry_of(value: Value) -> Option<Geometry> {
    let legacy = || location::pair(value).map(|point| Geometry::Point(Position { x: point.x, y: point.y, z: None }));
    Geometry::read(value).or_else(|| Position::read(value).map(Geometry::Point)).or_else(legacy)
}

/// A geometry's other members, such as an address beside its coordinates, stay where they are.
fn without(document: Doc, path: &str) -> Vec<u8> {
    let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
    let mut out = stipple_document::Writer::new();
    for (name, value) in document.fields() {
        match (rest, value.as_doc()) {
            _ if name != first => _ = out.put(name, value),
            (Some(rest), Some(inner)) => _ = out.put(name, Doc::trusted(&without(inner, rest))),
            (None, Some(geometry)) => {
                let others = other_members(geometry);
                if !Doc::trusted(&others).is_empty() {
                    out.put(name, Doc::trusted(&others));
                }
            }
            _ => {}
        }
    }
    out.into_buffer()
}

/// Those of GeoJSON, or those after a legacy pair.
fn other_members(geometry: Doc) -> Vec<u8> {
    let mut out = stipple_document::Writer::new();
    let pair = if Geometry::read(geometry.as_value()).is_some() { 0 } else { 2 };
    let is_other = |name: &str| pair > 0 || !["type", "coordinates", "geometries", "bbox"].contains(&name);
    geometry.fields().skip(pair).filter(|(name, _)| is_other(name)).for_each(|(name, value)| _ = out.put(name, value));
    out.into_buffer()
}

fn buffered(file: File) -> io::BufWriter<File> {
    io::BufWriter::with_capacity(256 << 10, file)
}
