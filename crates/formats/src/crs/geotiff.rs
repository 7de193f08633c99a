//! The EPSG code and the unit in a GeoTIFF key directory.

use std::f64::consts::PI;

use super::Claim;

const MODEL_TYPE: u16 = 1024;
const GEOGRAPHIC_MODEL: u16 = 2;
const GEOGRAPHIC_CODE: u16 = 2048;
const ANGULAR_UNIT: u16 = 2054;
const PROJECTED_CODE: u16 = 3072;
const LINEAR_UNIT: u16 = 3076;
const USER_DEFINED: u16 = 32767;

pub(super) fn claim(directory: &[u8]) -> Result<Claim, String> {
    // After a heading, each entry is four words: the key, where its value is (0 for here), a count, and the value.
    let value = |key: u16| {
        let entries = directory.as_chunks::<8>().0.iter().skip(1);
        let mut entries = entries.map(|entry| [0, 2, 6].map(|at| u16::from_le_bytes([entry[at], entry[at + 1]])));
        entries.find(|&[id, place, value]| id == key && place == 0 && value != 0).map(|[.., value]| value)
    };
    // A projected file also names the geographic system under its projection, which says nothing about X and Y.
    let geographic = value(PROJECTED_CODE).is_none() && value(MODEL_TYPE).is_none_or(|model| model == GEOGRAPHIC_MODEL);
    let (code_key, unit_key) = if geographic { (GEOGRAPHIC_CODE, ANGULAR_UNIT) } else { (PROJECTED_CODE, LINEAR_UNIT) };
    let epsg = value(code_key).filter(|&code| code != USER_DEFINED).ok_or("its coordinate system has no EPSG code")?;
    let unit = match value(unit_key) {
        None => None,
        Some(9001 | 9101) => Some(1.0),
        Some(9002) => Some(0.3048),
        Some(9003) => Some(1200.0 / 3937.0),
        Some(9102 | 9122) => Some(PI / 180.0),
        Some(9105) => Some(PI / 200.0),
        Some(other) => return Err(format!("its unit of measure, GeoTIFF code {other}, is not supported")),
    };
    Ok(Claim { epsg, unit })
}
