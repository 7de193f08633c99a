//! From the rows of any format to documents that a `2dsphere` index takes.

use std::collections::BTreeMap;
use std::io;

use bson::rawdoc;
use stipple_document::{DOCUMENT_BYTES_MAX, Doc, IndexSpec, Lookup, Path, Writer, check_id};
use stipple_geo::{Point, Projection};
use xxhash_rust::xxh3::Xxh3;

use super::accepted::{BadRow, Places};
use super::geometry::{Geometry, Nested, Position};
use super::spool::Spool;
use super::{GEOMETRY_FIELD_DEFAULT, rings};
use crate::reader::free_name;
use crate::{Crs, Problem};

const BAD_ROWS_KEPT_MAX: usize = 20;
/// A degree is off by no more than this when it has only been rounded.
const ROUNDING_DEGREES: f64 = 1e-7;
const ID_ELEMENT_BYTES: usize = 17;

pub(super) struct Collector {
    pub format: &'static str,
    pub unit: &'static str,
    pub layer: Option<bson::Document>,
    system: Option<(String, Projection)>,
    /// Settled by the first row that has a geometry, unless it was given.
    field: Option<Field>,
    has_geometry: bool,
    has_ids: bool,
    spool: Spool,
    content: Xxh3,
    buffer: Vec<u8>,
    rows: u64,
    bad_row_count: u64,
    bad_rows: Vec<BadRow>,
    notices: Vec<String>,
    /// By what is said of them, how many rows there are and the first one's number.
    remarks: BTreeMap<String, (u64, u64)>,
}

struct Field {
    path: Path,
    index: IndexSpec,
}

impl Field {
    fn new(name: &str) -> Result<Self, String> {
        let key = bson::RawDocumentBuf::try_from(&bson::doc! {name: "2dsphere"}).map_err(|error| error.to_string())?;
        let index = IndexSpec::parse((&rawdoc! {"key": key}).into()).map_err(|error| error.message)?;
        Ok(Field { path: Path::new(name), index })
    }
}

impl Collector {
    pub fn new(field: Option<&str>) -> Result<Self, Problem> {
        Ok(Collector {
            format: "",
            unit: "line",
            layer: None,
            system: None,
            field: field.map(Field::new).transpose().map_err(Problem::Unsupported)?,
            has_geometry: false,
            has_ids: false,
            spool: Spool::new(),
            content: Xxh3::new(),
            buffer: Vec::new(),
            rows: 0,
            bad_row_count: 0,
            bad_rows: Vec::new(),
            notices: Vec::new(),
            remarks: BTreeMap::new(),
        })
    }

    /// That of the geometries from here on.
    pub fn set_system(&mut self, crs: &Crs) -> Result<(), Problem> {
        let unusable =
            |reason| Problem::System(format!("{crs} cannot be turned into longitude and latitude: {reason}"));
        let projection = crs.projection().map_err(unusable)?;
        let is_unchanged = |x, y| projection.locate(Point { x, y }) == Some(Point { x, y });
        let is_wgs84 = is_unchanged(12.5, 47.25) && is_unchanged(-100.5, -30.25);
        self.system = (!is_wgs84).then(|| (crs.to_string(), projection.clone()));
        Ok(())
    }

    /// The name of the system, unless it is WGS 84.
    pub fn system(&self) -> Option<&str> {
        self.system.as_ref().map(|(name, _)| &name[..])
    }

    /// Whether positions are changed on their way in.
    pub fn converts(&self) -> bool {
        self.system.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.rows + self.bad_row_count == 0
    }

    pub fn notice(&mut self, notice: String) {
        self.notices.push(notice);
    }

    /// Something that many rows may share, and that is said once.
    pub fn remark(&mut self, number: u64, remark: &str) {
        match self.remarks.get_mut(remark) {
            Some((count, _)) => *count += 1,
            None => _ = self.remarks.insert(remark.to_owned(), (1, number)),
        }
    }

    pub fn reject(&mut self, number: u64, reason: String) {
        self.bad_row_count += 1;
        if self.bad_rows.len() < BAD_ROWS_KEPT_MAX {
            self.bad_rows.push(BadRow { number, reason });
        }
    }

