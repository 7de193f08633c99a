//! Where the rows of a new segment are: for putting them in geohash order, and for the boxes of its geo index.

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

/// Each row gets a box once this share of them keep their locations in their documents.
const SHAPED_ONE_IN: usize = 8;

pub(crate) struct Locations<'a> {
    index: &'a GeoIndex,
    /// The centre of each row's box.
    centres: Vec<Point>,
    /// Each row's box, unless none can be more than a point.
    boxes: Option<Vec<Rect>>,
    has_row_boxes: bool,
}

impl<'a> Locations<'a> {
    pub fn read(source: &dyn Source, index: &'a GeoIndex) -> Result<Locations<'a>> {
        let (schema, shapes) = (source.schema(), source.shapes());
        let places: Vec<Location> = schema.shapes.iter().map(|shape| shape.location).collect();
        let pair = |place: &Location| if let Location::Columns { x, y, .. } = *place { Some((x, y)) } else { None };
        let (mut centres, mut xs, mut ys) = (vec![NOWHERE; shapes.len()], Vec::new(), Vec::new());
        for (x, y) in places.iter().filter_map(pair).collect::<BTreeSet<_>>() {
            let is_here: Vec<bool> = places.iter().map(|place| pair(place) == Some((x, y))).collect();
            let (across, up) = (schema.columns[x], schema.columns[y]);
            source.read_lane(across.first_lane, &mut xs)?;
            source.read_lane(up.first_lane, &mut ys)?;
            for (((centre, &shape), &x), &y) in centres.iter_mut().zip(shapes).zip(&xs).zip(&ys) {
                let point = Point { x: across.encoding.to_f64(x), y: up.encoding.to_f64(y) };
                if is_here[usize::from(shape)] && is_location(point) {
                    *centre = point;
                }
            }
        }
        if !places.contains(&Location::Document) {
            return Ok(Locations { index, centres, boxes: None, has_row_boxes: false });
        }
        let (mut boxes, mut document, mut shaped) = (Vec::from_iter(centres.iter().map(box_at)), Vec::new(), 0);
        for row in (0..shapes.len()).filter(|&row| places[usize::from(shapes[row])] == Location::Document) {
            document.clear();
            source.write_document(row, &mut document)?;
            let rect @ Rect { min, max } = location::bounds(Doc::trusted(&document), &index.path);
            if !rect.is_empty() {
                (boxes[row], centres[row]) = (rect, Point { x: min.x.midpoint(max.x), y: min.y.midpoint(max.y) });
                shaped += 1;
            }
        }
        Ok(Locations { index, centres, boxes: Some(boxes), has_row_boxes: shaped * SHAPED_ONE_IN >= shapes.len() })
    }

    /// The rows in geohash order.
    pub fn order(&self) -> Vec<u32> {
        sort_rows((0..self.centres.len() as u32).collect(), &[geohash_keys(self.index.grid, &self.centres)])
    }

    /// The index of the rows in this order, and the bytes of its finer boxes.
    pub fn index(self, order: &[u32]) -> (SpatialHeader, Vec<u8>) {
        let box_of = |&row: &u32| match &self.boxes {
            Some(boxes) => boxes[row as usize],
            None => box_at(&self.centres[row as usize]),
        };
        // Plain comparisons are quicker than `Rect::union`, which must allow for NaN.
        let least = |known: f64, other: f64| if other < known { other } else { known };
        let greatest = |known: f64, other: f64| if other > known { other } else { known };
        let widen = |rect: Rect, Rect { min, max }| Rect {
            min: Point { x: least(rect.min.x, min.x), y: least(rect.min.y, min.y) },
            max: Point { x: greatest(rect.max.x, max.x), y: greatest(rect.max.y, max.y) },
        };
        let runs = Vec::from_iter(order.chunks(RUN_ROWS).map(|run| run.iter().map(box_of).fold(Rect::EMPTY, widen)));
        let rows = if self.has_row_boxes { order.iter().map(box_of).collect() } else { Vec::new() };
        let firsts = order.iter().step_by(BLOCK_ROWS).map(|&row| self.centres[row as usize]);
        spatial::write(self.index, &runs, &rows, firsts.map(|centre| geohash(self.index.grid, centre)).collect())
    }
}

/// The centre of a row that has no location.
const NOWHERE: Point = Rect::EMPTY.min;

#[inline(always)]
fn box_at(centre: &Point) -> Rect {
    if centre.x == NOWHERE.x { Rect::EMPTY } else { Rect::at(*centre) }
}

/// Rows that have no location get the greatest.
#[inline(always)]
fn geohash(grid: Grid, centre: Point) -> u64 {
    grid.geohash(centre).min(u64::MAX - 1) | if centre.x == NOWHERE.x { u64::MAX } else { 0 }
}

#[multiversion(targets = "simd")]
fn geohash_keys(grid: Grid, centres: &[Point]) -> Vec<i64> {
    let mut keys = vec![0; centres.len()];
    for (key, &centre) in keys.iter_mut().zip(centres) {
        *key = geohash(grid, centre) as i64 ^ i64::MIN;
    }
    keys
}
