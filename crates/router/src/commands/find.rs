//! `find`.

use stipple_document::{Error, Result, Writer, bail};

use super::cursors::{FIRST_BATCH_DOCUMENTS, batch_size};
use super::{Command, command};
use crate::read::Read;
use crate::request::Request;

/// `allowPartialResults` is a permission that Stipple never uses, and `oplogReplay` and `readOnce` are mere advice.
pub static FIND: Command = command!(
    "find", Plain, find, Collection(Find),
    ["filter", "limit", "projection", "sort", "skip", "batchSize", "singleBatch", "allowDiskUse",
    "allowPartialResults", "hint", "let", "noCursorTimeout", "min", "max", "returnKey", "showRecordId", "tailable",
    "awaitData", "oplogReplay", "readOnce"],
    lacks "collation",
);

#[rustfmt::skip]
const NEVER_NULL: [&str; 16] = [
    "filter", "projection", "sort", "min", "max", "collation", "singleBatch", "allowDiskUse", "allowPartialResults",
    "noCursorTimeout", "returnKey", "showRecordId", "tailable", "awaitData", "oplogReplay", "readOnce",
];

/// The options that a driver's usual `find` has none of.
fn check_rare_options(request: &Request) -> Result<()> {
    let fields = &request.fields;
    for (name, value) in request.body.fields().skip(1) {
        if value.is_nullish() && NEVER_NULL.contains(&name) {
            bail!(TypeMismatch, "field 'find.{name}' cannot be null");
        }
        match name {
            "allowPartialResults" | "noCursorTimeout" | "oplogReplay" | "readOnce" => _ = fields.strict_flag(name)?,
            "let" => _ = fields.doc(name)?,
            "returnKey" | "showRecordId" | "tailable" | "awaitData" if !fields.strict_flag(name)? => {}
            "awaitData" if !fields.strict_flag("tailable")? => bail!(FailedToParse, "'awaitData' needs 'tailable'"),
            "tailable" => bail!(BadValue, "'tailable' needs a capped collection, and those are not supported"),
            "returnKey" | "showRecordId" => {
                return Err(Error::unsupported(format_args!("the option 'find.{name}'")));
            }
            _ => {}
        }
    }
    Ok(())
}

async fn find(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    check_rare_options(request)?;
    let documents_max = batch_size(&request.fields)?.unwrap_or(FIRST_BATCH_DOCUMENTS);
    Read::of(request)?
        .reply(request, &request.namespace()?, documents_max, request.fields.strict_flag("singleBatch")?, reply)
        .await
}
