//! `getMore` and `killCursors`, and the options that size a batch.

use stipple_document::{Doc, Result, Writer, bail};

use super::{Command, command};
use crate::fields::{Fields, Schema};
use crate::namespace::Namespace;
use crate::request::Request;

pub const FIRST_BATCH_DOCUMENTS: usize = 101;
/// Keeps the reply, which repeats the ids, within bounds.
const KILLED_CURSORS_MAX: usize = 100_000;

pub static GET_MORE: Command = command!("getMore", Plain, get_more, ["collection", "batchSize"]);
pub static KILL: Command = command!("killCursors", Plain, kill, ["cursors"]);

static CURSOR_OPTIONS: Schema = Schema { name: "cursor", accepted: &["batchSize"], lacking: &[] };

pub fn batch_size(fields: &Fields) -> Result<Option<usize>> {
    Ok(fields.count("batchSize")?.map(|size| size.try_into().unwrap_or(usize::MAX)))
}

/// Reads `cursor: {batchSize}`.
pub fn first_batch_size(request: &Request) -> Result<Option<usize>> {
    batch_size(&Fields::parse(&CURSOR_OPTIONS, request.fields.doc_or_empty("cursor")?)?)
}

async fn get_more(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let Some(id) = request.subject.to_i64() else { bail!(TypeMismatch, "{} is not a cursor id", request.subject) };
    let namespace = Namespace::unchecked(request.database, request.fields.required("collection", Fields::text)?);
    let documents_max = batch_size(&request.fields)?.filter(|&size| size > 0).unwrap_or(usize::MAX);
    let documents_max = request.router.traffic.batch_documents_max(documents_max);
    request.router.cursors.next_reply(id, &namespace, documents_max, reply).await
}

async fn kill(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let namespace = Namespace::unchecked(request.database, request.subject_name()?);
    let ids: Option<Vec<i64>> =
        request.fields.required("cursors", Fields::array)?.values().map(|id| id.to_i64()).collect();
    let Some(ids) = ids.filter(|ids| ids.len() <= KILLED_CURSORS_MAX) else {
        bail!(BadValue, "'cursors' must hold up to {KILLED_CURSORS_MAX} cursor ids")
    };
    let (killed, unknown): (Vec<i64>, Vec<i64>) =
        ids.into_iter().partition(|&id| request.router.cursors.kill(id, &namespace));
    killed.into_iter().fold(reply.open_array("cursorsKilled"), Writer::push).close();
    unknown.into_iter().fold(reply.open_array("cursorsNotFound"), Writer::push).close();
    reply.put("cursorsAlive", Doc::EMPTY.as_array_value()).put("cursorsUnknown", Doc::EMPTY.as_array_value());
    Ok(())
}
