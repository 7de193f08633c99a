//! Stipple's config server: the catalog of members, databases, collections and chunks, and the leader that changes it.
//!
//! The catalog is the one source of truth, replicated by Raft. Every change that involves shards takes three steps:
//! the leader commits the work to the catalog, makes idempotent calls to the shards, and commits that it is finished.
//! Whoever next touches the collection first finishes any work that it finds, so a crash between steps loses nothing.
//!
//! The catalog also lists where every replica belongs. Nodes report what they hold, and follow that list.
//!
//! Routers use only [`Routes`]. Nothing here knows of segments or of the wire protocol.

mod accounts;
mod balancer;
mod catalog;
mod chunk_map;
mod chunks;
mod collections;
mod error;
mod files;
mod format;
mod indexes;
mod leader;
mod machine;
mod membership;
mod migration;
mod namespace;
pub mod options;
mod owners;
mod placement;
mod policy;
mod presplit;
mod reconciler;
mod rename;
mod routes;
pub mod series;
mod server;
mod shards;
mod shown;
mod status;
#[cfg(test)]
mod tests;
mod trash;
mod view;
mod watches;
mod work;
mod zones;

pub use namespace::TRASH;
pub use owners::{Owners, ShardId, Span};
pub use placement::labels;
pub use routes::Routes;
pub use server::ConfigServer;
pub use view::View;
