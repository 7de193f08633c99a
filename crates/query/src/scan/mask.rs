//! A set of rows within one block.

use std::ops::{BitAnd, BitOr, Range, Sub};

use multiversion::multiversion;
use stipple_store::{BLOCK_ROWS, BLOCK_RUNS, Part, RUN_ROWS};

const WORDS: usize = BLOCK_ROWS / 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mask([u64; WORDS]);

impl Mask {
    pub const NONE: Mask = Mask([0; WORDS]);

    /// The rows of the block that are not deleted.
    #[inline]
    pub fn live(part: &Part, block: usize) -> Mask {
        let rows = part.segment().block_rows(block).len();
        let word_of_short_block = |word: usize| match rows.saturating_sub(word * 64) {
            64.. => u64::MAX,
            left => (1 << left) - 1,
        };
        let present =
            Mask(if rows == BLOCK_ROWS { [u64::MAX; WORDS] } else { std::array::from_fn(word_of_short_block) });
        part.deleted(block).map_or(present, |deleted| present - Mask(*deleted))
    }

    /// The slots of a page of the memtable.
    #[inline]
    pub fn of_slots(bits: u64) -> Mask {
        let mut mask = Mask::NONE;
        mask.0[0] = bits;
        mask
    }

    #[inline]
    pub fn only(offset: usize) -> Mask {
        let mut mask = Mask::NONE;
        mask.insert(offset);
        mask
    }

    #[inline]
    pub fn of_range(offsets: Range<usize>) -> Mask {
        let below = |end: usize, word: usize| ((1u128 << end.saturating_sub(word * 64).min(64)) - 1) as u64;
        Mask(std::array::from_fn(|word| below(offsets.end, word) & !below(offsets.start, word)))
    }

    #[inline]
    pub fn of_run(run: usize, bits: u32) -> Mask {
        let mut mask = Mask::NONE;
        mask.insert_run(run, bits);
        mask
    }

    /// [`Mask::test`] for a range, both ends included.
    #[inline]
    pub fn between<T: PartialOrd + Copy>(start: usize, values: &[T], min: T, max: T) -> Mask {
        between(start, values, min, max)
    }

    /// Tests `values`, which belong to the rows from `start`, a multiple of 64. Branch-free, so that it vectorises.
    #[inline(always)]
    pub fn test<T: Copy>(start: usize, values: &[T], test: impl Fn(T) -> bool) -> Mask {
        let bits =
            |values: &[T]| values.iter().enumerate().fold(0, |bits, (at, &value)| bits | u64::from(test(value)) << at);
        let mut mask = Mask::NONE;
        let (whole, rest) = values.as_chunks::<64>();
        let words = &mut mask.0[start / 64..];
        for (word, values) in words.iter_mut().zip(whole) {
            *word = bits(values);
        }
        if !rest.is_empty() {
            words[whole.len()] = bits(rest);
        }
        mask
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn first(&self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(word * 64 + self.0[word].trailing_zeros() as usize)
    }

    #[inline]
    pub fn last(&self) -> Option<usize> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some(word * 64 + self.0[word].ilog2() as usize)
    }

    #[inline]
    pub fn contains(&self, offset: usize) -> bool {
        self.0[offset / 64] >> (offset % 64) & 1 == 1
    }

    /// The shortest range that starts at a multiple of 64 and holds every row.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.first().zip(self.last()).map_or(0..0, |(first, last)| first / 64 * 64..last + 1)
    }

    #[inline]
    pub fn insert(&mut self, offset: usize) {
        self.0[offset / 64] |= 1 << (offset % 64);
    }

    #[inline]
    pub fn remove(&mut self, offset: usize) {
        self.0[offset / 64] &= !(1 << (offset % 64));
    }

    /// Removes the first `count` rows, or all if there are fewer, and says how many.
    pub fn remove_first(&mut self, count: usize) -> usize {
        let mut left = count;
        for word in self.0.iter_mut().filter(|word| **word != 0) {
            if word.count_ones() as usize > left {
                (0..left).for_each(|_| *word &= *word - 1);
                return count;
            }
            left -= std::mem::take(word).count_ones() as usize;
        }
        count - left
    }

    /// A bit for each run that has any rows.
    #[inline]
    pub fn occupied_runs(&self) -> u32 {
        (0..BLOCK_RUNS).fold(0, |bits, run| bits | u32::from(self.run(run) != 0) << run)
    }

    /// The rows as bits, for each run that has any. A run is the rows that share one fine box.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = (usize, u32)> {
        (0..BLOCK_RUNS).map(|run| (run, self.run(run))).filter(|(_, bits)| *bits != 0)
    }

    #[inline]
    pub fn run(&self, run: usize) -> u32 {
        (self.0[run * RUN_ROWS / 64] >> (run * RUN_ROWS % 64)) as u32
    }

    #[inline]
    pub fn insert_run(&mut self, run: usize, bits: u32) {
        self.0[run * RUN_ROWS / 64] |= u64::from(bits) << (run * RUN_ROWS % 64);
    }

    /// Visits the rows in rising order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (word, &bits) in self.0.iter().enumerate() {
            if bits == u64::MAX {
                (0..64).for_each(|bit| visit(word * 64 + bit));
            } else {
                ones(bits).for_each(|bit| visit(word * 64 + bit));
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(word, &bits)| ones(bits).map(move |bit| word * 64 + bit))
    }

    /// The rows as the store takes them.
    pub fn selection<'a>(&self, offsets: &'a mut [u16; BLOCK_ROWS]) -> &'a [u16] {
        let mut count = 0;
        self.for_each(|offset| {
            offsets[count] = offset as u16;
            count += 1;
        });
        &offsets[..count]
    }
}

const _: () = assert!(RUN_ROWS == u32::BITS as usize && BLOCK_RUNS == u32::BITS as usize);

#[multiversion(targets = "simd")]
fn between<T: PartialOrd + Copy>(start: usize, values: &[T], min: T, max: T) -> Mask {
    Mask::test(start, values, |value| (min <= value) & (value <= max))
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(super) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (bits != 0).then(|| {
            let bit = bits.trailing_zeros() as usize;
            bits &= bits - 1;
            bit
        })
    })
}

macro_rules! set_operations {
    ($($operation:ident $method:ident |$left:ident, $right:ident| $word:expr;)+) => {$(
        impl $operation for Mask {
            type Output = Mask;

            #[inline]
            fn $method(self, other: Mask) -> Mask {
                let combine = |$left: u64, $right: u64| $word;
                Mask(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
            }
        }
    )+};
}

set_operations! {
    BitAnd bitand |left, right| left & right;
    BitOr bitor |left, right| left | right;
    Sub sub |left, right| left & !right;
}
