//! Work that each replica does by itself. None of it changes the documents that a request sees.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use stipple_document::bail;
use stipple_host::Space;
use stipple_replica::{NoSpace, StateMachine};
use stipple_store::{Inputs, Merge, Merged, Pace};
use tokio::time::{sleep, timeout};

use crate::Shard;
use crate::change::Change;
use crate::error::Result;
use crate::machine::Machine;
use crate::records::SESSIONS_MAX;

const UPKEEP_PERIOD: Duration = Duration::from_secs(1);
/// Under writes, small segments are merged this often, since every query must look into each.
const BUSY_MERGE_PERIOD: Duration = Duration::from_millis(250);
/// Segments are held in memory until a checkpoint writes them.
const UNWRITTEN_BYTES_MAX: u64 = 64 << 20;
/// A node that restarts often must still be scrubbed, so the first pass does not wait for a whole pause.
const FIRST_SCRUB_DELAY_MAX: Duration = Duration::from_secs(60);
const SCRUB_STEP_BYTES: usize = 1 << 20;

impl Shard {
    /// Frees memory, and reports damage that no request has met. It waits for nothing, so no slow work puts it off.
    pub(crate) async fn tidy(self: Arc<Self>) {
        loop {
            if let Some(damage) = self.machine.store.damage() {
                self.group.note_damage(damage.to_string());
            }
            sleep(UPKEEP_PERIOD).await;
            self.trim_lanes();
            self.machine.waiters.forget_idle();
            self.parsed_rules.lock().clear();
            self.cursors.lock().expire();
            self.backups.lock().expire();
        }
    }

    /// Seals memtables and writes checkpoints, however long a run of merges lasts.
    pub(crate) async fn keep_checkpoints(self: Arc<Self>) {
        loop {
            sleep(UPKEEP_PERIOD).await;
            let machine = self.machine.clone();
            let tick = move || machine.store.tick().map(|has_sealed| has_sealed.then(|| machine.refresh_tables(..)));
            if let Err(fault) = self.host.workers.blocking(tick).await {
                self.report("sealing", fault.into());
            }
            // A load is best written once its merges have caught up, when few small segments would each need a file.
            let store = &self.machine.store;
            let can_wait = store.pace() == Pace::Loading && store.unwritten_bytes() < UNWRITTEN_BYTES_MAX;
            if !can_wait || self.machine.is_short_of_space() {
                self.checkpoint_if_due().await;
            }
        }
    }

    pub(crate) async fn keep_merging(self: Arc<Self>) {
        let mut uncrowded_at = None;
        loop {
            sleep(if self.machine.store.pace() == Pace::Quiet { UPKEEP_PERIOD } else { BUSY_MERGE_PERIOD }).await;
            if let Err(failure) = self.merge_all().await {
                self.report("merging", failure);
            }
            if let Err(failure) = self.age_crowded_records(&mut uncrowded_at).await {
                self.report("expiring retry records", failure);
            }
        }
    }

    /// Reads every file from the device, slowly, so that damage is found while the other copies are still good. An
    /// audit takes its place at once.
    pub(crate) async fn scrub(self: Arc<Self>) {
        let step_time = Duration::from_secs_f64(SCRUB_STEP_BYTES as f64 / self.limits.scrub_bytes_per_second as f64);
        let mut pause = self.limits.scrub_pause.min(FIRST_SCRUB_DELAY_MAX);
        loop {
            // A replica that is known to be damaged can pass no audit.
            let is_sound = self.group.status().damage.is_none();
            let turn = async {
                sleep(pause).await;
                self.host.scrub_turn.lock().await
            };
            let is_pass_done = tokio::select! {
                biased;
                number = self.group.audit_due(), if is_sound => self.audit(number).await,
                _turn = turn => tokio::join!(biased; self.scrub_step(), sleep(step_time)).0 == Some(true),
            };
            pause = if is_pass_done { self.limits.scrub_pause } else { Duration::ZERO };
        }
    }

    /// One whole pass at full speed, since the deletion of another copy waits for it. Returns whether it passed.
    async fn audit(&self, number: u64) -> bool {
        let machine = self.machine.clone();
        self.host.workers.blocking(move || machine.store.rewind_scrub()).await;
        let mut step = Some(false);
        while step == Some(false) {
            step = self.scrub_step().await;
        }
        // A pass skips what is already known to be damaged.
        if let Some(damage) = self.machine.store.damage() {
            self.group.note_damage(damage.to_string());
        } else if step.is_some() {
            self.group.pass_audit(number);
            return true;
        }
        sleep(UPKEEP_PERIOD).await;
        false
    }

    /// Returns whether the pass is done, or `None` if the step failed.
    async fn scrub_step(&self) -> Option<bool> {
        let machine = self.machine.clone();
        let step = self.host.workers.bulk_blocking(move || machine.scrub(SCRUB_STEP_BYTES)).await;
        step.map_err(|fault| self.report("the scrub", fault.into())).ok()
    }

    async fn merge_all(&self) -> Result<()> {
        let has_work = !self.machine.store.is_settled() || self.machine.is_short_of_space();
        if has_work && self.merge_once(None).await? {
            // With little room, each result must replace its inputs on disk before the next is made.
            while !self.machine.is_short_of_space() && self.merge_once(None).await? {}
            self.checkpoint_if_due().await;
        }
        Ok(())
    }

