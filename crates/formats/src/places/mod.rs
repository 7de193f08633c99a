//! Files of places: CSV, GeoJSON, JSON lines and shapefiles, to and from documents with a GeoJSON geometry in WGS 84.
//!
//! A file is read to its end, and its documents are set aside, before any is handed out. So its bad rows are all known
//! while nothing of it has been loaded.

mod accepted;
mod archive;
mod collector;
mod coordinates;
mod csv;
mod geometry;
mod json;
mod plain;
mod rings;
mod shapefile;
mod spool;
#[cfg(test)]
mod tests;
mod wkt;
pub mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use jiff::tz::TimeZone;

pub use self::accepted::{BadRow, Batch, Places};
use self::collector::Collector;
pub use self::csv::{DateForm, Readings, zone_named};
use crate::{Crs, Error, Problem};

/// Where a geometry goes, unless the user, the collection or the file says otherwise.
pub const GEOMETRY_FIELD_DEFAULT: &str = "location";
/// Of a row of text. A geometry takes less room there than in a document.
const ROW_BYTES_MAX: u64 = 32 << 20;

/// What a file may not say of itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub crs: Option<Crs>,
    pub encoding: Option<&'static Encoding>,
    /// In place of a header.
    pub columns: Option<Vec<String>>,
    /// The names of the two columns of the position, east first, or of the one with a geometry, or of none.
    pub coordinates: Option<Vec<String>>,
    /// The columns that stay text, whatever they look like.
    pub texts: Vec<String>,
    pub geometry_field: Option<String>,
    /// The file to take from an archive that holds several.
    pub layer: Option<String>,
    pub dates: Option<DateForm>,
    /// That of the times that name none, if it is not UTC.
    pub zone: Option<TimeZone>,
    /// For a table that goes into a time series, and so needs no position.
    pub readings: Option<Readings>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Csv,
    Json,
    JsonLines,
    Shapefile,
    Zip,
}

impl Format {
    fn of(path: &Path) -> Option<Format> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "txt" => Format::Csv,
            "geojson" | "json" => Format::Json,
            "jsonl" | "ndjson" | "geojsonl" | "geojsons" => Format::JsonLines,
            "shp" => Format::Shapefile,
            "zip" => Format::Zip,
            _ => return None,
        })
    }
}

/// Whether a file holds places, and not a point cloud.
pub fn is_places(path: &Path, options: &Options) -> bool {
    match Format::of(path) {
        // Loggers give their tables endings of their own.
        None => options.readings.is_some() && !is_cloud_by_name(path),
        Some(Format::Csv) => {
            options.coordinates.is_some()
                || options.readings.is_some()
                || options.columns.is_none() && csv::is_places(path, options)
        }
        Some(_) => true,
    }
}

fn is_cloud_by_name(path: &Path) -> bool {
    path.extension().is_some_and(|own| ["las", "laz", "ply"].iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

/// Refuses a table of readings whose header lacks one of their columns. It reads only the start of the file.
pub fn check_header(path: &Path, options: &Options) -> Result<(), Error> {
    match (Format::of(path), &options.readings) {
        (None | Some(Format::Csv), Some(readings)) => {
            csv::check_header(path, options, readings).map_err(|problem| problem.of(path))
        }
        _ => Ok(()),
    }
}

pub fn read(path: &Path, options: &Options) -> Result<Places, Error> {
    read_any(path, options).map_err(|problem| problem.of(path))
}

fn read_any(path: &Path, options: &Options) -> Result<Places, Problem> {
    if !path.metadata()?.is_file() {
        return Err(Problem::Unsupported("it is not a regular file".to_owned()));
    }
    let format = Format::of(path).unwrap_or(Format::Csv);
    if format == Format::Zip {
        let folder = tempfile::tempdir()?;
        return read_any(&archive::unpack(path, options.layer.as_deref(), folder.path())?, options);
    }
    let is_as_named = |it: &Readings| {
        it.time_columns.iter().eq([&it.time_field])
            && it.meta_columns.iter().all(|name| it.meta_field.as_ref() == Some(name))
    };
    let asks_of_cells = options.dates.is_some() || options.zone.is_some() || !options.readings.iter().all(is_as_named);
    if format != Format::Csv && asks_of_cells {
        let reason = "only a table takes --dates and --timezone, or has its time and meta fields renamed or joined";
        return Err(Problem::Unsupported(reason.to_owned()));
    }
    let mut collector = Collector::new(options.geometry_field.as_deref())?;
    // A `.prj` belongs to the shapefile of its name, or else to the table. GeoJSON names its own system.
    let has_prj = format == Format::Shapefile || format == Format::Csv && shapefile::beside(path, "shp").is_none();
    let beside = if has_prj { Crs::beside(path) } else { Ok(None) };
    let own = beside.map_err(Problem::System).and_then(|crs| crs.map(|crs| collector.set_system(&crs)).transpose());
    match (own, &options.crs) {
        (Ok(Some(())), _) | (Ok(None), None) => {}
        (Ok(None), Some(given)) => collector.set_system(given)?,
        (Err(problem), Some(given)) => {
            collector.notice(format!("--crs is used in place of its .prj: {problem}"));
            collector.set_system(given)?;
        }
        (Err(problem), None) => return Err(Problem::System(format!("{problem}; --crs can name another system"))),
    }
    match format {
        Format::Csv => csv::read(path, options, &mut collector)?,
        Format::Json => json::read_values(text_of(path, options)?, options, &mut collector)?,
        Format::JsonLines => json::read_lines(text_of(path, options)?, options, &mut collector)?,
        Format::Shapefile | Format::Zip => shapefile::read(path, options, &mut collector)?,
    }
    collector.finish()
}

/// An encoding by any of its usual names, or by its number as a Windows code page.
pub fn encoding_named(name: &str) -> Result<&'static Encoding, String> {
    let name = name.trim_start_matches('\u{feff}').trim();
    let digits: String = name.chars().filter(char::is_ascii_digit).collect();
    let by_number = || match digits.strip_prefix("8859") {
        Some(part) => Encoding::for_label(format!("iso-8859-{part}").as_bytes()),
        None => codepage::to_encoding_no_replacement(digits.parse().ok()?),
    };
    let named = Encoding::for_label_no_replacement(name.as_bytes()).or_else(by_number);
    named.ok_or_else(|| format!("the encoding {name:?} is not supported"))
}

/// As UTF-8, unless the file is meant to be that and is not.
fn text_of(path: &Path, options: &Options) -> Result<impl Read + use<>, Problem> {
    let encoding = options.encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(File::open(path)?))
}
