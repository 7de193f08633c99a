//! Reading a file. The next batch of chunks is fetched while the last is written.

use std::io::{self, IoSlice, Write};
use std::ops::Range;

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
    /// `out` then has none of the bytes from there on.
    pub async fn get<W: Write + Send + 'static>(&self, file: &File, out: W) -> Result<W> {
        self.get_range(file, 0..u64::MAX, out).await
    }

    /// The same for those of these bytes that the file has.
    pub async fn get_range<W: Write + Send + 'static>(&self, file: &File, bytes: Range<u64>, mut out: W) -> Result<W> {
        let whole = Reading::of(Doc::trusted(&file.record.to_vec()?)).map_err(damaged)?;
        let end = bytes.end.min(whole.length());
        let mut reading = whole.within(bytes.start.min(end)..end);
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
    let pieces = chunks.values().filter_map(Value::as_doc).map(|chunk| reading.take(chunk).map(IoSlice::new));
    let mut pieces = pieces.collect::<stipple_document::Result<Vec<_>>>().map_err(damaged)?;
    // One large write costs a file system less than several that end within pages.
    let mut rest = &mut pieces[..];
    while !rest.is_empty() {
        match out.write_vectored(rest) {
            Ok(0) => return Err(io::Error::from(io::ErrorKind::WriteZero).into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
