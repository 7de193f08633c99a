//! PROJ strings: their parts, and the WKT that stands for one.

use stipple_geo::Projection;

use super::registry::GEOGRAPHIC;
use super::unit::Unit;
use super::vertical;
use super::wkt::Element;

const GLOBE: &[&str] = &["a", "b", "f", "rf", "R", "ellps", "pm"];
const DATUM: &[&str] = &["datum", "towgs84", "nadgrids"];
const LENGTH: &[&str] = &["units", "to_meter"];
const OTHER: &[&str] = &["vunits", "vto_meter", "geoidgrids", "no_defs", "wktext", "type"];

fn is_among(word: &str, names: &[&str]) -> bool {
    word.strip_prefix('+').and_then(|word| word.split('=').next()).is_some_and(|name| names.contains(&name))
}

/// Whether a word gives the ellipsoid or the prime meridian.
pub(super) fn is_of_globe(word: &str) -> bool {
    is_among(word, GLOBE)
}

/// The words that give the projection itself, without its ellipsoid, datum and units.
pub(super) fn method(text: &str) -> String {
    let is_method = |word: &&str| ![GLOBE, DATUM, LENGTH, OTHER].iter().any(|names| is_among(word, names));
    let words = text.split_whitespace().filter(is_method);
    words
        .map(|word| if word == "+proj=merc" && is_web_mercator(text) { "+proj=webmerc" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}

/// The old way to write it is a sphere whose angles are taken for those of WGS 84.
fn is_web_mercator(text: &str) -> bool {
    ["+proj=merc", "+b=6378137", "+nadgrids=@null"].iter().all(|word| text.contains(word))
}

/// WKT 1 in the form that GDAL gives a system which it knows only as a PROJ string.
pub(super) fn element(text: &str) -> Result<Element, String> {
    let words = |names: &[&str]| text.split_whitespace().filter(|word| is_among(word, names)).collect::<Vec<_>>();
    let value = |name: &str| words(&[name]).first().and_then(|word| word.split_once('=')).map(|(_, value)| value);
    let parse = |start: &str, names: &[&str]| Projection::parse(&format!("{start} {}", words(names).join(" ")));
    let projection = parse(&method(text), &[GLOBE, LENGTH, &["towgs84", "nadgrids"]].concat())?;
    let base = match value("datum").or(is_web_mercator(text).then_some("WGS84")) {
        Some(name) => {
            let known = GEOGRAPHIC.named(name).filter(|_| words(&["pm", "towgs84"]).is_empty());
            known.ok_or_else(|| format!("+datum={name} is not supported here; give +ellps and +towgs84"))?.to_string()
        }
        None => {
            let (major, minor) = projection.ellipsoid_metres();
            let inverse_flattening = if major == minor { 0.0 } else { major / (major - minor) };
            let shift = value("towgs84").map_or(String::new(), |numbers| format!(",TOWGS84[{numbers}]"));
            let meridian = parse("+proj=longlat", &["pm"])?.locate(Default::default()).unwrap_or_default().x;
            unnamed_geographic(major, inverse_flattening, &shift, meridian)
        }
    };
    let horizontal = Element::parse(&match projection.unit_metres() {
        None => base,
        Some(metres) => {
            let unit = Unit(metres).wkt();
            format!("PROJCS[\"{text}\",{base},PROJECTION[\"custom_proj4\"],{unit},EXTENSION[\"PROJ4\",\"{text}\"]]")
        }
    })?;
    let height = value("vunits").map(|unit| format!("+units={unit}"));
    let Some(height) = height.or(value("vto_meter").map(|metres| format!("+to_meter={metres}"))) else {
        return Ok(horizontal);
    };
    let unit = Projection::parse(&format!("+proj=merc {height}"))?.unit_metres().map(Unit);
    Ok(Element::compound(&horizontal, &vertical::element(None, None, unit)?))
}

/// `shift` is empty, or a comma and a `TOWGS84` element.
pub(super) fn unnamed_geographic(major: f64, inverse_flattening: f64, shift: &str, meridian_degrees: f64) -> String {
    let meridian = if meridian_degrees == 0.0 { "Greenwich" } else { "unknown" };
    format!(
        "GEOGCS[\"unknown\",DATUM[\"unknown\",SPHEROID[\"unknown\",{major},{inverse_flattening}]{shift}],\
         PRIMEM[\"{meridian}\",{meridian_degrees}],{}]",
        Unit::DEGREE.wkt()
    )
}
