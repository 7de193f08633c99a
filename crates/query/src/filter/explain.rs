//! Why a document fails a validator, as a write error's `errInfo.details` says it.
//!
//! It follows the query as it was written, which a [`Filter`] no longer shows. Clients read the names and the reasons,
//! so they are spelt as in MongoDB.

use std::collections::BTreeSet;

use stipple_document::{Doc, DocBuf, Kind, Result, Value, Writer};

use super::operators::{as_operators, implicit, operators};
use super::{Filter, Schema, walk};
use crate::{Expr, Scope, check_built_bytes};

const NUMBERS: &[&str] = &["decimal", "double", "int", "long"];

/// For the operators whose names start so: the reason for failing, that for passing, and the types that can pass.
const REASONS: &[(&[&str], &str, &str, &[&str])] = &[
    (&["$eq", "$ne", "$gt", "$lt"], "comparison failed", "comparison succeeded", &[]),
    (&["$in", "$nin"], "no matching value found in array", "matching value found in array", &[]),
    (&["$exists"], "path does not exist", "path does exist", &[]),
    (&["$type"], "type did not match", "type did match", &[]),
    (&["$regex"], "regular expression did not match", "regular expression did match", &["regex", "string", "symbol"]),
    (&["$mod"], "$mod did not evaluate to expected remainder", "$mod did evaluate to expected remainder", NUMBERS),
    (
        &["$bits"],
        "bitwise operator failed to match",
        "bitwise operator matched successfully",
        &["binData", "decimal", "double", "int", "long"],
    ),
    (&["$size"], "array length was not equal to given size", "array length was equal to given size", &["array"]),
    (&["$all"], "array did not contain all specified values", "array did contain all specified values", &[]),
    (&["$elemMatch"], "array did not satisfy the child predicate", "array did satisfy the child predicate", &["array"]),
    (
        &["$geoWithin", "$within"],
        "none of the considered geometries were contained within the expression’s geometry",
        "at least one of considered geometries was contained within the expression’s geometry",
        &[],
    ),
    (
        &["$geoIntersects"],
        "none of the considered geometries intersected the expression’s geometry",
        "at least one of considered geometries intersected the expression’s geometry",
        &[],
    ),
];

enum Clause<'a> {
    /// `$and`, `$or` or `$nor`.
    Logical(&'a str, Vec<Clause<'a>>),
    Not(Box<Clause<'a>>),
    /// An operator that names no field.
    Pathless(&'a str, Value<'a>),
    /// `specified` is the path with this operator alone.
    Field {
        operator: &'a str,
        path: &'a str,
        specified: DocBuf,
        filter: Filter,
    },
}

/// The document does not match the validator, which has been parsed before.
pub fn explain(validator: Doc, doc: Doc, scope: &Scope) -> Result<DocBuf> {
    let mut out = Writer::new();
    Clause::of_query(validator)?.write(&Subject { doc, scope }, false, &mut out)?;
    Ok(out.finish())
}

struct Subject<'a> {
    doc: Doc<'a>,
    scope: &'a Scope,
}

