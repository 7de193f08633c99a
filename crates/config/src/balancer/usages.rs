//! The shards' counters, kept up to date by asking each only for the collections that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use stipple_proto::{CollectionUsage, UsageRequest, UsageResponse};

use crate::ShardId;
use crate::error::Result;
use crate::leader::Leader;

/// A shard that takes longer to report sits this round out.
pub const USAGE_PATIENCE: Duration = Duration::from_secs(1);

/// The counters of one collection on each shard that answered.
pub type Counters = BTreeMap<ShardId, CollectionUsage>;

#[derive(Default)]
pub struct Usages {
    pub counters: Counters,
    /// The shards that are short of disk.
    pub short: BTreeSet<ShardId>,
}

impl Usages {
    /// Of those of the shards that answered. The smallest is never short of disk, though such a shard may still give.
    pub fn sizes_to_balance(&self, shards: &[ShardId]) -> Vec<(ShardId, u64)> {
        let heard = shards.iter().filter_map(|shard| Some((*shard, self.counters.get(shard)?.bson_bytes)));
        let mut sizes: Vec<_> = heard.collect();
        let least = sizes.iter().filter(|(shard, _)| !self.short.contains(shard)).map(|(_, bytes)| *bytes).min();
        sizes.retain(|(shard, bytes)| !self.short.contains(shard) || least.is_some_and(|least| *bytes > least));
        sizes
    }
}

/// The last answers of the shards that gave one.
#[derive(Default)]
pub struct AllUsages(BTreeMap<ShardId, Heard>);

#[derive(Default)]
struct Heard {
    applied_index: u64,
    is_short: bool,
    collections: BTreeMap<u64, CollectionUsage>,
}

impl AllUsages {
    /// Takes in an answer from every shard. Returns the collections whose counters have changed, or `None` if the
    /// news concerns them all.
    pub fn hear(&mut self, answers: impl Iterator<Item = (ShardId, Option<UsageResponse>)>) -> Option<Vec<u64>> {
        let (mut before, mut changed, mut concerns_all) = (std::mem::take(&mut self.0), Vec::new(), false);
        for (shard, answer) in answers.filter_map(|(shard, answer)| Some((shard, answer?))) {
            let (known, is_short) = (before.remove(&shard), !answer.short_nodes.is_empty());
            concerns_all |= known.as_ref().is_none_or(|known| known.is_short != is_short);
            let mut collections = known.unwrap_or_default().collections;
            for usage in answer.collections {
                if collections.insert(usage.collection, usage) != Some(usage) {
                    changed.push(usage.collection);
                }
            }
            self.0.insert(shard, Heard { applied_index: answer.applied_index, is_short, collections });
        }
        (!concerns_all && before.is_empty()).then_some(changed)
    }

    pub fn of(&self, id: u64) -> Usages {
        let counters = self.0.iter().map(|(shard, heard)| (*shard, heard.collections.get(&id).copied()));
        Usages {
            counters: counters.map(|(shard, usage)| (shard, usage.unwrap_or_default())).collect(),
            short: self.0.iter().filter(|(_, heard)| heard.is_short).map(|(shard, _)| *shard).collect(),
        }
    }

    pub fn forget(&mut self, id: u64) {
        self.0.values_mut().for_each(|heard| _ = heard.collections.remove(&id));
    }
}

impl Leader {
    /// Asks every shard what has changed since `known`, of one collection or of all. Answers as [`AllUsages::hear`].
    pub(super) async fn poll(&self, known: &mut AllUsages, collection: Option<u64>) -> Result<Option<Vec<u64>>> {
        let shards: Vec<_> = self.catalog()?.shards().map(|shard| shard.id).collect();
        let answers = join_all(shards.iter().map(|shard| {
            let changed_after = Some(known.0.get(shard).map_or(0, |heard| heard.applied_index));
            self.usage_of(*shard, UsageRequest { changed_after, collection }, USAGE_PATIENCE)
        }))
        .await;
        Ok(known.hear(shards.into_iter().zip(answers)))
    }
}
