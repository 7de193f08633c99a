//! Decodes a run at a time with AVX-512, whose byte permutation unpacks any width with the same three steps.

use std::arch::x86_64::*;

use crate::block::{
    Block, FORM_DECIMAL, FORM_INTEGER, FORM_ORDERED_BITS, FRACTION_BITS, POWERS_OF_TEN, Packed, ROUNDER, References,
};
use crate::spatial::RUN_ROWS;

const VECTORS: usize = RUN_ROWS / 8;
type Run = [__m512i; VECTORS];

#[inline]
pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx512vbmi") && is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("bmi2")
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
    fn of_each<const COUNT: usize>(blocks: [&'a Packed<'a>; COUNT], run: usize) -> [Reader<'a>; COUNT] {
        let mut readers = blocks.map(|packed| Reader { packed, at: 0 });
        for reader in &mut readers {
            reader.at = reader.packed.block.offsets.run_start(run);
        }
        readers
    }

    /// # Safety
    /// The processor must have the instructions.
    #[inline(always)]
    unsafe fn next(&mut self, run: usize) -> Run {
        let Packed { block, model, bytes } = *self.packed;
        let width = block.offsets.run_width(run) as usize;
        let (group, last) = (&GROUPS[width], bytes.len().checked_sub(size_of::<__m512i>()).expect("there is padding"));
        let at = self.at;
        self.at += width * VECTORS;
        // SAFETY: the loads are within `bytes` or `group`.
        unsafe {
            let mut vectors = [_mm512_setzero_si512(); VECTORS];
            for (number, vector) in vectors.iter_mut().enumerate() {
                // Only groups past the last row start after `last`, and any bytes will do for those.
                *vector = _mm512_loadu_si512(bytes.as_ptr().add(last.min(at + number * width)).cast());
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
#[target_feature(enable = "avx512vbmi,avx512dq,bmi2")]
fn all(word: i64) -> __m512i {
    _mm512_set1_epi64(word)
}

/// Decodes the same rows of blocks that have the same references, leaving out any table.
#[target_feature(enable = "avx512vbmi,avx512dq,bmi2")]
pub fn decode<const OWN: usize>(own: [&Packed; OWN], references: &References, first: usize, out: [&mut [i64]; OWN]) {
    match references {
        [None, _] => decode_with(own, [], first, out),
        [Some(xs), None] => decode_with(own, [xs], first, out),
        [Some(xs), Some(ys)] => decode_with(own, [xs, ys], first, out),
    }
}

#[inline]
#[target_feature(enable = "avx512vbmi,avx512dq,bmi2")]
fn decode_with<const OWN: usize, const OTHERS: usize>(
    own: [&Packed; OWN],
    references: [&Packed; OTHERS],
    first: usize,
    mut out: [&mut [i64]; OWN],
) {
    let runs = first / RUN_ROWS..(first + out[0].len()).div_ceil(RUN_ROWS);
    let (mut readers, mut others) = (Reader::of_each(own, runs.start), Reader::of_each(references, runs.start));
    for run in runs {
        let mut known = [[all(0); VECTORS]; OTHERS];
        for (quotients, other) in known.iter_mut().zip(&mut others) {
            // SAFETY: this function needs the same instructions.
            *quotients = unsafe { other.next(run) };
        }
        for (reader, out) in readers.iter_mut().zip(&mut out) {
            // SAFETY: as above.
            let (mut quotients, plane) = (unsafe { reader.next(run) }, &reader.packed.model.plane);
            for (number, quotient) in quotients.iter_mut().enumerate().filter(|_| OTHERS > 0) {
                let mut sum = all(plane.fixed_bias());
                for (other, weight) in known.iter().zip(plane.weights) {
                    sum = _mm512_add_epi64(sum, _mm512_mullo_epi64(other[number], all(weight)));
                }
                *quotient = _mm512_add_epi64(*quotient, _mm512_srai_epi64::<FRACTION_BITS>(sum));
            }
            // SAFETY: as above.
            store(unsafe { words(reader.packed.block, quotients) }, run * RUN_ROWS, first, out);
        }
    }
}

/// # Safety
/// The processor must have the instructions.
#[inline(always)]
unsafe fn words(block: &Block, mut run: Run) -> Run {
    // SAFETY: nothing here touches memory.
    unsafe {
        if block.divisor != 1 {
            for word in &mut run {
                *word = _mm512_mullo_epi64(*word, all(block.divisor));
            }
        }
        for word in &mut run {
            *word = _mm512_add_epi64(*word, all(block.base));
        }
        if block.form == FORM_ORDERED_BITS {
            for word in &mut run {
                *word = _mm512_xor_si512(*word, _mm512_srli_epi64::<1>(_mm512_srai_epi64::<63>(*word)));
            }
        } else if block.form != FORM_INTEGER {
            let power = _mm512_set1_pd(POWERS_OF_TEN[usize::from(block.form - FORM_DECIMAL)]);
            for word in &mut run {
                let shifted = _mm512_castsi512_pd(_mm512_add_epi64(*word, all(ROUNDER.to_bits() as i64)));
                *word = _mm512_castpd_si512(_mm512_div_pd(_mm512_sub_pd(shifted, _mm512_set1_pd(ROUNDER)), power));
            }
        }
    }
    run
}

/// Writes the words of the run that starts at offset `start`, as far as they fall in `out`, which starts at `first`.
#[inline]
#[target_feature(enable = "avx512vbmi,avx512dq,bmi2")]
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
