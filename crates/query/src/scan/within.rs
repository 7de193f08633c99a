//! The rows of a block that lie in a region, decided by the boxes of the block and its runs wherever they can tell.

use multiversion::multiversion;
use stipple_document::Result;
use stipple_geo::{Overlap, Point, Rect, Region};
use stipple_store::{BLOCK_ROWS, ColumnId, RUN_ROWS, Segment};

use super::mask::{Mask, ones};
use super::reached;
use super::scanner::Effort;

/// `boxed` says that the segment's boxes describe these two columns.
pub(super) fn within(
    segment: &Segment,
    block: usize,
    columns: [ColumnId; 2],
    region: &Region,
    boxed: bool,
    candidates: Mask,
    effort: &mut Effort,
) -> Result<Mask> {
    match region.overlap(&box_of_columns(segment, block, columns)) {
        Overlap::Outside => return Ok(Mask::NONE),
        Overlap::Inside if columns.iter().all(|&column| !segment.column(column).has_nan(block)) => {
            return Ok(candidates);
        }
        _ => {}
    }
    let boxes = boxed.then(|| segment.run_boxes(block)).transpose()?;
    let mut passed = Mask::NONE;
    for (run, bits) in candidates.runs() {
        let overlap = boxes.as_ref().and_then(|boxes| boxes.get(run)).map(|rect| region.overlap(&rect));
        let inside = match overlap.unwrap_or(Overlap::Partial) {
            Overlap::Outside => 0,
            Overlap::Inside => bits,
            Overlap::Partial => {
                effort.values(RUN_ROWS / 8);
                let [xs, ys] = decode_run(segment, block, run, columns)?;
                contained(region, &xs, &ys)
            }
        };
        passed.insert_run(run, bits & inside);
    }
    Ok(passed)
}

/// The candidates whose boxes leave it possible that they lie in the region, or meet it. The segment has boxes.
pub(super) fn meeting(
    segment: &Segment,
    block: usize,
    region: &Region,
    candidates: Mask,
    effort: &mut Effort,
) -> Result<Mask> {
    let (runs, mut passed) = (segment.run_boxes(block)?, Mask::NONE);
    let overlap = |rect: Option<Rect>| rect.map_or(Overlap::Outside, |rect| region.overlap(&rect));
    for (run, mut bits) in candidates.runs() {
        effort.values(2);
        match overlap(runs.get(run)) {
            Overlap::Outside => continue,
            Overlap::Partial if let Some(rows) = segment.row_boxes(block, run)? => {
                reached("row boxes");
                effort.values(RUN_ROWS);
                let apart = ones(bits.into()).filter(|&at| overlap(rows.get(at)) == Overlap::Outside);
                bits = apart.fold(bits, |left, at| left & !(1 << at));
            }
            _ => {}
        }
        passed.insert_run(run, bits);
    }
    Ok(passed)
}

/// Covers the points that two columns hold in a block, but for those with NaN.
#[inline]
pub(super) fn box_of_columns(segment: &Segment, block: usize, columns: [ColumnId; 2]) -> Rect {
    let [(x_min, x_max), (y_min, y_max)] = columns.map(|column| segment.column(column).bounds_f64(block));
    Rect { min: Point { x: x_min, y: y_min }, max: Point { x: x_max, y: y_max } }
}

/// The coordinates of one run. A short last run is padded with zeros.
#[inline]
pub(super) fn decode_run(
    segment: &Segment,
    block: usize,
    run: usize,
    columns: [ColumnId; 2],
) -> Result<[[f64; RUN_ROWS]; 2]> {
    let start = block * BLOCK_ROWS + run * RUN_ROWS;
    let rows = start..segment.rows().min(start + RUN_ROWS);
    let mut coordinates = [[0.0; RUN_ROWS]; 2];
    let ([x, y], [xs, ys]) = (columns.map(|column| segment.column(column)), &mut coordinates);
    x.decode_f64_pair(y, rows, [xs, ys])?;
    Ok(coordinates)
}

#[multiversion(targets = "simd")]
fn contained(region: &Region, xs: &[f64; RUN_ROWS], ys: &[f64; RUN_ROWS]) -> u32 {
    region.contains_each(xs, ys)
}
