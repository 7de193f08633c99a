//! Polygons drawn with straight edges on the plane of longitude and latitude, where points and boxes are cheap to test.
//!
//! Each edge has a margin that its true arc never leaves. Whatever lies outside every margin is on the same side of the
//! sketch as of the polygon, and the rest is left to the exact tests.

use super::cell::CELL_RADIANS_MAX;
use super::vector::Vector;
use crate::edge::Edge;
use crate::zone::{Run, bits_of};
use crate::{Overlap, Point, Rect};

/// Nearer to a pole, arcs bend too much.
const LATITUDE_MAX: f64 = 85.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sketch {
    /// The edges of all the rings of each polygon.
    polygons: Vec<Vec<Stroke>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Stroke {
    edge: Edge,
    /// In degrees along each axis.
    margin: f64,
    /// The edge's box, with the margin.
    reach: Rect,
}

impl Sketch {
    /// Each polygon is its closed rings. None if their bounds come near a pole or cross longitude 180.
    pub fn new<'a>(polygons: impl Iterator<Item = impl Iterator<Item = &'a [Vector]>>, bounds: Rect) -> Option<Sketch> {
        let latitude = bounds.max.y.max(-bounds.min.y);
        if latitude > LATITUDE_MAX || bounds.min.x <= -180.0 || bounds.max.x >= 180.0 {
            return None;
        }
        let (sine, cosine) = latitude.to_radians().sin_cos();
        let stroke = |edge @ Edge { from, to }: Edge| {
            // Along an arc of length L, neither coordinate has a second derivative above L² sin / cos², and a curve
            // strays from its chord by at most an eighth of that.
            let square = (to.x - from.x).to_radians().powi(2) + (to.y - from.y).to_radians().powi(2);
            let margin = ((square * sine / cosine / 8.0 + 2.0 * CELL_RADIANS_MAX) / cosine).to_degrees();
            Stroke { edge, margin, reach: edge.bounds().grown(margin) }
        };
        let strokes = |ring: &[Vector]| {
            let points = Vec::from_iter(ring[1..].iter().map(|&Vector([x, y, z])| Point {
                x: y.atan2(x).to_degrees(),
                y: z.atan2((x * x + y * y).sqrt()).to_degrees(),
            }));
            Vec::from_iter(Edge::ring(&points).map(stroke))
        };
        Some(Sketch { polygons: polygons.map(|rings| rings.flat_map(strokes).collect()).collect() })
    }

    /// A bit for each point that is inside, and one for each that is too near an edge to tell.
    #[inline(always)]
    pub fn judge(&self, xs: &Run, ys: &Run) -> (u32, u32) {
        let (point, (mut inside, mut doubtful)) = (|at: usize| Point { x: xs[at], y: ys[at] }, (0, 0));
        for strokes in &self.polygons {
            let mut odd = 0;
            for &Stroke { edge, margin, reach } in strokes {
                let level = bits_of(|at| (reach.min.y <= ys[at]) & (ys[at] <= reach.max.y));
                if level != 0 {
                    let side_max = margin * ((edge.to.x - edge.from.x).abs() + (edge.to.y - edge.from.y).abs());
                    let is_beside = |at: usize| (reach.min.x <= xs[at]) & (xs[at] <= reach.max.x);
                    doubtful |= level & bits_of(|at| is_beside(at) & (edge.side(point(at)).abs() <= side_max));
                    odd ^= bits_of(|at| edge.is_crossed_from(point(at)));
                }
            }
            inside |= odd;
        }
        (inside, doubtful)
    }

    pub fn overlap(&self, rect: &Rect) -> Overlap {
        let mut overlap = Overlap::Outside;
        for strokes in &self.polygons {
            if strokes.iter().any(|it| it.reach.intersects(rect) && it.edge.touches(&rect.grown(it.margin))) {
                overlap = Overlap::Partial;
            } else if strokes.iter().fold(false, |is_odd, it| is_odd ^ it.edge.is_crossed_from(rect.min)) {
                return Overlap::Inside;
            }
        }
        overlap
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::{Geometry, Interior, Overlap, Part, Point, Rect, Region};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_changes_no_answer_between_an_arc_and_its_chord(
            (x, y, scale) in (-150.0..150.0, -70.0..70.0, -5.0..1.1f64),
            radii in prop::collection::vec(0.6..1.0, 5..9),
            shares in prop::array::uniform32((0.0..1.0, -0.1..1.1)),
        ) {
            let ring = |size: f64| {
                let turns = (0..=radii.len()).map(|step| step % radii.len());
                Vec::from_iter(turns.map(|step| {
                    let ((north, east), radius) = ((step as f64 * TAU / radii.len() as f64).sin_cos(), radii[step]);
                    Point { x: x + east * radius * size, y: y + north * radius * size }
                }))
            };
            let rings = [1.0, 0.2].map(|share| ring(share * 10f64.powf(scale)));
            let region = Region::Covering(Geometry::new(vec![Part::polygon(&rings, Interior::Smaller).unwrap()]).into());
            for ends in rings.iter().flat_map(|ring| ring.windows(2)) {
                let places = [ends[0], ends[1]].map(super::Vector::at);
                let points = shares.map(|(along, across): (f64, f64)| {
                    let [a, b, c] = (places[0] * (1.0 - along) + places[1] * along).0;
                    let arc = [b.atan2(a), c.atan2(a.hypot(b))].map(f64::to_degrees);
                    let between = |from: f64, to: f64, share: f64| from + (to - from) * share;
                    let chord = [between(ends[0].x, ends[1].x, along), between(ends[0].y, ends[1].y, along)];
                    // Some lie well to either side.
                    let across = if along < 0.3 { (across - 0.5) * 1000.0 } else { across };
                    Point { x: between(chord[0], arc[0], across), y: between(chord[1], arc[1], across) }
                });
                let inside = region.contains_each(&points.map(|point| point.x), &points.map(|point| point.y));
                for (at, point) in points.into_iter().enumerate() {
                    prop_assert_eq!(inside >> at & 1 == 1, region.contains(point));
                    let wrong = if region.contains(point) { Overlap::Outside } else { Overlap::Inside };
                    prop_assert_ne!(region.overlap(&Rect::at(point).grown(1e-9)), wrong);
                }
            }
        }
    }
}
