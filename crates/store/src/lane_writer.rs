//! Encodes a lane a block at a time, choosing for each block the smallest encoding that is exact.

use multiversion::multiversion;

use crate::format::{BlockHeader, LaneHeader};
use crate::lane::{
    BLOCK_ROWS, FORM_DECIMAL, FORM_ORDERED_BITS, FRACTION_BITS, POWERS_OF_TEN, ROUNDER, decimal_bits, flip_order,
    plane, trend,
};
use crate::packing::{self, width_of};

/// Predictions slow decoding, so they must save this many bits a value.
const TREND_SAVING_BITS_MIN: u32 = 2;
const PLANE_SAVING_BITS_MIN: u32 = 4;
/// A plane is fitted to about this many rows of a block.
const PLANE_SAMPLE_ROWS: usize = 64;

/// The integers of the two basis lanes in the block being written.
pub(crate) type Basis<'a> = [&'a [i64]; 2];

#[derive(Default)]
pub(crate) struct LaneWriter {
    pub header: LaneHeader,
    pub bytes: Vec<u8>,
}

impl LaneWriter {
    pub fn of<T>(items: &[T], integer: impl Fn(&T) -> i64) -> LaneWriter {
        let (mut lane, mut integers) = (LaneWriter::default(), Vec::new());
        for block in items.chunks(BLOCK_ROWS) {
            integers.clear();
            integers.extend(block.iter().map(&integer));
            lane.push_integers(&integers);
        }
        lane
    }

    pub fn push_integers(&mut self, integers: &[i64]) {
        self.push(BlockHeader::default(), integers, bounds(integers), None);
    }

    /// Takes the bits of doubles, and leaves in their place the integers that stand for them.
    pub fn push_doubles(&mut self, words: &mut [i64], basis: Option<Basis>) {
        let mut header = BlockHeader::default();
        let mut ordinary = None;
        if let Some(scale) = decimal_scale(words) {
            header.form = FORM_DECIMAL + scale as u32;
            to_decimal(words, POWERS_OF_TEN[scale]);
        } else {
            header.form = FORM_ORDERED_BITS;
            let is_nan = |bits: i64| f64::from_bits(bits as u64).is_nan();
            header.has_nan = words.iter().any(|&bits| is_nan(bits));
            if header.has_nan {
                let numbers = words.iter().filter(|&&bits| !is_nan(bits)).map(|&bits| flip_order(bits));
                ordinary = numbers.clone().min().zip(numbers.max());
            }
            words.iter_mut().for_each(|word| *word = flip_order(*word));
        }
        let all = bounds(words);
        self.push(header, words, all, basis);
        if let Some(ordinary) = ordinary {
            set_bounds(self.header.blocks.last_mut().expect("just pushed"), ordinary);
        }
    }

    fn push(&mut self, mut header: BlockHeader, integers: &[i64], (min, max): (i64, i64), basis: Option<Basis>) {
        header.base = min;
        if min != max {
            let offsets = &mut [0; BLOCK_ROWS][..integers.len()];
            choose_model(&mut header, integers, max.abs_diff(min), basis, offsets);
            packing::pack(offsets, header.width, &mut self.bytes);
        }
        set_bounds(&mut header, (min, max));
        self.header.rows += integers.len() as u32;
        self.header.blocks.push(header);
    }
}

fn set_bounds(header: &mut BlockHeader, (min, max): (i64, i64)) {
    header.min_above_base = min.wrapping_sub(header.base);
    header.span = max.abs_diff(min);
}

/// Sets the model, base and width in `header`, whose base starts as the minimum, and fills in what is to be packed.
#[multiversion(targets = "simd")]
fn choose_model(header: &mut BlockHeader, integers: &[i64], span: u64, basis: Option<Basis>, offsets: &mut [i64]) {
    let divisor = common_divisor(integers, header.base);
    header.width = width_of(span / divisor);

    if let Some([xs, ys]) = basis
        && let Some(weights) = fit_plane(xs, ys, integers)
    {
        for (((offset, integer), &x), &y) in offsets.iter_mut().zip(integers).zip(xs).zip(ys) {
            *offset = integer.wrapping_sub(plane(weights, x, y));
        }
        if adopt_residuals(header, offsets, PLANE_SAVING_BITS_MIN) {
            header.weights = weights.to_vec();
            return;
        }
    }

    let last = integers.len() - 1;
    let rise = integers[last].wrapping_sub(integers[0]);
    // A trend can pay only when the ends of the block lie far apart.
    if rise.unsigned_abs() > span / 2 {
        let slope = ((i128::from(rise) << FRACTION_BITS) / last as i128) as i64;
        for (index, (offset, integer)) in offsets.iter_mut().zip(integers).enumerate() {
            *offset = integer.wrapping_sub(trend(slope, index));
        }
        if adopt_residuals(header, offsets, TREND_SAVING_BITS_MIN) {
            header.slope = slope;
            return;
        }
    }

    for (offset, integer) in offsets.iter_mut().zip(integers) {
        *offset = integer.wrapping_sub(header.base);
    }
    if divisor > 1 {
        header.divisor = divisor;
        offsets.iter_mut().for_each(|offset| *offset = (*offset as u64 / divisor) as i64);
    }
}

