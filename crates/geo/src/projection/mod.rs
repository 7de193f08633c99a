//! From a survey's own X and Y to longitude and latitude, and to another survey's X and Y.
//!
//! Results are rounded to a fixed number of decimals, and the forms over slices give the same bits as those for one
//! point. Heights play no part, and datums are shifted by fixed parameters only.

mod cover;
mod patch;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use proj4rs::Proj;
use proj4rs::transform::transform;

use crate::{Point, Rect};
use patch::Mapping;

/// Eight decimals of a degree are about a millimetre.
const LOCATION_STEPS_PER_DEGREE: f64 = 1e8;
/// A converted coordinate is kept to about a tenth of a millimetre.
const CONVERTED_STEPS_PER_DEGREE: f64 = 1e9;
const CONVERTED_STEPS_PER_UNIT: f64 = 1e4;
const ROUND_TRIP_MISS_METRES_MAX: f64 = 0.1;
const DEFINITION_BYTES_MAX: usize = 1024;

/// The methods whose results have been compared with PROJ's.
const METHODS: &str = "aea aeqd cass cea col_urban eqc eqearth etmerc krovak labrd laea latlong lcc longlat merc nzmg \
                       omerc poly somerc stere sterea tmerc utm webmerc";
/// `proj4rs` passes over a parameter that it does not know, which would misplace every point.
const PARAMETERS: &str = "R R_A a alpha axis b czech datum ellps f gamma guam h_0 hyperbolic k k_0 lat_0 lat_1 lat_2 \
                          lat_ts lon_0 lon_1 lon_2 lonc azi no_defs no_off no_uoff pm rf south to_meter towgs84 type \
                          units vto_meter vunits wktext x_0 y_0 zone";

/// A horizontal coordinate system that is tied to the globe. In a geographic one, X and Y are degrees east and north.
#[derive(Clone)]
pub struct Projection(Arc<Parts>);

struct Parts {
    definition: String,
    own: Proj,
    wgs84: Proj,
}

/// Longitude and latitude in radians and a height in metres, or a position in the units that `proj4rs` takes.
type Coordinates = (f64, f64, f64);

impl Projection {
    /// Reads a PROJ string, such as `+proj=utm +zone=31 +datum=WGS84`. The error names what is not supported.
    pub fn parse(definition: &str) -> Result<Self, String> {
        if definition.len() > DEFINITION_BYTES_MAX || !definition.is_ascii() {
            return Err(format!("a PROJ string is at most {DEFINITION_BYTES_MAX} ASCII characters"));
        }
        definition.split_whitespace().try_for_each(check_parameter)?;
        let parse = |text| Proj::from_proj_string(text).map_err(|error| format!("the PROJ string is bad ({error})"));
        let (own, wgs84) = (parse(definition)?, parse("+proj=longlat +datum=WGS84")?);
        Ok(Self(Arc::new(Parts { definition: definition.to_owned(), own, wgs84 })))
    }

    pub fn definition(&self) -> &str {
        &self.0.definition
    }

    pub fn is_geographic(&self) -> bool {
        self.0.own.is_latlong()
    }

    /// Metres in a unit of X and Y, unless they are degrees.
    pub fn unit_metres(&self) -> Option<f64> {
        (!self.is_geographic()).then(|| self.0.own.to_meter())
    }

    /// The semi-major and semi-minor axes of the ellipsoid.
    pub fn ellipsoid_metres(&self) -> (f64, f64) {
        self.0.own.ellipse_parameters()
    }

    /// Longitude and latitude in WGS 84, to 8 decimals. A position outside the projection's area has none.
    pub fn locate(&self, position: Point) -> Option<Point> {
        self.locating().one(position)
    }

    /// [`Self::locate`] for many positions, or the row of one that has no location.
    pub fn locate_all(&self, xs: &[f64], ys: &[f64]) -> Result<[Vec<f64>; 2], usize> {
        self.locating().all(xs, ys)
    }

    /// X and Y in `target`, to 4 decimals, or to 9 if they are degrees.
    pub fn convert(&self, target: &Projection, position: Point) -> Option<Point> {
        self.converting(target).one(position)
    }

    /// [`Self::convert`] for many positions, or the row of one that is outside either system's area.
    pub fn convert_all(&self, target: &Projection, xs: &[f64], ys: &[f64]) -> Result<[Vec<f64>; 2], usize> {
        self.converting(target).all(xs, ys)
    }

