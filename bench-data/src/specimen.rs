//! A LAS file as its raw parts, for tests that must see every byte. It shares no code with Stipple's reader or writer.

use std::io::{Cursor, Read};

use las::raw::header::{Evlr, LargeFile};
use las::raw::vlr::RecordLength;
use las::raw::{Header, Vlr};

const STANDARD_BYTES: [usize; 11] = [20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67];
const TYPE_BYTES: [usize; 10] = [1, 1, 2, 2, 4, 4, 8, 8, 4, 8];
const PACKET_BYTES: usize = 8;

/// A variable-length record.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub user_id: [u8; 16],
    pub record_id: u16,
    pub data: Vec<u8>,
}

/// Its methods panic on a file that is not sound.
#[derive(Clone, Debug)]
pub struct Specimen {
    pub header: Header,
    pub records: Vec<Record>,
    pub points: Vec<Vec<u8>>,
    /// Without the waveform samples.
    pub extended_records: Vec<Record>,
    /// The record of samples, with its header.
    pub waveforms: Vec<u8>,
}

impl Specimen {
    /// Points of random bytes within a kilometre, in the oldest version that has the format.
    pub fn random(seed: u64, format: u8, count: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let standard_bytes = STANDARD_BYTES[usize::from(format)];
        let mut specimen = Self {
            header: Header {
                version: las::Version::new(1, [0, 1, 2, 2, 3, 3].get(usize::from(format)).copied().unwrap_or(4)),
                file_source_id: 7,
                global_encoding: u16::from(format >= 2),
                guid: [9; 16],
                point_data_record_format: format,
                point_data_record_length: standard_bytes as u16,
                x_scale_factor: 0.01,
                y_scale_factor: 0.01,
                z_scale_factor: 0.001,
                x_offset: 512_000.0,
                y_offset: 5_290_000.0,
                ..Header::default()
            },
            records: vec![Self::record("vendor", 1, b"before".to_vec())],
            points: vec![vec![0; standard_bytes]; count],
            extended_records: Vec::from_iter((format >= 6).then(|| Self::record("vendor", 2, b"after".to_vec()))),
            waveforms: Vec::new(),
        };
        for point in &mut specimen.points {
            random.fill(point);
            let position = [100_000, 100_000, 20_000].map(|extent| random.i32(0..extent).to_le_bytes());
            point[..12].copy_from_slice(position.as_flattened());
            if !matches!(format, 0 | 2) {
                point[if format < 6 { 20 } else { 22 }..][..8].copy_from_slice(&(random.f64() * 1e5).to_le_bytes());
            }
        }
        if matches!(format, 4 | 5 | 9 | 10) {
            for (packet, point) in specimen.points.iter_mut().enumerate() {
                let (offset, bytes) = ((60 + packet * PACKET_BYTES) as u64, PACKET_BYTES as u32);
                let reference = [&[1][..], &offset.to_le_bytes(), &bytes.to_le_bytes()].concat();
                point[standard_bytes - 29..][..13].copy_from_slice(&reference);
            }
            let samples = (0..count * PACKET_BYTES).map(|_| random.u8(..)).collect();
            specimen.waveforms = encode(&[Self::record("LASF_Spec", 65535, samples)], true);
            specimen.records.push(Self::record("LASF_Spec", 100, (0..26).map(|_| random.u8(..)).collect()));
            specimen.header.global_encoding |= 2;
        }
        specimen
    }

    pub fn record(user_id: &str, record_id: u16, data: Vec<u8>) -> Record {
        let mut record = Record { user_id: [0; 16], record_id, data };
        record.user_id[..user_id.len()].copy_from_slice(user_id.as_bytes());
        record
    }

