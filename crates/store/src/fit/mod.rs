//! Chooses the model of each block of a lane, by measuring what it would take.
//!
//! Tables and planes cost much to find, so only some blocks are searched for them. The others try what was last found.

mod clusters;
mod effort;
mod plane;

use multiversion::multiversion;

use self::clusters::Clusters;
pub use self::effort::Compression;
use self::plane::{Reference, SAMPLE_ROWS};
use crate::block::{FRACTION_BITS, Model, Plane, Table, trend};
use crate::packing::{self, width_of};
use crate::strip::{Measured, bounds};

/// Models slow decoding, so each must save this many quarters of a bit a row. A plane must for each of its lanes.
const TREND_QUARTERS: usize = 4;
const REFERENCE_QUARTERS: usize = 5;
const TABLE_QUARTERS: usize = 8;
/// This takes the place of the first two for a trend or plane that leaves no offsets to unpack.
const EXACT_QUARTERS: usize = 2;

/// A block that takes this many more bits a row than the one before is searched out of turn.
const SURPRISE_BITS: usize = 3;

/// The same block in the lanes that were written before.
pub(crate) trait Earlier {
    fn lanes(&self) -> u32;

    fn can_predict(&self, lane: u32) -> bool;

    fn quotients(&self, lane: u32) -> Vec<i64>;
}

/// One way to store a block's quotients.
pub(crate) struct Fit {
    pub model: Model,
    pub offsets: Measured,
    /// The codes and the entries.
    table: Option<(Measured, Vec<i64>)>,
    /// Its size in bits, and what its model must save.
    cost: usize,
    compression: Compression,
}

impl Fit {
    /// `residuals` are what the model's trend and plane leave of the quotients.
    fn new(mut model: Model, mut residuals: Vec<i64>, clusters: Option<&Clusters>, compression: Compression) -> Fit {
        let (rows, leniency) = (residuals.len(), compression.effort().leniency);
        let mut table_cost = 0;
        let table = clusters.map(|clusters| {
            let (codes, entries) =
                (Measured::new(clusters.codes.clone(), leniency), clusters.subtract_starts(&mut residuals));
            let (least, greatest) = bounds(&entries);
            let width = width_of(greatest.abs_diff(least));
            model.table =
                Table { entries: entries.len() as u16, width: width as u8, codes: codes.strip, ..model.table };
            table_cost = codes.bits + entries.len() * width as usize + rows * TABLE_QUARTERS / 4 / leniency;
            (codes, entries)
        });
        let offsets = Measured::new(residuals, leniency);
        let quarters = usize::from(model.slope != 0) * TREND_QUARTERS + model.plane.lanes().len() * REFERENCE_QUARTERS;
        let quarters = if offsets.bits == 0 { quarters.min(EXACT_QUARTERS) } else { quarters };
        Fit { model, cost: offsets.bits + table_cost + quarters * rows / 4 / leniency, offsets, table, compression }
    }

    /// What must be added to all that is stored, to give the quotients back.
    pub fn least(&self) -> i64 {
        self.offsets.least.wrapping_add(self.table.as_ref().map_or(0, |(_, entries)| bounds(entries).0))
    }

    pub fn write(self, out: &mut Vec<u8>) {
        self.offsets.write(out);
        if let Some((codes, mut entries)) = self.table {
            codes.write(out);
            let least = bounds(&entries).0;
            entries.iter_mut().for_each(|entry| *entry = entry.wrapping_sub(least));
            packing::pack(&entries, self.model.table.width.into(), out);
        }
    }

    fn consider(&mut self, model: Model, residuals: Vec<i64>, clusters: Option<&Clusters>) {
        let other = Fit::new(model, residuals, clusters, self.compression);
        if other.cost < self.cost {
            *self = other;
        }
    }

    fn consider_plane(&mut self, quotients: &[i64], references: &[&Reference], clusters: Option<&Clusters>) {
        if let Some((plane, residuals)) = plane::fit(quotients, references, clusters) {
            self.consider(Model { plane, ..Model::NONE }, residuals, clusters);
        }
    }
}

#[derive(Default)]
pub(crate) struct Fitter {
    compression: Compression,
    /// The plane whose lanes are worth trying, and whether with a table.
    found: Option<(Plane, bool)>,
    /// Whether that has been chosen since the last search.
    has_paid: bool,
    blocks_to_search: usize,
    last_cost: usize,
}

impl Fitter {
    pub fn new(compression: Compression) -> Fitter {
        Fitter { compression, ..Fitter::default() }
    }

