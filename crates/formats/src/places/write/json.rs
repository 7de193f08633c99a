//! GeoJSON, and relaxed extended JSON as `mongoexport` writes it. Each document has a line of its own.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use stipple_document::{Doc, Put, Value, ValueBuf};

use super::{PlaceWriter, Splitter, buffered};
use crate::json::{self, Dialect, List, Relaxed};

#[derive(Clone, Copy, PartialEq)]
pub enum JsonForm {
    Lines,
    Array,
    FeatureCollection,
}

pub fn json_writer(file: File, form: JsonForm, geometry_field: Option<&str>) -> Box<dyn PlaceWriter> {
    let (list, splitter) = match form {
        JsonForm::Lines => (List::LINES, None),
        JsonForm::Array => (List::new(["[\n", ",\n", "\n]\n"]), None),
        JsonForm::FeatureCollection => (List::FEATURES, Some(Splitter::new(geometry_field))),
    };
    Box::new(JsonWriter { out: buffered(file), list, splitter, line: Vec::new() })
}

struct JsonWriter {
    out: BufWriter<File>,
    list: List,
    /// For features.
    splitter: Option<Splitter>,
    line: Vec<u8>,
}

impl PlaceWriter for JsonWriter {
    fn write(&mut self, document: Doc) -> io::Result<()> {
        let line = &mut self.line;
        line.clear();
        self.list.begin_item(line);
        match self.splitter.as_mut().map(|splitter| splitter.split(document)) {
            None => Relaxed.write(document.as_value(), line)?,
            Some((geometry, fields)) => {
                line.extend_from_slice(br#"{"type":"Feature","#);
                Properties.member(b"properties", Doc::trusted(&fields).as_value(), line)?;
                let geometry = geometry.map_or(ValueBuf::NULL, |geometry| {
                    let mut bytes = Vec::new();
                    ValueBuf::from_vec(geometry.put(&mut bytes), bytes)
                });
                Relaxed.member(b"geometry", geometry.as_value(), line)?;
                json::close(b'}', line);
            }
        }
        self.out.write_all(line)
    }

    fn finish(mut self: Box<Self>) -> io::Result<Vec<String>> {
        self.out.write_all(&self.list.end())?;
        self.out.flush()?;
        Ok(self.splitter.into_iter().flat_map(|splitter| splitter.notes).collect())
    }
}

/// Ids and dates are strings.
#[derive(Clone, Copy)]
struct Properties;

impl Dialect for Properties {
    type Error = io::Error;

    fn refusal(reason: String) -> io::Error {
        Relaxed::refusal(reason)
    }

    fn write_own(self, value: Value, out: &mut Vec<u8>) -> io::Result<bool> {
        Ok(json::write_as_string(value, out))
    }
}
