//! The header and its variable-length records. No length in them is believed beyond the size of the file.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use super::{bytes_at, text};
use crate::Problem;

/// The records that we keep are descriptions, far smaller than this. Waveforms and indexes are skipped unread.
const KEPT_RECORD_BYTES_MAX: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Header {
    pub file_bytes: u64,
    pub point_format: u8,
    pub compressed: bool,
    pub record_bytes: usize,
    pub point_count: u64,
    pub points_offset: u64,
    pub scales: [f64; 3],
    pub offsets: [f64; 3],
    pub wkt: Option<String>,
    pub geotiff_keys: Option<Vec<u8>>,
    /// The descriptions of the extra dimensions, from all their records.
    pub extra_dimensions: Vec<u8>,
    pub laszip: Option<Vec<u8>>,
}

impl Header {
    pub fn read(file: &mut BufReader<File>) -> Result<Self, Problem> {
        let file_bytes = file.get_ref().metadata()?.len();
        let mut signature = Vec::new();
        file.by_ref().take(4).read_to_end(&mut signature)?;
        if signature != b"LASF" {
            return Err(Problem::NotLas);
        }
        file.rewind()?;
        let raw = las::raw::Header::read_from(&mut *file)
            .map_err(|error| Problem::damaged(format!("its header cannot be read ({error})")))?;
        let wide_count = raw.large_file.map(|large| large.number_of_point_records).filter(|&count| count > 0);
        let mut header = Header {
            file_bytes,
            point_format: raw.point_data_record_format & 0x3f,
            compressed: raw.point_data_record_format & 0xc0 != 0,
            record_bytes: raw.point_data_record_length.into(),
            point_count: wide_count.unwrap_or(raw.number_of_point_records.into()),
            points_offset: raw.offset_to_point_data.into(),
            scales: [raw.x_scale_factor, raw.y_scale_factor, raw.z_scale_factor],
            offsets: [raw.x_offset, raw.y_offset, raw.z_offset],
            ..Header::default()
        };
        if header.record_bytes == 0 || !header.scales.iter().chain(&header.offsets).all(|value| value.is_finite()) {
            return Err(Problem::damaged("its record length, scales or offsets make no sense"));
        }
        let extended = raw.evlr.filter(|records| records.number_of_evlrs > 0);
        if !header.compressed {
            let end = extended.map_or(file_bytes, |records| records.start_of_first_evlr.min(file_bytes));
            let present = end.saturating_sub(header.points_offset) / header.record_bytes as u64;
            if present < header.point_count {
                return Err(Problem::MissingPoints { declared: header.point_count, present });
            }
        }
        header.read_records::<2>(file, raw.header_size.into(), raw.number_of_variable_length_records)?;
        if let Some(records) = extended {
            header.read_records::<8>(file, records.start_of_first_evlr, records.number_of_evlrs)?;
        }
        Ok(header)
    }

    /// Ordinary and extended records differ only in the width of their length field.
    fn read_records<const LENGTH_BYTES: usize>(
        &mut self,
        file: &mut BufReader<File>,
        mut offset: u64,
        count: u32,
    ) -> Result<(), Problem> {
        let file_bytes = self.file_bytes;
        let end_of = |start: u64, length: u64| {
            let end = start.checked_add(length).filter(|&end| end <= file_bytes);
            end.ok_or_else(|| Problem::damaged("a variable-length record runs past its end"))
        };
        let mut head = vec![0; 52 + LENGTH_BYTES];
        for _ in 0..count {
            let body_offset = end_of(offset, head.len() as u64)?;
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut head)?;
            let mut length = [0; 8];
            length[..LENGTH_BYTES].copy_from_slice(&head[20..20 + LENGTH_BYTES]);
            let length = u64::from_le_bytes(length);
            offset = end_of(body_offset, length)?;
            let mut body = || {
                let mut body = vec![0; length.min(KEPT_RECORD_BYTES_MAX) as usize];
                file.read_exact(&mut body).map(|()| body)
            };
            match (text(&head[2..18]).as_str(), u16::from_le_bytes(bytes_at(&head, 18))) {
                ("LASF_Projection", 2112) => self.wkt = Some(text(&body()?)).filter(|wkt| !wkt.is_empty()),
                ("LASF_Projection", 34735) => self.geotiff_keys = Some(body()?),
                ("LASF_Spec", 4) => self.extra_dimensions.extend(body()?),
                ("laszip encoded", 22204) => self.laszip = Some(body()?),
                _ => {}
            }
        }
        Ok(())
    }
}
