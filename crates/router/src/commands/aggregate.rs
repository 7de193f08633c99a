//! `aggregate`.

use stipple_document::{Error, Result, Writer, bail};

use super::cursors::{FIRST_BATCH_DOCUMENTS, first_batch_size};
use super::{Command, command};
use crate::hint;
use crate::read::Read;
use crate::request::Request;

pub static AGGREGATE: Command = command!(
    "aggregate", Plain, aggregate, ["pipeline", "cursor", "explain", "allowDiskUse", "bypassDocumentValidation", "hint"],
    lacks "collation", "let",
);

async fn aggregate(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let read = Read::of(request)?;
    if request.subject.kind.is_number() {
        return Err(Error::unsupported("an aggregate that names no collection"));
    }
    hint::check(request).await?;
    if request.fields.flag("explain")? {
        return super::explain::describe(request, &request.namespace()?, &read, reply).await;
    }
    if request.fields.get("cursor").is_none() {
        bail!(FailedToParse, "aggregate needs the 'cursor' option");
    }
    read.reply(request, first_batch_size(request)?.unwrap_or(FIRST_BATCH_DOCUMENTS), false, reply).await
}
