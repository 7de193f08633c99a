//! A random sample of the matching documents. With no filter, its cost follows its size.
//!
//! It is as if each document drew a rank from 0 to 1 and they came in order of rank, so shards merge like any sorted
//! streams and every document has the same chance. Only the least ranks are drawn, one after another.

use std::sync::Arc;

use hashbrown::HashMap;
use stipple_document::{Doc, Result};
use stipple_host::Workers;
use stipple_store::{Keeps, Row, Table};

use super::ahead::Ahead;
use super::mask::Mask;
use super::scanner::drive;
use super::units::{Place, Unit, plan};
use crate::pace::long_if;
use crate::pipeline::BRIEF_STEPS_MAX;
use crate::{Filter, Pace};

pub struct Sampled {
    table: Arc<Table>,
    found: std::vec::IntoIter<(f64, Row)>,
    documents: Ahead,
}

/// Rows that can be drawn by number.
enum Pool {
    /// All of a part's, deleted or not.
    Part(usize),
    Matches(Place, Mask),
}

impl Sampled {
    /// The most documents that it can be asked for, as it keeps the row of each.
    pub const DOCUMENTS_MAX: usize = 1 << 20;

    /// Gives the first `sought` documents, less the first `skipped`.
    pub fn new(
        table: Arc<Table>,
        filter: &Filter,
        (skipped, sought): (usize, usize),
        seed: u64,
        workers: &Workers,
    ) -> Result<Sampled> {
        let (pools, mut left) = pools(&table, filter, workers)?;
        let (mut ends, mut rows) = (Vec::new(), 0);
        for pool in &pools {
            rows += match pool {
                Pool::Part(part) => table.parts()[*part].segment().rows(),
                Pool::Matches(_, mask) => mask.count(),
            };
            ends.push(rows);
        }
        let row_at = |number: usize| {
            let at = ends.partition_point(|&end| end <= number);
            let offset = number - at.checked_sub(1).map_or(0, |before| ends[before]);
            match pools[at] {
                Pool::Part(part) => table.parts()[part].is_live(offset).then_some(Row::Segment { part, row: offset }),
                Pool::Matches(place, ref mask) => mask.iter().nth(offset).map(|offset| place.row(offset)),
            }
        };
        let count = sought.min(left);
        let mut found = long_if(count * (rows / left.max(1)) > BRIEF_STEPS_MAX, workers, || {
            let (mut chance, mut pace) = (fastrand::Rng::with_seed(seed), Pace::default());
            // A shuffle of the numbers that stops early, and so records only those that it has moved.
            let (mut moved, mut found, mut rank) = (HashMap::new(), Vec::with_capacity(count), 0.0);
            while found.len() < count {
                pace.step(0)?;
                let drawn = chance.usize(..rows);
                rows -= 1;
                let last = moved.remove(&rows).unwrap_or(rows);
                let number = if drawn == rows { last } else { moved.insert(drawn, last).unwrap_or(drawn) };
                if let Some(row) = row_at(number) {
                    // This is how the least of `left` even draws from what lies above the rank is distributed.
                    rank += (1.0 - rank) * -((1.0 - chance.f64()).ln() / left as f64).exp_m1();
                    left -= 1;
                    found.push((rank, row));
                }
            }
            Ok(found)
        })?;
        found.drain(..skipped.min(count));
        Ok(Sampled { table, found: found.into_iter(), documents: Ahead::default() })
    }

    pub(crate) fn held_bytes(&self) -> usize {
        size_of_val(self.found.as_slice()) + self.documents.held_bytes()
    }

    /// The next document, with its rank. It may lack the fields that `keeps` refuses.
    pub fn next(&mut self, keeps: Option<Keeps>) -> Result<Option<(f64, Doc<'_>)>> {
        if self.found.len() == 0 {
            return Ok(None);
        }
        let doc = self.documents.take_kept(&self.table, self.found.as_slice().iter().map(|(_, row)| *row), keeps)?;
        Ok(self.found.next().map(|(rank, _)| (rank, doc)))
    }
}

/// Pools that hold every match, and how many matches there are.
fn pools(table: &Table, filter: &Filter, workers: &Workers) -> Result<(Vec<Pool>, usize)> {
    if filter.is_all() {
        let pages = (0..table.memtable().pages().len()).map(Place::Page);
        let pages = pages.map(|page| Pool::Matches(page, Unit::whole(page).live(table)));
        return Ok(((0..table.parts().len()).map(Pool::Part).chain(pages).collect(), table.documents() as usize));
    }
    let found = drive(table, filter, &plan(table, filter)?, workers, Vec::new, |found, _, place, mask| {
        found.push((place, mask));
        Ok(())
    })?;
    let count = found.iter().flatten().map(|(_, mask)| mask.count()).sum();
    Ok((found.into_iter().flatten().map(|(place, mask)| Pool::Matches(place, mask)).collect(), count))
}
