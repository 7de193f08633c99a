//! MongoDB's query language: filters, updates, projections, sorts, expressions and pipelines.
//!
//! A general evaluator over BSON defines what everything means. [`scan`] reads tables column by column and must agree
//! with it. A [`Query`] runs in two halves, a [`ShardCursor`] on each shard and one [`Merger`] on the router. Nothing
//! here knows of the network.

mod coordinates;
mod decimal;
pub mod expr;
mod field_path;
pub mod filter;
mod group;
mod hint;
mod indexed;
mod near;
mod pace;
mod pack;
mod past;
mod path_tree;
mod pattern;
mod pipeline;
mod projection;
pub mod scan;
mod sort;
pub mod spill;
mod update;
mod value_list;
mod value_set;
mod warm;

pub use expr::{Expr, Random, Scope};
pub use filter::Filter;
pub use filter::ranges::IsUndivided;
pub(crate) use group::{GroupSpec, Groups};
pub use hint::{Hint, Hinted};
pub use near::Near;
pub use pace::{Pace, long, poll, refused};
pub use past::Past;
pub use pattern::Pattern;
pub(crate) use pipeline::Nearby;
pub use pipeline::{
    Batch, CollectionName, Context, Feed, Flow, Joining, Merger, Merging, Opened, Output, Progress, Query, Reach,
    Reader, Rewrite, ShardCursor, VIEWS_MAX, WhenMatched, WhenNotMatched, allows_disk,
};
pub use projection::Projection;
pub use sort::Sort;
pub use spill::Spool;
pub use update::{Now, Update, is_empty_timestamp, put_with_id_first};
pub use value_list::{ValueList, Values};
pub use value_set::ValueSet;

use std::time::Duration;

use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Result, Value, bail};

/// Called while a value grows, so that a small request cannot build a huge one.
fn check_built_bytes(built_bytes: usize) -> Result<()> {
    if built_bytes > DOCUMENT_BYTES_MAX {
        bail!(BSONObjectTooLarge, "the result is larger than the limit of {DOCUMENT_BYTES_MAX} bytes");
    }
    Ok(())
}

/// How long a cursor may lie unused, on the router and on shards.
pub const CURSOR_IDLE_MAX: Duration = Duration::from_secs(600);

/// The same for the cursor of this command. `noCursorTimeout` cannot lift it, or a lost router would pin files forever.
pub fn cursor_idle_max(command: Doc) -> Duration {
    let is_patient = command.get("noCursorTimeout").is_some_and(Value::is_truthy);
    if is_patient { Duration::from_secs(6 * 3600) } else { CURSOR_IDLE_MAX }
}
