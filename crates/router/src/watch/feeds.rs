//! The events of every shard, merged into one order.
//!
//! An event can leave once every other shard has vouched that it has none before it. A shard with nothing to tell does
//! that by committing an empty entry with a late enough time, so the promise holds under any later leader.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use stipple_config::ShardId;
use stipple_document::{Doc, Docs, Result, bail};
use stipple_proto::journal::Place;
use stipple_proto::shard_request::Kind;
use stipple_proto::{ChangesRequest, ChangesResponse, KeepWatch, MarkRequest, Watch, config_request};
use stipple_rpc::CONFIG_GROUP;

use super::request::Wanted;
use crate::Router;
use crate::cluster::{Setback, Shard, answer_of};

pub struct Feeds {
    /// What every request to a shard shares.
    request: ChangesRequest,
    watch: Watch,
    members_version: u64,
    by_shard: BTreeMap<ShardId, Feed>,
    /// Every event up to here has been taken.
    pub position: Place,
    /// As in a token.
    pub last_shard: u32,
}

struct Feed {
    shard: Shard,
    events: Bytes,
    /// As in [`ChangesResponse`]. A shard that has been removed is through for good.
    through: Place,
    has_more: bool,
}

impl Feed {
    fn head(&self) -> Option<(Place, Doc<'_>)> {
        Docs::trusted(&self.events).next().map(|event| (place_of(event), event))
    }
}

fn place_of(event: Doc) -> Place {
    Place::from_bytes(event.id().expect("an event begins with its place").bytes)
}

impl Feeds {
    /// Without a start, it lies after every write that has been acknowledged, and before any that is yet to be sent.
    pub async fn open(router: &Router, wanted: &Wanted, start: Option<(Place, u32)>) -> Result<Feeds> {
        let Wanted { scope, shows_after, shows_before, .. } = wanted;
        let (position, last_shard) = start.unwrap_or((Place::MAX, u32::MAX));
        let mut feeds = Feeds {
            request: ChangesRequest {
                scope: scope.clone(),
                shows_after: *shows_after,
                shows_before: *shows_before,
                ..ChangesRequest::default()
            },
            watch: Watch::default(),
            members_version: 0,
            by_shard: BTreeMap::new(),
            position,
            last_shard,
        };
        let mut reach_micros = feeds.enlist(router).await?;
        if start.is_none() {
            feeds.position = Place::end_of(reach_micros);
            feeds.by_shard.values_mut().for_each(|feed| feed.through = feeds.position);
        } else if position < Place::end_of(feeds.watch.lost_micros) {
            return lost_with_shard();
        } else {
            reach_micros = 0;
        }
        feeds.fetch(|_| true, reach_micros, Duration::ZERO).await.map(|_| feeds)
    }

    /// Has every shard that there now is record the scope. Returns the latest of their times.
    async fn enlist(&mut self, router: &Router) -> Result<u64> {
        let (cluster, keep) =
            (&router.cluster, config_request::Kind::KeepWatch(KeepWatch { scope: self.request.scope.clone() }));
        // A shard that is added after the first call learns of the watch from the config server. What one that is
        // removed before the second has taken along is known by the third.
        cluster.config(keep.clone()).await?;
        let members = cluster.members().await?;
        let watch = answer_of!(config_response::Watch, cluster.config(keep).await?)?;
        let ids: Vec<ShardId> = members.groups.iter().map(|group| group.id).filter(|id| *id != CONFIG_GROUP).collect();
        for (_, removed) in self.by_shard.iter_mut().filter(|(id, _)| !ids.contains(id)) {
            if removed.through < Place::end_of(watch.lost_micros) {
                return lost_with_shard();
            }
            (removed.through, removed.has_more) = (Place::MAX, false);
        }
        let mut time_micros = watch.lost_micros;
        let Some(shards) = ids.into_iter().map(|id| Some((id, cluster.known_shard(id)?))).collect::<Option<Vec<_>>>()
        else {
            return Box::pin(self.enlist(router)).await;
        };
        let mark = Kind::Mark(MarkRequest { watches: vec![watch.clone()], ..MarkRequest::default() });
        let calls = shards.iter().map(|(_, shard)| unless_removed(shard.call(mark.clone()))).collect::<Vec<_>>();
        for answer in try_join_all(calls).await?.into_iter().flatten() {
            time_micros = time_micros.max(answer_of!(shard_response::Marked, answer)?.time_micros);
        }
        let last_shard = self.last_shard;
        for (id, shard) in shards {
            let through = if id > last_shard { Place::end_of(0) } else { self.position };
            self.by_shard.entry(id).or_insert(Feed { shard, events: Bytes::new(), through, has_more: true });
        }
        // The stream has gone on without the newest shards, which is right only if they had nothing to tell.
        let position = self.position;
        while self.by_shard.values().any(|feed| feed.events.is_empty() && feed.has_more && feed.through < position) {
            self.fetch(|feed| feed.through < position, 0, Duration::ZERO).await?;
        }
        if self.by_shard.values().filter_map(Feed::head).any(|(place, _)| place <= position) {
            bail!(ChangeStreamHistoryLost, "the change stream has passed the first events of a shard that was added");
        }
        self.by_shard.values_mut().for_each(|feed| feed.through = feed.through.max(position));
        (self.watch, self.members_version, self.last_shard) = (watch, members.version, members.last_group);
        Ok(time_micros)
    }

