//! The leader's rounds: finish leftover work, expire temporary collections, split chunks, drain and even out shards.
//!
//! Each collection is tended by a task of its own, so a slow one or a shard that is down holds up no other. What is
//! remembered here only saves surveys; a new leader starts with none of it.

mod drain;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use stipple_proto::{CollectionUsage, KeyRange, UsageResponse};
use tokio::task::JoinHandle;

pub use self::drain::DRAINS_MAX;
use crate::ShardId;
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::format::{Change, Migrate, Split};
use crate::leader::Leader;
use crate::policy;
use crate::shards::wire_range;

const ROUND_PAUSE: Duration = Duration::from_millis(500);
/// A shard that takes longer to report sits this round out.
const USAGE_PATIENCE: Duration = Duration::from_secs(1);
/// Keeps a failure that persists from filling the log.
const FAILURE_PAUSE: Duration = Duration::from_secs(2);
/// While writes go on, a shard rests this many times as long as its last survey took.
const SURVEY_REST_FACTOR: u32 = 50;
/// Bounds the size of a log entry.
const SPLITS_PER_ENTRY_MAX: usize = 4096;

/// The counters of one collection on each shard that answered.
type Counters = BTreeMap<ShardId, CollectionUsage>;

#[derive(Default)]
struct Usages {
    counters: Counters,
    /// The shards that are short of disk.
    short: BTreeSet<ShardId>,
}

impl Usages {
    fn sizes(&self, catalog: &Catalog) -> Vec<(ShardId, u64)> {
        let open = self.counters.iter().filter(|(shard, _)| !catalog.is_closed(**shard));
        open.map(|(shard, usage)| (*shard, usage.bson_bytes)).collect()
    }

    /// As [`Self::sizes`], but the smallest is never short of disk. Such a shard may still give.
    fn sizes_to_balance(&self, catalog: &Catalog) -> Vec<(ShardId, u64)> {
        let mut sizes = self.sizes(catalog);
        let least = sizes.iter().filter(|(shard, _)| !self.short.contains(shard)).map(|(_, bytes)| *bytes).min();
        sizes.retain(|(shard, bytes)| !self.short.contains(shard) || least.is_some_and(|least| *bytes > least));
        sizes
    }
}

#[derive(Default)]
pub struct AllUsages {
    counters: BTreeMap<ShardId, BTreeMap<u64, CollectionUsage>>,
    short: BTreeSet<ShardId>,
}

impl AllUsages {
    pub fn of(answers: impl Iterator<Item = (ShardId, Option<UsageResponse>)>) -> Self {
        let mut all = Self::default();
        for (shard, answer) in answers.filter_map(|(shard, answer)| Some((shard, answer?))) {
            all.short.extend((!answer.short_nodes.is_empty()).then_some(shard));
            all.counters.insert(shard, answer.collections.into_iter().map(|usage| (usage.collection, usage)).collect());
        }
        all
    }

    fn take(&mut self, id: u64) -> Usages {
        let counters = self.counters.iter_mut().map(|(shard, all)| (*shard, all.remove(&id).unwrap_or_default()));
        Usages { counters: counters.collect(), short: self.short.clone() }
    }
}

/// A shard that owns some of the collection and is being removed.
fn draining_owner(catalog: &Catalog, collection: &Collection) -> Option<ShardId> {
    collection.chunks.shards().map(|(shard, _)| shard).find(|shard| catalog.is_closed(*shard))
}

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
struct Memory {
    usages: Counters,
    /// The largest recent change in one shard's size. It halves each round.
    churn_bytes: u64,
    surveys: BTreeMap<ShardId, Survey>,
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

struct Survey {
    usage: CollectionUsage,
    chunk_bytes_max: u64,
    /// The shard's chunks after their splits, with their sizes.
    chunks: Vec<(KeyRange, u64)>,
    largest_bytes: u64,
    rested_at: Duration,
}

impl Survey {
    /// How much any chunk may have grown since. `None` if the survey describes other chunks altogether.
    fn drift_bytes(&self, now: &CollectionUsage, chunk_bytes_max: u64) -> Option<u64> {
        let comparable =
            self.usage.ownership_version == now.ownership_version && self.chunk_bytes_max == chunk_bytes_max;
        let written = now.written_bytes.checked_sub(self.usage.written_bytes).filter(|_| comparable)?;
        Some(written.max(now.bson_bytes.abs_diff(self.usage.bson_bytes)))
    }
}

impl Leader {
    /// Runs until the term ends.
    pub async fn run_rounds(self) -> Result<()> {
        let mut tasks: BTreeMap<u64, JoinHandle<Result<Memory>>> = BTreeMap::new();
        self.server.rounds.store(0, Relaxed);
        loop {
            let mut usages = self.all_usages().await?;
            let catalog = self.catalog()?;
            tasks.retain(|id, _| catalog.collection(*id).is_some());
            self.server.settled.lock().retain(|id, _| catalog.collection(*id).is_some());
            let now_seconds = self.server.host.clock.wall().as_secs();
            for collection in catalog.collections() {
                let (id, record) = (collection.id(), &collection.record);
                let expired = record.temporary.as_ref().is_some_and(|made| made.expiry_seconds <= now_seconds);
                let busy = tasks.get(&id).is_some_and(|task| !task.is_finished());
                let drains = draining_owner(&catalog, collection).is_some();
                if busy || !(expired || drains || record.work.is_some() || collection.is_sharded()) {
                    continue;
                }
                let memory = match tasks.remove(&id) {
                    Some(task) => task.await.ok().and_then(Result::ok).unwrap_or_default(),
                    None => Memory::default(),
                };
                tasks.insert(id, self.spawn(self.clone().tend(id, expired, usages.take(id), memory)));
            }
            self.server.rounds.fetch_add(1, Relaxed);
            tokio::time::sleep(ROUND_PAUSE).await;
        }
    }

