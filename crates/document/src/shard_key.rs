//! Shard keys: from a pattern such as `{region: 1, _id: "hashed"}` to the [`Key`] that places a document.

use crate::{Doc, DocBuf, Error, Key, Kind, Lookup, Path, Result, Value, bail, key};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyField {
    pub path: Path,
    pub hashed: bool,
}

impl KeyField {
    /// Appends this field's part of the key of a document that holds `value`.
    #[inline]
    pub fn push(&self, value: Value, key: &mut Key) {
        if self.hashed {
            key.push(Value::new(Kind::Int64, &key::hash(value).to_le_bytes()));
        } else {
            key.push(value);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShardKey {
    pattern: DocBuf,
    fields: Vec<KeyField>,
}

impl ShardKey {
    pub fn parse(pattern: Doc) -> Result<ShardKey> {
        let mut fields: Vec<KeyField> = Vec::new();
        for (name, value) in pattern.fields() {
            let hashed = match (value.as_str(), value.to_i64()) {
                (Some("hashed"), _) => true,
                (Some("2d"), _) => return Err(Error::unsupported("a 2d shard key")),
                (_, Some(1)) => false,
                _ => bail!(BadValue, "shard key {pattern} may hold only 1 or \"hashed\" for each field"),
            };
            let path = Path::new(name);
            if !path.is_plain() || fields.iter().any(|field| field.path == path) {
                bail!(BadValue, "shard key {pattern} has an invalid or repeated field '{name}'");
            }
            if hashed && fields.iter().any(|field| field.hashed) {
                bail!(BadValue, "shard key {pattern} has more than one hashed field");
            }
            fields.push(KeyField { path, hashed });
        }
        if fields.is_empty() {
            bail!(BadValue, "a shard key cannot be empty");
        }
        Ok(ShardKey { pattern: pattern.to_buf(), fields })
    }

    pub fn pattern(&self) -> Doc<'_> {
        self.pattern.as_doc()
    }

    pub fn fields(&self) -> &[KeyField] {
        &self.fields
    }

    /// Whether `_id` alone decides the key, so that `_id` is unique across shards.
    pub fn is_id(&self) -> bool {
        self.fields.iter().all(|field| field.path.as_str() == "_id")
    }

    /// The document's key. A missing field counts as null, and an array is refused.
    #[inline]
    pub fn key(&self, doc: Doc) -> Result<Key> {
        let mut key = Key::MIN;
        for field in &self.fields {
            let value = match field.path.lookup(doc) {
                Lookup::Missing => Value::NULL,
                Lookup::Found(value) if value.kind != Kind::Array => value,
                _ => bail!(ShardKeyNotFound, "shard key field '{}' cannot be or lie within an array", field.path),
            };
            field.push(value, &mut key);
        }
        Ok(key)
    }

    /// A chunk bound as `split` and `moveChunk` take it: every field in order, a hashed one given as its hash.
    pub fn bound(&self, bound: Doc) -> Result<Key> {
        if !bound.fields().map(|(name, _)| name).eq(self.fields.iter().map(|field| field.path.as_str())) {
            bail!(BadValue, "{bound} does not name the fields of shard key {}", self.pattern());
        }
        if bound.values().all(|value| value.kind == Kind::MinKey) {
            return Ok(Key::MIN);
        }
        if bound.values().all(|value| value.kind == Kind::MaxKey) {
            return Ok(Key::max());
        }
        let mut key = Key::MIN;
        for (field, value) in self.fields.iter().zip(bound.values()) {
            if value.kind == Kind::Array {
                bail!(BadValue, "shard key field '{}' cannot be an array", field.path);
            }
            if field.hashed && !matches!(value.kind, Kind::Int64 | Kind::MinKey | Kind::MaxKey) {
                bail!(BadValue, "the bound of hashed field '{}' must be a long, not {value}", field.path);
            }
            key.push(value);
        }
        Ok(key)
    }
}