    /// Offers the next events that are sure to be next, until `take` returns false.
    pub fn take(&mut self, mut take: impl FnMut(Place, Doc) -> bool) {
        let mut feeds: Vec<_> = self.by_shard.values_mut().map(|feed| (feed.head().map(|head| head.0), feed)).collect();
        loop {
            let bound = |(head, feed): &&mut (Option<Place>, &mut Feed)| (head.unwrap_or(feed.through), head.is_none());
            let Some((head, feed)) = feeds.iter_mut().min_by_key(bound) else { return };
            let Some((place, event)) = feed.head() else { return self.position = self.position.max(feed.through) };
            let (goes_on, event_bytes) = (take(place, event), event.as_bytes().len());
            feed.events.advance(event_bytes);
            (self.position, *head) = (place, feed.head().map(|head| head.0));
            if !goes_on {
                return;
            }
        }
    }

    /// Whether some shard's last answer was cut short.
    pub fn is_behind(&self) -> bool {
        self.by_shard.values().any(|feed| feed.has_more)
    }

    pub fn held_bytes(&self) -> usize {
        self.by_shard.values().map(|feed| feed.events.len()).sum()
    }

    /// Asks the shards that hold up the merge, or with no event in sight, waits for any. Returns false if every shard
    /// has said that it has none.
    pub async fn advance(&mut self, router: &Router, wait: Duration) -> Result<bool> {
        if router.cluster.members_version() > self.members_version || self.watch.is_due(router.host.clock.wall()) {
            self.enlist(router).await?;
        }
        let last_held = self.by_shard.values().filter(|feed| !feed.events.is_empty() && feed.through < Place::MAX);
        let first_held = self.by_shard.values().filter_map(Feed::head).map(|(place, _)| place).min();
        let Some(first) = first_held else { return self.fetch(|_| true, 0, wait).await };
        // Reaching past all that is held spares a round for each later event.
        let reach_micros = last_held.map(|feed| feed.through).fold(first, Place::max).time_micros();
        self.fetch(|feed| feed.through < first, reach_micros, Duration::ZERO).await.map(|_| true)
    }

    /// Asks those of the chosen shards whose events are all taken. A wait ends with the first that has news. Returns
    /// whether any had.
    async fn fetch(&mut self, is_chosen: impl Fn(&Feed) -> bool, reach_micros: u64, wait: Duration) -> Result<bool> {
        let wait_millis = wait.as_micros().div_ceil(1000) as u32;
        let mut calls = FuturesUnordered::new();
        for feed in
            self.by_shard.values_mut().filter(|it| it.events.is_empty() && it.through < Place::MAX && is_chosen(it))
        {
            let after = Bytes::copy_from_slice(&feed.through.to_bytes());
            let request = ChangesRequest { after, reach_micros, wait_millis, ..self.request.clone() };
            let call = unless_removed(feed.shard.call(Kind::Changes(request)));
            calls.push(async move { (call.await, feed) });
        }
        let mut has_news = false;
        while let Some((answer, feed)) = calls.next().await {
            match answer? {
                Some(answer) => {
                    let ChangesResponse { events, through, has_more } = answer_of!(shard_response::Changes, answer)?;
                    (feed.events, feed.through, feed.has_more) = (events, Place::from_bytes(&through), has_more);
                    has_news |= has_more || !feed.events.is_empty();
                }
                // The members have changed, which the next round sees to.
                None => (has_news, feed.has_more) = (true, false),
            }
            if has_news && wait_millis > 0 {
                break;
            }
        }
        Ok(has_news)
    }
}

async fn unless_removed<T>(call: impl Future<Output = Result<T, Setback>>) -> Result<Option<T>> {
    match call.await {
        Ok(answer) => Ok(Some(answer)),
        Err(Setback::Stale) => Ok(None),
        Err(Setback::Failed(error)) => Err(error),
    }
}

fn lost_with_shard<T>() -> Result<T> {
    bail!(ChangeStreamHistoryLost, "the change stream cannot go on: a shard was removed before its events were read")
}
