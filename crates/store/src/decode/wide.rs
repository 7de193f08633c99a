//! Decodes eight values at a time with AVX-512, whose byte permutation unpacks any width with the same three steps.

use std::arch::x86_64::*;

use super::{Packed, Prediction};
use crate::lane::{FORM_DECIMAL, FORM_INTEGER, FORM_ORDERED_BITS, FRACTION_BITS, POWERS_OF_TEN, ROUNDER};

const VECTOR_BYTES: usize = 64;

#[inline]
pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx512vbmi") && is_x86_feature_detected!("avx512dq")
}

/// Gives a block's integers, eight at a time. Eight values take whole bytes, so every group lies alike in its own.
struct Reader<'a> {
    block: &'a Packed<'a>,
    at: usize,
    /// For each value, the eight bytes in which it starts, and how far into them.
    places: __m512i,
    shifts: __m512i,
    mask: __m512i,
    /// The slope times each value's offset.
    rises: __m512i,
}

impl<'a> Reader<'a> {
    #[inline]
    #[target_feature(enable = "avx512vbmi,avx512dq")]
    fn new(block: &'a Packed<'a>, first: usize) -> Reader<'a> {
        let (first_bit, counting) = (first * block.width as usize, _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7));
        let bits = _mm512_add_epi64(_mm512_mullo_epi64(counting, all(block.width.into())), all(first_bit as i64 % 8));
        let starts = _mm512_mullo_epi64(_mm512_srli_epi64::<3>(bits), all(0x0101_0101_0101_0101));
        Reader {
            block,
            at: first_bit / 8,
            places: _mm512_add_epi64(starts, all(0x0706_0504_0302_0100)),
            shifts: _mm512_and_si512(bits, all(7)),
            mask: all(u64::MAX.unbounded_shr(64 - block.width) as i64),
            rises: _mm512_mullo_epi64(_mm512_add_epi64(counting, all(first as i64)), all(block.slope)),
        }
    }

    #[inline]
    #[target_feature(enable = "avx512vbmi,avx512dq")]
    fn next(&mut self) -> __m512i {
        let Packed { bytes, width, base, divisor, slope } = *self.block;
        let rest = &bytes[self.at..];
        // SAFETY: the plain load is within `rest`, and the masked one reads only as many bytes as that has.
        let loaded = unsafe {
            match rest.len() {
                VECTOR_BYTES.. => _mm512_loadu_si512(rest.as_ptr().cast()),
                count => _mm512_maskz_loadu_epi8((1 << count) - 1, rest.as_ptr().cast()),
            }
        };
        self.at += width as usize;
        let placed = _mm512_permutexvar_epi8(self.places, loaded);
        let mut integers = _mm512_and_si512(_mm512_srlv_epi64(placed, self.shifts), self.mask);
        if divisor != 1 {
            integers = _mm512_mullo_epi64(integers, all(divisor));
        }
        if slope != 0 {
            integers = _mm512_add_epi64(integers, _mm512_srai_epi64::<FRACTION_BITS>(self.rises));
            self.rises = _mm512_add_epi64(self.rises, all(slope.wrapping_mul(8)));
        }
        _mm512_add_epi64(integers, all(base))
    }
}

#[inline]
#[target_feature(enable = "avx512vbmi,avx512dq")]
fn all(word: i64) -> __m512i {
    _mm512_set1_epi64(word)
}

#[target_feature(enable = "avx512vbmi,avx512dq")]
pub fn decode(own: &Packed, prediction: Option<&Prediction>, form: u32, first: usize, out: &mut [i64]) {
    let mut own = Reader::new(own, first);
    let Some(([across, up, bias], [xs, ys])) = prediction else { return store(form, out, || own.next()) };
    let (mut xs, mut ys) = (Reader::new(xs, first), Reader::new(ys, first));
    store(form, out, || {
        let (x, y) = (_mm512_mullo_epi64(xs.next(), all(*across)), _mm512_mullo_epi64(ys.next(), all(*up)));
        let plane = _mm512_add_epi64(_mm512_add_epi64(x, y), all(*bias));
        _mm512_add_epi64(own.next(), _mm512_srai_epi64::<FRACTION_BITS>(plane))
    });
}

/// Fills `out` with the words of the integers that `next` gives.
#[inline]
#[target_feature(enable = "avx512vbmi,avx512dq")]
fn store(form: u32, out: &mut [i64], mut next: impl FnMut() -> __m512i) {
    let power = _mm512_set1_pd(POWERS_OF_TEN[form.saturating_sub(FORM_DECIMAL) as usize]);
    for group in out.chunks_mut(8) {
        let integers = next();
        let words = match form {
            FORM_INTEGER => integers,
            FORM_ORDERED_BITS => _mm512_xor_si512(integers, _mm512_srli_epi64::<1>(_mm512_srai_epi64::<63>(integers))),
            _ => {
                let shifted = _mm512_castsi512_pd(_mm512_add_epi64(integers, all(ROUNDER.to_bits() as i64)));
                _mm512_castpd_si512(_mm512_div_pd(_mm512_sub_pd(shifted, _mm512_set1_pd(ROUNDER)), power))
            }
        };
        // SAFETY: the plain store fills the group, and the masked one writes only as many words as that has.
        unsafe {
            match group.len() {
                8 => _mm512_storeu_si512(group.as_mut_ptr().cast(), words),
                count => _mm512_mask_storeu_epi64(group.as_mut_ptr(), (1 << count) - 1, words),
            }
        }
    }
}
