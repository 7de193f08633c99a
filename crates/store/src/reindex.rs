//! Gives a segment other indexes. Its columns, and the indexes that stay, are copied as they are packed. Every row
//! keeps its number, deleted or not.

use std::cell::OnceCell;

use bytes::Bytes;
use stipple_document::Path;

use crate::draft::Draft;
use crate::fault::Result;
use crate::format::{DictionaryHeader, ElementsHeader, IndexHeader, SegmentHeader, SpatialHeader, Trailer};
use crate::index::Indexer;
use crate::interner::Interner;
use crate::layout::Layout;
use crate::schema::{SHAPE_LANE, Schema};
use crate::segment::Segment;
use crate::shape::ColumnId;
use crate::sort::Values;
use crate::source::Source;

impl Segment {
    /// Whether it would fit the layout with other indexes alone. A new shard key may ask for another order of the rows.
    pub(crate) fn can_be_reindexed(&self, layout: &Layout) -> bool {
        let is_of_key = |paths: &&Vec<Path>| layout.key_fields().first().is_some_and(|field| field.path == paths[0]);
        self.fits_but_for_indexes(layout)
            && layout.orders().iter().filter(is_of_key).all(|paths| self.index_in_order(paths).is_some())
    }

    pub(crate) fn reindexed(&self, layout: &Layout) -> Result<Bytes> {
        let (file, pages) = (self.bytes()?, &self.lanes.pages);
        let (mut old, _) = SegmentHeader::read("a segment that gets other indexes", &file)?;
        let piece = |start: u32, bytes: u32| pages.get(start as usize..start as usize + bytes as usize);
        let copy_lane = |draft: &mut _, id: u32| -> Result<u32> {
            Ok(Draft::add_packed_lane(draft, old.lanes[id as usize].clone(), self.lanes.lane(id as usize).bytes()?))
        };

        let mut draft = Draft::default();
        for id in 0..self.schema.lanes() {
            copy_lane(&mut draft, id as u32)?;
        }
        let columns = (0..self.schema.columns.len()).map(|id| self.column(id));
        for column in columns.filter(|column| column.encoding().has_dictionary()) {
            let offsets_lane = copy_lane(&mut draft, column.dictionary.offsets_lane)?;
            let (start, _) = draft.add_piece(column.dictionary_bytes()?);
            draft.header.dictionaries.push(DictionaryHeader { offsets_lane, start, ..*column.dictionary });
        }
        old.indexes.retain(|index| layout.orders().iter().any(|paths| index.is_in_order(paths)));
        old.elements.retain(|list| old.indexes.iter().flat_map(IndexHeader::paths).any(|path| path == list.path));
        for mut index in old.indexes {
            index.lane = index.lane.map(|lane| copy_lane(&mut draft, lane)).transpose()?;
            if index.filter_bytes > 0 {
                (index.filter_start, _) = draft.add_piece(piece(index.filter_start, index.filter_bytes)?);
            }
            draft.header.indexes.push(index);
        }
        for list in old.elements {
            let first_lane = copy_lane(&mut draft, list.first_lane)?;
            copy_lane(&mut draft, list.first_lane + 1)?;
            copy_lane(&mut draft, list.first_lane + 2)?;
            let (keys_start, _) = draft.add_piece(piece(list.keys_start, list.keys_bytes)?);
            draft.header.elements.push(ElementsHeader { first_lane, keys_start, ..list });
        }
        if let Some((header, spatial)) = old.spatial.zip(self.spatial.as_ref()) {
            let (runs_start, _) = draft.add_piece(pages.get(spatial.fine_boxes_range())?);
            draft.header.spatial = Some(SpatialHeader { runs_start, ..header });
        }
        let (id_filter_start, id_filter_bytes) = draft.add_piece(piece(old.id_filter_start, old.id_filter_bytes)?);

        if draft.header.indexes.len() < layout.orders().len() {
            let (source, rows) = (Stored::new(self, &file)?, Vec::from_iter(0..self.rows() as u32));
            let by_id = Values::read(&source, &layout.orders()[0][0])?.sort(&rows)?;
            Indexer { source: &source, stored: &rows, places: &rows }.add_missing(&mut draft, layout, &by_id)?;
        }
        let SegmentHeader { rows, bson_bytes, shapes, least_id, greatest_id, has_best_compression, .. } = old;
        draft.header = SegmentHeader {
            rows,
            bson_bytes,
            shapes,
            least_id,
            greatest_id,
            id_filter_start,
            id_filter_bytes,
            has_best_compression,
            ..draft.header
        };
        Ok(draft.finish())
    }
}

/// All the rows of a segment, of which only the columns that are asked for are read.
struct Stored<'a> {
    segment: &'a Segment,
    file: &'a Bytes,
    shapes: Vec<u16>,
    /// By column. Each is filled when its codes are first read.
    dictionaries: Vec<OnceCell<Interner>>,
}

impl<'a> Stored<'a> {
    fn new(segment: &'a Segment, file: &'a Bytes) -> Result<Stored<'a>> {
        let mut ids = Vec::new();
        read_whole(segment, SHAPE_LANE, &mut ids)?;
        segment.check_shapes(&ids)?;
        let dictionaries = segment.schema.columns.iter().map(|_| OnceCell::new()).collect();
        Ok(Stored { segment, file, shapes: ids.iter().map(|&id| id as u16).collect(), dictionaries })
    }
}

fn read_whole(segment: &Segment, lane: usize, words: &mut Vec<i64>) -> Result<()> {
    words.resize(segment.rows(), 0);
    let mut blocks = (0..segment.blocks()).map(|block| segment.block_rows(block));
    blocks.try_for_each(|rows| segment.lanes.lane(lane).decode(rows.clone(), &mut words[rows]))
}

impl Source for Stored<'_> {
    fn schema(&self) -> &Schema {
        &self.segment.schema
    }

    fn shapes(&self) -> &[u16] {
        &self.shapes
    }

    fn bson_bytes(&self) -> u64 {
        self.segment.bson_bytes()
    }

    fn read_lane(&self, lane: usize, words: &mut Vec<i64>) -> Result<()> {
        read_whole(self.segment, lane, words)?;
        let id = self.schema().column_of_lane(lane);
        let column = self.segment.column(id);
        if column.encoding().has_dictionary() && self.dictionaries[id].get().is_none() {
            words.iter().try_for_each(|&code| column.checked_code(code).map(drop))?;
            let mut values = Interner::default();
            for code in 0..column.dictionary_len() as i64 {
                values.append_new(column.entry(code)?.bytes, Some(self.file));
            }
            _ = self.dictionaries[id].set(values);
        }
        Ok(())
    }

    fn dictionary(&self, column: ColumnId) -> &Interner {
        self.dictionaries[column].get().expect("a column's codes are read before its values")
    }

    fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        self.segment.write_document(row, out)
    }
}
