//! WKT that names a system by its code and leaves out what the code stands for.

use super::geotiff::in_unit;
use super::horizontal::{GEODETIC, PROJECTED};
use super::registry::{self, VERTICAL, datum_of};
use super::unit::Unit;
use super::vertical;
use super::wkt::Element;

/// The registry's definition takes the place of each such system. One that is stated in full is left as it is.
pub(super) fn filled(mut system: Element) -> Element {
    // The registry's WKT 1 can stand for a system in either version, but not for the base of one in version 2.
    for part in system.children_mut().filter(|part| !part.keyword.starts_with("BASE")) {
        *part = filled(part.clone());
    }
    definition(&system).unwrap_or(system)
}

fn definition(stub: &Element) -> Option<Element> {
    let code = stub.code()?;
    if stub.is(vertical::KEYWORDS) {
        return stub.unit().is_none().then(|| VERTICAL.with_code(code).cloned())?;
    }
    let (keyword, is_whole) = match stub {
        _ if stub.is(PROJECTED) => ("PROJCS", stub.child(GEODETIC).is_some_and(has_ellipsoid) && has_grid(stub)),
        _ if stub.is(GEODETIC) => ("GEOGCS", has_ellipsoid(stub)),
        _ if stub.is(&["COMPD_CS", "COMPOUNDCRS"]) => ("COMPD_CS", stub.children().any(Element::is_system)),
        _ => return None,
    };
    if is_whole {
        return None;
    }
    let known = registry::system(code).ok().filter(|known| known.keyword == keyword)?;
    let mut known = in_unit(known, stub.unit().map(Unit::from_element).transpose().ok()?).ok()?;
    if let Some(height) = stub.child(vertical::KEYWORDS) {
        known = Element::compound(&known, height);
    }
    Some(known)
}

fn has_ellipsoid(system: &Element) -> bool {
    datum_of(system).is_some_and(|datum| datum.child(&["SPHEROID", "ELLIPSOID"]).is_some())
}

fn has_grid(system: &Element) -> bool {
    let has_proj_string = system.children().any(|child| child.is(&["EXTENSION"]) && child.name() == "PROJ4");
    has_proj_string || system.child(&["CONVERSION"]).unwrap_or(system).child(&["PARAMETER"]).is_some()
}
