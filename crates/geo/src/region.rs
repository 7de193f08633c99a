//! The shapes that `$geoWithin` takes. Each includes its boundary.

use crate::edge::Edge;
use crate::{Metric, Origin, Point, Rect};

#[derive(Clone, Debug, PartialEq)]
pub enum Region {
    Box(Rect),
    Circle {
        center: Origin,
        radius: f64,
    },
    /// Flat, closed from the last vertex to the first, and filled by the even-odd rule.
    Polygon(Vec<Point>),
}

/// How a box lies to a region. `Partial` is always a safe answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Outside,
    Partial,
    Inside,
}

impl Region {
    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        match self {
            Region::Box(rect) => rect.contains(point),
            Region::Circle { center, radius } => center.distance(point) <= *radius,
            Region::Polygon(vertices) => polygon_contains(vertices, point),
        }
    }

    #[inline]
    pub fn overlap(&self, rect: &Rect) -> Overlap {
        match self {
            _ if rect.is_empty() => Overlap::Outside,
            Region::Box(own) if !own.intersects(rect) => Overlap::Outside,
            Region::Box(own) if own.covers(rect) => Overlap::Inside,
            Region::Box(_) => Overlap::Partial,
            Region::Circle { center, radius } if center.nearest(rect) > *radius => Overlap::Outside,
            Region::Circle { center, .. } if center.metric() == Metric::Spherical && !Rect::GLOBE.covers(rect) => {
                Overlap::Partial
            }
            Region::Circle { center, radius } if center.farthest(rect) <= *radius => Overlap::Inside,
            Region::Circle { .. } => Overlap::Partial,
            Region::Polygon(vertices) if Edge::ring(vertices).any(|edge| edge.touches(rect)) => Overlap::Partial,
            Region::Polygon(vertices) if polygon_contains(vertices, rect.min) => Overlap::Inside,
            Region::Polygon(_) => Overlap::Outside,
        }
    }
}

fn polygon_contains(vertices: &[Point], point: Point) -> bool {
    let is_odd = |is_odd, edge: Edge| (!edge.holds(point)).then(|| is_odd ^ edge.is_crossed_from(point));
    Edge::ring(vertices).try_fold(false, is_odd).unwrap_or(true)
}
