//! Things that wait their turn by distance.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

pub(super) struct Queue<T>(BinaryHeap<Queued<T>>);

/// Ordered by distance alone, the least first. Distances are never negative, so their bits sort as they do.
struct Queued<T>(u64, T);

impl<T> Queue<T> {
    pub fn new() -> Queue<T> {
        Queue(BinaryHeap::with_capacity(48))
    }

    #[inline]
    pub fn push(&mut self, distance: f64, item: T) {
        self.0.push(Queued(distance.to_bits(), item));
    }

    /// The nearest, unless it is beyond the bound. Bounds only shrink, so everything is then dropped.
    #[inline]
    pub fn pop_within(&mut self, bound: f64) -> Option<(f64, T)> {
        if self.0.peek().is_some_and(|first| f64::from_bits(first.0) > bound) {
            self.0.clear();
        }
        self.0.pop().map(|Queued(bits, item)| (f64::from_bits(bits), item))
    }

    /// Whether nothing that waits is nearer than this.
    #[inline]
    pub fn is_after(&self, distance: f64) -> bool {
        self.0.peek().is_none_or(|first| first.0 >= distance.to_bits())
    }

    pub fn retain(&mut self, keeps: impl Fn(&T) -> bool) {
        self.0.retain(|queued| keeps(&queued.1));
    }
}

impl<T> Ord for Queued<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl<T> PartialOrd for Queued<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Queued<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Queued<T> {}
