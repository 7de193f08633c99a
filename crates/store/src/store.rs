//! The tables of one replica. Readers take a published view and never wait for an edit, a merge or the disk.
//!
//! Nothing is durable until a checkpoint is written: the replica's log covers the rest.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard, RwLock};
use smallvec::SmallVec;
use stipple_host::Disk;

use crate::fault::{Fault, Result};
use crate::folder::{Files, Folder, MISSING, Written};
use crate::manifest::{Checkpoint, INLINE_BYTES_MAX, MANIFEST_NAME, Recovered, Tables, segment_name};
use crate::merge::{Merge, Merged};
use crate::pages::Cache;
use crate::part::Part;
use crate::scrub::{ScrubPlace, Scrubbed};
use crate::segment::Segment;
use crate::table::Table;

/// A table is quiet once this many ticks have passed without an edit.
const QUIET_TICKS: u8 = 3;

/// By table, the ticks since its last edit.
type IdleTicks = BTreeMap<u64, u8>;

/// Locks are taken in the order `folder`, `editor`, `published`.
pub struct Store {
    folder: Mutex<Folder>,
    /// A copy of the folder's list, which can be read while a checkpoint is being written.
    files: Mutex<Files>,
    editor: Mutex<IdleTicks>,
    published: RwLock<Tables>,
    sequence: AtomicU64,
}

/// A private copy of the tables. Dropping it abandons its changes, and no other edit starts while it lives.
pub struct Edit<'a> {
    store: &'a Store,
    idle_ticks: MutexGuard<'a, IdleTicks>,
    tables: Tables,
    touched: SmallVec<[u64; 4]>,
}

impl Store {
    /// Opens the store in `folder`, or starts an empty one. A segment that is missing or damaged fails only the reads
    /// that meet it, so callers who have a better copy must ask for [`Store::damage`].
    pub fn open(disk: Arc<dyn Disk>, folder: &Path, cache: &Arc<Cache>) -> Result<(Store, Recovered)> {
        let (folder, Checkpoint { tables, beside, .. }) = Folder::open(disk, folder, cache.clone())?;
        let files = folder.files.clone().into();
        let store = Store {
            folder: folder.into(),
            files,
            editor: Mutex::default(),
            published: tables.into(),
            sequence: 0.into(),
        };
        Ok((store, beside))
    }

    #[inline]
    pub fn table(&self, id: u64) -> Option<Arc<Table>> {
        self.published.read().get(&id).cloned()
    }

    /// By rising id.
    pub fn tables(&self) -> Vec<(u64, Arc<Table>)> {
        self.view().into_iter().collect()
    }

    fn view(&self) -> Tables {
        self.published.read().clone()
    }

