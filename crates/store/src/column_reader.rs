//! Turns a segment's rows into a column batch, without making documents of them.

use stipple_document::columns::{BatchWriter, compact_codes};
use stipple_document::{Doc, DocBuf, Kind, Value};

use crate::encoding::Encoding;
use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::narrow::Keeps;
use crate::segment::Segment;
use crate::shape::{ColumnId, Shape};

/// A batch with strings has at most this size, both as documents and as it travels.
const STRINGS_BATCH_BYTES_MAX: usize = 15 << 20;
/// More than a string takes in a batch besides its value: its code, and its type and name in the list.
const STRING_EXTRA_BYTES: usize = 12;
const EMPTY_STRING: &[u8] = &[1, 0, 0, 0, 0];

/// Reads some fields of the rows of one shape. Shapes that differ only in other fields have equal readers.
#[derive(PartialEq)]
pub struct BatchReader {
    template: Vec<u8>,
    encodings: Vec<Encoding>,
    lanes: Vec<usize>,
    string_columns: Vec<ColumnId>,
}

impl BatchReader {
    /// None if a wanted field has values of varying size other than strings, or the rows are raw.
    pub fn new(shape: &Shape, keeps: Keeps) -> Option<BatchReader> {
        let shape = (!shape.is_raw()).then(|| shape.narrowed(keeps))?;
        let encodings: Vec<Encoding> = shape.leaves.iter().map(|leaf| leaf.encoding).collect();
        if encodings.contains(&Encoding::Opaque) {
            return None;
        }
        let mut template = Vec::new();
        shape.write(&vec![0; shape.lanes.len()], |_, _| Ok(EMPTY_STRING), &mut template).expect("nothing is read");
        let strings = shape.leaves.iter().filter(|leaf| leaf.encoding == Encoding::Text);
        Some(BatchReader {
            template,
            encodings,
            string_columns: strings.map(|leaf| leaf.column).collect(),
            lanes: shape.lanes,
        })
    }

    pub fn has_strings(&self) -> bool {
        !self.string_columns.is_empty()
    }

    /// `blocks` has each block's number and its selected rows. None if their strings are too large for one batch.
    pub fn read(&self, segment: &Segment, blocks: &[(usize, Vec<u16>)]) -> Result<Option<DocBuf>> {
        let rows = blocks.iter().map(|(_, selection)| selection.len()).sum();
        let (mut writer, mut lanes) = (BatchWriter::new(Doc::trusted(&self.template), rows), self.lanes.iter());
        let mut buffers: [Vec<i64>; 3] = Default::default();
        let (mut string_columns, mut bytes) = (self.string_columns.iter(), rows * self.template.len());
        for &encoding in &self.encodings {
            for (words, &lane) in buffers[..encoding.lanes()].iter_mut().zip(&mut lanes) {
                // Decoding may use a whole block's room, however few rows it keeps.
                words.resize(rows + BLOCK_ROWS, 0);
                let (lane, mut start) = (segment.lanes.lane(lane), 0);
                for (block, selection) in blocks {
                    lane.gather(*block, selection, words[start..].first_chunk_mut().expect("there is room"))?;
                    start += selection.len();
                }
            }
            match encoding {
                Encoding::Constant => writer.constant(),
                Encoding::ObjectId => {
                    let [first, second, third] = buffers.each_ref().map(|words| &words[..rows]);
                    let mut ids = vec![[0; 12]; rows];
                    for (row, id) in ids.iter_mut().enumerate() {
                        Encoding::ObjectId.poke(&[first[row], second[row], third[row]], id);
                    }
                    writer.object_ids(&ids);
                }
                Encoding::Text => {
                    let (codes, mut strings) = (&mut buffers[0][..rows], Vec::new());
                    let column = segment.column(*string_columns.next().expect("each string has a column"));
                    column.append_entries(&compact_codes(codes), &mut strings)?;
                    bytes += codes.iter().map(|&code| strings[code as usize].len() + STRING_EXTRA_BYTES).sum::<usize>();
                    if bytes > STRINGS_BATCH_BYTES_MAX {
                        return Ok(None);
                    }
                    writer.strings(codes, strings.iter().map(|string| Value::new(Kind::String, string)));
                }
                _ => writer.words(&buffers[0][..rows]),
            }
        }
        Ok(Some(writer.finish()))
    }
}

impl Segment {
    /// No row that a [`BatchReader`] reads is larger than this as a document, but for its strings.
    pub fn template_bytes_max(&self) -> usize {
        self.shapes().iter().map(|shape| shape.template.len()).fold(1, usize::max)
    }
}
