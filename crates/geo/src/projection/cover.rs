//! A box of longitude and latitude that holds the image of a rectangle.
//!
//! Nine samples show how far the map bends over the rectangle. Where it bends little, their box is padded by more than
//! that. Elsewhere the rectangle is split, and a seam or a pole, where no split helps, leaves it with no cover.

use crate::{Point, Rect};

const SPLITS_MAX: usize = 4;
/// Over more than this, nine samples could miss a bend.
const EXTENT_DEGREES_MAX: f64 = 10.0;
/// More than the rounding of a location and of the samples.
const ROUNDING_DEGREES: f64 = 1e-7;

pub(super) fn cover(locate: &impl Fn(Point) -> Option<Point>, area: Rect) -> Option<Rect> {
    (area.min.x <= area.max.x && area.min.y <= area.max.y).then(|| cover_within(locate, area, SPLITS_MAX))?
}

fn cover_within(locate: &impl Fn(Point) -> Option<Point>, area: Rect, splits_left: usize) -> Option<Rect> {
    let thirds = |low: f64, high: f64| [low, low.midpoint(high), high];
    let (xs, ys) = (thirds(area.min.x, area.max.x), thirds(area.min.y, area.max.y));
    let position = |column: usize, row: usize| Point { x: xs[column], y: ys[row] };
    let mut samples = [Point::default(); 9];
    for (at, sample) in samples.iter_mut().enumerate() {
        *sample = locate(position(at % 3, at / 3))?;
    }
    let Rect { min, max } = Rect::around(samples);
    let extent = (max.x - min.x).max(max.y - min.y);
    let bend = |axis: fn(Point) -> f64| {
        let lines = [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8]];
        let lines = lines.map(|line| line.map(|at| axis(samples[at])));
        lines.into_iter().map(|[start, middle, end]| (start.midpoint(end) - middle).abs()).fold(0.0, f64::max)
    };
    let bends = [bend(|point| point.x), bend(|point| point.y)];
    if extent <= EXTENT_DEGREES_MAX && bends.iter().all(|&bend| bend <= extent / 16.0 + ROUNDING_DEGREES) {
        let pad = |bend: f64, span: f64| 2.0 * bend + span / 256.0 + ROUNDING_DEGREES;
        let (x, y) = (pad(bends[0], max.x - min.x), pad(bends[1], max.y - min.y));
        let padded = Rect { min: Point { x: min.x - x, y: min.y - y }, max: Point { x: max.x + x, y: max.y + y } };
        return Rect::GLOBE.covers(&padded).then_some(padded);
    }
    let splits_left = splits_left.checked_sub(1)?;
    [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().try_fold(Rect::EMPTY, |whole, (column, row)| {
        let quarter = Rect { min: position(column, row), max: position(column + 1, row + 1) };
        Some(whole.union(cover_within(locate, quarter, splits_left)?))
    })
}
