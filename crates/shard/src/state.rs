//! The replicated state of a shard as requests see it, and its form in a manifest. A table and its standing always stem
//! from the same entry.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use stipple_replica::{Entry, Fault};
use stipple_store::{Recovered, Store, Table};

use crate::handover::Handover;
use crate::journal::{self, Journals, Keeping, Ledger};
use crate::records::{Records, SessionRecord};
use crate::standing::Standing;

const EXPIRY_PERIOD_MICROS: u64 = 60_000_000;

/// Set in a collection's id to name its staged table in the store.
pub const STAGED: u64 = 1 << 63;
const HAS_TABLE: &str = "every collection has a table";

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
    pub fn refresh(&mut self, store: &Store) -> (Arc<Table>, Option<Arc<Handover>>) {
        let id = self.standing.definition.id;
        let table = store.table(id).expect(HAS_TABLE);
        let handover = Handover::of(&self.standing, &table, || store.table(id | STAGED));
        (std::mem::replace(&mut self.table, table), std::mem::replace(&mut self.handover, handover))
    }
}

impl State {
    pub fn set_standing(&mut self, standing: Standing, time_micros: u64, store: &Store) {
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

    pub fn note_mark(&mut self, mark: &journal::Mark, time_micros: u64, store: &Store) {
        let is_unused = self.collections.is_empty() && self.dropped.is_empty();
        self.journals.note_mark(mark, time_micros, if is_unused { 0 } else { self.applied_time_micros }, store);
        for (id, &through_micros) in &mark.trims {
            if let Some(collection) = self.collections.get_mut(id) {
                collection.history_since_micros = collection.history_since_micros.max(through_micros);
            }
        }
    }

    pub fn advance_to(&mut self, entry: &Entry) {
        (self.applied_index, self.applied_time_micros) = (entry.index, entry.time_micros);
        if entry.time_micros / EXPIRY_PERIOD_MICROS > self.expiry_period {
            self.expiry_period = entry.time_micros / EXPIRY_PERIOD_MICROS;
            self.collections.values_mut().for_each(|collection| collection.records.expire(entry.time_micros));
        }
    }

    pub fn encode(&self) -> Bytes {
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

    pub fn recover(store: &Store, recovered: Recovered) -> Result<State, Fault> {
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
