//! Pipeline stages, and how they are read. Each name is one row of [`STAGES`].

use stipple_document::{Code, Error, Path, Result, Value, bail};

use super::aggregate::Draft;
use super::bucket::{self, AutoBuckets, Buckets};
use super::flow::{Facets, Graph, Link, Lookup, SpatialJoin, Union};
use super::geo_near::Search;
use super::options::{document, settings};
use super::origin::{parse_documents, parse_report};
use super::reshape::{Redaction, parse_replace_root};
use super::sequence::{self, Sequence};
use super::unwind::Unwind;
use super::{Nearby, Output, survey};
use crate::group::GroupField;
use crate::{Expr, Filter, GroupSpec, Projection, Scope, Sort};

#[derive(Debug)]
pub(super) enum Stage {
    Match(Filter),
    Project(Projection),
    /// Gives the expression's value in place of the document.
    Replace(Expr),
    Redact(Redaction),
    Unwind(Unwind),
    Group(GroupSpec),
    /// Follows a group by the number of a bucket.
    NameBuckets(Buckets),
    AutoBuckets(Box<AutoBuckets>),
    /// Gives `{_id: value}` for each value at the path, an array counting as its elements.
    Distinct(Path),
    Sort(Sort),
    Sequence(Sequence),
    /// Puts the documents in a random order.
    Shuffle,
    Skip(usize),
    Limit(usize),
    /// Keeps so many neighbours of each point of a `$nearest`, which only a merge can exceed.
    LimitEach(usize),
    /// Puts the documents in an order of which every start is an even sample. It comes first.
    Thin,
    /// Gives column batches in place of documents. It comes last.
    Columns {
        shapes_only: bool,
    },
    /// A finished plan has none, because it is cut there.
    Link(Link),
}

/// A stage as commands name it.
pub(super) struct Row {
    pub name: &'static str,
    pub place: Place,
    parser: Parser,
}

/// Where a stage may stand. All but the first two are barred from a `$facet`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Anywhere,
    /// Anywhere, but it reads other collections.
    Link,
    Facet,
    /// First, giving the collection's documents in an order of its own.
    Search,
    AfterMatches,
    /// First, giving documents about the collection.
    First,
    /// First, in a pipeline that names no collection.
    Instead,
    Last,
    /// Last in a command's own pipeline.
    Output,
}

enum Parser {
    /// Appends the stages that it stands for.
    Stages(fn(Value, &Scope, &mut Vec<Stage>) -> Result<()>),
    Link(fn(Value, &mut Draft) -> Result<Link>),
    /// Changes the start or the end of the pipeline.
    Other(fn(Value, &mut Draft) -> Result<()>),
    /// The router makes its documents and checks its options. The code is for options that are not a document.
    Report(i32),
}

macro_rules! one {
    ($variant:ident, $parse:expr) => {
        Parser::Stages(|given, scope, stages| $parse(given, scope).map(|parsed| stages.push(Stage::$variant(parsed))))
    };
}

macro_rules! rows {
    ($($name:literal $place:ident $parser:expr,)+) => {
        &[$(Row { name: $name, place: Place::$place, parser: $parser },)+]
    };
}

