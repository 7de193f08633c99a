//! Finds large segments that cover the same ground, as points that arrive in no order leave them, and cuts the next
//! tile from them: one stretch of the geohash curve from each. A search near a point then meets few segments.
//!
//! A tile takes whole blocks and leaves them deleted, so each step is an ordinary merge of bounded size, and nothing
//! need be remembered between steps.

use std::ops::Range;

use crate::gathered::InputBlock;
use crate::part::Part;
use crate::policy::{ROW_SIZE_MIN, whole_size};

/// Segments are tiled once this many of like density lie over one another.
const DEPTH_MIN: usize = 4;
/// Overlap is judged along the first so many live blocks of a segment.
const PROBE_BLOCKS: usize = 4;
/// A segment with more blocks than this along a probe is so much denser that rewriting it would not pay.
const PEER_BLOCKS_MAX: usize = 4 * PROBE_BLOCKS;
/// A tile takes whole blocks, so segments of fewer than this, which large documents make, would stay as tangled.
const BLOCKS_MIN: usize = 2 * PEER_BLOCKS_MAX;

/// A part along the curve.
struct Stretch<'a> {
    part: &'a Part,
    /// That of the first row of each block.
    geohashes: &'a [u64],
    first_live: usize,
}

impl<'a> Stretch<'a> {
    fn of(part: &'a Part) -> Option<Stretch<'a>> {
        let geohashes = &part.segment.spatial.as_ref()?.block_geohashes[..];
        let first_live = (0..geohashes.len()).find(|&block| part.live_rows_in(block) > 0)?;
        (geohashes.len() >= BLOCKS_MIN).then_some(Stretch { part, geohashes, first_live })
    }

    /// The live blocks from the first that starts at or after `geohash`.
    fn blocks_from(&self, geohash: u64) -> impl Iterator<Item = usize> {
        let first = self.geohashes.partition_point(|&start| start < geohash).max(self.first_live);
        (first..self.geohashes.len()).filter(|&block| self.part.live_rows_in(block) > 0)
    }

    /// How many live blocks start in a range, counted only as far as matters.
    fn blocks_in(&self, range: Range<u64>) -> usize {
        if self.geohashes[self.first_live] >= range.end || self.geohashes[self.geohashes.len() - 1] < range.start {
            return 0;
        }
        let inside = self.blocks_from(range.start).take_while(|&block| self.geohashes[block] < range.end);
        inside.take(PEER_BLOCKS_MAX + 1).count()
    }

    /// The start, middle and end of its first live blocks.
    fn probe(&self) -> Option<[u64; 3]> {
        let mut starts = self.blocks_from(0).step_by(PROBE_BLOCKS / 2).map(|block| self.geohashes[block]);
        Some([starts.next()?, starts.next()?, starts.next()?])
    }

    /// Whether its rows lie among those of a probe, and are about as dense.
    fn is_peer(&self, [start, middle, end]: [u64; 3]) -> bool {
        let halves = [start..middle, middle..end].map(|half| self.blocks_in(half));
        halves[0] > 0 && halves[1] > 0 && halves[0] + halves[1] <= PEER_BLOCKS_MAX
    }
}

/// The inputs of a tile of about the size `full`, and its blocks along the curve. The parts share one geo index.
pub(crate) fn next_tile<'a>(parts: &[&'a Part], full: u64) -> Option<(Vec<&'a Part>, Vec<InputBlock>)> {
    let mut stretches: Vec<Stretch> = parts.iter().filter_map(|part| Stretch::of(part)).collect();
    let is_deep = |probe: &[u64; 3]| stretches.iter().filter(|other| other.is_peer(*probe)).count() >= DEPTH_MIN;
    let mut probes: Vec<[u64; 3]> = stretches.iter().filter_map(Stretch::probe).collect();
    probes.sort_unstable();
    let [start, _, end] = probes.into_iter().find(is_deep)?;
    stretches.retain(|other| other.geohashes[other.first_live] < end && other.blocks_in(start..end) <= PEER_BLOCKS_MAX);

    let mut along = Vec::new();
    for (input, stretch) in stretches.iter().enumerate() {
        along.extend(stretch.blocks_from(start).map(|block| (stretch.geohashes[block], input, block)));
    }
    along.sort();
    let (mut total, mut blocks) = (0, Vec::new());
    for (_, input, block) in along {
        let part = stretches[input].part;
        total += part.live_rows_in(block) as u64 * (whole_size(part) / part.segment.rows() as u64).max(ROW_SIZE_MIN);
        if total > full && !blocks.is_empty() {
            break;
        }
        blocks.push(InputBlock { input, block });
    }
    Some((stretches.iter().map(|stretch| stretch.part).collect(), blocks))
}
