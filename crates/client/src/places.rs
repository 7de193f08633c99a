//! Bulk loads of whole documents, and the `2dsphere` index that they are loaded under.

use bson::{Document, RawDocument, RawDocumentBuf, doc};
use serde::Deserialize;
use serde::de::IgnoredAny;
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
        let database = self.client.driver().database(&self.driver.namespace().db);
        let reply = resend(|| async {
            let mut command = Writer::new();
            command.put("insert", self.driver.name()).put("ordered", false);
            command.open_array("documents");
            documents
                .iter()
                .fold(&mut command, |array, document| array.push(Doc::trusted(document.as_bytes())))
                .close();
            let command = RawDocumentBuf::from_bytes(command.into_buffer()).expect("the command is a document");
            Ok(database.run_raw_command(command).await?)
        });
        let Reply { n: inserted, write_errors } = bson::deserialize_from_document(reply.await?)?;
        let is_by_id = |key: &Document| key.keys().eq(["_id"]);
        let (present, refused): (Vec<_>, Vec<_>) = write_errors.into_iter().partition(|error| {
            Code(error.code) == Code::DuplicateKey && error.key_pattern.as_ref().is_none_or(is_by_id)
        });
        let refusals = refused.into_iter().map(|error| Refusal { position: error.index, message: error.errmsg });
        Ok((Loaded { inserted, present: present.len() as u64 }, refusals.collect()))
    }

    /// The fields that have a `2dsphere` index, in the order of the indexes.
    pub async fn sphere_fields(&self) -> Result<Vec<String>> {
        let keys = self.indexes().await?.into_iter().flat_map(|index| index.key);
        Ok(keys.filter(|(_, kind)| kind.as_str() == Some("2dsphere")).map(|(field, _)| field).collect())
    }

    pub async fn create_sphere_index(&self, field: &str) -> Result<()> {
        let index = doc! {"key": {field: "2dsphere"}, "name": format!("{field}_2dsphere")};
        let command = doc! {"createIndexes": self.driver.name(), "indexes": [index]};
        resend(|| self.ask::<IgnoredAny>(command.clone())).await.map(drop)
    }
}
