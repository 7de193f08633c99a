//! The positions that two or three numeric fields give to rows: their boxes, from parts down to blocks, and the rows of
//! a block that lie in a zone.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use stipple_document::{Path, Result};
use stipple_geo::{Cuboid, Overlap, Run, Zone};
use stipple_host::Workers;
use stipple_store::{
    BLOCK_ROWS, BLOCK_RUNS, ColumnId, Extents, GROUP_BLOCKS, Numbers, RUN_ROWS, Segment, Shape, Table,
};

use super::mask::Mask;
use super::predicate::is_sparse;
use super::reached;
use super::scanner::Effort;
use crate::{long, poll};

/// Bounds the blocks whose headers cannot bound these fields, so that no search of them has to open them all.
pub(crate) fn tighten_boxes<'a>(
    table: &Table,
    fields: impl Iterator<Item = &'a Path>,
    workers: &Workers,
) -> Result<()> {
    let mut loose = fields.filter(|path| table.extents(path).is_loose());
    let pause = || {
        reached("block tightened");
        poll()
    };
    loose.try_for_each(|path| long(workers, || table.tighten_extents(path, pause)))
}

pub(super) struct Boxes(SmallVec<[Arc<Extents>; 3]>);

impl Boxes {
    pub fn new(table: &Table, fields: &[Path]) -> Boxes {
        Boxes(fields.iter().map(|path| table.extents(path)).collect())
    }

    #[inline]
    fn level<'a>(&'a self, spans: impl Fn(&'a Extents) -> &'a [[f64; 2]]) -> Level<'a> {
        Level(std::array::from_fn(|axis| self.0.get(axis).map_or(&[][..], |extents| spans(extents))))
    }

    #[inline]
    pub fn parts(&self, parts: Range<usize>) -> Level<'_> {
        self.level(|extents| &extents.parts()[parts.clone()])
    }

    #[inline]
    pub fn groups(&self, part: usize) -> Level<'_> {
        self.level(|extents| extents.groups(part))
    }

    #[inline]
    pub fn blocks(&self, part: usize, group: usize) -> Level<'_> {
        self.level(|extents| extents.blocks(part).chunks(GROUP_BLOCKS).nth(group).expect("the part has the group"))
    }

    /// The rising ranges of a part's blocks that may meet the zone. Only boxes on its boundary are opened.
    pub fn meeting(&self, zone: &Zone, part: usize, segment: &Segment, effort: &mut Effort) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        // Takes the blocks if they lie inside, and says whether they need a closer look.
        let mut offer = |cuboid: Cuboid, blocks: Range<usize>| {
            effort.values(1 + zone.edges().min(64) / 4);
            match (zone.overlap(&cuboid), ranges.last_mut()) {
                (Overlap::Outside, _) => {}
                (Overlap::Partial, _) if blocks.len() > 1 => return true,
                (_, Some(last)) if last.end == blocks.start => last.end = blocks.end,
                _ => ranges.push(blocks),
            }
            false
        };
        let cuboid = self.parts(part..part + 1).get(0);
        // Most parts are far away, and this spares a visit to their segments.
        if zone.bounds().intersects(&cuboid.footprint()) && offer(cuboid, 0..segment.blocks()) {
            for (group, cuboid) in self.groups(part).iter().enumerate() {
                let blocks = group * GROUP_BLOCKS..segment.blocks().min((group + 1) * GROUP_BLOCKS);
                if offer(cuboid, blocks.clone()) {
                    for (block, cuboid) in blocks.zip(self.blocks(part, group).iter()) {
                        offer(cuboid, block..block + 1);
                    }
                }
            }
        }
        ranges
    }
}

/// Some consecutive boxes, as their spans on each axis. With two fields, the third axis has none.
#[derive(Clone, Copy)]
pub(super) struct Level<'a>(pub [&'a [[f64; 2]]; 3]);

impl Level<'_> {
    #[inline]
    pub fn count(self) -> usize {
        self.0[0].len()
    }

    #[inline]
    pub fn get(self, at: usize) -> Cuboid {
        Cuboid(self.0.map(|spans| spans.get(at).copied().unwrap_or_default()))
    }

    #[inline]
    fn iter(self) -> impl Iterator<Item = Cuboid> {
        (0..self.count()).map(move |at| self.get(at))
    }
}

/// Where the documents of a shape keep their position.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stored {
    Nowhere,
    Columns(Axes),
    Documents,
}

/// The columns of a position. Without the third, heights are zero.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Axes(pub [Option<ColumnId>; 3]);

/// A block's coordinates, by axis and run.
pub(super) type Coordinates = [[Run; BLOCK_RUNS]; 3];

#[inline(always)]
pub(super) fn zeros() -> Coordinates {
    [[[0.0; RUN_ROWS]; BLOCK_RUNS]; 3]
}

impl Stored {
    pub fn of(segment: &Segment, shape: &Shape, fields: &[Path]) -> Stored {
        let (mut columns, mut are_all) = ([None; 3], true);
        for (column, path) in columns.iter_mut().zip(fields) {
            match segment.numbers(shape, path) {
                Numbers::None => return Stored::Nowhere,
                Numbers::Column(id) => *column = Some(id),
                Numbers::Document => are_all = false,
            }
        }
        if are_all { Stored::Columns(Axes(columns)) } else { Stored::Documents }
    }
}

impl Axes {
    /// Writes the coordinates of at least the masked rows, and gives the runs that hold those.
    pub fn decode(
        self,
        segment: &Segment,
        block: usize,
        rows: &Mask,
        out: &mut Coordinates,
        effort: &mut Effort,
    ) -> Result<Range<usize>> {
        let (span, start) = (rows.span(), block * BLOCK_ROWS);
        for (column, out) in self.0.into_iter().flatten().map(|id| segment.column(id)).zip(out) {
            let out = out.as_flattened_mut();
            if is_sparse(rows) {
                effort.values(rows.count());
                rows.iter().try_for_each(|offset| column.get_f64(start + offset).map(|value| out[offset] = value))?;
            } else {
                column.decode_f64(start + span.start..start + span.end, &mut out[effort.columns(span.clone())])?;
            }
        }
        Ok(span.start / RUN_ROWS..span.end.div_ceil(RUN_ROWS))
    }

    /// The candidates that lie in the zone.
    pub fn inside(
        self,
        zone: &Zone,
        segment: &Segment,
        block: usize,
        candidates: Mask,
        effort: &mut Effort,
    ) -> Result<Mask> {
        let columns = self.0.map(|id| id.map(|id| segment.column(id)));
        let cuboid = Cuboid(columns.map(|column| column.map_or([0.0; 2], |column| column.bounds_f64(block).into())));
        match zone.overlap(&cuboid) {
            Overlap::Outside => return Ok(Mask::NONE),
            Overlap::Inside if !columns.iter().flatten().any(|column| column.has_nan(block)) => {
                reached("block inside a zone");
                return Ok(candidates);
            }
            _ => reached("block across a zone"),
        }
        let (mut coordinates, mut passed) = (zeros(), Mask::NONE);
        let runs = self.decode(segment, block, &candidates, &mut coordinates, effort)?;
        let mut bits: [u32; BLOCK_RUNS] = std::array::from_fn(|run| candidates.run(run));
        effort.values(runs.len() * (1 + zone.edges().min(16)) + zone.edges() / 8);
        zone.select(&cuboid, coordinates.each_ref().map(|axis| &axis[runs.clone()]), &mut bits[runs.clone()]);
        runs.for_each(|run| passed.insert_run(run, bits[run]));
        Ok(passed)
    }
}
