//! Which fields of a row say where it is, going by their names, and how people write degrees.

use crate::names::{field_names, key, position_of};
use crate::notation::Notation;

/// Longitude and latitude.
const DEGREES: [(&str, &str); 9] = [
    ("longitude", "latitude"),
    ("longitud", "latitud"),
    ("longitudine", "latitudine"),
    ("längengrad", "breitengrad"),
    ("laengengrad", "breitengrad"),
    ("long", "lat"),
    ("lon", "lat"),
    ("lng", "lat"),
    ("经度", "纬度"),
];
const GEOMETRIES: [&str; 7] = ["wkt", "wktgeom", "geometry", "geom", "thegeom", "geojson", "geometrywkt"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Coordinates {
    /// Longitude and latitude.
    Degrees([usize; 2]),
    /// X and Y, in whatever system.
    Planar([usize; 2]),
    /// Well-known text or GeoJSON.
    Geometry(usize),
    Absent,
}

impl Coordinates {
    /// The fields that the user has named.
    pub fn named(names: &[impl AsRef<str>], given: &[String]) -> Option<Self> {
        let find = |given: &String| position_of(names, given);
        match given {
            [] => Some(Coordinates::Absent),
            [only] => find(only).map(Coordinates::Geometry),
            [x, y, ..] => Some(Coordinates::Degrees([find(x)?, find(y)?])),
        }
    }

    /// `is_projected` puts X and Y before longitude and latitude. Several pairs of equal standing are an error.
    pub fn find(names: &[impl AsRef<str>], is_projected: bool) -> Result<Option<Self>, String> {
        // GDAL and the export write shapes so. Any coordinates beside them are attributes, such as of a label.
        if names.first().is_some_and(|name| name.as_ref() == "WKT") {
            return Ok(Some(Coordinates::Geometry(0)));
        }
        let keys: Vec<String> = names.iter().map(|name| key(name.as_ref())).collect();
        let geometry = keys.iter().position(|key| GEOMETRIES.contains(&&key[..])).map(Coordinates::Geometry);
        let fields = field_names(names);
        let axis = |axis: &str| fields.iter().position(|field| field == axis);
        let planar = axis("X").zip(axis("Y")).map(|(x, y)| Coordinates::Planar([x, y]));
        let pairs = degree_pairs(&keys);
        let is_plain = |[x, _]: &[usize; 2]| DEGREES.iter().any(|(longitude, _)| keys[*x] == *longitude);
        let degrees = match (pairs.iter().find(|pair| is_plain(pair)), &pairs[..]) {
            (Some(pair), _) | (None, [pair]) => Some(Coordinates::Degrees(*pair)),
            (None, [first, second, ..]) if planar.or(geometry).is_none() => {
                let [first, second] = [first, second].map(|pair| pair.map(|at| names[at].as_ref()).join(","));
                return Err(format!("both {first} and {second} may be the position; choose with --coordinates"));
            }
            (None, _) => None,
        };
        Ok(if is_projected { planar.or(degrees) } else { degrees.or(planar) }.or(geometry))
    }

    pub fn columns(&self) -> &[usize] {
        match self {
            Coordinates::Degrees(pair) | Coordinates::Planar(pair) => pair,
            Coordinates::Geometry(column) => std::slice::from_ref(column),
            Coordinates::Absent => &[],
        }
    }
}

/// Names such as `lon` and `lat`, also with the same word before or after both: `stop_lon` and `stop_lat`.
fn degree_pairs(keys: &[String]) -> Vec<[usize; 2]> {
    let pair = |(x, key): (usize, &String)| {
        let partners = DEGREES.iter().flat_map(|(longitude, latitude)| {
            let after = key.strip_prefix(longitude).map(|rest| format!("{latitude}{rest}"));
            let before = key.strip_suffix(longitude).map(|rest| format!("{rest}{latitude}"));
            after.into_iter().chain(before)
        });
        let is_whole = DEGREES.iter().any(|(longitude, _)| key == longitude);
        let any_latitude = DEGREES.iter().filter(|_| is_whole).map(|(_, latitude)| (*latitude).to_owned());
        partners.chain(any_latitude).find_map(|partner| Some([x, keys.iter().position(|key| *key == partner)?]))
    };
    keys.iter().enumerate().filter_map(pair).collect()
}

/// A number, or an angle such as `40.7 N`, `W 74°` or `40°42'46"N`. `axis` is 0 for a longitude and 1 for a latitude.
pub(super) fn coordinate(cell: &[u8], axis: usize, notation: Notation) -> Option<f64> {
    notation
        .number(cell)
        .or_else(|| angle(str::from_utf8(cell).ok()?, axis, notation))
        .filter(|value| value.is_finite())
}

fn angle(text: &str, axis: usize, notation: Notation) -> Option<f64> {
    let [positive, negative] = [[['E', 'e'], ['W', 'w']], [['N', 'n'], ['S', 's']]][axis];
    let without = |letters: [char; 2]| text.strip_prefix(letters).or_else(|| text.strip_suffix(letters));
    let (sign, digits) = match (without(positive), without(negative), text.strip_prefix('-')) {
        (Some(rest), ..) => (1.0, rest),
        (_, Some(rest), _) | (.., Some(rest)) => (-1.0, rest),
        _ => (1.0, text),
    };
    let parts = digits.split([' ', '°', 'º', '\'', '"', '′', '″', '’', '”']).filter(|part| !part.is_empty());
    let parts: Vec<f64> = parts.map(|part| notation.number(part.as_bytes())).collect::<Option<_>>()?;
    let is_marked = digits.len() < text.trim_start_matches('-').len() || text.contains(['°', 'º']);
    let is_sound = (1..=3).contains(&parts.len())
        && parts[0] >= 0.0
        && parts[1..].iter().all(|part| (0.0..60.0).contains(part))
        && parts[..parts.len() - 1].iter().all(|part| part.fract() == 0.0);
    (is_marked && is_sound).then(|| sign * parts.iter().rev().fold(0.0, |later, part| part + later / 60.0))
}
