//! From the stages of an `aggregate`, or of a pipeline inside one, to a plan.

use std::cell::OnceCell;
use std::sync::Arc;

use stipple_document::{Doc, Kind, Result, Value, bail};

use super::fields::Fields;
use super::flow::{Leg, Link};
use super::geo_near::Search;
use super::origin::Origin;
use super::stage::{Place, Row, Stage};
use super::{CollectionName, Nearby, Output, Plan, Query, allows_disk, arrange, view};
use crate::expr::meta;
use crate::{Filter, Projection, Scope};

const STAGES_MAX: usize = 1000;
pub(super) const NESTED_PIPELINES_MAX: usize = 20;

/// What a pipeline is part of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Command,
    Lookup,
    Union,
    Facet,
}

/// The circumstances that decide which stages a pipeline may have.
#[derive(Clone, Copy)]
pub(super) struct Nesting {
    owner: Owner,
    depth: usize,
    has_collection: bool,
    is_within_facet: bool,
    /// Whether some variables have no values yet, so that the pipeline is only being checked.
    pub is_trial: bool,
    pub allows_disk: bool,
}

/// A pipeline, as far as it has been read.
pub(super) struct Draft<'a> {
    pub scope: &'a Scope,
    pub nesting: Nesting,
    pub origin: Origin,
    pub filter: Filter,
    pub search: Option<Search>,
    pub nearby: Option<Nearby>,
    /// What the stage at hand stands for. Then it is arranged among the earlier ones.
    pub latest: Vec<Stage>,
    pub output: Option<Output>,
    /// The other collections that are read.
    pub joined: Vec<CollectionName>,
    stages: Vec<Stage>,
}

pub(super) fn parse(command: Doc, scope: &Scope) -> Result<Plan> {
    let has_collection = match command.values().next().expect("a command has a name") {
        subject if subject.to_i64() == Some(1) => false,
        subject if subject.kind.is_number() => bail!(BadValue, "aggregate takes a collection or 1, not {subject}"),
        _ => true,
    };
    let Some(pipeline) = command.get("pipeline") else { bail!(40414, "aggregate needs a 'pipeline'") };
    let nesting = Nesting::of_command(has_collection, allows_disk(command.get("allowDiskUse"))?);
    let mut stages = stage_list(pipeline)?;
    stages.splice(..0, view::carried(command)?);
    nesting.parse(Vec::new(), &stages, scope)
}

