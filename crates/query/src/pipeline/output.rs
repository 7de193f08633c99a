//! `$out` and `$merge`: where a pipeline's results are to be written, and how. The router does the writing.

use std::collections::BTreeSet;

use stipple_document::{Code, Doc, DocBuf, Error, Kind, Path, Result, Value, bail};

use super::CollectionName;
use super::aggregate::stage_list;
use super::flow::Variables;
use super::options::{ABSENT, Setting, settings};
use crate::{Expr, Scope, field_path};

#[derive(Debug)]
pub struct Output {
    pub target: CollectionName,
    /// Nothing for `$out`, which replaces the target.
    pub merging: Option<Merging>,
}

#[derive(Debug)]
pub struct Merging {
    /// The fields that say which document a result matches, unless that is left to the target.
    pub on: Option<Vec<Path>>,
    pub when_matched: WhenMatched,
    pub when_not_matched: WhenNotMatched,
    variables: Variables,
    scope: Scope,
}

#[derive(Clone, Debug)]
pub enum WhenMatched {
    Replace,
    KeepExisting,
    Merge,
    Fail,
    /// An array of the stages of an update.
    Pipeline(DocBuf),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhenNotMatched {
    Insert,
    Discard,
    Fail,
}

impl Output {
    pub(super) fn parse_out(given: Value) -> Result<Output> {
        let target = match (given.as_str(), given.as_doc()) {
            (Some(collection), _) => CollectionName::new(None, collection)?,
            (_, Some(options)) => {
                let [database, collection, series] =
                    settings("$out", options, ["db", "coll", "timeseries"], Code::IDLUnknownField)?;
                if series.nullable().document(Code::TypeMismatch)?.is_some() {
                    return Err(Error::unsupported("$out to a time series"));
                }
                let names =
                    [database.nullable().text(Code::TypeMismatch)?, collection.nullable().text(Code::TypeMismatch)?];
                CollectionName::new(Some(database.required(names[0], ABSENT)?), collection.required(names[1], ABSENT)?)?
            }
            _ => bail!(16990, "$out needs the name of a collection, or a document, not {given}"),
        };
        Ok(Output { target, merging: None })
    }

    pub(super) fn parse_merge(given: Value, scope: &Scope) -> Result<Output> {
        let options = match (given.as_str(), given.as_doc()) {
            (Some(_), _) => Doc::EMPTY,
            (_, Some(options)) => options,
            _ => bail!(TypeMismatch, "$merge needs the name of a collection, or a document, not {given}"),
        };
        let names = ["into", "on", "let", "whenMatched", "whenNotMatched"];
        let [into, on, variables, matched, not_matched] = settings("$merge", options, names, Code::IDLUnknownField)?;
        let target = match given.as_str() {
            Some(collection) => CollectionName::new(None, collection)?,
            None => merge_target(into.required(into.given, ABSENT)?)?,
        };
        let on = on.given.map(merge_fields).transpose()?;
        let (when_matched, when_not_matched) = (when_matched(matched)?, when_not_matched(not_matched)?);
        let variables = variables.nullable().document(Code::TypeMismatch)?;
        if when_not_matched != WhenNotMatched::Insert
            && matches!(when_matched, WhenMatched::KeepExisting | WhenMatched::Fail)
        {
            bail!(51181, "with this 'whenMatched', $merge would write nothing unless 'whenNotMatched' is 'insert'");
        }
        let on = on.map(merge_paths).transpose()?;
        if variables.is_some() && !matches!(when_matched, WhenMatched::Pipeline(_)) {
            bail!(51199, "$merge takes 'let' only where 'whenMatched' is a pipeline");
        }
        let mut variables = Variables::parse(variables.unwrap_or(Doc::EMPTY), scope)?;
        match variables.get("new") {
            None => variables.add("new", Expr::Root),
            Some(Expr::Root) => {}
            Some(_) => bail!(51273, "the 'let' of $merge cannot make 'new' anything but $$ROOT"),
        }
        let merging = Merging { on, when_matched, when_not_matched, variables, scope: scope.clone() };
        Ok(Output { target, merging: Some(merging) })
    }
}

impl Merging {
    /// The scope in which the pipeline of `whenMatched` runs for one result.
    pub fn scope_for(&self, result: Doc) -> Result<Scope> {
        self.variables.bind(result, &self.scope)
    }
}

fn merge_target(into: Value) -> Result<CollectionName> {
    match (into.as_str(), into.as_doc()) {
        (Some(""), _) => bail!(5786800, "'into' of $merge cannot be empty"),
        (Some(collection), _) => CollectionName::new(None, collection),
        (_, Some(names)) => {
            let name = |name: Setting<'_>| Ok(name.nullable().text(Code::TypeMismatch)?.unwrap_or_default().to_owned());
            let [database, collection]: [Result<String>; 2] =
                settings("$merge.into", names, ["db", "coll"], Code::IDLUnknownField)?.map(name);
            let (database, collection) = (database?, collection?);
            if collection.is_empty() {
                bail!(5786801, "'into' of $merge needs the name of a collection in 'coll'");
            }
            CollectionName::new(Some(&*database).filter(|name| !name.is_empty()), &collection)
        }
        _ => bail!(51178, "'into' of $merge must be a string or a document, not {into}"),
    }
}

fn merge_fields(on: Value<'_>) -> Result<Vec<&str>> {
    let names = match (on.as_str(), on.as_array()) {
        (Some(name), _) => Some(vec![name]),
        (_, Some(list)) if list.is_empty() => bail!(51187, "'on' of $merge needs at least one field"),
        (_, Some(list)) => list.values().map(Value::as_str).collect(),
        _ => bail!(51186, "'on' of $merge must be a string or an array of strings, not {on}"),
    };
    let Some(names) = names else { bail!(51134, "'on' of $merge can list only strings, not {on}") };
    Ok(names)
}

fn merge_paths(names: Vec<&str>) -> Result<Vec<Path>> {
    let mut seen = BTreeSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(**name)) {
        bail!(31465, "'on' of $merge lists '{name}' twice");
    }
    names.into_iter().map(field_path::parse).collect()
}

fn when_matched(mode: Setting) -> Result<WhenMatched> {
    if let Some(pipeline) = mode.given.filter(|given| given.kind == Kind::Array) {
        stage_list(pipeline)?;
        return Ok(WhenMatched::Pipeline(Doc::trusted(pipeline.bytes).to_buf()));
    }
    Ok(match mode.read("a string or a pipeline", Code(51191), Value::as_str)? {
        None | Some("merge") => WhenMatched::Merge,
        Some("replace") => WhenMatched::Replace,
        Some("keepExisting") => WhenMatched::KeepExisting,
        Some("fail") => WhenMatched::Fail,
        Some(other) => bail!(BadValue, "'whenMatched' of $merge cannot be '{other:.100}'"),
    })
}

fn when_not_matched(mode: Setting) -> Result<WhenNotMatched> {
    Ok(match mode.nullable().text(Code::TypeMismatch)? {
        None | Some("insert") => WhenNotMatched::Insert,
        Some("discard") => WhenNotMatched::Discard,
        Some("fail") => WhenNotMatched::Fail,
        Some(other) => bail!(BadValue, "'whenNotMatched' of $merge cannot be '{other:.100}'"),
    })
}
