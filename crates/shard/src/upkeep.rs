//! Work that each replica does by itself. None of it changes what a request sees, so none of it goes through the log.

use std::sync::Arc;
use std::time::Duration;

use stipple_document::IndexKind;
use stipple_replica::StateMachine;
use stipple_store::Table;
use tokio::time::sleep;

use crate::Shard;
use crate::error::{Failure, Result};

const UPKEEP_PERIOD: Duration = Duration::from_secs(1);
/// Segments are held in memory until a checkpoint writes them.
const UNWRITTEN_BYTES_MAX: u64 = 32 << 20;

impl Shard {
    /// Frees memory. It is a task of its own so that a long merge does not put it off.
    pub(crate) async fn tidy(self: Arc<Self>) {
        loop {
            sleep(UPKEEP_PERIOD).await;
            self.trim_lanes();
            self.cursors.lock().expire();
            if let Err(failure) = self.checkpoint_above(UNWRITTEN_BYTES_MAX).await {
                return self.report("a checkpoint", failure);
            }
        }
    }

    pub(crate) async fn maintain_store(self: Arc<Self>) {
        loop {
            sleep(UPKEEP_PERIOD).await;
            if let Err(failure) = self.seal_and_merge().await {
                return self.report("merging", failure);
            }
        }
    }

    async fn seal_and_merge(&self) -> Result<()> {
        let machine = self.machine.clone();
        self.host.workers.blocking(move || machine.store.tick().map(|()| machine.refresh_tables())).await?;
        if self.merge_once(false).await? {
            while self.merge_once(false).await? {}
            self.checkpoint_above(0).await?;
        }
        Ok(())
    }

    /// Builds the indexes that the collection's segments lack. Followers get there by their own merges.
    pub(crate) async fn rebuild(&self, collection: u64) -> Result<()> {
        while self.machine.store.table(collection).is_some_and(|table| lacks_an_index(&table))
            && self.merge_once(true).await?
        {}
        Ok(())
    }

    /// Returns false if no merge is due. `awaited` says that a request is waiting for it.
    async fn merge_once(&self, awaited: bool) -> Result<bool> {
        let _merging = self.merging.lock().await;
        let (workers, machine) = (&self.host.workers, self.machine.clone());
        let Some(merge) = machine.store.plan_merge() else { return Ok(false) };
        let run = move || merge.run();
        let merged = if awaited { workers.blocking(run).await } else { workers.background(run).await }?;
        // Committing takes the lock that applying needs, so it must not run at low priority.
        workers.blocking(move || machine.store.commit_merge(merged).map(|_| machine.refresh_tables())).await?;
        Ok(true)
    }

    /// The group asks for checkpoints as its log grows, but merges make segments without adding to the log. The two may
    /// overlap: the store skips a checkpoint that a later one has overtaken.
    async fn checkpoint_above(&self, unwritten_bytes: u64) -> Result<()> {
        if self.machine.store.unwritten_bytes() > unwritten_bytes {
            let machine = self.machine.clone();
            self.host.workers.blocking(move || machine.checkpoint()).await.map_err(Failure::Fault)?;
        }
        Ok(())
    }
}

fn lacks_an_index(table: &Table) -> bool {
    table.parts().iter().any(|part| {
        table.layout().indexes().iter().any(|index| match &index.kind {
            IndexKind::Ordered(path) => part.segment().index(path).is_none(),
            IndexKind::Geo(_) => part.segment().spatial(table.layout()).is_none(),
        })
    })
}