/// The stages of a pipeline, each a document of one field.
pub(super) fn stage_list(pipeline: Value<'_>) -> Result<Vec<Doc<'_>>> {
    let Some(pipeline) = pipeline.as_array() else {
        bail!(TypeMismatch, "a pipeline must be an array, not {pipeline}")
    };
    if pipeline.values().any(|stage| stage.kind != Kind::Document) {
        bail!(TypeMismatch, "each stage of a pipeline must be a document");
    } else if pipeline.values().nth(STAGES_MAX).is_some() {
        bail!(7749501, "a pipeline can have at most {STAGES_MAX} stages");
    }
    let stages: Vec<Doc> = pipeline.values().filter_map(Value::as_doc).collect();
    match stages.iter().find(|stage| stage.iter().count() != 1) {
        Some(stage) => bail!(40323, "a pipeline stage must have exactly one field, unlike {stage}"),
        None => Ok(stages),
    }
}

/// The name and the argument of one of [`stage_list`].
pub(super) fn named(stage: Doc<'_>) -> (&str, Value<'_>) {
    stage.fields().next().expect("a stage has one field")
}

impl Nesting {
    pub fn of_command(has_collection: bool, allows_disk: bool) -> Nesting {
        Nesting {
            owner: Owner::Command,
            depth: 0,
            has_collection,
            is_within_facet: false,
            is_trial: false,
            allows_disk,
        }
    }

    pub fn inner(self, owner: Owner, has_collection: bool) -> Result<Nesting> {
        let depth = self.depth + usize::from(owner != Owner::Facet);
        if depth > NESTED_PIPELINES_MAX {
            bail!(MaxSubPipelineDepthExceeded, "pipelines can be nested at most {NESTED_PIPELINES_MAX} deep");
        }
        let is_within_facet = self.is_within_facet || owner == Owner::Facet;
        Ok(Nesting { owner, depth, has_collection, is_within_facet, ..self })
    }

    /// `start` is the stages that come before the pipeline's own.
    pub fn parse(self, start: Vec<Stage>, pipeline: &[Doc], scope: &Scope) -> Result<Plan> {
        self.draft(start, pipeline, scope).map(Draft::finish)
    }

    pub fn draft<'a>(self, start: Vec<Stage>, pipeline: &[Doc], scope: &'a Scope) -> Result<Draft<'a>> {
        let rows = pipeline.iter().map(|&stage| Row::named(named(stage).0)).collect::<Result<Vec<_>>>()?;
        if !self.has_collection && rows.first().is_none_or(|row| row.place != Place::Instead) {
            if self.owner == Owner::Command {
                bail!(InvalidNamespace, "this pipeline needs a collection, but the command names none");
            }
            bail!(FailedToParse, "a pipeline that names no collection must start with $documents");
        }
        let (noted, mut last_reader) = (OnceCell::new(), None);
        let mut draft = Draft {
            scope,
            nesting: self,
            origin: Origin::Collection,
            filter: Filter::ALL,
            search: None,
            nearby: None,
            latest: Vec::new(),
            output: None,
            joined: Vec::new(),
            stages: start,
        };
        let (mut is_first, mut only_matched) = (true, true);
        for (position, (row, &stage)) in rows.iter().zip(pipeline).enumerate() {
            let given = named(stage).1;
            self.check_owner(row)?;
            row.parse(given, &mut draft)?;
            self.check_position(row, is_first, only_matched, position + 1 == rows.len())?;
            only_matched &= row.name == "$match";
            is_first &= only_matched && given.as_doc().is_some_and(Doc::is_empty);
            for parsed in std::mem::take(&mut draft.latest) {
                draft.add(parsed, stage);
            }
            if let Some(search) = draft.search.as_mut().filter(|_| row.place == Place::Search) {
                last_reader = (position + 1..pipeline.len()).rfind(|&at| meta::may_read_notes(pipeline[at]));
                draft.scope = last_reader.map_or(scope, |_| noted.get_or_init(|| search.take_notes(scope)));
            }
            let ends_facet = self.owner == Owner::Facet && position + 1 == rows.len() && meta::has_notes(scope);
            if last_reader == Some(position) || ends_facet {
                draft.scope = scope;
                draft.stages.push(Stage::Project(Projection::dropping_notes()));
            }
        }
        // The draft outlives the scope of the notes.
        let Draft { nesting, origin, filter, search, nearby, latest, output, joined, stages, .. } = draft;
        Ok(Draft { scope, nesting, origin, filter, search, nearby, latest, output, joined, stages })
    }

    fn check_owner(self, &Row { name, place, .. }: &Row) -> Result<()> {
        match (place, self.owner) {
            (Place::Output, Owner::Lookup) => bail!(51047, "{name} cannot be in the pipeline of a $lookup"),
            (Place::Output, Owner::Union) => bail!(31441, "{name} cannot be in the pipeline of a $unionWith"),
            (Place::Anywhere | Place::Link, _) => Ok(()),
            _ if self.is_within_facet => bail!(40600, "{name} cannot be inside a $facet"),
            _ => Ok(()),
        }
    }

    fn check_position(
        self,
        &Row { name, place, .. }: &Row,
        is_first: bool,
        only_matched: bool,
        is_last: bool,
    ) -> Result<()> {
        match place {
            Place::Search if !is_first => bail!(40603, "{name} must be the first stage"),
            Place::AfterMatches if !only_matched => bail!(40603, "only $match can come before {name}"),
            Place::Instead if self.has_collection && (is_first || name != "$documents") => {
                bail!(InvalidNamespace, "{name} reads no collection, so it must be run without one")
            }
            Place::Instead | Place::First if !is_first => bail!(40602, "{name} must be the first stage"),
            Place::Output | Place::Last if !is_last => bail!(40601, "{name} must be the last stage"),
            _ => Ok(()),
        }
    }
}

