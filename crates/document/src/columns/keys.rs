//! The shard keys of a plain batch's rows, and whether they fit an index, worked out a column at a time.
//!
//! Documents define both. These answers only spare their callers from looking at most rows one by one.

use std::ops::Range;

use stipple_geo::Point;

use super::batch::{leaves_of, substituted};
use super::writer::bounds;
use super::{Coded, ColumnBatch, Packed};
use crate::geojson::GeoJson;
use crate::{
    Doc, GeoKind, IndexSpec, Key, KeyForm, KeyRange, Kind, Lookup, Path, Result, ShardKey, Value, Writer, order,
    spatial_key,
};

/// A run is long enough for its bounds to cost nothing, and short enough that few rows share one with a chunk's edge.
const RUN_ROWS: usize = 256;

/// Gives the key of any row of a plain batch.
pub struct BatchKeys<'a> {
    shard_key: &'a ShardKey,
    /// A row, with only the top-level fields that the key reads.
    document: Vec<u8>,
    columns: Vec<(Range<usize>, Packed<'a>)>,
    /// For each value of the document, its column if that is of strings. Empty if none is.
    strings: Vec<Option<Coded<'a>>>,
    /// Room for the document with its strings.
    whole: Vec<u8>,
}

impl BatchKeys<'_> {
    #[inline]
    pub fn key(&mut self, row: usize) -> Result<Key> {
        self.columns.iter().for_each(|(place, column)| column.overwrite(row, &mut self.document[place.clone()]));
        if self.strings.is_empty() {
            return self.shard_key.key(Doc::trusted(&self.document));
        }
        let strings = self.strings.iter().map(|column| column.map(|column| column.value(row)));
        self.whole.clear();
        self.whole = substituted(Doc::trusted(&self.document), strings, std::mem::take(&mut self.whole));
        self.shard_key.key(Doc::trusted(&self.whole))
    }
}

impl<B: AsRef<[u8]>> ColumnBatch<B> {
    /// For the keys of single rows.
    pub fn keys<'a>(&'a self, shard_key: &'a ShardKey) -> BatchKeys<'a> {
        let is_read = |name| shard_key.fields().iter().any(|field| field.path.parts().next() == Some(name));
        let (mut document, mut positions) = (Writer::new(), Vec::new());
        for (name, value) in self.template().fields().filter(|&(name, _)| is_read(name)) {
            document.put(name, value);
            match value.as_container() {
                Some(members) => positions.extend(members.values().filter_map(|member| self.position_of(member))),
                None => positions.extend(self.position_of(value)),
            }
        }
        let document = document.finish();
        let fixed =
            leaves_of(document.as_doc()).into_iter().zip(&positions).filter(|((kind, _), _)| *kind != Kind::String);
        let columns: Vec<_> = fixed.map(|((_, place), &position)| (place, self.column(position))).collect();
        let strings = match columns.len() < positions.len() {
            true => positions.iter().map(|&position| self.strings(position)).collect(),
            false => Vec::new(),
        };
        BatchKeys { shard_key, columns, strings, document: document.into_bytes(), whole: Vec::new() }
    }

    /// Cuts the rows into runs, each with what `decide` says of a range that holds all its keys. Nothing is decided
    /// for rows that have no key.
    pub fn decide_runs<T>(
        &self,
        shard_key: Option<&ShardKey>,
        decide: impl Fn(&KeyRange) -> Option<T>,
    ) -> Vec<(Range<usize>, Option<T>)> {
        let whole = |decision| vec![(0..self.rows(), decision)];
        let first = match (shard_key, decide(&KeyRange::all())) {
            // The shape alone decides whether a document has a key.
            (Some(shard_key), _) if shard_key.key(self.template()).is_err() => return whole(None),
            (Some(shard_key), None) => &shard_key.fields()[0],
            (_, decision) => return whole(decision),
        };
        let ranges: Option<Vec<KeyRange>> = match first.form {
            KeyForm::Geohash(grid) => self.locations(&first.path).map(|[xs, ys]| {
                let range = |run: &[u64]| {
                    let [least, greatest] = bounds(run);
                    spatial_key::range(least..=greatest)
                };
                xs.chunks(RUN_ROWS).zip(ys.chunks(RUN_ROWS)).map(|(xs, ys)| range(&grid.geohashes(xs, ys))).collect()
            }),
            KeyForm::Value => {
                self.column_at(&first.path).filter(|column| !column.base.bytes.is_empty()).map(value_bounds)
            }
            KeyForm::Hash => None,
        };
        let Some(ranges) = ranges else { return whole(None) };
        let runs = (0..self.rows()).step_by(RUN_ROWS).map(|start| start..self.rows().min(start + RUN_ROWS));
        runs.zip(ranges.iter().map(decide)).collect()
    }

    /// Whether [`IndexSpec::check`] surely accepts every row.
    pub fn fits(&self, index: &IndexSpec) -> bool {
        let [geo, more @ ..] = index.geo_fields() else {
            // Arrays alone decide, and the rows of a plain batch all have the template's.
            return !index.is_restrictive() || self.is_plain() && index.check(self.template()).is_ok();
        };
        let Some([xs, ys]) = self.locations(&geo.path).filter(|_| more.is_empty()) else {
            return index.coordinates.is_none()
                && more.is_empty()
                && matches!(geo.path.lookup(self.template()), Lookup::Missing);
        };
        let is_flat = index.geo_kind == Some(GeoKind::Flat);
        let fits = |point: Point| geo.grid.contains(point) & (is_flat | point.is_on_globe());
        let is_inside = xs.iter().zip(&ys).fold(true, |all, (&x, &y)| all & fits(Point { x, y }));
        is_inside
            && index.coordinates.as_ref().is_none_or(|coordinates| {
                let is_missing = |path: &Path| matches!(path.lookup(self.template()), Lookup::Missing);
                match coordinates.fields.each_ref().map(|path| self.column_at(path)?.to_doubles()) {
                    [Some(across), Some(up)] => coordinates.all_fit([&across, &up], [&xs, &ys]),
                    _ => coordinates.fields.iter().all(is_missing),
                }
            })
    }

    /// The coordinates of each row, if the path leads to an array or a document that starts with two numbers
    /// and cannot be GeoJSON.
    fn locations(&self, path: &Path) -> Option<[Vec<f64>; 2]> {
        let Lookup::Found(pair) = path.lookup(self.template()) else { return None };
        let mut members = pair.as_container().filter(|&it| !GeoJson::of(it).is_likely())?.values();
        let mut next = || self.column_of(members.next()?)?.to_doubles();
        Some([next()?, next()?])
    }

    fn column_at(&self, path: &Path) -> Option<Packed<'_>> {
        let Lookup::Found(value) = path.lookup(self.template()) else { return None };
        self.column_of(value)
    }
}

/// For each run, bounds on the keys that start with its values.
fn value_bounds(column: Packed) -> Vec<KeyRange> {
    let (bytes, kind) = (column.to_bytes(), column.kind());
    let width = column.base.bytes.len();
    let range = |run: &[u8]| {
        let values = run.chunks(width).map(|bytes| Value::new(kind, bytes));
        let compare = |left: &Value, right: &Value| order::compare(*left, *right);
        let [least, greatest] = [values.clone().min_by(compare), values.max_by(compare)];
        let [start, last] = [least, greatest].map(|value| Key::of(value.expect("a run has rows")));
        KeyRange { start, end: last.after_prefix() }
    };
    bytes.chunks(RUN_ROWS * width).map(range).collect()
}
