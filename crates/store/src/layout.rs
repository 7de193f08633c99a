//! What decides how a collection's rows are ordered, indexed and told apart.

use stipple_document::{Doc, GeoIndex, GeoKind, IndexSpec, Key, KeyField, Lookup, Path, Series, ShardKey, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    shard_key: Option<ShardKey>,
    indexes: Vec<IndexSpec>,
    geo: Option<GeoIndex>,
    series: Option<Series>,
    /// Where the rows under the geo index may have dates that order them too.
    time_paths: Vec<Path>,
    /// The indexes that hold every document, and can refuse one.
    restrictive: Vec<IndexSpec>,
    /// The distinct orders of the other indexes, starting with that of `_id`.
    orders: Vec<Vec<Path>>,
}

impl Layout {
    /// `_id` is indexed whether or not `indexes` lists it. Rows are ordered by the first geo index, or else by their
    /// series.
    pub fn new(shard_key: Option<ShardKey>, indexes: Vec<IndexSpec>) -> Layout {
        let (mut geo, mut orders) = (None, vec![vec![Path::new("_id")]]);
        let series = indexes.first().and_then(|index| index.series.clone());
        for index in &indexes {
            geo = geo.or_else(|| index.geo().cloned());
            if index.orders_values() && !series.as_ref().is_some_and(|series| series.is_order_of(index)) {
                orders.extend(Some(order_of(index)).filter(|order| !orders.contains(order)));
            }
        }
        // The time of a reading is never an array, so the index on it and the meta field can hold any.
        let is_of_series = |index: &IndexSpec| {
            series.as_ref().is_some_and(|series| series.is_order_of(index))
                && index.fields.iter().all(|field| field.form.is_ordered())
        };
        let restrictive = indexes.iter().filter(|it| it.is_restrictive() && !it.is_partial && !is_of_series(it));
        let restrictive = restrictive.cloned().collect();
        let placing = indexes.iter().filter(|index| geo.is_some() && index.geo() == geo.as_ref());
        let others = placing.flat_map(|index| &index.fields).filter(|field| field.form.is_ordered());
        let time_paths = match &series {
            Some(series) => vec![series.time.clone()],
            None => others.map(|field| field.path.clone()).collect(),
        };
        Layout {
            shard_key: shard_key.map(|key| key.under(&indexes)),
            indexes,
            geo,
            series,
            time_paths,
            restrictive,
            orders,
        }
    }

    pub fn shard_key(&self) -> Option<&ShardKey> {
        self.shard_key.as_ref()
    }

    pub fn indexes(&self) -> &[IndexSpec] {
        &self.indexes
    }

    /// The geo index that orders the rows.
    pub fn geo(&self) -> Option<&GeoIndex> {
        self.geo.as_ref()
    }

    /// Those whose [`IndexSpec::check`] every document must pass.
    #[inline]
    pub fn restrictive_indexes(&self) -> &[IndexSpec] {
        &self.restrictive
    }

    /// Whether every document has passed the check of a `2dsphere` field with this path.
    #[inline]
    pub fn checks_geometries_at(&self, path: &Path) -> bool {
        let mut spherical = self.restrictive.iter().filter(|it| matches!(it.geo_kind, Some(GeoKind::Sphere { .. })));
        spherical.any(|index| index.geo_fields().iter().any(|field| field.path == *path))
    }

    pub(crate) fn without_checks(&self) -> Layout {
        Layout { restrictive: Vec::new(), ..self.clone() }
    }

    pub fn series(&self) -> Option<&Series> {
        self.series.as_ref()
    }

    pub(crate) fn time_paths(&self) -> &[Path] {
        &self.time_paths
    }

    pub(crate) fn orders(&self) -> &[Vec<Path>] {
        &self.orders
    }

    pub(crate) fn key_fields(&self) -> &[KeyField] {
        self.shard_key.as_ref().map_or(&[], ShardKey::fields)
    }

    /// Whether two rows can share an `_id`, because something else sets their shard keys apart.
    pub(crate) fn ids_can_repeat(&self) -> bool {
        self.shard_key.as_ref().is_some_and(|key| !key.is_id())
    }

    /// A stored document's shard key, which is `Key::MIN` throughout an unsharded collection.
    pub fn key_of(&self, doc: Doc) -> Key {
        let mut key = Key::MIN;
        for field in self.key_fields() {
            field.push(field.value_in(doc).unwrap_or(Value::NULL), &mut key);
        }
        key
    }
}

impl Default for Layout {
    fn default() -> Layout {
        Layout::new(None, Vec::new())
    }
}

/// The paths by which an index orders rows, whatever their directions. They end with `_id`, as every sort does.
pub(crate) fn order_of(index: &IndexSpec) -> Vec<Path> {
    let names = index.key().fields().map(|(name, _)| name).take_while(|&name| name != "_id");
    names.chain(["_id"]).map(Path::new).collect()
}

/// The value that indexes and keys see at a path: null if it is missing, and none if an array is on the path.
pub(crate) fn single_value<'a>(path: &Path, doc: Doc<'a>) -> Option<Value<'a>> {
    match path.lookup(doc) {
        Lookup::Missing => Some(Value::NULL),
        Lookup::Found(value) => value.as_array().is_none().then_some(value),
        Lookup::ThroughArray => None,
    }
}