impl<'a> Clause<'a> {
    fn of_query(query: Doc<'a>) -> Result<Clause<'a>> {
        let mut clauses = Vec::new();
        for (name, value) in query.fields() {
            match (name, as_operators(value)) {
                ("$comment", _) => {}
                ("$and" | "$or" | "$nor", _) => {
                    let queries = value.as_array().unwrap_or(Doc::EMPTY).values().filter_map(Value::as_doc);
                    clauses.push(Clause::Logical(name, queries.map(Clause::of_query).collect::<Result<_>>()?));
                }
                _ if name.starts_with('$') => clauses.push(Clause::Pathless(name, value)),
                (_, Some(operators)) => clauses.extend(Clause::of_operators(name, operators)?),
                (_, None) => clauses.push(Clause::of_value(name, value)?),
            }
        }
        Ok(Clause::all(clauses))
    }

    fn all(mut clauses: Vec<Clause<'a>>) -> Clause<'a> {
        if clauses.len() == 1 { clauses.remove(0) } else { Clause::Logical("$and", clauses) }
    }

    fn of_value(path: &'a str, value: Value) -> Result<Clause<'a>> {
        let operator = if value.kind == Kind::Regex { "$regex" } else { "$eq" };
        Ok(Clause::Field { operator, path, specified: single(path, value), filter: implicit(path, value)? })
    }

    fn of_operators(path: &'a str, siblings: Doc<'a>) -> Result<Vec<Clause<'a>>> {
        let clause = |(name, operand): (&'a str, Value<'a>)| {
            Ok(match (name, operand.as_doc()) {
                ("$not", Some(inner)) => Clause::Not(Clause::all(Clause::of_operators(path, inner)?).into()),
                ("$not", None) => Clause::Not(Clause::of_value(path, operand)?.into()),
                _ => {
                    let mut alone = Writer::new();
                    alone.put(name, operand);
                    siblings.get("$options").filter(|_| name == "$regex").map(|options| alone.put("$options", options));
                    let alone = alone.finish();
                    let specified = single(path, if name == "$regex" { siblings } else { alone.as_doc() }.as_value());
                    let filter = operators(path, alone.as_doc())?;
                    Clause::Field { operator: name, path, specified, filter }
                }
            })
        };
        siblings.fields().filter(|(name, _)| *name != "$options").map(clause).collect()
    }

    fn holds(&self, subject: &Subject) -> Result<bool> {
        match self {
            Clause::Logical("$and", members) => super::all(members, |member| member.holds(subject)),
            Clause::Logical(name, members) => Ok(super::any(members, |it| it.holds(subject))? == (*name == "$or")),
            Clause::Not(inner) => Ok(!inner.holds(subject)?),
            Clause::Pathless(name, value) => {
                Filter::parse(single(name, *value).as_doc(), subject.scope)?.matches(subject.doc)
            }
            Clause::Field { filter, .. } => filter.matches(subject.doc),
        }
    }

    /// Says why the clause `holds`, or why it does not.
    fn write(&self, subject: &Subject, holds: bool, out: &mut Writer) -> Result<()> {
        match self {
            Clause::Logical(name, members) => {
                let members_hold = holds != (*name == "$nor");
                out.put("operatorName", *name);
                out.open_array(if members_hold { "clausesSatisfied" } else { "clausesNotSatisfied" });
                for (index, member) in (0i32..).zip(members) {
                    if member.holds(subject).unwrap_or(members_hold) == members_hold {
                        member.write(subject, members_hold, out.push_doc().put("index", index).open_doc("details"))?;
                        out.close().close();
                    }
                }
                out.close();
            }
            Clause::Not(inner) => {
                inner.write(subject, !holds, out.put("operatorName", "$not").open_doc("details"))?;
                out.close();
            }
            Clause::Pathless(name, value) => write_pathless(name, *value, subject, holds, out)?,
            Clause::Field { operator, path, specified, filter } => {
                out.put("operatorName", *operator).put("specifiedAs", specified);
                let passed = holds != matches!(filter, Filter::Not(_));
                write_values(operator, walk::reached(subject.doc, path), passed, out);
            }
        }
        check_built_bytes(out.written_bytes())
    }
}

fn write_pathless(name: &str, value: Value, subject: &Subject, holds: bool, out: &mut Writer) -> Result<()> {
    out.put("operatorName", name);
    match name {
        "$jsonSchema" if holds => _ = out.put("reason", "schema matched"),
        "$jsonSchema" => match Schema::parse(value)? {
            schema if schema.is_never_met() => {
                out.put("specifiedAs", single(name, value)).put("reason", "expression always evaluates to false");
            }
            schema => schema.explain(subject.doc, out)?,
        },
        "$expr" => {
            out.put("specifiedAs", single(name, value));
            match Expr::parse(value, subject.scope)?.evaluate(subject.doc) {
                Ok(result) => {
                    out.put("reason", if holds { "expression did match" } else { "expression did not match" });
                    result.value().map(|result| out.put("expressionResult", result));
                }
                Err(error) => {
                    out.put("reason", "failed to evaluate aggregation expression").open_doc("details");
                    out.put("code", error.code.0).put("codeName", error.code.name());
                    out.put("errmsg", error.message).close();
                }
            }
        }
        _ => _ = out.put("specifiedAs", single(name, value)),
    }
    Ok(())
}

fn write_values(operator: &str, mut values: Vec<Value>, passed: bool, out: &mut Writer) {
    let row = REASONS.iter().find(|(names, ..)| names.iter().any(|name| operator.starts_with(name)));
    let &(_, failure, success, expected) = row.expect("every operator on a field has its reasons");
    if operator == "$exists" || values.is_empty() {
        let reason = if passed { success } else { failure };
        out.put("reason", if operator == "$exists" { reason } else { "field was missing" });
        return;
    }
    if !matches!(operator, "$size" | "$elemMatch" | "$all") && !operator.starts_with("$geo") {
        let opened = |value| Value::as_array(value).map_or_else(|| vec![value], |array| array.values().collect());
        values = values.into_iter().flat_map(opened).collect();
    }
    let kinds = BTreeSet::from_iter(values.iter().map(|value| value.kind.name()));
    let write_kinds = |out: &mut Writer| {
        if !kinds.is_empty() {
            write_list("consideredType", &Vec::from_iter(&kinds), out);
        }
    };
    if expected.is_empty() || expected.iter().any(|kind| kinds.contains(kind)) {
        out.put("reason", if passed { success } else { failure });
    } else {
        write_kinds(out.put("reason", "type did not match"));
        write_list("expectedType", expected, out);
    }
    write_list("consideredValue", &values, out);
    if operator == "$type" {
        write_kinds(out);
    }
}

/// One item goes by the name, and any other number of them by its plural.
fn write_list(name: &str, items: &[impl stipple_document::Put], out: &mut Writer) {
    match items {
        [only] => out.put(name, only),
        _ => items.iter().fold(out.open_array(format!("{name}s")), |out, item| out.push(item)).close(),
    };
}

fn single(name: &str, value: Value) -> DocBuf {
    let mut out = Writer::new();
    out.put(name, value);
    out.finish()
}
