//! GeoJSON, and relaxed extended JSON as `mongoexport` writes it. Each document has a line of its own.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde_json::{Value as Json, json};
use stipple_document::{Doc, Value, Writer};

use super::{PlaceWriter, Splitter, bson_of, buffered};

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
                let mut properties = json_of(Doc::trusted(&fields).as_value())?;
                simplify(&mut properties);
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
    Ok(bson_of(value)?.into_relaxed_extjson())
}

/// Map programs know nothing of extended JSON, and take ids and dates as strings.
fn simplify(value: &mut Json) {
    match value {
        Json::Object(members) => match members.get("$oid").or(members.get("$date")) {
            Some(text @ Json::String(_)) if members.len() == 1 => *value = text.clone(),
            _ => members.values_mut().for_each(simplify),
        },
        Json::Array(items) => items.iter_mut().for_each(simplify),
        _ => {}
    }
}
