//! Pipeline stages, and how they are read. Each name is one row of [`STAGES`].

use stipple_document::{Code, Doc, Error, Path, Result, Value, bail};

use super::survey;
use crate::group::GroupField;
use crate::{Expr, Filter, GroupSpec, Projection, Scope, Sort};

#[derive(Debug)]
pub(super) enum Stage {
    Match(Filter),
    Project(Projection),
    Group(GroupSpec),
    /// Gives `{_id: value}` for each value at the path, an array counting as its elements.
    Distinct(Path),
    Sort(Sort),
    Skip(usize),
    Limit(usize),
    /// Keeps so many neighbours of each point of a `$nearest`, which only a merge can exceed.
    LimitEach(usize),
    /// Puts the documents in an order of which every start is an even sample. It comes first.
    Thin,
    /// Gives column batches in place of documents. It comes last.
    Columns,
}

type ParseStage = fn(Value, &Scope, &mut Vec<Stage>) -> Result<()>;

macro_rules! one {
    ($variant:ident, $parse:expr) => {
        |given, scope, stages| $parse(given, scope).map(|parsed| stages.push(Stage::$variant(parsed)))
    };
}

const STAGES: &[(&str, ParseStage)] = &[
    ("$match", one!(Match, |given, scope| Filter::parse(document("$match", given, 15959)?, scope))),
    ("$limit", one!(Limit, |given, _| limit(given))),
    ("$skip", one!(Skip, |given, _| amount("$skip", given, 5107200))),
    ("$group", one!(Group, |given, scope| GroupSpec::parse(document("$group", given, 15947)?, scope))),
    ("$sort", one!(Sort, |given, _| sort(given))),
    ("$project", one!(Project, project)),
    ("$addFields", one!(Project, |given, scope| Projection::adding(document("$addFields", given, 40272)?, scope))),
    ("$set", one!(Project, |given, scope| Projection::adding(document("$set", given, 40272)?, scope))),
    ("$unset", one!(Project, |given, _| unset(given))),
    ("$count", count),
    ("$statistics", survey::statistics),
    ("$grid", survey::grid),
    ("$thin", survey::thin),
    ("$columns", columns),
];

impl Stage {
    /// Appends the stages that one stage of a command stands for.
    pub fn parse(name: &str, given: Value, scope: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
        match STAGES.iter().find(|(known, _)| *known == name) {
            _ if matches!(stages.last(), Some(Stage::Columns)) => bail!(40601, "$columns must be the last stage"),
            Some((_, parse)) => parse(given, scope, stages),
            None => bail!(40324, "pipeline stage '{name}' is unknown or not supported"),
        }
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
            Stage::Project(_) | Stage::LimitEach(_) | Stage::Thin => {}
            Stage::Skip(count) => skipped = skipped.saturating_add(*count),
            Stage::Limit(count) => wanted = Some(skipped.saturating_add(*count).min(wanted.unwrap_or(usize::MAX))),
            _ => break,
        }
    }
    wanted
}

fn document<'a>(name: &str, given: Value<'a>, code: i32) -> Result<Doc<'a>> {
    given.as_doc().ok_or_else(|| Error::new(Code(code), format!("{name} needs a document, not {given}")))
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

fn sort(given: Value) -> Result<Sort> {
    match document("$sort", given, 15973)? {
        pattern if pattern.is_empty() => bail!(15976, "$sort needs at least one field"),
        pattern => Sort::parse(pattern),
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

fn columns(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    if !given.as_doc().is_some_and(Doc::is_empty) {
        bail!(BadValue, "$columns takes an empty document, not {given}");
    }
    stages.push(Stage::Columns);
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
