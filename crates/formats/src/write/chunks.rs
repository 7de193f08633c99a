//! The compressed points of a LAZ file. Chunks are compressed on all cores, and written in the order of their arrival.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::panic::catch_unwind;
use std::sync::mpsc::{Receiver, sync_channel};

use laz::laszip::{ChunkTable, ChunkTableEntry};
use laz::record::{LayeredPointRecordCompressor, RecordCompressor, SequentialPointRecordCompressor};
use laz::{LazVlr, LazVlrBuilder};

use super::format::Format;
use super::shape::Shape;
use crate::las::bytes_at;

/// LASzip's own default.
const CHUNK_POINTS_MAX: usize = 50_000;
const CHUNK_BYTES_MAX: usize = 16 << 20;
const PENDING_BYTES_MAX: usize = 256 << 20;

pub(super) fn chunk_points(shape: &Shape) -> usize {
    CHUNK_POINTS_MAX.min(CHUNK_BYTES_MAX / shape.record_bytes())
}

/// The body of the LASzip record.
pub(super) fn laszip_record(shape: &Shape, variable_chunks: bool) -> Vec<u8> {
    let builder = LazVlrBuilder::default().with_point_format(shape.format.0, shape.extra_bytes() as u16);
    let builder = builder.expect("LASzip has every format").with_fixed_chunk_size(chunk_points(shape) as u32);
    let laszip = if variable_chunks { builder.with_variable_chunk_size() } else { builder }.build();
    let mut body = Vec::new();
    laszip.write_to(&mut body).expect("memory takes every write");
    // Items are a type, a size and a version. The `laz` crate calls the old waveform item version 2, which LASzip
    // itself refuses, though it is coded just as version 1.
    for item in body[34..].as_chunks_mut::<6>().0.iter_mut().filter(|item| item[0] == 9) {
        item[4] = 1;
    }
    body
}

pub(super) struct Chunks {
    file: File,
    laszip: LazVlr,
    format: Format,
    record_bytes: usize,
    /// Where the offset of the table goes, which the first chunk follows.
    start: u64,
    /// Each with the length of its records.
    pending: VecDeque<(usize, Receiver<io::Result<Vec<u8>>>)>,
    table: ChunkTable,
}

impl Chunks {
    /// Starts at the file's position.
    pub fn new(mut file: File, shape: &Shape, variable_chunks: bool) -> io::Result<Self> {
        let start = file.stream_position()?;
        file.write_all(&[0; ChunkTable::OFFSET_SIZE])?;
        let laszip = LazVlr::from_buffer(laszip_record(shape, variable_chunks)).map_err(io::Error::other)?;
        let (format, record_bytes) = (shape.format, shape.record_bytes());
        Ok(Self { file, laszip, format, record_bytes, start, pending: VecDeque::new(), table: ChunkTable::default() })
    }

    /// Waits while the cores have enough to do.
    pub fn push(&mut self, records: Vec<u8>) -> io::Result<()> {
        let (sender, receiver) = sync_channel(1);
        self.pending.push_back((records.len(), receiver));
        let (laszip, format, record_bytes) = (self.laszip.clone(), self.format, self.record_bytes);
        rayon::spawn(move || {
            let compressed = catch_unwind(|| compress(&in_time_order(records, format, record_bytes), &laszip, format));
            // Nobody listens if the export has failed.
            let _ = sender.send(compressed.unwrap_or_else(|_| Err(io::Error::other("the LAZ encoder panicked"))));
        });
        while self.pending.len() > 4 * rayon::current_num_threads()
            || self.pending.iter().map(|(bytes, _)| bytes).sum::<usize>() > PENDING_BYTES_MAX
        {
            self.write_oldest()?;
        }
        Ok(())
    }

    /// Writes the table, and returns each chunk with its position in the file.
    pub fn finish(mut self) -> io::Result<Vec<(u64, ChunkTableEntry)>> {
        while !self.pending.is_empty() {
            self.write_oldest()?;
        }
        let table_start = self.file.stream_position()?;
        self.file.write_all_at(&table_start.to_le_bytes(), self.start)?;
        let mut table = Vec::new();
        self.table.write_to(&mut table, &self.laszip)?;
        self.file.write_all(&table)?;
        let mut end = self.start + ChunkTable::OFFSET_SIZE as u64;
        let placed = self.table.as_ref().iter().map(|&chunk| {
            end += chunk.byte_count;
            (end - chunk.byte_count, chunk)
        });
        Ok(placed.collect())
    }

    fn write_oldest(&mut self) -> io::Result<()> {
        let (bytes, receiver) = self.pending.pop_front().expect("a chunk is pending");
        let compressed = receiver.recv().expect("every task answers")?;
        let (point_count, byte_count) = ((bytes / self.record_bytes) as u64, compressed.len() as u64);
        self.table.push(ChunkTableEntry { point_count, byte_count });
        self.file.write_all(&compressed)
    }
}

/// LASzip predicts a point from the one that was scanned before it. In that order a chunk of an airborne scan takes a
/// third less room than in the store's spatial order, and compresses faster.
fn in_time_order(records: Vec<u8>, format: Format, record_bytes: usize) -> Vec<u8> {
    let Some(time_offset) = format.time_offset() else { return records };
    let keys = records.chunks_exact(record_bytes).zip(0u32..).map(|(record, row)| {
        // Negative times come last and backwards, which predicts as well.
        let time = u64::from_le_bytes(bytes_at(record, time_offset));
        u128::from(time) << 64 | u128::from(format.return_number(record)) << 32 | u128::from(row)
    });
    let mut keys: Vec<u128> = keys.collect();
    keys.sort_unstable();
    let mut sorted = Vec::with_capacity(records.len());
    for key in keys {
        sorted.extend_from_slice(&records[key as u32 as usize * record_bytes..][..record_bytes]);
    }
    sorted
}

fn compress(records: &[u8], laszip: &LazVlr, format: Format) -> io::Result<Vec<u8>> {
    fn with(mut compressor: impl RecordCompressor<Vec<u8>>, records: &[u8], laszip: &LazVlr) -> io::Result<Vec<u8>> {
        compressor.set_fields_from(laszip.items()).map_err(io::Error::other)?;
        compressor.compress_many(records)?;
        compressor.done()?;
        Ok(compressor.into_inner())
    }
    if format.is_wide() {
        with(LayeredPointRecordCompressor::new(Vec::new()), records, laszip)
    } else {
        with(SequentialPointRecordCompressor::new(Vec::new()), records, laszip)
    }
}
