//! Finding the key in a `$lookup`, by which the foreign documents of many inputs can be fetched at once.
//!
//! It is `localField`, or a variable that the pipeline's first filter compares with a field. What is fetched for a key
//! holds all that the stage could find, so the rest of the pipeline gives the same results on that as on the whole.

use stipple_document::{Doc, DocBuf, Kind, Path, Result, Value, Writer};

use super::candidates::visit_keys;
use super::variables::{Variables, visit_mentions};
use crate::pipeline::aggregate::named;
use crate::pipeline::fields::Fields;
use crate::pipeline::stage::{Place, Row};
use crate::{Expr, Filter, Scope, field_path};

#[derive(Debug)]
pub(super) struct Batching {
    pub keys: Keys,
    pub foreign_path: Path,
    /// The stages that run once, on all that is fetched.
    pub shared: Vec<DocBuf>,
    /// The stages that run for each input, on the documents that have its keys.
    pub own: Vec<DocBuf>,
}

#[derive(Debug)]
pub(super) enum Keys {
    At(Path),
    Value(Expr),
    Elements(Expr),
}

impl Keys {
    /// False if this document's keys do not narrow the search.
    pub fn visit(&self, doc: Doc, mut visit: impl FnMut(Value)) -> Result<bool> {
        // An expression's path gives arrays that a filter's does not see, and no filter takes undefined.
        let is_key = |value: Value| !matches!(value.kind, Kind::Array | Kind::Undefined);
        match self {
            Keys::At(path) => local_keys(doc, path).into_iter().for_each(visit),
            Keys::Value(expr) => match expr.evaluate(doc)?.or_null() {
                key if is_key(key) => visit(key),
                _ => return Ok(false),
            },
            Keys::Elements(expr) => match expr.evaluate(doc)?.or_null().as_array() {
                Some(keys) if keys.values().all(is_key) => keys.values().for_each(visit),
                _ => return Ok(false),
            },
        }
        Ok(true)
    }
}

/// The values of `localField`. Having none counts as having null.
pub(super) fn local_keys<'a>(doc: Doc<'a>, path: &Path) -> smallvec::SmallVec<[Value<'a>; 2]> {
    let mut keys = smallvec::SmallVec::new();
    visit_keys(doc, path, |key| keys.push(key));
    if keys.is_empty() {
        keys.push(Value::NULL);
    }
    keys
}

impl Batching {
    /// `equality` has `localField` and `foreignField`. `reads` is what the pipeline reads, and `scope` has the
    /// variables without their values.
    pub fn find(
        equality: Option<&(Path, Path)>,
        pipeline: &[Doc],
        variables: &Variables,
        mut reads: Fields,
        scope: &Scope,
    ) -> Option<Batching> {
        let (mut shared, mut own, mut guarded) = (Vec::new(), Vec::new(), Fields::NONE);
        let is_fixed = |given: Value| {
            let mut is_fixed = true;
            visit_mentions(given, &mut |name| is_fixed &= variables.get(name).is_none());
            is_fixed
        };
        let (keys, foreign_path, rest) = match equality {
            Some((local, foreign)) => (Keys::At(local.clone()), foreign.clone(), pipeline),
            None => {
                let (&first, rest) = pipeline.split_first()?;
                let filter = first.get("$match")?.as_doc()?;
                let (keys, foreign_path) = compared(filter.get("$expr")?, variables)?;
                guarded = Fields::of_filter(&Filter::parse(filter, scope).ok()?);
                let mut fixed = Writer::new();
                fixed.open_doc("$match");
                for (name, value) in filter.iter().filter(|(name, _)| !name.starts_with(b"$")) {
                    fixed.put(name, value);
                }
                fixed.close();
                shared.push(fixed.finish());
                own.push(first.to_buf());
                (keys, foreign_path, rest)
            }
        };
        guarded.add(foreign_path.as_str());
        let is_shared = |stage: &&Doc| is_fixed(stage.as_value()) && leaves_alone(**stage, &guarded);
        let (earlier, later) = rest.split_at(rest.iter().take_while(is_shared).count());
        if !later.iter().all(|&stage| Row::named(named(stage).0).is_ok_and(|row| row.place == Place::Anywhere)) {
            return None;
        }
        reads.add_all(&guarded);
        shared.extend(reads.projection());
        shared.extend(earlier.iter().map(|stage| stage.to_buf()));
        own.extend(later.iter().map(|stage| stage.to_buf()));
        Some(Batching { keys, foreign_path, shared, own })
    }
}

/// Whether the stage takes each document by itself, and passes these fields on as they are.
fn leaves_alone(stage: Doc, fields: &Fields) -> bool {
    let (name, given) = named(stage);
    let option = |name: &str| given.as_doc()?.get(name)?.as_str();
    let changed = match name {
        // An expression could fail on a document that has the key and yet is not a match.
        "$match" => return given.as_doc().is_some_and(|filter| filter.iter().all(|(name, _)| !name.starts_with(b"$"))),
        "$lookup" | "$graphLookup" => [option("as"), None],
        "$unwind" => [given.as_str().or(option("path")).map(|path| &path[1..]), option("includeArrayIndex")],
        _ => return false,
    };
    changed.into_iter().flatten().all(|path| !fields.has_start_of(&Path::new(path)))
}

/// A variable, and the field that the expression requires to equal it or one of its elements.
fn compared(expression: Value, variables: &Variables) -> Option<(Keys, Path)> {
    let (operator, operands) = expression.as_doc()?.fields().next()?;
    let operands: Vec<Value> = operands.as_array()?.values().collect();
    let field = |operand: Value| field_path::parse(operand.as_str()?.strip_prefix('$')?).ok();
    let variable = |operand: Value| {
        let (name, path) = field_path::split(operand.as_str()?.strip_prefix("$$")?);
        match (variables.get(name)?, path) {
            (expr, None) => Some(expr.clone()),
            (Expr::Root, Some(path)) => Some(Expr::Field(Path::new(path))),
            (Expr::Field(outer), Some(path)) => Some(Expr::Field(Path::new(format!("{outer}.{path}")))),
            _ => None,
        }
    };
    match (operator, &operands[..]) {
        ("$and", _) => operands.iter().find_map(|&operand| compared(operand, variables)),
        ("$eq", &[left, right]) => {
            let (key, path) = variable(left).zip(field(right)).or_else(|| variable(right).zip(field(left)))?;
            Some((Keys::Value(key), path))
        }
        ("$in", &[left, right]) => Some((Keys::Elements(variable(right)?), field(left)?)),
        _ => None,
    }
}
