//! The plane, cut into boxes that hold like shares of a sample.
//!
//! A shape goes to every cell that its box meets, so two shapes may come together in several. Only the cell that holds
//! the lower left corner of what their boxes share reports them, and both are sure to be there.

use std::ops::Range;

use stipple_geo::{Point, Rect};

use crate::tree::wider_axis;

pub struct Cells {
    /// The axis and the coordinate of each cut, under the number of the first cell above it.
    cuts: Vec<(usize, f64)>,
    /// A cell has its lower sides, and lacks its upper ones.
    sides: Vec<[[f64; 2]; 2]>,
}

impl Cells {
    /// At least one cell, and no more than the sample has points.
    pub fn new(sample: &mut [[f64; 2]], count: usize) -> Cells {
        let count = count.min(sample.len()).max(1);
        let everywhere = [[f64::NEG_INFINITY; 2], [f64::INFINITY; 2]];
        let mut cells = Cells { cuts: vec![(0, 0.0); count], sides: vec![everywhere; count] };
        cells.cut(sample, 0..count);
        cells
    }

    fn cut(&mut self, sample: &mut [[f64; 2]], cells: Range<usize>) {
        if cells.len() > 1 {
            let (middle, axis) = (cells.start.midpoint(cells.end), wider_axis(sample.iter().copied()));
            let rank = sample.len() * (middle - cells.start) / cells.len();
            let at = sample.select_nth_unstable_by(rank, |left, right| left[axis].total_cmp(&right[axis])).1[axis];
            self.cuts[middle] = (axis, at);
            self.sides[cells.start..middle].iter_mut().for_each(|[_, upper]| upper[axis] = at);
            self.sides[middle..cells.end].iter_mut().for_each(|[lower, _]| lower[axis] = at);
            let (lower, upper) = sample.split_at_mut(rank);
            self.cut(lower, cells.start..middle);
            self.cut(upper, middle..cells.end);
        }
    }

    pub fn count(&self) -> usize {
        self.sides.len()
    }

    /// A cell with all its sides, which may be infinite.
    pub fn bounds(&self, cell: usize) -> Rect {
        let [min, max] = self.sides[cell].map(|[x, y]| Point { x, y });
        Rect { min, max }
    }

    /// Visits the cells that the box meets.
    pub fn visit<E>(&self, rect: &Rect, mut visit: impl FnMut(usize) -> Result<(), E>) -> Result<(), E> {
        self.visit_among(0..self.count(), &[[rect.min.x, rect.min.y], [rect.max.x, rect.max.y]], &mut visit)
    }

    fn visit_among<E>(
        &self,
        cells: Range<usize>,
        corners @ [lower, upper]: &[[f64; 2]; 2],
        visit: &mut impl FnMut(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        if cells.len() == 1 {
            return visit(cells.start);
        }
        let middle = cells.start.midpoint(cells.end);
        let (axis, at) = self.cuts[middle];
        if lower[axis] < at {
            self.visit_among(cells.start..middle, corners, visit)?;
        }
        if upper[axis] >= at { self.visit_among(middle..cells.end, corners, visit) } else { Ok(()) }
    }

    /// Whether this is the one cell that reports a pair whose boxes meet.
    #[inline]
    pub fn reports(&self, cell: usize, one: &Rect, other: &Rect) -> bool {
        let ([lower, upper], corner) = (self.sides[cell], [one.min.x.max(other.min.x), one.min.y.max(other.min.y)]);
        (0..2).all(|axis| (lower[axis]..upper[axis]).contains(&corner[axis]))
    }
}
