//! Coordinate systems, as files and users state them.
//!
//! Whatever the source, a system is first written as WKT and then read from that, so what is stored and exported is
//! what was used. A system can be known and still have no way to longitude and latitude. No grid file is ever read.

mod conversion;
mod datum;
mod geotiff;
mod horizontal;
mod proj_string;
mod registry;
mod stubs;
#[cfg(test)]
mod tests;
mod unit;
mod vertical;
mod wkt;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bson::{Document, doc};
use stipple_geo::{Metric, Point, Projection};

pub use conversion::Conversion;
use datum::Shift;
use geotiff::{DIRECTORY_RECORD, DOUBLES_RECORD, Keys, TEXTS_RECORD};
use horizontal::Horizontal;
use vertical::Vertical;
use wkt::Element;

const STANDARD_USER: &str = "LASF_Projection";
/// libLAS and PDAL write their WKT under this name, in files of any version.
const LIBLAS_USER: &str = "liblas";
const MATH_TRANSFORM_RECORD: u16 = 2111;
const WKT_RECORD: u16 = 2112;
const FILE_BYTES_MAX: u64 = 1 << 20;
const SAMPLE_POINTS: usize = 256;

/// These projections are made for one region, and keep lengths there to a few percent.
const REGIONAL_METHODS: [&str; 7] = ["krovak", "lcc", "omerc", "somerc", "sterea", "tmerc", "utm"];
const REGIONAL_STRETCH_MAX: f64 = 1.25;

/// A horizontal system, and perhaps a vertical one.
#[derive(Clone, Debug)]
pub struct Crs {
    name: String,
    code: Option<u16>,
    wkt: String,
    horizontal: Arc<Horizontal>,
    vertical: Option<Vertical>,
}

impl Crs {
    /// Reads `EPSG:2154`, `EPSG:2154+5720`, WKT of version 1 or 2, or a PROJ string.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::from_element(&element_of(text)?)
    }

    /// Reads what [`Self::parse`] does, or a file that holds it.
    pub fn from_argument(argument: &str) -> Result<Self, String> {
        let path = Path::new(argument);
        let is_file = path.is_file() || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("prj"));
        if is_file {
            Self::from_file(path)?.ok_or_else(|| format!("{argument} is empty"))
        } else {
            Self::parse(argument)
        }
    }

    /// The system in the `.prj` file of the same name, if there is one.
    pub fn beside(path: &Path) -> Result<Option<Self>, String> {
        let found = ["prj", "PRJ"].map(|ending| path.with_extension(ending)).into_iter().find(|path| path.is_file());
        found.map_or(Ok(None), |path| Self::from_file(&path))
    }

    fn from_file(path: &Path) -> Result<Option<Self>, String> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(FILE_BYTES_MAX).read_to_end(&mut bytes));
        let system = read
            .map_err(|error| error.to_string())
            .and_then(|_| text_of(&bytes).as_deref().map(Self::parse).transpose());
        system.map_err(|reason| format!("{}: {reason}", path.display()))
    }

    /// Whether a LAS record with this user id and record id states a system.
    pub fn is_record(user_id: &str, record_id: u16) -> bool {
        let records = [MATH_TRANSFORM_RECORD, WKT_RECORD, DIRECTORY_RECORD, DOUBLES_RECORD, TEXTS_RECORD];
        (user_id == STANDARD_USER && records.contains(&record_id)) || (user_id, record_id) == (LIBLAS_USER, WKT_RECORD)
    }

    /// The system in a LAS file's records, each given as its user id, its record id and its body.
    ///
    /// WKT outranks the GeoTIFF keys, which count where it is empty or unusable, or has no vertical part.
    pub fn from_records<'a>(
        records: impl IntoIterator<Item = (&'a str, u16, &'a [u8])>,
    ) -> Result<Option<Self>, String> {
        let mut records: Vec<_> = records.into_iter().filter(|&(user, id, _)| Self::is_record(user, id)).collect();
        // An extended record is the way to amend a file, so the last of a kind comes first.
        records.reverse();
        records.sort_by_key(|&(user, ..)| user != STANDARD_USER);
        let bodies = |wanted: u16| records.iter().filter(move |record| record.1 == wanted).map(|record| record.2);
        let [directory, doubles, texts] =
            [DIRECTORY_RECORD, DOUBLES_RECORD, TEXTS_RECORD].map(|id| bodies(id).next().unwrap_or_default());
        let keys = Keys { directory, doubles, texts };

        let complete = |element: Element| {
            let system = Self::from_element(&element)?;
            // The keys give WKT 1, which cannot be joined to WKT 2.
            let open = system.vertical.is_none() && element.is(&["PROJCS", "GEOGCS"]);
            match keys.vertical() {
                Ok(Some(vertical)) if open => Self::from_element(&Element::compound(&element, &vertical)),
                _ => Ok(system),
            }
        };
        let from_keys = || keys.horizontal()?.map(complete).transpose();
        match bodies(WKT_RECORD).find_map(text_of).map(|text| element_of(&text).and_then(complete)) {
            Some(Ok(system)) => Ok(Some(system)),
            Some(Err(reason)) => from_keys().ok().flatten().ok_or(reason).map(Some),
            None => from_keys(),
        }
    }

    /// The form that a collection's index keeps.
    pub fn to_document(&self) -> Document {
        doc! {"name": self.to_string(), "wkt": &self.wkt}
    }

    pub fn from_document(document: &Document) -> Result<Self, String> {
        Self::parse(document.get_str("wkt").map_err(|_| "the system has no text in its field wkt")?)
    }

    fn from_element(root: &Element) -> Result<Self, String> {
        let mut parts = Vec::new();
        collect_parts(root, None, &mut parts);
        let (verticals, others): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|(part, _)| part.is(vertical::KEYWORDS));
        let &(element, shift) = others.first().ok_or("the system has no horizontal part")?;
        let horizontal = Horizontal::of(element, shift)?;
        // Some writers put the vertical system inside the horizontal one.
        let vertical = match verticals.first().map(|&(part, _)| part).or(element.child(vertical::KEYWORDS)) {
            Some(part) => Some(Vertical::of(part)?),
            None => Vertical::within(element)?,
        };
        let (name, code) = match verticals.first().filter(|(part, _)| !datum::is_placeholder(part.name())) {
            Some((part, _)) => (format!("{} + {}", element.name(), part.name()), root.code()),
            None => (element.name().to_owned(), element.code()),
        };
        Ok(Self { name, code, wkt: root.to_string(), horizontal: Arc::new(horizontal), vertical })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// In the version that it was given in. Codes, GeoTIFF keys and PROJ strings give version 1.
    pub fn wkt(&self) -> &str {
        &self.wkt
    }

    /// Whether X and Y are longitude and latitude.
    pub fn is_geographic(&self) -> bool {
        self.horizontal.is_geographic
    }

    /// Whether it says anything of Z, if only its unit.
    pub fn has_vertical(&self) -> bool {
        self.vertical.is_some()
    }

    /// The way to longitude and latitude in WGS 84, or why there is none.
    pub fn projection(&self) -> Result<&Projection, &str> {
        self.horizontal.on_wgs84.as_ref().map_err(String::as_str)
    }

    /// Whether the system can be right for these coordinates, going by an even sample of them.
    pub fn check(&self, xs: &[f64], ys: &[f64]) -> Result<(), String> {
        let Ok(projection) = &self.horizontal.on_own_datum else { return Ok(()) };
        let positions = xs.iter().zip(ys).map(|(&x, &y)| Point { x, y });
        let mut sample = positions.step_by(xs.len().div_ceil(SAMPLE_POINTS).max(1));
        match sample.find(|&position| !is_plausible(projection, position)) {
            Some(Point { x, y }) => Err(format!("X {x}, Y {y} lies outside the area of {self}")),
            None => Ok(()),
        }
    }
}

