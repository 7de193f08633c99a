//! Areas and distances, on the plane or on the ellipsoid of WGS 84.

use std::cell::Cell;

use stipple_geo::{Point, Rect};

use crate::edge::Edge;
use crate::{Dimension, Halt, Relation, Shape, Watch};

const EQUATOR_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);
const MEAN_RADIUS: f64 = EQUATOR_RADIUS * (1.0 - FLATTENING / 3.0);
/// Every radius of curvature lies between these, with room for the error of an arc.
const RADIUS_MIN: f64 = 6_300_000.0;
const RADIUS_MAX: f64 = 6_400_000.0;
/// An edge is taken for its chord once they are this close, or closer than this share of the distance.
const SAG_METRES_MAX: f64 = 1e-4;
const SAG_SHARE_MAX: f64 = 1e-7;
/// Over so few radians of latitude, Gauss's rule of two points is right to 13 digits.
const PIECE_RADIANS_MAX: f64 = 0.004;

type Vector = [f64; 3];

/// What coordinates mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Measures are in the unit of the coordinates.
    Plane,
    /// They are longitudes and latitudes, and measures are in metres.
    Globe,
}

impl Space {
    /// A distance on the globe comes from its chord, which says less and less about it beyond this.
    pub const GLOBE_DISTANCE_MAX: f64 = 5e6;

    /// Where a point may be. On the plane, that keeps products of coordinates finite.
    #[inline]
    pub fn extent(self) -> Rect {
        match self {
            Space::Plane => Rect::at(Point::default()).grown(1e100),
            Space::Globe => Rect::GLOBE,
        }
    }

    /// Zero for points and lines.
    pub fn area(self, shape: &Shape) -> f64 {
        let (edges, bottom) = (shape.edges.iter(), shape.bounds.min.y);
        let area: f64 = match self {
            _ if shape.dimension != Dimension::Polygons || shape.is_empty() => return 0.0,
            Space::Plane => {
                edges.map(|Edge { from, to }| (from.x - to.x) * (from.y - bottom).midpoint(to.y - bottom)).sum()
            }
            Space::Globe => {
                let base = zone_area(bottom.to_radians());
                edges.map(|edge| (edge.from.x - edge.to.x).to_radians() * mean_zone_area(edge, base)).sum()
            }
        };
        area.max(0.0)
    }

    /// A box that holds everything within the distance of this one. If it would cross longitude 180 or reach a pole, it
    /// takes all longitudes.
    #[inline]
    pub fn reach(self, rect: Rect, distance: f64) -> Rect {
        if self == Space::Plane {
            return rect.grown(distance + (magnitude(&rect) + distance) * 4.0 * f64::EPSILON);
        }
        let margin = ((distance + SAG_METRES_MAX) / RADIUS_MIN).to_degrees();
        let Rect { mut min, mut max } = rect.grown(margin);
        let width = margin / max.y.max(-min.y).min(90.0).to_radians().cos();
        (min.x, max.x) = (rect.min.x - width, rect.max.x + width);
        if min.x < -180.0 || max.x > 180.0 {
            (min.x, max.x) = (-180.0, 180.0);
        }
        Rect { min, max }
    }

    /// The least distance from a vertex of either shape to the other shape, if it is at most `distance_max`. Without
    /// `needs_least`, it is the first such distance that is found.
    pub fn distance(
        self,
        [one, other]: [&Shape; 2],
        distance_max: f64,
        needs_least: bool,
        watch: &Watch,
    ) -> Result<Option<f64>, Halt> {
        if Relation::Intersects.holds(one, other, watch)? {
            return Ok(Some(0.0));
        }
        let least = Cell::new(None);
        let bound = || least.get().unwrap_or(distance_max);
        let search = |vertex: Point, shape: &Shape| {
            let window = Cell::new(self.reach(Rect::at(vertex), bound()));
            let measure = |_, edge: &Edge| {
                let distance = self.distance_to_edge(vertex, edge);
                if distance <= bound() {
                    least.set(Some(distance));
                    window.set(self.reach(Rect::at(vertex), distance));
                }
                !needs_least && least.get().is_some() || watch.is_over()
            };
            watch.is_over() || shape.any_edge_where(|rect| window.get().intersects(rect), measure)
        };
        let search_from = |from: &Shape, to: &Shape| {
            from.any_edge(self.reach(to.bounds, bound()), |at, edge| {
                let ends_line =
                    from.dimension == Dimension::Lines && from.chains[from.chain_of(at)].range().end == at + 1;
                search(edge.from, to) || ends_line && search(edge.to, to)
            })
        };
        _ = match (one.dimension, other.dimension) {
            (Dimension::Points, _) => search_from(one, other),
            (_, Dimension::Points) => search_from(other, one),
            _ => search_from(one, other) || search_from(other, one),
        };
        watch.outcome(least.get())
    }

