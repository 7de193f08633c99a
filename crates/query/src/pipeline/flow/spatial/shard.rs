//! A shard's part of a join. It pins its table, says where its rows are, and takes features until it is asked for results.

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, GeoKind, IndexSpec, Result, Writer, bail};
use stipple_geo::{Point, Rect, Region};
use stipple_host::Host;
use stipple_store::{Keeps, Table};

use super::engine::Engine;
use super::features::Gathered;
use super::prober::Outlet;
use super::{NAME, OnInvalid, SpatialJoin};
use crate::filter::Test;
use crate::pipeline::run::{Run, Side};
use crate::pipeline::{Plan, parallel};
use crate::scan::{PinnedMorsels, tighten_boxes};
use crate::spill::Budget;
use crate::{Batch, Filter, Hinted, Query, ShardCursor, long};

/// The router is told of at most this many boxes.
const BOXES_MAX: usize = 4096;

pub(in crate::pipeline) struct Pairs {
    plan: Arc<Plan>,
    table: Arc<Table>,
    host: Host,
    gathered: Option<Gathered>,
    running: Option<(Engine, PinnedMorsels)>,
}

impl Query {
    /// Opens a query that has an [`Query::after_join`]. The cursor is to be [supplied](ShardCursor::supply) before its
    /// first batch is taken, and the document tells the router with what.
    pub fn open_join(&self, table: Arc<Table>, partial: bool, host: &Host) -> Result<(ShardCursor, DocBuf)> {
        let Some((join, after)) = self.0.join_on_shards() else {
            bail!(InternalError, "the query has no {NAME} for shards")
        };
        let mut coverage = Writer::new();
        let everywhere = || vec![Rect::EVERYWHERE];
        for Rect { min, max } in
            boxing_index(&self.0, join, &table).and_then(|_| boxes(&table)).unwrap_or_else(everywhere)
        {
            coverage.push(min.x).push(min.y).push(max.x).push(max.y);
        }
        let gathered = Some(Gathered::new(&join.budget(host)));
        let pairs = Pairs { plan: self.0.clone(), table, host: host.clone(), gathered, running: None };
        Ok((after.open_pairs(pairs, partial, host), coverage.finish()))
    }
}

/// The boxes in the document that [`Query::open_join`] gave.
pub(super) fn read_coverage(coverage: Doc) -> Vec<Rect> {
    let sides = Vec::from_iter(coverage.values().filter_map(|side| side.to_f64()));
    let rect = |&[left, bottom, right, top]: &[f64; 4]| Rect {
        min: Point { x: left, y: bottom },
        max: Point { x: right, y: top },
    };
    sides.as_chunks().0.iter().map(rect).collect()
}

/// The index whose boxes hold every geometry of the input. Outside a partial one, there may be some that it cannot box.
fn boxing_index<'a>(plan: &Plan, join: &SpatialJoin, table: &'a Table) -> Option<&'a IndexSpec> {
    let geo = table.layout().geo().filter(|geo| geo.path == join.local_path && plan.stages.is_empty())?;
    table.layout().indexes().iter().find(|index| index.geo() == Some(geo)).filter(|index| !index.is_partial)
}

/// Nothing if a segment has yet to be indexed.
fn boxes(table: &Table) -> Option<Vec<Rect>> {
    let mut boxes = Vec::from_iter(table.memtable().pages().iter().map(|page| page.bounds()));
    for segment in table.parts().iter().map(|part| part.segment()) {
        let index = segment.spatial(table.layout())?;
        boxes.extend((0..segment.blocks()).filter_map(|block| index.block_box(block)));
    }
    let groups = boxes.chunks(boxes.len().div_ceil(BOXES_MAX).max(1));
    Some(groups.map(|group| group.iter().copied().fold(Rect::EMPTY, Rect::union)).filter(|it| !it.is_empty()).collect())
}

impl Pairs {
    pub fn supply(&mut self, features: &[u8]) -> Result<()> {
        let (join, _) = self.plan.join_on_shards().expect("the plan has a join");
        let Some(gathered) = &mut self.gathered else { bail!(InternalError, "{NAME} was sent features too late") };
        long(&self.host.workers, || gathered.add(join, features))
    }

    /// Adds pairs to the batch, and marks it if they are the last. Those for a group go to the groups of `run` instead.
    pub fn fill(&mut self, out: &mut Batch, run: &mut Run) -> Result<()> {
        let (plan, host) = (&self.plan, &self.host);
        let (join, after) = plan.join_on_shards().map(|(join, after)| (join, &after.0)).expect("the plan has a join");
        // The pairs have no order for a group to keep.
        let group = parallel::leading_group(after);
        long(&host.workers, || {
            if let Some(gathered) = self.gathered.take() {
                let input = scan(plan, join, &self.table, gathered.reach, host)?;
                let budget = Budget::new(host, "$group", after.allows_disk);
                let outlet = || {
                    let filter = Some(&after.filter).filter(|filter| !filter.is_all()).cloned();
                    Outlet::new(filter, group.map(|group| parallel::share(after, group, &budget, host)))
                };
                self.running = Some((Engine::new(join, gathered, outlet, host)?, input));
            }
            let (engine, input) = self.running.as_mut().expect("a cursor that has failed is not used again");
            engine.advance(join, &|| load(plan, input, host), true, out)?;
            if let Some((at, _)) = group.filter(|_| out.done) {
                for share in engine.outlets().filter_map(|outlet| outlet.grouping.take()) {
                    run.groups_at(at).merge(share.into_groups(at))?;
                }
            }
            Ok(())
        })
    }

    pub fn held_bytes(&self) -> usize {
        let gathered_bytes = self.gathered.as_ref().map_or(0, |gathered| gathered.piles.held_bytes());
        gathered_bytes + self.running.as_ref().map_or(0, |(engine, _)| engine.held_bytes())
    }
}

fn scan(plan: &Plan, join: &SpatialJoin, table: &Arc<Table>, reach: Rect, host: &Host) -> Result<PinnedMorsels> {
    let Hinted { table, mut filter, .. } = match &plan.hint {
        Some(hint) => hint.follow(table, &plan.filter, false)?,
        None => Hinted { table: table.clone(), filter: Filter::clone(&plan.filter), order: None },
    };
    // A flat region selects only points, which are all that a `2d` index holds.
    let is_flat = boxing_index(plan, join, &table).is_some_and(|index| index.geo_kind == Some(GeoKind::Flat));
    if is_flat && join.on_invalid != OnInvalid::Report {
        filter = filter.and(Filter::Field(join.local_path.clone(), Test::Within(Region::Box(reach))));
    }
    tighten_boxes(&table, filter.inside().into_iter().flat_map(|inside| &inside.fields), &host.workers)?;
    PinnedMorsels::new(table, filter)
}

/// The next morsel, after the stages that come before the join.
fn load(plan: &Arc<Plan>, input: &PinnedMorsels, host: &Host) -> Result<Option<Vec<u8>>> {
    let (mut run, mut batch) = (Run::new(plan.clone(), Side::Whole, host), Batch::default());
    let reads = |name: &[u8]| plan.reads.has(name);
    let keeps = (!plan.reads.is_all()).then_some(&reads as Keeps);
    let is_any = input.visit_next(keeps, |doc| run.push(&[], doc, &mut |_, doc| batch.push(doc)))?;
    Ok(is_any.then_some(batch.bytes))
}
