//! A router's cursor, read batch by batch. One that is dropped before its end is killed.

use stipple_document::{Doc, DocBuf, Result, Value, Writer, bail};

use crate::visitor::Visitor;

/// Enough to hide the cost of a command, and little enough to stay in the cache while it is encoded.
pub const BATCH_DOCUMENTS: i32 = 4096;

pub struct Cursor {
    visitor: Visitor,
    database: String,
    collection: String,
    /// Zero once the router has sent the last batch.
    id: i64,
    first: Option<Batch>,
    batch_documents: i32,
}

/// The reply to a command that opens or continues a cursor.
pub struct Batch(DocBuf);

impl Batch {
    pub fn documents(&self) -> impl Iterator<Item = Doc<'_>> {
        let documents = self.field("firstBatch").or_else(|| self.field("nextBatch")).and_then(Value::as_array);
        documents.unwrap_or(Doc::EMPTY).values().filter_map(Value::as_doc)
    }

    pub fn bytes(&self) -> usize {
        self.0.as_bytes().len()
    }

    fn field(&self, name: &str) -> Option<Value<'_>> {
        self.0.as_doc().get("cursor")?.as_doc()?.get(name)
    }

    fn cursor_id(&self) -> i64 {
        self.field("id").and_then(Value::to_i64).unwrap_or(0)
    }
}

impl Cursor {
    pub fn new(visitor: Visitor, reply: DocBuf) -> Result<Cursor> {
        let first = Batch(reply);
        let Some((database, collection)) = first.field("ns").and_then(|name| name.as_str()?.split_once('.')) else {
            bail!(InternalError, "the command did not answer with a cursor")
        };
        let (database, collection) = (database.to_owned(), collection.to_owned());
        Ok(Cursor {
            visitor,
            database,
            collection,
            id: first.cursor_id(),
            first: Some(first),
            batch_documents: BATCH_DOCUMENTS,
        })
    }

    /// For the batches after the first.
    pub fn in_batches_of(mut self, documents: i32) -> Cursor {
        self.batch_documents = documents;
        self
    }

    /// Whether the router holds more.
    pub fn is_open(&self) -> bool {
        self.id != 0
    }

    pub async fn next(&mut self) -> Result<Option<Batch>> {
        if self.first.is_some() || !self.is_open() {
            return Ok(self.first.take());
        }
        let mut command = Writer::new();
        command.put("getMore", self.id).put("collection", &self.collection).put("batchSize", self.batch_documents);
        let batch = Batch(self.visitor.run(&self.database, command).await?);
        self.id = batch.cursor_id();
        Ok(Some(batch))
    }

    /// All that is left, for results that are known to be few.
    pub async fn collect(mut self) -> Result<Vec<DocBuf>> {
        let mut documents = Vec::new();
        while let Some(batch) = self.next().await? {
            documents.extend(batch.documents().map(Doc::to_buf));
        }
        Ok(documents)
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        if self.is_open() {
            let mut command = Writer::new();
            command.put("killCursors", &self.collection).open_array("cursors").push(self.id).close();
            let (visitor, database) = (self.visitor.clone(), std::mem::take(&mut self.database));
            // If this fails, the cursor ends when it has been idle for long enough.
            self.visitor.site.router.host().spawn(async move { _ = visitor.run(&database, command).await });
        }
    }
}
