//! Statements that no single shard can decide: one document that may be on any of several, or many documents.
//! `WriteStatement` in `shard.proto` sets out the steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use bson::rawdoc;
use bytes::Bytes;
use futures_util::future::{join_all, try_join_all};
use stipple_config::ShardId;
use stipple_document::{Code, Doc, DocBuf, Error, KeyRange, Result, Writer};
use stipple_proto::{
    RecallRequest, RetryId, ShardError, StatementOutcome, WriteRequest, WriteStatement, shard_request,
};
use stipple_query::Scope;

use super::statement::Statement;
use crate::Router;
use crate::cluster::{Collection, Setback, answer_of};
use crate::read::Read;
use crate::routing::{Aim, Attempt, Targets, key_ranges, targets};
use crate::wire::BATCH_STATEMENTS_MAX;

/// A claim is the time in milliseconds, and then this many random bits.
const CLAIM_RANDOM_BITS: u32 = 20;
/// These say nothing about the statement, so they are not its outcome.
const PASSING_CODES: [Code; 3] = [Code::HostUnreachable, Code::Interrupted, Code::ExceededTimeLimit];

pub async fn run(aim: &mut Aim<'_>, statement: &Statement, retry: &RetryId) -> Result<StatementOutcome> {
    let id = statement.wire.id;
    if !statement.wire.multi {
        return write_one(aim, statement, statement.wire.clone(), retry).await;
    }
    let outcome = write_many(aim, statement, retry).await?;
    if !statement.wire.upsert || outcome.matched > 0 || outcome.error.is_some() {
        return Ok(outcome);
    }
    // The statement's own id now holds the record of having matched nothing.
    let upsert = WriteStatement { id: id + BATCH_STATEMENTS_MAX as u32, multi: false, ..statement.wire.clone() };
    Ok(StatementOutcome { id, ..write_one(aim, statement, upsert, retry).await? })
}

async fn write_one(
    aim: &mut Aim<'_>,
    statement: &Statement,
    wire: WriteStatement,
    retry: &RetryId,
) -> Result<StatementOutcome> {
    let router = aim.router;
    let mut claim_min = 0;
    while let Some(collection) = aim.collection.clone() {
        let milliseconds = (router.host.clock.wall().as_millis() as u64).max((claim_min >> CLAIM_RANDOM_BITS) + 1);
        let claim = milliseconds << CLAIM_RANDOM_BITS | router.host.random() >> (u64::BITS - CLAIM_RANDOM_BITS);
        claim_min = claim;
        let wire = WriteStatement { claim, ..wire.clone() };
        match attempt_one(router, &collection, statement, wire, retry, &mut claim_min).await {
            Ok(outcome) => return Ok(outcome),
            Err(Setback::Stale) => aim.again().await?,
            Err(Setback::Failed(error)) => return Err(error),
        }
    }
    Ok(StatementOutcome { id: wire.id, ..StatementOutcome::default() })
}

/// Being outbid, or losing the document to another writer, counts as `Stale`.
async fn attempt_one(
    router: &Router,
    collection: &Arc<Collection>,
    statement: &Statement,
    mut wire: WriteStatement,
    retry: &RetryId,
    claim_min: &mut u64,
) -> Result<StatementOutcome, Setback> {
    let routes = &collection.routes;
    // An upsert's new document may belong to a shard that the filter does not target.
    let shards: Targets = if wire.upsert {
        routes.chunks.shards().map(|(shard, _)| shard).collect()
    } else {
        targets(routes, &statement.filter)
    };
    let recall = |&shard: &ShardId| {
        collection.shard(shard).call(shard_request::Kind::Recall(RecallRequest {
            collection: collection.id(),
            ownership_version: routes.shard_version(shard),
            retry: Some(retry.clone()),
            statement: wire.id,
            claim: wire.claim,
        }))
    };
    let recalls: Vec<_> = shards.iter().map(recall).collect();
    for answer in try_join_all(recalls).await? {
        let recalled = answer_of!(shard_response::Recalled, answer)?;
        if let Some(outcome) = recalled.outcome {
            return Ok(outcome);
        }
        *claim_min = recalled.claim.max(*claim_min);
    }
    if *claim_min > wire.claim {
        return Err(Setback::Stale);
    }

    let search = Read::find(Doc::trusted(&wire.filter), Doc::optional(&wire.sort), 1, &statement.own_scope())?;
    let search = search.hinted(Doc::optional(&wire.hint))?;
    let attempt = Attempt { router, collection: collection.clone(), has_fresh_routes: false };
    let shard = match search.collect_once(&attempt, usize::MAX).await {
        Ok(found) => {
            aim_at(router, collection, statement, &mut wire, found.into()).map(|owner| owner.unwrap_or(shards[0]))
        }
        Err(Setback::Failed(error)) if !PASSING_CODES.contains(&error.code) => Err(error),
        Err(setback) => return Err(setback),
    };
    let shard = match shard {
        Ok(shard) => shard,
        Err(Error { code, message, .. }) => {
            let error = Some(ShardError { code: code.0, message, ..ShardError::default() });
            return Ok(StatementOutcome { id: wire.id, error, ..StatementOutcome::default() });
        }
    };
    let outcome = send(collection, shard, retry, &statement.scope, wire).await?;
    if outcome.again { Err(Setback::Stale) } else { Ok(outcome) }
}

