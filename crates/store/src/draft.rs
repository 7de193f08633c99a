//! The parts of a segment's file as they are made, and the file that they become.

use std::borrow::Cow;

use bytes::Bytes;
use prost::Message;

use crate::format::{DictionaryHeader, FOOTER_BYTES, LaneHeader, SegmentHeader, Trailer};
use crate::interner::Interner;
use crate::lane_writer::LaneWriter;
use crate::packing::PADDING_BYTES;
use crate::pages::page_checksums;

/// Until the lanes are all there, the header counts the start of each piece from that of the first.
#[derive(Default)]
pub(crate) struct Draft<'a> {
    pub header: SegmentHeader,
    lanes: Vec<Cow<'a, [u8]>>,
    pieces: Vec<Piece<'a>>,
    pieces_bytes: usize,
}

enum Piece<'a> {
    Bytes(Cow<'a, [u8]>),
    /// The values of these codes, end to end.
    Entries(&'a Interner, Vec<u32>),
}

impl<'a> Draft<'a> {
    /// Returns the lane's number.
    pub fn add_lane(&mut self, lane: LaneWriter) -> u32 {
        let (header, bytes) = lane.finish();
        self.add_packed_lane(header, bytes)
    }

    pub fn add_packed_lane(&mut self, header: LaneHeader, bytes: impl Into<Cow<'a, [u8]>>) -> u32 {
        self.header.lanes.push(header);
        self.lanes.push(bytes.into());
        self.lanes.len() as u32 - 1
    }

    /// Returns the start and the size of the piece.
    pub fn add_piece(&mut self, bytes: impl Into<Cow<'a, [u8]>>) -> (u32, u32) {
        let (start, bytes) = (self.pieces_bytes, bytes.into());
        self.pieces_bytes += bytes.len();
        self.pieces.push(Piece::Bytes(bytes));
        (start as u32, (self.pieces_bytes - start) as u32)
    }

    /// `codes` are those of the values to store, in order.
    pub fn add_dictionary(&mut self, values: &'a Interner, codes: Vec<u32>) {
        let start = self.pieces_bytes;
        let ends = codes.iter().map(|&code| {
            self.pieces_bytes += values.get(code as usize).len();
            (self.pieces_bytes - start) as i64
        });
        let offsets = Vec::from_iter([0].into_iter().chain(ends));
        let (entries, offsets_lane) = (codes.len() as u32, self.add_lane(LaneWriter::of(&offsets, |&end| end)));
        self.header.dictionaries.push(DictionaryHeader { entries, offsets_lane, start: start as u32 });
        self.pieces.push(Piece::Entries(values, codes));
    }

    pub fn finish(self) -> Bytes {
        let Draft { mut header, lanes, pieces, pieces_bytes } = self;
        let pieces_start = lanes.iter().map(|lane| lane.len()).sum::<usize>() + PADDING_BYTES;
        let filtered = header.indexes.iter_mut().filter(|index| index.filter_bytes > 0);
        let starts = (header.dictionaries.iter_mut().map(|dictionary| &mut dictionary.start))
            .chain(header.elements.iter_mut().map(|list| &mut list.keys_start))
            .chain(filtered.map(|index| &mut index.filter_start))
            .chain(header.spatial.iter_mut().map(|spatial| &mut spatial.runs_start))
            .chain([&mut header.id_filter_start]);
        starts.for_each(|start| *start += pieces_start as u32);

        // With room for the header, its checksums and the footer, the file never has to be moved.
        let data_bytes = pieces_start + pieces_bytes;
        let mut file = Vec::with_capacity(data_bytes + header.encoded_len() + data_bytes / 1024 + 2 * FOOTER_BYTES);
        lanes.into_iter().for_each(|lane| file.extend_from_slice(&lane));
        file.extend([0; PADDING_BYTES]);
        for piece in pieces {
            match piece {
                Piece::Bytes(bytes) => file.extend_from_slice(&bytes),
                Piece::Entries(values, codes) => {
                    codes.into_iter().for_each(|code| file.extend_from_slice(values.get(code as usize)));
                }
            }
        }
        header.page_checksums = page_checksums(&file);
        header.append_to(&mut file);
        file.into_boxed_slice().into()
    }
}
