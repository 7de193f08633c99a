//! Encodes a lane a block at a time: words become integers, integers become quotients, and `fit` packs those.

use multiversion::multiversion;

use crate::block::{
    Block, Blocks, FORM_DECIMAL, FORM_ORDERED_BITS, Model, POWERS_OF_TEN, Packed, ROUNDER, decimal_bits, flip_order,
};
use crate::block_headers;
use crate::decode::decode_quotients;
use crate::fit::{Compression, Earlier, Fitter};
use crate::format::LaneHeader;
use crate::lane::BLOCK_ROWS;
use crate::packing::PADDING_BYTES;
use crate::strip::bounds;

#[derive(Default)]
pub(crate) struct LaneWriter {
    headers: Blocks,
    /// Padding follows the last block that has bytes, so that later lanes can read this one.
    bytes: Vec<u8>,
    fitter: Fitter,
    /// By block, whether a later lane is known to gain by a plane over it. It may be cut short.
    predicts: Vec<bool>,
}

impl LaneWriter {
    /// Writers that store the same lanes again, as small as they can. A small gain from a table or a plane would stop a
    /// block from predicting others, so those that did so in the `drafts` get neither.
    pub fn best_after(drafts: &[LaneWriter]) -> Vec<LaneWriter> {
        let writer = |draft: &LaneWriter| LaneWriter {
            fitter: Fitter::new(Compression::Best),
            predicts: vec![false; draft.headers.blocks.len()],
            ..LaneWriter::default()
        };
        let mut writers = Vec::from_iter(drafts.iter().map(writer));
        for LaneWriter { headers, .. } in drafts {
            for (number, block) in headers.blocks.iter().enumerate() {
                for &lane in headers.model(block).plane.lanes() {
                    writers[lane as usize].predicts[number] = true;
                }
            }
        }
        writers
    }

    pub fn of<T>(items: &[T], integer: impl Fn(&T) -> i64) -> LaneWriter {
        let (mut lane, mut integers) = (LaneWriter::default(), Vec::new());
        for block in items.chunks(BLOCK_ROWS) {
            integers.clear();
            integers.extend(block.iter().map(&integer));
            lane.push_integers(&integers, &[]);
        }
        lane
    }

    /// `earlier` are the segment's first lanes, which are finished and have as many rows as this one will.
    pub fn push_integers(&mut self, integers: &[i64], earlier: &[LaneWriter]) {
        self.push(Block::ZEROS, integers, None, earlier);
    }

    /// Takes the bits of doubles, and overwrites them.
    pub fn push_doubles(&mut self, words: &mut [i64], earlier: &[LaneWriter]) {
        let (mut block, mut ordinary) = (Block::ZEROS, None);
        if let Some(scale) = decimal_scale(words) {
            block.form = FORM_DECIMAL + scale as u8;
            to_decimal(words, POWERS_OF_TEN[scale]);
        } else {
            block.form = FORM_ORDERED_BITS;
            let is_nan = |bits: i64| f64::from_bits(bits as u64).is_nan();
            block.has_nan = words.iter().any(|&bits| is_nan(bits));
            if block.has_nan {
                let numbers = words.iter().filter(|&&bits| !is_nan(bits)).map(|&bits| flip_order(bits));
                ordinary = numbers.clone().min().zip(numbers.max());
            }
            words.iter_mut().for_each(|word| *word = flip_order(*word));
        }
        self.push(block, words, ordinary, earlier);
    }

    /// `stated` are the bounds for the header, if they are not those of all the integers.
    fn push(&mut self, mut block: Block, integers: &[i64], stated: Option<(i64, i64)>, earlier: &[LaneWriter]) {
        let ((min, max), mut model) = (bounds(integers), Model::NONE);
        (block.base, (block.min, block.max)) = (min, stated.unwrap_or((min, max)));
        if min != max {
            let (divisor, quotients) = divide(integers, min, max);
            let earlier = EarlierBlocks { lanes: earlier, block: self.headers.blocks.len() };
            let fit = self.fitter.fit(&quotients, &earlier, self.predicts.get(earlier.block) == Some(&true));
            (block.divisor, block.offsets, model) = (divisor as i64, fit.offsets.strip, fit.model);
            block.base = block.integer(fit.least());
            self.bytes.truncate(self.headers.bytes);
            fit.write(&mut self.bytes);
            self.bytes.extend([0; PADDING_BYTES]);
        }
        self.headers.push(block, model, integers.len());
    }

    pub fn finish(mut self) -> (LaneHeader, Vec<u8>) {
        self.bytes.truncate(self.headers.bytes);
        (block_headers::write(&self.headers), self.bytes)
    }
}

/// One block of each earlier lane. They are decoded as they are needed, so no lane has to be kept unpacked.
struct EarlierBlocks<'a> {
    lanes: &'a [LaneWriter],
    block: usize,
}

impl Earlier for EarlierBlocks<'_> {
    fn lanes(&self) -> u32 {
        self.lanes.len() as u32
    }

    fn can_predict(&self, lane: u32) -> bool {
        let headers = &self.lanes[lane as usize].headers;
        let block = &headers.blocks[self.block];
        (block.bytes > 0 || block.has_model()) && headers.model(block).is_direct()
    }

    fn quotients(&self, lane: u32) -> Vec<i64> {
        let LaneWriter { headers, bytes, .. } = &self.lanes[lane as usize];
        let (block, mut out) =
            (&headers.blocks[self.block], vec![0; BLOCK_ROWS.min(headers.rows - self.block * BLOCK_ROWS)]);
        decode_quotients(
            &Packed { block, model: headers.model(block), bytes: &bytes[block.start as usize..] },
            &mut out,
        );
        out
    }
}

/// The greatest common divisor of the distances from `min`, and how often it goes into each.
///
/// Dividing is slow, so a guess is tried on all of them by multiplying with its inverse, and shrinks at each misfit.
#[multiversion(targets = "simd")]
fn divide(integers: &[i64], min: i64, max: i64) -> (u64, Vec<i64>) {
    let with = |mut divisor: u64, integer: &i64| {
        let mut other = integer.abs_diff(min);
        while other != 0 && divisor != 1 {
            (divisor, other) = (other, divisor % other);
        }
        divisor
    };
    let (mut divisor, mut quotients) = (integers.iter().take(8).fold(max.abs_diff(min), with), integers.to_vec());
    while divisor > 1 {
        let (twos, limit) = (divisor.trailing_zeros(), u64::MAX / divisor);
        // Each of Newton's steps doubles the bits that are right, from three.
        let odd = divisor >> twos;
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
        let mut greatest = 0;
        for (quotient, integer) in quotients.iter_mut().zip(integers) {
            // This is at most the limit exactly if the distance is a multiple.
            let exact = (integer.wrapping_sub(min) as u64).wrapping_mul(inverse).rotate_right(twos);
            (*quotient, greatest) = (exact as i64, greatest.max(exact));
        }
        if greatest <= limit {
            return (divisor, quotients);
        }
        let misfit = quotients.iter().position(|&quotient| quotient as u64 > limit).expect("the greatest is one");
        divisor = with(divisor, &integers[misfit]);
    }
    quotients.iter_mut().zip(integers).for_each(|(quotient, integer)| *quotient = integer.wrapping_sub(min));
    (1, quotients)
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
