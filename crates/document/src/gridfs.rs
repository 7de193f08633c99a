//! Reading a GridFS file: which chunks to ask for, and whether those that come are all of them. It does no I/O.
//!
//! A file is a record with its `length` and `chunkSize`, and chunks `{files_id, n, data}` that are full but for the last.

use std::ops::Range;

use crate::{Code, Doc, DocBuf, Error, Result, Value, ValueBuf, Writer};

/// A server sorts this many chunks by their keys alone.
const QUERY_CHUNKS_MAX: u64 = 1 << 15;
/// A batch of this size stays in the processor's cache on its way.
const BATCH_BYTES: u64 = 2 << 20;
/// A binary value of this subtype repeats its length.
const OLD_BINARY: u8 = 2;

/// How far a read of some of a file's bytes has come.
pub struct Reading {
    id: ValueBuf,
    length: u64,
    chunk_bytes: u64,
    rest: Range<u64>,
    /// The chunk after the last that was asked for.
    query_end: u64,
}

impl Reading {
    /// Of the whole file that has this record.
    pub fn of(record: Doc) -> Result<Reading> {
        let id = record.id().unwrap_or(Value::NULL).to_buf();
        let size = |name| record.get(name).and_then(Value::to_i64).and_then(|size| u64::try_from(size).ok());
        match (size("length"), size("chunkSize")) {
            (Some(length), Some(chunk_bytes @ 1..)) => {
                Ok(Reading { id, length, chunk_bytes, rest: 0..length, query_end: 0 })
            }
            _ => Err(damaged(&id, "its record has no valid length or chunkSize")),
        }
    }

    /// That of the whole file.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The bytes must lie within the file.
    pub fn within(self, bytes: Range<u64>) -> Reading {
        Reading { rest: bytes, ..self }
    }

    pub fn bytes_left(&self) -> u64 {
        self.rest.end - self.rest.start
    }

    /// How many chunks to fetch at a time.
    pub fn batch_chunks(&self) -> u32 {
        (BATCH_BYTES / self.chunk_bytes).clamp(1, QUERY_CHUNKS_MAX) as u32
    }

    /// The filter of the next chunks, which are to be sorted by `n`. A query that breaks off can be begun again.
    pub fn begin_query(&mut self) -> DocBuf {
        let (first, mut filter) = (self.next_chunk(), Writer::new());
        self.query_end = self.rest.end.div_ceil(self.chunk_bytes).min(first + QUERY_CHUNKS_MAX);
        filter.open_doc("files_id").put("$eq", &self.id).close();
        filter.open_doc("n").put("$gte", first as i64).put("$lt", self.query_end as i64).close();
        filter.finish()
    }

    /// The wanted bytes of the query's next result.
    pub fn take<'a>(&mut self, chunk: Doc<'a>) -> Result<&'a [u8]> {
        let number = self.next_chunk();
        match chunk.get("n").and_then(Value::to_i64) {
            Some(found) if found == number as i64 => {}
            Some(found) if found < number as i64 => {
                return Err(damaged(&self.id, format!("chunk {found} is repeated")));
            }
            _ => return Err(self.missing()),
        }
        let data = match chunk.get("data").and_then(Value::as_binary) {
            Some((OLD_BINARY, data)) => data.get(size_of::<u32>()..).unwrap_or_default(),
            Some((_, data)) => data,
            None => &[],
        };
        let start = number * self.chunk_bytes;
        let (found, wanted) = (data.len() as u64, self.chunk_bytes.min(self.length.saturating_sub(start)));
        if found != wanted {
            return Err(damaged(&self.id, format!("chunk {number} has {found} bytes, not {wanted}")));
        }
        let end = self.rest.end.min(start + wanted);
        let from = std::mem::replace(&mut self.rest.start, end);
        Ok(&data[(from - start) as usize..(end - start) as usize])
    }

    /// Fails unless the query gave every chunk that it asked for.
    pub fn end_query(&self) -> Result<()> {
        if self.next_chunk() < self.query_end { Err(self.missing()) } else { Ok(()) }
    }

    fn next_chunk(&self) -> u64 {
        if self.rest.is_empty() { self.rest.end.div_ceil(self.chunk_bytes) } else { self.rest.start / self.chunk_bytes }
    }

    fn missing(&self) -> Error {
        damaged(&self.id, format!("chunk {} is missing", self.next_chunk()))
    }
}

fn damaged(id: &ValueBuf, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::ChecksumMismatch, format!("the file {} is damaged or was just removed: {cause}", id.as_value()))
}

#[cfg(test)]
mod tests {
    use bson::spec::BinarySubtype;
    use bson::{Binary, rawdoc};

    use super::*;

    /// `chunks` are those of a file of 10 bytes in chunks of 4.
    fn read(chunks: &[(i64, &[u8])], subtype: BinarySubtype, bytes: Range<u64>) -> Result<Vec<u8>> {
        let mut reading = Reading::of((&rawdoc! {"_id": 1, "length": 10.0, "chunkSize": 4}).into())?.within(bytes);
        let (filter, mut out) = (reading.begin_query(), Vec::new());
        let bound = |name| filter.as_doc().get("n").unwrap().as_doc().unwrap().get(name).unwrap().to_i64().unwrap();
        for &(n, bytes) in chunks.iter().filter(|(n, _)| (bound("$gte")..bound("$lt")).contains(n)) {
            let chunk = rawdoc! {"n": n, "data": Binary { subtype, bytes: bytes.to_vec() }};
            out.extend(reading.take((&chunk).into())?);
        }
        reading.end_query().map(|()| out)
    }

    #[test]
    fn every_range_gives_its_bytes() {
        let chunks: [(i64, &[u8]); 3] = [(0, b"0123"), (1, b"4567"), (2, b"89")];
        for (start, end) in (0..10).flat_map(|start| (start + 1..=10).map(move |end| (start, end))) {
            for subtype in [BinarySubtype::Generic, BinarySubtype::BinaryOld] {
                assert_eq!(read(&chunks, subtype, start as u64..end as u64).unwrap(), b"0123456789"[start..end]);
            }
        }
    }

    #[test]
    fn a_wrong_chunk_is_named() {
        let check = |chunks: &[(i64, &[u8])], cause: &str| {
            let message = read(chunks, BinarySubtype::Generic, 0..10).unwrap_err().message;
            assert!(message.ends_with(cause), "{message}");
        };
        check(&[], "chunk 0 is missing");
        check(&[(0, b"0123"), (2, b"89")], "chunk 1 is missing");
        check(&[(0, b"0123"), (1, b"4567")], "chunk 2 is missing");
        check(&[(0, b"0123"), (0, b"0123")], "chunk 0 is repeated");
        check(&[(0, b"0123"), (1, b"4567"), (2, b"89"), (2, b"89")], "chunk 2 is repeated");
        check(&[(0, b"012")], "chunk 0 has 3 bytes, not 4");
        check(&[(0, b"0123"), (1, b"4567"), (2, b"890")], "chunk 2 has 3 bytes, not 2");
        assert!(Reading::of((&rawdoc! {"_id": 1, "length": 1, "chunkSize": 0}).into()).is_err());
    }
}
