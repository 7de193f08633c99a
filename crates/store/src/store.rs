//! The tables of one replica. Readers take a published view and never wait for an edit, a merge or the disk.
//!
//! Nothing is durable until a checkpoint is written: the replica's log covers the rest.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard, RwLock};
use smallvec::SmallVec;
use stipple_host::{Disk, Mapped};

use crate::activity::Activity;
use crate::census::Census;
use crate::fault::{Fault, Result};
use crate::fit::Compression;
use crate::folder::{Durable, Files, Folder, MISSING, Written};
use crate::manifest::{Checkpoint, MANIFEST_NAME, Recovered, Tables, segment_name};
use crate::merge::{Inputs, Merge, Merged};
use crate::pages::{Cache, Claim};
use crate::part::Part;
use crate::parts::Parts;
use crate::policy::{self, Pace, ROW_SIZE_MIN};
use crate::scrub::{ScrubPlace, Scrubbed};
use crate::segment::{SEGMENT_BSON_BYTES_MAX, SEGMENT_ROWS_MAX};
use crate::table::Table;

/// Under writes, a checkpoint is due once it would write or remove this much. During a load that leaves most small
/// segments time to be merged before they are ever written.
const STEADY_CHECKPOINT_BYTES: u64 = 1 << 20;
const LOADING_CHECKPOINT_BYTES: u64 = 32 << 20;
/// It must also be this many times the manifest, which every checkpoint writes whole.
const CHECKPOINT_MANIFESTS_MIN: u64 = 4;
/// A tick asks the disk about no more files than this.
const WATCHED_FILES_MAX: usize = 128;

/// Locks are taken in the order `folder`, `editor`, `ledger`, `published`. None is taken under `activity`.
pub struct Store {
    folder: Mutex<Folder>,
    ledger: Mutex<Ledger>,
    editor: Mutex<()>,
    published: RwLock<Tables>,
    activity: Mutex<Activity>,
    claim: Claim,
    sequence: AtomicU64,
    /// How many files the ticks have asked about.
    watched: AtomicUsize,
    /// The size of the largest segment that a merge makes.
    merged_size_max: u64,
    compression: Compression,
}

/// What is known of the folder, and can be read while a checkpoint is being written.
struct Ledger {
    files: Files,
    manifest_bytes: u64,
    census: Option<Arc<Census>>,
}

impl Ledger {
    fn of(folder: &Folder) -> Ledger {
        let manifest_bytes = if let Durable::Manifest(manifest) = &folder.durable { manifest.len() as u64 } else { 0 };
        Ledger { files: folder.files.clone(), manifest_bytes, census: None }
    }
}

/// A private copy of the tables. Dropping it abandons its changes, and no other edit starts while it lives.
pub struct Edit<'a> {
    store: &'a Store,
    _editor: MutexGuard<'a, ()>,
    tables: Tables,
    touched: SmallVec<[u64; 4]>,
}

impl Store {
    /// Opens the store in `folder`, or starts an empty one. A segment that is missing or damaged fails only the reads
    /// that meet it, so callers who have a better copy must ask for [`Store::damage`].
    pub fn open(disk: Arc<dyn Disk>, folder: &Path, cache: &Arc<Cache>) -> Result<(Store, Recovered)> {
        let (folder, Checkpoint { tables, beside, .. }) = Folder::open(disk, folder, cache.clone())?;
        let store = Store {
            ledger: Ledger::of(&folder).into(),
            folder: folder.into(),
            editor: Mutex::default(),
            published: tables.into(),
            activity: Mutex::default(),
            claim: Claim::new(cache.clone()),
            sequence: 0.into(),
            watched: 0.into(),
            merged_size_max: SEGMENT_BSON_BYTES_MAX,
            compression: Compression::Fast,
        };
        store.unsettle_all();
        Ok((store, beside))
    }

    /// Has merges take a segment of this many rows for full, so that a little data behaves as a lot does.
    pub fn with_merged_rows_max(self, rows: usize) -> Store {
        Store { merged_size_max: rows.clamp(2, SEGMENT_ROWS_MAX) as u64 * ROW_SIZE_MIN, ..self }
    }

    pub fn with_compression(self, compression: Compression) -> Store {
        Store { compression, ..self }
    }

    /// Names a folder whose files never change. If one has a segment's [label](crate::Segment::copy_label) in its name,
    /// and the same bytes, a checkpoint gives it a second name in place of writing them.
    pub fn with_copies_in(mut self, folder: &Path) -> Store {
        self.folder.get_mut().copies = Some(folder.to_owned());
        self
    }

