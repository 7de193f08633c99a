//! A segment's geo index: a tree over the boxes of its blocks, and finer boxes for the runs in a block. Where many rows
//! hold lines, polygons or several points, which are slow to read, each row has a box too.
//!
//! A box covers every location of its rows, deleted ones too. Rows with no location are in no box.

use std::ops::Range;
use std::sync::Arc;

use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};
use stipple_document::{GeoIndex, Path};
use stipple_geo::{Grid, Point, Rect};

use crate::fault::Result;
use crate::format::SpatialHeader;
use crate::lane::BLOCK_ROWS;
use crate::pages::Pages;

/// The rows that share one of the finer boxes.
pub const RUN_ROWS: usize = 32;
pub const BLOCK_RUNS: usize = BLOCK_ROWS / RUN_ROWS;

/// A block's box, with its number as the data.
pub type BlockBox = GeomWithData<Rectangle<[f64; 2]>, usize>;

/// How many steps each side of a box lies inside the same side of the box around it, or how many 256ths of a step more.
type Insets = [u8; 4];
const STEPS: u8 = 255;
const NO_BOX: Insets = [STEPS; 4];
/// A block that leaps between distant places has steps larger than its runs. It gets fractions of steps if that is so
/// for this share of them.
const DWARFED_ONE_IN: usize = 4;
const FRACTIONS_BYTES: usize = BLOCK_RUNS * size_of::<Insets>();

pub struct SpatialIndex {
    pub(crate) path: Path,
    pub(crate) grid: Grid,
    tree: RTree<BlockBox>,
    bounds: Rect,
    boxes: Vec<Rect>,
    pub(crate) time_paths: Vec<Path>,
    /// That of the first row of each block, or of its cell.
    pub(crate) block_geohashes: Vec<u64>,
    runs: Range<usize>,
    /// The rising blocks whose fractions follow the runs' insets.
    refined_blocks: Vec<u32>,
    /// Empty if the rows have no boxes of their own.
    rows: Range<usize>,
}

impl SpatialIndex {
    pub(crate) fn open(header: SpatialHeader, rows: usize, pages: &Pages) -> Result<SpatialIndex> {
        let grid = Grid::new(header.grid_min, header.grid_max).ok_or_else(|| pages.damaged("its grid is invalid"))?;
        let boxes: Vec<Rect> = header.block_sides.as_chunks().0.iter().map(|&sides| rect_of(sides)).collect();
        let blocks = rows.div_ceil(BLOCK_ROWS);
        let is_sound = |rect: &Rect| *rect == Rect::EMPTY || sides_of(*rect).iter().all(|side| side.is_finite());
        let is_whole = boxes.len() == blocks && header.block_geohashes.len() == blocks && boxes.iter().all(is_sound);
        pages.require(is_whole, "its boxes do not match its blocks")?;
        let leaves = boxes.iter().zip(0..).filter(|(rect, _)| !rect.is_empty()).map(|(Rect { min, max }, block)| {
            BlockBox::new(Rectangle::from_corners([min.x, min.y], [max.x, max.y]), block)
        });
        let runs_start = header.runs_start as usize;
        let runs_end = runs_start + rows.div_ceil(RUN_ROWS) * size_of::<Insets>();
        let rows_start = runs_end + header.refined_blocks.len() * FRACTIONS_BYTES;
        Ok(SpatialIndex {
            path: Path::new(header.path),
            grid,
            tree: RTree::bulk_load(leaves.collect()),
            bounds: boxes.iter().copied().fold(Rect::EMPTY, Rect::union),
            boxes,
            time_paths: header.time_paths.into_iter().map(Path::new).collect(),
            block_geohashes: header.block_geohashes,
            runs: runs_start..runs_end,
            refined_blocks: header.refined_blocks,
            rows: rows_start..rows_start + usize::from(header.has_row_boxes) * rows * size_of::<Insets>(),
        })
    }

    /// The blocks that have a box. Start from `root()` for a best-first search.
    #[inline]
    pub fn tree(&self) -> &RTree<BlockBox> {
        &self.tree
    }

    /// The box of the whole segment, which is empty if no row has a location.
    #[inline]
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    #[inline]
    pub fn block_box(&self, block: usize) -> Option<Rect> {
        Some(self.boxes[block]).filter(|rect| !rect.is_empty())
    }

