//! The config leader's part in a migration: it opens one, prompts the donor, and records the one decision.
//!
//! Only the donor proposes commit, and only once the recipient holds everything. Anyone may propose abort. The first
//! proposal in the log stands, so a crash of either side or of this leader at any step ends in one outcome that all
//! three learn. Decisions are kept for ever, so a side that is down holds up nothing: it is told before its next task.

use std::time::Duration;

use futures_util::future::join_all;
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{DecideMigration, DonateRequest, MigrationPhase, MigrationPlan, SettleRequest};

use crate::ShardId;
use crate::catalog::Collection;
use crate::error::Result;
use crate::format::{Begin, Change, Migrate, Work};
use crate::leader::Leader;
use crate::shards::PATIENCE;
use crate::shown::Shown;

/// A migration that runs for longer is aborted, so that it cannot hold its collection's turn for ever.
const MIGRATION_TIME_MAX: Duration = Duration::from_secs(600);
/// A side that misses the news asks for it, so telling it is not worth a long wait.
const SETTLE_PATIENCE: Duration = Duration::from_secs(1);

impl Leader {
    /// Returns whether the chunks moved. The caller holds the collection's turn.
    pub async fn migrate(&self, collection: &Collection, migration: Migrate) -> Result<bool> {
        let id = collection.id();
        for side in [migration.donor, migration.recipient] {
            self.settle(collection, side, PATIENCE).await?;
        }
        self.commit(Change::Begin(Begin { collection: id, work: Some(Work::Migrate(migration)) })).await?;
        let collection = self.collection(id)?;
        let Some(migration) = collection.migration() else { return Ok(false) };
        let plan = MigrationPlan {
            id: migration.id,
            collection: id,
            donor: migration.donor,
            recipient: migration.recipient,
            ranges: migration.ranges.clone(),
            ownership_version: collection.record.work_version,
        };
        let shown = self.show(&collection, migration)?;
        let started = self.server.host.clock.monotonic();
        if let Ok(Err(error)) = tokio::time::timeout(MIGRATION_TIME_MAX, self.donate(plan)).await {
            tracing::warn!(namespace = collection.namespace(), migration = migration.id, "the donor failed: {error}");
        }
        let committed = self.conclude(id, migration, shown).await?;
        tracing::info!(
            namespace = collection.namespace(),
            migration = migration.id,
            donor = migration.donor,
            recipient = migration.recipient,
            committed,
            took = ?self.server.host.clock.monotonic() - started,
            "migration ended"
        );
        Ok(committed)
    }

    async fn donate(&self, plan: MigrationPlan) -> Result<()> {
        while self.catalog()?.decision(plan.id).is_none() {
            let request = Kind::Donate(DonateRequest { plan: Some(plan.clone()) });
            match self.call(plan.donor, request, PATIENCE).await? {
                Answer::Donated(answer) if !answer.finished => {}
                _ => break,
            }
        }
        Ok(())
    }

    /// Aborts the migration unless it has been decided, tells both sides, and returns whether it committed.
    pub async fn conclude(&self, id: u64, migration: &Migrate, shown: Shown<'_>) -> Result<bool> {
        let committed = self.decide(DecideMigration { migration: migration.id, commit: false }).await?;
        shown.enter(MigrationPhase::Finishing);
        let collection = self.collection(id)?;
        join_all([migration.donor, migration.recipient].map(|side| self.settle(&collection, side, SETTLE_PATIENCE)))
            .await;
        shown.enter(if committed { MigrationPhase::Committed } else { MigrationPhase::Aborted });
        Ok(committed)
    }

    pub async fn decide(&self, proposal: DecideMigration) -> Result<bool> {
        if self.catalog()?.decision(proposal.migration).is_none() {
            self.commit(Change::Decide(proposal)).await?;
        }
        Ok(self.catalog()?.decision(proposal.migration).expect("a proposal has been applied"))
    }

    /// Makes sure that a shard has obeyed the last decision that concerns it, so that it holds no staged rows.
    pub async fn settle(&self, collection: &Collection, shard: ShardId, patience: Duration) -> Result<()> {
        if let Some(&migration) = collection.record.migrations.get(&shard) {
            let committed = self.catalog()?.decision(migration).expect("the turn's holder has decided it");
            let request = SettleRequest { collection: collection.id(), migration, committed };
            self.tell(shard, Kind::Settle(request), patience).await?;
        }
        Ok(())
    }
}
