//! A query that is running: it feeds the shards' batches to the merge half, and fetches more as that needs them.

use futures_util::future::BoxFuture;
use smallvec::SmallVec;
use stipple_document::{Doc, Result};
use stipple_query::{Batch, Feed, Merger, Progress};

use super::stream::{FETCH_BYTES_MAX, ShardCursor, Stream};
use crate::cluster::Setback;

/// A batch from shards is passed on to a flow once it has this size.
const FED_BYTES_MAX: usize = 1 << 20;
/// A reply of fewer documents seldom outgrows one batch from a shard.
const LONG_REPLY_DOCUMENTS_MIN: usize = 10_000;

pub struct Merge {
    merger: Merger,
    shards: SmallVec<[Option<Box<ShardCursor>>; 4]>,
    /// The size of the latest batches from shards.
    fed_bytes: usize,
}

impl Merge {
    #[inline]
    pub fn new(merger: Merger, streams: impl Iterator<Item = Stream>) -> Box<Merge> {
        let mut merge = Box::new(Merge { merger, shards: SmallVec::new(), fed_bytes: 0 });
        for (position, stream) in streams.enumerate() {
            merge.fed_bytes += stream.first.len();
            merge.merger.feed(position, stream.first, stream.rest.is_none());
            merge.shards.push(stream.rest);
        }
        merge
    }

    /// A guess at the size of the next `documents_max` results.
    pub fn expected_bytes(&self, documents_max: usize) -> usize {
        let is_long = documents_max >= LONG_REPLY_DOCUMENTS_MIN && self.fed_bytes >= FETCH_BYTES_MAX as usize;
        let wants_more = documents_max == usize::MAX || is_long;
        let takes_more = wants_more && self.shards.iter().flatten().any(|cursor| !cursor.is_done());
        if takes_more { usize::MAX } else { self.fed_bytes }
    }

    pub fn held_bytes(&self) -> usize {
        self.merger.held_bytes()
    }

    /// Offers up to `documents_max` results, until `take` refuses one. Returns whether none remains.
    pub async fn fill(&mut self, mut documents_max: usize, mut take: impl FnMut(Doc) -> bool) -> Result<bool, Setback> {
        loop {
            let progress = self.merger.fill(&mut |document: Doc| {
                let taken = documents_max > 0 && take(document);
                documents_max -= usize::from(taken);
                taken
            });
            match progress? {
                Progress::Done => return Ok(true),
                Progress::Need(position) if documents_max > 0 => {
                    let cursor = self.shards[position].as_mut().expect("a shard that is done is not needed");
                    let batch = Box::pin(cursor.fetch()).await?;
                    self.fed_bytes = batch.len();
                    self.merger.feed(position, batch, cursor.is_done());
                }
                Progress::Need(_) | Progress::Full => return Ok(false),
            }
        }
    }

    /// Takes results until they pass `bytes_max`.
    pub async fn collect(&mut self, bytes_max: usize) -> Result<Batch, Setback> {
        let mut batch = Batch::default();
        let take = |document: Doc| (batch.bytes.len() <= bytes_max).then(|| batch.push(document)).is_some();
        let done = self.fill(usize::MAX, take).await?;
        Ok(Batch { done, ..batch })
    }
}

impl Feed for Merge {
    fn next_batch(&mut self) -> BoxFuture<'_, Result<Batch>> {
        Box::pin(async {
            tokio::task::coop::consume_budget().await;
            self.collect(FED_BYTES_MAX).await.map_err(Setback::into_error)
        })
    }

    fn held_bytes(&self) -> usize {
        Merge::held_bytes(self)
    }
}