    /// Where the boxes of runs and rows are in the file.
    pub(crate) fn fine_boxes_range(&self) -> Range<usize> {
        self.runs.start..self.rows.end
    }

    pub(crate) fn stored_bytes(&self) -> usize {
        self.fine_boxes_range().len() + size_of_val(&self.boxes[..]) + size_of_val(&self.block_geohashes[..])
    }

    #[inline]
    pub(crate) fn run_boxes<'a>(&self, pages: &'a Arc<Pages>, block_rows: Range<usize>) -> Result<FineBoxes<'a>> {
        let at = |row: usize| self.runs.start + row.div_ceil(RUN_ROWS) * size_of::<Insets>();
        let insets = pages.get(at(block_rows.start)..at(block_rows.end))?.as_chunks().0;
        let block = block_rows.start / BLOCK_ROWS;
        let fractions = match self.refined_blocks.binary_search(&(block as u32)) {
            Ok(rank) => {
                pages.get(self.runs.end + rank * FRACTIONS_BYTES..self.runs.end + (rank + 1) * FRACTIONS_BYTES)?
            }
            Err(_) => &[0; FRACTIONS_BYTES],
        };
        Ok(FineBoxes { insets, fractions: fractions.as_chunks().0, ruler: Ruler::new(self.boxes[block]) })
    }

    pub(crate) fn row_boxes<'a>(
        &self,
        pages: &'a Arc<Pages>,
        rows: Range<usize>,
        run: Rect,
    ) -> Result<Option<FineBoxes<'a>>> {
        if self.rows.is_empty() {
            return Ok(None);
        }
        let at = |row: usize| self.rows.start + row * size_of::<Insets>();
        let insets = pages.get(at(rows.start)..at(rows.end))?.as_chunks().0;
        Ok(Some(FineBoxes { insets, fractions: &[[0; 4]; RUN_ROWS], ruler: Ruler::new(run) }))
    }
}

#[inline(always)]
fn sides_of(Rect { min, max }: Rect) -> [f64; 4] {
    [min.x, min.y, max.x, max.y]
}

#[inline(always)]
fn rect_of([left, bottom, right, top]: [f64; 4]) -> Rect {
    Rect { min: Point { x: left, y: bottom }, max: Point { x: right, y: top } }
}

/// Measures inward from the four sides of a box.
#[derive(Clone, Copy)]
struct Ruler {
    sides: [f64; 4],
    steps: [f64; 4],
}

impl Ruler {
    #[inline]
    fn new(outer: Rect) -> Ruler {
        let step = |min: f64, max: f64| max * (1.0 / f64::from(STEPS)) - min * (1.0 / f64::from(STEPS));
        let (across, up) = (step(outer.min.x, outer.max.x), step(outer.min.y, outer.max.y));
        Ruler { sides: sides_of(outer), steps: [across, up, -across, -up] }
    }

    /// `inset` is in 256ths of a step.
    #[inline(always)]
    fn place(&self, side: usize, inset: u32) -> f64 {
        self.sides[side] + f64::from(inset as i32) * (1.0 / 256.0) * self.steps[side]
    }

    #[inline(always)]
    fn rect(&self, insets: Insets, fractions: Insets) -> Rect {
        let (insets, fractions) = (u32::from_le_bytes(insets), u32::from_le_bytes(fractions));
        let inset = |side: usize| (insets >> (8 * side) & 255) << 8 | fractions >> (8 * side) & 255;
        rect_of([self.place(0, inset(0)), self.place(1, inset(1)), self.place(2, inset(2)), self.place(3, inset(3))])
    }

    fn dwarfs(&self, Rect { min, max }: Rect) -> bool {
        min.x <= max.x && (max.x - min.x) + (max.y - min.y) < self.steps[0] + self.steps[1]
    }

