//! The donor's side of a migration: copy, catch up, freeze, and propose commit.
//!
//! A donation lives within one term. If the leader changes at any point, its successor finds the migration in the
//! standing with no task behind it, and asks for an abort. Only committed changes are ever sent, so the recipient may
//! merge retry records as they come, whatever the outcome.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use stipple_document::{Doc, Docs, bail};
use stipple_proto::journal::Place;
use stipple_proto::{DonateResponse, MigrationPlan, ReceiveRequest, ShardRequest, Watch, shard_request};
use stipple_rpc::GroupClient;
use stipple_store::{Layout, Segment, Table};
use tokio::time::timeout;

use crate::Shard;
use crate::change::{Action, Change, Effect};
use crate::error::Result;
use crate::lane::Turn;
use crate::records::SessionRecord;
use crate::spans::KeySet;
use crate::standing::Standing;

/// A message is sent once it holds this much, so it can be larger by one segment or record.
const MESSAGE_BYTES: usize = 1 << 20;
/// The freeze begins when no more than this remains to be sent, or when catching up has had all its rounds.
const FREEZE_BYTES_MAX: usize = 256 << 10;
const CATCH_UP_ROUNDS_MAX: usize = 8;
/// Writes made during the copy. The migration is given up if they pass this.
const BACKLOG_BYTES_MAX: usize = 256 << 20;
const DONATE_WAIT: Duration = Duration::from_secs(1);
const RECIPIENT_PATIENCE: Duration = Duration::from_secs(5);
/// A search for rows that takes longer than this sends empty messages, or the recipient would give up.
const SILENCE_MAX: Duration = Duration::from_secs(2);

/// Shows that a task is running a migration, and collects the changes that it has yet to send.
pub struct Outgoing {
    pub migration: u64,
    backlog: Vec<Arc<Change>>,
    backlog_bytes: usize,
}

impl Outgoing {
    fn new(migration: u64) -> Outgoing {
        Outgoing { migration, backlog: Vec::new(), backlog_bytes: 0 }
    }

    pub fn note(&mut self, change: &Arc<Change>, bytes: usize) {
        self.backlog_bytes += bytes;
        if self.backlog_bytes <= BACKLOG_BYTES_MAX {
            self.backlog.push(change.clone());
        }
    }
}

/// Lets reads pass a migration's freeze. The task that runs the migration is the only one that can propose its commit,
/// and drops this first.
struct Unproposed<'a> {
    shard: &'a Shard,
    migration: u64,
}

impl Drop for Unproposed<'_> {
    fn drop(&mut self) {
        self.shard.unproposed.lock().remove(&self.migration);
    }
}

impl Shard {
    /// Whether the recipient of frozen keys could be serving them by now.
    pub(crate) fn may_have_handed_over(&self, standing: &Standing) -> bool {
        standing.migration.as_ref().is_none_or(|plan| !self.unproposed.lock().contains(&plan.id))
    }

    pub(crate) async fn donate(self: &Arc<Self>, plan: MigrationPlan) -> Result<DonateResponse> {
        self.resolve_before(plan.collection, plan.id).await?;
        let turn = self.turn(plan.collection).await?;
        let (collection, migration, term) = (plan.collection, plan.id, turn.term);
        let fresh = turn.standing().is_some_and(|standing| self.may_donate(&standing, &plan));
        turn.confirm().await?;
        let ended = async {
            if fresh {
                // The task outlives this request. Of several, the first to take its turn runs the migration.
                _ = self.group.spawn(self.clone().run_donation(term, plan)).await;
            }
            self.await_standing(collection, |standing| !standing.takes_part_in(migration)).await;
        };
        Ok(DonateResponse { finished: timeout(DONATE_WAIT, ended).await.is_ok() })
    }

    fn may_donate(&self, standing: &Standing, plan: &MigrationPlan) -> bool {
        self.may_begin(standing, plan)
            && plan.donor == self.group.id()
            && KeySet::from_wire(&plan.ranges).without(&standing.owned).is_empty()
    }

    async fn run_donation(self: Arc<Self>, term: u64, plan: MigrationPlan) {
        let ready = match self.hand_over(term, &plan).await {
            Ok(false) => return,
            Ok(true) => true,
            Err(failure) => {
                self.report("a migration", failure);
                false
            }
        };
        if let Err(failure) = self.resolve(&plan, ready).await {
            self.report("ending a migration", failure);
        }
        // If the migration is still open, it now counts as in doubt.
        if let Ok(mut turn) = self.turn_in(term, plan.collection).await {
            turn.lane.outgoing.take_if(|outgoing| outgoing.migration == plan.id);
        }
    }

