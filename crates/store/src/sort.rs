//! Puts a builder's rows in order: the order in which they are stored, and that of each index.

use stipple_document::{GeoIndex, Key, Kind, Path, Value};
use stipple_geo::Point;

use crate::builder::SegmentBuilder;
use crate::encoding::{ValueBytes, ordinal, ordinal_of};
use crate::layout::{Layout, single_value};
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
    let mut packed = Vec::with_capacity(tagged.size_hint().1.unwrap_or(0));
    packed.extend(tagged.map(|(key, tag)| key << 32 | u128::from(tag)));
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
            [only] if !only.hashed => self.sort_by_path(&only.path, |row| row as u32).tags,
            [first, ..] if !first.hashed => {
                let mut buffer = Vec::new();
                sort_by_key(rows.map(|row| (layout.key_of(self.document(row as usize, &mut buffer)), row)).collect())
            }
            _ => self.sort_by_path(&layout.ordered_paths()[0], |row| row as u32).tags,
        }
    }

    /// Sorts the rows' tags by the value at `path`, and then by tag.
    pub(crate) fn sort_by_path(&self, path: &Path, tag: impl Fn(usize) -> u32) -> Sorted {
        let mut values = Values::new(self, path);
        if let Some(sorted) = values.sort_by_ordinal(&tag) {
            return sorted;
        }
        let (mut tagged, mut with_arrays) = (Vec::new(), Vec::new());
        for row in 0..self.rows.len() {
            match values.get(row) {
                Some(value) => tagged.push((Key::of(value), tag(row))),
                None => with_arrays.push(tag(row)),
            }
        }
        let sorted_rows = tagged.len();
        with_arrays.sort_unstable();
        Sorted { tags: [sort_by_key(tagged), with_arrays].concat(), sorted_rows, ordinal_kind: None }
    }
}

pub(crate) struct Sorted {
    pub tags: Vec<u32>,
    /// The tags after these are those of rows with an array on the path.
    pub sorted_rows: usize,
    /// The type among whose ordinals every value stands, if there is one.
    pub ordinal_kind: Option<Kind>,
}

/// Reads the values at one path in a builder's rows.
struct Values<'a> {
    builder: &'a SegmentBuilder,
    path: &'a Path,
    sources: Vec<Source<(Leaf, Kind)>>,
    value: ValueBytes,
    document: Vec<u8>,
}

impl<'a> Values<'a> {
    fn new(builder: &'a SegmentBuilder, path: &'a Path) -> Values<'a> {
        let source = |shape: &Shape| match shape.resolve(path.as_str()) {
            Resolved::Missing => Source::Nowhere,
            Resolved::Column(column) => Source::Words((shape.leaf(column), builder.schema.columns[column].kind)),
            _ => Source::Document,
        };
        let sources = builder.schema.shapes.iter().map(source).collect();
        Values { builder, path, sources, value: ValueBytes::default(), document: Vec::new() }
    }

    /// None if an array is on the path.
    fn get(&mut self, row: usize) -> Option<Value<'_>> {
        let (shape, words) = self.builder.row(row);
        match self.sources[shape] {
            Source::Nowhere => Some(Value::NULL),
            Source::Words((leaf, kind)) if leaf.encoding.has_dictionary() => {
                Some(Value::new(kind, self.builder.interners[leaf.column].get(words[leaf.word] as usize)))
            }
            Source::Words((leaf, kind)) => {
                leaf.encoding.poke(&words[leaf.word..], &mut self.value);
                Some(Value::new(kind, &self.value[..leaf.encoding.template_bytes()]))
            }
            Source::Document => single_value(self.path, self.builder.document(row, &mut self.document)),
        }
    }

    /// None unless every value stands among the ordinals of the first one's type.
    fn sort_by_ordinal(&mut self, tag: impl Fn(usize) -> u32) -> Option<Sorted> {
        let rows = Some(self.builder.rows()).filter(|&rows| rows > 0)?;
        let kind = self.get(0)?.kind;
        let tagged = (0..rows).map_while(|row| {
            let (shape, words) = self.builder.row(row);
            let ordinal = match self.sources[shape] {
                // The first row goes the long way, which finds out whether the type has ordinals at all.
                Source::Words((leaf, own)) if own == kind && row > 0 => {
                    ordinal(&words[leaf.word..][..leaf.encoding.lanes()])
                }
                _ => ordinal_of(self.get(row)?, kind)?,
            };
            Some((ordinal, tag(row)))
        });
        let tags = sort_by_integer(tagged);
        (tags.len() == rows).then_some(Sorted { tags, sorted_rows: rows, ordinal_kind: Some(kind) })
    }
}
