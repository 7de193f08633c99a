//! Everything that reads a table. The kernels work on a block of columns at a time, and hand whatever they cannot
//! answer exactly to the general evaluator, one document at a time, so they never change what a query means.

mod by_shape;
mod fold;
mod group;
mod mask;
mod matches;
mod morsels;
mod nearest;
pub mod numeric;
mod predicate;
mod program;
mod reduce;
mod scanner;
#[cfg(test)]
mod tests;
mod top;
mod typed;
mod units;

use stipple_document::Result;
use stipple_host::Workers;
use stipple_store::Table;

pub use group::group;
pub use matches::Matches;
pub use morsels::Morsels;
pub use nearest::{Nearest, Neighbour};
pub use top::top;

use crate::Filter;

/// How many documents match.
pub fn count(table: &Table, filter: &Filter, workers: &Workers) -> Result<u64> {
    if filter.is_all() {
        return Ok(table.documents());
    }
    let units = units::plan(table, filter)?;
    let counts = scanner::drive(
        table,
        filter,
        &units,
        workers,
        || 0,
        |count, _, _, mask| {
            *count += mask.count() as u64;
            Ok(())
        },
    )?;
    Ok(counts.iter().sum())
}
