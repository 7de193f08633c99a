//! The point formats of LAS, and the choice of one that has all the fields of some sources.

use std::collections::BTreeSet;

use super::census::LasOrigin;
use super::profile::LooseField;
use super::{Container, Error, Options, refused};

const STANDARD_BYTES: [usize; 11] = [20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67];

/// The groups of fields that a point format has, as bits.
const TIME: u8 = 1;
const COLOUR: u8 = 2;
const WAVEFORM: u8 = 4;
const INFRARED: u8 = 8;
/// The wider classes, returns and angles of LAS 1.4.
const WIDE: u8 = 16;
const GROUPS: [u8; 11] = [
    0,
    TIME,
    COLOUR,
    TIME | COLOUR,
    TIME | WAVEFORM,
    TIME | COLOUR | WAVEFORM,
    WIDE | TIME,
    WIDE | TIME | COLOUR,
    WIDE | TIME | COLOUR | INFRARED,
    WIDE | TIME | WAVEFORM,
    WIDE | TIME | COLOUR | INFRARED | WAVEFORM,
];

/// A point format from 0 to 10.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Format(pub u8);

impl Format {
    fn groups(self) -> u8 {
        GROUPS[usize::from(self.0)]
    }

    pub fn standard_bytes(self) -> usize {
        STANDARD_BYTES[usize::from(self.0)]
    }

    pub fn is_wide(self) -> bool {
        self.groups() & WIDE != 0
    }

    pub fn time_offset(self) -> Option<usize> {
        (self.groups() & TIME != 0).then_some(if self.is_wide() { 22 } else { 20 })
    }

    /// The reference to a waveform is the last 29 of the standard bytes.
    pub fn waveform_offset(self) -> Option<usize> {
        (self.groups() & WAVEFORM != 0).then(|| self.standard_bytes() - 29)
    }

    pub fn return_number(self, record: &[u8]) -> u8 {
        record[14] & if self.is_wide() { 0x0f } else { 0x07 }
    }
}

pub(super) fn choose_format(
    sources: &[LasOrigin],
    loose: &[LooseField],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Format, Error> {
    let formats: BTreeSet<u8> = sources.iter().map(|source| source.header.point_format).collect();
    let of_loose = loose.iter().map(|field| match field.name.as_str() {
        "Red" | "Green" | "Blue" => WIDE | COLOUR,
        "Infrared" => WIDE | INFRARED,
        _ => WIDE,
    });
    let needed = formats.iter().map(|&format| Format(format).groups()).chain(of_loose).reduce(|all, one| all | one);
    let needed = needed.unwrap_or(WIDE);
    let (allowed, needed) = match options.container {
        Container::Copc => (6..=8, needed & !WAVEFORM),
        Container::Las | Container::Laz => (0..=10, needed),
    };
    let least = allowed.clone().find(|&format| Format(format).groups() & needed == needed);
    let format = options.point_format.or(least).expect("the last format has every group");
    if !allowed.contains(&format) {
        let (first, last) = allowed.into_inner();
        return Err(refused(format!("this kind of file has the point formats {first} to {last}, not {format}")));
    }
    let others: Vec<String> = formats.iter().filter(|&&other| other != format).map(u8::to_string).collect();
    if !others.is_empty() {
        notes.push(format!("points of format {} are written in format {format}", others.join(" and ")));
    }
    Ok(Format(format))
}
