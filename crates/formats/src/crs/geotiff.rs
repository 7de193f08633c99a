//! GeoTIFF keys as WKT 1, so that every system is read, compared and exported in one form.

use super::proj_string::unnamed_geographic;
use super::registry::{self, GEOGRAPHIC, datum_of};
use super::unit::Unit;
use super::vertical;
use super::wkt::{Element, Item};

pub(super) const DIRECTORY_RECORD: u16 = 34735;
pub(super) const DOUBLES_RECORD: u16 = 34736;
pub(super) const TEXTS_RECORD: u16 = 34737;

const MODEL_TYPE: u16 = 1024;
const CITATION: u16 = 1026;
const GEOGRAPHIC_CODE: u16 = 2048;
const DATUM_CODE: u16 = 2050;
const ANGULAR_UNIT: u16 = 2054;
const ELLIPSOID_CODE: u16 = 2056;
const SEMI_MAJOR_AXIS: u16 = 2057;
const SEMI_MINOR_AXIS: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const PRIME_MERIDIAN: u16 = 2061;
const TO_WGS84: u16 = 2062;
const PROJECTED_CODE: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
const PROJECTION_CODE: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_METRES: u16 = 3077;
const VERTICAL_CODE: u16 = 4096;
const VERTICAL_CITATION: u16 = 4097;
const VERTICAL_DATUM_CODE: u16 = 4098;
const VERTICAL_UNIT: u16 = 4099;

const PROJECTED_MODEL: u16 = 1;
const GEOCENTRIC_MODEL: u16 = 3;
const USER_DEFINED: u16 = 32767;

/// Writers mix up the keys for the natural origin, the false origin and the centre, so any of them will do.
const LATITUDE: &[u16] = &[3081, 3085, 3089];
const LONGITUDE: &[u16] = &[3095, 3080, 3084, 3088];
const EASTING: &[u16] = &[3082, 3086, 3090];
const NORTHING: &[u16] = &[3083, 3087, 3091];
const SCALE: &[u16] = &[3092, 3093];

type Angles = &'static [(&'static str, &'static [u16])];
const ORIGIN: Angles = &[("latitude_of_origin", LATITUDE), ("central_meridian", LONGITUDE)];
const CENTRE: Angles = &[("latitude_of_center", LATITUDE), ("longitude_of_center", LONGITUDE)];
const PARALLELS: Angles = &[("standard_parallel_1", &[3078]), ("standard_parallel_2", &[3079])];
const SKEW: Angles = &[("azimuth", &[3094]), ("rectified_grid_angle", &[3096])];

/// Each method's GeoTIFF code, its name in WKT 1 and its angles.
const METHODS: [(u16, &str, &[Angles]); 15] = [
    (1, "Transverse_Mercator", &[ORIGIN]),
    (3, "Hotine_Oblique_Mercator", &[CENTRE, SKEW]),
    (7, "Mercator_1SP", &[ORIGIN, PARALLELS]),
    (8, "Lambert_Conformal_Conic_2SP", &[ORIGIN, PARALLELS]),
    (9, "Lambert_Conformal_Conic_1SP", &[ORIGIN]),
    (10, "Lambert_Azimuthal_Equal_Area", &[CENTRE]),
    (11, "Albers_Conic_Equal_Area", &[CENTRE, PARALLELS]),
    (12, "Azimuthal_Equidistant", &[CENTRE]),
    (14, "Stereographic", &[ORIGIN]),
    (15, "Polar_Stereographic", &[ORIGIN]),
    (16, "Oblique_Stereographic", &[ORIGIN]),
    (18, "Cassini_Soldner", &[ORIGIN]),
    (22, "Polyconic", &[ORIGIN]),
    (27, "Transverse_Mercator_South_Orientated", &[ORIGIN]),
    (9815, "Hotine_Oblique_Mercator_Azimuth_Center", &[CENTRE, SKEW]),
];

/// The three records. One that the file lacks is empty.
pub(super) struct Keys<'a> {
    pub directory: &'a [u8],
    pub doubles: &'a [u8],
    pub texts: &'a [u8],
}