/// Makes `residuals` the block's offsets, if that saves enough.
#[inline(always)]
fn adopt_residuals(header: &mut BlockHeader, residuals: &mut [i64], saving_bits_min: u32) -> bool {
    let (min, max) = bounds(residuals);
    let width = width_of(max.abs_diff(min));
    if width + saving_bits_min > header.width {
        return false;
    }
    (header.base, header.width) = (min, width);
    residuals.iter_mut().for_each(|residual| *residual = residual.wrapping_sub(min));
    true
}

#[multiversion(targets = "simd")]
pub(crate) fn bounds(integers: &[i64]) -> (i64, i64) {
    let (mut min, mut max) = (i64::MAX, i64::MIN);
    for &integer in integers {
        (min, max) = (min.min(integer), max.max(integer));
    }
    (min, max)
}

/// The greatest common divisor of the distances from `min`, which are not all zero.
fn common_divisor(integers: &[i64], min: i64) -> u64 {
    let mut divisor = 0;
    for integer in integers {
        let mut multiple = integer.abs_diff(min);
        while divisor != 0 {
            (multiple, divisor) = (divisor, multiple % divisor);
        }
        divisor = multiple;
        if divisor == 1 {
            break;
        }
    }
    divisor
}

/// Least squares over a sample of the rows. None when the plane is not worth trying on the rest.
fn fit_plane(xs: &[i64], ys: &[i64], values: &[i64]) -> Option<[i64; 3]> {
    if values.len() < PLANE_SAMPLE_ROWS {
        return None;
    }
    let sample = (0..values.len())
        .step_by(values.len() / PLANE_SAMPLE_ROWS)
        .map(|row| [xs, ys, values].map(|lane| lane[row].wrapping_sub(lane[0]) as f64));
    let count = sample.len() as f64;
    let [mean_x, mean_y, mean] = sample.clone().fold([0.0; 3], |sum, row| [0, 1, 2].map(|n| sum[n] + row[n] / count));
    let [xx, xy, yy, xv, yv, vv] = sample.fold([0.0; 6], |sum, [x, y, v]| {
        let (x, y, v) = (x - mean_x, y - mean_y, v - mean);
        [sum[0] + x * x, sum[1] + x * y, sum[2] + y * y, sum[3] + x * v, sum[4] + y * v, sum[5] + v * v]
    });
    let determinant = xx * yy - xy * xy;
    let (across, up) = ((xv * yy - yv * xy) / determinant, (yv * xx - xv * xy) / determinant);
    let unexplained = vv - across * xv - up * yv;
    if unexplained.is_nan() || unexplained * f64::from(1 << (2 * PLANE_SAVING_BITS_MIN)) > vv {
        return None;
    }
    let fixed = |number: f64| (number * f64::from(1 << FRACTION_BITS)).round() as i64;
    // The half makes the shift in `plane` round to nearest, which often leaves no residual at all.
    let bias = fixed(mean - across * mean_x - up * mean_y + 0.5);
    let (across, up) = (fixed(across), fixed(up));
    Some([across, up, bias.wrapping_sub(across.wrapping_mul(xs[0])).wrapping_sub(up.wrapping_mul(ys[0]))])
}

#[inline(always)]
fn decimal_integer(bits: i64, power: f64) -> i64 {
    (f64::from_bits(bits as u64) * power + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64
}

#[inline(always)]
fn is_decimal(bits: i64, power: f64) -> bool {
    let is_small = (f64::from_bits(bits as u64) * power).abs() < (1u64 << 50) as f64;
    is_small & (decimal_bits(decimal_integer(bits, power), power) == bits)
}

/// The fewest decimal places from which every one of these doubles comes back bit for bit.
#[multiversion(targets = "simd")]
fn decimal_scale(words: &[i64]) -> Option<usize> {
    let (mut scale, mut misfit) = (0, words[0]);
    loop {
        scale = (scale..POWERS_OF_TEN.len()).find(|&scale| is_decimal(misfit, POWERS_OF_TEN[scale]))?;
        let power = POWERS_OF_TEN[scale];
        let mut all_fit = true;
        for &bits in words {
            all_fit &= is_decimal(bits, power);
        }
        if all_fit {
            return Some(scale);
        }
        misfit = *words.iter().find(|&&bits| !is_decimal(bits, power))?;
    }
}

#[multiversion(targets = "simd")]
fn to_decimal(words: &mut [i64], power: f64) {
    for word in words {
        *word = decimal_integer(*word, power);
    }
}
