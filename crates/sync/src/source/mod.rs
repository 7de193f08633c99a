//! The collection that is copied. All of its replies stay raw BSON.

mod pages;
mod reader;

use std::collections::BTreeSet;
use std::time::Duration;

use bson::{RawDocumentBuf, doc};
use futures_util::TryStreamExt;
use mongodb::error::ErrorKind;
use mongodb::raw_batch_cursor::{RawBatch, RawBatchCursor};
use stipple_client::{Client, Collection};
use stipple_document::{Doc, DocBuf, Value, Writer};

pub use reader::{Batch, Reader};

use crate::error::START_OVER;
use crate::fields::{Field, ID};
use crate::offset::{Origin, Plan};
use crate::{Error, Link, Result, fail};

/// A stored document, within an event, within a reply.
pub const DEPTH_MAX: usize = stipple_document::DOCUMENT_DEPTH_MAX + 16;
const HISTORY_LOST: i32 = 286;
const TOO_LARGE: i32 = 10334;
/// A cursor was lost or interrupted with its server, or the server stepped down.
const PASSING_CODES: [i32; 10] = [7, 43, 175, 189, 237, 11600, 11601, 11602, 13435, 13436];
const CLOSING_TIME_MAX: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Source {
    collection: Collection,
}

/// A cursor's reply, which has been checked.
pub struct Reply(RawBatch);

impl Reply {
    fn new(batch: RawBatch) -> Result<Reply> {
        match Doc::checked(batch.as_raw_document().as_bytes(), DEPTH_MAX) {
            Ok(_) if batch.doc_slices().is_ok() => Ok(Reply(batch)),
            _ => fail!("the source sent a malformed reply"),
        }
    }

    pub fn documents(&self) -> impl Iterator<Item = Doc<'_>> {
        Doc::trusted(self.0.doc_slices().expect("it was checked").as_bytes()).values().filter_map(Value::as_doc)
    }

    fn bytes(&self) -> usize {
        self.0.as_raw_document().as_bytes().len()
    }

    fn token(&self) -> Result<DocBuf> {
        let cursor = Doc::trusted(self.0.as_raw_document().as_bytes()).get("cursor").and_then(Value::as_doc);
        match cursor.and_then(|cursor| cursor.get("postBatchResumeToken")?.as_doc()) {
            Some(token) => Ok(token.to_buf()),
            None => fail!("the source's change stream gave no postBatchResumeToken"),
        }
    }
}

pub struct Cursor(RawBatchCursor);

impl Cursor {
    pub async fn next(&mut self) -> Result<Option<Reply>> {
        self.0.try_next().await?.map(Reply::new).transpose()
    }

    async fn reply(&mut self) -> Result<Reply> {
        self.next().await?.ok_or_else(closed)
    }

    /// `None` if the next event is too large to send.
    async fn events(&mut self) -> Result<Option<Reply>> {
        match self.0.try_next().await {
            Err(error) if matches!(&*error.kind, ErrorKind::Command(refusal) if refusal.code == TOO_LARGE) => Ok(None),
            outcome => Reply::new(outcome?.ok_or_else(closed)?).map(Some),
        }
    }
}

fn closed() -> Error {
    Error::Passing("source: the cursor was closed".to_owned())
}

impl Source {
    pub async fn connect(link: &Link) -> Result<Source> {
        Ok(Source { collection: Client::connect(&link.uri).await?.collection(&link.database, &link.collection) })
    }

    /// Frees the cursors on the server, unless that takes long.
    pub async fn close(self) {
        let client = self.collection.client().clone();
        drop(self);
        _ = tokio::time::timeout(CLOSING_TIME_MAX, client.close()).await;
    }

    fn database(&self) -> mongodb::Database {
        self.collection.client().driver().database(&self.collection.driver().namespace().db)
    }

    fn command(&self, name: &str) -> Writer {
        let mut command = Writer::new();
        command.put(name, self.collection.driver().name());
        command
    }

    /// It reads from leaders, whatever the connection string prefers: a page must not be older than the events before it.
    async fn cursor(&self, command: Writer, wait: Option<Duration>) -> Result<Cursor> {
        let command = RawDocumentBuf::from_bytes(command.finish().into_bytes()).expect("a writer makes a document");
        let database = self.database();
        let run = database.run_raw_cursor_command(command);
        let run = run.selection_criteria(mongodb::options::ReadPreference::Primary.into());
        Ok(Cursor(if let Some(wait) = wait { run.max_time(wait) } else { run }.batch().await?))
    }

