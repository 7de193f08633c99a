//! Which chunks the balancer moves, as a pure function of sizes.
//!
//! A migration always carries less than the gap between its two shards, so it lowers the sum of the squared sizes.
//! That sum cannot fall for ever: left alone, a collection settles and never oscillates. Chunks' sizes are only
//! estimates, though, so [`Caution`] checks what each migration did.

use crate::ShardId;

/// What one migration may carry, which bounds how long it keeps other work on its collection waiting. A donor may have
/// to read every key that it holds to find the rows, so the allowance grows with the donor.
const MIGRATION_BYTES_LEAST: u64 = 64 << 20;
const MIGRATION_BYTES_MOST: u64 = 1 << 30;
const MIGRATION_ONE_IN: u64 = 16;
/// A gap between two shards is left alone up to this share of their mean.
const TOLERANCE_PERCENT: u64 = 2;
/// The same under a spatial key, where shares are laid out from a sample and a migration can cut an area up.
pub const AREA_TOLERANCE_PERCENT: u64 = 10;

/// Two shards that are far enough apart for data to move between them.
#[derive(Clone, Copy, Debug)]
pub struct Imbalance {
    pub donor: ShardId,
    pub recipient: ShardId,
    pub load: Load,
    gap_bytes: u64,
}

/// What one migration is to carry. It is offered the donor's chunks in key order: taking the lowest keys first moves
/// neighbours together, and leaves in place the last chunk, which rising keys keep busy.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    bytes_max: u64,
    wanted_bytes: u64,
    taken_bytes: u64,
    /// Every chunk must go in the end, so the first goes whatever its size.
    drains: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Take,
    Skip,
    Stop,
}

/// Halves the load after each migration that left the shards no more even. Where documents differ much in size, a chunk
/// can hold more than the whole gap and not seem to, and would otherwise go to and fro for ever.
#[derive(Default)]
pub struct Caution {
    /// The shards' bytes when a migration was last wanted.
    before: Vec<u64>,
    halvings: u32,
}

impl Caution {
    /// Judges the last migration by the sizes that have come of it.
    pub fn observe(&mut self, sizes: &[(ShardId, u64)], chunk_bytes_max: u64) {
        let now: Vec<u64> = sizes.iter().map(|&(_, bytes)| bytes).collect();
        let before = std::mem::replace(&mut self.before, now.clone());
        let total = |sizes: &[u64]| sizes.iter().sum::<u64>();
        let squares = |sizes: &[u64]| sizes.iter().map(|&bytes| u128::from(bytes).pow(2)).sum::<u128>();
        if before.len() != now.len() || total(&before).abs_diff(total(&now)) > chunk_bytes_max / 8 {
            // Writes or a new shard explain any change.
            self.halvings = 0;
        } else if before != now && squares(&now) >= squares(&before) {
            self.halvings = (self.halvings + 1).min(u64::BITS - 1);
        }
    }

    pub fn limit(&self, load: Load) -> Load {
        Load { bytes_max: load.bytes_max >> self.halvings, ..load }
    }
}

fn migration_bytes_max(donor_bytes: u64) -> u64 {
    (donor_bytes / MIGRATION_ONE_IN).clamp(MIGRATION_BYTES_LEAST, MIGRATION_BYTES_MOST)
}

/// Pairs each shard that holds too much with the emptiest one, the fullest first.
///
/// One batch of writes reaches its shards at different moments, so a gap no wider than the recent change
/// (`churn_bytes`) may close by itself and is left alone.
pub fn imbalances(sizes: &[(ShardId, u64)], chunk_bytes_max: u64, churn_bytes: u64) -> Vec<Imbalance> {
    let Some(&emptiest) = sizes.iter().min_by_key(|(_, bytes)| *bytes) else { return Vec::new() };
    let tolerance = (chunk_bytes_max / 2).max(mean(sizes) * TOLERANCE_PERCENT / 100) + churn_bytes;
    toward(emptiest, sizes, tolerance, chunk_bytes_max)
}

