//! Bulk loads of column batches.
//!
//! Every row brings its own `_id`, and a row that is already there is counted and skipped. So a batch whose fate is
//! unknown is simply sent again, and a whole load can be repeated after any failure without doubling a row.

use std::ops::AddAssign;

use bson::RawDocumentBuf;
use futures_util::{Stream, StreamExt, TryStreamExt};
use serde::Deserialize;
use stipple_document::{Code, Doc, Writer};

use crate::resend::resend;
use crate::{Collection, ColumnBatch, Error, Result};

/// Enough to keep the server encoding one batch while it syncs another.
const BATCHES_IN_FLIGHT_MAX: usize = 4;
/// Room for the rest of a command, with what the driver adds, so that a batch is not copied to make more.
const OPTIONS_BYTES: usize = 1 << 10;

/// What became of the rows that were sent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Loaded {
    pub inserted: u64,
    /// Rows whose `_id` was there already, from an earlier load or from an attempt whose reply was lost.
    pub present: u64,
}

impl Loaded {
    pub fn rows(self) -> u64 {
        self.inserted + self.present
    }
}

impl AddAssign for Loaded {
    fn add_assign(&mut self, other: Self) {
        self.inserted += other.inserted;
        self.present += other.present;
    }
}

impl Collection {
    /// Inserts batches whose rows have an `_id`, several at a time, and calls `progress` as each becomes durable.
    ///
    /// [`Columns::batches`](crate::Columns::batches) makes them, and large ones load fastest. A row whose `_id` is
    /// there already is skipped, so a load that failed can be run again. A row that is refused for any other reason
    /// ends the load with that error; the other rows of its batch are inserted.
    pub async fn load(&self, batches: impl Stream<Item = ColumnBatch>, progress: impl FnMut(Loaded)) -> Result<Loaded> {
        self.try_load(batches.map(Ok), progress).await
    }

    pub(crate) async fn try_load(
        &self,
        batches: impl Stream<Item = Result<ColumnBatch>>,
        mut progress: impl FnMut(Loaded),
    ) -> Result<Loaded> {
        let sends = batches.map_ok(|batch| self.load_batch(batch)).try_buffer_unordered(BATCHES_IN_FLIGHT_MAX);
        let mut outcomes = std::pin::pin!(sends);
        let mut total = Loaded::default();
        while let Some(loaded) = outcomes.try_next().await? {
            total += loaded;
            progress(loaded);
        }
        Ok(total)
    }

    async fn load_batch(&self, batch: ColumnBatch) -> Result<Loaded> {
        if !batch.has_ids() {
            return Err(Error::NoId);
        }
        resend(|| {
            let mut command = Writer::new();
            command.reserve(batch.as_bytes().len() + OPTIONS_BYTES);
            command.put("insertColumns", self.driver.name()).put("ordered", false).put("skipDuplicates", true);
            command.elements(Doc::trusted(batch.as_bytes()).body());
            self.insert(RawDocumentBuf::from_bytes(command.into_buffer()).expect("the command is a document"))
        })
        .await
    }

    pub(crate) async fn insert(&self, command: RawDocumentBuf) -> Result<Loaded> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            n: u64,
            #[serde(default)]
            n_skipped: u64,
            #[serde(default)]
            write_errors: Vec<WriteError>,
        }
        #[derive(Deserialize)]
        struct WriteError {
            code: i32,
            #[serde(default)]
            errmsg: String,
        }
        let reply: Reply = bson::deserialize_from_document(self.database().run_raw_command(command).await?)?;
        let present = reply.n_skipped + reply.write_errors.len() as u64;
        match reply.write_errors.into_iter().find(|error| Code(error.code) != Code::DuplicateKey) {
            Some(error) => Err(Error::Refused { code: error.code, message: error.errmsg }),
            None => Ok(Loaded { inserted: reply.n, present }),
        }
    }
}
