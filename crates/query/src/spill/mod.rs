//! Work that may not fit in memory. A stage counts what it holds against a [`Budget`], and past that writes it out as
//! a sorted run. The runs are merged when the results are read. Shards and the router use the same code.
//!
//! The files have no names, so neither a failed query nor a crash can leave one behind.

mod budget;
mod file;
mod grouper;
mod piles;
mod runs;
mod sorter;
mod spool;

pub use budget::{Budget, Claim};
pub(crate) use grouper::Grouper;
pub(crate) use piles::{Pile, Piles};
pub use sorter::Sorter;
pub use spool::{Spool, SpoolWriter};
