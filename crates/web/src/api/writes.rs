//! Updates and deletes by a filter. The filter is required, so that a forgotten one touches nothing.

use stipple_document::{Doc, DocBuf, Result, Value, Writer, bail};

use super::catalog::field;
use crate::call::{Call, missing, pass_on};
use crate::reply::{Response, json};
use crate::visitor::error_in;

pub async fn update(mut call: Call) -> Result<Response> {
    let options =
        call.options(&["filter", "update", "many", "upsert", "arrayFilters", "hint", "let", "maxTimeMS"]).await?;
    let (options, mut command) = (options.as_doc(), call.command("update"));
    pass_on(options, &["let", "maxTimeMS"], &mut command);
    command.open_array("updates").push_doc().put("q", filter(options)?).put("multi", is_many(options)?);
    let update = options.get("update").ok_or_else(|| missing("update"))?;
    if update.as_doc().is_some_and(|given| !given.fields().next().is_some_and(|(name, _)| name.starts_with('$'))) {
        bail!(BadValue, "'update' needs operators such as $set, or a pipeline; PUT replaces a whole document");
    }
    command.put("u", update);
    pass_on(options, &["upsert", "arrayFilters", "hint"], &mut command);
    command.close().close();
    json(updated(&write(&call, command).await?).as_doc())
}

pub async fn delete(mut call: Call) -> Result<Response> {
    let options = call.options(&["filter", "many", "hint", "let", "maxTimeMS"]).await?;
    json(deleted(&call, options.as_doc()).await?.as_doc())
}

/// Runs a delete, and gives its answer.
pub async fn deleted(call: &Call, options: Doc<'_>) -> Result<DocBuf> {
    let (mut command, mut answer) = (call.command("delete"), Writer::new());
    pass_on(options, &["let", "maxTimeMS"], &mut command);
    command.open_array("deletes").push_doc().put("q", filter(options)?).put("limit", i32::from(!is_many(options)?));
    pass_on(options, &["hint"], &mut command);
    command.close().close();
    answer.put("deleted", field(&write(call, command).await?, "n"));
    Ok(answer.finish())
}

/// The answer for the reply to an `update`.
pub fn updated(reply: &DocBuf) -> DocBuf {
    let mut answer = Writer::new();
    match first(reply, "upserted").and_then(Doc::id) {
        Some(id) => answer.put("matched", 0).put("modified", 0).put("upsertedId", id),
        None => answer.put("matched", field(reply, "n")).put("modified", field(reply, "nModified")),
    };
    answer.finish()
}

/// Runs a write. Its first error fails it, and tells how many documents were written nonetheless.
pub async fn write(call: &Call, command: Writer) -> Result<DocBuf> {
    let reply = call.run(command).await?;
    let Some(failure) = first(&reply, "writeErrors") else { return Ok(reply) };
    let mut whole = Writer::new();
    whole.elements(failure.body()).put("written", field(&reply, "n"));
    Err(error_in(whole.finish().as_doc()))
}

fn first<'a>(reply: &'a DocBuf, list: &str) -> Option<Doc<'a>> {
    field(reply, list).as_array()?.values().next()?.as_doc()
}

fn filter(options: Doc<'_>) -> Result<Doc<'_>> {
    let given = options.get("filter").ok_or_else(|| missing("filter"))?;
    let Some(filter) = given.as_doc() else { bail!(TypeMismatch, "'filter' must be an object, not {given}") };
    Ok(filter)
}

fn is_many(options: Doc) -> Result<bool> {
    let Some(is_many) = options.get("many").map_or(Some(false), Value::as_bool) else {
        bail!(TypeMismatch, "'many' must be true or false")
    };
    Ok(is_many)
}
