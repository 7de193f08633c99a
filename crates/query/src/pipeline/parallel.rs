//! A group that no kernel can feed, because stages that take each document by itself come first. Every core runs those
//! stages on its share of the table, into groups of its own.

use std::sync::Arc;

use stipple_document::{Doc, Result};
use stipple_host::Host;
use stipple_store::Table;

use super::Plan;
use super::run::{Run, Side};
use super::stage::Stage;
use crate::scan::Morsels;
use crate::spill::{Budget, Grouper};
use crate::{Filter, GroupSpec, long};

/// Fewer blocks and pages than this are not worth sharing.
const MORSELS_MIN: usize = 8;

/// A group and its place, if the stages before it take each document by itself.
pub(super) fn leading_group(plan: &Plan) -> Option<(usize, &GroupSpec)> {
    let is_apart =
        |stage: &Stage| stage.reshapes() || matches!(stage, Stage::Match(_) | Stage::Unwind(_) | Stage::Redact(_));
    let at = plan.stages.iter().take_while(|stage| is_apart(stage)).count();
    if let Some(Stage::Group(spec)) = plan.stages.get(at) { Some((at, spec)) } else { None }
}

/// One thread's run of the stages up to that group.
pub(super) fn share(plan: &Arc<Plan>, (at, spec): (usize, &GroupSpec), budget: &Budget, host: &Host) -> Run {
    // A shard's part ends with the group.
    let mut run = Run::new(plan.clone(), Side::Partial, host);
    *run.groups_at(at) = Grouper::new(spec, budget);
    run
}

/// The place of the group among the stages, and its groups. Nothing if the plan is not of this kind, or the work is small.
pub(super) fn group(plan: &Arc<Plan>, table: &Table, filter: &Filter, host: &Host) -> Result<Option<(usize, Grouper)>> {
    let Some((at, spec)) = leading_group(plan) else { return Ok(None) };
    let morsels = Morsels::new(table, filter)?;
    if spec.depends_on_order() || morsels.len() < MORSELS_MIN {
        return Ok(None);
    }
    let budget = Budget::new(host, "$group", plan.allows_disk);
    let work = |numbers: &mut dyn Iterator<Item = usize>| -> Result<Grouper> {
        let mut run = share(plan, (at, spec), &budget, host);
        let mut take = |doc: Doc| run.absorb(doc);
        for number in numbers {
            match plan.reads.is_all() {
                true => morsels.visit_documents(number, &mut take)?,
                false => morsels.visit_kept(number, &|name| plan.reads.has(name), &mut take)?,
            }
        }
        Ok(run.into_groups(at))
    };
    long(&host.workers, || {
        let mut groups = Grouper::new(spec, &budget);
        host.workers.each(morsels.len(), work).into_iter().try_for_each(|more| groups.merge(more?))?;
        Ok(Some((at, groups)))
    })
}