    /// The insets and their fractions. It rounds outward, checking with the reader's own arithmetic.
    fn insets(&self, inner: Rect, is_refined: bool) -> [Insets; 2] {
        if inner.is_empty() {
            return [NO_BOX, [0; 4]];
        }
        let unit = if is_refined { 1 } else { 256 };
        let insets: [u32; 4] = std::array::from_fn(|side| {
            let exact = sides_of(inner)[side];
            let cuts = |inset| if side < 2 { self.place(side, inset) > exact } else { self.place(side, inset) < exact };
            let guess =
                (((exact - self.sides[side]) / self.steps[side] * 256.0) as u32).min(u32::from(STEPS) * 256 - 1);
            (1..=guess / unit).rev().map(|units| units * unit).find(|&inset| !cuts(inset)).unwrap_or(0)
        });
        [insets.map(|inset| (inset >> 8) as u8), insets.map(|inset| inset as u8)]
    }
}

/// The boxes of a block's runs, or of a run's rows. Run `n` starts `n * RUN_ROWS` rows into its block.
#[derive(Clone, Copy)]
pub struct FineBoxes<'a> {
    insets: &'a [Insets],
    /// As many as a whole block has runs.
    fractions: &'a [Insets],
    ruler: Ruler,
}

const _: () = assert!(RUN_ROWS == BLOCK_RUNS);

impl FineBoxes<'_> {
    #[inline]
    pub fn len(&self) -> usize {
        self.insets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.insets.is_empty()
    }

    /// None where there is no location.
    #[inline]
    pub fn get(&self, place: usize) -> Option<Rect> {
        (self.insets[place] != NO_BOX).then(|| self.ruler.rect(self.insets[place], self.fractions[place]))
    }

    /// Measures every box, in a form that vectorises. Where there is no location, and past the end, the box means
    /// nothing.
    #[inline(always)]
    pub fn map(&self, measure: impl Fn(Rect) -> f64) -> [f64; BLOCK_RUNS] {
        let (mut insets, mut measures) = ([[0; 4]; BLOCK_RUNS], [0.0; BLOCK_RUNS]);
        insets[..self.insets.len()].copy_from_slice(self.insets);
        let fractions = &self.fractions[..BLOCK_RUNS];
        for place in 0..BLOCK_RUNS {
            measures[place] = measure(self.ruler.rect(insets[place], fractions[place]));
        }
        measures
    }
}

/// A point that is not finite, which no index accepts, counts as no location.
#[inline]
pub(crate) fn is_location(point: Point) -> bool {
    point.x.is_finite() & point.y.is_finite()
}

/// Describes the index whose runs have these boxes, but for where its insets go, and gives those. `rows` are the boxes
/// of all the rows, or none.
pub(crate) fn write(
    index: &GeoIndex,
    time_paths: &[Path],
    runs: &[Rect],
    rows: &[Rect],
    block_geohashes: Vec<u64>,
) -> (SpatialHeader, Vec<u8>) {
    let (mut block_sides, mut refined_blocks, mut rows_by_run) = (Vec::new(), Vec::new(), rows.chunks(RUN_ROWS));
    let (mut insets, mut fractions, mut row_insets) = (Vec::new(), Vec::new(), Vec::new());
    for (runs, number) in runs.chunks(BLOCK_RUNS).zip(0..) {
        let block = runs.iter().copied().fold(Rect::EMPTY, Rect::union);
        block_sides.extend(sides_of(block));
        let ruler = Ruler::new(block);
        let is_refined = runs.iter().filter(|&&run| ruler.dwarfs(run)).count() * DWARFED_ONE_IN >= runs.len();
        refined_blocks.extend(is_refined.then_some(number));
        for [whole, fraction] in runs.iter().map(|&run| ruler.insets(run, is_refined)) {
            insets.extend(whole);
            fractions.extend(fraction.into_iter().filter(|_| is_refined));
            if let Some(rows) = rows_by_run.next() {
                let ruler = Ruler::new(ruler.rect(whole, fraction));
                row_insets.extend(rows.iter().flat_map(|&row| ruler.insets(row, false)[0]));
            }
        }
    }
    fractions.resize(refined_blocks.len() * FRACTIONS_BYTES, 0);
    let header = SpatialHeader {
        path: index.path.to_string(),
        grid_min: index.grid.min(),
        grid_max: index.grid.max(),
        block_sides,
        block_geohashes,
        runs_start: 0,
        has_row_boxes: !rows.is_empty(),
        refined_blocks,
        time_paths: time_paths.iter().map(Path::to_string).collect(),
    };
    (header, [insets, fractions, row_insets].concat())
}
