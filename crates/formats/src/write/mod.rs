//! Columns back into LAS, LAZ and COPC files, in memory that does not grow with the points.
//!
//! A file's layout must be chosen before its first point is written, yet it depends on which sources the points turn
//! out to come from. So an [`Export`] guesses that every source takes part, writes on that guess while it takes a
//! census, and asks for the points again only if the census calls for another layout.
//!
//! Nothing here names, syncs or renames a file.

mod blueprint;
mod census;
mod chunks;
mod encode;
mod extras;
mod file;
mod format;
mod grid;
mod head;
mod metadata;
mod octree;
mod pile;
mod profile;
mod shape;
#[cfg(test)]
mod tests;
mod waveforms;
mod words;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use stipple_document::columns::Columns;

use self::blueprint::Blueprint;
pub use self::census::Origin;
use self::census::{Census, Origins};
use self::file::Writer;
pub use self::waveforms::Waveforms;
use crate::Crs;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Container {
    Las,
    Laz,
    Copc,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub container: Container,
    /// The system that the coordinates are in, for sources whose own records do not give it.
    pub crs: Option<Crs>,
    /// Overrides the point format that holds every field.
    pub point_format: Option<u8>,
    /// Overrides the scales that hold every coordinate.
    pub scales: Option<[f64; 3]>,
    /// Where COPC keeps its temporary files, which have no names.
    pub scratch: PathBuf,
    /// COPC sorts the points of a part of its octree in memory once they take no more than this.
    pub held_bytes_max: usize,
}

impl Options {
    pub fn new(container: Container, scratch: PathBuf) -> Self {
        Self { container, crs: None, point_format: None, scales: None, scratch, held_bytes_max: 128 << 20 }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the point {point} cannot be written: {reason}")]
    Misfit { point: String, reason: String },
    /// The points cannot share one file of this kind. The text says what to do instead.
    #[error("{0}")]
    Refused(String),
}

/// A file that is complete but for its waveform samples.
#[derive(Debug)]
pub struct Written {
    pub points: u64,
    /// What the user should be told: whatever is not as it was in the sources or the documents.
    pub notes: Vec<String>,
    pub waveforms: Option<Waveforms>,
}

/// One file in the making. Give it every batch and call [`Export::end_pass`], until that returns the file.
pub struct Export {
    file: File,
    options: Options,
    expected: Census,
    seen: Census,
    /// Absent in a pass that only takes the census.
    writer: Option<Writer>,
}

impl Export {
    /// `origins` are the sources that the points may come from.
    pub fn new(file: File, origins: Vec<Origin>, options: Options) -> Result<Self, Error> {
        let origins = Arc::new(Origins::new(origins));
        let expected = Census::of_all(origins.clone());
        // Sources that cannot share a file are no fault until points of both are seen.
        let guess = expected.has_only_las().then(|| Blueprint::new(&expected, &options).ok()).flatten();
        let writer = guess.map(|blueprint| Writer::new(file.try_clone()?, blueprint, &options)).transpose()?;
        Ok(Self { file, options, expected, seen: Census::new(origins), writer })
    }

    /// Takes points with their `_id`, which tells their source.
    pub fn write(&mut self, batch: &Columns) -> Result<(), Error> {
        let runs = self.seen.add(batch);
        let Some(writer) = &mut self.writer else { return Ok(()) };
        match writer.write(batch, &runs) {
            Err(Error::Misfit { .. }) if self.expected.is_guess() && !self.seen.has_sources_of(&self.expected) => {
                // The value may fit the layout that the census ends with.
                self.writer = None;
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// `None` asks for all the points again.
    pub fn end_pass(&mut self) -> Result<Option<Written>, Error> {
        let next = self.seen.emptied();
        let seen = std::mem::replace(&mut self.seen, next);
        // A file with no points still takes after its sources.
        let census = if seen.points() == 0 && self.writer.is_some() { &self.expected } else { &seen };
        let blueprint = Blueprint::new(census, &self.options)?;
        if let Some(writer) = self.writer.take().filter(|writer| writer.serves(&blueprint)) {
            return writer.finish(blueprint).map(Some);
        }
        self.writer = Some(Writer::new(self.file.try_clone()?, blueprint, &self.options)?);
        self.expected = seen;
        Ok(None)
    }
}

/// A text field of a header or a record: cut to fit, and padded with NULs.
fn padded<const N: usize>(text: &str) -> [u8; N] {
    let kept = &text.as_bytes()[..text.floor_char_boundary(N)];
    let mut field = [0; N];
    field[..kept.len()].copy_from_slice(kept);
    field
}

fn refused(reason: impl ToString) -> Error {
    Error::Refused(reason.to_string())
}