    fn unsettle_all(&self) {
        let (tables, mut activity) = (self.view(), self.activity.lock());
        *activity = Activity::default();
        tables.keys().for_each(|&id| activity.note_write(id, 0));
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
        let _editor = self.editor.lock();
        Edit { store: self, _editor, tables: self.view(), touched: SmallVec::new() }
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
        folder.write(checkpoint).inspect(|_| *self.ledger.lock() = Ledger::of(folder))
    }

    fn census(&self) -> Arc<Census> {
        let Ledger { files, census, .. } = &mut *self.ledger.lock();
        let tables = self.view();
        census.take_if(|census| !census.tables.ptr_eq(&tables));
        census.get_or_insert_with(|| Arc::new(Census::take(tables, files.clone()))).clone()
    }

    /// The size of the files that a checkpoint would remove.
    pub fn dead_bytes(&self) -> u64 {
        self.census().dead_bytes
    }

    /// Whether a checkpoint would free enough memory and disk to be worth its cost at the present pace of writes.
    pub fn is_checkpoint_due(&self) -> bool {
        let (census, manifests_bytes) = (self.census(), self.ledger.lock().manifest_bytes * CHECKPOINT_MANIFESTS_MIN);
        let bytes_min = match self.pace() {
            Pace::Quiet => 1,
            Pace::Steady => STEADY_CHECKPOINT_BYTES.max(manifests_bytes),
            Pace::Loading => LOADING_CHECKPOINT_BYTES.max(manifests_bytes),
        };
        census.unwritten_bytes + census.dead_bytes >= bytes_min
    }

    /// That of the busiest table.
    pub fn pace(&self) -> Pace {
        self.activity.lock().pace()
    }

    /// Whether every table is quiet, and is known to be due no merge.
    pub fn is_settled(&self) -> bool {
        self.activity.lock().unsettled_tables() == 0
    }

    /// Some damage to the published tables that an open, a read or a scrub has found. It reads nothing.
    pub fn damage(&self) -> Option<Fault> {
        self.census().damage()
    }

    /// Reads about `bytes_max` more of the store's files from the disk, and checks them. Each damaged segment fails
    /// one call, and the next goes on past it.
    pub fn scrub(&self, bytes_max: usize) -> Result<Scrubbed> {
        let mut folder = self.folder.lock();
        folder.scrub(&self.view(), bytes_max)
    }

    /// Makes the next step of the scrub the first of a pass that leaves out no file, however new.
    pub fn rewind_scrub(&self) {
        self.folder.lock().scrub_place = ScrubPlace::start(u64::MAX);
    }

    /// The size of the published tables' segments.
    pub fn stored_bytes(&self) -> u64 {
        self.census().stored_bytes
    }

    /// The size of the segments that are in memory only until a checkpoint writes them.
    pub fn unwritten_bytes(&self) -> u64 {
        self.census().unwritten_bytes
    }

    /// Replaces everything with the files of `Checkpoint::snapshot`, durably and atomically.
    pub fn install(&self, files: Vec<(String, Arc<dyn Mapped>)>) -> Result<Recovered> {
        let files: BTreeMap<_, _> = files.into_iter().collect();
        let received = |name: &str| {
            let shown = format!("the snapshot's {name}");
            let bytes = files.get(name).ok_or_else(|| Fault::damaged(&shown, MISSING))?;
            Ok((shown, bytes.clone()))
        };
        let (name, manifest) = received(MANIFEST_NAME)?;
        let mut folder = self.folder.lock();
        // Each segment's pages are checked as it is written.
        let mut checkpoint = Checkpoint::decode(&name, manifest.bytes(), |file| {
            let (name, contents) = received(&segment_name(file.number))?;
            folder.open_segment(name, contents).map(Part::new)
        })?;
        checkpoint.sequence = self.next_sequence();
        let written = self.write(&mut folder, &checkpoint)?;
        let mut edit = self.edit();
        edit.tables = checkpoint.tables;
        edit.publish_with(&written);
        self.unsettle_all();
        Ok(checkpoint.beside)
    }

