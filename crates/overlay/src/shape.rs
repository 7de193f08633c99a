//! Any number of points, or of lines, or of polygons, as one list of edges.

use std::ops::Range;
use std::sync::OnceLock;

use stipple_geo::{Point, Rect};

use crate::edge::{Edge, Spoke, is_clockwise};
use crate::{BoxTree, Flaw};

/// So few edges are quicker to go through than a tree.
pub(crate) const LISTED_EDGES_MAX: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dimension {
    #[default]
    Points,
    Lines,
    Polygons,
}

/// It can be filled again and again without allocating. Polygons must pass [`Shape::check`] before any other use.
#[derive(Clone, Debug)]
pub struct Shape {
    pub(crate) dimension: Dimension,
    /// A polygon has its inside on the left of each. Only those of points have no length.
    pub(crate) edges: Vec<Edge>,
    /// A polygon's holes follow its shell.
    pub(crate) chains: Vec<Chain>,
    pub(crate) bounds: Rect,
    /// Whether any two of its rings touch.
    pub(crate) has_touches: bool,
    tree: OnceLock<Box<BoxTree>>,
}

/// A point, a line or a ring.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chain {
    pub start: u32,
    pub end: u32,
    pub is_hole: bool,
}

/// Where a point lies to a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Inside,
    OnEdge,
    Outside,
}

impl Chain {
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The edge after this one, around a ring.
    #[inline]
    pub fn after(&self, edge: usize) -> usize {
        if edge + 1 == self.end as usize { self.start as usize } else { edge + 1 }
    }
}

impl Default for Shape {
    fn default() -> Shape {
        let (dimension, edges, chains, has_touches, tree) = Default::default();
        Shape { dimension, edges, chains, bounds: Rect::EMPTY, has_touches, tree }
    }
}

impl Shape {
    /// Empties it, to take parts of this kind.
    #[inline]
    pub fn reset(&mut self, dimension: Dimension) {
        self.edges.clear();
        self.chains.clear();
        (self.dimension, self.bounds, self.has_touches, self.tree) = (dimension, Rect::EMPTY, false, OnceLock::new());
    }

    #[inline]
    pub fn add_point(&mut self, point: Point) {
        let point = without_negative_zero(point);
        self.edges.push(Edge { from: point, to: point });
        self.end_chain(false);
    }

    /// After a flaw, here or in a ring, the shape is fit only to be reset.
    pub fn add_line(&mut self, points: &[Point]) -> Result<(), Flaw> {
        if self.add_edges(points.iter().copied()).is_empty() {
            return Err(Flaw::ShortLine);
        }
        self.end_chain(false);
        Ok(())
    }

    /// The ring ends with its first point, and may run either way. A hole belongs to the latest ring that is none.
    pub fn add_ring(&mut self, points: &[Point], is_hole: bool) -> Result<(), Flaw> {
        if let Some(&first) = points.first().filter(|&first| Some(first) != points.last()) {
            return Err(Flaw::Open(first));
        }
        let edges = self.add_edges(points.iter().copied());
        if edges.len() < 3 {
            return Err(Flaw::ShortRing);
        } else if is_clockwise(edges.len(), |at| edges[at].from) != is_hole {
            edges.reverse();
            edges.iter_mut().for_each(|edge| *edge = Edge { from: edge.to, to: edge.from });
        }
        self.end_chain(is_hole);
        Ok(())
    }

    /// Adds a ring that runs the right way, and does not repeat its first point.
    pub(crate) fn add_sound_ring(&mut self, points: impl Iterator<Item = Point> + Clone, is_hole: bool) {
        self.add_edges(points.clone().chain(points.take(1)));
        self.end_chain(is_hole);
    }

    /// Joins the points in turn, passing over repeats.
    fn add_edges(&mut self, points: impl Iterator<Item = Point>) -> &mut [Edge] {
        let (start, mut last) = (self.edges.len(), None);
        for to in points.map(without_negative_zero) {
            if let Some(from) = last.replace(to).filter(|&from| from != to) {
                self.edges.push(Edge { from, to });
            }
        }
        &mut self.edges[start..]
    }

