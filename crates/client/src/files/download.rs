//! Reading a file. The next batch of chunks is fetched while the last is written.

use std::io::Write;

use bson::{Document, doc};
use futures_util::TryStreamExt;
use mongodb::raw_batch_cursor::RawBatch;
use stipple_document::gridfs::Reading;
use stipple_document::{DOCUMENT_DEPTH_MAX, Doc, Value};

use super::{Bucket, File, blocking, damaged};
use crate::Result;
use crate::resend::resend;

impl Bucket {
    /// Writes all of a file to `out`, through failovers. A chunk that is missing or of the wrong size is an error, and
    /// `out` then has only the bytes before it.
    pub async fn get<W: Write + Send + 'static>(&self, file: &File, mut out: W) -> Result<W> {
        let mut reading = Reading::of(Doc::trusted(&file.record.to_vec()?)).map_err(damaged)?;
        while reading.bytes_left() > 0 {
            let (bytes_left, batch_chunks) = (reading.bytes_left(), reading.batch_chunks());
            let filter = Document::from_reader(reading.begin_query().as_bytes())?;
            let find = || self.chunks.driver.find(filter.clone()).sort(doc! {"n": 1}).batch_size(batch_chunks);
            let mut batches = resend(|| async { Ok(find().batch().await?) }).await?;
            let mut next = batches.try_next().await;
            while let Ok(Some(batch)) = next {
                let writing = blocking(move || (write(&batch, &mut reading, &mut out), reading, out));
                next = batches.try_next().await;
                let written;
                (written, reading, out) = writing.await;
                written?;
            }
            match next {
                // A cursor is lost with its node. If the cause lasts, the next query fails too.
                Err(_) if reading.bytes_left() < bytes_left => {}
                Err(error) => return Err(error.into()),
                Ok(_) => reading.end_query().map_err(damaged)?,
            }
        }
        Ok(out)
    }
}

fn write(batch: &RawBatch, reading: &mut Reading, out: &mut impl Write) -> Result<()> {
    let chunks = Doc::checked(batch.doc_slices()?.as_bytes(), DOCUMENT_DEPTH_MAX + 1).map_err(damaged)?;
    for chunk in chunks.values().filter_map(Value::as_doc) {
        out.write_all(reading.take(chunk).map_err(damaged)?)?;
    }
    Ok(())
}
