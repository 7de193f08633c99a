//! Geohashes: a point's place along a Z-shaped curve through a square, so that close hashes mean close points.

use crate::Point;

/// The square that a `2d` index covers, edges included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    min: f64,
    max: f64,
    cells_per_unit: f64,
}

impl Grid {
    /// `None` unless `min` is below `max` and the distance between them is finite.
    pub fn new(min: f64, max: f64) -> Option<Grid> {
        (min < max && (max - min).is_finite()).then(|| Grid { min, max, cells_per_unit: 2f64.powi(32) / (max - min) })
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
