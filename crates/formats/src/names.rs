//! PDAL's dimension names for the columns of a text cloud or the properties of a PLY file.

use stipple_document::columns::{Column, Columns};

use crate::reader::free_name;

pub(crate) const POSITION: [&str; 3] = ["X", "Y", "Z"];

/// Each row is a group of dimensions, then its spellings from the best to the worst. A spelling counts only if the file
/// has all of it, so that a lone `n` or `b` keeps its name.
const SPELLINGS: &[(&str, &str)] = &[
    ("X Y", "x y, xcoord ycoord, xcoordinate ycoordinate, pointx pointy, positionx positiony, posx posy"),
    ("X Y", "easting northing, eastings northings, east north, e n, rechtswert hochwert"),
    ("X Y", "longitude latitude, lon lat, long lat, lng lat"),
    ("Z", "z, zcoord, zcoordinate, pointz, positionz, posz, elevation, elev, height, altitude, alt, h"),
    ("Red Green Blue", "red green blue, r g b, diffusered diffusegreen diffuseblue"),
    ("NormalX NormalY NormalZ", "normalx normaly normalz, nx ny nz"),
    ("Intensity", "intensity, i"),
    ("Classification", "classification, class"),
    ("ReturnNumber", "returnnumber, returnnum"),
    ("NumberOfReturns", "numberofreturns, numreturns"),
    ("GpsTime", "gpstime"),
    ("ScanAngleRank", "scananglerank, scanangle"),
    ("ScanDirectionFlag", "scandirectionflag, scandirection"),
    ("EdgeOfFlightLine", "edgeofflightline"),
    ("UserData", "userdata"),
    ("PointSourceId", "pointsourceid"),
    ("ScanChannel", "scanchannel, scannerchannel"),
    ("Infrared", "infrared, nir"),
    ("Synthetic", "synthetic"),
    ("KeyPoint", "keypoint"),
    ("Withheld", "withheld"),
    ("Overlap", "overlap"),
    ("Red", "red"),
    ("Green", "green"),
    ("Blue", "blue"),
    ("Alpha", "alpha"),
];

pub(crate) fn is_dimension(name: &str) -> bool {
    SPELLINGS.iter().any(|(group, _)| group.split(' ').any(|known| known == name))
}

/// Whether a LAS file holds this dimension as an integer.
pub(crate) fn is_whole(name: &str) -> bool {
    is_dimension(name) && !["X", "Y", "Z", "NormalX", "NormalY", "NormalZ", "GpsTime", "ScanAngleRank"].contains(&name)
}

/// A distinct field name for each given name. One that is no dimension's stays as it is, as far as it can.
pub(crate) fn field_names(given: &[impl AsRef<str>]) -> Vec<String> {
    let keys: Vec<String> = given.iter().map(|name| key(name.as_ref())).collect();
    let mut names = vec![String::new(); given.len()];
    for (group, spellings) in SPELLINGS {
        let free = |word: &str| (0..keys.len()).find(|&column| keys[column] == word && names[column].is_empty());
        let found: Option<Vec<usize>> = spellings.split(", ").find_map(|words| words.split(' ').map(free).collect());
        if !group.split(' ').any(|dimension| names.iter().any(|name| name == dimension)) {
            for (column, dimension) in found.into_iter().flatten().zip(group.split(' ')) {
                names[column] = dimension.to_owned();
            }
        }
    }
    for (column, name) in given.iter().map(AsRef::as_ref).enumerate() {
        if names[column].is_empty() {
            let name = if name.is_empty() { &format!("Column{}", column + 1) } else { name };
            names[column] = free_name(name, |name| names.iter().any(|taken| taken == name));
        }
    }
    names
}

/// `X`, `Y` and `Z`, then the other fields in their order.
pub(crate) fn position_first(mut fields: Vec<(String, Column)>) -> Columns {
    fields.sort_by_key(|(name, _)| POSITION.iter().position(|axis| axis == name).unwrap_or(POSITION.len()));
    fields.into_iter().collect()
}

/// The column that the user means: that of this very name, or else of one much like it.
pub(crate) fn position_of(names: &[impl AsRef<str>], given: &str) -> Option<usize> {
    let exact = names.iter().position(|name| name.as_ref() == given);
    exact.or_else(|| names.iter().position(|name| key(name.as_ref()) == key(given)))
}

/// Without case, punctuation, a unit, or the prefix that CloudCompare gives an attribute.
pub(crate) fn key(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or_default().trim().to_lowercase();
    let name = ["_m", "_ft", "_deg"].iter().find_map(|unit| name.strip_suffix(unit)).unwrap_or(&name);
    name.strip_prefix("scalar_").unwrap_or(name).chars().filter(|letter| letter.is_alphanumeric()).collect()
}