/// [`imbalances`] under a spatial key. One shard is filled before the next is begun, so that each gets one long run.
pub fn area_imbalances(sizes: &[(ShardId, u64)], chunk_bytes_max: u64, churn_bytes: u64) -> Vec<Imbalance> {
    let Some(&emptiest) = sizes.iter().min_by_key(|(_, bytes)| *bytes) else { return Vec::new() };
    let mean = mean(sizes);
    let tolerance = (chunk_bytes_max / 2).max(mean * AREA_TOLERANCE_PERCENT / 100) + churn_bytes;
    let begun = sizes.iter().filter(|(_, bytes)| (emptiest.1 + 1..mean.saturating_sub(tolerance / 4)).contains(bytes));
    let recipients = begun.max_by_key(|(_, bytes)| *bytes).into_iter().chain([&emptiest]);
    recipients.flat_map(|&recipient| toward(recipient, sizes, tolerance, chunk_bytes_max)).collect()
}

/// The sizes to judge by while a load that will bring the total to `final_bytes` is running. A shard that is below its
/// final share may still reach it, so it counts as there, and only one that has gone past it gives. The emptiest
/// comes first.
pub fn foreseen(sizes: &[(ShardId, u64)], final_bytes: u64) -> Vec<(ShardId, u64)> {
    let mut sizes = sizes.to_vec();
    sizes.sort_by_key(|(_, bytes)| *bytes);
    sizes.iter().map(|&(shard, bytes)| (shard, bytes.max(final_bytes / sizes.len() as u64))).collect()
}

fn mean(sizes: &[(ShardId, u64)]) -> u64 {
    sizes.iter().map(|(_, bytes)| bytes).sum::<u64>() / sizes.len() as u64
}

/// The recipient holds no more than the mean.
fn toward(
    (recipient, least): (ShardId, u64),
    sizes: &[(ShardId, u64)],
    tolerance: u64,
    chunk_bytes_max: u64,
) -> Vec<Imbalance> {
    let mean = mean(sizes);
    let mut found: Vec<_> = sizes
        .iter()
        .filter(|(_, bytes)| *bytes > least + tolerance)
        .map(|&(donor, bytes)| {
            let gap_bytes = bytes - least;
            // This brings one of the two to the mean. A shard under the mean gives only when the fuller ones cannot,
            // and then meets the recipient halfway.
            let wanted_bytes = if bytes > mean { (bytes - mean).min(mean - least) } else { gap_bytes / 2 };
            // Stopping well short of the gap keeps a few writes from making the way back look worthwhile.
            let bytes_max = (gap_bytes / 4 * 3).min(migration_bytes_max(bytes).max(chunk_bytes_max));
            let load = Load { bytes_max, wanted_bytes, taken_bytes: 0, drains: false };
            Imbalance { donor, recipient, load, gap_bytes }
        })
        .collect();
    found.sort_by_key(|imbalance| std::cmp::Reverse(imbalance.gap_bytes));
    found
}

impl Load {
    pub fn to_drain(donor_bytes: u64, wanted_bytes: u64) -> Load {
        Load { bytes_max: migration_bytes_max(donor_bytes), wanted_bytes, taken_bytes: 0, drains: true }
    }

    /// After the first chunk with rows none is skipped, not even an empty one, so that ownership stays in long runs.
    pub fn offer(&mut self, bytes: u64) -> Choice {
        let fits = self.taken_bytes + bytes <= self.bytes_max;
        if self.taken_bytes == 0 {
            if !self.drains && (bytes == 0 || !fits) {
                return Choice::Skip;
            }
        } else if bytes > 0 && !(fits && self.taken_bytes + bytes / 2 < self.wanted_bytes) {
            return Choice::Stop;
        }
        self.taken_bytes += bytes;
        Choice::Take
    }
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

    fn choose(mut load: Load, chunks: &[u64]) -> Vec<usize> {
        let choices = chunks.iter().map(|bytes| load.offer(*bytes)).take_while(|choice| *choice != Choice::Stop);
        choices.enumerate().filter(|(_, choice)| *choice == Choice::Take).map(|(at, _)| at).collect()
    }