impl Keys<'_> {
    pub fn horizontal(&self) -> Result<Option<Element>, String> {
        let model = self.code(MODEL_TYPE);
        if let Some(code) = self.code(PROJECTED_CODE) {
            return Ok(Some(in_unit(registry::system(code)?, self.linear_unit()?)?));
        }
        if model == Some(GEOCENTRIC_MODEL) {
            return Err("the system is geocentric, which is not supported".to_owned());
        }
        // A projected file also names the geographic system underneath, which says nothing about X and Y.
        let has_projection = [PROJECTED_CODE, PROJECTION_CODE, METHOD].iter().any(|&key| self.short(key).is_some());
        if model.map_or(has_projection, |model| model == PROJECTED_MODEL) {
            return self.projected().map(Some);
        }
        self.geographic()?.map(|system| in_unit(system, self.unit(ANGULAR_UNIT)?)).transpose()
    }

    pub fn vertical(&self) -> Result<Option<Element>, String> {
        let (code, unit) = (self.code(VERTICAL_CODE).or(self.code(VERTICAL_DATUM_CODE)), self.unit(VERTICAL_UNIT)?);
        let name = self.text(VERTICAL_CITATION);
        (code.is_some() || unit.is_some()).then(|| vertical::element(code, name.as_deref(), unit)).transpose()
    }

    fn geographic(&self) -> Result<Option<Element>, String> {
        if let Some(code) = self.code(GEOGRAPHIC_CODE) {
            return GEOGRAPHIC.with_code(code).cloned().map_or_else(|| registry::system(code), Ok).map(Some);
        }
        if let Some(known) = self.code(DATUM_CODE).and_then(|code| GEOGRAPHIC.with_datum(code)) {
            return Ok(Some(known.clone()));
        }
        let Some((major, inverse_flattening)) = self.ellipsoid() else { return Ok(None) };
        let numbers: Vec<String> = self.numbers(TO_WGS84).iter().map(f64::to_string).collect();
        let shift = if numbers.is_empty() { String::new() } else { format!(",TOWGS84[{}]", numbers.join(",")) };
        let meridian = self.angle(&[PRIME_MERIDIAN], Unit::DEGREE)?.unwrap_or(0.0);
        Element::parse(&unnamed_geographic(major, inverse_flattening, &shift, meridian)).map(Some)
    }

    /// The semi-major axis and the inverse flattening.
    fn ellipsoid(&self) -> Option<(f64, f64)> {
        fn spheroid(system: &Element) -> Option<&Element> {
            datum_of(system)?.child(&["SPHEROID"])
        }
        let Some(major) = self.number(&[SEMI_MAJOR_AXIS]) else {
            let code = self.code(ELLIPSOID_CODE)?;
            let known = spheroid(GEOGRAPHIC.find(|system| spheroid(system).and_then(Element::code) == Some(code))?)?;
            return known.number(1).zip(known.number(2));
        };
        let from_minor = |minor: f64| if minor == major { 0.0 } else { major / (major - minor) };
        Some((major, self.number(&[INVERSE_FLATTENING]).or(self.number(&[SEMI_MINOR_AXIS]).map(from_minor))?))
    }

    /// A system that has no code of its own.
    fn projected(&self) -> Result<Element, String> {
        let base = || self.geographic()?.ok_or_else(|| "the GeoTIFF keys give no datum or ellipsoid".to_owned());
        let name = self.text(PROJECTED_CITATION).or(self.text(CITATION)).unwrap_or("unnamed".to_owned());
        match (self.code(METHOD), self.code(PROJECTION_CODE)) {
            (Some(method), _) => {
                let (base, unit) = (base()?, self.linear_unit()?.unwrap_or(Unit::METRE).wkt());
                Element::parse(&format!("PROJCS[\"{name}\",{base},{},{unit}]", self.method(method, &base)?))
            }
            // The zones of UTM, north and south, are taken from the systems 32601 to 32760 on WGS 84.
            (None, Some(code @ (16001..=16060 | 16101..=16160))) => {
                let mut system = in_unit(registry::system(code + 16600)?, self.linear_unit()?)?;
                system.remove("AUTHORITY");
                system.items.splice(..2, [Item::Quoted(name), Item::Element(base()?)]);
                Ok(system)
            }
            (None, Some(code)) => Err(format!("the GeoTIFF projection with the code {code} is not supported")),
            (None, None) => Err("the GeoTIFF keys give neither a code nor a projection".to_owned()),
        }
    }

    /// The `PROJECTION` element and its parameters.
    fn method(&self, code: u16, base: &Element) -> Result<String, String> {
        let known = METHODS.into_iter().find(|method| method.0 == code);
        let (_, name, angles) =
            known.ok_or_else(|| format!("the GeoTIFF projection method {code} is not supported"))?;
        let name = if name == "Mercator_1SP" && self.number(PARALLELS[0].1).is_some() { "Mercator_2SP" } else { name };
        let angle_unit = base.unit().map_or(Ok(Unit::DEGREE), Unit::from_element)?;
        let mut parameters = Vec::new();
        for &(parameter, keys) in angles.iter().copied().flatten() {
            parameters.push((parameter, self.angle(keys, angle_unit)?));
        }
        if parameters.iter().all(|(_, angle)| angle.is_none()) {
            return Err(format!("the GeoTIFF keys give no parameters for {name}"));
        }
        let rest = [("scale_factor", SCALE), ("false_easting", EASTING), ("false_northing", NORTHING)];
        parameters.extend(rest.map(|(parameter, keys)| (parameter, self.number(keys))));
        let stated = parameters.iter().filter_map(|&(name, value)| Some(format!(",PARAMETER[\"{name}\",{}]", value?)));
        Ok(format!("PROJECTION[\"{name}\"]{}", stated.collect::<String>()))
    }

    fn angle(&self, keys: &[u16], wanted: Unit) -> Result<Option<f64>, String> {
        let ratio = self.unit(ANGULAR_UNIT)?.unwrap_or(Unit::DEGREE).0 / wanted.0;
        Ok(self.number(keys).map(|angle| angle * ratio))
    }

    fn linear_unit(&self) -> Result<Option<Unit>, String> {
        match self.number(&[LINEAR_UNIT_METRES]).filter(|&metres| metres > 0.0) {
            Some(metres) => Ok(self.unit(LINEAR_UNIT).ok().flatten().or(Some(Unit(metres)))),
            None => self.unit(LINEAR_UNIT),
        }
    }

    fn unit(&self, key: u16) -> Result<Option<Unit>, String> {
        self.code(key).map(Unit::from_code).transpose()
    }

    /// After a heading, each entry is four words: the key, the record that holds its value (0 for the entry itself), a
    /// count, and the value or its place.
    fn entry(&self, key: u16, record: u16) -> Option<(usize, u16)> {
        let entries = self.directory.as_chunks::<8>().0.iter().skip(1);
        let mut entries = entries.map(|entry| [0, 2, 4, 6].map(|at| u16::from_le_bytes([entry[at], entry[at + 1]])));
        entries.find(|entry| entry[..2] == [key, record]).map(|[.., count, value]| (count.into(), value))
    }

    fn short(&self, key: u16) -> Option<u16> {
        self.entry(key, 0).map(|(_, value)| value).filter(|&value| value != 0)
    }

    fn code(&self, key: u16) -> Option<u16> {
        self.short(key).filter(|&code| code != USER_DEFINED)
    }

    fn numbers(&self, key: u16) -> Vec<f64> {
        let (count, start) = self.entry(key, DOUBLES_RECORD).unwrap_or_default();
        let numbers = self.doubles.as_chunks().0.iter().skip(start.into()).take(count);
        numbers.map(|&bytes| f64::from_le_bytes(bytes)).filter(|number| number.is_finite()).collect()
    }

    fn number(&self, keys: &[u16]) -> Option<f64> {
        keys.iter().find_map(|&key| self.numbers(key).first().copied())
    }

    /// Fit to stand between quotes in WKT.
    fn text(&self, key: u16) -> Option<String> {
        let (count, start) = self.entry(key, TEXTS_RECORD)?;
        let rest = self.texts.get(start.into()..)?;
        let text = String::from_utf8_lossy(&rest[..count.min(rest.len())]);
        Some(text.split(['|', '\0']).next()?.trim().replace('"', "'")).filter(|text| !text.is_empty())
    }
}

/// The same grid counted in another unit. Files in feet often name the code of the grid in metres.
pub(super) fn in_unit(mut system: Element, unit: Option<Unit>) -> Result<Element, String> {
    let (Some(unit), Some(own)) = (unit, system.unit()) else { return Ok(system) };
    let own = Unit::from_element(own)?;
    if own == unit {
        return Ok(system);
    }
    system.remove("AUTHORITY");
    system.items[0] = Item::Quoted(format!("{} ({unit})", system.name()));
    for child in system.children_mut() {
        if child.is(&["UNIT"]) {
            *child = Element::parse(&unit.wkt())?;
        } else if let Some(length) = child.number(1).filter(|_| child.name().starts_with("false_")) {
            child.items[1] = Item::Bare((length * own.0 / unit.0).to_string());
        }
    }
    Ok(system)
}
