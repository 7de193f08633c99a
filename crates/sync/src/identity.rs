//! What makes a document the same one: its `_id`, and the fields of the shard key that `_id` does not decide.

use stipple_document::{Doc, Key, Kind, Lookup, Path, Value, location};
use xxhash_rust::xxh3::xxh3_64;

use crate::convert::Misfit;
use crate::fields::ID;
use crate::json::{self, Dialect, Style};

/// A whole document and an event's `documentKey` give the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    /// Each with whether it is a location, of which only the first two numbers count.
    fields: Vec<(Path, bool)>,
}

pub fn id_of(document: Doc<'_>) -> Value<'_> {
    document.id().unwrap_or(Value::NULL)
}

fn is_of_id(path: &str) -> bool {
    path.split('.').next() == Some(ID)
}

impl Identity {
    /// The pattern is empty for a collection that is not sharded.
    pub fn new(shard_key: Doc) -> Identity {
        let fields = shard_key.fields().filter(|(path, _)| !is_of_id(path));
        Identity { fields: fields.map(|(path, form)| (Path::new(path), form.as_str() == Some("2d"))).collect() }
    }

    /// Whether two documents can have one `_id`.
    pub fn needs_shard_key(&self) -> bool {
        !self.fields.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.fields.iter().map(|(path, _)| path)
    }

    /// False once the collection has gained a shard key.
    pub fn covers(&self, document_key: Doc) -> bool {
        document_key.fields().all(|(name, _)| is_of_id(name) || self.paths().any(|path| path.as_str() == name))
    }

    fn parts<'a>(&self, document: Keyed<'a>) -> impl Iterator<Item = (&Path, Part<'a>)> {
        self.fields.iter().map(move |(path, is_location)| {
            let value = match document {
                Keyed::Key(key) => key.get(path.as_str()),
                Keyed::Whole(whole) => match path.lookup(whole) {
                    Lookup::Found(value) => Some(value),
                    Lookup::Missing | Lookup::ThroughArray => None,
                },
            };
            let value = value.unwrap_or(Value::NULL);
            let pair = is_location.then(|| location::pair(value)).flatten();
            // Adding zero makes one number of the two zeros.
            (path, pair.map_or(Part::Value(value), |point| Part::Pair([point.x + 0.0, point.y + 0.0])))
        })
    }

    fn push_shard_key(&self, document: Keyed, key: &mut Key) {
        for (_, part) in self.parts(document) {
            match part {
                Part::Value(value) => key.push(value),
                Part::Pair(pair) => pair.iter().for_each(|it| key.push(Value::new(Kind::Double, &it.to_le_bytes()))),
            }
        }
    }

    pub fn key(&self, document: Keyed) -> Key {
        let mut key = Key::of(document.id());
        self.push_shard_key(document, &mut key);
        key
    }

    /// Tables keep it, so it must never change.
    pub fn shard_key_hash(&self, document: Keyed) -> i64 {
        let mut key = Key::MIN;
        self.push_shard_key(document, &mut key);
        xxh3_64(&key).cast_signed()
    }

    /// An object with `_id` first. Topics keep it, so it must never change.
    pub fn write_json(&self, document: Keyed, out: &mut Vec<u8>) -> Result<(), Misfit> {
        out.push(b'{');
        Style::Key.member(ID.as_bytes(), document.id(), out).map_err(|misfit| misfit.in_field(ID))?;
        for (path, part) in self.parts(document) {
            let name = path.as_str();
            match part {
                Part::Value(value) => Style::Key.member(name.as_bytes(), value, out).map_err(|it| it.in_field(name))?,
                Part::Pair([x, y]) => {
                    Style::Key.string(name.as_bytes(), out)?;
                    out.extend_from_slice(b":[");
                    json::double(x, out);
                    out.push(b',');
                    json::double(y, out);
                    out.extend_from_slice(b"],");
                }
            }
        }
        json::close(b'}', out);
        Ok(())
    }
}

/// Something that names a document.
#[derive(Clone, Copy)]
pub enum Keyed<'a> {
    Whole(Doc<'a>),
    /// A `documentKey`, whose names are whole dotted paths.
    Key(Doc<'a>),
}

impl<'a> Keyed<'a> {
    pub fn id(self) -> Value<'a> {
        let (Keyed::Whole(document) | Keyed::Key(document)) = self;
        id_of(document)
    }
}

enum Part<'a> {
    Value(Value<'a>),
    Pair([f64; 2]),
}

#[cfg(test)]
mod tests {
    use bson::{RawDocumentBuf, rawdoc};

    use super::*;

    fn view(document: &RawDocumentBuf) -> Doc<'_> {
        Doc::trusted(document.as_bytes())
    }

    fn forms(identity: &Identity, document: Keyed) -> (String, i64) {
        let mut json = Vec::new();
        identity.write_json(document, &mut json).unwrap();
        (String::from_utf8(json).unwrap(), identity.shard_key_hash(document))
    }

    #[test]
    fn a_document_and_its_key_agree_however_their_numbers_are_spelled() {
        for (pattern, whole, key, json, hash) in [
            (
                rawdoc! {"Loc": "2d"},
                rawdoc! {"_id": 1, "Loc": {"x": -0.0, "y": 2, "z": 9}},
                rawdoc! {"Loc": [0, 2.0], "_id": 1.0},
                r#"{"_id":1,"Loc":[0.0,2.0]}"#,
                -3451629850522304445,
            ),
            (
                rawdoc! {"a.b": "hashed", "gone": 1, "_id": 1},
                rawdoc! {"_id": "x", "a": {"b": 5.0}},
                rawdoc! {"a.b": 5i64, "_id": "x"},
                r#"{"_id":"x","a.b":5,"gone":null}"#,
                -7946712956048302115,
            ),
        ] {
            let identity = Identity::new(view(&pattern));
            assert_eq!(forms(&identity, Keyed::Whole(view(&whole))), (json.to_owned(), hash));
            assert_eq!(forms(&identity, Keyed::Key(view(&key))), (json.to_owned(), hash));
            assert!(identity.covers(view(&key)) && !Identity::new(Doc::EMPTY).covers(view(&key)));
        }
        assert!(!Identity::new(view(&rawdoc! {"_id.part": 1, "_id": "hashed"})).needs_shard_key());
    }
}
