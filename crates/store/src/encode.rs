//! Sorts, indexes and encodes rows as the bytes of a segment. It holds a few words a row, however wide the rows are.

use bytes::Bytes;
use stipple_document::{Key, Value};

use crate::draft::Draft;
use crate::encoding::Encoding;
use crate::fault::Result;
use crate::fit::Compression;
use crate::format::SegmentHeader;
use crate::ids::{IdFilter, IdProbe};
use crate::index::Indexer;
use crate::interner::Interner;
use crate::lane::BLOCK_ROWS;
use crate::lane_writer::LaneWriter;
use crate::layout::Layout;
use crate::locations::Locations;
use crate::schema::{SHAPE_LANE, Schema};
use crate::segment::SEGMENT_ROWS_MAX;
use crate::shape::ColumnId;
use crate::sort::{Sorted, Values, key_order};
use crate::source::{Source, rows_by_shape};

/// Whether a segment gets a filter of its ids.
#[derive(Clone, Copy)]
pub(crate) enum Filtered {
    Yes,
    No,
    /// Ids that come in no order are likely to lie among those of every other segment.
    IfShuffled,
}

pub(crate) struct Encoded {
    pub bytes: Bytes,
    /// The segment's row for each row of the source.
    pub places: Vec<u32>,
}

pub(crate) fn encode(
    source: &dyn Source,
    layout: &Layout,
    filtered: Filtered,
    compression: Compression,
) -> Result<Encoded> {
    assert!(source.shapes().len() <= SEGMENT_ROWS_MAX, "a segment was given too many rows");
    let locations = layout.geo().map(|index| Locations::read(source, index, layout)).transpose()?;
    let order = locations.as_ref().map_or_else(|| key_order(source, layout), |locations| locations.order(source))?;
    let spatial = locations.map(|locations| locations.index(&order));
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);

    let mut encoder = Encoder::new(source, &order);
    encoder.write_columns()?;
    if compression == Compression::Best {
        encoder.lanes = LaneWriter::best_after(&encoder.lanes);
        encoder.write_columns()?;
    }
    let mut draft = encoder.finish();
    draft.header.has_best_compression = compression == Compression::Best;

    let (id_path, other_orders) = (&layout.orders()[0][0], &layout.orders()[1..]);
    let mut ids = Values::read(source, id_path)?;
    // Where nothing needs the order of a time series' ids, their ends are enough.
    let needs_only_ends = layout.series().is_some() && other_orders.is_empty() && matches!(filtered, Filtered::No);
    let by_id = needs_only_ends.then(|| ids.object_id_ends()).flatten().map_or_else(|| ids.sort(&order), Ok)?;
    let id_filter = describe_ids(&mut ids, &by_id.rows[..by_id.sorted_rows], filtered, &mut draft.header)?;
    drop(ids);
    let indexer = Indexer { source, stored: &order, places: &places };
    let id_index = match layout.series().is_some() && id_filter.is_empty() && by_id.is_worth_deriving(&order) {
        true => Sorted::derived_header(id_path, order.len()),
        false => indexer.add_order(&mut draft, &by_id, &layout.orders()[0], 0),
    };
    draft.header.indexes.push(id_index);
    indexer.add_missing(&mut draft, layout, &by_id)?;
    if let Some((mut spatial, run_boxes)) = spatial {
        (spatial.runs_start, _) = draft.add_piece(run_boxes);
        draft.header.spatial = Some(spatial);
    }
    (draft.header.id_filter_start, draft.header.id_filter_bytes) = draft.add_piece(id_filter);
    Ok(Encoded { bytes: draft.finish(), places })
}

/// Puts the ends of the ids in the header, and returns their filter, which may be empty. `rows` are in their order.
fn describe_ids(ids: &mut Values, rows: &[u32], filtered: Filtered, header: &mut SegmentHeader) -> Result<Vec<u8>> {
    let count = ids.rows() as u32;
    let mut key = |row: u32| ids.get(row).map(|id| Key::of(id.unwrap_or(Value::NULL)));
    let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return Ok(Vec::new()) };
    (header.least_id, header.greatest_id) = (IdProbe::stored(&key(first)?), IdProbe::stored(&key(last)?));
    let is_wanted = match filtered {
        Filtered::Yes => true,
        Filtered::No => false,
        Filtered::IfShuffled => {
            // Shuffling moves a row by a third of the rows on average.
            let moved: u64 = rows.iter().zip(0..).map(|(&row, rank)| u64::from(row.abs_diff(rank))).sum();
            moved > (rows.len() as u64).pow(2) / 8
        }
    };
    if !is_wanted {
        return Ok(Vec::new());
    }
    // The filter takes ids in any order, and that of the source reads memory in sequence.
    IdFilter::write(rows.len(), (0..count).map(|row| key(row).map(|key| IdProbe::of(&key))))
}

/// Writes the lanes of the shapes that have rows.
struct Encoder<'a> {
    source: &'a dyn Source,
    order: &'a [u32],
    schema: Schema,
    /// Each stored row's stored shape.
    shapes: Vec<u16>,
    /// By stored column: the source's column, and the stored shapes that have it.
    columns: Vec<(ColumnId, Vec<usize>)>,
    lanes: Vec<LaneWriter>,
    /// By stored column, the source's codes in their stored order.
    entries: Vec<Vec<u32>>,
}

