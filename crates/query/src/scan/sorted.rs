//! The matching documents of a table in a sort order, with no more work than their reader has asked for.
//!
//! The first come from the top kernel. A reader that wants more gets a larger search, and then a sort of all the
//! documents, which may spill. Each passes over what the ones before it gave.

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, Docs, Key, Result};
use stipple_store::{Row, Table};

use super::ahead::Ahead;
use super::floor::Floor;
use super::top::top;
use super::{Matches, reached};
use crate::pace::long_if;
use crate::spill::{Budget, Sorter};
use crate::{Batch, Filter, Pace, Sort};

/// The most rows for which it pays to pick them from the columns first.
const TOP_ROWS_MAX: usize = 1 << 18;
/// Without a limit, a search looks for at least and at most this many more.
const SEARCHED_ROWS_MIN: usize = 128;
const SEARCHED_ROWS_MAX: usize = if cfg!(test) { 1 << 10 } else { 1 << 16 };

const READ_DOCUMENTS_MAX: usize = 1024;
const READ_BYTES_MAX: usize = 1 << 20;

pub struct Sorted {
    table: Arc<Table>,
    filter: Arc<Filter>,
    budget: Budget,
    /// How many documents have been given or skipped, and how many of the first are looked for.
    passed: usize,
    sought: usize,
    /// How many rows the latest search looked for beyond those passed.
    searched: usize,
    /// Where the searches start.
    floor: Floor,
    rest: Rest,
    documents: Ahead,
}

enum Rest {
    Found { rows: std::vec::IntoIter<(Key, Row)>, is_all: bool },
    Sorting { sorter: Box<Sorter>, latest: DocBuf },
}

impl Sorted {
    /// Gives the first `sought` documents, less the first `skipped`.
    pub fn new(table: Arc<Table>, filter: Arc<Filter>, skipped: usize, sought: usize, budget: Budget) -> Sorted {
        let (rest, documents) = (Rest::Found { rows: Default::default(), is_all: false }, Ahead::default());
        Sorted { table, filter, budget, passed: skipped, sought, searched: 0, floor: Floor::default(), rest, documents }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        match &self.rest {
            Rest::Found { rows, .. } => size_of_val(rows.as_slice()) + self.documents.held_bytes(),
            Rest::Sorting { sorter, latest } => sorter.held_bytes() + latest.as_bytes().len(),
        }
    }

    /// The next document with its key. `expected` is how many the reader wants for now. The sort never changes.
    pub fn next(&mut self, sort: &Sort, expected: usize) -> Result<Option<(Key, Doc<'_>)>> {
        if self.passed >= self.sought {
            return Ok(None);
        }
        while matches!(&self.rest, Rest::Found { rows, is_all: false } if rows.len() == 0) {
            self.rest = self.search(sort, expected)?;
        }
        self.passed += 1;
        Ok(match &mut self.rest {
            Rest::Found { rows, .. } if rows.len() == 0 => None,
            Rest::Found { rows, .. } => {
                let doc = self.documents.take(&self.table, rows.as_slice().iter().map(|(_, row)| *row))?;
                rows.next().map(|(key, _)| (key, doc))
            }
            Rest::Sorting { sorter, latest } => sorter.pop()?.map(|(key, doc)| {
                *latest = doc;
                (key, latest.as_doc())
            }),
        })
    }

    fn search(&mut self, sort: &Sort, expected: usize) -> Result<Rest> {
        // One more than the reader wants shows whether that is all.
        let more = match self.searched {
            0 => expected.saturating_add(1).clamp(SEARCHED_ROWS_MIN, SEARCHED_ROWS_MAX),
            _ => SEARCHED_ROWS_MAX,
        };
        if self.searched == 0 {
            self.floor = Floor::find(&self.table, &self.filter, sort, self.passed, self.budget.workers())?;
        }
        let (passed, sought) = (self.passed - self.floor.rows, self.sought - self.floor.rows);
        let count = if sought <= TOP_ROWS_MAX { sought } else { passed.saturating_add(more) };
        if std::mem::replace(&mut self.searched, more) < SEARCHED_ROWS_MAX
            && count <= TOP_ROWS_MAX
            && let Some(mut rows) = top(&self.table, &self.filter, sort, &self.floor.key, count, &self.budget)?
        {
            let is_all = rows.len() < count;
            if !is_all && count < sought {
                // Rows under different shard keys can share an `_id`, and so a key. The next search gives them all.
                rows.truncate(rows.partition_point(|(key, _)| *key < rows[count - 1].0));
            }
            let mut rows = rows.into_iter();
            rows.by_ref().take(passed).for_each(drop);
            return Ok(Rest::Found { rows, is_all });
        }
        reached("sort of all");
        self.documents = Ahead::default();
        let (workers, mut pace) = (self.budget.workers(), Pace::default());
        let mut sorter = Box::new(Sorter::new(&self.budget, (self.sought < usize::MAX).then_some(self.sought)));
        long_if(self.table.documents() > READ_DOCUMENTS_MAX as u64, workers, || {
            let mut matches = Matches::new(self.table.clone(), self.filter.clone(), 0, usize::MAX);
            let mut read = Batch::default();
            while !read.done {
                read.done = matches.fill(read.cleared(), READ_DOCUMENTS_MAX, READ_BYTES_MAX, None, workers)?;
                for doc in Docs::trusted(&read.bytes) {
                    pace.step(doc.as_bytes().len())?;
                    sorter.add(sort.key(doc)?, doc)?;
                }
            }
            for _ in 0..self.passed {
                let Some((_, doc)) = sorter.pop()? else { break };
                pace.step(doc.as_bytes().len())?;
            }
            Ok(())
        })?;
        Ok(Rest::Sorting { sorter, latest: DocBuf::default() })
    }
}
