//! Which merge a table is due. The faster it is written to, the more a merge must gain to be worth its cost.

use std::cmp::Reverse;

use crate::lane::BLOCK_ROWS;
use crate::manifest::INLINE_BYTES_MAX;
use crate::merge::{Inputs, Merge};
use crate::part::Part;
use crate::segment::{SEGMENT_BSON_BYTES_MAX, SEGMENT_ROWS_MAX};
use crate::table::Table;
use crate::tiers::BLOB_FILE_BYTES;
use crate::tiles::next_tile;

/// Sizes are in bytes of BSON, and a row counts as at least this many, so that one limit stands for both.
pub(crate) const ROW_SIZE_MIN: u64 = SEGMENT_BSON_BYTES_MAX / SEGMENT_ROWS_MAX as u64;

/// A load leaves no more small segments than this waiting to fill a large one.
const WAITING_PARTS_MAX: usize = 384;
/// Merging has fallen behind once small segments would fill this many large ones.
const BACKLOG_SEGMENTS_MAX: u64 = 4;
/// A result of this share of a full segment is always worth having.
const CHEAP_ONE_IN: u64 = 128;
/// Segments of at most this share of a full one may be merged while a longer merge runs.
const LIGHT_ONE_IN: u64 = 32;
/// On a full disk, a segment is rewritten once that frees this share of it.
const RECLAIMED_ONE_IN: u64 = 32;

/// How fast a table is being written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Quiet,
    Steady,
    /// Merges compete with the load, so each row is merged once, straight into a full segment.
    Loading,
}

impl Pace {
    /// Segments are merged when the others add this share to the largest, which bounds how often a row is rewritten.
    fn growth_percent_min(self) -> u64 {
        if self == Pace::Quiet { 10 } else { 200 }
    }

    /// A segment is small if it was made with at most this share of a full one. A load's largest batches read nearly
    /// as well as full segments, so merging them can wait until it is over.
    fn small_one_in(self) -> u64 {
        if self == Pace::Loading { 8 } else { 2 }
    }

    fn deleted_percent_max(self) -> usize {
        if self == Pace::Quiet { 10 } else { 50 }
    }

    /// The dead rows of a blob file cost room, but slow no search.
    fn deleted_blob_percent_max(self) -> u64 {
        if self == Pace::Quiet { 25 } else { 50 }
    }
}

/// The size of a part's live rows.
pub(crate) fn size(part: &Part) -> u64 {
    part.live_bson_bytes().max(part.live_rows() as u64 * ROW_SIZE_MIN)
}

/// The size that it had when it was made.
pub(crate) fn whole_size(part: &Part) -> u64 {
    part.segment.bson_bytes().max(part.segment.rows() as u64 * ROW_SIZE_MIN)
}

/// About how much of a segment's file its live rows take.
pub(crate) fn live_stored_bytes(part: &Part) -> u64 {
    let (segment, stored) = (&part.segment, part.segment.stored_bytes() as u64);
    let by_rows = stored * part.live_rows() as u64 / segment.rows().max(1) as u64;
    // Rows of unequal size count by their bytes, but no row takes no room.
    (stored * part.live_bson_bytes() / segment.bson_bytes().max(1)).max(by_rows / 8)
}

/// The parts that a merge can read, as far as is known, oldest first.
fn readable_parts(table: &Table) -> impl Iterator<Item = &Part> {
    table.parts().iter().filter(|part| table.condemned_by.is_none() && part.segment.damage().is_none())
}

/// Those of them that are not blob files.
fn sound_parts(table: &Table) -> impl Iterator<Item = &Part> {
    readable_parts(table).filter(|part| !part.segment.is_blob_file())
}

/// Packs the blob files that are not full. One that is full is rewritten only alone, and only if it must be.
fn plan_blob_files(id: u64, table: &Table, pace: Pace) -> Option<Merge> {
    let all = || readable_parts(table).filter(|part| part.segment.is_blob_file());
    let unfilled: Vec<&Part> = all().filter(|part| whole_size(part) < BLOB_FILE_BYTES).collect();
    let mut total = 0;
    let filling = unfilled.iter().position(|part| {
        total += size(part);
        total >= BLOB_FILE_BYTES
    });
    let is_due = |part: &&Part| {
        part.deleted_bson_bytes * 100 > part.segment.bson_bytes() * pace.deleted_blob_percent_max()
            || table.is_older_than_an_index(part)
    };
    // Short of filling a file, packing must treble the largest, so that a row is copied only a few times.
    let inputs = (filling.map(|last| unfilled[..=last].to_vec()))
        .or_else(|| worth_merging(unfilled, Pace::Steady, 2 * BLOB_FILE_BYTES))
        .or_else(|| all().find(is_due).map(|part| vec![part]))?;
    Some(Merge::of_whole(id, table, &inputs))
}

