//! A shapefile in WGS 84 and UTF-8, as five files or as one archive. The shapes are written here because the `shapefile`
//! crate cannot write a record without one.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use stipple_document::Doc;
use stipple_geo::{Point, Rect};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::flat::Flat;
use super::{PlaceWriter, Splitter, buffered, refusal, table};
use crate::places::geometry::{Geometry, Path, Position};
use crate::places::rings;

pub const SHAPEFILE_ENDINGS: [&str; 5] = ["shp", "shx", "dbf", "prj", "cpg"];
const HEADER_BYTES: u64 = 100;
const FILE_CODE: i32 = 9994;
const VERSION: i32 = 1000;
/// Most programs read no more.
pub(super) const FILE_BYTES_MAX: u64 = i32::MAX as u64;
const WGS84: &str = concat!(
    r#"GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],"#,
    r#"PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]"#
);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Null = 0,
    Point = 1,
    Line = 3,
    Polygon = 5,
    MultiPoint = 8,
}

/// The files are those of [`SHAPEFILE_ENDINGS`].
pub fn shapefile_writer(files: [File; 5], geometry_field: Option<&str>) -> io::Result<Box<dyn PlaceWriter>> {
    let [shapes, offsets, table, mut system, mut encoding] = files;
    system.write_all(WGS84.as_bytes())?;
    encoding.write_all(b"UTF-8")?;
    let [mut shapes, mut offsets] = [shapes, offsets].map(buffered);
    shapes.write_all(&[0; HEADER_BYTES as usize])?;
    offsets.write_all(&[0; HEADER_BYTES as usize])?;
    let (splitter, fields) = (Splitter::new(geometry_field), Flat::new());
    let (kind, bounds, bytes) = (Kind::Null, Rect::EMPTY, HEADER_BYTES);
    Ok(Box::new(ShapeWriter { shapes, offsets, table, splitter, fields, kind, bounds, bytes }))
}

struct ShapeWriter {
    shapes: BufWriter<File>,
    offsets: BufWriter<File>,
    table: File,
    splitter: Splitter,
    fields: Flat,
    kind: Kind,
    bounds: Rect,
    bytes: u64,
}

