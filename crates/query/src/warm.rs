//! Reading memory ahead of its use. In a table that is larger than the processor's cache, most of the time goes in
//! waiting for one read after another. A tight loop over the next batch of places lets the waits overlap.

/// How many items are warmed at a time.
pub(crate) const BATCH_ITEMS: usize = 64;

/// Computes the numbers and drops them. Each should take a read or two, and no unpredictable branch.
#[inline]
pub(crate) fn warm(reads: impl Iterator<Item = usize>) {
    std::hint::black_box(reads.fold(0, std::ops::BitXor::bitxor));
}
