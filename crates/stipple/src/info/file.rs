//! A file, from one pass over all its points, with whatever its header has wrong.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use stipple_client::{Column, Columns};
use stipple_formats::las::Header;
use stipple_formats::{Bounds, Options, Scan};

use super::{AXES, CHANNELS, Sheet};
use crate::output::progress_bar;

#[derive(Default)]
struct Census {
    points: u64,
    bounds: Bounds,
    fields: Vec<String>,
    classes: BTreeMap<u8, u64>,
    returns: BTreeMap<u8, u64>,
    brightest: Option<f64>,
}

impl Census {
    fn add(&mut self, table: &Columns) {
        let doubles = |name| table.get(name).and_then(Column::to_doubles).unwrap_or_default();
        self.points += table.rows() as u64;
        self.bounds = self.bounds.union(Bounds::of(AXES.map(doubles).each_ref().map(|values| &values[..])));
        self.fields = table.iter().map(|(name, _)| name.to_owned()).collect();
        for (name, counts) in [("Classification", &mut self.classes), ("ReturnNumber", &mut self.returns)] {
            doubles(name).iter().for_each(|&value| *counts.entry(value as u8).or_default() += 1);
        }
        for channel in CHANNELS {
            self.brightest = doubles(channel).iter().copied().chain(self.brightest).reduce(f64::max);
        }
    }
}

pub fn describe(path: &Path, options: &Options) -> Result<Sheet> {
    let scan = Scan::open(path, options)?;
    let mut sheet = Sheet::default();
    sheet.add("File", format_args!("{} ({})", path.display(), HumanBytes(path.metadata()?.len())));
    sheet.add("Format", scan.format());
    sheet.add_system(scan.crs());
    let (header, mut notes, waveform_bytes) =
        (scan.header().cloned(), scan.notices().to_vec(), scan.parts().waveform.bytes());

    let (mut census, bar) = (Census::default(), progress_bar(scan.expected_points()));
    for table in scan.columns() {
        census.add(&table?);
        bar.set_position(census.points);
    }
    bar.finish_and_clear();
    sheet.add("Points", HumanCount(census.points));
    if let Some([min, max]) = census.bounds.corners() {
        (0..3).for_each(|axis| sheet.add(AXES[axis], format_args!("{} to {}", min[axis], max[axis])));
        sheet.add("Fields", census.fields.join(", "));
    }
    if let Some(header) = &header {
        sheet.add("Scales", header.scales.map(|scale| scale.to_string()).join(", "));
        sheet.add("Offsets", header.offsets.map(|offset| offset.to_string()).join(", "));
        notes.extend(header_faults(header, &census));
    }
    sheet.add_classes(census.classes);
    sheet.add_colour(census.brightest);
    if waveform_bytes > 0 {
        sheet.add("Waveforms", HumanBytes(waveform_bytes));
    }
    notes.iter().for_each(|note| sheet.add("Note", note));
    Ok(sheet)
}

fn header_faults(header: &Header, census: &Census) -> Vec<String> {
    let Some([min, max]) = census.bounds.corners() else { return Vec::new() };
    let [stated_min, stated_max] = header.bounds();
    // A writer may take its bounds before it rounds the points to their scale, or round them a step outward.
    let is_right = |axis: usize| {
        let is_near = |stated: f64, found: f64| (stated - found).abs() <= 1.5 * header.scales[axis].abs();
        is_near(stated_min[axis], min[axis]) && is_near(stated_max[axis], max[axis])
    };
    let wrong_bounds = (0..3).filter(|&axis| !is_right(axis)).map(|axis| {
        format!("its header is wrong: it has {} from {} to {}", AXES[axis], stated_min[axis], stated_max[axis])
    });
    let stated_returns = match header.raw.large_file.filter(|large| large.number_of_point_records > 0) {
        Some(large) => large.number_of_points_by_return.to_vec(),
        None => header.raw.number_of_points_by_return.map(u64::from).to_vec(),
    };
    let found = |number| census.returns.get(&number).copied().unwrap_or(0);
    let wrong_returns =
        (1..).zip(stated_returns).find(|&(number, stated)| stated != found(number)).map(|(number, stated)| {
            format!(
                "its header is wrong: it counts {stated} points of return {number}, and there are {}",
                found(number)
            )
        });
    wrong_bounds.chain(wrong_returns).collect()
}
