//! The octree of a COPC 1.0 file, and the two records that describe it.
//!
//! A node lays a grid over its cube, keeps the first point in each cell, and deals the rest to its children. So each
//! level covers the cloud evenly at twice the resolution of the one above. A node with few points keeps them all. The
//! tree is built depth first, with the points of large nodes on disk, so memory does not grow with the cloud.

use laz::laszip::ChunkTableEntry;

use super::chunks::{Chunks, chunk_points};
use super::head::Tally;
use super::pile::{PIECE_BYTES, Pile};
use super::shape::Shape;
use super::{Error, Options};
use crate::las::bytes_at;

pub(super) const INFO_BYTES: usize = 160;
/// A node's grid has 128 cells along each axis.
const GRID_BITS: u32 = 7;
/// About twice what a node takes from a flat surface, so that a leaf is not much denser than its level.
const LEAF_POINTS_MAX: usize = 30_000;
/// The cells of this level are two steps of a coordinate wide at the most.
const LEVEL_MAX: u32 = 24;

/// A level, and a position along each axis among the nodes of that level.
#[derive(Clone, Copy, Default)]
struct Key {
    level: u32,
    position: [u32; 3],
}

pub(super) struct Octree {
    least: [f64; 3],
    side: f64,
    /// In the order of their chunks.
    keys: Vec<Key>,
}

impl Octree {
    /// Gives `chunks` one chunk for each node.
    pub fn build(
        points: Pile,
        tally: &Tally,
        shape: &Shape,
        options: &Options,
        chunks: &mut Chunks,
    ) -> Result<Self, Error> {
        let [least, greatest] = tally.bounds(shape);
        // The cube starts at the lowest corner, as flat ground through its middle would cut every node in two.
        let margins = shape.grids.map(|grid| grid.scale.abs() / 2.0);
        let sides = (0..3).map(|axis| greatest[axis] - least[axis] + 2.0 * margins[axis]);
        let side = sides.fold(0.0, f64::max);
        let mut tree = Self { least: std::array::from_fn(|axis| least[axis] - margins[axis]), side, keys: Vec::new() };
        let mut waiting = vec![(Key::default(), points)];
        while let Some((key, pile)) = waiting.pop() {
            if pile.bytes() > 0 {
                let (own, children) = tree.split(key, pile, shape, options)?;
                tree.keys.push(key);
                chunks.push(own)?;
                waiting.extend(children.into_iter().enumerate().rev().map(|(octant, pile)| {
                    let position = std::array::from_fn(|axis| key.position[axis] << 1 | (octant as u32 >> axis) & 1);
                    (Key { level: key.level + 1, position }, pile)
                }));
            }
        }
        Ok(tree)
    }

    /// A node's own records, and those of each octant.
    fn split(&self, key: Key, pile: Pile, shape: &Shape, options: &Options) -> Result<(Vec<u8>, Vec<Pile>), Error> {
        let record_bytes = shape.record_bytes();
        let leaf_bytes_max = LEAF_POINTS_MAX.min(chunk_points(shape)) * record_bytes;
        let own_bytes_max = options.held_bytes_max.max(leaf_bytes_max);
        let is_leaf = pile.bytes() <= leaf_bytes_max as u64 || key.level == LEVEL_MAX;
        if is_leaf && pile.bytes() > own_bytes_max as u64 {
            let points = pile.bytes() / record_bytes as u64;
            return Err(Error::Refused(format!("{points} points lie at one spot, too many for COPC: export to LAZ")));
        }
        let mut own = Vec::new();
        if is_leaf {
            pile.drain(record_bytes, |record| {
                own.extend_from_slice(record);
                Ok(())
            })?;
            return Ok((own, Vec::new()));
        }
        let fits_memory = pile.bytes() <= options.held_bytes_max as u64;
        let held_bytes_max = if fits_memory { usize::MAX } else { PIECE_BYTES.min(options.held_bytes_max) };
        let mut children: Vec<Pile> = (0..8).map(|_| Pile::new(&options.scratch, held_bytes_max)).collect();
        let mut taken = vec![0u64; (1 << (3 * GRID_BITS)) / 64];
        // Every level scales by a power of two, so a point's cell is always within the octant that it was dealt to.
        let cells_per_unit = f64::from(1u32 << (key.level + GRID_BITS)) / self.side;
        pile.drain(record_bytes, |record| {
            let (mut cell, mut octant) = (0, 0);
            for axis in 0..3 {
                let coordinate = shape.coordinate(axis, i32::from_le_bytes(bytes_at(record, 4 * axis)));
                let along = ((coordinate - self.least[axis]) * cells_per_unit) as u32;
                let along = along.saturating_sub(key.position[axis] << GRID_BITS).min((1 << GRID_BITS) - 1) as usize;
                cell = cell << GRID_BITS | along;
                octant |= along >> (GRID_BITS - 1) << axis;
            }
            let (word, bit) = (&mut taken[cell / 64], 1 << (cell % 64));
            if *word & bit != 0 || own.len() >= own_bytes_max {
                return children[octant].push(record);
            }
            *word |= bit;
            own.extend_from_slice(record);
            Ok(())
        })?;
        Ok((own, children))
    }

    /// The body of the hierarchy record, which is one page.
    pub fn hierarchy(&self, chunks: &[(u64, ChunkTableEntry)]) -> Vec<u8> {
        let mut page = Vec::new();
        for (key, (offset, chunk)) in self.keys.iter().zip(chunks) {
            page.extend([key.level].into_iter().chain(key.position).flat_map(u32::to_le_bytes));
            page.extend(offset.to_le_bytes());
            page.extend(
                [chunk.byte_count, chunk.point_count].into_iter().flat_map(|count| (count as u32).to_le_bytes()),
            );
        }
        // A tree with no points is a root with none, which is an entry of zeros.
        page.resize(page.len().max(32), 0);
        page
    }

    /// The body of the info record.
    pub fn info(&self, hierarchy_offset: u64, hierarchy_bytes: u64, times: [f64; 2]) -> Vec<u8> {
        let (half, spacing) = (self.side / 2.0, self.side / f64::from(1 << GRID_BITS));
        let cube = self.least.map(|least| least + half).into_iter().chain([half, spacing]).map(f64::to_bits);
        let words = cube.chain([hierarchy_offset, hierarchy_bytes]).chain(times.map(f64::to_bits));
        let mut body: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        body.resize(INFO_BYTES, 0);
        body
    }
}
