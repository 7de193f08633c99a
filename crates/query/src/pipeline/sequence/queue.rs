//! Documents that wait for later ones, in their order. Those that do not fit in memory go to disk.

use std::collections::VecDeque;

use stipple_document::{Doc, DocBuf, Docs, Result};

use crate::spill::{Budget, Spool, SpoolWriter};

const FRONT_BYTES_MAX: usize = 1 << 20;

pub(super) struct Queue {
    front: VecDeque<DocBuf>,
    front_bytes: usize,
    middle: Option<Spool>,
    back: Option<SpoolWriter>,
    count: usize,
    budget: Budget,
}

impl Queue {
    pub fn new(budget: Budget) -> Queue {
        Queue { front: VecDeque::new(), front_bytes: 0, middle: None, back: None, count: 0, budget }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn push(&mut self, doc: Doc) -> Result<()> {
        self.count += 1;
        if self.front_bytes >= FRONT_BYTES_MAX || self.middle.is_some() || self.back.is_some() {
            return self.back.get_or_insert_with(|| SpoolWriter::new(&self.budget)).push(doc);
        }
        self.front_bytes += doc.as_bytes().len();
        self.front.push_back(doc.to_buf());
        Ok(())
    }

    pub fn pop(&mut self) -> Result<Option<DocBuf>> {
        if self.front.is_empty() {
            if self.middle.is_none() {
                self.middle = self.back.take().map(SpoolWriter::finish).transpose()?;
            }
            if let Some(middle) = &mut self.middle {
                let batch = middle.next_batch(usize::MAX, FRONT_BYTES_MAX)?;
                self.front.extend(Docs::trusted(&batch.bytes).map(Doc::to_buf));
                self.front_bytes = batch.bytes.len();
                self.middle.take_if(|_| batch.done);
            }
        }
        self.count = self.count.saturating_sub(1);
        Ok(self.front.pop_front().inspect(|doc| self.front_bytes -= doc.as_bytes().len()))
    }

    pub fn held_bytes(&self) -> usize {
        let back_bytes = self.back.as_ref().map_or(0, SpoolWriter::held_bytes);
        self.front_bytes + self.middle.as_ref().map_or(0, Spool::held_bytes) + back_bytes
    }
}