impl<'a> Encoder<'a> {
    fn new(source: &'a dyn Source, order: &'a [u32]) -> Encoder<'a> {
        let (mut schema, mut columns, mut shape_ids) = (Schema::default(), Vec::new(), Vec::new());
        for (shape, rows) in source.schema().shapes.iter().zip(rows_by_shape(source.schema(), source.shapes())) {
            shape_ids.push(schema.shapes.len() as u16);
            if rows == 0 {
                continue;
            }
            let id = schema.add(&shape.signature).expect("the source took this signature");
            columns.resize(schema.columns.len(), (0, Vec::new()));
            for (leaf, stored) in shape.leaves.iter().zip(&schema.shapes[id].leaves) {
                columns[stored.column].0 = leaf.column;
                columns[stored.column].1.push(id);
            }
        }
        let shapes = match schema.shapes.len() {
            1 => vec![0; order.len()],
            _ => order.iter().map(|&row| shape_ids[usize::from(source.shapes()[row as usize])]).collect(),
        };
        let (lanes, entries) = ((0..schema.lanes()).map(|_| LaneWriter::default()).collect(), Vec::new());
        Encoder { source, order, schema, shapes, columns, lanes, entries }
    }

    fn write_columns(&mut self) -> Result<()> {
        self.lanes[SHAPE_LANE] = LaneWriter::of(&self.shapes, |&shape| shape.into());
        self.entries.resize(self.columns.len(), Vec::new());
        let mut unordered = Vec::new();
        (0..self.columns.len()).try_for_each(|column| self.write_column(column, &mut unordered))
    }

    /// Each block is put in order just before it is encoded, while it is in the cache.
    fn write_column(&mut self, column: ColumnId, unordered: &mut Vec<i64>) -> Result<()> {
        let (stored, (origin, holders)) = (self.schema.columns[column], &self.columns[column]);
        let mut has_column = vec![false; self.schema.shapes.len()];
        holders.iter().for_each(|&shape| has_column[shape] = true);
        let is_present = |row: usize| has_column[usize::from(self.shapes[row])];
        let mut buffer = [0; BLOCK_ROWS];
        for lane in 0..stored.encoding.lanes() {
            self.source.read_lane(self.source.schema().columns[*origin].first_lane + lane, unordered)?;
            if stored.encoding.has_dictionary() {
                let present = self.order.iter().enumerate().filter(|&(place, _)| is_present(place));
                let rows = present.map(|(_, &row)| row as usize);
                self.entries[column] = renumber(unordered, rows, self.source.dictionary(*origin), stored.encoding);
            }
            let (earlier, later) = self.lanes.split_at_mut(stored.first_lane + lane);
            let (writer, unordered) = (&mut later[0], &unordered[..]);
            for (rows, start) in self.order.chunks(BLOCK_ROWS).zip((0..).step_by(BLOCK_ROWS)) {
                let words = &mut buffer[..rows.len()];
                words.iter_mut().zip(rows).for_each(|(word, &row)| *word = unordered[row as usize]);
                if holders.len() < has_column.len() {
                    fill_gaps(words, |offset| is_present(start + offset));
                }
                if stored.encoding == Encoding::Double {
                    writer.push_doubles(words, earlier);
                } else {
                    writer.push_integers(words, earlier);
                }
            }
        }
        Ok(())
    }

    /// A draft with the columns and their dictionaries.
    fn finish(self) -> Draft<'a> {
        let mut draft = Draft::default();
        self.lanes.into_iter().for_each(|lane| _ = draft.add_lane(lane));
        for (column, entries) in self.entries.into_iter().enumerate() {
            if self.schema.columns[column].encoding.has_dictionary() {
                draft.add_dictionary(self.source.dictionary(self.columns[column].0), entries);
            }
        }
        (draft.header.rows, draft.header.bson_bytes) = (self.order.len() as u32, self.source.bson_bytes());
        draft.header.shapes = self.schema.shapes.into_iter().map(|shape| shape.signature).collect();
        draft
    }
}

/// Turns the codes at `rows`, which come in stored order, into stored ones, and returns the source's code for each.
///
/// Strings are numbered in sorted order. Other values are numbered as the rows meet them, which keeps neighbours'
/// values together and makes the codes of distinct values a plain trend.
fn renumber(
    codes: &mut [i64],
    rows: impl Iterator<Item = usize> + Clone,
    values: &Interner,
    encoding: Encoding,
) -> Vec<u32> {
    let (mut entries, mut is_used) = (Vec::new(), vec![false; values.len()]);
    for code in rows.clone().map(|row| codes[row] as u32) {
        if !std::mem::replace(&mut is_used[code as usize], true) {
            entries.push(code);
        }
    }
    if encoding == Encoding::Text {
        entries = values.string_order().iter().copied().filter(|&code| is_used[code as usize]).collect();
    }
    let mut stored = vec![0u32; values.len()];
    entries.iter().zip(0..).for_each(|(&entry, code)| stored[entry as usize] = code);
    rows.for_each(|row| codes[row] = stored[codes[row] as usize].into());
    entries
}

/// Gives each row of a block that lacks a column the word of a neighbour that has it, which widens no bounds.
fn fill_gaps(words: &mut [i64], is_present: impl Fn(usize) -> bool) {
    let mut filler = (0..words.len()).find(|&offset| is_present(offset)).map_or(0, |offset| words[offset]);
    for (offset, word) in words.iter_mut().enumerate() {
        filler = if is_present(offset) { *word } else { filler };
        *word = filler;
    }
}
