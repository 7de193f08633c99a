//! The key pattern of an index: its paths, and what it makes of each.

use crate::{Doc, Error, Path, Result, bail};

const INDEX_FIELDS_MAX: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct IndexField {
    pub path: Path,
    pub form: FieldForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldForm {
    Ascending,
    Descending,
    Hashed,
    /// `2d`.
    Flat,
    /// `2dsphere`.
    Sphere,
}

impl FieldForm {
    pub fn is_ordered(self) -> bool {
        matches!(self, FieldForm::Ascending | FieldForm::Descending)
    }

    pub fn is_geo(self) -> bool {
        matches!(self, FieldForm::Flat | FieldForm::Sphere)
    }
}

/// There is at least one field.
pub(super) fn parse(key: Doc) -> Result<Vec<IndexField>> {
    let mut fields: Vec<IndexField> = Vec::new();
    let is_special = key.values().any(|value| matches!(value.as_str(), Some("2d" | "2dsphere" | "hashed")));
    for (name, value) in key.fields() {
        if fields.len() == INDEX_FIELDS_MAX {
            bail!(13103, "an index has at most {INDEX_FIELDS_MAX} fields");
        }
        let form = match (value.as_str(), value.to_f64()) {
            (Some("2d"), _) => FieldForm::Flat,
            (Some("2dsphere"), _) => FieldForm::Sphere,
            (Some("hashed"), _) => FieldForm::Hashed,
            (Some(kind @ ("text" | "columnstore")), _) if is_special => {
                bail!(CannotCreateIndex, "index {key} mixes {kind} with another special kind")
            }
            (Some(kind @ ("text" | "columnstore")), _) => {
                return Err(Error::unsupported(format_args!("a {kind} index")));
            }
            (_, Some(direction)) if direction > 0.0 => FieldForm::Ascending,
            (_, Some(direction)) if direction < 0.0 => FieldForm::Descending,
            _ => bail!(CannotCreateIndex, "{value} is not a valid index type for '{name}'"),
        };
        if !is_special && (name == "$**" || name.ends_with(".$**")) {
            return Err(Error::unsupported("a wildcard index"));
        }
        let is_valid = |(at, part): (usize, &str)| {
            !part.is_empty() && (!part.starts_with('$') || at > 0 && matches!(part, "$id" | "$ref" | "$db"))
        };
        if name == "_fts" || !name.split('.').enumerate().all(is_valid) {
            bail!(CannotCreateIndex, "'{name}' is not a valid field of an index");
        }
        if !form.is_ordered() && fields.iter().any(|other| !other.form.is_ordered() && other.form != form) {
            bail!(CannotCreateIndex, "index {key} mixes special kinds; it can have one of hashed, 2d and 2dsphere");
        }
        if form == FieldForm::Hashed && fields.iter().any(|other| other.form == form) {
            bail!(31303, "index {key} has more than one hashed field");
        }
        fields.push(IndexField { path: Path::new(name), form });
    }
    if fields.is_empty() {
        bail!(CannotCreateIndex, "an index key cannot be empty");
    }
    Ok(fields)
}
