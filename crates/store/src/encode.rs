//! Turns a builder's rows into the bytes of a segment.

use bytes::Bytes;
use stipple_document::{Kind, Value};

use crate::builder::{Interner, SegmentBuilder};
use crate::deletions::BlockBits;
use crate::encoding::Encoding;
use crate::format::{DictionaryHeader, IndexHeader, SegmentHeader, Trailer};
use crate::lane::BLOCK_ROWS;
use crate::lane_writer::LaneWriter;
use crate::layout::Layout;
use crate::packing::PADDING_BYTES;
use crate::pages::page_checksums;
use crate::schema::{SHAPE_LANE, Schema};
use crate::segment::SEGMENT_ROWS_MAX;
use crate::shape::Location;
use crate::sort::{Locator, Sorted};
use crate::spatial::{self, Extent, RUN_ROWS};

impl SegmentBuilder {
    /// Sorts, indexes and encodes the rows. `Segment::from_bytes` opens the result.
    pub fn finish(self, layout: &Layout) -> Bytes {
        self.finish_with_places(layout).0
    }

    /// Also gives the segment's row for each row that was pushed.
    pub(crate) fn finish_with_places(mut self, layout: &Layout) -> (Bytes, Vec<u32>) {
        assert!(self.rows() <= SEGMENT_ROWS_MAX, "a full builder was given more rows");
        self.demote_rare_shapes();
        if let Some(index) = layout.geo() {
            self.schema.locate(&index.path);
        }
        let order = self.storage_order(layout);
        let mut places = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);

        let mut encoder = Encoder::new(&self, &order);
        let mut locator = layout.geo().map(|index| Locator::new(&self, index));
        let mut runs = Vec::new();
        for block in order.chunks(BLOCK_ROWS) {
            encoder.push_block(block);
            if let Some(locator) = &mut locator {
                runs.extend(block.chunks(RUN_ROWS).map(|run| {
                    run.iter().fold(Extent::NO_ROWS, |extent, &row| extent.union(locator.extent(row as usize)))
                }));
            }
        }
        let indexes = layout.ordered_paths().iter().map(|path| {
            let Sorted { tags, sorted_rows, ordinal_kind } = self.sort_by_path(path, |row| places[row]);
            let lane = (!tags.is_sorted()).then(|| encoder.add_lane(tags.iter().map(|&row| row.into()).collect()));
            let ordinal_type = ordinal_kind.map_or(0, |kind| kind as u32);
            IndexHeader { path: path.to_string(), lane, sorted_rows: sorted_rows as u32, ordinal_type }
        });
        let indexes = indexes.collect();

        let (mut file, mut header) = encoder.finish();
        header.indexes = indexes;
        header.spatial = layout.geo().map(|index| spatial::write(index, &runs, &mut file));
        header.page_checksums = page_checksums(&file);
        header.append_to(&mut file);
        (file.into_boxed_slice().into(), places)
    }
}

/// The entries that a column's stored rows use.
struct Dictionary<'a> {
    interner: &'a Interner,
    lane: usize,
    /// The interned values, in their stored order.
    entries: Vec<u32>,
    /// The stored code of each interned value.
    codes: Vec<Option<u32>>,
}

/// Writes the lanes of the shapes that still have rows, a block at a time.
struct Encoder<'a> {
    builder: &'a SegmentBuilder,
    schema: Schema,
    /// The stored number of each of the builder's shapes.
    shape_ids: Vec<usize>,
    /// By stored column.
    dictionaries: Vec<Option<Dictionary<'a>>>,
    /// The lanes of the commonest location. They always decode directly, and may predict other doubles.
    basis: Option<[usize; 2]>,
    lanes: Vec<LaneWriter>,
    /// The block being written, by lane.
    block: Vec<Vec<i64>>,
}

