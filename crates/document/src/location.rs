//! The locations in a document: GeoJSON geometries, and legacy pairs, `[x, y]` or `{any: x, name: y}`.

use stipple_geo::{Geometry, Metric, Origin, Point, Rect, Region};

use crate::geojson::GeoJson;
use crate::{Code, Doc, Error, Kind, Path, Result, Tails, Value};

/// What queries see in one value, whatever index there is.
pub enum Location {
    /// A pair of finite numbers, or a GeoJSON point, which is on the globe.
    Point(Point),
    /// It has not had [`Geometry::check`], without which it is no location.
    Geometry(Geometry),
}

impl Location {
    /// A document that is both GeoJSON and a pair counts as GeoJSON.
    #[inline]
    pub fn read(value: Value) -> Option<Location> {
        let geometry =
            value.as_doc().map(GeoJson::of).filter(GeoJson::is_likely).and_then(|given| match given.kind() {
                Some(b"Point") => given.point().ok().map(Location::Point),
                _ => given.parts(false).ok().map(|parts| Location::Geometry(Geometry::new(parts))),
            });
        geometry.or_else(|| pair(value).filter(|point| point.x.is_finite() & point.y.is_finite()).map(Location::Point))
    }
}

/// Whether the value is one location, which the region selects. If it `is_checked`, a `2dsphere` index has accepted it, which
/// spares a geometry the costliest part of the test.
#[inline]
pub fn is_selected(value: Value, region: &Region, is_checked: bool) -> bool {
    match Location::read(value) {
        Some(Location::Point(point)) => region.contains(point),
        Some(Location::Geometry(geometry)) => region.selects(&geometry) && (is_checked || geometry.check().is_ok()),
        None => false,
    }
}

/// Holds all that a query can see at the path. It is empty for nothing, and one point only for nothing but that point.
#[inline]
pub fn bounds(doc: Doc, path: &Path) -> Rect {
    let mut all = Rect::EMPTY;
    each(doc, path, |location, _| {
        all = all.union(match location {
            Location::Point(point) => Rect::at(point),
            Location::Geometry(geometry) => geometry.bounds(),
        })
    });
    all
}

/// The distance to the nearest location at the path, which an index has accepted, and the value that holds it.
#[inline]
pub fn nearest<'a>(doc: Doc<'a>, path: &Path, origin: &Origin) -> Option<(f64, Value<'a>)> {
    let mut nearest = None;
    each(doc, path, |location, value| {
        let distance = match location {
            Location::Point(point) => origin.distance(point),
            Location::Geometry(geometry) if origin.metric() == Metric::Spherical => geometry.distance(origin),
            Location::Geometry(_) => f64::NAN,
        };
        if !distance.is_nan() && nearest.is_none_or(|(least, _)| distance < least) {
            nearest = Some((distance, value));
        }
    });
    nearest
}

/// Visits the values at the path, and the elements of those that are arrays, that are locations.
#[inline]
fn each<'a>(doc: Doc<'a>, path: &Path, mut visit: impl FnMut(Location, Value<'a>)) {
    descend(doc, path.as_str(), &mut |value| {
        // After its first two elements, even a pair may have locations.
        let elements = value.as_array().into_iter().flat_map(Doc::values).filter(|it| !it.kind.is_number());
        for value in std::iter::once(value).chain(elements) {
            Location::read(value).into_iter().for_each(|location| visit(location, value));
        }
    });
}

/// An array or document that starts with two numbers. Whatever follows them, such as a height, is ignored.
#[inline]
pub fn pair(value: Value) -> Option<Point> {
    let mut values = value.as_container()?.values();
    Some(Point { x: values.next()?.to_f64()?, y: values.next()?.to_f64()? })
}

/// Visits every pair that a `2d` index finds at the path, with the value that holds it.
///
/// Only arrays and documents that are not empty count. The first of them that is neither a pair nor a list of pairs ends
/// the visit with an error.
pub fn visit<'a>(doc: Doc<'a>, path: &Path, visit: &mut impl FnMut(Point, Value<'a>)) -> Result<()> {
    let mut malformed = None;
    descend(doc, path.as_str(), &mut |value| {
        let mut take = |value: Value<'a>| match pair(value) {
            _ if malformed.is_some() => {}
            Some(point) => visit(point, value),
            None if value.as_container().is_some_and(Doc::is_empty) => {}
            None => _ = malformed.get_or_insert(value),
        };
        match value.as_container().filter(|inner| inner.values().next().is_some_and(|first| !first.kind.is_number())) {
            Some(locations) => locations.values().for_each(take),
            None if value.as_container().is_none() => {}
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
            Err(Error::new(
                Code(code),
                format!("'{path}' must hold a pair of numbers, not {value}; GeoJSON needs a 2dsphere index"),
            ))
        }
        None => Ok(()),
    }
}

/// Follows the path through documents, and through each document of an array or the position that the path names.
pub(crate) fn descend<'a>(doc: Doc<'a>, path: &str, visit: &mut impl FnMut(Value<'a>)) {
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
