//! What became of a batch, and its form in a reply.

use bytes::Bytes;
use stipple_document::{Doc, Error, Writer};
use stipple_proto::{StatementOutcome, WriteResponse};

use crate::commands::number;

/// Errors past this point in a reply have only their index and code, so that a whole batch of them fits.
const ERROR_DETAIL_BYTES_MAX: usize = 1 << 20;

#[derive(Default)]
pub struct Report {
    /// Documents inserted, matched, upserted or deleted.
    pub count: u64,
    pub modified: u64,
    /// Duplicates that were not to count as errors.
    pub skipped: u64,
    /// The statement, and `{_id: ...}`.
    pub upserted: Vec<(u32, Bytes)>,
    pub errors: Vec<(u32, Error)>,
    /// The image that a findAndModify asked for.
    pub document: Bytes,
    last_applied: Option<u32>,
}

impl Report {
    pub(super) fn fail(&mut self, id: u32, error: Error) {
        self.errors.push((id, error));
    }

    pub(super) fn record_inserts(&mut self, ids: &[u32], answer: &WriteResponse) {
        self.count += u64::from(answer.inserted);
        self.skipped += u64::from(answer.skipped);
        // Only ordered batches look at this, and there the documents that did not fail come first.
        let passed = &ids[..(answer.inserted + answer.skipped) as usize];
        self.last_applied = self.last_applied.max(passed.last().copied().filter(|_| answer.inserted > 0));
    }

    pub(super) fn record(&mut self, outcome: StatementOutcome) {
        self.count += outcome.matched;
        self.modified += outcome.modified;
        self.document = outcome.document;
        if !outcome.upserted.is_empty() {
            self.count += 1;
            self.upserted.push((outcome.id, outcome.upserted));
        }
        match outcome.error {
            Some(error) => self.fail(outcome.id, Error::received(error.code, error.message, &error.details)),
            None => self.last_applied = self.last_applied.max(Some(outcome.id)),
        }
    }

    pub(super) fn first_error(&self) -> Option<u32> {
        self.errors.iter().map(|(id, _)| *id).min()
    }

    pub(super) fn finish(&mut self, ordered: bool) {
        self.errors.sort_by_key(|(id, _)| *id);
        self.upserted.sort_by_key(|(id, _)| *id);
        if ordered && let Some((id, error)) = self.errors.first_mut() {
            if self.last_applied > Some(*id) {
                error.message +=
                    "; a concurrent write caused this after later statements had been applied on other shards";
            }
            self.errors.truncate(1);
        }
    }

    pub fn write(&self, reply: &mut Writer) {
        reply.put("n", number(self.count));
        if !self.errors.is_empty() {
            reply.open_array("writeErrors");
            for (id, error) in &self.errors {
                let has_room = reply.written_bytes() < ERROR_DETAIL_BYTES_MAX;
                reply.push_doc().put("index", *id as i32).put("code", error.code.0);
                reply.put("errmsg", if has_room { &*error.message } else { "" });
                if let Some(details) = error.details.as_ref().filter(|_| has_room) {
                    reply.elements(details.as_doc().body());
                }
                reply.close();
            }
            reply.close();
        }
        if !self.upserted.is_empty() {
            reply.open_array("upserted");
            for (id, key) in &self.upserted {
                reply.push_doc().put("index", *id as i32).elements(Doc::trusted(key).body()).close();
            }
            reply.close();
        }
    }
}
