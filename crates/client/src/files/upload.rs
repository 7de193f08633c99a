//! Storing a file. The next batch of chunks is read while others are on their way.

use std::io::{self, Read};

use bson::oid::ObjectId;
use bson::spec::BinarySubtype;
use bson::{DateTime, Document, RawBinaryRef, doc};
use mongodb::error::ErrorKind;
use serde::Serialize;
use stipple_document::Code;
use tokio::task::{JoinError, JoinSet};

use super::{Bucket, File, blocking};
use crate::resend::resend;
use crate::{Collection, Error, Result};

/// That of every driver.
const CHUNK_BYTES: usize = 255 << 10;
/// Just over 8 MiB, which the server keeps as a full blob file.
const BATCH_CHUNKS: usize = 33;
/// One batch is read, one encoded and one synced.
pub(super) const CHUNKS_IN_FLIGHT_MAX: usize = 3 * BATCH_CHUNKS;

#[derive(Serialize)]
struct Chunk<'a> {
    #[serde(rename = "_id")]
    id: ObjectId,
    files_id: ObjectId,
    n: i32,
    data: RawBinaryRef<'a>,
}

impl Bucket {
    /// Stores all that `content` gives as the newest revision of a name. After a failure there is no such revision,
    /// unless only the last reply was lost.
    pub async fn put(
        &self,
        name: &str,
        metadata: Option<Document>,
        content: impl Read + Send + 'static,
    ) -> Result<File> {
        self.indexed.get_or_try_init(|| self.create_indexes()).await?;
        let (id, mut sends) = (ObjectId::new(), JoinSet::new());
        let length = match self.send_chunks(id, content, &mut sends).await {
            Ok(length) => length,
            Err(error) => {
                // A batch that landed after the deletion would stay. Whatever does stay is left for a sweep.
                if !error.may_pass() {
                    sends.join_all().await;
                    _ = self.chunks.driver.delete_many(doc! {"files_id": id}).await;
                }
                return Err(error);
            }
        };
        let mut record = doc! {
            "_id": id,
            "length": length as i64,
            "chunkSize": CHUNK_BYTES as i32,
            "uploadDate": DateTime::now(),
            "filename": name,
        };
        record.extend(metadata.map(|metadata| ("metadata".to_owned(), metadata.into())));
        match resend(|| async { Ok(self.records.driver.insert_one(&record).await?) }).await {
            Ok(_) => {}
            // An earlier attempt got there.
            Err(Error::Refused { .. }) if self.with_id(&id.into()).await?.is_some() => {}
            Err(error) => return Err(error),
        }
        Ok(File { record })
    }

    /// As drivers do, it looks for the indexes only in a bucket that has no file.
    async fn create_indexes(&self) -> Result<()> {
        let any = || self.records.driver.find_one(doc! {}).projection(doc! {"_id": 1});
        if resend(|| async { Ok(any().await?) }).await?.is_none() {
            create_index(&self.chunks, ["files_id", "n"], true).await?;
            create_index(&self.records, ["filename", "uploadDate"], false).await?;
        }
        Ok(())
    }

    /// Returns the length, once every chunk is durable.
    async fn send_chunks(
        &self,
        id: ObjectId,
        mut content: impl Read + Send + 'static,
        sends: &mut JoinSet<Result<bool>>,
    ) -> Result<u64> {
        let (mut length, mut all_went_in) = (0, true);
        let outcome = |joined: std::result::Result<Result<bool>, JoinError>| {
            joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
        };
        loop {
            let mut room = self.room.clone().acquire_many_owned(BATCH_CHUNKS as u32).await.expect("it is never closed");
            let batch;
            (batch, content) = blocking(move || (read_batch(&mut content), content)).await;
            let (batch, first, chunks) = (batch?, length / CHUNK_BYTES as u64, self.chunks.clone());
            let (bytes, held) = (batch.iter().map(Vec::len).sum::<usize>(), room.split(batch.len()));
            length += bytes as u64;
            if bytes > 0 {
                sends.spawn(async move {
                    let _held = held;
                    insert_chunks(&chunks, id, first, &batch).await
                });
            }
            while let Some(joined) = sends.try_join_next() {
                all_went_in &= outcome(joined)?;
            }
            if bytes < BATCH_CHUNKS * CHUNK_BYTES {
                break;
            }
        }
        while let Some(joined) = sends.join_next().await {
            all_went_in &= outcome(joined)?;
        }
        // While a long upload was stalled, a sweep may have taken its first chunks.
        let sent = length.div_ceil(CHUNK_BYTES as u64);
        if !all_went_in || sent >= BATCH_CHUNKS as u64 {
            let found = self.chunks.count(&doc! {"files_id": id}).await?;
            if found != sent {
                return Err(Error::Damaged(format!("only {found} of the {sent} chunks that were sent are there")));
            }
        }
        Ok(length)
    }
}

/// It is short only at the end of the content.
fn read_batch(content: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    let mut batch = Vec::new();
    while batch.len() < BATCH_CHUNKS {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let bytes = content.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
        batch.extend((bytes > 0).then_some(chunk));
        if bytes < CHUNK_BYTES {
            break;
        }
    }
    Ok(batch)
}

/// Says false if some were refused as duplicates, as those of a batch that is sent again are.
async fn insert_chunks(collection: &Collection, files_id: ObjectId, first: u64, batch: &[Vec<u8>]) -> Result<bool> {
    let mut chunks = Vec::new();
    for (n, bytes) in (first..).zip(batch) {
        let n = i32::try_from(n).map_err(|_| io::Error::from(io::ErrorKind::FileTooLarge))?;
        let data = RawBinaryRef { subtype: BinarySubtype::Generic, bytes };
        chunks.push(Chunk { id: ObjectId::new(), files_id, n, data });
    }
    let collection = collection.driver.clone_with_type::<Chunk>();
    resend(|| async {
        let insert = collection.insert_many(&chunks).ordered(false);
        let Err(error) = insert.await else { return Ok(true) };
        let refusals = match &*error.kind {
            ErrorKind::InsertMany(failure) if failure.write_concern_error.is_none() => failure.write_errors.clone(),
            _ => return Err(error.into()),
        };
        match refusals.into_iter().flatten().find(|refusal| Code(refusal.code) != Code::DuplicateKey) {
            Some(refusal) => Err(Error::Refused { code: refusal.code, message: refusal.message }),
            None => Ok(false),
        }
    })
    .await
}

async fn create_index(collection: &Collection, [first, second]: [&str; 2], is_unique: bool) -> Result<()> {
    if collection.indexes().await?.iter().any(|index| index.key.keys().eq([first, second])) {
        return Ok(());
    }
    let mut index = doc! {"key": {first: 1, second: 1}, "name": format!("{first}_1_{second}_1")};
    index.extend(is_unique.then(|| ("unique".to_owned(), true.into())));
    collection.create_index(index).await
}
