//! One round's work on one sharded collection: split what has grown, bring strays home, and then move chunks if the shards
//! of a zone are uneven. A shard is judged by all that it holds of the collection, so no two zones undo each other's moves.

use std::collections::BTreeMap;

use stipple_proto::CollectionUsage;

use super::FAILURE_PAUSE;
use super::loads::Progress;
use super::strays::{has_strays, stray_work};
use super::surveys::Watch;
use super::usages::{AllUsages, Counters, Usages};
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::format::Migrate;
use crate::leader::Leader;
use crate::shards::span_of;
use crate::zones::{Share, has_moving_bounds};
use crate::{ShardId, policy};

/// What the balancer's verdict on a collection rests on.
pub struct Outline {
    chunk_bytes_max: u64,
    /// Each shard with its ownership version and its bytes.
    holdings: Vec<(ShardId, u64, u64)>,
    /// Each share's zone, homes and number of ranges.
    zones: Vec<(Option<String>, Vec<ShardId>, usize)>,
}

impl Outline {
    fn of(collection: &Collection, usages: &Counters, shares: &[Share]) -> Self {
        let zones = shares.iter().map(|share| (share.zone.clone(), share.homes.clone(), share.ranges.len())).collect();
        let holdings =
            usages.iter().map(|(shard, usage)| (*shard, usage.ownership_version, usage.bson_bytes)).collect();
        Self { chunk_bytes_max: collection.record.info.chunk_bytes_max, holdings, zones }
    }

    /// A trickle of writes changes no verdict.
    fn still_holds(&self, now: &Self) -> bool {
        let is_close = |(then, now): (&(_, _, u64), &(_, _, u64))| {
            (then.0, then.1) == (now.0, now.1) && then.2.abs_diff(now.2) <= self.chunk_bytes_max / 8
        };
        (self.chunk_bytes_max, self.holdings.len(), &self.zones)
            == (now.chunk_bytes_max, now.holdings.len(), &now.zones)
            && self.holdings.iter().zip(&now.holdings).all(is_close)
    }
}

/// What is remembered about one sharded collection between rounds.
#[derive(Default)]
pub struct Memory {
    usages: Counters,
    /// The largest recent change in one shard's size. It halves each round.
    churn_bytes: u64,
    watches: BTreeMap<ShardId, Watch>,
    /// By zone, donor and recipient, the collection's version and outline when no chunk was small enough to move.
    barren: BTreeMap<(Option<String>, ShardId, ShardId), (u64, Outline)>,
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
        let shares = self.split_at_zones(id).await?;
        let earlier = memory.observe(usages.counters.clone());
        let mut all_split = true;
        for (&shard, &usage) in &memory.usages {
            // What a migration carried is no reason to rest.
            let is_written_to = |before: &CollectionUsage| {
                before.ownership_version == usage.ownership_version && before.written_bytes != usage.written_bytes
            };
            let (is_written_to, watch) = (earlier.get(&shard).is_some_and(is_written_to), memory.watches.entry(shard));
            all_split &= self.split_grown(collection, (shard, usage), is_written_to, watch.or_default()).await?;
        }

        let catalog = self.catalog()?;
        let (is_stopped, chunk_bytes_max) = (catalog.balancer_stopped, record.info.chunk_bytes_max);
        if !is_stopped && self.bring_home(collection, &shares, &usages, |_| true).await? {
            return Ok(false);
        }

