//! Turns a segment's rows back into documents.

use std::ops::Range;

use smallvec::SmallVec;

use crate::assemble::put_lane;
use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::schema::SHAPE_LANE;
use crate::segment::Segment;
use crate::shape::Shape;
use crate::table::{Row, Table};

/// Fewer rows than this are read one by one.
const COLUMNWISE_ROWS_MIN: usize = 8;
/// Documents are filled in about this many bytes at a time, so that they stay in the cache between columns.
const FILLED_BYTES: usize = 32 << 10;
const ASSEMBLED_ROWS_MAX: usize = 256;
/// This many rows of one block are quicker to decode together than to read among scattered ones.
const NEIGHBOURING_ROWS_MIN: usize = 64;
/// About this many rows share a cache line in a lane.
const SHARING_ROWS: u32 = 16;
const PREFETCHED_GROUPS_MAX: usize = 16;
/// A dictionary of up to this many entries is likely to be in the cache.
const CACHED_ENTRIES_MAX: usize = 256;

pub(crate) type Shapes<'a, 'b> = &'b dyn Fn(usize) -> &'a Shape;

/// A row as its shape and the place of its words.
#[derive(Clone, Copy, Default)]
pub(crate) struct RowWords {
    pub shape: u32,
    pub start: u32,
}

impl Table {
    /// Brings some rows into the processor's cache, so that building them one by one waits for memory about as often as
    /// building one does.
    pub fn prefetch(&self, rows: impl Iterator<Item = Row>) -> Result<()> {
        let (mut shaped, mut entries) = (SmallVec::<[_; 16]>::new(), SmallVec::<[_; 32]>::new());
        for row in rows {
            if let Row::Segment { part, row } = row {
                let segment = &*self.parts[part].segment;
                let shape = &segment.shapes()[segment.shape_of(row)?];
                shape.lanes.iter().for_each(|&lane| segment.lanes.lane(lane).prefetch(row));
                shaped.extend((!shape.is_fixed).then_some((segment, shape, row)));
            }
        }
        for (segment, shape, row) in shaped {
            for leaf in shape.leaves.iter().filter(|leaf| leaf.encoding.has_dictionary()) {
                let column = segment.column(leaf.column);
                if column.dictionary_len() > CACHED_ENTRIES_MAX {
                    let code = column.get_i64(row)?;
                    column.prefetch_entry(code, false)?;
                    entries.push((column, code));
                }
            }
        }
        entries.into_iter().try_for_each(|(column, code)| column.prefetch_entry(code, true))
    }
}

