//! The header and its variable-length records. No length in them is believed beyond the bytes that are there.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use super::{DESCRIPTION_BYTES, bytes_at, text};
use crate::{Crs, Problem};

/// A variable-length record.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub reserved: u16,
    pub user_id: [u8; 16],
    pub record_id: u16,
    pub description: [u8; 32],
    /// It follows the points.
    pub extended: bool,
    pub data: Vec<u8>,
}

impl Record {
    pub fn is(&self, user_id: &str, record_id: u16) -> bool {
        self.record_id == record_id && self.user() == user_id
    }

    pub(crate) fn user(&self) -> String {
        text(&self.user_id)
    }

    pub(crate) fn states_system(&self) -> bool {
        Crs::is_record(&self.user(), self.record_id)
    }

    /// The record that starts at `offset`, without its data, and where the data lies. `None` if it would pass `end`.
    pub(super) fn locate(
        file: &mut (impl Read + Seek),
        offset: u64,
        end: u64,
        extended: bool,
    ) -> Result<Option<(Record, Range<u64>)>, Problem> {
        // The two kinds differ only in the width of their length field.
        let length_bytes = if extended { 8 } else { 2 };
        let mut head = vec![0; 52 + length_bytes];
        let end_of = |start: u64, length: u64| start.checked_add(length).filter(|&sum| sum <= end);
        let Some(start) = end_of(offset, head.len() as u64) else { return Ok(None) };
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut head)?;
        let mut length = [0; 8];
        length[..length_bytes].copy_from_slice(&head[20..20 + length_bytes]);
        let record = Record {
            reserved: u16::from_le_bytes(bytes_at(&head, 0)),
            user_id: bytes_at(&head, 2),
            record_id: u16::from_le_bytes(bytes_at(&head, 18)),
            description: bytes_at(&head, 20 + length_bytes),
            extended,
            data: Vec::new(),
        };
        Ok(end_of(start, u64::from_le_bytes(length)).map(|end| (record, start..end)))
    }
}

#[derive(Clone, Debug)]
pub struct Header {
    pub raw: las::raw::Header,
    pub point_format: u8,
    pub compressed: bool,
    pub record_bytes: usize,
    /// As the header has it.
    pub point_count: u64,
    pub scales: [f64; 3],
    pub offsets: [f64; 3],
    /// Those before the points, then those after. Waveform packets are never among them.
    pub records: Vec<Record>,
    /// The bytes between the last ordinary record and the points.
    pub padding: Vec<u8>,
}

impl Header {
    /// From the bytes of a file before its points, and its extended records laid end to end.
    pub fn parse(head: &[u8], tail: &[u8]) -> Result<Self, Problem> {
        let mut header = Self::read_fixed_part(&mut Cursor::new(head))?;
        let mut keep = |bytes: &[u8], mut offset: u64, count: u32, extended: bool| {
            for _ in 0..count {
                let located = Record::locate(&mut Cursor::new(bytes), offset, bytes.len() as u64, extended)?;
                let Some((record, data)) = located else { break };
                header.records.push(Record { data: bytes[data.start as usize..data.end as usize].to_vec(), ..record });
                offset = data.end;
            }
            Ok::<_, Problem>(offset as usize)
        };
        let end = keep(head, header.raw.header_size.into(), header.raw.number_of_variable_length_records, false)?;
        keep(tail, 0, u32::MAX, true)?;
        header.padding = head.get(end..).unwrap_or_default().to_vec();
        Ok(header)
    }

    /// The header with no records yet.
    pub(super) fn read_fixed_part(file: &mut (impl Read + Seek)) -> Result<Self, Problem> {
        let mut signature = Vec::new();
        file.by_ref().take(4).read_to_end(&mut signature)?;
        if signature != b"LASF" {
            return Err(Problem::NotLas);
        }
        file.rewind()?;
        let raw = las::raw::Header::read_from(file)
            .map_err(|error| Problem::damaged(format!("its header cannot be read ({error})")))?;
        let wide_count = raw.large_file.map(|large| large.number_of_point_records).filter(|&count| count > 0);
        let header = Header {
            point_format: raw.point_data_record_format & 0x3f,
            compressed: raw.point_data_record_format & 0xc0 != 0,
            record_bytes: raw.point_data_record_length.into(),
            point_count: wide_count.unwrap_or(raw.number_of_point_records.into()),
            scales: [raw.x_scale_factor, raw.y_scale_factor, raw.z_scale_factor],
            offsets: [raw.x_offset, raw.y_offset, raw.z_offset],
            records: Vec::new(),
            padding: Vec::new(),
            raw,
        };
        if header.record_bytes == 0 || !header.scales.iter().chain(&header.offsets).all(|value| value.is_finite()) {
            return Err(Problem::damaged("its record length, scales or offsets make no sense"));
        }
        if header.raw.offset_to_point_data < header.raw.header_size.into() {
            return Err(Problem::damaged("its points would start inside its header"));
        }
        Ok(header)
    }

    /// The least and the greatest `X`, `Y` and `Z`, as the header has them.
    pub fn bounds(&self) -> [[f64; 3]; 2] {
        let raw = &self.raw;
        [[raw.min_x, raw.min_y, raw.min_z], [raw.max_x, raw.max_y, raw.max_z]]
    }

    /// The descriptions of the extra dimensions, from all their records.
    pub fn descriptions(&self) -> Vec<u8> {
        let records = self.records.iter().filter(|record| record.is("LASF_Spec", 4));
        records.flat_map(|record| record.data.as_chunks::<DESCRIPTION_BYTES>().0.as_flattened()).copied().collect()
    }

    /// The system that the records name, or why it cannot be used.
    pub fn crs(&self) -> Result<Option<Crs>, String> {
        let users: Vec<String> = self.records.iter().map(Record::user).collect();
        let records = self.records.iter().zip(&users);
        Crs::from_records(records.map(|(record, user)| (user.as_str(), record.record_id, record.data.as_slice())))
    }
}
