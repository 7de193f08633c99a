//! A sort of any size. When only the first few documents are wanted, it holds at most twice that many.

use stipple_document::{Doc, DocBuf, Key, Result};

use super::runs::{Merge, Runs};
use super::{Budget, Claim};
use crate::pace::{long_if, sort_by};
use crate::pipeline::BRIEF_STEPS_MAX;

type Entry = (Key, DocBuf);

pub struct Sorter {
    entries: Vec<Entry>,
    wanted: usize,
    /// Enough documents are known to come before any with this key or a greater one.
    cutoff: Option<Key>,
    held_bytes: usize,
    claim: Claim,
    runs: Runs,
    phase: Phase,
}

enum Phase {
    Adding,
    /// The entries are in reverse order.
    Sorted,
    Merging(Merge),
}

fn entry_bytes((key, doc): &Entry) -> usize {
    size_of::<Entry>() + key.len() + doc.as_bytes().len()
}

impl Sorter {
    /// It may give more than `wanted` documents, but only that many are sure to be the right ones.
    pub fn new(budget: &Budget, wanted: Option<usize>) -> Sorter {
        Sorter {
            entries: Vec::new(),
            wanted: wanted.unwrap_or(usize::MAX),
            cutoff: None,
            held_bytes: 0,
            claim: budget.claim(),
            runs: Runs::default(),
            phase: Phase::Adding,
        }
    }

    pub fn add(&mut self, key: Key, doc: Doc) -> Result<()> {
        if self.cutoff.as_ref().is_some_and(|cutoff| key >= *cutoff) {
            return Ok(());
        }
        let entry = (key, doc.to_buf());
        self.held_bytes += entry_bytes(&entry);
        self.entries.push(entry);
        if self.entries.len() / 2 >= self.wanted {
            self.trim();
        }
        if self.claim.fits(self.held_bytes) {
            return Ok(());
        }
        // A trim may free so little that the next document needs another, so it is only the last resort.
        if !self.claim.budget().allows_disk() {
            self.trim();
            return if self.claim.fits(self.held_bytes) { Ok(()) } else { self.claim.budget().check_disk() };
        }
        self.spill()
    }

    fn trim(&mut self) {
        if self.entries.len() > self.wanted {
            let (_, (cutoff, _), _) =
                self.entries.select_nth_unstable_by(self.wanted, |left, right| left.0.cmp(&right.0));
            self.cutoff = Some(cutoff.clone());
            self.held_bytes -= self.entries.drain(self.wanted..).map(|entry| entry_bytes(&entry)).sum::<usize>();
        }
    }

    fn spill(&mut self) -> Result<()> {
        self.trim();
        let mut entries = std::mem::take(&mut self.entries);
        self.runs.write(self.claim.budget(), |run| {
            sort_by(&mut entries, &|left, right| left.0.cmp(&right.0))?;
            entries.into_iter().try_for_each(|(key, doc)| run.push(&key, doc.as_doc()))
        })?;
        self.held_bytes = 0;
        self.claim.release();
        Ok(())
    }

    /// The next document in order. None may be added after the first call.
    pub fn pop(&mut self) -> Result<Option<Entry>> {
        if let Phase::Adding = self.phase {
            self.phase = self.finish()?;
        }
        match &mut self.phase {
            Phase::Merging(merge) => merge.pop(),
            _ => Ok(self.entries.pop()),
        }
    }

    fn finish(&mut self) -> Result<Phase> {
        if !self.runs.is_empty() {
            self.spill()?;
            return self.runs.merge(self.claim.budget()).map(Phase::Merging);
        }
        self.trim();
        long_if(self.entries.len() > BRIEF_STEPS_MAX, self.claim.budget().workers(), || {
            sort_by(&mut self.entries, &|left, right| right.0.cmp(&left.0))
        })?;
        Ok(Phase::Sorted)
    }

    pub(crate) fn held_bytes(&self) -> usize {
        match &self.phase {
            Phase::Merging(merge) => merge.held_bytes(),
            _ => self.held_bytes,
        }
    }

    pub fn is_empty(&self) -> bool {
        match &self.phase {
            Phase::Merging(merge) => merge.next_key().is_none(),
            _ => self.entries.is_empty() && self.runs.is_empty(),
        }
    }
}
