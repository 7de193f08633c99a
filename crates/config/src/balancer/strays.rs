//! Brings the chunks that lie outside their zone to a shard of it. That comes before evening, and a shard that is being
//! removed is in no zone.

use stipple_document::{KeyRange, bail};

use super::surveys::MIGRATION_RANGES_MAX;
use super::usages::{AllUsages, Usages};
use crate::ShardId;
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::format::Migrate;
use crate::leader::Leader;
use crate::policy::Load;
use crate::zones::Share;

pub fn has_strays(collection: &Collection, shares: &[Share]) -> bool {
    shares.iter().any(|share| !share.strays(&collection.chunks).is_empty())
}

/// Of the share's homes that can take data now, the emptiest, with its bytes and the number of such homes.
fn best_home(collection: &Collection, share: &Share, usages: &Usages) -> Option<(ShardId, u64, u64)> {
    let open = share.homes.iter().filter(|home| !usages.short.contains(home));
    let sizes: Vec<_> = open.filter_map(|home| Some((*home, usages.counters.get(home)?.bson_bytes))).collect();
    let best = sizes.iter().min_by_key(|(home, bytes)| (*bytes, collection.chunks.chunk_count_on(*home)))?;
    Some((best.0, best.1, sizes.len() as u64))
}

impl Leader {
    /// Makes one migration of strays from a shard that `gives`, and returns whether there was one to make.
    pub(super) async fn bring_home(
        &self,
        collection: &Collection,
        shares: &[Share],
        usages: &Usages,
        gives: impl Fn(ShardId) -> bool,
    ) -> Result<bool> {
        for share in shares {
            let Some((recipient, least, homes)) = best_home(collection, share, usages) else { continue };
            let strays = share.strays(&collection.chunks);
            let bytes_on = |shard: &ShardId| usages.counters.get(shard).map(|usage| usage.bson_bytes);
            let open = share.homes.iter().filter(|home| !usages.short.contains(home));
            let mean = open.chain(strays.keys()).filter_map(bytes_on).sum::<u64>() / homes;
            for (&donor, within) in strays.iter().filter(|(donor, _)| gives(**donor)) {
                let Some(held) = bytes_on(&donor) else { continue };
                let load = Load::to_drain(held, mean.saturating_sub(least));
                let ranges = self.choose(collection, (donor, recipient), within, load).await?;
                if !ranges.is_empty() {
                    let balancing = !self.catalog()?.is_closed(donor);
                    self.balance(collection, Migrate { id: 0, donor, recipient, ranges, balancing }).await?;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Brings all strays home if the collection holds nothing, so that its first writes land where they belong. The
    /// caller holds its turn. What fails here is left to the balancer.
    pub async fn place_if_empty(&self, id: u64) {
        if let Err(error) = self.try_to_place(id).await {
            tracing::warn!(collection = id, "its empty chunks are left for the balancer to place: {error}");
        }
    }

    async fn try_to_place(&self, id: u64) -> Result<()> {
        let shares = self.split_at_zones(id).await?;
        if !has_strays(&*self.collection(id)?, &shares) {
            return Ok(());
        }
        let mut all = AllUsages::default();
        self.poll(&mut all, Some(id)).await?;
        let usages = all.of(id);
        if usages.counters.values().any(|usage| usage.documents > 0) {
            return Ok(());
        }
        for share in &shares {
            for (donor, ranges) in share.strays(&self.collection(id)?.chunks) {
                let home = best_home(&*self.collection(id)?, share, &usages);
                let Some((recipient, ..)) = home.filter(|_| usages.counters.contains_key(&donor)) else {
                    bail!(HostUnreachable, "a shard is down or short of disk");
                };
                let wire = |keys: &KeyRange| stipple_proto::KeyRange::between(&keys.start, &keys.end);
                for page in ranges.chunks(MIGRATION_RANGES_MAX) {
                    self.insist_on_move(id, donor, recipient, page.iter().map(wire).collect()).await?;
                }
            }
        }
        Ok(())
    }
}

/// What is being done about the collection's strays, or holds them up, a sentence each.
pub fn stray_work(catalog: &Catalog, collection: &Collection, shares: &[Share], usages: &Usages) -> Vec<String> {
    let sentence = |share: &Share| {
        let strays = share.strays(&collection.chunks);
        let home = best_home(collection, share, usages);
        // A removal that goes well has a sentence of its own.
        let is_balanced = strays.keys().any(|shard| !catalog.is_closed(*shard)) && !catalog.balancer_stopped;
        let is_stuck = home.is_none() && (is_balanced || strays.keys().any(|shard| catalog.is_closed(*shard)));
        let state =
            if is_stuck { "cannot move, since its shards are down or short of disk" } else { "is going to its shards" };
        (is_balanced || is_stuck)
            .then(|| format!("the data of {} that is {} {state}", collection.namespace(), share.describe()))
    };
    shares.iter().filter_map(sentence).collect()
}
