//! The bytes of a file before its points: the header, which counts them, and the variable-length records.

use std::io;

use las::raw::header::{Evlr, LargeFile};
use laz::LazVlr;

use super::blueprint::Blueprint;
use super::chunks::laszip_record;
use super::metadata::record;
use super::octree::INFO_BYTES;
use super::shape::Shape;
use super::{Container, Error};
use crate::las::{Record, bytes_at};

/// What a header says of its points.
pub(super) struct Tally {
    pub points: u64,
    by_return_number: [u64; 16],
    /// The least and the greatest stored value of each axis.
    ranges: [[i32; 2]; 3],
    pub times: [f64; 2],
}

impl Tally {
    pub const EMPTY: Self = Self {
        points: 0,
        by_return_number: [0; 16],
        ranges: [[i32::MAX, i32::MIN]; 3],
        times: [f64::INFINITY, f64::NEG_INFINITY],
    };

    pub fn add(&mut self, records: &[u8], shape: &Shape) {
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
pub(super) struct Ending {
    pub copc_info: Vec<u8>,
    pub extended: Option<Evlr>,
    pub waveforms_start: Option<u64>,
}

pub(super) fn record_bytes(record: &Record) -> Vec<u8> {
    let length = (record.data.len() as u64).to_le_bytes();
    let length = &length[..if record.extended { 8 } else { 2 }];
    let (reserved, id) = (record.reserved.to_le_bytes(), record.record_id.to_le_bytes());
    [&reserved[..], &record.user_id, &id, length, &record.description, &record.data].concat()
}

/// Everything before the points. Its length depends on neither `tally` nor `ending`.
pub(super) fn head(
    blueprint: &Blueprint,
    container: Container,
    tally: &Tally,
    mut ending: Ending,
) -> Result<Vec<u8>, Error> {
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
