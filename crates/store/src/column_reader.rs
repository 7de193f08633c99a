//! Turns a segment's rows into a column batch, without making documents of them.

use stipple_document::columns::BatchWriter;
use stipple_document::{Doc, DocBuf};

use crate::encoding::Encoding;
use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::narrow::Keeps;
use crate::segment::Segment;
use crate::shape::Shape;

/// Reads some fields of the rows of one shape. Shapes that differ only in other fields have equal readers.
#[derive(PartialEq)]
pub struct BatchReader {
    template: Vec<u8>,
    encodings: Vec<Encoding>,
    lanes: Vec<usize>,
}

impl BatchReader {
    /// None if a wanted field has values of varying size, or the rows are raw.
    pub fn new(shape: &Shape, keeps: Keeps) -> Option<BatchReader> {
        let Shape { template, leaves, lanes, is_fixed, .. } = (!shape.is_raw()).then(|| shape.narrowed(keeps))?;
        is_fixed.then(|| BatchReader { template, encodings: leaves.iter().map(|leaf| leaf.encoding).collect(), lanes })
    }

    /// `blocks` has each block's number and its selected rows.
    pub fn read(&self, segment: &Segment, blocks: &[(usize, Vec<u16>)]) -> Result<DocBuf> {
        let rows = blocks.iter().map(|(_, selection)| selection.len()).sum();
        let (mut writer, mut lanes) = (BatchWriter::new(Doc::trusted(&self.template), rows), self.lanes.iter());
        let mut buffers: [Vec<i64>; 3] = Default::default();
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
                _ => writer.words(&buffers[0][..rows]),
            }
        }
        Ok(writer.finish())
    }
}

impl Segment {
    /// No row that a [`BatchReader`] reads is larger than this as a document.
    pub fn template_bytes_max(&self) -> usize {
        self.shapes().iter().map(|shape| shape.template.len()).fold(1, usize::max)
    }
}