impl Segment {
    /// Appends a row's document.
    pub fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        self.write_row(&self.shapes()[self.shape_of(row)?], row, out)
    }

    /// Appends as much of a row as `shape` has, which is its own or a narrower one.
    #[inline]
    fn write_row(&self, shape: &Shape, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let mut words = SmallVec::<[i64; 32]>::from_elem(0, shape.lanes.len());
        self.lanes.get_row(&shape.lanes, row, &mut words)?;
        self.write_words(shape, &words, out)
    }

    /// Appends the documents of consecutive rows, end to end.
    pub fn write_run(&self, rows: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let selection: Vec<u16> = rows.clone().map(|row| (row % BLOCK_ROWS) as u16).collect();
        self.write_selection(rows.start / BLOCK_ROWS, &selection, out)
    }

    /// Appends the documents of the selected rows, end to end.
    pub fn write_selection(&self, block: usize, selection: &[u16], out: &mut Vec<u8>) -> Result<()> {
        self.write_selection_as(&|shape| &self.shapes()[shape], block, selection, out)
    }

    /// Appends the documents of any rows, end to end. It is quickest when they rise.
    pub fn write_rows(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        self.write_rows_as(&|shape| &self.shapes()[shape], rows, out)
    }

    /// `shapes` gives what to write for each of the segment's shapes.
    pub(crate) fn write_rows_as<'a>(&'a self, shapes: Shapes<'a, '_>, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        let block_of = |row: u32| row as usize / BLOCK_ROWS;
        let (mut written, mut start) = (0, 0);
        for run in rows.chunk_by(|&left, &right| left < right && block_of(left) == block_of(right)) {
            if run.len() >= NEIGHBOURING_ROWS_MIN {
                self.write_scattered(shapes, &rows[written..start], out)?;
                let selection: Vec<u16> = run.iter().map(|&row| (row as usize % BLOCK_ROWS) as u16).collect();
                self.write_selection_as(shapes, block_of(run[0]), &selection, out)?;
                written = start + run.len();
            }
            start += run.len();
        }
        self.write_scattered(shapes, &rows[written..], out)
    }

    fn write_scattered<'a>(&'a self, shapes: Shapes<'a, '_>, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        // A few small groups of neighbours, as a region gives, would wait for memory once in each lane.
        let groups = rows.chunk_by(|left, right| left / SHARING_ROWS == right / SHARING_ROWS);
        if rows.len() > 1 && groups.clone().nth(PREFETCHED_GROUPS_MAX).is_none() {
            for row in groups.map(|group| group[0] as usize) {
                shapes(self.shape_of(row)?).lanes.iter().for_each(|&lane| self.lanes.lane(lane).prefetch(row));
            }
        }
        if rows.len() < COLUMNWISE_ROWS_MIN {
            let mut rows = rows.iter().map(|&row| row as usize);
            return rows.try_for_each(|row| self.write_row(shapes(self.shape_of(row)?), row, out));
        }
        rows.chunks(ASSEMBLED_ROWS_MAX).try_for_each(|rows| {
            let gather = |lane, words: &mut [i64; BLOCK_ROWS]| self.lanes.lane(lane).get_each(rows, words);
            self.assemble_documents(shapes, rows.len(), &gather, out)
        })
    }

    pub(crate) fn write_selection_as<'a>(
        &'a self,
        shapes: Shapes<'a, '_>,
        block: usize,
        selection: &[u16],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if selection.len() < COLUMNWISE_ROWS_MIN {
            let mut rows = selection.iter().map(|&at| block * BLOCK_ROWS + usize::from(at));
            return rows.try_for_each(|row| self.write_row(shapes(self.shape_of(row)?), row, out));
        }
        if let Some(shape) = self.block_shape(block).map(shapes).filter(|shape| shape.is_fixed) {
            return self.write_fixed(shape, block, selection, out);
        }
        selection.chunks(ASSEMBLED_ROWS_MAX).try_for_each(|selection| {
            let gather = |lane, words: &mut [i64; BLOCK_ROWS]| self.lanes.lane(lane).gather(block, selection, words);
            self.assemble_documents(shapes, selection.len(), &gather, out)
        })
    }

    /// The selected rows where they lie, if there are some and all are raw.
    pub(crate) fn raw_documents(&self, block: usize, selection: &[u16]) -> Result<Option<Vec<&[u8]>>> {
        let first = selection.first().map(|&at| self.shape_of(block * BLOCK_ROWS + usize::from(at))).transpose()?;
        let Some(raw) = first.filter(|&shape| self.shapes()[shape].is_raw()) else { return Ok(None) };
        let (shape, words, mut documents) = (&self.shapes()[raw], &mut [0; BLOCK_ROWS], Vec::new());
        self.lanes.lane(SHAPE_LANE).gather(block, selection, words)?;
        if words[..selection.len()].iter().any(|&other| other != raw as i64) {
            return Ok(None);
        }
        self.lanes.lane(shape.lanes[0]).gather(block, selection, words)?;
        self.column(shape.leaves[0].column).append_entries(&words[..selection.len()], &mut documents)?;
        Ok(Some(documents))
    }

    #[inline]
    pub(crate) fn write_words(&self, shape: &Shape, words: &[i64], out: &mut Vec<u8>) -> Result<()> {
        shape.write(words, |column, code| Ok(self.column(column).entry(code)?.bytes), out)
    }

    /// Turns the selected rows from columns into rows of words.
    pub(crate) fn read_words(&self, block: usize, selection: &[u16]) -> Result<(Vec<RowWords>, Vec<i64>)> {
        let decoded = &mut [0; BLOCK_ROWS];
        self.lanes.lane(SHAPE_LANE).gather(block, selection, decoded)?;
        self.check_shapes(&decoded[..selection.len()])?;
        let mut by_shape: Vec<(u32, u16)> =
            decoded.iter().zip(0..selection.len() as u16).map(|(&id, n)| (id as u32, n)).collect();
        by_shape.sort_unstable();
        let (mut rows, mut words) = (vec![RowWords::default(); selection.len()], Vec::new());
        for group in by_shape.chunk_by(|left, right| left.0 == right.0) {
            let (shape, start) = (group[0].0, words.len());
            let lanes = &self.shapes()[shape as usize].lanes;
            let offsets: Vec<u16> = group.iter().map(|&(_, place)| selection[usize::from(place)]).collect();
            for (number, &(_, place)) in group.iter().enumerate() {
                rows[usize::from(place)] = RowWords { shape, start: (start + number * lanes.len()) as u32 };
            }
            words.resize(start + group.len() * lanes.len(), 0);
            for (word, &lane) in lanes.iter().enumerate() {
                self.lanes.lane(lane).gather(block, &offsets, decoded)?;
                for (row, &value) in words[start..].chunks_exact_mut(lanes.len()).zip(decoded.iter()) {
                    row[word] = value;
                }
            }
        }
        Ok((rows, words))
    }

    /// The size of a row's document.
    pub fn document_bytes(&self, row: usize) -> Result<usize> {
        let shape = &self.shapes()[self.shape_of(row)?];
        let mut variable = shape.leaves.iter().filter(|leaf| leaf.encoding.has_dictionary());
        variable.try_fold(shape.template.len(), |bytes, leaf| {
            let column = self.column(leaf.column);
            Ok(bytes + column.entry_bytes(column.get_i64(row)?)?)
        })
    }

    /// The shape of all the rows of a block, if they have but one and it fixes their size.
    #[inline]
    fn fixed_shape(&self, block: usize) -> Option<&Shape> {
        self.block_shape(block).map(|shape| &self.shapes()[shape]).filter(|shape| shape.is_fixed)
    }

    /// Lays down the shape's template for each row, and fills in one lane at a time.
    fn write_fixed(&self, shape: &Shape, block: usize, selection: &[u16], out: &mut Vec<u8>) -> Result<()> {
        let (size, words) = (shape.template.len(), &mut [0; BLOCK_ROWS]);
        out.reserve(size * selection.len());
        for selection in selection.chunks((FILLED_BYTES / size).max(COLUMNWISE_ROWS_MIN)) {
            let start = out.len();
            selection.iter().for_each(|_| out.extend_from_slice(&shape.template));
            for leaf in &shape.leaves {
                for lane in 0..leaf.encoding.lanes() {
                    self.lanes.lane(shape.lanes[leaf.word + lane]).gather(block, selection, words)?;
                    let places = (0..selection.len()).map(|number| start + number * size + leaf.at);
                    put_lane(leaf.encoding, lane, places.zip(words.iter().copied()), out);
                }
            }
        }
        Ok(())
    }

    /// The size of the documents of the selected rows.
    pub(crate) fn selection_bytes(&self, block: usize, selection: &[u16]) -> Result<u64> {
        match self.fixed_shape(block) {
            Some(shape) => Ok((shape.template.len() * selection.len()) as u64),
            None => selection.iter().map(|&at| Ok(self.document_bytes(block * BLOCK_ROWS + at as usize)? as u64)).sum(),
        }
    }
}
