//! Exact tests on straight edges.

use std::cmp::Ordering;

use stipple_geo::{Point, Rect};

/// Its ends are the same if it stands for a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub from: Point,
    pub to: Point,
}

/// What two edges have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Contact {
    Apart,
    /// One point, which is an end of neither.
    Cross,
    /// One point, which is an end of at least one.
    Touch(Point),
    /// A stretch, from its earlier end by [`order`].
    Overlap(Point, Point),
}

/// Where a way from a point leads, among rings that have their inside on the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Inside,
    Outside,
    /// On an edge, in its direction.
    Along,
    Against,
}

/// A piece of a ring that leaves a point, or arrives there.
#[derive(Clone, Copy)]
pub(crate) struct Spoke {
    pub end: Point,
    pub leaves: bool,
}

/// By `x` and then by `y`, which is also the order along any straight line. No coordinate is a negative zero.
#[inline]
pub(crate) fn order(left: &Point, right: &Point) -> Ordering {
    left.x.total_cmp(&right.x).then(left.y.total_cmp(&right.y))
}

/// Positive if the way from `from` through `through` to `to` turns left, and zero if the three are in line.
#[inline]
pub(crate) fn turn(from: Point, through: Point, to: Point) -> i8 {
    let [from, through, to] = [from, through, to].map(|Point { x, y }| robust::Coord { x, y });
    let area = robust::orient2d(from, through, to);
    i8::from(area > 0.0) - i8::from(area < 0.0)
}

impl Edge {
    #[inline]
    pub fn bounds(&self) -> Rect {
        // Plain comparisons are quicker than `f64::min`, which must allow for NaN.
        let sorted =
            |one: f64, other: f64| (if one < other { one } else { other }, if one > other { one } else { other });
        let ((left, right), (bottom, top)) = (sorted(self.from.x, self.to.x), sorted(self.from.y, self.to.y));
        Rect { min: Point { x: left, y: bottom }, max: Point { x: right, y: top } }
    }

    /// Its ends, the earlier by [`order`] first.
    #[inline]
    pub fn ends(&self) -> (Point, Point) {
        if order(&self.from, &self.to).is_le() { (self.from, self.to) } else { (self.to, self.from) }
    }

    #[inline]
    pub fn holds(&self, point: Point) -> bool {
        self.bounds().contains(point) && turn(self.from, self.to, point) == 0
    }

    #[inline]
    pub fn contact(&self, other: &Edge) -> Contact {
        let [from, to] = [other.from, other.to].map(|end| turn(self.from, self.to, end));
        if from * to > 0 {
            return Contact::Apart;
        }
        let [own_from, own_to] = [self.from, self.to].map(|end| turn(other.from, other.to, end));
        match (from, to, own_from, own_to) {
            _ if own_from * own_to > 0 => Contact::Apart,
            (0, 0, 0, 0) => {
                let (own, others) = (self.ends(), other.ends());
                let start = std::cmp::max_by(own.0, others.0, order);
                let end = std::cmp::min_by(own.1, others.1, order);
                match order(&start, &end) {
                    Ordering::Less => Contact::Overlap(start, end),
                    Ordering::Equal => Contact::Touch(start),
                    Ordering::Greater => Contact::Apart,
                }
            }
            (0, ..) => Contact::Touch(other.from),
            (_, 0, ..) => Contact::Touch(other.to),
            (_, _, 0, _) => Contact::Touch(self.from),
            (_, _, _, 0) => Contact::Touch(self.to),
            _ => Contact::Cross,
        }
    }

    /// Whether it crosses the ray that goes right from the point. Nothing if it holds the point. Its box meets the ray.
    #[inline]
    pub fn crosses_ray(&self, point: Point) -> Option<bool> {
        let (rises, passes) = (self.to.y > point.y, (self.from.y > point.y) != (self.to.y > point.y));
        if self.from.x > point.x && self.to.x > point.x {
            return Some(passes);
        }
        match turn(self.from, self.to, point) {
            0 => None,
            side => Some(passes && (side > 0) == rises),
        }
    }

    /// Twice the area between the edge and a point on its left, rounded.
    #[inline]
    pub fn sweep(&self, point: Point) -> f64 {
        (self.to.x - self.from.x) * (point.y - self.from.y) - (self.to.y - self.from.y) * (point.x - self.from.x)
    }

    #[inline]
    pub fn point_at(&self, share: f64) -> Point {
        let between = |from: f64, to: f64| from + (to - from) * share + 0.0;
        Point { x: between(self.from.x, self.to.x), y: between(self.from.y, self.to.y) }
    }

    /// Where it crosses the other, rounded. A level or upright edge gives its own coordinate.
    #[inline]
    pub fn crossing(&self, other: &Edge) -> Point {
        let [from, to] = [self.from, self.to].map(|end| other.sweep(end).abs());
        let Point { x, y } = self.point_at(if from + to > 0.0 { from / (from + to) } else { 0.5 });
        Point {
            x: if other.from.x == other.to.x { other.from.x } else { x },
            y: if other.from.y == other.to.y { other.from.y } else { y },
        }
    }

    /// Its pieces before and after a point that it holds.
    pub fn spokes(&self, hub: Point) -> impl Iterator<Item = Spoke> {
        let both = [Spoke { end: self.from, leaves: false }, Spoke { end: self.to, leaves: true }];
        both.into_iter().filter(move |spoke| spoke.end != hub)
    }
}

/// Where the way from the hub toward `target` starts. The next spoke clockwise from it decides.
pub(crate) fn side_among(spokes: &[Spoke], hub: Point, target: Point) -> Side {
    let mut next: Option<(i8, Spoke)> = None;
    for &spoke in spokes {
        let half = turn(hub, target, spoke.end);
        if half == 0 && order(&hub, &target) == order(&hub, &spoke.end) {
            return if spoke.leaves { Side::Along } else { Side::Against };
        }
        if next.is_none_or(|(known, next)| half < known || half == known && turn(hub, next.end, spoke.end) > 0) {
            next = Some((half, spoke));
        }
    }
    if next.is_some_and(|(_, spoke)| spoke.leaves) { Side::Inside } else { Side::Outside }
}

/// The vertices are those of a ring that does not meet itself, without the first again at the end.
pub(crate) fn is_clockwise(count: usize, vertex: impl Fn(usize) -> Point) -> bool {
    let least = (0..count).min_by(|&left, &right| order(&vertex(left), &vertex(right)));
    least.is_some_and(|at| turn(vertex((at + count - 1) % count), vertex(at), vertex((at + 1) % count)) < 0)
}
