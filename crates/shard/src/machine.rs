//! The replicated state of a shard: the store's tables, and beside each its standing and retry records.
//!
//! Requests read [`State`], in which a table and its standing always stem from the same entry. A checkpoint puts all of
//! it and the applied index in one manifest, so after a crash the log is replayed from exactly the next entry.
//!
//! A table whose damage keeps an entry from being applied is condemned: it answers no request from then on, and the log
//! goes on for the other collections.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeBounds;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use prost::Message;
use stipple_host::{Host, Space, Workers};
use stipple_proto::GrowthRequest;
use stipple_proto::journal::Place;
use stipple_replica::{Entry, Fault, NoSpace, Snapshot, SnapshotFile, StateMachine};
use stipple_rpc::GroupId;
use stipple_store::{Checkpoint, Edit, Recovered, Store, Table};
use tokio::sync::Notify;

use crate::change::{self, Change};
use crate::growth::Growth;
use crate::handover::Handover;
use crate::journal::{self, Journals, Keeping, Ledger, Recorder, Waiters};
use crate::records::{Records, SessionRecord};
use crate::spans::KeySet;
use crate::standing::{Standing, layout_of, same_layout};

const EXPIRY_PERIOD_MICROS: u64 = 60_000_000;
/// Any change of standing is quick in a table this small.
const SMALL_TABLE_BYTES_MAX: u64 = 64 << 10;

/// Set in a collection's id to name its staged table in the store.
const STAGED: u64 = 1 << 63;
const HAS_TABLE: &str = "every collection has a table";

pub struct Machine {
    pub store: Store,
    /// Woken whenever a standing changes.
    pub standing_changed: Notify,
    pub waiters: Waiters,
    shard: GroupId,
    state: RwLock<State>,
    /// Held while the store may be ahead of `state`.
    applying: Mutex<()>,
    growth: Mutex<Growth>,
    /// False once the folder is no longer this replica's. Shared while the folder is in use.
    is_open: RwLock<bool>,
    /// The last checkpoint did not fit, so whatever is written stays in memory, however much the disk has free.
    owes_checkpoint: AtomicBool,
    workers: Workers,
    space: Arc<Space>,
}

#[derive(Default)]
pub struct State {
    pub collections: BTreeMap<u64, Collection>,
    pub dropped: BTreeSet<u64>,
    pub journals: Journals,
    pub applied_index: u64,
    pub applied_time_micros: u64,
    /// Records expire by the entries' time, so that all replicas forget the same ones.
    expiry_period: u64,
}

pub struct Collection {
    pub table: Arc<Table>,
    pub standing: Arc<Standing>,
    pub handover: Option<Arc<Handover>>,
    pub records: Records,
    pub written_bytes: u64,
    /// If it keeps history, the journal has every later change to the keys that it owns.
    pub history_since_micros: u64,
    /// Counts applied changes, so that the leader can tell which of its proposals the table holds. It is not stored.
    pub changes: u64,
    /// No later entry has changed the collection. It is not stored.
    pub changed_index: u64,
}

/// The manifest's metadata. This is a stored format.
#[derive(prost::Message)]
struct StoredState {
    #[prost(message, repeated, tag = "1")]
    collections: Vec<StoredCollection>,
    #[prost(uint64, repeated, tag = "2")]
    dropped: Vec<u64>,
    #[prost(uint64, tag = "3")]
    expiry_period: u64,
    #[prost(message, optional, tag = "4")]
    ledger: Option<Ledger>,
    #[prost(uint64, tag = "15")]
    applied_time_micros: u64,
}

#[derive(prost::Message)]
struct StoredCollection {
    #[prost(message, required, tag = "1")]
    standing: Standing,
    #[prost(message, repeated, tag = "2")]
    records: Vec<SessionRecord>,
    #[prost(uint64, tag = "3")]
    written_bytes: u64,
    #[prost(uint64, tag = "4")]
    history_since_micros: u64,
}

