//! Index definitions, as `createIndexes` takes them and `listIndexes` gives them back.
//!
//! A partial index's filter is kept here as BSON. Whoever can evaluate it decides which documents the index holds.

mod fields;
mod keys;
mod options;
mod series;

pub use self::fields::{FieldForm, IndexField};
pub use self::keys::visit_index_keys;
pub use self::options::is_index_option;
pub use self::series::Series;
use crate::{Coordinates, Doc, DocBuf, GeoIndex, GeoKind, Path, Result, Value, Writer, bail, order};

#[derive(Clone, Debug, PartialEq)]
pub struct IndexSpec {
    pub name: String,
    pub fields: Vec<IndexField>,
    /// Only on a `2d` index.
    pub coordinates: Option<Coordinates>,
    /// No write may add a second document with one of its keys. Under `prepareUnique`, older ones may share keys.
    pub refuses_duplicates: bool,
    pub is_unique: bool,
    pub is_sparse: bool,
    pub is_partial: bool,
    pub is_hidden: bool,
    /// How long after the earliest date in its field a document is deleted.
    pub expiry_seconds: Option<i64>,
    pub geo_kind: Option<GeoKind>,
    /// Only on the index on `_id` of a time series.
    pub series: Option<Series>,
    geo_fields: Vec<GeoIndex>,
    /// Whether some arrays leave a document without keys.
    has_restricted_keys: bool,
    definition: DocBuf,
}

impl IndexSpec {
    pub const ID_NAME: &str = "_id_";

    /// The index that every collection has.
    pub fn id() -> IndexSpec {
        let definition = bson::rawdoc! { "key": { "_id": 1 }, "name": IndexSpec::ID_NAME };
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
        options::check(given)?;
        let Some(key) = given.get("key").and_then(Value::as_doc) else {
            bail!(FailedToParse, "an index needs a 'key' document");
        };
        let (fields, geo_fields) = (fields::parse(key)?, GeoIndex::parse_all(key, given)?);
        let geo_kind = GeoKind::parse(key, given)?;
        let name = match given.get("name").map(Value::as_str) {
            None => default_name(key),
            Some(Some(name)) if !name.is_empty() && !name.contains('\0') => name.to_owned(),
            Some(_) => bail!(CannotCreateIndex, "an index name must be UTF-8, not empty, and without a zero byte"),
        };
        let coordinates = match given.get("coordinates") {
            Some(_) if fields[0].form != FieldForm::Flat => {
                bail!(InvalidOptions, "only a 2d index takes 'coordinates'")
            }
            coordinates => coordinates.map(Coordinates::parse).transpose()?,
        };
        let definition = options::normalize(given, key, &name, geo_kind);
        let option = |name: &str| definition.as_doc().get(name);
        let is_set = |name: &str| option(name).is_some_and(Value::is_truthy);
        let spec = IndexSpec {
            refuses_duplicates: is_set("unique") || is_set("prepareUnique"),
            has_restricted_keys: geo_fields.is_empty() && keys::are_restricted(&fields),
            is_unique: is_set("unique"),
            is_sparse: is_set("sparse"),
            is_partial: is_set("partialFilterExpression"),
            is_hidden: is_set("hidden"),
            expiry_seconds: option("expireAfterSeconds").and_then(Value::to_i64),
            series: Series::of(definition.as_bytes()),
            name,
            fields,
            coordinates,
            geo_kind,
            geo_fields,
            definition,
        };
        options::check_together(&spec, given).map(|()| spec)
    }

    /// The same index, with these options in place of its own.
    pub fn with_options(&self, options: Doc) -> Result<IndexSpec> {
        let mut given = Writer::new();
        for (name, value) in self.definition().iter().filter(|(name, _)| options.get(name).is_none()).chain(options) {
            given.put(name, value);
        }
        IndexSpec::parse(given.finish().as_doc())
    }

    /// What `listIndexes` shows. [`IndexSpec::parse`] reads it back.
    pub fn definition(&self) -> Doc<'_> {
        self.definition.as_doc()
    }

    pub fn key(&self) -> Doc<'_> {
        self.definition().get("key").and_then(Value::as_doc).expect("a definition has a key")
    }

    pub fn has_key(&self, key: Doc) -> bool {
        order::compare_docs(self.key(), key).is_eq()
    }

    /// Whether a hint or `dropIndexes` means it by this value, which is a name or a key.
    pub fn is_named_by(&self, given: Value) -> bool {
        given.as_doc().map_or(given.as_str() == Some(&self.name), |key| self.has_key(key))
    }

    /// Whether this is the index that every collection has.
    pub fn is_id(&self) -> bool {
        self.fields.len() == 1 && self.key().id().and_then(Value::to_i64) == Some(1)
    }

    /// Whether writes must look for other holders of their keys. Keys that include `_id` differ without that.
    pub fn needs_duplicate_check(&self) -> bool {
        self.refuses_duplicates && self.fields.iter().all(|field| field.path.as_str() != "_id")
    }

    /// Whether rows are kept in the order of its values. A geo index needs that only to find duplicates.
    #[inline]
    pub fn orders_values(&self) -> bool {
        self.geo_fields.is_empty() || self.refuses_duplicates
    }

    pub fn partial_filter(&self) -> Option<Doc<'_>> {
        self.definition().get("partialFilterExpression").and_then(Value::as_doc)
    }

    /// The first geo field.
    pub fn geo(&self) -> Option<&GeoIndex> {
        self.geo_fields.first()
    }

    pub fn geo_fields(&self) -> &[GeoIndex] {
        &self.geo_fields
    }

    /// Whether [`IndexSpec::check`] can refuse a document.
    #[inline]
    pub fn is_restrictive(&self) -> bool {
        !self.geo_fields.is_empty() || self.has_restricted_keys || self.series.is_some()
    }

    /// Refuses a document that the index cannot hold.
    #[inline]
    pub fn check(&self, doc: Doc) -> Result<()> {
        if let Some(series) = &self.series {
            return series.check(doc);
        }
        for geo in &self.geo_fields {
            if let Some(GeoKind::Sphere { version }) = self.geo_kind {
                geo.check_sphere(doc, version)?;
                continue;
            }
            let only = geo.check_flat(doc)?;
            self.coordinates.as_ref().map_or(Ok(()), |coordinates| coordinates.check(doc, &geo.path, only))?;
        }
        if self.has_restricted_keys { self.check_keys(doc) } else { Ok(()) }
    }
}

fn default_name(key: Doc) -> String {
    let part = |(name, value): (&str, Value)| match value.as_str() {
        Some(kind) => format!("{name}_{kind}"),
        None => format!("{name}_{value}"),
    };
    key.fields().map(part).collect::<Vec<_>>().join("_")
}
