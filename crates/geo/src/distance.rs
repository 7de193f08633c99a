//! Distances, and bounds on the distance to anything in a box.
//!
//! The bounds hold for distances as computed here, rounding included, so pruning by them never changes an answer.

use std::f64::consts::PI;

use crate::sphere::Vector;
use crate::{Point, Rect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// In the coordinates' own units.
    Flat,
    /// Along a great circle, in radians.
    Spherical,
}

/// Far more than the rounding error of an arc, and about 6 micrometres on Earth.
const ARC_SLACK_RADIANS: f64 = 1e-12;

/// Within this many degrees in each coordinate, the series below are as exact as a double, and arcs need no calls.
const CLOSE_DEGREES_MAX: f64 = 7.0;

/// Taylor coefficients, by powers of the square.
const SINE: [f64; 6] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
const COSINE: [f64; 6] = [1.0, -1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0];
const ARCSINE: [f64; 8] =
    [1.0, 1.0 / 6.0, 3.0 / 40.0, 5.0 / 112.0, 35.0 / 1152.0, 63.0 / 2816.0, 231.0 / 13_312.0, 143.0 / 10_240.0];

impl Metric {
    #[inline]
    pub fn distance(self, from: Point, to: Point) -> f64 {
        Origin::new(from, self).distance(to)
    }
}

/// A point to measure from, which is on the globe if the metric is spherical.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    point: Point,
    metric: Metric,
    /// Of the latitude, on the sphere.
    sine: f64,
    cosine: f64,
    place: Vector,
}

impl Origin {
    #[inline]
    pub fn new(point: Point, metric: Metric) -> Origin {
        let (sine, cosine) = if metric == Metric::Flat { (0.0, 0.0) } else { point.y.to_radians().sin_cos() };
        let place = if metric == Metric::Flat { Vector::default() } else { Vector::at(point) };
        Origin { point, metric, sine, cosine, place }
    }

    #[inline]
    pub fn point(&self) -> Point {
        self.point
    }

    #[inline]
    pub(crate) fn place(&self) -> Vector {
        self.place
    }

    #[inline]
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The same double as MongoDB's. NaN, which is within no bounds, for a point that is no place on the sphere.
    #[inline]
    pub fn distance(&self, to: Point) -> f64 {
        match self.metric {
            Metric::Spherical if to.is_on_globe() => self.place.angle(Vector::at(to)),
            _ => self.estimate(to),
        }
    }

    /// How far an estimate can be from the distance.
    #[inline]
    pub fn slack(&self) -> f64 {
        if self.metric == Metric::Flat { 0.0 } else { ARC_SLACK_RADIANS }
    }

    /// Several times cheaper than [`Origin::distance`] for a close point on the sphere.
    #[inline]
    pub fn estimate(&self, to: Point) -> f64 {
        match self.metric {
            Metric::Flat => length(self.point.x - to.x, self.point.y - to.y),
            Metric::Spherical if !to.is_on_globe() => f64::NAN,
            Metric::Spherical if self.is_close(to) => self.short_arc_to(to),
            Metric::Spherical => arc(self.point, to),
        }
    }

    /// The same as [`Origin::estimate`] for each point, in a form that vectorises.
    #[inline(always)]
    pub fn distances<const N: usize>(&self, xs: &[f64; N], ys: &[f64; N]) -> [f64; N] {
        let (point, mut distances) = (|at: usize| Point { x: xs[at], y: ys[at] }, [0.0; N]);
        let is_short = |at: usize| self.is_close(point(at)) & point(at).is_on_globe();
        // The iterators' own loops are not always inlined, and would then lack the caller's vector instructions.
        if self.metric == Metric::Flat {
            for (at, out) in distances.iter_mut().enumerate() {
                *out = length(self.point.x - xs[at], self.point.y - ys[at]);
            }
        } else if (0..N).fold(true, |all, at| all & is_short(at)) {
            for (at, out) in distances.iter_mut().enumerate() {
                *out = self.short_arc_to(point(at));
            }
        } else {
            distances.iter_mut().enumerate().for_each(|(at, out)| *out = self.estimate(point(at)));
        }
        distances
    }

    /// No point in `rect`, which is not empty, is nearer than this. It is exact for a box that is one point.
    #[inline]
    pub fn nearest(&self, rect: &Rect) -> f64 {
        match self.metric {
            Metric::Flat => self.nearest_flat(rect),
            Metric::Spherical if !Rect::GLOBE.covers(rect) => self.nearest_roughly(rect).max(0.0),
            Metric::Spherical if rect.min == rect.max => self.distance(rect.min),
            Metric::Spherical if self.is_all_close(rect) => self.nearest_close(rect),
            Metric::Spherical => (nearest_arc(self.point, rect) - ARC_SLACK_RADIANS).max(0.0),
        }
    }

    /// [`Origin::nearest`] on the plane, without a branch.
    #[inline(always)]
    pub fn nearest_flat(&self, rect: &Rect) -> f64 {
        let Point { x, y } = self.gaps(rect);
        length(x, y)
    }

    /// Whether [`Origin::nearest_close`] serves the box, and every box within it.
    #[inline(always)]
    pub fn is_all_close(&self, rect: &Rect) -> bool {
        self.is_close(rect.min) & self.is_close(rect.max) & Rect::GLOBE.covers(rect)
    }

