//! Requests that add, label and remove nodes and shards. Each commits an intent; the reconciler and the balancer do the
//! work.

use std::time::Duration;

use stipple_document::{Code, bail};
use stipple_proto::{AddShard, GroupMember, Members, Removal, RemovalState, RemoveNode, RemoveShard};
use tokio::time::{Instant, sleep};

use crate::catalog::Catalog;
use crate::chunks::shard_named;
use crate::error::Result;
use crate::format::Receipt;
use crate::leader::Leader;
use crate::placement::{Sight, requests, voters};
use crate::reconciler::BUSY_PERIOD;
use crate::shards::PATIENCE;

/// An election or a node that has just started is no reason to refuse, so such a refusal must hold for this long.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(5);

/// The members as a request would have them, and what to remember of it. `None` if there is nothing to change.
type Edit = stipple_document::Result<Option<(Members, Option<Receipt>)>>;

impl Leader {
    async fn edit_members(&self, edit: impl Fn(&Catalog, &Sight) -> Edit) -> Result<()> {
        let deadline = Instant::now() + REFUSAL_PATIENCE;
        loop {
            let editing = self.server.editing.lock().await;
            let catalog = self.catalog()?;
            match edit(&catalog, &self.sight(&catalog.members)) {
                Ok(Some((members, receipt))) if members != *catalog.members => {
                    catalog.check_zones_keep_shards(&members)?;
                    return self.commit_members(members, receipt).await;
                }
                Ok(_) => return Ok(()),
                Err(refusal) if refusal.code == Code::HostUnreachable && Instant::now() < deadline => drop(editing),
                Err(refusal) => return Err(refusal.into()),
            }
            sleep(BUSY_PERIOD).await;
        }
    }

    pub fn members(&self) -> Result<Members> {
        Ok(Members::clone(&self.catalog()?.members))
    }

    /// Serves a request that needs nothing but the members, and is the same when repeated.
    pub async fn rearrange(
        self,
        edit: impl Fn(&Members) -> stipple_document::Result<Members> + Send + Sync + 'static,
    ) -> Result<Members> {
        self.serve(|leader| async move {
            leader.edit_members(|catalog, _| Ok(Some((edit(&catalog.members)?, None)))).await?;
            leader.members()
        })
        .await
    }

    pub async fn remove_node(self, RemoveNode { name, request_id }: RemoveNode) -> Result<Removal> {
        let find = |catalog: &Catalog| catalog.members.nodes.iter().find(|node| node.name == name).cloned();
        self.edit_members(|catalog, sight| match find(catalog) {
            Some(node) if !node.draining => {
                Ok(Some((requests::drain_node(&catalog.members, sight, node.id)?, Some(Receipt::of(request_id)))))
            }
            None if !catalog.removed_nodes.contains(&name) => bail!(NodeNotFound, "there is no node named {name:?}"),
            _ => Ok(None),
        })
        .await?;
        let catalog = self.catalog()?;
        let Some(node) = find(&catalog) else { return Ok(completed()) };
        let replicas = catalog.members.groups.iter().filter(|group| group.nodes.contains(&node.id)).count() as u32;
        Ok(Removal { state: progress(&catalog, request_id).into(), replicas, ..Removal::default() })
    }

    pub async fn add_shard(self, request: AddShard) -> Result<GroupMember> {
        let (name, request_id) = (request.name.as_str(), request.request_id);
        let find = |catalog: &Catalog| {
            let made = catalog.receipt(request_id).filter(|_| request_id != 0).map(|receipt| receipt.shard);
            catalog.shards().find(|shard| shard.name == name || Some(shard.id) == made).cloned()
        };
        if name.is_empty() && request_id == 0 {
            bail!(BadValue, "a new shard needs a name or a request id, so that a repeat does not add another");
        }
        self.await_reports().await?;
        self.edit_members(|catalog, sight| match find(catalog) {
            Some(shard) if shard.draining => {
                bail!(ConflictingOperationInProgress, "{} is being removed; wait until that has completed", shard.name)
            }
            Some(shard) if !request.node_labels.is_empty() && shard.node_labels != request.node_labels => {
                bail!(IllegalOperation, "{} exists already, on nodes with other labels", shard.name)
            }
            Some(shard) if let Some(zone) = request.zones.iter().find(|zone| !shard.zones.contains(zone)) => {
                bail!(IllegalOperation, "{} exists already, and is not in the zone {zone:?}", shard.name)
            }
            Some(shard) if ![0, voters(&shard).count()].contains(&(request.replicas as usize)) => {
                bail!(IllegalOperation, "{} exists already, and a shard keeps its number of replicas", shard.name)
            }
            Some(shard) if request.best_compression.is_some_and(|is_best| is_best != shard.best_compression) => {
                bail!(IllegalOperation, "{} exists already, and a shard keeps its compression", shard.name)
            }
            Some(_) => Ok(None),
            None => {
                let members = requests::add_shard(&catalog.members, sight, &request)?;
                let receipt = Receipt { shard: members.last_group, ..Receipt::of(request_id) };
                Ok(Some((members, Some(receipt))))
            }
        })
        .await?;
        let Some(shard) = find(&*self.catalog()?) else { bail!(ShardNotFound, "the new shard has been removed again") };
        if self.usage(shard.id, PATIENCE).await.is_none() {
            self.catalog()?;
            bail!(HostUnreachable, "{} has been added, but has no leader yet; it starts once its nodes do", shard.name);
        }
        Ok(shard)
    }

    pub async fn remove_shard(self, RemoveShard { name, request_id }: RemoveShard) -> Result<Removal> {
        self.edit_members(|catalog, sight| match catalog.shards().find(|shard| shard.name == name) {
            Some(shard) if !shard.draining => {
                let members = requests::drain_shard(&catalog.members, sight, shard.id, catalog.has_data_on(shard.id))?;
                Ok(Some((members, Some(Receipt::of(request_id)))))
            }
            None if !catalog.removed_shards.contains(&name) => bail!(ShardNotFound, "there is no shard named {name:?}"),
            _ => Ok(None),
        })
        .await?;
        let catalog = self.catalog()?;
        let Ok(shard) = shard_named(&catalog, &name) else { return Ok(completed()) };
        Ok(Removal { state: progress(&catalog, request_id).into(), ..catalog.remains(shard) })
    }
}

fn progress(catalog: &Catalog, request_id: u64) -> RemovalState {
    let began_it = request_id != 0 && catalog.receipt(request_id).is_some();
    if began_it { RemovalState::Started } else { RemovalState::Ongoing }
}

fn completed() -> Removal {
    Removal { state: RemovalState::Completed.into(), ..Removal::default() }
}
