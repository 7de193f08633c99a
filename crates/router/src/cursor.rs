//! Results that are handed out in batches. Dropping a cursor, for whatever reason, frees what it holds on the shards.

mod table;

use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Docs, Result, Writer};

pub use self::table::Cursors;
use crate::Router;
use crate::cluster::Setback;
use crate::namespace::Namespace;
use crate::read::Merge;
use crate::reader::Pipeline;
use crate::request::Request;
use crate::watch::Stream;

/// Room for what follows a full batch in its reply, so that those few bytes do not double the buffer.
const REPLY_TAIL_BYTES: usize = 1 << 10;

pub enum Cursor {
    /// Documents laid end to end, of which the first `taken_bytes` are sent.
    Listed {
        documents: Vec<u8>,
        taken_bytes: usize,
    },
    Merged(Box<Merge>),
    Flowing(Box<Pipeline>),
    Watching(Box<Stream>),
}

impl Cursor {
    pub fn listed(documents: Vec<u8>) -> Cursor {
        Cursor::Listed { documents, taken_bytes: 0 }
    }

    fn held_bytes(&self) -> usize {
        match self {
            Cursor::Listed { documents, .. } => documents.len(),
            Cursor::Merged(merge) => merge.held_bytes(),
            Cursor::Flowing(pipeline) => pipeline.held_bytes(),
            Cursor::Watching(stream) => stream.held_bytes(),
        }
    }

    /// Writes the whole reply, and parks the cursor if more remains. After a setback `reply` is empty again.
    pub async fn first_reply(
        mut self,
        request: &Request<'_>,
        namespace: &Namespace,
        documents_max: usize,
        single_batch: bool,
        reply: &mut Writer,
    ) -> Result<(), Setback> {
        let documents_max =
            if single_batch { documents_max } else { request.router.traffic.batch_documents_max(documents_max) };
        let done = self.write_batch(request.router, "firstBatch", documents_max, reply).await?;
        let id = if done || single_batch { 0 } else { request.router.cursors.park(self, request, namespace)? };
        reply.put("id", id).put("ns", namespace.as_str()).close();
        Ok(())
    }

    /// [`Cursor::first_reply`], for a cursor that cannot be opened again after a setback.
    pub async fn reply(
        self,
        request: &Request<'_>,
        namespace: &Namespace,
        documents_max: usize,
        reply: &mut Writer,
    ) -> Result<()> {
        Box::pin(self.first_reply(request, namespace, documents_max, false, reply)).await.map_err(Setback::into_error)
    }

    /// Leaves `cursor` open in the reply. Returns whether this batch is the last.
    async fn write_batch(
        &mut self,
        router: &Router,
        name: &str,
        documents_max: usize,
        reply: &mut Writer,
    ) -> Result<bool, Setback> {
        reply.open_doc("cursor").open_array(name);
        if let Cursor::Merged(merge) = self {
            reply.reserve(merge.expected_bytes(documents_max).min(DOCUMENT_BYTES_MAX + REPLY_TAIL_BYTES));
        }
        let mut count = 0;
        let mut take = |document: Doc| {
            let fits = count == 0 || reply.written_bytes() + document.as_bytes().len() <= DOCUMENT_BYTES_MAX;
            if fits {
                reply.push(document);
                count += 1;
            }
            fits
        };
        let done = match self {
            Cursor::Merged(merge) => merge.fill(documents_max, take).await,
            Cursor::Flowing(pipeline) => pipeline.fill(router, documents_max, take).await.map_err(Setback::Failed),
            Cursor::Watching(stream) => {
                Box::pin(stream.fill(router, documents_max, take)).await.map_err(Setback::Failed)
            }
            Cursor::Listed { documents, taken_bytes } => {
                let taken =
                    Docs::trusted(&documents[*taken_bytes..]).take(documents_max).take_while(|&next| take(next));
                *taken_bytes += taken.map(|document| document.as_bytes().len()).sum::<usize>();
                Ok(*taken_bytes == documents.len())
            }
        };
        reply.close();
        if let Cursor::Watching(stream) = self {
            stream.put_resume_token(reply);
        }
        if done.is_err() {
            let written_bytes = reply.close().written_bytes() + 1;
            let mut buffer = std::mem::take(reply).into_buffer();
            buffer.truncate(buffer.len() - written_bytes);
            *reply = Writer::after(buffer);
        }
        done
    }
}
