//! Shard keys: from a pattern such as `{region: 1, _id: "hashed"}` to the [`Key`] that places a document.

use stipple_geo::Grid;

use crate::key_reader::KeyReader;
use crate::{
    Coordinates, Doc, DocBuf, GeoIndex, GeoKind, IndexSpec, Key, Kind, Lookup, Path, Result, Value, Writer, bail, key,
    location, spatial_key,
};

#[derive(Clone, Debug, PartialEq)]
pub struct KeyField {
    pub path: Path,
    pub form: KeyForm,
}

/// What stands in a key for a field's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyForm {
    Value,
    Hash,
    /// Only first, and followed by `_id`.
    Geohash(Grid),
}

impl KeyField {
    /// Appends this field's part of the key of a document that holds `value`.
    #[inline]
    pub fn push(&self, value: Value, key: &mut Key) {
        match &self.form {
            KeyForm::Value => key.push(value),
            KeyForm::Hash => key.push(Value::new(Kind::Int64, &key::hash(value).to_le_bytes())),
            KeyForm::Geohash(grid) => *key = spatial_key::start_at(grid, location::pair(value)),
        }
    }

    /// [`KeyField::push`], for a value that no index has checked.
    fn push_given(&self, value: Value, key: &mut Key) -> Result<()> {
        if let KeyForm::Geohash(grid) = self.form {
            if value.kind != Kind::Null && !location::pair(value).is_some_and(|point| grid.contains(point)) {
                bail!(BadValue, "'{}' must be null or a point within its 2d index's bounds, not {value}", self.path);
            }
        } else if value.kind == Kind::Array {
            bail!(BadValue, "shard key field '{}' cannot be an array", self.path);
        }
        self.push(value, key);
        Ok(())
    }

