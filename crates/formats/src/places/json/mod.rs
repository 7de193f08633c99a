//! GeoJSON and extended JSON: feature collections, features, geometries and plain documents, whether alone, in an array
//! or one after another.

mod stream;

use std::io::{self, BufReader, Read};

use bson::{Bson, RawDocumentBuf};
use serde_json::{Map, Value as Json};
use stipple_document::{Doc, Value, Writer};

pub(super) use self::stream::read_values;
use super::collector::Collector;
use super::coordinates::{Coordinates, coordinate};
use super::geometry::{Geometry, Nested, Position};
use super::{Options, ROW_BYTES_MAX, plain};
use crate::lines::Lines;
use crate::notation::Notation;
use crate::{Crs, Problem};

/// RFC 8142 starts each text with it.
const RECORD_SEPARATOR: u8 = 0x1e;

/// A line that is not JSON is a bad row.
pub(super) fn read_lines(text: impl Read, options: &Options, collector: &mut Collector) -> Result<(), Problem> {
    collector.format = "JSON lines";
    let mut lines = Lines::new(BufReader::with_capacity(1 << 16, text), b'\n').with_line_bytes_max(ROW_BYTES_MAX);
    let mut items = Items::new(options, collector);
    while lines.advance()? {
        match serde_json::from_slice(lines.text().strip_prefix(&[RECORD_SEPARATOR]).unwrap_or(lines.text())) {
            Ok(item) => items.take(lines.number, item)?,
            Err(error) => items.collector.reject(lines.number, syntax(&error)),
        }
    }
    Ok(())
}

pub(super) fn geometry(text: &str) -> Option<Geometry> {
    Geometry::read(Doc::from(&document(serde_json::from_str(text).ok()?).ok()?).as_value())
}

fn syntax(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let remedy = if cause == "invalid unicode code point" { "; name the encoding, as in --encoding 1252" } else { "" };
    format!("it is not JSON: {cause}, in column {}{remedy}", error.column())
}

fn document(object: Map<String, Json>) -> Result<RawDocumentBuf, String> {
    match Bson::try_from(Json::Object(object)).map_err(|error| error.to_string())? {
        Bson::Document(document) => RawDocumentBuf::try_from(&document).map_err(|error| error.to_string()),
        other => Err(format!("{other} is not a document")),
    }
}

fn is_typed(object: &Map<String, Json>, name: &str) -> bool {
    object.get("type").and_then(Json::as_str) == Some(name)
}

/// Turns whole values into rows.
struct Items<'a> {
    options: &'a Options,
    collector: &'a mut Collector,
    /// The field names of the last plain document, and which of them are its coordinates.
    last: (Vec<String>, Result<Option<Coordinates>, String>),
    /// The last that was followed. Each feature may repeat it.
    crs: Json,
    /// Whether a feature, and not their collection, has named the system.
    is_named_by_feature: bool,
}

impl<'a> Items<'a> {
    fn new(options: &'a Options, collector: &'a mut Collector) -> Self {
        Items { options, collector, last: (Vec::new(), Ok(None)), crs: Json::Null, is_named_by_feature: false }
    }

    fn take(&mut self, line: u64, item: Json) -> Result<(), Problem> {
        let Json::Object(mut object) = item else {
            self.collector.reject(line, "it is not a JSON object".to_owned());
            return Ok(());
        };
        if is_typed(&object, "FeatureCollection") && !object.contains_key("_id") {
            object.get("crs").map_or(Ok(()), |crs| self.set_system(crs))?;
            let Some(Json::Array(features)) = object.remove("features") else {
                return Err(Problem::Line { line, reason: "the feature collection has no features".to_owned() });
            };
            return features.into_iter().try_for_each(|feature| self.take(line, feature));
        }
        let is_feature = is_typed(&object, "Feature") && !object.contains_key("_id");
        if is_feature {
            self.follow_own_system(line, &mut object)?;
        }
        let outcome = match document(object) {
            Ok(document) if is_feature => self.take_feature(line, (&document).into()),
            Ok(document) => self.take_document(line, (&document).into()),
            Err(reason) => Err(reason),
        };
        match outcome {
            Ok(kept) => kept?,
            Err(reason) => self.collector.reject(line, reason),
        }
        Ok(())
    }

    /// Its properties become fields, and so does any other member for which they leave the name free.
    fn take_feature(&mut self, line: u64, feature: Doc) -> Result<io::Result<()>, String> {
        let present = |name| feature.get(name).filter(|&value| value != Value::NULL);
        // PHP writes an empty object as an empty array.
        let properties = present("properties").filter(|given| !given.as_array().is_some_and(Doc::is_empty));
        let properties = properties.map_or(Some(Doc::EMPTY), Value::as_doc);
        let properties = properties.ok_or("the feature's properties are not an object")?;
        let read = |given| Geometry::read(given).ok_or("the feature's geometry is not GeoJSON");
        let geometry = present("geometry").map(read).transpose()?;
        let mut fields = Writer::new();
        for (name, value) in
            feature.fields().filter(|(name, _)| !["type", "properties", "geometry", "bbox"].contains(name))
        {
            match properties.get(name) {
                None => _ = fields.put(name, value),
                Some(own) if own == value => {}
                Some(_) => _ = fields.put(format!("feature_{name}"), value),
            }
        }
        for (name, value) in properties.fields() {
            let restored = value.as_text().and_then(|text| if name == "_id" { plain::object_id(text) } else { None });
            fields.put(name, restored.as_ref().map_or(value, |restored| restored.as_value()));
        }
        Ok(self.collector.push(line, fields.finish().as_doc(), geometry))
    }

