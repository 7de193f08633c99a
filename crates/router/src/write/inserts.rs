//! Rows to insert, as documents or as columns. A document goes to its shard byte for byte, unless it needs an `_id` as
//! its first field or the time in an empty timestamp.

use bytes::Bytes;
use stipple_config::{Routes, ShardId};
use stipple_document::columns::ColumnBatch;
use stipple_document::{Doc, Docs, KeyRange, Kind, Result, ValueBuf, Writer, bail, check_id};
use stipple_proto::WriteRequest;
use stipple_query::{Now, is_empty_timestamp, put_with_id_first};

/// It is quicker to walk the fields of documents this large than to search their bytes.
const WALKED_DOCUMENT_BYTES_MIN: usize = 16 << 10;

pub struct Inserts {
    rows: Rows,
    by_identity: bool,
    skips_duplicates: bool,
    bypasses_validation: bool,
}

enum Rows {
    /// `offsets` has where each document starts, and then where the last one ends.
    Documents { documents: Bytes, offsets: Vec<usize> },
    /// The batch is plain.
    Columns(ColumnBatch<Bytes>),
}

impl Inserts {
    /// `documents` are laid end to end. `new_id` is given the position of each one that needs an id.
    pub fn new(documents: Bytes, new_id: impl FnMut(u32) -> ValueBuf) -> Inserts {
        Inserts::stamped(documents, new_id, None)
    }

    /// Given the time, it also fills in the empty timestamps at the top level.
    pub fn stamped(documents: Bytes, new_id: impl FnMut(u32) -> ValueBuf, now: Option<Now>) -> Inserts {
        let is_large = |first: Doc| first.as_bytes().len() >= WALKED_DOCUMENT_BYTES_MIN;
        let starts_large = Docs::trusted(&documents).next().is_some_and(is_large);
        let now = now.filter(|_| starts_large || may_hold_empty_timestamp(&documents));
        let is_ready = |document: Doc| {
            document.body().get(1..5) == Some(b"_id\0") && !(now.is_some() && document.values().any(is_empty_timestamp))
        };
        Inserts::rewriting(documents, new_id, now, is_ready)
    }

    /// Keeps the order of the fields, as a backup or the template of a batch has it.
    pub fn unmoved(documents: Bytes, new_id: impl FnMut(u32) -> ValueBuf) -> Inserts {
        Inserts::rewriting(documents, new_id, None, |document| document.id().is_some())
    }

