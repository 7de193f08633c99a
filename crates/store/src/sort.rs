//! Puts a builder's rows in order: the order in which they are stored, and that of each index.

use stipple_document::{GeoIndex, Key, Path, Value};
use stipple_geo::Point;

use crate::builder::SegmentBuilder;
use crate::encoding::{Encoding, has_ordinals, ordinal};
use crate::layout::{Layout, single_value};
use crate::schema::covering_column;
use crate::shape::{Leaf, Location, Resolved, Shape};
use crate::spatial::Extent;

/// Where the rows of a shape keep something.
#[derive(Clone, Copy)]
enum Source<T> {
    Nowhere,
    Words(T),
    Document,
}

/// Reads the locations of a builder's rows.
pub(crate) struct Locator<'a> {
    builder: &'a SegmentBuilder,
    path: &'a Path,
    sources: Vec<Source<[Leaf; 2]>>,
    buffer: Vec<u8>,
}

impl<'a> Locator<'a> {
    pub fn new(builder: &'a SegmentBuilder, index: &'a GeoIndex) -> Locator<'a> {
        let source = |shape: &Shape| match shape.location {
            Location::None => Source::Nowhere,
            Location::Columns { x, y } => Source::Words([shape.leaf(x), shape.leaf(y)]),
            Location::Document => Source::Document,
        };
        let sources = builder.schema.shapes.iter().map(source).collect();
        Locator { builder, path: &index.path, sources, buffer: Vec::new() }
    }

    #[inline]
    pub fn extent(&mut self, row: usize) -> Extent {
        let (shape, words) = self.builder.row(row);
        match &self.sources[shape] {
            Source::Nowhere => Extent::NO_LOCATION,
            Source::Words([x, y]) => {
                Extent::at(Point { x: x.encoding.to_f64(words[x.word]), y: y.encoding.to_f64(words[y.word]) })
            }
            Source::Document => Extent::of(self.builder.document(row, &mut self.buffer), self.path),
        }
    }
}

/// Sorts tags by keys below 2^96. The sort is adaptive, so the sorted runs of a merge cost little.
fn sort_by_integer(tagged: impl Iterator<Item = (u128, u32)>) -> Vec<u32> {
    let mut packed: Vec<u128> = tagged.map(|(key, tag)| key << 32 | u128::from(tag)).collect();
    packed.sort();
    packed.iter().map(|&entry| entry as u32).collect()
}

fn sort_by_key(mut tagged: Vec<(Key, u32)>) -> Vec<u32> {
    tagged.sort();
    tagged.iter().map(|&(_, tag)| tag).collect()
}

impl SegmentBuilder {
    /// The rows in the order in which they are to be stored.
    ///
    /// A hashed key gives way to `_id`: its order would scatter neighbours that compress well, and help no search.
    pub(crate) fn storage_order(&self, layout: &Layout) -> Vec<u32> {
        let rows = 0..self.rows.len() as u32;
        if let Some(index) = layout.geo() {
            let mut locator = Locator::new(self, index);
            return sort_by_integer(rows.map(|row| {
                let rect = locator.extent(row as usize).rect;
                (if rect.is_empty() { 1 << 64 } else { index.grid.geohash(rect.min).into() }, row)
            }));
        }
        match layout.key_fields() {
            [only] if !only.hashed => self.sort_by_path(&only.path, |row| row as u32).0,
            [first, ..] if !first.hashed => {
                let mut buffer = Vec::new();
                sort_by_key(rows.map(|row| (layout.key_of(self.document(row as usize, &mut buffer)), row)).collect())
            }
            _ => self.sort_by_path(&layout.ordered_paths()[0], |row| row as u32).0,
        }
    }

    /// The tags of the rows, by the value at `path` and then by tag, and how many are sorted. The others follow
    /// them, and have an array on the path.
    pub(crate) fn sort_by_path(&self, path: &Path, tag: impl Fn(usize) -> u32) -> (Vec<u32>, usize) {
        let source = |shape: &Shape| match shape.resolve(path.as_str()) {
            Resolved::Missing => Source::Nowhere,
            Resolved::Column(column) => Source::Words(shape.leaf(column)),
            _ => Source::Document,
        };
        let sources: Vec<Source<Leaf>> = self.schema.shapes.iter().map(source).collect();
        let rows = 0..self.rows.len();

        if let Some(column) = covering_column(&self.schema.shapes, path).map(|column| self.schema.columns[column])
            && has_ordinals(column.kind)
        {
            let tagged = rows.map(|row| {
                let (shape, words) = self.row(row);
                let Source::Words(leaf) = sources[shape] else { unreachable!("the column covers every shape") };
                (ordinal(&words[leaf.word..][..column.encoding.lanes()]), tag(row))
            });
            return (sort_by_integer(tagged), self.rows.len());
        }

        let (mut tagged, mut with_arrays, mut buffer) = (Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            let (shape, words) = self.row(row);
            let key = match sources[shape] {
                Source::Nowhere => Some(Key::of(Value::NULL)),
                Source::Words(leaf) => Some(self.key_of_leaf(leaf, &words[leaf.word..])),
                Source::Document => single_value(path, self.document(row, &mut buffer)).map(Key::of),
            };
            match key {
                Some(key) => tagged.push((key, tag(row))),
                None => with_arrays.push(tag(row)),
            }
        }
        let sorted_rows = tagged.len();
        with_arrays.sort_unstable();
        ([sort_by_key(tagged), with_arrays].concat(), sorted_rows)
    }

    fn key_of_leaf(&self, Leaf { column, encoding, .. }: Leaf, words: &[i64]) -> Key {
        let mut buffer = [0; 12];
        encoding.poke(words, &mut buffer);
        let bytes = match encoding {
            Encoding::Text | Encoding::Opaque => self.interners[column].get(words[0] as usize),
            _ => &buffer[..encoding.template_bytes()],
        };
        Key::of(Value::new(self.schema.columns[column].kind, bytes))
    }
}
