//! Everything about a file that is settled before its points are written. Sources of one layout give that layout.

use std::collections::{BTreeMap, BTreeSet};

use super::census::{Census, LasOrigin, LooseField, Spread};
use super::encode::integer_range;
use super::extras::{Description, Extra, Extras, forget_extremes};
use super::grid::{Axis, DECIMALS_MAX, Grid};
use super::metadata::Metadata;
use super::waveforms::{self, Relocation};
use super::{Container, Error, Options};
use crate::las::{Dimension, Field, Layout, Stored};

const AXES: [&str; 3] = ["X", "Y", "Z"];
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

    fn standard_bytes(self) -> usize {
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

/// Where in a record a field of the documents goes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slot {
    pub name: String,
    pub dimensions: Vec<Dimension>,
    /// The field with the stored values, where scaling them loses bits.
    pub twin: Option<String>,
}

impl Slot {
    pub fn moved(&self, from: usize, to: usize) -> Slot {
        let mut moved = self.clone();
        moved.dimensions.iter_mut().for_each(|dimension| dimension.offset = dimension.offset - from + to);
        moved
    }

    fn all_of(layout: &Layout) -> impl Iterator<Item = (Slot, &Field)> {
        let fields = layout.fields();
        fields.iter().enumerate().filter(|(_, field)| field.raw_of.is_none()).map(move |(index, field)| {
            let twin = fields.iter().find(|twin| twin.raw_of == Some(index)).map(|twin| twin.name.clone());
            (Slot { name: field.name.clone(), dimensions: field.dimensions.clone(), twin }, field)
        })
    }

    /// Whether a standard field can take these values, if need be rounded to its step.
    fn holds(&self, spreads: &[Spread]) -> bool {
        let ([Dimension { stored, scaling, .. }], [spread]) = (&self.dimensions[..], spreads) else { return false };
        let Some([min, max]) = integer_range(*stored) else { return *stored == Stored::F64 || spread.singles };
        let [least, greatest] = spread.range.map(|end| scaling.map_or(end, |scaling| scaling.invert(end)));
        (scaling.is_some() || spread.decimals == Some(0)) && min as f64 <= least && greatest <= max as f64
    }
}

/// What decides the bytes of a record.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    pub format: Format,
    pub grids: [Grid; 3],
    /// The standard fields, then the extra ones.
    pub slots: Vec<Slot>,
    pub standard_slots: usize,
    /// The record of a point that has none of the fields.
    pub blank: Vec<u8>,
    /// Loose fields with a standard name whose values the standard field cannot hold, and which are extra instead.
    pub displaced: Vec<String>,
    /// Whether no point has a `Z`.
    pub flat: bool,
    /// By origin.
    pub relocations: BTreeMap<usize, Relocation>,
}

impl Shape {
    pub fn record_bytes(&self) -> usize {
        self.blank.len()
    }

    pub fn extra_bytes(&self) -> usize {
        self.record_bytes() - self.format.standard_bytes()
    }

    /// A coordinate as every reader computes it.
    pub fn coordinate(&self, axis: usize, stored: i32) -> f64 {
        f64::from(stored) * self.grids[axis].scale + self.grids[axis].offset
    }
}

pub(super) struct Blueprint {
    pub shape: Shape,
    pub metadata: Metadata,
    pub notes: Vec<String>,
}

impl Blueprint {
    pub fn new(census: &Census, options: &Options) -> Result<Self, Error> {
        let (sources, loose) = (census.las(), census.loose_fields());
        let mut notes = Vec::new();
        let format = choose_format(&sources, loose, options, &mut notes)?;
        let grids = choose_grids(&sources, loose, options, &mut notes)?;
        let (scales, offsets) = (grids.map(|grid| grid.scale), grids.map(|grid| grid.offset));
        let standard = Layout::of(format.0, format.standard_bytes(), scales, offsets, &[]).map_err(refused)?;
        let slots: Vec<Slot> = Slot::all_of(&standard).map(|(slot, _)| slot).collect();
        let mut blank = vec![0; format.standard_bytes()];
        // LAS has no return 0, so a point that does not say is the first of one.
        blank[14] = if format.is_wide() { 0x11 } else { 0x09 };
        let waveforms = waveforms::Merge::new(&sources, format, &mut notes)?;
        let mut shape = Shape {
            format,
            grids,
            standard_slots: slots.len(),
            slots,
            blank,
            displaced: Vec::new(),
            flat: sources.is_empty() && loose.iter().all(|field| field.name != "Z"),
            relocations: waveforms.relocations.clone(),
        };
        let descriptions = add_extras(&mut shape, &sources, loose, &mut notes)?;
        if shape.record_bytes() > u16::MAX.into() {
            return Err(refused("a point would pass the 65,535 bytes that LAS allows: export to Parquet"));
        }
        let metadata = Metadata::new(census, &shape, descriptions, waveforms, options, &mut notes);
        Ok(Self { shape, metadata, notes })
    }
}

