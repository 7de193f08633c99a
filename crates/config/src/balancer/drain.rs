//! Empties the shards that are being removed, whether or not the balancer is stopped, and then unlists them.
//!
//! Data leaves by ordinary migrations, which carry retry records along and send stale routers back to refresh.

use std::collections::BTreeMap;
use std::time::Duration;

use stipple_document::bail;
use stipple_proto::{DatabaseInfo, KeyRange};
use tokio::time::{Instant, sleep};

use super::ROUND_PAUSE;
use super::usages::{USAGE_PATIENCE, Usages};
use crate::ShardId;
use crate::error::Result;
use crate::format::{Change, Migrate};
use crate::leader::Leader;
use crate::namespace::database_of;

/// Bounds how many collections leave their shards at once.
pub const DRAINS_MAX: usize = 4;
/// How long an emptied shard is kept for the cursors and backups that still read from it.
const READERS_PATIENCE: Duration = Duration::from_secs(600);

impl Leader {
    /// Makes one migration of the collection away from `donor`.
    pub(super) async fn drain(&self, id: u64, donor: ShardId, usages: Usages) -> Result<()> {
        let _permit = self.server.drains.acquire().await.expect("the semaphore is never closed");
        let (catalog, collection) = (self.catalog()?, self.collection(id)?);
        if !usages.counters.contains_key(&donor) {
            bail!(HostUnreachable, "its shard does not answer");
        }
        let has_moved = if collection.is_sharded() {
            let shares = self.split_at_zones(id).await?;
            self.bring_home(&collection, &shares, &usages, |shard| catalog.is_closed(shard)).await?
        } else {
            let primary = catalog.databases.get(database_of(collection.namespace())).copied();
            let heirs = primary.into_iter().chain(catalog.heirs(donor)).filter(|shard| !catalog.is_closed(*shard));
            let mut able = heirs.filter(|shard| usages.counters.contains_key(shard) && !usages.short.contains(shard));
            let recipient = able.next();
            if let Some(recipient) = recipient {
                let ranges = vec![KeyRange::default()];
                self.balance(&collection, Migrate { id: 0, donor, recipient, ranges, balancing: false }).await?;
            }
            recipient.is_some()
        };
        if !has_moved {
            bail!(OutOfDiskSpace, "every shard that could take its data is down or short of disk");
        }
        Ok(())
    }

    /// Runs until the term ends.
    pub async fn retire_shards(self) -> Result<()> {
        let mut emptied_at = BTreeMap::new();
        let mut changes = self.server.machine.watch_members();
        loop {
            changes.mark_unchanged();
            let catalog = self.catalog()?;
            let draining: Vec<_> = catalog.shards().filter(|shard| shard.draining).map(|shard| shard.id).collect();
            emptied_at.retain(|shard, _| draining.contains(shard));
            if draining.is_empty() {
                _ = changes.changed().await;
                continue;
            }
            for (name, _) in catalog.databases.iter().filter(|(_, primary)| draining.contains(primary)) {
                let Ok(primary_shard) = self.primary_shard(name).await else { break };
                self.commit(Change::MovePrimary(DatabaseInfo { name: name.clone(), primary_shard })).await?;
            }
            for shard in draining {
                if self.catalog()?.needs(shard) {
                    continue;
                }
                let is_overdue = emptied_at.entry(shard).or_insert_with(Instant::now).elapsed() > READERS_PATIENCE;
                if is_overdue || self.usage(shard, USAGE_PATIENCE).await.is_none_or(|usage| usage.readers == 0) {
                    self.note_lost_changes(shard).await?;
                    let _editing = self.server.editing.lock().await;
                    let mut members = self.members()?;
                    members.groups.retain(|group| group.id != shard);
                    self.commit_members(members, None).await?;
                    tracing::info!(shard, removed = self.catalog()?.is_removed(shard), "a shard has been drained");
                }
            }
            sleep(ROUND_PAUSE).await;
        }
    }
}
