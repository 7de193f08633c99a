//! An even sample of the matching documents, at a cost that follows how many are taken.
//!
//! Every row has a rank from 0 to 1, and documents come in order of rank, so shards merge like any sorted streams and
//! each gives its fair share. Ranks come from a knockout among a segment's rows, decided by coins that are hashes: a row
//! that wins `n` rounds and no more has a rank from `2^-(n+1)` to `2^-n`. Each aligned window of `2^n` rows thus has
//! exactly one rank below `2^-n`, and `n` coins say which row has it, so no other row of the window need be looked at.

use std::ops::Range;
use std::sync::Arc;

use stipple_document::{Doc, Result};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, Keeps, Row, SEGMENT_ROWS_MAX, Table};
use xxhash_rust::xxh3::xxh3_64;

use super::ahead::Ahead;
use super::keys::{BY_ID, Keys};
use super::reached;
use super::scanner::drive;
use super::units::{Place, Planner, Unit, plan};
use crate::pace::{long_if, sort_by};
use crate::pipeline::BRIEF_STEPS_MAX;
use crate::{Filter, Pace};

const ROUNDS: u32 = SEGMENT_ROWS_MAX.ilog2();
/// The coins of this many later rounds order the rows that lose in the same one, so that any first of them are spread too.
const SPREADING_ROUNDS: u32 = 4;
/// With smaller windows than this many rounds give, it is quicker to filter every row.
const PROBED_ROUNDS_MIN: u32 = 5;
/// A pass that finds nothing is followed by one over this many times the rows.
const BLIND_GROWTH: f64 = 16.0;
const PASS_ROWS_MAX: usize = if cfg!(test) { 1 << 11 } else { 1 << 20 };

pub struct Thinned {
    table: Arc<Table>,
    filter: Arc<Filter>,
    /// How many more documents are passed over, and how many more are looked for, those included.
    skipped: usize,
    sought: usize,
    /// All the matches with a lesser rank have been found, and there were so many.
    rank_min: f64,
    passed: usize,
    found: std::vec::IntoIter<(f64, Row)>,
    documents: Ahead,
}

/// The rows of one part that the filter's region leaves.
#[derive(Default)]
struct Entrants {
    knockout: Knockout,
    rows: Vec<Range<usize>>,
}

/// Its seed.
#[derive(Clone, Copy, Default)]
struct Knockout(u64);

impl Thinned {
    /// Gives the first `sought` documents, less the first `skipped`.
    pub fn new(table: Arc<Table>, filter: Arc<Filter>, skipped: usize, sought: usize) -> Thinned {
        let (found, documents) = Default::default();
        Thinned { table, filter, skipped, sought, rank_min: 0.0, passed: 0, found, documents }
    }

    pub(crate) fn held_bytes(&self) -> usize {
        size_of_val(self.found.as_slice()) + self.documents.held_bytes()
    }

    /// The next document, with its rank. It may lack the fields that `keeps` refuses.
    pub fn next(&mut self, keeps: Option<Keeps>, workers: &Workers) -> Result<Option<(f64, Doc<'_>)>> {
        while self.found.len() == 0 {
            if self.sought == 0 || self.rank_min >= 1.0 {
                return Ok(None);
            }
            self.pass(workers)?;
        }
        let doc = self.documents.take_kept(&self.table, self.found.as_slice().iter().map(|(_, row)| *row), keeps)?;
        Ok(self.found.next().map(|(rank, _)| (rank, doc)))
    }

    /// Finds the matches in the next band of ranks, which is as wide as is likely to give enough.
    fn pass(&mut self, workers: &Workers) -> Result<()> {
        let (table, filter, count) = (&*self.table, &*self.filter, self.sought.min(PASS_ROWS_MAX));
        let mut planner = Planner::new(table, filter);
        let parts = entrants(table, &mut planner)?;
        let rows = parts.iter().flat_map(|part| &part.rows).map(Range::len).sum::<usize>().max(1) as f64;
        let share = match self.passed {
            0 => (count as f64 / rows).max(self.rank_min * BLIND_GROWTH),
            passed => self.rank_min * (1.0 + count as f64 / passed as f64),
        };
        let rounds = ((1.0 / share) as u64).max(1).ilog2().min(ROUNDS);
        let is_probed = rounds >= PROBED_ROUNDS_MIN;
        let ranks = self.rank_min..if is_probed { below(rounds) } else { 1.0 };
        let mut found = long_if(rows * share.min(1.0) > BRIEF_STEPS_MAX as f64, workers, || {
            let units = if is_probed { probes(planner, &parts, rounds)? } else { plan(table, filter)? };
            let start = || (Vec::new(), ranks.clone());
            let threads = drive(table, filter, &units, workers, start, |(found, ranks), scanner, place, mask| {
                scanner.effort.values(mask.count());
                let mut ids = Keys::new(table, &BY_ID);
                for offset in mask.iter() {
                    reached("row ranked");
                    let rank = match place {
                        Place::Block { part, block } => parts[part].knockout.rank(block * BLOCK_ROWS + offset),
                        Place::Page(_) => fraction(xxh3_64(&ids.of(place.row(offset))?)),
                    };
                    found.extend(ranks.contains(&rank).then(|| (rank, place.row(offset))));
                }
                if found.len() > count * 2 {
                    keep_first(found, count, ranks);
                }
                Ok(())
            })?;
            let mut ranks = ranks.start..threads.iter().fold(ranks.end, |end, (_, own)| end.min(own.end));
            let mut found: Vec<_> = threads.into_iter().flat_map(|(found, _)| found).collect();
            keep_first(&mut found, count, &mut ranks);
            sort_by(&mut found, &|left, right| left.0.total_cmp(&right.0).then(left.1.cmp(&right.1)))?;
            self.rank_min = ranks.end;
            Ok(found)
        })?;
        found.truncate(self.sought);
        let skipped = self.skipped.min(found.len());
        (self.passed, self.sought, self.skipped) =
            (self.passed + found.len(), self.sought - found.len(), self.skipped - skipped);
        found.drain(..skipped);
        self.found = found.into_iter();
        Ok(())
    }
}

