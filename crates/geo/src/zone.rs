//! The shapes that `$inside` takes, in a survey's own flat units. Each includes its boundary, and only a ball looks at
//! heights. A point with a coordinate that is not finite lies in none.

use multiversion::multiversion;

use crate::outline::Outline;
use crate::{Cuboid, Overlap, Point, Position, Rect, distance};

/// Up to this size, the products of a zone's coordinates and lengths cannot overflow.
pub const ZONE_COORDINATE_MAX: f64 = 1e100;

pub(crate) const RUN_POINTS: usize = u32::BITS as usize;

/// One coordinate of as many points as share a word of bits.
pub type Run = [f64; RUN_POINTS];

#[derive(Clone, Debug)]
pub enum Zone {
    Rectangle(Rect),
    /// A circle, if the centre and every point are given a height of zero.
    Ball {
        center: Position,
        radius: f64,
    },
    Outline(Outline),
}

impl Zone {
    /// Holds the points that an odd number of the rings enclose. There is at least one vertex.
    pub fn polygon(rings: &[Vec<Point>]) -> Zone {
        Zone::Outline(Outline::polygon(rings))
    }

    /// Holds the points within half the width of a line, which has at least two vertices.
    pub fn corridor(line: &[Point], width: f64) -> Zone {
        Zone::Outline(Outline::corridor(line, width / 2.0))
    }

    /// How many edges its polygon or line has, which says how costly its tests can be.
    pub fn edges(&self) -> usize {
        if let Zone::Outline(outline) = self { outline.edges() } else { 0 }
    }

    /// A box around all that it holds.
    pub fn bounds(&self) -> Rect {
        match *self {
            Zone::Rectangle(rect) => rect,
            // Rounding can put a point within the radius that is just beyond it.
            Zone::Ball { center: [x, y, _], radius } => {
                Rect::at(Point { x, y }).grown(radius + (radius + x.abs() + y.abs()) * 1e-15 + f64::MIN_POSITIVE.sqrt())
            }
            Zone::Outline(ref outline) => outline.bounds(),
        }
    }

    pub fn contains(&self, position @ [x, y, _]: Position) -> bool {
        match self {
            Zone::Rectangle(rect) => rect.contains(Point { x, y }),
            Zone::Ball { center, radius } => distance(*center, position) <= *radius,
            Zone::Outline(outline) => outline.contains(Point { x, y }),
        }
    }

    #[inline]
    pub fn overlap(&self, cuboid: &Cuboid) -> Overlap {
        match self {
            _ if cuboid.is_empty() => Overlap::Outside,
            Zone::Rectangle(rect) if !rect.intersects(&cuboid.footprint()) => Overlap::Outside,
            Zone::Rectangle(rect) if rect.covers(&cuboid.footprint()) => Overlap::Inside,
            Zone::Ball { center, radius } if cuboid.nearest(*center) > *radius => Overlap::Outside,
            Zone::Ball { center, radius } if cuboid.farthest(*center) <= *radius => Overlap::Inside,
            Zone::Rectangle(_) | Zone::Ball { .. } => Overlap::Partial,
            Zone::Outline(outline) => outline.overlap(&cuboid.footprint()),
        }
    }

    /// Clears the bits of the points that it does not contain. The box holds each point that has a bit and no NaN.
    pub fn select(&self, cuboid: &Cuboid, [xs, ys, zs]: [&[Run]; 3], bits: &mut [u32]) {
        match self {
            Zone::Rectangle(rect) => keep_in_rect(rect, xs, ys, bits),
            Zone::Ball { center, radius } => keep_in_ball(*center, *radius, [xs, ys, zs], bits),
            Zone::Outline(outline) => match outline.bounds().intersection(&cuboid.footprint()) {
                None => bits.fill(0),
                Some(common) => {
                    keep_in_rect(&common, xs, ys, bits);
                    outline.select(common, xs, ys, bits);
                }
            },
        }
    }
}

#[inline(always)]
pub(crate) fn bits_of(test: impl Fn(usize) -> bool) -> u32 {
    let mut bits = 0;
    for at in 0..RUN_POINTS {
        bits |= u32::from(test(at)) << at;
    }
    bits
}

#[multiversion(targets = "simd")]
fn keep_in_rect(rect: &Rect, xs: &[Run], ys: &[Run], bits: &mut [u32]) {
    for (bits, (xs, ys)) in bits.iter_mut().zip(xs.iter().zip(ys)) {
        *bits &= bits_of(|at| rect.contains(Point { x: xs[at], y: ys[at] }));
    }
}

#[multiversion(targets = "simd")]
fn keep_in_ball(center: Position, radius: f64, [xs, ys, zs]: [&[Run]; 3], bits: &mut [u32]) {
    for (run, bits) in bits.iter_mut().enumerate() {
        let (xs, ys, zs) = (&xs[run], &ys[run], &zs[run]);
        *bits &= bits_of(|at| distance(center, [xs[at], ys[at], zs[at]]) <= radius);
    }
}
