//! Pinning the whole cluster as it is at one moment, for a backup. The backup section of `shard.proto` has the steps.
//!
//! Pins that overlap in time are not yet a whole: during a migration a range could be in two of them, or in none. So a
//! cut counts only if every pin holds the ownership of one version of the catalog.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use stipple_config::ShardId;
use stipple_document::{Code, Result, bail};
use stipple_host::Host;
use stipple_proto::shard_request::Kind;
use stipple_proto::{
    BackupHoldRequest, BackupReleaseRequest, BackupResumeRequest, PinnedCollection, ShardRequest, UsageRequest,
};
use stipple_rpc::{CONFIG_GROUP, NodeId};
use tokio::time::{Instant, sleep};

use crate::Router;
use crate::cluster::{Collection, Setback, Shard, answer_of};
use crate::namespace::Namespace;

const PATIENCE: Duration = Duration::from_secs(60);
/// Writes run between attempts, for a random time up to a bound that doubles.
const PAUSE_MIN: Duration = Duration::from_millis(50);
const PAUSE_MAX: Duration = Duration::from_secs(1);
/// The other shards' writes wait while one shard's leader is sought.
const LEADER_PATIENCE: Duration = Duration::from_millis(100);

/// Dropping it releases the pins, unless it was handed over.
pub struct Cut {
    pub id: u64,
    pub pins: BTreeMap<ShardId, Pin>,
    pub collections: Vec<Arc<Collection>>,
    host: Host,
}

pub struct Pin {
    pub node: NodeId,
    pub collections: BTreeMap<u64, PinnedCollection>,
    shard: Shard,
}

/// What the config server says exists.
struct Catalog {
    shards: BTreeMap<ShardId, Shard>,
    collections: Vec<Arc<Collection>>,
}

impl Cut {
    pub async fn take(router: &Router) -> Result<Cut> {
        let (deadline, mut pause) = (Instant::now() + PATIENCE, PAUSE_MIN);
        loop {
            let cause = match Cut::attempt(router).await {
                Ok(cut) => return Ok(cut),
                Err(Setback::Stale) => "leaders, chunks or collections kept changing".to_owned(),
                Err(Setback::Failed(error))
                    if matches!(error.code, Code::ConflictingOperationInProgress | Code::HostUnreachable) =>
                {
                    error.message
                }
                Err(Setback::Failed(error)) => return Err(error),
            };
            if Instant::now() >= deadline {
                bail!(OperationFailed, "the shards could not be pinned at one moment within {PATIENCE:?}: {cause}");
            }
            sleep(pause + pause * (router.host.random() % 100) as u32 / 100).await;
            pause = PAUSE_MAX.min(pause * 2);
        }
    }

    /// Leaves it to the client to release the pins.
    pub fn hand_over(mut self) {
        self.pins.clear();
    }

    async fn attempt(router: &Router) -> Result<Cut, Setback> {
        // No shard is held until all are known to have leaders.
        let shards = Catalog::shards(router).await?;
        try_join_all(shards.values().map(|shard| shard.call(Kind::Usage(UsageRequest::default()))).collect::<Vec<_>>())
            .await?;
        let before = Catalog::read(router).await?;
        // A task of its own learns of every pin that is made, even if the client goes meanwhile.
        let pinning = router.host.spawn(Cut::pin(router.host.clone(), before.shards.clone()));
        let mut cut = pinning.await.map_err(|_| Setback::Stale)??;
        let after = Catalog::read(router).await?;
        if !before.shards.keys().eq(after.shards.keys()) || before.collections.len() != after.collections.len() {
            return Err(Setback::Stale);
        }
        for (before, after) in before.collections.into_iter().zip(after.collections) {
            let is_unchanged = before.routes.collection == after.routes.collection;
            let pinned = [before, after].into_iter().find(|collection| is_unchanged && cut.holds(collection));
            cut.collections.push(pinned.ok_or(Setback::Stale)?);
        }
        Ok(cut)
    }

    async fn pin(host: Host, shards: BTreeMap<ShardId, Shard>) -> Result<Cut, Setback> {
        let backup = host.random() >> 1;
        let mut cut = Cut { id: backup, pins: BTreeMap::new(), collections: Vec::new(), host };
        let hold = ShardRequest { kind: Some(Kind::BackupHold(BackupHoldRequest { backup })) };
        let holds: Vec<_> =
            shards.values().map(|shard| shard.client.call_within(hold.clone(), LEADER_PATIENCE)).collect();
        let mut setback = None;
        for ((id, shard), answer) in shards.into_iter().zip(join_all(holds).await) {
            let answer = answer.map_err(Setback::from);
            match answer.and_then(|answer| Ok(answer_of!(shard_response::BackupHeld, answer.response.kind)?)) {
                Ok(held) => {
                    let collections = held.collections.into_iter().map(|pinned| (pinned.collection, pinned)).collect();
                    cut.pins.insert(id, Pin { node: held.node, collections, shard });
                }
                Err(failure) => setback = Some(failure),
            }
        }
        if let Some(setback) = setback {
            return Err(setback);
        }
        let resume = |pin: &Pin| pin.shard.call_node(pin.node, Kind::BackupResume(BackupResumeRequest { backup }));
        for answer in join_all(cut.pins.values().map(resume).collect::<Vec<_>>()).await {
            // A node that has lost its pin has not held writes either.
            if !answer_of!(shard_response::BackupResumed, answer.map_err(|_| Setback::Stale)?)?.lasted {
                return Err(Setback::Stale);
            }
        }
        Ok(cut)
    }

    /// Whether every shard owned just what these routes give it.
    fn holds(&self, collection: &Collection) -> bool {
        let routes = &collection.routes;
        let version = |pin: &Pin| pin.collections.get(&collection.id()).map_or(0, |pinned| pinned.ownership_version);
        routes.chunks.shards().all(|(owner, _)| self.pins.contains_key(&owner))
            && self.pins.iter().all(|(&shard, pin)| version(pin) == routes.shard_version(shard))
    }
}

impl Drop for Cut {
    /// A pin that misses this expires by itself.
    fn drop(&mut self) {
        if tokio::runtime::Handle::try_current().is_ok() {
            for pin in self.pins.values() {
                let release = Kind::BackupRelease(BackupReleaseRequest { backup: self.id });
                self.host.spawn(pin.shard.call_node(pin.node, release));
            }
        }
    }
}

impl Catalog {
    async fn shards(router: &Router) -> Result<BTreeMap<ShardId, Shard>, Setback> {
        let members = router.cluster.members().await?;
        let ids = members.groups.iter().map(|group| group.id).filter(|&id| id != CONFIG_GROUP);
        ids.map(|id| Ok((id, router.cluster.known_shard(id).ok_or(Setback::Stale)?))).collect()
    }

    async fn read(router: &Router) -> Result<Catalog, Setback> {
        let mut collections = Vec::new();
        for listed in router.cluster.collections_in("").await? {
            let collection = router.cluster.fresh(&Namespace::parse(&listed.namespace)?).await?;
            collections.push(collection.ok_or(Setback::Stale)?);
        }
        Ok(Catalog { shards: Catalog::shards(router).await?, collections })
    }
}
