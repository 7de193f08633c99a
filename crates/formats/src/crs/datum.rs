//! Which datum a system stands on, however it is spelt, and how that datum lies against WGS 84.

use super::registry::{self, GEOGRAPHIC, Systems, datum_of, name_key};
use super::wkt::Element;

/// A horizontal or a vertical datum.
#[derive(Clone, Debug)]
pub(super) struct Datum {
    pub name: String,
    /// The datum's own EPSG code, as stated or as the registry has it.
    pub code: Option<u16>,
    system_code: Option<u16>,
    key: String,
}

impl Datum {
    /// The datum of a geographic or a vertical system, unless that leaves it open.
    pub fn of(system: &Element, registry: &Systems) -> Option<Self> {
        let datum = datum_of(system);
        let names = [datum.map_or("", Element::name), system.name()];
        let names: Vec<&str> = names.into_iter().filter(|name| !is_placeholder(name)).collect();
        let code = datum.and_then(Element::code).or_else(|| {
            let by_code = system.code().and_then(|code| registry.with_code(code));
            datum_of(by_code.or_else(|| names.iter().find_map(|name| registry.named(name)))?)?.code()
        });
        let name = names.first().map(|&name| name.to_owned()).or(code.map(|code| format!("EPSG:{code}")))?;
        // A system's name alone, such as "Geographic Coordinate System", does not tell its datum.
        let system_code = system.code();
        let known = code.is_some() || system_code.is_some() || datum.is_some_and(|datum| datum.name() == name);
        known.then(|| Self { key: name_key(&name), name, code, system_code })
    }

    /// Heights above the horizontal datum's ellipsoid.
    pub fn ellipsoid() -> Self {
        Self { name: "the ellipsoid".to_owned(), code: None, system_code: None, key: "ellipsoid".to_owned() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let agree = |own: Option<u16>, other| own.is_some() && own == other;
        agree(self.code, other.code) || agree(self.system_code, other.system_code) || self.key == other.key
    }
}

pub(super) fn is_placeholder(name: &str) -> bool {
    let key = name_key(name);
    key.is_empty()
        || ["unknown", "unnamed", "notspecified", "userdefined", "undefined"].iter().any(|word| key.starts_with(word))
}

/// The seven numbers of a position-vector transformation to WGS 84: metres, seconds of arc and parts per million.
pub(super) type Shift = [f64; 7];

/// The shift that a geographic system states, else the registry's. A datum that spans several countries has one for
/// each, so the code of the grid on top of it is asked first.
pub(super) fn shift_of(system: &Element, grid_code: Option<u16>, datum: Option<&Datum>) -> Option<Shift> {
    let stated = |system: &Element| {
        let numbers = datum_of(system)?.child(&["TOWGS84"])?;
        Some(std::array::from_fn(|position| numbers.number(position).unwrap_or(0.0)))
    };
    let of_grid = || stated(registry::system(grid_code?).ok()?.child(&["GEOGCS"])?);
    stated(system).or_else(of_grid).or_else(|| stated(GEOGRAPHIC.with_datum(datum?.code?)?))
}

/// The shift of a `BOUNDCRS`, if it leads to WGS 84 and needs no grid.
pub(super) fn bound_shift(bound: &Element) -> Option<Shift> {
    const WGS84_DATUM: u16 = 6326;
    let target = bound.child(&["TARGETCRS"])?.children().next()?;
    (Datum::of(target, &GEOGRAPHIC)?.code? == WGS84_DATUM).then_some(())?;
    let transformation = bound.child(&["ABRIDGEDTRANSFORMATION"])?;
    let method = transformation.child(&["METHOD"])?.name().to_ascii_lowercase();
    let value = |name: &str| transformation.children().find(|child| child.name().eq_ignore_ascii_case(name))?.number(1);
    let along_axes = |kind: &str| ["X", "Y", "Z"].map(|axis| value(&format!("{axis}-axis {kind}")));
    let [x, y, z] = along_axes("translation");
    let sign = match &method {
        _ if method.starts_with("geocentric translations") || method.starts_with("position vector") => 1.0,
        _ if method.starts_with("coordinate frame") => -1.0,
        _ => return None,
    };
    let [about_x, about_y, about_z] = along_axes("rotation").map(|angle| sign * angle.unwrap_or(0.0));
    // The abridged form gives the scale as a ratio.
    let scale = (value("Scale difference").unwrap_or(1.0) - 1.0) * 1e6;
    Some([x?, y?, z?, about_x, about_y, about_z, scale])
}
