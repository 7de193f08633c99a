//! How long loops stay stoppable. Work is counted and never timed, so a short query makes no poll and a run replays.

use stipple_document::{Code, Error, Result};
use stipple_host::{QUERIES_WAITING_MAX, Refusal, Workers};

/// Fails if the current interrupt is raised. It may first let other queries have their turn.
#[inline]
pub fn poll() -> Result<()> {
    if Workers::should_stop() { Err(refused(Refusal::Interrupted)) } else { Ok(()) }
}

/// Runs work that takes turns with the node's other long queries.
pub fn long<T>(workers: &Workers, work: impl FnOnce() -> Result<T>) -> Result<T> {
    workers.query(work).map_err(refused)?
}

/// Taking a turn costs more than a small piece of work.
#[inline]
pub(crate) fn long_if<T>(is_long: bool, workers: &Workers, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if is_long { long(workers, work) } else { work() }
}

#[cold]
pub fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Interrupted => Error::new(Code::Interrupted, "the operation was interrupted"),
        Refusal::Overloaded => Error::new(
            Code::ExceededTimeLimit,
            format!("the node is overloaded: {QUERIES_WAITING_MAX} long queries are already waiting; try again later"),
        ),
    }
}

/// Polls after every 128 small items, or 256 KiB of large ones.
#[derive(Clone, Default)]
pub struct Pace(usize);

impl Pace {
    const ITEM_WEIGHT: usize = 2 << 10;
    const WEIGHT_MAX: usize = 256 << 10;

    #[inline]
    pub fn step(&mut self, bytes: usize) -> Result<()> {
        self.0 += Pace::ITEM_WEIGHT + bytes;
        if self.0 < Pace::WEIGHT_MAX {
            return Ok(());
        }
        self.0 = 0;
        poll()
    }
}

/// An unstable sort that polls. It splits at medians until the pieces are quick to sort.
pub(crate) fn sort_by<T>(items: &mut [T], compare: &impl Fn(&T, &T) -> std::cmp::Ordering) -> Result<()> {
    const PIECE_ITEMS_MAX: usize = 1 << 15;
    if items.len() <= PIECE_ITEMS_MAX {
        items.sort_unstable_by(compare);
        return Ok(());
    }
    poll()?;
    let (lower, _, upper) = items.select_nth_unstable_by(items.len() / 2, compare);
    sort_by(lower, compare)?;
    sort_by(upper, compare)
}
