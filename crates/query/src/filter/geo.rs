//! From `$geoWithin` and `$geoIntersects` to a [`Region`]. Every refusal is `BadValue`.

use stipple_document::geojson::{self, GeoJson};
use stipple_document::{Doc, Kind, Result, Value, bail, location};
use stipple_geo::{Geometry, Metric, Origin, Part, Point, Rect, Region};

pub(super) fn is_operator(name: &[u8]) -> bool {
    matches!(name, b"$geoWithin" | b"$within" | b"$geoIntersects")
}

/// Reads a document of operators whose first is one of these.
pub(super) fn parse(given: Doc) -> Result<Region> {
    let mut fields = given.fields();
    let (operator, operand) = fields.next().expect("the caller found an operator");
    if let Some((other, _)) = fields.next() {
        bail!(BadValue, "{other} cannot be used beside {operator}: join the two with $and");
    }
    let mut region = None;
    for (name, shape) in operand.as_doc().into_iter().flat_map(Doc::fields) {
        // The other two operators take their last shape.
        if region.is_some() && operator == "$geoWithin" {
            bail!(BadValue, "$geoWithin takes one shape, and {name} follows it");
        }
        if name != "$uniqueDocs" {
            region = Some(parse_shape(name, shape, operator == "$geoIntersects")?);
        }
    }
    match region {
        Some(region) => Ok(region),
        None => bail!(BadValue, "{operator} needs a document with a shape, such as $geometry, not {operand}"),
    }
}

fn parse_shape(name: &str, shape: Value, intersects: bool) -> Result<Region> {
    let Some(given) = shape.as_container() else { bail!(BadValue, "{name}: {shape} is not a shape") };
    let mut arguments = given.values();
    let corner = |value: Option<Value>| match value.and_then(exact_pair) {
        Some(point) => Ok(point),
        None => bail!(BadValue, "{name} needs pairs of finite numbers, not {}", value.unwrap_or(shape)),
    };
    Ok(match name {
        "$geometry" => parse_geometry(shape, intersects)?,
        "$box" | "$center" | "$polygon" if intersects => bail!(BadValue, "$geoIntersects takes $geometry, not {name}"),
        "$box" => Region::Box(Rect::around([corner(arguments.next())?, corner(arguments.next())?])),
        "$center" | "$centerSphere" => {
            let center = match corner(arguments.next())? {
                center if name == "$center" => Origin::new(center, Metric::Flat),
                center => Origin::new(geojson::on_globe(center)?, Metric::Spherical),
            };
            match (arguments.next().and_then(Value::to_f64), arguments.next()) {
                // MongoDB accepts this, and finds nothing.
                (Some(0.0..), None) if intersects => Region::Box(Rect::EMPTY),
                (Some(radius @ 0.0..), None) => Region::Circle { center, radius },
                _ => bail!(BadValue, "{name} needs a centre and a radius that is not negative: {shape}"),
            }
        }
        "$polygon" => match arguments.map(|vertex| corner(Some(vertex))).collect::<Result<Vec<_>>>()? {
            vertices if vertices.len() >= 3 => Region::Polygon(vertices),
            _ => bail!(BadValue, "$polygon needs at least 3 points: {shape}"),
        },
        _ => bail!(BadValue, "unknown shape: {name}"),
    })
}

fn parse_geometry(given: Value, intersects: bool) -> Result<Region> {
    let mut parts = match (given.as_doc().filter(|_| !is_legacy(given)), exact_pair(given)) {
        (Some(doc), _) => GeoJson::of(doc).parts(true)?,
        (None, Some(point)) => vec![Part::point(geojson::on_globe(point)?)],
        (None, None) => bail!(BadValue, "$geometry needs a GeoJSON geometry, not {given}"),
    };
    parts.retain(|part| intersects || part.is_polygon());
    if parts.is_empty() {
        bail!(BadValue, "the $geometry of $geoWithin needs a polygon; $geoIntersects takes points and lines");
    }
    let geometry = Geometry::new(parts);
    geojson::check(&geometry)?;
    Ok(if intersects { Region::Meeting(geometry.into()) } else { Region::Covering(geometry.into()) })
}

/// Whether a query's point is meant as a pair of numbers, and not as GeoJSON.
pub(crate) fn is_legacy(given: Value) -> bool {
    given.kind == Kind::Array
        || given.as_doc().and_then(|doc| doc.values().next()).is_some_and(|it| it.kind.is_number())
}

/// Two finite numbers and nothing else.
pub(crate) fn exact_pair(value: Value) -> Option<Point> {
    let only_two = value.as_container()?.values().nth(2).is_none();
    location::pair(value).filter(|point| only_two && point.x.is_finite() && point.y.is_finite())
}
