//! Chooses the kernel that takes over the start of a pipeline on a shard.

use std::sync::Arc;

use stipple_document::Result;
use stipple_host::Host;
use stipple_store::Table;

use super::{ShardCursor, Source, dropping};
use crate::pace::long_if;
use crate::pipeline::branches::Branches;
use crate::pipeline::flow::Pairs;
use crate::pipeline::run::{Run, Side};
use crate::pipeline::stage::{Stage, wanted};
use crate::pipeline::{Query, parallel};
use crate::spill::Budget;
use crate::{Hint, Hinted, scan};

impl Query {
    /// `partial` says that other shards are asked too, so that the batches are for a [`super::Merger`] to finish.
    pub fn open(&self, table: Arc<Table>, partial: bool, host: &Host) -> Result<ShardCursor> {
        long_if(self.0.is_long, &host.workers, || self.open_hinted(table, self.0.hint.as_ref(), partial, host))
    }

    /// Runs the stages on the results of a join.
    pub(in crate::pipeline) fn open_pairs(&self, pairs: Pairs, partial: bool, host: &Host) -> ShardCursor {
        let run = Run::new(self.0.clone(), if partial { Side::Partial } else { Side::Whole }, host);
        ShardCursor::new(Source::Pairs(Box::new(pairs)), usize::MAX, run, partial, host)
    }

    pub(in crate::pipeline) fn open_hinted(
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
        Ok(ShardCursor::new(source, remaining, run, partial, host))
    }
}

/// The place of the run's first stage, if that is a projection which reads only the fields that it keeps.
fn selecting(run: &Run) -> Option<usize> {
    run.first().filter(|&first| matches!(&run.plan.stages[first], Stage::Project(own) if own.only_selects()))
}
