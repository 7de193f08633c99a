//! `mapReduce`: each shard maps and reduces its own documents, and the router reduces their results once more and
//! delivers them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::try_join_all;
use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Docs, Key, Result, Value, Writer};
use stipple_mapreduce::{Job, Mode, Output};
use stipple_proto::{MapReduceRequest, RenameOver, WriteStatement, config_request, shard_request};

use super::{Command, command, too_large};
use crate::Router;
use crate::cluster::{Collection, Setback};
use crate::namespace::Namespace;
use crate::read::{Read, Stream};
use crate::request::Request;
use crate::routing::{Aim, targets};
use crate::write::{Inserts, Statement, Work};

const OUTPUT_BATCH_DOCUMENTS_MAX: usize = 20_000;
const OUTPUT_BATCH_BYTES_MAX: usize = 8 << 20;

pub static MAP_REDUCE: Command = command!(
    "mapReduce", Plain, map_reduce,
    ["map", "reduce", "finalize", "out", "query", "sort", "limit", "scope", "jsMode", "verbose", "bypassDocumentValidation"],
    lacks "collation",
);

async fn map_reduce(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (router, source) = (request.router, request.namespace()?);
    // The job refuses any field that it does not know, so it is given none of those that the router deals with.
    let mut spec = Writer::new();
    spec.put("mapReduce", request.subject);
    for (name, value) in MAP_REDUCE.schema.accepted.iter().filter_map(|name| Some((name, request.fields.get(name)?))) {
        spec.put(name, value);
    }
    let spec = Bytes::from(spec.into_buffer());
    let job = Job::parse(Doc::trusted(&spec))?;
    let Output::Collection { mode, database, collection } = job.output() else {
        let results = compute(router, &source, &job, &spec).await?;
        if results.len() > DOCUMENT_BYTES_MAX {
            return Err(too_large("mapReduce"));
        }
        Docs::trusted(&results).fold(reply.open_array("results"), Writer::push).close();
        return Ok(());
    };
    let target = Namespace::new(database.as_deref().unwrap_or(request.database), collection)?;
    target.check_creatable()?;
    let results = Bytes::from(compute(router, &source, &job, &spec).await?);
    match mode {
        Mode::Replace => replace(router, &target, results).await?,
        Mode::Merge => upsert(router, &target, None, results).await?,
        Mode::Reduce => upsert(router, &target, Some(&job), results).await?,
    }
    match database {
        Some(database) => reply.open_doc("result").put("db", database).put("collection", collection).close(),
        None => reply.put("result", collection),
    };
    Ok(())
}

/// The finished `{_id, value}` documents, laid end to end.
async fn compute(router: &Router, source: &Namespace, job: &Job, spec: &Bytes) -> Result<Vec<u8>> {
    let attempt = |collection: Arc<Collection>| async move {
        match job.limit() {
            Some(limit) => map_here(router, &collection, job, limit).await,
            None => map_on_shards(router, &collection, job, spec).await,
        }
    };
    let partials = Aim::new(router, source, false).await?.persist(attempt).await?.unwrap_or_default();
    router.host.workers.heavy(|| job.merge(&partials, &router.host))
}

async fn map_on_shards(
    router: &Router,
    collection: &Collection,
    job: &Job,
    spec: &Bytes,
) -> Result<Vec<Vec<u8>>, Setback> {
    let mut calls = Vec::new();
    for shard in targets(&collection.routes, job.filter()) {
        let ownership_version = collection.routes.shard_version(shard);
        let run = MapReduceRequest { collection: collection.id(), ownership_version, command: spec.clone() };
        let opening = Stream::open(router, collection, shard, shard_request::Kind::MapReduce(run));
        calls.push(async move {
            let Stream { first, mut rest } = opening.await?;
            let mut partial = Vec::from(first);
            while let Some(cursor) = rest.as_mut().filter(|cursor| !cursor.is_done()) {
                partial.extend_from_slice(&cursor.fetch().await?);
            }
            Ok(partial)
        });
    }
    try_join_all(calls).await
}