impl Machine {
    pub fn new(shard: GroupId, store: Store, recovered: Recovered, host: &Host) -> Result<Machine, Fault> {
        let state = RwLock::new(State::recover(&store, recovered)?);
        Ok(Machine {
            store,
            standing_changed: Notify::new(),
            waiters: Waiters::default(),
            shard,
            state,
            applying: Mutex::new(()),
            growth: Mutex::default(),
            is_open: RwLock::new(true),
            owes_checkpoint: AtomicBool::new(false),
            workers: host.workers.clone(),
            space: host.space.clone(),
        })
    }

    /// Waits for work on the folder, which outlives the task that began it, and lets no more begin.
    pub fn close(&self) {
        *self.is_open.write() = false;
    }

    pub fn owes_checkpoint(&self) -> bool {
        self.owes_checkpoint.load(Relaxed)
    }

    pub fn is_short_of_space(&self) -> bool {
        self.space.is_low() || self.owes_checkpoint()
    }

    /// Returns whether the step ended a pass.
    pub fn scrub(&self, bytes_max: usize) -> stipple_store::Result<bool> {
        let is_open = self.is_open.read();
        Ok(!*is_open || self.store.scrub(bytes_max)?.is_pass_done)
    }

    /// A full disk leaves the store sound, so the work is only put off.
    fn put_off_if_full(&self, fault: stipple_store::Fault) -> Fault {
        if !fault.is_full() {
            return fault.into();
        }
        self.space.ran_out();
        NoSpace.into()
    }

