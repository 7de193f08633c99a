//! The `coordinates` option of a `2d` index: two fields that give a document's position in units of their own.
//!
//! Every stored document has neither field, or has a number in both and its one location where they project to. So
//! bounds on the fields are bounds on the location.

use stipple_geo::{Point, Projection, Rect};

use crate::{Doc, DocBuf, Kind, Lookup, Path, Result, Value, bail};

/// About a metre, which allows for another program's arithmetic.
const TOLERANCE_DEGREES: f64 = 1e-5;

#[derive(Clone, Debug, PartialEq)]
pub struct Coordinates {
    pub fields: [Path; 2],
    /// Without one, the location equals the fields.
    projection: Option<Projection>,
    /// Means nothing to the server, but makes two indexes conflict if it differs.
    system: Option<DocBuf>,
}

impl Coordinates {
    pub(crate) fn parse(given: Value) -> Result<Coordinates> {
        let Some(options) = given.as_doc() else {
            bail!(TypeMismatch, "'coordinates' must be a document, not {given}")
        };
        let (mut fields, mut projection, mut system) = (Vec::new(), None, None);
        for (name, value) in options.fields() {
            match (name, value.as_array(), value.as_str(), value.as_doc()) {
                ("fields", Some(names), ..) => {
                    fields = names.values().take(3).map(|name| Path::new(name.as_str().unwrap_or(""))).collect();
                }
                ("projection", _, Some(text), _) => match Projection::parse(text) {
                    Ok(parsed) => projection = Some(parsed),
                    Err(cause) => bail!(InvalidOptions, "the projection of 'coordinates' cannot be used: {cause}"),
                },
                ("system", .., Some(document)) => system = Some(document.to_buf()),
                _ => bail!(
                    InvalidOptions,
                    "'coordinates' takes an array 'fields', a string 'projection' and a document 'system', \
                     not {name}: {value}"
                ),
            }
        }
        match <[Path; 2]>::try_from(fields) {
            Ok(fields) if fields[0] != fields[1] && fields.iter().all(Path::is_plain) => {
                Ok(Coordinates { fields, projection, system })
            }
            _ => bail!(InvalidOptions, "'coordinates' needs 'fields', the names of two different fields"),
        }
    }

    /// `location` is the document's only one at `path`, if it has exactly one.
    pub(crate) fn check(&self, doc: Doc, path: &Path, location: Option<Point>) -> Result<()> {
        let [across, up] = &self.fields;
        let found = [across.lookup(doc), up.lookup(doc)];
        if found.iter().all(|it| matches!(it, Lookup::Missing | Lookup::Found(Value { kind: Kind::Null, .. }))) {
            return Ok(());
        }
        let [Some(x), Some(y)] = found.map(|it| if let Lookup::Found(value) = it { value.to_f64() } else { None })
        else {
            bail!(121, "'{across}' and '{up}' are the coordinates of '{path}', so both must be numbers or be missing");
        };
        match self.locate(Point { x, y }) {
            Some(wanted) if location.is_some_and(|location| self.agree(wanted, location)) => Ok(()),
            Some(wanted) => {
                bail!(
                    121,
                    "a document with {across} {x} and {up} {y} must have [{}, {}] in '{path}'",
                    wanted.x,
                    wanted.y
                )
            }
            None => bail!(121, "{across} {x} and {up} {y} lie outside the projection of the 2d index on '{path}'"),
        }
    }

    /// Where a document with these values in the fields is to be, if it can be anywhere.
    pub fn locate(&self, position: Point) -> Option<Point> {
        self.projection.as_ref().map_or(Some(position), |projection| projection.locate(position))
    }

    /// Whether every row passes, given the columns of the two fields and of the location.
    pub fn all_fit(&self, [xs, ys]: [&[f64]; 2], locations: [&[f64]; 2]) -> bool {
        let all_agree = |wanted: [&[f64]; 2]| {
            let pairs = points(wanted).zip(points(locations));
            pairs.fold(true, |all, (wanted, location)| all & self.agree(wanted, location))
        };
        match &self.projection {
            None => all_agree([xs, ys]),
            Some(projection) => projection.locate_all(xs, ys).is_ok_and(|[xs, ys]| all_agree([&xs, &ys])),
        }
    }

    /// A box around the location of every document whose fields lie in `positions`, unless it could be anywhere.
    pub fn locations(&self, positions: Rect) -> Option<Rect> {
        let Some(projection) = &self.projection else { return Some(positions) };
        // The excess allows for rounding.
        Some(projection.cover(positions)?.grown(TOLERANCE_DEGREES * 1.001))
    }

    #[inline]
    fn agree(&self, wanted: Point, location: Point) -> bool {
        let tolerance = if self.projection.is_some() { TOLERANCE_DEGREES } else { 0.0 };
        ((wanted.x - location.x).abs() <= tolerance) & ((wanted.y - location.y).abs() <= tolerance)
    }
}

fn points<'a>([xs, ys]: [&'a [f64]; 2]) -> impl Iterator<Item = Point> + 'a {
    xs.iter().zip(ys).map(|(&x, &y)| Point { x, y })
}
