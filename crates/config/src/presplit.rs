//! Prepares a collection with a spatial key for a load, from a sample of where its documents will lie.
//!
//! The sample is cut into pieces of equal weight. Those that hold no document yet are given to the shards, in one run
//! for each, so that all those of a zone will hold about as many. They move by ordinary migrations, so a write that
//! comes first, or a sample that is wrong, costs only time.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::future::join_all;
use stipple_document::{Key, KeyRange, bail, spatial_key};
use stipple_geo::Point;
use stipple_proto::{Presplit, UsageRequest};

use crate::ShardId;
use crate::collections::PROBE_PATIENCE;
use crate::error::Result;
use crate::format::{Change, Expect, Receipt, Split};
use crate::leader::Leader;
use crate::policy::AREA_TOLERANCE_PERCENT;

const SAMPLE_LOCATIONS_MAX: usize = 1 << 16;
/// A share can be off by a piece, and so can each edge that the load has with documents that are there already.
const PIECES_PER_SHARD: usize = 64;

/// A chunk into which some of the load will fall.
struct Piece {
    keys: KeyRange,
    owner: ShardId,
    is_empty: bool,
    expected_documents: f64,
}

impl Leader {
    pub async fn presplit(self, request: Presplit) -> Result<()> {
        let (_turn, collection, key) = self.sharded(&request.namespace).await?;
        let Some(index) = key.spatial() else {
            bail!(
                IllegalOperation,
                "presplit needs a \"2d\" shard key, and {} has {}",
                request.namespace,
                key.pattern()
            );
        };
        let locations = request.sample.as_chunks().0;
        if !(1..=SAMPLE_LOCATIONS_MAX).contains(&locations.len()) {
            bail!(BadValue, "a sample has from 1 to {SAMPLE_LOCATIONS_MAX} locations, not {}", locations.len());
        }
        let (id, mut held) = (collection.id(), self.documents_held(collection.id()).await?);
        if held.len() < 2 || request.documents == 0 {
            return Ok(());
        }
        let (expected_before, total) = (collection.record.expected_documents, held.values().sum::<f64>() as u64);
        if expected_before > total {
            // A load that is running has reached only some of its shards, and will leave them even.
            held.values_mut().for_each(|documents| *documents = 0.0);
        }

        let mut sample: Vec<Key> =
            locations.iter().map(|&[x, y]| spatial_key::start_at(&index.grid, Some(Point { x, y }))).collect();
        sample.sort_unstable();
        let cuts = sample.iter().step_by(sample.len().div_ceil(PIECES_PER_SHARD * held.len())).skip(1);
        let starts = cuts.map(|start| Bytes::copy_from_slice(start)).collect();
        self.commit(Change::Split(Split { collection: id, starts })).await?;

        let shares = self.split_at_zones(id).await?;
        let mut pieces = self.pieces(id, &sample, request.documents, &held).await?;
        let mut moves: BTreeMap<(ShardId, ShardId), Vec<KeyRange>> = BTreeMap::new();
        // A zone with fewer shards has less choice, so it goes first.
        let mut shares: Vec<_> = shares.iter().collect();
        shares.sort_by_key(|share| share.homes.len());
        for share in shares {
            let homes: BTreeMap<_, _> = held.clone().into_iter().filter(|(id, _)| share.homes.contains(id)).collect();
            let Some(&first) = homes.keys().next() else { continue };
            let mut own: Vec<_> = pieces.extract_if(.., |piece| share.meets(&piece.keys)).collect();
            // Strays that hold documents are left to the balancer, and the others must go to some home.
            own.retain(|piece| piece.is_empty || homes.contains_key(&piece.owner));
            let donors: Vec<_> = own.iter().map(|piece| piece.owner).collect();
            own.iter_mut().filter(|piece| !homes.contains_key(&piece.owner)).for_each(|piece| piece.owner = first);
            for ((piece, donor), shard) in own.iter().zip(donors).zip(share_out(&own, homes)) {
                *held.entry(shard).or_default() += piece.expected_documents;
                if donor != shard {
                    moves.entry((donor, shard)).or_default().push(piece.keys.clone());
                }
            }
        }
        for ((donor, recipient), mut ranges) in moves {
            ranges.sort_unstable_by(|left, right| left.start.cmp(&right.start));
            ranges.dedup_by(|next, last| (last.end == next.start).then(|| last.end = next.end.clone()).is_some());
            let ranges = ranges.iter().map(|keys| stipple_proto::KeyRange::between(&keys.start, &keys.end));
            self.insist_on_move(id, donor, recipient, ranges.collect()).await?;
        }
        if self.catalog()?.receipt(request.request_id).is_some() {
            return Ok(());
        }
        let documents = expected_before.max(total).saturating_add(request.documents);
        let expect = Change::Expect(Expect { collection: id, documents, documents_before: None });
        self.commit_once(expect, Some(Receipt::of(request.request_id))).await
    }

