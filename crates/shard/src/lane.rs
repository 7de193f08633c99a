//! How a leader writes to a collection without waiting for each commit.
//!
//! Writers take turns. Each sees the applied state plus the changes in flight, and proposes before the next begins, so
//! the log's order is the order of evaluation. Within a term the log keeps a prefix of the proposals: a change commits
//! only if all that it read does. Everything here belongs to one term, and is dropped with it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use prost::Message;
use stipple_document::bail;
use stipple_proto::RetryId;
use stipple_replica::Proposal;
use stipple_store::Table;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::Shard;
use crate::change::{self, Change};
use crate::donor::Outgoing;
use crate::error::{DEPOSED, Result, STALE};
use crate::recipient::Incoming;
use crate::records::SessionRecord;
use crate::standing::Standing;

/// How many changes are applied before the tentative table is rebuilt, to take in seals and merges.
const REBASE_CHANGES_MIN: u64 = 32;

#[derive(Default)]
pub struct Lanes {
    term: u64,
    by_collection: BTreeMap<u64, Arc<Mutex<Lane>>>,
}

#[derive(Default)]
pub struct Lane {
    /// The collection's count of applied changes when it was last read. `in_flight` holds the ones that follow.
    applied: u64,
    in_flight: VecDeque<Arc<Change>>,
    tentative: Option<Tentative>,
    /// A new standing may be in flight. Its proposer waits for it during its turn, but may have been cancelled.
    unsettled: bool,
    pub outgoing: Option<Outgoing>,
    pub incoming: Option<Incoming>,
}

/// A private copy of the table as it was after `base` changes, brought forward to `through` changes.
struct Tentative {
    table: Arc<Table>,
    base: u64,
    through: u64,
}

/// The sole right to evaluate and propose changes to one collection. The standing cannot change while it is held.
pub struct Turn<'a> {
    shard: &'a Shard,
    pub term: u64,
    collection: u64,
    pub lane: OwnedMutexGuard<Lane>,
    applied: Option<(Arc<Standing>, Arc<Table>)>,
}

impl Shard {
    pub(crate) async fn turn(&self, collection: u64) -> Result<Turn<'_>> {
        self.turn_in(self.group.leadership()?, collection).await
    }

    /// For work that cannot go on in a later term.
    pub(crate) async fn turn_in(&self, term: u64, collection: u64) -> Result<Turn<'_>> {
        let lane = {
            let mut lanes = self.lanes.lock();
            if lanes.term > term {
                return Err(DEPOSED);
            } else if lanes.term < term {
                *lanes = Lanes { term, by_collection: BTreeMap::new() };
            }
            lanes.by_collection.entry(collection).or_default().clone()
        };
        let mut turn = Turn { shard: self, term, collection, lane: lane.lock_owned().await, applied: None };
        if turn.lane.unsettled {
            turn.enact(Change::default()).await?;
        }
        turn.refresh()?;
        Ok(turn)
    }

    /// Frees what finished writes have left behind.
    pub(crate) fn trim_lanes(&self) {
        let mut lanes = self.lanes.lock();
        if self.group.leadership().ok() != Some(lanes.term) {
            return lanes.by_collection.clear();
        }
        let state = self.machine.state();
        lanes.by_collection.retain(|id, shared| {
            // Lanes are handed out under the lock held here, so one that is not shared cannot be in use.
            let Some(lane) = Arc::get_mut(shared).map(Mutex::get_mut) else { return true };
            lane.retire(state.collections.get(id).map(|collection| collection.changes));
            lane.unsettled || !lane.in_flight.is_empty() || lane.outgoing.is_some() || lane.incoming.is_some()
        });
    }
}

impl Lane {
    /// Forgets the changes that have been applied. `applied` is `None` if the collection does not exist.
    fn retire(&mut self, applied: Option<u64>) {
        let count = applied.map_or(u64::MAX, |applied| applied.saturating_sub(self.applied));
        self.in_flight.drain(..count.min(self.in_flight.len() as u64) as usize);
        self.applied = applied.unwrap_or(0);
        let applied = self.applied;
        let lag_max = REBASE_CHANGES_MIN.max(self.in_flight.len() as u64);
        let useful = |table: &Tentative| table.through >= applied && applied < table.base + lag_max;
        self.tentative = self.tentative.take().filter(|table| !self.in_flight.is_empty() && useful(table));
    }
}

