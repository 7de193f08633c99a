//! Splitting a batch by shard, without I/O.

use std::collections::VecDeque;

use stipple_config::ShardId;
use stipple_document::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Everything that the statement can touch is on this shard.
    Shard(ShardId),
    /// The statement needs several steps of its own.
    Alone,
}

/// One shard's statements, in order.
#[derive(Debug)]
pub struct Part {
    pub shard: ShardId,
    pub ids: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Round {
    pub parts: Vec<Part>,
    pub alone: Vec<u32>,
    pub refused: Vec<(u32, Error)>,
}

impl Round {
    /// Takes every pending statement or, if order matters, either one that no shard can take or all up to the next.
    pub fn take(pending: &mut VecDeque<u32>, ordered: bool, place: impl Fn(u32) -> Result<Place>) -> Round {
        let mut round = Round::default();
        while let Some(id) = pending.pop_front() {
            match place(id) {
                Ok(Place::Shard(shard)) => {
                    match round.parts.iter_mut().find(|part| part.shard == shard) {
                        Some(part) => part.ids.push(id),
                        None => round.parts.push(Part { shard, ids: vec![id] }),
                    }
                    continue;
                }
                _ if ordered && !round.parts.is_empty() => pending.push_front(id),
                Ok(Place::Alone) => round.alone.push(id),
                Err(error) => round.refused.push((id, error)),
            }
            if ordered {
                break;
            }
        }
        round
    }
}

/// Removes and returns the statements from `end` on.
pub fn cut(parts: &mut Vec<Part>, end: u32) -> Vec<u32> {
    let mut removed = Vec::new();
    parts.retain_mut(|part| {
        let kept = part.ids.partition_point(|&id| id < end);
        removed.extend(part.ids.drain(kept..));
        kept > 0
    });
    removed
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use stipple_document::Code;

    use super::*;

    /// Numbers below 3 stand for shards.
    fn place(kind: u32) -> Result<Place> {
        match kind {
            0..3 => Ok(Place::Shard(kind)),
            3 => Ok(Place::Alone),
            _ => Err(Error::new(Code::BadValue, "refused")),
        }
    }

    fn sent(parts: &[Part]) -> Vec<u32> {
        let mut ids: Vec<u32> = parts.iter().flat_map(|part| part.ids.clone()).collect();
        ids.sort_unstable();
        ids
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(500))]

        #[test]
        fn every_statement_goes_once_to_its_place(kinds in prop::collection::vec(0..5u32, 1..60), ordered: bool) {
            let mut pending: VecDeque<u32> = (0..kinds.len() as u32).collect();
            let (mut taken, mut rounds) = (Vec::new(), 0);
            while !pending.is_empty() {
                let round = Round::take(&mut pending, ordered, |id| place(kinds[id as usize]));
                for part in &round.parts {
                    prop_assert!(part.ids.is_sorted() && part.ids.iter().all(|&id| kinds[id as usize] == part.shard));
                }
                prop_assert!(round.alone.iter().all(|&id| kinds[id as usize] == 3));
                taken.extend(sent(&round.parts).into_iter().chain(round.alone));
                taken.extend(round.refused.iter().map(|(id, _)| id));
                rounds += 1;
            }
            // However the shards alternate, only a statement that no shard can take starts a new round.
            let runs = kinds.chunk_by(|a, b| *a < 3 && *b < 3).count();
            prop_assert_eq!(rounds, if ordered { runs } else { 1 });
            if !ordered {
                taken.sort_unstable();
            }
            prop_assert_eq!(taken, (0..kinds.len() as u32).collect::<Vec<_>>());
        }

        #[test]
        fn a_cut_keeps_exactly_the_earlier_statements(shards in prop::collection::vec(0..3u32, 20), end in 0..=20u32) {
            let mut parts = Round::take(&mut (0..20).collect(), true, |id| place(shards[id as usize])).parts;
            let mut removed = cut(&mut parts, end);
            removed.sort_unstable();
            prop_assert!(parts.iter().all(|part| !part.ids.is_empty()));
            prop_assert_eq!((sent(&parts), removed), ((0..end).collect(), (end..20).collect()));
        }
    }
}