    async fn all_usages(&self) -> Result<AllUsages> {
        let catalog = self.catalog()?;
        let needed =
            catalog.shards().any(|shard| shard.draining) || catalog.collections().any(|found| found.is_sharded());
        let shards: Vec<_> = catalog.shards().map(|shard| shard.id).filter(|_| needed).collect();
        let answers = join_all(shards.iter().map(|shard| self.usage(*shard, USAGE_PATIENCE))).await;
        Ok(AllUsages::of(shards.into_iter().zip(answers)))
    }

    async fn tend(self, id: u64, expired: bool, usages: Usages, mut memory: Memory) -> Result<Memory> {
        let collection = self.collection(id)?;
        let outcome = if expired {
            self.clone().expire(id).await
        } else if collection.record.work.is_some() {
            self.turn_of(id).await.map(drop)
        } else if usages.counters.iter().any(|(shard, it)| it.ownership_version != collection.shard_version(*shard)) {
            // Counters from the other side of a migration would misplace its bytes.
            Ok(())
        } else if let Some(donor) = draining_owner(&*self.catalog()?, &collection) {
            self.drain(id, donor, usages).await
        } else if !collection.is_sharded() {
            Ok(())
        } else {
            self.split_and_balance(&collection, usages, &mut memory).await
        };
        if let Err(error) = outcome {
            tracing::warn!(namespace = collection.namespace(), "upkeep will be tried again: {error}");
            tokio::time::sleep(FAILURE_PAUSE).await;
        }
        Ok(memory)
    }

    async fn split_and_balance(&self, collection: &Collection, usages: Usages, memory: &mut Memory) -> Result<()> {
        let sizes = usages.sizes_to_balance(&*self.catalog()?);
        let earlier = memory.observe(usages.counters);
        let all_split = self.split_grown(collection, &earlier, memory).await?;
        let chunk_bytes_max = collection.record.info.chunk_bytes_max;
        let mut imbalances = policy::imbalances(&sizes, chunk_bytes_max, memory.churn_bytes);
        if self.catalog()?.balancer_stopped {
            imbalances.clear();
        }
        for imbalance in &imbalances {
            let (donor, recipient, usage) = (imbalance.donor, imbalance.recipient, memory.usages[&imbalance.donor]);
            let drift = memory.surveys.get(&donor).and_then(|last| last.drift_bytes(&usage, chunk_bytes_max));
            if drift.is_none_or(|drift| drift > chunk_bytes_max / 8) {
                memory.surveys.insert(donor, self.split(collection.id(), donor, usage).await?);
            }
            let chosen = imbalance.choose(memory.surveys[&donor].chunks.iter().map(|(range, bytes)| (range, *bytes)));
            if !chosen.is_empty() {
                let migration = Migrate { id: 0, donor, recipient, ranges: join(chosen), balancing: true };
                return self.balance(collection, migration).await;
            }
        }
        if all_split && imbalances.len() == policy::imbalances(&sizes, chunk_bytes_max, 0).len() {
            self.server.settled.lock().insert(collection.id(), Outline::of(collection, &memory.usages));
        }
        Ok(())
    }