    pub fn edit(&self) -> Edit<'_> {
        let idle_ticks = self.editor.lock();
        Edit { store: self, idle_ticks, tables: self.view(), touched: SmallVec::new() }
    }

    /// Pins the published tables, in constant time, with what the caller wants stored beside them.
    pub fn capture(&self, applied_index: u64, metadata: Bytes) -> Checkpoint {
        Checkpoint {
            tables: self.view(),
            beside: Recovered { applied_index, metadata },
            sequence: self.next_sequence(),
        }
    }

    fn next_sequence(&self) -> u64 {
        self.sequence.fetch_add(1, Relaxed) + 1
    }

    /// Makes a checkpoint durable, unless a later one already is, and frees the memory of the segments it wrote.
    /// After a failure the store is as it was, and the disk holds the last checkpoint or this one.
    pub fn write_checkpoint(&self, checkpoint: Checkpoint) -> Result<()> {
        let mut folder = self.folder.lock();
        if checkpoint.sequence > folder.sequence {
            let written = self.write(&mut folder, &checkpoint)?;
            self.edit().publish_with(&written);
        }
        Ok(())
    }

    fn write(&self, folder: &mut Folder, checkpoint: &Checkpoint) -> Result<Written> {
        folder.write(checkpoint).inspect(|_| self.files.lock().clone_from(&folder.files))
    }

    /// The size of the files that a checkpoint would remove.
    pub fn dead_bytes(&self) -> u64 {
        let mut dead = self.files.lock().clone();
        for part in self.view().values().flat_map(|table| table.parts()) {
            dead.remove(&part.file.load(Relaxed));
        }
        dead.values().sum()
    }

    /// Some damage to the published tables that an open, a read or a scrub has found. It reads nothing.
    pub fn damage(&self) -> Option<Fault> {
        self.view().values().find_map(|table| table.damage())
    }

    /// Reads about `bytes_max` more of the store's files from the disk, and checks them. Each damaged segment fails
    /// one call, and the next goes on past it.
    pub fn scrub(&self, bytes_max: usize) -> Result<Scrubbed> {
        let mut folder = self.folder.lock();
        folder.scrub(&self.view(), bytes_max)
    }

    /// Makes the next step of the scrub the first of a pass.
    pub fn rewind_scrub(&self) {
        self.folder.lock().scrub_place = ScrubPlace::default();
    }

    /// The size of the published tables' segments.
    pub fn stored_bytes(&self) -> u64 {
        self.view().values().flat_map(|table| table.parts()).map(|part| part.segment().stored_bytes() as u64).sum()
    }

    /// The size of the segments that are in memory only until a checkpoint writes them.
    pub fn unwritten_bytes(&self) -> u64 {
        let tables = self.view();
        let segments = tables.values().flat_map(|table| table.parts()).map(Part::segment);
        let in_memory =
            segments.filter(|segment| segment.lanes.pages.is_in_memory()).map(|segment| segment.stored_bytes());
        in_memory.filter(|&bytes| bytes > INLINE_BYTES_MAX).sum::<usize>() as u64
    }

    /// Replaces everything with the files of `Checkpoint::snapshot`, durably and atomically.
    pub fn install(&self, files: Vec<(String, Bytes)>) -> Result<Recovered> {
        let files: BTreeMap<String, Bytes> = files.into_iter().collect();
        let received = |name: &str| {
            let shown = format!("the snapshot's {name}");
            let bytes = files.get(name).ok_or_else(|| Fault::damaged(&shown, MISSING))?;
            Ok((shown, bytes.clone()))
        };
        let (name, manifest) = received(MANIFEST_NAME)?;
        let mut checkpoint = Checkpoint::decode(&name, &manifest, |file| {
            let (name, bytes) = received(&segment_name(file.number))?;
            Segment::in_memory(name, bytes).map(Part::new)
        })?;
        let mut folder = self.folder.lock();
        checkpoint.sequence = self.next_sequence();
        let written = self.write(&mut folder, &checkpoint)?;
        let mut edit = self.edit();
        edit.tables = checkpoint.tables;
        edit.idle_ticks.clear();
        edit.publish_with(&written);
        Ok(checkpoint.beside)
    }

    /// To be called about once a second. It notices tables that have gone quiet, and seals their memtables. It
    /// also notices files that another program has written to, whose pages must then be checked again.
    pub fn tick(&self) -> Result<()> {
        for part in self.view().values().flat_map(|table| table.parts()) {
            if part.segment.lanes.pages.is_suspect() {
                part.segment.lanes.pages.distrust();
            }
        }
        let mut edit = self.edit();
        for (&id, table) in &self.view() {
            let ticks = edit.idle_ticks.entry(id).or_default();
            *ticks = ticks.saturating_add(1);
            if *ticks >= QUIET_TICKS && !table.memtable().pages().is_empty() {
                edit.upkeep(id).map_or(Ok(()), Table::seal_live)?;
            }
        }
        edit.publish();
        Ok(())
    }

    /// The cheapest merge that is due. Merges may overlap, but all except the first to commit are then wasted.
    pub fn plan_merge(&self) -> Option<Merge> {
        let idle_ticks = self.editor.lock().clone();
        let is_quiet = |id| idle_ticks.get(&id).is_some_and(|&ticks| ticks >= QUIET_TICKS);
        self.view().iter().filter_map(|(&id, table)| Merge::plan(id, table, is_quiet(id))).min_by_key(Merge::size)
    }

    /// For a disk that is nearly full: the rewrite that frees most, among those whose result fits in `free_bytes`.
    /// The space comes back with the next checkpoint.
    pub fn plan_reclaim(&self, free_bytes: u64) -> Option<Merge> {
        let (tables, room_bytes) = (self.view(), free_bytes.saturating_sub(self.unwritten_bytes()));
        let reclaims = tables.iter().flat_map(|(&id, table)| Merge::reclaims(id, table));
        let fitting = reclaims.filter(|(_, merge)| merge.output_bytes() <= room_bytes);
        fitting.max_by_key(|&(freed_bytes, _)| freed_bytes).map(|(_, merge)| merge)
    }

    /// Publishes a merge. Says false, and changes nothing, if its table or one of its inputs has gone meanwhile.
    pub fn commit_merge(&self, merged: Merged) -> Result<bool> {
        let mut edit = self.edit();
        let is_applied = edit.upkeep(merged.table).map_or(Ok(false), |table| merged.apply(table))?;
        edit.publish();
        Ok(is_applied)
    }
}

impl Edit<'_> {
    pub fn table(&self, id: u64) -> Option<&Table> {
        self.tables.get(&id).map(|table| &**table)
    }

    pub fn table_mut(&mut self, id: u64) -> Option<&mut Table> {
        self.touch(id);
        self.upkeep(id)
    }

    /// Adds a table, in place of any with this id.
    pub fn insert(&mut self, id: u64, table: Table) {
        self.touch(id);
        self.tables.insert(id, Arc::new(table));
    }

    pub fn remove(&mut self, id: u64) -> Option<Table> {
        self.touch(id);
        self.tables.remove(&id).map(Arc::unwrap_or_clone)
    }

    /// Seals the memtables that are full, and shows readers all the changes at once.
    pub fn commit(mut self) -> Result<()> {
        for id in std::mem::take(&mut self.touched) {
            self.idle_ticks.remove(&id);
            self.upkeep(id).map_or(Ok(()), Table::tidy)?;
        }
        self.publish();
        Ok(())
    }

    fn touch(&mut self, id: u64) {
        if self.touched.last() != Some(&id) {
            self.touched.push(id);
        }
    }

    /// A table, for a change that does not count as a write.
    fn upkeep(&mut self, id: u64) -> Option<&mut Table> {
        self.tables.get_mut(&id).map(Arc::make_mut)
    }

    /// Moves parts over to their newly written files, and publishes.
    fn publish_with(mut self, written: &Written) {
        let mapped = |part: &Part| written.get(&part.file.load(Relaxed));
        for (&id, table) in &self.tables.clone() {
            if table.parts().iter().any(|part| mapped(part).is_some()) {
                for part in self.upkeep(id).expect("the table was just listed").parts_mut() {
                    part.segment = mapped(part).unwrap_or(&part.segment).clone();
                }
            }
        }
        self.publish();
    }

    fn publish(mut self) {
        // The old tables are freed after the lock is, since that may unmap files.
        std::mem::swap(&mut *self.store.published.write(), &mut self.tables);
    }
}
