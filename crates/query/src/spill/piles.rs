//! Documents that are dealt onto many piles, and then read a pile at a time. All the piles share one file.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};
use stipple_document::{Doc, Docs, Result};

use super::file::{RunReader, RunWriter};
use super::{Budget, Claim};

/// If it may use the disk, it holds only this part of its budget, since a stage has several.
const BUDGET_SHARES: usize = 4;

pub struct Piles {
    /// Each with its latest documents, which are not written yet.
    piles: Vec<(Pile, Vec<u8>)>,
    held_bytes: usize,
    held_bytes_max: usize,
    claim: Claim,
    file: Option<RunWriter>,
}

/// What is left to read of a pile. A clone reads it again.
#[derive(Clone, Default)]
pub struct Pile {
    runs: VecDeque<RunReader>,
    held: Bytes,
    unread_bytes: usize,
}

impl Piles {
    pub fn new(count: usize, budget: &Budget) -> Piles {
        let share_bytes = budget.workers().memory().stage_bytes_max() / BUDGET_SHARES;
        let held_bytes_max = if budget.allows_disk() { share_bytes } else { usize::MAX };
        Piles {
            piles: vec![Default::default(); count],
            held_bytes: 0,
            held_bytes_max,
            claim: budget.claim(),
            file: None,
        }
    }

    pub fn push(&mut self, pile: usize, doc: Doc) -> Result<()> {
        let (pile, held) = &mut self.piles[pile];
        held.extend_from_slice(doc.as_bytes());
        pile.unread_bytes += doc.as_bytes().len();
        self.held_bytes += doc.as_bytes().len();
        if self.held_bytes <= self.held_bytes_max && self.claim.fits(self.held_bytes) { Ok(()) } else { self.spill() }
    }

    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(RunWriter::new(self.claim.budget())?),
        };
        for (pile, held) in self.piles.iter_mut().filter(|(_, held)| !held.is_empty()) {
            Docs::trusted(&std::mem::take(held)).try_for_each(|doc| file.push(&[], doc))?;
            pile.runs.push_back(RunReader::new(file.end_run()?));
        }
        self.held_bytes = 0;
        self.claim.release();
        Ok(())
    }

    /// Leaves an empty pile in its place.
    pub fn take(&mut self, pile: usize) -> Pile {
        let (pile, held) = std::mem::take(&mut self.piles[pile]);
        self.held_bytes -= held.len();
        Pile { held: held.into(), ..pile }
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }
}

impl Pile {
    pub fn is_empty(&self) -> bool {
        self.unread_bytes == 0
    }

    /// The next documents, up to the one that reaches `bytes_max`. Nothing at the end.
    pub fn next_batch(&mut self, bytes_max: usize) -> Result<Option<Vec<u8>>> {
        let mut batch = Vec::with_capacity(self.unread_bytes.min(bytes_max + bytes_max / 8));
        while batch.len() < bytes_max.max(1).min(self.unread_bytes) {
            match self.runs.front_mut().map(RunReader::next).transpose()? {
                Some(Some((_, doc))) => batch.extend_from_slice(doc.as_bytes()),
                Some(None) => _ = self.runs.pop_front(),
                None => {
                    let doc = Docs::trusted(&self.held).next().expect("what is unread is held").as_bytes();
                    batch.extend_from_slice(doc);
                    self.held.advance(doc.len());
                }
            }
        }
        self.unread_bytes -= batch.len();
        Ok(Some(batch).filter(|batch| !batch.is_empty()))
    }
}