    /// Adds an extra dimension of random bytes, in a record of its own. Type 0 is 11 bytes of no type.
    pub fn with_extra(mut self, name: &str, data_type: u8, scale: Option<f64>) -> Self {
        let mut description = vec![0; 192];
        description[2] = data_type;
        description[4..4 + name.len()].copy_from_slice(name.as_bytes());
        if let Some(scale) = scale {
            description[3] = 0x18;
            description[112..160]
                .copy_from_slice([scale, scale, scale, 5.0, 6.0, 7.0].map(f64::to_le_bytes).as_flattened());
        }
        let bytes = match usize::from(data_type) {
            0 => 11,
            code => TYPE_BYTES[(code - 1) % 10] * code.div_ceil(10),
        };
        if data_type == 0 {
            description[3] = bytes as u8;
        }
        self.records.push(Self::record("LASF_Spec", 4, description));
        self.with_undescribed(bytes)
    }

    fn with_undescribed(mut self, bytes: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(self.header.point_data_record_length.into());
        self.points.iter_mut().for_each(|point| point.extend((0..bytes).map(|_| random.u8(..))));
        self.header.point_data_record_length += bytes as u16;
        self
    }

    /// Every type and array, plain and scaled, then a standard name, bytes with no type and bytes with no description.
    pub fn with_every_extra(self) -> Self {
        let typed = (1..=30).fold(self, |specimen, data_type| {
            let specimen = specimen.with_extra(&format!("plain{data_type}"), data_type, None);
            specimen.with_extra(&format!("scaled{data_type}"), data_type, Some(0.1))
        });
        typed.with_extra("Intensity", 3, None).with_extra("opaque", 0, None).with_undescribed(3)
    }

    /// The bytes before the points, and the extended records.
    pub fn head_and_tail(&self) -> [Vec<u8>; 2] {
        let (records, tail) = (encode(&self.records, false), encode(&self.extended_records, true));
        let mut header = self.header.clone();
        header.header_size = header.version.header_size();
        header.offset_to_point_data = u32::from(header.header_size) + records.len() as u32;
        header.number_of_variable_length_records = self.records.len() as u32;
        header.number_of_point_records = self.points.len() as u32;
        header.large_file = Some(LargeFile { number_of_point_records: self.points.len() as u64, ..Default::default() });
        let end = u64::from(header.offset_to_point_data) + self.points.iter().map(Vec::len).sum::<usize>() as u64;
        let has_samples = !self.waveforms.is_empty();
        let number_of_evlrs = self.extended_records.len() as u32 + u32::from(has_samples);
        header.evlr = Some(Evlr { start_of_first_evlr: end, number_of_evlrs });
        header.start_of_waveform_data_packet_record = has_samples.then_some(end + tail.len() as u64);
        let mut head = Vec::new();
        header.write_to(&mut head).unwrap();
        [[head, records].concat(), tail]
    }

    /// As an uncompressed file, whose header has no bounds and no counts by return.
    pub fn to_bytes(&self) -> Vec<u8> {
        let [head, tail] = self.head_and_tail();
        [head, self.points.concat(), tail, self.waveforms.clone()].concat()
    }

