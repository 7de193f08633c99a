//! Reading through a view. The command goes to the collection under it and carries the view's stages, which every
//! parser puts before the command's own. So a filter on a view still reaches the indexes.

use bytes::Bytes;
use stipple_document::{Doc, Result, Value, Writer, bail};
use stipple_host::Host;

use super::aggregate::{Nesting, stage_list};
use super::stage::Stage;
use super::{Plan, Query};
use crate::{Filter, Scope};

const CARRIER: &str = "$view";

/// The most views that can lie on each other.
pub const VIEWS_MAX: usize = 20;

/// The stages that a command carries.
pub(super) fn carried(command: Doc<'_>) -> Result<Vec<Doc<'_>>> {
    command.get(CARRIER).map_or(Ok(Vec::new()), stage_list)
}

/// The query and the command that read what lies under a view, for a command that reads the view.
pub(super) fn beneath(command: Doc, pipeline: Doc, host: &Host) -> Result<(Query, Bytes)> {
    let mut rewritten = Writer::new();
    for (name, value) in command.fields().filter(|(name, _)| *name != CARRIER) {
        rewritten.put(name, value);
    }
    let stages = pipeline.values().chain(carried(command)?.into_iter().map(Doc::as_value));
    stages.fold(rewritten.open_array(CARRIER), Writer::push).close();
    // A command that used neither the time nor a variable carries no scope, but the view may need one.
    let scope = match Scope::attached_to(command) {
        scope if scope.now().is_ok() => scope,
        _ => Scope::of_request(None, host)?,
    };
    let rewritten = rewritten.finish();
    let query = Query::parse_in(rewritten.as_doc(), &scope)?;
    Ok((query, scope.attach(rewritten.as_doc()).unwrap_or(rewritten).into_bytes().into()))
}

/// Puts the stages that a `find`, a `count` or a `distinct` carries before its plan.
pub(super) fn under(plan: Plan, command: Doc, scope: &Scope) -> Result<Plan> {
    let view = carried(command)?;
    if plan.search.is_some() && command.get(CARRIER).is_some() {
        bail!(5626500, "a nearest search needs an index, which a view lacks; put $geoNear in the view's pipeline");
    } else if view.is_empty() {
        return Ok(plan);
    }
    let mut draft = Nesting::of_command(true, plan.allows_disk).draft(Vec::new(), &view, scope)?;
    draft.extend([Stage::Match(Filter::clone(&plan.filter))].into_iter().chain(plan.stages));
    Ok(draft.finish())
}

impl Query {
    /// Checks the pipeline of a view.
    pub fn of_view(pipeline: Value, scope: &Scope) -> Result<Query> {
        let plan = Nesting::of_command(true, true).parse(Vec::new(), &stage_list(pipeline)?, scope)?;
        if plan.output.is_some() {
            bail!(OptionNotSupportedOnView, "the pipeline of a view cannot write");
        }
        Ok(Query(plan.into()))
    }
}