/// `full` is the size of the largest segment to make.
pub(crate) fn plan(id: u64, table: &Table, pace: Pace, full: u64) -> Option<Merge> {
    plan_segments(id, table, pace, full).or_else(|| plan_blob_files(id, table, pace))
}

fn plan_segments(id: u64, table: &Table, pace: Pace, full: u64) -> Option<Merge> {
    let all: Vec<&Part> = sound_parts(table).collect();
    let small_max = full / pace.small_one_in();
    let (small, large): (Vec<&Part>, Vec<&Part>) = all.iter().partition(|part| whole_size(part) <= small_max);
    let of = |inputs: Vec<&Part>| Merge::of_whole(id, table, &inputs);
    let is_sparse = |part: &Part| part.deletions.count() * 100 > part.segment.rows() * pace.deleted_percent_max();
    let compact = || all.iter().find(|part| is_sparse(part)).map(|&part| of(vec![part]));
    let fit = || {
        let &unfit = all.iter().find(|part| !part.segment.fits(table.layout()))?;
        Some(if is_sparse(unfit) { of(vec![unfit]) } else { Merge::fitting(id, table, unfit) })
    };

    let waiting: u64 = small.iter().map(|part| size(part)).sum();
    if waiting > full || small.len() > WAITING_PARTS_MAX {
        // Segments that came one after another have neighbouring ids and, in a scan, neighbouring places.
        let mut room = Some(full);
        let oldest = small.iter().copied().take_while(|part| {
            room = room.and_then(|room| room.checked_sub(size(part)));
            room.is_some()
        });
        return Some(of(oldest.collect()).urgent_if(waiting > full * BACKLOG_SEGMENTS_MAX));
    }
    if pace == Pace::Loading {
        return fit().or_else(compact);
    }
    // Tiling empties its inputs by degrees, so it goes before whatever would rewrite them for being sparse.
    (worth_merging(small, pace, full).map(of))
        .or_else(fit)
        .or_else(|| next_tile(&large, full).map(|(inputs, blocks)| Merge::of_tile(id, table, &inputs, blocks)))
        .or_else(|| worth_merging(all.clone(), pace, full).map(of))
        .or_else(compact)
}

/// For a table that is due no other merge: a rewrite with the best compression, of a segment that will last long enough.
pub(crate) fn plan_compression(id: u64, table: &Table, pace: Pace, full: u64) -> Option<Merge> {
    let will_last = |part: &Part| match pace {
        Pace::Quiet => part.live_rows() >= BLOCK_ROWS,
        Pace::Steady => size(part) > full / pace.small_one_in(),
        Pace::Loading => false,
    };
    let due = sound_parts(table).find(|part| !part.segment.has_best_compression && will_last(part));
    due.map(|part| Merge::compressing(id, table, part))
}

/// A short merge that leaves the inputs of a running one alone, for a table that takes steady writes.
pub(crate) fn plan_beside(id: u64, table: &Table, running: &Inputs, full: u64) -> Option<Merge> {
    let light = sound_parts(table).filter(|part| size(part) <= full / LIGHT_ONE_IN && !running.has(part));
    worth_merging(light.collect(), Pace::Steady, full).map(|inputs| Merge::of_whole(id, table, &inputs))
}

fn worth_merging(parts: Vec<&Part>, pace: Pace, full: u64) -> Option<Vec<&Part>> {
    let mut parts: Vec<(u64, &Part)> = parts.into_iter().map(|part| (size(part), part)).collect();
    parts.sort_by_key(|&(size, _)| Reverse(size));
    parts.iter().enumerate().find_map(|(first, &(largest, part))| {
        let (mut total, mut inputs, smaller) = (largest, vec![part], &parts[first + 1..]);
        for &(size, part) in &smaller[smaller.partition_point(|(size, _)| largest + size > full)..] {
            if total + size <= full {
                total += size;
                inputs.push(part);
            }
        }
        let added = total - largest;
        // Near the limit on size there is no room to grow much, so doubling is enough.
        let pays = added * 100 >= largest * pace.growth_percent_min() || added >= largest && total > full / 2;
        (inputs.len() > 1 && (pays || total <= full / CHEAP_ONE_IN)).then_some(inputs)
    })
}

/// The rewrites of one segment that would free space, each with about how many bytes.
pub(crate) fn reclaims(id: u64, table: &Table) -> impl Iterator<Item = (u64, Merge)> {
    readable_parts(table).filter_map(move |part| {
        let stored = part.segment.stored_bytes() as u64;
        let freed = stored - live_stored_bytes(part);
        let pays = part.deletions.count() > 0 && stored > INLINE_BYTES_MAX as u64 && freed * RECLAIMED_ONE_IN >= stored;
        pays.then(|| (freed, Merge::of_whole(id, table, &[part])))
    })
}
