//! Reads a segment: immutable rows, kept as columns, in memory or in a mapped file.
//!
//! Opening checks the whole structure, so that damage is a `Fault` and never a panic. The BSON inside dictionary
//! entries is guarded only by checksums, so a segment from outside the cluster must also pass [`Segment::verify`].

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Key, Path, Value};

use crate::builder::SHAPES_MAX;
use crate::column::Column;
use crate::documents::RowWords;
use crate::extents::{ByField, Within};
use crate::fault::{Fault, Result};
use crate::format::{
    DictionaryHeader, FOOTER_BYTES, FileRecord, IndexHeader, LaneHeader, SegmentHeader, Trailer, trailer_bytes,
};
use crate::ids::{IdFilter, IdRange, prefix};
use crate::index::{ElementList, Elements, Index, Permutation};
use crate::lane::{BLOCK_ROWS, Lanes};
use crate::layout::{Layout, single_value};
use crate::pages::{Mapping, Pages, UNREADABLE};
use crate::ranges::KeyCache;
use crate::schema::{RAW_SIGNATURE, SHAPE_LANE, Schema};
use crate::shape::{ColumnId, Location, Resolved, Shape};
use crate::spatial::{FineBoxes, RUN_ROWS, SpatialIndex};

pub const SEGMENT_ROWS_MAX: usize = 1 << 20;
/// A segment may pass this by one document.
pub const SEGMENT_BSON_BYTES_MAX: u64 = 256 << 20;
/// More than any collection has. Each index costs memory for each shape.
const INDEXES_MAX: usize = 128;

/// Rows count from the start of the segment. A range of rows lies within one block, and a selection is rising
/// offsets within one block.
pub struct Segment {
    rows: usize,
    bson_bytes: u64,
    pub(crate) schema: Schema,
    pub(crate) lanes: Lanes,
    /// By column.
    dictionaries: Vec<DictionaryHeader>,
    pub(crate) permutations: Vec<Permutation>,
    element_lists: Vec<ElementList>,
    pub(crate) id_range: IdRange,
    pub(crate) id_filter: Option<IdFilter>,
    pub(crate) spatial: Option<SpatialIndex>,
    pub(crate) has_best_compression: bool,
    pub(crate) key_cache: KeyCache,
    pub(crate) content_hash: OnceLock<u128>,
    /// Only those for which documents had to be read.
    pub(crate) read_extents: ByField<Within>,
}

impl Segment {
    /// Opens what `SegmentBuilder::finish` gave, and checks every checksum.
    pub fn from_bytes(bytes: Bytes) -> Result<Arc<Segment>> {
        Segment::in_memory("a segment in memory".to_owned(), bytes)
    }

    /// The same for bytes that have just been made or checked. Each page is checked when it is first read.
    pub fn from_sound_bytes(bytes: Bytes) -> Result<Arc<Segment>> {
        Segment::open("a segment in memory".to_owned(), bytes, None)
    }

    pub(crate) fn in_memory(name: String, bytes: Bytes) -> Result<Arc<Segment>> {
        let segment = Segment::open(name, bytes, None)?;
        segment.bytes()?;
        Ok(segment)
    }

    /// Each page is checked when it is first read.
    pub(crate) fn mapped(name: String, mapping: Mapping) -> Result<Arc<Segment>> {
        let bytes = mapping.file.bytes();
        let load_last = |count| mapping.file.load(bytes.len().saturating_sub(count)..bytes.len());
        let loaded = load_last(FOOTER_BYTES).and_then(|()| load_last(trailer_bytes(bytes)));
        loaded.map_err(|_| Fault::damaged(&name, UNREADABLE))?;
        let segment = Segment::open(name, Bytes::from_owner(mapping.clone()), Some(mapping.clone()))?;
        // The header is parsed, and its pages are not needed again.
        mapping.file.release();
        Ok(segment)
    }

    /// Stands in for a file that cannot be opened. Its rows are raw, so that no reader can rule one out unread, and
    /// every read fails.
    pub(crate) fn lost(name: String, cause: &'static str, record: FileRecord) -> Result<Arc<Segment>> {
        let FileRecord { rows, bson_bytes, fingerprint, .. } = record;
        let zeros = |rows: u32| LaneHeader { rows, blocks: vec![0; (rows as usize).div_ceil(BLOCK_ROWS)] };
        let header = SegmentHeader {
            rows,
            bson_bytes,
            shapes: vec![RAW_SIGNATURE.to_vec()],
            lanes: [rows, rows, 1].map(zeros).into(),
            dictionaries: vec![DictionaryHeader { entries: 0, offsets_lane: 2, start: 0 }],
            indexes: vec![IndexHeader { path: "_id".to_owned(), sorted_rows: rows, ..IndexHeader::default() }],
            greatest_id: Key::max().to_vec(),
            ..SegmentHeader::default()
        };
        Segment::assemble(header, Pages::lost(name, cause, fingerprint))
    }