impl PlaceWriter for ShapeWriter {
    fn write(&mut self, document: Doc) -> io::Result<()> {
        let (geometry, fields) = self.splitter.split(document);
        let (kind, parts) = geometry.map_or(Ok((Kind::Null, Vec::new())), parts)?;
        if self.kind == Kind::Null {
            self.kind = kind;
        } else if kind != self.kind && kind != Kind::Null {
            return Err(refusal(format!(
                "a shapefile holds one kind of shape, but there are both {:?} and {kind:?}; \
                 choose one with --filter, or export GeoJSON",
                self.kind
            )));
        }
        let positions = || parts.iter().flatten();
        if positions().any(|position| position.z.is_some()) {
            self.splitter.notes.insert("heights are left out; GeoJSON keeps them".to_owned());
        }
        let bounds = positions().fold(Rect::EMPTY, |rect, &Position { x, y, .. }| rect.union(Rect::at(Point { x, y })));
        let mut record = (kind as i32).to_le_bytes().to_vec();
        if !matches!(kind, Kind::Null | Kind::Point) {
            record.extend(corners(bounds));
            let counts = [parts.len(), positions().count()];
            let starts = parts.iter().scan(0, |start, part| Some(std::mem::replace(start, *start + part.len())));
            let numbers: Vec<usize> =
                if kind == Kind::MultiPoint { vec![counts[1]] } else { counts.into_iter().chain(starts).collect() };
            record.extend(numbers.into_iter().flat_map(|number| (number as i32).to_le_bytes()));
        }
        record.extend(positions().flat_map(|position| [position.x, position.y]).flat_map(f64::to_le_bytes));
        self.fields.push(Doc::trusted(&fields))?;
        self.offsets.write_all([words(self.bytes), words(record.len() as u64)].as_flattened())?;
        self.shapes.write_all([(self.fields.rows as i32).to_be_bytes(), words(record.len() as u64)].as_flattened())?;
        self.shapes.write_all(&record)?;
        (self.bounds, self.bytes) = (self.bounds.union(bounds), self.bytes + 8 + record.len() as u64);
        if self.bytes > FILE_BYTES_MAX { Err(too_large()) } else { Ok(()) }
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<String>> {
        let ShapeWriter { shapes, offsets, table, mut splitter, fields, kind, bounds, bytes } = *self;
        for (mut file, bytes) in [(shapes, bytes), (offsets, HEADER_BYTES + 8 * fields.rows)] {
            file.rewind()?;
            file.write_all(
                [FILE_CODE.to_be_bytes(), [0; 4], [0; 4], [0; 4], [0; 4], [0; 4], words(bytes)].as_flattened(),
            )?;
            file.write_all([VERSION, kind as i32].map(i32::to_le_bytes).as_flattened())?;
            file.write_all(&if kind == Kind::Null { [0; 32].to_vec() } else { corners(bounds).collect() })?;
            file.flush()?;
        }
        table::write(fields, buffered(table), &mut splitter.notes)?;
        Ok(splitter.notes.into_iter().collect())
    }
}

pub(super) fn too_large() -> io::Error {
    refusal("a shapefile holds at most 2 GB in each of its files; export GeoJSON, or less with --filter".to_owned())
}

/// The format counts in 16 bits.
fn words(bytes: u64) -> [u8; 4] {
    ((bytes / 2) as i32).to_be_bytes()
}

fn corners(Rect { min, max }: Rect) -> impl Iterator<Item = u8> {
    [min.x, min.y, max.x, max.y].into_iter().flat_map(f64::to_le_bytes)
}

fn parts(mut geometry: Geometry) -> io::Result<(Kind, Vec<Path>)> {
    let rings = |polygons: Vec<Vec<Path>>| {
        let oriented = polygons.into_iter().flat_map(|mut polygon| {
            rings::orient(&mut polygon, true);
            polygon
        });
        (Kind::Polygon, oriented.collect())
    };
    if geometry.is_empty() {
        return Ok((Kind::Null, Vec::new()));
    }
    Ok(match geometry {
        Geometry::Point(position) => (Kind::Point, vec![vec![position]]),
        Geometry::MultiPoint(positions) => (Kind::MultiPoint, vec![positions]),
        Geometry::LineString(line) => (Kind::Line, vec![line]),
        Geometry::MultiLineString(lines) => (Kind::Line, lines),
        Geometry::Polygon(polygon) => rings(vec![polygon]),
        Geometry::MultiPolygon(polygons) => rings(polygons),
        Geometry::Collection(_) => {
            return Err(refusal("a shapefile cannot hold a GeometryCollection; export GeoJSON".to_owned()));
        }
    })
}

/// The members of the archive are named `stem` and each of [`SHAPEFILE_ENDINGS`].
pub fn zip_writer(file: File, stem: String, geometry_field: Option<&str>) -> io::Result<Box<dyn PlaceWriter>> {
    let members: Vec<File> = SHAPEFILE_ENDINGS.iter().map(|_| tempfile::tempfile()).collect::<io::Result<_>>()?;
    let handles: Vec<File> = members.iter().map(File::try_clone).collect::<io::Result<_>>()?;
    let inner = shapefile_writer(handles.try_into().expect("there is one for each ending"), geometry_field)?;
    Ok(Box::new(Zipped { file, stem, members, inner }))
}

struct Zipped {
    file: File,
    stem: String,
    members: Vec<File>,
    inner: Box<dyn PlaceWriter>,
}

impl PlaceWriter for Zipped {
    fn write(&mut self, document: Doc) -> io::Result<()> {
        self.inner.write(document)
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<String>> {
        let (notes, mut archive) = (self.inner.finish()?, ZipWriter::new(buffered(self.file)));
        for (mut member, ending) in self.members.into_iter().zip(SHAPEFILE_ENDINGS) {
            archive.start_file(format!("{}.{ending}", self.stem), SimpleFileOptions::default())?;
            member.rewind()?;
            io::copy(&mut member, &mut archive)?;
        }
        archive.finish()?.flush()?;
        Ok(notes)
    }
}
