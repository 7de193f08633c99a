//! A shard's part of a join. It pins its table, says where its rows are, and takes features until it is asked for results.

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, GeoKind, IndexSpec, Result, Writer, bail};
use stipple_geo::{Point, Rect, Region};
use stipple_host::Host;
use stipple_store::{Keeps, Table};

use super::engine::{Engine, Loader, Search};
use super::features::{Gathered, Layer};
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
    input: Input,
    gathered: Option<Gathered>,
    running: Option<(Engine, Loader)>,
}

/// The shard's side of the join.
#[derive(Clone)]
struct Input {
    plan: Arc<Plan>,
    table: Arc<Table>,
    host: Host,
    /// The kind of its geo index, if the rows that this rules out may go unread.
    pruning: Option<GeoKind>,
}

impl Query {
    /// Opens a query that has an [`Query::after_join`]. The cursor is to be [supplied](ShardCursor::supply) before its
    /// first batch is taken, and the document tells the router with what.
    pub fn open_join(&self, table: Arc<Table>, partial: bool, host: &Host) -> Result<(ShardCursor, DocBuf)> {
        let Some((join, after)) = self.0.join_on_shards() else {
            bail!(InternalError, "the query has no {NAME} for shards")
        };
        let mut input = Input { plan: self.0.clone(), table, host: host.clone(), pruning: None };
        let (boxes, mut coverage) = (input.boxes().unwrap_or_else(|| vec![Rect::EVERYWHERE]), Writer::new());
        let may_prune = match join.on_invalid {
            // Rows in other units are near no feature, and must give their error instead of an empty answer.
            OnInvalid::Error => boxes.iter().all(|rect| join.space.extent().covers(rect)),
            OnInvalid::Skip => true,
            OnInvalid::Report => false,
        };
        input.pruning = input.index().filter(|_| may_prune).and_then(|index| index.geo_kind);
        for Rect { min, max } in boxes {
            coverage.push(min.x).push(min.y).push(max.x).push(max.y);
        }
        let pairs = Pairs { input, gathered: Some(Gathered::new(&join.budget(host))), running: None };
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

impl Pairs {
    pub fn supply(&mut self, features: &[u8]) -> Result<()> {
        let Some(gathered) = &mut self.gathered else { bail!(InternalError, "{NAME} was sent features too late") };
        long(&self.input.host.workers, || gathered.add(self.input.join().0, features))
    }

    /// Adds pairs to the batch, and marks it if they are the last. Those for a group go to the groups of `run` instead.
    pub fn fill(&mut self, out: &mut Batch, run: &mut Run) -> Result<()> {
        let (input, (join, after)) = (&self.input, self.input.join());
        long(&input.host.workers, || {
            if let Some(gathered) = self.gathered.take() {
                self.running = Some(input.start(gathered)?);
            }
            let (engine, loader) = self.running.as_mut().expect("a cursor that has failed is not used again");
            engine.advance(join, loader, true, out)?;
            if let Some((at, _)) = parallel::leading_group(after).filter(|_| out.done) {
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

impl Input {
    /// With the plan of the stages after it.
    fn join(&self) -> (&SpatialJoin, &Arc<Plan>) {
        self.plan.join_on_shards().map(|(join, after)| (join, &after.0)).expect("the plan has a join")
    }

    /// The index whose boxes hold every geometry. Outside a partial one, there may be some that it cannot box.
    fn index(&self) -> Option<&IndexSpec> {
        let layout = self.table.layout();
        let geo = layout.geo().filter(|geo| geo.path == self.join().0.local_path && self.plan.stages.is_empty())?;
        layout.indexes().iter().find(|index| index.geo() == Some(geo)).filter(|index| !index.is_partial)
    }

    /// Boxes that hold every geometry, if they are known.
    fn boxes(&self) -> Option<Vec<Rect>> {
        let table = self.index().map(|_| &self.table)?;
        let mut boxes = Vec::from_iter(table.memtable().pages().iter().map(|page| page.bounds()));
        for segment in table.parts().iter().map(|part| part.segment()) {
            let index = segment.spatial(table.layout())?;
            boxes.extend((0..segment.blocks()).filter_map(|block| index.block_box(block)));
        }
        boxes.retain(|rect| !rect.is_empty());
        let groups = boxes.chunks(boxes.len().div_ceil(BOXES_MAX).max(1));
        Some(groups.map(|group| group.iter().copied().fold(Rect::EMPTY, Rect::union)).collect())
    }

    fn start(&self, gathered: Gathered) -> Result<(Engine, Loader)> {
        let ((join, after), host, reach) = (self.join(), &self.host, gathered.reach);
        let budget = Budget::new(host, "$group", after.allows_disk);
        let outlet = || {
            let filter = Some(&after.filter).filter(|filter| !filter.is_all()).cloned();
            // The pairs have no order for a group to keep.
            Outlet::new(filter, parallel::leading_group(after).map(|it| parallel::share(after, it, &budget, host)))
        };
        let input = self.clone();
        let search: Search = Box::new(move |window, layer| input.near(window, Some(layer)));
        let search = Some(search).filter(|_| self.pruning == Some(GeoKind::Flat));
        let engine = Engine::new(join, gathered, search, outlet, host)?;
        let loader = self.near(reach, engine.only_layer())?;
        Ok((engine, loader))
    }

    /// The documents after the stages that come before the join. Some that lie outside the window, or far from the
    /// features of the layer, may be left out.
    fn near(&self, window: Rect, layer: Option<&Layer>) -> Result<Loader> {
        let Input { plan, table, host, .. } = self.clone();
        let Hinted { table, mut filter, .. } = match &plan.hint {
            Some(hint) => hint.follow(&table, &plan.filter, false)?,
            None => Hinted { table, filter: Filter::clone(&plan.filter), order: None },
        };
        // A flat region selects only points, which are all that a `2d` index holds.
        if self.pruning == Some(GeoKind::Flat) {
            filter = filter.and(Filter::Field(self.join().0.local_path.clone(), Test::Within(Region::Box(window))));
        }
        tighten_boxes(&table, filter.inside().into_iter().flat_map(|inside| &inside.fields), &host.workers)?;
        let mut morsels = PinnedMorsels::new(table, filter)?;
        if let Some(layer) = layer.filter(|_| self.pruning.is_some()) {
            morsels.keep_meeting(|rect| layer.tree.any(|reach| reach.intersects(rect), |_| true));
        }
        Ok(Box::new(move || {
            let (mut run, mut batch) = (Run::new(plan.clone(), Side::Whole, &host), Batch::default());
            let reads = |name: &[u8]| plan.reads.has(name);
            let keeps = (!plan.reads.is_all()).then_some(&reads as Keeps);
            let is_any = morsels.visit_next(keeps, |doc| run.push(&[], doc, &mut |_, doc| batch.push(doc)))?;
            Ok(is_any.then_some(batch.bytes))
        }))
    }
}
