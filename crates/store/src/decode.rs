//! Turns the packed values of a block into words. Where the processor can, `wide` does all the steps in one pass.

#[cfg(target_arch = "x86_64")]
mod wide;

use multiversion::multiversion;

use crate::lane::{
    FORM_DECIMAL, FORM_INTEGER, FORM_ORDERED_BITS, POWERS_OF_TEN, decimal_bits, flip_order, plane, trend,
};
use crate::packing;

/// One block of a lane. Its integer at offset `i` is `base + packed * divisor + trend(slope, i)`.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    /// They reach as far as the values to be read, and their padding.
    pub bytes: &'a [u8],
    pub width: u32,
    pub base: i64,
    pub divisor: i64,
    pub slope: i64,
}

/// The weights of a plane, and the same block of the two lanes that they weigh.
pub(crate) type Prediction<'a> = ([i64; 3], [Packed<'a>; 2]);

/// Fills `out` with the words from offset `first` on.
#[inline]
pub(crate) fn decode(own: &Packed, prediction: Option<&Prediction>, form: u32, first: usize, out: &mut [i64]) {
    #[cfg(target_arch = "x86_64")]
    if wide::is_supported() {
        // SAFETY: the processor has the instructions.
        return unsafe { wide::decode(own, prediction, form, first, out) };
    }
    decode_in_steps(own, prediction, form, first, out);
}

#[multiversion(targets = "simd")]
fn decode_in_steps(own: &Packed, prediction: Option<&Prediction>, form: u32, first: usize, out: &mut [i64]) {
    const STEP_ROWS: usize = 128;
    integers(own, first, out);
    if let Some((weights, [across, up])) = prediction {
        let (mut xs, mut ys) = ([0; STEP_ROWS], [0; STEP_ROWS]);
        for (out, first) in out.chunks_mut(STEP_ROWS).zip((first..).step_by(STEP_ROWS)) {
            integers(across, first, &mut xs[..out.len()]);
            integers(up, first, &mut ys[..out.len()]);
            for ((integer, &x), &y) in out.iter_mut().zip(&xs).zip(&ys) {
                *integer = integer.wrapping_add(plane(*weights, x, y));
            }
        }
    }
    if form == FORM_ORDERED_BITS {
        for integer in out {
            *integer = flip_order(*integer);
        }
    } else if form != FORM_INTEGER {
        let power = POWERS_OF_TEN[(form - FORM_DECIMAL) as usize];
        for integer in out {
            *integer = decimal_bits(*integer, power);
        }
    }
}

#[inline(always)]
fn integers(&Packed { bytes, width, base, divisor, slope }: &Packed, first: usize, out: &mut [i64]) {
    packing::unpack(bytes, width, first, base, out);
    if divisor != 1 {
        for integer in out.iter_mut() {
            *integer = integer.wrapping_sub(base).wrapping_mul(divisor).wrapping_add(base);
        }
    }
    if slope != 0 {
        for (index, integer) in out.iter_mut().enumerate() {
            *integer = integer.wrapping_add(trend(slope, first + index));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pass_agrees_with_the_steps() {
        let random = &mut fastrand::Rng::with_seed(2);
        let bytes: Vec<u8> = (0..2500).map(|_| random.u8(..)).collect();
        for _ in 0..4000 {
            let (first, count) = (random.usize(..100), random.usize(..200));
            let mut packed = || {
                let width = Some(random.u32(..59)).filter(|&width| width < 58).unwrap_or(64);
                let bytes = &bytes[..packing::packed_bytes(first + count, width) + packing::PADDING_BYTES];
                let mut or_any = |usual| if random.bool() { usual } else { random.i64(..) >> random.u8(..64) };
                Packed { bytes, width, base: or_any(0), divisor: or_any(1), slope: or_any(0) }
            };
            let (own, basis) = (packed(), [packed(), packed()]);
            let prediction = Some(([(); 3].map(|()| random.i64(..) >> 30), basis)).filter(|_| random.bool());
            let (form, mut fast, mut slow) = (random.u32(..6), vec![0; count], vec![0; count]);
            decode(&own, prediction.as_ref(), form, first, &mut fast);
            decode_in_steps(&own, prediction.as_ref(), form, first, &mut slow);
            assert_eq!(fast, slow);
        }
    }
}
