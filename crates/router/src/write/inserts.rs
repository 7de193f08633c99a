//! Documents to insert. They go to their shards byte for byte; one that lacks an `_id` gets it as its first field.

use bytes::Bytes;
use stipple_config::{Routes, ShardId};
use stipple_document::{Doc, Docs, Result, ValueBuf, Writer, bail, check_id};
use stipple_proto::WriteRequest;

pub struct Inserts {
    documents: Bytes,
    /// Where each document starts, and then where the last one ends.
    offsets: Vec<usize>,
    by_identity: bool,
}

impl Inserts {
    /// `documents` are laid end to end. `new_id` is given the position of each one that needs an id.
    pub fn new(mut documents: Bytes, mut new_id: impl FnMut(u32) -> ValueBuf) -> Inserts {
        let mut offsets = vec![0];
        let mut rewritten: Option<Vec<u8>> = None;
        let mut read_bytes = 0;
        for (position, document) in Docs::trusted(&documents).enumerate() {
            if document.id().is_none() {
                let mut writer = Writer::after(rewritten.take().unwrap_or_else(|| documents[..read_bytes].to_vec()));
                writer.put("_id", new_id(position as u32)).elements(document.body());
                rewritten = Some(writer.into_buffer());
            } else if let Some(rewritten) = &mut rewritten {
                rewritten.extend_from_slice(document.as_bytes());
            }
            read_bytes += document.as_bytes().len();
            offsets.push(rewritten.as_ref().map_or(read_bytes, Vec::len));
        }
        if let Some(rewritten) = rewritten {
            documents = rewritten.into();
        }
        Inserts { documents, offsets, by_identity: false }
    }

    /// Makes a document a duplicate only if both its shard key and its `_id` are taken.
    pub fn by_identity(self) -> Inserts {
        Inserts { by_identity: true, ..self }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn document(&self, id: u32) -> Doc<'_> {
        Doc::trusted(&self.documents[self.offsets[id as usize]..self.offsets[id as usize + 1]])
    }

    pub(super) fn owner(&self, id: u32, routes: &Routes) -> Result<ShardId> {
        owner(self.document(id), routes)
    }

    /// `ids` ascend, and are not empty.
    pub(super) fn request(&self, ids: &[u32]) -> WriteRequest {
        let (first, last) = (ids[0] as usize, ids[ids.len() - 1] as usize);
        let request = WriteRequest { by_identity: self.by_identity, ..WriteRequest::default() };
        if last - first + 1 == ids.len() {
            let documents = self.documents.slice(self.offsets[first]..self.offsets[last + 1]);
            return WriteRequest { documents, first_document_id: ids[0], ..request };
        }
        let mut documents = Vec::with_capacity(ids.iter().map(|&id| self.document(id).as_bytes().len()).sum());
        ids.iter().for_each(|&id| documents.extend_from_slice(self.document(id).as_bytes()));
        WriteRequest { documents: documents.into(), document_ids: ids.to_vec(), ..request }
    }
}

/// The shard for a new document, or the reason why none would take it.
pub(super) fn owner(document: Doc, routes: &Routes) -> Result<ShardId> {
    if document.as_bytes().len() > stipple_document::DOCUMENT_BYTES_MAX {
        bail!(
            BSONObjectTooLarge,
            "with its _id, the document has {} bytes, which is too many",
            document.as_bytes().len()
        );
    }
    document.id().map(check_id).transpose()?;
    Ok(match &routes.shard_key {
        Some(shard_key) => routes.chunks.owner(&shard_key.key(document)?),
        None => routes.chunks.owner(&[]),
    })
}

#[cfg(test)]
mod tests {
    use bson::{RawDocumentBuf, rawdoc};

    use super::*;

    fn joined(documents: &[RawDocumentBuf]) -> Bytes {
        documents.iter().flat_map(|document| document.as_bytes()).copied().collect()
    }

    #[test]
    fn adds_an_id_only_where_one_is_missing() {
        let given = [rawdoc! {"a": 1, "_id": "last"}, rawdoc! {"b": 2}, rawdoc! {"_id": null}, rawdoc! {}];
        let inserts = Inserts::new(joined(&given), |position| (position as i32).into());
        let stored = [given[0].clone(), rawdoc! {"_id": 1, "b": 2}, given[2].clone(), rawdoc! {"_id": 3}];

        let run = inserts.request(&[1, 2, 3]);
        assert_eq!((run.documents, run.first_document_id, run.document_ids), (joined(&stored[1..]), 1, vec![]));
        let scattered = inserts.request(&[0, 3]);
        assert_eq!(scattered.documents, joined(&[stored[0].clone(), stored[3].clone()]));
        assert_eq!(scattered.document_ids, [0, 3]);
    }
}
