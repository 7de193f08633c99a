//! Point-cloud files as columns, and files of [`places`] as documents, in memory that does not grow with the file.
//!
//! A [`Scan`] that is placed in a collection's [`Frame`] yields [`Window`]s of consecutive points. A window becomes
//! documents with PDAL's dimension names, a `Loc` for the `2d` index, and an `_id` that is the same whenever the same
//! file is read in the same way.

mod bounds;
mod cells;
mod coloured;
mod crs;
mod error;
mod frame;
mod input;
pub mod json;
pub mod las;
mod lines;
mod names;
mod notation;
mod order;
mod parts;
pub mod places;
mod ply;
mod reader;
mod rows;
mod scan;
pub mod table;
#[cfg(test)]
mod tests;
mod text;
mod window;
pub mod write;

pub use bounds::Bounds;
pub use coloured::ColouredPoint;
pub use crs::{Conversion, Crs};
pub use error::{Error, Problem};
pub use frame::Frame;
pub use parts::{Extent, Parts};
pub use rows::join_by_shape;
pub use scan::{Options, Scan};
pub use table::{TableSchema, TableWriter, csv_writer, parquet_writer};
pub use window::{LOCATION_FIELD, Placed, Window, Windows};
