//! How a migration ends. The config server's record is the one decision, and neither side acts before reading it.
//!
//! Each side obeys in a single entry: the donor's rows go as its ownership does, and the recipient's appear with its
//! own. Until then the donor stays frozen and the recipient takes no write to the rows, so no key is written on both.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use stipple_document::bail;
use stipple_proto::{
    ConfigRequest, DecideMigration, MigrationPlan, SettleRequest, ShardRequest, config_request, config_response,
    shard_request,
};
use stipple_rpc::{CONFIG_GROUP, GroupClient};
use tokio::time::timeout;

use crate::Shard;
use crate::change::{Action, Change};
use crate::error::Result;
use crate::spans::KeySet;
use crate::standing::Standing;

const DOUBT_PERIOD: Duration = Duration::from_secs(1);
const CONFIG_PATIENCE: Duration = Duration::from_secs(5);
const PEER_PATIENCE: Duration = Duration::from_secs(1);

impl Shard {
    pub(crate) fn may_begin(&self, standing: &Standing, plan: &MigrationPlan) -> bool {
        standing.migration.is_none()
            && plan.id > standing.migration_seen
            && plan.ownership_version > standing.ownership_version
            && plan.donor != plan.recipient
    }

    /// Obeys a decision. Any repeat does nothing.
    pub(crate) async fn settle(&self, request: SettleRequest) -> Result<()> {
        let mut turn = self.turn(request.collection).await?;
        let Some(standing) = turn.standing().filter(|standing| standing.takes_part_in(request.migration)) else {
            return turn.confirm().await;
        };
        let mut next = Standing { frozen: KeySet::default(), ..Standing::clone(&standing) };
        let mut change = Change::default();
        if let Some(plan) = next.migration.take().filter(|_| request.committed) {
            let keys = KeySet::from_wire(&plan.ranges);
            next.ownership_version = plan.ownership_version;
            if plan.donor == self.group.id() {
                assert!(standing.frozen == keys, "only a frozen donor proposes commit");
                next.owned = next.owned.without(&keys);
                change.effects.push(Action::DeleteKeys(keys).into());
            } else {
                next.owned = next.owned.union(&keys);
                change.publish = true;
            }
        }
        (turn.lane.outgoing, turn.lane.incoming) = (None, None);
        turn.enact(Change { standing: Some(Box::new(next)), ..change }).await
    }

    /// Proposes an outcome, and obeys the one that stands.
    pub(crate) async fn resolve(&self, plan: &MigrationPlan, commit: bool) -> Result<()> {
        let proposal = config_request::Kind::DecideMigration(DecideMigration { migration: plan.id, commit });
        let Some(config_response::Kind::Decision(decision)) = self.ask_config(proposal).await? else {
            bail!(InternalError, "the config server gave no decision on migration {}", plan.id);
        };
        let settle = SettleRequest { collection: plan.collection, migration: plan.id, committed: decision.committed };
        // The other side would find out by itself, but only after a timeout.
        let other = if plan.donor == self.group.id() { plan.recipient } else { plan.donor };
        let request = ShardRequest { kind: Some(shard_request::Kind::Settle(settle)) };
        let tell = GroupClient::of(self.network.clone(), other).call(request);
        join(self.settle(settle), timeout(PEER_PATIENCE, tell)).await.0
    }

    /// Ends any migration older than this one. The config server has moved on, so it is only a matter of asking.
    pub(crate) async fn resolve_before(&self, collection: u64, migration: u64) -> Result<()> {
        self.group.leadership()?;
        let open = self.machine.standing(collection).and_then(|standing| standing.migration.clone());
        match open.filter(|plan| plan.id < migration) {
            Some(plan) => self.resolve(&plan, false).await,
            None => Ok(()),
        }
    }

    /// Asks for the abort of every migration that nothing is driving, at once on a new leader and then now and again.
    pub(crate) async fn resolve_doubts(self: Arc<Self>) {
        let mut leadership = self.group.watch_leadership();
        loop {
            let leads = leadership.borrow_and_update().is_some();
            let open: Vec<MigrationPlan> = {
                let state = self.machine.state();
                state.collections.values().filter_map(|found| found.standing.migration.clone()).collect()
            };
            for plan in open.iter().filter(|_| leads) {
                if let Err(failure) = self.resolve_if_in_doubt(plan).await {
                    self.report("ending a migration in doubt", failure);
                }
            }
            if let Ok(Err(_stopped)) = timeout(DOUBT_PERIOD, leadership.changed()).await {
                return;
            }
        }
    }

    async fn resolve_if_in_doubt(&self, plan: &MigrationPlan) -> Result<()> {
        let turn = self.turn(plan.collection).await?;
        let driven = turn.lane.outgoing.as_ref().is_some_and(|outgoing| outgoing.migration == plan.id)
            || turn.lane.incoming.as_ref().is_some_and(|incoming| incoming.is_running(plan.id));
        drop(turn);
        if driven { Ok(()) } else { self.resolve(plan, false).await }
    }

    async fn ask_config(&self, kind: config_request::Kind) -> Result<Option<config_response::Kind>> {
        let config = GroupClient::of(self.network.clone(), CONFIG_GROUP);
        match timeout(CONFIG_PATIENCE, config.call(ConfigRequest { kind: Some(kind) })).await {
            Ok(reply) => Ok(reply?.response.kind),
            Err(_) => bail!(NetworkTimeout, "the config server did not answer"),
        }
    }
}
