//! Pairs of numbers and GeoJSON geometries, as PostGIS's extended well-known binary.

use stipple_document::{Doc, Value};

const LITTLE_ENDIAN: u8 = 1;
const HAS_Z: u32 = 1 << 31;
const HAS_SRID: u32 = 1 << 29;
pub const LONGITUDE_LATITUDE: i32 = 4326;

/// By their codes, which GeoJSON's names and PostGIS's share.
const KINDS: [&str; 8] = [
    "Geometry",
    "Point",
    "LineString",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
];
pub const ANY: u32 = 0;
pub const POINT: u32 = 1;
const LINE: u32 = 2;
const POLYGON: u32 = 3;
const COLLECTION: u32 = 7;

/// A point's two or three coordinates.
#[derive(Clone, Copy, PartialEq)]
pub struct Position(pub [f64; 2], pub Option<f64>);

/// What a column of geometries accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub kind: u32,
    pub has_z: bool,
    pub srid: i32,
}

impl Position {
    /// Two or three finite numbers, in an array or a document.
    #[inline]
    fn read(value: Value) -> Option<Position> {
        let mut numbers = value.as_container()?.values().map(|number| number.to_f64().filter(|it| it.is_finite()));
        let plane = [numbers.next()??, numbers.next()??];
        match (numbers.next(), numbers.next()) {
            (None, _) => Some(Position(plane, None)),
            (Some(Some(z)), None) => Some(Position(plane, Some(z))),
            _ => None,
        }
    }

    /// Of a pair, or of a GeoJSON point.
    #[inline]
    pub fn of_point(value: Value) -> Option<Position> {
        parts(value).filter(|(kind, _)| *kind == POINT).and_then(|(_, position)| Position::read(position))
    }
}

/// The kind of a geometry, and its coordinates or members.
#[inline]
fn parts(value: Value<'_>) -> Option<(u32, Value<'_>)> {
    let Some((geojson, name)) = value.as_doc().and_then(|it| Some((it, it.get("type")?))) else {
        return Some((POINT, value));
    };
    let kind = (POINT..=COLLECTION).find(|kind| Some(KINDS[*kind as usize]) == name.as_str())?;
    Some((kind, geojson.get(if kind == COLLECTION { "geometries" } else { "coordinates" })?))
}

pub fn is_geojson(value: Value) -> bool {
    value.as_doc().is_some_and(|it| it.get("type").is_some()) && Shape::of(value).is_some()
}

/// Whether it is GeoJSON with members that a geometry has no place for, such as `crs` or a name.
#[inline]
pub fn has_other_members(value: Value) -> bool {
    let Some(geojson) = value.as_doc().filter(|it| it.get("type").is_some()) else { return false };
    let members = geojson.get("geometries").and_then(Value::as_array);
    geojson.iter().count() > 2 || members.is_some_and(|members| members.values().any(has_other_members))
}

impl Shape {
    /// The narrowest that takes this value, if it is a geometry. Only GeoJSON tells its coordinate system.
    pub fn of(value: Value) -> Option<Shape> {
        let (kind, body) = parts(value)?;
        let srid = if body == value { 0 } else { LONGITUDE_LATITUDE };
        let shapes = [false, true].map(|has_z| Shape { kind, has_z, srid });
        shapes.into_iter().find(|shape| shape.write(value, &mut Vec::new()).is_some())
    }

    /// From a type such as `geometry(PointZ,4326)`. Nothing is made for a type with measures.
    pub fn parse(modifiers: &str) -> Option<Shape> {
        let (name, srid) = modifiers.split_once(',').unwrap_or((modifiers, "0"));
        let kind = KINDS.iter().position(|kind| *kind == name.strip_suffix('Z').unwrap_or(name))?;
        Some(Shape { kind: kind as u32, has_z: name.ends_with('Z'), srid: srid.parse().ok()? })
    }

