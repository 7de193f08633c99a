//! `getMore` and `killCursors`, and the options that size a batch.

use stipple_access::Action;
use stipple_document::namespace::check_collection;
use stipple_document::{Doc, Kind, Result, Value, Writer, bail};

use super::{Command, command};
use crate::access::Topic;
use crate::fields::{Fields, Schema};
use crate::namespace::Namespace;
use crate::request::Request;

pub const FIRST_BATCH_DOCUMENTS: usize = 101;
/// Keeps the reply, which repeats the ids, within bounds.
const KILLED_CURSORS_MAX: usize = 100_000;

pub static GET_MORE: Command =
    command!("getMore", Plain, get_more, Login, ["collection", "batchSize", "term", "lastKnownCommittedOpTime"]);
pub static KILL: Command = command!("killCursors", Plain, kill, Login, ["cursors"]);

static CURSOR_OPTIONS: Schema = Schema { name: "cursor", accepted: &["batchSize"], lacking: &[] };

pub fn batch_size(fields: &Fields) -> Result<Option<usize>> {
    Ok(fields.rounded_count("batchSize")?.map(|size| size.try_into().unwrap_or(usize::MAX)))
}

/// Reads `cursor: {batchSize}`.
pub fn first_batch_size(request: &Request) -> Result<Option<usize>> {
    batch_size(&Fields::parse(&CURSOR_OPTIONS, request.fields.doc_or_empty("cursor")?)?)
}

fn cursor_name(request: &Request, collection: &str) -> Result<Namespace> {
    check_collection(collection).map(|()| Namespace::unchecked(request.database, collection))
}

/// Nothing for null.
fn long(what: &str, given: Value) -> Result<Option<i64>> {
    match given.kind {
        Kind::Int64 | Kind::Null | Kind::Undefined => Ok(given.to_i64()),
        _ => bail!(TypeMismatch, "{what} must be a long, not {given:?}"),
    }
}

async fn get_more(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let Some(id) = long("a cursor id", request.subject)? else { bail!(IDLFailedToParse, "getMore needs a cursor id") };
    // These two are for the replication of MongoDB's oplog, and say nothing to any other cursor.
    request.fields.get("term").map(|term| long("'term'", term)).transpose()?;
    request.fields.doc("lastKnownCommittedOpTime")?;
    let namespace = cursor_name(request, request.fields.required("collection", Fields::text)?)?;
    let documents_max = batch_size(&request.fields)?.filter(|&size| size > 0).unwrap_or(usize::MAX);
    let documents_max = request.router.traffic.batch_documents_max(documents_max);
    request.router.cursors.next_reply(request, id, &namespace, documents_max, reply).await
}

async fn kill(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let namespace = cursor_name(request, request.subject_name()?)?;
    let ids = request.fields.required("cursors", Fields::array)?.values();
    let ids: Vec<i64> = ids.filter_map(|id| long("a cursor id", id).transpose()).collect::<Result<_>>()?;
    if ids.len() > KILLED_CURSORS_MAX {
        bail!(BadValue, "'cursors' can hold at most {KILLED_CURSORS_MAX} cursor ids");
    }
    let cursors = &request.router.cursors;
    if ids.iter().any(|&id| cursors.is_of_another(id, &namespace, request.authority)) {
        request.authority.demand_on(&namespace, Action::KillAnyCursor)?;
        request.announce(Topic::Commands).await;
    }
    let (killed, unknown): (Vec<i64>, Vec<i64>) = ids.into_iter().partition(|&id| cursors.kill(id, &namespace));
    killed.into_iter().fold(reply.open_array("cursorsKilled"), Writer::push).close();
    unknown.into_iter().fold(reply.open_array("cursorsNotFound"), Writer::push).close();
    reply.put("cursorsAlive", Doc::EMPTY.as_array_value()).put("cursorsUnknown", Doc::EMPTY.as_array_value());
    Ok(())
}
