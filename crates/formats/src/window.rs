//! A file's points as the documents of a collection, a window at a time.
//!
//! A point's `_id` is a prefix of 7 bytes, then its place as 5 big-endian bytes. Places count through the windows in
//! file order, and through each window in geohash order, so ids rise along the order in which the store keeps the rows,
//! where they pack into almost nothing. The prefix is a hash of the file's content and of everything else that decides
//! the order. So equal ids always name equal points, whatever the file is called.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::SystemTime;

use stipple_document::columns::{Column, Columns};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::crs::Conversion;
use crate::input::{Points, WINDOW_RECORD_BYTES_MAX, WINDOW_ROWS_MAX};
use crate::names::POSITION;
use crate::order::sorted_rows;
use crate::rows::pick;
use crate::{Bounds, Crs, Error, Frame, Problem, Scan};

/// The field that the `2d` index covers.
pub const LOCATION_FIELD: &str = "Loc";

/// To be raised by any change that gives a file's points another order or other locations.
const ORDER_VERSION: u32 = 1;
const PLACES_MAX: u64 = 1 << 40;

/// A file that a collection's frame has admitted.
pub struct Placed {
    pub(crate) scan: Scan,
    pub(crate) frame: Frame,
    pub(crate) conversion: Option<Conversion>,
}

impl Placed {
    pub fn scan(&self) -> &Scan {
        &self.scan
    }

    /// What brings the points into the collection's system, if they are in another.
    pub fn conversion(&self) -> Option<&Conversion> {
        self.conversion.as_ref()
    }

    /// Boxes of locations, by two opposite corners, that hold about equal shares of the points.
    pub fn rough_locations(&self) -> Vec<[[f64; 2]; 2]> {
        let locate = |[min, max]: [[f64; 3]; 2]| {
            let [xs, ys] = self.place(&mut [0, 1, 2].map(|axis| vec![min[axis], max[axis]])).ok()?;
            Some([[xs[0].min(xs[1]), ys[0].min(ys[1])], [xs[0].max(xs[1]), ys[0].max(ys[1])]])
        };
        self.scan.rough_boxes().into_iter().filter_map(locate).collect()
    }

    /// Converts the positions if need be, and gives their locations.
    fn place(&self, [xs, ys, zs]: &mut [Vec<f64>; 3]) -> Result<[Vec<f64>; 2], Problem> {
        if let Some(conversion) = &self.conversion {
            let reason = "it cannot be converted to the collection's system".to_owned();
            conversion.apply(xs, ys, zs).map_err(|row| Problem::Unplaceable { x: xs[row], y: ys[row], reason })?;
        }
        self.frame.locate(xs, ys)
    }

    /// Reads the whole file once, for its hash.
    pub fn windows(self) -> Result<Windows, Error> {
        let path = &self.scan.path;
        let (stamp, content_hash) = stamp(path)
            .and_then(|stamp| Ok((stamp, content_hash(path)?)))
            .map_err(|error| Problem::Io(error).of(path))?;
        let systems = [self.scan.crs(), self.frame.crs()]
            .map(|crs| crs.filter(|_| self.conversion.is_some()).map_or("", Crs::wkt));
        let recipe = format!(
            "{content_hash} {ORDER_VERSION} {WINDOW_ROWS_MAX} {WINDOW_RECORD_BYTES_MAX} {}\n{}\n{}",
            self.frame.projection().map_or("", |projection| projection.definition()),
            systems.join("\n"),
            self.scan.given_columns().unwrap_or_default().join(","),
        );
        let prefix = *xxh3_64(recipe.as_bytes()).to_be_bytes().first_chunk().expect("a hash has 8 bytes");
        Ok(Windows { placed: self, content_hash, prefix, stamp, next_place: Some(0) })
    }
}

/// An iterator over a file's windows, which ends at the first error.
pub struct Windows {
    placed: Placed,
    content_hash: u128,
    prefix: [u8; 7],
    stamp: (u64, SystemTime),
    /// None at the end.
    next_place: Option<u64>,
}

impl Windows {
    pub fn placed(&self) -> &Placed {
        &self.placed
    }

    pub fn content_hash(&self) -> u128 {
        self.content_hash
    }

