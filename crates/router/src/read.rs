//! Runs a query's shard half on the shards that it targets, and feeds their batches to its merge half.
//!
//! No document is offered until every shard has accepted the routes and pinned its view, so the views tile the key
//! space whatever migrates afterwards. That holds for a nearest search that asks its shards in two rounds as well: both
//! go by one version of the routes, and a shard that has another has the whole read start again.

mod merge;
mod stream;

use std::collections::BTreeSet;

use bytes::Bytes;
use futures_util::future::try_join_all;
use stipple_config::ShardId;
use stipple_document::{Doc, DocBuf, Result, Value, Writer, bail};
use stipple_proto::{ReadRequest, shard_request};
use stipple_query::{Query, Scope};

pub use self::merge::Merge;
use self::stream::FETCH_BYTES_MAX;
pub use self::stream::Stream;
use crate::access::{Authority, check_query};
use crate::cluster::{Setback, missing};
use crate::cursor::Cursor;
use crate::namespace::Namespace;
use crate::preference::Preference;
use crate::reader::{Pipeline, is_reported};
use crate::request::Request;
use crate::routing::{Aim, Attempt, Targets, alone, keep_within, targets};
use crate::{Router, past, views};

/// A query, and the command that shards parse to get the same one.
pub struct Read {
    pub query: Query,
    pub spec: Bytes,
    /// For the reports that it asks for. A read that the router has made can have none.
    pub authority: Authority,
    /// If set, the documents of every other shard are left out.
    pub shard: Option<ShardId>,
    pub preference: Preference,
}

/// Where a read goes.
pub struct Route {
    /// The shards that a nearest search has had to ask in order to know the rest, with their partial answers.
    pub asked: Vec<(ShardId, Stream)>,
    pub rest: Targets,
}

impl Read {
    pub fn new(spec: Bytes) -> Result<Read> {
        Ok(Read::parsed(Query::parse(Doc::trusted(&spec))?, spec))
    }

    pub fn parsed(query: Query, spec: Bytes) -> Read {
        Read { query, spec, authority: Authority::Nobody, shard: None, preference: Preference::default() }
    }

    /// The query of a client, if the client may run it.
    pub fn of(request: &Request) -> Result<Read> {
        let scope = Scope::of_request(request.body.get("let").and_then(Value::as_doc), &request.router.host)?;
        let past = past::rewrite(request)?;
        let command = past.as_ref().map_or(request.body, DocBuf::as_doc);
        let query = Query::parse_in(command, &scope)?;
        check_query(request, &query)?;
        past.as_ref().map(|_| past::check(request, &query)).transpose()?;
        let spec = scope.attach(command).or(past).map(|command| command.into_bytes().into());
        let spec = spec.unwrap_or_else(|| request.share(request.body.as_bytes()));
        let (authority, preference) = (request.authority.clone(), request.preference.clone());
        Ok(Read { query, spec, authority, shard: None, preference })
    }

    /// A command that the router has made.
    pub fn in_scope(command: DocBuf, scope: &Scope) -> Result<Read> {
        let query = Query::parse_in(command.as_doc(), scope)?;
        let spec = scope.attach(command.as_doc()).unwrap_or(command).into_bytes().into();
        Ok(Read::parsed(query, spec))
    }

    /// The first `limit` matches of a filter, or all of them if it is zero.
    pub fn find(filter: Doc, sort: Option<Doc>, limit: u64, scope: &Scope) -> Result<Read> {
        let mut spec = Writer::new();
        spec.put("find", "").put("filter", filter).put("sort", sort.unwrap_or(Doc::EMPTY)).put("limit", limit as i64);
        Read::in_scope(spec.finish(), scope)
    }

    /// Whether the merged answers of the collection's shards are the results.
    pub fn is_plain(&self, namespace: &Namespace) -> bool {
        self.query.is_plain() && !is_reported(namespace, &self.query)
    }

    /// The same read with the fields of `{hint: ...}`.
    pub fn hinted(self, hint: Option<Doc>) -> Result<Read> {
        let Some(hint) = hint else { return Ok(self) };
        let mut spec = Writer::new();
        spec.elements(Doc::trusted(&self.spec).body()).elements(hint.body());
        Read::new(spec.into_buffer().into())
    }

    /// Answers with a cursor.
    pub async fn reply(
        &self,
        request: &Request<'_>,
        namespace: &Namespace,
        documents_max: usize,
        single_batch: bool,
        reply: &mut Writer,
    ) -> Result<()> {
        if self.is_plain(namespace) {
            match self.reply_plainly(request, namespace, documents_max, single_batch, reply).await {
                Err(error) if views::is_refusal(&error) && self.shard.is_none() => {}
                outcome => return outcome,
            }
        }
        let cursor = Cursor::Flowing(Box::pin(Pipeline::open(request.router, namespace, self)).await?);
        let first = cursor.first_reply(request, namespace, documents_max, single_batch, reply);
        Box::pin(first).await.map_err(Setback::into_error)
    }

    async fn reply_plainly(
        &self,
        request: &Request<'_>,
        namespace: &Namespace,
        documents_max: usize,
        single_batch: bool,
        reply: &mut Writer,
    ) -> Result<()> {
        let mut aim = Aim::new(request.router, namespace, false).await?;
        loop {
            let work = async {
                let merge = match aim.attempt() {
                    Some(attempt) => self.open(&attempt, documents_max).await?,
                    None => self.open_missing(request.router, namespace)?,
                };
                Cursor::Merged(merge).first_reply(request, namespace, documents_max, single_batch, reply).await
            };
            match work.await {
                Err(Setback::Stale) => aim.again().await?,
                outcome => return outcome.map_err(Setback::into_error),
            }
        }
    }

