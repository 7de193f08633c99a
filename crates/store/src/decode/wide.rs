//! Decodes a run at a time with AVX-512, whose byte permutation unpacks any width with the same three steps.

use std::arch::x86_64::*;

use crate::block::{
    FORM_DECIMAL, FORM_INTEGER, FORM_ORDERED_BITS, FRACTION_BITS, POWERS_OF_TEN, Packed, ROUNDER, References,
};
use crate::spatial::RUN_ROWS;

const VECTORS: usize = RUN_ROWS / 8;
type Run = [__m512i; VECTORS];

#[inline]
pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx512vbmi") && is_x86_feature_detected!("avx512dq")
}

/// How eight values of one width lie. They take whole bytes, so every group lies alike in its own.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Group {
    /// For each value, the eight bytes in which it starts, and how far into them.
    places: [u64; 8],
    shifts: [u64; 8],
    value_mask: u64,
}

static GROUPS: [Group; 65] = {
    let (mut groups, mut index) = ([Group { places: [0; 8], shifts: [0; 8], value_mask: 0 }; 65], 0);
    while index < 8 * groups.len() {
        let (width, value) = (index / 8, index % 8);
        groups[width].places[value] = (value * width / 8) as u64 * 0x0101_0101_0101_0101 + 0x0706_0504_0302_0100;
        groups[width].shifts[value] = (value * width % 8) as u64;
        groups[width].value_mask = u64::MAX.unbounded_shr(64 - width as u32);
        index += 1;
    }
    groups
};

/// Gives the offsets of a block, with any trend, for one run after another.
struct Reader<'a> {
    packed: &'a Packed<'a>,
    at: usize,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn new(packed: &'a Packed<'a>, run: usize) -> Reader<'a> {
        Reader { packed, at: packed.block.offsets.run_start(run) }
    }

    /// # Safety
    /// The processor must have the instructions.
    #[inline(always)]
    unsafe fn next(&mut self, run: usize) -> Run {
        let Packed { block, model, bytes } = *self.packed;
        let width = block.offsets.run_width(run) as usize;
        let (group, rest) = (&GROUPS[width], &bytes[self.at..]);
        self.at += width * VECTORS;
        // SAFETY: the plain loads are within `rest` or `group`, and the masked ones read only bytes of `rest`.
        unsafe {
            let mut vectors = [_mm512_setzero_si512(); VECTORS];
            if rest.len() >= width * (VECTORS - 1) + size_of::<__m512i>() {
                for (number, vector) in vectors.iter_mut().enumerate() {
                    *vector = _mm512_loadu_si512(rest.as_ptr().add(number * width).cast());
                }
            } else {
                for (number, vector) in vectors.iter_mut().enumerate() {
                    let present = !u64::MAX.unbounded_shl(rest.len().saturating_sub(number * width) as u32);
                    *vector = _mm512_maskz_loadu_epi8(present, rest.as_ptr().wrapping_add(number * width).cast());
                }
            }
            let places = _mm512_loadu_si512(group.places.as_ptr().cast());
            let shifts = _mm512_loadu_si512(group.shifts.as_ptr().cast());
            let (mask, base) = (all(group.value_mask as i64), all(block.offsets.run_base(bytes, run)));
            for vector in &mut vectors {
                let shifted = _mm512_srlv_epi64(_mm512_permutexvar_epi8(places, *vector), shifts);
                *vector = _mm512_add_epi64(_mm512_and_si512(shifted, mask), base);
            }
            if model.slope != 0 {
                let offsets = _mm512_add_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), all((run * RUN_ROWS) as i64));
                let mut rises = _mm512_mullo_epi64(offsets, all(model.slope));
                for vector in &mut vectors {
                    *vector = _mm512_add_epi64(*vector, _mm512_srai_epi64::<FRACTION_BITS>(rises));
                    rises = _mm512_add_epi64(rises, all(model.slope.wrapping_mul(8)));
                }
            }
            vectors
        }
    }
}

