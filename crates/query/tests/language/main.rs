//! The query language against MongoDB's recorded answers, and properties of its two halves.
//!
//! Each line of a file in `cases/` is a verb and a value in the [`notation`], then `=>` and the answer or `error CODE`.
//! `collection [PATH | KEY]` starts an empty collection, with a 2d index on the path or an index of that key. `insert`
//! adds a document whose `_id` is its position. `cases/record.py` fills in the answers from a real MongoDB.

mod cluster;
mod growth;
mod limits;
mod notation;
mod overload;
mod properties;
mod sequences;
mod spatial_join;
mod stages;
mod targeting;

use std::time::Duration;

use stipple_document::{Doc, DocBuf, Result, Value, ValueBuf, Writer};
use stipple_query::{Expr, Filter, Scope, Sort, Update};

use cluster::Cluster;

#[test]
fn filters_agree_with_mongodb() {
    check(include_str!("cases/filters.txt"));
}

#[test]
fn expressions_agree_with_mongodb() {
    check(include_str!("cases/expressions.txt"));
}

#[test]
fn numbers_dates_and_accumulators_agree_with_mongodb() {
    check(include_str!("cases/numbers.txt"));
}

#[test]
fn schemas_agree_with_mongodb() {
    check(include_str!("cases/schemas.txt"));
}

#[test]
fn operators_and_projections_agree_with_mongodb() {
    check(include_str!("cases/operators.txt"));
}

#[test]
fn updates_agree_with_mongodb() {
    check(include_str!("cases/updates.txt"));
}

#[test]
fn pipelines_agree_with_mongodb() {
    check(include_str!("cases/pipelines.txt"));
}

#[test]
fn geography() {
    check(include_str!("cases/geography.txt"));
}

#[test]
fn stages_agree_with_mongodb() {
    check(include_str!("cases/stages.txt"));
}

#[test]
fn windows_agree_with_mongodb() {
    check(include_str!("cases/windows.txt"));
}

fn check(cases: &str) {
    let (mut documents, mut index, mut failures) = (Vec::new(), None, Vec::new());
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (verb, rest.split_once(" => ")) {
            ("collection", _) => (documents, index) = (Vec::new(), Some(rest).filter(|path| !path.is_empty())),
            ("insert", _) => documents.push(notation::doc(&format!("{{_id: {}, {}", documents.len(), &rest[1..]))),
            (_, None) => panic!("no answer was recorded for {line}"),
            (_, Some((given, expected))) => {
                for shard_count in [1, 3] {
                    let cluster = || Cluster::new(&documents, index, shard_count, |position| position % shard_count);
                    let found = answer(verb, notation::value(given).as_value(), &documents, cluster);
                    let agrees = match (&found, expected.strip_prefix("error ")) {
                        (Ok(found), None) => notation::same(found.as_value(), notation::value(expected).as_value()),
                        (Err(error), Some(code)) => error.code.0.to_string() == code,
                        _ => false,
                    };
                    if !agrees {
                        failures.push(format!("{line}\n    but {shard_count} shards gave {found:?}"));
                        break;
                    }
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn updated(update: Value, doc: Doc) -> Result<Option<DocBuf>> {
    Update::parse(update, Doc::EMPTY, &Scope::EMPTY)?.apply(doc, &Filter::ALL, &Duration::default)
}

fn answer(verb: &str, given: Value, documents: &[DocBuf], cluster: impl Fn() -> Cluster) -> Result<ValueBuf> {
    let (spec, first) = (given.as_container().unwrap_or(Doc::EMPTY), documents[0].as_doc());
    let mut out = Writer::new();
    match verb {
        "match" => {
            let filter = Filter::parse(spec, &Scope::EMPTY)?;
            for doc in documents.iter().map(DocBuf::as_doc) {
                filter.matches(doc)?.then(|| out.push(doc.id().unwrap()));
            }
        }
        "sort" => {
            let sort = Sort::parse(spec)?;
            let mut keyed = documents
                .iter()
                .zip(0..)
                .map(|(doc, id)| Ok((sort.key(doc.as_doc())?, id)))
                .collect::<Result<Vec<_>>>()?;
            keyed.sort();
            keyed.iter().for_each(|(_, id): &(_, i32)| _ = out.push(id));
        }
        "value" => {
            Expr::parse(given, &Scope::EMPTY)?.evaluate(first)?.value().map(|value| out.put("v", value));
            return Ok(out.finish().into());
        }
        "update" => return Ok(updated(given, first)?.map_or(ValueBuf::NULL, ValueBuf::from)),
        "upsert" | "modify" => {
            let part = |position| spec.get(position).unwrap_or(Doc::EMPTY.as_array_value());
            let filter = Filter::parse(part("0").as_doc().unwrap(), &Scope::EMPTY)?;
            let update = Update::parse(part("1"), part("2").as_array().unwrap(), &Scope::EMPTY)?;
            return Ok(match verb {
                "upsert" => update.upsert(&filter, None, &Duration::default, || "new".into())?.into(),
                _ => update.apply(first, &filter, &Duration::default)?.map_or(ValueBuf::NULL, ValueBuf::from),
            });
        }
        "explain" => return Ok(stipple_query::filter::explain(spec, first, &Scope::EMPTY)?.into()),
        _ => {
            let mut command = Writer::new();
            command.put(verb, "cases");
            if verb == "aggregate" {
                command.put("pipeline", given)
            } else {
                command.elements(spec.body())
            };
            cluster().run(command.finish().as_doc(), 2)?.iter().for_each(|doc| _ = out.push(doc));
        }
    }
    Ok(out.finish_array())
}
