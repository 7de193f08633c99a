//! From each read command to a plan. Only the fields that shape the result are read here; the rest are the router's.

use std::sync::Arc;

use stipple_document::{Doc, Kind, Path, Result, Value, bail};

use super::geo_near::Search;
use super::stage::Stage;
use super::{Plan, Query, aggregate, view};
use crate::expr::{meta, nearest_long};
use crate::{Filter, Hint, Projection, Scope, Sort, field_path};

/// How many documents the `geoNear` command returns unless it is told.
const GEO_NEAR_COUNT: usize = 100;

impl Query {
    /// Reads a whole command, which its first field names.
    ///
    /// | Command | Documents that it gives |
    /// | --- | --- |
    /// | `find`, `aggregate` | the results |
    /// | `count` | `{n}`, or none when nothing matches |
    /// | `distinct` | `{_id: value}` for each value |
    /// | `geoNear` | `{dis, obj}` for each result, and `loc` with `includeLocs` |
    ///
    /// The command carries its own scope, as [`Scope::attach`] leaves it.
    pub fn parse(command: Doc) -> Result<Query> {
        Query::parse_in(command, &Scope::attached_to(command))
    }

    pub fn parse_in(command: Doc, scope: &Scope) -> Result<Query> {
        let name = command.iter().next().map_or(&[][..], |(name, _)| name);
        let plan = match name {
            b"find" => find(command, scope),
            b"aggregate" => aggregate::parse(command, scope),
            b"count" => count(command, scope),
            b"distinct" => distinct(command, scope),
            b"geoNear" | b"geonear" => geo_near(command, scope),
            name => bail!(CommandNotFound, "'{}' is not a query", name.escape_ascii()),
        };
        let plan = if name == b"aggregate" { plan? } else { view::under(plan?, command, scope)? };
        Ok(Query(Arc::new(Plan { hint: Hint::of_command(command)?, is_long: scope.expects_long_work(), ..plan })))
    }
}

/// The named fields, found in one pass. Null and undefined count as absent.
fn options<'a, const N: usize>(command: Doc<'a>, names: [&str; N]) -> [Option<Value<'a>>; N] {
    let mut found = [None; N];
    for (name, value) in command.iter().skip(1).filter(|(_, value)| !value.is_nullish()) {
        if let Some(at) = names.iter().position(|known| known.as_bytes() == name) {
            found[at] = Some(value);
        }
    }
    found
}

/// Nothing for an absent or empty document.
fn document<'a>(name: &str, given: Option<Value<'a>>) -> Result<Option<Doc<'a>>> {
    match given {
        Some(value) if value.kind != Kind::Document => bail!(TypeMismatch, "'{name}' must be a document, not {value}"),
        _ => Ok(given.and_then(Value::as_doc).filter(|doc| !doc.is_empty())),
    }
}

/// Nothing for an absent number or zero. A fraction is dropped.
fn positive(name: &str, given: Option<Value>) -> Result<Option<usize>> {
    let Some(value) = given else { return Ok(None) };
    match nearest_long(value).map(usize::try_from) {
        Some(Ok(count)) => Ok(Some(count).filter(|&count| count > 0)),
        Some(Err(_)) => bail!(BadValue, "'{name}' cannot be negative, but is {value}"),
        None => bail!(TypeMismatch, "'{name}' must be a number, not {value}"),
    }
}

/// Reads the `allowDiskUse` option.
pub fn allows_disk(given: Option<Value>) -> Result<bool> {
    match given {
        Some(value) if value.kind != Kind::Bool => bail!(TypeMismatch, "'allowDiskUse' must be a boolean, not {value}"),
        _ => Ok(given.is_none_or(|value| value.bytes != [0])),
    }
}

fn selection(name: &str, given: Option<Value>, scope: &Scope) -> Result<(Filter, Option<Search>)> {
    let (filter, near) = Filter::parse_with_near(document(name, given)?.unwrap_or(Doc::EMPTY), scope)?;
    Ok((filter, near.map(Search::plain)))
}

