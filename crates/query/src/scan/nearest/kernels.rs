//! The loops of a nearest search that measure many boxes or points at once.

use multiversion::multiversion;
use stipple_geo::{Metric, Origin, Point, Position, Rect, gap, squared_length};
use stipple_store::{BLOCK_RUNS, FineBoxes, RUN_ROWS};

use crate::scan::boxes::{Coordinates, Level};
use crate::scan::mask::{Mask, ones};

/// An estimate of the distance to those points of a run that have a bit in `rows` and may lie within the bound, and a
/// bit for each of them. It overwrites the other points.
#[multiversion(targets = "simd")]
pub(super) fn to_points(
    origin: &Origin,
    [xs, ys]: &mut [[f64; RUN_ROWS]; 2],
    mut rows: u32,
    bound: f64,
) -> ([f64; RUN_ROWS], u32) {
    if origin.metric() == Metric::Spherical {
        let roughly = |at: usize| origin.nearest_arc_roughly(&Rect::at(Point { x: xs[at], y: ys[at] }));
        rows &= (0..RUN_ROWS).fold(0, |bits, at| bits | u32::from(roughly(at) <= bound) << at);
        if rows == 0 {
            return ([0.0; RUN_ROWS], 0);
        }
        // One distant point would send the whole run the long way round the sphere.
        let (x, y) = (xs[rows.ilog2() as usize], ys[rows.ilog2() as usize]);
        for at in 0..RUN_ROWS {
            (xs[at], ys[at]) = if rows >> at & 1 == 1 { (xs[at], ys[at]) } else { (x, y) };
        }
    }
    let distances = origin.distances(xs, ys);
    (distances, rows & within(&distances, bound + origin.slack()))
}

/// The least distance to each of some boxes, and a bit for each that has one in `wanted` and lies within the bound.
/// `outer` is around them all, and at least `least` away.
#[multiversion(targets = "simd")]
pub(super) fn to_fine_boxes(
    origin: &Origin,
    (outer, least): (&Rect, f64),
    boxes: &FineBoxes,
    wanted: u32,
    bound: f64,
) -> ([f64; BLOCK_RUNS], u32) {
    let distances = match origin.metric() {
        _ if outer.min == outer.max => [least; BLOCK_RUNS],
        Metric::Flat => boxes.map(|rect| origin.nearest_flat(&rect)),
        Metric::Spherical if origin.is_all_close(outer) => boxes.map(|rect| origin.nearest_close(&rect)),
        Metric::Spherical => {
            let mut distances = boxes.map(|rect| origin.nearest_arc_roughly(&rect));
            // A box that seems to hold the origin nearly always does.
            for at in ones((wanted & within(&distances, bound)).into()) {
                let measure = |rect| if distances[at] > 0.0 { origin.nearest(&rect) } else { 0.0 };
                distances[at] = boxes.get(at).map_or(f64::NAN, measure);
            }
            distances
        }
    };
    (distances, wanted & within(&distances, bound))
}

#[inline(always)]
fn within(distances: &[f64; RUN_ROWS], bound: f64) -> u32 {
    (0..RUN_ROWS).fold(0, |bits, at| bits | u32::from(distances[at] <= bound) << at)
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
