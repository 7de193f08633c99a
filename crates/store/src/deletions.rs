//! A segment's deleted rows, as a two-level bitmap whose clones share whatever neither has changed.

use std::sync::Arc;

use crate::lane::BLOCK_ROWS;

const BLOCK_WORDS: usize = BLOCK_ROWS / 64;
const LEAF_BLOCKS: usize = 16;

/// One bit for each row of a block, lowest first.
pub type BlockBits = [u64; BLOCK_WORDS];

#[derive(Clone, Default)]
struct Leaf {
    counts: [u16; LEAF_BLOCKS],
    bits: [BlockBits; LEAF_BLOCKS],
}

#[derive(Clone, Default)]
pub(crate) struct Deletions {
    leaves: Arc<Vec<Option<Arc<Leaf>>>>,
    count: usize,
}

impl Deletions {
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    fn leaf(&self, block: usize) -> Option<&Leaf> {
        self.leaves.get(block / LEAF_BLOCKS)?.as_deref()
    }

    #[inline]
    pub fn count_in(&self, block: usize) -> usize {
        self.leaf(block).map_or(0, |leaf| leaf.counts[block % LEAF_BLOCKS].into())
    }

    #[inline]
    pub fn block(&self, block: usize) -> Option<&BlockBits> {
        let leaf = self.leaf(block)?;
        (leaf.counts[block % LEAF_BLOCKS] > 0).then(|| &leaf.bits[block % LEAF_BLOCKS])
    }

    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.block(row / BLOCK_ROWS).is_some_and(|bits| bits[row % BLOCK_ROWS / 64] >> (row % 64) & 1 == 1)
    }

    /// Marks the rows in `bits`, none of which may be marked yet.
    pub fn insert_block(&mut self, block: usize, bits: &BlockBits) {
        let leaves = Arc::make_mut(&mut self.leaves);
        leaves.resize(leaves.len().max(block / LEAF_BLOCKS + 1), None);
        let leaf = Arc::make_mut(leaves[block / LEAF_BLOCKS].get_or_insert_default());
        for (word, added) in leaf.bits[block % LEAF_BLOCKS].iter_mut().zip(bits) {
            assert_eq!(*word & added, 0, "a row was deleted twice");
            *word |= added;
        }
        let count: u32 = bits.iter().map(|word| word.count_ones()).sum();
        leaf.counts[block % LEAF_BLOCKS] += count as u16;
        self.count += count as usize;
    }

    /// The blocks that have deleted rows, in order.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, &BlockBits)> {
        (0..self.leaves.len() * LEAF_BLOCKS).filter_map(|block| Some((block, self.block(block)?)))
    }
}

/// The places of the set bits of `word`, rising.
pub(crate) fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(place)
    })
}

/// The offsets of the rows marked in `bits`, rising.
pub(crate) fn offsets(bits: &BlockBits) -> impl Iterator<Item = usize> {
    bits.iter().enumerate().flat_map(|(number, &word)| set_bits(word).map(move |place| number * 64 + place))
}
