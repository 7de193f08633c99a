//! The points of a race. A generated cloud repeats one tile side by side, so it can be of any size in bounded memory.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use stipple_formats::{ColouredPoint, Frame, Scan};

use crate::options::Options;

const TILE_POINTS_MAX: usize = 1_000_000;
const TILES_ACROSS: usize = 10;
const PLACES_MAX: usize = 40_000;
/// Even a cloud at one location needs room beside its points.
const EXTENT_MIN: f64 = 1e-3;
const DEGREE_BOUNDS: [f64; 2] = [-180.0, 180.0];
const STEPS_PER_METRE: f64 = 100.0;
const STEPS_PER_DEGREE: f64 = 1e8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Airborne,
    Terrestrial,
    Places,
}

#[derive(Clone, Copy)]
pub struct Point {
    /// Its rank in the order of the scan. Every made-up field follows from that.
    pub pulse: usize,
    pub position: [f64; 3],
    pub colour: [i32; 3],
    pub location: [f64; 2],
}

pub struct Tile {
    points: Vec<ColouredPoint>,
    /// Those of the `2d` index.
    bounds: [f64; 2],
    is_generated: bool,
    extent_metres: [f64; 2],
    /// In the units of the location.
    extent: [f64; 2],
}

impl Tile {
    pub fn read(source: Source, options: &Options, points_max: usize) -> Result<Self> {
        let file = match source {
            Source::Airborne => &options.file,
            Source::Terrestrial => &options.terrestrial,
            Source::Places => &options.places,
        };
        let (points, bounds) = match (source, file) {
            (Source::Places, Some(path)) => {
                let places = crate::places::read(path).with_context(|| path.display().to_string())?;
                (places.into_iter().take(points_max).map(place).collect(), DEGREE_BOUNDS)
            }
            (Source::Places, None) => {
                let places = stipple_bench_data::places(options.seed, points_max.min(PLACES_MAX));
                (places.map(place).collect(), DEGREE_BOUNDS)
            }
            (_, Some(path)) => read_scan(path, points_max)?,
            (_, None) => {
                // Read back from a file, a generated scan gets its longitudes and latitudes as any other does.
                let write = match source {
                    Source::Terrestrial => stipple_bench_data::write_terrestrial_scan,
                    _ => stipple_bench_data::write_scan,
                };
                let scan = tempfile::Builder::new().suffix(".las").tempfile()?;
                write(scan.path(), options.seed, points_max.min(TILE_POINTS_MAX))?;
                read_scan(scan.path(), points_max)?
            }
        };
        ensure!(!points.is_empty(), "the file holds no points");
        Ok(Self {
            extent_metres: [0, 1].map(|axis| span(points.iter().map(|point| point.position[axis]))),
            extent: [0, 1].map(|axis| span(points.iter().map(|point| point.location[axis]))),
            is_generated: file.is_none() && source != Source::Places,
            points,
            bounds,
        })
    }
}

fn span(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
}

fn read_scan(path: &Path, points_max: usize) -> Result<(Vec<ColouredPoint>, [f64; 2])> {
    let scan = Scan::open(path, &Default::default())?;
    let note = |notice: &str| eprintln!("note: {}: {notice}", path.display());
    scan.notices().iter().for_each(|notice| note(notice));
    let (frame, count) = (Frame::of(scan.crs()), scan.expected_points());
    ensure!(count > 0, "{}: it holds no points", path.display());
    if count > points_max as u64 {
        note(&format!("only the first {points_max} of its {count} points are used (see --points)"));
    }
    Ok((scan.placed(&frame, false)?.coloured_points(points_max, note)?, frame.bounds()))
}

fn place(location: [f64; 2]) -> ColouredPoint {
    ColouredPoint { position: [location[0], location[1], 0.0], colour: [0; 3], location }
}

/// Points by row, which is their order of arrival.
#[derive(Clone, Copy)]
pub struct Cloud<'a> {
    tile: &'a Tile,
    pub count: usize,
    is_shuffled: bool,
}

impl<'a> Cloud<'a> {
    /// The points of a file are not repeated, so there may be fewer than `count`.
    pub fn new(tile: &'a Tile, count: usize, is_shuffled: bool) -> Self {
        Self { tile, count: if tile.is_generated { count } else { count.min(tile.points.len()) }, is_shuffled }
    }

    /// The `min` and `max` of the `2d` index.
    pub fn bounds(self) -> [f64; 2] {
        self.tile.bounds
    }

    /// The longer side of a tile, in the units of the location.
    pub fn extent(self) -> f64 {
        self.tile.extent[0].max(self.tile.extent[1]).max(EXTENT_MIN)
    }

    /// The rows past the end of a generated cloud lie well to its north, so loading them changes no nearest search.
    pub fn row(self, row: usize) -> Point {
        self.pulse(match row < self.count {
            true if self.is_shuffled => shuffle(row, self.count),
            true => row,
            false => row + 3 * TILES_ACROSS * self.tile.points.len(),
        })
    }

    #[inline]
    pub fn pulse(self, pulse: usize) -> Point {
        let Tile { points, extent_metres, extent, .. } = self.tile;
        let tile = pulse / points.len();
        let ColouredPoint { mut position, colour, mut location } = points[pulse % points.len()];
        if tile > 0 {
            // A generated scan has positive coordinates, which the cast rounds to as many decimals as they had.
            let round = |value: f64, steps: f64| (value * steps + 0.5) as i64 as f64 / steps;
            for (axis, tiles) in [tile % TILES_ACROSS, tile / TILES_ACROSS].into_iter().enumerate() {
                position[axis] = round(position[axis] + tiles as f64 * extent_metres[axis], STEPS_PER_METRE);
                location[axis] = round(location[axis] + tiles as f64 * extent[axis], STEPS_PER_DEGREE);
            }
        }
        Point { pulse, position, colour, location }
    }

    /// A location a hair's breadth from `point`, so that it lies on no grid.
    pub fn beside(self, point: &Point, random: &mut fastrand::Rng) -> [f64; 2] {
        self.clamp(point.location.map(|at| at + (random.f64() - 0.5) * 2e-4 * self.extent()))
    }

    pub fn clamp(self, location: [f64; 2]) -> [f64; 2] {
        let [min, max] = self.bounds();
        location.map(|at| at.clamp(min, max))
    }
}

/// A permutation of `0..count`. Each step permutes the next power of two, and the walk goes on until it is in range.
pub fn shuffle(mut index: usize, count: usize) -> usize {
    let mask = count.next_power_of_two() - 1;
    loop {
        for factor in [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35] {
            index = index.wrapping_mul(factor).wrapping_add(factor) & mask;
            index ^= index >> (mask.count_ones() / 2 + 1);
        }
        if index < count {
            return index;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shuffle_gives_each_index_once() {
        for count in [1, 2, 3, 1000, 1024] {
            let mut shuffled: Vec<usize> = (0..count).map(|index| shuffle(index, count)).collect();
            assert!(count < 1000 || !shuffled.is_sorted());
            shuffled.sort_unstable();
            assert!(shuffled.into_iter().eq(0..count));
        }
    }
}