    /// By each shard that is running and may be given data.
    async fn documents_held(&self, id: u64) -> Result<BTreeMap<ShardId, f64>> {
        let shards: Vec<_> = self.catalog()?.open_shards().collect();
        let probe = async |shard| {
            let request = UsageRequest { changed_after: Some(0), collection: Some(id) };
            let usage = self.usage_of(shard, request, PROBE_PATIENCE).await.filter(|it| it.short_nodes.is_empty())?;
            Some((shard, usage.collections.first().map_or(0.0, |held| held.documents as f64)))
        };
        Ok(join_all(shards.into_iter().map(probe)).await.into_iter().flatten().collect())
    }

    /// The chunks of these shards that hold a key of the sorted sample, in key order.
    async fn pieces(
        &self,
        id: u64,
        sample: &[Key],
        documents: u64,
        shards: &BTreeMap<ShardId, f64>,
    ) -> Result<Vec<Piece>> {
        let below = |bound: &Key| sample.partition_point(|key| key < bound);
        let mut pieces = Vec::new();
        for &owner in shards.keys() {
            let collection = self.collection(id)?;
            let own = sample.iter().filter(|key| collection.chunks.owner(key) == owner);
            let mut asked: Vec<KeyRange> = own.map(|key| collection.chunks.chunk(key).range()).collect();
            asked.dedup();
            for (keys, bytes) in self.survey_all(id, owner, asked).await? {
                let share = (below(&keys.end) - below(&keys.start)) as f64 / sample.len() as f64;
                pieces.push(Piece { keys, owner, is_empty: bytes == 0, expected_documents: share * documents as f64 });
            }
        }
        pieces.sort_unstable_by(|left, right| left.keys.start.cmp(&right.keys.start));
        Ok(pieces)
    }
}

/// The shard that each piece is to have. `held` counts the documents of each shard, and has every owner.
fn share_out(pieces: &[Piece], mut held: BTreeMap<ShardId, f64>) -> Vec<ShardId> {
    let mut unmoved = held.clone();
    for piece in pieces {
        *unmoved.entry(piece.owner).or_default() += piece.expected_documents;
        *held.entry(piece.owner).or_default() += if piece.is_empty { 0.0 } else { piece.expected_documents };
    }
    let total: f64 = unmoved.values().sum();
    let gap =
        unmoved.values().fold(0.0, |most, &it| it.max(most)) - unmoved.values().fold(total, |least, &it| it.min(least));
    if gap <= total / held.len() as f64 * AREA_TOLERANCE_PERCENT as f64 / 200.0 {
        return pieces.iter().map(|piece| piece.owner).collect();
    }

    // The shards are filled to one level, which those that are above it already do not raise.
    let mut rising: Vec<f64> = held.values().copied().collect();
    rising.sort_unstable_by(f64::total_cmp);
    let mut poured = total - rising.iter().sum::<f64>();
    let levels = rising.iter().zip(1..).map(|(documents, count)| {
        poured += documents;
        poured / f64::from(count)
    });
    let level = levels.fold(f64::INFINITY, f64::min);

    // Shards take their turns in the order in which they own pieces now, so that few runs are added.
    let mut turns: Vec<(ShardId, f64)> = held.into_iter().filter(|(_, documents)| *documents < level).collect();
    turns.sort_by_cached_key(|(shard, _)| pieces.iter().position(|piece| piece.owner == *shard).unwrap_or(usize::MAX));
    let mut turns = turns.into_iter().map(|(shard, documents)| (shard, level - documents));
    let (mut taker, mut room) = (None, 0.0);
    let shard_of = |piece: &Piece| {
        if !piece.is_empty {
            return piece.owner;
        }
        while room <= piece.expected_documents / 2.0
            && let Some((shard, more)) = turns.next()
        {
            (taker, room) = (Some(shard), room + more);
        }
        room -= piece.expected_documents;
        taker.unwrap_or(piece.owner)
    };
    pieces.iter().map(shard_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece expects ten documents, and is written as its owner. A capital letter marks one that is not empty.
    fn shared(pieces: &str, held: [u32; 3]) -> String {
        let piece = |letter: char| Piece {
            keys: KeyRange::all(),
            owner: letter.to_ascii_lowercase().into(),
            is_empty: letter.is_lowercase(),
            expected_documents: 10.0,
        };
        let held = ('a'..).map(ShardId::from).zip(held.map(f64::from)).collect();
        share_out(&pieces.chars().map(piece).collect::<Vec<_>>(), held).into_iter().flat_map(char::from_u32).collect()
    }

    #[test]
    fn empty_pieces_even_the_shards_out_in_one_run_each() {
        for (pieces, held, wanted) in [
            ("bbbbbb", [0, 0, 0], "bbaacc"),
            ("bbaacc", [0, 0, 0], "bbaacc"),
            ("cccccc", [500, 10, 30], "ccbbbb"),
            ("AAaaaa", [10, 10, 10], "aabbcc"),
            ("AAAAAA", [10, 10, 10], "aaaaaa"),
            ("aaa", [9000, 9000, 9000], "aaa"),
        ] {
            assert_eq!(shared(pieces, held), wanted, "{pieces} beside {held:?}");
        }
    }
}
