//! What a server is loaded with, and the messages that load and change it.

use std::ops::Range;

use bson::{Document, doc};

use crate::cloud::{Cloud, Point, Source, shuffle};
use crate::concern::Concern;
use crate::fields::{Field, Layout, id_of};
use crate::wire::{message, message_with_documents};

pub const BATCH_ROWS: usize = 10_000;
/// Only every fourth point ever moves, so that an answer during moves can still be checked against the rest.
const MOVER_STRIDE: usize = 4;

#[derive(Clone, Copy)]
pub struct Data {
    pub source: Source,
    pub layout: Layout,
    /// In each collection. Otherwise as many as the command line says.
    pub points: Option<usize>,
    pub collections: usize,
    pub is_sharded: bool,
    pub is_shuffled: bool,
    /// The fields that follow the location in the `2d` index.
    pub beside_location: &'static [Field],
    /// A secondary index that is in place before the load.
    pub index: &'static [Field],
    pub moment: Moment,
    /// Whether each batch is made as it is sent, not beforehand.
    pub is_streamed: bool,
}

/// When the queries run.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Settled,
    RightAfterLoad,
    DuringMoves,
}

impl Data {
    pub const SCAN: Data = Data {
        source: Source::Airborne,
        layout: Layout::Plain,
        points: None,
        collections: 1,
        is_sharded: true,
        is_shuffled: false,
        beside_location: &[],
        index: &[],
        moment: Moment::Settled,
        is_streamed: false,
    };
}

/// [`Data`] with its points at hand. The collections share the rows evenly, in order.
#[derive(Clone, Copy)]
pub struct Dataset<'a> {
    pub data: Data,
    pub cloud: Cloud<'a>,
    pub database: &'a str,
    pub concern: Concern,
}

impl Dataset<'_> {
    pub fn collection(&self, collection: usize) -> String {
        if self.data.collections == 1 { "points".to_owned() } else { format!("points_{collection}") }
    }

    pub fn rows(&self, collection: usize) -> Range<usize> {
        let border = |collection| collection * self.cloud.count / self.data.collections;
        border(collection)..border(collection + 1)
    }

    /// A collection's points, in no set order.
    pub fn points(&self, collection: usize) -> impl Iterator<Item = Point> {
        assert!(self.data.collections == 1 || !self.data.is_shuffled, "shuffled rows would cross collections");
        self.rows(collection).map(|pulse| self.cloud.pulse(pulse))
    }

    pub fn path(&self, field: Field) -> &'static str {
        self.data.layout.path(field)
    }

    /// Makes the collection too. The index is named after its first field.
    pub fn create_index(&self, collection: usize, fields: &[Field]) -> Vec<u8> {
        let kind = |field| if field == Field::Location { "2d".into() } else { 1.into() };
        let key: Document = fields.iter().map(|&field| (self.path(field).to_owned(), kind(field))).collect();
        let mut index = doc! {"key": key, "name": self.path(fields[0])};
        if fields[0] == Field::Location {
            let [min, max] = self.cloud.bounds();
            index.extend(doc! {"min": min, "max": max});
        }
        message(self.database, doc! {"createIndexes": self.collection(collection), "indexes": [index]})
    }

    /// The rows of each message of the load, with their collection.
    pub fn batches(&self) -> Vec<(usize, Range<usize>)> {
        let batches = (0..self.data.collections).flat_map(|collection| {
            let rows = self.rows(collection);
            rows.clone().step_by(BATCH_ROWS).map(move |start| (collection, start..rows.end.min(start + BATCH_ROWS)))
        });
        batches.collect()
    }

    pub fn insert(&self, collection: usize, rows: Range<usize>) -> Vec<u8> {
        let points: Vec<Point> = rows.clone().map(|row| self.cloud.row(row)).collect();
        self.insert_points(collection, rows.start, &points)
    }

    /// A new point somewhere in the cloud.
    pub fn insert_one(&self, serial: usize) -> Vec<u8> {
        let row = self.cloud.count + serial;
        let model = self.cloud.row(shuffle(serial % self.cloud.count, self.cloud.count));
        self.insert_points(0, row, &[Point { location: self.destination(row), ..model }])
    }

    fn insert_points(&self, collection: usize, first_row: usize, points: &[Point]) -> Vec<u8> {
        let concern = self.concern.document();
        let insert = doc! {"insert": self.collection(collection), "ordered": false, "writeConcern": concern};
        message_with_documents(self.database, insert, |out| {
            for (row, point) in (first_row..).zip(points) {
                let start = out.len();
                self.data.layout.append(row, point, out);
                if row == first_row {
                    out.reserve((out.len() - start) * points.len());
                }
            }
        })
    }

    pub fn movers(&self) -> usize {
        self.cloud.count.div_ceil(MOVER_STRIDE)
    }

    pub fn is_mover(&self, point: &Point) -> bool {
        point.pulse.is_multiple_of(MOVER_STRIDE)
    }

    /// The row that a move concerns. Every mover takes its turn, in random order.
    pub fn mover(&self, serial: usize) -> usize {
        shuffle(serial % self.movers(), self.movers()) * MOVER_STRIDE
    }

    /// Where a mover goes: beside some other point.
    pub fn destination(&self, row: usize) -> [f64; 2] {
        let mut random = fastrand::Rng::with_seed(row as u64);
        self.cloud.beside(&self.cloud.row(random.usize(..self.cloud.count)), &mut random)
    }

    /// Once all the movers have left, they come home again.
    pub fn move_one(&self, serial: usize) -> Vec<u8> {
        let (row, lap) = (self.mover(serial), serial / self.movers());
        let to = if lap.is_multiple_of(2) { self.destination(row) } else { self.cloud.row(row).location };
        let update = doc! {"q": {"_id": id_of(row)}, "u": {"$set": {self.path(Field::Location): to.to_vec()}}};
        let concern = self.concern.document();
        message(self.database, doc! {"update": self.collection(0), "updates": [update], "writeConcern": concern})
    }
}
