//! Retry records: what each session's newest write has done to one collection.
//!
//! A record only gains facts, and [`SessionRecord::merge`] gives the same result whatever the order or repetition. So
//! one type serves as a log entry's addition, as the stored whole, and as what a migration carries.
//!
//! Memory is bounded without ever letting a write run twice: a large record may lose its outcomes early, but still
//! says that its write has run.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use stipple_document::Code;
use stipple_proto::{RetryId, ShardError, ShardTally, StatementOutcome};

use crate::spans::{IdSet, KeySet};

const RECORD_LIFE_MICROS: u64 = 30 * 60 * 1_000_000;
/// For each collection. The leader refuses writes from further sessions.
pub const SESSIONS_MAX: usize = 1_000_000;
/// When a collection's records of more than the first size pass the second in all, the oldest forget their outcomes.
const SMALL_RECORD_BYTES_MAX: usize = 1 << 10;
const LARGE_RECORDS_BYTES_MAX: usize = 128 << 20;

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
    /// Inserts that met a lack of disk space.
    #[prost(message, required, tag = "7")]
    pub turned_away: IdSet,
    /// The outcomes were dropped to save memory, so no more of the write may run.
    #[prost(bool, tag = "8")]
    pub forgotten: bool,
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
        [&self.inserted, &self.duplicates, &self.turned_away].iter().all(|ids| ids.is_empty())
            && self.statements.is_empty()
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
            self.turned_away = self.turned_away.union(&other.turned_away);
            other.statements.into_iter().for_each(|statement| self.add(statement));
            if self.forgotten || other.forgotten {
                self.forget();
            }
        }
    }

    fn forget(&mut self) {
        let (session, txn_number, used_micros) = (std::mem::take(&mut self.session), self.txn_number, self.used_micros);
        *self = SessionRecord { session, txn_number, used_micros, forgotten: true, ..Default::default() };
    }

    /// About how much memory it takes, or zero if it is small.
    fn large_bytes(&self) -> usize {
        let bytes = self.encoded_len() + self.statements.len() * size_of::<StatementRecord>();
        if bytes > SMALL_RECORD_BYTES_MAX { bytes } else { 0 }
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
pub struct Records {
    /// Each with its [`SessionRecord::large_bytes`].
    by_session: BTreeMap<Vec<u8>, (Arc<SessionRecord>, usize)>,
    large_bytes: usize,
}

impl Records {
    pub fn get(&self, session: &[u8]) -> Option<Arc<SessionRecord>> {
        self.by_session.get(session).map(|(record, _)| record.clone())
    }

    pub fn all(&self) -> impl Iterator<Item = SessionRecord> {
        self.by_session.values().map(|(record, _)| SessionRecord::clone(record))
    }

    pub fn sessions(&self) -> usize {
        self.by_session.len()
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
        let (known, bytes) = match self.by_session.get_mut(&record.session) {
            Some(found) => {
                Arc::make_mut(&mut found.0).merge(record);
                found
            }
            None => self.by_session.entry(record.session.clone()).or_insert((Arc::new(record), 0)),
        };
        self.large_bytes -= std::mem::replace(bytes, known.large_bytes());
        self.large_bytes += *bytes;
        if self.large_bytes > LARGE_RECORDS_BYTES_MAX {
            self.forget_oldest();
        }
    }

    /// It goes well below the bound, so that the search is seldom repeated.
    fn forget_oldest(&mut self) {
        let mut large: Vec<_> = self.by_session.values_mut().filter(|(_, bytes)| *bytes > 0).collect();
        large.sort_by_key(|(record, _)| record.used_micros);
        for (record, bytes) in large {
            if self.large_bytes > LARGE_RECORDS_BYTES_MAX / 4 * 3 {
                Arc::make_mut(record).forget();
                self.large_bytes -= std::mem::take(bytes);
            }
        }
    }

    pub fn expire(&mut self, time_micros: u64) {
        self.by_session.retain(|_, (record, _)| record.used_micros + RECORD_LIFE_MICROS > time_micros);
        self.large_bytes = self.by_session.values().map(|(_, bytes)| bytes).sum();
    }

    /// Fails the multi-document statements that are part way through. A new shard key renames every identity, so they
    /// could not tell where to resume.
    pub fn abandon_unfinished(&mut self) {
        let all = KeySet::all();
        for statement in self.by_session.values_mut().flat_map(|(record, _)| &mut Arc::make_mut(record).statements) {
            if !statement.settled && !statement.done.is_empty() && statement.done != all {
                let message = "the collection was sharded while the write ran".to_owned();
                statement.outcome.error =
                    Some(ShardError { code: Code::QueryPlanKilled.0, message, ..ShardError::default() });
                statement.settled = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_large_records_forget_their_outcomes_for_good() {
        let record = |session: u8, image_bytes: usize| {
            let mut record = SessionRecord::new(&RetryId { session: vec![session].into(), txn_number: 1 });
            let document = vec![0; image_bytes].into();
            record.add(StatementRecord::settled(StatementOutcome { document, ..Default::default() }));
            record
        };
        let mut records = Records::default();
        records.merge(record(0, 10), 1);
        for session in 1..=9 {
            records.merge(record(session, 15 << 20), 1 + u64::from(session));
        }
        // A migration brings a copy from before it was forgotten.
        records.merge(record(1, 15 << 20), 20);

        let forgotten = records.all().filter(|record| record.forgotten).map(|record| record.session[0]);
        assert_eq!(forgotten.collect::<Vec<_>>(), [1, 2, 3]);
        assert!(records.all().map(|record| record.encoded_len()).sum::<usize>() < LARGE_RECORDS_BYTES_MAX);
        records.expire(20 + RECORD_LIFE_MICROS);
        assert_eq!((records.sessions(), records.large_bytes), (0, 0));
    }
}