/// Narrows `wire` to the document that was found, or to inserting one. Returns its shard, or `None` for a miss.
fn aim_at(
    router: &Router,
    collection: &Collection,
    statement: &Statement,
    wire: &mut WriteStatement,
    found: Bytes,
) -> Result<Option<ShardId>> {
    let routes = &collection.routes;
    if let Some(document) = Doc::optional(&found) {
        let owner = super::inserts::owner(document, routes)?;
        (wire.target, wire.upsert) = (found, false);
        return Ok(Some(owner));
    }
    let Some(update) = statement.update()?.filter(|_| wire.upsert) else { return Ok(None) };
    let (now, new_id) = (|| router.host.clock.wall(), || router.object_ids.next(&router.host));
    let document = update.upsert(&statement.filter, routes.shard_key.as_ref(), &now, new_id)?;
    let owner = super::inserts::owner(document.as_doc(), routes)?;
    // This can match nothing, and inserts exactly the document, whatever names it has.
    let mut pipeline = Writer::new();
    pipeline.push_doc().open_doc("$replaceWith").put("$literal", document).close().close();
    wire.filter = DocBuf::from(rawdoc! {"_id": {"$in": []}}).into_bytes().into();
    (wire.update, wire.update_is_pipeline, wire.array_filters) = (pipeline.into_buffer().into(), true, Bytes::new());
    Ok(Some(owner))
}

async fn write_many(aim: &mut Aim<'_>, statement: &Statement, retry: &RetryId) -> Result<StatementOutcome> {
    let mut total = StatementOutcome { id: statement.wire.id, ..StatementOutcome::default() };
    let mut tallies: BTreeMap<ShardId, (u64, u64)> = BTreeMap::new();
    let (mut undone, mut undone_in) = (Vec::new(), None);
    while let Some(collection) = aim.collection.clone() {
        // Ranges mean nothing to another collection of the same name.
        if undone_in.replace(collection.id()) != Some(collection.id()) {
            undone = key_ranges(&collection.routes, &statement.filter);
        }
        let mut parts: BTreeMap<ShardId, Vec<KeyRange>> = BTreeMap::new();
        for range in undone.drain(..) {
            for span in collection.routes.chunks.owners(&range) {
                parts.entry(span.shard).or_default().push(span.range());
            }
        }
        let send = |(&shard, ranges): (&ShardId, &Vec<KeyRange>)| {
            let ranges =
                ranges.iter().map(|range| stipple_proto::KeyRange::between(&range.start, &range.end)).collect();
            let wire = WriteStatement { ranges, upsert: false, ..statement.wire.clone() };
            send(&collection, shard, retry, &statement.scope, wire)
        };
        let calls: Vec<_> = parts.iter().map(send).collect();
        for (answer, ranges) in join_all(calls).await.into_iter().zip(parts.into_values()) {
            match answer {
                Ok(outcome) => {
                    for tally in outcome.tallies {
                        let known = tallies.entry(tally.shard).or_default();
                        *known = (known.0.max(tally.matched), known.1.max(tally.modified));
                    }
                    total.error = total.error.or(outcome.error);
                    aim.progressed();
                }
                Err(Setback::Stale) => undone.extend(ranges),
                Err(Setback::Failed(error)) => return Err(error),
            }
        }
        if undone.is_empty() || total.error.is_some() {
            break;
        }
        undone.sort_unstable_by(|left, right| left.start.cmp(&right.start));
        aim.again().await?;
    }
    total.matched = tallies.values().map(|tally| tally.0).sum();
    total.modified = tallies.values().map(|tally| tally.1).sum();
    Ok(total)
}

fn send(
    collection: &Collection,
    shard: ShardId,
    retry: &RetryId,
    scope: &Scope,
    statement: WriteStatement,
) -> impl Future<Output = Result<StatementOutcome, Setback>> + use<> {
    let call = super::send(
        collection,
        shard,
        retry,
        WriteRequest { statements: vec![statement], scope: scope.encode().into(), ..WriteRequest::default() },
    );
    async move {
        let outcome = call.await?.outcomes.pop();
        Ok(outcome.ok_or_else(|| Error::new(Code::InternalError, "a shard gave no outcome for a statement"))?)
    }
}
