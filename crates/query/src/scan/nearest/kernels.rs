//! The loops of a nearest search that measure many boxes or points at once.

use multiversion::multiversion;
use stipple_geo::{Metric, Origin, Position, Rect, gap, squared_length};
use stipple_store::{BLOCK_RUNS, RUN_ROWS, RunBoxes};

use crate::scan::boxes::{Coordinates, Level};
use crate::scan::mask::Mask;

/// The distance to each point of a run, and a bit for each that lies within the bound.
#[multiversion(targets = "simd")]
pub(super) fn to_points(origin: &Origin, [xs, ys]: &[[f64; RUN_ROWS]; 2], bound: f64) -> ([f64; RUN_ROWS], u32) {
    let distances = origin.distances(xs, ys);
    (distances, (0..RUN_ROWS).fold(0, |bits, at| bits | u32::from(distances[at] <= bound) << at))
}

/// The least distance to each run of a block, which lies at least `least` away. It means nothing for a run with no
/// location.
#[multiversion(targets = "simd")]
pub(super) fn to_runs(origin: &Origin, block: &Rect, boxes: &RunBoxes, least: f64) -> [f64; BLOCK_RUNS] {
    match origin.metric() {
        _ if block.min == block.max => [least; BLOCK_RUNS],
        Metric::Flat => boxes.map(|rect| origin.nearest_flat(&rect)),
        Metric::Spherical if origin.is_all_close(block) => boxes.map(|rect| origin.nearest_close(&rect)),
        Metric::Spherical => boxes.map(|rect| origin.nearest(&rect)),
    }
}

/// The least distance to each of as many boxes as a block has runs, or of fewer.
#[multiversion(targets = "simd")]
pub(super) fn to_boxes(center: Position, boxes: Level) -> [f64; BLOCK_RUNS] {
    let mut gaps = [[0.0; BLOCK_RUNS]; 3];
    for axis in 0..3 {
        gaps[axis].iter_mut().zip(boxes.0[axis]).for_each(|(out, &span)| *out = gap(center[axis], span));
    }
    std::array::from_fn(|at| squared_length([gaps[0][at], gaps[1][at], gaps[2][at]]).sqrt())
}

/// The least distance to the masked rows of each run. It is infinite for a run with no finite one.
#[multiversion(targets = "simd")]
pub(super) fn to_positions(center: Position, [xs, ys, zs]: &Coordinates, rows: &Mask) -> [f64; BLOCK_RUNS] {
    let mut distances = [f64::INFINITY; BLOCK_RUNS];
    for (run, distance) in distances.iter_mut().enumerate() {
        let (bits, mut least) = (rows.run(run), f64::INFINITY.to_bits());
        for at in 0..RUN_ROWS {
            let squared = squared_length([xs[run][at] - center[0], ys[run][at] - center[1], zs[run][at] - center[2]]);
            // The bits of squares sort as they do, with NaN last, and a minimum of integers vectorises.
            least = least.min(squared.to_bits() | u64::from(bits >> at & 1).wrapping_sub(1));
        }
        *distance = f64::from_bits(least).sqrt();
    }
    distances
}

/// The nearest of the runs that have a bit in `pending`, to within rounding, and a distance that none of them is below.
#[multiversion(targets = "simd")]
pub(super) fn nearest_run(distances: &[f64; BLOCK_RUNS], pending: u32) -> (usize, f64) {
    // Distances are never negative, so their bits sort as they do, and the last few can carry the run's number.
    const NUMBER_BITS: u64 = BLOCK_RUNS as u64 - 1;
    let tagged = |run: usize| match pending >> run & 1 {
        0 => u64::MAX,
        _ => distances[run].to_bits() & !NUMBER_BITS | run as u64,
    };
    let least = (0..BLOCK_RUNS).fold(u64::MAX, |least, run| least.min(tagged(run)));
    ((least & NUMBER_BITS) as usize, f64::from_bits(least & !NUMBER_BITS))
}

/// A bit for each of up to 64 boxes that may lie within the bound.
#[multiversion(targets = "simd")]
pub(super) fn in_reach(origin: &Origin, boxes: &[Rect], bound: f64) -> u64 {
    boxes.iter().enumerate().fold(0, |bits, (at, rect)| bits | u64::from(origin.nearest_roughly(rect) <= bound) << at)
}
