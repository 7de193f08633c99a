//! An open LAS or LAZ file: where its parts lie, and how many points it really holds.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::records::Records;
use super::{EXTENDED_HEAD_BYTES, EXTERNAL_WAVEFORMS, Header, Layout, Record, has_waveform};
use crate::Problem;
use crate::parts::{Extent, Parts};

/// For all the records that say how to read the points. The others are left in the file.
const KEPT_RECORD_BYTES_MAX: u64 = 16 << 20;
/// Real files have a handful, or a few hundred descriptions of waveforms.
const RECORDS_MAX: u32 = 1 << 16;

pub(crate) struct LasFile {
    /// With only the records that say how to read the points.
    pub header: Header,
    pub layout: Arc<Layout>,
    pub records: Records,
    pub parts: Parts,
}

impl LasFile {
    /// A file that is cut short fails here.
    pub fn open(path: &Path, notices: &mut Vec<String>) -> Result<Self, Problem> {
        let mut file = BufReader::new(File::open(path)?);
        let file_bytes = file.get_ref().metadata()?.len();
        let mut header = Header::read_fixed_part(&mut file)?;
        let points_offset = u64::from(header.raw.offset_to_point_data);
        if points_offset > file_bytes && header.point_count > 0 {
            return Err(Problem::MissingPoints { declared: header.point_count, present: 0 });
        }
        let head = 0..points_offset.min(file_bytes);
        let extended = header.raw.evlr.filter(|records| records.number_of_evlrs > 0);
        if header.raw.number_of_variable_length_records.max(extended.map_or(0, |all| all.number_of_evlrs)) > RECORDS_MAX
        {
            return Err(Problem::damaged(format!("it claims over {RECORDS_MAX} variable-length records")));
        }

        let mut offset = header.raw.header_size.into();
        let mut room_bytes = KEPT_RECORD_BYTES_MAX;
        for _ in 0..header.raw.number_of_variable_length_records {
            let Some((record, data)) = Record::locate(&mut file, offset, head.end, false)? else {
                notices.push("its header counts more variable-length records than it holds".to_owned());
                break;
            };
            offset = data.end;
            header.records.extend(read_if_needed(&mut file, record, data, &mut room_bytes)?);
        }

        let internal = header.raw.start_of_waveform_data_packet_record.filter(|&start| start >= points_offset);
        let internal = internal.filter(|_| header.raw.global_encoding & EXTERNAL_WAVEFORMS == 0);
        let tail_start = extended.map(|records| records.start_of_first_evlr);
        let points_end = internal.into_iter().chain(tail_start).fold(file_bytes, u64::min).max(head.end);
        // The points come first, so that a cut file is refused with their counts.
        let records = Records::open(File::open(path)?, &header, head.end..points_end, notices)?;

        let (mut tail, mut waveform) = (Vec::new(), None);
        let mut offset = tail_start.unwrap_or(0);
        for _ in 0..extended.map_or(0, |records| records.number_of_evlrs) {
            let located = Record::locate(&mut file, offset, file_bytes, true)?;
            let (record, data) =
                located.ok_or_else(|| Problem::damaged("a record after its points runs past its end"))?;
            let whole = offset..data.end;
            offset = data.end;
            if waveform.is_none() && (record.is("LASF_Spec", 65535) || internal == Some(whole.start)) {
                waveform = Some(whole);
            } else {
                tail.push(whole);
                header.records.extend(read_if_needed(&mut file, record, data, &mut room_bytes)?);
            }
        }
        // LAS 1.3 has no count of extended records, and some writers leave the length of the packets' record at 0.
        if let (None, Some(start)) = (&waveform, internal) {
            let end = tail_start.filter(|&tail| tail > start).unwrap_or(file_bytes);
            waveform = (start.saturating_add(EXTENDED_HEAD_BYTES) <= end).then_some(start..end);
            if waveform.is_some() && Record::locate(&mut file, start, end, true)?.is_none() {
                notices.push("its waveform data is cut short, and what there is of it is kept".to_owned());
            }
        }

        let mut waveform = waveform.map(|range| Extent::new(path, vec![range]));
        if waveform.is_none() && has_waveform(header.point_format) {
            waveform = waveform_beside(path);
            if waveform.is_none() {
                notices
                    .push("no waveform data is kept, as it is neither in the file nor in a .wdp beside it".to_owned());
            }
        }
        let parts = Parts {
            head: Extent::new(path, vec![head]),
            tail: Extent::new(path, tail),
            waveform: waveform.unwrap_or_default(),
        };
        Ok(Self { layout: Arc::new(Layout::new(&header, notices)?), header, records, parts })
    }

    /// For example `LAZ 1.4, point format 6`.
    pub fn format(&self) -> String {
        let header = &self.header;
        let container = match header.compressed {
            true if header.records.iter().any(|record| record.is("copc", 1)) => "COPC",
            true => "LAZ",
            false => "LAS",
        };
        format!("{container} {}, point format {}", header.raw.version, header.point_format)
    }
}

fn read_if_needed(
    file: &mut BufReader<File>,
    mut record: Record,
    data: Range<u64>,
    room_bytes: &mut u64,
) -> Result<Option<Record>, Problem> {
    let describes = record.is("LASF_Spec", 4) || record.is("laszip encoded", 22204) || record.is("copc", 1);
    if !describes && !record.states_system() {
        return Ok(None);
    }
    let too_long = || Problem::damaged(format!("its descriptions take over {KEPT_RECORD_BYTES_MAX} bytes"));
    *room_bytes = room_bytes.checked_sub(data.end - data.start).ok_or_else(too_long)?;
    record.data.resize((data.end - data.start) as usize, 0);
    file.seek(SeekFrom::Start(data.start))?;
    file.read_exact(&mut record.data)?;
    Ok(Some(record))
}

fn waveform_beside(path: &Path) -> Option<Extent> {
    ["wdp", "WDP", "Wdp"].into_iter().find_map(|extension| {
        let path = path.with_extension(extension);
        let whole = 0..path.metadata().ok().filter(|found| found.is_file() && found.len() > 0)?.len();
        Some(Extent::new(&path, vec![whole]))
    })
}