    fn rewriting(
        mut documents: Bytes,
        mut new_id: impl FnMut(u32) -> ValueBuf,
        now: Option<Now>,
        is_ready: impl Fn(Doc) -> bool,
    ) -> Inserts {
        let mut offsets = vec![0];
        let mut rewritten: Option<Vec<u8>> = None;
        let mut read_bytes = 0;
        for (position, document) in Docs::trusted(&documents).enumerate() {
            if !is_ready(document) {
                let mut writer = Writer::after(rewritten.take().unwrap_or_else(|| documents[..read_bytes].to_vec()));
                match document.id() {
                    None if now.is_none() => _ = writer.put("_id", new_id(position as u32)).elements(document.body()),
                    None => put_with_id_first(&mut writer, Some(new_id(position as u32).as_value()), document, now),
                    id => put_with_id_first(&mut writer, id, document, now),
                }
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
        Inserts::of(Rows::Documents { documents, offsets })
    }

    /// [`Inserts::new`] for the rows of a batch. `new_id` must give ObjectIds.
    pub fn of_batch(batch: ColumnBatch<Bytes>, new_id: impl FnMut(u32) -> ValueBuf) -> Result<Inserts> {
        if !batch.is_plain() {
            let documents = batch.documents();
            Docs::trusted(&documents).try_for_each(|document| Doc::storable(document.as_bytes()).map(drop))?;
            return Ok(Inserts::unmoved(documents.into(), new_id));
        } else if batch.template().id().is_some() {
            return Ok(Inserts::of(Rows::Columns(batch)));
        }
        let ids = (0..batch.rows() as u32).map(new_id).map(|id| id.as_value().as_object_id().expect("it is one"));
        Ok(Inserts::of(Rows::Columns(batch.with_ids(&Vec::from_iter(ids)))))
    }

    fn of(rows: Rows) -> Inserts {
        Inserts { rows, by_identity: false, skips_duplicates: false, bypasses_validation: false }
    }

    /// Makes a document a duplicate only if both its shard key and its `_id` are taken.
    pub fn by_identity(self) -> Inserts {
        Inserts { by_identity: true, ..self }
    }

    /// Whether a duplicate is only counted, rather than an error.
    pub fn skipping_duplicates(self, skips_duplicates: bool) -> Inserts {
        Inserts { skips_duplicates, ..self }
    }

    pub fn bypassing_validation(self, bypasses_validation: bool) -> Inserts {
        Inserts { bypasses_validation, ..self }
    }

    pub fn len(&self) -> usize {
        match &self.rows {
            Rows::Documents { offsets, .. } => offsets.len() - 1,
            Rows::Columns(batch) => batch.rows(),
        }
    }

    pub(super) fn with_document<T>(&self, id: u32, visit: impl FnOnce(Doc) -> T) -> T {
        let row = id as usize;
        match &self.rows {
            Rows::Documents { documents, offsets } => visit(Doc::trusted(&documents[offsets[row]..offsets[row + 1]])),
            Rows::Columns(batch) => visit(batch.document(row).as_doc()),
        }
    }

    /// The shard of each row, as far as columns tell. [`owner`] decides for any others.
    pub(super) fn known_owners(&self, routes: &Routes) -> Vec<ShardId> {
        let Rows::Columns(batch) = &self.rows else { return Vec::new() };
        let sole_owner = |keys: &KeyRange| {
            let mut spans = routes.chunks.owners(keys);
            Some(spans.next()?.shard).filter(|_| spans.next().is_none())
        };
        let mut keys = routes.shard_key.as_ref().map(|shard_key| batch.keys(shard_key));
        let mut owners = Vec::with_capacity(batch.rows());
        for (rows, shard) in batch.decide_runs(routes.shard_key.as_ref(), sole_owner) {
            if let Some(shard) = shard {
                owners.resize(rows.end, shard);
                continue;
            }
            for row in rows {
                let Some(Ok(key)) = keys.as_mut().map(|keys| keys.key(row)) else { return owners };
                owners.push(routes.chunks.owner(&key));
            }
        }
        owners
    }

    /// `ids` ascend, and are not empty.
    pub(super) fn request(&self, ids: &[u32]) -> WriteRequest {
        let (first, last) = (ids[0] as usize, ids[ids.len() - 1] as usize);
        let is_one_run = last - first + 1 == ids.len();
        let mut request = WriteRequest {
            first_document_id: ids[0],
            document_ids: if is_one_run { Vec::new() } else { ids.to_vec() },
            by_identity: self.by_identity,
            skips_duplicates: self.skips_duplicates,
            bypasses_validation: self.bypasses_validation,
            ..WriteRequest::default()
        };
        match &self.rows {
            Rows::Documents { documents, offsets } if is_one_run => {
                request.documents = documents.slice(offsets[first]..offsets[last + 1]);
            }
            Rows::Documents { documents, offsets } => {
                let chosen = ids.iter().map(|&id| &documents[offsets[id as usize]..offsets[id as usize + 1]]);
                request.documents = Vec::from_iter(chosen).concat().into();
            }
            Rows::Columns(batch) if ids.len() == batch.rows() => request.columns = batch.holder().clone(),
            Rows::Columns(batch) => request.columns = batch.select(ids).into_bytes().into(),
        }
        request
    }
}

/// Looks for the type, a name and eight zeros anywhere, which is much quicker than walking the documents.
fn may_hold_empty_timestamp(mut bytes: &[u8]) -> bool {
    while let Some(tag) = memchr::memchr(Kind::Timestamp as u8, bytes) {
        let Some(name_end) = memchr::memchr(0, &bytes[tag..]) else { break };
        bytes = &bytes[tag + name_end + 1..];
        if bytes.starts_with(&[0; 8]) {
            return true;
        }
    }
    false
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
    fn only_empty_timestamps_at_the_top_get_the_time() {
        let [empty, now] = [(0, 0), (7, 1)].map(|(time, increment)| bson::Timestamp { time, increment });
        let with = |top| [rawdoc! {"_id": empty, "inner": {"t": empty}}, rawdoc! {"_id": 17, "\x11": 0.0, "t": top}];
        let inserts = Inserts::stamped(joined(&with(empty)), |_| 0.into(), Some(&|| std::time::Duration::from_secs(7)));
        assert_eq!(inserts.request(&[0, 1]).documents, joined(&with(now)));
    }

    #[test]
    fn every_document_starts_with_its_id() {
        let given = [rawdoc! {"a": 1, "_id": "last"}, rawdoc! {"b": 2}, rawdoc! {"_id": null}, rawdoc! {}];
        let inserts = Inserts::new(joined(&given), |position| (position as i32).into());
        let stored =
            [rawdoc! {"_id": "last", "a": 1}, rawdoc! {"_id": 1, "b": 2}, given[2].clone(), rawdoc! {"_id": 3}];

        let run = inserts.request(&[1, 2, 3]);
        assert_eq!((run.documents, run.first_document_id, run.document_ids), (joined(&stored[1..]), 1, vec![]));
        let scattered = inserts.request(&[0, 3]);
        assert_eq!(scattered.documents, joined(&[stored[0].clone(), stored[3].clone()]));
        assert_eq!(scattered.document_ids, [0, 3]);
    }
}