    /// Makes a chain of the edges since the last.
    #[inline]
    pub(crate) fn end_chain(&mut self, is_hole: bool) {
        let chain =
            Chain { start: self.chains.last().map_or(0, |last| last.end), end: self.edges.len() as u32, is_hole };
        self.bounds = self.edges[chain.range()].iter().map(Edge::bounds).fold(self.bounds, Rect::union);
        self.chains.push(chain);
    }

    pub fn dimension(&self) -> Dimension {
        self.dimension
    }

    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    #[inline]
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// Each point, line or ring, and whether it is a hole. Shells run counterclockwise, and rings end where they start.
    pub fn paths(&self) -> impl Iterator<Item = (impl Iterator<Item = Point>, bool)> {
        self.chains.iter().map(|chain| {
            let edges = &self.edges[chain.range()];
            let first = (self.dimension != Dimension::Points).then_some(edges[0].from);
            (first.into_iter().chain(edges.iter().map(|edge| edge.to)), chain.is_hole)
        })
    }

    /// The first vertex of each chain.
    #[inline]
    pub(crate) fn starts(&self) -> impl Iterator<Item = Point> {
        self.chains.iter().map(|chain| self.edges[chain.start as usize].from)
    }

    #[inline]
    pub(crate) fn chain_of(&self, edge: usize) -> usize {
        self.chains.partition_point(|chain| chain.end as usize <= edge)
    }

    /// Visits the edges whose boxes meet the window, in no order, until `visit` returns true. Says whether it did.
    #[inline]
    pub(crate) fn any_edge(&self, window: Rect, visit: impl FnMut(usize, &Edge) -> bool) -> bool {
        self.any_edge_where(|rect| window.intersects(rect), visit)
    }

    #[inline]
    pub(crate) fn any_edge_where(
        &self,
        meets: impl Fn(&Rect) -> bool,
        mut visit: impl FnMut(usize, &Edge) -> bool,
    ) -> bool {
        if self.edges.len() <= LISTED_EDGES_MAX {
            return self.edges.iter().enumerate().any(|(at, edge)| meets(&edge.bounds()) && visit(at, edge));
        }
        let tree = self.tree.get_or_init(|| BoxTree::new(&Vec::from_iter(self.edges.iter().map(Edge::bounds))).into());
        tree.any(meets, |at| visit(at, &self.edges[at]))
    }

    /// Visits all of them.
    #[inline]
    pub(crate) fn each_edge(&self, window: Rect, mut visit: impl FnMut(usize, &Edge)) {
        self.any_edge(window, |at, edge| {
            visit(at, edge);
            false
        });
    }

    /// Only polygons have an inside.
    #[inline]
    pub(crate) fn locate(&self, point: Point) -> Place {
        let mut is_odd = false;
        let is_on_edge = match self.dimension {
            _ if !self.bounds.contains(point) => false,
            Dimension::Polygons => {
                self.any_edge(ray(point), |_, edge| edge.crosses_ray(point).map(|crosses| is_odd ^= crosses).is_none())
            }
            _ => self.any_edge(Rect::at(point), |_, edge| edge.holds(point)),
        };
        match (is_on_edge, is_odd) {
            (true, _) => Place::OnEdge,
            (_, true) => Place::Inside,
            _ => Place::Outside,
        }
    }

    /// The pieces of these edges that meet at a point.
    pub(crate) fn spokes(&self, hub: Point, among: Range<usize>) -> Vec<Spoke> {
        let mut spokes = Vec::new();
        self.each_edge(Rect::at(hub), |at, edge| {
            if among.contains(&at) && edge.holds(hub) {
                spokes.extend(edge.spokes(hub));
            }
        });
        spokes
    }
}

/// From the point to the right.
#[inline]
pub(crate) fn ray(point: Point) -> Rect {
    Rect { min: point, max: Point { x: f64::INFINITY, ..point } }
}

#[inline]
fn without_negative_zero(Point { x, y }: Point) -> Point {
    Point { x: x + 0.0, y: y + 0.0 }
}
