//! The waveform data of several sources as one record, and how each point's reference moves to stay right.
//!
//! A point's offset counts from the header of the record. So the records of the sources are laid end to end, headers
//! and all, and a source's offsets grow by the length of those before it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt;

use super::Error;
use super::census::LasOrigin;
use super::format::Format;
use crate::las::{EXTENDED_HEAD_BYTES, EXTERNAL_WAVEFORMS, INTERNAL_WAVEFORMS, Record, bytes_at};

/// A point's packet index `n` names the record `99 + n`.
const DESCRIPTOR_IDS: RangeInclusive<u16> = 100..=354;

/// The samples that a file still needs. The caller appends the waveform record of each of `origins`, then calls
/// [`Waveforms::seal`].
#[derive(Clone, Debug, PartialEq)]
pub struct Waveforms {
    /// Positions in the list that the export was given.
    pub origins: Vec<usize>,
    /// Whether the samples go to a `.wdp` file beside the points, and not to the end of their file.
    pub external: bool,
    bytes: u64,
}

impl Waveforms {
    /// Makes one record, of a true length, of those that were appended from `start` on.
    pub fn seal(&self, file: &File, start: u64) -> io::Result<()> {
        if file.metadata()?.len() != start + self.bytes {
            return Err(io::Error::other("the stored waveform data is not as long as its sources say"));
        }
        if self.origins.len() > 1 || !self.external {
            file.write_all_at(&self.bytes.saturating_sub(EXTENDED_HEAD_BYTES).to_le_bytes(), start + 20)?;
        }
        Ok(())
    }
}

/// How the references of one source change.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Relocation {
    shift_bytes: u64,
    packet_indexes: BTreeMap<u8, u8>,
}

impl Relocation {
    /// `reference` starts with the packet index, of which 0 means that there is no waveform.
    pub fn apply(&self, reference: &mut [u8]) {
        if reference[0] != 0 {
            reference[0] = self.packet_indexes.get(&reference[0]).copied().unwrap_or(reference[0]);
            let offset = u64::from_le_bytes(bytes_at(reference, 1)).wrapping_add(self.shift_bytes);
            reference[1..9].copy_from_slice(&offset.to_le_bytes());
        }
    }
}

pub(super) fn is_descriptor(record: &Record) -> bool {
    DESCRIPTOR_IDS.contains(&record.record_id) && record.is("LASF_Spec", record.record_id)
}

#[derive(Default)]
pub(super) struct Merge {
    /// By origin, for those whose references change.
    pub relocations: BTreeMap<usize, Relocation>,
    /// Replace those of the sources, if present.
    pub descriptors: Option<Vec<Record>>,
    /// Replace [`INTERNAL_WAVEFORMS`] and [`EXTERNAL_WAVEFORMS`] of the first source, if present.
    pub encoding_bits: Option<u16>,
    pub samples: Option<Waveforms>,
}

impl Merge {
    pub fn new(sources: &[LasOrigin], format: Format, notes: &mut Vec<String>) -> Result<Self, Error> {
        let refers = |source: &&LasOrigin| Format(source.header.point_format).waveform_offset().is_some();
        let referring: Vec<&LasOrigin> = sources.iter().filter(refers).collect();
        let Some(first) = referring.first() else { return Ok(Self::default()) };
        let (sampled, bare): (Vec<&LasOrigin>, Vec<_>) =
            referring.iter().partition(|source| source.origin.waveform_bytes > 0);
        if format.waveform_offset().is_none() {
            if !sampled.is_empty() {
                notes.push(format!(
                    "the waveform samples are left out, as point format {} has no use for them",
                    format.0
                ));
            }
            return Ok(Self { descriptors: Some(Vec::new()), encoding_bits: Some(0), ..Self::default() });
        }
        if let (Some(sampled), Some(bare)) = (sampled.first(), bare.first()) {
            return Err(Error::Refused(format!(
                "{} was loaded without waveform samples, so its points would refer to those of {}: export one source \
                 at a time with --source, or choose a --point-format without waveforms",
                bare.origin.name, sampled.origin.name
            )));
        }
        let place = |source: &LasOrigin| source.header.raw.global_encoding & (INTERNAL_WAVEFORMS | EXTERNAL_WAVEFORMS);
        let external = referring.iter().all(|source| place(source) & EXTERNAL_WAVEFORMS != 0);
        let mut merge = Self { encoding_bits: Some(place(first)), ..Self::default() };
        if referring.len() > 1 {
            merge.join(&referring)?;
            if !sampled.is_empty() {
                merge.encoding_bits = Some(if external { EXTERNAL_WAVEFORMS } else { INTERNAL_WAVEFORMS });
                notes.push("the waveform samples of the sources are joined, and the points' offsets follow".to_owned());
            }
        }
        if !sampled.is_empty() {
            let origins = sampled.iter().map(|source| source.index).collect();
            let bytes = sampled.iter().map(|source| source.origin.waveform_bytes).sum();
            merge.samples = Some(Waveforms { origins, external, bytes });
        } else if place(first) != 0 {
            notes.push("the points refer to waveform samples that were not loaded".to_owned());
        }
        Ok(merge)
    }

    /// A descriptor keeps its number unless a different one has it already.
    fn join(&mut self, sources: &[&LasOrigin]) -> Result<(), Error> {
        let mut descriptors: Vec<Record> = Vec::new();
        let mut shift_bytes = 0;
        for source in sources {
            let mut relocation = Relocation { shift_bytes, ..Relocation::default() };
            for own in source.header.records.iter().filter(|record| is_descriptor(record)) {
                let holder = |id: u16| descriptors.iter().find(|known| known.record_id == id);
                let serves = |&id: &u16| holder(id).is_none_or(|known| known.data == own.data);
                let id = std::iter::once(own.record_id).chain(DESCRIPTOR_IDS).find(serves).ok_or_else(|| {
                    let reason = "the sources have more than 255 kinds of waveform among them";
                    Error::Refused(format!("{reason}: export one at a time with --source"))
                })?;
                if holder(id).is_none() {
                    descriptors.push(Record { record_id: id, ..own.clone() });
                }
                if id != own.record_id {
                    relocation.packet_indexes.insert((own.record_id - 99) as u8, (id - 99) as u8);
                }
            }
            if relocation != Relocation::default() {
                self.relocations.insert(source.index, relocation);
            }
            shift_bytes += source.origin.waveform_bytes;
        }
        self.descriptors = Some(descriptors);
        Ok(())
    }
}