    pub fn state(&self) -> RwLockReadGuard<'_, State> {
        self.state.read()
    }

    pub fn standing(&self, collection: u64) -> Option<Arc<Standing>> {
        self.state().collections.get(&collection).map(|collection| collection.standing.clone())
    }

    /// Whether the collection's writes go into a journal.
    pub fn records(&self, standing: &Standing) -> bool {
        self.state().journals.records(&standing.definition)
    }

    /// Shows requests the tables that a merge or a seal has rearranged. Ids that name no collection are passed over.
    pub fn refresh_tables(&self, ids: impl RangeBounds<u64>) {
        let _applying = self.applying.lock();
        let _replaced = {
            let state = &mut *self.state.write();
            let journals = state.journals.refresh_among(&ids, &self.store);
            (journals, Vec::from_iter(state.collections.range_mut(ids).map(|(_, found)| found.refresh(&self.store))))
        };
    }

    /// Where the collection has grown, and its `written_bytes`. It waits for the entries that are being applied.
    pub fn take_growth(&self, request: &GrowthRequest) -> Option<(KeySet, u64)> {
        let _applying = self.applying.lock();
        let written_bytes = self.state().collections.get(&request.collection)?.written_bytes;
        Some((self.growth.lock().take(request, written_bytes), written_bytes))
    }

    /// Applies changes that see the same standings, and shows them to requests all at once.
    fn apply_run(&self, run: &mut [(&Entry, Change)]) -> Result<(), Fault> {
        let mut edit = self.store.edit();
        let written = run
            .iter()
            .map(|(entry, change)| self.edit(&mut edit, change, entry.time_micros))
            .collect::<Result<Vec<_>, _>>()?;
        edit.commit()?;

        let mut replaced = Vec::new();
        let state = &mut *self.state.write();
        for ((entry, change), Edited { written_bytes, is_recorded }) in run.iter_mut().zip(written) {
            let id = change.collection;
            if change.drop {
                replaced.extend(state.collections.remove(&id).map(|found| (found.table, found.handover)));
                state.dropped.insert(id);
            } else if let Some(standing) = change.standing.take() {
                state.set_standing(*standing, entry.time_micros, &self.store);
            } else if let Some(mark) = &change.mark {
                state.note_mark(mark, entry.time_micros, &self.store);
                mark.announcement.iter().flat_map(|it| it.namespaces()).for_each(|name| self.waiters.wake(name));
            }
            if is_recorded || change.carried.is_some() {
                replaced.extend(state.journals.refresh(id, &self.store).map(|journal| (journal, None)));
            }
            if let Some(collection) = state.collections.get_mut(&id) {
                replaced.push(collection.refresh(&self.store));
                change.records.drain(..).for_each(|record| collection.records.merge(record, entry.time_micros));
                collection.written_bytes += written_bytes;
                collection.changes += 1;
                collection.changed_index = entry.index;
                if is_recorded {
                    state.journals.note_event(id, &collection.standing.definition.namespace, entry.time_micros);
                    self.waiters.wake(&collection.standing.definition.namespace);
                } else if let Some(carried) = &change.carried {
                    collection.history_since_micros = collection.history_since_micros.max(carried.history_since_micros);
                }
            }
            state.advance_to(entry);
        }
        Ok(())
    }

    fn edit(&self, edit: &mut Edit, change: &Change, time_micros: u64) -> Result<Edited, Fault> {
        const EXISTS: &str = "the leader proposes effects only for a table that exists";
        let (id, staged_id) = (change.collection, change.collection | STAGED);
        let (mut written_bytes, mut is_recorded, place) = (0, false, Place::first(time_micros, self.shard));
        if let Some(mark) = &change.mark {
            self.state().journals.edit(edit, mark, place)?;
        } else if let Some(carried) = &change.carried {
            journal::add_carried(edit, id, &carried.rows)?;
        }
        let apply = |table: &mut Table| change::apply(&change.effects, table);
        if change.drop {
            edit.remove(id);
            edit.remove(staged_id);
            self.growth.lock().forget(id);
        }
        if let Some(standing) = &change.standing {
            match self.standing(id) {
                Some(before) if same_layout(&before.definition, &standing.definition) => {}
                Some(_) => edit.table_mut(id).expect(EXISTS).set_layout(layout_of(&standing.definition)?),
                None => edit.insert(id, Table::new(layout_of(&standing.definition)?)),
            }
            if standing.migration.is_none()
                && let Some(staged) = edit.remove(staged_id)
                && change.publish
            {
                written_bytes += staged.bson_bytes();
                self.growth.lock().note_keys(id, &standing.owned.without(&self.standing(id).expect(EXISTS).owned));
                edit.table_mut(id).expect(EXISTS).absorb(staged);
            }
        }
        if change.staged {
            if edit.table(staged_id).is_none() {
                edit.insert(staged_id, Table::new(edit.table(id).expect(EXISTS).layout().clone()));
            }
            change::unless_damaged(edit.table_mut(staged_id).expect(EXISTS), apply)?;
        } else if !change.effects.is_empty() {
            // Only the end of a migration has both effects and a standing, and that is no event.
            let recorded = self.recorded_standing(id).filter(|_| change.standing.is_none());
            is_recorded = recorded.is_some();
            written_bytes += match recorded {
                Some(it) => journal::apply(edit, id, &change.effects, Recorder::new(&it.definition, place))?,
                None => change::unless_damaged(edit.table_mut(id).expect(EXISTS), apply)?,
            };
            if written_bytes > 0 {
                self.growth.lock().note_effects(id, &change.effects, edit.table(id).expect(EXISTS).layout());
            }
        }
        Ok(Edited { written_bytes, is_recorded })
    }

    fn recorded_standing(&self, collection: u64) -> Option<Arc<Standing>> {
        let state = self.state();
        let standing = state.collections.get(&collection).map(|found| &found.standing);
        standing.filter(|standing| state.journals.records(&standing.definition)).cloned()
    }

    fn capture(&self) -> (u64, Checkpoint) {
        let _applying = self.applying.lock();
        let state = self.state();
        (state.applied_index, self.store.capture(state.applied_index, state.encode()))
    }
}

/// What a change has done to the store.
struct Edited {
    /// The BSON that the collection gained.
    written_bytes: u64,
    is_recorded: bool,
}

impl StateMachine for Machine {
    fn applied_index(&self) -> u64 {
        self.state().applied_index
    }

