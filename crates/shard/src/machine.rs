//! Applies a shard's log to its store, and to the [`State`] that requests read.
//!
//! A checkpoint puts all of both and the applied index in one manifest, so after a crash the log is replayed from exactly
//! the next entry.
//!
//! A table whose damage keeps an entry from being applied is condemned: it answers no request from then on, and the log
//! goes on for the other collections.

use std::ops::RangeBounds;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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
use crate::journal::{self, Recorder, Waiters};
use crate::spans::KeySet;
use crate::standing::{Standing, layout_of, same_layout};
use crate::state::{STAGED, State};

/// Any change of standing is quick in a table this small.
const SMALL_TABLE_BYTES_MAX: u64 = 64 << 10;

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
