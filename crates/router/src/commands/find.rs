//! `find`.

use stipple_document::{Result, Writer};

use super::cursors::{FIRST_BATCH_DOCUMENTS, batch_size};
use super::{Command, command};
use crate::hint;
use crate::read::Read;
use crate::request::Request;

/// `allowPartialResults` is a permission that Stipple never uses.
pub static FIND: Command = command!(
    "find", Plain, find,
    ["filter", "limit", "projection", "sort", "skip", "batchSize", "singleBatch", "allowDiskUse",
    "allowPartialResults", "hint"],
    lacks "collation", "min", "max", "let", "returnKey", "showRecordId", "tailable", "awaitData",
    "noCursorTimeout", "oplogReplay",
);

async fn find(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let documents_max = batch_size(&request.fields)?.unwrap_or(FIRST_BATCH_DOCUMENTS);
    hint::check(request).await?;
    Read::of(request)?.reply(request, documents_max, request.fields.flag("singleBatch")?, reply).await
}
