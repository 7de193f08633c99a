//! Open cursors. Each holds its own view of the table, so it outlives migrations and this replica's leadership.
//!
//! A cursor's latest batch is kept for a short while, so that a GetMore that is sent twice neither skips nor repeats
//! documents. If that batch has made way for others, the repeat fails.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use stipple_document::bail;
use stipple_proto::{CursorBatch, GetMoreRequest};
use stipple_query::{CURSOR_IDLE_MAX, ShardCursor, Spool};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::Shard;
use crate::error::Result;

const CURSORS_MAX: usize = 10_000;
/// A batch can pass this by one document.
const BATCH_BYTES_MAX: usize = 16 << 20;
/// Bounds on the batches that are kept in case the answer was lost.
const KEPT_BYTES_MAX: usize = 64 << 20;
const KEPT_IDLE_MAX: Duration = Duration::from_secs(60);

#[allow(clippy::large_enum_variant, reason = "a box would cost every read an allocation")]
pub enum Source {
    Query(ShardCursor),
    Spool(Spool),
}

#[derive(Default)]
pub struct Cursors {
    open: BTreeMap<u64, Slot>,
    held_bytes: usize,
    /// By cursor, with the time at which each was sent and its number.
    kept: BTreeMap<u64, (Instant, u64, CursorBatch)>,
    /// The times and cursors of `kept`, oldest first.
    kept_order: BTreeSet<(Instant, u64)>,
    kept_bytes: usize,
}

struct Slot {
    used: Instant,
    idle_max: Duration,
    held_bytes: usize,
    cursor: Arc<Mutex<Cursor>>,
}

struct Cursor {
    /// `None` once it has ended or failed.
    source: Option<Source>,
    sequence: u64,
}

impl Source {
    /// Returns the next batch, with the cursor's id if more remains.
    fn next(&mut self, id: impl FnOnce() -> u64, documents_max: u32, bytes_max: u32) -> Result<CursorBatch> {
        let bound = |given: u32, most: usize| if given == 0 { most } else { most.min(given as usize) };
        let (documents_max, bytes_max) = (bound(documents_max, u32::MAX as usize), bound(bytes_max, BATCH_BYTES_MAX));
        let batch = match self {
            Source::Query(cursor) => cursor.next_batch(documents_max, bytes_max)?,
            Source::Spool(spool) => spool.next_batch(documents_max, bytes_max)?,
        };
        let cursor = if batch.done { 0 } else { id() };
        Ok(CursorBatch { documents: batch.bytes.into(), cursor, ..CursorBatch::default() })
    }

    fn supply(&mut self, features: &[u8]) -> Result<()> {
        let Source::Query(cursor) = self else { bail!(InternalError, "only a query's cursor takes features") };
        Ok(cursor.supply(features)?)
    }

    fn held_bytes(&self) -> usize {
        match self {
            Source::Query(cursor) => cursor.held_bytes(),
            Source::Spool(spool) => spool.held_bytes(),
        }
    }
}

impl Cursors {
    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn set_idle_max(&mut self, id: u64, idle_max: Duration) {
        self.open.entry(id).and_modify(|slot| slot.idle_max = idle_max);
    }

    pub fn expire(&mut self) {
        // One that is making a batch is not idle, however long that takes.
        self.open.retain(|_, slot| slot.used.elapsed() < slot.idle_max || Arc::strong_count(&slot.cursor) > 1);
        self.held_bytes = self.open.values().map(|slot| slot.held_bytes).sum();
        self.trim_kept();
    }

    fn close(&mut self, id: u64) -> Option<Slot> {
        self.open.remove(&id).inspect(|slot| self.held_bytes -= slot.held_bytes)
    }

    fn keep(&mut self, id: u64, sequence: u64, batch: CursorBatch) {
        self.discard(id);
        let now = Instant::now();
        self.kept_bytes += batch.documents.len();
        self.kept.insert(id, (now, sequence, batch));
        self.kept_order.insert((now, id));
        self.trim_kept();
    }

    fn discard(&mut self, id: u64) {
        if let Some((sent, _, batch)) = self.kept.remove(&id) {
            self.kept_order.remove(&(sent, id));
            self.kept_bytes -= batch.documents.len();
        }
    }

