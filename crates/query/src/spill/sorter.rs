//! A sort of any size. When only the first few documents are wanted, it holds at most twice that many.
//! Documents with equal keys keep their order.

use std::cmp::Ordering;

use stipple_document::{Doc, DocBuf, Key, Result};

use super::file::{read_record, write_record};
use super::runs::{Merge, Runs};
use super::{Budget, Claim};
use crate::pace::{long_if, sort_by};
use crate::pipeline::BRIEF_STEPS_MAX;
use crate::warm::{BATCH_ITEMS, warm};

pub struct Sorter {
    /// Keys with their documents, end to end.
    records: Vec<u8>,
    entries: Vec<Entry>,
    wanted: usize,
    /// Enough documents are known to come before any with this key or a greater one.
    cutoff: Option<Key>,
    claim: Claim,
    runs: Runs,
    phase: Phase,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The start of the key, which settles most comparisons without a visit to the record.
    prefix: [u64; 2],
    start: usize,
}

enum Phase {
    Adding,
    /// The entries are in reverse order.
    Sorted,
    Merging(Merge),
}

impl Entry {
    #[inline]
    fn record(self, records: &[u8]) -> (&[u8], Doc<'_>) {
        read_record(&records[self.start..])
    }

    #[inline]
    fn compare(self, other: Entry, records: &[u8]) -> Ordering {
        let prefix = |entry: Entry| u128::from(entry.prefix[0]) << 64 | u128::from(entry.prefix[1]);
        let by_key = || self.record(records).0.cmp(other.record(records).0);
        prefix(self).cmp(&prefix(other)).then_with(by_key).then(self.start.cmp(&other.start))
    }
}

/// Most records reach into a second line of the cache.
fn warm_records(entries: &[Entry], records: &[u8]) {
    let starts = entries.iter().map(|entry| entry.start);
    warm(starts.map(|start| usize::from(records[start] ^ records[(start + 63).min(records.len() - 1)])));
}

impl Sorter {
    /// It may give more than `wanted` documents, but only that many are sure to be the right ones.
    pub fn new(budget: &Budget, wanted: Option<usize>) -> Sorter {
        Sorter {
            records: Vec::new(),
            entries: Vec::new(),
            wanted: wanted.unwrap_or(usize::MAX),
            cutoff: None,
            claim: budget.claim(),
            runs: Runs::default(),
            phase: Phase::Adding,
        }
    }

    pub fn add(&mut self, key: Key, doc: Doc) -> Result<()> {
        if self.cutoff.as_ref().is_some_and(|cutoff| key >= *cutoff) {
            return Ok(());
        }
        let mut prefix = [[0; 8]; 2];
        let shared = key.len().min(size_of_val(&prefix));
        prefix.as_flattened_mut()[..shared].copy_from_slice(&key[..shared]);
        self.entries.push(Entry { prefix: prefix.map(u64::from_be_bytes), start: self.records.len() });
        write_record(&key, doc, &mut self.records);
        if self.entries.len() / 2 >= self.wanted {
            self.trim();
        }
        if self.claim.fits(self.held_bytes()) {
            return Ok(());
        }
        // A trim may free so little that the next document needs another, so it is only the last resort.
        if !self.claim.budget().allows_disk() {
            self.trim();
            return if self.claim.fits(self.held_bytes()) { Ok(()) } else { self.claim.budget().check_disk() };
        }
        self.spill()
    }

    fn trim(&mut self) {
        if self.entries.len() > self.wanted {
            let all = std::mem::take(&mut self.records);
            let (kept, cutoff, _) = self.entries.select_nth_unstable_by(self.wanted, |a, b| a.compare(*b, &all));
            self.cutoff = Some(Key::from_bytes(cutoff.record(&all).0));
            kept.sort_unstable_by_key(|entry| entry.start);
            for entry in kept {
                let (key, doc) = entry.record(&all);
                entry.start = self.records.len();
                write_record(key, doc, &mut self.records);
            }
            self.entries.truncate(self.wanted);
        }
    }

    fn spill(&mut self) -> Result<()> {
        self.trim();
        let (mut entries, records) = (std::mem::take(&mut self.entries), std::mem::take(&mut self.records));
        self.runs.write(self.claim.budget(), |run| {
            sort_by(&mut entries, &|left, right| left.compare(*right, &records))?;
            entries.chunks(BATCH_ITEMS).try_for_each(|batch| {
                warm_records(batch, &records);
                batch.iter().map(|entry| entry.record(&records)).try_for_each(|(key, doc)| run.push(key, doc))
            })
        })?;
        self.claim.release();
        Ok(())
    }

    /// The next document in order. None may be added after the first call.
    pub fn pop(&mut self) -> Result<Option<(Key, DocBuf)>> {
        if let Phase::Adding = self.phase {
            self.phase = self.finish()?;
        }
        let owned = |(key, doc): (&[u8], Doc)| (Key::from_bytes(key), doc.to_buf());
        match &mut self.phase {
            Phase::Merging(merge) => {
                let first = merge.first().map(owned);
                merge.advance().map(|()| first)
            }
            _ => {
                if let ([], [.., batch]) = self.entries.as_rchunks::<BATCH_ITEMS>() {
                    warm_records(batch, &self.records);
                }
                Ok(self.entries.pop().map(|entry| owned(entry.record(&self.records))))
            }
        }
    }

    fn finish(&mut self) -> Result<Phase> {
        if !self.runs.is_empty() {
            self.spill()?;
            return self.runs.merge(self.claim.budget()).map(Phase::Merging);
        }
        self.trim();
        long_if(self.entries.len() > BRIEF_STEPS_MAX, self.claim.budget().workers(), || {
            sort_by(&mut self.entries, &|left, right| right.compare(*left, &self.records))
        })?;
        Ok(Phase::Sorted)
    }

    #[inline]
    pub(crate) fn held_bytes(&self) -> usize {
        match &self.phase {
            Phase::Merging(merge) => merge.held_bytes(),
            _ => self.records.len() + size_of_val(&self.entries[..]),
        }
    }

    pub fn is_empty(&self) -> bool {
        match &self.phase {
            Phase::Merging(merge) => merge.first().is_none(),
            _ => self.entries.is_empty() && self.runs.is_empty(),
        }
    }
}
