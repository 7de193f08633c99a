//! GeoJSON geometries, as MongoDB reads them from documents and from queries. Every refusal is `BadValue`.

use stipple_geo::{Flaw, Geometry, Interior, Part, Point};

use crate::{Code, Doc, Error, Kind, Result, Value, bail, location};

const STRICT_WINDING: &str = "urn:x-mongodb:crs:strictwinding:EPSG:4326";

/// The fields of a geometry that mean something. Any others are ignored.
#[derive(Clone, Copy, Default)]
pub struct GeoJson<'a> {
    kind: Option<Value<'a>>,
    coordinates: Option<Value<'a>>,
    geometries: Option<Value<'a>>,
    crs: Option<Value<'a>>,
}

impl<'a> GeoJson<'a> {
    #[inline]
    pub fn of(doc: Doc<'a>) -> GeoJson<'a> {
        let mut found = GeoJson::default();
        for (name, value) in doc {
            let field = match name {
                b"type" => &mut found.kind,
                b"coordinates" => &mut found.coordinates,
                b"geometries" => &mut found.geometries,
                b"crs" => &mut found.crs,
                _ => continue,
            };
            field.get_or_insert(value);
        }
        found
    }

    /// Its `type`, if that is a string.
    #[inline]
    pub fn kind(&self) -> Option<&'a [u8]> {
        self.kind.filter(|kind| kind.kind == Kind::String)?.as_text()
    }

    /// Whether it has the fields of a geometry, whatever they hold.
    #[inline]
    pub fn is_likely(&self) -> bool {
        self.kind().is_some() && self.coordinates.or(self.geometries).is_some()
    }

    /// Reads a `Point`, which may leave out its type.
    #[inline]
    pub fn point(&self) -> Result<Point> {
        if let Some(kind) = self.kind.filter(|_| self.kind() != Some(b"Point")) {
            bail!(BadValue, "a GeoJSON Point is needed here, not a geometry of type {kind}");
        }
        self.plain_crs()?;
        match self.coordinates.and_then(location::pair) {
            Some(point) => on_globe(point),
            None => bail!(BadValue, "the 'coordinates' of a Point must be two numbers: [longitude, latitude]"),
        }
    }

    /// Reads any type, with all but the checks of [`check`]. Only a query's polygon `may_wind`, and so be the larger side.
    pub fn parts(&self, may_wind: bool) -> Result<Vec<Part>> {
        match self.kind() {
            Some(b"GeometryCollection") => {
                Ok(each(self.geometries, "the 'geometries' of a collection", member)?.concat())
            }
            Some(b"Point") => Ok(vec![Part::point(self.point()?)]),
            Some(b"Polygon") if may_wind => Ok(vec![polygon(self.coordinates, self.interior()?)?]),
            kind => {
                let multiple = "the 'coordinates' of a MultiPoint, MultiLineString or MultiPolygon";
                let parts = match kind {
                    Some(b"LineString") => vec![line(self.coordinates)?],
                    Some(b"Polygon") => vec![polygon(self.coordinates, Interior::Smaller)?],
                    Some(b"MultiPoint") => each(self.coordinates, multiple, |one| position(one).map(Part::point))?,
                    Some(b"MultiLineString") => each(self.coordinates, multiple, |one| line(Some(one)))?,
                    Some(b"MultiPolygon") => {
                        each(self.coordinates, multiple, |one| polygon(Some(one), Interior::Smaller))?
                    }
                    _ => {
                        bail!(BadValue, "{} is not the 'type' of a GeoJSON geometry", self.kind.unwrap_or(Value::NULL))
                    }
                };
                self.plain_crs().map(|()| parts)
            }
        }
    }

    #[inline]
    fn plain_crs(&self) -> Result<()> {
        if self.crs.is_some() && self.interior()? == Interior::Left {
            bail!(BadValue, "strict winding order is only for a Polygon that is the whole $geometry of a query");
        }
        Ok(())
    }

    fn interior(&self) -> Result<Interior> {
        let Some(crs) = self.crs else { return Ok(Interior::Smaller) };
        let field = |value: Value<'a>, name: &str| value.as_doc()?.get(name);
        let name = field(crs, "properties").and_then(|properties| field(properties, "name"));
        match [field(crs, "type"), name].map(|text| text.and_then(Value::as_str)) {
            [Some("name"), Some("urn:ogc:def:crs:OGC:1.3:CRS84" | "EPSG:4326")] => Ok(Interior::Smaller),
            [Some("name"), Some(STRICT_WINDING)] => Ok(Interior::Left),
            [Some("name"), Some(other)] => bail!(BadValue, "unknown 'crs' {other:?}: coordinates must be in EPSG:4326"),
            _ => bail!(BadValue, "a 'crs' must be {{type: \"name\", properties: {{name: <string>}}}}, not {crs}"),
        }
    }
}

/// Refuses rings that cross, and holes that are out of place.
pub fn check(geometry: &Geometry) -> Result<()> {
    geometry.check().map_err(refusal)
}

/// Refuses a pair that is not a longitude and a latitude.
#[inline]
pub fn on_globe(point: Point) -> Result<Point> {
    if point.is_on_globe() { Ok(point) } else { Err(off_globe(point)) }
}

#[cold]
fn off_globe(Point { x, y }: Point) -> Error {
    let fault = if y.abs() <= 90.0 {
        "its longitude must be from -180 to 180"
    } else if y.is_finite() {
        "its latitude must be from -90 to 90; the longitude comes first, so the pair may be swapped"
    } else {
        "its latitude must be from -90 to 90"
    };
    Error::new(Code::BadValue, format!("[{x:?}, {y:?}] is out of bounds: {fault}"))
}

fn refusal(flaw: Flaw) -> Error {
    Error::new(Code::BadValue, flaw.to_string())
}

fn each<'a, T>(list: Option<Value<'a>>, what: &str, read: impl FnMut(Value<'a>) -> Result<T>) -> Result<Vec<T>> {
    match list.and_then(Value::as_array) {
        Some(list) if !list.is_empty() => list.values().map(read).collect(),
        _ => bail!(BadValue, "{what} must be an array that is not empty"),
    }
}

fn member(given: Value) -> Result<Vec<Part>> {
    match given.as_doc().map(GeoJson::of) {
        Some(inner) if inner.kind() != Some(b"GeometryCollection") => inner.parts(false),
        _ => bail!(BadValue, "each member of a GeometryCollection must be a geometry of another type"),
    }
}

fn position(given: Value) -> Result<Point> {
    match location::pair(given).filter(|_| given.kind == Kind::Array) {
        Some(point) => on_globe(point),
        None => bail!(BadValue, "a position must be an array of two numbers, [longitude, latitude], not {given}"),
    }
}

fn line(given: Option<Value>) -> Result<Part> {
    Part::line(&each(given, "the coordinates of a line", position)?).map_err(refusal)
}

fn polygon(given: Option<Value>, interior: Interior) -> Result<Part> {
    let rings = each(given, "the coordinates of a polygon", |ring| each(Some(ring), "a ring", position))?;
    Part::polygon(&rings, interior).map_err(refusal)
}
