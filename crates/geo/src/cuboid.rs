//! Boxes and distances in three dimensions. Work in a plane is the same with every height at zero.

use crate::{Point, Rect};

pub type Position = [f64; 3];

/// The least and the greatest coordinate on each axis, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cuboid(pub [[f64; 2]; 3]);

/// It rounds monotonically in the size of each gap, so what holds at a box's sides holds exactly within it.
#[inline(always)]
pub fn squared_length([across, along, up]: [f64; 3]) -> f64 {
    across * across + along * along + up * up
}

#[inline(always)]
pub fn distance(from: Position, to: Position) -> f64 {
    squared_length([0, 1, 2].map(|axis| to[axis] - from[axis])).sqrt()
}

/// How far a coordinate lies outside a span. An empty span is infinitely far.
#[inline(always)]
pub fn gap(from: f64, [min, max]: [f64; 2]) -> f64 {
    (min - from).max(from - max).max(0.0)
}

impl Cuboid {
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.0.iter().all(|[min, max]| min <= max)
    }

    /// What it covers of the plane.
    #[inline]
    pub fn footprint(&self) -> Rect {
        let [x, y, _] = self.0;
        Rect { min: Point { x: x[0], y: y[0] }, max: Point { x: x[1], y: y[1] } }
    }

    /// No point of the box has a lesser [`distance`].
    #[inline]
    pub fn nearest(&self, from: Position) -> f64 {
        squared_length([0, 1, 2].map(|axis| gap(from[axis], self.0[axis]))).sqrt()
    }

    /// No point of the box has a greater [`distance`].
    #[inline]
    pub fn farthest(&self, from: Position) -> f64 {
        let gap = |axis: usize| (self.0[axis][1] - from[axis]).max(from[axis] - self.0[axis][0]);
        squared_length([0, 1, 2].map(gap)).sqrt()
    }
}
