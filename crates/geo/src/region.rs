//! The shapes that `$geoWithin` takes. Each includes its boundary.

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
            Region::Polygon(vertices) if edges(vertices).any(|edge| touches(edge, rect)) => Overlap::Partial,
            Region::Polygon(vertices) if polygon_contains(vertices, rect.min) => Overlap::Inside,
            Region::Polygon(_) => Overlap::Outside,
        }
    }
}

fn edges(vertices: &[Point]) -> impl Iterator<Item = [Point; 2]> {
    vertices.iter().zip(vertices.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

/// Positive when the point is left of the edge. It rounds monotonically in each of the point's coordinates, so a box's
/// corners bound it over the whole box.
fn side([from, to]: [Point; 2], point: Point) -> f64 {
    (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x)
}

fn polygon_contains(vertices: &[Point], point: Point) -> bool {
    let mut inside = false;
    for edge @ [from, to] in edges(vertices) {
        let side = side(edge, point);
        if side == 0.0 && Rect::around(edge).contains(point) {
            return true;
        }
        if (from.y > point.y) != (to.y > point.y) {
            inside ^= point.x < from.x.min(to.x) || (point.x <= from.x.max(to.x) && (side > 0.0) == (to.y > from.y));
        }
    }
    inside
}

fn touches(edge: [Point; 2], rect: &Rect) -> bool {
    Rect::around(edge).intersects(rect) && {
        let sides = rect.corners().map(|corner| side(edge, corner));
        !sides.iter().all(|&side| side > 0.0) && !sides.iter().all(|&side| side < 0.0)
    }
}
