//! Between documents and shapes: reading and checking a geometry, saying what is wrong with one, and writing GeoJSON.

use stipple_document::{Code, Doc, DocBuf, Error, Kind, Lookup, Path, Put, Result, Value, Writer, bail, location};
use stipple_geo::{Point, Rect};
use stipple_host::{Refusal, Workers};
use stipple_overlay::{Dimension, Halt, Shape, Watch};

use super::{NAME, OnInvalid, SpatialJoin};
use crate::refused;

/// The collection that a document is from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Local,
    Foreign,
}

/// Reads one geometry after another into the same memory.
pub(super) struct ShapeReader {
    pub shape: Shape,
    pub watch: Watch,
    points: Vec<Point>,
}

/// A shape as a GeoJSON geometry, or null if it is empty.
pub(super) struct AsGeoJson<'a>(pub &'a Shape);

/// Why a value is no valid geometry.
type Fault = String;

impl Default for ShapeReader {
    fn default() -> ShapeReader {
        ShapeReader { shape: Shape::default(), watch: Watch::new(Workers::should_stop), points: Vec::new() }
    }
}

impl ShapeReader {
    /// Leaves the shape empty if the document has none, or an invalid one. Gives the report on that, if one is wanted.
    #[inline]
    pub fn read(&mut self, join: &SpatialJoin, doc: Doc, role: Role) -> Result<Option<DocBuf>> {
        let path = if role == Role::Local { &join.local_path } else { &join.foreign_path };
        let fault = match self.parse(doc, path, &join.space.extent()) {
            Ok(()) => match self.shape.check(&self.watch).map_err(|_| refused(Refusal::Interrupted))? {
                None => return Ok(None),
                Some(flaw) => flaw.to_string(),
            },
            Err(fault) => fault,
        };
        self.shape.reset(Dimension::Points);
        join.deal_with_invalid(doc, role, path, &fault)
    }

    #[inline]
    fn parse(&mut self, doc: Doc, path: &Path, extent: &Rect) -> Result<(), Fault> {
        self.shape.reset(Dimension::Points);
        let value = match path.lookup(doc) {
            Lookup::Found(value) => value,
            Lookup::Missing => Value::NULL,
            Lookup::ThroughArray => return Err("its path goes through an array, which needs an $unwind".into()),
        };
        let typed = value.as_doc().and_then(|given| Some((given.get("type")?.as_str()?, given.get("coordinates"))));
        match typed {
            Some((kind, Some(coordinates))) => self.parse_typed(kind, coordinates, extent),
            Some(("GeometryCollection", _)) => Err("a GeometryCollection is not supported".into()),
            _ if value.is_nullish() || value.as_container().is_some_and(Doc::is_empty) => Ok(()),
            _ => {
                let point = pair(value).ok_or("it is neither a GeoJSON geometry nor a pair of numbers")?;
                within(point, extent).map(|point| self.shape.add_point(point))
            }
        }
    }

    fn parse_typed(&mut self, kind: &str, coordinates: Value, extent: &Rect) -> Result<(), Fault> {
        self.shape.reset(match kind.strip_prefix("Multi").unwrap_or(kind) {
            "Point" => Dimension::Points,
            "LineString" => Dimension::Lines,
            "Polygon" => Dimension::Polygons,
            _ => return Err(format!("\"{kind:.100}\" is not the 'type' of a GeoJSON geometry")),
        });
        match kind.starts_with("Multi") {
            _ if coordinates.as_array().is_some_and(Doc::is_empty) => Ok(()),
            true => list(coordinates)?.try_for_each(|part| self.parse_part(part, extent)),
            false => self.parse_part(coordinates, extent),
        }
    }

    fn parse_part(&mut self, part: Value, extent: &Rect) -> Result<(), Fault> {
        match self.shape.dimension() {
            Dimension::Points => position(part, extent).map(|point| self.shape.add_point(point)),
            Dimension::Lines => {
                self.parse_positions(part, extent)?;
                self.shape.add_line(&self.points).map_err(|flaw| flaw.to_string())
            }
            Dimension::Polygons => list(part)?.enumerate().try_for_each(|(at, ring)| {
                self.parse_positions(ring, extent)?;
                self.shape.add_ring(&self.points, at > 0).map_err(|flaw| flaw.to_string())
            }),
        }
    }

