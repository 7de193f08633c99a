//! The coordinate system of a collection, and what it makes of `Loc`.

use std::fmt;

use stipple_geo::{Grid, Projection};

use crate::crs::Conversion;
use crate::{Crs, Problem};

/// Wide enough for eastings with a zone prefix, and for any grid in feet. An index's bounds can never change.
const PLANAR_LIMIT: f64 = 1e8;

/// `Loc` is `[longitude, latitude]` in WGS 84 if there is a projection, and otherwise `[X, Y]`.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    crs: Option<Crs>,
    projection: Option<Projection>,
}

impl Frame {
    /// The frame of a new collection whose first file is in `crs`.
    pub fn of(crs: Option<&Crs>) -> Self {
        Self { projection: crs.and_then(|crs| crs.projection().ok().cloned()), crs: crs.cloned() }
    }

    /// The frame that a collection's index records.
    pub fn recorded(crs: Option<Crs>, projection: Option<&str>) -> Result<Self, String> {
        Ok(Self { crs, projection: projection.map(Projection::parse).transpose()? })
    }

    pub fn crs(&self) -> Option<&Crs> {
        self.crs.as_ref()
    }

    pub fn projection(&self) -> Option<&Projection> {
        self.projection.as_ref()
    }

    /// The `min` and `max` of the `2d` index.
    pub fn bounds(&self) -> [f64; 2] {
        if self.projection.is_some() { [-180.0, 180.0] } else { [-PLANAR_LIMIT, PLANAR_LIMIT] }
    }

    /// Takes in the system of a file that was admitted. The first to say what its heights are binds the later ones.
    pub fn include(&mut self, other: &Crs) {
        if let Some(crs) = &mut self.crs
            && !crs.has_vertical()
            && other.has_vertical()
            && other.same_as(crs).is_ok()
        {
            *crs = other.clone();
        }
    }

    /// Whether a file in `crs` may join as it is, or else by which conversion, if `convert` allows one.
    pub fn admit(&self, crs: Option<&Crs>, convert: bool) -> Result<Option<Conversion>, Problem> {
        let refusal = match (crs, &self.crs) {
            (None, None) => return Ok(None),
            (None, Some(held)) => {
                format!("its coordinate system is unknown, but the collection is in {held}; --crs supplies one")
            }
            (Some(own), None) => format!("it is in {own}, but the collection's coordinate system is unknown"),
            (Some(own), Some(held)) => match own.same_as(held) {
                Ok(()) => return Ok(None),
                Err(difference) if !convert => {
                    format!("it is not in the collection's coordinate system: {difference}; --convert converts it")
                }
                Err(_) => match own.conversion_to(held) {
                    Ok(conversion) => return Ok(Some(conversion)),
                    Err(reason) => format!("it cannot be converted from {own} to the collection's {held}: {reason}"),
                },
            },
        };
        Err(Problem::System(refusal))
    }

    pub(crate) fn grid(&self) -> Grid {
        let [min, max] = self.bounds();
        Grid::new(min, max).expect("a frame has an extent")
    }

    pub(crate) fn locate(&self, xs: &[f64], ys: &[f64]) -> Result<[Vec<f64>; 2], Problem> {
        let refuse = |row: usize, reason: String| Problem::Unplaceable { x: xs[row], y: ys[row], reason };
        if let Some(projection) = &self.projection {
            let outside = |row| refuse(row, "it is outside the area of the coordinate system".to_owned());
            return projection.locate_all(xs, ys).map_err(outside);
        }
        match xs.iter().zip(ys).position(|(x, y)| !(x.abs() <= PLANAR_LIMIT && y.abs() <= PLANAR_LIMIT)) {
            Some(row) => Err(refuse(row, format!("it is more than {PLANAR_LIMIT} units from the origin"))),
            None => Ok([xs.to_vec(), ys.to_vec()]),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.projection.is_some() { "longitude and latitude" } else { "raw X and Y" })
    }
}
