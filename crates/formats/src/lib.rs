//! LAS and LAZ files as column batches, in memory that does not grow with the file.
//!
//! A [`Scan`] yields [`Window`]s of consecutive points. A window becomes documents with PDAL's dimension names, a `Loc`
//! for the `2d` index, and an `_id` that is the same whenever the same file is read. Nothing here writes files.

mod coloured;
mod crs;
mod error;
mod las;
mod scan;
pub mod table;
#[cfg(test)]
mod tests;

pub use coloured::ColouredPoint;
pub use crs::Frame;
pub use error::{Error, Problem};
pub use scan::{LOCATION_FIELD, Scan, Window, point_count};
pub use table::{TableSchema, TableWriter, csv_writer, parquet_writer};
