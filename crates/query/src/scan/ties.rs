//! Positions of an index in the order of `_id`, for rows that tie in a sort. Their runs are merged, and each is read
//! whole only once its leaders have all been taken.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;
use stipple_document::{Key, Result};
use stipple_host::Workers;
use stipple_store::Index;

use super::reached;
use crate::pace::long_if;
use crate::poll;

/// Finding the leaders of more runs than this is long work.
const UNREAD_RUNS_SHORT_MAX: usize = 32;

pub(super) struct Ties<'a> {
    index: Index<'a>,
    descending: bool,
    /// From the run that holds the first position.
    runs: Vec<Run>,
    /// The next position of each run, but for the one that gave the latest.
    heads: BinaryHeap<Reverse<(Key, u32)>>,
    latest: Option<usize>,
    /// How many ids have been read, apart from those that found the leaders. The caller may reset it.
    pub ids_read: usize,
}

struct Run {
    /// Those that are tied.
    positions: Range<usize>,
    /// The first of them by `_id`, as far as they are known.
    known: SmallVec<[u32; 8]>,
    taken: usize,
}

impl<'a> Ties<'a> {
    pub fn new(index: Index<'a>, positions: Range<usize>, descending: bool, workers: &Workers) -> Result<Ties<'a>> {
        let numbers = positions.start / Index::RUN_POSITIONS..positions.end.div_ceil(Index::RUN_POSITIONS);
        let (runs, heads) = (Vec::with_capacity(numbers.len()), BinaryHeap::new());
        let mut ties = Ties { index, descending, runs, heads, latest: None, ids_read: numbers.len() };
        // Leaders are found by reading whole runs, which is no quicker than reading so few ties.
        let has_leaders = positions.len() > Index::RUN_POSITIONS;
        let unread = numbers.clone().filter(|&number| has_leaders && index.lacks_leaders(number, descending));
        let is_long = unread.count() > UNREAD_RUNS_SHORT_MAX;
        let mut firsts = Vec::with_capacity(numbers.len());
        long_if(is_long, workers, || {
            for number in numbers {
                if is_long {
                    poll()?;
                }
                let start = number * Index::RUN_POSITIONS;
                let own = start.max(positions.start)..positions.end.min(start + Index::RUN_POSITIONS);
                let leaders = if has_leaders { index.leaders(number, descending)? } else { None };
                let mut known = leaders.map_or_else(SmallVec::new, SmallVec::from_buf);
                if own.len() < Index::RUN_POSITIONS {
                    known.retain(|leader| own.contains(&(*leader as usize)));
                }
                ties.runs.push(Run { positions: own, known, taken: 0 });
                firsts.extend(ties.take(ties.runs.len() - 1)?);
            }
            Ok(())
        })?;
        reached(if has_leaders { "ties by leaders" } else { "few ties" });
        ties.heads = index.id_keys(&firsts, descending)?.into_iter().map(Reverse).collect();
        Ok(ties)
    }

    pub fn next(&mut self) -> Result<Option<usize>> {
        let number_of = |position: usize| position / Index::RUN_POSITIONS;
        if let Some(latest) = self.latest
            && let Some(position) = self.take(number_of(latest) - number_of(self.runs[0].positions.start))?
        {
            // With no other run left, there is nothing to compare it with.
            let mut key = Key::MIN;
            if !self.heads.is_empty() {
                let level = self.index.id_level().expect("the index orders by `_id`");
                self.index.with_value(level, position as usize, |id| key.push_directed(id, self.descending))?;
            }
            self.heads.push(Reverse((key, position)));
        }
        self.latest = self.heads.pop().map(|Reverse((_, position))| position as usize);
        Ok(self.latest)
    }

    /// The next position of a run.
    #[inline]
    fn take(&mut self, run: usize) -> Result<Option<u32>> {
        let Run { positions, known, taken } = &mut self.runs[run];
        if *taken == known.len() && *taken < positions.len() {
            if *taken > 0 {
                reached("ties past the leaders");
            }
            self.ids_read += positions.len();
            *known = self.index.first_by_id(positions.clone(), self.descending, positions.len())?.into();
        }
        *taken += 1;
        Ok(known.get(*taken - 1).copied())
    }
}