impl<'a> Encoder<'a> {
    fn new(builder: &'a SegmentBuilder, order: &[u32]) -> Encoder<'a> {
        let mut schema = Schema::default();
        let (mut shape_ids, mut dictionaries, mut basis, mut basis_rows) = (Vec::new(), Vec::new(), None, 0);
        for (shape, rows) in builder.schema.shapes.iter().zip(builder.rows_by_shape()) {
            shape_ids.push(schema.shapes.len());
            if rows == 0 {
                continue;
            }
            let id = schema.add(&shape.signature).expect("the builder took this signature");
            let stored = &schema.shapes[id];
            dictionaries.resize_with(schema.columns.len(), || None);
            for (leaf, stored_leaf) in shape.leaves.iter().zip(&stored.leaves) {
                if leaf.encoding.has_dictionary() {
                    let (interner, lane) = (&builder.interners[leaf.column], stored.lanes[leaf.word]);
                    let empty =
                        || Dictionary { interner, lane, entries: Vec::new(), codes: vec![None; interner.len()] };
                    dictionaries[stored_leaf.column].get_or_insert_with(empty);
                }
            }
            if let Location::Columns { x, y } = shape.location
                && rows > basis_rows
            {
                (basis, basis_rows) = (Some([x, y].map(|column| stored.lanes[shape.leaf(column).word])), rows);
            }
        }
        let lanes = (0..schema.lanes()).map(|_| LaneWriter::default()).collect();
        let block = vec![Vec::new(); schema.lanes()];
        let mut encoder = Encoder { builder, schema, shape_ids, dictionaries, basis, lanes, block };
        if encoder.dictionaries.iter().any(Option::is_some) {
            encoder.assign_codes(order);
        }
        encoder
    }

    /// Strings are numbered in sorted order. Other values are numbered as the rows meet them, which keeps
    /// neighbours' values together and makes the codes of distinct values a plain trend.
    fn assign_codes(&mut self, order: &[u32]) {
        for &row in order {
            let (shape, words) = self.builder.row(row as usize);
            for leaf in &self.schema.shapes[self.shape_ids[shape]].leaves {
                if let Some(Dictionary { entries, codes, .. }) = &mut self.dictionaries[leaf.column] {
                    codes[words[leaf.word] as usize].get_or_insert_with(|| {
                        entries.push(words[leaf.word] as u32);
                        entries.len() as u32 - 1
                    });
                }
            }
        }
        for (column, dictionary) in self.schema.columns.iter().zip(&mut self.dictionaries) {
            if let (Encoding::Text, Some(Dictionary { interner, entries, codes, .. })) = (column.encoding, dictionary) {
                entries.sort_by_key(|&entry| Value::new(Kind::String, interner.get(entry as usize)).as_text());
                entries.iter().zip(0..).for_each(|(&entry, code)| codes[entry as usize] = Some(code));
            }
        }
    }

    fn push_block(&mut self, rows: &[u32]) {
        let present = self.transpose(rows);
        for (words, present) in self.block.iter_mut().zip(&present).skip(SHAPE_LANE + 1) {
            fill_gaps(words, present);
        }
        for Dictionary { lane, codes, .. } in self.dictionaries.iter().flatten() {
            for word in &mut self.block[*lane] {
                *word = codes[*word as usize].unwrap_or(0).into();
            }
        }

        self.lanes[SHAPE_LANE].push_integers(&self.block[SHAPE_LANE]);
        // The basis goes first, so that its integers are there for the other lanes.
        for basis_turn in [true, false] {
            for column in &self.schema.columns {
                let lanes = (column.first_lane..).take(column.encoding.lanes());
                for lane in lanes.filter(|lane| self.basis.is_some_and(|basis| basis.contains(lane)) == basis_turn) {
                    let mut words = std::mem::take(&mut self.block[lane]);
                    if column.encoding == Encoding::Double {
                        let basis = self.basis.filter(|_| !basis_turn);
                        self.lanes[lane].push_doubles(&mut words, basis.map(|ids| ids.map(|id| &self.block[id][..])));
                    } else {
                        self.lanes[lane].push_integers(&words);
                    }
                    self.block[lane] = words;
                }
            }
        }
    }

    /// Spreads the rows' words over the lanes, and says for each lane which rows have it.
    fn transpose(&mut self, rows: &[u32]) -> Vec<BlockBits> {
        for words in &mut self.block {
            words.clear();
            words.resize(rows.len(), 0);
        }
        // Looking all the rows up first lets their cache misses overlap.
        let rows: Vec<(usize, &[i64])> = rows.iter().map(|&row| self.builder.row(row as usize)).collect();
        let mut present = vec![BlockBits::default(); self.block.len()];
        let mut start = 0;
        for run in rows.chunk_by(|left, right| left.0 == right.0) {
            let (id, offsets) = (self.shape_ids[run[0].0], start..start + run.len());
            self.block[SHAPE_LANE][offsets.clone()].fill(id as i64);
            let mut bits = BlockBits::default();
            offsets.clone().for_each(|offset| bits[offset / 64] |= 1 << (offset % 64));
            for (word, &lane) in self.schema.shapes[id].lanes.iter().enumerate() {
                for (slot, (_, words)) in self.block[lane][offsets.clone()].iter_mut().zip(run) {
                    *slot = words[word];
                }
                (start / 64..offsets.end.div_ceil(64)).for_each(|number| present[lane][number] |= bits[number]);
            }
            start = offsets.end;
        }
        present
    }

    fn add_lane(&mut self, integers: Vec<i64>) -> u32 {
        self.lanes.push(LaneWriter::of(&integers));
        self.lanes.len() as u32 - 1
    }

    /// The lanes and the dictionaries, and the header so far.
    fn finish(mut self) -> (Vec<u8>, SegmentHeader) {
        let (mut entries, mut dictionaries) = (Vec::new(), Vec::new());
        for dictionary in std::mem::take(&mut self.dictionaries).into_iter().flatten() {
            let start = entries.len();
            let ends = dictionary.entries.iter().map(|&entry| {
                entries.extend_from_slice(dictionary.interner.get(entry as usize));
                (entries.len() - start) as i64
            });
            let offsets_lane = self.add_lane([0].into_iter().chain(ends).collect());
            let (entries, start) = (dictionary.entries.len() as u32, start as u32);
            dictionaries.push(DictionaryHeader { entries, offsets_lane, start });
        }
        let lanes = self.lanes.iter().map(|lane| &lane.bytes[..]);
        let file = lanes.chain([&[0; PADDING_BYTES][..], &entries]).collect::<Vec<_>>().concat();
        dictionaries.iter_mut().for_each(|dictionary| dictionary.start += (file.len() - entries.len()) as u32);
        let [basis_x, basis_y] = self.basis.unwrap_or_default().map(|lane| lane as u32);
        let header = SegmentHeader {
            rows: self.builder.rows() as u32,
            bson_bytes: self.builder.bson_bytes(),
            shapes: self.schema.shapes.into_iter().map(|shape| shape.signature).collect(),
            lanes: self.lanes.into_iter().map(|lane| lane.header).collect(),
            dictionaries,
            basis_x,
            basis_y,
            ..SegmentHeader::default()
        };
        (file, header)
    }
}

/// Gives each row that lacks a column the word of a neighbour that has it, which widens no bounds.
fn fill_gaps(words: &mut [i64], present: &BlockBits) {
    let count: u32 = present.iter().map(|word| word.count_ones()).sum();
    if count == 0 || count as usize == words.len() {
        return;
    }
    let is_present = |offset: usize| present[offset / 64] >> (offset % 64) & 1 == 1;
    let mut filler = words[(0..words.len()).find(|&offset| is_present(offset)).expect("some row has the column")];
    for (offset, word) in words.iter_mut().enumerate() {
        if is_present(offset) { filler = *word } else { *word = filler }
    }
}