impl Turn<'_> {
    fn refresh(&mut self) -> Result<()> {
        let state = self.shard.machine.state();
        let collection = state.collections.get(&self.collection);
        let changes = collection.map(|collection| collection.changes);
        self.applied = collection.map(|collection| (collection.standing.clone(), collection.table.clone()));
        drop(state);
        // The count of changes means nothing once another leader's entries may be among them.
        if self.shard.group.leadership()? != self.term {
            return Err(DEPOSED);
        }
        self.lane.retire(changes);
        Ok(())
    }

    pub fn standing(&self) -> Option<Arc<Standing>> {
        self.applied.as_ref().map(|(standing, _)| standing.clone())
    }

    /// The standing, if it has the ownership that the router assumed.
    pub fn admit(&self, ownership_version: u64) -> Result<Arc<Standing>> {
        self.standing().filter(|standing| standing.ownership_version == ownership_version).ok_or(STALE)
    }

    /// The table as it will be once everything in flight is applied. A lone writer never pays for a copy.
    pub fn table(&mut self) -> Result<Arc<Table>> {
        let applied = &self.applied.as_ref().ok_or(STALE)?.1;
        let lane = &mut *self.lane;
        if lane.in_flight.is_empty() {
            return Ok(applied.clone());
        }
        // It is taken out meanwhile, so that a fault cannot leave it half changed.
        let rebased = || Tentative { table: applied.clone(), base: lane.applied, through: lane.applied };
        let mut tentative = lane.tentative.take().unwrap_or_else(rebased);
        for change in lane.in_flight.range((tentative.through - lane.applied) as usize..) {
            if !change.staged && !change.effects.is_empty() {
                change::apply(&change.effects, Arc::make_mut(&mut tentative.table))?;
            }
            tentative.through += 1;
        }
        Ok(lane.tentative.insert(tentative).table.clone())
    }

    /// What earlier attempts at this write have done, in flight or applied.
    pub fn record(&self, retry: &RetryId) -> Result<Option<Arc<SessionRecord>>> {
        let state = self.shard.machine.state();
        let mut known = state.collections.get(&self.collection).and_then(|found| found.records.get(&retry.session));
        drop(state);
        let in_flight = self.lane.in_flight.iter().flat_map(|change| &change.records);
        for record in in_flight.filter(|record| record.session == retry.session) {
            Arc::make_mut(known.get_or_insert_with(|| Arc::new(record.clone()))).merge(record.clone());
        }
        if let Some(newer) = known.as_ref().filter(|record| record.txn_number > retry.txn_number) {
            let (asked, newer) = (retry.txn_number, newer.txn_number);
            bail!(TransactionTooOld, "txnNumber {asked} is too old: the session has since used {newer}");
        }
        Ok(known.filter(|record| record.txn_number == retry.txn_number))
    }

    fn propose(&mut self, mut change: Change) -> Proposal {
        change.collection = self.collection;
        let data = change.encode_to_vec();
        let change = Arc::new(change);
        if let Some(outgoing) = &mut self.lane.outgoing {
            outgoing.note(&change, data.len());
        }
        self.lane.in_flight.push_back(change);
        self.shard.group.propose(self.term, data.into())
    }

    /// Ends the turn, and returns once the change and everything that the turn has read are committed. Only then may
    /// the caller answer, even if it changes nothing.
    pub async fn commit(mut self, change: Change) -> Result<()> {
        let (shard, term) = (self.shard, self.term);
        let proposal = (!change.is_empty() || !self.lane.in_flight.is_empty()).then(|| self.propose(change));
        drop(self);
        match proposal {
            Some(proposal) => _ = proposal.await?,
            None if shard.group.read_barrier().await? != term => return Err(DEPOSED),
            None => {}
        }
        Ok(())
    }

    /// [`Turn::commit`] for a turn that only read.
    pub async fn confirm(self) -> Result<()> {
        self.commit(Change::default()).await
    }

    /// Keeps the turn until the change is applied, as any change of standing must.
    pub async fn enact(&mut self, change: Change) -> Result<()> {
        self.lane.unsettled = true;
        self.propose(change).await?;
        self.lane.unsettled = false;
        self.refresh()
    }

    /// Waits until nothing is in flight, so that the applied state is the whole state.
    pub async fn drain(&mut self) -> Result<()> {
        if self.lane.in_flight.is_empty() { Ok(()) } else { self.enact(Change::default()).await }
    }
}