    /// Splits on each shard where a chunk may have outgrown the limit. Returns false if a survey had to be put off.
    async fn split_grown(&self, collection: &Collection, earlier: &Counters, memory: &mut Memory) -> Result<bool> {
        let chunk_bytes_max = collection.record.info.chunk_bytes_max;
        let mut all_split = true;
        for (shard, usage) in memory.usages.iter().filter(|(_, usage)| usage.bson_bytes > chunk_bytes_max) {
            if let Some(survey) = memory.surveys.get(shard) {
                // The floor keeps a chunk that cannot split, or is about to, from causing a survey for every write.
                let room = chunk_bytes_max.saturating_sub(survey.largest_bytes).max(chunk_bytes_max / 8);
                if survey.drift_bytes(usage, chunk_bytes_max).is_some_and(|drift| drift <= room) {
                    continue;
                }
                if earlier.get(shard) != Some(usage) && self.server.host.clock.monotonic() < survey.rested_at {
                    all_split = false;
                    continue;
                }
            }
            memory.surveys.insert(*shard, self.split(collection.id(), *shard, *usage).await?);
        }
        Ok(all_split)
    }

    /// Whether a round has found nothing to do for the collection as it is now.
    pub async fn is_settled(&self, collection: &Collection) -> Result<bool> {
        let usages = self.all_usages().await?.take(collection.id());
        Ok(draining_owner(&*self.catalog()?, collection).is_none() && self.was_settled(collection, &usages))
    }

    fn was_settled(&self, collection: &Collection, usages: &Usages) -> bool {
        let now = Outline::of(collection, &usages.counters);
        self.server.settled.lock().get(&collection.id()).is_some_and(|then| then.still_holds(&now))
    }

    /// The collections that the balancer has still to even out, by a margin that steady writes do not reach.
    pub fn uneven(&self, catalog: &Catalog, mut all: AllUsages) -> Vec<String> {
        let uneven =
            catalog.collections().filter(|found| found.is_sharded() && !catalog.balancer_stopped).filter(|found| {
                let usages = all.take(found.id());
                let sizes = usages.sizes_to_balance(catalog);
                let margin_bytes = sizes.iter().map(|(_, bytes)| bytes / 20).min().unwrap_or(0);
                !policy::imbalances(&sizes, found.record.info.chunk_bytes_max, margin_bytes).is_empty()
                    && !self.was_settled(found, &usages)
            });
        uneven.map(|collection| collection.namespace().to_owned()).collect()
    }

    /// Surveys a shard's chunks and splits those that are too large.
    async fn split(&self, id: u64, shard: ShardId, usage: CollectionUsage) -> Result<Survey> {
        let collection = self.collection(id)?;
        let chunk_bytes_max = collection.record.info.chunk_bytes_max;
        let started = self.server.host.clock.monotonic();
        let owned: Vec<_> = collection.chunks.chunks().filter(|chunk| chunk.shard == shard).map(wire_range).collect();
        let pieces = self.survey(shard, id, &owned, chunk_bytes_max).await?;
        let ended = self.server.host.clock.monotonic();
        let mut chunks: Vec<(KeyRange, u64)> = Vec::with_capacity(pieces.len());
        let mut starts = Vec::new();
        for piece in pieces {
            let within = collection.chunks.chunk(&piece.start);
            if let Some((before, _)) = chunks.last_mut().filter(|_| within.start != piece.start) {
                before.end = piece.start.clone();
                starts.push(piece.start.clone());
            }
            chunks.push((KeyRange { start: piece.start, end: wire_range(within).end }, piece.bson_bytes));
        }
        for page in starts.chunks(SPLITS_PER_ENTRY_MAX) {
            self.commit(Change::Split(Split { collection: id, starts: page.to_vec() })).await?;
        }
        let took = ended - started;
        tracing::debug!(namespace = collection.namespace(), shard, splits = starts.len(), ?took, "surveyed");
        let largest_bytes = chunks.iter().map(|(_, bytes)| *bytes).max().unwrap_or(0);
        Ok(Survey { usage, chunk_bytes_max, chunks, largest_bytes, rested_at: ended + took * SURVEY_REST_FACTOR })
    }

    /// Migrates, unless ownership has changed since `planned` was read.
    async fn balance(&self, planned: &Collection, migration: Migrate) -> Result<()> {
        if let Some((turn, collection)) = self.turn_of(planned.id()).await?
            && collection.record.shard_versions == planned.record.shard_versions
            && !self.migrate(&collection, migration).await?
        {
            drop(turn);
            tokio::time::sleep(FAILURE_PAUSE).await;
        }
        Ok(())
    }
}

/// Joins ranges that touch. They come in key order.
fn join(ranges: Vec<&KeyRange>) -> Vec<KeyRange> {
    let mut joined: Vec<KeyRange> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end.clone(),
            _ => joined.push(range.clone()),
        }
    }
    joined
}
