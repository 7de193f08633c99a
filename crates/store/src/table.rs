//! One collection on one replica, as a value: a clone is cheap, and is a view that no later write disturbs.
//!
//! A row's identity is its shard key and its `_id`, and at most one live row has each identity.

use std::ops::Bound;
use std::sync::Arc;

use stipple_document::{Doc, IndexSpec, Key, Value, order};
use stipple_geo::Rect;

use crate::fault::{Fault, Result};
use crate::ids::{IdFilter, IdProbe, IdRange, ids_rise};
use crate::layout::{Layout, order_of};
use crate::memtable::{Memtable, id_of};
use crate::part::Part;
use crate::parts::Parts;
use crate::segment::Segment;
use crate::steering::Steering;
use crate::tiers::{Tier, TierStats, TieredBuilder};

/// For more ids than this, it pays to ask an index whether it has any between the least and the greatest.
const IDS_SOUGHT_ALONE_MAX: usize = 8;

/// Where a row is. It stays valid while this table value is changed only by `insert`, `put`, `delete` and
/// `delete_row`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Row {
    Segment { part: usize, row: usize },
    Memtable { page: usize, slot: usize },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub documents: u64,
    pub bson_bytes: u64,
    /// What the rows take, deleted ones included, without the indexes.
    pub stored_bytes: u64,
    /// By index name, starting with that of `_id`. Indexes on the same paths share the first one's bytes.
    pub index_bytes: Vec<(String, u64)>,
}

#[derive(Clone)]
pub struct Table {
    layout: Arc<Layout>,
    pub(crate) parts: Parts,
    pub(crate) memtable: Memtable,
    /// The damaged file that kept a write from being applied.
    pub(crate) condemned_by: Option<Arc<str>>,
    /// The rows that have come in whole segments since the table was last published.
    pub(crate) loaded_rows: u64,
    /// Only in the view of one query.
    pub(crate) steering: Option<Arc<Steering>>,
}

impl Table {
    pub fn new(layout: Arc<Layout>) -> Table {
        Table {
            layout,
            parts: Parts::default(),
            memtable: Memtable::default(),
            condemned_by: None,
            loaded_rows: 0,
            steering: None,
        }
    }

    /// Gives the table up, for good, because damage kept a logged write from being applied. Its files are kept.
    pub fn condemn(&mut self, fault: &Fault) {
        self.condemned_by.get_or_insert_with(|| fault.file().into());
    }

    /// Fails for a condemned table. Its rows are out of date, so callers must ask before they read any.
    #[inline]
    pub fn usable(&self) -> Result<()> {
        match &self.condemned_by {
            None => Ok(()),
            Some(file) => Err(Fault::damaged(file, "a write to its collection could not be applied")),
        }
    }

    /// Some damage that is already known. It reads nothing.
    pub fn damage(&self) -> Option<Fault> {
        self.usable().err().or_else(|| self.parts.iter().find_map(|part| part.segment.damage()))
    }

    #[inline]
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    #[inline]
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// By part, a box that covers its locations. It is empty if there are none, and boundless if the segment is older
    /// than the geo index.
    #[inline]
    pub fn part_boxes(&self) -> &[Rect] {
        self.parts.boxes()
    }

    #[inline]
    pub fn memtable(&self) -> &Memtable {
        &self.memtable
    }

    pub fn documents(&self) -> u64 {
        self.parts.live_rows() + self.memtable.live_rows() as u64
    }

    pub fn bson_bytes(&self) -> u64 {
        self.parts.live_bson_bytes() + self.memtable.live_bytes() as u64
    }

    /// The size of the blob files that are in memory only until a checkpoint writes them.
    pub fn unwritten_blob_bytes(&self) -> u64 {
        self.parts.unwritten_blob_bytes()
    }

    /// Whether some segment is older than one of the layout's indexes.
    pub fn lacks_an_index(&self) -> bool {
        self.parts.iter().any(|part| self.is_older_than_an_index(part))
    }

    pub(crate) fn is_older_than_an_index(&self, Part { segment, .. }: &Part) -> bool {
        self.layout.orders().iter().any(|paths| segment.index_in_order(paths).is_none())
            || self.layout.geo().is_some() && segment.spatial(&self.layout).is_none()
    }

    /// In the order of [`Tier`].
    pub fn tiers(&self) -> [TierStats; 3] {
        let (mut tiers, bytes) = ([TierStats::default(); 3], self.memtable.live_bytes() as u64);
        tiers[Tier::Segment as usize] =
            TierStats { files: 0, documents: self.memtable.live_rows() as u64, bson_bytes: bytes, stored_bytes: bytes };
        for part in self.parts() {
            let tier = &mut tiers[part.segment.tier() as usize];
            tier.files += 1;
            tier.documents += part.live_rows() as u64;
            tier.bson_bytes += part.live_bson_bytes();
            tier.stored_bytes += part.segment.stored_bytes() as u64;
        }
        tiers
    }

