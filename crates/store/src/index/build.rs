//! Adds ordered indexes to a segment that is being made, with their lists of elements and their filters.

use std::borrow::Cow;

use stipple_document::{IndexSpec, Key, Path, Value};

use super::elements::invert;
use crate::draft::Draft;
use crate::fault::Result;
use crate::format::IndexHeader;
use crate::ids::{IdFilter, IdProbe};
use crate::lane_writer::LaneWriter;
use crate::layout::{Layout, order_of};
use crate::sort::{Sorted, Values};
use crate::source::Source;

pub(crate) struct Indexer<'a> {
    pub source: &'a dyn Source,
    /// The source's rows in the order in which they are stored.
    pub stored: &'a [u32],
    /// The segment's row for each row of the source.
    pub places: &'a [u32],
}

impl Indexer<'_> {
    /// Adds those of the layout's indexes that the draft lacks. It has that of `_id`, whose order is `by_id`.
    pub fn add_missing(&self, draft: &mut Draft, layout: &Layout, by_id: &Sorted) -> Result<()> {
        let mut inverted_paths = Vec::from_iter(draft.header.elements.iter().map(|list| list.path.clone()));
        for paths in &layout.orders()[1..] {
            if draft.header.indexes.iter().any(|index| index.is_in_order(paths)) {
                continue;
            }
            let (sorted, ordering_paths) = self.permute(paths, by_id)?;
            let mut index = self.add_order(draft, &sorted, paths, ordering_paths);
            let own_paths = &paths[..paths.len() - 1];
            let has_arrays = sorted.sorted_rows < self.stored.len();
            let plain_paths = if has_arrays { 0 } else { own_paths.len().min(ordering_paths + 1) };
            for path in &own_paths[plain_paths..] {
                if !inverted_paths.iter().any(|inverted| inverted == path.as_str()) {
                    inverted_paths.push(path.to_string());
                    invert(self.source, path, self.stored, draft)?;
                }
            }
            let is_unique = |index: &IndexSpec| index.needs_duplicate_check() && order_of(index) == *paths;
            if plain_paths == own_paths.len() && layout.indexes().iter().any(is_unique) {
                (index.filter_start, index.filter_bytes) = draft.add_piece(self.filter_keys(own_paths)?);
            }
            draft.header.indexes.push(index);
        }
        Ok(())
    }

    /// Adds the lane of an order, if it needs one. `ordering_paths` is how many of the paths after the first order the ties.
    pub fn add_order(&self, draft: &mut Draft, sorted: &Sorted, paths: &[Path], ordering_paths: usize) -> IndexHeader {
        let place = |&row: &u32| self.places[row as usize].into();
        IndexHeader {
            path: paths[0].to_string(),
            lane: (sorted.rows != self.stored).then(|| draft.add_lane(LaneWriter::of(&sorted.rows, place))),
            sorted_rows: sorted.sorted_rows as u32,
            ordinal_type: sorted.ordinal_kind.map_or(0, |kind| kind as u32),
            later_paths: paths[1..].iter().map(Path::to_string).collect(),
            ordering_paths: ordering_paths as u32,
            ..IndexHeader::default()
        }
    }

    /// The rows in the order of `paths`, the last of which is `_id`, and how many of the paths after the first order
    /// the ties. It sorts by the last path first, and each later pass leaves ties as it found them.
    fn permute(&self, paths: &[Path], by_id: &Sorted) -> Result<(Sorted, usize)> {
        let (mut so_far, mut ordering_paths) = (Cow::Borrowed(by_id), paths.len() - 1);
        for (level, path) in paths[..paths.len() - 1].iter().enumerate().rev() {
            let mut order = &so_far.rows[..];
            if so_far.sorted_rows < order.len() {
                // An array has no one place, so neither the next path nor those after it can order the rows.
                (order, ordering_paths) = (self.stored, level);
            }
            so_far = Cow::Owned(Values::read(self.source, path)?.sort(order)?);
        }
        Ok((so_far.into_owned(), ordering_paths))
    }

    /// The filter of the rows' keys at paths on which none has an array.
    fn filter_keys(&self, paths: &[Path]) -> Result<Vec<u8>> {
        let mut values = paths.iter().map(|path| Values::read(self.source, path)).collect::<Result<Vec<_>>>()?;
        let mut key = Key::MIN;
        let probe = |row| {
            key.clear();
            for values in &mut values {
                key.push(values.get(row)?.unwrap_or(Value::NULL));
            }
            Ok(IdProbe::of(&key))
        };
        IdFilter::write(self.stored.len(), (0..self.stored.len() as u32).map(probe))
    }
}

impl IndexHeader {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [&self.path].into_iter().chain(&self.later_paths).map(String::as_str)
    }

    pub fn is_in_order(&self, paths: &[Path]) -> bool {
        self.paths().eq(paths.iter().map(Path::as_str))
    }
}
