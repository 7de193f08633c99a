//! A straight edge of a polygon or a line, and how points and boxes lie to it. The tests of points are free of branches,
//! so that they vectorise.

use crate::{Point, Rect};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub from: Point,
    pub to: Point,
}

impl Edge {
    /// The edges of a ring, which is closed from the last vertex to the first.
    pub fn ring(vertices: &[Point]) -> impl Iterator<Item = Edge> {
        vertices.iter().zip(vertices.iter().cycle().skip(1)).map(|(&from, &to)| Edge { from, to })
    }

    #[inline(always)]
    pub fn bounds(self) -> Rect {
        Rect::at(self.from).union(Rect::at(self.to))
    }

    /// Positive when the point is left of the edge. It rounds monotonically in each of the point's coordinates, so a
    /// box's corners bound it over the whole box.
    #[inline(always)]
    pub fn side(self, point: Point) -> f64 {
        let Edge { from, to } = self;
        (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x)
    }

    #[inline(always)]
    pub fn holds(self, point: Point) -> bool {
        (self.side(point) == 0.0) & self.bounds().contains(point)
    }

    /// Whether a ray from the point towards greater `x` meets the edge, whose upper end does not count.
    #[inline(always)]
    pub fn is_crossed_from(self, point: Point) -> bool {
        let Rect { min, max } = self.bounds();
        let is_level = (self.from.y > point.y) != (self.to.y > point.y);
        is_level & ((point.x < min.x) | (point.x <= max.x) & self.is_ahead_of(point))
    }

    /// The same for the whole line through the edge.
    #[inline(always)]
    pub fn is_ahead_of(self, point: Point) -> bool {
        (self.side(point) > 0.0) == (self.to.y > self.from.y)
    }

    #[inline]
    pub fn touches(self, rect: &Rect) -> bool {
        self.bounds().intersects(rect) && {
            let [a, b, c, d] = rect.corners();
            let sides = [self.side(a), self.side(b), self.side(c), self.side(d)];
            !sides.iter().all(|&side| side > 0.0) && !sides.iter().all(|&side| side < 0.0)
        }
    }

    /// To the nearest point of the edge.
    #[inline(always)]
    pub fn squared_distance(self, point: Point) -> f64 {
        let Edge { from, to } = self;
        let (along, gap) = ([to.x - from.x, to.y - from.y], [point.x - from.x, point.y - from.y]);
        let inverse = 1.0 / (along[0] * along[0] + along[1] * along[1]).max(f64::MIN_POSITIVE);
        let share = ((gap[0] * along[0] + gap[1] * along[1]) * inverse).clamp(0.0, 1.0);
        let rest = [gap[0] - share * along[0], gap[1] - share * along[1]];
        rest[0] * rest[0] + rest[1] * rest[1]
    }
}
