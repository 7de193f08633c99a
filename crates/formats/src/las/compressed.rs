//! LAZ: finding the chunks of compressed points, counting what they hold, and decoding them on every core.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Take};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use laz::laszip::{ChunkTable, ChunkTableEntry as Chunk};
use laz::record::{LayeredPointRecordDecompressor, RecordDecompressor, SequentialPointRecordDecompressor};
use laz::{LasZipError, LazItemType, LazVlr};

use super::records::read_at;
use super::{Header, bytes_at};
use crate::Problem;

/// The first field of the LASzip record says how the points are laid out.
const ONE_STREAM: u8 = 1;
const LAYERED_CHUNKS: u8 = 3;
const TABLE_OFFSET_BYTES: u64 = 8;

type Input = Take<BufReader<File>>;

pub(super) struct Decoder {
    laszip: LazVlr,
    layered: bool,
    record_bytes: usize,
    pub count: u64,
    /// Where the first chunk starts.
    start: u64,
    end: u64,
    /// With their true counts of points. Empty if only decoding can tell where each one ends.
    chunks: Vec<Chunk>,
    /// The points in each chunk, if `chunks` is empty.
    chunk_points: u64,
    next_chunk: usize,
    next_offset: u64,
    stream: Option<Stream>,
}

/// Decodes a point at a time.
struct Stream {
    decompressor: Box<dyn RecordDecompressor<Input> + Send>,
    left_in_chunk: u64,
}

impl Decoder {
    pub fn open(
        file: &mut File,
        header: &Header,
        space: Range<u64>,
        notices: &mut Vec<String>,
    ) -> Result<Self, Problem> {
        let description = header.records.iter().find(|record| record.is("laszip encoded", 22204));
        let description = &description.ok_or_else(|| Problem::damaged("its LASzip record is missing"))?.data;
        let laszip = decoding(|| LazVlr::from_buffer(description))?;
        let (kind, declared) = (description[0], header.point_count);
        let item_bytes: usize = laszip.items().iter().map(|item| usize::from(item.size())).sum();
        if item_bytes != header.record_bytes || (kind != ONE_STREAM && laszip.chunk_size() == 0) {
            return Err(Problem::damaged("its header and its LASzip record disagree"));
        }
        let mut decoder = Decoder {
            layered: kind == LAYERED_CHUNKS,
            record_bytes: header.record_bytes,
            count: 0,
            start: space.start + if kind == ONE_STREAM { 0 } else { TABLE_OFFSET_BYTES },
            end: space.end,
            chunks: Vec::new(),
            chunk_points: if kind == ONE_STREAM { u64::MAX } else { laszip.chunk_size().into() },
            next_chunk: 0,
            next_offset: 0,
            stream: None,
            laszip,
        };
        if decoder.start > decoder.end {
            return Ok(decoder);
        }
        let table_offset = if kind == ONE_STREAM { None } else { table_offset(file, &space)? };
        decoder.end = table_offset.unwrap_or(space.end);
        if decoder.layered {
            // With no table to end them, the chunks after the declared points could be the start of a cut table.
            let points_max = if table_offset.is_none() && declared > 0 { declared } else { u64::MAX };
            let has_rest = decoder.walk_layered_chunks(file, points_max)? < decoder.end;
            // Where the header's count is wrong, only the chunks can show that no point is missing.
            if has_rest && (decoder.count > declared || declared == 0 && table_offset.is_none()) {
                return Err(Problem::damaged(format!(
                    "its header counts {declared} points, but it holds {} and then a broken chunk",
                    decoder.count
                )));
            }
        } else if table_offset.is_none() || !decoder.read_table(file, declared)? {
            if kind == ONE_STREAM && declared > 0 {
                decoder.count = declared;
            } else {
                decoder.count_by_decoding(file, declared)?;
            }
        }
        if kind != ONE_STREAM && table_offset.is_none() && decoder.count >= declared.max(1) {
            notices.push("the table of its compressed chunks is missing, but its points are there".to_owned());
        }
        decoder.rewind();
        Ok(decoder)
    }

