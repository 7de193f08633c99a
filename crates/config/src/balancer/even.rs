//! One round's work on one sharded collection: split what has grown, then move chunks if its shards are uneven.

use std::collections::BTreeMap;

use stipple_proto::CollectionUsage;

use super::loads::Progress;
use super::surveys::Watch;
use super::usages::{AllUsages, Counters, Usages};
use super::{FAILURE_PAUSE, draining_owner};
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::format::Migrate;
use crate::leader::Leader;
use crate::{ShardId, policy};

/// What the balancer's verdict on a collection rests on.
pub struct Outline {
    chunk_bytes_max: u64,
    /// Each shard with its ownership version and its bytes.
    shares: Vec<(ShardId, u64, u64)>,
}

impl Outline {
    fn of(collection: &Collection, usages: &Counters) -> Self {
        let shares = usages.iter().map(|(shard, usage)| (*shard, usage.ownership_version, usage.bson_bytes)).collect();
        Self { chunk_bytes_max: collection.record.info.chunk_bytes_max, shares }
    }

    /// A trickle of writes changes no verdict.
    fn still_holds(&self, now: &Self) -> bool {
        let is_close = |(then, now): (&(_, _, u64), &(_, _, u64))| {
            (then.0, then.1) == (now.0, now.1) && then.2.abs_diff(now.2) <= self.chunk_bytes_max / 8
        };
        (self.chunk_bytes_max, self.shares.len()) == (now.chunk_bytes_max, now.shares.len())
            && self.shares.iter().zip(&now.shares).all(is_close)
    }
}

/// What is remembered about one sharded collection between rounds.
#[derive(Default)]
pub struct Memory {
    usages: Counters,
    /// The largest recent change in one shard's size. It halves each round.
    churn_bytes: u64,
    watches: BTreeMap<ShardId, Watch>,
    /// By donor and recipient, the collection's version and outline when no chunk was small enough to move.
    barren: BTreeMap<(ShardId, ShardId), (u64, Outline)>,
    caution: policy::Caution,
    progress: Progress,
}

impl Memory {
    /// Takes in a round's counters, and returns those of the round before.
    fn observe(&mut self, usages: Counters) -> Counters {
        let change = |(shard, now): (&ShardId, &CollectionUsage)| match self.usages.get(shard) {
            // What a migration carried is not churn.
            Some(before) if before.ownership_version != now.ownership_version => 0,
            Some(before) => now.bson_bytes.abs_diff(before.bson_bytes),
            None => now.bson_bytes,
        };
        self.churn_bytes = usages.iter().map(change).fold(self.churn_bytes / 2, u64::max);
        std::mem::replace(&mut self.usages, usages)
    }
}

impl Leader {
    /// Returns whether the collection needs no further round until something changes.
    pub(super) async fn split_and_balance(
        &self,
        collection: &Collection,
        usages: Usages,
        memory: &mut Memory,
    ) -> Result<bool> {
        let (id, record) = (collection.id(), &collection.record);
        let sizes = usages.sizes_to_balance(&*self.catalog()?);
        let earlier = memory.observe(usages.counters);
        let mut all_split = true;
        for (&shard, &usage) in &memory.usages {
            // What a migration carried is no reason to rest.
            let is_written_to = |before: &CollectionUsage| {
                before.ownership_version == usage.ownership_version && before.written_bytes != usage.written_bytes
            };
            let (is_written_to, watch) = (earlier.get(&shard).is_some_and(is_written_to), memory.watches.entry(shard));
            all_split &= self.split_grown(collection, (shard, usage), is_written_to, watch.or_default()).await?;
        }

        let outline = Outline::of(collection, &memory.usages);
        memory.barren.retain(|_, (version, then)| *version == record.version && then.still_holds(&outline));
        let is_stopped = self.catalog()?.balancer_stopped;
        let judge = if collection.has_spatial_key() { policy::area_imbalances } else { policy::imbalances };
        let final_bytes = self.final_bytes(collection, &memory.usages, &mut memory.progress).await?;
        let foreseen = final_bytes.map(|final_bytes| policy::foreseen(&sizes, final_bytes));
        let mut imbalances =
            judge(foreseen.as_ref().unwrap_or(&sizes), record.info.chunk_bytes_max, memory.churn_bytes);
        imbalances.retain(|_| !is_stopped);
        if !imbalances.is_empty() {
            memory.caution.observe(&sizes, record.info.chunk_bytes_max);
        }
        for &policy::Imbalance { donor, recipient, load, .. } in &imbalances {
            if memory.barren.contains_key(&(donor, recipient)) {
                continue;
            }
            let ranges = self.choose(collection, (donor, recipient), memory.caution.limit(load)).await?;
            if !ranges.is_empty() {
                self.balance(collection, Migrate { id: 0, donor, recipient, ranges, balancing: true }).await?;
                return Ok(false);
            }
            memory.barren.insert((donor, recipient), (record.version, Outline::of(collection, &memory.usages)));
        }
        let is_settled = all_split && imbalances.len() == judge(&sizes, record.info.chunk_bytes_max, 0).len();
        if is_settled {
            self.server.settled.lock().insert(id, outline);
            memory.caution = policy::Caution::default();
        }
        let rests = (is_settled || all_split && is_stopped) && earlier == memory.usages && final_bytes.is_none();
        if rests {
            memory.churn_bytes = 0;
        }
        Ok(rests)
    }

    /// Migrates, unless ownership has changed since `planned` was read.
    pub(super) async fn balance(&self, planned: &Collection, migration: Migrate) -> Result<()> {
        if let Some((turn, collection)) = self.turn_of(planned.id()).await?
            && collection.record.shard_versions == planned.record.shard_versions
            && !self.migrate(&collection, migration).await?
        {
            drop(turn);
            tokio::time::sleep(FAILURE_PAUSE).await;
        }
        Ok(())
    }

    /// Whether a round has found nothing to do for the collection as it is now.
    pub async fn is_settled(&self, collection: &Collection) -> Result<bool> {
        let mut all = AllUsages::default();
        self.poll(&mut all, Some(collection.id())).await?;
        let drains = draining_owner(&*self.catalog()?, collection).is_some();
        Ok(!drains && self.was_settled(collection, &all.of(collection.id())))
    }

    fn was_settled(&self, collection: &Collection, usages: &Usages) -> bool {
        let now = Outline::of(collection, &usages.counters);
        self.server.settled.lock().get(&collection.id()).is_some_and(|then| then.still_holds(&now))
    }

    /// The collections that the balancer has still to even out, by a margin that steady writes do not reach.
    pub fn uneven(&self, catalog: &Catalog, all: &AllUsages) -> Vec<String> {
        let uneven =
            catalog.collections().filter(|found| found.is_sharded() && !catalog.balancer_stopped).filter(|found| {
                let usages = all.of(found.id());
                let sizes = usages.sizes_to_balance(catalog);
                let margin_bytes = sizes.iter().map(|(_, bytes)| bytes / 20).min().unwrap_or(0);
                !policy::imbalances(&sizes, found.record.info.chunk_bytes_max, margin_bytes).is_empty()
                    && !self.was_settled(found, &usages)
            });
        uneven.map(|collection| collection.namespace().to_owned()).collect()
    }
}
