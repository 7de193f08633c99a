//! A `$facet` that comes first, as the shards run it: each facet is a query of its own on the one pinned table, and so
//! has the indexes and the kernels.
//!
//! The facets' partial results go out in turn, each document marked with its facet's number. Their keys start with
//! that number too, so an ordinary merge gives the router every facet's documents together, and in their order.

use std::sync::Arc;

use stipple_document::{Doc, Docs, Result, Writer};
use stipple_host::Host;
use stipple_store::Table;

use super::{Batch, Plan, ShardCursor, held_key};

pub(super) struct Branches {
    table: Arc<Table>,
    host: Host,
    /// The number of the facet at hand, and its cursor once that is open.
    number: usize,
    cursor: Option<ShardCursor>,
}

impl Branches {
    pub fn new(table: Arc<Table>, host: &Host) -> Branches {
        Branches { table, host: host.clone(), number: 0, cursor: None }
    }

    /// Adds one batch of the facet at hand, and says whether that was the last of the last.
    pub fn fill(&mut self, plan: &Plan, out: &mut Batch, room: (usize, usize), sends_keys: bool) -> Result<bool> {
        let facet = &plan.branches[self.number];
        let cursor = match &mut self.cursor {
            Some(cursor) => cursor,
            unopened => unopened.insert(facet.open_hinted(self.table.clone(), plan.hint.as_ref(), true, &self.host)?),
        };
        let batch = cursor.next_batch(room.0, room.1)?;
        let (mut documents, mut key) = (Docs::trusted(&batch.bytes), (self.number as u32).to_be_bytes().to_vec());
        while let Some(mut doc) = documents.next() {
            if facet.0.ordered {
                key.truncate(size_of::<u32>());
                key.extend_from_slice(held_key(doc));
                doc = documents.next().expect("a document follows its key");
            }
            if sends_keys {
                out.push_key(&key);
            }
            let mut marked = Writer::after(std::mem::take(&mut out.bytes));
            marked.put("", self.number as i32).put("", doc);
            (out.bytes, out.count) = (marked.into_buffer(), out.count + 1);
        }
        if batch.done {
            (self.number, self.cursor) = (self.number + 1, None);
        }
        Ok(self.number == plan.branches.len())
    }

    pub fn held_bytes(&self) -> usize {
        self.cursor.as_ref().map_or(0, ShardCursor::held_bytes)
    }
}

/// The facet's number and the document, from one that [`Branches::fill`] wrote.
pub(super) fn unmarked(marked: Doc<'_>) -> (usize, Doc<'_>) {
    let mut values = marked.values();
    let parts = values.next().and_then(|number| Some((number.to_i64()? as usize, values.next()?.as_doc()?)));
    parts.expect("the document is marked")
}
