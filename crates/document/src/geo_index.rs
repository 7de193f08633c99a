//! The geo fields of an index: their options, and which documents they can hold.

use stipple_geo::{Grid, Point};

use crate::geojson::{self, GeoJson};
use crate::location::{self, Location};
use crate::{Code, Doc, Error, Path, Result, Value, Writer, bail};

const VERSION: &str = "2dsphereIndexVersion";
const VERSION_MAX: i32 = 4;
const LEVEL_MAX: i64 = 30;

/// A `2d` or `2dsphere` field. Options that choose a precision are checked and kept, but rows are always ordered at full
/// precision.
#[derive(Clone, Debug, PartialEq)]
pub struct GeoIndex {
    pub path: Path,
    /// From -180 to 180 for `2dsphere`.
    pub grid: Grid,
}

/// What the geo fields of an index accept. Both kinds are stored alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeoKind {
    /// `2d`.
    Flat,
    /// `2dsphere`. Version 1 takes only points, lines and polygons, and no null.
    Sphere { version: i32 },
}

impl GeoKind {
    /// The options in `given` are known to have the right types.
    pub(crate) fn parse(key: Doc, given: Doc) -> Result<Option<GeoKind>> {
        match key.values().find_map(Value::as_str) {
            Some("2d") => Ok(Some(GeoKind::Flat)),
            Some("2dsphere") => parse_sphere(given).map(Some),
            _ => Ok(None),
        }
    }
}

fn parse_sphere(given: Doc) -> Result<GeoKind> {
    let whole = |option: &str, default: i64| match given.get(option) {
        Some(value) => {
            value.to_i64().ok_or_else(|| Error::new(Code::BadValue, format!("'{option}' must be whole, not {value}")))
        }
        None => Ok(default),
    };
    let version = given.get(VERSION).and_then(Value::to_f64).unwrap_or(VERSION_MAX.into());
    if !(1..=VERSION_MAX).contains(&(version as i32)) {
        bail!(CannotCreateIndex, "'{VERSION}' must be from 1 to {VERSION_MAX}, not {version}");
    }
    let version = whole(VERSION, VERSION_MAX.into())? as i32;
    // These are the levels of MongoDB's cells, whose defaults decide which single option is in range.
    let (coarsest, finest) = if version < 3 { (6, 14) } else { (2, 16) };
    match (whole("coarsestIndexedLevel", coarsest)?, whole("finestIndexedLevel", finest)?) {
        (..0, _) => bail!(16747, "'coarsestIndexedLevel' cannot be negative"),
        (_, finest) if finest > LEVEL_MAX => bail!(16748, "'finestIndexedLevel' can be at most {LEVEL_MAX}"),
        (coarsest, finest) if coarsest > finest => {
            bail!(16749, "'coarsestIndexedLevel' is {coarsest}, and cannot be above 'finestIndexedLevel', {finest}")
        }
        _ => Ok(GeoKind::Sphere { version }),
    }
}

impl GeoIndex {
    /// The geo fields of `key`. The options in `given` are known to have the right types.
    pub(crate) fn parse_all(key: Doc, given: Doc) -> Result<Vec<GeoIndex>> {
        let number = |option: &str, default| given.get(option).and_then(Value::to_f64).unwrap_or(default);
        let mut fields = Vec::new();
        for (position, (name, kind)) in key.fields().enumerate() {
            let grid = match kind.as_str() {
                Some("2dsphere") => Grid::new(-180.0, 180.0),
                Some("2d") if !fields.is_empty() => bail!(16800, "index {key} has more than one 2d field"),
                Some("2d") if position > 0 => bail!(16801, "2d has to be first in index {key}"),
                Some("2d") if !(1.0..33.0).contains(&number("bits", 26.0)) => None,
                Some("2d") => Grid::new(number("min", -180.0), number("max", 180.0)),
                _ => continue,
            };
            let Some(grid) = grid else {
                bail!(InvalidOptions, "a 2d index needs a finite min below its max, and 1 to 32 bits")
            };
            fields.push(GeoIndex { path: Path::new(name), grid });
        }
        Ok(fields)
    }

    /// Adds to a definition the options that have a default which is listed.
    pub(crate) fn complete(kind: Option<GeoKind>, given: Doc, definition: &mut Writer) {
        if let (Some(GeoKind::Sphere { version }), None) = (kind, given.get(VERSION)) {
            definition.put(VERSION, version);
        }
    }

    /// Whether the index has an entry for a document that it accepted. Geo indexes are sparse.
    pub fn holds(&self, doc: Doc) -> bool {
        let mut holds = false;
        location::descend(doc, self.path.as_str(), &mut |value| {
            holds |= value.as_container().is_some_and(|it| !it.is_empty())
        });
        holds
    }

    /// Refuses a document that a `2d` field cannot hold. Returns its location, if it has just one.
    #[inline]
    pub(crate) fn check_flat(&self, doc: Doc) -> Result<Option<Point>> {
        let GeoIndex { path, grid } = self;
        let (mut count, mut only, mut outside) = (0, None, None);
        let form = location::visit(doc, path, &mut |point, _| {
            (count, only) = (count + 1, (count == 0).then_some(point));
            outside = outside.or((!grid.contains(point)).then_some(point));
        });
        if let Some(Point { x, y }) = outside {
            let (min, max) = (grid.min(), grid.max());
            bail!(13027, "point [{x:?}, {y:?}] in '{path}' is not in the 2d index's interval [{min}, {max}]")
        }
        form.map(|()| only)
    }

    /// Refuses a document that a `2dsphere` field cannot hold. Each value at the path is one location, unless all of
    /// them are the same null, `[]` or `{}`.
    #[inline]
    pub(crate) fn check_sphere(&self, doc: Doc, version: i32) -> Result<()> {
        let (mut first, mut are_alike, mut refused) = (None, true, None);
        location::descend(doc, self.path.as_str(), &mut |value| {
            are_alike &= *first.get_or_insert(value) == value;
            if refused.is_none() {
                refused = check_location(value, version).err();
            }
        });
        let is_blank = |value: Value| value.is_nullish() || value.as_container().is_some_and(Doc::is_empty);
        match refused.filter(|_| !(version > 1 && are_alike && first.is_some_and(is_blank))) {
            Some(cause) => bail!(16755, "the 2dsphere index cannot hold '{}': {cause}", self.path),
            None => Ok(()),
        }
    }
}

#[inline]
fn check_location(value: Value, version: i32) -> Result<()> {
    let is_multiple = |kind: &[u8]| kind.starts_with(b"Multi") || kind == b"GeometryCollection";
    let given = || value.as_doc().map(GeoJson::of);
    match Location::read(value) {
        Some(Location::Point(point)) => geojson::on_globe(point).map(drop),
        Some(_) if version == 1 && given().and_then(|given| given.kind()).is_some_and(is_multiple) => {
            bail!(BadValue, "an index of version 1 takes only a Point, a LineString or a Polygon")
        }
        Some(Location::Geometry(geometry)) => geojson::check(&geometry),
        None => match (given(), location::pair(value)) {
            (_, Some(point)) => geojson::on_globe(point).map(drop),
            (Some(given), None) => given.parts(false).map(drop),
            _ if value.as_array().and_then(|list| list.values().next()?.as_container()).is_some() => {
                bail!(BadValue, "several locations need a MultiPoint, a GeometryCollection or an array of documents")
            }
            _ => bail!(BadValue, "{value} is neither a GeoJSON geometry nor a pair of numbers"),
        },
    }
}