    pub(crate) fn is_possible(rows: usize, bson_bytes: u64) -> bool {
        rows <= SEGMENT_ROWS_MAX && bson_bytes <= 2 * SEGMENT_BSON_BYTES_MAX
    }

    fn open(name: String, file: Bytes, mapping: Option<Mapping>) -> Result<Arc<Segment>> {
        let (mut header, data_bytes) = SegmentHeader::read(&name, &file)?;
        let pages = Pages::new(name, file, data_bytes, std::mem::take(&mut header.page_checksums), mapping)?;
        Segment::assemble(header, pages)
    }

    fn assemble(header: SegmentHeader, pages: Arc<Pages>) -> Result<Arc<Segment>> {
        let (rows, bson_bytes) = (header.rows as usize, header.bson_bytes);
        // The shape of raw rows may come after the last of the others.
        let has_few_parts = header.shapes.len() <= SHAPES_MAX + 1 && header.indexes.len() <= INDEXES_MAX;
        pages.require(Segment::is_possible(rows, bson_bytes) && has_few_parts, "it is larger than any segment")?;
        let lanes = Lanes::open(pages.clone(), &header.lanes)?;
        let mut schema = Schema::default();
        for signature in &header.shapes {
            schema.add(signature).ok_or_else(|| pages.damaged("a shape is malformed"))?;
        }
        let is_whole = (0..schema.lanes()).all(|lane| lanes.has(lane, rows));
        pages.require(is_whole, "its lanes do not match its rows")?;
        let shape_ids = 0..schema.shapes.len() as i64;
        let mut shape_bounds = (0..rows.div_ceil(BLOCK_ROWS)).map(|block| lanes.lane(SHAPE_LANE).bounds(block));
        pages.require(shape_bounds.all(|(min, _)| shape_ids.contains(&min)), "a row has an unknown shape")?;

        let mut stored = header.dictionaries.into_iter().take_while(|next| next.entries as usize <= rows);
        let dictionaries = schema.columns.iter().map(|column| match column.encoding.has_dictionary() {
            true => stored.next().filter(|next| lanes.has(next.offsets_lane as usize, next.entries as usize + 1)),
            false => Some(DictionaryHeader::default()),
        });
        let dictionaries =
            dictionaries.collect::<Option<_>>().ok_or_else(|| pages.damaged("a dictionary is missing"))?;
        let permutations = header.indexes.into_iter().map(|index| Permutation::open(index, &schema, &lanes, rows));
        let permutations = permutations.collect::<Result<Vec<_>>>()?;
        pages
            .require(permutations.first().is_some_and(|first| first.paths[0].as_str() == "_id"), "_id has no index")?;
        let element_lists = header.elements.into_iter().map(|list| ElementList::open(list, &lanes));
        let element_lists = element_lists.collect::<Result<_>>()?;
        let spatial = header.spatial.map(|spatial| SpatialIndex::open(spatial, rows, &pages)).transpose()?;
        if let Some(spatial) = &spatial {
            schema.locate(&spatial.path);
        }
        let (key_cache, content_hash, read_extents) = Default::default();
        Ok(Arc::new(Segment {
            rows,
            bson_bytes,
            schema,
            lanes,
            dictionaries,
            permutations,
            element_lists,
            id_range: IdRange { least: prefix(&header.least_id), greatest: prefix(&header.greatest_id) },
            id_filter: IdFilter::open(header.id_filter_start, header.id_filter_bytes),
            spatial,
            has_best_compression: header.has_best_compression,
            key_cache,
            content_hash,
            read_extents,
        }))
    }

