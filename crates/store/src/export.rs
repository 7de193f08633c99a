//! A table as files for a backup, and the way back from those files to its documents.
//!
//! A segment is named by its content, so a later backup needs only the new ones, and every segment's deletions.

use std::sync::Arc;

use bytes::Bytes;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::fault::Result;
use crate::format::{DeletionRecord, Trailer};
use crate::pages::PAGE_BYTES;
use crate::part::Part;
use crate::segment::Segment;
use crate::table::Table;

/// The name of a segment that has these bytes.
pub fn content_hash(segment: &[u8]) -> u128 {
    xxh3_128(segment)
}

/// One segment of a pinned table. Its bytes stay readable for as long as this lives.
#[derive(Clone)]
pub struct Exported {
    pub hash: u128,
    pub segment: Arc<Segment>,
    /// For [`Part::import`]. They carry their own checksum.
    pub deletions: Bytes,
    /// The rows that are not deleted.
    pub documents: u64,
}

impl Table {
    /// Every row, those of the memtable included. It reads all of each segment that has not been exported before.
    pub fn export(&self) -> Result<Vec<Exported>> {
        self.usable()?;
        let mut table = self.clone();
        table.seal()?;
        let export = |part: &Part| {
            let mut deletions = Vec::new();
            part.deletion_record().append_to(&mut deletions);
            let (hash, segment) = (part.segment.content_hash()?, part.segment.clone());
            Ok(Exported { hash, segment, deletions: deletions.into(), documents: part.live_rows() as u64 })
        };
        table.parts().iter().map(export).collect()
    }
}

impl Segment {
    /// A checked piece of the encoded segment. Only its end cuts the piece short.
    pub fn read(&self, offset: u64, bytes_max: usize) -> Result<Bytes> {
        let pages = &self.lanes.pages;
        let (start, data_bytes) = (offset as usize, pages.data_bytes());
        let end = start.saturating_add(bytes_max);
        let mut piece = pages.get(start.min(data_bytes)..end.min(data_bytes))?.to_vec();
        if end > data_bytes {
            let trailer = pages.trailer()?;
            let within = |place: usize| place.saturating_sub(data_bytes).min(trailer.len());
            piece.extend_from_slice(&trailer[within(start)..within(end)]);
        }
        Ok(piece.into())
    }

    fn content_hash(&self) -> Result<u128> {
        if let Some(&known) = self.content_hash.get() {
            return Ok(known);
        }
        let (pages, mut hasher) = (&self.lanes.pages, Xxh3Default::new());
        for start in (0..pages.data_bytes()).step_by(PAGE_BYTES) {
            hasher.update(pages.get(start..pages.data_bytes().min(start + PAGE_BYTES))?);
        }
        hasher.update(pages.trailer()?);
        Ok(*self.content_hash.get_or_init(|| hasher.digest128()))
    }
}

impl Part {
    /// Opens an exported segment that is called `name`. The bytes may come from anywhere: every row is verified.
    pub fn import(name: &str, segment: Bytes, deletions: &[u8]) -> Result<Part> {
        let segment = Segment::in_memory(name.to_owned(), segment)?;
        segment.verify()?;
        let name = format!("the list of deletions from {name}");
        Part::new(segment).with_deletions(&name, &DeletionRecord::read(&name, deletions)?.0)
    }
}
