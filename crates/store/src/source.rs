//! The rows of a new segment, as the encoder reads them: one whole lane at a time, so that it never holds them all.

use crate::fault::Result;
use crate::interner::Interner;
use crate::schema::Schema;
use crate::shape::ColumnId;

pub(crate) trait Source {
    /// It knows where the layout's locations are, and may have shapes that no row has.
    fn schema(&self) -> &Schema;

    /// Each row's shape.
    fn shapes(&self) -> &[u16];

    fn bson_bytes(&self) -> u64;

    /// Replaces `words` with each row's word in a lane. A row that lacks the lane's column may get any word.
    fn read_lane(&self, lane: usize, words: &mut Vec<i64>) -> Result<()>;

    /// The values for which the words of a column with a dictionary stand.
    fn dictionary(&self, column: ColumnId) -> &Interner;

    /// Appends a row's document.
    fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<()>;
}

impl dyn Source + '_ {
    /// All the lanes of a column.
    pub fn read_column(&self, column: ColumnId) -> Result<Vec<Vec<i64>>> {
        let column = self.schema().columns[column];
        let read = |lane| {
            let mut words = Vec::new();
            self.read_lane(lane, &mut words).map(|()| words)
        };
        (column.first_lane..).take(column.encoding.lanes()).map(read).collect()
    }
}

/// How many rows have each of a schema's shapes.
pub(crate) fn rows_by_shape(schema: &Schema, shapes: &[u16]) -> Vec<usize> {
    let mut counts = vec![0; schema.shapes.len()];
    shapes.chunk_by(|left, right| left == right).for_each(|run| counts[usize::from(run[0])] += run.len());
    counts
}
