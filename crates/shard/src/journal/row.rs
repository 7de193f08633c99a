//! A journal's rows: how they are written, and read back in order. This is a stored format.
//!
//! ```text
//! write         {_id: place, n: namespace, k: key fields and _id, b?: before, a?: after, u?: [path]}
//! announcement  {_id: place, n: namespace, o: operation, t?: new namespace}
//! ```
//! `u` marks an update that is no replacement, and lists the paths that it named.

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, Docs, Key, Kind, Lookup, Value, ValueBuf, Writer};
use stipple_host::Host;
use stipple_proto::journal::Place;
use stipple_proto::{Announcement, CollectionDefinition};
use stipple_query::{Batch, Query};
use stipple_store::{Layout, Segment, Table};

use super::LAYOUT;
use crate::change::{self, Action, Effect, id_of};
use crate::error::Result;

/// Rows are encoded whenever this many bytes of them have gathered, so a bulk load is never held as documents.
const GATHERED_BYTES_MAX: usize = 16 << 20;

#[derive(Clone, Copy, Default)]
pub struct Row<'a> {
    pub place: Place,
    pub namespace: &'a str,
    pub key: Option<Doc<'a>>,
    pub before: Option<Doc<'a>>,
    pub after: Option<Doc<'a>>,
    pub paths: Option<Doc<'a>>,
    pub operation: Option<&'a str>,
    pub to: Option<&'a str>,
}

impl<'a> Row<'a> {
    pub fn of(stored: Doc<'a>) -> Row<'a> {
        let mut row = Row::default();
        for (name, value) in stored {
            match name {
                b"_id" => row.place = Place::from_bytes(value.bytes),
                b"n" => row.namespace = value.as_str().unwrap_or_default(),
                b"k" => row.key = value.as_doc(),
                b"b" => row.before = value.as_doc(),
                b"a" => row.after = value.as_doc(),
                b"u" => row.paths = value.as_array(),
                b"o" => row.operation = value.as_str(),
                b"t" => row.to = value.as_str(),
                _ => {}
            }
        }
        row
    }

    /// The shard key of the document, which no write changes.
    pub fn shard_key(&self, layout: &Layout) -> Key {
        self.before.or(self.after).map_or(Key::MIN, |document| layout.key_of(document))
    }
}

pub fn id(place: Place) -> ValueBuf {
    Value::new(Kind::ObjectId, &place.to_bytes()).to_buf()
}

pub fn of_announcement(place: Place, announcement: &Announcement) -> DocBuf {
    let mut row = Writer::new();
    row.put("_id", id(place)).put("n", &announcement.namespace).put("o", &announcement.operation);
    if !announcement.to.is_empty() {
        row.put("t", &announcement.to);
    }
    row.finish()
}

/// Makes the rows of one log entry.
pub struct Recorder<'a> {
    definition: &'a CollectionDefinition,
    place: Place,
    gathered: Vec<u8>,
    encoded: Vec<Effect>,
}

