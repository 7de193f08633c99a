//! Polygons and corridors of many vertices, at a cost that follows the edges near a point or a box.
//!
//! Consecutive edges share a tree of boxes. A polygon holds the points whose ray crosses an odd number of edges. For a
//! chain of edges that lies wholly ahead of a point, that parity depends only on the heights of the chain's two ends, so
//! such a chain is never opened. Those heights are called steps here: each one above a point flips its answer.

use std::ops::ControlFlow::{self, Break, Continue};

use multiversion::multiversion;

use crate::edge::Edge;
use crate::zone::{RUN_POINTS, Run, bits_of};
use crate::{Overlap, Point, Rect};

const CHILDREN: usize = 8;
/// With more edges than this among them, it pays to split the points in two.
const TESTED_EDGES_MAX: usize = 16;
/// A box whose walk meets more than this is taken to cross the boundary, so that judging boxes stays cheap.
const JUDGED_MEETINGS_MAX: usize = 512;
/// Far more than rounding can move a distance, as a share of the coordinates that it comes from.
const SLACK_SHARE: f64 = 1e-13;

#[derive(Clone, Debug)]
pub struct Outline {
    fill: Fill,
    edges: Vec<Edge>,
    /// From the nodes over edges up to the root, which is alone on its level.
    levels: Vec<Vec<Node>>,
    bounds: Rect,
}

#[derive(Clone, Copy, Debug)]
enum Fill {
    EvenOdd,
    /// All that lies within `reach` of an edge. A box is judged with `slack` to spare.
    Around {
        reach: f64,
        slack: f64,
    },
}

#[derive(Clone, Debug)]
struct Node {
    /// For a corridor, it includes the reach.
    bounds: Rect,
    steps: Vec<f64>,
}

/// What a walk of the tree meets.
enum Met {
    Edge(Edge),
    Step(f64),
}

/// All that decides the points of one box.
struct View {
    rect: Rect,
    /// The answer before the edges and steps have their say.
    is_inside: bool,
    edges: Vec<Edge>,
    steps: Vec<f64>,
}

impl Outline {
    /// There is at least one vertex.
    pub(crate) fn polygon(rings: &[Vec<Point>]) -> Outline {
        Outline::new(rings.iter().flat_map(|ring| Edge::ring(ring)).collect(), Fill::EvenOdd)
    }

    /// There are at least two vertices.
    pub(crate) fn corridor(line: &[Point], reach: f64) -> Outline {
        let size = line.iter().fold(reach, |size, point| size.max(point.x.abs()).max(point.y.abs()));
        // The squares of lesser distances are too small for a double.
        let slack = size * SLACK_SHARE + f64::MIN_POSITIVE.sqrt() * 2.0;
        let edges = line.windows(2).map(|pair| Edge { from: pair[0], to: pair[1] });
        Outline::new(edges.collect(), Fill::Around { reach, slack })
    }

    fn new(edges: Vec<Edge>, fill: Fill) -> Outline {
        let over_edges = |edges: &[Edge]| {
            let steps = edges.iter().flat_map(|edge| [edge.from.y, edge.to.y]);
            Node::new(edges.iter().map(|&edge| fill.bounds(edge)), steps)
        };
        let over_nodes = |nodes: &[Node]| {
            Node::new(nodes.iter().map(|node| node.bounds), nodes.iter().flat_map(|node| node.steps.iter().copied()))
        };
        let mut levels: Vec<Vec<Node>> = vec![edges.chunks(CHILDREN).map(over_edges).collect()];
        while let Some(nodes) = levels.last().filter(|nodes| nodes.len() > 1) {
            levels.push(nodes.chunks(CHILDREN).map(over_nodes).collect());
        }
        Outline { fill, edges, bounds: levels[levels.len() - 1][0].bounds, levels }
    }

    pub(crate) fn edges(&self) -> usize {
        self.edges.len()
    }

    pub(crate) fn bounds(&self) -> Rect {
        self.bounds
    }

    /// Visits what can bear on the points of a box.
    fn walk(&self, rect: &Rect, visit: &mut impl FnMut(Met) -> ControlFlow<()>) -> ControlFlow<()> {
        self.walk_from(self.levels.len() - 1, 0, rect, visit)
    }

    fn walk_from(
        &self,
        level: usize,
        number: usize,
        rect: &Rect,
        visit: &mut impl FnMut(Met) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Node { bounds, steps } = &self.levels[level][number];
        let children = |count: usize| number * CHILDREN..count.min((number + 1) * CHILDREN);
        if !bounds.intersects(rect) {
            let counts = matches!(self.fill, Fill::EvenOdd) && bounds.min.x > rect.max.x;
            steps.iter().filter(|_| counts).try_for_each(|&step| visit(Met::Step(step)))
        } else if level == 0 {
            self.edges[children(self.edges.len())].iter().try_for_each(|&edge| visit(Met::Edge(edge)))
        } else {
            children(self.levels[level - 1].len()).try_for_each(|child| self.walk_from(level - 1, child, rect, visit))
        }
    }