#[inline]
#[target_feature(enable = "avx512vbmi,avx512dq")]
fn all(word: i64) -> __m512i {
    _mm512_set1_epi64(word)
}

/// Leaves out any table.
#[target_feature(enable = "avx512vbmi,avx512dq")]
pub fn decode(own: &Packed, references: &References, first: usize, out: &mut [i64]) {
    match references {
        [None, _] => decode_with(own, [], first, out),
        [Some(xs), None] => decode_with(own, [xs], first, out),
        [Some(xs), Some(ys)] => decode_with(own, [xs, ys], first, out),
    }
}

#[inline]
#[target_feature(enable = "avx512vbmi,avx512dq")]
fn decode_with<const COUNT: usize>(own: &Packed, references: [&Packed; COUNT], first: usize, out: &mut [i64]) {
    // Copies stay in registers, since the stores cannot change them.
    let (block, plane, end) = (*own.block, own.model.plane, first + out.len());
    let power = _mm512_set1_pd(POWERS_OF_TEN[usize::from(block.form.saturating_sub(FORM_DECIMAL))]);
    let mut reader = Reader::new(own, first / RUN_ROWS);
    let mut others: [Reader; COUNT] = std::array::from_fn(|place| Reader::new(references[place], first / RUN_ROWS));
    for run in first / RUN_ROWS..end.div_ceil(RUN_ROWS) {
        // SAFETY: this function needs the same instructions.
        let mut words = unsafe { reader.next(run) };
        if COUNT > 0 {
            let mut sums = [all(plane.fixed_bias()); VECTORS];
            for (other, weight) in others.iter_mut().zip(plane.weights) {
                // SAFETY: as above.
                for (sum, quotients) in sums.iter_mut().zip(unsafe { other.next(run) }) {
                    *sum = _mm512_add_epi64(*sum, _mm512_mullo_epi64(quotients, all(weight)));
                }
            }
            for (word, sum) in words.iter_mut().zip(sums) {
                *word = _mm512_add_epi64(*word, _mm512_srai_epi64::<FRACTION_BITS>(sum));
            }
        }
        if block.divisor != 1 {
            words.iter_mut().for_each(|word| *word = _mm512_mullo_epi64(*word, all(block.divisor)));
        }
        words.iter_mut().for_each(|word| *word = _mm512_add_epi64(*word, all(block.base)));
        if block.form == FORM_ORDERED_BITS {
            for word in &mut words {
                *word = _mm512_xor_si512(*word, _mm512_srli_epi64::<1>(_mm512_srai_epi64::<63>(*word)));
            }
        } else if block.form != FORM_INTEGER {
            for word in &mut words {
                let shifted = _mm512_castsi512_pd(_mm512_add_epi64(*word, all(ROUNDER.to_bits() as i64)));
                *word = _mm512_castpd_si512(_mm512_div_pd(_mm512_sub_pd(shifted, _mm512_set1_pd(ROUNDER)), power));
            }
        }
        store(words, run * RUN_ROWS, first, out);
    }
}

/// Writes the words of the run that starts at offset `start`, as far as they fall in `out`, which starts at `first`.
#[inline]
#[target_feature(enable = "avx512vbmi,avx512dq")]
fn store(words: Run, start: usize, first: usize, out: &mut [i64]) {
    let (end, place) = (first + out.len(), out.as_mut_ptr().wrapping_add(start).wrapping_sub(first));
    if first <= start && start + RUN_ROWS <= end {
        // SAFETY: the whole run lies in `out`.
        return unsafe { place.cast::<Run>().write_unaligned(words) };
    }
    let below = |offset: usize| !u32::MAX.unbounded_shl(offset.saturating_sub(start) as u32);
    let inside = below(end) & !below(first);
    for (number, word) in words.into_iter().enumerate() {
        // SAFETY: the mask leaves only the words that lie in `out`.
        unsafe { _mm512_mask_storeu_epi64(place.wrapping_add(number * 8), (inside >> (number * 8)) as u8, word) };
    }
}
