//! Consecutive edges under a tree, so that a test costs about as much as the edges near its subject.
//!
//! Each node has a frame: a convex quadrilateral, laid along its edges, that holds them all. Long thin spikes therefore
//! have thin frames, in whatever direction they point. A frame is made when a test first reaches its node, since a stored
//! shape is read for a single test.

use std::ops::Range;
use std::sync::OnceLock;

use super::cell::{CELL_RADIANS_MAX, Cell};
use super::vector::{Arc, Vector};

const LEAF_EDGES_MAX: usize = 8;
/// Far more than the rounding error of a frame or of a test against one.
const FRAME_SLACK_RADIANS: f64 = 1e-12;
/// Vertices spread wider than this cosine from their middle get no frame.
const FRAMED_COSINE_MIN: f64 = 0.25;
/// Far more than the error of [`Arc::rough_distance`].
const DISTANCE_SLACK_RADIANS: f64 = 1e-6;

#[derive(Clone, Debug)]
pub(super) struct Chain {
    /// At least two. A ring's last is its first again.
    pub vertices: Vec<Vector>,
    /// The root is at 1, and the halves of node `n` are at `2n` and `2n + 1`.
    frames: Vec<OnceLock<Option<Frame>>>,
}

impl PartialEq for Chain {
    fn eq(&self, other: &Chain) -> bool {
        self.vertices == other.vertices
    }
}

#[derive(Clone, Debug)]
pub(super) struct Frame {
    /// Of unit length, and pointing inwards.
    normals: [Vector; 4],
    corners: [Vector; 4],
}

impl Chain {
    pub fn new(vertices: Vec<Vector>) -> Chain {
        let edges = vertices.len() - 1;
        let nodes = if edges > LEAF_EDGES_MAX { 2 * edges.div_ceil(LEAF_EDGES_MAX).next_power_of_two() } else { 0 };
        Chain { vertices, frames: (0..nodes).map(|_| OnceLock::new()).collect() }
    }

    #[inline]
    fn frame(&self, node: usize, edges: &Range<usize>) -> Option<&Frame> {
        self.frames.get(node)?.get_or_init(|| Frame::around(&self.vertices[edges.start..=edges.end])).as_ref()
    }

    pub fn len(&self) -> usize {
        self.vertices.len() - 1
    }

    #[inline]
    pub fn edge(&self, number: usize) -> Arc {
        Arc { from: self.vertices[number], to: self.vertices[number + 1] }
    }

    pub fn edges(&self) -> impl Iterator<Item = Arc> + Clone {
        (0..self.len()).map(|number| self.edge(number))
    }

    /// Goes along the chain until `visit` holds. It gives single edges, but for a node that `is_apart`, which it gives
    /// whole.
    #[inline]
    pub fn any_stretch(&self, is_apart: impl Fn(&Frame) -> bool, mut visit: impl FnMut(Range<usize>) -> bool) -> bool {
        self.descend(1, 0..self.len(), &is_apart, &mut visit)
    }

    fn descend(
        &self,
        node: usize,
        mut edges: Range<usize>,
        is_apart: &impl Fn(&Frame) -> bool,
        visit: &mut impl FnMut(Range<usize>) -> bool,
    ) -> bool {
        if self.frame(node, &edges).is_some_and(is_apart) {
            return visit(edges);
        }
        match halves(node, edges.clone()) {
            Some(halves) => halves.into_iter().any(|(node, edges)| self.descend(node, edges, is_apart, visit)),
            None => edges.any(|edge| visit(edge..edge + 1)),
        }
    }

    /// Tries at least every edge that meets the arc, by its number.
    #[inline]
    pub fn any_along(&self, arc: Arc, mut test: impl FnMut(usize) -> bool) -> bool {
        let normal = if self.frames.is_empty() { Vector::default() } else { arc.from.normal(arc.to).unit() };
        self.any_stretch(|frame| frame.misses(arc, normal), |edges| edges.len() == 1 && test(edges.start))
    }

    /// True if an edge comes within so many radians of the place, and perhaps if one is a little farther.
    #[inline]
    pub fn is_near(&self, place: Vector, radians: f64) -> bool {
        let is_near = |edges: Range<usize>| edges.len() == 1 && self.edge(edges.start).is_near(place, radians);
        self.any_stretch(|frame| frame.is_beyond(place, radians), is_near)
    }

    pub fn meets(&self, other: &Chain) -> bool {
        let (short, long) = if self.len() < other.len() { (self, other) } else { (other, self) };
        short.edges().any(|arc| long.any_along(arc, |edge| long.edge(edge).meets(arc)))
    }

    /// Whether it meets the cell of the place.
    pub fn meets_point(&self, place: Vector) -> bool {
        self.is_near(place, CELL_RADIANS_MAX) && {
            let cell = Cell::of(place);
            let sides = cell.edges();
            let meets = |edge: Arc| {
                cell.contains(edge.from) || cell.contains(edge.to) || sides.iter().any(|side| side.meets(edge))
            };
            let is_apart = |frame: &Frame| frame.is_beyond(place, CELL_RADIANS_MAX);
            self.any_stretch(is_apart, |edges| edges.len() == 1 && meets(self.edge(edges.start)))
        }
    }
}

