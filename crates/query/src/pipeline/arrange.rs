//! Moving a stage ahead of others where no result can tell, so that less is read, joined and sent to the router.

use stipple_document::Path;

use super::fields::Fields;
use super::flow::Link;
use super::stage::Stage;
use crate::{Expr, Filter};

/// A filter of more conditions than this stays where it is, so that arranging never costs more than parsing.
const MOVED_CONDITIONS_MAX: usize = 64;

/// Adds a stage, at the earliest place where it means what it would at the end.
pub(super) fn add(stages: &mut Vec<Stage>, stage: Stage) {
    match (stage, stages.last_mut()) {
        (Stage::Match(filter), _) if filter.conjuncts().len() <= MOVED_CONDITIONS_MAX => add_filter(stages, filter),
        (Stage::Unwind(unwind), Some(Stage::Link(link)))
            if link.attachment().is_some_and(|attached| attached.unwind.is_none() && attached.path == unwind.path) =>
        {
            link.attachment_mut().expect("the link is a join").unwind = Some(unwind);
        }
        (stage @ (Stage::Skip(_) | Stage::Limit(_)), _) => {
            let is_one_for_one = |stage: &Stage| stage.reshapes() || joined_path(stage).is_some();
            add_before_joins(stages, stage, is_one_for_one);
        }
        (mut stage @ Stage::Sort(_), _) => {
            let mut reads = Fields::NONE;
            reads.step_back(&mut stage);
            add_before_joins(stages, stage, |stage| joined_path(stage).is_some_and(|path| !reads.has_start_of(path)));
        }
        (stage, _) => stages.push(stage),
    }
}

/// Where a join that gives one document for each puts its array.
fn joined_path(stage: &Stage) -> Option<&Path> {
    let Stage::Link(link) = stage else { return None };
    link.attachment().filter(|attached| attached.unwind.is_none()).map(|attached| &attached.path)
}

fn add_before_joins(stages: &mut Vec<Stage>, stage: Stage, can_pass: impl Fn(&Stage) -> bool) {
    let passed = stages.iter().enumerate().rev().take_while(|(_, stage)| can_pass(stage));
    let at = passed.filter(|(_, stage)| matches!(stage, Stage::Link(_))).last().map_or(stages.len(), |(at, _)| at);
    stages.insert(at, stage);
}

/// Each condition goes ahead of the stages that leave its fields alone. One that computes stays: it might fail on a
/// document that would never have reached it, or be random.
fn add_filter(stages: &mut Vec<Stage>, filter: Filter) {
    if stages.iter().all(|stage| matches!(stage, Stage::Match(_))) {
        return stages.push(Stage::Match(filter));
    }
    for condition in filter.conjuncts() {
        let reads = if only_tests_fields(condition) { Fields::of_filter(condition) } else { Fields::default() };
        let passed = stages.iter().enumerate().rev().take_while(|(_, stage)| leaves_alone(stage, &reads));
        let first = passed.filter(|(_, stage)| !matches!(stage, Stage::Match(_))).last();
        let at = first.map_or(stages.len(), |(at, _)| at);
        match stages[..at].last_mut() {
            Some(Stage::Match(earlier)) => *earlier = std::mem::replace(earlier, Filter::ALL).and(condition.clone()),
            _ => stages.insert(at, Stage::Match(condition.clone())),
        }
    }
}

pub(super) fn only_tests_fields(filter: &Filter) -> bool {
    match filter {
        Filter::And(members) | Filter::Or(members) => members.iter().all(only_tests_fields),
        Filter::Not(inner) => only_tests_fields(inner),
        _ => matches!(filter, Filter::Field(..) | Filter::Inside(_)),
    }
}

/// Whether the stage takes each document by itself, and passes these fields on as they are.
fn leaves_alone(stage: &Stage, fields: &Fields) -> bool {
    let Some(mut names) = fields.names() else { return false };
    match stage {
        Stage::Match(_) | Stage::Sort(_) => true,
        Stage::Project(projection) => names.all(|name| {
            let path = Path::new(name);
            projection.source(&path) == Some(Expr::Field(path))
        }),
        Stage::Unwind(unwind) => {
            [&unwind.path].into_iter().chain(&unwind.index_path).all(|path| !fields.has_start_of(path))
        }
        Stage::Link(link @ (Link::Lookup(_) | Link::Graph(_))) => {
            link.attachment().is_some_and(|attached| attached.paths().all(|path| !fields.has_start_of(path)))
        }
        Stage::Link(Link::Spatial(join)) => join.leaves_alone(fields),
        _ => false,
    }
}
