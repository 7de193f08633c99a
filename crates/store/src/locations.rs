//! Where the rows of a new segment are: for putting them in geohash order, and for the boxes of its geo index.
//!
//! Rows that have times as well are cut along the geohash curve into cells of several blocks, and each block of a cell
//! takes one span of time. So a block is small both in space and in time, and a query skips it for either.

use std::collections::BTreeSet;

use multiversion::multiversion;
use stipple_document::{Doc, GeoIndex, Kind, location};
use stipple_geo::{Grid, Point, Rect};

use crate::fault::Result;
use crate::format::SpatialHeader;
use crate::lane::BLOCK_ROWS;
use crate::layout::Layout;
use crate::radix::sort_rows;
use crate::shape::{ColumnId, Location};
use crate::sort::{column_keys, series_order};
use crate::source::Source;
use crate::spatial::{self, RUN_ROWS, is_location};

/// Each row gets a box once this share of them keep their locations in their documents.
const SHAPED_ONE_IN: usize = 8;

pub(crate) struct Locations<'a> {
    index: &'a GeoIndex,
    layout: &'a Layout,
    /// The dates that order the rows too, if any do.
    times: Option<ColumnId>,
    /// The centre of each row's box.
    centres: Vec<Point>,
    /// Each row's box, unless none can be more than a point.
    boxes: Option<Vec<Rect>>,
    has_row_boxes: bool,
}

impl<'a> Locations<'a> {
    pub fn read(source: &dyn Source, index: &'a GeoIndex, layout: &'a Layout) -> Result<Locations<'a>> {
        let (schema, shapes) = (source.schema(), source.shapes());
        let times = layout.time_paths().iter().find_map(|path| schema.column_at(path, Kind::Date));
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
            return Ok(Locations { index, layout, times, centres, boxes: None, has_row_boxes: false });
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
        Ok(Locations {
            index,
            layout,
            times,
            centres,
            boxes: Some(boxes),
            has_row_boxes: shaped * SHAPED_ONE_IN >= shapes.len(),
        })
    }

    /// The rows in geohash order: all of them, or if they have times, the cells and the rows of each block.
    pub fn order(&self, source: &dyn Source) -> Result<Vec<u32>> {
        let by_place = |rows| sort_rows(rows, &[geohash_keys(self.index.grid, &self.centres)]);
        let rows = (0..self.centres.len() as u32).collect();
        let Some(column) = self.times else { return Ok(by_place(rows)) };
        let times = column_keys(source, column)?;
        let mut order = by_place(match self.layout.series() {
            Some(series) => series_order(source, series)?,
            None => sort_rows(rows, &times),
        });
        for cell in order.chunks_mut(self.cell_blocks() * BLOCK_ROWS) {
            let mut timed = Vec::from_iter(cell.iter().zip(0u32..).map(|(&row, at)| (times[0][row as usize], at, row)));
            timed.sort_unstable();
            timed.chunks_mut(BLOCK_ROWS).for_each(|block| block.sort_unstable_by_key(|&(_, at, _)| at));
            cell.iter_mut().zip(timed).for_each(|(place, (.., row))| *place = row);
        }
        Ok(order)
    }

    /// There are about as many cells as each has spans of time.
    fn cell_blocks(&self) -> usize {
        self.times.map_or(1, |_| self.centres.len().div_ceil(BLOCK_ROWS).isqrt().max(1))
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
        // The blocks of a cell share one, which keeps them rising, and such a segment from being cut into tiles.
        let firsts = (0..order.len().div_ceil(BLOCK_ROWS)).map(|block| block - block % self.cell_blocks());
        let geohashes = firsts.map(|block| geohash(self.index.grid, self.centres[order[block * BLOCK_ROWS] as usize]));
        spatial::write(self.index, self.layout.time_paths(), &runs, &rows, geohashes.collect())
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
