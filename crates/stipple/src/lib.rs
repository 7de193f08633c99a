//! The commands of the `stipple` binary, and the assembly of roles into a node, which a simulation can run too.

pub mod backup;
pub mod cluster;
pub mod demo;
mod folder;
pub mod load;
pub mod node;
pub mod process;
#[doc(hidden)]
pub mod scratch;
pub mod supervisor;
pub mod topology;