        let outline = Outline::of(collection, &memory.usages, &shares);
        memory.barren.retain(|_, (version, then)| *version == record.version && then.still_holds(&outline));
        let judge = if collection.has_spatial_key() { policy::area_imbalances } else { policy::imbalances };
        let final_bytes = self.final_bytes(collection, &memory.usages, &mut memory.progress).await?;
        let mut is_settled = all_split && !has_strays(collection, &shares);
        for share in &shares {
            let sizes = usages.sizes_to_balance(&share.homes);
            let foreseen = final_bytes.map(|final_bytes| policy::foreseen(&sizes, final_bytes));
            let mut imbalances = judge(foreseen.as_ref().unwrap_or(&sizes), chunk_bytes_max, memory.churn_bytes);
            imbalances.retain(|_| !is_stopped);
            if !imbalances.is_empty() {
                memory
                    .caution
                    .observe(&usages.sizes_to_balance(&Vec::from_iter(catalog.open_shards())), chunk_bytes_max);
            }
            for &policy::Imbalance { donor, recipient, load, .. } in &imbalances {
                let pair = (share.zone.clone(), donor, recipient);
                if memory.barren.contains_key(&pair) {
                    continue;
                }
                let load = memory.caution.limit(load);
                let ranges = self.choose(collection, (donor, recipient), &share.ranges, load).await?;
                if !ranges.is_empty() {
                    self.balance(collection, Migrate { id: 0, donor, recipient, ranges, balancing: true }).await?;
                    return Ok(false);
                }
                memory.barren.insert(pair, (record.version, Outline::of(collection, &memory.usages, &shares)));
            }
            is_settled &= imbalances.len() == judge(&sizes, chunk_bytes_max, 0).len();
        }
        if is_settled {
            self.server.settled.lock().insert(id, outline);
            memory.caution = policy::Caution::default();
        }
        let rests = (is_settled || all_split && is_stopped) && earlier == memory.usages && final_bytes.is_none();
        if rests {
            memory.churn_bytes = 0;
        }
        Ok(rests && (is_stopped || !has_moving_bounds(catalog.zone_rules(collection.namespace()))))
    }

    /// Migrates, unless ownership or the zones have changed since `planned` was read.
    pub(super) async fn balance(&self, planned: &Collection, migration: Migrate) -> Result<()> {
        if let Some((turn, collection)) = self.turn_of(planned.id()).await?
            && collection.record.shard_versions == planned.record.shard_versions
            && self.suits_zones(&collection, &migration)?
            && !self.migrate(&collection, migration).await?
        {
            drop(turn);
            tokio::time::sleep(FAILURE_PAUSE).await;
        }
        Ok(())
    }

    fn suits_zones(&self, collection: &Collection, Migrate { ranges, recipient, .. }: &Migrate) -> Result<bool> {
        if !collection.is_sharded() {
            return Ok(true);
        }
        let shares = self.shares(&*self.catalog()?, collection);
        let mut moving = ranges.iter().map(|range| span_of(range, *recipient).range());
        Ok(!moving.any(|keys| shares.iter().any(|share| share.forbids(&keys, *recipient))))
    }

    /// Whether a round has found nothing to do for the collection as it is now.
    pub async fn is_settled(&self, collection: &Collection) -> Result<bool> {
        let mut all = AllUsages::default();
        self.poll(&mut all, Some(collection.id())).await?;
        let shares = self.shares(&*self.catalog()?, collection);
        Ok(!has_strays(collection, &shares) && self.was_settled(collection, &all.of(collection.id()), &shares))
    }

    fn was_settled(&self, collection: &Collection, usages: &Usages, shares: &[Share]) -> bool {
        let now = Outline::of(collection, &usages.counters, shares);
        self.server.settled.lock().get(&collection.id()).is_some_and(|then| then.still_holds(&now))
    }

    /// What the balancer has still to do, a sentence each. Evening counts only by a margin that steady writes do not
    /// reach.
    pub fn balancing_work(&self, catalog: &Catalog, all: &AllUsages) -> Vec<String> {
        let mut work = Vec::new();
        for collection in catalog.collections().filter(|found| found.is_sharded() && !found.is_hidden()) {
            let (usages, shares) = (all.of(collection.id()), self.shares(catalog, collection));
            work.extend(stray_work(catalog, collection, &shares, &usages));
            let is_uneven = |share: &Share| {
                let sizes = usages.sizes_to_balance(&share.homes);
                let margin_bytes = sizes.iter().map(|(_, bytes)| bytes / 20).min().unwrap_or(0);
                !policy::imbalances(&sizes, collection.record.info.chunk_bytes_max, margin_bytes).is_empty()
            };
            if !catalog.balancer_stopped
                && shares.iter().any(is_uneven)
                && !self.was_settled(collection, &usages, &shares)
            {
                work.push(format!("{} is being evened out", collection.namespace()));
            }
        }
        work
    }
}
