//! `insert`, and `insertColumns`, which carries documents of one shape as a template and a column for each leaf.

use stipple_document::columns::ColumnBatch;
use stipple_document::{Result, ValueBuf, Writer, key};
use stipple_proto::RetryId;

use super::{Command, command, number};
use crate::buckets;
use crate::identifiers::Retry;
use crate::namespace::Namespace;
use crate::request::Request;
use crate::routing::Aim;
use crate::write::{Inserts, Report, Work};

pub static INSERT: Command = command!(
    "insert",
    Write,
    insert,
    Collection(Insert),
    ["documents", "ordered", "bypassDocumentValidation", "bypassEmptyTsReplacement"]
);
pub static INSERT_COLUMNS: Command = command!(
    "insertColumns",
    Write,
    insert_columns,
    Collection(Insert),
    ["rows", "template", "columns", "ordered", "skipDuplicates", "bypassDocumentValidation"]
);

async fn insert(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (mut documents, mut namespace) = (request.batch("documents")?, request.namespace()?);
    if let Some(series) = buckets::series_of(&namespace) {
        (documents, namespace) = (Box::pin(buckets::readings(request, &series, documents)).await?, series);
    }
    let (bytes, bypasses) = (documents.len(), request.fields.flag("bypassDocumentValidation")?);
    let stamps = !request.fields.flag("bypassEmptyTsReplacement")?;
    let rows = |new_id: NewId| {
        let now = || request.router.host.clock.wall();
        Ok(Inserts::stamped(documents, new_id, stamps.then_some(&now)).bypassing_validation(bypasses))
    };
    insert_rows(request, &namespace, bytes, rows, reply).await.map(drop)
}

async fn insert_columns(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let batch = ColumnBatch::parse(request.share(request.body.as_bytes()))?;
    let skips = request.fields.boolean("skipDuplicates")?.unwrap_or(false);
    let has_ids_and_stays_columns = batch.is_plain() && batch.template().id().is_some();
    let work_bytes = if has_ids_and_stays_columns { 0 } else { batch.expanded_bytes() };
    let bypasses = request.fields.flag("bypassDocumentValidation")?;
    let rows =
        |new_id: NewId| Ok(Inserts::of_batch(batch, new_id)?.skipping_duplicates(skips).bypassing_validation(bypasses));
    let report = insert_rows(request, &request.namespace()?, work_bytes, rows, reply).await?;
    if skips {
        reply.put("nSkipped", number(report.skipped));
    }
    Ok(())
}

/// Gives the `_id` of the row at a position.
type NewId<'a> = &'a dyn Fn(u32) -> ValueBuf;

/// `work_bytes` is how much `rows` has to read or write.
async fn insert_rows(
    request: &Request<'_>,
    namespace: &Namespace,
    work_bytes: usize,
    rows: impl FnOnce(NewId) -> Result<Inserts>,
    reply: &mut Writer,
) -> Result<Report> {
    let (router, ordered) = (request.router, request.is_ordered()?);
    let aim = Aim::new(router, namespace, true).await;
    let retry = Retry::of(request);
    // The id may decide the shard, and a retry through another router must reach the shard that has its record.
    let collection = aim.as_ref().ok().and_then(|aim| aim.collection.as_ref());
    let must_repeat = request.txn_number.is_some() && collection.is_some_and(|found| found.routes.shard_key.is_some());
    let new_id =
        |position| if must_repeat { repeatable_id(&retry.id, position) } else { router.object_ids.next(&router.host) };
    let work = Work::Inserts(router.sized_work(work_bytes, || rows(&new_id))?);
    let report = work.run_unless_view(aim, ordered, &retry.id).await?;
    report.write(reply);
    Ok(report)
}

fn repeatable_id(retry: &RetryId, position: u32) -> ValueBuf {
    let name = [&retry.session[..], &retry.txn_number.to_le_bytes()].concat();
    ValueBuf::object_id(position, key::hash(ValueBuf::text(&name).as_value()) as u64)
}
