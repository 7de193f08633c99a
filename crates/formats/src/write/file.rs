//! One pass of writing a file: the points first, then what follows them, and last the header that counts them.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use las::raw::header::Evlr;
use stipple_document::columns::Columns;

use super::blueprint::Blueprint;
use super::census::Run;
use super::chunks::{Chunks, chunk_points};
use super::encode::Encoder;
use super::head::{Ending, Tally, head, record_bytes};
use super::metadata::record;
use super::octree::Octree;
use super::pile::Pile;
use super::shape::Shape;
use super::{Container, Error, Options, Written};
use crate::las::{EXTENDED_HEAD_BYTES, Record};

enum Sink {
    Plain,
    Compressed(Chunks),
    /// An octree can be built only once all the points are known.
    Octree(Pile),
}

pub(super) struct Writer {
    file: File,
    options: Options,
    shape: Shape,
    head_bytes: usize,
    encoder: Encoder,
    /// Records that do not fill a chunk yet.
    records: Vec<u8>,
    tally: Tally,
    sink: Sink,
}

impl Writer {
    /// Empties the file.
    pub fn new(mut file: File, blueprint: Blueprint, options: &Options) -> Result<Self, Error> {
        let head_bytes = head(&blueprint, options.container, &Tally::EMPTY, Ending::default())?.len();
        file.set_len(0)?;
        file.seek(SeekFrom::Start(head_bytes as u64))?;
        let shape = blueprint.shape;
        let sink = match options.container {
            Container::Las => Sink::Plain,
            Container::Laz => Sink::Compressed(Chunks::new(file.try_clone()?, &shape, false)?),
            Container::Copc => Sink::Octree(Pile::new(&options.scratch, options.held_bytes_max)),
        };
        let (options, encoder) = (options.clone(), Encoder::new(shape.clone()));
        Ok(Self { file, options, shape, head_bytes, encoder, records: Vec::new(), tally: Tally::EMPTY, sink })
    }

    pub fn write(&mut self, batch: &Columns, runs: &[Run]) -> Result<(), Error> {
        let record_bytes = self.shape.record_bytes();
        let chunk_bytes = chunk_points(&self.shape) * record_bytes;
        let mut next_row = 0;
        while next_row < batch.rows() {
            let room_bytes = chunk_bytes - self.records.len();
            let rows = next_row..batch.rows().min(next_row + room_bytes / record_bytes);
            next_row = rows.end;
            self.records.reserve_exact(room_bytes);
            self.encoder.encode(batch, runs, rows, &mut self.records)?;
            if self.records.len() == chunk_bytes {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let records = std::mem::take(&mut self.records);
        self.tally.add(&records, &self.shape);
        match &mut self.sink {
            _ if records.is_empty() => Ok(()),
            Sink::Plain => self.file.write_all(&records),
            Sink::Compressed(chunks) => chunks.push(records),
            Sink::Octree(pile) => pile.push(&records),
        }
    }

    /// Whether the points are written as `blueprint` would have them, and where.
    pub fn serves(&self, blueprint: &Blueprint) -> bool {
        let head = head(blueprint, self.options.container, &Tally::EMPTY, Ending::default());
        self.shape == blueprint.shape && head.is_ok_and(|head| head.len() == self.head_bytes)
    }

    /// Leaves the file's position at its end, where internal waveform samples go.
    pub fn finish(mut self, blueprint: Blueprint) -> Result<Written, Error> {
        self.flush()?;
        let Self { mut file, options, shape, tally, .. } = self;
        let mut ending = Ending::default();
        let mut hierarchy = None;
        match self.sink {
            Sink::Plain => {}
            Sink::Compressed(chunks) => drop(chunks.finish()?),
            Sink::Octree(pile) => {
                let mut chunks = Chunks::new(file.try_clone()?, &shape, true)?;
                let octree = Octree::build(pile, &tally, &shape, &options, &mut chunks)?;
                let page = octree.hierarchy(&chunks.finish()?);
                let times = if tally.times[0] <= tally.times[1] { tally.times } else { [0.0; 2] };
                ending.copc_info = octree.info(file.stream_position()? + EXTENDED_HEAD_BYTES, page.len() as u64, times);
                hierarchy = Some(Record { extended: true, ..record("copc", 1000, "EPT hierarchy", page) });
            }
        }
        let mut extended = Evlr { start_of_first_evlr: file.stream_position()?, number_of_evlrs: 0 };
        for record in hierarchy.iter().chain(&blueprint.metadata.records).filter(|record| record.extended) {
            file.write_all(&record_bytes(record))?;
            extended.number_of_evlrs += 1;
        }
        if blueprint.metadata.waveforms.as_ref().is_some_and(|samples| !samples.external) {
            ending.waveforms_start = Some(file.stream_position()?);
            extended.number_of_evlrs += 1;
        }
        ending.extended = (extended.number_of_evlrs > 0).then_some(extended);
        file.write_all_at(&head(&blueprint, options.container, &tally, ending)?, 0)?;
        let notes = [blueprint.notes, self.encoder.notes()].concat();
        Ok(Written { points: tally.points, notes, waveforms: blueprint.metadata.waveforms })
    }
}
