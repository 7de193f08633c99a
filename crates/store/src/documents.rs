//! Turns a segment's rows back into documents.

use std::ops::Range;

use smallvec::SmallVec;

use crate::encoding::Encoding;
use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::schema::SHAPE_LANE;
use crate::segment::Segment;
use crate::shape::Shape;

/// Fewer rows than this are read one by one.
const COLUMNWISE_ROWS_MIN: usize = 8;
/// Documents are filled in about this many bytes at a time, so that they stay in the cache between columns.
const FILLED_BYTES: usize = 32 << 10;

/// A row as its shape and the place of its words.
#[derive(Clone, Copy, Default)]
pub(crate) struct RowWords {
    pub shape: u32,
    pub start: u32,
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
        for (word, &lane) in words.iter_mut().zip(&shape.lanes) {
            *word = self.lanes.lane(lane).get(row)?;
        }
        self.write_words(shape, &words, out)
    }

    /// Appends the documents of consecutive rows, end to end.
    pub fn write_run(&self, rows: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let selection: Vec<u16> = rows.clone().map(|row| (row % BLOCK_ROWS) as u16).collect();
        self.write_selection(rows.start / BLOCK_ROWS, &selection, out)
    }

    /// Appends the documents of the selected rows, end to end. Each column is decoded once for each shape.
    pub fn write_selection(&self, block: usize, selection: &[u16], out: &mut Vec<u8>) -> Result<()> {
        self.write_as(|shape| &self.shapes()[shape], block, selection, out)
    }

    /// `shapes` gives what to write for each of the segment's shapes.
    #[inline]
    pub(crate) fn write_as<'a>(
        &self,
        shapes: impl Fn(usize) -> &'a Shape,
        block: usize,
        selection: &[u16],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if selection.len() < COLUMNWISE_ROWS_MIN {
            let mut rows = selection.iter().map(|&at| block * BLOCK_ROWS + usize::from(at));
            return rows.try_for_each(|row| self.write_row(shapes(self.shape_of(row)?), row, out));
        }
        if let Some(shape) = self.block_shape(block).map(&shapes).filter(|shape| shape.is_fixed) {
            return self.write_fixed(shape, block, selection, out);
        }
        let (rows, words) = self.read_words_as(&shapes, block, selection)?;
        rows.iter().try_for_each(|row| self.write_words(shapes(row.shape as usize), &words[row.start as usize..], out))
    }

    #[inline]
    pub(crate) fn write_words(&self, shape: &Shape, words: &[i64], out: &mut Vec<u8>) -> Result<()> {
        shape.write(words, |column, code| Ok(self.column(column).entry(code)?.bytes), out)
    }

    /// Turns the selected rows from columns into rows of words.
    pub(crate) fn read_words(&self, block: usize, selection: &[u16]) -> Result<(Vec<RowWords>, Vec<i64>)> {
        self.read_words_as(&|shape| &self.shapes()[shape], block, selection)
    }

    fn read_words_as<'a>(
        &self,
        shapes: &dyn Fn(usize) -> &'a Shape,
        block: usize,
        selection: &[u16],
    ) -> Result<(Vec<RowWords>, Vec<i64>)> {
        let decoded = &mut [0; BLOCK_ROWS];
        self.lanes.lane(SHAPE_LANE).gather(block, selection, decoded)?;
        self.check_shapes(&decoded[..selection.len()])?;
        let mut by_shape: Vec<(u32, u16)> =
            decoded.iter().zip(0..selection.len() as u16).map(|(&id, n)| (id as u32, n)).collect();
        by_shape.sort_unstable();
        let (mut rows, mut words) = (vec![RowWords::default(); selection.len()], Vec::new());
        for group in by_shape.chunk_by(|left, right| left.0 == right.0) {
            let (shape, start) = (group[0].0, words.len());
            let lanes = &shapes(shape as usize).lanes;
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
            Ok(bytes + column.entry(column.get_i64(row)?)?.bytes.len())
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
                    let rows = (out[start..].chunks_exact_mut(size).zip(words.iter().copied()), leaf.at);
                    match (leaf.encoding, lane) {
                        (Encoding::Bool, _) => put(rows, 0, |word| [word as u8]),
                        (Encoding::Int32, _) => put(rows, 0, |word| (word as i32).to_le_bytes()),
                        (Encoding::ObjectId, 0) => put(rows, 0, |word| (word as u32).to_be_bytes()),
                        (Encoding::ObjectId, 1) => put(rows, 4, |word| (word << 24).to_be_bytes()),
                        (Encoding::ObjectId, _) => put(rows, 9, |word| [16, 8, 0].map(|shift| (word >> shift) as u8)),
                        _ => put(rows, 0, i64::to_le_bytes),
                    }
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

/// Writes each document's word at `offset` into the value that starts at `at`.
#[inline(always)]
fn put<'a, const N: usize>(
    (rows, at): (impl Iterator<Item = (&'a mut [u8], i64)>, usize),
    offset: usize,
    bytes: impl Fn(i64) -> [u8; N],
) {
    rows.for_each(|(document, word)| document[at + offset..][..N].copy_from_slice(&bytes(word)));
}
