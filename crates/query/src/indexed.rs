//! Which documents an index holds, as a filter. The store lists every row in every index, so this is what makes one
//! sparse or partial.

use stipple_document::{Code, Doc, Error, GeoKind, IndexSpec, Kind, Path, Result, Value, bail};

use crate::filter::{Comparison, Test};
use crate::{Filter, Scope};

/// How deep the tests of a partial index's filter may lie, counting from one.
const PARTIAL_LEVELS_MAX: usize = 4;

impl Filter {
    /// Takes the documents for which the index has a key. It refuses a filter that no partial index may have.
    pub fn of_members(index: &IndexSpec) -> Result<Filter> {
        let partial = index.partial_filter().map_or(Ok(Filter::ALL), parse_partial)?;
        let exists = |path: &Path| Filter::Field(path.clone(), Test::Exists);
        let present: Vec<Filter> = match index.geo_kind {
            None => index.fields.iter().filter(|_| index.is_sparse).map(|field| exists(&field.path)).collect(),
            Some(GeoKind::Sphere { version: 1 }) => Vec::new(),
            Some(_) => index.geo_fields().iter().flat_map(|geo| ways_to_be_located(&geo.path)).collect(),
        };
        Ok(match <[Filter; 1]>::try_from(present) {
            Ok([only]) => partial.and(only),
            Err(present) if present.is_empty() => partial,
            Err(present) => partial.and(Filter::Or(present)),
        })
    }

    /// Takes the documents that may have an array on one of the index's paths. Columns decide it for most rows.
    pub fn of_arrays(index: &IndexSpec) -> Filter {
        let paths = index.fields.iter().map(|field| field.path.as_str());
        let prefixes = paths.flat_map(|path| path.match_indices('.').map(|(end, _)| &path[..end]).chain([path]));
        Filter::Or(prefixes.map(|prefix| Filter::Field(Path::new(prefix), Test::Type(vec![Kind::Array]))).collect())
    }

    /// A collection's validator. Its verdict on a document depends on nothing else but the time.
    pub fn parse_validator(validator: Doc, scope: &Scope) -> Result<Filter> {
        match first_operator(validator, &["$where", "$text", "$rand", "$sampleRate"]) {
            Some(name @ ("$where" | "$text")) => bail!(BadValue, "a validator cannot hold {name}"),
            Some(name) => bail!(3040500, "a validator cannot hold {name}"),
            None => Filter::parse(validator, scope),
        }
    }
}

/// Some value at the path is a document or an array, and not empty. The others there may be anything, or missing.
fn ways_to_be_located(path: &Path) -> [Filter; 2] {
    let exceeds = |empty: Value| Filter::Field(path.clone(), Test::Compare(Comparison::Gt, empty.to_buf()));
    [Doc::EMPTY.as_value(), Doc::EMPTY.as_array_value()].map(exceeds)
}

/// The first of these names that some field has, at any depth.
fn first_operator(doc: Doc, names: &[&'static str]) -> Option<&'static str> {
    doc.fields().find_map(|(name, value)| {
        let own = names.iter().copied().find(|&sought| sought == name);
        own.or_else(|| first_operator(value.as_container().filter(|_| name != "$literal")?, names))
    })
}

fn parse_partial(given: Doc) -> Result<Filter> {
    match first_operator(given, &["$where", "$text", "$expr", "$jsonSchema", "$sampleRate"]) {
        Some(name @ ("$where" | "$text")) => bail!(BadValue, "the filter of a partial index cannot hold {name}"),
        Some(name) => bail!(QueryFeatureNotAllowed, "the filter of a partial index cannot hold {name}"),
        None => {}
    }
    let filter = Filter::parse(given, &Scope::EMPTY)?;
    is_partial(&filter, 1).then_some(filter).ok_or_else(|| {
        let allowed = "comparisons, $in, $exists: true, $type and regions, under $and and $or";
        let message = format!(
            "the filter of a partial index holds only {allowed} in {PARTIAL_LEVELS_MAX} levels, unlike {given}"
        );
        Error::new(Code::CannotCreateIndex, message)
    })
}

fn is_partial(filter: &Filter, level: usize) -> bool {
    match filter {
        Filter::And(members) | Filter::Or(members) => {
            level < PARTIAL_LEVELS_MAX && members.iter().all(|member| is_partial(member, level + 1))
        }
        Filter::Field(_, test) => {
            matches!(test, Test::Compare(..) | Test::In(_) | Test::Exists | Test::Type(_) | Test::Within(_))
        }
        _ => false,
    }
}
