//! Sorted runs, and their merge. Of documents with equal keys, those of an earlier run come first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use stipple_document::{DocBuf, Key, Result};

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
    /// Each with its next document, if it has one.
    readers: Vec<(RunReader, Option<DocBuf>)>,
    /// The keys of those documents, and their readers' positions.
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
                        while let Some((key, doc)) = merge.pop()? {
                            writer.push(&key, doc.as_doc())?;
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
        let readers = runs.map(|run| (RunReader::new(run), None)).collect();
        let mut merge = Merge { readers, order: BinaryHeap::new() };
        (0..merge.readers.len()).try_for_each(|position| merge.advance(position))?;
        Ok(merge)
    }

    fn advance(&mut self, position: usize) -> Result<()> {
        let (reader, head) = &mut self.readers[position];
        if let Some((key, doc)) = reader.next()? {
            *head = Some(doc.to_buf());
            self.order.push(Reverse((Key::from_bytes(key), position)));
        }
        Ok(())
    }

    pub fn held_bytes(&self) -> usize {
        let head_bytes = |head: &Option<DocBuf>| head.as_ref().map_or(0, |doc| doc.as_bytes().len());
        self.readers.iter().map(|(reader, head)| reader.held_bytes() + head_bytes(head)).sum()
    }

    pub fn next_key(&self) -> Option<&Key> {
        self.order.peek().map(|Reverse((key, _))| key)
    }

    pub fn pop(&mut self) -> Result<Option<(Key, DocBuf)>> {
        let Some(Reverse((key, position))) = self.order.pop() else { return Ok(None) };
        let doc = self.readers[position].1.take().expect("a reader that is in the order has a document");
        self.advance(position)?;
        Ok(Some((key, doc)))
    }
}
