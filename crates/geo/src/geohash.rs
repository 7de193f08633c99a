//! Geohashes: a point's place along a Z-shaped curve through a square, so that close hashes mean close points.

use std::ops::RangeInclusive;

use crate::{Overlap, Point, Rect};

/// A cover stops quartering its squares once more than this many lie across the shape's edge.
const PARTIAL_SQUARES_MAX: usize = 32;
/// Far more than the rounding errors of finding a point's cell and that cell's sides, as a share of the grid's reach.
const SIDE_SLACK: f64 = 32.0 * f64::EPSILON;

/// The square that a `2d` index covers, edges included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    min: f64,
    max: f64,
    cells_per_unit: f64,
}

impl Grid {
    /// `None` unless `min` is below `max`, and the distance between them and the size of a cell are fit for a double.
    pub fn new(min: f64, max: f64) -> Option<Grid> {
        let cells_per_unit = 2f64.powi(32) / (max - min);
        (min < max && cells_per_unit.is_normal()).then_some(Grid { min, max, cells_per_unit })
    }

    pub fn min(&self) -> f64 {
        self.min
    }

    pub fn max(&self) -> f64 {
        self.max
    }

    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        (self.min..=self.max).contains(&point.x) && (self.min..=self.max).contains(&point.y)
    }

    /// Interleaves 32 bits of each coordinate, `x` first. A point outside counts as on the nearest edge.
    #[inline]
    pub fn geohash(&self, point: Point) -> u64 {
        let cell = |coordinate: f64| spread(((coordinate - self.min) * self.cells_per_unit) as u32);
        cell(point.x) << 1 | cell(point.y)
    }

    /// The middle of a geohash's cell.
    pub fn middle(&self, geohash: u64) -> Point {
        let coordinate = |bits: u64| {
            let cell: u64 = (0..u32::BITS).map(|bit| (bits >> (2 * bit) & 1) << bit).sum();
            self.min + (cell as f64 + 0.5) / self.cells_per_unit
        };
        Point { x: coordinate(geohash >> 1), y: coordinate(geohash) }
    }

    pub fn geohashes(&self, xs: &[f64], ys: &[f64]) -> Vec<u64> {
        xs.iter().zip(ys).map(|(&x, &y)| self.geohash(Point { x, y })).collect()
    }

    /// Disjoint ranges, in no order, that hold the geohash of each point of a shape that lies within the grid.
    ///
    /// `overlap` judges a square, given its geohashes and a box around its points. `Inside` takes the square whole.
    pub fn cover(&self, mut overlap: impl FnMut(RangeInclusive<u64>, &Rect) -> Overlap) -> Vec<RangeInclusive<u64>> {
        let (mut whole, mut partial, mut finer) = (Vec::new(), vec![Square::ALL], Vec::new());
        while (1..=PARTIAL_SQUARES_MAX).contains(&partial.len()) && partial[0].side_bits > 0 {
            for square in partial.drain(..).flat_map(Square::quarters) {
                match overlap(square.geohashes(), &self.rect(square)) {
                    Overlap::Outside => {}
                    Overlap::Partial => finer.push(square),
                    Overlap::Inside => whole.push(square),
                }
            }
            std::mem::swap(&mut partial, &mut finer);
        }
        whole.into_iter().chain(partial).map(Square::geohashes).collect()
    }

    #[inline]
    fn rect(&self, square: Square) -> Rect {
        let slack = self.min.abs().max(self.max.abs()) * SIDE_SLACK;
        let side =
            |cell: u64, slack: f64| (self.min + cell as f64 / self.cells_per_unit + slack).clamp(self.min, self.max);
        let [left, bottom] = square.corner.map(|cell| side(cell.into(), -slack));
        let [right, top] = square.corner.map(|cell| side(u64::from(cell) + (1 << square.side_bits), slack));
        Rect { min: Point { x: left, y: bottom }, max: Point { x: right, y: top } }
    }
}

/// The cells whose geohashes differ only in their last `2 * side_bits` bits.
#[derive(Clone, Copy)]
struct Square {
    corner: [u32; 2],
    side_bits: u32,
}

impl Square {
    const ALL: Square = Square { corner: [0, 0], side_bits: u32::BITS };

    #[inline]
    fn quarters(self) -> [Square; 4] {
        let (side_bits, [x, y]) = (self.side_bits - 1, self.corner);
        [0, 1, 2, 3].map(|at| Square { corner: [x | (at / 2) << side_bits, y | (at % 2) << side_bits], side_bits })
    }

    #[inline]
    fn geohashes(self) -> RangeInclusive<u64> {
        let first = spread(self.corner[0]) << 1 | spread(self.corner[1]);
        first..=first | ((1u128 << (2 * self.side_bits)) - 1) as u64
    }
}

/// Moves bit n to bit 2n.
#[inline]
fn spread(cell: u32) -> u64 {
    let mut bits = u64::from(cell);
    bits = (bits | bits << 16) & 0x0000_FFFF_0000_FFFF;
    bits = (bits | bits << 8) & 0x00FF_00FF_00FF_00FF;
    bits = (bits | bits << 4) & 0x0F0F_0F0F_0F0F_0F0F;
    bits = (bits | bits << 2) & 0x3333_3333_3333_3333;
    (bits | bits << 1) & 0x5555_5555_5555_5555
}
