//! A replica's whole state at one log entry, and its encoding as a manifest that names segment files.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use stipple_document::{DOCUMENT_DEPTH_MAX, Doc, IndexSpec, ShardKey};
use stipple_host::Mapped;

use crate::fault::{Fault, Result};
use crate::format::{FileRecord, Manifest, PartRecord, TableRecord, Trailer};
use crate::layout::Layout;
use crate::part::Part;
use crate::segment::Segment;
use crate::table::Table;

pub(crate) const MANIFEST_NAME: &str = "manifest";
/// Segments this small live inside the manifest, so that a tiny collection costs no file and no sync of its own.
pub(crate) const INLINE_BYTES_MAX: usize = 16 << 10;

pub(crate) type Tables = imbl::OrdMap<u64, Arc<Table>>;

pub(crate) fn segment_name(file: u64) -> String {
    format!("{file:08}.segment")
}

/// What was stored beside the tables. A new store has index zero and no metadata.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recovered {
    pub applied_index: u64,
    pub metadata: Bytes,
}

/// A pinned state, to be written or sent. Later edits do not change it.
#[derive(Clone, Default)]
pub struct Checkpoint {
    pub(crate) tables: Tables,
    pub(crate) beside: Recovered,
    /// Rises with each capture and each installed snapshot.
    pub(crate) sequence: u64,
}

impl Checkpoint {
    pub fn applied_index(&self) -> u64 {
        self.beside.applied_index
    }

    /// The state as named files, to be copied to another node's `Store::install`. It reads and checks every segment,
    /// but copies none. Release each file once it is sent.
    pub fn snapshot(&self) -> Result<Vec<(String, Arc<dyn Mapped>)>> {
        self.tables.values().try_for_each(|table| table.usable())?;
        let mut files = Vec::new();
        let manifest = self.encode(|part| {
            let file = files.len() as u64 + 1;
            files.push((segment_name(file), part.segment.lanes.pages.lend()?));
            Ok(file)
        })?;
        files.push((MANIFEST_NAME.to_owned(), Arc::new(manifest)));
        Ok(files)
    }

    /// The manifest. `file_of` finds a file for each segment that is too large to go inside it.
    pub(crate) fn encode(&self, mut file_of: impl FnMut(&Part) -> Result<u64>) -> Result<Vec<u8>> {
        let Recovered { applied_index, metadata } = self.beside.clone();
        let mut manifest = Manifest { applied_index, metadata, tables: Vec::new() };
        for (&id, table) in &self.tables {
            let mut table = Table::clone(table);
            table.seal()?;
            manifest.tables.push(TableRecord {
                id,
                shard_key: table.layout().shard_key().map(|key| key.pattern().as_bytes().to_vec()),
                indexes: table.layout().indexes().iter().map(|index| index.definition().as_bytes().to_vec()).collect(),
                parts: table.parts().iter().map(|part| encode_part(part, &mut file_of)).collect::<Result<_>>()?,
                condemned_by: table.condemned_by.as_deref().map(str::to_owned),
            });
        }
        let mut bytes = Vec::new();
        manifest.append_to(&mut bytes);
        Ok(bytes)
    }

    /// Reads the manifest called `name`. `open` gives the part, with nothing deleted, of each file that it names.
    pub(crate) fn decode(
        name: &str,
        bytes: &[u8],
        mut open: impl FnMut(FileRecord) -> Result<Part>,
    ) -> Result<Checkpoint> {
        let (Manifest { applied_index, metadata, tables: records }, _) = Manifest::read(name, bytes)?;
        let (mut tables, mut files) = (Tables::new(), BTreeSet::new());
        for record in records {
            let layout = decode_layout(&record).map_err(|_| Fault::damaged(name, "a key or an index is invalid"))?;
            let layout = Arc::new(layout);
            let mut table = Table::new(layout.clone());
            table.condemned_by = record.condemned_by.map(Arc::from);
            for record in record.parts {
                let part = match record.file {
                    Some(file) if file.is_possible() && files.insert(file.number) => open(file)?,
                    Some(_) => return Err(Fault::damaged(name, "it names a file twice, or one that cannot be")),
                    None => Part::new(Segment::in_memory(name.to_owned(), record.inline.clone())?),
                };
                table.parts.push(part.with_deletions(name, &record.deletions)?, &layout);
            }
            tables.insert(record.id, Arc::new(table));
        }
        Ok(Checkpoint { tables, beside: Recovered { applied_index, metadata }, sequence: 0 })
    }
}

impl FileRecord {
    fn is_possible(&self) -> bool {
        (1..u64::MAX / 2).contains(&self.number) && Segment::is_possible(self.rows as usize, self.bson_bytes)
    }
}

fn encode_part(part: &Part, file_of: &mut impl FnMut(&Part) -> Result<u64>) -> Result<PartRecord> {
    let is_inline = part.segment.stored_bytes() <= INLINE_BYTES_MAX && part.segment.lanes.pages.is_in_memory();
    Ok(PartRecord {
        file: if is_inline { None } else { Some(part.segment.file_record(file_of(part)?)) },
        inline: if is_inline { part.segment.bytes()? } else { Bytes::new() },
        deletions: part.deletion_record(),
    })
}

fn decode_layout(record: &TableRecord) -> stipple_document::Result<Layout> {
    let doc = |bytes| Doc::checked(bytes, DOCUMENT_DEPTH_MAX);
    let shard_key = record.shard_key.as_deref().map(|pattern| ShardKey::parse(doc(pattern)?)).transpose()?;
    let indexes = record.indexes.iter().map(|definition| IndexSpec::parse(doc(definition)?));
    Ok(Layout::new(shard_key, indexes.collect::<stipple_document::Result<_>>()?))
}