    /// Migrates until the policy rests, checking that every step is progress. Returns the number of migrations.
    fn settle(shards: &mut [Vec<u64>]) -> usize {
        let squares = |shards: &[Vec<u64>]| sizes(shards).iter().map(|(_, b)| u128::from(*b).pow(2)).sum::<u128>();
        let mut migrations = 0;
        loop {
            let Some((imbalance, chosen)) = imbalances(&sizes(shards), MB, 0)
                .into_iter()
                .map(|found| (found, choose(found.load, &shards[found.donor as usize])))
                .find(|(_, chosen)| !chosen.is_empty())
            else {
                return migrations;
            };
            let before = squares(shards);
            let moved: Vec<_> = chosen.iter().rev().map(|at| shards[imbalance.donor as usize].remove(*at)).collect();
            assert!(moved.iter().sum::<u64>() <= MIGRATION_BYTES_LEAST);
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
    fn a_large_donor_gives_a_fixed_share_of_itself_each_time() {
        let load = imbalances(&[(1, 4096 * MB), (2, 0)], MB, 0)[0].load;
        assert_eq!(choose(load, &[MB; 4096]).len(), 256);
    }

    #[test]
    fn noise_and_batches_in_flight_move_nothing() {
        assert!(imbalances(&[(1, 370 * MB), (2, 366 * MB), (3, 368 * MB)], MB, 0).is_empty());
        let uneven = [(1, 8 * MB), (2, 4 * MB), (3, 8 * MB)];
        assert!(imbalances(&uneven, MB, 4 * MB).is_empty());
        assert!(!imbalances(&uneven, MB, 0).is_empty());
    }

    #[test]
    fn under_a_spatial_key_one_shard_is_filled_before_the_next() {
        let recipient = |sizes: [u64; 3]| {
            let sizes: Vec<_> = (0..).zip(sizes.map(|size| size * MB)).collect();
            area_imbalances(&sizes, MB, 0).first().map(|found| found.recipient)
        };
        assert_eq!(recipient([2900, 0, 100]), Some(2));
        assert_eq!(recipient([2010, 0, 990]), Some(1));
        assert_eq!(recipient([1040, 960, 1000]), None);
    }

    #[test]
    fn during_a_load_only_a_shard_that_is_past_its_final_share_gives() {
        let moves = |first: u64| {
            let sizes = foreseen(&[(1, first * MB), (2, 500 * MB), (3, 0)], 3000 * MB);
            area_imbalances(&sizes, MB, 0).iter().map(|found| (found.donor, found.recipient)).collect::<Vec<_>>()
        };
        assert_eq!(moves(1050), []);
        assert_eq!(moves(1300), [(1, 3)]);
    }

    #[test]
    fn a_chunk_too_large_to_move_does_not_stop_the_others() {
        let mut shards = [vec![100 * MB], vec![MB; 10], vec![]];
        settle(&mut shards);
        assert_eq!(shards.map(|chunks| chunks.len()), [1, 5, 5]);
    }

    #[test]
    fn a_chunk_that_holds_more_than_it_seems_does_not_go_to_and_fro() {
        // The only chunk that is small enough to move seems to hold 1 MB, but holds 6.
        let (rests, mut holder, mut caution) = ([50 * MB, 51 * MB], 0, Caution::default());
        let mut step = || {
            let sizes: Vec<_> =
                (0..).zip(rests).map(|(id, bytes)| (id, bytes + 6 * MB * u64::from(id == holder))).collect();
            caution.observe(&sizes, MB);
            let Imbalance { donor, recipient, load, .. } = imbalances(&sizes, MB, 0)[0];
            assert_eq!(donor, holder);
            (caution.limit(load).offer(MB) == Choice::Take).then(|| holder = recipient)
        };
        assert!((1..10).contains(&std::iter::from_fn(&mut step).take(10).count()));
    }

    #[test]
    fn writes_and_aborted_migrations_bring_no_caution() {
        let mut caution = Caution::default();
        for bytes in [10, 20, 20, 30] {
            caution.observe(&[(1, bytes * MB), (2, 0)], MB);
            assert_eq!(caution.halvings, 0);
        }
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
