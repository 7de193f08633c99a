//! Surveys chunks a page at a time, and splits those that are too large.
//!
//! A shard says where it has grown, and only those chunks are surveyed. All of its chunks are only when it cannot say:
//! after a change of either leader, or of the chunk size.

use std::collections::VecDeque;
use std::time::Duration;

use stipple_document::{Key, KeyRange};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{CollectionUsage, GrowthRequest};

use crate::catalog::Collection;
use crate::error::Result;
use crate::format::{Change, Split};
use crate::leader::Leader;
use crate::policy::{Choice, Load};
use crate::shards::{PATIENCE, span_of, unexpected};
use crate::{ShardId, Span};

/// These bound one survey's time and messages, and the log entry that holds its splits.
pub const PAGE_CHUNKS_MAX: usize = 1024;
const PAGE_KEY_BYTES_MAX: usize = 1 << 20;
/// The search for chunks to move begins with a page this small, and doubles it.
pub(super) const PAGE_CHUNKS_MIN: usize = 128;
/// Bounds the size of the log entries that describe a migration.
pub(super) const MIGRATION_RANGES_MAX: usize = 1024;
/// A shard notes a key for every such share of a chunk that is written.
const GROWTH_GRAINS: u64 = 8;
/// No page is begun once a shard's surveys have taken this long in a round.
const ROUND_TIME_MAX: Duration = Duration::from_millis(25);
/// While writes go on, a shard rests this many times as long as its last surveys took.
const REST_FACTOR: u32 = 50;

/// What is known of one shard's chunks of one collection.
#[derive(Default)]
pub struct Watch {
    chunk_bytes_max: u64,
    /// The shard's `written_bytes` when it last said where it had grown.
    written_bytes: Option<u64>,
    /// The keys whose chunks are still to be surveyed, ascending.
    pending: VecDeque<KeyRange>,
    rested_at: Duration,
}

impl Leader {
    /// Does a round's share of splitting on one shard. Returns whether none is left to do.
    pub(super) async fn split_grown(
        &self,
        collection: &Collection,
        (shard, usage): (ShardId, CollectionUsage),
        is_written_to: bool,
        watch: &mut Watch,
    ) -> Result<bool> {
        let (id, chunk_bytes_max) = (collection.id(), collection.record.info.chunk_bytes_max);
        if watch.chunk_bytes_max != chunk_bytes_max {
            *watch = Watch { chunk_bytes_max, ..Watch::default() };
        }
        let grain_bytes = chunk_bytes_max / GROWTH_GRAINS;
        let has_grown =
            |watch: &Watch| watch.written_bytes.is_none_or(|known| usage.written_bytes >= known + grain_bytes);
        if usage.bson_bytes <= chunk_bytes_max || watch.pending.is_empty() && !has_grown(watch) {
            return Ok(true);
        }
        let clock = &self.server.host.clock;
        if is_written_to && clock.monotonic() < watch.rested_at {
            return Ok(false);
        }
        if watch.pending.is_empty() {
            let request = GrowthRequest { collection: id, since_bytes: watch.written_bytes, grain_bytes };
            let Answer::Growth(growth) = self.call(shard, Kind::Growth(request), PATIENCE).await? else {
                return Err(unexpected());
            };
            watch.written_bytes = Some(growth.written_bytes);
            watch.pending = growth.ranges.iter().map(|range| span_of(range, shard).range()).collect();
        }
        let mut spent = Duration::ZERO;
        while !watch.pending.is_empty() && spent < ROUND_TIME_MAX {
            spent += self.survey_page(id, shard, &mut watch.pending, PAGE_CHUNKS_MAX).await?.took;
        }
        watch.rested_at = clock.monotonic() + spent * REST_FACTOR;
        Ok(watch.pending.is_empty() && !has_grown(watch))
    }

    /// The ranges for one migration, from among the ascending ones `within`, which are made of whole chunks.
    pub(super) async fn choose(
        &self,
        collection: &Collection,
        (donor, recipient): (ShardId, ShardId),
        within: &[KeyRange],
        load: Load,
    ) -> Result<Vec<stipple_proto::KeyRange>> {
        let chosen = match collection.has_spatial_key() {
            // A region is many ranges, most of them small, so they go together.
            true if within.len() == 1 => {
                Vec::from_iter(self.choose_area(collection.id(), (donor, recipient), &within[0], load).await?)
            }
            _ => self.choose_lowest(collection.id(), donor, within, load).await?,
        };
        Ok(chosen.iter().map(|range| stipple_proto::KeyRange::between(&range.start, &range.end)).collect())
    }

