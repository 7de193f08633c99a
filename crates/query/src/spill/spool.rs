//! Results that are all written before any is read: in memory while they fit, and otherwise on disk.

use stipple_document::{Doc, Docs, Result};

use super::file::{RunReader, RunWriter};
use super::{Budget, Claim};
use crate::{Batch, long};

pub struct SpoolWriter {
    held: Vec<u8>,
    claim: Claim,
    file: Option<RunWriter>,
    bytes: usize,
}

pub struct Spool {
    held: Vec<u8>,
    consumed_bytes: usize,
    claim: Claim,
    file: Option<RunReader>,
    bytes: usize,
}

impl SpoolWriter {
    pub fn new(budget: &Budget) -> SpoolWriter {
        SpoolWriter { held: Vec::new(), claim: budget.claim(), file: None, bytes: 0 }
    }

    pub fn push(&mut self, doc: Doc) -> Result<()> {
        self.bytes += doc.as_bytes().len();
        if let Some(file) = &mut self.file {
            return file.push(&[], doc);
        }
        self.held.extend_from_slice(doc.as_bytes());
        if !self.claim.fits(self.bytes) {
            let file = self.file.insert(RunWriter::new(self.claim.budget())?);
            Docs::trusted(&std::mem::take(&mut self.held)).try_for_each(|doc| file.push(&[], doc))?;
            self.claim.release();
        }
        Ok(())
    }

    pub fn held_bytes(&self) -> usize {
        self.held.len()
    }

    pub fn finish(self) -> Result<Spool> {
        let SpoolWriter { held, claim, file, bytes } = self;
        let file = file.map(|mut file| file.end_run()).transpose()?.map(RunReader::new);
        Ok(Spool { held, consumed_bytes: 0, claim, file, bytes })
    }
}

impl Spool {
    /// The size of all the documents, read or not.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Roughly the memory that is kept between batches.
    pub fn held_bytes(&self) -> usize {
        self.held.len() + self.file.as_ref().map_or(0, RunReader::held_bytes)
    }

    /// A batch ends with the document that reaches `bytes_max`.
    pub fn next_batch(&mut self, documents_max: usize, bytes_max: usize) -> Result<Batch> {
        let mut batch = Batch::default();
        let has_room = |batch: &Batch| batch.count < documents_max && batch.bytes.len() < bytes_max.max(1);
        if let Some(file) = &mut self.file {
            long(self.claim.budget().workers(), || {
                while has_room(&batch)
                    && let Some((_, doc)) = file.next()?
                {
                    batch.push(doc);
                }
                Ok(())
            })?;
        } else {
            let mut documents = Docs::trusted(&self.held[self.consumed_bytes..]);
            while has_room(&batch)
                && let Some(doc) = documents.next()
            {
                batch.push(doc);
            }
        }
        self.consumed_bytes += batch.bytes.len();
        batch.done = self.consumed_bytes == self.bytes;
        Ok(batch)
    }
}
