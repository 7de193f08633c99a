//! Merges: rewriting some blocks of a table as one segment, and swapping that in while writes go on.
//!
//! A merge reads a pinned view. Rows deleted since then are deleted from its result when that is swapped in, and a
//! result whose inputs have left the table is thrown away.

use std::sync::Arc;

use crate::builder::SegmentBuilder;
use crate::deletions::offsets;
use crate::encode::{Encoded, Filtered, encode};
use crate::fault::Result;
use crate::fit::Compression;
use crate::gathered::{Gathered, InputBlock};
use crate::layout::Layout;
use crate::part::Part;
use crate::parts::Parts;
use crate::policy::live_stored_bytes;
use crate::segment::{SEGMENT_BSON_BYTES_MAX, Segment};
use crate::table::Table;

/// A planned merge.
pub struct Merge {
    table: u64,
    layout: Arc<Layout>,
    inputs: Vec<Part>,
    /// The blocks to take, unless the inputs are taken whole.
    tile: Option<Vec<InputBlock>>,
    /// Whether the one input only gets other indexes.
    keeps_rows: bool,
    is_urgent: bool,
    compression: Compression,
}

/// The parts that a merge reads.
#[derive(Clone)]
pub struct Inputs(Arc<[Part]>);

impl Inputs {
    pub(crate) fn has(&self, part: &Part) -> bool {
        self.0.iter().any(|input| input.is_version_of(part))
    }
}

/// A merge that has run.
pub struct Merged {
    plan: Merge,
    blocks: Vec<InputBlock>,
    /// For a tile, the size of the live rows of each block.
    blocks_bson_bytes: Vec<u64>,
    output: Arc<Segment>,
    /// The output's row for each live row of the blocks, in order.
    places: Vec<u32>,
}

impl Merge {
    pub(crate) fn of_whole(id: u64, table: &Table, inputs: &[&Part]) -> Merge {
        let inputs = inputs.iter().map(|&part| part.clone()).collect();
        Merge {
            table: id,
            layout: table.layout().clone(),
            inputs,
            tile: None,
            keeps_rows: false,
            is_urgent: false,
            compression: Compression::Fast,
        }
    }

    pub(crate) fn compressing(id: u64, table: &Table, input: &Part) -> Merge {
        Merge { compression: Compression::Best, ..Merge::of_whole(id, table, &[input]) }
    }

    /// Makes a part fit the layout, without encoding its rows again if it can.
    pub(crate) fn fitting(id: u64, table: &Table, input: &Part) -> Merge {
        Merge { keeps_rows: input.segment.can_be_reindexed(table.layout()), ..Merge::of_whole(id, table, &[input]) }
    }

    pub(crate) fn of_tile(id: u64, table: &Table, inputs: &[&Part], blocks: Vec<InputBlock>) -> Merge {
        Merge { tile: Some(blocks), ..Merge::of_whole(id, table, inputs) }
    }

    pub(crate) fn urgent_if(self, is_urgent: bool) -> Merge {
        Merge { is_urgent, ..self }
    }

    /// Whether merging has fallen so far behind the writes that it must no longer give way to them.
    pub fn is_urgent(&self) -> bool {
        self.is_urgent
    }

    pub fn table(&self) -> u64 {
        self.table
    }

    pub fn inputs(&self) -> Inputs {
        Inputs(self.inputs[..].into())
    }

    /// About how much of the disk the result will take, erring on the high side.
    pub fn output_bytes(&self) -> u64 {
        let of_block = |&InputBlock { input, block }: &InputBlock| {
            let part = &self.inputs[input];
            (part.segment.stored_bytes() * part.live_rows_in(block) / part.segment.rows()) as u64
        };
        let of_part = |part: &Part| match self.keeps_rows {
            true => part.segment.stored_bytes() as u64,
            false => live_stored_bytes(part),
        };
        let of_whole = || self.inputs.iter().map(of_part).sum::<u64>();
        self.tile.as_ref().map_or_else(of_whole, |blocks| blocks.iter().map(of_block).sum()) * 5 / 4
    }

    /// Builds the new segment, in memory. It takes no lock, and may take long. A failure changes nothing, except
    /// that the damaged input is left out of later plans.
    pub fn run(self) -> Result<Merged> {
        if self.keeps_rows {
            let output = Segment::from_bytes(self.inputs[0].segment.reindexed(&self.layout)?)?;
            let (blocks, blocks_bson_bytes, places) = Default::default();
            return Ok(Merged { plan: self, blocks, blocks_bson_bytes, output, places });
        }
        let (blocks, blocks_bson_bytes, bson_bytes) = match &self.tile {
            Some(planned) => {
                let sizes = self.measure(planned)?;
                let total = sizes.iter().sum();
                (planned[..sizes.len()].to_vec(), sizes, total)
            }
            None => (self.live_blocks(), Vec::new(), self.inputs.iter().map(Part::live_bson_bytes).sum()),
        };
        let Encoded { bytes, places } = match Gathered::new(&self.inputs, &blocks, bson_bytes, &self.layout)? {
            Some(rows) => encode(&rows, &self.layout, self.filtered(), self.compression)?,
            None => {
                let (mut builder, mut selection) = (SegmentBuilder::new(), Vec::new());
                for &InputBlock { input, block } in &blocks {
                    self.inputs[input].live_selection(block, &mut selection);
                    builder.push_rows(&self.inputs[input].segment, block, &selection)?;
                }
                builder.encode(&self.layout, self.filtered(), self.compression)
            }
        };
        Ok(Merged { plan: self, blocks, blocks_bson_bytes, output: Segment::from_bytes(bytes)?, places })
    }

