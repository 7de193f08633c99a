//! Whether two systems are one, and the way from one to the other if they are not.

use stipple_geo::{Point, Projection};

use super::Crs;
use super::datum::Datum;
use super::horizontal::Horizontal;
use super::unit::Unit;
use super::vertical::Vertical;

/// Two grids are compared at these distances east and north of the first one's origin.
const PROBES_METRES: [[f64; 2]; 4] = [[0.0, 0.0], [2e5, 1e5], [-1e5, 2e5], [-1e5, -2e5]];
/// Writers round a grid's parameters, which moves it by some millimetres.
const SAME_GRID_METRES: f64 = 0.02;
/// The published shifts of one datum differ by a few metres.
const SAME_DATUM_METRES: f64 = 3.0;
const METRES_PER_DEGREE: f64 = 111_320.0;
/// The steps of [`Projection::convert`], of which the first also serves for Z.
const STEPS_PER_UNIT: f64 = 1e4;
const STEPS_PER_DEGREE: f64 = 1e9;

impl Crs {
    /// Whether coordinates in the two can be mixed. What either leaves open, such as a vertical part, fits anything.
    /// The error gives both names and what differs.
    pub fn same_as(&self, other: &Crs) -> Result<(), String> {
        let vertical = self.vertical.as_ref().zip(other.vertical.as_ref());
        let difference = horizontal_difference(&self.horizontal, &other.horizontal)
            .or_else(|| vertical.and_then(|(own, other)| vertical_difference(own, other)));
        difference.map_or(Ok(()), |difference| Err(format!("{self} is not {other}: {difference}")))
    }

    /// Changes X and Y, and the unit of Z. The error names what would be needed beyond that.
    pub fn conversion_to(&self, target: &Crs) -> Result<Conversion, String> {
        let refusal = |reason: &String| format!("{self} cannot be converted to {target}: {reason}");
        if let Some((own, other)) = self.vertical.as_ref().zip(target.vertical.as_ref())
            && let Some(difference) = datum_difference("vertical datum", &own.datum, &other.datum)
        {
            return Err(refusal(&format!("{difference}, and changing it needs a geoid model")));
        }
        let (from, to) = (&self.horizontal, &target.horizontal);
        let (mut projections, mut notice) = (None, None);
        if horizontal_difference(from, to).is_some() {
            let shifted = horizontal_datum_difference(from, to).is_some();
            let [from, to] = [from, to].map(|end| if shifted { &end.on_wgs84 } else { &end.on_own_datum });
            projections = Some([from.as_ref().map_err(refusal)?.clone(), to.as_ref().map_err(refusal)?.clone()]);
            notice = shifted.then(|| {
                format!("{self} and {target} differ in datum; the fixed shift between them can be off by a few metres")
            });
        }
        // A system that is the target's in all that it states has the target's unit of Z too.
        let height_factor = if self.same_as(target).is_ok() { 1.0 } else { self.metres_up() / target.metres_up() };
        Ok(Conversion { projections, height_factor, notice })
    }

    /// Where no vertical part says otherwise, Z is in the unit of X and Y, or in metres beside degrees.
    fn metres_up(&self) -> f64 {
        let unstated = if self.is_geographic() { Unit::METRE } else { self.horizontal.unit };
        self.vertical.as_ref().map_or(unstated.0, Vertical::metres_up)
    }
}

/// The way from one system to another.
#[derive(Clone, Debug)]
pub struct Conversion {
    projections: Option<[Projection; 2]>,
    height_factor: f64,
    notice: Option<String>,
}

impl Conversion {
    /// Converts in place, or gives the row of a point that is outside either system's area.
    pub fn apply(&self, xs: &mut [f64], ys: &mut [f64], zs: &mut [f64]) -> Result<(), usize> {
        if let Some([from, to]) = &self.projections {
            let [new_xs, new_ys] = from.convert_all(to, xs, ys)?;
            xs.copy_from_slice(&new_xs);
            ys.copy_from_slice(&new_ys);
        }
        if self.height_factor != 1.0 {
            for z in zs {
                *z = (*z * self.height_factor * STEPS_PER_UNIT).round() / STEPS_PER_UNIT;
            }
        }
        Ok(())
    }

