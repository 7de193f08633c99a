//! Distances, and bounds on the distance to anything in a box.
//!
//! The bounds hold for distances as computed here, rounding included, so pruning by them never changes an answer.

use std::f64::consts::PI;

use crate::{Point, Rect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// In the coordinates' own units.
    Flat,
    /// Along a great circle, in radians.
    Spherical,
}

/// Far more than the rounding error of [`arc`], and about 6 micrometres on Earth.
const ARC_SLACK_RADIANS: f64 = 1e-12;

impl Metric {
    #[inline]
    pub fn distance(self, from: Point, to: Point) -> f64 {
        match self {
            Metric::Flat => length(from.x - to.x, from.y - to.y),
            Metric::Spherical => arc(from, to),
        }
    }

    /// No point in `rect` is nearer than this.
    #[inline]
    pub fn nearest(self, from: Point, rect: &Rect) -> f64 {
        match self {
            Metric::Flat => {
                let gap = |at: f64, min: f64, max: f64| (min - at).max(at - max).max(0.0);
                length(gap(from.x, rect.min.x, rect.max.x), gap(from.y, rect.min.y, rect.max.y))
            }
            Metric::Spherical => (nearest_arc(from, rect) - ARC_SLACK_RADIANS).max(0.0),
        }
    }

    /// No point in `rect` is farther than this.
    #[inline]
    pub fn farthest(self, from: Point, rect: &Rect) -> f64 {
        match self {
            Metric::Flat => {
                let reach = |at: f64, min: f64, max: f64| (at - min).max(max - at);
                length(reach(from.x, rect.min.x, rect.max.x), reach(from.y, rect.min.y, rect.max.y))
            }
            Metric::Spherical => {
                let antipode = Point { x: from.x - 180f64.copysign(from.x), y: -from.y };
                PI - nearest_arc(antipode, rect) + ARC_SLACK_RADIANS
            }
        }
    }
}

/// Every step rounds monotonically, which `hypot` does not promise.
#[inline]
fn length(dx: f64, dy: f64) -> f64 {
    (dx * dx + dy * dy).sqrt()
}

/// The haversine formula, with its complement computed directly so that it is as accurate at antipodes as nearby.
fn arc(from: Point, to: Point) -> f64 {
    let half = |degrees: f64| (degrees.to_radians() / 2.0).sin_cos();
    let ((sin_dx, cos_dx), (sin_dy, cos_dy)) = (half(to.x - from.x), half(to.y - from.y));
    let (sin_mean, cos_mean) = half(to.y + from.y);
    2.0 * length(sin_dy * cos_dx, cos_mean * sin_dx).atan2(length(cos_dy * cos_dx, sin_mean * sin_dx))
}

fn nearest_arc(from: Point, rect: &Rect) -> f64 {
    // Coordinates that are off the globe wrap round it, so they could be anywhere.
    if !Rect::GLOBE.covers(rect) || !from.is_on_globe() {
        return 0.0;
    }
    if (rect.min.x..=rect.max.x).contains(&from.x) {
        return (from.y - from.y.clamp(rect.min.y, rect.max.y)).abs().to_radians();
    }
    // At every latitude the nearest point lies on the edge that is fewer degrees of longitude away.
    let (east, west) = ((rect.min.x - from.x).rem_euclid(360.0), (from.x - rect.max.x).rem_euclid(360.0));
    let x = if east < west { rect.min.x } else { rect.max.x };
    let (sin_y, cos_y) = from.y.to_radians().sin_cos();
    let closest_y = sin_y.atan2(cos_y * east.min(west).to_radians().cos()).to_degrees();
    if (rect.min.y..=rect.max.y).contains(&closest_y) {
        return arc(from, Point { x, y: closest_y });
    }
    arc(from, Point { x, y: rect.min.y }).min(arc(from, Point { x, y: rect.max.y }))
}
