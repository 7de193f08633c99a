//! A shapefile: the shapes of its `.shp`, each with a record of its `.dbf`.

mod table;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use bson::{Document, doc};
use shapefile::header::Header;
use shapefile::{Point, PointM, PointZ, PolygonRing, Shape, ShapeReader};
use stipple_document::Doc;

use self::table::Table;
use super::collector::Collector;
use super::geometry::{Geometry, Position};
use super::{Options, encoding_named, rings};
use crate::Problem;

/// Far more than any coordinate system takes.
const PRJ_BYTES_MAX: u64 = 64 << 10;

pub(super) fn read(path: &Path, options: &Options, collector: &mut Collector) -> Result<(), Problem> {
    (collector.format, collector.unit) = ("shapefile", "record");
    let open = |path: PathBuf| File::open(path).map(BufReader::new);
    let shapes = match beside(path, "shx") {
        Some(offsets) => ShapeReader::with_shx(open(path.to_owned())?, open(offsets)?),
        None => ShapeReader::new(open(path.to_owned())?),
    };
    let mut shapes = shapes.map_err(Problem::damaged)?;
    if beside(path, "prj").is_none() && options.crs.is_none() {
        collector.notice("it has no .prj, so it is taken to be in longitude and latitude".to_owned());
    }
    let encoding = match (options.encoding, beside(path, "cpg")) {
        (None, Some(named)) => Some(encoding_rs::UTF_8.decode(&std::fs::read(named)?).0.into_owned())
            .filter(|name| !name.trim().is_empty())
            .map(|name| encoding_named(&name)),
        (given, _) => given.map(Ok),
    };
    let mut table = beside(path, "dbf").map(|path| Table::open(open(path)?, encoding)).transpose()?;
    if table.is_none() {
        collector.notice("it has no .dbf, so its documents hold only a geometry".to_owned());
    }
    let mut layer = describe(path, shapes.header())?;
    layer.extend(table.iter().flat_map(Table::describe));
    collector.layer = Some(layer);
    let mut count = 0;
    let mut take = |shape: Result<Shape, shapefile::Error>| -> Result<(), Problem> {
        count += 1;
        let shape = shape.map_err(|error| Problem::damaged(format_args!("record {count}: {error}")))?;
        let fields = match &mut table {
            Some(table) => table.next()?,
            None => Some(Ok(Doc::EMPTY)),
        };
        match fields.map(|fields| Ok((fields?, geometry(shape, count, collector)?))) {
            None => collector.remark(count, "the record is marked as deleted, and is left out"),
            Some(Ok((fields, geometry))) => collector.push(count, fields, geometry)?,
            Some(Err(reason)) => collector.reject(count, reason),
        }
        Ok(())
    };
    let in_order = shapes.iter_shapes().try_fold(0, |taken: usize, shape| take(shape).map(|()| taken + 1))?;
    // An editor moves a shape that has grown to the end of the file. The iterator stops there, but the `.shx` goes on.
    let listed = shapes.shape_count().unwrap_or(0);
    (in_order..listed).map_while(|position| shapes.read_nth_shape(position)).try_for_each(take)?;
    match table.map(|table| table.records).filter(|&records| records != count) {
        Some(records) => {
            Err(Problem::damaged(format_args!("it has {count} shapes, but its .dbf has {records} records")))
        }
        None => Ok(()),
    }
}

/// The extent is in the file's own coordinates.
fn describe(path: &Path, header: &Header) -> Result<Document, Problem> {
    let (min, max) = (header.bbox.min, header.bbox.max);
    let mut layer = doc! {"shape": header.shape_type.to_string(), "extent": [[min.x, min.y], [max.x, max.y]]};
    if let Some(path) = beside(path, "prj") {
        let mut text = Vec::new();
        File::open(path)?.take(PRJ_BYTES_MAX).read_to_end(&mut text)?;
        layer.insert("prj", encoding_rs::UTF_8.decode(&text).0.trim());
    }
    Ok(layer)
}

pub(super) fn beside(path: &Path, ending: &str) -> Option<PathBuf> {
    [ending.to_owned(), ending.to_uppercase()]
        .into_iter()
        .map(|ending| path.with_extension(ending))
        .find(|path| path.is_file())
}

fn geometry(shape: Shape, number: u64, collector: &mut Collector) -> Result<Option<Geometry>, String> {
    if matches!(shape, Shape::PointM(_) | Shape::MultipointM(_) | Shape::PolylineM(_) | Shape::PolygonM(_)) {
        collector.remark(number, "the measures along the shape are left out, as GeoJSON has none");
    }
    Ok(Some(match &shape {
        Shape::NullShape => return Ok(None),
        Shape::Point(point) => Geometry::Point(point.into()),
        Shape::PointM(point) => Geometry::Point(point.into()),
        Shape::PointZ(point) => Geometry::Point(point.into()),
        Shape::Multipoint(shape) => Geometry::MultiPoint(path(shape.points())),
        Shape::MultipointM(shape) => Geometry::MultiPoint(path(shape.points())),
        Shape::MultipointZ(shape) => Geometry::MultiPoint(path(shape.points())),
        Shape::Polyline(shape) => lines(shape.parts()),
        Shape::PolylineM(shape) => lines(shape.parts()),
        Shape::PolylineZ(shape) => lines(shape.parts()),
        Shape::Polygon(shape) => polygons(shape.rings()),
        Shape::PolygonM(shape) => polygons(shape.rings()),
        Shape::PolygonZ(shape) => polygons(shape.rings()),
        Shape::Multipatch(_) => return Err("a multipatch is not supported".to_owned()),
    }))
}

fn path<'a, P>(points: &'a [P]) -> Vec<Position>
where
    &'a P: Into<Position>,
{
    points.iter().map(Into::into).collect()
}

fn lines<'a, P>(parts: &'a [Vec<P>]) -> Geometry
where
    &'a P: Into<Position>,
{
    match parts {
        [only] => Geometry::LineString(path(only)),
        _ => Geometry::MultiLineString(parts.iter().map(|part| path(part)).collect()),
    }
}

/// Shells run clockwise, and the rings come in any order.
fn polygons<'a, P>(given: &'a [PolygonRing<P>]) -> Geometry
where
    &'a P: Into<Position>,
{
    let (shells, holes) = given.iter().map(|ring| path(ring.points())).partition(|ring| rings::is_clockwise(ring));
    Geometry::of_polygons(rings::assemble(shells, holes))
}

impl From<&Point> for Position {
    fn from(&Point { x, y }: &Point) -> Self {
        Position { x, y, z: None }
    }
}

impl From<&PointM> for Position {
    fn from(&PointM { x, y, .. }: &PointM) -> Self {
        Position { x, y, z: None }
    }
}

impl From<&PointZ> for Position {
    fn from(&PointZ { x, y, z, .. }: &PointZ) -> Self {
        Position { x, y, z: Some(z).filter(|z| z.is_finite()) }
    }
}