impl Draft<'_> {
    /// Copies of the stages so far, if they only filter and sort stored documents, and would do the same every time.
    pub fn repeatable_stages(&self) -> Option<Vec<Stage>> {
        let is_scan = matches!(self.origin, Origin::Collection) && self.search.is_none() && self.nearby.is_none();
        let copy = |stage: &Stage| match stage {
            Stage::Match(filter) if arrange::only_tests_fields(filter) => Some(Stage::Match(filter.clone())),
            Stage::Sort(sort) => Some(Stage::Sort(sort.clone())),
            _ => None,
        };
        self.stages.iter().map(copy).collect::<Option<_>>().filter(|_| is_scan)
    }

    /// Leaves the sorts to the facets that have repeated them. The filters stay, to say which shards are asked.
    pub fn remove_sorts(&mut self) {
        self.stages.retain(|stage| matches!(stage, Stage::Match(_)));
    }

    pub fn extend(&mut self, stages: impl Iterator<Item = Stage>) {
        stages.for_each(|stage| arrange::add(&mut self.stages, stage));
    }

    /// `given` is the stage as it was written.
    fn add(&mut self, stage: Stage, given: Doc) {
        // A filter after a union runs on both of its sides instead.
        let is_union = |stage: &mut Stage| matches!(stage, Stage::Link(Link::Union(_)));
        let mut unions = Vec::new();
        while named(given).0 == "$match"
            && let Some(Stage::Link(Link::Union(mut union))) = self.stages.pop_if(is_union)
        {
            union.append(given);
            unions.push(Stage::Link(Link::Union(union)));
        }
        arrange::add(&mut self.stages, stage);
        self.stages.extend(unions.into_iter().rev());
    }

    /// Cuts the stages at each link. Those before the first are the plan's own, and the rest run on the router.
    pub fn finish(self) -> Plan {
        let Draft { nesting: Nesting { allows_disk, .. }, mut stages, .. } = self;
        let mut reads = Fields::default();
        let first_read = stages.iter().take_while(|stage| matches!(stage, Stage::Match(_))).count();
        // The scan applies the leading filters before it builds anything.
        stages[first_read..].iter_mut().rev().for_each(|stage| reads.step_back(stage));
        let (mut later, is_long) = (Vec::new(), self.scope.expects_long_work());
        while let Some(at) = stages.iter().rposition(|stage| matches!(stage, Stage::Link(_))) {
            let after = stages.split_off(at + 1);
            // Shards that join need a plan for their results, even if it does nothing.
            if !after.is_empty() || matches!(stages[at], Stage::Link(Link::Spatial(_))) {
                later.push(Leg::Stages(Query(Arc::new(Plan {
                    allows_disk,
                    is_long,
                    ..Plan::new(Filter::ALL, None, after)
                }))));
            }
            let Some(Stage::Link(link)) = stages.pop() else { unreachable!("the link is last") };
            later.push(Leg::Link(Arc::new(link)));
        }
        later.reverse();
        let branches = match later.first() {
            Some(Leg::Link(link)) if let Link::Facets(facets) = &**link => facets.branches(),
            _ => Vec::new(),
        };
        let is_scanned = self.search.is_none() && self.nearby.is_none();
        let plan = Plan::with_nearby(self.filter, self.search, self.nearby, stages);
        Plan {
            ordered: plan.ordered || !branches.is_empty(),
            branches,
            allows_disk,
            is_long,
            origin: self.origin,
            reads: if is_scanned { reads } else { Fields::default() },
            later,
            joined: self.joined,
            output: self.output,
            ..plan
        }
    }
}