    fn distance_to_edge(self, point: Point, edge: &Edge) -> f64 {
        if self == Space::Plane {
            let [from, to] = [edge.from, edge.to].map(|end| [end.x - point.x, end.y - point.y, 0.0]);
            return distance_from_origin(from, to);
        }
        let (origin, mut chord) = (in_space(point, [0.0; 3]), f64::INFINITY);
        approach(edge, [edge.from, edge.to].map(|end| in_space(end, origin)), origin, &mut chord);
        2.0 * MEAN_RADIUS * (chord / (2.0 * MEAN_RADIUS)).min(1.0).asin()
    }
}

/// The largest coordinate of a box, without its sign.
#[inline]
pub(crate) fn magnitude(Rect { min, max }: &Rect) -> f64 {
    max.x.max(max.y).max(-min.x).max(-min.y)
}

/// The area between the equator and a latitude, for each radian of longitude.
#[inline]
fn zone_area(latitude: f64) -> f64 {
    let sine = latitude.sin();
    let ratio = ECCENTRICITY_SQUARED * sine * sine;
    let terms = [7.0 / 13.0, 6.0 / 11.0, 5.0 / 9.0, 4.0 / 7.0, 3.0 / 5.0, 2.0 / 3.0, 1.0];
    let series = terms.iter().fold(0.0, |sum, term| sum * ratio + term);
    EQUATOR_RADIUS * EQUATOR_RADIUS * (1.0 - ECCENTRICITY_SQUARED) * sine * series
}

/// By how much that exceeds `base`, on average along an edge.
#[inline]
fn mean_zone_area(edge: &Edge, base: f64) -> f64 {
    let (start, rise) = (edge.from.y.to_radians(), (edge.to.y - edge.from.y).to_radians());
    let pieces = (rise.abs() / PIECE_RADIANS_MAX) as u32 + 1;
    let (step, offset) = (rise / f64::from(pieces), 0.5 / 3f64.sqrt());
    let at = |steps: f64| zone_area(start + step * steps) - base;
    let sum: f64 = (0..pieces).map(|piece| f64::from(piece) + 0.5).map(|mid| at(mid - offset) + at(mid + offset)).sum();
    sum / f64::from(2 * pieces)
}

/// Metres from `origin`, along the axes of the Earth.
fn in_space(point: Point, origin: Vector) -> Vector {
    let ((sin_x, cos_x), (sin_y, cos_y)) = (point.x.to_radians().sin_cos(), point.y.to_radians().sin_cos());
    let radius = EQUATOR_RADIUS / (1.0 - ECCENTRICITY_SQUARED * sin_y * sin_y).sqrt();
    let place = [radius * cos_y * cos_x, radius * cos_y * sin_x, radius * (1.0 - ECCENTRICITY_SQUARED) * sin_y];
    std::array::from_fn(|axis| place[axis] - origin[axis])
}

/// Lowers `least` to the shortest chord from the origin to an edge, which is halved wherever it could be nearer.
fn approach(edge: &Edge, [from, to]: [Vector; 2], origin: Vector, least: &mut f64) {
    let span = ((edge.to.x - edge.from.x).abs() + (edge.to.y - edge.from.y).abs()).to_radians();
    let (sag, distance) = (RADIUS_MAX * span * span / 8.0, distance_from_origin(from, to));
    if sag <= SAG_METRES_MAX.max(distance * SAG_SHARE_MAX) {
        *least = least.min(distance);
    } else if distance - sag < *least {
        let middle = edge.point_at(0.5);
        let place = in_space(middle, origin);
        let mut halves = [(Edge { to: middle, ..*edge }, [from, place]), (Edge { from: middle, ..*edge }, [place, to])];
        if dot(to, to) < dot(from, from) {
            halves.reverse();
        }
        halves.into_iter().for_each(|(half, ends)| approach(&half, ends, origin, least));
    }
}

#[inline]
fn distance_from_origin(from: Vector, to: Vector) -> f64 {
    let way: Vector = std::array::from_fn(|axis| to[axis] - from[axis]);
    let nearest = match (dot(from, way), dot(to, way)) {
        (0.0.., _) => from,
        (_, ..=0.0) => to,
        (before, after) => std::array::from_fn(|axis| from[axis] + way[axis] * (before / (before - after))),
    };
    dot(nearest, nearest).sqrt()
}

#[inline]
fn dot(one: Vector, other: Vector) -> f64 {
    one[0] * other[0] + one[1] * other[1] + one[2] * other[2]
}
