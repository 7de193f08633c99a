//! Keeps the checkpoints of a leader in step with inserts of large documents, which the log can take far faster than
//! its usual checkpoints follow. Until one has written them, their blob files are in memory.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use stipple_proto::WriteRequest;
use stipple_store::BLOB_ROW_BYTES_MIN;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::Shard;
use crate::error::Result;

/// With this much unwritten in its table, a large batch asks for a checkpoint.
const DUE_BYTES: u64 = 24 << 20;
/// With more than this, an insert waits for one.
const UNWRITTEN_BYTES_MAX: u64 = 96 << 20;
/// The blob files of smaller batches are better packed before they are written.
const LARGE_BATCH_BYTES_MIN: usize = 4 << 20;
const RECHECK_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct BlobPace {
    due: Notify,
    written: Notify,
}

impl Shard {
    pub(crate) async fn write_blob_files(self: Arc<Self>) {
        loop {
            self.blob_pace.due.notified().await;
            _ = self.checkpoint().await;
            self.blob_pace.written.notify_waiters();
        }
    }

    /// Whether the insert should first [`Shard::await_blob_files`].
    #[inline]
    pub(crate) fn is_ahead_of_checkpoints(&self, request: &WriteRequest) -> bool {
        // Once a checkpoint has found the disk full, inserts are refused.
        request.documents.len() as u64 >= BLOB_ROW_BYTES_MIN
            && self.unwritten_blob_bytes(request) > UNWRITTEN_BYTES_MAX
            && !self.machine.owes_checkpoint()
    }

    pub(crate) async fn await_blob_files(&self, request: &WriteRequest) -> Result<()> {
        loop {
            let written = pin!(self.blob_pace.written.notified());
            if !self.is_ahead_of_checkpoints(request) {
                return Ok(());
            }
            self.group.leadership()?;
            self.blob_pace.due.notify_one();
            _ = timeout(RECHECK_PAUSE, written).await;
        }
    }

    /// For an insert that has been applied.
    #[inline]
    pub(crate) fn note_blob_files(&self, request: &WriteRequest) {
        if request.documents.len() >= LARGE_BATCH_BYTES_MIN && self.unwritten_blob_bytes(request) >= DUE_BYTES {
            self.blob_pace.due.notify_one();
        }
    }

    fn unwritten_blob_bytes(&self, request: &WriteRequest) -> u64 {
        self.machine.store.table(request.collection).map_or(0, |table| table.unwritten_blob_bytes())
    }
}