    fn apply(&self, entries: &[Entry]) -> Result<(), Fault> {
        let decoded = entries.iter().map(|entry| Change::decode(entry.data.clone()).map(|change| (entry, change)));
        let mut changes = decoded.collect::<Result<Vec<_>, _>>()?;
        // A checkpoint holds the lock at low priority, and this may be the only thread that sends heartbeats.
        let _applying = self.applying.try_lock().unwrap_or_else(|| self.workers.heavy(|| self.applying.lock()));
        for run in changes.chunk_by_mut(|(_, left), (_, right)| !left.stands_alone() && !right.stands_alone()) {
            if run[0].1.alters_standing() {
                // A small entry can end a migration, and delete a great many rows.
                let id = run[0].1.collection;
                let tables = [id, id | STAGED].into_iter().filter_map(|id| self.store.table(id));
                let is_large = tables.map(|table| table.bson_bytes()).sum::<u64>() > SMALL_TABLE_BYTES_MAX;
                if is_large { self.workers.heavy(|| self.apply_run(run)) } else { self.apply_run(run) }?;
                self.standing_changed.notify_waiters();
            } else if run[0].1.mark.as_ref().is_some_and(|mark| !mark.trims.is_empty()) {
                self.workers.heavy(|| self.apply_run(run))?;
            } else {
                self.apply_run(run)?;
            }
        }
        Ok(())
    }

    fn checkpoint(&self) -> Result<u64, Fault> {
        let is_open = self.is_open.read();
        if !*is_open {
            return Err("the replica has closed".into());
        }
        let (index, checkpoint) = self.capture();
        let written = self.store.write_checkpoint(checkpoint);
        self.owes_checkpoint.store(written.is_err(), Relaxed);
        written.map_err(|fault| self.put_off_if_full(fault))?;
        self.refresh_tables(..);
        Ok(index)
    }

    fn snapshot(&self) -> Result<Snapshot, Fault> {
        let (index, checkpoint) = self.capture();
        let files = checkpoint.snapshot()?.into_iter().map(|(name, contents)| SnapshotFile { name, contents });
        Ok(Snapshot { index, files: files.collect() })
    }

    fn install(&self, snapshot: Snapshot) -> Result<(), Fault> {
        let files = snapshot.files.into_iter().map(|file| (file.name, file.contents)).collect();
        let _applying = self.applying.lock();
        let recovered = self.store.install(files).map_err(|fault| self.put_off_if_full(fault))?;
        let state = State::recover(&self.store, recovered)?;
        *self.state.write() = state;
        *self.growth.lock() = Growth::default();
        Ok(())
    }
}

impl Collection {
    fn new(standing: Arc<Standing>, table: Arc<Table>) -> Collection {
        let records = Records::default();
        let (written_bytes, history_since_micros, changes, changed_index) = Default::default();
        Collection {
            table,
            standing,
            handover: None,
            records,
            written_bytes,
            history_since_micros,
            changes,
            changed_index,
        }
    }

    /// Takes the store's tables, and returns the old ones. Freeing a segment can be slow, so they should outlive the
    /// lock on the state.
    fn refresh(&mut self, store: &Store) -> (Arc<Table>, Option<Arc<Handover>>) {
        let id = self.standing.definition.id;
        let table = store.table(id).expect(HAS_TABLE);
        let handover = Handover::of(&self.standing, &table, || store.table(id | STAGED));
        (std::mem::replace(&mut self.table, table), std::mem::replace(&mut self.handover, handover))
    }
}

impl State {
    fn set_standing(&mut self, standing: Standing, time_micros: u64, store: &Store) {
        let id = standing.definition.id;
        let new = || Collection::new(Arc::default(), store.table(id).expect(HAS_TABLE));
        let collection = self.collections.entry(id).or_insert_with(new);
        let before = &collection.standing.definition;
        let has_new_key = before.shard_key != standing.definition.shard_key;
        // A shard that owns nothing learns from each donor where history begins.
        if (has_new_key || Keeping::of(before).seconds == 0) && !standing.owned.is_empty() {
            collection.history_since_micros = time_micros;
        }
        if has_new_key {
            collection.records.abandon_unfinished();
        }
        collection.standing = standing.into();
    }

