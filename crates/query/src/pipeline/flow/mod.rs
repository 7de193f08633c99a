//! Pipelines that go on at the router, because they read other collections or branch.
//!
//! Such a stage is a *link*. The stages before the first are an ordinary query, whose results feed a [`chain`] of the
//! links and the stages between them. A link sends queries of its own through the [`Reader`] that the router lends.

mod attachment;
mod batching;
mod candidates;
mod chain;
mod facet;
mod foreign;
mod graph;
mod joiner;
mod lookup;
mod spatial;
mod union;
mod variables;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use stipple_document::{Doc, DocBuf, Docs, Result, bail};
use stipple_host::Host;

pub(super) use facet::Facets;
pub(super) use graph::Graph;
pub(super) use lookup::Lookup;
pub use spatial::Joining;
pub(super) use spatial::{Pairs, SpatialJoin};
pub(super) use union::Union;
pub(super) use variables::Variables;

use super::fields::Fields;
use super::origin::{Origin, listed_documents};
use super::{Batch, CollectionName, Merger, Query, VIEWS_MAX, view};
use attachment::Attachment;
use chain::Chain;

/// A batch ends with the document that reaches this size.
const BATCH_BYTES_MAX: usize = 1 << 20;

/// The way to the collections.
pub trait Reader: Sync {
    /// Starts the stages of a query that come before its first link. `spec` is the command that it was parsed from.
    fn open<'a>(
        &'a self,
        collection: &'a CollectionName,
        query: &'a Query,
        spec: Bytes,
    ) -> BoxFuture<'a, Result<Opened>>;
}

pub enum Opened {
    /// The shards' answers, as the query's merger gives them.
    Merged(Box<dyn Feed>),
    /// The shards have begun a query that has an [`Query::after_join`]. If they are merged instead, the router joins.
    Joining(Box<dyn Joining>),
    /// Documents that no shard holds, laid end to end. No stage has run on them.
    Documents(Vec<u8>),
    /// The collection is a view: these stages, in an array, on this other one.
    View(CollectionName, DocBuf),
}

/// Results, a batch at a time.
pub trait Feed: Send {
    fn next_batch(&mut self) -> BoxFuture<'_, Result<Batch>>;

    fn held_bytes(&self) -> usize;
}

/// What a flow borrows while it runs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    reader: &'a dyn Reader,
    host: &'a Host,
    /// How many pipelines lie around this one.
    depth: usize,
}

/// A whole pipeline at work, short of writing its output.
pub struct Flow {
    feed: Box<dyn Feed>,
    chain: Chain,
    /// Results, of which [`Flow::fill`] has handed out the first `taken_bytes`.
    ready: Batch,
    taken_bytes: usize,
}

#[derive(Debug)]
pub(super) enum Link {
    Lookup(Box<Lookup>),
    Graph(Box<Graph>),
    Spatial(Box<SpatialJoin>),
    Union(Box<Union>),
    Facets(Facets),
}

/// One part of a pipeline after its first link, or that link itself.
#[derive(Debug)]
pub(super) enum Leg {
    Stages(Query),
    Link(Arc<Link>),
}

impl<'a> Context<'a> {
    pub fn new(reader: &'a dyn Reader, host: &'a Host) -> Context<'a> {
        Context { reader, host, depth: 0 }
    }

    fn inner(self) -> Context<'a> {
        Context { depth: self.depth + 1, ..self }
    }
}

