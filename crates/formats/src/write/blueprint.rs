//! Everything about a file that is settled before its points are written. Sources of one layout give that layout.

use std::collections::BTreeSet;

use super::census::{Census, LasOrigin};
use super::extras::{Extra, Extras, forget_extremes};
use super::format::{Format, choose_format};
use super::grid::choose_grids;
use super::metadata::Metadata;
use super::profile::LooseField;
use super::shape::{Shape, Slot};
use super::waveforms;
use super::{Error, Options, refused};
use crate::las::{Description, Layout};
use crate::names::POSITION;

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
    for LooseField { name, spreads } in loose.iter().filter(|field| !POSITION.contains(&field.name.as_str())) {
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