    pub fn stats(&self) -> Stats {
        let total = |bytes: &dyn Fn(&Segment) -> Option<usize>| -> u64 {
            self.parts.iter().filter_map(|part| bytes(&part.segment)).sum::<usize>() as u64
        };
        let id = IndexSpec::id();
        let indexes: Vec<_> =
            [&id].into_iter().chain(self.layout.indexes().iter().filter(|index| index.name != id.name)).collect();
        let index_bytes = indexes.iter().enumerate().map(|(place, index)| {
            let order = order_of(index);
            let bytes = match index.geo() {
                geo if indexes[..place].iter().any(|earlier| earlier.geo() == geo && order_of(earlier) == order) => 0,
                None => total(&|segment| {
                    let filter = segment.id_filter.as_ref().filter(|_| place == 0);
                    Some(segment.index_in_order(&order)?.stored_bytes() + filter.map_or(0, IdFilter::stored_bytes))
                }),
                geo if self.layout.geo() != geo => 0,
                Some(_) => total(&|segment| Some(segment.spatial(&self.layout)?.stored_bytes())),
            };
            (index.name.clone(), bytes)
        });
        let index_bytes: Vec<(String, u64)> = index_bytes.collect();
        let all_bytes = total(&|segment| Some(segment.stored_bytes())) + self.memtable.live_bytes() as u64;
        let stored_bytes = all_bytes.saturating_sub(index_bytes.iter().map(|(_, bytes)| bytes).sum());
        Stats { documents: self.documents(), bson_bytes: self.bson_bytes(), stored_bytes, index_bytes }
    }

    /// Appends a row's document.
    pub fn write_document(&self, row: Row, out: &mut Vec<u8>) -> Result<()> {
        match row {
            Row::Segment { part, row } => self.parts[part].segment.write_document(row, out)?,
            Row::Memtable { page, slot } => out.extend(self.memtable.pages()[page].document(slot).as_bytes()),
        }
        Ok(())
    }