impl<'a> Recorder<'a> {
    pub fn new(definition: &'a CollectionDefinition, place: Place) -> Recorder<'a> {
        Recorder { definition, place, gathered: Vec::new(), encoded: Vec::new() }
    }

    /// [`change::apply`], which notes each document as it was and as it becomes.
    pub(super) fn apply(&mut self, effects: &[Effect], table: &mut Table) -> stipple_store::Result<u64> {
        let (layout, mut written_bytes, mut read) = (table.layout().clone(), 0, Vec::new());
        for effect in effects {
            read.clear();
            match &effect.action {
                Some(Action::Insert(documents)) => self.add_new(&layout, documents),
                Some(Action::Segment(bytes)) => {
                    let segment = Segment::from_bytes(bytes.clone())?;
                    for block in 0..segment.blocks() {
                        segment.write_run(segment.block_rows(block), &mut read)?;
                        self.add_new(&layout, &read);
                        read.clear();
                    }
                }
                Some(Action::Put(after)) => {
                    let after = Doc::trusted(after);
                    table.find_identity(after)?.map(|row| table.write_document(row, &mut read)).transpose()?;
                    let paths = (!effect.replaces).then_some(&effect.paths[..]);
                    self.add(&layout, Docs::trusted(&read).next(), Some(after), paths);
                }
                Some(Action::Delete(identity)) => {
                    if let Some(row) = table.find(&Key::from_bytes(&identity.key), identity.id())? {
                        table.write_document(row, &mut read)?;
                        self.add(&layout, Some(Doc::trusted(&read)), None, None);
                    }
                }
                // The documents have only migrated.
                Some(Action::DeleteKeys(_)) | None => {}
            }
            written_bytes += change::apply(std::slice::from_ref(effect), table)?;
        }
        Ok(written_bytes)
    }

    fn add_new(&mut self, layout: &Layout, documents: &[u8]) {
        Docs::trusted(documents).for_each(|document| self.add(layout, None, Some(document), None));
    }

    fn add(&mut self, layout: &Layout, before: Option<Doc>, after: Option<Doc>, paths: Option<&[String]>) {
        let document = after.or(before).expect("a write has a document");
        let mut row = Writer::after(std::mem::take(&mut self.gathered));
        row.put("_id", id(self.place)).put("n", &self.definition.namespace).open_doc("k");
        for path in layout.shard_key().iter().flat_map(|key| key.fields()).map(|field| &field.path) {
            if let Lookup::Found(value) = path.lookup(document)
                && path.as_str() != "_id"
            {
                row.put(path.as_str(), value);
            }
        }
        row.put("_id", id_of(document)).close();
        for (name, image) in [("b", before), ("a", after)] {
            image.map(|image| row.put(name, image));
        }
        if let Some(paths) = paths {
            paths.iter().fold(row.open_array("u"), Writer::push).close();
        }
        (self.gathered, self.place) = (row.into_buffer(), self.place.next());
        if self.gathered.len() >= GATHERED_BYTES_MAX {
            self.encode();
        }
    }

    fn encode(&mut self) {
        self.encoded.extend(crate::rows::encode(&Vec::from_iter(Docs::trusted(&self.gathered)), &LAYOUT));
        self.gathered.clear();
    }

    /// The effects that add the rows to a journal.
    pub(super) fn finish(mut self) -> Vec<Effect> {
        self.encode();
        self.encoded
    }
}

/// The rows of a journal that lie after one place and up to another, a bounded batch at a time.
pub struct Scan {
    pub table: Arc<Table>,
    pub after: Place,
    pub through: Place,
    /// Leaves out the rows of documents with another `_id`.
    pub only: Option<ValueBuf>,
}

impl Scan {
    pub const ROWS_MAX: usize = 8192;
    pub const BYTES_MAX: usize = 2 << 20;

    pub fn new(table: Arc<Table>, after: Place, through: Place) -> Scan {
        Scan { table, after, through, only: None }
    }

    pub fn is_done(&self) -> bool {
        self.after >= self.through
    }

    /// Moves `after` past the rows that it returns. `share` divides the bounds.
    pub fn next(&mut self, share: usize, host: &Host) -> Result<Batch> {
        self.table.usable()?;
        let rows_max = Self::ROWS_MAX.div_ceil(share);
        let mut find = Writer::new();
        find.put("find", "").put("limit", rows_max as i64).open_doc("sort").put("_id", 1).close().open_doc("filter");
        find.open_doc("_id").put("$gt", id(self.after)).put("$lte", id(self.through)).close();
        self.only.as_ref().map(|only| find.open_doc("k._id").put("$eq", only).close());
        find.close();
        let mut cursor = Query::parse(find.finish().as_doc())?.open(self.table.clone(), false, host)?;
        let batch = cursor.next_batch(rows_max, Self::BYTES_MAX.div_ceil(share))?;
        self.after = match Docs::trusted(&batch.bytes).last() {
            Some(last) if !batch.done || batch.count == rows_max => Place::from_bytes(id_of(last).bytes),
            _ => self.through,
        };
        Ok(batch)
    }
}
