//! Places on the unit sphere, the arcs between them, and the one exact predicate that all else rests on.
//!
//! Vectors and angles are computed step for step as MongoDB computes them, so that distances agree to the last bit.

use std::ops::{Add, Mul, Neg, Sub};

use robust::{Coord, Coord3D, orient2d, orient3d};

use crate::Point;

/// More than rounding can add to the triple product of unit vectors.
const VOLUME_ERROR_MAX: f64 = 1e-15;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Vector(pub [f64; 3]);

impl Vector {
    #[inline]
    pub fn at(point: Point) -> Vector {
        let ((sin_x, cos_x), (sin_y, cos_y)) = (point.x.to_radians().sin_cos(), point.y.to_radians().sin_cos());
        Vector([cos_x * cos_y, sin_x * cos_y, sin_y])
    }

    #[inline]
    pub fn dot(self, other: Vector) -> f64 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline]
    pub fn cross(self, other: Vector) -> Vector {
        let ([a, b, c], [d, e, f]) = (self.0, other.0);
        Vector([b * f - c * e, c * d - a * f, a * e - b * d])
    }

    #[inline]
    pub fn square(self) -> f64 {
        self.dot(self)
    }

    /// Zero stays zero.
    #[inline]
    pub fn unit(self) -> Vector {
        let length = self.square().sqrt();
        if length == 0.0 { self } else { self * (1.0 / length) }
    }

    #[inline]
    pub fn angle(self, other: Vector) -> f64 {
        self.cross(other).square().sqrt().atan2(self.dot(other))
    }

    /// The direction of the cross product of unit vectors, accurate however close they are, and never zero.
    #[inline]
    pub fn normal(self, other: Vector) -> Vector {
        let normal = (other + self).cross(other - self);
        if normal == Vector::default() { self.aside() } else { normal }
    }

    /// The axis of the largest coordinate, and of equal ones the last.
    pub fn main_axis(self) -> usize {
        (1..3).fold(0, |main, axis| if self.0[main].abs() > self.0[axis].abs() { main } else { axis })
    }

    /// A perpendicular that follows no meridian or parallel. Of the polygons that share a vertex, the one that lies in
    /// this direction owns it, so the direction is the one that MongoDB takes.
    pub fn aside(self) -> Vector {
        let mut skew = [0.012, 0.0053, 0.00457];
        skew[(self.main_axis() + 2) % 3] = 1.0;
        self.cross(Vector(skew)).unit()
    }
}

impl Add for Vector {
    type Output = Vector;

    #[inline]
    fn add(self, other: Vector) -> Vector {
        Vector([self.0[0] + other.0[0], self.0[1] + other.0[1], self.0[2] + other.0[2]])
    }
}

impl Sub for Vector {
    type Output = Vector;

    #[inline]
    fn sub(self, other: Vector) -> Vector {
        Vector([self.0[0] - other.0[0], self.0[1] - other.0[1], self.0[2] - other.0[2]])
    }
}

impl Mul<f64> for Vector {
    type Output = Vector;

