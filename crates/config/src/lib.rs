//! Stipple's config server: the catalog of members, databases, collections and chunks, and the leader that changes it.
//!
//! The catalog is the one source of truth, replicated by Raft. Every change that involves shards takes three steps:
//! the leader commits the work to the catalog, makes idempotent calls to the shards, and commits that it is finished.
//! Whoever next touches the collection first finishes any work that it finds, so a crash between steps loses nothing.
//!
//! Routers use only [`Routes`]. Nothing here knows of segments or of the wire protocol.

mod balancer;
mod catalog;
mod chunk_map;
mod chunks;
mod collections;
mod error;
mod format;
mod indexes;
mod leader;
mod machine;
mod migration;
mod namespace;
mod policy;
mod routes;
mod server;
mod shards;
#[cfg(test)]
mod tests;
mod work;

pub use chunk_map::{ChunkMap, ShardId, Span};
pub use routes::Routes;
pub use server::ConfigServer;
