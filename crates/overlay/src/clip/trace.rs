//! The intersection of polygons whose boundaries cross cleanly or not at all.
//!
//! Its rings follow each boundary from where it enters the other shape to where it leaves, so only the edges near both
//! shapes are read. Wherever rounding could matter, such as at a vertex near an edge, it gives up.

use std::ops::Range;

use stipple_geo::Point;

use crate::edge::{Edge, is_clockwise};
use crate::measure::magnitude;
use crate::shape::Place;
use crate::{Halt, Shape, Watch};

/// Far more than rounding moves a crossing or the test of a side, as a share of the largest coordinate.
const SLACK_SHARE: f64 = 64.0 * f64::EPSILON;

#[derive(Default)]
pub(super) struct Tracer {
    crossings: Vec<Crossing>,
    /// The crossings' numbers, in their order along one of the boundaries.
    sequence: Vec<usize>,
    /// The vertices of the result, and which of them make each ring, and whether that is a hole.
    vertices: Vec<Point>,
    rings: Vec<(Range<usize>, bool)>,
}

/// Each pair has one value for each shape.
struct Crossing {
    point: Point,
    edges: [usize; 2],
    /// How far along those edges it is.
    shares: [f64; 2],
    /// The next crossing around each ring.
    next: [usize; 2],
    /// The shape whose boundary enters the other here.
    entering: usize,
    is_traced: bool,
}

impl Tracer {
    /// False if it gives up, and has added nothing.
    pub fn clip(&mut self, shapes: [&Shape; 2], out: &mut Shape, watch: &Watch) -> Result<bool, Halt> {
        let slack = magnitude(&shapes[0].bounds.union(shapes[1].bounds)) * SLACK_SHARE;
        self.crossings.clear();
        self.vertices.clear();
        self.rings.clear();
        let is_clean = watch.outcome(self.find_crossings(shapes, slack, watch))?;
        if !is_clean || !(0..2).all(|side| self.link(shapes, side, slack, watch)) {
            return watch.outcome(false);
        }
        (0..self.crossings.len()).for_each(|start| self.trace(shapes, start));
        let holes = self.rings.iter().filter(|(_, is_hole)| *is_hole).count();
        // Among several shells, it would have to find each hole's own.
        if holes > 0 && self.rings.len() - holes != 1 {
            return watch.outcome(false);
        }
        self.rings.sort_by_key(|(_, is_hole)| *is_hole);
        for (ring, is_hole) in &self.rings {
            out.add_sound_ring(self.vertices[ring.clone()].iter().copied(), *is_hole);
        }
        watch.outcome(true)
    }

    /// Whether all are clean. It goes on past one that is not, since it must bound the work of the general way too.
    fn find_crossings(&mut self, [one, other]: [&Shape; 2], slack: f64, watch: &Watch) -> bool {
        let mut doubtful = 0;
        // On which side of the edge the other's ends are, with zero for too near to tell.
        let sweeps = |edge: &Edge, other: &Edge| {
            let doubt = slack * ((edge.to.x - edge.from.x).abs() + (edge.to.y - edge.from.y).abs());
            let [from, to] = [other.from, other.to].map(|end| edge.sweep(end));
            let are_on_one_side = (from > doubt && to > doubt) || (from < -doubt && to < -doubt);
            (!are_on_one_side).then(|| [from, to].map(|sweep| if sweep.abs() > doubt { sweep } else { 0.0 }))
        };
        one.any_edge(other.bounds.grown(slack), |at, edge| {
            other.each_edge(edge.bounds().grown(slack), |near_at, near| {
                let Some(others) = sweeps(edge, near) else { return };
                let Some(own) = sweeps(near, edge) else { return };
                if own.contains(&0.0) || others.contains(&0.0) {
                    doubtful += 1;
                    return;
                }
                self.crossings.push(Crossing {
                    point: edge.crossing(near),
                    edges: [at, near_at],
                    shares: [own, others].map(|[from, to]| from / (from - to)),
                    next: [0; 2],
                    entering: usize::from(own[1] < 0.0),
                    is_traced: false,
                });
            });
            watch.is_over_with(self.crossings.len() + doubtful)
        });
        doubtful == 0
    }

    /// Joins up the crossings around each ring of one shape, and keeps the uncrossed rings that are inside the other.
    /// False if the order of some crossings is in doubt, or if the result might touch itself.
    fn link(&mut self, shapes: [&Shape; 2], side: usize, slack: f64, watch: &Watch) -> bool {
        let (shape, other, crossings) = (shapes[side], shapes[1 - side], &mut self.crossings);
        if shape.has_touches && !crossings.is_empty() {
            return false;
        }
        self.sequence.clear();
        self.sequence.extend(0..crossings.len());
        self.sequence.sort_unstable_by(|&left, &right| {
            let (left, right) = (&crossings[left], &crossings[right]);
            left.edges[side].cmp(&right.edges[side]).then(left.shares[side].total_cmp(&right.shares[side]))
        });
        let mut rest = &self.sequence[..];
        for (chain, start) in shape.chains.iter().zip(shape.starts()) {
            let count = rest.iter().take_while(|&&at| crossings[at].edges[side] < chain.end as usize).count();
            let own = rest.split_off(..count).expect("so many remain");
            for (&at, &next) in own.iter().zip(own.iter().cycle().skip(1)) {
                let (here, there) = (crossings[at].point, crossings[next].point);
                let are_apart = (here.x - there.x).abs() + (here.y - there.y).abs() > slack;
                if !are_apart || crossings[at].entering == crossings[next].entering {
                    return false;
                }
                crossings[at].next[side] = next;
            }
            if own.is_empty()
                && other.bounds.contains(start)
                && !watch.is_over()
                && other.locate(start) == Place::Inside
            {
                let first = self.vertices.len();
                self.vertices.extend(shape.edges[chain.range()].iter().map(|edge| edge.from));
                self.rings.push((first..self.vertices.len(), chain.is_hole));
            }
        }
        true
    }

    /// Adds the ring through a crossing, unless it is there already.
    fn trace(&mut self, shapes: [&Shape; 2], mut at: usize) {
        let first = self.vertices.len();
        while !std::mem::replace(&mut self.crossings[at].is_traced, true) {
            let (here, side) = (&self.crossings[at], self.crossings[at].entering);
            let (shape, there) = (shapes[side], &self.crossings[here.next[side]]);
            let (chain, mut edge) = (shape.chains[shape.chain_of(here.edges[side])], here.edges[side]);
            self.vertices.push(here.point);
            let mut has_arrived = there.edges[side] == edge && there.shares[side] >= here.shares[side];
            while !has_arrived {
                self.vertices.push(shape.edges[edge].to);
                edge = chain.after(edge);
                has_arrived = edge == there.edges[side];
            }
            at = here.next[side];
        }
        let ring = &self.vertices[first..];
        if !ring.is_empty() {
            self.rings.push((first..self.vertices.len(), is_clockwise(ring.len(), |at| ring[at])));
        }
    }
}
