//! Index definitions, as `createIndexes` takes them and `listIndexes` gives them back.

use stipple_geo::{Grid, Point};

use crate::{Coordinates, Doc, DocBuf, Error, Path, Result, Value, Writer, bail, location};

const INDEX_FIELDS_MAX: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct IndexSpec {
    pub name: String,
    pub kind: IndexKind,
    /// Only on a `2d` index.
    pub coordinates: Option<Coordinates>,
    definition: DocBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum IndexKind {
    /// Ascending, descending or hashed fields. All of them find rows by the value at the first path.
    Ordered(Path),
    Geo(GeoIndex),
}

/// A `2d` index. Its `bits` is checked and kept, but rows are always ordered at full precision.
#[derive(Clone, Debug, PartialEq)]
pub struct GeoIndex {
    pub path: Path,
    pub grid: Grid,
}

impl IndexSpec {
    /// The index that every collection has.
    pub fn id() -> IndexSpec {
        let definition = bson::rawdoc! { "key": { "_id": 1 }, "name": "_id_" };
        IndexSpec::parse((&definition).into()).expect("the definition is valid")
    }

    /// The `2d` index with the default bounds and name.
    pub fn geo_on(path: &Path) -> Result<IndexSpec> {
        let mut definition = Writer::new();
        definition.open_doc("key").put(path.as_str(), "2d").close();
        IndexSpec::parse(definition.finish().as_doc())
    }

    /// Reads `{key, name, ...}`. A missing name is made from the key, as drivers make it.
    pub fn parse(given: Doc) -> Result<IndexSpec> {
        let Some(key) = given.get("key").and_then(Value::as_doc) else {
            bail!(FailedToParse, "an index needs a 'key' document");
        };
        let (path, geo) = parse_key(key)?;
        let name = match given.get("name") {
            None => default_name(key),
            Some(name) => match name.as_str() {
                Some(name) if !matches!(name, "" | "*") && !name.contains('\0') => name.to_owned(),
                _ => bail!(CannotCreateIndex, "{name} is not a valid index name"),
            },
        };
        let mut definition = Writer::new();
        definition.put("v", 2).put("key", key).put("name", &name);
        let (mut min, mut max, mut coordinates) = (-180.0, 180.0, None);
        for (option, value) in given.fields() {
            match (option, value.to_f64()) {
                ("key" | "name" | "v" | "ns" | "background", _) => continue,
                ("unique" | "sparse" | "hidden", _) if !value.is_truthy() => continue,
                ("min", Some(number)) if geo => min = number,
                ("max", Some(number)) if geo => max = number,
                ("bits", Some(1.0..=32.0)) if geo => {}
                ("coordinates", _) if geo => coordinates = Some(Coordinates::parse(value)?),
                ("coordinates", _) => bail!(InvalidOptions, "only a 2d index takes 'coordinates'"),
                ("min" | "max" | "bits", _) => {
                    bail!(InvalidOptions, "{option}: {value} is invalid: a 2d index takes numbers, and 1 to 32 bits")
                }
                _ => return Err(Error::unsupported(format_args!("index option '{option}'"))),
            }
            definition.put(option, value);
        }
        let kind = match Grid::new(min, max) {
            Some(grid) if geo => IndexKind::Geo(GeoIndex { path, grid }),
            Some(_) => IndexKind::Ordered(path),
            None => bail!(InvalidOptions, "a 2d index needs a finite min below its max, not {min} and {max}"),
        };
        Ok(IndexSpec { name, kind, coordinates, definition: definition.finish() })
    }

    /// What `listIndexes` shows. [`IndexSpec::parse`] reads it back.
    pub fn definition(&self) -> Doc<'_> {
        self.definition.as_doc()
    }

    pub fn key(&self) -> Doc<'_> {
        self.definition().get("key").and_then(Value::as_doc).expect("a definition has a key")
    }

    pub fn geo(&self) -> Option<&GeoIndex> {
        if let IndexKind::Geo(index) = &self.kind { Some(index) } else { None }
    }

    /// Refuses a document that the index cannot hold.
    #[inline]
    pub fn check(&self, doc: Doc) -> Result<()> {
        let Some(GeoIndex { path, grid }) = self.geo() else { return Ok(()) };
        let (mut count, mut only, mut outside) = (0, None, None);
        location::visit(doc, path, &mut |point, _| {
            (count, only) = (count + 1, (count == 0).then_some(point));
            outside = outside.or((!grid.contains(point)).then_some(point));
        })?;
        if let Some(Point { x, y }) = outside {
            let (min, max) = (grid.min(), grid.max());
            bail!(13027, "point [{x}, {y}] in '{path}' is not in the 2d index's interval [{min}, {max}]")
        }
        self.coordinates.as_ref().map_or(Ok(()), |coordinates| coordinates.check(doc, path, only))
    }
}

/// The first path, and whether it is `2d`.
fn parse_key(key: Doc) -> Result<(Path, bool)> {
    if key.iter().count() > INDEX_FIELDS_MAX {
        bail!(CannotCreateIndex, "an index has at most {INDEX_FIELDS_MAX} fields");
    }
    let mut first = None;
    for (name, value) in key.fields() {
        let path = Path::new(name);
        if name.ends_with("$**") {
            return Err(Error::unsupported("a wildcard index"));
        }
        if !path.is_plain() {
            bail!(CannotCreateIndex, "'{name}' is not a valid field of an index");
        }
        let geo = match (value.as_str(), value.to_f64()) {
            (Some("2d"), _) if first.is_none() => true,
            (Some("2d"), _) => bail!(CannotCreateIndex, "2d has to be first in index {key}"),
            (Some("hashed"), _) => false,
            (Some(kind @ ("2dsphere" | "text")), _) => return Err(Error::unsupported(format_args!("a {kind} index"))),
            (_, Some(direction)) if direction.abs() > 0.0 => false,
            _ => bail!(CannotCreateIndex, "{value} is not a valid index type for '{name}'"),
        };
        first.get_or_insert((path, geo));
    }
    match first {
        Some(first) => Ok(first),
        None => bail!(CannotCreateIndex, "an index key cannot be empty"),
    }
}

fn default_name(key: Doc) -> String {
    let part = |(name, value): (&str, Value)| match value.as_str() {
        Some(kind) => format!("{name}_{kind}"),
        None => format!("{name}_{value}"),
    };
    key.fields().map(part).collect::<Vec<_>>().join("_")
}
