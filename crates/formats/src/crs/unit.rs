//! Units of length and angle.

use std::f64::consts::PI;
use std::fmt;

use super::wkt::Element;

/// Metres or radians in a unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unit(pub f64);

impl Unit {
    pub const METRE: Unit = Unit(1.0);
    pub const DEGREE: Unit = Unit(PI / 180.0);
    pub const FOOT: Unit = Unit(0.3048);
    pub const SURVEY_FOOT: Unit = Unit(1200.0 / 3937.0);

    const KNOWN: [(u16, &str, Unit); 8] = [
        (9001, "metre", Unit::METRE),
        (9002, "foot", Unit::FOOT),
        (9003, "US survey foot", Unit::SURVEY_FOOT),
        (9036, "kilometre", Unit(1000.0)),
        (9101, "radian", Unit(1.0)),
        (9102, "degree", Unit::DEGREE),
        (9122, "degree", Unit::DEGREE),
        (9105, "grad", Unit(PI / 200.0)),
    ];

    pub fn from_code(code: u16) -> Result<Self, String> {
        let known = Self::KNOWN.into_iter().find(|known| known.0 == code);
        known.map(|known| known.2).ok_or_else(|| format!("the unit with the code {code} is not supported"))
    }

    /// Some writers name a foot and give it the length 1.
    pub fn from_element(element: &Element) -> Result<Self, String> {
        let length = element.number(1).filter(|&length| length > 0.0).map(Unit);
        let unit = length.ok_or_else(|| format!("the unit {:?} has no size", element.name()))?;
        let name = element.name().to_ascii_lowercase();
        Ok(match unit == Unit::METRE && (name.contains("foot") || name.contains("feet")) {
            true if name.contains("us") => Unit::SURVEY_FOOT,
            true => Unit::FOOT,
            false => unit.known().map_or(unit, |(.., exact)| exact),
        })
    }

    pub fn wkt(self) -> String {
        format!("UNIT[\"{self}\",{}]", self.0)
    }

    fn known(self) -> Option<(u16, &'static str, Unit)> {
        Self::KNOWN.into_iter().find(|known| known.2 == self)
    }
}

/// Writers round a size to seven digits or more, and the two feet differ in the sixth.
impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        (self.0 / other.0 - 1.0).abs() < 1e-7
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some((_, name, _)) => formatter.write_str(name),
            None => write!(formatter, "unit of {}", self.0),
        }
    }
}