    /// What the id of every point starts with.
    pub fn prefix(&self) -> [u8; 7] {
        self.prefix
    }

    fn read(&mut self, first_place: u64) -> Result<Option<Window>, Problem> {
        let points = self.placed.scan.input.next_window()?;
        if stamp(&self.placed.scan.path)? != self.stamp {
            return Err(Problem::Unsupported("it changed while it was being read".to_owned()));
        }
        let Some(points) = points else { return Ok(None) };
        let mut positions = points.positions();
        let bounds_of = |positions: &[Vec<f64>; 3]| Bounds::of(positions.each_ref().map(Vec::as_slice));
        let own_bounds = bounds_of(&positions);
        self.placed.scan.bounds = self.placed.scan.bounds.union(own_bounds);
        let locations = self.placed.place(&mut positions)?;
        let next_place = first_place + locations[0].len() as u64;
        if next_place > PLACES_MAX {
            return Err(Problem::Unsupported(format!("it holds over {PLACES_MAX} points")));
        }
        self.next_place = Some(next_place);
        Ok(Some(Window {
            bounds: if self.placed.conversion.is_some() { bounds_of(&positions) } else { own_bounds },
            converted: self.placed.conversion.is_some().then_some(positions),
            grid: self.placed.frame.grid(),
            prefix: self.prefix,
            first_place,
            points,
            locations,
        }))
    }
}

impl Iterator for Windows {
    type Item = Result<Window, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let first_place = self.next_place.take()?;
        self.read(first_place).map_err(|problem| problem.of(&self.placed.scan.path)).transpose()
    }
}

/// Consecutive points of a file.
pub struct Window {
    points: Points,
    converted: Option<[Vec<f64>; 3]>,
    locations: [Vec<f64>; 2],
    bounds: Bounds,
    grid: stipple_geo::Grid,
    prefix: [u8; 7],
    first_place: u64,
}

impl Window {
    pub fn rows(&self) -> usize {
        self.locations[0].len()
    }

    /// In the collection's system.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// Every field but `_id`, in the file's order.
    pub fn columns(self) -> Columns {
        self.take(&(0..self.rows() as u32).collect::<Vec<_>>(), Columns::default())
    }

    /// Whole documents, in the order of their geohashes and their ids.
    pub fn sorted(self) -> Columns {
        self.documents(&self.order(), self.first_place)
    }

    /// The same in tables of about one batch each, which are made as they are asked for and so take less memory.
    pub fn sorted_in_tables(self) -> impl Iterator<Item = Columns> + Send {
        let order = self.order();
        let rows_max = self.documents(&[], 0).batch_rows_max();
        let rows = order.len().div_ceil(order.len().div_ceil(rows_max));
        (0..order.len()).step_by(rows).map(move |first| {
            self.documents(&order[first..order.len().min(first + rows)], self.first_place + first as u64)
        })
    }

    fn order(&self) -> Vec<u32> {
        sorted_rows(&self.grid.geohashes(&self.locations[0], &self.locations[1]))
    }

    fn documents(&self, order: &[u32], first_place: u64) -> Columns {
        let ids = (first_place..first_place + order.len() as u64).map(|place| {
            let mut id = [0; 12];
            id[4..].copy_from_slice(&place.to_be_bytes());
            id[..7].copy_from_slice(&self.prefix);
            id
        });
        self.take(order, Columns::default().with("_id", Column::ObjectId(ids.collect())))
    }

    fn take(&self, order: &[u32], columns: Columns) -> Columns {
        let doubles = |values: &Vec<f64>| Column::Double(pick(values, order));
        let mut columns = self.points.take(order, columns);
        for (name, values) in POSITION.into_iter().zip(self.converted.iter().flatten()) {
            columns.insert(name, doubles(values));
        }
        columns.with(LOCATION_FIELD, Column::Array(self.locations.iter().map(doubles).collect()))
    }
}

/// What shows that a file has been written to.
fn stamp(path: &Path) -> std::io::Result<(u64, SystemTime)> {
    path.metadata().and_then(|found| Ok((found.len(), found.modified()?)))
}

fn content_hash(path: &Path) -> std::io::Result<u128> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = Xxh3::new();
    while let piece @ [_, ..] = file.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        file.consume(length);
    }
    Ok(hasher.digest128())
}
