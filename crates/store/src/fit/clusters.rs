//! Finds the clusters in which a block's values lie, such as the times of a scanner's sweeps or a few distinct values.

use crate::block::TABLE_ENTRIES_MAX;
use crate::lane::BLOCK_ROWS;
use crate::packing::width_of;
use crate::radix::sort_by_bits;

/// Values are sorted with their rows in their low bits.
const ROW_BITS: u32 = BLOCK_ROWS.ilog2();

pub(super) struct Clusters {
    /// Each row's cluster. They are numbered in rising order, so neighbours often have like codes.
    pub codes: Vec<i64>,
    /// A row of each cluster.
    members: Vec<usize>,
}

impl Clusters {
    /// Cuts the sorted values at every gap of some width or more. None unless that saves a bit a row.
    pub fn find(quotients: &[i64]) -> Option<Clusters> {
        let (rows, width) = (quotients.len(), width_of(quotients.iter().fold(0, |all, &one| all | one as u64)));
        if width + ROW_BITS > u64::BITS {
            return None;
        }
        let mut sorted: Vec<u64> =
            quotients.iter().zip(0..).map(|(&one, row)| (one as u64) << ROW_BITS | row).collect();
        sort_by_bits(&mut sorted, ROW_BITS, width, &mut Vec::new());
        let value = |place: usize| sorted[place] >> ROW_BITS;
        let gaps: Vec<u8> = (1..rows).map(|place| width_of(value(place) - value(place - 1)) as u8).collect();
        let mut counts = [0; u64::BITS as usize];
        gaps.iter().for_each(|&gap| counts[usize::from(gap)] += 1);

        let starts_at = |gap_min: u8| (0..rows).filter(|&place| place == 0 || gaps[place - 1] >= gap_min).collect();
        let mut cuts = 0;
        let possible = (1..=width as u8).rev().filter(|&gap| counts[usize::from(gap)] > 0).take_while(|&gap| {
            cuts += counts[usize::from(gap)];
            cuts < TABLE_ENTRIES_MAX
        });
        let possible: Vec<u8> = possible.collect();
        let (mut starts, mut best, mut least_bits): (Vec<usize>, _, _) =
            (starts_at(*possible.last()?), None, rows * (width as usize - 1));
        for &gap_min in possible.iter().rev() {
            starts.retain(|&place| place == 0 || gaps[place - 1] >= gap_min);
            let ends = starts[1..].iter().chain([&rows]);
            let widest = starts.iter().zip(ends).fold(0, |all, (&start, &end)| all | (value(end - 1) - value(start)));
            let row_bits = width_of(starts.len() as u64 - 1) + width_of(widest);
            let bits = rows * row_bits as usize + starts.len() * width as usize;
            if bits < least_bits {
                (best, least_bits) = (Some(starts.clone()), bits);
            }
        }

        let (starts, mut codes, row_at) = (best?, vec![0; rows], |place: usize| sorted[place] as usize % BLOCK_ROWS);
        for (code, (&start, &end)) in starts.iter().zip(starts[1..].iter().chain([&rows])).enumerate() {
            (start..end).for_each(|place| codes[row_at(place)] = code as i64);
        }
        Some(Clusters { codes, members: starts.into_iter().map(row_at).collect() })
    }

    /// One row of the same cluster, which is the same for all of it.
    pub fn anchor(&self, row: usize) -> usize {
        self.members[self.codes[row] as usize]
    }

    /// Takes from each residual the least in its cluster, and returns those.
    pub fn subtract_starts(&self, residuals: &mut [i64]) -> Vec<i64> {
        let mut starts = vec![i64::MAX; self.members.len()];
        for (&residual, &code) in residuals.iter().zip(&self.codes) {
            starts[code as usize] = starts[code as usize].min(residual);
        }
        for (residual, &code) in residuals.iter_mut().zip(&self.codes) {
            *residual = residual.wrapping_sub(starts[code as usize]);
        }
        starts
    }
}