    /// To be called about once a second. It seals the memtables of tables that have gone quiet, and says whether
    /// there were any. It also notices files that another program has written to, whose pages must be checked again.
    pub fn tick(&self) -> Result<bool> {
        let Census { mapped: files, held_bytes, .. } = &*self.census();
        self.claim.set(*held_bytes);
        let count = files.len().min(WATCHED_FILES_MAX);
        for turn in (self.watched.fetch_add(count, Relaxed)..).take(count) {
            Some(&files[turn % files.len()]).filter(|pages| pages.is_suspect()).inspect(|pages| pages.distrust());
        }
        let quiet = self.activity.lock().tick();
        self.seal(quiet)
    }

    /// Turns these tables' memtables into segments, and says whether there were any.
    pub fn seal(&self, mut ids: Vec<u64>) -> Result<bool> {
        ids.retain(|&id| self.table(id).is_some_and(|table| !table.memtable().pages().is_empty()));
        // With an edit for each table, a write waits for one seal, however many tables there are.
        for &id in &ids {
            let mut edit = self.edit();
            edit.upkeep(id).map_or(Ok(()), Table::seal_live)?;
            edit.publish();
        }
        Ok(!ids.is_empty())
    }

    /// A merge that is due. Merges may overlap, but all except the first to commit are then wasted.
    pub fn plan_merge(&self) -> Option<Merge> {
        let turns = self.activity.lock().unsettled_tables();
        (0..turns).map_while(|_| self.activity.lock().next_turn()).find_map(|id| self.plan_merge_of(id))
    }

    /// A short merge of what steady writes have left, which can be committed before or after one that is running.
    pub fn plan_merge_beside(&self, running: &Inputs) -> Option<Merge> {
        let steady = self.activity.lock().tables_at(Pace::Steady);
        steady.into_iter().find_map(|id| policy::plan_beside(id, &*self.table(id)?, running, self.merged_size_max))
    }

    /// The merge that one table is due.
    pub fn plan_merge_of(&self, id: u64) -> Option<Merge> {
        let pace = self.activity.lock().pace_of(id);
        let table = self.table(id);
        let merge = table.as_ref().and_then(|table| {
            policy::plan(id, table, pace, self.merged_size_max).or_else(|| match self.compression {
                Compression::Fast => None,
                Compression::Best => policy::plan_compression(id, table, pace, self.merged_size_max),
            })
        });
        if merge.is_none() && pace == Pace::Quiet && table.is_none_or(|table| table.memtable().pages().is_empty()) {
            // An edit is noted after it is published, so one that this plan missed leaves the table unsettled.
            let mut activity = self.activity.lock();
            if activity.pace_of(id) == Pace::Quiet {
                activity.forget(id);
            }
        }
        merge
    }

    /// For a disk that is nearly full: the rewrite that frees most, among those whose result fits in `free_bytes`.
    /// The space comes back with the next checkpoint.
    pub fn plan_reclaim(&self, free_bytes: u64) -> Option<Merge> {
        let (tables, room_bytes) = (self.view(), free_bytes.saturating_sub(self.unwritten_bytes()));
        let reclaims = tables.iter().flat_map(|(&id, table)| policy::reclaims(id, table));
        let fitting = reclaims.filter(|(_, merge)| merge.output_bytes() <= room_bytes);
        fitting.max_by_key(|&(freed_bytes, _)| freed_bytes).map(|(_, merge)| merge)
    }

    /// Publishes a merge. Says false, and changes nothing, if its table or one of its inputs has gone meanwhile.
    pub fn commit_merge(&self, merged: Merged) -> Result<bool> {
        let mut edit = self.edit();
        let is_applied = edit.upkeep(merged.table()).map_or(Ok(false), |table| merged.apply(table))?;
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
        let (store, mut loaded_rows) = (self.store, SmallVec::<[_; 4]>::new());
        for id in std::mem::take(&mut self.touched) {
            let rows = self.upkeep(id).map(|table| table.tidy().map(|()| std::mem::take(&mut table.loaded_rows)));
            loaded_rows.push((id, rows.transpose()?));
        }
        self.publish();
        let mut activity = store.activity.lock();
        for (id, rows) in loaded_rows {
            match rows {
                Some(rows) => activity.note_write(id, rows),
                None => activity.forget(id),
            }
        }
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
                let moved =
                    |part: &Part| Part { segment: mapped(part).unwrap_or(&part.segment).clone(), ..part.clone() };
                self.upkeep(id).expect("the table was just listed").parts =
                    Parts::of(table.parts().iter().map(moved), table.layout());
            }
        }
        self.publish();
    }

    fn publish(mut self) {
        // The old tables are freed after the lock is, since that may unmap files.
        std::mem::swap(&mut *self.store.published.write(), &mut self.tables);
    }
}
