//! A shard's half of a query. It hands the start of the pipeline to [`scan`], and runs the rest over what comes back.

mod open;

use std::sync::Arc;

use stipple_document::{Doc, Docs, Key, Kind, Result, Value, bail};
use stipple_host::{Host, Workers};
use stipple_store::{Keeps, Table};

use super::branches::Branches;
use super::flow::Pairs;
use super::run::Run;
use super::stage::Stage;
use super::{Batch, Plan};
use crate::{Pace, Sort, long, scan};

#[derive(Clone, Copy)]
struct Room {
    documents_max: usize,
    bytes_max: usize,
}

/// How much is read from the table at a time for stages to work through.
const READ_ROOM: Room = Room { documents_max: 1024, bytes_max: 1 << 20 };

/// A batch that is to hold this many documents, each built from a row of its own, is long work from its start.
const SCATTERED_DOCUMENTS_MAX: usize = 256;

/// A guess that spares a small batch its first few reallocations.
const DOCUMENT_BYTES_GUESS: usize = 192;

/// A batch that so few documents fill gets all its room at once, since growing would copy each of them again.
const LARGE_DOCUMENTS_PER_BATCH_MAX: usize = 8;

/// The table is a pinned view, so later writes do not show.
pub struct ShardCursor {
    source: Source,
    /// How many more documents the stages can use.
    remaining: usize,
    /// Documents that were read, of which the stages have had the first `consumed_bytes`.
    read: Batch,
    consumed_bytes: usize,
    run: Run,
    sends_keys: bool,
    workers: Workers,
    pace: Pace,
}

enum Source {
    /// With the place in the plan of a projection, whose fields are all that it reads.
    Matches(scan::Matches, Option<usize>),
    /// The table says where its documents keep their locations.
    Nearest(scan::Nearest, Arc<Table>),
    /// In the order of the first stage, unless a hint gives one.
    Sorted(scan::Sorted, Option<Sort>),
    /// Each with the place of a projection, like the matches.
    Around(Box<scan::Around>, Option<usize>),
    Thinned(scan::Thinned, Option<usize>),
    Sampled(scan::Sampled),
    /// It does the work of every stage: `$columns`, and any projection before it.
    Columns(Box<scan::ColumnBatches>),
    Branches(Box<Branches>),
    /// The results of a `$spatialJoin`, to which the plan's filter has been applied.
    Pairs(Box<Pairs>),
    /// A kernel has done the reading.
    Finished,
}

impl ShardCursor {
    #[inline]
    fn new(source: Source, remaining: usize, run: Run, partial: bool, host: &Host) -> ShardCursor {
        let read = Batch { done: matches!(source, Source::Finished), ..Batch::default() };
        let (sends_keys, workers) = (partial && run.plan.ordered, host.workers.clone());
        ShardCursor { source, remaining, read, consumed_bytes: 0, run, sends_keys, workers, pace: Pace::default() }
    }

    /// Roughly the memory that is kept between batches, apart from the table.
    pub fn held_bytes(&self) -> usize {
        let source_bytes = match &self.source {
            Source::Matches(matches, _) => matches.held_bytes(),
            Source::Sorted(sorted, _) => sorted.held_bytes(),
            Source::Columns(batches) => batches.held_bytes(),
            Source::Nearest(nearest, _) => nearest.held_bytes(),
            Source::Around(around, _) => around.held_bytes(),
            Source::Thinned(thinned, _) => thinned.held_bytes(),
            Source::Sampled(sampled) => sampled.held_bytes(),
            Source::Branches(branches) => branches.held_bytes(),
            Source::Pairs(pairs) => pairs.held_bytes(),
            Source::Finished => 0,
        };
        source_bytes + self.read.bytes.capacity() + self.run.held_bytes()
    }

    /// Takes features that the router has sent to a cursor from [`Query::open_join`].
    pub fn supply(&mut self, features: &[u8]) -> Result<()> {
        let Source::Pairs(pairs) = &mut self.source else { bail!(InternalError, "the cursor takes no features") };
        pairs.supply(features)
    }