    /// The field's value in a document, which is null if it is missing, unless no key can hold it.
    #[inline]
    pub fn value_in<'a>(&self, doc: Doc<'a>) -> Option<Value<'a>> {
        match self.path.lookup(doc) {
            Lookup::Missing => Some(Value::NULL),
            Lookup::Found(value) => self.holds(value).then_some(value),
            Lookup::ThroughArray => None,
        }
    }

    /// Whether the value is a single one. A filter would match anything else by its parts.
    #[inline]
    pub fn holds(&self, value: Value) -> bool {
        let is_flat = |members: Doc| members.values().all(|member| member.as_container().is_none());
        match self.form {
            KeyForm::Geohash(_) => value.as_container().is_none_or(is_flat),
            KeyForm::Value | KeyForm::Hash => value.kind != Kind::Array,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ShardKey {
    pattern: DocBuf,
    fields: Vec<KeyField>,
    /// The `2d` index of a spatial key. Its collection keeps that index for good, so the pattern alone is stored.
    index: Option<IndexSpec>,
}

impl ShardKey {
    /// A spatial key has the default `2d` index until [`ShardKey::under`] gives it its collection's.
    pub fn parse(pattern: Doc) -> Result<ShardKey> {
        let mut fields: Vec<KeyField> = Vec::new();
        for (name, value) in pattern.fields() {
            let path = Path::new(name);
            if !path.is_plain() || fields.iter().any(|field| field.path == path) {
                bail!(BadValue, "shard key {pattern} has an invalid or repeated field '{name}'");
            }
            let form = match (value.as_str(), value.to_i64()) {
                (Some("hashed"), _) => KeyForm::Hash,
                (Some("2d"), _) if pattern.iter().count() == 1 => {
                    return Ok(ShardKey::by_location(pattern.to_buf(), &IndexSpec::geo_on(&path)?));
                }
                (Some("2d"), _) => bail!(BadValue, "shard key {pattern} can have no other field beside a \"2d\" one"),
                (_, Some(1)) => KeyForm::Value,
                _ => bail!(BadValue, "shard key {pattern} may hold only 1, \"hashed\" or \"2d\" for each field"),
            };
            if form == KeyForm::Hash && fields.iter().any(|field| field.form == form) {
                bail!(BadValue, "shard key {pattern} has more than one hashed field");
            }
            fields.push(KeyField { path, form });
        }
        if fields.is_empty() {
            bail!(BadValue, "a shard key cannot be empty");
        }
        Ok(ShardKey { pattern: pattern.to_buf(), fields, index: None })
    }

    fn by_location(pattern: DocBuf, index: &IndexSpec) -> ShardKey {
        let GeoIndex { path, grid } = index.geo().expect("the index is a 2d one").clone();
        let id = KeyField { path: Path::new("_id"), form: KeyForm::Value };
        let fields = vec![KeyField { path, form: KeyForm::Geohash(grid) }, id];
        ShardKey { pattern, fields, index: Some(index.clone()) }
    }

    /// The key as it is in a collection with these indexes.
    pub fn under(self, indexes: &[IndexSpec]) -> ShardKey {
        match indexes.iter().find(|index| self.rests_on(index)) {
            Some(index) => ShardKey::by_location(self.pattern, index),
            None => self,
        }
    }

    /// Whether this is a spatial key, and that the `2d` index on its field.
    pub fn rests_on(&self, index: &IndexSpec) -> bool {
        index.geo_kind == Some(GeoKind::Flat)
            && self.spatial().zip(index.geo()).is_some_and(|(own, other)| own.path == other.path)
    }

    /// The field and the grid, if this is a spatial key.
    #[inline]
    pub fn spatial(&self) -> Option<&GeoIndex> {
        self.index.as_ref()?.geo()
    }

    /// The fields that decide a spatial key's location, if its index names some.
    pub fn coordinates(&self) -> Option<&Coordinates> {
        self.index.as_ref()?.coordinates.as_ref()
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

    /// The document's key. A missing field counts as null. An array is refused, unless it is a spatial key's pair.
    #[inline]
    pub fn key(&self, doc: Doc) -> Result<Key> {
        let mut key = Key::MIN;
        for field in &self.fields {
            let path = &field.path;
            let value = match (field.value_in(doc), field.form) {
                (Some(value), _) => value,
                (None, KeyForm::Geohash(_)) => {
                    bail!(
                        ShardKeyNotFound,
                        "shard key field '{path}' must be one pair of numbers, not a list or in one"
                    )
                }
                (None, _) => bail!(ShardKeyNotFound, "shard key field '{path}' cannot be or lie within an array"),
            };
            field.push(value, &mut key);
        }
        Ok(key)
    }

    /// A chunk bound as `split` and `moveChunk` take it: every field in order, a hashed one given as its hash. That of
    /// a spatial key may leave out `_id`.
    pub fn bound(&self, bound: Doc) -> Result<Key> {
        let is_short = self.index.is_some() && bound.iter().count() == 1;
        let named = if is_short { &self.fields[..1] } else { &self.fields[..] };
        if !bound.fields().map(|(name, _)| name).eq(named.iter().map(|field| field.path.as_str())) {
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
            let path = &field.path;
            match (field.form, value.kind) {
                (_, Kind::MinKey | Kind::MaxKey) | (KeyForm::Hash, Kind::Int64) => key.push(value),
                (KeyForm::Hash, _) => bail!(BadValue, "the bound of hashed field '{path}' must be a long, not {value}"),
                _ => field.push_given(value, &mut key)?,
            }
        }
        Ok(key)
    }

    /// The reverse of [`ShardKey::bound`]. A geohash is shown as the middle of its cell.
    pub fn describe(&self, bound: &[u8]) -> DocBuf {
        let (mut values, mut described) = (KeyReader(bound), Writer::new());
        for field in &self.fields {
            let (name, value) = (field.path.as_str(), values.next());
            match (value.as_ref().map(|value| value.as_value()), field.form) {
                (None, _) if *bound == *Key::max() => described.put(name, Value::MAX_KEY),
                (None, _) if self.index.is_some() && !bound.is_empty() => break,
                (None, _) => described.put(name, Value::MIN_KEY),
                (Some(hash), KeyForm::Hash) if hash.kind.is_number() => described.put(name, hash.to_i64().unwrap_or(0)),
                (Some(geohash), KeyForm::Geohash(grid)) if geohash.kind == Kind::Timestamp => {
                    let middle = grid.middle(u64::from_le_bytes(geohash.fixed()));
                    described.open_array(name).push(middle.x).push(middle.y).close()
                }
                (Some(value), _) => described.put(name, value),
            };
        }
        described.finish()
    }

    /// The key that the `find` of `split` or `moveChunk` names. Without an `_id`, that of a spatial key names the first
    /// at its location.
    pub fn found(&self, find: Doc) -> Result<Key> {
        let is_operator = |doc: Doc| doc.iter().any(|(name, _)| name.starts_with(b"$"));
        let mut key = Key::MIN;
        for field in &self.fields {
            // As in a filter, a nested field may be written with dots or as nested documents.
            let nested = || field.path.parts().try_fold(find.as_value(), |value, part| value.as_doc()?.get(part));
            match find.get(field.path.as_str()).or_else(nested) {
                Some(value) if field.holds(value) && !value.as_doc().is_some_and(is_operator) => {
                    field.push_given(value, &mut key)?;
                }
                None if self.index.is_some() && !key.is_empty() => {}
                _ => bail!(ShardKeyNotFound, "{find} gives no single value for shard key field '{}'", field.path),
            }
        }
        Ok(key)
    }
}
