//! One pass of writing a file: the points first, then what follows them, and last the header that counts them.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use las::raw::header::{Evlr, LargeFile};
use laz::LazVlr;
use stipple_document::columns::Columns;

use super::blueprint::{Blueprint, Shape};
use super::census::Run;
use super::chunks::{Chunks, chunk_points, laszip_record};
use super::encode::Encoder;
use super::metadata::record;
use super::octree::{INFO_BYTES, Octree};
use super::pile::Pile;
use super::{Container, Error, Options, Written, bytes_at};
use crate::las::Record;

const EXTENDED_HEADER_BYTES: u64 = 60;

/// What a header says of its points.
pub(super) struct Tally {
    points: u64,
    by_return_number: [u64; 16],
    /// The least and the greatest stored value of each axis.
    ranges: [[i32; 2]; 3],
    times: [f64; 2],
}

impl Tally {
    const EMPTY: Self = Self {
        points: 0,
        by_return_number: [0; 16],
        ranges: [[i32::MAX, i32::MIN]; 3],
        times: [f64::INFINITY, f64::NEG_INFINITY],
    };

    fn add(&mut self, records: &[u8], shape: &Shape) {
        let (format, time_offset) = (shape.format, shape.format.time_offset());
        for record in records.chunks_exact(shape.record_bytes()) {
            self.points += 1;
            self.by_return_number[usize::from(format.return_number(record))] += 1;
            for (axis, [least, greatest]) in self.ranges.iter_mut().enumerate() {
                let stored = i32::from_le_bytes(bytes_at(record, 4 * axis));
                (*least, *greatest) = (stored.min(*least), stored.max(*greatest));
            }
            if let Some(time) = time_offset.map(|offset| f64::from_le_bytes(bytes_at(record, offset))) {
                self.times = [self.times[0].min(time), self.times[1].max(time)];
            }
        }
    }

    /// The lowest corner and the highest, which are zero if there are no points.
    pub fn bounds(&self, shape: &Shape) -> [[f64; 3]; 2] {
        // A scale may be negative.
        [f64::min, f64::max].map(|pick| {
            std::array::from_fn(|axis| {
                let [one, other] = self.ranges[axis].map(|stored| shape.coordinate(axis, stored));
                if self.points == 0 { 0.0 } else { pick(one, other) }
            })
        })
    }
}

/// What is known of a file only once its points are written.
#[derive(Default)]
struct Ending {
    copc_info: Vec<u8>,
    extended: Option<Evlr>,
    waveforms_start: Option<u64>,
}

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
                ending.copc_info =
                    octree.info(file.stream_position()? + EXTENDED_HEADER_BYTES, page.len() as u64, times);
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

fn record_bytes(record: &Record) -> Vec<u8> {
    let length = (record.data.len() as u64).to_le_bytes();
    let length = &length[..if record.extended { 8 } else { 2 }];
    let (reserved, id) = (record.reserved.to_le_bytes(), record.record_id.to_le_bytes());
    [&reserved[..], &record.user_id, &id, length, &record.description, &record.data].concat()
}

/// Everything before the points. Its length depends on neither `tally` nor `ending`.
fn head(blueprint: &Blueprint, container: Container, tally: &Tally, mut ending: Ending) -> Result<Vec<u8>, Error> {
    let Blueprint { shape, metadata, .. } = blueprint;
    let (is_copc, is_compressed) = (container == Container::Copc, container != Container::Las);
    ending.copc_info.resize(INFO_BYTES, 0);
    let info = is_copc.then(|| record("copc", 1, "COPC info", ending.copc_info));
    let laszip = is_compressed
        .then(|| record(LazVlr::USER_ID, LazVlr::RECORD_ID, LazVlr::DESCRIPTION, laszip_record(shape, is_copc)));
    let records = info.iter().chain(&metadata.records).chain(&laszip).filter(|record| !record.extended);
    let records: Vec<Vec<u8>> = records.map(record_bytes).collect();

    let mut header = metadata.header.clone();
    header.header_size = header.version.header_size() + header.padding.len() as u16;
    header.number_of_variable_length_records = records.len() as u32;
    let body = [records.concat(), metadata.padding.clone()].concat();
    header.offset_to_point_data = u32::try_from(usize::from(header.header_size) + body.len())
        .map_err(|_| Error::Refused("the records of the sources pass 4 GB: export one at a time".to_owned()))?;
    header.point_data_record_format = shape.format.0 | u8::from(is_compressed) << 7;
    header.point_data_record_length = shape.record_bytes() as u16;
    [header.x_scale_factor, header.y_scale_factor, header.z_scale_factor] = shape.grids.map(|grid| grid.scale);
    [header.x_offset, header.y_offset, header.z_offset] = shape.grids.map(|grid| grid.offset);
    [[header.min_x, header.min_y, header.min_z], [header.max_x, header.max_y, header.max_z]] = tally.bounds(shape);
    // LAS 1.4 wants the old counts to be zero where an older reader could not read the points.
    let has_old_counts = tally.points <= u32::MAX.into() && !(shape.format.is_wide() && header.version.minor >= 4);
    let old = |count: u64| if has_old_counts { count as u32 } else { 0 };
    header.number_of_point_records = old(tally.points);
    header.number_of_points_by_return = std::array::from_fn(|index| old(tally.by_return_number[index + 1]));
    header.large_file = Some(LargeFile {
        number_of_point_records: tally.points,
        number_of_points_by_return: std::array::from_fn(|index| tally.by_return_number[index + 1]),
    });
    (header.evlr, header.start_of_waveform_data_packet_record) = (ending.extended, ending.waveforms_start);
    let mut head = Vec::new();
    header.write_to(&mut head).map_err(io::Error::other)?;
    head.extend(body);
    Ok(head)
}
