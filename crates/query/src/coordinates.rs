//! What the survey queries share: the fields that give a document its position, and how their options are read.

use stipple_document::{Doc, Lookup, Path, Result, Value, bail};
use stipple_geo::{Point, Position, ZONE_COORDINATE_MAX};

use crate::field_path;

const USUAL_FIELDS: [&str; 3] = ["X", "Y", "Z"];

/// A document has a position if each field is one finite number, outside any array. With two fields, the height is zero.
#[inline]
pub(crate) fn position_of(doc: Doc, fields: &[Path]) -> Option<Position> {
    let mut position = [0.0; 3];
    for (coordinate, path) in position.iter_mut().zip(fields) {
        let Lookup::Found(value) = path.lookup(doc) else { return None };
        *coordinate = value.to_f64().filter(|number| number.is_finite())?;
    }
    Some(position)
}

/// The options of `owner`, in the order of `names`. It refuses any other, and any that is given twice.
pub(crate) fn options<'a, const N: usize>(
    owner: &str,
    given: Value<'a>,
    names: [&str; N],
) -> Result<[Option<Value<'a>>; N]> {
    let Some(given) = given.as_doc() else { bail!(TypeMismatch, "{owner} needs a document, not {given}") };
    let mut found = [None; N];
    for (name, value) in given.fields() {
        match names.iter().position(|known| *known == name) {
            None => bail!(BadValue, "{owner} has no option '{name}': it takes {}", names.join(", ")),
            Some(at) if found[at].is_some() => bail!(BadValue, "{owner} has its option '{name}' twice"),
            Some(at) => found[at] = Some(value),
        }
    }
    Ok(found)
}

/// An option, with what an error must say of it.
#[derive(Clone, Copy)]
pub(crate) struct Named<'a> {
    pub owner: &'static str,
    pub name: &'static str,
    pub given: Option<Value<'a>>,
}

impl<'a> Named<'a> {
    pub fn new(owner: &'static str, name: &'static str, given: Option<Value<'a>>) -> Named<'a> {
        Named { owner, name, given }
    }

    /// Reads it only if it is given.
    pub fn optional<T>(self, read: impl FnOnce(Named<'a>) -> Result<T>) -> Result<Option<T>> {
        self.given.map(|_| read(self)).transpose()
    }

    /// Reads it with `read`, which gives nothing for what is not as `wanted` says.
    pub fn read<T>(self, wanted: &str, read: impl FnOnce(Value<'a>) -> Option<T>) -> Result<T> {
        let Named { owner, name, given } = self;
        let Some(given) = given else { bail!(BadValue, "{owner} needs '{name}', which is {wanted}") };
        let Some(value) = read(given) else { bail!(BadValue, "'{name}' of {owner} needs {wanted}, not {given}") };
        Ok(value)
    }

    /// The elements of an array, each under this name.
    pub fn elements(self, wanted: &str, count_max: usize) -> Result<Vec<Named<'a>>> {
        let elements = self.read(wanted, Value::as_array)?.values().take(count_max + 1);
        let elements: Vec<_> = elements.map(|element| Named { given: Some(element), ..self }).collect();
        if elements.len() > count_max {
            bail!(BadValue, "'{}' of {} can have at most {count_max} elements", self.name, self.owner);
        }
        Ok(elements)
    }

    pub fn length(self) -> Result<f64> {
        self.read("a number from 0 to 1e100", |given| coordinate(given).filter(|length| *length >= 0.0))
    }

    pub fn count(self) -> Result<usize> {
        let whole = |given: Value| usize::try_from(given.to_i64()?).ok();
        self.read("a whole number above zero", |given| whole(given).filter(|count| *count > 0))
    }

    pub fn point(self) -> Result<Point> {
        let flat =
            |(position, axes): (Position, usize)| (axes == 2).then_some(Point { x: position[0], y: position[1] });
        self.read("[x, y], in numbers from -1e100 to 1e100", |given| flat(position(given)?))
    }

    /// With the number of its coordinates.
    pub fn position(self) -> Result<(Position, usize)> {
        self.read("[x, y] or [x, y, z], in numbers from -1e100 to 1e100", position)
    }

    pub fn path(self) -> Result<Path> {
        let Named { owner, name, .. } = self;
        field_path::parse(self.read("the name of a field", Value::as_str)?).map_err(|error| stipple_document::Error {
            message: format!("'{name}' of {owner}: {}", error.message),
            ..error
        })
    }

    /// The fields of so many coordinates. A name for the height may be given where it is not needed.
    pub fn fields(self, axes: usize) -> Result<Vec<Path>> {
        if self.given.is_none() {
            return Ok(USUAL_FIELDS[..axes].iter().copied().map(Path::new).collect());
        }
        let mut paths = self.paths(USUAL_FIELDS.len())?;
        if paths.len() < axes {
            bail!(BadValue, "'{}' of {} needs a field for each of the {axes} coordinates", self.name, self.owner);
        }
        paths.truncate(axes);
        Ok(paths)
    }

    pub fn paths(self, count_max: usize) -> Result<Vec<Path>> {
        let names = self.elements("an array of the names of fields", count_max)?;
        let paths = names.into_iter().map(Named::path).collect::<Result<Vec<_>>>()?;
        if let Some((_, twice)) = paths.iter().enumerate().find(|(at, path)| paths[..*at].contains(path)) {
            bail!(BadValue, "'{}' of {} names '{twice}' twice", self.name, self.owner);
        }
        Ok(paths)
    }
}

fn coordinate(given: Value) -> Option<f64> {
    given.to_f64().filter(|number| number.abs() <= ZONE_COORDINATE_MAX)
}

fn position(given: Value) -> Option<(Position, usize)> {
    let (mut position, mut axes) = ([0.0; 3], 0);
    for value in given.as_array()?.values() {
        *position.get_mut(axes)? = coordinate(value)?;
        axes += 1;
    }
    (axes >= 2).then_some((position, axes))
}
