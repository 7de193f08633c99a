//! The point records of a file as plain bytes, whether or not they are stored compressed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use super::Header;
use super::compressed::Decoder;
use crate::Problem;

const POINTS_PER_SAMPLE: u64 = 2048;
const SAMPLES_MAX: u64 = 256;

pub(crate) struct Records {
    file: File,
    record_bytes: usize,
    /// How many the file holds, which can be more than its header counts.
    pub count: u64,
    left: u64,
    first_offset: u64,
    decoder: Option<Decoder>,
}

impl Records {
    /// `space` is the part of the file that can hold points.
    pub fn open(
        mut file: File,
        header: &Header,
        space: Range<u64>,
        notices: &mut Vec<String>,
    ) -> Result<Self, Problem> {
        let (declared, record_bytes, first_offset) = (header.point_count, header.record_bytes, space.start);
        let (count, decoder) = if header.compressed && !(declared == 0 && space.is_empty()) {
            let decoder = Decoder::open(&mut file, header, space, notices)?;
            (decoder.count, Some(decoder))
        } else {
            (count_plain(&mut file, header, &space, notices)?, None)
        };
        if count < declared {
            return Err(Problem::MissingPoints { declared, present: count });
        } else if count > declared {
            notices.push(format!("its header counts {declared} points, but it holds {count}"));
        }
        Ok(Self { file, record_bytes, count, left: count, first_offset, decoder })
    }

    /// Records from all over the file that take no decoding, as LAZ stores the first of each chunk as it is.
    pub fn sample(&mut self) -> Result<Vec<u8>, Problem> {
        let wanted = self.count.div_ceil(POINTS_PER_SAMPLE).min(SAMPLES_MAX);
        let offsets: Vec<u64> = match &self.decoder {
            _ if wanted == 0 => Vec::new(),
            Some(decoder) => decoder.chunk_offsets(wanted as usize),
            None => {
                (0..wanted).map(|n| self.first_offset + self.count / wanted * n * self.record_bytes as u64).collect()
            }
        };
        let records = offsets.into_iter().map(|offset| read_at(&mut self.file, offset, self.record_bytes));
        Ok(records.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The next records end to end, from one to `rows_max` of them, or `None` at the end.
    pub fn read(&mut self, rows_max: usize) -> Result<Option<Vec<u8>>, Problem> {
        if self.left == 0 {
            return Ok(None);
        }
        // Windows of equal size leave no sliver at the end, which would become a small segment.
        let rows = self.left.div_ceil(self.left.div_ceil(rows_max as u64)) as usize;
        let records = match &mut self.decoder {
            Some(decoder) => decoder.read(&mut self.file, rows, rows_max)?,
            None => {
                let offset = self.first_offset + (self.count - self.left) * self.record_bytes as u64;
                read_at(&mut self.file, offset, rows * self.record_bytes)?
            }
        };
        self.left -= (records.len() / self.record_bytes) as u64;
        Ok(Some(records))
    }

    pub fn rewind(&mut self) {
        self.left = self.count;
        self.decoder.iter_mut().for_each(Decoder::rewind);
    }
}

/// Records past the header's count are points if they fill the space exactly and are not mere padding.
fn count_plain(
    file: &mut File,
    header: &Header,
    space: &Range<u64>,
    notices: &mut Vec<String>,
) -> Result<u64, Problem> {
    let (bytes, record_bytes) = (space.end - space.start, header.record_bytes as u64);
    let room = bytes / record_bytes;
    if room <= header.point_count {
        return Ok(room);
    }
    let last = read_at(file, space.end - record_bytes, header.record_bytes)?;
    if bytes % record_bytes == 0 && last.iter().any(|&byte| byte != 0) {
        return Ok(room);
    }
    // A writer that was stopped has not filled in the count.
    if header.point_count == 0 && read_at(file, space.start, header.record_bytes)?.iter().any(|&byte| byte != 0) {
        return Err(Problem::damaged(format!("its header counts 0 points, but up to {room} follow it")));
    }
    notices.push(format!("the {} bytes after its points are not kept", bytes - header.point_count * record_bytes));
    Ok(header.point_count)
}

pub(super) fn read_at(file: &mut File, offset: u64, length: usize) -> Result<Vec<u8>, Problem> {
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
