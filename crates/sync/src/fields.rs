//! Which fields are copied, under what names, and finding them in a document.

use std::fmt;
use std::str::FromStr;

use smallvec::{SmallVec, smallvec};
use stipple_document::{Doc, Kind, Lookup, Path, Value};

use crate::convert::{Misfit, Type};
use crate::{Error, Result, fail};

pub const ID: &str = "_id";
/// The column that tells apart documents with one `_id`.
pub const SHARD_KEY: &str = "_shard_key";
/// The column for the fields that have none of their own.
pub const REST: &str = "_rest";

/// A list such as `X,Y,height=Z:real,Loc:point,*`. The default is `*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Fields {
    /// `_id` is always the first.
    pub(crate) named: Vec<Field>,
    /// Whether all other top-level fields are copied too.
    pub(crate) has_rest: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub path: Path,
    pub wanted: Option<Type>,
}

impl Field {
    pub fn plain(name: &str) -> Field {
        Field { name: name.to_owned(), path: Path::new(name), wanted: None }
    }

    pub fn top(&self) -> &str {
        self.path.parts().next().expect("a path has a part")
    }
}

impl Default for Fields {
    fn default() -> Fields {
        Fields { named: vec![Field::plain(ID)], has_rest: true }
    }
}

impl FromStr for Fields {
    type Err = Error;

    fn from_str(list: &str) -> Result<Fields> {
        let mut fields = Fields { named: Vec::new(), has_rest: false };
        for item in list.split(',').map(str::trim) {
            if item == "*" {
                fields.has_rest = true;
                continue;
            }
            let (field, wanted) = match item.rsplit_once(':') {
                Some((field, wanted)) => (field, Some(wanted.trim().parse()?)),
                None => (item, None),
            };
            let (name, path) = field.split_once('=').unwrap_or((field, field));
            let (name, path) = (name.trim(), path.trim());
            if name.is_empty() || name == "*" || !Path::new(path).is_plain() || item.contains('\0') {
                fail!("{item:?} is not of the form [NAME=]PATH[:TYPE]");
            }
            if name == SHARD_KEY || name == REST || (name == ID && path != ID) {
                fail!("the name {name} is reserved");
            }
            if fields.named.iter().any(|field| field.name == name) {
                fail!("two fields are named {name}");
            }
            fields.named.push(Field { name: name.to_owned(), path: Path::new(path), wanted });
        }
        let id = fields.named.iter().position(|field| field.name == ID).map(|place| fields.named.remove(place));
        fields.named.insert(0, id.unwrap_or_else(|| Field::plain(ID)));
        Ok(fields)
    }
}

/// One spelling for each list, which reads back as the same.
impl fmt::Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, Field { name, path, wanted }) in self.named.iter().enumerate() {
            f.write_str(if place > 0 { "," } else { "" })?;
            if name == path.as_str() { f.write_str(name) } else { write!(f, "{name}={path}") }?;
            wanted.iter().try_for_each(|wanted| write!(f, ":{}", wanted.name()))?;
        }
        f.write_str(if self.has_rest { ",*" } else { "" })
    }
}

/// Finds all of some fields in one pass over a document.
pub struct Picker {
    /// The top-level names that are needed, and whether a field takes each one whole.
    tops: Vec<(Box<[u8]>, bool)>,
    /// For each field, its place in `tops` and the rest of its path.
    routes: Vec<(usize, Option<Path>)>,
}

pub struct Picked<'p, 'a> {
    picker: &'p Picker,
    tops: SmallVec<[Option<Value<'a>>; 32]>,
}

impl Picker {
    pub fn new(fields: &[Field]) -> Picker {
        let mut picker = Picker { tops: Vec::new(), routes: Vec::new() };
        for field in fields {
            let top = field.top().as_bytes();
            let place = picker.tops.iter().position(|(name, _)| **name == *top).unwrap_or_else(|| {
                picker.tops.push((top.into(), false));
                picker.tops.len() - 1
            });
            let inner = field.path.as_str().split_once('.').map(|(_, inner)| Path::new(inner));
            picker.tops[place].1 |= inner.is_none();
            picker.routes.push((place, inner));
        }
        picker
    }