    fn trim_kept(&mut self) {
        while let Some(&(sent, id)) = self.kept_order.first()
            && (self.kept_bytes > KEPT_BYTES_MAX || self.kept.len() > CURSORS_MAX || sent.elapsed() > KEPT_IDLE_MAX)
        {
            self.discard(id);
        }
    }

    fn repeat(&self, id: u64, sequence: u64) -> Result<CursorBatch> {
        match self.kept.get(&id) {
            Some((_, kept_sequence, batch)) if *kept_sequence == sequence => Ok(batch.clone()),
            _ => bail!(CursorNotFound, "cursor {id} was not found on its shard, or has no batch number {sequence}"),
        }
    }
}

impl Shard {
    pub(crate) fn first_batch(&self, mut source: Source, documents_max: u32, bytes_max: u32) -> Result<CursorBatch> {
        let batch = source.next(|| self.cursor_id(), documents_max, bytes_max)?;
        self.park(source, batch)
    }

    /// Ids are random, so that one from before a restart finds nothing.
    pub(crate) fn cursor_id(&self) -> u64 {
        self.host.random() | 1
    }

    /// Keeps the source as the cursor that its first batch names, if it names one.
    #[inline]
    pub(crate) fn park(&self, source: Source, batch: CursorBatch) -> Result<CursorBatch> {
        let batch = CursorBatch { node: self.network.node(), ..batch };
        if batch.cursor != 0 {
            let (held_bytes, bytes_max) = (source.held_bytes(), self.limits.cursors_bytes_max);
            let mut cursors = self.cursors.lock();
            if cursors.open.len() >= CURSORS_MAX {
                bail!(ExceededMemoryLimit, "a shard holds at most {CURSORS_MAX} open cursors");
            } else if cursors.held_bytes >= bytes_max {
                bail!(ExceededMemoryLimit, "a shard's open cursors hold at most {bytes_max} bytes; close some");
            }
            let cursor = Arc::new(Mutex::new(Cursor { source: Some(source), sequence: 0 }));
            cursors.held_bytes += held_bytes;
            cursors
                .open
                .insert(batch.cursor, Slot { idle_max: CURSOR_IDLE_MAX, used: Instant::now(), held_bytes, cursor });
        }
        Ok(batch)
    }

    pub(crate) async fn get_more(&self, request: GetMoreRequest) -> Result<CursorBatch> {
        let GetMoreRequest { cursor: id, sequence, bytes_max, features } = request;
        let shared = {
            let cursors = &mut *self.cursors.lock();
            let Some(slot) = cursors.open.get_mut(&id) else { return cursors.repeat(id, sequence) };
            slot.used = Instant::now();
            slot.cursor.clone()
        };
        let mut cursor = shared.lock().await;
        let is_next = sequence == cursor.sequence + 1;
        // A source that fails may have lost documents, so it is put back only on success.
        let Some(mut source) = cursor.source.take_if(|_| is_next) else {
            return self.cursors.lock().repeat(id, sequence);
        };
        let batch = match features {
            Some(features) => source.supply(&features).map(|()| CursorBatch { cursor: id, ..CursorBatch::default() }),
            None => source.next(|| id, 0, bytes_max),
        };
        let batch = CursorBatch { node: self.network.node(), ..batch.inspect_err(|_| self.kill_cursor(id))? };
        let held_bytes = source.held_bytes();
        *cursor = Cursor { source: (batch.cursor != 0).then_some(source), sequence };

        let cursors = &mut *self.cursors.lock();
        cursors.keep(id, sequence, batch.clone());
        if let Some(slot) = cursors.close(id).filter(|_| batch.cursor != 0) {
            cursors.held_bytes += held_bytes;
            cursors.open.insert(id, Slot { held_bytes, used: Instant::now(), ..slot });
        }
        Ok(batch)
    }

    pub(crate) fn kill_cursor(&self, id: u64) {
        let mut cursors = self.cursors.lock();
        cursors.discard(id);
        // Freeing a view can be slow, so it outlives the lock.
        let _closed = cursors.close(id);
        drop(cursors);
    }
}
