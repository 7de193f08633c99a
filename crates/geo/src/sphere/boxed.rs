//! Many shapes, of which those near a place are found without trying the others.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, Envelope, RTree};

use super::cell::CELL_RADIANS_MAX;
use super::vector::Vector;

/// Up to this many shapes are simply all tried.
const TRIED_MAX: usize = 4;

/// A box in space.
pub(super) type Extent = AABB<[f64; 3]>;

/// All that lies within so many radians of the place.
pub(super) fn around(place: Vector, radians: f64) -> Extent {
    AABB::from_corners(place.0.map(|at| at - radians), place.0.map(|at| at + radians))
}

/// All that edges between these vertices can pass or enclose on their smaller side, and the cells that this meets.
pub(super) fn extent(vertices: &[Vector]) -> Extent {
    let tight = AABB::from_points(vertices.iter().map(|vertex| &vertex.0));
    // The sphere rises above the vertices' hull by less than the square of their reach.
    let reach_square = (Vector(tight.upper()) - Vector(tight.lower())).square() / 4.0;
    let margin = if reach_square < 1.0 { reach_square + 2.0 * CELL_RADIANS_MAX } else { 2.0 };
    around(Vector(tight.lower()), margin).merged(&around(Vector(tight.upper()), margin))
}

#[derive(Clone, Debug)]
pub(super) struct Boxed<T> {
    pub all: Vec<T>,
    tree: Option<RTree<GeomWithData<Rectangle<[f64; 3]>, usize>>>,
}

impl<T> Boxed<T> {
    pub fn new(all: Vec<T>, extent: impl Fn(&T) -> Extent) -> Boxed<T> {
        let boxes = all.iter().enumerate().map(|(at, shape)| GeomWithData::new(extent(shape).into(), at));
        Boxed { tree: (all.len() > TRIED_MAX).then(|| RTree::bulk_load(boxes.collect())), all }
    }

    /// Tries at least the shapes that reach into the extent, until `test` holds.
    #[inline]
    pub fn any(&self, extent: impl FnOnce() -> Extent, mut test: impl FnMut(&T) -> bool) -> bool {
        match &self.tree {
            Some(tree) => tree.locate_in_envelope_intersecting(extent()).any(|found| test(&self.all[found.data])),
            None => self.all.iter().any(test),
        }
    }
}

impl<T: PartialEq> PartialEq for Boxed<T> {
    fn eq(&self, other: &Boxed<T>) -> bool {
        self.all == other.all
    }
}
