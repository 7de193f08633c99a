//! The router's half of a query. It knows no network: it says which shard it needs next, and is fed that shard's batch.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use smallvec::SmallVec;
use stipple_document::{Doc, DocBuf, Docs, Result, bail};
use stipple_host::{Host, Workers};

use super::run::{Run, Side};
use super::{Batch, Query, held_key};
use crate::{Filter, Pace, long};

const RELAYED_PER_STEP: usize = 8;

pub struct Merger {
    run: Run,
    ordered: bool,
    /// The query's, if no shard has applied it.
    filter: Option<Arc<Filter>>,
    inputs: SmallVec<[Input; 4]>,
    /// A result for which the last [`Merger::fill`] had no room.
    refused: Option<DocBuf>,
    workers: Workers,
    pace: Pace,
}

/// Why [`Merger::fill`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Feed it the next batch of the shard at this position.
    Need(usize),
    /// A document was refused, so there is at least one more.
    Full,
    /// Every result has been taken. Shards may still have cursors open.
    Done,
}

#[derive(Default)]
struct Input {
    /// What is left of the shard's batches.
    bytes: Bytes,
    /// Where the next document lies in `bytes`. Its key, if it has one, lies before it.
    head: Range<usize>,
    done: bool,
}

impl Input {
    #[inline]
    fn find_head(&mut self, ordered: bool) {
        let mut sizes = Docs::trusted(&self.bytes).map(|doc| doc.as_bytes().len());
        let start = if ordered { sizes.next().unwrap_or(0) } else { 0 };
        self.head = start..start + sizes.next().unwrap_or(0);
    }

    #[inline]
    fn key(&self) -> &[u8] {
        held_key(Doc::trusted(&self.bytes[..self.head.start]))
    }
}

impl Query {
    /// `partial` is as the shards were opened. Without it there is one shard, whose answer is whole, or none.
    pub fn merger(&self, shard_count: usize, partial: bool, host: &Host) -> Merger {
        let side = if shard_count == 1 && !partial { Side::Relay } else { Side::Merge };
        Merger { ordered: self.0.ordered && partial, ..Merger::new(self, side, shard_count, host) }
    }

    /// A merger that is fed the shards' partial batches as one, already in order and without keys.
    pub(super) fn finishing_merger(&self, host: &Host) -> Merger {
        Merger::new(self, Side::Merge, 1, host)
    }

    /// A merger that does the shard's work as well, on documents that it is fed as if by one shard.
    pub fn local_merger(&self, host: &Host) -> Result<Merger> {
        if self.0.search.is_some() || self.0.nearby.is_some() {
            bail!(NoQueryExecutionPlans, "a nearest search needs stored documents");
        }
        let filter = Some(&self.0.filter).filter(|filter| !filter.is_all()).cloned();
        Ok(Merger { filter, ..Merger::new(self, Side::Whole, 1, host) })
    }
}

impl Merger {
    fn new(query: &Query, side: Side, shard_count: usize, host: &Host) -> Merger {
        Merger {
            run: Run::new(query.0.clone(), side, host),
            ordered: false,
            filter: None,
            inputs: (0..shard_count).map(|_| Input::default()).collect(),
            refused: None,
            workers: host.workers.clone(),
            pace: Pace::default(),
        }
    }

    /// Roughly the memory that is kept between calls, with what is left of the batches that were fed.
    pub fn held_bytes(&self) -> usize {
        let refused_bytes = self.refused.as_ref().map_or(0, |doc| doc.as_bytes().len());
        self.inputs.iter().map(|input| input.bytes.len()).sum::<usize>() + refused_bytes + self.run.held_bytes()
    }

    /// Takes the bytes of a shard's next batch, which may come before they are needed.
    pub fn feed(&mut self, shard: usize, bytes: Bytes, done: bool) {
        let input = &mut self.inputs[shard];
        input.bytes = if input.bytes.is_empty() { bytes } else { [&input.bytes[..], &bytes[..]].concat().into() };
        input.done = done;
        input.find_head(self.ordered);
    }

    /// Offers results in order until `take` refuses one by returning false. That one is offered again next time.
    pub fn fill(&mut self, take: &mut impl FnMut(Doc) -> bool) -> Result<Progress> {
        self.refused.take_if(|doc| take(doc.as_doc()));
        match self.advance(take, self.run.plan.brief_steps_max())? {
            Some(progress) => Ok(progress),
            None => long(&self.workers.clone(), || Ok(self.advance(take, usize::MAX)?.expect("the steps suffice"))),
        }
    }

    /// [`Merger::fill`], into a batch that ends with the document that reaches `bytes_max`.
    pub fn take_batch(&mut self, bytes_max: usize) -> Result<(Batch, Progress)> {
        let mut batch = Batch::default();
        let progress = self.fill(&mut |doc| (batch.bytes.len() < bytes_max).then(|| batch.push(doc)).is_some())?;
        Ok((Batch { done: progress == Progress::Done, ..batch }, progress))
    }

    /// Nothing if the steps ran out first.
    fn advance(&mut self, take: &mut impl FnMut(Doc) -> bool, steps_max: usize) -> Result<Option<Progress>> {
        for _ in 0..steps_max {
            if self.refused.is_some() {
                return Ok(Some(Progress::Full));
            }
            let next = if self.run.wants_input() { self.next_input() } else { None };
            let mut emit = |_: &[u8], doc: Doc| self.refused = (!take(doc)).then(|| doc.to_buf());
            match next.map(|shard| (shard, &mut self.inputs[shard])) {
                Some((shard, input)) if input.bytes.is_empty() => return Ok(Some(Progress::Need(shard))),
                // With nothing to do to them, several documents make one step.
                Some((_, input)) if self.run.is_empty() && !self.ordered && self.filter.is_none() => {
                    let mut docs = Docs::trusted(&input.bytes);
                    self.refused = docs.by_ref().take(RELAYED_PER_STEP).find(|&doc| !take(doc)).map(Doc::to_buf);
                    let relayed_bytes = input.bytes.len() - docs.rest().len();
                    self.pace.step(relayed_bytes)?;
                    input.bytes.advance(relayed_bytes);
                    input.find_head(false);
                }
                Some((_, input)) => {
                    let key = if self.ordered { input.key() } else { &[] };
                    match (Doc::trusted(&input.bytes[input.head.clone()]), &self.filter) {
                        (doc, Some(filter)) if !filter.matches(doc)? => self.pace.step(doc.as_bytes().len())?,
                        (doc, _) => self.run.push(key, doc, &mut emit)?,
                    }
                    input.bytes.advance(input.head.end);
                    input.find_head(self.ordered);
                }
                None => {
                    if self.run.wants_input() {
                        self.run.end_input();
                    }
                    if self.run.is_done() {
                        return Ok(Some(Progress::Done));
                    }
                    self.run.drain(&mut emit)?;
                }
            }
        }
        Ok(None)
    }

    /// The shard whose document comes next, or one that must be heard from before that is known.
    #[inline]
    fn next_input(&self) -> Option<usize> {
        let mut least: Option<(usize, &[u8])> = None;
        for (shard, input) in self.inputs.iter().enumerate() {
            match (input.bytes.is_empty(), input.done) {
                (true, true) => {}
                (false, _) if self.ordered => {
                    if least.is_none_or(|(_, key)| input.key() < key) {
                        least = Some((shard, input.key()));
                    }
                }
                _ => return Some(shard),
            }
        }
        least.map(|(shard, _)| shard)
    }
}
