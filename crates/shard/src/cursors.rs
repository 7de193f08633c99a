//! Open cursors. Each holds its own view of the table, so it outlives migrations and this replica's leadership.
//!
//! A cursor keeps its latest batch, so that a GetMore that is sent twice neither skips nor repeats documents.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use stipple_document::{Docs, bail};
use stipple_proto::{CursorBatch, GetMoreRequest};
use stipple_query::ShardCursor;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::Shard;
use crate::error::Result;

const CURSORS_MAX: usize = 10_000;
const CURSOR_IDLE_MAX: Duration = Duration::from_secs(600);
/// A batch can pass this by one document.
const BATCH_BYTES_MAX: usize = 16 << 20;
/// Bounds on the last batches of finished cursors, which are kept in case the answer was lost.
const FINISHED_BYTES_MAX: usize = 32 << 20;
const FINISHED_IDLE_MAX: Duration = Duration::from_secs(10);

#[allow(clippy::large_enum_variant, reason = "a box would cost every read an allocation")]
pub enum Source {
    Query(ShardCursor),
    /// Documents end to end.
    Documents(Bytes),
}

#[derive(Default)]
pub struct Cursors {
    open: BTreeMap<u64, Slot>,
    /// Oldest first.
    finished: VecDeque<Finished>,
    finished_bytes: usize,
}

struct Slot {
    used: Instant,
    cursor: Arc<Mutex<Cursor>>,
}

struct Finished {
    id: u64,
    at: Instant,
    sequence: u64,
    batch: CursorBatch,
}

struct Cursor {
    /// `None` once it has ended or failed.
    source: Option<Source>,
    sequence: u64,
    latest: CursorBatch,
}

impl Source {
    /// Returns the next batch, with the cursor's id if more remains.
    fn next(&mut self, id: impl FnOnce() -> u64, documents_max: u32, bytes_max: u32) -> Result<CursorBatch> {
        let bound = |given: u32, most: usize| if given == 0 { most } else { most.min(given as usize) };
        let (documents_max, bytes_max) = (bound(documents_max, u32::MAX as usize), bound(bytes_max, BATCH_BYTES_MAX));
        let (documents, count, done) = match self {
            Source::Query(cursor) => {
                let batch = cursor.next_batch(documents_max, bytes_max)?;
                (batch.bytes.into(), batch.count, batch.done)
            }
            Source::Documents(rest) => {
                let (mut documents, mut count) = (Docs::trusted(rest), 0);
                while count < documents_max && rest.len() - documents.rest().len() < bytes_max {
                    let Some(_) = documents.next() else { break };
                    count += 1;
                }
                let taken_bytes = rest.len() - documents.rest().len();
                (rest.split_to(taken_bytes), count, rest.is_empty())
            }
        };
        Ok(CursorBatch { documents, count: count as u32, cursor: if done { 0 } else { id() }, node: 0 })
    }
}

impl Cursors {
    pub fn expire(&mut self) {
        self.open.retain(|_, slot| slot.used.elapsed() < CURSOR_IDLE_MAX);
        self.trim_finished();
    }

    fn trim_finished(&mut self) {
        while let Some(oldest) = self.finished.front()
            && (self.finished_bytes > FINISHED_BYTES_MAX
                || self.finished.len() > CURSORS_MAX
                || oldest.at.elapsed() > FINISHED_IDLE_MAX)
        {
            self.finished_bytes -= oldest.batch.documents.len();
            self.finished.pop_front();
        }
    }
}

impl Shard {
    pub(crate) fn first_batch(
        &self,
        mut source: Source,
        documents_max: u32,
        bytes_max: u32,
        single_batch: bool,
    ) -> Result<CursorBatch> {
        // Ids are random, so that one from before a restart finds nothing.
        let id = || if single_batch { 0 } else { self.host.random() | 1 };
        let batch = CursorBatch { node: self.network.node(), ..source.next(id, documents_max, bytes_max)? };
        if batch.cursor != 0 {
            let mut cursors = self.cursors.lock();
            if cursors.open.len() >= CURSORS_MAX {
                bail!(ExceededMemoryLimit, "a shard holds at most {CURSORS_MAX} open cursors");
            }
            let cursor = Cursor { source: Some(source), sequence: 0, latest: CursorBatch::default() };
            cursors.open.insert(batch.cursor, Slot { used: Instant::now(), cursor: Arc::new(Mutex::new(cursor)) });
        }
        Ok(batch)
    }

    pub(crate) async fn get_more(&self, request: GetMoreRequest) -> Result<CursorBatch> {
        let GetMoreRequest { cursor: id, sequence, documents_max, bytes_max } = request;
        let shared = {
            let cursors = &mut *self.cursors.lock();
            let Some(slot) = cursors.open.get_mut(&id) else {
                return match cursors.finished.iter().find(|last| last.id == id && last.sequence == sequence) {
                    Some(last) => Ok(last.batch.clone()),
                    None => bail!(CursorNotFound, "cursor {id} was not found on its shard"),
                };
            };
            slot.used = Instant::now();
            slot.cursor.clone()
        };
        let mut cursor = shared.lock().await;
        if sequence == cursor.sequence && sequence > 0 {
            return Ok(cursor.latest.clone());
        }
        let is_next = sequence == cursor.sequence + 1;
        // A source that fails may have lost documents, so it is put back only on success.
        let Some(mut source) = cursor.source.take_if(|_| is_next) else {
            bail!(CursorNotFound, "cursor {id} has no batch number {sequence}");
        };
        let batch = source.next(|| id, documents_max, bytes_max).inspect_err(|_| self.kill_cursor(id))?;
        let batch = CursorBatch { node: self.network.node(), ..batch };
        *cursor = Cursor { source: (batch.cursor != 0).then_some(source), sequence, latest: batch.clone() };
        if batch.cursor == 0 {
            let mut cursors = self.cursors.lock();
            cursors.open.remove(&id);
            cursors.finished_bytes += batch.documents.len();
            cursors.finished.push_back(Finished { id, at: Instant::now(), sequence, batch: batch.clone() });
            cursors.trim_finished();
        }
        Ok(batch)
    }

    pub(crate) fn kill_cursor(&self, id: u64) {
        // Freeing a view can be slow, so it outlives the lock.
        let _closed = self.cursors.lock().open.remove(&id);
    }
}
