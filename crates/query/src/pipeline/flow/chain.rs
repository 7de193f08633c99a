//! The legs of a pipeline at work, each taking batches from the one before. One loop drives them all, so no length of
//! pipeline deepens the stack.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use stipple_document::{Doc, Docs, Result};
use stipple_host::Host;

use super::facet::Brancher;
use super::graph::Walker;
use super::joiner::Joiner;
use super::spatial::Pairer;
use super::union::Appender;
use super::{BATCH_BYTES_MAX, Context, Leg, Link};
use crate::{Batch, Merger, Progress, poll};

pub(super) struct Chain(Vec<(Inlet, Worker)>);

/// The documents that a leg has been given and has yet to deal with.
#[derive(Default)]
pub(super) struct Inlet {
    batch: Batch,
    taken_bytes: usize,
}

enum Worker {
    Stages(Box<Merger>),
    Link(Arc<Link>, Box<LinkWork>),
}

enum LinkWork {
    Lookup(Joiner),
    Graph(Walker),
    Spatial(Pairer),
    Union(Appender),
    Facets(Brancher),
}

impl Chain {
    /// `first` comes before the legs. With `is_marked`, the first leg is a `$facet` that the shards have begun.
    pub fn new(first: Option<Merger>, legs: &[Leg], is_marked: bool, host: &Host) -> Result<Chain> {
        let worker = |(at, leg): (usize, &Leg)| {
            let link = match leg {
                Leg::Stages(query) => return query.local_merger(host).map(|merger| Worker::Stages(Box::new(merger))),
                Leg::Link(link) => link.clone(),
            };
            let work = match &*link {
                Link::Lookup(_) => LinkWork::Lookup(Joiner::new(host)),
                Link::Graph(_) => LinkWork::Graph(Walker::new(host)),
                Link::Spatial(_) => LinkWork::Spatial(Pairer::default()),
                Link::Union(_) => LinkWork::Union(Appender::default()),
                Link::Facets(facets) => LinkWork::Facets(Brancher::new(facets, is_marked && at == 0, host)?),
            };
            Ok(Worker::Link(link, Box::new(work)))
        };
        let first = first.map(|merger| Ok(Worker::Stages(Box::new(merger))));
        let workers = first.into_iter().chain(legs.iter().enumerate().map(worker));
        workers.map(|worker| Ok((Inlet::default(), worker?))).collect::<Result<_>>().map(Chain)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn feed(&mut self, batch: Batch) {
        self.0[0].0.add(batch);
    }

    /// The next results, or nothing if it must be fed first.
    pub fn pull<'a>(&'a mut self, context: Context<'a>) -> BoxFuture<'a, Result<Option<Batch>>> {
        Box::pin(async move {
            let last = self.0.len() - 1;
            let mut at = last;
            loop {
                poll()?;
                let (inlet, worker) = &mut self.0[at];
                match worker.pull(inlet, context).await? {
                    Some(batch) if at == last => return Ok(Some(batch)),
                    Some(batch) => {
                        at += 1;
                        self.0[at].0.add(batch);
                    }
                    None if at == 0 => return Ok(None),
                    None => at -= 1,
                }
            }
        })
    }

    pub fn held_bytes(&self) -> usize {
        self.0.iter().map(|(inlet, worker)| inlet.batch.bytes.capacity() + worker.held_bytes()).sum()
    }
}

impl Worker {
    /// Nothing if it needs more input, which it never does after the last.
    async fn pull(&mut self, inlet: &mut Inlet, context: Context<'_>) -> Result<Option<Batch>> {
        let (link, work) = match self {
            Worker::Stages(merger) => return pull_stages(merger, inlet),
            Worker::Link(link, work) => (&**link, &mut **work),
        };
        match (link, work) {
            (Link::Lookup(lookup), LinkWork::Lookup(joiner)) => joiner.pull(lookup, inlet, context).await,
            (Link::Graph(graph), LinkWork::Graph(walker)) => walker.pull(graph, inlet, context).await,
            (Link::Spatial(join), LinkWork::Spatial(pairer)) => pairer.pull(join, inlet, context).await,
            (Link::Union(union), LinkWork::Union(appender)) => appender.pull(union, inlet, context).await,
            (Link::Facets(facets), LinkWork::Facets(brancher)) => brancher.pull(facets, inlet, context).await,
            _ => unreachable!("each link has its own kind of work"),
        }
    }

    fn held_bytes(&self) -> usize {
        match self {
            Worker::Stages(merger) => merger.held_bytes(),
            Worker::Link(_, work) => match &**work {
                LinkWork::Lookup(joiner) => joiner.held_bytes(),
                LinkWork::Graph(walker) => walker.held_bytes(),
                LinkWork::Spatial(pairer) => pairer.held_bytes(),
                LinkWork::Union(appender) => appender.held_bytes(),
                LinkWork::Facets(brancher) => brancher.held_bytes(),
            },
        }
    }
}

fn pull_stages(merger: &mut Merger, inlet: &mut Inlet) -> Result<Option<Batch>> {
    if let Some(input) = inlet.take() {
        merger.feed(0, input.bytes.into(), input.done);
    }
    let (batch, progress) = merger.take_batch(BATCH_BYTES_MAX)?;
    Ok(Some(batch).filter(|batch| batch.count > 0 || !matches!(progress, Progress::Need(_))))
}

impl Inlet {
    fn add(&mut self, more: Batch) {
        if self.batch.count == 0 {
            self.batch = more;
        } else {
            self.batch.bytes.drain(..self.taken_bytes);
            self.batch.bytes.extend_from_slice(&more.bytes);
            (self.batch.count, self.batch.done) = (self.batch.count + more.count, more.done);
        }
        self.taken_bytes = 0;
    }

    pub fn documents(&self) -> Docs<'_> {
        Docs::trusted(&self.batch.bytes[self.taken_bytes..])
    }

    pub fn first(&self) -> Doc<'_> {
        self.documents().next().expect("a document is waiting")
    }

    pub fn remove_first(&mut self) {
        self.taken_bytes += self.first().as_bytes().len();
        self.batch.count -= 1;
    }

    /// Whether it holds so many documents or so many bytes, or else all that it ever will.
    pub fn has(&self, count: usize, bytes: usize) -> bool {
        self.batch.done || self.batch.count >= count || self.documents().rest().len() >= bytes
    }

    pub fn is_finished(&self) -> bool {
        self.batch.done && self.batch.count == 0
    }

    /// All that it holds, unless that is nothing and more is to come. It is for a leg that takes nothing one by one.
    pub fn take(&mut self) -> Option<Batch> {
        let left = Batch { done: self.batch.done, ..Batch::default() };
        (self.batch.count > 0 || self.batch.done).then(|| std::mem::replace(&mut self.batch, left))
    }
}
