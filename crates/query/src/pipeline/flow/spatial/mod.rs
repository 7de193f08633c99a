//! `$spatialJoin`: a document for each pair of an input document and a *feature* of another collection whose geometries
//! are related. This file reads the stage.
//!
//! The router reads the features once, checks them, and sends each to the shards that have rows near it. Each shard then
//! joins them with its own rows, and runs the stages that follow as far as it can. A row is on one shard, so no pair comes
//! twice. After a stage that needs the documents of all shards, the same [`engine`] runs on the router instead.

mod engine;
mod features;
mod geometry;
mod prober;
mod router;
mod shard;

use stipple_document::{Code, Doc, DocBuf, Path, Result, Value, bail};
use stipple_overlay::{Relation, Space};

pub use router::Joining;
pub(super) use router::Pairer;
pub(in crate::pipeline) use shard::Pairs;

use super::foreign::Foreign;
use super::{Leg, Link};
use crate::pipeline::aggregate::{Draft, Owner, stage_list};
use crate::pipeline::fields::Fields;
use crate::pipeline::options::{ABSENT, Setting, document, settings};
use crate::pipeline::stage::Stage;
use crate::pipeline::{CollectionName, Plan};
use crate::{Query, field_path};

const NAME: &str = "$spatialJoin";

#[derive(Debug)]
pub(in crate::pipeline) struct SpatialJoin {
    foreign: Foreign,
    from: Box<str>,
    pipeline: Vec<DocBuf>,
    local_path: Path,
    foreign_path: Path,
    test: Test,
    space: Space,
    on_invalid: OnInvalid,
    keeps_geometry: bool,
    /// The fields that it sets, in the order of [`Output`], unless they are not wanted or nothing reads them.
    names: [Option<Box<str>>; 4],
    /// What later stages read.
    kept: Fields,
    allows_disk: bool,
}

