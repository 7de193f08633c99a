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
use crate::{Filter, long};

/// Fewer blocks and pages than this are not worth sharing.
const MORSELS_MIN: usize = 8;

/// The place of the group among the stages, and its groups. Nothing if the plan is not of this kind, or the work is small.
pub(super) fn group(plan: &Arc<Plan>, table: &Table, filter: &Filter, host: &Host) -> Result<Option<(usize, Grouper)>> {
    let is_apart =
        |stage: &Stage| stage.reshapes() || matches!(stage, Stage::Match(_) | Stage::Unwind(_) | Stage::Redact(_));
    let at = plan.stages.iter().take_while(|stage| is_apart(stage)).count();
    let Some(Stage::Group(spec)) = plan.stages.get(at) else { return Ok(None) };
    let morsels = Morsels::new(table, filter)?;
    if spec.depends_on_order() || morsels.len() < MORSELS_MIN {
        return Ok(None);
    }
    let budget = Budget::new(host, "$group", plan.allows_disk);
    let share = |numbers: &mut dyn Iterator<Item = usize>| -> Result<Grouper> {
        // A shard's part ends with the group.
        let mut run = Run::new(plan.clone(), Side::Partial, host);
        *run.groups_at(at) = Grouper::new(spec, &budget);
        let mut take = |doc: Doc| {
            run.push(&[], doc, &mut |_, _| {})?;
            while !run.wants_input() {
                run.drain(&mut |_, _| {})?;
            }
            Ok(())
        };
        for number in numbers {
            match plan.reads.is_all() {
                true => morsels.visit_documents(number, &mut take)?,
                false => morsels.visit_kept(number, &|name| plan.reads.has(name), &mut take)?,
            }
        }
        Ok(std::mem::replace(run.groups_at(at), Grouper::new(spec, &budget)))
    };
    long(&host.workers, || {
        let mut groups = Grouper::new(spec, &budget);
        host.workers.each(morsels.len(), share).into_iter().try_for_each(|more| groups.merge(more?))?;
        Ok(Some((at, groups)))
    })
}