    /// Builds the indexes that the collection's segments lack. Followers get there by their own merges. A segment
    /// that there is no room to rewrite is scanned until there is.
    pub(crate) async fn rebuild(&self, collection: u64) -> Result<()> {
        while self.machine.store.table(collection).is_some_and(|table| table.lacks_an_index())
            && !self.machine.is_short_of_space()
            && self.merge_once(Some(collection)).await?
        {
            self.group.leadership()?;
        }
        Ok(())
    }

    /// Returns false if no merge is due. `awaited` is the one table to look at, for a request that waits for it.
    async fn merge_once(&self, awaited: Option<u64>) -> Result<bool> {
        let _merging = self.merging.lock().await;
        let (workers, machine, space) = (&self.host.workers, self.machine.clone(), self.host.space.clone());
        let Some(merge) = workers.blocking(move || plan_merge(&machine, &space, awaited)).await else {
            return Ok(false);
        };
        let (inputs, is_pressing) = (merge.inputs(), awaited.is_some() || merge.is_urgent());
        let (table, run) = (merge.table(), move || merge.run());
        let mut running =
            pin!(async { if is_pressing { workers.bulk_blocking(run).await } else { workers.background(run).await } });
        loop {
            match timeout(BUSY_MERGE_PERIOD, &mut running).await {
                Ok(merged) => return self.commit_merge(table, merged?).await.map(|()| true),
                Err(_) => self.merge_beside(&inputs).await?,
            }
        }
    }

    /// A large merge can take seconds on a busy machine, in which single writes leave hundreds of small segments.
    async fn merge_beside(&self, running: &Inputs) -> Result<()> {
        let (machine, running) = (self.machine.clone(), running.clone());
        let run = move || {
            let merge = machine.store.plan_merge_beside(&running).filter(|_| !machine.is_short_of_space())?;
            Some((merge.table(), merge.run()))
        };
        match self.host.workers.bulk_blocking(run).await {
            Some((table, merged)) => self.commit_merge(table, merged?).await,
            None => Ok(()),
        }
    }

    /// This takes the lock that applying needs, so it must not run at low priority.
    async fn commit_merge(&self, table: u64, merged: Merged) -> Result<()> {
        let machine = self.machine.clone();
        let commit = move || machine.store.commit_merge(merged).map(|_| machine.refresh_tables(table..=table));
        Ok(self.host.workers.blocking(commit).await?)
    }

    /// The group asks for checkpoints as its log grows, but merges make segments, and drops free files, without adding
    /// much to the log. The two may overlap: the store skips a checkpoint that a later one has overtaken.
    async fn checkpoint_if_due(&self) {
        let store = &self.machine.store;
        let makes_room = self.machine.is_short_of_space() && store.dead_bytes() > 0;
        if store.is_checkpoint_due() || makes_room || self.machine.owes_checkpoint() {
            _ = self.checkpoint().await;
        }
    }

    /// Any failure but a full disk also stops the replica.
    pub(crate) async fn checkpoint(&self) -> stipple_document::Result<()> {
        let machine = self.machine.clone();
        match self.host.workers.bulk_blocking(move || machine.checkpoint()).await {
            Ok(_) => Ok(()),
            Err(fault) if fault.is::<NoSpace>() => bail!(OutOfDiskSpace, "the disk has no room for a checkpoint"),
            Err(fault) => {
                self.group.stop(format!("a checkpoint failed: {fault}"));
                bail!(InternalError, "a checkpoint failed: {fault}")
            }
        }
    }

    /// Puts every acknowledged write in a segment file of this replica.
    pub(crate) async fn flush(&self) -> Result<()> {
        self.group.read_barrier().await?;
        let (machine, tables) = (self.machine.clone(), self.machine.store.tables());
        self.host.workers.blocking(move || machine.store.seal(tables.iter().map(|&(id, _)| id).collect())).await?;
        Ok(self.checkpoint().await?)
    }

    /// Records expire only as entries are applied, and a collection that turns new sessions away may get none.
    ///
    /// `uncrowded_at` is the last applied index at which no collection was crowded.
    async fn age_crowded_records(&self, uncrowded_at: &mut Option<u64>) -> Result<()> {
        let crowded = {
            let state = self.machine.state();
            if *uncrowded_at == Some(state.applied_index) {
                return Ok(());
            }
            let crowded = state.collections.iter().find(|(_, found)| found.records.sessions() >= SESSIONS_MAX);
            *uncrowded_at = crowded.is_none().then_some(state.applied_index);
            crowded.map(|(&id, _)| id)
        };
        match crowded.filter(|_| self.group.leadership().is_ok()) {
            Some(collection) => self.turn(collection).await?.enact(Change::default()).await,
            None => Ok(()),
        }
    }
}

/// Only a merge that gives back the space of deleted rows may use the headroom.
fn plan_merge(machine: &Machine, space: &Space, only_table: Option<u64>) -> Option<Merge> {
    let store = &machine.store;
    if !machine.is_short_of_space() {
        let merge = only_table.map_or_else(|| store.plan_merge(), |table| store.plan_merge_of(table))?;
        if merge.output_bytes() + store.unwritten_bytes() <= space.room_bytes() {
            return Some(merge);
        }
    }
    store.plan_reclaim(space.free_bytes())
}
