//! Retry records: what each session's newest write has done to one collection.
//!
//! A record only gains facts, and [`SessionRecord::merge`] gives the same result whatever the order or repetition. So
//! one type serves as a log entry's addition, as the stored whole, and as what a migration carries.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use stipple_document::Code;
use stipple_proto::{RetryId, ShardError, ShardTally, StatementOutcome};

use crate::spans::{IdSet, KeySet};

const RECORD_LIFE_MICROS: u64 = 30 * 60 * 1_000_000;

#[derive(Clone, PartialEq, prost::Message)]
pub struct SessionRecord {
    #[prost(bytes = "vec", tag = "1")]
    pub session: Vec<u8>,
    #[prost(int64, tag = "2")]
    pub txn_number: i64,
    /// The time of the last entry that added to it. Zero until it is applied.
    #[prost(uint64, tag = "3")]
    pub used_micros: u64,
    #[prost(message, required, tag = "4")]
    pub inserted: IdSet,
    /// Inserts that met a duplicate `_id`. A repeated load makes very many, so their messages are not kept.
    #[prost(message, required, tag = "5")]
    pub duplicates: IdSet,
    /// Every other statement, by rising id.
    #[prost(message, repeated, tag = "6")]
    statements: Vec<StatementRecord>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct StatementRecord {
    #[prost(message, required, tag = "1")]
    pub outcome: StatementOutcome,
    /// The outcome is final, and the statement must not run again.
    #[prost(bool, tag = "2")]
    pub settled: bool,
    /// The lowest claim that may still run the statement.
    #[prost(uint64, tag = "3")]
    pub claim: u64,
    /// The identities that a multi-document statement has covered.
    #[prost(message, required, tag = "4")]
    pub done: KeySet,
}

impl SessionRecord {
    pub fn new(retry: &RetryId) -> SessionRecord {
        SessionRecord { session: retry.session.to_vec(), txn_number: retry.txn_number, ..Default::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.inserted.is_empty() && self.duplicates.is_empty() && self.statements.is_empty()
    }

    pub fn statement(&self, id: u32) -> Option<&StatementRecord> {
        self.position(id).ok().map(|at| &self.statements[at])
    }

    pub fn add(&mut self, statement: StatementRecord) {
        match self.position(statement.outcome.id) {
            Ok(at) => self.statements[at].merge(statement),
            Err(at) => self.statements.insert(at, statement),
        }
    }

    /// Takes in another record of the same session. The higher transaction number wins outright.
    pub fn merge(&mut self, other: SessionRecord) {
        if other.txn_number > self.txn_number {
            *self = other;
        } else if other.txn_number == self.txn_number {
            self.used_micros = self.used_micros.max(other.used_micros);
            self.inserted = self.inserted.union(&other.inserted);
            self.duplicates = self.duplicates.union(&other.duplicates);
            other.statements.into_iter().for_each(|statement| self.add(statement));
        }
    }

    fn position(&self, id: u32) -> Result<usize, usize> {
        self.statements.binary_search_by_key(&id, |statement| statement.outcome.id)
    }
}

impl StatementRecord {
    pub fn settled(outcome: StatementOutcome) -> StatementRecord {
        StatementRecord { outcome, settled: true, ..Default::default() }
    }

    pub fn claimed(id: u32, claim: u64) -> StatementRecord {
        StatementRecord { outcome: StatementOutcome { id, ..Default::default() }, claim, ..Default::default() }
    }

    pub fn merge(&mut self, mut other: StatementRecord) {
        let mut tallies = std::mem::take(&mut self.outcome.tallies);
        for tally in other.outcome.tallies.drain(..) {
            // A shard's counts only rise, so the larger is the later.
            let known = tally_of(&mut tallies, tally.shard);
            known.matched = known.matched.max(tally.matched);
            known.modified = known.modified.max(tally.modified);
        }
        if other.settled && !self.settled {
            (self.outcome, self.settled) = (other.outcome, true);
        }
        self.outcome.tallies = tallies;
        self.claim = self.claim.max(other.claim);
        self.done = self.done.union(&other.done);
    }
}

pub fn tally_of(tallies: &mut Vec<ShardTally>, shard: u32) -> &mut ShardTally {
    let at = tallies.iter().position(|tally| tally.shard == shard).unwrap_or_else(|| {
        tallies.push(ShardTally { shard, ..Default::default() });
        tallies.len() - 1
    });
    &mut tallies[at]
}

/// The applied records of one collection.
#[derive(Default)]
pub struct Records(BTreeMap<Vec<u8>, Arc<SessionRecord>>);

impl Records {
    pub fn get(&self, session: &[u8]) -> Option<Arc<SessionRecord>> {
        self.0.get(session).cloned()
    }

    pub fn all(&self) -> impl Iterator<Item = SessionRecord> {
        self.0.values().map(|record| SessionRecord::clone(record))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn merge(&mut self, mut record: SessionRecord, time_micros: u64) {
        // A migrated record keeps its age, or one that travels back and forth would never expire.
        if record.used_micros == 0 {
            record.used_micros = time_micros;
        }
        // Decoded bytes are slices of the whole entry, which the record would keep in memory.
        for StatementRecord { outcome, .. } in &mut record.statements {
            outcome.document = Bytes::copy_from_slice(&outcome.document);
            outcome.upserted = Bytes::copy_from_slice(&outcome.upserted);
        }
        match self.0.get_mut(&record.session) {
            Some(known) => Arc::make_mut(known).merge(record),
            None => drop(self.0.insert(record.session.clone(), Arc::new(record))),
        }
    }

    pub fn expire(&mut self, time_micros: u64) {
        self.0.retain(|_, record| record.used_micros + RECORD_LIFE_MICROS > time_micros);
    }

    /// Fails the multi-document statements that are part way through. A new shard key renames every identity, so they
    /// could not tell where to resume.
    pub fn abandon_unfinished(&mut self) {
        let all = KeySet::all();
        for statement in self.0.values_mut().flat_map(|record| &mut Arc::make_mut(record).statements) {
            if !statement.settled && !statement.done.is_empty() && statement.done != all {
                let message = "the collection was sharded while the write ran".to_owned();
                statement.outcome.error = Some(ShardError { code: Code::QueryPlanKilled.0, message });
                statement.settled = true;
            }
        }
    }
}
