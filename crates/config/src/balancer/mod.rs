//! The leader's rounds: finish leftover work, expire temporary collections, split chunks, drain shards, obey zones and
//! even out.
//!
//! A round tends only the collections that have changed or have work left, each in a task of its own, so a slow one or
//! a shard that is down holds up no other. What is remembered here only saves work; a new leader starts with none of it.

mod areas;
mod drain;
mod even;
mod loads;
mod strays;
mod surveys;
mod usages;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::task::JoinHandle;

pub use self::drain::DRAINS_MAX;
use self::even::Memory;
pub use self::even::Outline;
pub use self::surveys::PAGE_CHUNKS_MAX;
pub use self::usages::AllUsages;
use self::usages::Usages;
use crate::ShardId;
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::leader::Leader;

const ROUND_PAUSE: Duration = Duration::from_millis(500);
/// Keeps a failure that persists from filling the log.
const FAILURE_PAUSE: Duration = Duration::from_secs(2);

/// A shard that owns some of the collection and is being removed.
fn draining_owner(catalog: &Catalog, collection: &Collection) -> Option<ShardId> {
    collection.chunks.shards().map(|(shard, _)| shard).find(|shard| catalog.is_closed(*shard))
}

/// What one round hands to the next.
#[derive(Default)]
struct Agenda {
    /// As the last round saw it.
    catalog: Arc<Catalog>,
    usages: AllUsages,
    sharded: BTreeSet<u64>,
    due: BTreeSet<u64>,
    /// Each ends with whether its collection may rest.
    tasks: BTreeMap<u64, JoinHandle<Result<(Memory, bool)>>>,
    memories: BTreeMap<u64, Memory>,
}

impl Agenda {
    fn needs_usages(&self) -> bool {
        !self.sharded.is_empty() || self.catalog.shards().any(|shard| shard.draining)
    }

    /// Notes what has changed in the catalog, and returns the collections that are gone.
    fn review(&mut self, catalog: Arc<Catalog>) -> Vec<u64> {
        let before = std::mem::replace(&mut self.catalog, catalog);
        if (before.members.version, before.balancer_stopped)
            != (self.catalog.members.version, self.catalog.balancer_stopped)
        {
            self.due.extend(self.catalog.collections().map(|collection| collection.id()));
        }
        let mut gone = Vec::new();
        for id in self.catalog.changed_since(&before) {
            self.due.insert(id);
            match self.catalog.collection(id) {
                Some(collection) => {
                    self.sharded.extend((collection.is_sharded() && !collection.is_hidden()).then_some(id))
                }
                None => {
                    self.sharded.remove(&id);
                    self.tasks.remove(&id);
                    self.memories.remove(&id);
                    self.usages.forget(id);
                    gone.push(id);
                }
            }
        }
        gone
    }

    async fn collect_finished(&mut self) {
        let finished: Vec<_> = self.tasks.extract_if(.., |_, task| task.is_finished()).collect();
        for (id, task) in finished {
            let (memory, rests) = task.await.ok().and_then(Result::ok).unwrap_or_default();
            self.memories.insert(id, memory);
            self.due.extend((!rests).then_some(id));
        }
    }
}

impl Leader {
    /// Runs until the term ends.
    pub async fn run_rounds(self) -> Result<()> {
        let mut agenda = Agenda::default();
        self.server.rounds.store(0, Relaxed);
        self.server.settled.lock().clear();
        self.server.dropped.lock().clear();
        loop {
            let polls = agenda.needs_usages();
            if polls {
                match self.poll(&mut agenda.usages, None).await? {
                    Some(changed) => agenda.due.extend(changed),
                    None => agenda.due.extend(&agenda.sharded),
                }
            } else {
                agenda.usages = AllUsages::default();
            }
            agenda.review(self.catalog()?).iter().for_each(|gone| _ = self.server.settled.lock().remove(gone));
            if agenda.needs_usages() && !polls {
                continue;
            }
            agenda.collect_finished().await;
            for id in std::mem::take(&mut agenda.due) {
                self.begin_tending(id, &mut agenda);
            }
            self.server.rounds.fetch_add(1, Relaxed);
            tokio::time::sleep(ROUND_PAUSE).await;
        }
    }

    fn begin_tending(&self, id: u64, agenda: &mut Agenda) {
        let Some(collection) = agenda.catalog.collection(id) else { return agenda.usages.forget(id) };
        let (record, is_busy) = (&collection.record, agenda.tasks.contains_key(&id));
        if is_busy || record.temporary.is_some() {
            agenda.due.insert(id);
        }
        let now_seconds = self.server.host.clock.wall().as_secs();
        let expired = record.temporary.as_ref().is_some_and(|made| made.expiry_seconds <= now_seconds);
        let drains = draining_owner(&agenda.catalog, collection).is_some();
        if !is_busy && (expired || drains || record.work.is_some() || collection.is_sharded()) {
            let memory = agenda.memories.remove(&id).unwrap_or_default();
            agenda.tasks.insert(id, self.spawn(self.clone().tend(id, expired, agenda.usages.of(id), memory)));
        }
    }

    async fn tend(self, id: u64, expired: bool, usages: Usages, mut memory: Memory) -> Result<(Memory, bool)> {
        let collection = self.collection(id)?;
        let outcome = if expired {
            self.clone().expire(id).await.map(|()| false)
        } else if collection.record.work.is_some() {
            self.turn_of(id).await.map(|_| false)
        } else if usages.counters.iter().any(|(shard, it)| it.ownership_version != collection.shard_version(*shard)) {
            // Counters from the other side of a migration would misplace its bytes.
            Ok(false)
        } else if let Some(donor) = draining_owner(&*self.catalog()?, &collection) {
            self.drain(id, donor, usages).await.map(|()| false)
        } else if !collection.is_sharded() || collection.is_hidden() {
            Ok(true)
        } else {
            self.split_and_balance(&collection, usages, &mut memory).await
        };
        if let Err(error) = &outcome {
            tracing::warn!(namespace = collection.namespace(), "upkeep will be tried again: {error}");
            tokio::time::sleep(FAILURE_PAUSE).await;
        }
        Ok((memory, outcome.unwrap_or(false)))
    }
}
