//! Relaxed Extended JSON, straight to and from BSON's bytes with no tree between. Only the rarer types take the way
//! through the `bson` crate's values.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub use stipple_formats::json::Dialect;

pub use self::read::{read, read_loosely};
pub use self::write::Style;