/// To the nearest of some edges.
pub(super) fn distance(edges: impl Iterator<Item = Arc> + Clone, place: Vector) -> f64 {
    let chord = |from: Vector, to: Vector| (to - from).square().sqrt();
    let reach = edges.clone().map(|edge| chord(edge.from, place)).fold(f64::INFINITY, f64::min);
    // No part of an edge is farther from its start than its end is, so most cannot be as near as the nearest vertex.
    let may_be_nearest =
        |edge: &Arc| chord(edge.from, place) - chord(edge.from, edge.to) <= reach + DISTANCE_SLACK_RADIANS;
    distance_by_each(edges.filter(may_be_nearest), place)
}

fn distance_by_each(edges: impl Iterator<Item = Arc>, place: Vector) -> f64 {
    let nearest = edges.map(|edge| (edge.rough_distance(place), edge)).min_by(|one, other| one.0.total_cmp(&other.0));
    place.angle(nearest.expect("a chain has an edge").1.nearest(place))
}

#[inline]
fn halves(node: usize, edges: Range<usize>) -> Option<[(usize, Range<usize>); 2]> {
    let middle = edges.start.midpoint(edges.end);
    (edges.len() > LEAF_EDGES_MAX).then_some([(2 * node, edges.start..middle), (2 * node + 1, middle..edges.end)])
}

impl Frame {
    /// Projects the vertices from the sphere's centre onto a tangent plane, where edges are straight, and takes a
    /// rectangle around them there.
    fn around(vertices: &[Vector]) -> Option<Frame> {
        let farthest = |from: Vector| {
            let gaps = vertices.iter().map(|&vertex| ((vertex - from).square(), vertex));
            gaps.fold((0.0, from), |farthest, next| if next.0 > farthest.0 { next } else { farthest }).1
        };
        let one_end = farthest(vertices[0]);
        let other_end = farthest(one_end);
        let middle = (one_end + other_end).unit();
        let along = one_end.normal(other_end).cross(middle).unit();
        let axes = [along, middle.cross(along)];
        let mut spans = [[f64::INFINITY, f64::NEG_INFINITY]; 2];
        for vertex in vertices {
            let depth = Some(vertex.dot(middle)).filter(|&depth| depth >= FRAMED_COSINE_MIN)?;
            for (axis, [min, max]) in axes.iter().zip(&mut spans) {
                let coordinate = vertex.dot(*axis) / depth;
                (*min, *max) = (min.min(coordinate), max.max(coordinate));
            }
        }
        let ([along, across], [[left, right], [low, high]]) = (axes, spans);
        let normals = [along - middle * left, middle * right - along, across - middle * low, middle * high - across];
        let corners = [(left, low), (right, low), (right, high), (left, high)];
        let corners = corners.map(|(x, y)| (middle + along * x + across * y).unit());
        Some(Frame { normals: normals.map(Vector::unit), corners })
    }

    /// True only if all of the frame is more than so many radians from the place.
    #[inline]
    pub fn is_beyond(&self, place: Vector, radians: f64) -> bool {
        self.normals.iter().any(|normal| normal.dot(place) < -radians - FRAME_SLACK_RADIANS)
    }

    /// True only if it has nothing in common with the arc, whose unit normal is given.
    #[inline]
    fn misses(&self, arc: Arc, normal: Vector) -> bool {
        let heights = self.corners.map(|corner| corner.dot(normal));
        self.normals.iter().any(|side| side.dot(arc.from).max(side.dot(arc.to)) < -FRAME_SLACK_RADIANS)
            || heights.iter().all(|&height| height > FRAME_SLACK_RADIANS)
            || heights.iter().all(|&height| height < -FRAME_SLACK_RADIANS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Point;

    #[test]
    fn the_edges_that_are_passed_over_change_no_bit_of_a_distance() {
        let random = &mut fastrand::Rng::with_seed(1);
        let mut near =
            |center: Vector, size: f64| (center + Vector([(); 3].map(|()| random.f64() - 0.5)) * size).unit();
        for size in [1e-9, 1e-6, 1e-3, 0.1, 10.0].repeat(100) {
            let mut vertices = vec![near(Vector::default(), 1.0)];
            (0..60).for_each(|at| vertices.push(near(vertices[at], size)));
            let (chain, start) = (Chain::new(vertices.clone()), vertices[0]);
            // A quarter and a half turn away, many edges seem equally far.
            let pole = start.normal(vertices[1]).unit();
            for place in [start, vertices[60], -start, pole, near(start, 5.0 * size), near(start, 10.0)] {
                assert_eq!(distance(chain.edges(), place), distance_by_each(chain.edges(), place));
            }
        }
    }

    /// The box of each edge here meets those of thousands of others.
    #[test]
    fn a_star_of_long_spikes_costs_a_few_edges_for_each_test() {
        const VERTICES: u32 = 100_000;
        let mut random = fastrand::Rng::with_seed(1);
        let mut vertex = |at| {
            let (sine, cosine) = (std::f64::consts::TAU * f64::from(at) / f64::from(VERTICES)).sin_cos();
            let radius = 1.0 + random.f64();
            Vector::at(Point { x: 10.0 + radius * cosine, y: 50.0 + radius * sine })
        };
        let chain = Chain::new((0..VERTICES).map(&mut vertex).collect());
        for edge in chain.edges().step_by(101) {
            let (normal, place) = (edge.from.normal(edge.to).unit(), (edge.from + edge.to).unit());
            let stretches = |is_apart: &dyn Fn(&Frame) -> bool| {
                let mut count = 0;
                chain.any_stretch(is_apart, |_| {
                    count += 1;
                    false
                });
                count
            };
            assert!(stretches(&|frame| frame.misses(edge, normal)) < 150);
            assert!(stretches(&|frame| frame.is_beyond(place, CELL_RADIANS_MAX)) < 150);
        }
    }
}
