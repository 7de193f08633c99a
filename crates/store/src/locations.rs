//! Where the rows of a new segment are: for putting them in geohash order, and for the boxes of its `2d` index.

use std::collections::BTreeSet;

use multiversion::multiversion;
use stipple_document::{Doc, GeoIndex, location};
use stipple_geo::{Grid, Point, Rect};

use crate::fault::Result;
use crate::format::SpatialHeader;
use crate::lane::BLOCK_ROWS;
use crate::radix::sort_rows;
use crate::shape::Location;
use crate::source::Source;
use crate::spatial::{self, RUN_ROWS, is_location};

pub(crate) struct Locations<'a> {
    index: &'a GeoIndex,
    /// The least corner of each row's box.
    mins: Vec<Point>,
    /// The greatest corner, unless no row can have more than one location.
    maxes: Option<Vec<Point>>,
}

impl<'a> Locations<'a> {
    pub fn read(source: &dyn Source, index: &'a GeoIndex) -> Result<Locations<'a>> {
        let (schema, shapes) = (source.schema(), source.shapes());
        let places: Vec<Location> = schema.shapes.iter().map(|shape| shape.location).collect();
        let pair = |place: &Location| if let Location::Columns { x, y } = *place { Some((x, y)) } else { None };
        let (mut mins, mut xs, mut ys) = (vec![Rect::EMPTY.min; shapes.len()], Vec::new(), Vec::new());
        for (x, y) in places.iter().filter_map(pair).collect::<BTreeSet<_>>() {
            let is_here: Vec<bool> = places.iter().map(|place| pair(place) == Some((x, y))).collect();
            let (across, up) = (schema.columns[x], schema.columns[y]);
            source.read_lane(across.first_lane, &mut xs)?;
            source.read_lane(up.first_lane, &mut ys)?;
            for (((min, &shape), &x), &y) in mins.iter_mut().zip(shapes).zip(&xs).zip(&ys) {
                let point = Point { x: across.encoding.to_f64(x), y: up.encoding.to_f64(y) };
                if is_here[usize::from(shape)] && is_location(point) {
                    *min = point;
                }
            }
        }
        if !places.contains(&Location::Document) {
            return Ok(Locations { index, mins, maxes: None });
        }
        let (mut maxes, mut document) = (mins.clone(), Vec::new());
        for row in (0..shapes.len()).filter(|&row| places[usize::from(shapes[row])] == Location::Document) {
            document.clear();
            source.write_document(row, &mut document)?;
            Rect { min: mins[row], max: maxes[row] } = location::bounds(Doc::trusted(&document), &index.path);
        }
        Ok(Locations { index, mins, maxes: Some(maxes) })
    }

    /// The rows in geohash order.
    pub fn order(&self) -> Vec<u32> {
        sort_rows((0..self.mins.len() as u32).collect(), &[geohash_keys(self.index.grid, &self.mins)])
    }

    /// The index of the rows in this order, and the bytes of its finer boxes.
    pub fn index(self, order: &[u32]) -> (SpatialHeader, Vec<u8>) {
        let maxes = self.maxes.as_ref().unwrap_or(&self.mins);
        // Plain comparisons are quicker than `Rect::union`, which must allow for NaN.
        let least = |known: f64, other: f64| if other < known { other } else { known };
        let greatest = |known: f64, other: f64| if other > known { other } else { known };
        let widen = |rect: Rect, &row: &u32| match (self.mins[row as usize], maxes[row as usize]) {
            (min, _) if min.x == f64::INFINITY => rect,
            (min, max) => Rect {
                min: Point { x: least(rect.min.x, min.x), y: least(rect.min.y, min.y) },
                max: Point { x: greatest(rect.max.x, max.x), y: greatest(rect.max.y, max.y) },
            },
        };
        let runs: Vec<Rect> = order.chunks(RUN_ROWS).map(|run| run.iter().fold(Rect::EMPTY, widen)).collect();
        let geohashes = order.iter().step_by(BLOCK_ROWS).map(|&row| geohash(self.index.grid, self.mins[row as usize]));
        spatial::write(self.index, &runs, geohashes.collect())
    }
}

/// Rows that have no location get the greatest.
#[inline(always)]
fn geohash(grid: Grid, min: Point) -> u64 {
    grid.geohash(min).min(u64::MAX - 1) | if min.x == f64::INFINITY { u64::MAX } else { 0 }
}

#[multiversion(targets = "simd")]
fn geohash_keys(grid: Grid, mins: &[Point]) -> Vec<i64> {
    let mut keys = vec![0; mins.len()];
    for (key, &min) in keys.iter_mut().zip(mins) {
        *key = geohash(grid, min) as i64 ^ i64::MIN;
    }
    keys
}