fn find(command: Doc, scope: &Scope) -> Result<Plan> {
    let [filter, sort, skip, limit, projection, disk] =
        options(command, ["filter", "sort", "skip", "limit", "projection", "allowDiskUse"]);
    let (filter, mut search) = selection("filter", filter, scope)?;
    let (sort, projection) = (document("sort", sort)?, document("projection", projection)?);
    if search.is_some() && sort.is_some_and(|sort| sort.get("$natural").is_some()) {
        bail!(BadValue, "a nearest search cannot be sorted by $natural");
    }
    let asking = search.as_mut().filter(|_| sort.into_iter().chain(projection).any(meta::may_read_notes));
    let noted = asking.map(|search| search.take_notes(scope));
    let scope = noted.as_ref().unwrap_or(scope);
    let stages = [
        sort.map(|given| Sort::parse_option(given, scope)).transpose()?.map(Stage::Sort),
        positive("skip", skip)?.map(Stage::Skip),
        positive("limit", limit)?.map(Stage::Limit),
        projection.map(|given| Projection::parse_find(given, &filter, scope)).transpose()?.map(Stage::Project),
        noted.is_some().then(|| Stage::Project(Projection::dropping_notes())),
    ];
    let mut plan = Plan { allows_disk: allows_disk(disk)?, ..Plan::new(filter, search, stages.into_iter().flatten()) };
    // A projection that only selects tells the scan its fields by itself.
    if plan.search.is_none() && matches!(plan.stages.last(), Some(Stage::Project(last)) if !last.only_selects()) {
        plan.stages.iter_mut().rev().for_each(|stage| plan.reads.step_back(stage));
    }
    Ok(plan)
}

fn count(command: Doc, scope: &Scope) -> Result<Plan> {
    let [query, skip] = options(command, ["query", "skip"]);
    let (filter, search) = selection("query", query, scope)?;
    // A negative limit counts as its size.
    let limit = match command.get("limit").map(|given| (given, given.to_i64())) {
        None | Some((_, Some(0))) => None,
        Some((_, Some(limit))) if limit != i64::MIN => Some(limit.unsigned_abs() as usize),
        Some((given, None)) if given.kind.is_number() => bail!(FailedToParse, "'limit' must be whole, not {given}"),
        Some((given, _)) => bail!(BadValue, "'limit' must be a whole number whose size fits in 64 bits, not {given}"),
    };
    let window = [positive("skip", skip)?.map(Stage::Skip), limit.map(Stage::Limit)];
    let total = [Stage::counting("n"), Stage::Project(Projection::dropping(["_id"])?)];
    Ok(Plan::new(filter, search, window.into_iter().flatten().chain(total)))
}

fn distinct(command: Doc, scope: &Scope) -> Result<Plan> {
    let [key, query] = options(command, ["key", "query"]);
    let path = match key.map(Value::as_str) {
        Some(Some(key)) if key.contains('\0') => bail!(9527900, "the 'key' of distinct cannot hold a zero byte"),
        Some(Some(key)) => field_path::check_depth(key).map(|()| Path::new(key))?,
        Some(None) => bail!(TypeMismatch, "the 'key' of distinct must be a string"),
        None => bail!(40414, "distinct needs a 'key'"),
    };
    let (filter, search) = selection("query", query, scope)?;
    Ok(Plan::new(filter, search, [Stage::Distinct(path), Stage::Sort(Sort::ascending("_id"))]))
}

fn geo_near(command: Doc, scope: &Scope) -> Result<Plan> {
    let [number, limit] = options(command, ["num", "limit"]);
    if number.is_some() && limit.is_some() {
        bail!(BadValue, "geoNear takes either 'num' or 'limit', not both");
    }
    let count = positive("num", number.or(limit))?.unwrap_or(GEO_NEAR_COUNT);
    let (filter, search) = Search::parse_command(command, scope)?;
    Ok(Plan::new(filter, Some(search), [Stage::Limit(count)]))
}