    /// Every result, laid end to end. It stops early once they pass `bytes_max`, which the caller must notice.
    pub async fn collect(&self, router: &Router, namespace: &Namespace, bytes_max: usize) -> Result<Vec<u8>> {
        if self.is_plain(namespace) {
            let work = |attempt| async move { self.collect_once(&attempt, bytes_max).await };
            match async { Aim::new(router, namespace, false).await?.persist(work).await }.await {
                Ok(Some(documents)) => return Ok(documents),
                Err(error) if !views::is_refusal(&error) => return Err(error),
                _ => {}
            }
        }
        let mut pipeline = Box::pin(Pipeline::open(router, namespace, self)).await?;
        Ok(pipeline.collect(router, usize::MAX, bytes_max).await?.bytes)
    }

    /// Has every shard pin its view and give a first batch.
    pub async fn start(&self, router: &Router, namespace: &Namespace) -> Result<Box<Merge>> {
        let work = |attempt| async move { self.open(&attempt, usize::MAX).await };
        let merge = Aim::new(router, namespace, false).await?.persist(work).await?;
        merge.map_or_else(|| self.open_missing(router, namespace), Ok)
    }

    pub async fn collect_once(&self, attempt: &Attempt<'_>, bytes_max: usize) -> Result<Vec<u8>, Setback> {
        Ok(self.open(attempt, usize::MAX).await?.collect(bytes_max).await?.bytes)
    }

    /// `documents_max` only sizes the shards' first batches.
    pub async fn open(&self, attempt: &Attempt<'_>, documents_max: usize) -> Result<Box<Merge>, Setback> {
        let (router, Route { asked, rest }) = (attempt.router, self.route(attempt).await?);
        let request = ReadRequest {
            documents_max: u32::try_from(documents_max.max(1)).unwrap_or(0),
            bytes_max: FETCH_BYTES_MAX,
            partial: !asked.is_empty() || rest.len() > 1,
            ..ReadRequest::default()
        };
        let open = |&shard: &ShardId| self.ask(attempt, shard, request.clone());
        if let ([], [only]) = (&asked[..], &rest[..]) {
            return Ok(self.merge(router, [open(only).await?].into_iter(), false));
        }
        let mut streams = try_join_all(rest.iter().map(open).collect::<Vec<_>>()).await?;
        streams.extend(asked.into_iter().map(|(_, stream)| stream));
        Ok(self.merge(router, streams.into_iter(), request.partial))
    }

    /// Runs the first round of a nearest search under a spatial key, and nothing of any other query.
    pub async fn route(&self, attempt: &Attempt<'_>) -> Result<Route, Setback> {
        let routes = &attempt.collection.routes;
        if let Some(shard) = self.shard {
            return Ok(Route { asked: Vec::new(), rest: alone(attempt, shard)? });
        }
        let mut route = Route { asked: Vec::new(), rest: targets(routes, self.query.filter()) };
        let key = routes.shard_key.as_ref().filter(|_| route.rest.len() > 1);
        let Some(mut reach) = key.and_then(|key| self.query.reach(key)) else { return Ok(route) };
        keep_within(routes, &reach, &mut route.rest);
        let owners: BTreeSet<ShardId> = reach.first_keys().iter().map(|key| routes.chunks.owner(key)).collect();
        let nearest: Targets = route.rest.iter().copied().filter(|shard| owners.contains(shard)).collect();
        if nearest.is_empty() || nearest.len() == route.rest.len() {
            return Ok(route);
        }
        let request = ReadRequest { partial: true, ..ReadRequest::default() };
        let calls: Vec<_> = nearest.iter().map(|&shard| self.ask(attempt, shard, request.clone())).collect();
        let streams = try_join_all(calls).await?;
        streams.iter().for_each(|stream| reach.narrow(&stream.first));
        keep_within(routes, &reach, &mut route.rest);
        route.rest.retain(|shard| !nearest.contains(shard));
        route.asked = nearest.into_iter().zip(streams).collect();
        Ok(route)
    }

    pub fn ask<'a>(
        &self,
        attempt: &'a Attempt<'_>,
        shard: ShardId,
        request: ReadRequest,
    ) -> impl Future<Output = Result<Stream, Setback>> + use<'a> {
        let Attempt { router, ref collection, has_fresh_routes } = *attempt;
        let (ownership_version, spec) = (collection.routes.shard_version(shard), self.spec.clone());
        let read = ReadRequest { collection: collection.id(), ownership_version, spec, has_fresh_routes, ..request };
        Stream::open(router, collection, shard, &self.preference, shard_request::Kind::Read(read))
    }

    fn open_missing(&self, router: &Router, namespace: &Namespace) -> Result<Box<Merge>> {
        if past::is_asked(Doc::trusted(&self.spec)) {
            bail!(SnapshotTooOld, "{namespace} does not exist, so it has no history; a dropped one may be in the trash")
        } else if self.query.needs_collection() {
            Err(missing(namespace))
        } else {
            Ok(self.merge(router, [].into_iter(), false))
        }
    }

    fn merge(&self, router: &Router, streams: impl ExactSizeIterator<Item = Stream>, partial: bool) -> Box<Merge> {
        Merge::new(self.query.merger(streams.len(), partial, &router.host), streams)
    }
}
