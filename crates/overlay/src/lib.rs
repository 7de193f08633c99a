//! The geometry of a spatial join: validity, relations, intersections, areas and distances.
//!
//! An edge is straight in its coordinates, as in RFC 7946, and the rules are those of OGC's simple features. Validity
//! and relations are exact. Only new vertices and measures are rounded. Nothing here knows of documents.

mod cells;
mod clip;
mod edge;
mod encoding;
mod measure;
mod relate;
mod shape;
mod tree;
mod validity;
mod watch;

pub use cells::Cells;
pub use clip::Clipper;
pub use encoding::Encoded;
pub use measure::Space;
pub use relate::Relation;
pub use shape::{Dimension, Shape};
pub use tree::BoxTree;
pub use validity::Flaw;
pub use watch::{Halt, Watch};
