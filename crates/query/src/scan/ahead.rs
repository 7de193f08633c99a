//! Documents that are wanted one at a time in an order of their own, built ahead in the order of their rows.

use std::ops::Range;

use smallvec::SmallVec;
use stipple_document::{Doc, Docs, Result};
use stipple_store::{Keeps, Narrowed, Row, Table};

use super::reached;

/// Fewer rows than this are built one by one.
const ROWS_MIN: usize = 12;
const ROWS_MAX: usize = 1024;
/// Going by the table's mean. Documents that prove many times larger are built one by one from then on.
const EXPECTED_BYTES_MAX: usize = 256 << 10;
const BYTES_MAX: usize = 16 * EXPECTED_BYTES_MAX;

#[derive(Default)]
pub struct Ahead {
    bytes: Vec<u8>,
    /// Where the documents that have not been taken lie, the next one last.
    spans: Vec<Range<usize>>,
    has_met_large: bool,
    /// How many of the next rows have been prefetched.
    prefetched: usize,
}

impl Ahead {
    pub fn held_bytes(&self) -> usize {
        self.bytes.capacity() + size_of_val(&self.spans[..])
    }

    /// The document of the first row. The next calls must ask for the others, in order, before they ask for any more.
    #[inline]
    pub fn take(&mut self, table: &Table, rows: impl ExactSizeIterator<Item = Row> + Clone) -> Result<Doc<'_>> {
        self.take_kept(table, rows, None)
    }

    /// The same, but it may leave out the fields that `keeps` refuses.
    #[inline]
    pub(crate) fn take_kept(
        &mut self,
        table: &Table,
        mut rows: impl ExactSizeIterator<Item = Row> + Clone,
        keeps: Option<Keeps>,
    ) -> Result<Doc<'_>> {
        if self.spans.is_empty() && (rows.len() >= ROWS_MIN || keeps.is_some()) && !self.has_met_large {
            let mean_bytes = (table.bson_bytes() / table.documents()) as usize;
            self.build(table, rows.clone().take(ROWS_MAX.min(EXPECTED_BYTES_MAX / mean_bytes)), keeps)?;
        }
        if let Some(span) = self.spans.pop() {
            return Ok(Doc::trusted(&self.bytes[span]));
        }
        if self.prefetched == 0 && (2..ROWS_MIN).contains(&rows.len()) {
            table.prefetch(rows.clone())?;
            self.prefetched = rows.len();
        }
        self.prefetched = self.prefetched.saturating_sub(1);
        self.bytes.clear();
        self.bytes.reserve(256);
        table.write_document(rows.next().expect("a row is wanted"), &mut self.bytes)?;
        Ok(Doc::trusted(&self.bytes))
    }

    fn build(&mut self, table: &Table, rows: impl ExactSizeIterator<Item = Row>, keeps: Option<Keeps>) -> Result<()> {
        reached("built ahead");
        // Each is a part, a row and a place in `spans`, packed so that they sort quickly.
        let (mut wanted, count) = (Vec::<u64>::with_capacity(rows.len()), rows.len());
        self.bytes.clear();
        self.spans.resize(count, 0..0);
        for (row, place) in rows.zip((0..count).rev()) {
            if let Row::Segment { part, row } = row {
                wanted.push((part as u64) << 40 | (row as u64) << 16 | place as u64);
            } else if self.bytes.len() <= BYTES_MAX {
                let start = self.bytes.len();
                table.write_document(row, &mut self.bytes)?;
                self.spans[place] = start..self.bytes.len();
            }
        }
        wanted.sort_unstable();
        for alike in wanted.chunk_by(|left, right| left >> 40 == right >> 40) {
            if self.bytes.len() > BYTES_MAX {
                break;
            }
            let rows: SmallVec<[u32; 32]> = alike.iter().map(|packed| (packed >> 16) as u32 & 0xFF_FFFF).collect();
            let mut start = self.bytes.len();
            let segment = table.parts()[(alike[0] >> 40) as usize].segment();
            match keeps {
                Some(keeps) => Narrowed::new(segment, keeps).write_rows(&rows, &mut self.bytes)?,
                None => segment.write_rows(&rows, &mut self.bytes)?,
            }
            for (&packed, doc) in alike.iter().zip(Docs::trusted(&self.bytes[start..])) {
                let end = start + doc.as_bytes().len();
                self.spans[usize::from(packed as u16)] = std::mem::replace(&mut start, end)..end;
            }
        }
        if self.bytes.len() > BYTES_MAX {
            *self = Ahead { has_met_large: true, ..Ahead::default() };
        }
        Ok(())
    }
}
