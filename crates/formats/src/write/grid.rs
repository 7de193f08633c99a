//! The scale and offset of one axis: those of the sources if they agree, and else a grid that has all their values.

use super::census::LasOrigin;
use super::profile::{LooseField, Spread};
use super::{Error, Options, refused};
use crate::las::Scaling;
use crate::names::POSITION;

/// A nanometre, or a tenth of a millimetre in degrees.
pub(super) const DECIMALS_MAX: i32 = 9;
/// A new offset is a multiple of this many steps, so that it reads well.
const OFFSET_STEPS: f64 = 100_000.0;

/// The values `offset + scale * n`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grid {
    pub scale: f64,
    pub offset: f64,
}

impl Grid {
    fn decimal(decimals: i32) -> Self {
        Self { scale: 1.0 / 10f64.powi(decimals), offset: 0.0 }
    }

    fn contains(self, other: Grid) -> bool {
        let (steps, shift) = (other.scale / self.scale, (other.offset - self.offset) / self.scale);
        (steps - steps.round()).abs() < 1e-13 * steps.abs() && (shift - shift.round()).abs() < 1e-4
    }

    /// The same values, with an offset from which 32 bits reach all of `range`.
    fn reaching(self, range: [f64; 2]) -> Option<Self> {
        let steps = |grid: Grid| range.map(|value| (value - grid.offset) / grid.scale);
        let reaches = |&grid: &Grid| range[0] > range[1] || steps(grid).iter().all(|end| end.abs() < i32::MAX.into());
        let middle = (steps(self).iter().sum::<f64>() / 2.0 / OFFSET_STEPS).round() * OFFSET_STEPS;
        [self, Self { offset: Scaling::new(self.scale, self.offset).apply(middle), ..self }].into_iter().find(reaches)
    }
}

/// What an axis has to hold.
struct Axis {
    /// The grids whose values must not move.
    grids: Vec<Grid>,
    /// Whether all of those are the grids of LAS files, which reach their own points.
    all_from_headers: bool,
    /// The decimals of the values that lie on no grid. They are rounded if 32 bits cannot hold as many.
    loose_decimals: Option<i32>,
    /// Empty if its start is above its end.
    range: [f64; 2],
}

impl Axis {
    fn widen(&mut self, [least, greatest]: [f64; 2]) {
        self.range = [self.range[0].min(least), self.range[1].max(greatest)];
    }

    /// `None` if no grid of 32 bits will do.
    fn grid(&self, given_scale: Option<f64>) -> Option<Grid> {
        let first = self.grids.first().copied();
        let offset = first.map_or(0.0, |first| first.offset);
        if let Some(scale) = given_scale {
            return Grid { scale, offset }.reaching(self.range);
        }
        if self.all_from_headers && self.loose_decimals.is_none() && self.grids.iter().all(|&grid| Some(grid) == first)
        {
            return first.or(Some(Grid::decimal(2)));
        }
        let finest = self.grids.iter().map(|grid| grid.scale.abs()).min_by(f64::total_cmp);
        let scales = finest.into_iter().chain((0..=DECIMALS_MAX).map(|decimals| Grid::decimal(decimals).scale));
        let exact: Vec<Grid> = scales
            .map(|scale| Grid { scale, offset })
            .filter(|candidate| self.grids.iter().all(|&grid| candidate.contains(grid)))
            .filter_map(|candidate| candidate.reaching(self.range))
            .collect();
        let holds_loose = |grid: &&Grid| self.loose_decimals.is_none_or(|loose| grid.contains(Grid::decimal(loose)));
        exact.iter().find(holds_loose).or(exact.last()).copied()
    }
}

pub(super) fn choose_grids(
    sources: &[LasOrigin],
    loose: &[LooseField],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<[Grid; 3], Error> {
    let mut choose = |index: usize| {
        let name = POSITION[index];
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
