//! The rows of an insert, which come as documents or as columns. Either way they mean the same; columns only let
//! whole runs of rows be checked and encoded at once.

use bytes::Bytes;
use stipple_document::columns::ColumnBatch;
use stipple_document::{Doc, Docs, Key, KeyRange, Kind, Value, bail};
use stipple_proto::WriteRequest;
use stipple_store::{Layout, TieredBuilder, encode_batch};

use crate::change::{Action, Effect};
use crate::error::Result;
use crate::standing::{Standing, check_fit};

/// Fewer bytes of documents than this go through the memtable.
pub const SEGMENT_BYTES_MIN: usize = 32 << 10;

pub enum Rows<'a> {
    /// With the buffer that they lie in.
    Documents(Vec<Doc<'a>>, &'a Bytes),
    Columns(Box<Columns<'a>>),
}

pub struct Columns<'a> {
    batch: ColumnBatch<&'a [u8]>,
    id_kind: Kind,
    /// End to end.
    ids: Vec<u8>,
}

impl<'a> Rows<'a> {
    pub fn of(request: &'a WriteRequest) -> Result<Rows<'a>> {
        if request.columns.is_empty() {
            return Ok(Rows::Documents(Docs::trusted(&request.documents).collect(), &request.documents));
        }
        let batch = ColumnBatch::parse(&request.columns[..])?;
        let Some(ids) = batch.template().id().filter(|_| batch.is_plain()).and_then(|id| batch.column_of(id)) else {
            bail!(InternalError, "columns reached a shard that are not plain, or have no _id")
        };
        let (id_kind, ids) = (ids.kind(), ids.to_bytes().into_owned());
        Ok(Rows::Columns(Box::new(Columns { batch, id_kind, ids })))
    }

    /// Each row's `_id`.
    pub fn ids(&self) -> Result<Vec<Value<'_>>> {
        match self {
            Rows::Documents(documents, _) => match documents.iter().map(|document| document.id()).collect() {
                Some(ids) => Ok(ids),
                None => bail!(InternalError, "a document reached a shard without an _id"),
            },
            Rows::Columns(columns) => {
                let id_bytes = columns.id_kind.fixed_bytes().expect("a plain value has one size");
                Ok(columns.ids.chunks_exact(id_bytes).map(|id| Value::new(columns.id_kind, id)).collect())
            }
        }
    }

    /// Their size as documents.
    pub fn bytes(&self) -> usize {
        match self {
            Rows::Documents(documents, _) => documents.iter().map(|document| document.as_bytes().len()).sum(),
            Rows::Columns(columns) => columns.batch.expanded_bytes(),
        }
    }

    pub fn with_document<T>(&self, position: usize, visit: impl FnOnce(Doc) -> T) -> T {
        match self {
            Rows::Documents(documents, _) => visit(documents[position]),
            Rows::Columns(columns) => visit(columns.batch.document(position).as_doc()),
        }
    }

    /// Shows `visit` what [`check_fit`] says of each row. It may leave out rows that fit, are owned and are not frozen.
    pub fn check(
        &self,
        standing: &Standing,
        layout: &Layout,
        mut visit: impl FnMut(usize, stipple_document::Result<Key>) -> Result<()>,
    ) -> Result<()> {
        let mut one_by_one = |position| visit(position, self.with_document(position, |row| check_fit(layout, row)));
        let batch = match self {
            Rows::Documents(documents, _) => return (0..documents.len()).try_for_each(one_by_one),
            Rows::Columns(columns) => &columns.batch,
        };
        if !layout.indexes().iter().all(|index| index.is_partial || batch.fits(index)) {
            return (0..batch.rows()).try_for_each(one_by_one);
        }
        let is_open = |keys: &KeyRange| (standing.owned.covers(keys) && !standing.frozen.meets(keys)).then_some(());
        let runs = batch.decide_runs(layout.shard_key(), is_open);
        let mut doubtful = runs.into_iter().filter(|(_, open)| open.is_none()).flat_map(|(rows, _)| rows);
        match layout.shard_key().map(|shard_key| batch.keys(shard_key)) {
            Some(mut keys) => doubtful.try_for_each(|position| visit(position, keys.key(position))),
            None => doubtful.try_for_each(&mut one_by_one),
        }
    }

    /// The effects that add the rows at these positions, which rise, or all of them.
    pub fn encode(&self, positions: Option<&[u32]>, layout: &Layout) -> Vec<Effect> {
        match (self, positions) {
            (Rows::Documents(documents, owner), None) => encode_within(documents, Some(owner), layout),
            (Rows::Documents(documents, owner), Some(positions)) => {
                let chosen = Vec::from_iter(positions.iter().map(|&position| documents[position as usize]));
                encode_within(&chosen, Some(owner), layout)
            }
            (Rows::Columns(columns), None) => encode_columns(&columns.batch, layout),
            (Rows::Columns(columns), Some(positions)) => {
                let selected = columns.batch.select(positions);
                encode_columns(&ColumnBatch::parse(selected.as_bytes()).expect("it is part of a batch"), layout)
            }
        }
    }
}

fn encode_columns(batch: &ColumnBatch<&[u8]>, layout: &Layout) -> Vec<Effect> {
    if batch.expanded_bytes() < SEGMENT_BYTES_MIN {
        return encode(&Vec::from_iter(Docs::trusted(&batch.documents())), layout);
    }
    vec![Action::Segment(encode_batch(batch, layout)).into()]
}

/// The effects that add these new documents.
pub fn encode(documents: &[Doc], layout: &Layout) -> Vec<Effect> {
    encode_within(documents, None, layout)
}

fn encode_within(documents: &[Doc], owner: Option<&Bytes>, layout: &Layout) -> Vec<Effect> {
    let bytes: usize = documents.iter().map(|document| document.as_bytes().len()).sum();
    if documents.is_empty() {
        return Vec::new();
    } else if bytes < SEGMENT_BYTES_MIN {
        let mut joined = Vec::with_capacity(bytes);
        documents.iter().for_each(|document| joined.extend_from_slice(document.as_bytes()));
        return vec![Action::Insert(Bytes::from(joined)).into()];
    }
    let mut builder = TieredBuilder::new(layout, owner.cloned());
    documents.iter().for_each(|&document| builder.push(document));
    builder.finish().into_iter().map(|segment| Action::Segment(segment).into()).collect()
}