    fn live_blocks(&self) -> Vec<InputBlock> {
        let blocks = self.inputs.iter().enumerate().flat_map(|(input, part)| {
            let live = (0..part.segment.blocks()).filter(|&block| part.live_rows_in(block) > 0);
            live.map(move |block| InputBlock { input, block })
        });
        blocks.collect()
    }

    /// The sizes of as many of the blocks as fit in a segment. The plan knew only the mean size of a row.
    fn measure(&self, blocks: &[InputBlock]) -> Result<Vec<u64>> {
        let (mut sizes, mut total, mut selection) = (Vec::new(), 0, Vec::new());
        for &InputBlock { input, block } in blocks {
            self.inputs[input].live_selection(block, &mut selection);
            let bytes = self.inputs[input].segment.selection_bytes(block, &selection)?;
            total += bytes;
            if total > SEGMENT_BSON_BYTES_MAX && !sizes.is_empty() {
                break;
            }
            sizes.push(bytes);
        }
        Ok(sizes)
    }

    /// The tiles of an area share one range of ids. So do segments made of inputs that needed filters to be told apart.
    fn filtered(&self) -> Filtered {
        let with_filters = || self.inputs.iter().filter(|part| part.segment.id_filter.is_some());
        let all_rows: usize = self.inputs.iter().map(Part::live_rows).sum();
        let is_mostly_filtered = with_filters().map(Part::live_rows).sum::<usize>() * 2 >= all_rows;
        let meets_most = with_filters().max_by_key(|part| part.live_rows()).is_some_and(|largest| {
            let met = self.inputs.iter().filter(|part| part.segment.id_range.meets(largest.segment.id_range));
            met.count() * 2 > self.inputs.len()
        });
        let is_sought = self.inputs.iter().any(|part| part.segment.permutations[0].is_worth_storing());
        if self.tile.is_some() || is_sought || is_mostly_filtered && meets_most { Filtered::Yes } else { Filtered::No }
    }
}

impl Merged {
    pub(crate) fn table(&self) -> u64 {
        self.plan.table
    }

    /// Swaps the output for the blocks that it was made of, unless one of their parts has left the table.
    pub(crate) fn apply(self, table: &mut Table) -> Result<bool> {
        let Merge { inputs, tile, .. } = &self.plan;
        let number_of = |input: &Part| table.parts().iter().position(|part| part.is_version_of(input));
        let Some(numbers) = inputs.iter().map(number_of).collect::<Option<Vec<usize>>>() else { return Ok(false) };
        let (mut parts, mut output) = (table.parts().to_vec(), Part::new(self.output));
        if self.plan.keeps_rows {
            let Part { deletions, deleted_bson_bytes, .. } = parts[numbers[0]].clone();
            output = Part { deletions, deleted_bson_bytes, ..output };
        }
        let (mut places, mut selection) = (&self.places[..], Vec::new());
        for (place, &InputBlock { input, block }) in self.blocks.iter().enumerate() {
            let (planned, current) = (&inputs[input], &mut parts[numbers[input]]);
            let block_places = places.split_off(..planned.live_rows_in(block)).expect("every live row has a place");
            let deleted_bytes_before = output.deleted_bson_bytes;
            if current.live_rows_in(block) < block_places.len() {
                planned.live_selection(block, &mut selection);
                for offset in current.deleted(block).into_iter().flat_map(offsets) {
                    if let Ok(rank) = selection.binary_search(&(offset as u16)) {
                        output.delete_row(block_places[rank] as usize)?;
                    }
                }
            }
            if tile.is_some() {
                let deleted_bytes = output.deleted_bson_bytes - deleted_bytes_before;
                current.delete_block(block, self.blocks_bson_bytes[place].saturating_sub(deleted_bytes));
            }
        }
        // The output takes the place of its oldest input, so that the parts stay in the order in which they came.
        let first = numbers.iter().copied().min().expect("a merge has an input");
        if tile.is_none() {
            parts.retain(|part| !inputs.iter().any(|input| input.is_version_of(part)));
        }
        parts.insert(first, output);
        table.parts = Parts::of(parts, table.layout());
        tracing::debug!("merged segments");
        table.tidy().map(|()| true)
    }
}