    pub(crate) fn contains(&self, point: Point) -> bool {
        let mut is_odd = false;
        let mut visit = |met| {
            match met {
                Met::Edge(edge) if self.fill.holds(edge, point) => return Break(()),
                Met::Edge(edge) => is_odd ^= self.fill.is_flipped_by(edge, point),
                Met::Step(step) => is_odd ^= step > point.y,
            }
            Continue(())
        };
        self.bounds.contains(point) && (self.walk(&Rect::at(point), &mut visit).is_break() || is_odd)
    }

    /// Nothing if more edges come near the box, or the walk meets more, than a maximum. The box lies within the bounds.
    fn view(&self, rect: Rect, edges_max: usize, meetings_max: usize) -> Option<View> {
        let (mut view, mut meetings, mut gave_up) = (View::of(rect, false), 0, false);
        let _ = self.walk(&rect, &mut |met| {
            view.add(self.fill, met)?;
            meetings += 1;
            gave_up = view.edges.len() > edges_max || meetings > meetings_max;
            if gave_up { Break(()) } else { Continue(()) }
        });
        cancel_pairs(&mut view.steps);
        (!gave_up).then_some(view)
    }

    pub(crate) fn overlap(&self, rect: &Rect) -> Overlap {
        let Some(common) = self.bounds.intersection(rect) else { return Overlap::Outside };
        // Any later edge of a corridor may cover the whole box.
        let edges_max = if matches!(self.fill, Fill::EvenOdd) { 0 } else { usize::MAX };
        match self
            .view(common, edges_max, JUDGED_MEETINGS_MAX)
            .filter(|view| view.edges.is_empty() && view.steps.is_empty())
        {
            Some(view) if !view.is_inside => Overlap::Outside,
            Some(_) if common == *rect => Overlap::Inside,
            _ => Overlap::Partial,
        }
    }

    /// Clears the bits of the points that lie outside. Those with a bit lie in the box, which lies within the bounds.
    pub(crate) fn select(&self, rect: Rect, xs: &[Run], ys: &[Run], bits: &mut [u32]) {
        let count = bits.iter().map(|bits| bits.count_ones() as usize).sum();
        let view = self.view(rect, count, usize::MAX);
        if let Some(view) = view.as_ref().filter(|view| view.edges.len() <= TESTED_EDGES_MAX) {
            let runs = bits.iter_mut().zip(xs.iter().zip(ys)).filter(|(bits, _)| **bits != 0);
            return runs.for_each(|(bits, (xs, ys))| *bits &= test(self.fill, view, xs, ys));
        }
        let (xs, ys) = (xs.as_flattened(), ys.as_flattened());
        let places = (0..xs.len()).filter(|at| bits[at / RUN_POINTS] >> (at % RUN_POINTS) & 1 == 1);
        let mut points: Vec<_> = places.map(|at| (Point { x: xs[at], y: ys[at] }, at)).collect();
        let mut reject = |at: usize| bits[at / RUN_POINTS] &= !(1 << (at % RUN_POINTS));
        match view {
            Some(view) => self.refine(&view, &mut points, &mut reject),
            // The points are too scattered to share their edges.
            None => points.iter().filter(|(point, _)| !self.contains(*point)).for_each(|&(_, at)| reject(at)),
        }
    }

    fn refine(&self, view: &View, points: &mut [(Point, usize)], reject: &mut impl FnMut(usize)) {
        if view.edges.len() <= TESTED_EDGES_MAX || points.len() <= RUN_POINTS {
            for points in points.chunks(RUN_POINTS) {
                let point = |at: usize| points[at.min(points.len() - 1)].0;
                let (xs, ys) = (std::array::from_fn(|at| point(at).x), std::array::from_fn(|at| point(at).y));
                let inside = test(self.fill, view, &xs, &ys);
                points.iter().zip(0..).filter(|(_, bit)| inside >> bit & 1 == 0).for_each(|(&(_, at), _)| reject(at));
            }
            return;
        }
        let Rect { min, max } = view.rect;
        let along = |(point, _): &(Point, usize)| if max.x - min.x > max.y - min.y { point.x } else { point.y };
        let middle = points.len().div_ceil(2).next_multiple_of(RUN_POINTS);
        points.select_nth_unstable_by(middle, |left, right| along(left).total_cmp(&along(right)));
        for half in <[_; 2]>::from(points.split_at_mut(middle)) {
            let mut narrow = View::of(Rect::around(half.iter().map(|(point, _)| *point)), view.is_inside);
            let mut all = view.steps.iter().copied().map(Met::Step).chain(view.edges.iter().copied().map(Met::Edge));
            let _ = all.try_for_each(|met| narrow.add(self.fill, met));
            cancel_pairs(&mut narrow.steps);
            self.refine(&narrow, half, reject);
        }
    }
}

impl Fill {
    /// A box around every point that the edge [`Fill::holds`].
    fn bounds(self, edge: Edge) -> Rect {
        match self {
            Fill::EvenOdd => edge.bounds(),
            Fill::Around { reach, slack } => edge.bounds().grown(reach + slack),
        }
    }

