//! The config server's part in change streams: the list of watched scopes, which a shard learns before its first
//! collection, and the events that concern a whole collection.

use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use stipple_document::bail;
use stipple_proto::journal::{EVENTS_RETENTION, scopes_of};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{Announcement, MarkRequest, MarkResponse, Watch};

use crate::catalog::Collection;
use crate::error::Result;
use crate::format::{Change, Watches};
use crate::leader::Leader;
use crate::shards::{PATIENCE, unexpected};
use crate::{ShardId, View};

/// A watch that is being read is prolonged this often.
const RENEWAL_PERIOD: Duration = Duration::from_secs(3600);
/// Names that stand for nothing can take only half, since any reader can make them up.
pub const WATCHES_MAX: usize = if cfg!(test) { 10 } else { 10_000 };
/// For a shard that has nothing to do with an announcement.
const BYSTANDER_PATIENCE: Duration = Duration::from_millis(500);

impl Leader {
    pub async fn keep_watch(self, scope: String) -> Result<Watch> {
        let (catalog, now) = (self.catalog()?, self.server.host.clock.wall());
        let known = catalog.watches.get(&scope);
        if let Some(known) = known.filter(|known| !known.is_due(now)) {
            return Ok(known.clone());
        } else if known.is_none() {
            let count = self.watches()?.len();
            let exists = scope.is_empty() || catalog.databases.contains_key(&scope) || catalog.named(&scope).is_some();
            if count >= if exists { WATCHES_MAX } else { WATCHES_MAX / 2 } {
                let remedy = if exists { "watch their databases" } else { "create this one before watching it" };
                bail!(OperationFailed, "{count} namespaces have been watched within a day; {remedy}");
            }
        }
        // Nobody has asked what a shard that is gone held of a new scope.
        let lost_micros = if known.is_some() || catalog.removed_shards.is_empty() { 0 } else { micros(now) };
        let until_micros = micros(now + EVENTS_RETENTION + RENEWAL_PERIOD);
        self.commit_watches(vec![Watch { scope: scope.clone(), until_micros, lost_micros }]).await?;
        Ok(self.catalog()?.watches[&scope].clone())
    }

    /// Those that have not lapsed.
    pub fn watches(&self) -> Result<Vec<Watch>> {
        let now_micros = micros(self.server.host.clock.wall());
        Ok(self.catalog()?.watches.values().filter(|watch| watch.until_micros > now_micros).cloned().collect())
    }

    async fn commit_watches(&self, watches: Vec<Watch>) -> Result<()> {
        // By then no shard has the watch either, so none can resume a stream from before it was made anew.
        let forgotten_micros = micros(self.server.host.clock.wall().saturating_sub(EVENTS_RETENTION));
        self.commit(Change::Watches(Watches { watches, forgotten_micros })).await
    }

    /// Records which streams can no longer be resumed once this empty shard is gone.
    pub async fn note_lost_changes(&self, shard: ShardId) -> Result<()> {
        let mut watches = self.watches()?;
        if watches.is_empty() {
            return Ok(());
        }
        match self.mark(shard, MarkRequest { lists_last_changes: true, ..MarkRequest::default() }, PATIENCE).await {
            Ok(marked) => watches = marked.last_changes,
            Err(_) => watches.iter_mut().for_each(|watch| watch.lost_micros = micros(self.server.host.clock.wall())),
        }
        self.commit_watches(watches).await
    }

    /// Announces the end of a collection's pending work. Nobody has seen a temporary collection come, so nobody sees
    /// one go. A view has no changes at all.
    pub async fn announce_of(&self, collection: &Collection, operation: &str, namespace: &str, to: &str) -> Result<()> {
        if collection.record.temporary.is_some() || View::of(&collection.record.info).is_some() {
            return Ok(());
        }
        let [operation, namespace, to] = [operation, namespace, to].map(str::to_owned);
        let (id, version) = (collection.id(), collection.record.work_version);
        self.announce(Announcement { collection: id, version, operation, namespace, to }, &collection.holders()).await
    }

    /// Records an event once, after every write that these shards have taken and before any that they will.
    pub async fn announce(&self, announcement: Announcement, shards: &[ShardId]) -> Result<()> {
        let (catalog, now_micros) = (self.catalog()?, micros(self.server.host.clock.wall()));
        let is_live = |scope: &str| catalog.watches.get(scope).is_some_and(|watch| watch.until_micros > now_micros);
        let is_watched = announcement.namespaces().flat_map(scopes_of).any(is_live);
        let shards: Vec<ShardId> = shards.iter().copied().filter(|shard| !catalog.is_removed(*shard)).collect();
        let Some(&herald) = shards.first().filter(|_| is_watched) else { return Ok(()) };

        let times =
            try_join_all(shards.iter().map(|&shard| self.mark(shard, MarkRequest::default(), PATIENCE))).await?;
        let reach_micros = times.iter().map(|marked| marked.time_micros).max().unwrap_or(0);
        let watches = self.watches()?;
        let request = MarkRequest { reach_micros, watches, announcement: Some(announcement), ..MarkRequest::default() };
        let reach_micros = self.mark(herald, request, PATIENCE).await?.time_micros;
        let reach = MarkRequest { reach_micros, ..MarkRequest::default() };
        try_join_all(shards.iter().map(|&shard| self.mark(shard, reach.clone(), PATIENCE))).await?;
        // A new collection of the same name may begin on any of the others.
        let others = catalog.open_shards().filter(|shard| !shards.contains(shard));
        join_all(others.map(|shard| self.mark(shard, reach.clone(), BYSTANDER_PATIENCE)).collect::<Vec<_>>()).await;
        Ok(())
    }

    async fn mark(&self, shard: ShardId, request: MarkRequest, patience: Duration) -> Result<MarkResponse> {
        match self.call(shard, Kind::Mark(request), patience).await? {
            Answer::Marked(marked) => Ok(marked),
            _ => Err(unexpected()),
        }
    }
}

pub fn micros(time: Duration) -> u64 {
    time.as_micros() as u64
}
