//! Sort orders, as keys that compare as bytes. Ties go to the smaller `_id`, so pages of one order never overlap.

use smallvec::SmallVec;
use stipple_document::{Doc, Key, Kind, Path, Result, Value, bail};

use crate::expr::{meta, nearest_long};
use crate::{Expr, Scope, field_path};

const SORT_FIELDS_MAX: usize = 32;

/// What an empty array sorts as.
const NO_ELEMENT: Value = Value { kind: Kind::Undefined, bytes: &[] };

#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub fields: Vec<SortField>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortField {
    pub path: Path,
    pub descending: bool,
}

/// How far one field's path has been followed.
#[derive(Clone, Copy)]
enum Walk<'a> {
    /// The value has the rest of the path inside it, or is the end of the path if nothing is left.
    At(Value<'a>, Option<&'a str>),
    Settled(Value<'a>),
}

type Walks<'a> = SmallVec<[Walk<'a>; 4]>;

impl Sort {
    pub fn parse(pattern: Doc) -> Result<Sort> {
        Sort::parse_in(pattern, &Scope::EMPTY)
    }

    /// Reads the sort of a command, which may be `{$natural: direction}`. Documents are stored in no order of
    /// insertion, so that goes by `_id`.
    pub fn parse_option(pattern: Doc, scope: &Scope) -> Result<Sort> {
        let Some(direction) = pattern.get("$natural") else { return Sort::parse_in(pattern, scope) };
        match (direction.to_i64(), pattern.iter().count()) {
            (Some(direction @ (1 | -1)), 1) => {
                Ok(Sort { fields: vec![SortField { path: Path::new("_id"), descending: direction < 0 }] })
            }
            _ => bail!(BadValue, "$natural must be 1 or -1, and the only field of its sort, unlike in {pattern}"),
        }
    }

    pub fn parse_in(pattern: Doc, scope: &Scope) -> Result<Sort> {
        let mut fields = Vec::new();
        for (at, (name, direction)) in pattern.fields().enumerate() {
            if at == SORT_FIELDS_MAX {
                bail!(13103, "a sort can have at most {SORT_FIELDS_MAX} fields");
            }
            let descending = match direction.as_doc().map_or(Ok(nearest_long(direction)), Err) {
                Ok(Some(direction @ (1 | -1))) => direction < 0,
                Ok(Some(_)) => bail!(15975, "the sort direction of '{name}' must be 1 or -1, not {direction}"),
                Ok(None) => bail!(15974, "the sort direction of '{name}' must be a number, not {direction}"),
                Err(given) => {
                    fields.push(SortField::of_meta(given, scope)?);
                    field_path::check(name)?;
                    continue;
                }
            };
            fields.push(SortField { path: field_path::parse(name)?, descending });
            if pattern.fields().take(at).any(|(earlier, _)| earlier == name) {
                bail!(7472500, "'{name}' appears twice in a sort");
            }
        }
        Ok(Sort { fields })
    }

    pub(crate) fn ascending(dotted: &str) -> Sort {
        Sort { fields: vec![SortField { path: Path::new(dotted), descending: false }] }
    }

    /// The paths whose values make up a key, each with whether it descends.
    #[inline]
    pub(crate) fn key_fields(&self) -> impl Iterator<Item = (&str, bool)> {
        self.fields.iter().map(|field| (field.path.as_str(), field.descending)).chain([("_id", false)])
    }

    /// Smaller keys come first. A missing field sorts as null, and an array by the element that comes first.
    pub fn key(&self, doc: Doc) -> Result<Key> {
        let walks = self.fields.iter().map(|field| Walk::At(doc.as_value(), Some(field.path.as_str())));
        let mut key = self.least_key(walks.collect())?;
        key.push(doc.id().unwrap_or(Value::NULL));
        Ok(key)
    }

    /// Fields that pass through one array take their values from the same element.
    fn least_key(&self, mut walks: Walks) -> Result<Key> {
        let mut array: Option<Value> = None;
        for walk in &mut walks {
            *walk = walk.advance();
            if let Walk::At(reached, _) = *walk
                && array.replace(reached).is_some_and(|other| !std::ptr::eq(other.bytes, reached.bytes))
            {
                bail!(BadValue, "cannot sort by fields that are in parallel arrays");
            }
        }
        let Some(array) = array else { return Ok(self.encode(&walks)) };
        let key_with = |element| self.least_key(walks.iter().map(|walk| walk.enter(element)).collect());
        let mut elements = Doc::trusted(array.bytes).values();
        let first = key_with(elements.next())?;
        elements.try_fold(first, |least, element| Ok(least.min(key_with(Some(element))?)))
    }

    fn encode(&self, walks: &[Walk]) -> Key {
        let mut key = Key::MIN;
        for (field, &(Walk::Settled(value) | Walk::At(value, _))) in self.fields.iter().zip(walks) {
            key.push_directed(value, field.descending);
        }
        key
    }
}

impl SortField {
    fn of_meta(given: Doc, scope: &Scope) -> Result<SortField> {
        const SORTABLE: [&str; 6] =
            ["geoNearDistance", "randVal", "textScore", "searchScore", "vectorSearchScore", "score"];
        let mut fields = given.fields();
        let name = match (fields.next(), fields.next()) {
            (Some(("$meta", name)), None) => name,
            (Some(("$meta", _)), Some(_)) => bail!(FailedToParse, "$meta must be the only field of {given}"),
            _ => bail!(17312, "a sort takes no expression but $meta, unlike {given}"),
        };
        if !name.as_str().is_some_and(|name| SORTABLE.contains(&name)) {
            bail!(31138, "cannot sort by the $meta {name}");
        }
        Ok(match meta::parse(name, scope)? {
            Expr::Field(path) => SortField { path, descending: true },
            // No document has the value, so all tie.
            _ => SortField { path: Path::new("_id"), descending: false },
        })
    }
}

impl<'a> Walk<'a> {
    /// Follows the path until it ends, or meets an array whose elements must each be tried.
    fn advance(mut self) -> Walk<'a> {
        while let Walk::At(value, rest) = self {
            self = match (value.kind, rest.map(field_path::split)) {
                (Kind::Array, None) => break,
                (_, None) => Walk::Settled(value),
                (kind, Some((part, rest))) => match value.as_container().and_then(|inner| inner.get(part)) {
                    Some(element) if kind == Kind::Array && rest.is_none() => {
                        Walk::Settled(if element.as_array().is_some_and(Doc::is_empty) { NO_ELEMENT } else { element })
                    }
                    Some(inner) => Walk::At(inner, rest),
                    None if kind == Kind::Array => break,
                    None => Walk::Settled(Value::NULL),
                },
            }
        }
        self
    }

    /// Steps into one element of the array that was met. An empty array has none, and sorts below null.
    fn enter(self, element: Option<Value<'a>>) -> Walk<'a> {
        match (self, element) {
            (Walk::Settled(_), _) => self,
            (Walk::At(_, None), _) => Walk::Settled(element.unwrap_or(NO_ELEMENT)),
            (Walk::At(_, rest), Some(element)) if element.kind == Kind::Document => Walk::At(element, rest),
            _ => Walk::Settled(Value::NULL),
        }
    }
}
