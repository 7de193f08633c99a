//! What two shapes have in common.

mod general;
mod lines;
#[cfg(test)]
mod tests;
mod trace;

use crate::edge::order;
use crate::shape::Place;
use crate::{Dimension, Halt, Shape, Watch};
use trace::Tracer;

/// Keeps its memory from one pair to the next.
#[derive(Default)]
pub struct Clipper {
    tracer: Tracer,
    common: Shape,
}

impl Clipper {
    /// The common part that has the lower dimension of the two, so polygons that only touch give an empty shape. Lines
    /// that share no stretch give the points where they meet.
    pub fn intersection(&mut self, one: &Shape, other: &Shape, watch: &Watch) -> Result<&Shape, Halt> {
        let (lower, higher) = if one.dimension <= other.dimension { (one, other) } else { (other, one) };
        let common = &mut self.common;
        common.reset(lower.dimension);
        match lower.dimension {
            Dimension::Points => {
                let points = lower.starts().take_while(|_| !watch.is_over());
                add_points(points.filter(|&point| higher.locate(point) != Place::Outside).collect(), common);
            }
            Dimension::Lines => lines::clip(lower, higher, common, watch),
            Dimension::Polygons => {
                if !self.tracer.clip([one, other], common, watch)? {
                    general::clip([one, other], common);
                }
            }
        }
        watch.outcome(&self.common)
    }
}

fn add_points(mut points: Vec<stipple_geo::Point>, out: &mut Shape) {
    points.sort_unstable_by(order);
    points.dedup();
    points.into_iter().for_each(|point| out.add_point(point));
}
