//! Nearest-neighbour search: best first over the boxes of every segment, with documents built for the winners alone.
//!
//! A search finds the next so many neighbours and keeps no state but a distance, so a cursor with no limit runs ever
//! larger searches, each starting where the last one ended.

mod around;
mod by_fields;
mod hits;
mod kernels;
mod queue;
mod rows;
mod search;

use std::sync::Arc;

use stipple_document::{Doc, Result};
use stipple_host::Workers;
use stipple_store::Table;

use super::ahead::Ahead;
use crate::{Filter, Near};
pub use around::Around;
use hits::{Hit, Hits};

const FIRST_SEARCH_COUNT: usize = 128;
const SEARCH_COUNT_MAX: usize = 1 << 17;

pub struct Neighbour<'a> {
    pub distance: f64,
    pub doc: Doc<'a>,
}

pub struct Nearest {
    table: Arc<Table>,
    near: Near,
    filter: Arc<Filter>,
    /// How many more neighbours are passed over, and how many more are looked for, those included.
    skipped: usize,
    sought: usize,
    search_count: usize,
    found: std::vec::IntoIter<Hit>,
    /// Whether the last search found all that there is.
    exhausted: bool,
    documents: Ahead,
}

impl Nearest {
    /// Gives the first `sought` neighbours, less the first `skipped`. `near` names a path that has a geo index.
    pub fn new(table: Arc<Table>, near: Near, filter: Arc<Filter>, skipped: usize, sought: usize) -> Nearest {
        let search_count = if sought == usize::MAX { skipped.saturating_add(FIRST_SEARCH_COUNT) } else { sought };
        let (found, documents) = Default::default();
        Nearest { table, near, filter, skipped, sought, search_count, found, exhausted: false, documents }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        size_of_val(self.found.as_slice()) + self.documents.held_bytes()
    }

    /// The next document by distance, and then by `_id`.
    pub fn next(&mut self, workers: &Workers) -> Result<Option<Neighbour<'_>>> {
        while self.sought > 0 {
            if self.found.len() == 0 && !self.exhausted {
                self.search(workers)?;
            }
            let upcoming = &self.found.as_slice()[..self.found.len().min(self.sought)];
            let Some(&Hit { distance, .. }) = upcoming.first() else { break };
            self.sought -= 1;
            if self.skipped == 0 {
                let doc = self.documents.take(&self.table, upcoming.iter().map(|hit| hit.row))?;
                self.found.next();
                return Ok(Some(Neighbour { distance, doc }));
            }
            self.found.next();
            self.skipped -= 1;
        }
        Ok(None)
    }

    fn search(&mut self, workers: &Workers) -> Result<()> {
        let count = self.search_count.min(self.sought).min(SEARCH_COUNT_MAX);
        let hits = Hits::new(&self.table, &self.near, count, count == self.sought);
        let path = self.near.path.as_ref().expect("the search has chosen its index");
        let hits = search::run(&self.table, path, &self.filter, hits, workers)?;
        // A search gives all the documents at its last distance, so the next can start beyond it.
        self.near.distance_min = hits.last().map_or(f64::INFINITY, |hit| hit.distance).next_up();
        self.exhausted = hits.len() < count || hits.last().is_some_and(|hit| hit.distance == f64::INFINITY);
        (self.found, self.search_count) = (hits.into_iter(), count * 4);
        Ok(())
    }
}