const STAGES: &[Row] = rows! {
    "$match" Anywhere one!(Match, |given, scope| Filter::parse(document("$match", given, 15959)?, scope)),
    "$limit" Anywhere one!(Limit, |given, _| limit(given)),
    "$geoNear" Search Parser::Other(geo_near),
    "$project" Anywhere one!(Project, project),
    "$group" Anywhere one!(Group, |given, scope| GroupSpec::parse(document("$group", given, 15947)?, scope)),
    "$sort" Anywhere one!(Sort, sort),
    "$skip" Anywhere one!(Skip, |given, _| amount("$skip", given, 5107200)),
    "$addFields" Anywhere one!(Project, |given, scope| Projection::adding(document("$addFields", given, 40272)?, scope)),
    "$set" Anywhere one!(Project, |given, scope| Projection::adding(document("$set", given, 40272)?, scope)),
    "$unset" Anywhere one!(Project, |given, _| unset(given)),
    "$replaceRoot" Anywhere one!(Replace, parse_replace_root),
    "$replaceWith" Anywhere one!(Replace, Expr::parse),
    "$redact" Anywhere one!(Redact, Redaction::parse),
    "$unwind" Anywhere one!(Unwind, |given, _| Unwind::parse(given)),
    "$count" Anywhere Parser::Stages(count),
    "$sortByCount" Anywhere Parser::Stages(bucket::sort_by_count),
    "$bucket" Anywhere Parser::Stages(bucket::parse),
    "$bucketAuto" Anywhere Parser::Stages(AutoBuckets::parse),
    "$sample" Anywhere Parser::Stages(sample),
    "$setWindowFields" Anywhere Parser::Stages(sequence::parse_windows),
    "$fill" Anywhere Parser::Stages(sequence::parse_fill),
    "$densify" Anywhere Parser::Stages(sequence::parse_densify),
    "$lookup" Link Parser::Link(Lookup::parse),
    "$graphLookup" Link Parser::Link(Graph::parse),
    "$spatialJoin" Link Parser::Link(SpatialJoin::parse),
    "$unionWith" Link Parser::Link(Union::parse),
    "$facet" Facet Parser::Link(Facets::parse),
    "$out" Output Parser::Other(|given, draft| Output::parse_out(given).map(|out| draft.output = Some(out))),
    "$merge" Output Parser::Other(|given, draft| Output::parse_merge(given, draft.scope).map(|out| draft.output = Some(out))),
    "$documents" Instead Parser::Other(parse_documents),
    "$collStats" First Parser::Report(5447000),
    "$indexStats" First Parser::Report(28803),
    "$currentOp" Instead Parser::Report(9),
    "$shardedDataDistribution" Instead Parser::Report(6789100),
    "$nearest" Search Parser::Other(nearest),
    "$statistics" Anywhere Parser::Stages(survey::statistics),
    "$grid" Anywhere Parser::Stages(survey::grid),
    "$thin" AfterMatches Parser::Stages(survey::thin),
    "$columns" Last Parser::Stages(columns),
};

impl Row {
    pub fn named(name: &str) -> Result<&'static Row> {
        match STAGES.iter().find(|row| row.name == name) {
            Some(row) => Ok(row),
            // The router takes these off the start of a command's own pipeline.
            None if matches!(name, "$asOf" | "$versions" | "$changeStream") => {
                bail!(40602, "{name} is valid only as the first stage of a command's own pipeline")
            }
            None => bail!(40324, "pipeline stage '{name}' is unknown or not supported"),
        }
    }

    pub fn parse(&self, given: Value, draft: &mut Draft) -> Result<()> {
        match self.parser {
            Parser::Stages(parse) => parse(given, draft.scope, &mut draft.latest),
            Parser::Link(parse) => parse(given, draft).map(|link| draft.latest.push(Stage::Link(link))),
            Parser::Other(parse) => parse(given, draft),
            Parser::Report(code) => parse_report(self.name, given, code, draft),
        }
    }
}

impl Stage {
    /// Appends the stages that one stage stands for outside a pipeline. One that has no meaning there adds none.
    pub fn parse(name: &str, given: Value, scope: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
        match Row::named(name)?.parser {
            Parser::Stages(parse) => parse(given, scope, stages),
            _ => Ok(()),
        }
    }

    /// Whether it gives one document for each, so that it makes no difference to a skip or a limit.
    pub fn reshapes(&self) -> bool {
        matches!(self, Stage::Project(_) | Stage::Replace(_))
    }

    /// One group of all documents, with their number in this field.
    pub fn counting(name: &str) -> Stage {
        Stage::Group(GroupSpec { key: Expr::Literal(Value::NULL.to_buf()), fields: vec![GroupField::count(name)] })
    }

    /// A group that does the work of this stage and of the group after it.
    pub fn fused_with(&self, next: &GroupSpec) -> Option<GroupSpec> {
        match self {
            Stage::Sort(sort) => next.after_sort(sort),
            Stage::Project(projection) => next.after_projection(projection),
            _ => None,
        }
    }

    pub fn group_spec(&self) -> Option<&GroupSpec> {
        static KEYS_ONLY: GroupSpec = GroupSpec { key: Expr::Root, fields: Vec::new() };
        match self {
            Stage::Group(spec) => Some(spec),
            Stage::Distinct(_) => Some(&KEYS_ONLY),
            _ => None,
        }
    }
}