    /// [`Origin::nearest`] on the sphere, without a branch.
    #[inline(always)]
    pub fn nearest_close(&self, rect: &Rect) -> f64 {
        // The cosine is concave between the poles, so it is least at an edge.
        let least_cosine = self.cosine_at(rect.min.y).min(self.cosine_at(rect.max.y));
        (self.short_arc(self.gaps(rect), least_cosine) - ARC_SLACK_RADIANS).max(0.0)
    }

    /// A cheaper bound than [`Origin::nearest`], without a branch. It is infinite for an empty box.
    #[inline(always)]
    pub fn nearest_roughly(&self, rect: &Rect) -> f64 {
        if self.metric == Metric::Flat { self.nearest_flat(rect) } else { self.nearest_arc_roughly(rect) }
    }

    /// [`Origin::nearest_roughly`] on the sphere.
    #[inline(always)]
    pub fn nearest_arc_roughly(&self, rect: &Rect) -> f64 {
        // Plain comparisons vectorise better than `f64::max`.
        let greater = |one: f64, other: f64| if one > other { one } else { other };
        let lesser = |one: f64, other: f64| if one < other { one } else { other };
        let (west, east) = (self.point.x - rect.min.x, rect.max.x - self.point.x);
        let across = lesser(-lesser(west, east), 360.0 - greater(west, east));
        // A meridian so far away comes no nearer than the arcsine of this, and the series is below the sine.
        let turn = lesser(across.to_radians(), 1.4);
        let by_longitude = if turn > 0.0 { self.cosine * turn * (1.0 - turn * turn * (1.0 / 6.0)) } else { 0.0 };
        let by_latitude = greater(rect.min.y - self.point.y, self.point.y - rect.max.y).to_radians();
        greater(by_latitude, by_longitude) - 2.0 * ARC_SLACK_RADIANS
    }

    /// No point in `rect` is farther than this.
    #[inline]
    pub fn farthest(&self, rect: &Rect) -> f64 {
        let from = self.point;
        let reach = |at: f64, min: f64, max: f64| (at - min).max(max - at);
        let reach = Point { x: reach(from.x, rect.min.x, rect.max.x), y: reach(from.y, rect.min.y, rect.max.y) };
        match self.metric {
            Metric::Flat => length(reach.x, reach.y),
            Metric::Spherical if !Rect::GLOBE.covers(rect) => PI + ARC_SLACK_RADIANS,
            Metric::Spherical if self.is_all_close(rect) => {
                let greatest_cosine = self.cosine_at(rect.min.y.max(rect.max.y.min(0.0)));
                self.short_arc(reach, greatest_cosine) + ARC_SLACK_RADIANS
            }
            Metric::Spherical => {
                let antipode = Point { x: from.x - 180f64.copysign(from.x), y: -from.y };
                PI - nearest_arc(antipode, rect) + ARC_SLACK_RADIANS
            }
        }
    }

    #[inline(always)]
    fn gaps(&self, rect: &Rect) -> Point {
        let gap = |at: f64, min: f64, max: f64| (min - at).max(at - max).max(0.0);
        Point { x: gap(self.point.x, rect.min.x, rect.max.x), y: gap(self.point.y, rect.min.y, rect.max.y) }
    }

    #[inline(always)]
    fn is_close(&self, to: Point) -> bool {
        ((to.x - self.point.x).abs() <= CLOSE_DEGREES_MAX) & ((to.y - self.point.y).abs() <= CLOSE_DEGREES_MAX)
    }

    /// The cosine of a close latitude.
    #[inline(always)]
    fn cosine_at(&self, latitude: f64) -> f64 {
        let step = (latitude - self.point.y).to_radians();
        self.cosine * series(&COSINE, step) - self.sine * step * series(&SINE, step)
    }

    #[inline(always)]
    fn short_arc_to(&self, to: Point) -> f64 {
        self.short_arc(Point { x: to.x - self.point.x, y: to.y - self.point.y }, self.cosine_at(to.y))
    }

    /// The haversine formula, for a point so many degrees away at a latitude with this cosine.
    #[inline(always)]
    fn short_arc(&self, degrees: Point, cosine: f64) -> f64 {
        let haversine = |degrees: f64| {
            let half = degrees.to_radians() / 2.0;
            let sine = half * series(&SINE, half);
            sine * sine
        };
        let half_chord = (haversine(degrees.y) + self.cosine * cosine.max(0.0) * haversine(degrees.x)).sqrt();
        2.0 * half_chord * series(&ARCSINE, half_chord)
    }
}

#[inline(always)]
fn series<const N: usize>(coefficients: &[f64; N], argument: f64) -> f64 {
    let square = argument * argument;
    coefficients[..N - 1].iter().rfold(coefficients[N - 1], |sum, coefficient| sum * square + coefficient)
}

/// Every step rounds monotonically, which `hypot` does not promise.
#[inline(always)]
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

/// The point and the box are on the globe.
fn nearest_arc(from: Point, rect: &Rect) -> f64 {
    if (rect.min.x..=rect.max.x).contains(&from.x) {
        return (from.y - from.y.max(rect.min.y).min(rect.max.y)).abs().to_radians();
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
