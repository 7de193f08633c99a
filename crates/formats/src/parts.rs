//! What a LAS file holds besides its points. A part can be of any size, so it is only located here and read in pieces.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::{Error, Problem};

#[derive(Clone, Debug, Default)]
pub struct Parts {
    /// Everything before the points.
    pub head: Extent,
    /// The extended records, but for the waveform packets.
    pub tail: Extent,
    /// The record of waveform packets with its header, from the file itself or from the `.wdp` beside it.
    pub waveform: Extent,
}

/// Stretches of one file, taken end to end.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    path: PathBuf,
    ranges: Vec<Range<u64>>,
}

impl Extent {
    pub(crate) fn new(path: &Path, ranges: Vec<Range<u64>>) -> Self {
        Self { path: path.to_owned(), ranges }
    }

    pub fn bytes(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }

    /// The bytes from `offset` on, up to `bytes_max` of them.
    pub fn read(&self, mut offset: u64, bytes_max: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let mut read = || {
            let mut file = File::open(&self.path)?;
            for range in &self.ranges {
                let skipped = offset.min(range.end - range.start);
                offset -= skipped;
                let length = (range.end - range.start - skipped).min((bytes_max - bytes.len()) as u64);
                let first = bytes.len();
                bytes.resize(first + length as usize, 0);
                file.seek(SeekFrom::Start(range.start + skipped))?;
                file.read_exact(&mut bytes[first..])?;
            }
            Ok(())
        };
        if !self.ranges.is_empty() {
            read().map_err(|error| Problem::Io(error).of(&self.path))?;
        }
        Ok(bytes)
    }
}
