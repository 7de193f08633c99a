//! Aiming a request at the shards that own its keys, and aiming again when one of them says that the routes are stale.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;
use stipple_config::{Routes, ShardId, View};
use stipple_document::{KeyRange, Result, bail};
use stipple_query::{Filter, Reach};
use tokio::time::Instant;

use crate::Router;
use crate::cluster::{Collection, Setback};
use crate::namespace::Namespace;

/// How long a request may go on meeting setbacks. Work that is under way has no limit but the client's.
const PATIENCE: Duration = Duration::from_secs(30);
/// A few slow attempts can use up the time without anything being wrong.
const SETBACKS_MIN: u32 = 10;
const PAUSE_MAX: Duration = Duration::from_millis(50);

pub type Targets = SmallVec<[ShardId; 4]>;

/// The shards that can hold a match, in id order. There is always one, so that stale routes are found out.
pub fn targets(routes: &Routes, filter: &Filter) -> Targets {
    let mut all = routes.chunks.shards().map(|(shard, _)| shard);
    let (Some(key), 2..) = (&routes.shard_key, all.len()) else { return all.collect() };
    let mut targets = owners(routes, &filter.key_ranges_among(key, &|range| is_undivided(routes, range)));
    if targets.is_empty() {
        targets.extend(all.next());
    }
    targets
}

/// The one shard, or none if it owns no chunk. No shard would then find the routes stale, so they must be fresh.
pub fn alone(attempt: &Attempt<'_>, shard: ShardId) -> Result<Targets, Setback> {
    let owners = attempt.collection.routes.chunks.shards().map(|(owner, _)| owner);
    let targets: Targets = owners.filter(|&owner| owner == shard).collect();
    if targets.is_empty() && !attempt.has_fresh_routes { Err(Setback::Stale) } else { Ok(targets) }
}

/// Leaves out the targets that a nearest search cannot reach, but never all of them.
pub fn keep_within(routes: &Routes, reach: &Reach, targets: &mut Targets) {
    let (reached, first) = (owners(routes, &reach.key_ranges(&|range| is_undivided(routes, range))), targets[0]);
    targets.retain(|shard| reached.contains(shard));
    if targets.is_empty() {
        targets.push(first);
    }
}

/// The keys that a match can have. There is always a range, so that stale routes are found out.
pub fn key_ranges(routes: &Routes, filter: &Filter) -> Vec<KeyRange> {
    let ranges =
        routes.shard_key.as_ref().map(|key| filter.key_ranges_among(key, &|range| is_undivided(routes, range)));
    ranges.filter(|ranges| !ranges.is_empty()).unwrap_or_else(|| vec![KeyRange::all()])
}

fn is_undivided(routes: &Routes, range: &KeyRange) -> bool {
    routes.chunks.owners(range).nth(1).is_none()
}

/// In id order.
fn owners(routes: &Routes, ranges: &[KeyRange]) -> Targets {
    let mut owners = Targets::new();
    for span in ranges.iter().flat_map(|range| routes.chunks.owners(range)) {
        if let Err(place) = owners.binary_search(&span.shard) {
            owners.insert(place, span.shard);
        }
        if owners.len() == routes.chunks.shards().len() {
            break;
        }
    }
    owners
}

/// Short pauses between attempts, until it is time to give up.
#[derive(Default)]
pub struct Backoff {
    setbacks: u32,
    since: Option<Instant>,
}

impl Backoff {
    /// Returns false when there is to be no other attempt. The first setback costs no pause.
    pub async fn pause(&mut self) -> bool {
        let since = *self.since.get_or_insert_with(Instant::now);
        if self.setbacks >= SETBACKS_MIN && since.elapsed() >= PATIENCE {
            return false;
        }
        if self.setbacks > 0 {
            tokio::time::sleep(PAUSE_MAX.min(Duration::from_micros(500 << self.setbacks.min(10)))).await;
        }
        self.setbacks += 1;
        true
    }
}

/// What one attempt at a read goes by.
#[derive(Clone)]
pub struct Attempt<'a> {
    pub router: &'a Router,
    pub collection: Arc<Collection>,
    /// Whether the routes were fetched during this command, which lets a shard read keys that it has frozen.
    pub has_fresh_routes: bool,
}

/// The routes that one command is using.
pub struct Aim<'a> {
    pub router: &'a Router,
    pub namespace: &'a Namespace,
    /// `None` if the config server said, during this command, that there is no such collection.
    pub collection: Option<Arc<Collection>>,
    creates: bool,
    /// How many fetches had begun before this command. Their answers may be older than a write that it must see.
    earlier_fetches: u64,
    is_refreshed: bool,
    backoff: Backoff,
}

impl<'a> Aim<'a> {
    /// With `creates`, a missing collection is made. A view is refused.
    pub async fn new(router: &'a Router, namespace: &'a Namespace, creates: bool) -> Result<Aim<'a>> {
        let (collection, earlier_fetches) = (router.cluster.cached(namespace), router.cluster.fetches());
        let mut aim = Aim {
            router,
            namespace,
            collection,
            creates,
            earlier_fetches,
            is_refreshed: false,
            backoff: Backoff::default(),
        };
        if aim.collection.as_ref().is_none_or(|cached| View::of(&cached.routes.collection).is_some()) {
            aim.refresh().await?;
        }
        Ok(aim)
    }

    /// Waits a moment and refreshes the routes, or fails if that has gone on for too long.
    pub async fn again(&mut self) -> Result<()> {
        if !self.backoff.pause().await {
            bail!(ExceededTimeLimit, "the shards of {} stayed unavailable for {PATIENCE:?}", self.namespace);
        }
        self.refresh().await
    }

    /// Whether the routes were fetched during this command.
    pub fn is_refreshed(&self) -> bool {
        self.is_refreshed
    }

    /// Part of the work is done, so earlier setbacks no longer count.
    pub fn progressed(&mut self) {
        self.backoff = Backoff::default();
    }

    /// `None` means that there is no such collection.
    pub fn attempt(&self) -> Option<Attempt<'a>> {
        Some(Attempt { router: self.router, collection: self.collection.clone()?, has_fresh_routes: self.is_refreshed })
    }

    /// Repeats `work` until no shard finds it stale. `None` means that there is no such collection.
    pub async fn persist<T, Work>(&mut self, work: impl Fn(Attempt<'a>) -> Work) -> Result<Option<T>>
    where
        Work: Future<Output = Result<T, Setback>>,
    {
        while let Some(attempt) = self.attempt() {
            match work(attempt).await {
                Ok(answer) => return Ok(Some(answer)),
                Err(Setback::Stale) => self.again().await?,
                Err(Setback::Failed(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Boxed, so that this rare path adds nothing to the size of every request's future.
    fn refresh(&mut self) -> futures_util::future::BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let cluster = &self.router.cluster;
            self.collection = match &self.collection {
                Some(stale) => cluster.replace(self.namespace, stale, self.earlier_fetches).await?,
                None => cluster.fresh(self.namespace).await?,
            };
            if self.collection.is_none() && self.creates {
                self.collection = Some(cluster.create(self.namespace, self.router.host.random(), false).await?.0);
            }
            self.is_refreshed = true;
            self.collection.as_ref().map_or(Ok(()), |found| View::refuse(&found.routes.collection))
        })
    }
}
