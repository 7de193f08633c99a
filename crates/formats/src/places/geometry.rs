//! The shapes of GeoJSON, as plain lists of positions, to and from BSON.

use stipple_document::{Doc, Kind, Put, Value, Writer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Position {
    pub x: f64,
    pub y: f64,
    pub z: Option<f64>,
}

pub(super) type Path = Vec<Position>;
/// The shell, and then the holes.
pub(super) type Polygon = Vec<Path>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Geometry {
    Point(Position),
    MultiPoint(Path),
    LineString(Path),
    MultiLineString(Vec<Path>),
    Polygon(Polygon),
    MultiPolygon(Vec<Polygon>),
    Collection(Vec<Geometry>),
}

/// Does the same to the contents of any kind of geometry.
macro_rules! with_contents {
    ($geometry:expr, |$contents:ident| $work:expr) => {
        match $geometry {
            Geometry::Point($contents) => $work,
            Geometry::MultiPoint($contents) | Geometry::LineString($contents) => $work,
            Geometry::MultiLineString($contents) | Geometry::Polygon($contents) => $work,
            Geometry::MultiPolygon($contents) => $work,
            Geometry::Collection($contents) => $work,
        }
    };
}
pub(super) use with_contents;

/// A position, a geometry, or lists of them to any depth.
pub(super) trait Nested: Sized {
    fn read(value: Value) -> Option<Self>;
    /// Adds it to the array that is open.
    fn push_to(&self, out: &mut Writer) {
        self.fill(out.push_array());
        out.close();
    }
    /// Adds its parts to the array or document that is open.
    fn fill(&self, out: &mut Writer);
    fn try_each<E>(&mut self, visit: &mut impl FnMut(&mut Position) -> Result<(), E>) -> Result<(), E>;
}

impl Nested for Position {
    fn read(value: Value) -> Option<Self> {
        let mut numbers = value.as_array()?.values().map(Value::to_f64);
        Some(Position { x: numbers.next()??, y: numbers.next()??, z: numbers.next().flatten() })
    }

    fn fill(&self, out: &mut Writer) {
        self.z.into_iter().fold(out.push(self.x).push(self.y), Writer::push);
    }

    fn try_each<E>(&mut self, visit: &mut impl FnMut(&mut Position) -> Result<(), E>) -> Result<(), E> {
        visit(self)
    }
}

impl<T: Nested> Nested for Vec<T> {
    fn read(value: Value) -> Option<Self> {
        value.as_array()?.values().map(T::read).collect()
    }

    fn fill(&self, out: &mut Writer) {
        self.iter().for_each(|item| item.push_to(out));
    }

    fn try_each<E>(&mut self, visit: &mut impl FnMut(&mut Position) -> Result<(), E>) -> Result<(), E> {
        self.iter_mut().try_for_each(|item| item.try_each(visit))
    }
}

impl Nested for Geometry {
    fn read(value: Value) -> Option<Self> {
        let object = value.as_doc()?;
        let contents = object.get("coordinates");
        Some(match object.get("type")?.as_str()? {
            "Point" if contents?.as_array()?.is_empty() => Geometry::MultiPoint(Vec::new()),
            "Point" => Geometry::Point(Nested::read(contents?)?),
            "MultiPoint" => Geometry::MultiPoint(Nested::read(contents?)?),
            "LineString" => Geometry::LineString(Nested::read(contents?)?),
            "MultiLineString" => Geometry::MultiLineString(Nested::read(contents?)?),
            "Polygon" => Geometry::Polygon(Nested::read(contents?)?),
            "MultiPolygon" => Geometry::MultiPolygon(Nested::read(contents?)?),
            "GeometryCollection" => Geometry::Collection(Nested::read(object.get("geometries")?)?),
            _ => return None,
        })
    }

    fn push_to(&self, out: &mut Writer) {
        out.push(self);
    }

    fn fill(&self, out: &mut Writer) {
        let member = if matches!(self, Geometry::Collection(_)) { "geometries" } else { "coordinates" };
        out.put("type", self.name()).open_array(member);
        with_contents!(self, |contents| contents.fill(out));
        out.close();
    }

    fn try_each<E>(&mut self, visit: &mut impl FnMut(&mut Position) -> Result<(), E>) -> Result<(), E> {
        with_contents!(self, |contents| contents.try_each(visit))
    }
}

impl Put for Geometry {
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        let mut writer = Writer::after(std::mem::take(out));
        self.fill(&mut writer);
        *out = writer.into_buffer();
        Kind::Document
    }
}

impl Geometry {
    pub fn name(&self) -> &'static str {
        match self {
            Geometry::Point(_) => "Point",
            Geometry::MultiPoint(_) => "MultiPoint",
            Geometry::LineString(_) => "LineString",
            Geometry::MultiLineString(_) => "MultiLineString",
            Geometry::Polygon(_) => "Polygon",
            Geometry::MultiPolygon(_) => "MultiPolygon",
            Geometry::Collection(_) => "GeometryCollection",
        }
    }

    pub fn of_polygons(mut polygons: Vec<Polygon>) -> Geometry {
        if polygons.len() == 1 { Geometry::Polygon(polygons.remove(0)) } else { Geometry::MultiPolygon(polygons) }
    }

    pub fn is_empty(&mut self) -> bool {
        self.try_each(&mut |_| Err(())).is_ok()
    }

    /// The first field that holds GeoJSON, at the top or in a document there, by its dotted path.
    pub fn find_in(document: Doc) -> Option<String> {
        let at_top = |document: Doc| {
            document.fields().find(|(_, value)| Geometry::read(*value).is_some()).map(|(name, _)| name.to_owned())
        };
        let inside = |(name, value): (&str, Value)| Some(format!("{name}.{}", at_top(value.as_doc()?)?));
        at_top(document).or_else(|| document.fields().find_map(inside))
    }
}