    /// Each chunk gives its own count and the lengths of its layers, by which the decoder sizes its buffers.
    /// Returns where the whole chunks end.
    fn walk_layered_chunks(&mut self, file: &mut File, points_max: u64) -> Result<u64, Problem> {
        let layers = self.laszip.items().iter().map(|item| match item.item_type() {
            LazItemType::Point14 => 9,
            LazItemType::RGBNIR14 => 2,
            LazItemType::Byte14(count) => usize::from(count),
            _ => 1,
        });
        let head_bytes = self.record_bytes + 4 + 4 * layers.sum::<usize>();
        let mut offset = self.start;
        while self.count < points_max && offset + head_bytes as u64 <= self.end {
            let head = read_at(file, offset, head_bytes)?;
            let mut words = head[self.record_bytes..].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into());
            let point_count = words.next().expect("the head has a count");
            let byte_count = head_bytes as u64 + words.sum::<u64>();
            if point_count == 0 || offset + byte_count > self.end {
                break;
            }
            offset += byte_count;
            self.count += point_count;
            self.chunks.push(Chunk { point_count, byte_count });
        }
        Ok(offset)
    }

    /// Says whether the table at `self.end` is whole and accounts for the points.
    fn read_table(&mut self, file: &mut File, declared: u64) -> Result<bool, Problem> {
        let bytes = self.end - self.start;
        let Ok(head) = read_at(file, self.end, 8) else { return Ok(false) };
        if u64::from(u32::from_le_bytes(bytes_at(&head, 4))) > bytes / self.record_bytes as u64 + 1 {
            return Ok(false);
        }
        let variable = self.laszip.uses_variable_size_chunks();
        file.seek(SeekFrom::Start(self.end))?;
        let table = decoding(|| Ok(ChunkTable::read(&mut BufReader::new(&mut *file), variable)?));
        let mut chunks = table.map_or(Vec::new(), |table| table.as_ref().to_vec());
        let sum = |chunks: &[Chunk], part: fn(&Chunk) -> u64| chunks.iter().map(part).fold(0, u64::saturating_add);
        if sum(&chunks, |chunk| chunk.byte_count) > bytes {
            return Ok(false);
        }
        // A writer may close a chunk that it never began.
        while chunks.pop_if(|chunk| chunk.byte_count < self.record_bytes as u64).is_some() {}
        if !variable {
            if chunks.len() as u64 > declared.div_ceil(self.chunk_points) {
                // The last chunk does not record its count, and decoding it to its end can yield points that are not.
                let least = (chunks.len() as u64 - 1) * self.chunk_points + 1;
                return Err(Problem::damaged(format!(
                    "its header counts {declared} points, but it holds {least} or more"
                )));
            }
            for (chunk, before) in chunks.iter_mut().zip(0..) {
                chunk.point_count = (declared - before * self.chunk_points).min(self.chunk_points);
            }
        }
        let count = sum(&chunks, |chunk| chunk.point_count);
        let is_whole = count >= declared && chunks.iter().all(|chunk| chunk.point_count > 0);
        if is_whole {
            (self.count, self.chunks) = (count, chunks);
        }
        Ok(is_whole)
    }

    fn count_by_decoding(&mut self, file: &File, declared: u64) -> Result<(), Problem> {
        let mut record = vec![0; self.record_bytes];
        while self.count < declared.max(1) && self.read_stream(file, &mut record).is_ok() {
            self.count += 1;
        }
        if self.count > declared {
            return Err(Problem::damaged("its header counts 0 points, and nothing else says how many it holds"));
        }
        Ok(())
    }

    /// Where some chunks start: at least one, and at most `count_max`.
    pub fn chunk_offsets(&self, count_max: usize) -> Vec<u64> {
        let later = self.chunks.iter().scan(self.start, |offset, chunk| {
            *offset += chunk.byte_count;
            Some(*offset)
        });
        let chunks = self.chunks.len().max(1);
        std::iter::once(self.start).chain(later).take(chunks).step_by(chunks.div_ceil(count_max)).collect()
    }

    pub fn rewind(&mut self) {
        (self.next_chunk, self.next_offset, self.stream) = (0, self.start, None);
    }

    /// About `rows` records, and at most `rows_max`. At least `rows` must be left.
    pub fn read(&mut self, file: &mut File, rows: usize, rows_max: usize) -> Result<Vec<u8>, Problem> {
        // Compression that makes points much longer is damage, which must not size a buffer.
        let bytes_max = (2 * rows_max * self.record_bytes) as u64;
        let fits = |points: u64, bytes: u64| points <= rows_max as u64 && bytes <= bytes_max;
        if self.chunks.is_empty() || !self.chunks.iter().all(|chunk| fits(chunk.point_count, chunk.byte_count)) {
            let mut records = vec![0; rows * self.record_bytes];
            return self.read_stream(file, &mut records).map(|()| records);
        }
        let (first, mut points, mut bytes) = (self.next_chunk, 0, 0);
        while let Some(chunk) = self.chunks.get(self.next_chunk)
            && points < rows as u64
            && fits(points + chunk.point_count, bytes + chunk.byte_count)
        {
            (points, bytes) = (points + chunk.point_count, bytes + chunk.byte_count);
            self.next_chunk += 1;
        }
        let compressed = read_at(file, self.next_offset, bytes as usize)?;
        self.next_offset += bytes;
        let mut records = vec![0; points as usize * self.record_bytes];
        decoding(|| {
            laz::par_decompress(&compressed, &mut records, &self.laszip, &self.chunks[first..self.next_chunk])
        })?;
        Ok(records)
    }

    fn read_stream(&mut self, file: &File, records: &mut [u8]) -> Result<(), Problem> {
        if self.stream.is_none() {
            let mut input = BufReader::with_capacity(1 << 16, file.try_clone()?);
            input.seek(SeekFrom::Start(self.start))?;
            let input = input.take(self.end - self.start);
            let decompressor: Box<dyn RecordDecompressor<Input> + Send> = match self.layered {
                true => Box::new(LayeredPointRecordDecompressor::new(input)),
                false => Box::new(SequentialPointRecordDecompressor::new(input)),
            };
            self.stream = Some(Stream { decompressor, left_in_chunk: 0 });
        }
        let Stream { decompressor, left_in_chunk } = self.stream.as_mut().expect("it was just made");
        decoding(|| {
            for record in records.chunks_exact_mut(self.record_bytes) {
                if *left_in_chunk == 0 {
                    decompressor.reset();
                    decompressor.set_fields_from(self.laszip.items())?;
                    decompressor.set_selection(laz::DecompressionSelection::all());
                    *left_in_chunk =
                        self.chunks.get(self.next_chunk).map_or(self.chunk_points, |next| next.point_count);
                    self.next_chunk += 1;
                }
                decompressor.decompress_next(record)?;
                *left_in_chunk -= 1;
            }
            Ok(())
        })
    }
}

/// Where the chunks end and their table starts. The table follows the points, so a cut file has lost it.
fn table_offset(file: &mut File, space: &Range<u64>) -> Result<Option<u64>, Problem> {
    let file_bytes = file.metadata()?.len();
    let mut word_at = |offset| read_at(file, offset, 8).map(|word| i64::from_le_bytes(bytes_at(&word, 0)));
    let mut offset = word_at(space.start)?;
    if offset <= space.start as i64 {
        // A writer that could not seek leaves the offset at the very end.
        offset = word_at(file_bytes - TABLE_OFFSET_BYTES)?;
    }
    Ok(Some(offset as u64).filter(|offset| (space.start + TABLE_OFFSET_BYTES..=space.end).contains(offset)))
}

/// The `laz` crate meets some damage with a panic, which is the file's fault like any other of its errors.
fn decoding<T>(step: impl FnOnce() -> Result<T, LasZipError>) -> Result<T, Problem> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(result) => result.map_err(|error| Problem::damaged(format!("its points cannot be decompressed ({error})"))),
        Err(_) => Err(Problem::damaged("its points cannot be decompressed (the decoder panicked)")),
    }
}
