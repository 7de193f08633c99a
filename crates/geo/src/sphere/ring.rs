//! A closed chain and the area on its left. Every test ends on a ring that crosses itself too, with some answer.

use super::chain::{Chain, Frame};
use super::vector::{Arc, Vector};

/// A ring that halves the sphere to within this keeps the direction that it was given in.
const HALF_SLACK_RADIANS: f64 = 1e-14;
/// Far more than rounding can move a vertex on a tangent plane.
const PLANE_SLACK: f64 = 1e-13;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ring(pub Chain);

/// One of the two areas that a ring divides the sphere into.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    ring: &'a Ring,
    is_left: bool,
}

/// The directions in which an area lies from one of its vertices: anticlockwise from `first`, and short of `end`.
#[derive(Clone, Copy)]
pub(super) struct Wedge {
    apex: Vector,
    first: Vector,
    end: Vector,
}

impl Wedge {
    fn holds(self, toward: Vector) -> bool {
        let is_left = |to: Vector, place: Vector| Arc { from: self.apex, to }.side(place) > 0;
        let (is_past_first, is_short_of_end) = (is_left(self.first, toward), is_left(toward, self.end));
        match is_left(self.first, self.end) {
            _ if toward == self.first || toward == self.end => toward == self.first,
            true => is_past_first && is_short_of_end,
            false => is_past_first || is_short_of_end,
        }
    }

    pub fn shares_edge(self, other: Wedge) -> bool {
        [self.first, self.end].iter().any(|&neighbour| neighbour == other.first || neighbour == other.end)
    }
}

impl Ring {
    /// The last vertex is the first again. The ring is turned round if that puts the smaller area on its left.
    pub fn around_smaller(mut vertices: Vec<Vector>) -> Ring {
        // The area on the left is a full turn less the turning.
        if is_plainly_clockwise(&vertices).unwrap_or_else(|| turning(&vertices[1..]) < -HALF_SLACK_RADIANS) {
            vertices.pop();
            vertices.reverse();
            vertices.push(vertices[0]);
        }
        Ring(Chain::new(vertices))
    }

    pub fn inside(&self) -> Side<'_> {
        Side { ring: self, is_left: true }
    }

    pub fn outside(&self) -> Side<'_> {
        Side { ring: self, is_left: false }
    }

    /// Two edges that are not neighbours, and yet cross or have a vertex in common.
    pub fn tangle(&self) -> Option<[usize; 2]> {
        let (chain, last) = (&self.0, self.0.len() - 1);
        chain.edges().enumerate().find_map(|(number, edge)| {
            let mut found = None;
            chain.any_along(edge, |other| {
                let is_tangled = other > number + 1 && (number, other) != (0, last) && edge.meets(chain.edge(other));
                found = is_tangled.then_some([number, other]);
                is_tangled
            });
            found
        })
    }
}

/// By the ring's area on the plane that touches its first vertex, which is far cheaper than [`turning`]. Nothing if the ring
/// is too wide for that plane, or if rounding could have a say.
fn is_plainly_clockwise(vertices: &[Vector]) -> Option<bool> {
    let (touch, mut last, mut area, mut doubt) = (vertices[0], Vector::default(), 0.0_f64, 0.0);
    for ends in vertices.windows(2) {
        let depth = ends[1].dot(touch);
        if depth < 0.5 || (ends[1] - ends[0]).square() < PLANE_SLACK * PLANE_SLACK {
            return None;
        }
        let next = ends[1] * (1.0 / depth) - touch;
        area += last.cross(next).dot(touch);
        doubt += next.square().sqrt() + area.abs();
        last = next;
    }
    (area.abs() > doubt * PLANE_SLACK).then_some(area < 0.0)
}

/// The sum of a ring's turns to the left. Rounding decides the side of a ring that halves the sphere, so the sum runs from
/// the least vertex toward its lesser neighbour, however the ring was written.
fn turning(vertices: &[Vector]) -> f64 {
    let count = vertices.len();
    let first = (1..count).fold(0, |least, at| if vertices[at].0 < vertices[least].0 { at } else { least });
    let is_forward = vertices[(first + 1) % count].0 < vertices[(first + count - 1) % count].0;
    let vertex = |step: usize| vertices[(if is_forward { first + step } else { first + 2 * count - step }) % count];
    let turn = |step: usize| {
        let (before, to) = (Arc { from: vertex(step + count - 1), to: vertex(step) }, vertex(step + 1));
        let angle = before.from.normal(before.to).angle(before.to.normal(to));
        if before.side(to) > 0 { angle } else { -angle }
    };
    (0..count).map(turn).sum::<f64>() * if is_forward { 1.0 } else { -1.0 }
}

