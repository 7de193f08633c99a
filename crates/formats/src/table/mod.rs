//! Documents of any mix of shapes as the rows of one flat table, and that table as CSV or Parquet.
//!
//! A [`TableSchema`] gives every value of the batches that it has seen a column. A writer takes the schema as it
//! stands, and refuses a batch that it has no room for, so no field is ever left out silently.

mod cell;
mod csv;
mod parquet;
mod schema;
#[cfg(test)]
mod tests;

use std::io;

use stipple_document::columns::Columns;

pub(crate) use self::cell::write_value;
pub use self::cell::{Cell, held_bytes, write_cell};
pub use self::csv::csv_writer;
pub(crate) use self::csv::{disarm, rearmed};
pub use self::parquet::parquet_writer;
pub use self::schema::TableSchema;
pub(crate) use self::schema::{COLUMNS_MAX, refusal, too_many_columns};

/// Writes batches in memory that does not grow with their number.
pub trait TableWriter: Send {
    /// Fields that the batch lacks are left empty. Fails if it has one that the writer's schema has no column for.
    fn write(&mut self, batch: &Columns) -> io::Result<()>;

    /// Completes the file, and flushes it.
    fn finish(self: Box<Self>) -> io::Result<()>;
}
