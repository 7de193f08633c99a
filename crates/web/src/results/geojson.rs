//! A document as a GeoJSON feature. Coordinates are written as they are stored, and a document with no geometry has a
//! null one.

use stipple_document::geojson::GeoJson;
use stipple_document::{Doc, Kind, Lookup, Path, Result, Value, Writer, bail, location};
use stipple_formats::LOCATION_FIELD;

use crate::json::{Dialect, Style};

pub struct Features {
    /// Settled by the first document with a geometry, unless it was given.
    pub field: Option<Path>,
}

impl Features {
    pub fn write(&mut self, document: Doc, out: &mut Vec<u8>) -> Result<()> {
        if self.field.is_none() {
            let of_cloud = || document.get(LOCATION_FIELD).and_then(location::pair).map(|_| Path::new(LOCATION_FIELD));
            self.field = field_in(document).or_else(of_cloud);
        }
        let found = match self.field.as_ref().map(|field| field.lookup(document)) {
            Some(Lookup::Found(value)) => value,
            _ => Value::NULL,
        };
        let is_position = |items: Doc| items.values().all(|item| item.kind.is_number());
        out.extend_from_slice(b"{\"type\":\"Feature\",\"geometry\":");
        // Whatever the geometry does not show in full stays among the properties.
        let shown = match location::pair(found) {
            _ if is_geometry(found) => Style::Plain.write(found, out).map(|()| Some(found)),
            // Some data count longitudes from 0 to 360.
            Some(pair) if pair.x.abs() > 360.0 || pair.y.abs() > 90.0 => {
                bail!(
                    BadValue,
                    "cannot write GeoJSON: {}, {} is no longitude and latitude; use format=jsonl",
                    pair.x,
                    pair.y
                )
            }
            Some(_) if found.as_array().is_some_and(is_position) => point(found, out).map(|()| Some(found)),
            Some(pair) => {
                let mut position = Writer::new();
                position.push(pair.x).push(pair.y);
                point(position.finish_array().as_value(), out).map(|()| None)
            }
            None => Style::Plain.write(Value::NULL, out).map(|()| None),
        }?;
        out.extend_from_slice(b",\"properties\":");
        Style::Plain.write_without(document.as_value(), shown, out)?;
        out.push(b'}');
        Ok(())
    }
}

fn point(position: Value, out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(b"{\"type\":\"Point\",\"coordinates\":");
    Style::Plain.write(position, out)?;
    out.push(b'}');
    Ok(())
}

fn is_geometry(value: Value) -> bool {
    let is_known = |kind: &[u8]| {
        kind == b"GeometryCollection"
            || matches!(kind.strip_prefix(b"Multi").unwrap_or(kind), b"Point" | b"LineString" | b"Polygon")
    };
    value.as_doc().map(GeoJson::of).is_some_and(|found| found.is_likely() && found.kind().is_some_and(is_known))
}

/// The first field that holds GeoJSON, at the top or in a document there.
pub fn field_in(document: Doc) -> Option<Path> {
    fn at_top(document: Doc<'_>) -> Option<&str> {
        document.fields().find(|(_, value)| value.kind == Kind::Document && is_geometry(*value)).map(|(name, _)| name)
    }
    let inside = |(name, value): (&str, Value)| Some(Path::new(format!("{name}.{}", at_top(value.as_doc()?)?)));
    at_top(document).map(Path::new).or_else(|| document.fields().find_map(inside))
}