/// By part.
fn entrants(table: &Table, planner: &mut Planner) -> Result<Vec<Entrants>> {
    let mut ids = Keys::new(table, &BY_ID);
    let of_part = |part: usize| {
        let (blocks, segment) = (planner.blocks(part), table.parts()[part].segment());
        let rows = |blocks: Range<usize>| blocks.start * BLOCK_ROWS..segment.rows().min(blocks.end * BLOCK_ROWS);
        let rows: Vec<_> =
            blocks.unwrap_or_else(|| Vec::from_iter(Some(0..segment.blocks()))).into_iter().map(rows).collect();
        if rows.iter().all(Range::is_empty) {
            return Ok(Entrants::default());
        }
        Ok(Entrants { knockout: Knockout(xxh3_64(&ids.of(Row::Segment { part, row: 0 })?)), rows })
    };
    (0..table.parts().len()).map(of_part).collect()
}

/// Units that hold every match that wins so many rounds, and the memtable.
fn probes(mut planner: Planner, parts: &[Entrants], rounds: u32) -> Result<Vec<Unit>> {
    let mut pace = Pace::default();
    if planner.add_by_id()? {
        return Ok(planner.units);
    }
    for (part, Entrants { knockout, rows }) in parts.iter().enumerate() {
        let mut winners = Vec::new();
        for rows in rows {
            let all =
                (rows.start >> rounds..rows.end.div_ceil(1 << rounds)).map(|window| knockout.winner(rounds, window));
            winners
                .extend(all.filter(|row| rows.contains(row)).inspect(|_| reached("row probed")).map(|row| row as u32));
        }
        pace.step(winners.len() * 64)?;
        planner.add_rows(part, winners, false);
    }
    planner.add_memtable();
    Ok(planner.units)
}

/// Keeps the `count` least ranks and their ties, and ends the band just after them.
fn keep_first(found: &mut Vec<(f64, Row)>, count: usize, ranks: &mut Range<f64>) {
    if found.len() > count {
        let (last, _) = *found.select_nth_unstable_by_key(count - 1, |(rank, _)| rank.to_bits()).1;
        ranks.end = ranks.end.min(last.next_up());
    }
    found.retain(|(rank, _)| ranks.contains(rank));
}

/// The rank that a row is below if it wins so many rounds.
fn below(rounds: u32) -> f64 {
    1.0 / f64::from(1u32 << rounds)
}

/// From 0 up to 1, with bits to spare so that adding a small whole number is exact.
fn fraction(hash: u64) -> f64 {
    (hash >> 20) as f64 / (1u64 << 44) as f64
}

impl Knockout {
    #[inline]
    fn hash(self, round: u32, window: usize) -> u64 {
        let fold = |value: u64, by: u64| {
            let product = u128::from(value) * u128::from(by);
            product as u64 ^ (product >> 64) as u64
        };
        fold(fold(self.0 ^ (u64::from(round) << 32 | window as u64), 0x9E37_79B9_7F4A_7C15), 0xD6E8_FEB8_6659_FD93)
    }

    /// Which half of a window of `2^round` rows has its winner.
    #[inline]
    fn coin(self, round: u32, window: usize) -> usize {
        (self.hash(round, window) >> 63) as usize
    }

    fn winner(self, rounds: u32, window: usize) -> usize {
        (1..=rounds).rfold(window, |window, round| window * 2 + self.coin(round, window))
    }

    #[inline]
    fn rank(self, row: usize) -> f64 {
        let within = fraction(self.hash(0, row));
        let loses = |round: u32| self.coin(round, row >> round) ^ (row >> (round - 1) & 1);
        match (1..=ROUNDS).find(|&round| loses(round) == 1) {
            Some(lost) => {
                let later = (lost + 1..=lost + SPREADING_ROUNDS).fold(1, |bits, round| bits * 2 + loses(round));
                below(lost + SPREADING_ROUNDS) * (later as f64 + within)
            }
            None => below(ROUNDS) * within,
        }
    }
}
