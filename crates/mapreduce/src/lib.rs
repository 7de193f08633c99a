//! The `mapReduce` command: JavaScript in a sandbox, and a shortcut to the column kernels for
//! functions that are plain arithmetic. It knows nothing of the network.
//!
//! Router and shards parse the same command into a [`Job`]. Each shard turns its table into a
//! *partial*, which is `{_id, value}` documents laid end to end, and the router merges the partials.

mod gather;
mod groups;
mod interpret;
mod job;
mod lower;
mod output;
mod run;
mod sandbox;
mod script;
#[cfg(test)]
mod tests;

pub use job::Job;
pub use output::{Mode, Output};
pub use run::Merger;
