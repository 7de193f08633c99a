//! The header and the variable-length records of a file: those of its sources, less what would no longer be true.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use las::{Version, raw};

use super::census::{Census, LasOrigin};
use super::extras::forget_extremes;
use super::format::Format;
use super::shape::Shape;
use super::waveforms::{self, Waveforms};
use super::{Container, Options, padded};
use crate::Crs;
use crate::las::{Description, EXTERNAL_WAVEFORMS, INTERNAL_WAVEFORMS, Record};

/// Bits of the global encoding.
const STANDARD_TIME: u16 = 1;
const WKT: u16 = 16;

pub(super) struct Metadata {
    /// Its counts, bounds and positions are still those of a source.
    pub header: raw::Header,
    /// Without those of LASzip and COPC.
    pub records: Vec<Record>,
    /// The bytes between the records and the points.
    pub padding: Vec<u8>,
    pub waveforms: Option<Waveforms>,
}

impl Metadata {
    pub fn new(
        census: &Census,
        shape: &Shape,
        descriptions: Option<Vec<Description>>,
        waveforms: waveforms::Merge,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Self {
        let sources = census.las();
        let mut header = shared_header(&sources, notes);
        let is_copc = options.container == Container::Copc;
        let widened = sources.is_empty() || sources.iter().any(|source| !Format(source.header.point_format).is_wide());
        let needs_wkt = shape.format.is_wide() && (is_copc || widened);
        let system = System::choose(&sources, needs_wkt, options.crs.as_ref(), notes);
        let keeps = |source: &LasOrigin, record: &Record| {
            if record.states_system() {
                matches!(system, System::Of(donor) if donor == source.index)
            } else if record.is("LASF_Spec", 4) {
                descriptions.is_none() && source.index == sources[0].index
            } else {
                !(describes_layout(record) || waveforms.descriptors.is_some() && waveforms::is_descriptor(record))
            }
        };
        let mut records = gather_records(&sources, keeps, notes);
        if sources.iter().any(|source| source.header.descriptions() != sources[0].header.descriptions()) {
            for record in records.iter_mut().filter(|record| record.is("LASF_Spec", 4)) {
                record.data.as_chunks_mut().0.iter_mut().for_each(forget_extremes);
            }
        }
        if let Some(descriptions) = descriptions.filter(|descriptions| !descriptions.is_empty()) {
            records.push(record("LASF_Spec", 4, "Extra dimensions", descriptions.into_flattened()));
        }
        records.extend(waveforms.descriptors.unwrap_or_default());
        if let Some(bits) = waveforms.encoding_bits {
            header.global_encoding = header.global_encoding & !(INTERNAL_WAVEFORMS | EXTERNAL_WAVEFORMS) | bits;
        }
        match system {
            System::Of(donor) => {
                let donor = sources.iter().find(|source| source.index == donor).expect("it is one of them");
                header.global_encoding = header.global_encoding & !WKT | donor.header.raw.global_encoding & WKT;
            }
            System::Written(crs) => {
                records.push(record("LASF_Projection", 2112, "OGC WKT", [crs.wkt().as_bytes(), &[0]].concat()));
            }
            System::Unknown => {}
        }
        let has_new_wkt = matches!(system, System::Written(_));
        if needs_wkt || has_new_wkt {
            header.global_encoding |= WKT;
        }

        let mut minor = sources.iter().map(|source| source.header.raw.version.minor).max().unwrap_or(4);
        if is_copc || sources.iter().any(|source| source.header.point_format != shape.format.0) {
            minor = minor.max([0, 0, 2, 2, 3, 3].get(usize::from(shape.format.0)).copied().unwrap_or(4));
        }
        if has_new_wkt || census.points() > u32::MAX.into() || records.iter().any(|record| record.extended) {
            minor = minor.max(4);
        }
        if waveforms.samples.as_ref().is_some_and(|samples| !samples.external) {
            minor = minor.max(3);
        }
        if sources.iter().any(|source| source.header.raw.version.minor != minor) {
            notes.push(format!("the file is LAS 1.{minor}, which not every source is"));
        }
        let mut padding = sources.first().map(|first| first.header.padding.clone()).unwrap_or_default();
        // COPC's first record must follow a header of the standard length.
        if is_copc || minor != header.version.minor {
            (header.version, header.padding, padding) = (Version::new(1, minor), Vec::new(), Vec::new());
        }
        Self { header, records, padding, waveforms: waveforms.samples }
    }
}

/// Where the records of the coordinate system come from.
#[derive(Clone, Copy)]
enum System<'a> {
    /// This origin.
    Of(usize),
    Written(&'a Crs),
    Unknown,
}

impl<'a> System<'a> {
    fn choose(sources: &[LasOrigin], needs_wkt: bool, crs: Option<&'a Crs>, notes: &mut Vec<String>) -> Self {
        let mut donors = sources.iter().filter(|LasOrigin { origin, header, .. }| {
            let names_one = header.records.iter().any(Record::states_system);
            names_one && !origin.system_supplied && origin.converted.is_none()
        });
        let first = donors.clone().next();
        // Sources of one collection can differ only in whether they say what their heights are.
        let has_vertical = |donor: &&LasOrigin| matches!(donor.header.crs(), Ok(Some(own)) if own.has_vertical());
        let donor = crs.filter(|crs| crs.has_vertical()).and_then(|_| donors.find(has_vertical)).or(first);
        let is_wkt = |record: &Record| {
            let system = || Crs::from_records([("LASF_Projection", 2112, &record.data[..])]);
            record.is("LASF_Projection", 2112) && record.data.contains(&b'[') && system().is_ok()
        };
        match (donor, crs) {
            (Some(donor), _) if !needs_wkt || donor.header.records.iter().any(is_wkt) => System::Of(donor.index),
            (_, Some(crs)) => {
                if !sources.is_empty() {
                    notes.push(format!("the coordinate system is written as WKT for {crs}"));
                }
                System::Written(crs)
            }
            (Some(donor), None) => System::Of(donor.index),
            (None, None) => System::Unknown,
        }
    }
}

pub(super) fn record(user_id: &str, record_id: u16, description: &str, data: Vec<u8>) -> Record {
    let extended = data.len() > u16::MAX.into();
    Record { reserved: 0, user_id: padded(user_id), record_id, description: padded(description), extended, data }
}

/// Whether a record tells where the points lay in their old file: compression, an octree or a spatial index.
fn describes_layout(record: &Record) -> bool {
    matches!(
        (record.user().as_str(), record.record_id),
        ("laszip encoded" | "copc", _) | ("entwine", 1 | 1000) | ("LAStools", 30) | ("liblas", 42 | 43)
    )
}

/// Each kind of record comes from the first source that has it.
fn gather_records(
    sources: &[LasOrigin],
    keeps: impl Fn(&LasOrigin, &Record) -> bool,
    notes: &mut Vec<String>,
) -> Vec<Record> {
    let mut records: Vec<Record> = Vec::new();
    let (mut donors, mut differing) = (HashMap::new(), BTreeSet::new());
    for source in sources {
        for own in source.header.records.iter().filter(|record| keeps(source, record)) {
            let kind = (own.user(), own.record_id);
            let donor = *donors.entry(kind.clone()).or_insert(source);
            if donor.index == source.index {
                records.push(own.clone());
            } else if !donor.header.records.iter().any(|kept| kept.is(&kind.0, kind.1) && kept.data == own.data) {
                differing.insert((kind, &donor.origin.name));
            }
        }
    }
    notes.extend(differing.into_iter().map(|((user, id), donor)| {
        format!("the sources differ in their record {user} {id}, and only that of {donor} is written")
    }));
    records
}

/// The header of the first source, without the identifiers that the others do not share.
fn shared_header(sources: &[LasOrigin], notes: &mut Vec<String>) -> raw::Header {
    let Some(first) = sources.first() else { return new_header() };
    let mut header = first.header.raw.clone();
    if sources.iter().any(|source| source.header.raw.file_source_id != header.file_source_id) {
        header.file_source_id = 0;
    }
    if sources.iter().any(|source| source.header.raw.guid != header.guid) {
        header.guid = [0; 16];
    }
    let mut timed = sources.iter().filter(|source| Format(source.header.point_format).time_offset().is_some());
    let clock = |source: &LasOrigin| source.header.raw.global_encoding & STANDARD_TIME;
    if let Some(first) = timed.next() {
        header.global_encoding = header.global_encoding & !STANDARD_TIME | clock(first);
        if let Some(other) = timed.find(|source| clock(source) != clock(first)) {
            let (first, other) = (&first.origin.name, &other.origin.name);
            notes.push(format!(
                "{first} and {other} differ in whether GpsTime is week time or standard time: the values are \
                 unchanged, and the header follows {first}"
            ));
        }
    }
    header
}

fn new_header() -> raw::Header {
    let today = TimeZone::UTC.to_datetime(Timestamp::now());
    raw::Header {
        version: Version::new(1, 4),
        system_identifier: padded("OTHER"),
        generating_software: padded(concat!("Stipple ", env!("CARGO_PKG_VERSION"))),
        file_creation_day_of_year: today.day_of_year() as u16,
        file_creation_year: today.year() as u16,
        ..raw::Header::default()
    }
}
