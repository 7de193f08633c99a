//! `mapReduce`: each shard maps and reduces its own documents, and the router reduces their results once more and
//! delivers them. They pass through in batches, and wait on disk when they are many.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use futures_util::future::try_join_all;
use stipple_access::{Action, Actions};
use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Docs, Key, Result, Value, Writer};
use stipple_mapreduce::{Job, Mode, Output};
use stipple_proto::{MapReduceRequest, WriteStatement, shard_request};
use stipple_query::{Scope, Spool};

use super::{Command, command, too_large};
use crate::Router;
use crate::cluster::Setback;
use crate::namespace::Namespace;
use crate::output::{BATCH_BYTES_MAX, BATCH_DOCUMENTS_MAX, Replacement, Target};
use crate::preference::Preference;
use crate::read::{Read, Stream};
use crate::request::Request;
use crate::routing::{Aim, Attempt, targets};
use crate::write::{Statement, Work};

pub static MAP_REDUCE: Command = command!(
    "mapReduce", Plain, map_reduce, Collection(Find),
    ["map", "reduce", "finalize", "out", "query", "sort", "limit", "scope", "jsMode", "verbose",
    "bypassDocumentValidation", "allowDiskUse"],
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
        let results = compute(request, &source, &job, &spec).await?;
        if results.bytes() > DOCUMENT_BYTES_MAX {
            return Err(too_large("mapReduce"));
        }
        reply.open_array("results");
        for batch in batches(results) {
            Docs::trusted(&batch?).fold(&mut *reply, Writer::push);
        }
        reply.close();
        return Ok(());
    };
    let target = Namespace::new(database.as_deref().unwrap_or(request.database), collection)?;
    target.check_creatable()?;
    let change: Actions = match mode {
        Mode::Replace => Action::Remove.into(),
        Mode::Merge => Action::Update.into(),
        // The function is shown what the target holds.
        Mode::Reduce => Action::Update | Action::Find,
    };
    request.demand_write(&target, Action::Insert | change)?;
    let results = compute(request, &source, &job, &spec).await?;
    let bypasses_validation = request.fields.flag("bypassDocumentValidation")?;
    let target = Target { router, namespace: &target, bypasses_validation };
    match mode {
        Mode::Replace => replace(target, results).await?,
        Mode::Merge => upsert(target, None, results).await?,
        Mode::Reduce => upsert(target, Some(&job), results).await?,
    }
    match database {
        Some(database) => reply.open_doc("result").put("db", database).put("collection", collection).close(),
        None => reply.put("result", collection),
    };
    Ok(())
}

/// The finished `{_id, value}` documents.
async fn compute(request: &Request<'_>, source: &Namespace, job: &Job, spec: &Bytes) -> Result<Spool> {
    let (router, preference) = (request.router, &request.preference);
    let attempt = |attempt| async move {
        match job.limit() {
            Some(limit) => map_here(&attempt, preference, job, limit).await,
            None => map_on_shards(&attempt, preference, job, spec).await,
        }
    };
    match Aim::new(router, source, false).await?.persist(attempt).await? {
        Some(results) => Ok(results),
        None => job.merger(&router.host).finish(),
    }
}

async fn map_on_shards(
    attempt: &Attempt<'_>,
    preference: &Preference,
    job: &Job,
    spec: &Bytes,
) -> Result<Spool, Setback> {
    let Attempt { router, ref collection, has_fresh_routes } = *attempt;
    let mut calls = Vec::new();
    for shard in targets(&collection.routes, job.filter()) {
        let ownership_version = collection.routes.shard_version(shard);
        let run = MapReduceRequest {
            collection: collection.id(),
            ownership_version,
            command: spec.clone(),
            has_fresh_routes,
            terms: None,
        };
        calls.push(Stream::open(router, collection, shard, preference, shard_request::Kind::MapReduce(run)));
    }
    let streams = try_join_all(calls).await?;
    let (mut merger, mut cursors) = (job.merger(&router.host), VecDeque::new());
    for Stream { first, rest, .. } in streams {
        merger.add_partial(&first)?;
        cursors.extend(rest);
    }
    // The shards take turns, so that no cursor is idle for long enough to expire.
    while let Some(mut cursor) = cursors.pop_front() {
        merger.add_partial(&cursor.fetch().await?)?;
        cursors.extend((!cursor.is_done()).then_some(cursor));
    }
    Ok(merger.finish()?)
}

