//! `insert`, and `insertColumns`, which carries documents of one shape as a template and a column for each leaf.

use bytes::Bytes;
use stipple_document::columns::ColumnBatch;
use stipple_document::{Result, ValueBuf, Writer, key};
use stipple_proto::RetryId;

use super::{Command, command};
use crate::identifiers::{Retry, object_id};
use crate::request::Request;
use crate::routing::Aim;
use crate::write::{Inserts, Work};

pub static INSERT: Command = command!("insert", Write, insert, ["documents", "ordered", "bypassDocumentValidation"]);
pub static INSERT_COLUMNS: Command =
    command!("insertColumns", Write, insert_columns, ["rows", "template", "columns", "ordered"]);

async fn insert(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    insert_documents(request, request.batch("documents")?, reply).await
}

async fn insert_columns(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let batch = ColumnBatch::parse(request.share(request.body.as_bytes()))?;
    let documents = request.router.sized_work(batch.expanded_bytes(), || batch.documents());
    insert_documents(request, documents.into(), reply).await
}

async fn insert_documents(request: &Request<'_>, documents: Bytes, reply: &mut Writer) -> Result<()> {
    let (router, namespace, ordered) = (request.router, request.namespace()?, request.is_ordered()?);
    let aim = Aim::new(router, &namespace, true).await?;
    let retry = Retry::of(request);
    // The id may decide the shard, and a retry through another router must reach the shard that has its record.
    let must_repeat =
        request.txn_number.is_some() && aim.collection.as_ref().is_some_and(|found| found.routes.shard_key.is_some());
    let new_id =
        |position| if must_repeat { repeatable_id(&retry.id, position) } else { router.object_ids.next(&router.host) };
    let work = Work::Inserts(router.sized_work(documents.len(), || Inserts::new(documents, new_id)));
    work.run(aim, ordered, &retry.id).await?.write(&work, reply);
    Ok(())
}

fn repeatable_id(retry: &RetryId, position: u32) -> ValueBuf {
    let name = [&retry.session[..], &retry.txn_number.to_le_bytes()].concat();
    object_id(position, key::hash(ValueBuf::text(&name).as_value()) as u64)
}