    /// Visits the live rows whose `_id` equals `id`, for as long as `visit` says true. A damaged segment is
    /// passed over, and fails the search only if it could hold a row that is still wanted.
    pub fn rows_with_id(&self, id: Value, mut visit: impl FnMut(Row) -> Result<bool>) -> Result<()> {
        let mut has_found = false;
        let mut visit = |row| {
            let goes_on = visit(row)?;
            has_found = true;
            Ok(goes_on)
        };
        for (page, slot) in self.memtable.with_id(id) {
            if !visit(Row::Memtable { page, slot })? {
                return Ok(());
            }
        }
        let (probe, mut outcome) = (IdProbe::of(&Key::of(id)), Ok(()));
        for (number, part) in self.parts.meeting(IdRange::at(probe)) {
            let visit_live = |row| if part.is_live(row) { visit(Row::Segment { part: number, row }) } else { Ok(true) };
            match part.segment.each_with_id(id, probe, visit_live) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(fault) => outcome = Err(fault),
            }
        }
        outcome.or_else(|fault| if has_found && !self.layout.ids_can_repeat() { Ok(()) } else { Err(fault) })
    }

    fn first_with_id(&self, id: Value, is_wanted: impl Fn(Row) -> Result<bool>) -> Result<Option<Row>> {
        let mut found = None;
        self.rows_with_id(id, |row| {
            found = is_wanted(row)?.then_some(row);
            Ok(found.is_none())
        })?;
        Ok(found)
    }

    /// A row with this `_id`, under any shard key.
    pub fn find_id(&self, id: Value) -> Result<Option<Row>> {
        self.first_with_id(id, |_| Ok(true))
    }

    /// The row with this identity. The key is not looked at where `_id` alone tells rows apart.
    pub fn find(&self, key: &Key, id: Value) -> Result<Option<Row>> {
        self.first_with_id(id, |row| Ok(!self.layout.ids_can_repeat() || self.key_at(row)? == *key))
    }

    /// The row with the identity of `doc`.
    pub fn find_identity(&self, doc: Doc) -> Result<Option<Row>> {
        let key = if self.layout.ids_can_repeat() { self.layout.key_of(doc) } else { Key::MIN };
        self.find(&key, id_of(doc))
    }

    /// A row's shard key.
    pub fn key_at(&self, row: Row) -> Result<Key> {
        match row {
            Row::Segment { part, row } => self.parts[part].segment.key_at(row, &self.layout),
            Row::Memtable { page, slot } => Ok(self.layout.key_of(self.memtable.pages()[page].document(slot))),
        }
    }

    /// The places in `ids`, rising, of those that some live row has, under any shard key.
    pub fn existing_ids(&self, ids: &[Value]) -> Result<Vec<usize>> {
        let Some(&first) = ids.first() else { return Ok(Vec::new()) };
        let (mut least, mut greatest) = (first, ids[ids.len() - 1]);
        let is_rising = ids_rise(ids);
        for &id in if is_rising { &[] } else { ids } {
            if order::compare(id, greatest).is_gt() {
                greatest = id;
            } else if order::compare(id, least).is_lt() {
                least = id;
            }
        }
        let [low, high] = [least, greatest].map(|id| IdProbe::of(&Key::of(id)).prefix);
        let (mut existing, mut probes) = (Vec::new(), Vec::new());
        // New ids usually lie above all the old ones, so that nothing is left to search.
        for (_, part @ Part { segment, .. }) in self.parts.meeting(IdRange { least: low, greatest: high }) {
            if ids.len() > IDS_SOUGHT_ALONE_MAX {
                let between = segment.id_index().rows(Bound::Included(least), Bound::Included(greatest))?;
                if between.is_empty() || is_rising && part.merge_ids(&between, ids, &mut existing)? {
                    continue;
                }
            }
            if probes.is_empty() {
                probes.extend(ids.iter().map(|&id| IdProbe::of(&Key::of(id))));
            }
            for (place, &probe) in probes.iter().enumerate() {
                let is_in_range = segment.id_range.meets(IdRange::at(probe));
                if is_in_range && !segment.each_with_id(ids[place], probe, |row| Ok(!part.is_live(row)))? {
                    existing.push(place);
                }
            }
        }
        let is_between = |id| order::compare(least, id).is_le() && order::compare(id, greatest).is_le();
        if ids.len() < self.memtable.live_rows() || self.memtable.documents().map(id_of).any(is_between) {
            existing.extend((0..ids.len()).filter(|&place| self.memtable.with_id(ids[place]).next().is_some()));
        }
        existing.sort_unstable();
        existing.dedup();
        Ok(existing)
    }

    /// Adds a document whose identity is known to be new.
    pub fn insert(&mut self, doc: Doc) {
        self.memtable.push(doc, &self.layout);
    }

    /// Adds a document, in place of the one with its identity if there is one.
    pub fn put(&mut self, doc: Doc) -> Result<()> {
        self.keep_searchable()?;
        if let Some(row) = self.find_identity(doc)? {
            self.delete_row(row)?;
        }
        self.insert(doc);
        Ok(())
    }

    /// Says whether there was a row with this identity.
    pub fn delete(&mut self, key: &Key, id: Value) -> Result<bool> {
        self.keep_searchable()?;
        let Some(row) = self.find(key, id)? else { return Ok(false) };
        self.delete_row(row).map(|()| true)
    }

    /// Rows that were found before this call may be elsewhere after it.
    fn keep_searchable(&mut self) -> Result<()> {
        if self.memtable.is_too_long_to_search() { self.tidy() } else { Ok(()) }
    }

    /// The row must be live.
    pub fn delete_row(&mut self, row: Row) -> Result<()> {
        match row {
            Row::Segment { part, row } => self.parts.delete_in(part, |part| part.delete_row(row))?,
            Row::Memtable { page, slot } => self.memtable.delete(page, slot),
        }
        Ok(())
    }

    /// Adds rows whose identities are known to be new.
    pub fn add_segment(&mut self, segment: Arc<Segment>) {
        self.loaded_rows += segment.rows() as u64;
        self.parts.push(Part::new(segment), &self.layout);
    }

    /// Adds all the rows of another table, whose identities are known to be new.
    pub fn absorb(&mut self, other: Table) {
        other.parts().iter().for_each(|part| self.parts.push(part.clone(), &self.layout));
        self.condemned_by = self.condemned_by.take().or(other.condemned_by);
        other.memtable.documents().for_each(|doc| self.insert(doc));
    }

    /// Segments keep the order and indexes that they were built with, until a merge rewrites them.
    pub fn set_layout(&mut self, layout: Arc<Layout>) {
        self.parts = Parts::of(self.parts.iter().cloned(), &layout);
        self.layout = layout;
        std::mem::take(&mut self.memtable).documents().for_each(|doc| self.insert(doc));
    }

    /// Lets it take documents that its indexes may refuse, such as versions from before those were made.
    pub fn waive_checks(&mut self) {
        self.layout = Arc::new(self.layout.without_checks());
    }

    /// Turns the memtable into segments.
    pub fn seal(&mut self) -> Result<()> {
        let mut builder = TieredBuilder::new(&self.layout, None);
        std::mem::take(&mut self.memtable).documents().for_each(|doc| builder.push(doc));
        for segment in builder.finish() {
            self.parts.push(Part::new(Segment::from_bytes(segment)?), &self.layout);
        }
        Ok(())
    }

    /// Seals a full memtable, and lets go of segments that have no live row.
    pub(crate) fn tidy(&mut self) -> Result<()> {
        self.parts.drop_dead(&self.layout);
        if self.memtable.is_full() { self.seal_live() } else { Ok(()) }
    }

    /// Seals the memtable of a table that is published, as opposed to a copy.
    pub(crate) fn seal_live(&mut self) -> Result<()> {
        tracing::debug!("sealed a memtable");
        self.seal()
    }
}
