//! Bulk reads as columns. While the caller works on one reply, the next is fetched.

use std::ops::Range;

use bson::{Document, doc};
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use mongodb::raw_batch_cursor::{RawBatch, RawBatchCursor};
use stipple_document::{Doc, Value};
use tokio::task::JoinSet;

use crate::{Collection, ColumnBatch, Columns, Result};

/// The next reply, if there is one, and the cursor that has the rest.
type Fetch = BoxFuture<'static, Result<(Option<RawBatch>, RawBatchCursor)>>;

impl Collection {
    /// The results of a pipeline as columns, up to about 16,000 rows at a time.
    ///
    /// The rows of each item have the same fields and types, so results of several shapes come as separate items. They
    /// are in order if the pipeline sorts them. It is quickest when the pipeline is a `$match` and a `$project` of
    /// top-level fields, since the server then builds no documents. The stream ends at its first error.
    pub fn read_columns(&self, pipeline: impl IntoIterator<Item = Document>) -> BoxStream<'static, Result<Columns>> {
        let pipeline: Vec<Document> = pipeline.into_iter().chain([doc! {"$columns": {}}]).collect();
        let collection = self.driver.clone();
        let first: Fetch = async move { fetch(collection.aggregate(pipeline).batch().await?).await }.boxed();
        let replies = stream::try_unfold(first, |fetching| async {
            let (Some(reply), cursor) = fetching.await? else { return Result::Ok(None) };
            let has_more = reply.as_raw_document().get_document("cursor")?.get_i64("id")? != 0;
            let next = if has_more { in_background(fetch(cursor)) } else { fetch(cursor).boxed() };
            Ok(Some((decode(reply)?, next)))
        });
        replies.try_flatten().boxed()
    }
}

async fn fetch(mut cursor: RawBatchCursor) -> Result<(Option<RawBatch>, RawBatchCursor)> {
    Ok((cursor.try_next().await?, cursor))
}

/// Starts the work now. Dropping the result stops it, and a panic in it reaches whoever waits.
fn in_background<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> BoxFuture<'static, T> {
    let mut task = JoinSet::new();
    task.spawn(work);
    async { task.join_all().await.remove(0) }.boxed()
}

/// Each batch is decoded only when it is wanted, since columns are larger than their form on the wire.
fn decode(reply: RawBatch) -> Result<impl Stream<Item = Result<Columns>>> {
    let origin = reply.as_raw_document().as_bytes().as_ptr().addr();
    let place = |(_, batch): (_, Value)| {
        let start = batch.bytes.as_ptr().addr() - origin;
        start..start + batch.bytes.len()
    };
    let places: Vec<_> = Doc::checked(reply.doc_slices()?.as_bytes(), usize::MAX)?.iter().map(place).collect();
    let decode =
        move |place: Range<usize>| Ok(ColumnBatch::parse(&reply.as_raw_document().as_bytes()[place])?.decode()?);
    Ok(stream::iter(places).map(decode))
}