    /// A batch ends with the document that reaches `bytes_max`. The batch that reaches a limit is known to be the last,
    /// and no other is empty unless `documents_max` is zero.
    pub fn next_batch(&mut self, documents_max: usize, bytes_max: usize) -> Result<Batch> {
        let mut batch = Batch::default();
        let (room, count) = (Room { documents_max, bytes_max: bytes_max.max(1) }, documents_max.min(self.remaining));
        batch.bytes.reserve(count.min(16) * DOCUMENT_BYTES_GUESS);
        let is_scattered = !matches!(self.source, Source::Matches(..) | Source::Columns(_) | Source::Finished);
        // Without a limit there may be few.
        let is_long = is_scattered && count > SCATTERED_DOCUMENTS_MAX && self.remaining < usize::MAX / 2;
        // Handing this thread's other tasks to another costs more than a small query, so it waits for a long one.
        if is_long || !self.fill(&mut batch, room, self.run.plan.brief_steps_max())? {
            long(&self.workers.clone(), || self.fill(&mut batch, room, usize::MAX))?;
        }
        batch.done = self.run.is_done();
        Ok(batch)
    }

    /// Whether the batch was completed within the steps allowed.
    fn fill(&mut self, batch: &mut Batch, room: Room, steps_max: usize) -> Result<bool> {
        for _ in 0..steps_max {
            if batch.count >= room.documents_max || batch.bytes.len() >= room.bytes_max {
                return Ok(true);
            }
            if self.run.wants_input() {
                self.advance(batch, room)?;
            } else if self.run.is_done() {
                return Ok(true);
            } else {
                self.run.drain(&mut |key, doc| batch.emit(self.sends_keys.then_some(key), doc))?;
            }
        }
        Ok(false)
    }

    /// Takes the next input. Where there are no stages to run, the source writes straight into the batch.
    #[inline]
    fn advance(&mut self, batch: &mut Batch, room: Room) -> Result<()> {
        let (sends_keys, direct) = (self.sends_keys, self.run.is_empty());
        let unread = Docs::trusted(&self.read.bytes[self.consumed_bytes..]).next();
        match (unread, &mut self.source) {
            (Some(doc), _) => {
                self.consumed_bytes += doc.as_bytes().len();
                self.run.push(&[], doc, &mut |key, doc| batch.emit(sends_keys.then_some(key), doc))?;
            }
            (None, Source::Matches(matches, projected)) => {
                let (target, room) = if direct { (batch, room) } else { (self.read.cleared(), READ_ROOM) };
                let before = target.count;
                let documents_max = room.documents_max.min(before.saturating_add(self.remaining));
                let keeps = kept_by(&self.run.plan, *projected);
                let keeps = keeps.as_ref().map(|keeps| keeps as Keeps);
                let done = matches.fill(target, documents_max, room.bytes_max, keeps, &self.workers)?;
                self.remaining -= target.count - before;
                (self.read.done, self.consumed_bytes) = (done, 0);
            }
            (None, Source::Columns(batches)) => {
                let projection = dropping(&self.run.plan.stages[..1]);
                let keeps = projection.map(|projection| |name: &[u8]| projection.keeps(name));
                let keeps = keeps.as_ref().map(|keeps| keeps as Keeps);
                (self.read.done, self.consumed_bytes) = (batches.fill(self.read.cleared(), keeps, &self.workers)?, 0);
                if batch.count == 0 && self.read.count <= room.documents_max {
                    (batch.bytes, batch.count) = (std::mem::take(&mut self.read.bytes), self.read.count);
                }
            }
            (None, Source::Branches(branches)) => {
                let room = (room.documents_max - batch.count, room.bytes_max - batch.bytes.len());
                self.read.done = branches.fill(&self.run.plan, batch, room, sends_keys)?;
            }
            (None, Source::Pairs(pairs)) => {
                self.consumed_bytes = 0;
                pairs.fill(self.read.cleared(), &mut self.run)?;
            }
            (None, Source::Finished) => {}
            (None, _) => self.advance_by_one(batch, room)?,
        }
        if (self.read.done || self.remaining == 0) && self.consumed_bytes == self.read.bytes.len() {
            self.run.end_input();
        }
        Ok(())
    }