    /// Gives `rest` each top-level field that no field takes whole.
    #[inline]
    pub fn pick<'a>(&self, document: Doc<'a>, mut rest: impl FnMut(&'a [u8], Value<'a>)) -> Picked<'_, 'a> {
        let mut tops: SmallVec<[Option<Value>; 32]> = smallvec![None; self.tops.len()];
        // Documents mostly have their fields in the same order, so a search starts after the last hit.
        let mut next = 0;
        for (name, value) in document {
            match (next..self.tops.len()).chain(0..next).find(|&place| *self.tops[place].0 == *name) {
                Some(place) if tops[place].is_none() => {
                    (tops[place], next) = (Some(value), place + 1);
                    if !self.tops[place].1 {
                        rest(name, value);
                    }
                }
                _ => rest(name, value),
            }
        }
        Picked { picker: self, tops }
    }
}

impl<'a> Picked<'_, 'a> {
    /// The value of the field at this place, unless it is missing.
    #[inline]
    pub fn get(&self, field: usize) -> Result<Option<Value<'a>>, Misfit> {
        let (place, inner) = &self.picker.routes[field];
        let (Some(top), Some(inner)) = (self.tops[*place], inner) else { return Ok(self.tops[*place]) };
        match top.as_doc().map(|top| inner.lookup(top)) {
            Some(Lookup::Found(value)) => Ok(Some(value)),
            Some(Lookup::Missing) => Ok(None),
            None if top.kind != Kind::Array => Ok(None),
            Some(Lookup::ThroughArray) | None => Err(Misfit::new("its path passes through an array")),
        }
    }
}

#[cfg(test)]
mod tests {
    use bson::rawdoc;

    use super::*;

    #[test]
    fn a_list_has_one_spelling() {
        for (given, spelled) in [
            ("*", "_id,*"),
            ("X, h=a.b:real ,_id:text", "_id:text,X,h=a.b:real"),
            ("h = a.b : real", "_id,h=a.b:real"),
            ("*,Loc=Loc:point,id=_id", "_id,Loc:point,id=_id,*"),
            ("street=addr:street:text", "_id,street=addr:street:text"),
        ] {
            let fields: Fields = given.parse().unwrap();
            assert_eq!(fields.to_string(), spelled);
            assert_eq!(spelled.parse::<Fields>().unwrap(), fields);
        }
    }

    #[test]
    fn a_bad_list_is_refused_with_its_cause() {
        for (given, cause) in [
            ("X,,Y", "not of the form"),
            ("=X", "not of the form"),
            ("*:text", "not of the form"),
            ("a..b", "not of the form"),
            ("$X", "not of the form"),
            ("X:float", "no type \"float\""),
            ("X,X=Y", "two fields"),
            ("_id=X", "reserved"),
            ("_rest", "reserved"),
        ] {
            assert!(given.parse::<Fields>().unwrap_err().to_string().contains(cause), "{given}");
        }
    }

    #[test]
    fn fields_are_found_in_any_order_and_the_others_are_left() {
        let fields: Fields = "b,a.x,a.y,gone,n.x,list.x".parse().unwrap();
        let document = rawdoc! {"z": 0, "a": {"x": 1}, "n": 7, "list": [{"x": 1}], "b": 2, "_id": 3, "b": 4};
        let (picker, mut rest) = (Picker::new(&fields.named), Vec::new());
        let picked = picker.pick(Doc::trusted(document.as_bytes()), |name, _| rest.push(name));
        let found: Vec<_> = (0..6).map(|field| picked.get(field).unwrap().and_then(Value::to_i64)).collect();
        assert_eq!(found, [Some(3), Some(2), Some(1), None, None, None]);
        assert!(picked.get(6).is_err());
        assert_eq!(rest, ["z", "a", "n", "list", "b"].map(str::as_bytes));
    }
}
