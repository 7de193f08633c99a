//! The point records of a file as plain bytes, whether or not they are stored compressed.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};

use laz::laszip::ChunkTable;
use laz::{LasZipDecompressor, LasZipError, LazDecompressor, LazVlr, ParLasZipDecompressor};

use super::Header;
use crate::Problem;

/// The parallel decoder holds whole chunks, so a file with larger ones is decoded a point at a time.
const PARALLEL_CHUNK_BYTES_MAX: u64 = 256 << 20;

pub(crate) enum Records {
    Plain(BufReader<File>),
    Compressed(Box<dyn LazDecompressor + Send>),
}

impl Records {
    pub fn open(mut file: BufReader<File>, header: &Header) -> Result<Self, Problem> {
        file.seek(SeekFrom::Start(header.points_offset))?;
        if !header.compressed || header.point_count == 0 {
            return Ok(Records::Plain(file));
        }
        let description = header.laszip.as_ref().ok_or_else(|| Problem::damaged("its LASzip record is missing"))?;
        let laszip = decoding(|| LazVlr::from_buffer(description))?;
        if laszip.items_size() != header.record_bytes as u64 {
            return Err(Problem::damaged("its header and its LASzip record disagree on the length of a point"));
        }
        // The first LASzip wrote one stream with no chunks, and says so in the record's first field.
        let chunked = description[0] > 1;
        let parallel = chunked && largest_chunk_bytes(&mut file, header, &laszip)? <= PARALLEL_CHUNK_BYTES_MAX;
        file.seek(SeekFrom::Start(header.points_offset))?;
        Ok(Records::Compressed(if parallel {
            Box::new(decoding(|| ParLasZipDecompressor::new(file, laszip))?)
        } else {
            Box::new(decoding(|| LasZipDecompressor::new(file, laszip))?)
        }))
    }

    /// Fills `records`, whose length is a whole number of them.
    pub fn read(&mut self, records: &mut [u8]) -> Result<(), Problem> {
        match self {
            Records::Plain(file) => Ok(file.read_exact(records)?),
            Records::Compressed(decoder) => decoding(|| decoder.decompress_many(records)),
        }
    }
}

/// Checks the chunk table, by which the decoder sizes its buffers. It follows the points, so a cut file has lost it.
fn largest_chunk_bytes(file: &mut BufReader<File>, header: &Header, laszip: &LazVlr) -> Result<u64, Problem> {
    let lost = || Problem::damaged(format!("the table of its {} compressed points is missing", header.point_count));
    let mut word_at = |offset: u64| {
        let mut word = [0; 8];
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut word)).map_err(|_| lost())?;
        Ok::<_, Problem>(i64::from_le_bytes(word))
    };
    let mut table_offset = word_at(header.points_offset)?;
    if table_offset <= header.points_offset as i64 {
        // A writer that could not seek leaves the offset at the very end.
        table_offset = word_at(header.file_bytes - 8)?;
    }
    let chunk_count = word_at(table_offset as u64)? as u64 >> 32;
    if chunk_count > header.file_bytes / header.record_bytes as u64 {
        return Err(lost());
    }
    file.seek(SeekFrom::Start(header.points_offset))?;
    let table = decoding(|| ChunkTable::read_from(file, laszip))?;
    let (mut points, mut bytes, mut chunk_points_max) = (0u64, 0u64, 0);
    for chunk in table.as_ref() {
        points = points.saturating_add(chunk.point_count);
        bytes = bytes.saturating_add(chunk.byte_count);
        chunk_points_max = chunk_points_max.max(chunk.point_count);
    }
    if points < header.point_count || bytes > header.file_bytes {
        return Err(Problem::damaged(format!("its compressed chunks cannot hold {} points", header.point_count)));
    }
    Ok(chunk_points_max.saturating_mul(header.record_bytes as u64))
}

/// The `laz` crate meets some damage with a panic, which is the file's fault like any other of its errors.
fn decoding<T>(step: impl FnOnce() -> Result<T, LasZipError>) -> Result<T, Problem> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(result) => result.map_err(|error| Problem::damaged(format!("its points cannot be decompressed ({error})"))),
        Err(_) => Err(Problem::damaged("its points cannot be decompressed (the decoder panicked)")),
    }
}
