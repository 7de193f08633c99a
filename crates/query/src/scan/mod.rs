//! Everything that reads a table. The kernels work on a block of columns at a time, and hand whatever they cannot
//! answer exactly to the general evaluator, one document at a time, so they never change what a query means.

mod ahead;
mod boxes;
mod by_shape;
mod columns;
mod compile;
mod elements;
mod floor;
mod fold;
mod group;
mod holders;
mod keys;
mod listing;
mod lookup;
mod mask;
mod matches;
mod morsels;
mod nearest;
pub mod numeric;
mod pinned;
mod predicate;
mod program;
mod reduce;
mod sample;
mod scanner;
mod sorted;
#[cfg(test)]
mod tests;
mod thin;
mod ties;
mod top;
mod typed;
mod units;
mod walk;
mod within;

use stipple_document::Result;
use stipple_host::Workers;
use stipple_store::Table;

pub use ahead::Ahead;
pub(crate) use boxes::tighten_boxes;
pub(crate) use columns::ColumnBatches;
pub(crate) use group::{distinct, group};
pub use holders::KeyHolders;
pub use matches::Matches;
pub use morsels::Morsels;
pub(crate) use nearest::Around;
pub use nearest::{Nearest, Neighbour};
pub(crate) use pinned::PinnedMorsels;
pub(crate) use sample::Sampled;
pub(crate) use sorted::Sorted;
pub(crate) use thin::Thinned;

use crate::Filter;

/// Lets a test see that its cases take a path.
#[inline(always)]
fn reached(_path: &'static str) {
    #[cfg(test)]
    tests::REACHED.with_borrow_mut(|counts| *counts.entry(_path).or_default() += 1);
}

/// How many documents match.
pub fn count(table: &Table, filter: &Filter, workers: &Workers) -> Result<u64> {
    if filter.is_all() {
        return Ok(table.documents());
    }
    let (mut planner, mut listed) = (units::Planner::new(table, filter), 0);
    if !planner.add_by_id()? {
        for (number, part) in table.parts().iter().enumerate() {
            let (access, is_whole) = (planner.access(number)?, part.live_rows() == part.segment().rows());
            match access.listing.as_ref().filter(|listing| is_whole && listing.is_exact && !listing.may_repeat) {
                Some(listing) => {
                    reached("counted listing");
                    listing.tally(table, number);
                    listed += listing.rows as u64;
                }
                None => planner.add(number, access)?,
            }
        }
        planner.add_memtable();
    }
    let counts = scanner::drive(
        table,
        filter,
        &planner.units,
        workers,
        || 0,
        |count, _, _, mask| {
            *count += mask.count() as u64;
            Ok(())
        },
    )?;
    Ok(listed + counts.iter().sum::<u64>())
}
