//! The demo's points, held in memory so that every answer can be checked against them.

use std::path::PathBuf;

use anstream::println;
use anyhow::{Context, Result, ensure};
use bson::oid::ObjectId;
use bson::{Document, doc};
use indicatif::HumanCount;
use stipple_client::{Column, ColumnBatch, Columns};
pub use stipple_formats::ColouredPoint as Point;
use stipple_formats::{Frame, LOCATION_FIELD, Options, Scan};

use crate::output::counted;

const GENERATOR_SEED: u64 = 1;
const BATCH_ROWS: usize = 50_000;

pub struct Cloud {
    /// In the order of the files. There is at least one.
    pub points: Vec<Point>,
    pub frame: Frame,
}

impl Cloud {
    /// The first `points_max` points of `files`. With no files, a scan is generated at `generated` and read like any.
    pub fn read(mut files: Vec<PathBuf>, generated: PathBuf, points_max: usize) -> Result<Self> {
        let source = match files.as_slice() {
            [] => "a generated scan".to_owned(),
            [file] => file.display().to_string(),
            several => format!("{} files", several.len()),
        };
        if files.is_empty() {
            stipple_bench_data::write_scan(&generated, GENERATOR_SEED, points_max)?;
            files.push(generated);
        }
        let (mut points, mut frame) = (Vec::new(), None);
        for path in &files {
            let note = |notice: &str| eprintln!("note: {}: {notice}", path.display());
            if points.len() == points_max {
                note(&format!("it is not used, as the demo stops at {} points", HumanCount(points_max as u64)));
                continue;
            }
            let scan = Scan::open(path, &Options::default())?;
            if scan.expected_points() == 0 {
                continue;
            }
            scan.notices().iter().for_each(|notice| note(notice));
            let found = Frame::of(scan.crs());
            let first = frame.get_or_insert_with(|| found.clone());
            let is_alike = found.bounds() == first.bounds();
            ensure!(is_alike, "{}: its locations are {found}, but the earlier ones are {first}", path.display());
            points.extend(scan.placed(&found, false)?.coloured_points(points_max - points.len(), note)?);
        }
        let frame = frame.context("the input holds no points")?;
        println!("Input:   {} of {source}; {LOCATION_FIELD} is {frame}", counted(points.len() as u64, "point"));
        Ok(Self { points, frame })
    }

    /// The first `count` points as documents, whose ids rise.
    pub fn batches(&self, count: usize) -> impl Iterator<Item = ColumnBatch> {
        self.points[..count].chunks(BATCH_ROWS).zip((0..).step_by(BATCH_ROWS)).map(|(points, first)| {
            let position = |axis: usize| Column::Double(points.iter().map(|point| point.position[axis]).collect());
            let colour = |channel: usize| Column::Int32(points.iter().map(|point| point.colour[channel]).collect());
            let location = |axis: usize| Column::Double(points.iter().map(|point| point.location[axis]).collect());
            let columns = Columns::default()
                .with("_id", Column::ObjectId((first..first + points.len()).map(id_of).collect()))
                .with("X", position(0))
                .with("Y", position(1))
                .with("Z", position(2))
                .with("R", colour(0))
                .with("G", colour(1))
                .with("B", colour(2))
                .with(LOCATION_FIELD, Column::Array(vec![location(0), location(1)]));
            columns.encode().expect("the batch is within the limits")
        })
    }

    /// Which of the first `count` points `document` is. It fails unless every field is as it was loaded.
    pub fn row_of(&self, document: &Document, count: usize) -> Result<usize> {
        let id = document.get_object_id("_id")?.bytes();
        let row = u64::from_be_bytes(*id.last_chunk().expect("an id has 12 bytes")) as usize;
        ensure!(row < count && *document == self.document(row), "{document} was never loaded");
        Ok(row)
    }

    pub fn document(&self, row: usize) -> Document {
        let Point { position: [x, y, z], colour: [red, green, blue], location } = self.points[row];
        let id = ObjectId::from_bytes(id_of(row));
        doc! {"_id": id, "X": x, "Y": y, "Z": z, "R": red, "G": green, "B": blue, LOCATION_FIELD: location.to_vec()}
    }
}

fn id_of(row: usize) -> [u8; 12] {
    let mut id = [0; 12];
    id[4..].copy_from_slice(&(row as u64).to_be_bytes());
    id
}

#[cfg(test)]
impl Cloud {
    /// A point at each whole number along a line, with that number as its colour.
    pub fn line(count: i32) -> Self {
        let point = |at: i32| Point { position: [at.into(), 0.0, 0.0], colour: [at; 3], location: [at.into(), 0.0] };
        Self { points: (0..count).map(point).collect(), frame: Frame::default() }
    }
}