    /// A box that holds the location of every position in `area`. There is none for an area that reaches the
    /// antimeridian, a pole or the edge of the projection.
    pub fn cover(&self, area: Rect) -> Option<Rect> {
        cover::cover(&|position| self.locate(position), area)
    }

    /// The position of the point from which the projection is laid out, around which it is sure to hold.
    pub fn origin(&self) -> Point {
        let own = &self.0.own;
        let mut origin = (own.longitude_of_origin() + own.from_greenwich(), own.latitude_of_origin(), 0.0);
        match transform(&self.0.wgs84, own, &mut origin) {
            Ok(()) => self.in_own_units(origin),
            Err(_) => Point { x: own.false_easting() / own.to_meter(), y: own.false_northing() / own.to_meter() },
        }
    }

    fn locating(&self) -> Mapping<impl Fn(Point) -> Option<Point>> {
        Mapping {
            exact: move |position| self.to_wgs84(position).map(degrees),
            steps_per_unit: LOCATION_STEPS_PER_DEGREE,
            limit: Rect::GLOBE.max,
        }
    }

    fn converting(&self, target: &Projection) -> Mapping<impl Fn(Point) -> Option<Point>> {
        let exact = move |position| {
            let mut coordinates = self.to_wgs84(position)?;
            transform(&target.0.wgs84, &target.0.own, &mut coordinates).ok()?;
            Some(target.in_own_units(coordinates)).filter(|&converted| target.to_wgs84(converted).is_some())
        };
        let (steps_per_unit, limit) = match target.is_geographic() {
            true => (CONVERTED_STEPS_PER_DEGREE, Rect::GLOBE.max),
            false => (CONVERTED_STEPS_PER_UNIT, Point { x: 1e10, y: 1e10 }),
        };
        Mapping { exact, steps_per_unit, limit }
    }

    fn in_own_units(&self, coordinates: Coordinates) -> Point {
        if self.is_geographic() { degrees(coordinates) } else { Point { x: coordinates.0, y: coordinates.1 } }
    }

    fn to_wgs84(&self, position: Point) -> Option<Coordinates> {
        let Parts { own, wgs84, .. } = &*self.0;
        let mut location = match self.is_geographic() {
            true => position.is_on_globe().then(|| (position.x.to_radians(), position.y.to_radians(), 0.0))?,
            false => (position.x.is_finite() && position.y.is_finite()).then_some((position.x, position.y, 0.0))?,
        };
        transform(own, wgs84, &mut location).ok()?;
        if !self.is_geographic() {
            // Far outside its area a projection gives angles that look fine, but that do not lead back.
            let mut back = location;
            transform(wgs84, own, &mut back).ok()?;
            let miss_metres = (back.0 - position.x).hypot(back.1 - position.y) * own.to_meter();
            (miss_metres <= ROUND_TRIP_MISS_METRES_MAX).then_some(())?;
        }
        Some(location)
    }
}

/// A prime meridian other than Greenwich can carry a longitude past 180, and rounding can carry it just past.
fn degrees((longitude, latitude, _): Coordinates) -> Point {
    let x = longitude.to_degrees();
    let x = if x.abs() > 180.0 + 1e-9 { x - 360f64.copysign(x) } else { x };
    Point { x, y: latitude.to_degrees() }
}

fn check_parameter(word: &str) -> Result<(), String> {
    let listed = |list: &str, name| list.split(' ').any(|known| known == name);
    let parameter = word.strip_prefix('+').ok_or_else(|| format!("{word:?} is not a PROJ parameter"))?;
    match parameter.split_once('=').unwrap_or((parameter, "")) {
        ("proj", method) if listed(METHODS, method) => Ok(()),
        ("proj", method) => Err(format!("the projection {method:?} is not supported")),
        ("nadgrids", "@null") => Ok(()),
        ("nadgrids", grids) => Err(format!("its datum needs the grid {grids}")),
        ("datum", datum) if datum.eq_ignore_ascii_case("NAD27") => Err("the datum NAD27 needs a grid".to_owned()),
        (name, _) if listed(PARAMETERS, name) => Ok(()),
        (name, _) => Err(format!("the PROJ parameter +{name} is not supported")),
    }
}

impl PartialEq for Projection {
    fn eq(&self, other: &Self) -> bool {
        self.definition() == other.definition()
    }
}

impl fmt::Debug for Projection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Projection").field(&self.definition()).finish()
    }
}