/// The name, then the code if there is one, and the units.
impl fmt::Display for Crs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.map_or(String::new(), |code| format!("EPSG:{code}, "));
        let vertical = self.vertical.as_ref().filter(|vertical| vertical.unit != self.horizontal.unit);
        let height = vertical.map_or(String::new(), |vertical| format!(", Z in {}", vertical.unit));
        write!(formatter, "{} [{code}{}{height}]", self.name, self.horizontal.unit)
    }
}

/// Unwraps compound and bound systems into the single ones inside, each with the shift that is bound to it.
fn collect_parts<'a>(element: &'a Element, shift: Option<Shift>, parts: &mut Vec<(&'a Element, Option<Shift>)>) {
    if element.is(&["COMPD_CS", "COMPOUNDCRS", "SOURCECRS"]) {
        element.children().for_each(|child| collect_parts(child, shift, parts));
    } else if let Some(source) = element.child(&["SOURCECRS"]) {
        collect_parts(source, datum::bound_shift(element), parts);
    } else if element.is_system() {
        parts.push((element, shift));
    }
}

fn element_of(text: &str) -> Result<Element, String> {
    match text.trim_start_matches('\u{feff}').trim() {
        // What is stored must be read again, so the limits of WKT apply to the longer text too.
        text if text.contains('[') => Element::parse(&stubs::filled(Element::parse(text)?).to_string()),
        text if text.starts_with('+') => proj_string::element(text),
        text => element_of_codes(text),
    }
}

fn element_of_codes(text: &str) -> Result<Element, String> {
    let codes = text.to_ascii_uppercase().replace("EPSG:", "");
    let codes: Result<Vec<u16>, _> = codes.split('+').map(|code| code.trim().parse()).collect();
    match codes.as_deref() {
        Ok(&[code]) => registry::system(code),
        Ok(&[_, code]) if registry::system(code).is_ok() => Err(format!("EPSG:{code} is not a vertical system")),
        Ok(&[horizontal, vertical]) => {
            Ok(Element::compound(&registry::system(horizontal)?, &vertical::element(Some(vertical), None, None)?))
        }
        _ => Err(format!("\"{text:.60}\" is not a code such as EPSG:2154 or EPSG:2154+5720, WKT or a PROJ string")),
    }
}

/// The text before any NUL, unless it is blank. Some writers leave a pair of quotes for no system.
fn text_of(bytes: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?);
    (!["", "''", "\"\""].contains(&text.trim())).then(|| text.into_owned())
}

fn is_plausible(projection: &Projection, position: Point) -> bool {
    const STRIDE_METRES: f64 = 100.0;
    let Some(location) = projection.locate(position) else { return false };
    let method = projection.definition().split(' ').find_map(|word| word.strip_prefix("+proj="));
    let regional = method.is_some_and(|method| REGIONAL_METHODS.contains(&method));
    let Some(unit_metres) = projection.unit_metres().filter(|_| regional) else { return true };
    projection.locate(Point { x: position.x + STRIDE_METRES / unit_metres, ..position }).is_some_and(|next| {
        let ground_metres = Metric::Spherical.distance(location, next) * projection.ellipsoid_metres().0;
        STRIDE_METRES / ground_metres <= REGIONAL_STRETCH_MAX
    })
}