    /// What [`Shape::parse`] reads.
    pub fn modifiers(self) -> String {
        format!("{}{},{}", KINDS[self.kind as usize], if self.has_z { "Z" } else { "" }, self.srid)
    }

    /// Fails, perhaps after writing a part, unless the value is a geometry of this shape.
    #[inline]
    pub fn write(self, value: Value, out: &mut Vec<u8>) -> Option<()> {
        let (kind, body) = parts(value).filter(|(kind, _)| self.kind == ANY || self.kind == *kind)?;
        self.header(kind | HAS_SRID, out);
        out.extend_from_slice(&self.srid.to_le_bytes());
        self.body(kind, body, out)
    }

    fn header(self, kind: u32, out: &mut Vec<u8>) {
        out.push(LITTLE_ENDIAN);
        out.extend_from_slice(&(kind | if self.has_z { HAS_Z } else { 0 }).to_le_bytes());
    }

    fn body(self, kind: u32, body: Value, out: &mut Vec<u8>) -> Option<()> {
        if kind == POINT {
            let Position(plane, z) = Position::read(body).filter(|position| position.1.is_some() == self.has_z)?;
            plane.into_iter().chain(z).for_each(|number| out.extend_from_slice(&number.to_le_bytes()));
            return Some(());
        }
        let items = body.as_array()?;
        let count = items.iter().count();
        if kind == LINE && count == 1 {
            return None;
        }
        out.extend_from_slice(&(count as u32).to_le_bytes());
        items.values().try_for_each(|item| match kind {
            LINE => self.body(POINT, item, out),
            POLYGON => item.as_array().filter(|ring| is_ring(*ring)).and_then(|_| self.body(LINE, item, out)),
            _ => {
                let (kind, body) = if kind == COLLECTION { parts(item)? } else { (kind - POLYGON, item) };
                self.header(kind, out);
                self.body(kind, body, out)
            }
        })
    }
}

fn is_ring(positions: Doc) -> bool {
    let (first, last) = (positions.values().next(), positions.values().skip(3).last());
    last.is_some() && first.map(Position::read) == last.map(Position::read)
}

#[cfg(test)]
mod tests {
    use bson::{RawBson, rawbson, rawdoc};

    use super::*;

    fn shape_of(value: RawBson) -> Option<String> {
        let holder = rawdoc! {"v": value};
        let shape = Shape::of(Doc::trusted(holder.as_bytes()).get("v")?)?;
        assert_eq!(Shape::parse(&shape.modifiers()), Some(shape));
        Some(shape.modifiers())
    }

    #[test]
    fn only_whole_geometries_have_a_shape() {
        let polygon = |ring: RawBson| rawbson!({"type": "Polygon", "coordinates": [ring]});
        for (value, shape) in [
            (rawbson!([1, 2.5]), Some("Point,0")),
            (rawbson!({"x": 1, "y": 2, "z": 3}), Some("PointZ,0")),
            (rawbson!({"type": "Point", "coordinates": [1, 2]}), Some("Point,4326")),
            (polygon(rawbson!([[0, 0], [1, 0], [1, 1], [0, 0]])), Some("Polygon,4326")),
            (polygon(rawbson!([[0, 0], [1, 0], [1, 1], [0, 1]])), None),
            (polygon(rawbson!([[0, 0], [1, 0], [0, 0]])), None),
            (rawbson!({"type": "LineString", "coordinates": [[0, 0], [1, 1, 1]]}), None),
            (rawbson!({"type": "LineString", "coordinates": [[0, 0]]}), None),
            (rawbson!({"type": "Circle", "coordinates": [0, 0]}), None),
            (rawbson!([1, 2, 3, 4]), None),
            (rawbson!([1, f64::NAN]), None),
            (rawbson!([1, 2, "high"]), None),
            (rawbson!("POINT(1 2)"), None),
        ] {
            assert_eq!(shape_of(value.clone()).as_deref(), shape, "{value:?}");
        }
        assert_eq!([Shape::parse("PointM,4326"), Shape::parse("PointZM")], [None, None]);
    }
}
