//! `mapReduce`: each shard maps and reduces its own documents, and the router reduces their results once more and
//! delivers them. They pass through in batches, and wait on disk when they are many.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::try_join_all;
use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Docs, Key, Result, Value, Writer};
use stipple_mapreduce::{Job, Mode, Output};
use stipple_proto::{MapReduceRequest, RenameOver, WriteStatement, config_request, shard_request};
use stipple_query::Spool;

use super::{Command, command, is_outcome_unknown, too_large};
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
        let results = compute(router, &source, &job, &spec).await?;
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
    let results = compute(router, &source, &job, &spec).await?;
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

/// The finished `{_id, value}` documents.
async fn compute(router: &Router, source: &Namespace, job: &Job, spec: &Bytes) -> Result<Spool> {
    let attempt = |collection: Arc<Collection>, has_fresh_routes| async move {
        match job.limit() {
            Some(limit) => map_here(router, &collection, has_fresh_routes, job, limit).await,
            None => map_on_shards(router, &collection, has_fresh_routes, job, spec).await,
        }
    };
    match Aim::new(router, source, false).await?.persist(attempt).await? {
        Some(results) => Ok(results),
        None => job.merger(&router.host).finish(),
    }
}

async fn map_on_shards(
    router: &Router,
    collection: &Collection,
    has_fresh_routes: bool,
    job: &Job,
    spec: &Bytes,
) -> Result<Spool, Setback> {
    let mut calls = Vec::new();
    for shard in targets(&collection.routes, job.filter()) {
        let ownership_version = collection.routes.shard_version(shard);
        let run = MapReduceRequest {
            collection: collection.id(),
            ownership_version,
            command: spec.clone(),
            has_fresh_routes,
        };
        calls.push(Stream::open(router, collection, shard, shard_request::Kind::MapReduce(run)));
    }
    let streams = try_join_all(calls).await?;
    let (mut merger, mut cursors) = (job.merger(&router.host), VecDeque::new());
    for Stream { first, rest } in streams {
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
async fn map_here(
    router: &Router,
    collection: &Collection,
    has_fresh_routes: bool,
    job: &Job,
    limit: u64,
) -> Result<Spool, Setback> {
    let mut read =
        Read::find(job.query(), job.sort(), limit)?.open(router, collection, has_fresh_routes, usize::MAX).await?;
    let mut merger = job.merger(&router.host);
    loop {
        let (documents, done) = read.collect(DOCUMENT_BYTES_MAX).await?;
        merger.add_documents(&documents)?;
        if done {
            return Ok(merger.finish()?);
        }
    }
}

/// A collection that is dropped unless it is renamed, however the command ends.
struct Temporary<'a> {
    router: &'a Router,
    namespace: Namespace,
    /// `None` once the rename has been asked for and has not been refused.
    id: Option<u64>,
}

impl Drop for Temporary<'_> {
    /// If this is lost, the config server drops the collection when it expires.
    fn drop(&mut self) {
        self.router.cluster.forget(&self.namespace);
        if let Some(id) = self.id.filter(|_| tokio::runtime::Handle::try_current().is_ok()) {
            self.router.host.spawn(self.router.cluster.drop_collection(id));
        }
    }
}

/// Fills a temporary collection, which then takes the target's place in one step.
async fn replace(router: &Router, target: &Namespace, results: Spool) -> Result<()> {
    let cluster = &router.cluster;
    let (made, _) = cluster.create(target, router.host.random(), true).await?;
    let (database, name) = made.routes.collection.namespace.split_once('.').expect("a namespace has a dot");
    let mut temporary = Temporary { router, namespace: Namespace::unchecked(database, name), id: Some(made.id()) };
    for batch in batches(results) {
        let inserts = Inserts::new(batch?, |_| unreachable!("every result has an _id"));
        apply(router, &temporary.namespace, Work::Inserts(inserts), false).await?;
    }
    // A rename keeps the id, so after one whose fate is unknown, a drop could take the target.
    temporary.id = None;
    let renamed = cluster.config(config_request::Kind::RenameOver(RenameOver { collection_id: made.id() })).await;
    cluster.forget(target);
    if renamed.as_ref().is_err_and(|error| !is_outcome_unknown(error))
        && cluster.fresh(&temporary.namespace).await.is_ok_and(|found| found.is_some())
    {
        temporary.id = Some(made.id());
    }
    renamed.map(drop)
}

/// Writes each result over the document with its `_id`, after reducing the two together if `job` is given.
async fn upsert(router: &Router, target: &Namespace, job: Option<&Job>, results: Spool) -> Result<()> {
    router.cluster.create(target, router.host.random(), false).await?;
    for batch in batches(results) {
        let mut batch = batch?;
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
    documents.extend(job.reduce_into(&pairs, &router.host)?);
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

/// None is empty.
fn batches(results: Spool) -> impl Iterator<Item = Result<Bytes>> {
    let mut results = Some(results);
    let batches = std::iter::from_fn(move || {
        let batch = results.as_mut()?.next_batch(OUTPUT_BATCH_DOCUMENTS_MAX, OUTPUT_BATCH_BYTES_MAX);
        results.take_if(|_| batch.as_ref().map_or(true, |batch| batch.done));
        Some(batch.map(|batch| Bytes::from(batch.bytes)))
    });
    batches.filter(|batch| !batch.as_ref().is_ok_and(Bytes::is_empty))
}
