//! Sorted runs, and their merge. Of documents with equal keys, those of an earlier run come first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use stipple_document::{Doc, Key, Result};

use super::Budget;
use super::file::{Run, RunReader, RunWriter};
use crate::long;

/// Each run that is being merged holds a frame in memory.
const MERGED_RUNS_MAX: usize = 32;

#[derive(Default)]
pub(super) struct Runs {
    writer: Option<RunWriter>,
    runs: Vec<Run>,
}

pub(super) struct Merge {
    readers: Vec<RunReader>,
    /// The key of each reader's latest record, and the reader's position.
    order: BinaryHeap<Reverse<(Key, usize)>>,
}

impl Runs {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Adds a run, which `fill` must write in order of key.
    pub fn write(&mut self, budget: &Budget, fill: impl FnOnce(&mut RunWriter) -> Result<()>) -> Result<()> {
        long(budget.workers(), || {
            let writer = match &mut self.writer {
                Some(writer) => writer,
                none => none.insert(RunWriter::new(budget)?),
            };
            fill(writer)?;
            self.runs.push(writer.end_run()?);
            Ok(())
        })
    }

    pub fn append(&mut self, later: Runs) {
        self.runs.extend(later.runs);
    }

    /// Takes the runs. If there are too many to read at once, they are first merged into fewer.
    pub fn merge(&mut self, budget: &Budget) -> Result<Merge> {
        long(budget.workers(), || {
            while self.runs.len() > MERGED_RUNS_MAX {
                let mut runs = std::mem::take(self).runs.into_iter();
                while runs.len() > 0 {
                    let mut merge = Merge::new(runs.by_ref().take(MERGED_RUNS_MAX))?;
                    self.write(budget, |writer| {
                        while let Some((key, doc)) = merge.first() {
                            writer.push(key, doc)?;
                            merge.advance()?;
                        }
                        Ok(())
                    })?;
                }
            }
            Merge::new(std::mem::take(self).runs.into_iter())
        })
    }
}

impl Merge {
    fn new(runs: impl Iterator<Item = Run>) -> Result<Merge> {
        let mut merge = Merge { readers: runs.map(RunReader::new).collect(), order: BinaryHeap::new() };
        for (position, reader) in merge.readers.iter_mut().enumerate() {
            merge.order.extend(reader.next()?.map(|(key, _)| Reverse((Key::from_bytes(key), position))));
        }
        Ok(merge)
    }

    pub fn held_bytes(&self) -> usize {
        self.readers.iter().map(RunReader::held_bytes).sum()
    }

    /// The least key that is left, and its document.
    #[inline]
    pub fn first(&self) -> Option<(&[u8], Doc<'_>)> {
        self.order.peek().map(|Reverse((_, position))| self.readers[*position].latest())
    }

    /// Drops the first document.
    pub fn advance(&mut self) -> Result<()> {
        let Some(mut first) = self.order.peek_mut() else { return Ok(()) };
        match self.readers[first.0.1].next()? {
            Some((key, _)) => first.0.0 = Key::from_bytes(key),
            None => _ = PeekMut::pop(first),
        }
        Ok(())
    }
}