#[derive(Clone, Copy, Debug)]
enum Test {
    Relation(Relation),
    /// At most this far apart.
    Distance(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum OnInvalid {
    Error,
    Skip,
    Report,
}

#[derive(Clone, Copy)]
enum Output {
    Feature,
    Intersection,
    Area,
    Distance,
}

impl SpatialJoin {
    pub fn parse(given: Value, draft: &mut Draft) -> Result<Link> {
        let options = [
            "from",
            "pipeline",
            "localField",
            "foreignField",
            "predicate",
            "maxDistance",
            "coordinates",
            "onInvalid",
            "keepGeometry",
            "as",
            "intersectionField",
            "areaField",
            "distanceField",
        ];
        let [from, pipeline, local, foreign, predicate, distance, space, on_invalid, keeps, outputs @ ..] =
            settings(NAME, document(NAME, given, 9)?, options, Code::IDLUnknownField)?;
        let from = from.required(from.text(Code::TypeMismatch)?, ABSENT)?;
        let [local_path, foreign_path] = [local, foreign].map(|it| it.required(it.path(Code::TypeMismatch)?, ABSENT));
        let space = choice(space, [("degrees", Space::Globe), ("planar", Space::Plane)])?;
        let test = parse_test(predicate, distance, space)?;
        let ways = [("error", OnInvalid::Error), ("skip", OnInvalid::Skip), ("report", OnInvalid::Report)];
        let names = parse_names(outputs)?;
        if names[Output::Distance as usize].is_some() && !matches!(test, Test::Distance(_)) {
            bail!(BadValue, "'distanceField' of {NAME} needs the predicate \"distance\"");
        }
        let foreign = Foreign::new(Some(CollectionName::new(None, from)?), draft);
        let pipeline = pipeline.given.map(stage_list).transpose()?.unwrap_or_default();
        foreign.check(&pipeline, Owner::Lookup, &[], draft)?;
        Ok(Link::Spatial(Box::new(SpatialJoin {
            foreign,
            from: from.into(),
            pipeline: pipeline.into_iter().map(Doc::to_buf).collect(),
            local_path: local_path?,
            foreign_path: foreign_path?,
            test,
            space,
            on_invalid: choice(on_invalid, ways)?,
            keeps_geometry: keeps.read("a boolean", Code::TypeMismatch, Value::as_bool)?.unwrap_or(false),
            names,
            kept: Fields::default(),
            allows_disk: draft.nesting.allows_disk,
        })))
    }

    /// See [`Fields::step_back`].
    pub fn step_back(&mut self, reads: &mut Fields) {
        self.names.iter_mut().for_each(|name| _ = name.take_if(|name| !reads.has(name.as_bytes())));
        self.kept = reads.clone();
        reads.add(self.local_path.as_str());
        reads.add("_id");
    }

    /// Whether a filter on these fields may as well come before it. A report has none of its input's fields.
    pub fn leaves_alone(&self, fields: &Fields) -> bool {
        self.on_invalid != OnInvalid::Report && self.names.iter().flatten().all(|name| !fields.has(name.as_bytes()))
    }

    fn name(&self, output: Output) -> Option<&str> {
        self.names[output as usize].as_deref()
    }
}

impl Plan {
    /// A join that the shards can run, because they have its input as it is read, and the stages that follow it.
    pub(in crate::pipeline) fn join_on_shards(&self) -> Option<(&SpatialJoin, &Query)> {
        let [Leg::Link(link), Leg::Stages(after), ..] = &self.later[..] else { return None };
        let Link::Spatial(join) = &**link else { return None };
        let keeps_count = |stage: &Stage| stage.reshapes() || matches!(stage, Stage::Match(_) | Stage::Redact(_));
        (self.search.is_none() && self.nearby.is_none() && self.stages.iter().all(keeps_count)).then_some((join, after))
    }
}

impl Query {
    /// If its shards can run a `$spatialJoin`, the query whose merger takes their results.
    pub fn after_join(&self) -> Option<&Query> {
        self.0.join_on_shards().filter(|_| self.reads_collection()).map(|(_, after)| after)
    }
}

/// The first is the default.
fn choice<T: Copy, const N: usize>(setting: Setting, choices: [(&str, T); N]) -> Result<T> {
    let wanted = format!("one of {:?}", choices.map(|(name, _)| name));
    let find = |given: Value| choices.iter().find(|(name, _)| given.as_str() == Some(name)).map(|(_, chosen)| *chosen);
    Ok(setting.read(&wanted, Code::BadValue, find)?.unwrap_or(choices[0].1))
}

fn parse_test(predicate: Setting, distance: Setting, space: Space) -> Result<Test> {
    let relations = [
        ("intersects", Some(Relation::Intersects)),
        ("within", Some(Relation::Within)),
        ("contains", Some(Relation::Contains)),
        ("coveredBy", Some(Relation::CoveredBy)),
        ("covers", Some(Relation::Covers)),
        ("distance", None),
    ];
    let most = if space == Space::Globe { Space::GLOBE_DISTANCE_MAX } else { space.extent().max.x };
    let in_range = |given: Value| given.to_f64().filter(|distance| (0.0..=most).contains(distance));
    let wanted = format!("a number from 0 to {most:?}");
    match (choice(predicate, relations)?, distance.read(&wanted, Code::BadValue, in_range)?) {
        (Some(relation), None) => Ok(Test::Relation(relation)),
        (None, Some(distance)) => Ok(Test::Distance(distance)),
        _ => bail!(BadValue, "{NAME} needs both the predicate \"distance\" and 'maxDistance', or neither"),
    }
}

fn parse_names(outputs: [Setting; 4]) -> Result<[Option<Box<str>>; 4]> {
    outputs[0].required(outputs[0].given, ABSENT)?;
    let mut names: [Option<Box<str>>; 4] = Default::default();
    for (at, output) in outputs.into_iter().enumerate() {
        let Some(name) = output.text(Code::TypeMismatch)? else { continue };
        field_path::check_name(name)?;
        if names.iter().flatten().any(|earlier| **earlier == *name) {
            bail!(BadValue, "{NAME} cannot put two things in the field '{name}'");
        }
        names[at] = Some(name.into());
    }
    Ok(names)
}
