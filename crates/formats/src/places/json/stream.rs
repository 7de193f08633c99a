//! Finds the features and documents in a file of JSON values, without holding more than one of them.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value as Json};

use super::{Items, is_typed, syntax};
use crate::Problem;
use crate::places::collector::Collector;
use crate::places::{Options, ROW_BYTES_MAX};

/// What is not JSON ends the file, since no later value can be told for certain.
pub(in crate::places) fn read_values(
    text: impl Read,
    options: &Options,
    collector: &mut Collector,
) -> Result<(), Problem> {
    collector.format = "JSON";
    let place = Place { line: Cell::new(1), row_bytes: Cell::new(0) };
    let mut reader = serde_json::Deserializer::from_reader(Counted {
        input: BufReader::with_capacity(1 << 16, text),
        place: &place,
    });
    let mut stream = Stream { items: Items::new(options, collector), place: &place, failure: None };
    while reader.end().is_err() {
        if let Err(error) = reader.deserialize_any(Top(&mut stream)) {
            let reason = if error.is_io() { error.to_string() } else { syntax(&error) };
            return Err(stream.failure.unwrap_or(Problem::Line { line: place.line.get(), reason }));
        }
    }
    Ok(())
}

/// Where the parser is. It takes a byte at a time, so the count is exact.
struct Place {
    line: Cell<u64>,
    row_bytes: Cell<u64>,
}

struct Counted<'a, R> {
    input: BufReader<R>,
    place: &'a Place,
}

impl<R: Read> Read for Counted<'_, R> {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (count, Place { line, row_bytes }) = (self.input.read(out)?, self.place);
        line.set(line.get() + out[..count].iter().filter(|&&byte| byte == b'\n').count() as u64);
        // Indenting can make a geometry many times as long.
        row_bytes.set(row_bytes.get() + out[..count].iter().filter(|byte| !byte.is_ascii_whitespace()).count() as u64);
        match row_bytes.get() > ROW_BYTES_MAX {
            true => Err(io::Error::other(format!("a value is over {ROW_BYTES_MAX} bytes long"))),
            false => Ok(count),
        }
    }
}

struct Stream<'a> {
    items: Items<'a>,
    place: &'a Place,
    /// What stopped the parser, if it was not the syntax.
    failure: Option<Problem>,
}

impl Stream<'_> {
    fn pass<E: de::Error>(&mut self, outcome: Result<(), Problem>) -> Result<(), E> {
        self.place.row_bytes.set(0);
        outcome.map_err(|problem| E::custom(self.failure.insert(problem)))
    }
}

/// A value at the top of the file.
struct Top<'a, 'b>(&'a mut Stream<'b>);

impl<'de> Visitor<'de> for Top<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        while let Some((line, item)) = elements.next_element_seed(Lined(self.0.place))? {
            let outcome = self.0.items.take(line, item);
            self.0.pass(outcome)?;
        }
        Ok(())
    }

    /// A collection whose `type` follows its features is known by the first of them.
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (line, mut object) = (self.0.place.line.get(), Map::new());
        while let Some(name) = members.next_key::<String>()? {
            let is_known = is_typed(&object, "FeatureCollection");
            let is_likely = object.keys().all(|name| ["bbox", "crs", "name"].contains(&name.as_str()));
            let value = match name == "features" && !object.contains_key("_id") && (is_known || is_likely) {
                true => members.next_value_seed(Features { stream: self.0, object: &mut object })?,
                false => members.next_value()?,
            };
            object.insert(name, value);
        }
        let outcome = self.0.items.take(line, Json::Object(object));
        self.0.pass(outcome)
    }
}

/// Any value, with the line on which it starts.
struct Lined<'a>(&'a Place);

impl<'de> DeserializeSeed<'de> for Lined<'_> {
    type Value = (u64, Json);

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        Ok((self.0.line.get(), Json::deserialize(input)?))
    }
}

/// The member `features` of an object. It gives what is left of it once any features have been taken.
struct Features<'a, 'b> {
    stream: &'a mut Stream<'b>,
    object: &'a mut Map<String, Json>,
}

impl<'de> DeserializeSeed<'de> for Features<'_, '_> {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Json, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Features<'_, '_> {
    type Value = Json;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array of features")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(text.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json, E> {
        Ok(number.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Json, A::Error> {
        Json::deserialize(de::value::MapAccessDeserializer::new(members))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Json, A::Error> {
        let (Features { stream, object }, mut kept) = (self, Vec::new());
        while let Some((line, item)) = elements.next_element_seed(Lined(stream.place))? {
            if kept.is_empty() && item["type"] == "Feature" && !object.contains_key("type") {
                object.insert("type".to_owned(), "FeatureCollection".into());
            }
            if !is_typed(object, "FeatureCollection") {
                kept.push(item);
                continue;
            }
            let system = object.remove("crs").map_or(Ok(()), |crs| stream.items.set_system(&crs));
            let outcome = system.and_then(|()| stream.items.take(line, item));
            stream.pass(outcome)?;
        }
        Ok(Json::Array(kept))
    }
}