/// A limit holds across shards, so the documents come to the router.
async fn map_here(router: &Router, collection: &Collection, job: &Job, limit: u64) -> Result<Vec<Vec<u8>>, Setback> {
    let read = Read::find(job.query(), job.sort(), limit)?;
    let mut merge = read.open(router, collection, usize::MAX).await?;
    let mut partials = Vec::new();
    loop {
        let (documents, done) = merge.collect(router, DOCUMENT_BYTES_MAX).await?;
        partials.push(router.host.workers.heavy(|| job.map_documents(&documents, &router.host))?);
        if done {
            return Ok(partials);
        }
    }
}

/// Fills a temporary collection, which then takes the target's place in one step.
async fn replace(router: &Router, target: &Namespace, results: Bytes) -> Result<()> {
    let cluster = &router.cluster;
    let (temporary, _) = cluster.create(target, router.host.random(), true).await?;
    let (database, name) = temporary.routes.collection.namespace.split_once('.').expect("a namespace has a dot");
    let (namespace, collection_id) = (Namespace::unchecked(database, name), temporary.id());
    let replaced = async {
        for batch in batches(results) {
            let inserts = Inserts::new(batch, |_| unreachable!("every result has an _id"));
            apply(router, &namespace, Work::Inserts(inserts), false).await?;
        }
        cluster.config(config_request::Kind::RenameOver(RenameOver { collection_id })).await.map(drop)
    };
    let outcome = replaced.await;
    cluster.forget(&namespace);
    cluster.forget(target);
    // A temporary collection that is left behind is dropped by the config server.
    outcome
}

/// Writes each result over the document with its `_id`, after reducing the two together if `job` is given.
async fn upsert(router: &Router, target: &Namespace, job: Option<&Job>, results: Bytes) -> Result<()> {
    router.cluster.create(target, router.host.random(), false).await?;
    for mut batch in batches(results) {
        if let Some(job) = job {
            batch = reduce_with_existing(router, target, job, &batch).await?;
        }
        let statements = (0..).zip(Docs::trusted(&batch)).map(|(id, result)| {
            let mut filter = Writer::new();
            filter.open_doc("_id").put("$eq", result_id(result)).close();
            let (filter, update) = (filter.into_buffer().into(), batch.slice_ref(result.as_bytes()));
            Statement::new(WriteStatement { id, filter, update, upsert: true, ..WriteStatement::default() })
        });
        apply(router, target, Work::Statements(statements.collect()), true).await?;
    }
    Ok(())
}

async fn reduce_with_existing(router: &Router, target: &Namespace, job: &Job, results: &[u8]) -> Result<Bytes> {
    let mut filter = Writer::new();
    Docs::trusted(results).map(result_id).fold(filter.open_doc("_id").open_array("$in"), Writer::push).close().close();
    let read = Read::find(filter.finish().as_doc(), None, 0)?;
    let existing = read.collect(router, target, usize::MAX).await?;
    let existing: BTreeMap<Key, Doc> = Docs::trusted(&existing).map(|old| (Key::of(result_id(old)), old)).collect();
    let (mut documents, mut pairs) = (Vec::new(), Vec::new());
    for result in Docs::trusted(results) {
        match existing.get(&Key::of(result_id(result))) {
            Some(&old) => pairs.push((old, result)),
            None => documents.extend_from_slice(result.as_bytes()),
        }
    }
    documents.extend(router.host.workers.heavy(|| job.reduce_into(&pairs, &router.host))?);
    Ok(documents.into())
}

async fn apply(router: &Router, namespace: &Namespace, work: Work, creates: bool) -> Result<()> {
    let retry = router.sessions.lend(&router.host);
    let report = work.run(Aim::new(router, namespace, creates).await?, false, &retry.id).await?;
    report.errors.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
}

fn result_id(result: Doc<'_>) -> Value<'_> {
    result.id().expect("every result has an _id")
}

fn batches(mut documents: Bytes) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || {
        let mut batch_bytes = 0;
        for document in Docs::trusted(&documents).take(OUTPUT_BATCH_DOCUMENTS_MAX) {
            batch_bytes += document.as_bytes().len();
            if batch_bytes >= OUTPUT_BATCH_BYTES_MAX {
                break;
            }
        }
        (batch_bytes > 0).then(|| documents.split_to(batch_bytes))
    })
}
