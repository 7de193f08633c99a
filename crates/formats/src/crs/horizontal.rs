//! What X and Y mean, from the WKT of a geographic, projected or local system.
//!
//! `proj4wkt` translates the projection. It passes over whatever it does not know, so this file refuses a system in which
//! that would move the points.

use stipple_geo::Projection;

use super::datum::{Datum, Shift, is_placeholder, shift_of};
use super::proj_string;
use super::registry::{GEOGRAPHIC, datum_of};
use super::unit::Unit;
use super::wkt::{Element, Item};

pub(super) const GEODETIC: &[&str] =
    &["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS", "GEOCCS", "BASEGEOGCRS", "BASEGEODCRS"];
pub(super) const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const LOCAL: &[&str] = &["LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"];
const PARAMETERS_MAX: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Horizontal {
    pub element: Element,
    pub is_geographic: bool,
    pub unit: Unit,
    pub datum: Option<Datum>,
    /// To longitude and latitude on the system's own datum, which is enough to compare or convert within it.
    pub on_own_datum: Result<Projection, String>,
    pub on_wgs84: Result<Projection, String>,
}

impl Horizontal {
    /// `bound_shift` is that of a `BOUNDCRS` around the system.
    pub fn of(system: &Element, bound_shift: Option<Shift>) -> Result<Self, String> {
        let is_geographic = system.is(GEODETIC);
        let cartesian = system.child(&["CS"]).is_some_and(|kind| kind.name().eq_ignore_ascii_case("Cartesian"));
        if system.is(&["GEOCCS"]) || (is_geographic && cartesian) {
            return Err("the system is geocentric, which is not supported".to_owned());
        }
        let usual_unit = if is_geographic { Unit::DEGREE } else { Unit::METRE };
        let unit = system.unit().map_or(Ok(usual_unit), Unit::from_element)?;
        let element = system.clone();
        if system.is(LOCAL) && !is_placeholder(system.name()) {
            let untied = Err("it is a local grid".to_owned());
            return Ok(Self {
                element,
                is_geographic,
                unit,
                datum: None,
                on_own_datum: untied.clone(),
                on_wgs84: untied,
            });
        }
        let base = match is_geographic {
            true => Some(system),
            false => system.child(GEODETIC).filter(|_| system.is(PROJECTED)),
        };
        let base = base
            .ok_or_else(|| format!("{}[{:?}] is no geographic or projected system", system.keyword, system.name()))?;
        let datum = Datum::of(base, &GEOGRAPHIC);
        let globe = translate(base)?;
        let on_own_datum = definition(system, &globe, unit).and_then(|text| Projection::parse(&text));
        let on_wgs84 = on_own_datum.clone().and_then(|own| {
            match bound_shift.or_else(|| shift_of(base, system.code(), datum.as_ref())) {
                Some(shift) => {
                    let numbers = shift.map(|number| number.to_string()).join(",");
                    Projection::parse(&format!("{} +towgs84={numbers}", own.definition()))
                }
                // The datums on the ellipsoid of WGS 84 for which no shift is listed lie within a metre or two of it.
                None if globe.contains("+towgs84") => Ok(own),
                None => {
                    let name = datum_of(base).map_or("", Element::name);
                    Err(format!("the datum {name} needs a grid, or a shift to WGS 84 that is not given"))
                }
            }
        });
        Ok(Self { element, is_geographic, unit, datum, on_own_datum, on_wgs84 })
    }
}

fn translate(system: &Element) -> Result<String, String> {
    proj4wkt::wkt_to_projstring(&system.to_string()).map_err(|error| format!("the WKT is incomplete ({error})"))
}

/// A PROJ string with no datum shift. `globe` is that of the geographic system underneath.
fn definition(system: &Element, globe: &str, unit: Unit) -> Result<String, String> {
    let shape: Vec<&str> = globe.split(' ').filter(|word| proj_string::is_of_globe(word)).collect();
    let shape = shape.join(" ");
    if system.is(GEODETIC) {
        return match unit == Unit::DEGREE {
            true => Ok(format!("+proj=longlat {shape}")),
            false => Err("its angles are not in degrees".to_owned()),
        };
    }
    // GDAL adds a PROJ string where the rest of the WKT is only an approximation, as for the web's Mercator.
    let extension = system.children().find(|child| child.is(&["EXTENSION"]) && child.name() == "PROJ4");
    let method = match extension {
        Some(extension) => proj_string::method(extension.text(1)),
        None => method(system)?,
    };
    Ok(format!("{method} {shape} +to_meter={}", unit.0))
}

fn method(system: &Element) -> Result<String, String> {
    let conversion = system.child(&["CONVERSION"]).unwrap_or(system);
    let name = conversion.child(&["PROJECTION", "METHOD"]).map_or("", Element::name);
    let whole = translate(system).map_err(|_| format!("the projection {name:?} is not supported"))?;
    let parameters: Vec<&Element> = conversion.children().filter(|child| child.is(&["PARAMETER"])).collect();
    if parameters.len() > PARAMETERS_MAX {
        return Err(format!("the projection {name:?} has over {PARAMETERS_MAX} parameters"));
    }
    for parameter in &parameters {
        let value = parameter.number(1);
        let is_neutral = value.is_some_and(|value| is_assumed(name, parameter.name(), value));
        let is_repeated = parameters.iter().filter(|other| other.number(1) == value).count() > 1;
        if !is_neutral && !is_repeated && translate(&without(system, parameter)).as_ref() == Ok(&whole) {
            return Err(format!("the parameter {:?} of {name:?} is not supported", parameter.name()));
        }
    }
    // The axes of a polar projection are named by the meridians that they follow.
    let is_polar = whole.split(' ').any(|word| ["+lat_0=90", "+lat_0=-90"].contains(&word));
    let reversed = system.axes().find(|axis| ["west", "south"].contains(&&*axis.text(1).to_ascii_lowercase()));
    match reversed.filter(|_| !is_polar && !whole.contains("+axis")) {
        Some(axis) => Err(format!("an axis that points {} is not supported with {name:?}", axis.text(1))),
        None => Ok(proj_string::method(&whole)),
    }
}

/// Whether the value is the one that is assumed when the parameter is passed over.
fn is_assumed(method: &str, parameter: &str, value: f64) -> bool {
    match (method.starts_with("Krovak"), &parameter.to_ascii_lowercase()[..]) {
        (true, name) if name.contains("pseudo") && !name.contains("scale") => value == 78.5,
        // ESRI turns the axes east and north with these two together.
        (true, "x_scale") => value.abs() == 1.0,
        (true, "xy_plane_rotation") => value == 0.0 || value == 90.0,
        (_, name) => value == if name.contains("scale") { 1.0 } else { 0.0 },
    }
}

fn without(element: &Element, parameter: &Element) -> Element {
    let items = element.items.iter().filter_map(|item| match item {
        Item::Element(child) => (child != parameter).then(|| Item::Element(without(child, parameter))),
        other => Some(other.clone()),
    });
    Element { keyword: element.keyword.clone(), items: items.collect() }
}
