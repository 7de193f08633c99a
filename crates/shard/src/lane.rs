//! How a leader writes to a collection without waiting for each commit.
//!
//! Writers take turns. Each sees the applied state plus the changes in flight, and proposes before the next begins, so
//! the log's order is the order of evaluation. Within a term the log keeps a prefix of the proposals: a change commits
//! only if all that it read does. Everything here belongs to one term, and is dropped with it.

use std::collections::{BTreeMap, VecDeque};
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use stipple_document::{Error, bail};
use stipple_proto::RetryId;
use stipple_replica::Proposal;
use stipple_store::Table;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, timeout_at};

use crate::Shard;
use crate::change::{self, Change};
use crate::donor::Outgoing;
use crate::error::{DEPOSED, Result, STALE};
use crate::recipient::Incoming;
use crate::records::{SESSIONS_MAX, SessionRecord};
use crate::reservation::Reservations;
use crate::standing::Standing;

/// How many changes are applied before the tentative table is rebuilt, to take in seals and merges.
const REBASE_CHANGES_MIN: u64 = 32;
/// It is also rebuilt after this much, since it keeps segments in memory that a checkpoint has since written.
const REBASE_BYTES_MAX: usize = 16 << 20;
/// A larger change shares the bytes of its entry while it is in flight.
const COPIED_CHANGE_BYTES_MAX: usize = 1 << 20;
/// Writes to one collection that may wait for a turn. More are refused.
pub const WRITERS_MAX: usize = 4096;
/// Past either bound, the next writer keeps its turn until all that is in flight has been applied.
const IN_FLIGHT_CHANGES_MAX: usize = 4096;
const IN_FLIGHT_BYTES_MAX: usize = 64 << 20;

#[derive(Default)]
pub struct Lanes {
    term: u64,
    by_collection: BTreeMap<u64, Arc<Mutex<Lane>>>,
}

#[derive(Default)]
pub struct Lane {
    /// The collection's count of applied changes when it was last read. `in_flight` holds the ones that follow.
    applied: u64,
    /// Each with its encoded size.
    in_flight: VecDeque<(Arc<Change>, usize)>,
    in_flight_bytes: usize,
    tentative: Option<Tentative>,
    /// A new standing may be in flight. Its proposer waits for it during its turn, but may have been cancelled.
    unsettled: bool,
    pub outgoing: Option<Outgoing>,
    pub incoming: Option<Incoming>,
    pub reservations: Reservations,
}

/// A private copy of the table as it was after `base` changes, brought forward to `through` changes.
struct Tentative {
    table: Arc<Table>,
    base: u64,
    through: u64,
    /// Of the changes that have been applied since `base`.
    retired_bytes: usize,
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
        self.await_turn(term, collection, self.lane(term, collection)?).await
    }

    /// A turn for a client's write. The bounds apply to these alone, so that overload cannot stall a migration.
    pub(crate) async fn writing_turn(&self, collection: u64) -> Result<Turn<'_>> {
        let term = self.group.leadership()?;
        if let Some(stall) = self.group.stall() {
            bail!(OutOfDiskSpace, "{stall}; writes resume once that disk has space");
        }
        let lane = self.lane(term, collection)?;
        // Whoever waits for a lane shares it, as do the list of lanes and this writer.
        if Arc::strong_count(&lane) - 2 >= WRITERS_MAX {
            bail!(ExceededMemoryLimit, "{WRITERS_MAX} writes are already waiting for this collection on one shard");
        }
        let mut turn = self.await_turn(term, collection, lane).await?;
        if turn.lane.in_flight.len() >= IN_FLIGHT_CHANGES_MAX || turn.lane.in_flight_bytes >= IN_FLIGHT_BYTES_MAX {
            turn.drain().await?;
        }
        Ok(turn)
    }

    fn lane(&self, term: u64, collection: u64) -> Result<Arc<Mutex<Lane>>> {
        let mut lanes = self.lanes.lock();
        if lanes.term > term {
            return Err(DEPOSED);
        } else if lanes.term < term {
            *lanes = Lanes { term, by_collection: BTreeMap::new() };
        }
        Ok(lanes.by_collection.entry(collection).or_default().clone())
    }

    async fn await_turn(&self, term: u64, collection: u64, mut lane: Arc<Mutex<Lane>>) -> Result<Turn<'_>> {
        loop {
            let mut turn = Turn { shard: self, term, collection, lane: lane.lock_owned().await, applied: None };
            if self.backups.lock().hold_end().is_none() {
                turn.begin().await?;
                return Ok(turn);
            }
            lane = OwnedMutexGuard::mutex(&turn.lane).clone();
            drop(turn);
            Box::pin(self.await_end_of_hold()).await;
        }
    }

    async fn await_end_of_hold(&self) {
        let unblocked = pin!(self.unblocked.notified());
        let Some(end) = self.backups.lock().hold_end() else { return };
        _ = timeout_at(end, unblocked).await;
    }

    /// Waits for the turns that began before a backup's hold, and for all that they proposed.
    pub(crate) async fn drain_lanes(&self, term: u64) -> Result<()> {
        let collections: Vec<u64> = self.lanes.lock().by_collection.keys().copied().collect();
        for collection in collections {
            let lane = self.lane(term, collection)?.lock_owned().await;
            let mut turn = Turn { shard: self, term, collection, lane, applied: None };
            turn.begin().await?;
            turn.drain().await?;
        }
        Ok(())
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
            let migrates = lane.outgoing.is_some() || lane.incoming.is_some();
            migrates || lane.unsettled || !lane.in_flight.is_empty() || !lane.reservations.is_empty()
        });
    }
}

