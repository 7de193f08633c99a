//! Bulk loads of whole documents.

use bson::{Document, RawDocument, RawDocumentBuf};
use serde::Deserialize;
use stipple_document::{Code, Doc, Writer};

use crate::resend::resend;
use crate::{Collection, Loaded, Result};

/// A document that the server would not take, such as for a validator or a unique index.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// In its batch.
    pub position: usize,
    pub message: String,
}

impl Collection {
    /// Inserts documents that each have an `_id`, up to 16 MiB of them. One whose `_id` is there already is skipped,
    /// so a batch may be sent again.
    pub async fn load_documents(&self, documents: &[&RawDocument]) -> Result<(Loaded, Vec<Refusal>)> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            n: u64,
            #[serde(default)]
            write_errors: Vec<WriteError>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct WriteError {
            index: usize,
            code: i32,
            #[serde(default)]
            errmsg: String,
            key_pattern: Option<Document>,
        }
        let reply = resend(|| async {
            let mut command = Writer::new();
            command.put("insert", self.driver.name()).put("ordered", false);
            command.open_array("documents");
            documents
                .iter()
                .fold(&mut command, |array, document| array.push(Doc::trusted(document.as_bytes())))
                .close();
            let command = RawDocumentBuf::from_bytes(command.into_buffer()).expect("the command is a document");
            Ok(self.database().run_raw_command(command).await?)
        });
        let Reply { n: inserted, write_errors } = bson::deserialize_from_document(reply.await?)?;
        let is_by_id = |key: &Document| key.keys().eq(["_id"]);
        let (present, refused): (Vec<_>, Vec<_>) = write_errors.into_iter().partition(|error| {
            Code(error.code) == Code::DuplicateKey && error.key_pattern.as_ref().is_none_or(is_by_id)
        });
        let refusals = refused.into_iter().map(|error| Refusal { position: error.index, message: error.errmsg });
        Ok((Loaded { inserted, present: present.len() as u64 }, refusals.collect()))
    }
}
