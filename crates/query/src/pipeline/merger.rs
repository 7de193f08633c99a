//! The router's half of a query. It knows no network: it says which shard it needs next, and is fed that shard's batch.

use std::ops::Range;

use bytes::{Buf, Bytes};
use smallvec::SmallVec;
use stipple_document::{Doc, DocBuf, Docs, Result};
use stipple_host::{Host, Workers};

use super::run::{Run, Side};
use super::{BRIEF_STEPS_MAX, Query, held_key};
use crate::{Pace, long};

const RELAYED_PER_STEP: usize = 8;

pub struct Merger {
    run: Run,
    ordered: bool,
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
    /// The shards must have been opened as partial if, and only if, there are more than one.
    pub fn merger(&self, shard_count: usize, host: &Host) -> Merger {
        Merger {
            run: Run::new(self.0.clone(), if shard_count == 1 { Side::Relay } else { Side::Merge }, host),
            ordered: self.0.ordered && shard_count > 1,
            inputs: (0..shard_count).map(|_| Input::default()).collect(),
            refused: None,
            workers: host.workers.clone(),
            pace: Pace::default(),
        }
    }
}

impl Merger {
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
        match self.advance(take, BRIEF_STEPS_MAX)? {
            Some(progress) => Ok(progress),
            None => long(&self.workers.clone(), || Ok(self.advance(take, usize::MAX)?.expect("the steps suffice"))),
        }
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
                Some((_, input)) if self.run.is_empty() && !self.ordered => {
                    let mut docs = Docs::trusted(&input.bytes);
                    self.refused = docs.by_ref().take(RELAYED_PER_STEP).find(|&doc| !take(doc)).map(Doc::to_buf);
                    let relayed_bytes = input.bytes.len() - docs.rest().len();
                    self.pace.step(relayed_bytes)?;
                    input.bytes.advance(relayed_bytes);
                    input.find_head(false);
                }
                Some((_, input)) => {
                    let key = if self.ordered { input.key() } else { &[] };
                    self.run.push(key, Doc::trusted(&input.bytes[input.head.clone()]), &mut emit)?;
                    input.bytes.advance(input.head.end);
                    input.find_head(self.ordered);
                }
                None => {
                    self.run.end_input();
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
