//! The neighbours of each point of a `$nearest` in turn. The searches for many points run together, a wave at a time.

use std::sync::Arc;

use stipple_document::{Doc, Result};
use stipple_host::Workers;
use stipple_store::{Keeps, Row, Table};

use super::SEARCH_COUNT_MAX;
use super::by_fields::{Learnt, Request, Searcher};
use crate::scan::ahead::Ahead;
use crate::scan::scanner::{Scanner, short_then_long};
use crate::{Filter, Nearby};

/// A wave ends once it has this many neighbours. A point's first search by radius alone looks for no more.
const WAVE_NEIGHBOURS: usize = if cfg!(test) { 1 << 8 } else { 1 << 12 };

#[derive(Clone, Copy)]
pub struct Found {
    /// Its place among the points.
    pub point: u32,
    pub distance: f64,
    row: Row,
}

/// How far the neighbours of one point have been found.
struct Progress {
    point: usize,
    found: usize,
    distance_min: f64,
}

pub struct Around {
    table: Arc<Table>,
    nearby: Arc<Nearby>,
    filter: Arc<Filter>,
    /// How many more neighbours are passed over, and how many more are looked for, those included.
    skipped: usize,
    sought: usize,
    progress: Progress,
    learnt: Learnt,
    found: std::vec::IntoIter<Found>,
    documents: Ahead,
}

impl Around {
    /// Gives the first `sought` neighbours of all the points together, less the first `skipped`.
    pub fn new(table: Arc<Table>, nearby: Arc<Nearby>, filter: Arc<Filter>, skipped: usize, sought: usize) -> Around {
        let (progress, (learnt, found, documents)) = (Progress::at(0), Default::default());
        Around { table, nearby, filter, skipped, sought, progress, learnt, found, documents }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        size_of_val(self.found.as_slice()) + self.learnt.held_bytes() + self.documents.held_bytes()
    }

    /// The next document by point, then by distance, and then by `_id`. It may lack the fields that `keeps` refuses.
    pub fn next(&mut self, keeps: Option<Keeps>, workers: &Workers) -> Result<Option<(Found, Doc<'_>)>> {
        while self.found.len() == 0 {
            if self.sought == 0 || self.progress.point == self.nearby.points.len() {
                return Ok(None);
            }
            self.wave(workers)?;
        }
        let doc = self.documents.take_kept(&self.table, self.found.as_slice().iter().map(|found| found.row), keeps)?;
        Ok(self.found.next().map(|found| (found, doc)))
    }

    fn wave(&mut self, workers: &Workers) -> Result<()> {
        let Around { table, nearby, filter, skipped, sought, progress, learnt, .. } = self;
        let mut searcher = Searcher::new(Scanner::new(table, filter), filter, &nearby.fields, learnt);
        let (mut found, count_max) = (Vec::new(), nearby.count.unwrap_or(usize::MAX));
        short_then_long(workers, |long| {
            while *sought > 0 && progress.point < nearby.points.len() && found.len() < WAVE_NEIGHBOURS {
                if !long && searcher.scanner.effort.is_long() {
                    return Ok(false);
                }
                let wanted = (count_max - progress.found).min(*sought);
                let count = wanted.min((progress.found * 4).clamp(WAVE_NEIGHBOURS, SEARCH_COUNT_MAX));
                let (center, distances) = (nearby.points[progress.point], [progress.distance_min, nearby.radius]);
                let hits = searcher.run(Request { center, distances, count, is_last: count == wanted }, workers)?;
                let (point, taken) = (progress.point as u32, &hits[..hits.len().min(wanted)]);
                let passed = taken.len().min(*skipped);
                found.extend(taken[passed..].iter().map(|hit| Found { point, distance: hit.distance, row: hit.row }));
                (*skipped, *sought) = (*skipped - passed, *sought - taken.len());
                match hits.last().filter(|_| (count..wanted).contains(&hits.len())) {
                    // A search gives all the documents at its last distance, so the next can start beyond it.
                    Some(last) => {
                        (progress.found, progress.distance_min) = (progress.found + hits.len(), last.distance.next_up())
                    }
                    None => *progress = Progress::at(progress.point + 1),
                }
            }
            Ok(true)
        })?;
        self.found = found.into_iter();
        Ok(())
    }
}

impl Progress {
    fn at(point: usize) -> Progress {
        Progress { point, found: 0, distance_min: 0.0 }
    }
}