    fn note_mark(&mut self, mark: &journal::Mark, time_micros: u64, store: &Store) {
        let is_unused = self.collections.is_empty() && self.dropped.is_empty();
        self.journals.note_mark(mark, time_micros, if is_unused { 0 } else { self.applied_time_micros }, store);
        for (id, &through_micros) in &mark.trims {
            if let Some(collection) = self.collections.get_mut(id) {
                collection.history_since_micros = collection.history_since_micros.max(through_micros);
            }
        }
    }

    fn advance_to(&mut self, entry: &Entry) {
        (self.applied_index, self.applied_time_micros) = (entry.index, entry.time_micros);
        if entry.time_micros / EXPIRY_PERIOD_MICROS > self.expiry_period {
            self.expiry_period = entry.time_micros / EXPIRY_PERIOD_MICROS;
            self.collections.values_mut().for_each(|collection| collection.records.expire(entry.time_micros));
        }
    }

    fn encode(&self) -> Bytes {
        let stored = |collection: &Collection| StoredCollection {
            standing: Standing::clone(&collection.standing),
            records: collection.records.all().collect(),
            written_bytes: collection.written_bytes,
            history_since_micros: collection.history_since_micros,
        };
        let collections = self.collections.values().map(stored).collect();
        let dropped = self.dropped.iter().copied().collect();
        let State { expiry_period, applied_time_micros, .. } = *self;
        let ledger = Some(self.journals.ledger.clone()).filter(|ledger| *ledger != Ledger::default());
        StoredState { collections, dropped, expiry_period, ledger, applied_time_micros }.encode_to_vec().into()
    }

    fn recover(store: &Store, recovered: Recovered) -> Result<State, Fault> {
        // Decoding from a slice copies, so that no standing keeps the whole manifest in memory.
        let StoredState { collections: stored, dropped, expiry_period, ledger, applied_time_micros } =
            StoredState::decode(&*recovered.metadata)?;
        let mut collections = BTreeMap::new();
        for StoredCollection { standing, records: stored_records, written_bytes, history_since_micros } in stored {
            let id = standing.definition.id;
            let table = store.table(id).ok_or_else(|| format!("the manifest has no table for collection {id}"))?;
            let changed_index = recovered.applied_index;
            let mut collection = Collection {
                written_bytes,
                history_since_micros,
                changed_index,
                ..Collection::new(standing.into(), table)
            };
            stored_records.into_iter().for_each(|record| collection.records.merge(record, 0));
            collection.refresh(store);
            collections.insert(id, collection);
        }
        let dropped = dropped.into_iter().collect();
        let (journals, applied_index) = (Journals::recover(ledger.unwrap_or_default(), store), recovered.applied_index);
        Ok(State { collections, dropped, journals, applied_index, applied_time_micros, expiry_period })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use stipple_host::MemoryDisk;
    use stipple_store::Cache;

    use super::*;

    #[test]
    fn other_tasks_run_while_applying_waits_for_a_checkpoint() {
        let mut host = Host::simulated(MemoryDisk::default(), 0);
        host.workers = Workers::pool();
        let (store, recovered) = Store::open(host.disk.clone(), "shard".as_ref(), &Cache::new(1 << 20)).unwrap();
        let machine = Arc::new(Machine::new(1, store, recovered, &host).unwrap());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let ((beat, heard), waiter) = (std::sync::mpsc::channel(), machine.clone());
        let _capturing = machine.applying.lock();
        runtime.spawn(async move {
            tokio::spawn(async move { beat.send(()) });
            waiter.apply(&[])
        });
        heard.recv_timeout(Duration::from_secs(60)).expect("the only serving thread is blocked");
    }
}
