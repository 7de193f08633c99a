//! A shard's half of a query. It hands the start of the pipeline to [`scan`], and runs the rest over what comes back.

use std::sync::Arc;

use stipple_document::{Doc, Docs, Key, Kind, Result, Value, bail};
use stipple_host::{Host, Workers};
use stipple_store::{Keeps, Table};

use super::branches::Branches;
use super::flow::Pairs;
use super::run::{Run, Side};
use super::stage::{Stage, wanted};
use super::{Batch, Plan, Query, parallel};
use crate::pace::long_if;
use crate::spill::Budget;
use crate::{Hint, Hinted, Pace, Sort, long, scan};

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

impl Query {
    /// `partial` says that other shards are asked too, so that the batches are for a [`super::Merger`] to finish.
    pub fn open(&self, table: Arc<Table>, partial: bool, host: &Host) -> Result<ShardCursor> {
        long_if(self.0.is_long, &host.workers, || self.open_hinted(table, self.0.hint.as_ref(), partial, host))
    }

    /// Runs the stages on the results of a join.
    pub(super) fn open_pairs(&self, pairs: Pairs, partial: bool, host: &Host) -> ShardCursor {
        ShardCursor {
            source: Source::Pairs(Box::new(pairs)),
            remaining: usize::MAX,
            read: Batch::default(),
            consumed_bytes: 0,
            run: Run::new(self.0.clone(), if partial { Side::Partial } else { Side::Whole }, host),
            sends_keys: partial && self.0.ordered,
            workers: host.workers.clone(),
            pace: Pace::default(),
        }
    }

    pub(super) fn open_hinted(
        &self,
        table: Arc<Table>,
        hint: Option<&Hint>,
        partial: bool,
        host: &Host,
    ) -> Result<ShardCursor> {
        let (plan, workers) = (&*self.0, &host.workers);
        let (table, filter, order) = match hint {
            Some(hint) => {
                let Hinted { table, filter, order } = hint.follow(&table, &plan.filter, plan.search.is_some())?;
                (table, Arc::new(filter), order)
            }
            None => (table, plan.filter.clone(), None),
        };
        let boxed = [filter.inside().map(|it| &it.fields), plan.nearby.as_ref().map(|it| &it.fields)];
        scan::tighten_boxes(&table, boxed.into_iter().flatten().flatten(), workers)?;
        let budget = |stage| Budget::new(host, stage, plan.allows_disk);
        let mut run = Run::new(self.0.clone(), if partial { Side::Partial } else { Side::Whole }, host);
        let (sought, skipped) = (wanted(&plan.stages).unwrap_or(usize::MAX), run.drop_window());
        let mut remaining = sought.saturating_sub(skipped);
        let source = match (&plan.search, &plan.stages[..]) {
            _ if let Some(nearby) = &plan.nearby => {
                let around = scan::Around::new(table, nearby.clone(), filter.clone(), skipped, sought);
                Source::Around(Box::new(around), selecting(&run))
            }
            _ if !plan.branches.is_empty() => Source::Branches(Box::new(Branches::new(table, host))),
            (None, [Stage::Thin, ..]) => {
                Source::Thinned(scan::Thinned::new(table, filter.clone(), skipped, sought), selecting(&run))
            }
            (Some(search), _) => {
                let (near, filter) = (search.near.resolved(&table, &filter)?.0, filter.clone());
                Source::Nearest(scan::Nearest::new(table.clone(), near, filter, skipped, sought), table)
            }
            (None, [Stage::Distinct(path), ..]) => {
                *run.groups_at(0) = scan::distinct(&table, &filter, path, &budget("$group"))?;
                Source::Finished
            }
            (None, [Stage::Group(spec), ..]) => {
                match spec.counted_key() {
                    Some(key) => match scan::count(&table, &filter, workers)? {
                        0 => {}
                        count => run.groups_at(0).update(|groups| groups.add_count(key, count))?,
                    },
                    None => *run.groups_at(0) = scan::group(&table, &filter, spec, &budget("$group"))?,
                }
                Source::Finished
            }
            (None, [before @ .., Stage::Columns { shapes_only }])
                if before.is_empty() || dropping(before).is_some() =>
            {
                plan.stages.iter().for_each(|_| run.drop_first());
                Source::Columns(Box::new(scan::ColumnBatches::new(table, filter.clone(), *shapes_only)))
            }
            (None, [Stage::Sort(_), rest @ ..]) => {
                run.drop_first();
                let (sought, skipped) = (wanted(rest).unwrap_or(usize::MAX), run.drop_window());
                remaining = sought.saturating_sub(skipped);
                Source::Sorted(scan::Sorted::new(table, filter.clone(), skipped, sought, budget("$sort")), None)
            }
            (None, [Stage::Shuffle, rest @ ..])
                if let Some(sought @ ..=scan::Sampled::DOCUMENTS_MAX) = wanted(rest) =>
            {
                run.drop_first();
                let skipped = run.drop_window();
                remaining = sought.saturating_sub(skipped);
                Source::Sampled(scan::Sampled::new(table, &filter, (skipped, sought), host.random(), workers)?)
            }
            _ if let Some(order) = order => {
                Source::Sorted(scan::Sorted::new(table, filter, skipped, sought, budget("a hint")), Some(order))
            }
            _ if let Some((step, groups)) = parallel::group(&self.0, &table, &filter, host)? => {
                *run.groups_at(step) = groups;
                Source::Finished
            }
            _ => {
                let projected = selecting(&run);
                if projected.is_some_and(|stage| dropping(&plan.stages[stage..=stage]).is_some()) {
                    run.drop_first();
                }
                let matches = scan::Matches::new(table, filter.clone(), skipped, sought);
                Source::Matches(matches, projected)
            }
        };
        let read = Batch { done: matches!(source, Source::Finished), ..Batch::default() };
        Ok(ShardCursor {
            source,
            remaining,
            read,
            consumed_bytes: 0,
            run,
            sends_keys: partial && plan.ordered,
            workers: workers.clone(),
            pace: Pace::default(),
        })
    }
}

impl ShardCursor {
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

/// The place of the run's first stage, if that is a projection which reads only the fields that it keeps.
fn selecting(run: &Run) -> Option<usize> {
    run.first().filter(|&first| matches!(&run.plan.stages[first], Stage::Project(own) if own.only_selects()))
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