/// A limit holds across shards, so the documents come to the router.
async fn map_here(attempt: &Attempt<'_>, preference: &Preference, job: &Job, limit: u64) -> Result<Spool, Setback> {
    let read = Read { preference: preference.clone(), ..Read::find(job.query(), job.sort(), limit, &Scope::EMPTY)? };
    let mut read = read.open(attempt, usize::MAX).await?;
    let mut merger = job.merger(&attempt.router.host);
    loop {
        let batch = read.collect(DOCUMENT_BYTES_MAX).await?;
        merger.add_documents(&batch.bytes)?;
        if batch.done {
            return Ok(merger.finish()?);
        }
    }
}

async fn replace(target: Target<'_>, results: Spool) -> Result<()> {
    let replacement = Replacement::begin(target).await?;
    for batch in batches(results) {
        replacement.insert(batch?).await?;
    }
    replacement.commit().await
}

/// Writes each result over the document with its `_id`, after reducing the two together if `job` is given.
async fn upsert(target: Target<'_>, job: Option<&Job>, results: Spool) -> Result<()> {
    let Target { router, namespace, .. } = target;
    router.cluster.create(namespace, router.host.random(), false).await?;
    for batch in batches(results) {
        let mut batch = batch?;
        if let Some(job) = job {
            batch = reduce_with_existing(router, namespace, job, &batch).await?;
        }
        let statements = (0..).zip(Docs::trusted(&batch)).map(|(id, result)| {
            let mut filter = Writer::new();
            filter.open_doc("_id").put("$eq", result_id(result)).close();
            let (filter, update) = (filter.into_buffer().into(), batch.slice_ref(result.as_bytes()));
            let bypasses_validation = target.bypasses_validation;
            let wire = WriteStatement { id, filter, update, upsert: true, bypasses_validation, ..Default::default() };
            Statement::new(wire, &Scope::EMPTY)
        });
        target.apply(Work::Statements(statements.collect()), true).await?;
    }
    Ok(())
}

async fn reduce_with_existing(router: &Router, target: &Namespace, job: &Job, results: &[u8]) -> Result<Bytes> {
    let mut filter = Writer::new();
    Docs::trusted(results).map(result_id).fold(filter.open_doc("_id").open_array("$in"), Writer::push).close().close();
    let read = Read::find(filter.finish().as_doc(), None, 0, &Scope::EMPTY)?;
    let existing = read.collect(router, target, usize::MAX).await?;
    let existing: BTreeMap<Key, Doc> = Docs::trusted(&existing).map(|old| (Key::of(result_id(old)), old)).collect();
    let (mut documents, mut pairs) = (Vec::new(), Vec::new());
    for result in Docs::trusted(results) {
        match existing.get(&Key::of(result_id(result))) {
            Some(&old) => pairs.push((old, result)),
            None => documents.extend_from_slice(result.as_bytes()),
        }
    }
    documents.extend(job.reduce_into(&pairs, &router.host)?);
    Ok(documents.into())
}

fn result_id(result: Doc<'_>) -> Value<'_> {
    result.id().expect("every result has an _id")
}

/// None is empty.
fn batches(results: Spool) -> impl Iterator<Item = Result<Bytes>> {
    let mut results = Some(results);
    let batches = std::iter::from_fn(move || {
        let batch = results.as_mut()?.next_batch(BATCH_DOCUMENTS_MAX, BATCH_BYTES_MAX);
        results.take_if(|_| batch.as_ref().map_or(true, |batch| batch.done));
        Some(batch.map(|batch| Bytes::from(batch.bytes)))
    });
    batches.filter(|batch| !batch.as_ref().is_ok_and(Bytes::is_empty))
}