    /// Reads LAS or LAZ, and leaves out the record of LASzip.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut file = Cursor::new(bytes);
        let mut header = Header::read_from(&mut file).unwrap();
        let read = |file: &mut Cursor<&[u8]>, count: u32, extended: bool| -> Vec<Record> {
            let records = (0..count).map(|_| Vlr::read_from(&mut *file, extended).unwrap());
            records.map(|Vlr { user_id, record_id, data, .. }| Record { user_id, record_id, data }).collect()
        };
        let mut records = read(&mut file, header.number_of_variable_length_records, false);
        let count =
            header.large_file.map_or(header.number_of_point_records.into(), |large| large.number_of_point_records);
        let record_bytes = usize::from(header.point_data_record_length);
        let mut points = vec![0; count as usize * record_bytes];
        file.set_position(header.offset_to_point_data.into());
        if let Some(laszip) = records.iter().position(|record| record.record_id == laz::LazVlr::RECORD_ID) {
            let laszip = laz::LazVlr::from_buffer(records.remove(laszip).data).unwrap();
            laz::LasZipDecompressor::new(&mut file, laszip).unwrap().decompress_many(&mut points).unwrap();
            header.point_data_record_format -= 0x80;
        } else {
            file.read_exact(&mut points).unwrap();
        }
        let extended = header.evlr.unwrap_or_default();
        file.set_position(extended.start_of_first_evlr);
        let mut extended_records = read(&mut file, extended.number_of_evlrs, true);
        extended_records.retain(|record| record.record_id != 65535);
        let waveforms = header.start_of_waveform_data_packet_record.map_or(Vec::new(), |start| {
            file.set_position(start);
            encode(&read(&mut file, 1, true), true)
        });
        let points = points.chunks(record_bytes).map(<[u8]>::to_vec).collect();
        Self { header, records, points, extended_records, waveforms }
    }

    /// `X`, `Y` and `Z` of each point.
    pub fn positions(&self) -> Vec<[f64; 3]> {
        let [scales, offsets] = self.scales_and_offsets();
        let stored = |point: &[u8], axis: usize| f64::from(i32::from_le_bytes(point.as_chunks().0[axis]));
        let position = |point: &Vec<u8>| std::array::from_fn(|axis| stored(point, axis) * scales[axis] + offsets[axis]);
        self.points.iter().map(position).collect()
    }

    pub fn scales_and_offsets(&self) -> [[f64; 3]; 2] {
        let Header { x_scale_factor, y_scale_factor, z_scale_factor, x_offset, y_offset, z_offset, .. } = self.header;
        [[x_scale_factor, y_scale_factor, z_scale_factor], [x_offset, y_offset, z_offset]]
    }

    /// The lowest corner of the points, and the highest.
    pub fn bounds(&self) -> [[f64; 3]; 2] {
        let positions = self.positions();
        let end = |pick, axis: usize| positions.iter().map(|position| position[axis]).reduce(pick).unwrap_or(0.0);
        [f64::min, f64::max].map(|pick| std::array::from_fn(|axis| end(pick, axis)))
    }

    pub fn sorted_points(&self) -> Vec<Vec<u8>> {
        let mut points = self.points.clone();
        points.sort();
        points
    }

    /// Asserts that this file has all that `source` has, in any order of points, under a header that is true.
    #[track_caller]
    pub fn assert_restores(&self, source: &Specimen) {
        let kept = |Specimen { header, .. }: &Specimen| {
            (
                header.version,
                header.point_data_record_format,
                header.global_encoding,
                header.file_source_id,
                header.guid,
            )
        };
        assert_eq!(kept(self), kept(source));
        assert_eq!(self.scales_and_offsets(), source.scales_and_offsets());
        assert!(self.records == source.records && self.extended_records == source.extended_records, "records differ");
        assert!(self.waveforms == source.waveforms, "waveforms differ");
        assert!(self.sorted_points() == source.sorted_points(), "points of {:?} differ", kept(source));
        let Header { min_x, min_y, min_z, max_x, max_y, max_z, .. } = self.header;
        assert_eq!([[min_x, min_y, min_z], [max_x, max_y, max_z]], source.bounds());
        let mask = if self.header.point_data_record_format < 6 { 7 } else { 15 };
        let by_return = match self.header.large_file {
            Some(large) => large.number_of_points_by_return.to_vec(),
            None => self.header.number_of_points_by_return.map(u64::from).to_vec(),
        };
        for (number, count) in (1..).zip(by_return) {
            assert_eq!(source.points.iter().filter(|point| point[14] & mask == number).count() as u64, count);
        }
    }
}

fn encode(records: &[Record], extended: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Record { user_id, record_id, data } in records.iter().cloned() {
        let length = data.len();
        let length = if extended { RecordLength::Evlr(length as u64) } else { RecordLength::Vlr(length as u16) };
        let record = Vlr { user_id, record_id, record_length_after_header: length, data, ..Vlr::default() };
        record.write_to(&mut bytes).unwrap();
    }
    bytes
}
