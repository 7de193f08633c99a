//! Numbered documents that are set aside: in memory, or once they are many, in a temporary file that has no name.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use stipple_document::Doc;
use tempfile::SpooledTempFile;

const MEMORY_BYTES_MAX: usize = 32 << 20;
const BUFFER_BYTES: usize = 256 << 10;

pub(super) struct Spool(BufWriter<SpooledTempFile>);

pub(super) struct Replay {
    input: BufReader<SpooledTempFile>,
    /// The number and the length of the document that is about to be read.
    next: Option<(u64, u32)>,
    document: Vec<u8>,
}

impl Spool {
    pub fn new() -> Self {
        Self(BufWriter::with_capacity(BUFFER_BYTES, SpooledTempFile::new(MEMORY_BYTES_MAX)))
    }

    pub fn push(&mut self, number: u64, document: Doc) -> io::Result<()> {
        self.0.write_all(&number.to_le_bytes())?;
        self.0.write_all(document.as_bytes())
    }

    pub fn replay(self) -> io::Result<Replay> {
        let mut file = self.0.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.rewind()?;
        Ok(Replay { input: BufReader::with_capacity(BUFFER_BYTES, file), next: None, document: Vec::new() })
    }
}

impl Replay {
    pub fn rewind(&mut self) -> io::Result<()> {
        self.next = None;
        self.input.rewind()
    }

    /// The size of the next document, if there is one.
    pub fn next_bytes(&mut self) -> io::Result<Option<usize>> {
        if self.next.is_none() && !self.input.fill_buf()?.is_empty() {
            let (mut number, mut length) = ([0; 8], [0; 4]);
            self.input.read_exact(&mut number)?;
            self.input.read_exact(&mut length)?;
            self.next = Some((u64::from_le_bytes(number), u32::from_le_bytes(length)));
        }
        Ok(self.next.map(|(_, length)| length as usize))
    }

    pub fn next(&mut self) -> io::Result<Option<(u64, Doc<'_>)>> {
        self.next_bytes()?;
        let Some((number, length)) = self.next.take() else { return Ok(None) };
        self.document.resize(length as usize, 0);
        self.document[..4].copy_from_slice(&length.to_le_bytes());
        self.input.read_exact(&mut self.document[4..])?;
        Ok(Some((number, Doc::trusted(&self.document))))
    }
}
