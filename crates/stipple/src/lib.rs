//! The commands of the `stipple` binary, and the assembly of roles into a node, which a simulation can run too.

pub mod arguments;
mod backup;
mod certificates;
mod cluster;
mod demo;
mod examples;
mod export;
mod files;
mod folder;
mod info;
mod introspection;
mod load;
pub mod logging;
pub mod node;
mod output;
mod process;
mod query;
mod recent_log;
#[doc(hidden)]
pub mod scratch;
mod selection;
mod signals;
mod sources;
mod staged;
pub mod supervisor;
mod sync;
mod target;
pub mod topology;
mod trash;
