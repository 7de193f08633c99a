//! Records that are written once and read once, in memory or in a temporary file that has no name.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

/// What a pile that lives on disk buffers, in writing and in reading.
pub(super) const PIECE_BYTES: usize = 1 << 20;

pub(super) struct Pile {
    folder: PathBuf,
    held_bytes_max: usize,
    /// The newest records.
    held: Vec<u8>,
    spilled: Option<File>,
    spilled_bytes: u64,
}

impl Pile {
    pub fn new(folder: &Path, held_bytes_max: usize) -> Self {
        Self { folder: folder.to_owned(), held_bytes_max, held: Vec::new(), spilled: None, spilled_bytes: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.spilled_bytes + self.held.len() as u64
    }

    pub fn push(&mut self, records: &[u8]) -> io::Result<()> {
        self.held.extend_from_slice(records);
        if self.held.len() > self.held_bytes_max { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.spilled {
            Some(file) => file,
            None => self.spilled.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all(&self.held)?;
        self.spilled_bytes += self.held.len() as u64;
        self.held_bytes_max = self.held_bytes_max.min(PIECE_BYTES);
        self.held.clear();
        self.held.shrink_to(2 * PIECE_BYTES);
        Ok(())
    }

    /// Hands over every record in order, and frees their room.
    pub fn drain(self, record_bytes: usize, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if let Some(mut file) = self.spilled {
            file.rewind()?;
            let mut piece = vec![0; PIECE_BYTES.next_multiple_of(record_bytes)];
            let mut left = self.spilled_bytes;
            while left > 0 {
                piece.truncate(left.min(piece.len() as u64) as usize);
                file.read_exact(&mut piece)?;
                piece.chunks_exact(record_bytes).try_for_each(&mut take)?;
                left -= piece.len() as u64;
            }
        }
        self.held.chunks_exact(record_bytes).try_for_each(take)
    }
}