    /// Takes the next document of a source that gives them in order.
    #[inline]
    fn advance_by_one(&mut self, batch: &mut Batch, room: Room) -> Result<()> {
        let (sends_keys, direct) = (self.sends_keys, self.run.is_empty());
        let target = if direct { &mut *batch } else { self.read.cleared() };
        let start = target.bytes.len();
        let push_key = |target: &mut Batch, key: &Key| (direct && sends_keys).then(|| target.push_key(key));
        let push_ranked = |target: &mut Batch, (rank, doc): (f64, Doc)| {
            // Ranks are never negative, so their bits sort as they do.
            let key = Key::from_bytes(&rank.to_bits().to_be_bytes());
            push_key(target, &key);
            target.bytes.extend_from_slice(doc.as_bytes());
            key
        };
        let key = match (&mut self.source, &self.run.plan.search) {
            (Source::Nearest(nearest, table), Some(search)) => nearest.next(&self.workers)?.map(|neighbour| {
                let key = if sends_keys { nearness(neighbour.distance, neighbour.doc) } else { Key::MIN };
                push_key(target, &key);
                search.report(&neighbour, table, &mut target.bytes);
                key
            }),
            (Source::Around(around, projected), _) => {
                let nearby = self.run.plan.nearby.as_ref().expect("the plan has a $nearest");
                // The key needs `_id`.
                let kept = kept_by(&self.run.plan, *projected);
                let keeps = kept.map(|kept| move |name: &[u8]| kept(name) || sends_keys && name == b"_id");
                around.next(keeps.as_ref().map(|keeps| keeps as Keeps), &self.workers)?.map(|(found, doc)| {
                    let key =
                        if sends_keys { nearby.key(found.point, nearness(found.distance, doc)) } else { Key::MIN };
                    push_key(target, &key);
                    nearby.report(found.point, found.distance, doc, &mut target.bytes);
                    key
                })
            }
            (Source::Thinned(thinned, projected), _) => {
                let keeps = kept_by(&self.run.plan, *projected);
                thinned
                    .next(keeps.as_ref().map(|keeps| keeps as Keeps), &self.workers)?
                    .map(|found| push_ranked(target, found))
            }
            (Source::Sampled(sampled), _) => {
                let keeps = kept_by(&self.run.plan, None);
                sampled.next(keeps.as_ref().map(|keeps| keeps as Keeps))?.map(|found| push_ranked(target, found))
            }
            (Source::Sorted(sorted, hinted), _) => {
                let ((Some(sort), _) | (_, [Stage::Sort(sort), ..])) = (&*hinted, &self.run.plan.stages[..]) else {
                    unreachable!("the first stage is a sort")
                };
                sorted.next(sort, room.documents_max)?.map(|(key, doc)| {
                    if direct && doc.as_bytes().len() > room.bytes_max / LARGE_DOCUMENTS_PER_BATCH_MAX {
                        target.bytes.reserve_exact(room.bytes_max.saturating_sub(start) + doc.as_bytes().len());
                    }
                    push_key(target, &key);
                    target.bytes.extend_from_slice(doc.as_bytes());
                    key
                })
            }
            _ => unreachable!("the source is ordered"),
        };
        let Some(key) = key else {
            (self.read.done, self.consumed_bytes) = (true, self.read.bytes.len());
            return Ok(());
        };
        self.pace.step(target.bytes.len() - start)?;
        target.count += 1;
        self.remaining -= 1;
        if !direct {
            self.consumed_bytes = self.read.bytes.len();
            let doc = Doc::trusted(&self.read.bytes);
            self.run.push(&key, doc, &mut |key, doc| batch.emit(sends_keys.then_some(key), doc))?;
        }
        Ok(())
    }
}

/// The projection, if these stages are just one that only drops top-level fields.
fn dropping(stages: &[Stage]) -> Option<&crate::Projection> {
    match stages {
        [Stage::Project(projection)] if projection.only_drops_fields() => Some(projection),
        _ => None,
    }
}

/// The fields that the source must give, unless that is all: those of the projection at this place, if there is one.
fn kept_by(plan: &Plan, projected: Option<usize>) -> Option<impl Fn(&[u8]) -> bool> {
    let projection = projected.map(|stage| match &plan.stages[stage] {
        Stage::Project(projection) => projection,
        _ => unreachable!("the stage is a projection"),
    });
    let keeps = move |name: &[u8]| projection.is_none_or(|own| own.keeps(name)) && plan.reads.has(name);
    (projection.is_some() || !plan.reads.is_all()).then_some(keeps)
}

/// The order of a nearest search, as a key for the merge.
#[inline]
fn nearness(distance: f64, doc: Doc) -> Key {
    let mut key = Key::of(Value::new(Kind::Double, &distance.to_le_bytes()));
    key.push(doc.id().unwrap_or(Value::NULL));
    key
}
