//! The geo fields of an index: their options, and which documents they can hold.

use stipple_geo::{Grid, Point};

use crate::{Doc, Error, Path, Result, Value, Writer, bail, location};

/// A `2d` index. Its `bits` is checked and kept, but rows are always ordered at full precision.
#[derive(Clone, Debug, PartialEq)]
pub struct GeoIndex {
    pub path: Path,
    pub grid: Grid,
}

impl GeoIndex {
    /// The geo fields of `key`. The options in `given` are known to have the right types.
    pub(crate) fn parse_all(key: Doc, given: Doc) -> Result<Vec<GeoIndex>> {
        let number = |option: &str, default| given.get(option).and_then(Value::to_f64).unwrap_or(default);
        let mut fields = Vec::new();
        for (position, (name, kind)) in key.fields().enumerate() {
            match kind.as_str() {
                Some("2dsphere") => return Err(Error::unsupported("a 2dsphere index")),
                Some("2d") if position > 0 => bail!(CannotCreateIndex, "2d has to be first in index {key}"),
                Some("2d") => {
                    let (min, max) = (number("min", -180.0), number("max", 180.0));
                    let Some(grid) = Grid::new(min, max).filter(|_| (1.0..=32.0).contains(&number("bits", 26.0)))
                    else {
                        bail!(InvalidOptions, "a 2d index needs a finite min below its max, and 1 to 32 bits")
                    };
                    fields.push(GeoIndex { path: Path::new(name), grid });
                }
                _ => {}
            }
        }
        Ok(fields)
    }

    /// Adds to a definition the options that have a default which is listed.
    pub(crate) fn complete(_fields: &[GeoIndex], _given: Doc, _definition: &mut Writer) {}

    /// Refuses a document that the field cannot hold. Returns its location, if it has just one.
    #[inline]
    pub fn check(&self, doc: Doc) -> Result<Option<Point>> {
        let GeoIndex { path, grid } = self;
        let (mut count, mut only, mut outside) = (0, None, None);
        location::visit(doc, path, &mut |point, _| {
            (count, only) = (count + 1, (count == 0).then_some(point));
            outside = outside.or((!grid.contains(point)).then_some(point));
        })?;
        if let Some(Point { x, y }) = outside {
            let (min, max) = (grid.min(), grid.max());
            bail!(13027, "point [{x}, {y}] in '{path}' is not in the 2d index's interval [{min}, {max}]")
        }
        Ok(only)
    }
}