    /// Adds a row whose geometry is apart from its other fields, or rejects it.
    pub fn push(&mut self, number: u64, fields: Doc, geometry: Option<Geometry>) -> io::Result<()> {
        let buffer = self.join(number, fields, geometry);
        let outcome = self.keep(number, buffer.as_deref().map(Doc::trusted).map_err(String::clone));
        self.buffer = buffer.unwrap_or_default();
        outcome
    }

    /// Adds a row that has no field for a position. It stays as it is, unless the index would refuse it.
    pub fn push_unplaced(&mut self, number: u64, document: Doc) -> io::Result<()> {
        if self.field.as_ref().is_some_and(|field| field.index.check(document).is_err()) {
            return self.push(number, document, None);
        }
        self.remark(number, NO_GEOMETRY);
        self.keep(number, Ok(document))
    }

    /// Whether a document holds its geometry already, where an earlier one or the user has put it.
    pub fn finds_geometry(&mut self, document: Doc) -> bool {
        if self.field.is_none() {
            self.field = Geometry::find_in(document).and_then(|name| Field::new(&name).ok());
        }
        self.field.as_ref().is_some_and(|field| match field.path.lookup(document) {
            Lookup::Found(value) => value.as_container().is_some(),
            other => other == Lookup::ThroughArray,
        })
    }

    /// Adds such a document as it is, or rejects it.
    pub fn push_whole(&mut self, number: u64, document: Doc) -> io::Result<()> {
        self.has_geometry = true;
        if let Some(Lookup::Found(value)) = self.field.as_ref().map(|field| field.path.lookup(document))
            && let Some((first, _)) = value.as_doc().and_then(|pair| pair.fields().next())
            && ["lat", "latitude"].iter().any(|name| first.eq_ignore_ascii_case(name))
        {
            self.remark(number, "the latitude comes first, but the index takes the first of a pair for the longitude");
        }
        let checked = self.field.iter().try_for_each(|field| field.index.check(document));
        self.keep(number, checked.map(|()| document).map_err(|error| error.message))
    }

    /// Adds a document that is not expected to have a position, or rejects its row.
    pub fn keep(&mut self, number: u64, document: Result<Doc, String>) -> io::Result<()> {
        match document.and_then(storable) {
            Err(reason) => self.reject(number, reason),
            Ok(document) => {
                self.rows += 1;
                self.has_ids |= document.id().is_some();
                self.content.update(document.as_bytes());
                self.spool.push(number, document)?;
            }
        }
        Ok(())
    }