impl Flow {
    /// `spec` is the command that the query was parsed from. With `$documents`, `collection` is not looked at.
    pub async fn open(collection: &CollectionName, query: &Query, spec: Bytes, context: Context<'_>) -> Result<Flow> {
        let (mut collection, mut query, mut spec, mut views) = (collection.clone(), query.clone(), spec, 0);
        let (feed, legs_done, is_marked): (Box<dyn Feed>, _, _) = loop {
            let opened = match &query.0.origin {
                Origin::Documents(list) => Opened::Documents(listed_documents(list)?),
                _ => context.reader.open(&collection, &query, spec.clone()).await?,
            };
            match opened {
                Opened::Merged(feed) => break (feed, 0, !query.0.branches.is_empty()),
                Opened::Joining(shards) => {
                    let (join, _) = query.0.join_on_shards().expect("the shards have opened a join");
                    break (join.run_on(shards, context).await?, 2, false);
                }
                Opened::Documents(documents) => {
                    let mut merger = query.local_merger(context.host)?;
                    merger.feed(0, documents.into(), true);
                    break (Box::new(merger), 0, false);
                }
                Opened::View(..) if views == VIEWS_MAX => {
                    bail!(ViewDepthLimitExceeded, "at most {VIEWS_MAX} views can rest on each other")
                }
                Opened::View(on, pipeline) => {
                    (query, spec) = view::beneath(Doc::trusted(&spec), pipeline.as_doc(), context.host)?;
                    (collection, views) = (on, views + 1);
                }
            }
        };
        let chain = Chain::new(None, &query.0.later[legs_done..], is_marked, context.host)?;
        Ok(Flow { feed, chain, ready: Batch::default(), taken_bytes: 0 })
    }

    /// It may be empty without being the last. None may be asked for after the last.
    pub async fn next_batch(&mut self, context: Context<'_>) -> Result<Batch> {
        if self.chain.is_empty() {
            return self.feed.next_batch().await;
        }
        loop {
            match self.chain.pull(context).await? {
                Some(batch) => return Ok(batch),
                None => self.chain.feed(self.feed.next_batch().await?),
            }
        }
    }

    /// Offers up to `documents_max` results, until `take` refuses one. Returns whether none remains.
    pub async fn fill(
        &mut self,
        mut documents_max: usize,
        mut take: impl FnMut(Doc) -> bool,
        context: Context<'_>,
    ) -> Result<bool> {
        loop {
            for doc in Docs::trusted(&self.ready.bytes[self.taken_bytes..]) {
                if documents_max == 0 || !take(doc) {
                    return Ok(false);
                }
                self.taken_bytes += doc.as_bytes().len();
                documents_max -= 1;
            }
            if self.ready.done || documents_max == 0 {
                return Ok(self.ready.done);
            }
            (self.ready, self.taken_bytes) = (self.next_batch(context).await?, 0);
        }
    }

    /// Roughly the memory that is kept between batches.
    pub fn held_bytes(&self) -> usize {
        self.feed.held_bytes() + self.chain.held_bytes() + self.ready.bytes.capacity()
    }
}

/// A merger that has been fed all its input.
impl Feed for Merger {
    fn next_batch(&mut self) -> BoxFuture<'_, Result<Batch>> {
        Box::pin(async { Ok(self.take_batch(BATCH_BYTES_MAX)?.0) })
    }

    fn held_bytes(&self) -> usize {
        Merger::held_bytes(self)
    }
}

impl Link {
    /// Where a join puts what it finds.
    pub fn attachment(&self) -> Option<&Attachment> {
        match self {
            Link::Lookup(lookup) => Some(&lookup.attachment),
            Link::Graph(graph) => Some(&graph.attachment),
            Link::Spatial(_) | Link::Union(_) | Link::Facets(_) => None,
        }
    }

    pub fn attachment_mut(&mut self) -> Option<&mut Attachment> {
        match self {
            Link::Lookup(lookup) => Some(&mut lookup.attachment),
            Link::Graph(graph) => Some(&mut graph.attachment),
            Link::Spatial(_) | Link::Union(_) | Link::Facets(_) => None,
        }
    }

    /// See [`Fields::step_back`].
    pub fn step_back(&mut self, reads: &mut Fields) {
        match self {
            Link::Lookup(lookup) => lookup.note_reads(reads),
            Link::Graph(graph) => reads.add_expr(&graph.start),
            Link::Spatial(join) => join.step_back(reads),
            Link::Union(union) => reads.projection().into_iter().for_each(|stage| union.append(stage.as_doc())),
            Link::Facets(facets) => *reads = facets.reads(),
        }
    }
}
