//! Files in a GridFS bucket, as any driver keeps them: a record in `<bucket>.files`, and chunks in `<bucket>.chunks`.
//!
//! The record is written last and deleted first, so a file is seen whole or not at all. What an interruption leaves
//! behind is chunks without a record, which [`Bucket::sweep`] clears.

mod download;
mod upload;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bson::oid::ObjectId;
use bson::{Bson, DateTime, Document, doc};
use futures_util::future::ready;
use futures_util::{Stream, StreamExt, TryStreamExt};
use tokio::sync::{OnceCell, Semaphore};

use crate::resend::resend;
use crate::{Client, Collection, Error, Result};

/// The bucket that drivers use unless they are given another.
pub const BUCKET_DEFAULT: &str = "fs";

/// A handle on a bucket, which need not exist yet. The uploads of all its clones share one bound on memory.
#[derive(Clone, Debug)]
pub struct Bucket {
    records: Collection,
    chunks: Collection,
    indexed: Arc<OnceCell<()>>,
    /// A permit for each chunk on its way.
    room: Arc<Semaphore>,
}

/// One revision of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    record: Document,
}

impl File {
    pub fn id(&self) -> &Bson {
        self.record.get("_id").unwrap_or(&Bson::Null)
    }

    /// Empty if a driver gave it none.
    pub fn name(&self) -> &str {
        self.record.get_str("filename").unwrap_or_default()
    }

    pub fn length(&self) -> u64 {
        match self.record.get("length") {
            Some(&Bson::Int64(length)) => length.max(0) as u64,
            Some(&Bson::Int32(length)) => length.max(0) as u64,
            Some(&Bson::Double(length)) => length as u64,
            _ => 0,
        }
    }

    pub fn uploaded(&self) -> Option<DateTime> {
        self.record.get_datetime("uploadDate").ok().copied()
    }

    pub fn metadata(&self) -> Option<&Document> {
        self.record.get_document("metadata").ok()
    }
}

/// What [`Bucket::sweep`] has cleared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Swept {
    pub uploads: u64,
    pub chunks: u64,
}

impl Client {
    pub fn bucket(&self, database: &str, name: &str) -> Bucket {
        let [records, chunks] = ["files", "chunks"].map(|part| self.collection(database, &format!("{name}.{part}")));
        Bucket {
            records,
            chunks,
            indexed: Arc::default(),
            room: Arc::new(Semaphore::new(upload::CHUNKS_IN_FLIGHT_MAX)),
        }
    }
}

impl Bucket {
    /// Whether anything was ever put in it.
    pub async fn exists(&self) -> Result<bool> {
        Ok(self.records.exists().await? || self.chunks.exists().await?)
    }

    /// The latest revision of a name.
    pub async fn newest(&self, name: &str) -> Result<Option<File>> {
        self.first(doc! {"filename": name}).await
    }

    pub async fn with_id(&self, id: &Bson) -> Result<Option<File>> {
        self.first(doc! {"_id": {"$eq": id}}).await
    }

    async fn first(&self, filter: Document) -> Result<Option<File>> {
        let find = || self.records.driver.find_one(filter.clone()).sort(doc! {"uploadDate": -1, "_id": -1});
        Ok(resend(|| async { Ok(find().await?) }).await?.map(|record| File { record }))
    }

    /// Every revision of the names that start with `prefix`, by name and then oldest first.
    pub fn list(&self, prefix: &str) -> impl Stream<Item = Result<File>> + Send + use<> {
        let prefix = prefix.to_owned();
        let filter = if prefix.is_empty() {
            doc! {}
        } else {
            doc! {"filename": {"$gte": &prefix}}
        };
        self.matching(filter).try_take_while(move |file| ready(Ok(file.name().starts_with(&prefix))))
    }

    /// Every revision of these names, by name and then oldest first.
    pub async fn revisions(&self, names: &[&str]) -> Result<Vec<File>> {
        self.matching(doc! {"filename": {"$in": names.to_vec()}}).try_collect().await
    }

    fn matching(&self, filter: Document) -> impl Stream<Item = Result<File>> + Send + use<> {
        let stages = vec![doc! {"$match": filter}, doc! {"$sort": {"filename": 1, "uploadDate": 1, "_id": 1}}];
        self.records.aggregate(stages).map_ok(|record| File { record })
    }

    pub async fn remove(&self, file: &File) -> Result<()> {
        self.records.delete_all(doc! {"_id": {"$eq": file.id()}}).await?;
        self.chunks.delete_all(doc! {"files_id": {"$eq": file.id()}}).await.map(drop)
    }

    /// Deletes the chunks of the files that have no record, and that have gained no chunk for as long as `idle`. A
    /// chunk's age is that of its `_id`, so one with any other than an ObjectId is never old.
    ///
    /// It must not run during a restore, which can bring old chunks before their records.
    pub async fn sweep(&self, idle: Duration) -> Result<Swept> {
        if !self.records.exists().await? {
            let records = self.records.namespace();
            return Err(Error::Damaged(format!("there is no collection {records}, so every chunk would be deleted")));
        }
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(idle).as_secs();
        let old = doc! {"$lt": ObjectId::from_parts(seconds as u32, [0; 5], [0; 3])};
        let records = self.records.driver.name();
        let unrecorded = self.chunks.aggregate(vec![
            doc! {"$match": {"_id": &old, "files_id": {"$exists": true}}},
            doc! {"$group": {"_id": "$files_id"}},
            doc! {"$lookup": {"from": records, "localField": "_id", "foreignField": "_id", "as": "records"}},
            doc! {"$match": {"records": []}},
        ]);
        let (mut unrecorded, mut swept) = (std::pin::pin!(unrecorded), Swept::default());
        while let Some(group) = unrecorded.next().await.transpose()? {
            let id = group.get("_id").unwrap_or(&Bson::Null);
            // In this order, an upload that ends meanwhile shows in one check or the other.
            let is_idle = self.chunks.count(&doc! {"files_id": {"$eq": id}, "_id": {"$not": &old}}).await? == 0;
            if is_idle && self.records.count(&doc! {"_id": {"$eq": id}}).await? == 0 {
                swept.uploads += 1;
                swept.chunks += self.chunks.delete_all(doc! {"files_id": {"$eq": id}, "_id": &old}).await?;
            }
        }
        Ok(swept)
    }
}

/// Runs work that waits for a disk or a pipe.
fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl Future<Output = T> {
    let task = tokio::task::spawn_blocking(work);
    async { task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())) }
}

fn damaged(error: stipple_document::Error) -> Error {
    Error::Damaged(error.message)
}
