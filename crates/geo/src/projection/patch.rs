//! A costly, smooth map of the plane, rounded to a step and applied to many points for the price of a polynomial.
//!
//! A bicubic patch is fitted to the box around the points, and its error is measured. A point whose value lies nearer
//! to halfway between two steps than that error allows is computed exactly. So the patch changes the cost and not the
//! result. Where no patch fits, the points are split in four, and a few points are always computed exactly.

use std::array::from_fn;

use crate::Point;

/// A patch costs 26 exact values, which fewer points would not repay.
const PATCH_POINTS_MIN: usize = 96;
const SPLITS_MAX: usize = 14;
/// A patch with more error would leave too many points in doubt.
const ERROR_STEPS_MAX: f64 = 0.002;
/// The error is measured at a few places only, and rounding adds to it.
const ERROR_MARGIN: f64 = 4.0;
const NOISE_STEPS: f64 = 0.0005;
/// The corners are among the nodes, so a seam that crosses the box parts two of them.
const NODES: [f64; 4] = [-1.0, -0.5, 0.5, 1.0];
/// Near where a cubic through the nodes errs most.
const CHECKS: [f64; 3] = [-0.8, 0.0, 0.8];
/// Adding and subtracting this rounds to a whole number, in vectors on any processor.
const ROUNDER: f64 = (3u64 << 51) as f64;
const RUN_POINTS: usize = 256;

pub(super) struct Mapping<F> {
    pub exact: F,
    pub steps_per_unit: f64,
    /// The largest magnitudes of a result. The map may wrap around there.
    pub limit: Point,
}

impl<F: Fn(Point) -> Option<Point>> Mapping<F> {
    pub fn one(&self, point: Point) -> Option<Point> {
        let rounded = |value: f64| (value * self.steps_per_unit + ROUNDER - ROUNDER) / self.steps_per_unit;
        let Point { x, y } = (self.exact)(point)?;
        let (x, y) = (rounded(x), rounded(y));
        (x.abs() <= self.limit.x && y.abs() <= self.limit.y).then_some(Point { x, y })
    }

    /// The results, or the row of a point that has none.
    pub fn all(&self, xs: &[f64], ys: &[f64]) -> Result<[Vec<f64>; 2], usize> {
        assert_eq!(xs.len(), ys.len());
        self.all_within(xs, ys, SPLITS_MAX)
    }

    fn all_within(&self, xs: &[f64], ys: &[f64], splits_left: usize) -> Result<[Vec<f64>; 2], usize> {
        let mut results = [vec![0.0; xs.len()], vec![0.0; xs.len()]];
        let settle = |results: &mut [Vec<f64>; 2], row: usize| {
            Point { x: results[0][row], y: results[1][row] } = self.one(Point { x: xs[row], y: ys[row] }).ok_or(row)?;
            Ok::<_, usize>(())
        };
        if xs.len() < PATCH_POINTS_MIN || splits_left == 0 {
            (0..xs.len()).try_for_each(|row| settle(&mut results, row))?;
            return Ok(results);
        }
        let spans = [Span::of(xs), Span::of(ys)];
        if let Some(patch) = self.fit(spans) {
            for start in (0..xs.len()).step_by(RUN_POINTS) {
                let run = start..xs.len().min(start + RUN_POINTS);
                let [first, second] = &mut results;
                let outputs = [&mut first[run.clone()], &mut second[run.clone()]];
                if patch.apply(&xs[run.clone()], &ys[run.clone()], outputs) {
                    for row in run {
                        if results[0][row].is_nan() {
                            settle(&mut results, row)?;
                        }
                    }
                }
            }
            return Ok(results);
        }
        let mut quarters: [Vec<usize>; 4] = Default::default();
        for (row, (&x, &y)) in xs.iter().zip(ys).enumerate() {
            quarters[usize::from(x > spans[0].middle) + 2 * usize::from(y > spans[1].middle)].push(row);
        }
        for rows in quarters {
            let gather = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
            let part = self.all_within(&gather(xs), &gather(ys), splits_left - 1).map_err(|row| rows[row])?;
            for (all, part) in results.iter_mut().zip(part) {
                rows.iter().zip(part).for_each(|(&row, value)| all[row] = value);
            }
        }
        Ok(results)
    }