    /// The quotients are not all equal. A block that `predicts` later lanes can have no table or plane.
    pub fn fit(&mut self, quotients: &[i64], earlier: &dyn Earlier, predicts: bool) -> Fit {
        let (rows, effort) = (quotients.len(), self.compression.effort());
        let mut best = Fit::new(Model::NONE, quotients.to_vec(), None, self.compression);
        let could_shrink = |fit: &Fit| fit.cost > rows * EXACT_QUARTERS / 4 / effort.leniency;
        for slope in slopes(quotients) {
            if could_shrink(&best) {
                best.consider(Model { slope, ..Model::NONE }, subtract_trend(quotients, slope), None);
            }
        }
        if predicts || rows < SAMPLE_ROWS || !could_shrink(&best) {
            return best;
        }
        if let Some((plane, has_table)) = self.found {
            repeat(&mut best, quotients, earlier, plane.lanes(), has_table);
            self.has_paid |= !best.model.is_direct();
        }
        if self.blocks_to_search == 0 || best.cost > self.last_cost + SURPRISE_BITS * rows {
            search(&mut best, quotients, earlier);
            let found = (!best.model.is_direct()).then_some((best.model.plane, best.table.is_some()));
            self.found = found.or(self.found.filter(|_| self.has_paid));
            (self.has_paid, self.blocks_to_search) = (false, effort.search_blocks);
        }
        (self.blocks_to_search, self.last_cost) = (self.blocks_to_search - 1, best.cost);
        best
    }
}

fn repeat(best: &mut Fit, quotients: &[i64], earlier: &dyn Earlier, lanes: &[u32], has_table: bool) {
    let clusters = has_table.then(|| Clusters::find(quotients)).flatten();
    if !lanes.is_empty() && lanes.iter().all(|&lane| earlier.can_predict(lane)) {
        let references: Vec<Reference> = lanes.iter().map(|&lane| Reference::new(earlier, lane)).collect();
        best.consider_plane(quotients, &Vec::from_iter(&references), clusters.as_ref());
    }
    if clusters.is_some() && best.table.is_none() {
        best.consider(Model::NONE, quotients.to_vec(), clusters.as_ref());
    }
}

fn search(best: &mut Fit, quotients: &[i64], earlier: &dyn Earlier) {
    let effort = best.compression.effort();
    let mut lanes = (0..earlier.lanes()).filter(|&lane| earlier.can_predict(lane));
    let mut candidates: Vec<u32> = lanes.by_ref().take(effort.end_candidates).collect();
    candidates.extend(lanes.rev().take(effort.end_candidates));
    let candidates: Vec<Reference> = candidates.into_iter().map(|lane| Reference::new(earlier, lane)).collect();
    for references in plane::promising(quotients, &candidates, None, effort.gain_min) {
        best.consider_plane(quotients, &references, None);
    }
    if best.cost > quotients.len() * (TABLE_QUARTERS / 4 / effort.leniency + 1)
        && let Some(clusters) = Clusters::find(quotients)
    {
        best.consider(Model::NONE, quotients.to_vec(), Some(&clusters));
        for references in plane::promising(quotients, &candidates, Some(&clusters), effort.gain_min) {
            best.consider_plane(quotients, &references, Some(&clusters));
        }
    }
}

/// The slopes worth trying: the step between most neighbours, as in counters that jump now and then, and that from end
/// to end, if the block heads one way throughout.
fn slopes(quotients: &[i64]) -> impl Iterator<Item = i64> {
    let last = quotients.len() - 1;
    let mut steps: [i64; 7] = std::array::from_fn(|probe| {
        let row = last * probe / 7;
        quotients[row + 1].wrapping_sub(quotients[row])
    });
    steps.sort_unstable();
    let usual = (steps[1] == steps[5]).then_some(steps[3] << FRACTION_BITS);
    let rise = quotients[last].wrapping_sub(quotients[0]);
    let is_steady =
        quotients.iter().step_by(last.div_ceil(8)).is_sorted_by(|left, right| (left <= right) == (rise > 0));
    let overall = is_steady.then(|| ((i128::from(rise) << FRACTION_BITS) / last as i128) as i64);
    usual.into_iter().chain(overall.filter(|&slope| Some(slope) != usual)).filter(|&slope| slope != 0)
}

#[multiversion(targets = "simd")]
fn subtract_trend(quotients: &[i64], slope: i64) -> Vec<i64> {
    let mut residuals = quotients.to_vec();
    for (offset, residual) in residuals.iter_mut().enumerate() {
        *residual = residual.wrapping_sub(trend(slope, offset));
    }
    residuals
}
