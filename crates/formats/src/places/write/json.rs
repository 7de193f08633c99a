//! GeoJSON, and relaxed extended JSON as `mongoexport` writes it. Each document has a line of its own.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use bson::Bson;
use serde_json::{Value as Json, json};
use stipple_document::{Doc, Value, Writer};

use super::{PlaceWriter, Splitter, bson_of, buffered};
use crate::table::{date_text, relaxed};

#[derive(Clone, Copy, PartialEq)]
pub enum JsonForm {
    Lines,
    Array,
    FeatureCollection,
}

pub fn json_writer(file: File, form: JsonForm, geometry_field: Option<&str>) -> Box<dyn PlaceWriter> {
    Box::new(JsonWriter { out: buffered(file), form, splitter: Splitter::new(geometry_field), is_empty: true })
}

struct JsonWriter {
    out: BufWriter<File>,
    form: JsonForm,
    splitter: Splitter,
    is_empty: bool,
}

impl JsonForm {
    /// What stands before, between and after the documents.
    fn punctuation(self) -> [&'static str; 3] {
        match self {
            JsonForm::Lines => ["", "\n", "\n"],
            JsonForm::Array => ["[\n", ",\n", "\n]\n"],
            JsonForm::FeatureCollection => ["{\"type\":\"FeatureCollection\",\"features\":[\n", ",\n", "\n]}\n"],
        }
    }
}

impl PlaceWriter for JsonWriter {
    fn write(&mut self, document: Doc) -> io::Result<()> {
        let [before, between, _] = self.form.punctuation();
        self.out.write_all(if std::mem::take(&mut self.is_empty) { before } else { between }.as_bytes())?;
        let item = match self.form {
            JsonForm::FeatureCollection => {
                let (geometry, fields) = self.splitter.split(document);
                let mut holder = Writer::new();
                geometry.into_iter().for_each(|geometry| _ = holder.put("geometry", geometry));
                let geometry = json_of(holder.finish().as_doc().get("geometry").unwrap_or(Value::NULL))?;
                let properties = relaxed(simplified(bson_of(Doc::trusted(&fields).as_value())?));
                json!({"type": "Feature", "properties": properties, "geometry": geometry})
            }
            _ => json_of(document.as_value())?,
        };
        Ok(serde_json::to_writer(&mut self.out, &item)?)
    }

    fn finish(mut self: Box<Self>) -> io::Result<Vec<String>> {
        let [before, _, after] = self.form.punctuation();
        let (before, after) = if self.is_empty { (before, after.trim_start()) } else { ("", after) };
        write!(self.out, "{before}{after}")?;
        self.out.flush()?;
        Ok(self.splitter.notes.into_iter().collect())
    }
}

fn json_of(value: Value) -> io::Result<Json> {
    bson_of(value).map(relaxed)
}

/// Map programs know nothing of extended JSON, and take ids and dates as strings.
fn simplified(value: Bson) -> Bson {
    match value {
        Bson::Array(items) => items.into_iter().map(simplified).collect(),
        Bson::Document(fields) => {
            Bson::Document(fields.into_iter().map(|(name, value)| (name, simplified(value))).collect())
        }
        Bson::ObjectId(id) => id.to_hex().into(),
        Bson::DateTime(date) => date_text(date).map_or(value, Bson::String),
        other => other,
    }
}
