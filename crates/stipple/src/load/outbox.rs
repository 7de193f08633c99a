//! The batches of one group of files on their way to the server, within a bound that all groups share.

use std::sync::Arc;

use anyhow::Result;
use bson::Document;
use futures_util::stream;
use stipple_client::{Collection, ColumnBatch, Loaded};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::Report;

pub struct Outbox {
    collection: Collection,
    /// A permit for each batch in flight.
    room: Arc<Semaphore>,
    report: Arc<Report>,
    sends: JoinSet<stipple_client::Result<Loaded>>,
    loaded: Loaded,
}

impl Outbox {
    pub fn new(collection: Collection, room: Arc<Semaphore>, report: Arc<Report>) -> Self {
        Self { collection, room, report, sends: JoinSet::new(), loaded: Loaded::default() }
    }

    /// Returns once the batch is on its way. If `own_rows` is given and matches as many rows, it is not sent at all.
    pub async fn send(&mut self, batch: ColumnBatch, own_rows: Option<Document>) -> Result<()> {
        let permit = self.room.clone().acquire_owned().await?;
        while let Some(sent) = self.sends.try_join_next() {
            self.loaded += sent??;
        }
        let (collection, report, rows) = (self.collection.clone(), self.report.clone(), batch.rows() as u64);
        self.sends.spawn(async move {
            let loaded = match own_rows {
                Some(filter) if collection.count(&filter).await? >= rows => Loaded { inserted: 0, present: rows },
                _ => collection.load(stream::iter([batch]), drop).await?,
            };
            report.advance(rows);
            drop(permit);
            Ok(loaded)
        });
        Ok(())
    }

    /// Waits until every batch is durable, and says what became of their rows since the last call.
    pub async fn drain(&mut self) -> Result<Loaded> {
        while let Some(sent) = self.sends.join_next().await {
            self.loaded += sent??;
        }
        Ok(std::mem::take(&mut self.loaded))
    }
}