fn refused(reason: impl ToString) -> Error {
    Error::Refused(reason.to_string())
}

fn choose_format(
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

fn choose_grids(
    sources: &[LasOrigin],
    loose: &[LooseField],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<[Grid; 3], Error> {
    let mut choose = |index: usize| {
        let name = AXES[index];
        let own =
            |source: &LasOrigin| Grid { scale: source.header.scales[index], offset: source.header.offsets[index] };
        let step = |source: &LasOrigin| source.origin.converted.and_then(|steps| steps[index]);
        let grids = sources.iter().map(|source| step(source).map_or(own(source), |scale| Grid { scale, offset: 0.0 }));
        let mut axis = Axis {
            grids: grids.collect(),
            all_from_headers: sources.iter().all(|source| step(source).is_none()),
            loose_decimals: None,
            range: [f64::INFINITY, f64::NEG_INFINITY],
        };
        for bounds in sources.iter().filter_map(|source| source.origin.bounds) {
            axis.widen(bounds.map(|corner| corner[index]));
        }
        if let Some(field) = loose.iter().find(|field| field.name == name) {
            // A value that is no number is reported with its point, once that is written.
            let spread = field.spreads.iter().flatten().next().unwrap_or(&Spread::EMPTY);
            axis.widen(spread.range);
            axis.loose_decimals = Some(spread.decimals.unwrap_or(DECIMALS_MAX));
        }
        let given_scale = options.scales.map(|scales| scales[index]);
        let grid = axis.grid(given_scale).ok_or_else(|| {
            let [least, greatest] = axis.range;
            refused(match given_scale {
                Some(scale) => {
                    format!("{name} runs from {least} to {greatest}, too far for steps of {scale} in 32 bits")
                }
                None => format!(
                    "no one scale and offset hold every {name} exactly, from {least} to {greatest}: round the \
                     coordinates with --scale, export one source at a time with --source, or export to Parquet"
                ),
            })
        })?;
        if sources.iter().any(|source| own(source) != grid) {
            let Grid { scale, offset } = grid;
            notes.push(format!("{name} is written with scale {scale} and offset {offset}, which not every source has"));
        }
        Ok::<_, Error>(grid)
    };
    Ok([choose(0)?, choose(1)?, choose(2)?])
}

/// Returns the descriptions of the extra dimensions, unless the records of the first source serve as they are.
fn add_extras(
    shape: &mut Shape,
    sources: &[LasOrigin],
    loose: &[LooseField],
    notes: &mut Vec<String>,
) -> Result<Option<Vec<Description>>, Error> {
    let mut extras = Extras::default();
    // Thousands of tiles have only a few layouts among them.
    let mut layouts = BTreeSet::new();
    let mut first_slots = None;
    for LasOrigin { origin, header, .. } in sources {
        let standard_bytes = Format(header.point_format).standard_bytes();
        let mut descriptions = header.descriptions();
        descriptions.as_chunks_mut().0.iter_mut().for_each(forget_extremes);
        let layout = Layout::of(header.point_format, header.record_bytes, header.scales, header.offsets, &descriptions);
        let layout = layout.map_err(|problem| refused(format!("{}: {problem}", origin.name)))?;
        let own: Vec<_> =
            Slot::all_of(&layout).filter(|(slot, _)| slot.dimensions[0].offset >= standard_bytes).collect();
        let names: Vec<String> = own.iter().map(|(slot, _)| slot.name.clone()).collect();
        if layouts.insert((header.record_bytes - standard_bytes, descriptions, names)) {
            let moved = own.iter().map(|(slot, _)| slot.moved(standard_bytes, shape.record_bytes()));
            first_slots.get_or_insert_with(|| moved.collect::<Vec<_>>());
            own.iter().try_for_each(|(slot, field)| extras.add(Extra::of_source(slot, field), &origin.name, notes))?;
        }
    }
    let mut any_loose = false;
    for LooseField { name, spreads } in loose.iter().filter(|field| !AXES.contains(&field.name.as_str())) {
        let Some(spreads) = spreads else { continue };
        if let Some(standard) = shape.slots.iter().find(|slot| slot.name == *name) {
            if standard.holds(spreads) {
                continue;
            }
            notes.push(format!("the standard field cannot hold the values of {name}, so they are in Extra{name}"));
            shape.displaced.push(name.clone());
        }
        any_loose = true;
        extras.add(Extra::of_numbers(name, spreads), "a text or PLY file", notes)?;
    }
    if layouts.len() <= 1 && !any_loose {
        shape.slots.extend(first_slots.unwrap_or_default());
        shape.blank.resize(shape.record_bytes() + layouts.first().map_or(0, |layout| layout.0), 0);
        return Ok(None);
    }
    if !sources.is_empty() {
        notes.push("the sources differ in their extra dimensions, so every point gets all of them".to_owned());
    }
    extras.append(&mut shape.slots, &mut shape.blank).map(Some)
}