    fn fit(&self, spans: [Span; 2]) -> Option<Patch> {
        let steps_at = |u: f64, v: f64| {
            let result = (self.exact)(Point { x: spans[0].at(u), y: spans[1].at(v) })?;
            Some([result.x * self.steps_per_unit, result.y * self.steps_per_unit])
        };
        // Values are taken from the middle's, so that the fit loses no digits to their size.
        let base = steps_at(0.0, 0.0)?.map(f64::round);
        let mut values = [[[0.0; 4]; 4]; 2];
        for (row, v) in NODES.into_iter().enumerate() {
            for (column, u) in NODES.into_iter().enumerate() {
                let [first, second] = steps_at(u, v)?;
                (values[0][row][column], values[1][row][column]) = (first - base[0], second - base[1]);
            }
        }
        let surfaces = values.map(|rows| {
            let rows = rows.map(cubic_through);
            from_fn(|power| cubic_through(rows.map(|row| row[power])))
        });
        let mut error_steps = 0f64;
        for (u, v) in CHECKS.into_iter().flat_map(|u| CHECKS.map(|v| (u, v))) {
            for (axis, exact) in steps_at(u, v)?.into_iter().enumerate() {
                let error = (bicubic(&surfaces[axis], u, v) - (exact - base[axis])).abs();
                error_steps = error_steps.max((error <= ERROR_STEPS_MAX).then_some(error)?);
            }
        }
        let sure_steps = 0.5 - ERROR_MARGIN * error_steps - NOISE_STEPS;
        Some(Patch { spans, base, surfaces, sure_steps, steps_per_unit: self.steps_per_unit, limit: self.limit })
    }
}

/// A range of one coordinate, seen as running from -1 to 1.
#[derive(Clone, Copy)]
struct Span {
    middle: f64,
    half: f64,
}

impl Span {
    /// Passes over NaN. Several lanes let the loop run in vectors.
    fn of(values: &[f64]) -> Self {
        let (mut lows, mut highs) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
        let mut widen = |lanes: &[f64]| {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(lanes) {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        };
        let (whole, rest) = values.as_chunks::<8>();
        whole.iter().for_each(|lanes| widen(lanes));
        widen(rest);
        let (low, high) = (lows.into_iter().fold(lows[0], f64::min), highs.into_iter().fold(highs[0], f64::max));
        Span { middle: low.midpoint(high), half: ((high - low) / 2.0).max(1e-9) }
    }

    fn at(self, fraction: f64) -> f64 {
        self.middle + self.half * fraction
    }
}

struct Patch {
    spans: [Span; 2],
    base: [f64; 2],
    /// For each result, the coefficient of `u^i v^j` at `[i][j]`, in steps from `base`.
    surfaces: [[[f64; 4]; 4]; 2],
    /// A value this near to a step is sure to round to it.
    sure_steps: f64,
    steps_per_unit: f64,
    limit: Point,
}

impl Patch {
    /// Leaves NaN as the first result of a point that is in doubt, and says whether there is one.
    fn apply(&self, xs: &[f64], ys: &[f64], [firsts, seconds]: [&mut [f64]; 2]) -> bool {
        let scales = self.spans.map(|span| span.half.recip());
        let mut all_sure = true;
        for (((x, y), first), second) in xs.iter().zip(ys).zip(firsts).zip(seconds) {
            let (u, v) = ((x - self.spans[0].middle) * scales[0], (y - self.spans[1].middle) * scales[1]);
            let result = |axis: usize, limit: f64| {
                let steps = bicubic(&self.surfaces[axis], u, v);
                let whole = steps + ROUNDER - ROUNDER;
                let value = (whole + self.base[axis]) / self.steps_per_unit;
                (value, ((steps - whole).abs() < self.sure_steps) & (value.abs() < limit))
            };
            let ((x, x_sure), (y, y_sure)) = (result(0, self.limit.x), result(1, self.limit.y));
            (*first, *second) = (if x_sure & y_sure { x } else { f64::NAN }, y);
            all_sure &= x_sure & y_sure;
        }
        !all_sure
    }
}

/// The coefficients, lowest power first, of the cubic with these values at [`NODES`].
fn cubic_through([far_left, left, right, far_right]: [f64; 4]) -> [f64; 4] {
    let (even_far, even_near) = ((far_right + far_left) / 2.0, (right + left) / 2.0);
    let (odd_far, odd_near) = ((far_right - far_left) / 2.0, right - left);
    let (square, cube) = ((even_far - even_near) / 0.75, (odd_far - odd_near) / 0.75);
    [even_far - square, odd_far - cube, square, cube]
}

#[inline(always)]
fn bicubic([a, b, c, d]: &[[f64; 4]; 4], u: f64, v: f64) -> f64 {
    let cubic = |[a, b, c, d]: [f64; 4], t: f64| a + t * (b + t * (c + t * d));
    cubic([cubic(*a, v), cubic(*b, v), cubic(*c, v), cubic(*d, v)], u)
}