    /// Checks that every row is a document that may be stored, and that together they have the stated size. After
    /// that no reader in this crate panics, whoever wrote the bytes. Indexes and bounds are not compared with the
    /// rows, so only the documents can be trusted.
    pub fn verify(&self) -> Result<()> {
        let (pages, mut bytes_left, mut document) = (&self.lanes.pages, self.bson_bytes as usize, Vec::new());
        const WRONG_SIZE: &str = "its rows do not have the stated size";
        for block in 0..self.blocks() {
            let selection: Vec<u16> = (0..self.block_rows(block).len() as u16).collect();
            let (rows, words) = self.read_words(block, &selection)?;
            for (row, RowWords { shape, start }) in self.block_rows(block).zip(rows) {
                // Dictionary entries can be shared, so a row may be far larger than the file.
                let bytes = self.document_bytes(row)?;
                pages.require(bytes <= bytes_left.min(DOCUMENT_BYTES_MAX), WRONG_SIZE)?;
                pages.require(self.shape_of(row)? == shape as usize, "a block's bounds do not match its shapes")?;
                bytes_left -= bytes;
                document.clear();
                self.write_words(&self.shapes()[shape as usize], &words[start as usize..], &mut document)?;
                pages.require(Doc::storable(&document).is_ok(), "a row is not valid BSON")?;
            }
        }
        pages.require(bytes_left == 0, WRONG_SIZE)?;
        // A reader may fetch all of a dictionary, and so meet an entry that no row has.
        let mut columns = (0..self.schema.columns.len()).map(|id| self.column(id));
        let entries: usize = columns.clone().map(Column::dictionary_len).sum();
        pages.require(entries as u64 <= self.bson_bytes, "it has more dictionary entries than values")?;
        columns.try_for_each(|column| (0..column.dictionary_len() as i64).try_for_each(|at| column.entry(at).map(drop)))
    }

    /// The first damage that a read or a scrub has found.
    pub fn damage(&self) -> Option<Fault> {
        self.lanes.pages.damage()
    }

    pub(crate) fn file_record(&self, number: u64) -> FileRecord {
        let fingerprint = self.lanes.pages.fingerprint();
        FileRecord { number, rows: self.rows as u32, bson_bytes: self.bson_bytes, fingerprint }
    }

    /// The encoded segment, with every page checked.
    pub fn bytes(&self) -> Result<Bytes> {
        self.lanes.pages.file()
    }

    pub fn stored_bytes(&self) -> usize {
        self.lanes.pages.file_bytes()
    }

    /// The size of all its documents.
    pub fn bson_bytes(&self) -> u64 {
        self.bson_bytes
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn blocks(&self) -> usize {
        self.rows.div_ceil(BLOCK_ROWS)
    }

    #[inline]
    pub fn block_rows(&self, block: usize) -> Range<usize> {
        block * BLOCK_ROWS..self.rows.min((block + 1) * BLOCK_ROWS)
    }

    #[inline]
    pub fn shapes(&self) -> &[Shape] {
        &self.schema.shapes
    }

    /// The shape of all the rows of a block, if they have but one.
    #[inline]
    pub fn block_shape(&self, block: usize) -> Option<usize> {
        let (min, max) = self.lanes.lane(SHAPE_LANE).bounds(block);
        (min == max).then_some(min as usize)
    }

    pub(crate) fn check_shapes(&self, ids: &[i64]) -> Result<()> {
        let greatest = ids.iter().fold(0, |greatest, &id| greatest.max(id as u64));
        self.lanes.pages.require(greatest < self.shapes().len() as u64, "a row has an unknown shape")
    }

    /// Writes the rows' places in `shapes()` to the front of `out`.
    pub fn shape_ids(&self, rows: Range<usize>, out: &mut [i64]) -> Result<()> {
        self.lanes.lane(SHAPE_LANE).decode(rows.clone(), out)?;
        self.check_shapes(&out[..rows.len()])
    }

    #[inline]
    pub fn shape_of(&self, row: usize) -> Result<usize> {
        if let Some(shape) = self.block_shape(row / BLOCK_ROWS) {
            return Ok(shape);
        }
        let id = self.lanes.lane(SHAPE_LANE).get(row)?;
        self.check_shapes(&[id]).map(|()| id as usize)
    }

    #[inline]
    pub fn column(&self, id: ColumnId) -> Column<'_> {
        Column { lanes: &self.lanes, of: &self.schema.columns[id], dictionary: &self.dictionaries[id] }
    }