    fn join(&mut self, number: u64, fields: Doc, geometry: Option<Geometry>) -> Result<Vec<u8>, String> {
        let geometry = geometry.and_then(|mut geometry| (!geometry.is_empty()).then_some(geometry));
        let mut geometry = geometry.map(|geometry| self.on_globe(geometry)).transpose()?;
        if self.field.is_none() && geometry.is_some() {
            self.field = Some(Field::new(GEOMETRY_FIELD_DEFAULT)?);
        }
        let name = self.field.as_ref().map_or(GEOMETRY_FIELD_DEFAULT, |field| field.path.as_str()).to_owned();
        if name.contains('.') && geometry.is_some() {
            return Err(format!("its geometry cannot go into {name}; name a top-level field with --geometry-field"));
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.clear();
        let mut out = Writer::after(buffer);
        if fields.get(&name).is_some() {
            let other = free_name(&name, |other| fields.get(other).is_some());
            self.remark(number, &format!("the field {name} is renamed {other}, to make room for the geometry"));
            fields.fields().for_each(|(own, value)| _ = out.put(if own == name { &other } else { own }, value));
        } else {
            out.elements(fields.body());
        }
        self.has_geometry |= geometry.is_some();
        match geometry.take().map(|geometry| self.indexable(number, geometry)) {
            None => self.remark(number, NO_GEOMETRY),
            Some(Ok(geometry)) => _ = out.put(&name, geometry),
            Some(Err((geometry, reason))) => {
                let other = free_name(&format!("{name}Invalid"), |other| fields.get(other).is_some());
                self.remark(number, &format!("the geometry is not valid on the globe, so it is in {other}, unindexed"));
                out.put(&other, geometry).put(format!("{other}Reason"), reason);
            }
        }
        Ok(out.into_buffer())
    }

    fn on_globe(&self, mut geometry: Geometry) -> Result<Geometry, String> {
        geometry.try_each(&mut |position: &mut Position| {
            let Position { x, y, .. } = *position;
            let Some((system, projection)) = &self.system else { return in_range(position) };
            let located = projection.locate(Point { x, y });
            Point { x: position.x, y: position.y } =
                located.ok_or_else(|| format!("X {x}, Y {y} lies outside the area of {system}"))?;
            Ok(())
        })?;
        Ok(geometry)
    }

    /// The geometry in a form that the index takes, or as it came, with what is wrong.
    fn indexable(&mut self, number: u64, geometry: Geometry) -> Result<Geometry, (Geometry, String)> {
        let Field { path, index } = self.field.as_ref().expect("a geometry has a field");
        let check = |geometry: &Geometry| {
            let mut alone = Writer::new();
            alone.put(path.as_str(), geometry);
            index.check(alone.finish().as_doc())
        };
        if matches!(geometry, Geometry::Point(_)) || check(&geometry).is_ok() {
            return Ok(geometry);
        }
        let mut repaired = rings::repaired(geometry.clone());
        let mut remark = "repeated vertices and spikes are removed from the geometry, to make it valid on the globe";
        if check(&repaired).is_err() {
            repaired = rings::straightened(repaired);
            remark = "vertices are added along the geometry's long edges, to make it valid on the globe";
            check(&repaired).map_err(|error| (geometry, error.message))?;
        }
        self.remark(number, remark);
        Ok(repaired)
    }

    pub fn finish(mut self) -> Result<Places, Problem> {
        if !self.has_geometry && self.remarks.remove(NO_GEOMETRY).is_some() {
            let remedy = "--coordinates or --geometry-field names them";
            self.notice(format!("no row has a geometry or coordinates, so there is no spatial index; {remedy}"));
        }
        for (remark, (count, first)) in &self.remarks {
            let more = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            self.notices.push(format!("{} {first}{more}: {remark}", self.unit));
        }
        let Collector { format, unit, rows, has_ids, bad_row_count, bad_rows, notices, .. } = self;
        let content_hash = self.content.digest128();
        let geometry_field = self.field.filter(|_| self.has_geometry).map(|field| field.path.to_string());
        let (system, replay) = (self.system.map(|(name, _)| name), self.spool.replay()?);
        Ok(Places {
            format,
            unit,
            system,
            geometry_field,
            rows,
            has_ids,
            bad_row_count,
            bad_rows,
            notices,
            layer: self.layer,
            content_hash,
            prefix: *content_hash.to_be_bytes().first_chunk().expect("a hash is longer"),
            replay,
            replayed: 0,
        })
    }
}

const NO_GEOMETRY: &str = "there is no geometry, so no spatial query finds the document";

fn in_range(position: &mut Position) -> Result<(), String> {
    let Position { x, y, .. } = *position;
    let fits = |degrees: f64, limit: f64| degrees.abs() <= limit + ROUNDING_DEGREES;
    if fits(x, 180.0) && fits(y, 90.0) {
        (position.x, position.y) = (x.clamp(-180.0, 180.0), y.clamp(-90.0, 90.0));
        return Ok(());
    }
    Err(if fits(y, 180.0) && fits(x, 90.0) {
        format!("the latitude {y} is out of range; longitude {x} and latitude may be swapped")
    } else {
        format!("{x}, {y} is no longitude and latitude; if the file is in another system, name it with --crs")
    })
}

fn storable(document: Doc) -> Result<Doc, String> {
    let bytes = document.as_bytes().len() + if document.id().is_none() { ID_ELEMENT_BYTES } else { 0 };
    if bytes > DOCUMENT_BYTES_MAX {
        return Err(format!("its document would take {bytes} bytes, and the limit is {DOCUMENT_BYTES_MAX}"));
    }
    document.id().map_or(Ok(()), check_id).map(|()| document).map_err(|error| error.message)
}