    /// It is kept as it is. If it has coordinates but no geometry, it gains one.
    fn take_document(&mut self, line: u64, document: Doc) -> Result<io::Result<()>, String> {
        let is_bare = document.fields().all(|(name, _)| ["type", "coordinates", "geometries", "bbox"].contains(&name));
        if let Some(geometry) = Geometry::read(document.as_value()).filter(|_| is_bare) {
            return Ok(self.collector.push(line, Doc::EMPTY, Some(geometry)));
        }
        let given = self.options.coordinates.as_deref();
        if given.is_none() && self.collector.finds_geometry(document) {
            return Ok(self.collector.push_whole(line, document));
        }
        if !document.fields().map(|(name, _)| name).eq(&self.last.0) {
            let names: Vec<String> = document.fields().map(|(name, _)| name.to_owned()).collect();
            let found = match given {
                Some(given) => Ok(Coordinates::named(&names, given)),
                None => Coordinates::find(&names, self.collector.converts()),
            };
            self.last = (names, found);
        }
        let value = |at: usize| document.values().nth(at).filter(|&value| value != Value::NULL);
        let coordinates = match self.last.1.clone()? {
            Some(Coordinates::Planar(_)) if !self.collector.converts() => Coordinates::Absent,
            found => found.unwrap_or(Coordinates::Absent),
        };
        let geometry = match coordinates {
            Coordinates::Absent => return Ok(self.collector.push_unplaced(line, document)),
            Coordinates::Degrees(pair) | Coordinates::Planar(pair) if pair.map(value) != [None, None] => {
                let read = |axis: usize| {
                    let given = value(pair[axis]).unwrap_or(Value::NULL);
                    let number = given.to_f64().or_else(|| coordinate(given.as_text()?, axis, Notation::POINT));
                    number.ok_or_else(|| format!("{} is {given}, which is not a number", self.last.0[pair[axis]]))
                };
                Some(Geometry::Point(Position { x: read(0)?, y: read(1)?, z: None }))
            }
            Coordinates::Geometry(at) => {
                value(at).and_then(|given| Geometry::read(given).or_else(|| super::wkt::parse(given.as_str()?)))
            }
            _ => None,
        };
        Ok(self.collector.push(line, document, geometry))
    }

    /// PostGIS names the system in each geometry, unless it is WGS 84.
    fn follow_own_system(&mut self, line: u64, feature: &mut Map<String, Json>) -> Result<(), Problem> {
        let geometry = feature.get("geometry").filter(|geometry| !geometry.is_null());
        let (is_placed, in_geometry) = (geometry.is_some(), geometry.and_then(|geometry| geometry.get("crs")).cloned());
        match feature.shift_remove("crs").or(in_geometry).filter(|crs| !crs.is_null()) {
            Some(crs) => {
                self.is_named_by_feature |= crs != self.crs;
                self.set_system(&crs)
            }
            None if is_placed
                && self.is_named_by_feature
                && self.collector.converts()
                && self.options.crs.is_none() =>
            {
                let reason = "the feature names no system, but earlier ones do; if it is theirs, give it with --crs";
                Err(Problem::Line { line, reason: reason.to_owned() })
            }
            None => Ok(()),
        }
    }

    /// GeoJSON before RFC 7946 could name its system, as in `urn:ogc:def:crs:EPSG::3857`.
    fn set_system(&mut self, member: &Json) -> Result<(), Problem> {
        if std::mem::replace(&mut self.crs, member.clone()) == *member {
            return Ok(());
        }
        let Some(name) = member["properties"]["name"].as_str() else {
            let unread = || Problem::System(format!("its crs, {member}, is not one that is given by name"));
            return if member.is_null() || self.options.crs.is_some() { Ok(()) } else { Err(unread()) };
        };
        let code = if name.ends_with("CRS84") { "4326" } else { name.rsplit([':', '/']).next().unwrap_or_default() };
        let crs = Crs::parse(&format!("EPSG:{code}")).map_err(|reason| Problem::System(format!("{name}: {reason}")))?;
        let before = self.collector.system().map(str::to_owned);
        self.collector.set_system(&crs)?;
        if !self.collector.is_empty() && self.collector.system() != before.as_deref() {
            let remedy = format!("if they are in it too, give --crs EPSG:{code}");
            return Err(Problem::System(format!("it names its system after some of its features; {remedy}")));
        }
        Ok(())
    }
}
