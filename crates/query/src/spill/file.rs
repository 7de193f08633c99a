//! Runs of documents with keys, in a scratch file. Each frame is checked as it is read.
//!
//! ```text
//! run    = frame*
//! frame  = length:u32 crc32c:u32 record+      both describe the records
//! record = key_length:u32 key document
//! ```

use std::io;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use stipple_document::{Code, Doc, Docs, Error, Result, bail};
use stipple_host::{Scratch, is_full};

use super::Budget;
use crate::poll;

const HEADER_BYTES: usize = 8;
/// A frame ends with the record that reaches this size.
const FRAME_BYTES: usize = 128 << 10;
/// The node measures its free space about once a second, and a spill can use up the headroom sooner.
const MEASURE_EVERY_BYTES: u64 = 32 << 20;

/// The file lasts as long as its writer or any of its runs.
type File = Arc<RwLock<Box<dyn Scratch>>>;

#[derive(Clone)]
pub(super) struct Run {
    file: File,
    unread: Range<u64>,
}

/// Writes one run after another into one file.
pub(super) struct RunWriter {
    budget: Budget,
    file: File,
    run: Range<u64>,
    frame: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct RunReader {
    run: Run,
    records: Vec<u8>,
    /// Where the latest record lies in `records`.
    latest: Range<usize>,
}

#[inline]
pub(super) fn write_record(key: &[u8], doc: Doc, out: &mut Vec<u8>) {
    out.extend_from_slice(&(key.len() as u32).to_le_bytes());
    out.extend_from_slice(key);
    out.extend_from_slice(doc.as_bytes());
}

/// The key and the document at the start of `records`.
#[inline]
pub(super) fn read_record(records: &[u8]) -> (&[u8], Doc<'_>) {
    let (length, rest) = records.split_first_chunk().expect("a record is whole");
    let (key, rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
    (key, Docs::trusted(rest).next().expect("a record is whole"))
}

fn failed(error: io::Error) -> Error {
    let code = if is_full(&error) { Code::OutOfDiskSpace } else { Code::OperationFailed };
    Error::new(code, format!("a query's temporary file failed: {error}"))
}

impl RunWriter {
    pub fn new(budget: &Budget) -> Result<RunWriter> {
        budget.check_disk()?;
        let file = Arc::new(RwLock::new(budget.host().disk.scratch().map_err(failed)?));
        Ok(RunWriter { budget: budget.clone(), file, run: 0..0, frame: vec![0; HEADER_BYTES] })
    }

    pub fn push(&mut self, key: &[u8], doc: Doc) -> Result<()> {
        write_record(key, doc, &mut self.frame);
        if self.frame.len() >= FRAME_BYTES { self.end_frame() } else { Ok(()) }
    }

    fn end_frame(&mut self) -> Result<()> {
        poll()?;
        self.budget.check_disk()?;
        let (header, records) = self.frame.split_at_mut(HEADER_BYTES);
        header.copy_from_slice([records.len() as u32, crc32c::crc32c(records)].map(u32::to_le_bytes).as_flattened());
        self.file.write().append(&self.frame).map_err(failed)?;
        let start = self.run.end;
        self.run.end += self.frame.len() as u64;
        self.frame.truncate(HEADER_BYTES);
        if start / MEASURE_EVERY_BYTES < self.run.end / MEASURE_EVERY_BYTES {
            self.budget.host().space.refresh();
        }
        Ok(())
    }

    pub fn end_run(&mut self) -> Result<Run> {
        if self.frame.len() > HEADER_BYTES {
            self.end_frame()?;
        }
        let next = self.run.end..self.run.end;
        Ok(Run { file: self.file.clone(), unread: std::mem::replace(&mut self.run, next) })
    }
}

impl RunReader {
    pub fn new(run: Run) -> RunReader {
        RunReader { run, records: Vec::new(), latest: 0..0 }
    }

    pub fn held_bytes(&self) -> usize {
        self.records.capacity()
    }

    /// The next key and document.
    pub fn next(&mut self) -> Result<Option<(&[u8], Doc<'_>)>> {
        if self.latest.end == self.records.len() {
            if self.run.unread.is_empty() {
                return Ok(None);
            }
            self.read_frame()?;
        }
        let (key, doc) = read_record(&self.records[self.latest.end..]);
        self.latest = self.latest.end..self.latest.end + size_of::<u32>() + key.len() + doc.as_bytes().len();
        Ok(Some((key, doc)))
    }

    /// What [`RunReader::next`] last gave.
    #[inline]
    pub fn latest(&self) -> (&[u8], Doc<'_>) {
        read_record(&self.records[self.latest.clone()])
    }

    fn read_frame(&mut self) -> Result<()> {
        poll()?;
        let (file, unread) = (self.run.file.read(), &mut self.run.unread);
        let mut header = [[0; 4]; 2];
        file.read_at(unread.start, header.as_flattened_mut()).map_err(failed)?;
        let [length, checksum] = header.map(u32::from_le_bytes);
        let start = unread.start + HEADER_BYTES as u64;
        let is_within_run = length > 0 && start + u64::from(length) <= unread.end;
        if is_within_run {
            self.records.resize(length as usize, 0);
            file.read_at(start, &mut self.records).map_err(failed)?;
        }
        if !is_within_run || crc32c::crc32c(&self.records) != checksum {
            bail!(ChecksumMismatch, "a query's temporary file is damaged at byte {}", unread.start);
        }
        (unread.start, self.latest) = (start + u64::from(length), 0..0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use stipple_host::{Host, MemoryDisk};

    use super::*;

    #[test]
    fn any_changed_byte_is_noticed() {
        let host = Host::simulated(MemoryDisk::default(), 1);
        let mut writer = RunWriter::new(&Budget::new(&host, "$sort", true)).unwrap();
        writer.push(b"key", Doc::EMPTY).unwrap();
        let run = writer.end_run().unwrap();
        let mut written = vec![0; run.unread.end as usize];
        run.file.read().read_at(0, &mut written).unwrap();
        let read = |bytes: &[u8]| {
            let mut file = host.disk.scratch().unwrap();
            file.append(bytes).unwrap();
            let mut reader = RunReader::new(Run { file: Arc::new(RwLock::new(file)), unread: run.unread.clone() });
            reader.next().map(|record| record.unwrap().0.to_vec()).map_err(|error| error.code)
        };
        assert_eq!(read(&written), Ok(b"key".to_vec()));
        assert_eq!(read(&written[..written.len() - 1]), Err(Code::OperationFailed));
        for position in 0..written.len() {
            let mut damaged = written.clone();
            damaged[position] ^= 4;
            assert_eq!(read(&damaged), Err(Code::ChecksumMismatch));
        }
    }
}