    #[inline]
    fn mul(self, factor: f64) -> Vector {
        Vector([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}

impl Neg for Vector {
    type Output = Vector;

    #[inline]
    fn neg(self) -> Vector {
        self * -1.0
    }
}

/// The shorter way between two places.
#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub from: Vector,
    pub to: Vector,
}

impl Arc {
    /// 1 if the place is left of the arc's great circle, and -1 if it is right of it. Only the arc's ends give 0.
    #[inline]
    pub fn side(self, place: Vector) -> i8 {
        match self.from.cross(self.to).dot(place) {
            volume if volume > VOLUME_ERROR_MAX => 1,
            volume if volume < -VOLUME_ERROR_MAX => -1,
            _ if place == self.from || place == self.to => 0,
            _ => exact_side([self.from, self.to, place]),
        }
    }

    /// Whether the two cross. Arcs with an end in common do not.
    #[inline]
    pub fn crosses(self, other: Arc) -> bool {
        let side = self.side(other.to);
        side != 0 && self.side(other.from) == -side && other.side(self.from) == side && other.side(self.to) == -side
    }

    /// Whether the two cross or have an end in common.
    #[inline]
    pub fn meets(self, other: Arc) -> bool {
        [other.from, other.to].iter().any(|&end| end == self.from || end == self.to) || self.crosses(other)
    }

    /// Where it crosses the other arc. If rounding puts that beyond an end of either, it is the nearest end that both
    /// arcs reach.
    pub fn crossing(self, other: Arc) -> Vector {
        let arcs = [self, other].map(|arc| (arc, arc.from.normal(arc.to).unit()));
        let either = arcs[0].1.normal(arcs[1].1).unit();
        let found = if either.dot((self.from + self.to) + (other.from + other.to)) < 0.0 { -either } else { either };
        let is_reached = |place: &Vector| {
            let side = |pole: Vector, end: Vector| Arc { from: pole, to: end }.side(*place);
            arcs.iter().all(|&(arc, pole)| side(pole, arc.from) >= 0 && side(pole, arc.to) <= 0)
        };
        let places = [found, self.from, self.to, other.from, other.to].into_iter().filter(is_reached);
        places.min_by(|one, other| (*one - found).square().total_cmp(&(*other - found).square())).unwrap_or(found)
    }

    /// The place on the arc that is nearest to this one.
    pub fn nearest(self, place: Vector) -> Vector {
        let normal = self.from.normal(self.to);
        let foot = place - normal * (place.dot(normal) / normal.square());
        // From the pole of the great circle, all of it is equally far, and the foot is only rounding error.
        match self.is_abreast(foot, normal) && foot.square() > 1e-24 {
            true => foot.unit(),
            false if (place - self.from).square() <= (place - self.to).square() => self.from,
            false => self.to,
        }
    }

    /// The angle to [`Arc::nearest`], by which MongoDB chooses among edges. It loses digits near a quarter and a half turn.
    pub fn rough_distance(self, place: Vector) -> f64 {
        let normal = self.from.normal(self.to);
        if self.is_abreast(place, normal) {
            return (place.dot(normal).abs() / normal.square().sqrt()).min(1.0).asin();
        }
        2.0 * (0.5 * (place - self.from).square().min((place - self.to).square()).sqrt()).min(1.0).asin()
    }

    /// Whether the place lies between the planes that cross the arc squarely at its ends.
    fn is_abreast(self, place: Vector, normal: Vector) -> bool {
        place.cross(normal).dot(self.from) > 0.0 && normal.cross(place).dot(self.to) > 0.0
    }

    /// True if any of the arc is within so many radians of the place, and perhaps if it is a little farther.
    #[inline]
    pub fn is_near(self, place: Vector, radians: f64) -> bool {
        let (normal, square) = (self.from.normal(self.to), radians * radians);
        place.dot(normal).powi(2) <= square * normal.square() && (place - self.nearest(place)).square() <= square
    }
}

/// Three places on one great circle are judged by their order along it, as seen from the first axis that is not in its
/// plane. That is the limit of moving the sphere's centre off the plane, so all answers describe one arrangement, in
/// which no vertex lies on another's edge.
#[cold]
fn exact_side(places: [Vector; 3]) -> i8 {
    let sign = |size: f64| i8::from(size > 0.0) - i8::from(size < 0.0);
    let [a, b, c] = places.map(|Vector([x, y, z])| Coord3D { x, y, z });
    let volume = orient3d(b, a, Coord3D { x: 0.0, y: 0.0, z: 0.0 }, c);
    let orders = (0..3).map(|axis| {
        let [a, b, c] = places.map(|place| Coord { x: place.0[(axis + 1) % 3], y: place.0[(axis + 2) % 3] });
        let turns = [(a, b), (b, c), (c, a)].map(|(from, to)| sign(orient2d(from, to, Coord { x: 0.0, y: 0.0 })));
        turns.iter().sum::<i8>().signum()
    });
    std::iter::once(sign(volume)).chain(orders).find(|&side| side != 0).unwrap_or(0)
}