    /// What X, Y and Z are rounded to. `None` for one that does not change.
    pub fn steps(&self) -> [Option<f64>; 3] {
        let across =
            self.projections.as_ref().map(|[_, to]| if to.is_geographic() { STEPS_PER_DEGREE } else { STEPS_PER_UNIT });
        [across, across, (self.height_factor != 1.0).then_some(STEPS_PER_UNIT)].map(|steps| steps.map(f64::recip))
    }

    /// What the user should be told about the accuracy.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }
}

fn horizontal_difference(own: &Horizontal, other: &Horizontal) -> Option<String> {
    if own.unit != other.unit || own.is_geographic != other.is_geographic {
        return Some(format!("the unit is the {} in one and the {} in the other", own.unit, other.unit));
    }
    let same_grid = match (&own.on_own_datum, &other.on_own_datum) {
        (Ok(own), Ok(other)) => agree(own, other, SAME_GRID_METRES),
        _ => own.element == other.element || share_a_code(own, other),
    };
    horizontal_datum_difference(own, other).or_else(|| (!same_grid).then(|| "the grids differ".to_owned()))
}

fn share_a_code(own: &Horizontal, other: &Horizontal) -> bool {
    own.element.code().is_some_and(|code| other.element.code() == Some(code))
}

/// A datum with no name is told by its ellipsoid and its shift.
fn horizontal_datum_difference(own: &Horizontal, other: &Horizontal) -> Option<String> {
    // The registry sometimes gives a system's datum a new name and code.
    if share_a_code(own, other) {
        return None;
    }
    if own.datum.is_some() && other.datum.is_some() {
        return datum_difference("datum", &own.datum, &other.datum);
    }
    let (own_plain, other_plain) = (own.on_own_datum.as_ref().ok()?, other.on_own_datum.as_ref().ok()?);
    let ((major, minor), (other_major, other_minor)) = (own_plain.ellipsoid_metres(), other_plain.ellipsoid_metres());
    if (major - other_major).abs().max((minor - other_minor).abs()) > SAME_GRID_METRES {
        return Some("the ellipsoids differ".to_owned());
    }
    let origin = own_plain.origin();
    let shifted = own.on_wgs84.as_ref().ok()?.convert(other.on_wgs84.as_ref().ok()?, origin)?;
    let apart_metres = distance_metres(other_plain, shifted, own_plain.convert(other_plain, origin)?);
    (apart_metres > SAME_DATUM_METRES).then(|| format!("the datums lie {apart_metres:.0} m apart"))
}

fn vertical_difference(own: &Vertical, other: &Vertical) -> Option<String> {
    datum_difference("vertical datum", &own.datum, &other.datum).or_else(|| match own.unit == other.unit {
        true => (own.is_depth != other.is_depth).then(|| "Z is a height in one and a depth in the other".to_owned()),
        false => Some(format!("the unit of Z is the {} in one and the {} in the other", own.unit, other.unit)),
    })
}

fn datum_difference(kind: &str, own: &Option<Datum>, other: &Option<Datum>) -> Option<String> {
    let (own, other) = own.as_ref().zip(other.as_ref()).filter(|(own, other)| !own.is_same(other))?;
    Some(format!("the {kind} is {} in one and {} in the other", own.name, other.name))
}

/// Grids are compared by what they do, since one has many sets of parameters: UTM is also a transverse Mercator.
fn agree(own: &Projection, other: &Projection, tolerance_metres: f64) -> bool {
    let (origin, unit_metres) = (own.origin(), own.unit_metres().unwrap_or(METRES_PER_DEGREE));
    let probes = PROBES_METRES.map(|[x, y]| Point { x: origin.x + x / unit_metres, y: origin.y + y / unit_metres });
    let probes: Vec<Point> = probes.into_iter().filter(|&probe| own.locate(probe).is_some()).collect();
    let stays = |&probe: &Point| {
        own.convert(other, probe).is_some_and(|moved| distance_metres(own, probe, moved) <= tolerance_metres)
    };
    own == other || (probes.len() > 1 && probes.iter().all(stays))
}

fn distance_metres(system: &Projection, from: Point, to: Point) -> f64 {
    (from.x - to.x).hypot(from.y - to.y) * system.unit_metres().unwrap_or(METRES_PER_DEGREE)
}
