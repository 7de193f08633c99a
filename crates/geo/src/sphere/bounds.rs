//! Between shapes on the sphere and boxes of longitude and latitude. A box that would cross longitude 180 or reach a
//! pole takes all longitudes.

use super::cell::CELL_RADIANS_MAX;
use super::vector::Vector;
use crate::{Point, Rect};

/// Holds the edges between consecutive points, which have these vectors.
pub(super) fn of_edges(points: &[Point], vertices: &[Vector]) -> Rect {
    let mut bounds = Rect::around(points.iter().copied());
    for (ends, places) in points.windows(2).zip(vertices.windows(2)) {
        // Between antipodes, rounding decides the way.
        if places[0].dot(places[1]) < -1.0 + 1e-9 {
            return Rect::GLOBE;
        }
        if (ends[0].x - ends[1].x).abs() > 180.0 - 1e-6 {
            bounds = all_round(bounds);
        }
        let normal = places[0].normal(places[1]);
        let climbs = [places[0], places[1]].map(|end| normal.cross(end).0[2] > 0.0);
        if climbs[0] != climbs[1] {
            let Vector([x, y, z]) = normal;
            let summit = x.hypot(y).atan2(z.abs()).to_degrees();
            bounds = bounds.union(Rect::at(Point { y: if climbs[0] { summit } else { -summit }, ..ends[0] }));
        }
    }
    bounds
}

pub(super) fn all_round(bounds: Rect) -> Rect {
    Rect { min: Point { x: -180.0, ..bounds.min }, max: Point { x: 180.0, ..bounds.max } }
}

/// Holds every point whose cell can meet something in the box.
pub(super) fn widened(bounds: Rect) -> Rect {
    let Rect { mut min, mut max } = bounds;
    let margin = 2.0 * CELL_RADIANS_MAX.to_degrees();
    (min.y, max.y) = ((min.y - margin).max(-90.0), (max.y + margin).min(90.0));
    let margin = margin / max.y.max(-min.y).to_radians().cos();
    (min.x, max.x) = (min.x - margin, max.x + margin);
    if min.x < -180.0 || max.x > 180.0 { all_round(Rect { min, max }) } else { Rect { min, max } }
}

/// A centre and a radius that hold the cells of all the points in a box on the globe.
#[inline]
pub(super) fn circle_around(rect: &Rect) -> (Vector, f64) {
    let center = Vector::at(Point { x: rect.min.x.midpoint(rect.max.x), y: rect.min.y.midpoint(rect.max.y) });
    let [width, height] = [rect.max.x - rect.min.x, rect.max.y - rect.min.y].map(|side| side.to_radians() / 2.0);
    // No parallel in the box is longer than this share of the equator.
    let cosine = ((center.0[0].powi(2) + center.0[1].powi(2)).sqrt() + height).min(1.0);
    (center, ((width * cosine).powi(2) + height.powi(2)).sqrt() + 2.0 * CELL_RADIANS_MAX)
}