    /// Returns true once the keys are frozen here and the recipient durably holds all their rows, and false if the
    /// migration is not this task's to run.
    async fn hand_over(&self, term: u64, plan: &MigrationPlan) -> Result<bool> {
        let mut turn = self.turn_in(term, plan.collection).await?;
        let Some(standing) = turn.standing().filter(|standing| self.may_donate(standing, plan)) else {
            return Ok(false);
        };
        let begun = Standing { migration: Some(plan.clone()), migration_seen: plan.id, ..Standing::clone(&standing) };
        turn.enact(Change::standing(begun.clone())).await?;
        // Nothing is in flight now, so each change is either in this table and these records, or in the backlog.
        turn.lane.outgoing = Some(Outgoing::new(plan.id));
        let table = turn.table()?;
        let records = self.machine.state().collections.get(&plan.collection).map(|found| found.records.all().collect());
        drop(turn);
        self.unproposed.lock().insert(plan.id);
        let _unproposed = Unproposed { shard: self, migration: plan.id };

        let keys = KeySet::from_wire(&plan.ranges);
        let layout = table.layout().clone();
        let recipient = GroupClient::of(self.network.clone(), plan.recipient);
        let mut courier = Courier { donor: self, recipient, standing: &begun, plan, sequence: 0, watches: Vec::new() };
        let mut carried = Place::default();
        self.copy_rows(&mut courier, table, &keys).await?;
        courier.send(Vec::new(), records.unwrap_or_default()).await?;

        for round in 1.. {
            self.carry_history(&mut courier, &keys, &mut carried).await?;
            self.locate(&mut courier, &keys).await?;
            let mut turn = self.turn_in(term, plan.collection).await?;
            let (backlog, bytes) = take_backlog(&mut turn, plan)?;
            let last = bytes <= FREEZE_BYTES_MAX || round == CATCH_UP_ROUNDS_MAX;
            if last {
                // Writers check the standing in their turn, so no write to the keys can follow this entry.
                turn.enact(Change::standing(Standing { frozen: keys.clone(), ..begun.clone() })).await?;
            }
            turn.confirm().await?;
            let records = backlog.iter().flat_map(|change| change.records.clone()).collect();
            let (keys, layout) = (keys.clone(), layout.clone());
            let sift = move || effects_within(&backlog, &keys, &layout);
            // Requests wait for the freeze, so its work keeps their priority.
            let effects = if last { self.host.workers.heavy(sift) } else { self.prepare(&mut courier, sift).await? }?;
            courier.send(effects, records).await?;
            if last {
                break;
            }
        }
        if self.machine.records(&begun) {
            self.carry_history(&mut courier, &keys, &mut carried).await?;
            // If only for the time that it bears, which is now past every write to the keys.
            courier.deliver(Bytes::new()).await?;
        }
        Ok(true)
    }

    /// Sends the history that the keys have now, from where it was last left off.
    async fn carry_history(&self, courier: &mut Courier<'_>, keys: &KeySet, carried: &mut Place) -> Result<()> {
        let through = Place::end_of(self.machine.state().applied_time_micros);
        while let Some(history) = self.next_history(courier.standing, keys, carried, through)? {
            courier
                .deliver(Change { carried: Some(history.into()), ..Change::default() }.encode_to_vec().into())
                .await?;
        }
        Ok(())
    }

    /// Finds the rows in the segments that are new since the copy, so that deleting them adds little to the freeze.
    async fn locate(&self, courier: &mut Courier<'_>, keys: &KeySet) -> Result<()> {
        let Some(table) = self.machine.store.table(courier.plan.collection) else { return Ok(()) };
        let ranges = keys.ranges();
        Ok(self.prepare(courier, move || table.locate_ranges(&ranges)).await??)
    }

    /// Runs long work, and keeps the recipient from giving up meanwhile.
    async fn prepare<T: Send + 'static>(
        &self,
        courier: &mut Courier<'_>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let mut work = pin!(self.host.workers.bulk_blocking(work));
        loop {
            match timeout(SILENCE_MAX, &mut work).await {
                Ok(result) => return Ok(result),
                Err(_) => courier.deliver(Bytes::new()).await?,
            }
        }
    }

    /// Holds one encoded segment at a time, however much moves.
    async fn copy_rows(&self, courier: &mut Courier<'_>, table: Arc<Table>, keys: &KeySet) -> Result<()> {
        let mut extraction = table.extraction(&keys.ranges());
        loop {
            let segment;
            (segment, extraction) = self.prepare(courier, move || (extraction.next(), extraction)).await?;
            let Some(segment) = segment.transpose()? else { return Ok(()) };
            courier.send(vec![Action::Segment(segment).into()], Vec::new()).await?;
        }
    }
}

