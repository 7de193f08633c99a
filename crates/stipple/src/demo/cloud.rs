//! The demo's points, held in memory so that every answer can be checked against them.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bson::oid::ObjectId;
use bson::{Document, doc};
use indicatif::HumanCount;
use stipple_client::{Column, ColumnBatch, Columns};
use stipple_formats::{Frame, LOCATION_FIELD, Scan};

const GENERATOR_SEED: u64 = 1;
const BATCH_ROWS: usize = 50_000;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub position: [f64; 3],
    /// From 0 to 255.
    pub colour: [i32; 3],
    pub location: [f64; 2],
}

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
            let scan = Scan::open(path)?;
            if scan.point_count() == 0 {
                continue;
            }
            scan.notices().iter().for_each(|notice| note(notice));
            let (found, first) = (scan.frame(), *frame.get_or_insert(scan.frame()));
            ensure!(found == first, "{}: its locations are {found}, but the earlier ones are {first}", path.display());
            points.extend(read_file(scan, points_max - points.len(), note)?);
        }
        let frame = frame.context("the input holds no points")?;
        println!("Input:   {} points of {source}; {LOCATION_FIELD} is {frame}", HumanCount(points.len() as u64));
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

fn read_file(scan: Scan, points_max: usize, note: impl Fn(&str)) -> Result<Vec<Point>> {
    let (mut points, mut intensities) = (Vec::new(), Vec::new());
    for window in scan {
        let columns = window?.columns();
        let integers = |name| match columns.get(name) {
            Some(Column::Int32(values)) => values.as_slice(),
            _ => &[],
        };
        let Some(Column::Array(location)) = columns.get(LOCATION_FIELD) else { unreachable!("a point has a location") };
        let location = [0, 1].map(|axis| doubles(location.get(axis)));
        let position = ["X", "Y", "Z"].map(|name| doubles(columns.get(name)));
        let colour = ["Red", "Green", "Blue"].map(integers);
        intensities.extend_from_slice(integers("Intensity"));
        points.extend((0..location[0].len().min(points_max - points.len())).map(|row| Point {
            position: position.map(|values| values[row]),
            colour: colour.map(|values| values.get(row).copied().unwrap_or(0)),
            location: location.map(|values| values[row]),
        }));
        if points.len() == points_max {
            break;
        }
    }
    if points.iter().all(|point| point.colour == [0; 3]) {
        note("it has no colour, so its intensity is used as a grey");
        paint_grey(&mut points, &intensities);
    } else {
        narrow_colours(&mut points);
    }
    Ok(points)
}

fn doubles(column: Option<&Column>) -> &[f64] {
    let Some(Column::Double(values)) = column else { unreachable!("a coordinate is a double") };
    values
}

/// LAS asks for 16-bit colour, but many files hold 8-bit values, and only the values tell which.
fn narrow_colours(points: &mut [Point]) {
    if points.iter().flat_map(|point| point.colour).any(|channel| channel > 255) {
        points.iter_mut().for_each(|point| point.colour = point.colour.map(|channel| channel >> 8));
    }
}

fn paint_grey(points: &mut [Point], intensities: &[i32]) {
    let brightest = intensities.iter().copied().fold(1, i32::max);
    points.iter_mut().zip(intensities).for_each(|(point, intensity)| point.colour = [intensity * 255 / brightest; 3]);
}

#[cfg(test)]
impl Cloud {
    /// A point at each whole number along a line, with that number as its colour.
    pub fn line(count: i32) -> Self {
        let point = |at: i32| Point { position: [at.into(), 0.0, 0.0], colour: [at; 3], location: [at.into(), 0.0] };
        Self { points: (0..count).map(point).collect(), frame: Frame::Planar }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_end_up_between_0_and_255() {
        let last_red = |count, repaint: &dyn Fn(&mut [Point])| {
            let mut points = Cloud::line(count).points;
            repaint(&mut points);
            points.last().unwrap().colour[0]
        };
        assert_eq!(last_red(256, &narrow_colours), 255);
        assert_eq!(last_red(65_536, &narrow_colours), 255);
        assert_eq!(last_red(2, &|points| paint_grey(points, &[4000, 2000])), 127);
        assert_eq!(last_red(2, &|points| paint_grey(points, &[0, 0])), 0);
    }
}
