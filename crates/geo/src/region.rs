//! The shapes that `$geoWithin` and `$geoIntersects` take, and which points, boxes and geometries they select.

use std::f64::consts::PI;
use std::sync::Arc;

use crate::edge::Edge;
use crate::sphere::{CELL_RADIANS_MAX, Cell, Vector};
use crate::zone::{RUN_POINTS, bits_of};
use crate::{Geometry, Metric, Origin, Point, Rect};

/// Far more than rounding can move a flat boundary, as a share of the coordinates that it comes from.
const SLACK_SHARE: f64 = 1e-14;

#[derive(Clone, Debug, PartialEq)]
pub enum Region {
    Box(Rect),
    Circle {
        center: Origin,
        radius: f64,
    },
    /// Selects what a nearest search finds up to this distance.
    Reaching {
        center: Origin,
        radius: f64,
    },
    /// Flat, closed from the last vertex to the first, and filled by the even-odd rule.
    Polygon(Vec<Point>),
    /// Selects what lies within these polygons.
    Covering(Arc<Geometry>),
    /// Selects what has anything in common with the geometry.
    Meeting(Arc<Geometry>),
}

/// How a box lies to a region. `Partial` is always a safe answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Outside,
    Partial,
    Inside,
}

impl Region {
    /// Such a region holds only points on the globe. Any other selects nothing but points.
    #[inline]
    pub fn is_spherical(&self) -> bool {
        match self {
            Region::Box(_) | Region::Polygon(_) => false,
            Region::Circle { center, .. } | Region::Reaching { center, .. } => center.metric() == Metric::Spherical,
            Region::Covering(_) | Region::Meeting(_) => true,
        }
    }

    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        match self {
            Region::Box(rect) => rect.contains(point),
            Region::Circle { center, radius } => match center.estimate(point) {
                distance if (distance - radius).abs() <= rim(center, *radius) => rim_contains(center, *radius, point),
                distance => distance <= *radius,
            },
            Region::Reaching { center, radius } => center.distance(point) <= *radius,
            Region::Polygon(vertices) => polygon_contains(vertices, point),
            Region::Covering(geometry) => geometry.meets_point(point, true),
            Region::Meeting(geometry) => geometry.meets_point(point, false),
        }
    }

    /// [`Region::contains`] as a bit for each point, in a form that vectorises.
    #[inline(always)]
    pub fn contains_each(&self, xs: &[f64; RUN_POINTS], ys: &[f64; RUN_POINTS]) -> u32 {
        let point = |at: usize| Point { x: xs[at], y: ys[at] };
        let (mut inside, mut doubtful) = match self {
            Region::Box(rect) => (bits_of(|at| rect.contains(point(at))), 0),
            Region::Circle { center, radius } | Region::Reaching { center, radius } => {
                let (distances, rim) = (center.distances(xs, ys), rim(center, *radius));
                (bits_of(|at| distances[at] <= *radius), bits_of(|at| (distances[at] - radius).abs() <= rim))
            }
            Region::Polygon(_) => (0, u32::MAX),
            Region::Covering(geometry) | Region::Meeting(geometry) => geometry.judge(xs, ys),
        };
        inside &= !doubtful;
        while doubtful != 0 {
            let at = doubtful.trailing_zeros() as usize;
            inside |= u32::from(self.contains(point(at))) << at;
            doubtful &= doubtful - 1;
        }
        inside
    }

    /// Whether it selects a stored geometry other than a single point.
    pub fn selects(&self, stored: &Geometry) -> bool {
        match self {
            Region::Circle { center, radius } if self.is_spherical() => stored.is_in_circle(center.place(), *radius),
            Region::Reaching { center, radius } if self.is_spherical() => stored.distance(center) <= *radius,
            Region::Covering(geometry) => geometry.covers(stored),
            Region::Meeting(geometry) => geometry.meets(stored),
            _ => false,
        }
    }

    /// `Outside` also rules out any geometry with these bounds. `Inside` speaks only for points.
    #[inline]
    pub fn overlap(&self, rect: &Rect) -> Overlap {
        match self {
            _ if rect.is_empty() => Overlap::Outside,
            Region::Box(own) if !own.intersects(rect) => Overlap::Outside,
            Region::Box(own) if own.covers(rect) => Overlap::Inside,
            Region::Box(_) => Overlap::Partial,
            Region::Circle { center, radius } | Region::Reaching { center, radius } => match rim(center, *radius) {
                rim if center.nearest(rect) > radius + rim => Overlap::Outside,
                _ if self.is_spherical() && !Rect::GLOBE.covers(rect) => Overlap::Partial,
                rim if center.farthest(rect) <= radius - rim => Overlap::Inside,
                _ => Overlap::Partial,
            },
            Region::Polygon(vertices) if Edge::ring(vertices).any(|edge| is_near(edge, rect)) => Overlap::Partial,
            Region::Polygon(vertices) if polygon_contains(vertices, rect.min) => Overlap::Inside,
            Region::Polygon(_) => Overlap::Outside,
            Region::Covering(geometry) | Region::Meeting(geometry) => geometry.overlap(rect),
        }
    }
}

/// How far from a circle's edge more than the distance decides.
#[inline(always)]
fn rim(center: &Origin, radius: f64) -> f64 {
    match center.metric() {
        Metric::Flat => (center.point().x.abs() + center.point().y.abs() + radius.min(f64::MAX)) * SLACK_SHARE,
        Metric::Spherical => CELL_RADIANS_MAX,
    }
}

/// On the plane, a point that is level with the centre is compared by a sum, so that 0.3 is within 0.2 of 0.1.
fn rim_contains(center: &Origin, radius: f64, point: Point) -> bool {
    let (from, reaches) = (center.point(), |one: f64, other: f64| one.max(other) <= one.min(other) + radius);
    match center.metric() {
        Metric::Flat if from.x == point.x => reaches(from.y, point.y),
        Metric::Flat if from.y == point.y => reaches(from.x, point.x),
        Metric::Flat => center.distance(point) <= radius,
        Metric::Spherical => radius >= PI || Cell::of(Vector::at(point)).meets_circle(center.place(), radius),
    }
}

fn is_near(edge: Edge, rect: &Rect) -> bool {
    edge.touches(&rect.grown((edge.from.x.abs() + edge.to.x.abs()) * SLACK_SHARE))
}

/// As in MongoDB, it holds its vertices and its level and upright edges, and a slanted edge only from the left.
fn polygon_contains(vertices: &[Point], point: Point) -> bool {
    let is_odd = |is_odd, edge @ Edge { from, to }| {
        let bounds = edge.bounds();
        let is_on = point == from || (from.x == to.x || from.y == to.y) && bounds.contains(point);
        let is_level = bounds.min.y < point.y && point.y <= bounds.max.y && point.x <= bounds.max.x;
        let is_crossed = is_level && point.x <= (point.y - from.y) * (to.x - from.x) / (to.y - from.y) + from.x;
        (!is_on).then_some(is_odd ^ is_crossed)
    };
    Edge::ring(vertices).try_fold(false, is_odd).unwrap_or(true)
}
