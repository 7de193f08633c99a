//! The commands of the `stipple` binary, and the assembly of roles into a node, which a simulation can run too.

pub mod arguments;
pub mod backup;
mod certificates;
pub mod cluster;
pub mod demo;
mod examples;
pub mod export;
pub mod files;
mod folder;
pub mod info;
mod introspection;
pub mod load;
pub mod logging;
pub mod node;
pub mod process;
pub mod query;
mod recent_log;
#[doc(hidden)]
pub mod scratch;
pub mod selection;
pub mod sources;
mod staged;
pub mod supervisor;
pub mod sync;
pub mod target;
pub mod topology;
pub mod trash;
