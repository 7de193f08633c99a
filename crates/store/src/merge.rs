//! Merges: which segments to rewrite as one, and how to swap the result in while writes go on.
//!
//! A merge reads a pinned view. Rows deleted since then are deleted from its result when that is swapped in, and a
//! result whose inputs have left the table is thrown away.

use std::sync::Arc;

use crate::builder::SegmentBuilder;
use crate::deletions::offsets;
use crate::fault::Result;
use crate::layout::Layout;
use crate::manifest::INLINE_BYTES_MAX;
use crate::part::Part;
use crate::segment::{SEGMENT_BSON_BYTES_MAX, SEGMENT_ROWS_MAX, Segment};
use crate::table::Table;

/// Sizes are shares of a full segment, by rows or by bytes, whichever is more.
const FULL: u64 = SEGMENT_BSON_BYTES_MAX;

struct Policy {
    /// Segments are merged when the others add at least this share to the largest, which bounds how often a row is
    /// rewritten.
    growth_percent_min: u64,
    /// Results this small are always worth having.
    cheap_size: u64,
    deleted_percent_max: usize,
}

/// Under writes, merging competes with them. After that, fewer segments make every query faster.
const BUSY: Policy = Policy { growth_percent_min: 500, cheap_size: 0, deleted_percent_max: 50 };
const QUIET: Policy = Policy { growth_percent_min: 10, cheap_size: FULL / 128, deleted_percent_max: 10 };

/// On a full disk, a segment is rewritten once that frees this share of it.
const RECLAIMED_ONE_IN: u64 = 32;

/// About how much of a segment's file its live rows take.
fn live_stored_bytes(part: &Part) -> u64 {
    let (segment, stored) = (&part.segment, part.segment.stored_bytes() as u64);
    let by_rows = stored * part.live_rows() as u64 / segment.rows().max(1) as u64;
    // Rows of unequal size count by their bytes, but no row takes no room.
    (stored * part.live_bson_bytes() / segment.bson_bytes().max(1)).max(by_rows / 8)
}

/// The parts that a merge can read, as far as is known.
fn sound_parts(table: &Table) -> impl Iterator<Item = &Part> {
    table.parts().iter().filter(|part| table.condemned_by.is_none() && part.segment.damage().is_none())
}

fn size(part: &Part) -> u64 {
    part.live_bson_bytes().max(part.live_rows() as u64 * (FULL / SEGMENT_ROWS_MAX as u64))
}

/// A planned merge.
pub struct Merge {
    table: u64,
    layout: Arc<Layout>,
    inputs: Vec<Part>,
}

/// A merge that has run.
pub struct Merged {
    pub(crate) table: u64,
    inputs: Vec<Part>,
    output: Arc<Segment>,
    /// The output's row for each live row of the inputs, in order.
    places: Vec<u32>,
}

impl Merge {
    pub(crate) fn plan(id: u64, table: &Table, is_quiet: bool) -> Option<Merge> {
        let policy = if is_quiet { QUIET } else { BUSY };
        let mut parts: Vec<&Part> = sound_parts(table).collect();
        parts.sort_by_key(|part| std::cmp::Reverse(size(part)));
        let worth_merging = (0..parts.len()).find_map(|first| {
            let (largest, mut total, mut inputs) = (size(parts[first]), 0, Vec::new());
            for &part in &parts[first..] {
                if total + size(part) <= FULL || inputs.is_empty() {
                    total += size(part);
                    inputs.push(part);
                }
            }
            let added = total - largest;
            // Near the limit on size there is no room to grow much, so doubling is enough.
            let pays = added * 100 >= largest * policy.growth_percent_min || added >= largest && total > FULL / 2;
            (inputs.len() > 1 && (pays || total <= policy.cheap_size)).then_some(inputs)
        });
        let needs_rewriting = |part: &&Part| {
            part.deletions.count() * 100 > part.segment.rows() * policy.deleted_percent_max
                || !part.segment.fits(table.layout())
        };
        let inputs = worth_merging.or_else(|| parts.iter().copied().rfind(needs_rewriting).map(|part| vec![part]))?;
        Some(Merge { table: id, layout: table.layout().clone(), inputs: inputs.into_iter().cloned().collect() })
    }

    /// The rewrites of one segment that would free space, each with about how many bytes.
    pub(crate) fn reclaims(id: u64, table: &Table) -> impl Iterator<Item = (u64, Merge)> {
        sound_parts(table).filter_map(move |part| {
            let stored = part.segment.stored_bytes() as u64;
            let freed = stored - live_stored_bytes(part);
            let pays =
                part.deletions.count() > 0 && stored > INLINE_BYTES_MAX as u64 && freed * RECLAIMED_ONE_IN >= stored;
            pays.then(|| (freed, Merge { table: id, layout: table.layout().clone(), inputs: vec![part.clone()] }))
        })
    }

    /// About how much of the disk the result will take, erring on the high side.
    pub fn output_bytes(&self) -> u64 {
        self.inputs.iter().map(live_stored_bytes).sum::<u64>() * 5 / 4
    }

    pub(crate) fn size(&self) -> u64 {
        self.inputs.iter().map(size).sum()
    }

    /// Builds the new segment, in memory. It takes no lock, and may take long. A failure changes nothing, except
    /// that the damaged input is left out of later plans.
    pub fn run(self) -> Result<Merged> {
        let (mut builder, mut selection) = (SegmentBuilder::new(), Vec::new());
        for part in &self.inputs {
            for block in 0..part.segment.blocks() {
                part.live_selection(block, &mut selection);
                builder.push_rows(&part.segment, block, &selection)?;
            }
        }
        let (bytes, places) = builder.finish_with_places(&self.layout);
        Ok(Merged { table: self.table, inputs: self.inputs, output: Segment::from_bytes(bytes)?, places })
    }
}

impl Merged {
    /// Swaps the output for the inputs, unless one of them has left the table.
    pub(crate) fn apply(self, table: &mut Table) -> Result<bool> {
        let mut output = Part::new(self.output);
        let (mut places, mut selection) = (&self.places[..], Vec::new());
        for planned in &self.inputs {
            let Some(current) = table.parts().iter().find(|part| part.is_version_of(planned)) else { return Ok(false) };
            for block in 0..planned.segment.blocks() {
                let block_places = places.split_off(..planned.live_rows_in(block)).expect("every live row has a place");
                if current.live_rows_in(block) == block_places.len() {
                    continue;
                }
                planned.live_selection(block, &mut selection);
                for offset in current.deleted(block).into_iter().flat_map(offsets) {
                    if let Ok(rank) = selection.binary_search(&(offset as u16)) {
                        output.delete_row(block_places[rank] as usize)?;
                    }
                }
            }
        }
        let parts = table.parts_mut();
        parts.retain(|part| !self.inputs.iter().any(|input| input.is_version_of(part)));
        parts.push(output);
        // A lookup by `_id` stops at its first hit, so the likeliest segments go first.
        parts.sort_by_key(|part| std::cmp::Reverse(part.live_rows()));
        tracing::debug!("merged segments");
        table.tidy().map(|()| true)
    }
}