    pub async fn origin(&self) -> Result<Origin> {
        let (mut command, namespace) = (Writer::new(), self.collection.namespace());
        command.put("listCollections", 1).open_doc("filter").put("name", self.collection.driver().name()).close();
        let reply = self.cursor(command, None).await?.reply().await?;
        let Some(listed) = reply.documents().next() else {
            fail!("there is no collection {namespace}: it was dropped or renamed, or never made")
        };
        let Some(uuid) = listed.get("info").and_then(|info| Some(info.as_doc()?.get("uuid")?.to_buf())) else {
            fail!("{namespace} is a view, which has no change stream")
        };
        let pattern = self.collection.stats().await?.shard_key.map(|key| key.pattern().clone()).unwrap_or_default();
        Ok(Origin { namespace, uuid, shard_key: DocBuf::trusted(pattern.to_vec().expect("it came as BSON")) })
    }

    pub async fn indexes(&self) -> Result<Reply> {
        self.cursor(self.command("listIndexes"), None).await?.reply().await
    }

    /// By the source's clock, in milliseconds since 1970.
    async fn now(&self) -> Result<i64> {
        let hello = self.database().run_command(doc! {"hello": 1}).await?;
        Ok(hello.get_datetime("localTime").map_err(stipple_client::Error::from)?.timestamp_millis())
    }

    /// Starts a `find` of the documents that match both filters.
    fn find(&self, filter: Doc, also: Doc) -> Writer {
        let mut command = self.command("find");
        match (filter, also) {
            (only, none) | (none, only) if none.is_empty() => command.put("filter", only),
            _ => command.open_doc("filter").open_array("$and").push(filter).push(also).close().close(),
        };
        command
    }

    /// The documents of the plan that also match this, with the fields that the plan needs.
    pub async fn read(&self, plan: &Plan, also: Doc<'_>) -> Result<Cursor> {
        let mut command = self.find(plan.filter.as_doc(), also);
        command.put("batchSize", i32::MAX);
        if !plan.fields.has_rest {
            let identity = plan.identity();
            let keys = identity.paths().filter_map(|path| path.parts().next());
            let tops: BTreeSet<_> = plan.fields.named.iter().map(Field::top).chain(keys).collect();
            tops.into_iter().fold(command.open_doc("projection"), |command, top| command.put(top, 1)).close();
        }
        self.cursor(command, None).await
    }

    /// Any documents that match both filters, as many as one reply holds.
    pub async fn sample(&self, filter: Doc<'_>, also: Doc<'_>, documents_max: i32) -> Result<Reply> {
        let mut command = self.find(filter, also);
        command.put("limit", documents_max).put("batchSize", documents_max).put("singleBatch", true);
        self.cursor(command, None).await?.reply().await
    }

    /// What the plan reads now under one `_id`.
    pub async fn read_id(&self, plan: &Plan, id: Value<'_>) -> Result<Cursor> {
        self.read(plan, id_range(&[("$eq", id)]).as_doc()).await
    }

    /// The changes after a token, or from now on. Each `getMore` waits so long for one. Lean events are smaller, and
    /// take the source longer to make.
    async fn watch(&self, after: Option<&DocBuf>, wait: Duration, is_lean: bool) -> Result<Cursor> {
        let mut command = self.command("aggregate");
        command.open_array("pipeline").push_doc().open_doc("$changeStream").put("fullDocument", "updateLookup");
        if let Some(token) = after {
            command.put("resumeAfter", token);
        }
        command.close().close();
        if is_lean {
            command.push_doc().put("$unset", "updateDescription").close();
        }
        command.close().open_doc("cursor").put("batchSize", 0).close();
        self.cursor(command, Some(wait)).await
    }
}

fn id_range(bounds: &[(&str, Value)]) -> DocBuf {
    let mut filter = Writer::new();
    bounds.iter().fold(filter.open_doc(ID), |filter, (operator, id)| filter.put(operator, id)).close();
    filter.finish()
}

impl From<stipple_client::Error> for Error {
    fn from(error: stipple_client::Error) -> Error {
        match error {
            stipple_client::Error::Refused { code: HISTORY_LOST, message } => Error::Lasting(format!(
                "the source no longer has the changes since the stored offset ({message}); {START_OVER}"
            )),
            stipple_client::Error::Refused { code, .. } if PASSING_CODES.contains(&code) => {
                Error::Passing(format!("source: {error}"))
            }
            _ => Error::new(error.may_pass(), format!("source: {error}")),
        }
    }
}

impl From<mongodb::error::Error> for Error {
    fn from(error: mongodb::error::Error) -> Error {
        let is_resumable = error.contains_label("ResumableChangeStreamError");
        match stipple_client::Error::from(error).into() {
            Error::Lasting(message) => Error::new(is_resumable, message),
            passing => passing,
        }
    }
}