    /// The ordered indexes that the segment was built with, starting with that of `_id`.
    #[inline]
    pub fn indexes(&self) -> impl Iterator<Item = Index<'_>> {
        self.permutations.iter().map(|permutation| Index { segment: self, permutation })
    }

    /// One for each path of those indexes on which some row has an array.
    #[inline]
    pub fn elements(&self) -> impl Iterator<Item = Elements<'_>> {
        self.element_lists.iter().map(|list| Elements { segment: self, list })
    }

    /// An index that starts with a path.
    pub fn index(&self, path: &Path) -> Option<Index<'_>> {
        self.indexes().find(|index| index.permutation.paths[0] == *path)
    }

    pub(crate) fn index_in_order(&self, paths: &[Path]) -> Option<Index<'_>> {
        self.indexes().find(|index| index.permutation.paths == paths)
    }

    #[inline]
    pub fn id_index(&self) -> Index<'_> {
        Index { segment: self, permutation: &self.permutations[0] }
    }

    /// The boxes, if the segment was built with a geo index on the layout's path.
    pub fn spatial(&self, layout: &Layout) -> Option<&SpatialIndex> {
        self.spatial.as_ref().filter(|spatial| layout.geo().is_some_and(|geo| geo.path == spatial.path))
    }

    /// The boxes of a block's runs, in a segment that has boxes.
    #[inline]
    pub fn run_boxes(&self, block: usize) -> Result<FineBoxes<'_>> {
        let spatial = self.spatial.as_ref().expect("the segment has boxes");
        spatial.run_boxes(&self.lanes.pages, self.block_rows(block))
    }

    /// The boxes of a run's rows, if the segment keeps them and the run has a box.
    pub fn row_boxes(&self, block: usize, run: usize) -> Result<Option<FineBoxes<'_>>> {
        let (spatial, start) = (self.spatial.as_ref().expect("the segment has boxes"), self.block_rows(block).start);
        let rows = start + run * RUN_ROWS..self.rows.min(start + (run + 1) * RUN_ROWS);
        self.run_boxes(block)?.get(run).map_or(Ok(None), |rect| spatial.row_boxes(&self.lanes.pages, rows, rect))
    }

    /// Where one of its shapes keeps the location at any path.
    #[inline]
    pub fn location_at(&self, shape: &Shape, path: &Path) -> Location {
        let is_known = self.spatial.as_ref().is_some_and(|spatial| spatial.path == *path);
        if is_known { shape.location } else { self.schema.location_at(shape, path) }
    }

    /// Whether the segment has the layout's indexes and no others.
    pub(crate) fn fits(&self, layout: &Layout) -> bool {
        self.fits_but_for_indexes(layout)
            && self.permutations.len() == layout.orders().len()
            && layout.orders().iter().all(|paths| self.index_in_order(paths).is_some())
    }

    /// The same, leaving out the ordered indexes other than that of `_id`.
    pub(crate) fn fits_but_for_indexes(&self, layout: &Layout) -> bool {
        self.spatial.as_ref().map(|own| (&own.path, own.grid)) == layout.geo().map(|geo| (&geo.path, geo.grid))
            && self.spatial.as_ref().is_none_or(|own| own.time_paths == layout.time_paths())
            && !self.permutations[0].is_worth_storing()
    }

    /// Shows `visit` the value that indexes and keys see at `path` in a row, taking an array for null.
    pub(crate) fn with_value<T>(&self, row: usize, path: &Path, visit: impl FnOnce(Value) -> T) -> Result<T> {
        match self.shapes()[self.shape_of(row)?].resolve(path.as_str()) {
            Resolved::Missing => Ok(visit(Value::NULL)),
            Resolved::Column(column) => self.column(column).value(row, &mut [0; 12]).map(visit),
            _ => {
                let mut document = Vec::new();
                self.write_document(row, &mut document)?;
                Ok(visit(single_value(path, Doc::trusted(&document)).unwrap_or(Value::NULL)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builder::SegmentBuilder;

    #[test]
    fn a_malformed_entry_that_no_row_has_fails_verification() {
        let mut builder = SegmentBuilder::new();
        (0..100).for_each(|id| builder.push(Doc::from(&bson::rawdoc! {"_id": id, "name": "same"})));
        let mut file = builder.finish(&Layout::default()).to_vec();
        Segment::from_bytes(file.clone().into()).unwrap().verify().unwrap();

        let (mut header, data_bytes) = SegmentHeader::read("sound", &file).unwrap();
        header.dictionaries[0].entries += 1;
        header.lanes[header.dictionaries[0].offsets_lane as usize].rows += 1;
        file.truncate(data_bytes);
        header.append_to(&mut file);
        let forged = Segment::from_bytes(file.into()).unwrap();
        forged.write_document(0, &mut Vec::new()).unwrap();
        assert!(forged.write_run(0..100, &mut Vec::new()).is_err() && forged.verify().is_err());
    }
}
