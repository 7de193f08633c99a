//! The options of a command or a statement: checked against what it declares, then read by type.

use stipple_document::{Code, Doc, Error, Kind, Result, Value, bail};
use stipple_query::expr::nearest_long;

const ACCEPTED_FIELDS_MAX: usize = 20;

/// The fields that a document may have.
#[derive(Clone, Copy)]
pub struct Schema {
    pub name: &'static str,
    pub accepted: &'static [&'static str],
    /// Options that MongoDB has and Stipple lacks. They pass only when they ask for nothing.
    pub lacking: &'static [&'static str],
}

/// A field that is null or undefined counts as absent.
pub struct Fields<'a> {
    schema: &'static Schema,
    /// In the order of `schema.accepted`.
    found: [Option<Value<'a>>; ACCEPTED_FIELDS_MAX],
}

impl<'a> Fields<'a> {
    pub fn new(schema: &'static Schema) -> Fields<'a> {
        assert!(schema.accepted.len() <= ACCEPTED_FIELDS_MAX);
        Fields { schema, found: [None; ACCEPTED_FIELDS_MAX] }
    }

    pub fn parse(schema: &'static Schema, document: Doc<'a>) -> Result<Fields<'a>> {
        let mut fields = Fields::new(schema);
        document.iter().try_for_each(|(name, value)| fields.add(name, value))?;
        Ok(fields)
    }

    pub fn add(&mut self, name: &'a [u8], value: Value<'a>) -> Result<()> {
        let among = |names: &[&str]| names.iter().position(|known| known.as_bytes() == name);
        let Some(position) = among(self.schema.accepted) else {
            return match among(self.schema.lacking).is_some() {
                true if name == b"collation" => check_collation(value),
                true if asks_for_nothing(value) => Ok(()),
                true => Err(Error::unsupported(format_args!("the option '{}'", self.path(name)))),
                false => bail!(IDLUnknownField, "field '{}' is unknown", self.path(name)),
            };
        };
        if self.found[position].replace(value).is_some() {
            bail!(40413, "field '{}' is given twice", self.path(name));
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.given(name).filter(|value| !value.is_nullish())
    }

    /// The field, even if it is null.
    pub fn given(&self, name: &str) -> Option<Value<'a>> {
        let position = self.schema.accepted.iter().position(|known| *known == name).expect("the field is declared");
        self.found[position]
    }

    pub fn any(&self, name: &str) -> Result<Option<Value<'a>>> {
        Ok(self.get(name))
    }

    pub fn doc(&self, name: &str) -> Result<Option<Doc<'a>>> {
        self.typed(name, "an object", Value::as_doc)
    }

    pub fn doc_or_empty(&self, name: &str) -> Result<Doc<'a>> {
        Ok(self.doc(name)?.unwrap_or(Doc::EMPTY))
    }

    pub fn array(&self, name: &str) -> Result<Option<Doc<'a>>> {
        self.typed(name, "an array", Value::as_array)
    }

    pub fn text(&self, name: &str) -> Result<Option<&'a str>> {
        self.typed(name, "a string", Value::as_str)
    }

    pub fn boolean(&self, name: &str) -> Result<Option<bool>> {
        self.typed(name, "a boolean", |value| {
            (value.kind == Kind::Bool || value.kind.is_number()).then(|| value.is_truthy())
        })
    }

    /// A boolean that is false unless given.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.boolean(name)?.unwrap_or(false))
    }

    /// [`Fields::flag`], where MongoDB takes no number for it.
    pub fn strict_flag(&self, name: &str) -> Result<bool> {
        Ok(self.typed(name, "true or false", Value::as_bool)?.unwrap_or(false))
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        self.typed(name, "a whole number", Value::to_i64)
    }

    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        self.not_negative(name, self.integer(name)?)
    }

    /// A count, where MongoDB takes any number and drops its fraction.
    pub fn rounded_count(&self, name: &str) -> Result<Option<u64>> {
        self.not_negative(name, self.typed(name, "a number", nearest_long)?)
    }

    fn not_negative(&self, name: &str, given: Option<i64>) -> Result<Option<u64>> {
        match given {
            Some(value @ ..0) => bail!(BadValue, "field '{}' must not be negative, but is {value}", self.path(name)),
            value => Ok(value.map(i64::unsigned_abs)),
        }
    }

    /// A count that fits in 32 bits.
    pub fn small_count(&self, name: &str) -> Result<Option<u32>> {
        let narrow = |count: u64| {
            let too_large =
                |_| Error::new(Code::BadValue, format!("field '{}' is too large: {count}", self.path(name)));
            count.try_into().map_err(too_large)
        };
        self.count(name)?.map(narrow).transpose()
    }

    pub fn binary(&self, name: &str) -> Result<Option<&'a [u8]>> {
        self.typed(name, "binary data", |value| Some(value.as_binary()?.1))
    }

    /// A field that must be there: `fields.required("q", Fields::doc)`.
    pub fn required<T>(&self, name: &str, read: impl FnOnce(&Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, name)?.ok_or_else(|| Error::new(Code(40414), format!("field '{}' is required", self.path(name))))
    }

    pub fn typed<T>(&self, name: &str, wanted: &str, read: impl FnOnce(Value<'a>) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        match read(value) {
            None => bail!(TypeMismatch, "field '{}' must be {wanted}, not {value}", self.path(name)),
            read => Ok(read),
        }
    }

    fn path(&self, name: impl AsRef<[u8]>) -> String {
        format!("{}.{:.100}", self.schema.name, String::from_utf8_lossy(name.as_ref()))
    }
}

fn asks_for_nothing(value: Value) -> bool {
    value.as_container().map_or(!value.is_truthy(), Doc::is_empty)
}

/// Only the simple collation passes. It compares bytes, whatever else is set.
fn check_collation(given: Value) -> Result<()> {
    #[rustfmt::skip]
    static COLLATION: Schema = Schema {
        name: "collation",
        accepted: &[
            "locale", "caseLevel", "caseFirst", "strength", "numericOrdering", "alternate", "maxVariable",
            "normalization", "backwards", "version",
        ],
        lacking: &[],
    };
    match given.as_doc() {
        None if given.is_nullish() => Ok(()),
        None => bail!(TypeMismatch, "field 'collation' must be an object, not {given}"),
        Some(options) if options.is_empty() => Ok(()),
        Some(options) => match Fields::parse(&COLLATION, options)?.required("locale", Fields::text)? {
            "simple" => Ok(()),
            "" => bail!(BadValue, "the locale of a collation cannot be empty"),
            locale => Err(Error::unsupported(format_args!("the collation '{locale:.100}'"))),
        },
    }
}
