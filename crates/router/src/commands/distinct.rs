//! `distinct`.

use stipple_document::{DOCUMENT_BYTES_MAX, Doc, Docs, Result, Writer};

use super::{Command, command, too_large};
use crate::read::Read;
use crate::request::Request;

/// Each value arrives wrapped in a document, which can be several times its size in the reply.
const RESULT_BYTES_MAX: usize = 2 * DOCUMENT_BYTES_MAX;

pub static DISTINCT: Command =
    command!("distinct", Plain, distinct, Collection(Find), ["key", "query", "hint"], lacks "collation");

async fn distinct(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let results = Read::of(request)?.collect(request.router, &request.namespace()?, RESULT_BYTES_MAX).await?;
    if results.len() > RESULT_BYTES_MAX {
        return Err(too_large("distinct"));
    }
    Docs::trusted(&results).filter_map(Doc::id).fold(reply.open_array("values"), Writer::push).close();
    Ok(())
}