impl Side<'_> {
    fn wedge(self, vertex: usize) -> Wedge {
        let chain = &self.ring.0;
        let (Arc { from: apex, to: next }, previous) =
            (chain.edge(vertex), chain.vertices[vertex.checked_sub(1).unwrap_or(chain.len() - 1)]);
        let (first, end) = if self.is_left { (next, previous) } else { (previous, next) };
        Wedge { apex, first, end }
    }

    /// A vertex belongs to exactly one of the areas that meet at it.
    #[inline]
    pub fn holds(self, place: Vector) -> bool {
        self.holds_from(place, || place.aside())
    }

    /// Whether the area holds the place or, if that is a vertex, the start of the way from it toward another.
    ///
    /// It follows a ray to the first vertex. A stretch whose frame holds neither end of the ray is crossed an odd number
    /// of times just when its chord is, so only the edges near the ends are read.
    #[inline]
    pub fn holds_from(self, place: Vector, toward: impl FnOnce() -> Vector) -> bool {
        let (chain, mut is_odd, mut last) = (&self.ring.0, false, 0);
        let ray = Arc { from: place, to: chain.vertices[0] };
        let is_apart = |frame: &Frame| frame.is_beyond(ray.from, 0.0) && frame.is_beyond(ray.to, 0.0);
        let is_vertex = chain.any_stretch(is_apart, |edges| {
            let chord = Arc { from: chain.vertices[edges.start], to: chain.vertices[edges.end] };
            (is_odd, last) = (is_odd ^ ray.crosses(chord), edges.start);
            chord.from == place
        });
        if is_vertex { self.wedge(last).holds(toward()) } else { self.wedge(0).holds(place) ^ is_odd }
    }

    /// Whether the boundaries cross, or `test` holds for the wedges at a vertex that they have in common.
    pub fn any_contact(self, other: Side, mut test: impl FnMut(Wedge, Wedge) -> bool) -> bool {
        let (short, long) = if self.ring.0.len() < other.ring.0.len() { (self, other) } else { (other, self) };
        short.ring.0.edges().enumerate().any(|(number, edge)| {
            long.ring.0.any_along(edge, |along| {
                let met = long.ring.0.edge(along);
                if met.from == edge.from { test(short.wedge(number), long.wedge(along)) } else { met.crosses(edge) }
            })
        })
    }

    /// Whether the two have any area in common. A vertex or an edge is not enough.
    pub fn overlaps(self, other: Side) -> bool {
        let mut touches = false;
        let overlaps = self.any_contact(other, |one, other| {
            touches = true;
            one.holds(other.first) || other.holds(one.first)
        });
        overlaps || !touches && (self.holds(other.ring.0.vertices[0]) || other.holds(self.ring.0.vertices[0]))
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn the_area_gives_the_direction_that_the_turning_does() {
        let (mut random, mut outcomes) = (fastrand::Rng::with_seed(1), [0; 3]);
        for _ in 0..5000 {
            let center = Vector([(); 3].map(|()| random.f64() - 0.5)).unit();
            // From centimetres to half the globe long, and from round to thinner than rounding.
            let (length, thinness) = (10f64.powf(1.0 - 10.0 * random.f64()), 10f64.powi(-random.i32(0..12)));
            let axes = [center.aside() * length, center.cross(center.aside()) * (length * thinness)];
            let (count, turn) = (random.u32(3..40), if random.bool() { TAU } else { -TAU });
            let mut vertices = Vec::from_iter((0..count).map(|at| {
                let (sine, cosine) = (turn * f64::from(at) / f64::from(count)).sin_cos();
                (center + (axes[0] * cosine + axes[1] * sine) * (0.1 + random.f64())).unit()
            }));
            vertices.push(vertices[0]);
            if Ring(Chain::new(vertices.clone())).tangle().is_none() {
                let found = is_plainly_clockwise(&vertices);
                assert!(found.is_none_or(|found| found == (turning(&vertices[1..]) < 0.0)), "{vertices:?}");
                outcomes[found.map_or(2, usize::from)] += 1;
            }
        }
        assert!(outcomes.iter().all(|&times| times > 500), "{outcomes:?}");
    }
}
