//! A `mapReduce` command, checked and analysed. Parsing runs no JavaScript.

use stipple_document::{Code, Doc, DocBuf, Error, Kind, Result, Value, bail};
use stipple_query::{Filter, Scope, Sort};

use crate::Output;
use crate::lower::{Lowered, Reducer};
use crate::sandbox::Limits;
use crate::script::Script;

/// Fields that the router deals with, or that change nothing, besides those that start with `$`.
const IGNORED_FIELDS: [&str; 13] = [
    "apiDeprecationErrors",
    "apiStrict",
    "apiVersion",
    "bypassDocumentValidation",
    "comment",
    "jsMode",
    "lsid",
    "mapReduce",
    "mapreduce",
    "maxTimeMS",
    "readConcern",
    "verbose",
    "writeConcern",
];

pub struct Job {
    pub(crate) map: Script,
    pub(crate) reduce: Script,
    pub(crate) finalize: Option<Script>,
    pub(crate) scope: DocBuf,
    pub(crate) limits: Limits,
    pub(crate) allows_disk: bool,
    /// What `reduce` computes, if that is known.
    pub(crate) reducer: Option<Reducer>,
    pub(crate) lowered: Option<Lowered>,
    query: DocBuf,
    filter: Filter,
    sort: Option<DocBuf>,
    limit: Option<u64>,
    output: Output,
}

impl Job {
    /// Takes the whole command. The collection that it names is the caller's business.
    pub fn parse(command: Doc) -> Result<Job> {
        let (mut map, mut reduce, mut finalize, mut output) = (None, None, None, None);
        let (mut query, mut sort, mut scope, mut limit) = (Doc::EMPTY, Doc::EMPTY, Doc::EMPTY, None);
        let mut allows_disk = true;
        for (name, value) in command.fields().filter(|(_, value)| value.kind != Kind::Null) {
            match name {
                "map" => map = Some(Script::new(source(name, value)?)),
                "reduce" => reduce = Some(Script::returning(source(name, value)?)),
                "finalize" => finalize = Some(Script::returning(source(name, value)?)),
                "out" => output = Some(Output::parse(value)?),
                "query" => query = object(name, value)?,
                "sort" => sort = object(name, value)?,
                "scope" => scope = object(name, value)?,
                "limit" => match number(name, value)? as u64 {
                    0 => bail!(15958, "the limit of mapReduce must be positive"),
                    positive => limit = Some(positive.min(i64::MAX as u64)),
                },
                "allowDiskUse" => allows_disk = stipple_query::allows_disk(Some(value))?,
                "collation" => {
                    if object(name, value)?.get("locale").is_some_and(|locale| locale.as_str() != Some("simple")) {
                        return Err(Error::unsupported("a collation other than 'simple'"));
                    }
                }
                _ if name.starts_with('$') || IGNORED_FIELDS.contains(&name) => {}
                _ => bail!(IDLUnknownField, "'mapReduce.{name}' is an unknown field"),
            }
        }
        let missing = |name| Error::new(Code(40414), format!("'mapReduce.{name}' is missing but required"));
        let map = map.ok_or_else(|| missing("map"))?;
        let reduce = reduce.ok_or_else(|| missing("reduce"))?;
        if !sort.is_empty() {
            // A lowered job never sorts, but must refuse the same commands.
            Sort::parse_option(sort, &Scope::EMPTY)?;
        }
        let reducer = Reducer::of(&reduce, scope);
        Ok(Job {
            lowered: reducer.as_ref().and_then(|reducer| Lowered::of(&map, reducer, scope)),
            reducer,
            map,
            reduce,
            finalize,
            scope: scope.to_buf(),
            limits: Limits::default(),
            allows_disk,
            query: query.to_buf(),
            filter: Filter::parse(query, &Scope::EMPTY)?,
            sort: (!sort.is_empty()).then(|| sort.to_buf()),
            limit,
            output: output.ok_or_else(|| missing("out"))?,
        })
    }

    pub fn output(&self) -> &Output {
        &self.output
    }

    /// The `query` option, parsed.
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    pub fn query(&self) -> Doc<'_> {
        self.query.as_doc()
    }

    pub fn sort(&self) -> Option<Doc<'_>> {
        self.sort.as_ref().map(DocBuf::as_doc)
    }

    /// A limit holds across shards, so no shard can apply it. The caller finds the documents by
    /// [`Job::query`], [`Job::sort`] and this limit, and gives them to [`crate::Merger::add_documents`].
    pub fn limit(&self) -> Option<u64> {
        self.limit
    }
}

fn source<'a>(name: &str, value: Value<'a>) -> Result<&'a str> {
    match value.as_text().and_then(|text| str::from_utf8(text).ok()) {
        Some(text) if !text.trim().is_empty() => Ok(text),
        Some(_) => bail!(JSInterpreterFailure, "'{name}' is empty"),
        None => bail!(BadValue, "'{name}' must be a string, or code without a scope"),
    }
}

fn object<'a>(name: &str, value: Value<'a>) -> Result<Doc<'a>> {
    value.as_doc().ok_or_else(|| wrong_type(name, value, "an object"))
}

fn number(name: &str, value: Value) -> Result<f64> {
    value.to_f64().ok_or_else(|| wrong_type(name, value, "a number"))
}

fn wrong_type(name: &str, value: Value, wanted: &str) -> Error {
    Error::new(Code::TypeMismatch, format!("'mapReduce.{name}' must be {wanted}, not of type {}", value.kind.name()))
}