/// How many documents these stages can use at most, if a limit says.
pub(super) fn wanted(stages: &[Stage]) -> Option<usize> {
    let (mut skipped, mut wanted) = (0usize, None);
    for stage in stages {
        match stage {
            Stage::LimitEach(_) | Stage::Thin => {}
            _ if stage.reshapes() => {}
            Stage::Skip(count) => skipped = skipped.saturating_add(*count),
            Stage::Limit(count) => wanted = Some(skipped.saturating_add(*count).min(wanted.unwrap_or(usize::MAX))),
            _ => break,
        }
    }
    wanted
}

pub(super) fn amount(name: &str, given: Value, code: i32) -> Result<usize> {
    let amount = given.to_i64().and_then(|amount| usize::try_from(amount).ok());
    amount
        .ok_or_else(|| Error::new(Code(code), format!("{name} needs a whole number that is not negative, not {given}")))
}

fn limit(given: Value) -> Result<usize> {
    match amount("$limit", given, 5107201)? {
        0 => bail!(15958, "$limit must be positive"),
        count => Ok(count),
    }
}

fn sort(given: Value, scope: &Scope) -> Result<Sort> {
    match document("$sort", given, 15973)? {
        pattern if pattern.is_empty() => bail!(15976, "$sort needs at least one field"),
        pattern => Sort::parse_in(pattern, scope),
    }
}

fn project(given: Value, scope: &Scope) -> Result<Projection> {
    match document("$project", given, 15969)? {
        fields if fields.is_empty() => bail!(51272, "$project needs at least one field"),
        fields => Projection::parse(fields, scope),
    }
}

fn unset(given: Value) -> Result<Projection> {
    let paths = match (given.as_str(), given.as_array()) {
        (Some(path), _) => Some(vec![path]),
        (_, Some(list)) if list.is_empty() => bail!(31119, "$unset needs at least one field"),
        (_, Some(list)) => list.values().map(Value::as_str).collect(),
        _ => bail!(31002, "$unset needs a string or an array of strings, not {given}"),
    };
    let Some(paths) = paths else { bail!(31120, "$unset can list only strings, not {given}") };
    Projection::dropping(paths)
}

fn geo_near(given: Value, draft: &mut Draft) -> Result<()> {
    const NOT_CONSTANT: [Code; 3] = [Code(5860402), Code(7555701), Code(7555702)];
    match Search::parse_stage(given, draft.scope) {
        Ok((filter, search)) => (draft.filter, draft.search) = (filter, Some(search)),
        // A variable of a `$lookup` is a constant by the time that the stage runs.
        Err(error) if draft.nesting.is_trial && NOT_CONSTANT.contains(&error.code) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

fn nearest(given: Value, draft: &mut Draft) -> Result<()> {
    Nearby::parse(given, draft.scope).map(|(filter, nearby)| (draft.filter, draft.nearby) = (filter, Some(nearby)))
}

fn sample(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let [size] = settings("$sample", document("$sample", given, 28745)?, ["size"], Code(28748))?;
    match size.required(size.read("a number", Code(28746), Value::to_f64)?, Code(28749))? as usize {
        0 => bail!(28747, "the 'size' of $sample must be at least 1"),
        size => stages.extend([Stage::Shuffle, Stage::Limit(size)]),
    }
    Ok(())
}

fn columns(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let shapes_only = given.as_doc().and_then(|options| {
        options.iter().try_fold(false, |_, (name, value)| value.as_bool().filter(|_| name == b"shapesOnly"))
    });
    let Some(shapes_only) = shapes_only else {
        bail!(BadValue, "$columns takes an empty document or {{shapesOnly: a boolean}}, not {given}")
    };
    stages.push(Stage::Columns { shapes_only });
    Ok(())
}

fn count(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    match given.as_str() {
        None => bail!(40156, "$count needs the name of a field, not {given}"),
        Some("") => bail!(40157, "the field of $count cannot be empty"),
        Some("_id") => bail!(9039800, "the field of $count cannot be '_id'"),
        Some(name) if name.starts_with('$') => bail!(40158, "the field of $count cannot start with '$'"),
        Some(name) if name.contains('\0') => bail!(40159, "the field of $count cannot contain a zero byte"),
        Some(name) if name.contains('.') => bail!(40160, "the field of $count cannot contain '.'"),
        Some(name) => stages.extend([Stage::counting(name), Stage::Project(Projection::dropping(["_id"])?)]),
    }
    Ok(())
}
