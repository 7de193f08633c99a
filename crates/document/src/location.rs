//! Legacy coordinate pairs: `[x, y]` or `{any: x, name: y}`, alone or in an array of locations.

use stipple_geo::Point;

use crate::{Code, Doc, Error, Kind, Path, Result, Tails, Value};

/// An array or document that starts with two numbers. Whatever follows them, such as a height, is ignored.
#[inline]
pub fn pair(value: Value) -> Option<Point> {
    let mut values = value.as_container()?.values();
    Some(Point { x: values.next()?.to_f64()?, y: values.next()?.to_f64()? })
}

/// Visits every location at the path, with the value that holds it.
///
/// A missing field, null and an empty array have none. Anything else that is no location is an error, reported after
/// the good locations have been visited: an index refuses such a document, and a filter ignores the error.
pub fn visit<'a>(doc: Doc<'a>, path: &Path, visit: &mut impl FnMut(Point, Value<'a>)) -> Result<()> {
    let mut malformed = None;
    descend(doc, path.as_str(), &mut |value| {
        let mut take = |value: Value<'a>| match pair(value) {
            Some(point) => visit(point, value),
            None if value.as_container().is_some_and(Doc::is_empty) => {}
            None => _ = malformed.get_or_insert(value),
        };
        match value.as_container().filter(|inner| inner.values().next().is_some_and(|first| !first.kind.is_number())) {
            Some(locations) => locations.values().for_each(take),
            None if matches!(value.kind, Kind::Null | Kind::Undefined) => {}
            None => take(value),
        }
    });
    match malformed {
        Some(value) => {
            let code = match value.as_container().map(|inner| inner.values().take(2).count()) {
                Some(1) => 13068,
                Some(_) => 13026,
                None => 16804,
            };
            Err(Error::new(Code(code), format!("'{path}' must hold a pair of numbers, not {value}")))
        }
        None => Ok(()),
    }
}

/// Follows the path through documents, and through each document of an array or the position that the path names.
fn descend<'a>(doc: Doc<'a>, path: &str, visit: &mut impl FnMut(Value<'a>)) {
    let Some((name, rest)) = path.split_once('.') else {
        return doc.get(path).into_iter().for_each(visit);
    };
    match doc.get(name) {
        Some(value) if value.kind == Kind::Document => descend(Doc::trusted(value.bytes), rest, visit),
        Some(value) => descend_all(value, &Tails::of(rest), visit),
        None => {}
    }
}

fn descend_all<'a>(container: Value<'a>, tails: &Tails, visit: &mut impl FnMut(Value<'a>)) {
    let mut unmet = tails.clone();
    for (name, value) in container.as_container().into_iter().flatten() {
        let (ends, mut inner) = unmet.take(name);
        if ends {
            visit(value);
        }
        if (container.kind, value.kind) == (Kind::Array, Kind::Document) {
            inner.join(tails);
        }
        if !inner.is_empty() {
            descend_all(value, &inner, visit);
        }
    }
}