impl Lane {
    /// Forgets lapsed reservations, and the changes that have been applied. `applied` is `None` if the collection does not exist.
    fn retire(&mut self, applied: Option<u64>) {
        let count = applied.map_or(u64::MAX, |applied| applied.saturating_sub(self.applied));
        let retired = self.in_flight.drain(..count.min(self.in_flight.len() as u64) as usize);
        let retired_bytes: usize = retired.map(|(_, bytes)| bytes).sum();
        self.in_flight_bytes -= retired_bytes;
        self.tentative.iter_mut().for_each(|table| table.retired_bytes += retired_bytes);
        self.reservations.expire();
        self.applied = applied.unwrap_or(0);
        let applied = self.applied;
        let lag_max = REBASE_CHANGES_MIN.max(self.in_flight.len() as u64);
        let useful = |table: &Tentative| {
            table.through >= applied && applied < table.base + lag_max && table.retired_bytes <= REBASE_BYTES_MAX
        };
        self.tentative = self.tentative.take().filter(|table| !self.in_flight.is_empty() && useful(table));
    }
}

impl Turn<'_> {
    async fn begin(&mut self) -> Result<()> {
        if self.lane.unsettled { self.enact(Change::default()).await } else { self.refresh() }
    }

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
        applied.usable()?;
        let lane = &mut *self.lane;
        if lane.in_flight.is_empty() {
            return Ok(applied.clone());
        }
        // It is taken out meanwhile, so that a fault cannot leave it half changed.
        let rebased =
            || Tentative { table: applied.clone(), base: lane.applied, through: lane.applied, retired_bytes: 0 };
        let mut tentative = lane.tentative.take().unwrap_or_else(rebased);
        for (change, _) in lane.in_flight.range((tentative.through - lane.applied) as usize..) {
            if !change.staged && !change.effects.is_empty() {
                change::apply_own(&change.effects, Arc::make_mut(&mut tentative.table))?;
            }
            tentative.through += 1;
        }
        Ok(lane.tentative.insert(tentative).table.clone())
    }

    /// What earlier attempts at this write have done, in flight or applied.
    pub fn record(&self, retry: &RetryId) -> Result<Option<Arc<SessionRecord>>> {
        let state = self.shard.machine.state();
        let records = state.collections.get(&self.collection).map(|found| &found.records);
        let mut known = records.and_then(|records| records.get(&retry.session));
        if known.is_none() && records.is_some_and(|records| records.sessions() >= SESSIONS_MAX) {
            bail!(
                ExceededMemoryLimit,
                "{SESSIONS_MAX} sessions have written to this collection lately; reuse sessions"
            );
        }
        drop(state);
        let in_flight = self.lane.in_flight.iter().flat_map(|(change, _)| &change.records);
        for record in in_flight.filter(|record| record.session == retry.session) {
            Arc::make_mut(known.get_or_insert_with(|| Arc::new(record.clone()))).merge(record.clone());
        }
        if let Some(newer) = known.as_ref().filter(|record| record.txn_number > retry.txn_number) {
            let (asked, newer) = (retry.txn_number, newer.txn_number);
            bail!(TransactionTooOld, "txnNumber {asked} is too old: the session has since used {newer}");
        }
        let known = known.filter(|record| record.txn_number == retry.txn_number);
        if known.as_ref().is_some_and(|record| record.forgotten) {
            bail!(IncompleteTransactionHistory, "the write has run, wholly or in part, but its outcome is forgotten");
        }
        Ok(known)
    }

    /// Why this write may not add data, if it may not.
    pub fn shortage(&mut self, retry: &RetryId) -> Option<Error> {
        match self.lane.reservations.renew(retry) {
            Some(reservation) => reservation.shortage.clone(),
            None => self.shard.shortage(),
        }
    }

    /// Ends the write's reservation, if it has one.
    pub fn release(&mut self, retry: &RetryId) {
        if self.lane.reservations.release(retry) {
            self.shard.unblocked.notify_waiters();
        }
    }

    /// Ends the turn, and waits until some reservation has been released, or the one in the way has lapsed.
    pub async fn give_way(mut self, retry: &RetryId, lapse: Instant) {
        self.release(retry);
        let unblocked = pin!(self.shard.unblocked.notified());
        let _counted_as_waiting = OwnedMutexGuard::mutex(&self.lane).clone();
        drop(self);
        _ = timeout_at(lapse, unblocked).await;
    }

    fn propose(&mut self, mut change: Change) -> Proposal {
        change.collection = self.collection;
        let data = Bytes::from(change.encode_to_vec());
        if data.len() > COPIED_CHANGE_BYTES_MAX {
            change = Change::decode(data.clone()).expect("it was just encoded");
        }
        let change = Arc::new(change);
        if let Some(outgoing) = &mut self.lane.outgoing {
            outgoing.note(&change, data.len());
        }
        self.lane.in_flight.push_back((change, data.len()));
        self.lane.in_flight_bytes += data.len();
        self.shard.group.propose(self.term, data)
    }

    /// Ends the turn, and returns once the change and everything that the turn has read are committed. Only then may
    /// the caller answer, even if it changes nothing. Returns the time of its entry, or else of the last one applied.
    pub async fn commit(mut self, change: Change) -> Result<u64> {
        let (shard, term) = (self.shard, self.term);
        let proposal = (!change.is_empty() || !self.lane.in_flight.is_empty()).then(|| self.propose(change));
        drop(self);
        match proposal {
            Some(proposal) => Ok(proposal.await?.time_micros),
            None if shard.group.read_barrier().await? != term => Err(DEPOSED),
            None => Ok(shard.machine.state().applied_time_micros),
        }
    }

    /// [`Turn::commit`] for a turn that only read.
    pub async fn confirm(self) -> Result<()> {
        self.commit(Change::default()).await.map(drop)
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