    fn parse_positions(&mut self, given: Value, extent: &Rect) -> Result<(), Fault> {
        self.points.clear();
        list(given)?.try_for_each(|given| position(given, extent).map(|point| self.points.push(point)))?;
        // Under a `2dsphere` index such an edge goes the short way, and here it would go round the world.
        let wraps =
            |ends: &&[Point]| (ends[0].x - ends[1].x).abs() > 180.0 && ends.iter().all(|end| end.x.abs() < 180.0);
        match self.points.windows(2).find(wraps).filter(|_| *extent == Rect::GLOBE) {
            Some([from, to]) => Err(format!(
                "the edge from longitude {:?} to {:?} could go either way; cut it at 180, or give it a vertex",
                from.x, to.x
            )),
            _ => Ok(()),
        }
    }
}

fn list(given: Value<'_>) -> Result<impl Iterator<Item = Value<'_>>, Fault> {
    Ok(given.as_array().ok_or("its 'coordinates' are not nested as its 'type' needs")?.values())
}

#[inline]
fn position(given: Value, extent: &Rect) -> Result<Point, Fault> {
    within(pair(given).ok_or("a position must be an array of two numbers")?, extent)
}

/// [`location::pair`], with a short cut for an array of two doubles.
#[inline]
fn pair(given: Value) -> Option<Point> {
    match (given.kind, <&[u8; 27]>::try_from(given.bytes)) {
        (Kind::Array, Ok(bytes)) if bytes[4..7] == *b"\x010\0" && bytes[15..18] == *b"\x011\0" => {
            let [x, y] = [7, 18].map(|at| f64::from_le_bytes(*bytes[at..].first_chunk().expect("a double fits")));
            Some(Point { x, y })
        }
        _ => location::pair(given),
    }
}

#[inline]
fn within(point @ Point { x, y }: Point, extent: &Rect) -> Result<Point, Fault> {
    match extent.contains(point) {
        true => Ok(point),
        false if *extent == Rect::GLOBE && x.is_finite() && y.is_finite() => {
            Err(format!("[{x:?}, {y:?}] is not a longitude and a latitude; other units need coordinates: \"planar\""))
        }
        false => Err(format!("[{x:?}, {y:?}] is out of range")),
    }
}

impl SpatialJoin {
    #[cold]
    fn deal_with_invalid(&self, doc: Doc, role: Role, path: &Path, fault: &str) -> Result<Option<DocBuf>> {
        let id = doc.id().unwrap_or(Value::NULL);
        match self.on_invalid {
            OnInvalid::Skip => Ok(None),
            OnInvalid::Report => {
                let (mut report, side) = (Writer::new(), if role == Role::Local { "local" } else { "foreign" });
                report.open_doc("invalid").put("_id", id).put("side", side).put("reason", fault).close();
                Ok(Some(report.finish()))
            }
            OnInvalid::Error => bail!(
                BadValue,
                "{NAME} cannot use '{path}' of the document with _id {id} in {}: {fault}. \
                 Mend it, or set onInvalid to \"skip\" or \"report\"",
                if role == Role::Local { "its input" } else { &self.from }
            ),
        }
    }

    #[cold]
    pub(super) fn halted(&self, halt: Halt, pair: [Doc; 2]) -> Error {
        let ([local, foreign], from) = (pair.map(|doc| doc.id().unwrap_or(Value::NULL)), &self.from);
        match halt {
            Halt::Interrupted => refused(Refusal::Interrupted),
            Halt::TooManyContacts => Error::new(
                Code::ExceededMemoryLimit,
                format!("{NAME} cannot intersect _id {local} of its input with _id {foreign} of {from}: {halt}"),
            ),
        }
    }
}

impl Put for AsGeoJson<'_> {
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        let (shape, dimension) = (self.0, self.0.dimension());
        if shape.is_empty() {
            return Kind::Null;
        }
        let is_multiple = shape.paths().filter(|(_, is_hole)| !is_hole).nth(1).is_some();
        let kind = ["MultiPoint", "MultiLineString", "MultiPolygon"][dimension as usize];
        let mut writer = Writer::after(std::mem::take(out));
        writer.put("type", if is_multiple { kind } else { &kind["Multi".len()..] }).open_array("coordinates");
        let mut paths = shape.paths().peekable();
        while let Some((points, is_hole)) = paths.next() {
            if is_multiple && !is_hole {
                writer.push_array();
            }
            let positions = |writer: &mut Writer, Point { x, y }| _ = writer.push_array().push(x).push(y).close();
            match dimension {
                Dimension::Points => points.for_each(|Point { x, y }| _ = writer.push(x).push(y)),
                Dimension::Lines => points.for_each(|point| positions(&mut writer, point)),
                Dimension::Polygons => {
                    writer.push_array();
                    points.for_each(|point| positions(&mut writer, point));
                    writer.close();
                }
            }
            if is_multiple && paths.peek().is_none_or(|(_, is_hole)| !is_hole) {
                writer.close();
            }
        }
        writer.close();
        *out = writer.into_buffer();
        Kind::Document
    }
}
