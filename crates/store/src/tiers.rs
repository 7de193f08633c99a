//! Keeps rows of unlike size in different files, so that merges of small rows never copy large ones.
//!
//! A **blob file** is a segment whose rows are large. Nothing else marks it, so it is logged, checked, copied and read
//! as any segment is. It is rewritten only to fill it, to free deleted rows, or to give it a new index.

use bytes::Bytes;
use stipple_document::Doc;

use crate::builder::SegmentBuilder;
use crate::fault::Result;
use crate::layout::Layout;
use crate::segment::Segment;

/// A smaller document stays in ordinary segments.
pub const BLOB_ROW_BYTES_MIN: u64 = 64 << 10;
/// A blob file that was made with this much BSON is full. So a document of this size has one to itself.
pub const BLOB_FILE_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Segment,
    /// A blob file that documents share.
    Shared,
    /// The blob file of one document.
    Own,
}

impl Tier {
    #[inline]
    fn of(document_bytes: u64) -> Tier {
        match document_bytes {
            ..BLOB_ROW_BYTES_MIN => Tier::Segment,
            BLOB_ROW_BYTES_MIN..BLOB_FILE_BYTES => Tier::Shared,
            _ => Tier::Own,
        }
    }
}

/// What a table holds in one tier. The memtable counts among the segments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TierStats {
    pub files: u64,
    pub documents: u64,
    pub bson_bytes: u64,
    /// With the indexes, and with deleted rows.
    pub stored_bytes: u64,
}

impl Segment {
    /// It goes by the mean size of a row, which also suits a segment that was written with rows of every size.
    pub fn tier(&self) -> Tier {
        match Tier::of(self.bson_bytes() / self.rows().max(1) as u64) {
            Tier::Own if self.rows() > 1 => Tier::Shared,
            tier => tier,
        }
    }

    /// For a full blob file, or any segment as large, what the name of a copy of it holds. A checkpoint can take such a copy over, as
    /// [`Store::with_copies_in`](crate::Store::with_copies_in) says.
    pub fn copy_label(&self) -> Option<String> {
        let bytes = if self.is_blob_file() { self.bson_bytes() } else { self.stored_bytes() as u64 };
        (bytes >= BLOB_FILE_BYTES).then(|| format!("{:016x}", self.lanes.pages.fingerprint()))
    }

    pub(crate) fn is_blob_file(&self) -> bool {
        self.tier() != Tier::Segment
    }
}

/// Makes as many segments as the sizes and the number of its rows call for.
pub struct TieredBuilder<'a> {
    layout: &'a Layout,
    owner: Option<Bytes>,
    /// By tier.
    open: [SegmentBuilder; 3],
    finished: Vec<Bytes>,
    finished_rows: usize,
    finished_bson_bytes: u64,
}

impl<'a> TieredBuilder<'a> {
    /// The large values of documents that lie within `owner` are copied only once, into their file.
    pub fn new(layout: &'a Layout, owner: Option<Bytes>) -> TieredBuilder<'a> {
        let open = std::array::from_fn(|_| SegmentBuilder::sharing(owner.clone()));
        TieredBuilder { layout, owner, open, finished: Vec::new(), finished_rows: 0, finished_bson_bytes: 0 }
    }

    pub(crate) fn rows(&self) -> usize {
        self.finished_rows + self.open.iter().map(SegmentBuilder::rows).sum::<usize>()
    }

    pub(crate) fn bson_bytes(&self) -> u64 {
        self.finished_bson_bytes + self.open.iter().map(SegmentBuilder::bson_bytes).sum::<u64>()
    }

    #[inline]
    pub fn push(&mut self, doc: Doc) {
        self.with_room(Tier::of(doc.as_bytes().len() as u64)).push(doc);
    }

    /// The rows stay in the tier of their segment.
    pub(crate) fn push_rows(&mut self, segment: &Segment, block: usize, selection: &[u16]) -> Result<()> {
        self.with_room(segment.tier()).push_rows(segment, block, selection)
    }

    /// `Segment::from_bytes` opens each. None is empty.
    pub fn finish(mut self) -> Vec<Bytes> {
        (0..self.open.len()).for_each(|tier| self.close(tier));
        self.finished
    }

    #[inline]
    fn with_room(&mut self, tier: Tier) -> &mut SegmentBuilder {
        if tier == Tier::Own || self.open[tier as usize].is_full() {
            self.close(tier as usize);
        }
        &mut self.open[tier as usize]
    }

    fn close(&mut self, tier: usize) {
        if self.open[tier].rows() > 0 {
            let builder = std::mem::replace(&mut self.open[tier], SegmentBuilder::sharing(self.owner.clone()));
            self.finished_rows += builder.rows();
            self.finished_bson_bytes += builder.bson_bytes();
            self.finished.push(builder.finish(self.layout));
        }
    }
}
