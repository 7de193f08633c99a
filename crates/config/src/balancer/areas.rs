//! What a migration carries under a spatial key: one stretch of keys, beside the recipient's own where it can be. So
//! borders shift and few are added, and most small regions stay on one shard.

use stipple_document::{Key, KeyRange};

use super::surveys::PAGE_CHUNKS_MIN;
use crate::error::Result;
use crate::leader::Leader;
use crate::policy::{Choice, Load};
use crate::{Owners, ShardId, Span};

/// A run of the donor's, and the end from which it is given.
struct Edge<'a> {
    run: Span<'a>,
    is_upper: bool,
}

/// The donor's runs, first those that have the recipient on more sides.
fn edges<'a>(owners: &'a Owners, within: &'a KeyRange, donor: ShardId, recipient: ShardId) -> Vec<Edge<'a>> {
    let runs: Vec<Span> = owners.owners(within).collect();
    let is_recipients = |place: usize| runs.get(place).is_some_and(|run| run.shard == recipient);
    let own = runs.iter().enumerate().filter(|(_, run)| run.shard == donor);
    let mut sided: Vec<_> =
        own.map(|(place, &run)| (run, is_recipients(place.wrapping_sub(1)), is_recipients(place + 1))).collect();
    sided.sort_by_key(|&(_, below, above)| u8::from(!below) + u8::from(!above));
    sided.into_iter().map(|(run, below, above)| Edge { run, is_upper: above && !below }).collect()
}

impl Leader {
    /// The range for one migration from `within`, or none.
    pub(super) async fn choose_area(
        &self,
        id: u64,
        (donor, recipient): (ShardId, ShardId),
        within: &KeyRange,
        load: Load,
    ) -> Result<Option<KeyRange>> {
        let collection = self.collection(id)?;
        for edge in edges(&collection.chunks, within, donor, recipient) {
            let run = edge.run.range();
            let mut chunks: Vec<Span> = collection.chunks.chunks_on(donor, &run).collect();
            if edge.is_upper {
                chunks.reverse();
            }
            if let Some(stretch) = self.stretch(id, &chunks, edge.is_upper, load).await? {
                return Ok(Some(stretch));
            }
        }
        Ok(None)
    }

    /// Offers neighbouring chunks to `load` in the order given, and surveys only as far as it must.
    async fn stretch(&self, id: u64, chunks: &[Span<'_>], descends: bool, mut load: Load) -> Result<Option<KeyRange>> {
        let (mut stretch, mut has_rows) = (None::<KeyRange>, false);
        'pages: for page in chunks.chunks(PAGE_CHUNKS_MIN) {
            let (first, last) = (page[0], page[page.len() - 1]);
            let (start, end) = (Key::from_bytes(first.start.min(last.start)), Key::from_bytes(first.end.max(last.end)));
            let mut sized = self.survey_all(id, first.shard, vec![KeyRange { start, end }]).await?;
            if descends {
                sized.reverse();
            }
            for (chunk, bytes) in sized {
                match load.offer(bytes) {
                    Choice::Stop => break 'pages,
                    Choice::Skip if bytes > 0 => stretch = None,
                    // Empty chunks go along, or they would be left between the recipient's runs.
                    choice => {
                        has_rows |= choice == Choice::Take;
                        let known = stretch.take().unwrap_or_else(|| chunk.clone());
                        stretch = Some(KeyRange { start: known.start.min(chunk.start), end: known.end.max(chunk.end) });
                    }
                }
            }
        }
        Ok(stretch.filter(|_| has_rows))
    }
}