    /// Surveys the donor's chunks from the lowest, and only as far as it must.
    async fn choose_lowest(
        &self,
        id: u64,
        donor: ShardId,
        within: &[KeyRange],
        mut load: Load,
    ) -> Result<Vec<KeyRange>> {
        let (mut pending, mut page_chunks) = (VecDeque::from(within.to_vec()), PAGE_CHUNKS_MIN);
        let mut chosen: Vec<KeyRange> = Vec::new();
        'pages: while !pending.is_empty() {
            for (range, bytes) in self.survey_page(id, donor, &mut pending, page_chunks).await?.chunks {
                let has_room = chosen.len() < MIGRATION_RANGES_MAX;
                match (load.offer(bytes), chosen.last_mut()) {
                    (Choice::Skip, _) => {}
                    (Choice::Take, Some(last)) if last.end == range.start => last.end = range.end,
                    (Choice::Take, _) if has_room => chosen.push(range),
                    (Choice::Take | Choice::Stop, _) => break 'pages,
                }
            }
            page_chunks = PAGE_CHUNKS_MAX.min(page_chunks * 2);
        }
        Ok(chosen)
    }

    /// The shard's chunks that hold a key of `ranges`, which ascend, after their splits and with their sizes.
    pub async fn survey_all(&self, id: u64, shard: ShardId, ranges: Vec<KeyRange>) -> Result<Vec<(KeyRange, u64)>> {
        let (mut pending, mut chunks) = (VecDeque::from(ranges), Vec::new());
        while !pending.is_empty() {
            chunks.extend(self.survey_page(id, shard, &mut pending, PAGE_CHUNKS_MAX).await?.chunks);
        }
        Ok(chunks)
    }

    /// Surveys and splits the shard's first chunks that hold a pending key, and takes them out of `pending`.
    async fn survey_page(
        &self,
        id: u64,
        shard: ShardId,
        pending: &mut VecDeque<KeyRange>,
        chunks_max: usize,
    ) -> Result<Page> {
        let (collection, clock) = (self.collection(id)?, &self.server.host.clock);
        let started = clock.monotonic();
        let asked = first_chunks(&collection, shard, pending, chunks_max);
        if asked.is_empty() {
            pending.clear();
            return Ok(Page::default());
        }
        let chunk_bytes_max = collection.record.info.chunk_bytes_max;
        let survey = self.survey(&collection, &asked, chunk_bytes_max, chunks_max).await?;
        let mut page = Page { chunks: Vec::with_capacity(survey.pieces.len()), took: clock.monotonic() - started };

        let (mut starts, mut number) = (Vec::new(), 0);
        let ends = survey.pieces.iter().skip(1).map(|next| Some(&next.start)).chain([survey.rest.as_ref()]);
        for (piece, next) in survey.pieces.iter().zip(ends) {
            while asked.get(number).ok_or_else(unexpected)?.end <= &piece.start[..] {
                number += 1;
            }
            let cut = next.filter(|next| &next[..] < asked[number].end);
            starts.extend(cut.cloned());
            let end = Key::from_bytes(cut.map_or(asked[number].end, |cut| cut));
            page.chunks.push((KeyRange { start: Key::from_bytes(&piece.start), end }, piece.bson_bytes));
        }
        let reached = page.chunks.last().ok_or_else(unexpected)?.0.end.clone();
        let unfinished = KeyRange { start: reached, end: Key::from_bytes(asked[number].end) };
        let (chunks, splits) = (number + 1, starts.len());
        tracing::debug!(namespace = collection.namespace(), shard, chunks, splits, took = ?page.took, "surveyed");
        if !starts.is_empty() {
            self.commit(Change::Split(Split { collection: id, starts })).await?;
        }

        while pending.pop_front_if(|range| range.end <= unfinished.end).is_some() {}
        if let Some(next) = pending.front_mut().filter(|next| next.start < unfinished.end) {
            next.start = unfinished.end.clone();
        }
        if !unfinished.is_empty() {
            pending.push_front(unfinished);
        }
        Ok(page)
    }
}

#[derive(Default)]
struct Page {
    /// The chunks after their splits, with their sizes.
    chunks: Vec<(KeyRange, u64)>,
    took: Duration,
}

/// A page of the shard's chunks that hold a key of `ranges`.
fn first_chunks<'a>(
    collection: &'a Collection,
    shard: ShardId,
    ranges: &'a VecDeque<KeyRange>,
    chunks_max: usize,
) -> Vec<Span<'a>> {
    let (mut chunks, mut key_bytes) = (Vec::<Span>::new(), 0);
    for chunk in ranges.iter().flat_map(|range| collection.chunks.chunks_on(shard, range)) {
        if chunks.len() == chunks_max || key_bytes > PAGE_KEY_BYTES_MAX {
            break;
        }
        if chunks.last() != Some(&chunk) {
            key_bytes += chunk.start.len() + chunk.end.len();
            chunks.push(chunk);
        }
    }
    chunks
}
