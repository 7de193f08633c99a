//! A set of rows within one block.

use std::ops::{BitAnd, BitOr, Range, Sub};

use stipple_store::{BLOCK_ROWS, Part, RUN_ROWS};

const WORDS: usize = BLOCK_ROWS / 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mask([u64; WORDS]);

impl Mask {
    pub const NONE: Mask = Mask([0; WORDS]);

    /// The rows of the block that are not deleted.
    #[inline]
    pub fn live(part: &Part, block: usize) -> Mask {
        let rows = part.segment().block_rows(block).len();
        let present = Mask(std::array::from_fn(|word| match rows.saturating_sub(word * 64) {
            64.. => u64::MAX,
            left => (1 << left) - 1,
        }));
        part.deleted(block).map_or(present, |deleted| present - Mask(*deleted))
    }

    /// The slots of a page of the memtable.
    #[inline]
    pub fn of_slots(bits: u64) -> Mask {
        let mut mask = Mask::NONE;
        mask.0[0] = bits;
        mask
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

    /// The shortest range that starts at a multiple of 64 and holds every row.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        match (self.first(), self.0.iter().rposition(|&word| word != 0)) {
            (Some(first), Some(last)) => first / 64 * 64..last * 64 + 64 - self.0[last].leading_zeros() as usize,
            _ => 0..0,
        }
    }

    #[inline]
    pub fn insert(&mut self, offset: usize) {
        self.0[offset / 64] |= 1 << (offset % 64);
    }

    #[inline]
    pub fn remove(&mut self, offset: usize) {
        self.0[offset / 64] &= !(1 << (offset % 64));
    }

    /// The rows as bits, for each run that has any. A run is the rows that share one fine box.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = (usize, u32)> {
        (0..BLOCK_ROWS / RUN_ROWS).map(|run| (run, self.run(run))).filter(|(_, bits)| *bits != 0)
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

const _: () = assert!(RUN_ROWS == u32::BITS as usize);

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