    /// Whether this edge alone puts the point inside.
    #[inline(always)]
    fn holds(self, edge: Edge, point: Point) -> bool {
        match self {
            Fill::EvenOdd => edge.holds(point),
            // Rounding leaves most points of the edge itself at some distance, which a narrow corridor would not reach.
            Fill::Around { reach, .. } => (edge.squared_distance(point) <= reach * reach) | edge.holds(point),
        }
    }

    #[inline(always)]
    fn is_flipped_by(self, edge: Edge, point: Point) -> bool {
        matches!(self, Fill::EvenOdd) && edge.is_crossed_from(point)
    }
}

impl Node {
    fn new(boxes: impl Iterator<Item = Rect>, steps: impl Iterator<Item = f64>) -> Node {
        let mut steps = steps.collect();
        cancel_pairs(&mut steps);
        Node { bounds: boxes.fold(Rect::EMPTY, Rect::union), steps }
    }
}

impl View {
    fn of(rect: Rect, is_inside: bool) -> View {
        View { rect, is_inside, edges: Vec::new(), steps: Vec::new() }
    }

    /// Breaks once the whole box is known to be inside.
    fn add(&mut self, fill: Fill, met: Met) -> ControlFlow<()> {
        let rect = &self.rect;
        match (met, fill) {
            (Met::Step(step), _) => self.add_step(step),
            (Met::Edge(edge), Fill::EvenOdd) if edge.touches(rect) => self.edges.push(edge),
            (Met::Edge(edge), Fill::EvenOdd) => {
                let bounds = edge.bounds();
                if if bounds.intersects(rect) { edge.is_ahead_of(rect.min) } else { bounds.min.x > rect.max.x } {
                    self.add_step(edge.from.y);
                    self.add_step(edge.to.y);
                }
            }
            (Met::Edge(edge), Fill::Around { .. }) if !fill.bounds(edge).intersects(rect) => {}
            (Met::Edge(edge), Fill::Around { reach, slack }) => {
                let half = [(rect.max.x - rect.min.x) / 2.0, (rect.max.y - rect.min.y) / 2.0];
                let center = Point { x: rect.min.x + half[0], y: rect.min.y + half[1] };
                let distance = |point| edge.squared_distance(point).sqrt();
                if distance(center) <= reach + slack + (half[0] * half[0] + half[1] * half[1]).sqrt() {
                    // What one edge holds is convex.
                    if rect.corners().into_iter().all(|corner| distance(corner) <= reach - slack) {
                        *self = View::of(*rect, true);
                        return Break(());
                    }
                    self.edges.push(edge);
                }
            }
        }
        Continue(())
    }

    fn add_step(&mut self, step: f64) {
        if step > self.rect.max.y {
            self.is_inside ^= true;
        } else if step > self.rect.min.y && self.steps.pop_if(|last| *last == step).is_none() {
            self.steps.push(step);
        }
    }
}

/// Two equal steps undo each other.
fn cancel_pairs(steps: &mut Vec<f64>) {
    steps.sort_unstable_by(f64::total_cmp);
    let equals = steps.chunk_by(|left, right| left == right);
    *steps = equals.filter(|equal| equal.len() % 2 == 1).map(|equal| equal[0]).collect();
}

/// A bit for each point of the view's box that is inside.
#[multiversion(targets = "simd")]
fn test(fill: Fill, view: &View, xs: &Run, ys: &Run) -> u32 {
    let point = |at: usize| Point { x: xs[at], y: ys[at] };
    let (mut held, mut odd) = (0, if view.is_inside { u32::MAX } else { 0 });
    for &step in &view.steps {
        odd ^= bits_of(|at| step > ys[at]);
    }
    for &edge in &view.edges {
        // Each arm knows its fill, so that the loops over points have no choice to make.
        match fill {
            Fill::EvenOdd => {
                held |= bits_of(|at| fill.holds(edge, point(at)));
                odd ^= bits_of(|at| fill.is_flipped_by(edge, point(at)));
            }
            Fill::Around { .. } => held |= bits_of(|at| fill.holds(edge, point(at))),
        }
    }
    held | odd
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_box_meets_few_of_many_edges() {
        let at = |turn: f64, radius: f64| Point { x: radius * turn.cos(), y: radius * turn.sin() };
        let turn = |step: u32| f64::from(step) / 50_000.0 * std::f64::consts::TAU;
        let ring: Vec<Point> = (0..50_000).map(|step| at(turn(step), 1000.0 + (turn(step) * 40.0).sin())).collect();
        for outline in [Outline::corridor(&ring, 2.0), Outline::polygon(&[ring])] {
            for center in (0..100).flat_map(|step| [0.0, 700.0, 1000.0].map(|radius| at(turn(step * 500), radius))) {
                let mut met = 0;
                let _ = outline.walk(&Rect::at(center).grown(1.0), &mut |_| {
                    met += 1;
                    Continue(())
                });
                assert!(met < 200, "{met} at {center:?}");
            }
        }
    }
}