fn take_backlog(turn: &mut Turn, plan: &MigrationPlan) -> Result<(Vec<Arc<Change>>, usize)> {
    let open = turn.standing().is_some_and(|standing| standing.takes_part_in(plan.id));
    let Some(outgoing) = turn.lane.outgoing.as_mut().filter(|outgoing| open && outgoing.migration == plan.id) else {
        bail!(Interrupted, "migration {} was aborted", plan.id);
    };
    let taken = std::mem::replace(outgoing, Outgoing::new(plan.id));
    if taken.backlog_bytes > BACKLOG_BYTES_MAX {
        bail!(ExceededMemoryLimit, "writes came faster than migration {} could follow", plan.id);
    }
    Ok((taken.backlog, taken.backlog_bytes))
}

/// The part of the changes that concerns these keys, in order.
fn effects_within(changes: &[Arc<Change>], keys: &KeySet, layout: &Arc<Layout>) -> Result<Vec<Effect>> {
    let moves = |document: &Doc| keys.contains(&layout.key_of(*document));
    let mut effects = Vec::new();
    for action in changes.iter().flat_map(|change| &change.effects).filter_map(|effect| effect.action.as_ref()) {
        match action {
            Action::Insert(documents) => {
                let moving: Vec<Doc> = Docs::trusted(documents).filter(moves).collect();
                effects.extend(crate::rows::encode(&moving, layout));
            }
            Action::Put(document) if moves(&Doc::trusted(document)) => effects.push(action.clone().into()),
            Action::Delete(identity) if keys.contains(&identity.key) => effects.push(action.clone().into()),
            Action::Segment(bytes) => {
                let mut table = Table::new(layout.clone());
                table.add_segment(Segment::from_sound_bytes(bytes.clone())?);
                for segment in table.extraction(&keys.ranges()) {
                    effects.push(Action::Segment(segment?).into());
                }
            }
            // Only the end of a migration deletes whole keys.
            Action::Put(_) | Action::Delete(_) | Action::DeleteKeys(_) => {}
        }
    }
    Ok(effects)
}

/// Sends numbered messages to the recipient, each durable there before the next leaves.
struct Courier<'a> {
    donor: &'a Shard,
    recipient: GroupClient,
    standing: &'a Standing,
    plan: &'a MigrationPlan,
    sequence: u64,
    /// The donor's, as the recipient has been told of them.
    watches: Vec<Watch>,
}

impl Courier<'_> {
    async fn send(&mut self, effects: Vec<Effect>, records: Vec<SessionRecord>) -> Result<()> {
        // Encoded messages that are joined decode as one, with their lists joined.
        let effects = effects.into_iter().map(|effect| Change { effects: vec![effect], ..Default::default() });
        let records = records.into_iter().map(|record| Change { records: vec![record], ..Default::default() });
        let mut changes = Vec::new();
        for piece in effects.chain(records) {
            piece.encode(&mut changes).expect("a vector has room");
            if changes.len() >= MESSAGE_BYTES {
                self.deliver(std::mem::take(&mut changes).into()).await?;
            }
        }
        if !changes.is_empty() || self.sequence == 0 {
            self.deliver(changes.into()).await?;
        }
        Ok(())
    }

    async fn deliver(&mut self, changes: Bytes) -> Result<()> {
        let first = self.sequence == 0;
        let (watches, reach_micros) = {
            let state = self.donor.machine.state();
            let is_recorded = state.journals.records(&self.standing.definition);
            (state.journals.watches(), if is_recorded { state.applied_time_micros } else { 0 })
        };
        let request = ReceiveRequest {
            watches: if watches == self.watches { Vec::new() } else { watches.clone() },
            reach_micros,
            collection: self.plan.collection,
            migration: self.plan.id,
            sequence: self.sequence,
            plan: first.then(|| self.plan.clone()),
            definition: first.then(|| self.standing.definition.clone()),
            changes,
        };
        let call = self.recipient.call(ShardRequest { kind: Some(shard_request::Kind::Receive(request)) });
        let Ok(reply) = timeout(RECIPIENT_PATIENCE, call).await else {
            bail!(NetworkTimeout, "the recipient of migration {} did not answer", self.plan.id);
        };
        reply?;
        (self.sequence, self.watches) = (self.sequence + 1, watches);
        Ok(())
    }
}
