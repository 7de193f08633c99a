//! Which chunks the balancer moves, as a pure function of sizes.
//!
//! A migration always carries less than the gap between its two shards, so it lowers the sum of the squared sizes.
//! That sum cannot fall for ever: left alone, a collection settles and never oscillates.

use crate::ShardId;

/// Bounds how long one migration keeps other work on its collection waiting, unless chunks are set larger.
const MIGRATION_BYTES_MAX: u64 = 64 << 20;
/// Bounds the size of the log entries that describe a migration.
const MIGRATION_CHUNKS_MAX: usize = 4096;

/// Two shards that are far enough apart for data to move between them.
#[derive(Clone, Copy, Debug)]
pub struct Imbalance {
    pub donor: ShardId,
    pub recipient: ShardId,
    gap_bytes: u64,
    bytes_max: u64,
    /// What brings one of the two to the mean.
    wanted_bytes: u64,
}

/// Pairs each shard that holds too much with the emptiest one, the fullest first.
///
/// One batch of writes reaches its shards at different moments, so a gap no wider than the recent change
/// (`churn_bytes`) may close by itself and is left alone.
pub fn imbalances(sizes: &[(ShardId, u64)], chunk_bytes_max: u64, churn_bytes: u64) -> Vec<Imbalance> {
    let Some(&(recipient, least)) = sizes.iter().min_by_key(|(_, bytes)| *bytes) else { return Vec::new() };
    let mean = sizes.iter().map(|(_, bytes)| bytes).sum::<u64>() / sizes.len() as u64;
    let tolerance = (chunk_bytes_max / 2).max(mean / 50) + churn_bytes;
    let mut found: Vec<_> = sizes
        .iter()
        .filter(|(_, bytes)| bytes - least > tolerance)
        .map(|&(donor, bytes)| {
            let gap_bytes = bytes - least;
            // A shard under the mean gives only when the fuller ones cannot, and then meets the recipient halfway.
            let wanted_bytes = if bytes > mean { (bytes - mean).min(mean - least) } else { gap_bytes / 2 };
            // Stopping well short of the gap keeps a few writes from making the way back look worthwhile.
            let bytes_max = (gap_bytes / 4 * 3).min(MIGRATION_BYTES_MAX.max(chunk_bytes_max));
            Imbalance { donor, recipient, gap_bytes, bytes_max, wanted_bytes }
        })
        .collect();
    found.sort_by_key(|imbalance| std::cmp::Reverse(imbalance.gap_bytes));
    found
}

impl Imbalance {
    /// Picks from the donor's chunks, given in key order with their sizes. Taking the lowest keys first moves
    /// neighbours together, and leaves in place the last chunk, which rising keys keep busy.
    pub fn choose<T>(&self, chunks: impl IntoIterator<Item = (T, u64)>) -> Vec<T> {
        let mut chosen = Vec::new();
        let mut total = 0;
        for (chunk, bytes) in chunks {
            let comes_closer = chosen.is_empty() || total + bytes / 2 < self.wanted_bytes;
            if bytes > 0 && total + bytes <= self.bytes_max && comes_closer && chosen.len() < MIGRATION_CHUNKS_MAX {
                chosen.push(chunk);
                total += bytes;
            }
        }
        chosen
    }
}

/// Picks the lowest of a draining shard's chunks, up to about `wanted_bytes`. The first goes whatever its size.
pub fn choose_to_drain<T>(chunks: impl IntoIterator<Item = (T, u64)>, wanted_bytes: u64) -> Vec<T> {
    let mut chosen = Vec::new();
    let mut total = 0;
    for (chunk, bytes) in chunks.into_iter().take(MIGRATION_CHUNKS_MAX) {
        let is_too_much = total + bytes / 2 > wanted_bytes || total + bytes > MIGRATION_BYTES_MAX;
        if is_too_much && total > 0 && bytes > 0 {
            break;
        }
        chosen.push(chunk);
        total += bytes;
    }
    chosen
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MB: u64 = 1 << 20;

    fn sizes(shards: &[Vec<u64>]) -> Vec<(ShardId, u64)> {
        (0..).zip(shards.iter().map(|chunks| chunks.iter().sum())).collect()
    }

    fn gap(shards: &[Vec<u64>]) -> u64 {
        let bytes = || sizes(shards).into_iter().map(|(_, bytes)| bytes);
        bytes().max().unwrap() - bytes().min().unwrap()
    }

    /// Migrates until the policy rests, checking that every step is progress. Returns the number of migrations.
    fn settle(shards: &mut [Vec<u64>]) -> usize {
        let squares = |shards: &[Vec<u64>]| sizes(shards).iter().map(|(_, b)| u128::from(*b).pow(2)).sum::<u128>();
        let mut migrations = 0;
        loop {
            let Some((imbalance, chosen)) = imbalances(&sizes(shards), MB, 0)
                .into_iter()
                .map(|found| (found, found.choose(shards[found.donor as usize].iter().copied().enumerate())))
                .find(|(_, chosen)| !chosen.is_empty())
            else {
                return migrations;
            };
            let before = squares(shards);
            let moved: Vec<_> = chosen.iter().rev().map(|at| shards[imbalance.donor as usize].remove(*at)).collect();
            assert!(moved.iter().sum::<u64>() <= MIGRATION_BYTES_MAX);
            shards[imbalance.recipient as usize].extend(moved);
            assert!(squares(shards) < before);
            migrations += 1;
        }
    }

    #[test]
    fn a_load_on_one_shard_evens_out_in_two_migrations() {
        let mut shards = [vec![MB * 3 / 4; 147], vec![], vec![]];
        assert_eq!(settle(&mut shards), 2);
        assert_eq!(gap(&shards), 0);
    }

    #[test]
    fn a_small_collection_gets_as_even_as_its_chunks_allow() {
        let mut shards = [vec![MB * 5 / 8; 8], vec![], vec![]];
        settle(&mut shards);
        assert_eq!(gap(&shards), MB * 5 / 8);
    }

    #[test]
    fn noise_and_batches_in_flight_move_nothing() {
        assert!(imbalances(&[(1, 370 * MB), (2, 366 * MB), (3, 368 * MB)], MB, 0).is_empty());
        let uneven = [(1, 8 * MB), (2, 4 * MB), (3, 8 * MB)];
        assert!(imbalances(&uneven, MB, 4 * MB).is_empty());
        assert!(!imbalances(&uneven, MB, 0).is_empty());
    }

    #[test]
    fn a_chunk_too_large_to_move_does_not_stop_the_others() {
        let mut shards = [vec![100 * MB], vec![MB; 10], vec![]];
        settle(&mut shards);
        assert_eq!(shards.map(|chunks| chunks.len()), [1, 5, 5]);
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn any_start_settles_close_to_even(
            mut shards in prop::collection::vec(prop::collection::vec(0..=MB, 0..400), 2..8),
        ) {
            let mean = shards.iter().flatten().sum::<u64>() / shards.len() as u64;
            prop_assert!(settle(&mut shards) <= 4 * shards.len());
            prop_assert!(gap(&shards) <= (MB * 4 / 3 + 4).max(mean / 50));
        }
    }
}
