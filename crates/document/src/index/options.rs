//! The options of an index: their types, which go together, and the form in which they are kept and listed.

use super::{FieldForm, IndexSpec, Series};
use crate::{Doc, DocBuf, Error, GeoIndex, GeoKind, Kind, Result, Value, Writer, bail};

/// All that the index on `_id` may be given.
const ID_OPTIONS: [&str; 6] = ["v", "key", "name", "ns", "collation", Series::OPTION];

#[derive(Clone, Copy)]
enum Takes {
    Anything,
    Boolean,
    /// A boolean, or a number that stands for one.
    Flag,
    Number,
    Text,
    Object,
}

fn takes(option: &str) -> Option<Takes> {
    Some(match option {
        "ns" | "expireAfterSeconds" | "storageEngine" | "wildcardProjection" | "weights" | "coordinates" => {
            Takes::Anything
        }
        "hidden" => Takes::Boolean,
        "background" | "unique" | "sparse" | "dropDups" | "prepareUnique" | "clustered" => Takes::Flag,
        "v" | "bits" | "min" | "max" | "bucketSize" | "textIndexVersion" => Takes::Number,
        "2dsphereIndexVersion" | "coarsestIndexedLevel" | "finestIndexedLevel" => Takes::Number,
        "name" | "default_language" | "language_override" => Takes::Text,
        "key" | "partialFilterExpression" | "collation" => Takes::Object,
        _ => return None,
    })
}

/// Whether a client may give it.
pub fn is_index_option(name: &str) -> bool {
    takes(name).is_some()
}

/// Checks each option by itself.
pub(super) fn check(given: Doc) -> Result<()> {
    for (option, value) in given.fields().filter(|(option, _)| *option != Series::OPTION) {
        let (fits, wanted) = match takes(option) {
            None => bail!(InvalidIndexSpecificationOption, "'{option}' is not an option of an index"),
            Some(Takes::Anything) => (true, ""),
            Some(Takes::Boolean) => (value.kind == Kind::Bool, "a boolean"),
            Some(Takes::Flag) => (value.kind == Kind::Bool || value.kind.is_number(), "a boolean"),
            Some(Takes::Number) => (value.kind.is_number(), "a number"),
            Some(Takes::Text) => (value.kind == Kind::String, "a string"),
            Some(Takes::Object) => (value.kind == Kind::Document, "an object"),
        };
        if !fits {
            bail!(TypeMismatch, "the '{option}' of an index must be {wanted}, not {value}");
        }
        check_value(option, value)?;
    }
    Ok(())
}

fn check_value(option: &str, value: Value) -> Result<()> {
    match (option, value.as_doc()) {
        ("v", _) => match value.to_i64().map(i32::try_from) {
            Some(Ok(1 | 2)) => Ok(()),
            Some(Ok(_)) => bail!(CannotCreateIndex, "the version of an index is 1 or 2, not {value}"),
            _ => bail!(BadValue, "the version of an index must be a whole number, not {value}"),
        },
        ("expireAfterSeconds", _) if seconds(value).is_none() => {
            bail!(CannotCreateIndex, "'expireAfterSeconds' must be a number from 0 to {}, not {value}", i32::MAX)
        }
        ("collation", Some(collation)) if collation.is_empty() => bail!(BadValue, "a collation cannot be empty"),
        ("collation", Some(collation)) if collation.get("locale").and_then(Value::as_str) != Some("simple") => {
            Err(Error::unsupported("an index with a collation other than 'simple'"))
        }
        ("storageEngine", engines) if engines.is_none_or(Doc::is_empty) => {
            bail!(CannotCreateIndex, "'storageEngine' must be an object that is not empty, not {value}")
        }
        ("weights", _) => bail!(CannotCreateIndex, "only a text index takes 'weights'"),
        ("wildcardProjection", _) => bail!(BadValue, "only a wildcard index takes 'wildcardProjection'"),
        ("clustered", _) => Err(Error::unsupported("a clustered index")),
        _ => Ok(()),
    }
}

fn seconds(given: Value) -> Option<i32> {
    given.to_f64().map(f64::trunc).filter(|seconds| (0.0..=i32::MAX.into()).contains(seconds)).map(|it| it as i32)
}

/// The definition, with the types and in the order that MongoDB lists. Options that the index has no use for are left
/// out, but for those that only another storage engine would heed, which a dump must give back.
pub(super) fn normalize(given: Doc, key: Doc, name: &str, geo_kind: Option<GeoKind>) -> DocBuf {
    let mut definition = Writer::new();
    let version = given.get("v").and_then(Value::to_i64).unwrap_or(2);
    definition.put("v", version as i32).put("key", key).put("name", name);
    let present = |options: &'static [&'static str]| options.iter().filter_map(|&name| Some((name, given.get(name)?)));
    for (option, value) in present(&[
        "background",
        "unique",
        "hidden",
        "partialFilterExpression",
        "sparse",
        "expireAfterSeconds",
        "storageEngine",
        "prepareUnique",
        Series::OPTION,
    ]) {
        match (option, seconds(value)) {
            ("unique" | "hidden" | "prepareUnique", _) if !value.is_truthy() => continue,
            ("expireAfterSeconds", Some(seconds)) => definition.put(option, seconds),
            ("partialFilterExpression" | "storageEngine" | Series::OPTION, _) => definition.put(option, value),
            _ => definition.put(option, value.is_truthy()),
        };
    }
    GeoIndex::complete(geo_kind, given, &mut definition);
    let geo_options: &[&str] = match geo_kind {
        Some(GeoKind::Flat) => &["bits", "min", "max", "coordinates"],
        Some(GeoKind::Sphere { .. }) => &["2dsphereIndexVersion", "coarsestIndexedLevel", "finestIndexedLevel"],
        _ => &[],
    };
    for (option, value) in present(geo_options) {
        match (option, value.to_f64()) {
            ("min" | "max", Some(bound)) => definition.put(option, bound),
            (_, Some(whole)) => definition.put(option, whole as i32),
            (_, None) => definition.put(option, value),
        };
    }
    definition.finish()
}

/// Checks the options against each other, and against the key.
pub(super) fn check_together(spec: &IndexSpec, given: Doc) -> Result<()> {
    let (name, key) = (&spec.name, spec.key());
    if spec.is_id() {
        return match given.fields().find(|(option, _)| !ID_OPTIONS.contains(option)) {
            Some((option, _)) => bail!(InvalidIndexSpecificationOption, "the index on _id takes no '{option}'"),
            None => Ok(()),
        };
    }
    if spec.fields.len() == 1 && key.id().and_then(Value::to_i64) == Some(-1) {
        bail!(BadValue, "the index on _id is ascending, so its key cannot be {key}");
    } else if name == "*" || name == IndexSpec::ID_NAME {
        bail!(BadValue, "the name '{name}' is reserved, so the index on {key} cannot have it");
    } else if spec.is_sparse && spec.is_partial {
        bail!(CannotCreateIndex, "index '{name}' cannot be both sparse and partial");
    } else if spec.expiry_seconds.is_some() && spec.fields.len() > 1 {
        bail!(CannotCreateIndex, "index '{name}' has several fields, so it takes no 'expireAfterSeconds'");
    } else if spec.is_unique && spec.fields.iter().any(|field| field.form == FieldForm::Hashed) {
        bail!(16764, "index '{name}' is hashed, so it cannot be unique");
    }
    Ok(())
}
